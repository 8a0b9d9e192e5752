"""Compares the model's confusions with those of listeners who judged the same clips."""

import re

import numpy as np

from dvfn.records.voice import ListenerComparison
from dvfn.settings import Settings
from dvfn.settings.data import DEFAULT_RESPONSE_COLUMN
from dvfn.stats import confusions, scores
from dvfn.voice.analyses import significance
from dvfn.voice.analyses.sample import Sample, split_names
from dvfn.voice.analyses.selection import match_labels

SEPARATOR = re.compile(r"\s*[;|]\s*")  # between the responses of several listeners in one cell


def compare_listeners(
    sample: Sample, predictions: np.ndarray, settings: Settings
) -> ListenerComparison | None:
    """Return the listeners' UAR and confusions beside the model's held-out `predictions`.

    Returns:
        None if no response in the columns `data.response_column` names a class.
    """
    columns = split_names(settings.data.response_column or DEFAULT_RESPONSE_COLUMN)
    answers = [
        (row, response)
        for column in columns
        if column in sample.trials
        for row, cell in enumerate(sample.get_column(column))
        for response in SEPARATOR.split(cell)
        if response
    ]
    names, rows = sample.target.classes, np.array([row for row, _ in answers], int)
    responses = match_labels([text for _, text in answers], names, settings)
    if not (responses >= 0).any():
        return None
    labels = sample.target.labels[rows]
    counts = confusions.count_confusions(labels, responses, len(names))
    model_counts = confusions.count_confusions(labels, predictions[rows], len(names))
    count, rng = significance.get_permutation_count(settings), np.random.default_rng(settings.seed)
    correlation, p_value = confusions.correlate_errors(counts, model_counts, count, rng)
    return ListenerComparison(
        n_responses=len(rows),
        uar=float(scores.compute_uar(labels, responses == labels)),
        confusion=counts.tolist(),
        agreement=float(np.mean(responses == predictions[rows])),
        error_correlation=correlation,
        p_value=p_value,
    )
