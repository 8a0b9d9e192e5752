"""Turns held-out predictions into scores with intervals: overall, by pair and by direction."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Float, Real

from dvfn.brain.analyses.evaluation import Evaluation, has_prediction, list_class_pairs
from dvfn.brain.analyses.exchangeability import PermutationPlan
from dvfn.brain.data.runs import list_groupings
from dvfn.brain.data.study import Study
from dvfn.records.brain import MethodScore
from dvfn.records.inference import ALPHA, ClassPair, Direction, PermutationTest
from dvfn.stats import family_wise, numeric_scores, permutations, scores
from dvfn.stats.scores import Interval


def compute_p_value(statistics: Float[np.ndarray, " draws"]) -> float | None:
    """Return the p-value of the first of `statistics`, or None if no null draw follows it."""
    if len(statistics) < 2 or np.isnan(statistics[0]):
        return None
    return permutations.compute_p_value(statistics[np.isfinite(statistics)])


def summarize_test(plan: PermutationPlan) -> PermutationTest:
    """Return the record of `plan`."""
    return PermutationTest(
        permutations=plan.count,
        scheme=plan.description,
        smallest_p=float(plan.smallest_p),
        limitation=plan.limitation,
        testable=bool(plan.testable),
    )


def score_classes(
    study: Study, labels: np.ndarray, hits: np.ndarray, p_value: float | None = None
) -> MethodScore:
    """Return the score of `hits` (..., trials), which are NaN where there is no prediction.

    `labels` is (trials,), or has the shape of `hits` if the listeners' labels differ.
    """
    groupings = list_groupings(study)
    uar, ci95 = _compute_uar(labels, hits, groupings)
    recalls = {
        name: _compute_uar(labels, np.where(labels == index, hits, np.nan), groupings)
        for index, name in enumerate(study.classes)
        if (np.isfinite(hits) & (labels == index)).any()
    }
    return MethodScore(
        uar=uar,
        recall={name: recall for name, (recall, _) in recalls.items()},
        ci95=ci95,
        p_value=p_value,
        recall_ci95={name: interval for name, (_, interval) in recalls.items()},
    )


def score_predictions(
    study: Study,
    truth: Real[np.ndarray, "voters trials"],
    predictions: Real[np.ndarray, "voters trials"],
    training_means: Float[np.ndarray, "voters trials"],
    p_value: float | None,
) -> MethodScore:
    """Return the score of classes or numbers, which are coded as in `Evaluation`."""
    valid = has_prediction(predictions)
    if predictions.dtype.kind != "f":
        return score_classes(study, truth, np.where(valid, predictions == truth, np.nan), p_value)
    groupings = [grouping[np.nonzero(valid)[1]] for grouping in list_groupings(study)]
    # Differences between the listeners' mean ratings are not decoded.
    means = np.where(valid, truth, 0).sum(axis=1) / valid.sum(axis=1).clip(1)
    values, offsets = (truth - means[:, None])[valid], (training_means - means[:, None])[valid]
    deviations = predictions[valid].astype(float)
    r, ci95 = numeric_scores.compute_numeric_score(values, deviations, groupings)[:2]
    r2, r2_ci95 = numeric_scores.compute_numeric_score(values, deviations + offsets, groupings)[2:]
    return MethodScore(None, {}, ci95, p_value, r=r, r2=r2, r2_ci95=r2_ci95)


def score_evaluation(
    study: Study,
    evaluation: Evaluation,
    subset: Bool[np.ndarray, " trials"] | None = None,
    null: np.ndarray | None = None,
) -> MethodScore:
    """Return the score of all trials, or of `subset` with its `null` statistics."""
    predictions = evaluation.predictions
    if subset is not None:
        predictions = np.where(subset, predictions, np.nan if evaluation.is_numeric else -1)
    p_value = compute_p_value(evaluation.null.overall if null is None else null)
    return score_predictions(
        study, evaluation.truth, predictions, evaluation.training_means, p_value
    )


def build_pairs(study: Study, evaluation: Evaluation) -> list[ClassPair]:
    """Return each pair's score and test. The correction is by the maximum z statistic."""
    if evaluation.is_numeric:
        return []
    null, truth = evaluation.null.pairs, evaluation.truth
    filled = np.nan_to_num(null, nan=0.5)
    adjusted = family_wise.adjust_max_statistic(filled / (filled.std(axis=0) + 1e-9))
    pairs, groupings = [], list_groupings(study)
    for index, (a, b) in enumerate(list_class_pairs(len(study.classes))):
        if np.isnan(null[0, index]):
            continue
        hits = np.where(truth == a, evaluation.pair_hits[:, b], evaluation.pair_hits[:, a])
        is_member = np.isin(truth, (a, b)) & has_prediction(evaluation.predictions)
        uar, ci95 = _compute_uar(truth, np.where(is_member, hits, np.nan), groupings)
        p_value = compute_p_value(null[:, index])
        p_adjusted = None if p_value is None else max(float(adjusted[index]), p_value)
        distinct = p_adjusted is not None and p_adjusted <= ALPHA and uar > 0.5
        names = {"a": study.classes[a], "b": study.classes[b]}
        pairs.append(
            ClassPair(
                **names,
                uar=uar,
                ci95=ci95,
                p_value=p_value,
                p_adjusted=p_adjusted,
                distinct=distinct,
            )
        )
    return pairs


def build_directions(
    study: Study, evaluation: Evaluation, column: str, subsets: Mapping[str, np.ndarray]
) -> list[Direction]:
    """Return the score on each of `subsets`, which are the held-out values of `column`."""
    directions = []
    for (name, mask), null in zip(subsets.items(), evaluation.null.subsets.T, strict=True):
        if (has_prediction(evaluation.predictions) & mask).any():
            score = score_evaluation(study, evaluation, mask, null)
            directions.append(
                Direction(
                    column=column,
                    train=[other for other in subsets if other != name],
                    test=name,
                    n_trials=int(mask.sum()),
                    uar=score.uar,
                    r=score.r,
                    ci95=score.ci95,
                    p_value=score.p_value,
                )
            )
    return directions


def _compute_uar(
    labels: np.ndarray, hits: np.ndarray, groupings: Sequence[np.ndarray]
) -> tuple[float, Interval]:
    """Return the UAR over the classes that have a prediction, and its interval."""
    valid = np.isfinite(hits)
    if labels.ndim == 1:
        trials = np.flatnonzero(np.atleast_2d(valid).any(axis=0))
        labels, hits = labels[trials], hits[..., trials]
    else:
        trials, labels, hits = np.nonzero(valid)[1], labels[valid], hits[valid]
    codes = np.unique(labels, return_inverse=True)[1]
    score = scores.compute_score(codes, hits, [grouping[trials] for grouping in groupings])
    return score.uar, score.ci95
