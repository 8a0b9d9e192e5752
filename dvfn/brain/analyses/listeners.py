"""Individual differences: who carries the result, why, and what more listeners would add."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy import stats

from dvfn.brain.analyses import inference
from dvfn.brain.analyses.crossval import CrossValidationOutput
from dvfn.brain.analyses.evaluation import Evaluation, compute_metric, has_prediction
from dvfn.brain.data.responses import ScanData
from dvfn.brain.data.study import Study
from dvfn.brain.encoders.linear.group import LinearFit
from dvfn.records.brain import CurvePoint, Relation, SubjectScore
from dvfn.records.inference import ALPHA, Population
from dvfn.stats import permutations, prevalence
from dvfn.stats.folds import Folds

SUBSET_COUNT = 100
RANK_PERMUTATIONS = 9999
MIN_LISTENERS = 4  # for a relation with a trait
EMPTY_SCORE = SubjectScore(*[None] * 7)


def score_linear_listeners(
    study: Study, evaluation: Evaluation | None, fits: Sequence[LinearFit]
) -> list[SubjectScore]:
    """Return each listener's figures from `evidence`. Without `evaluation`, only the lag is set."""
    listeners = []
    for index in range(len(study.subjects)):
        score = _score_listener(study, evaluation, index) if evaluation else EMPTY_SCORE
        if fits and evaluation:
            shares = [fit.votes.weights[index] / (fit.votes.weights.sum() or 1) for fit in fits]
            score = dataclasses.replace(score, contribution=float(np.mean(shares)))
        if fits and isinstance(study.data, ScanData):
            lag = float(np.median([fit.candidates[index] for fit in fits]))
            score = dataclasses.replace(score, lag=lag)
        listeners.append(score)
    return listeners


def add_network_scores(
    study: Study, folds: Folds, output: CrossValidationOutput, score: SubjectScore, index: int
) -> SubjectScore:
    """Return `score` with the figures of the listener at `index` from `dvfn` and `individual`."""
    truth, is_voted = study.labels[None], folds.voting_mask[index]
    if not is_voted.any():
        return score
    if "individual" in output.predictions:
        classes = np.where(is_voted, output.predictions["individual"][index], -1)
        uar = float(compute_metric(truth, classes[None])[0])
        score = dataclasses.replace(score, individual_uar=uar)
    if output.fusion is None:
        return score
    hits = np.where(is_voted, output.fusion.listener_predictions[index] == study.labels, np.nan)
    alone = inference.score_classes(study, study.labels, hits)
    before, after = output.fusion.shares[:, index].tolist()
    if "evidence" not in output.predictions:
        score = dataclasses.replace(score, uar=alone.uar, ci95=alone.ci95, contribution=after)
    return dataclasses.replace(
        score, dvfn_uar=alone.uar, dvfn_contribution_before_mask=before, dvfn_contribution=after
    )


def summarize_population(listeners: Sequence[SubjectScore]) -> Population | None:
    """Return the mean listener and the prevalence, or None if no listener has a score."""
    uars = np.array([each.uar for each in listeners if each.uar is not None])
    correlations = np.array([each.r for each in listeners if each.r is not None])
    values, bounds = (uars, (0.0, 1.0)) if len(uars) else (correlations, (-1.0, 1.0))
    if not len(values):
        return None
    p_values = [each.p_value for each in listeners if each.p_value is not None]
    count, estimate, interval = None, None, None
    if p_values:
        count = sum(p_value <= ALPHA for p_value in p_values)
        estimate, interval = prevalence.estimate_prevalence(count, len(p_values), ALPHA)
    return Population(
        mean_uar=float(uars.mean()) if len(uars) else None,
        mean_r=float(correlations.mean()) if len(correlations) else None,
        mean_ci95=prevalence.compute_mean_interval(values, bounds),
        n_significant=count,
        prevalence=estimate,
        prevalence_ci95=interval,
    )


def compute_listener_curve(
    votes: Float[np.ndarray, "listeners classes trials"],
    labels: Int[np.ndarray, " trials"],
    seed: int,
) -> list[CurvePoint]:
    """Return the UAR of random subsets of listeners. A trial with no vote counts as a guess."""
    listener_count, class_count, _ = votes.shape
    weights = 1 / (class_count * np.bincount(labels)[labels])
    rng, points = np.random.default_rng(seed), []
    # Whole rotations of each order, so that every listener is in equally many subsets.
    ranks = np.vstack(
        [
            (rng.permutation(listener_count) + np.arange(listener_count)[:, None]) % listener_count
            for _ in range(math.ceil(SUBSET_COUNT / listener_count))
        ]
    )
    for size in range(1, listener_count + 1):
        totals = np.tensordot((ranks < size).astype(np.float32), votes, 1)
        hits = np.where(totals.any(axis=1), totals.argmax(axis=1) == labels, 1 / class_count)
        uars = hits @ weights
        points.append(CurvePoint(size, float(uars.mean()), *np.quantile(uars, [0.1, 0.9]).tolist()))
    return points


def relate_traits(
    participants: pd.DataFrame, subjects: dict[str, SubjectScore], seed: int
) -> list[Relation]:
    """Test every column against each measure, with Holm's correction over all tests."""
    rng, rows = np.random.default_rng(seed), []
    for column, values in participants.items():
        for measure in ("uar", "r", "contribution"):
            scores = pd.Series({name: getattr(score, measure) for name, score in subjects.items()})
            pairs = pd.DataFrame({"x": values, "y": scores.astype(float)}).dropna()
            if _is_testable(pairs):
                rows.append((str(column), measure, len(pairs), *_run_rank_test(pairs, rng)))
    adjusted = permutations.adjust_holm(np.array([row[-1] for row in rows])).tolist()
    return [Relation(*row, p_value) for row, p_value in zip(rows, adjusted, strict=True)]


def _score_listener(study: Study, evaluation: Evaluation, index: int) -> SubjectScore:
    predictions = evaluation.individual[[index]]
    if not has_prediction(predictions).any():
        return EMPTY_SCORE
    voter = [index if len(evaluation.truth) > 1 else 0]
    truth, means = evaluation.truth[voter], evaluation.training_means[voter]
    p_value = inference.compute_p_value(evaluation.null.listeners[:, index])
    score = inference.score_predictions(study, truth, predictions, means, p_value)
    return dataclasses.replace(
        EMPTY_SCORE, uar=score.uar, r=score.r, ci95=score.ci95, p_value=p_value
    )


def _is_testable(pairs: pd.DataFrame) -> bool:
    """Return False also for text in which most values occur once, such as an id or a comment."""
    is_grouped = pd.api.types.is_numeric_dtype(pairs.x) or pairs.x.nunique() <= len(pairs) / 2
    return len(pairs) >= MIN_LISTENERS and pairs.nunique().min() > 1 and is_grouped


def _run_rank_test(pairs: pd.DataFrame, rng: np.random.Generator) -> tuple[str, float, float]:
    """Return Spearman's ρ for numbers, or the rank variance between groups, with its p-value."""
    ranks = stats.zscore(stats.rankdata(pairs.y)) / len(pairs) ** 0.5
    orders = np.vstack([ranks, rng.permuted(np.tile(ranks, (RANK_PERMUTATIONS, 1)), axis=1)])
    if pd.api.types.is_numeric_dtype(pairs.x):
        rhos = orders @ stats.zscore(stats.rankdata(pairs.x)) / len(pairs) ** 0.5
        return "rho", float(rhos[0]), permutations.compute_p_value(np.abs(rhos))
    groups = pd.get_dummies(pairs.x).to_numpy(float)
    between = ((orders @ groups) ** 2 / groups.sum(axis=0)).sum(axis=1)
    return "eta squared", float(between[0]), permutations.compute_p_value(between)
