"""The text and the tables of the report of `predict`, for both halves."""

from collections.abc import Iterator

import pandas as pd

from dvfn.errors import format_list
from dvfn.records import BrainPredictRecord, VoicePredictRecord
from dvfn.records.inference import ALPHA
from dvfn.records.scores import PredictionScores
from dvfn.report.layout import (
    Section,
    describe_p_value,
    format_count,
    format_interval,
    format_number,
)
from dvfn.report.voice.tables import label_confusion

TITLE = "Predictions"
MAX_ROWS = 50
PredictRecord = VoicePredictRecord | BrainPredictRecord


def describe_finding(record: PredictRecord) -> str:
    """Return how often each class was predicted, the scores, and what limits them."""
    noun, predicted = _get_noun(record), record.predictions.predicted
    total = format_count(len(predicted), noun)
    if pd.api.types.is_float_dtype(predicted):
        sentences = [f"Predicted '{record.classes[0]}' for {total}."]
    else:
        counts = (f"{count:,} {name}" for name, count in predicted.value_counts().items())
        sentences = [f"Predicted {total}: {format_list(counts) or 'all are silent'}."]
    if isinstance(record, BrainPredictRecord) and record.simulated:
        sentences.insert(0, "Simulated data.")
    if record.scores:
        sentences += _describe_scores(record.scores, noun)
    if isinstance(record, VoicePredictRecord) and record.n_out_of_domain:
        sentences.append(
            f"Out of domain: {record.n_out_of_domain:,} of {total}. These are unlike the training "
            "clips, so their predictions are unreliable however confident they are."
        )
    return " ".join(sentences)


def list_sections(record: PredictRecord) -> list[Section]:
    """Return the first rows of the predictions, and the scores if there were labels."""
    rows = record.predictions.head(MAX_ROWS)
    table = rows.set_index(rows.columns[0]).rename_axis(None).map(_format_cell)
    lines = [f"{len(rows)} of {format_count(len(record.predictions), _get_noun(record))}."]
    if not pd.api.types.is_float_dtype(rows.predicted):
        lines[0] += " Probabilities take the classes as equally likely."
    if isinstance(record, BrainPredictRecord):
        lines += [
            f"UAR of {name} on the scored trials: {uar:.3f}." for name, uar in record.uar.items()
        ]
    sections = [Section("Predictions", lines, table, ("time_course",))]
    if (scores := record.scores) and scores.uar is not None:
        line = (
            f"Accuracy {scores.accuracy:.3f}; macro-F1 {scores.macro_f1:.3f}; unbiased hit rate "
            f"{scores.unbiased_hit_rate:.3f}. Rows are the true classes."
        )
        counts = label_confusion(scores.confusion, record.classes).rename_axis(
            index=None, columns=None
        )
        sections.append(Section("Scores", [line], counts.astype(str), ("confusion",)))
    return sections


def build_tables(record: PredictRecord) -> dict[str, pd.DataFrame]:
    """Return the tables by the stems of their files."""
    tables = {"predictions": record.predictions}
    if isinstance(record, VoicePredictRecord):
        tables["time_course"] = record.time_course
    if (scores := record.scores) and scores.uar is not None:
        counts = label_confusion(scores.confusion, record.classes).stack()
        tables["confusion"] = counts.rename(f"{_get_noun(record)}s").reset_index()
    return tables


def _get_noun(record: PredictRecord) -> str:
    return "clip" if isinstance(record, VoicePredictRecord) else "trial"


def _format_cell(cell: object) -> str:
    if pd.isna(cell):
        return "n/a"
    return format_number(cell) if isinstance(cell, float) else str(cell)


def _describe_scores(scores: PredictionScores, noun: str) -> Iterator[str]:
    if scores.ci95 is None:
        yield f"There is no score: too few new {noun}s or classes have a label."
    else:
        value = f"r was {scores.r:.3f}" if scores.uar is None else f"the UAR was {scores.uar:.3f}"
        yield (
            f"On {format_count(scores.n_scored, f'labelled {noun}')}, {value} (95% CI "
            f"{format_interval(scores.ci95)}; {_describe_test(scores)})."
        )
    if scores.n_in_training is None:
        yield f"This model cannot recognize its training {noun}s, which would inflate the score."
    elif scores.n_in_training:
        count = format_count(scores.n_in_training, noun)
        yield f"Left out of the score: {count} of the training set."


def _describe_test(scores: PredictionScores) -> str:
    if scores.p_value is None:
        return "no test was run"
    if (scores.smallest_p or 1) > ALPHA:
        return f"the design cannot test it, as the smallest attainable p is {scores.smallest_p:.3g}"
    return describe_p_value(scores.p_value, scores.smallest_p)
