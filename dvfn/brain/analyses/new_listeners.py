"""Decodes each listener with a model of other listeners, on other runs and stimuli.

Listeners with unrelated codes transfer above or below chance by accident, and permuting the trials
does not show that variation. The test therefore adds the variance of *relabelings*, in which each
listener's classes swap names, or their numeric target its sign, independently of the others'.
"""

import dataclasses
import math

import numpy as np
from jaxtyping import Float

from dvfn import batch
from dvfn.brain.analyses.evaluation import (
    Evaluation,
    NullStatistics,
    evaluate_predictions,
    merge_evaluations,
)
from dvfn.brain.analyses.exchangeability import MAX_P_FOR_POWER, PermutationPlan
from dvfn.brain.data import estimates
from dvfn.brain.data.responses import ScanData
from dvfn.brain.data.runs import has_uniform_class_mix
from dvfn.brain.data.scans import has_common_grid
from dvfn.brain.data.study import Study
from dvfn.brain.encoders.linear import pooled
from dvfn.brain.encoders.linear.fold_scoring import Predictions
from dvfn.errors import InputError
from dvfn.records.inference import ALPHA
from dvfn.settings import Settings
from dvfn.stats.folds import Folds, encode_values
from dvfn.stats.groups import subtract_group_means

MAX_GRAM_SIZE = 12_000  # the lesser of the rows and the features; the time grows with its cube


def evaluate_transfer(
    study: Study,
    folds: Folds,
    plan: PermutationPlan,
    covariates: Float[np.ndarray, "listeners trials regressors"],
    settings: Settings,
) -> Evaluation:
    """Cross each of `folds` with up to `folds.count` groups of held-out listeners."""
    patterns = _stack_patterns(_select_common_features(study), settings)
    plan = _limit_plan(plan, len(patterns), len(study.classes))
    truth = study.target.values
    labelings = np.vstack([truth, plan.labelings])
    relabelings = _draw_relabelings(study, plan.count, settings.seed)
    relabeling_plan = dataclasses.replace(plan, labelings=np.tile(truth, (plan.count, 1)))
    groups, evaluations = np.arange(len(patterns)) % settings.folds.count, {}
    for group in batch.track_progress(np.unique(groups), "New listeners", int(groups.max()) + 1):
        is_member = groups == group
        trained = dataclasses.replace(folds, train=folds.train & ~is_member[:, None])
        scores, terms = _score_members(study, patterns, covariates, trained, is_member, labelings)
        for index, member in enumerate(np.flatnonzero(is_member)):
            # The member's own relabeling is undone, so that the true labels score every row.
            aligned = relabelings @ relabelings[:, member, None].mT
            relabeled = np.einsum("ltc,plcd->ptd", terms[:, index], aligned, optimize=True)
            evaluations[member] = (
                _evaluate_scores(truth, scores[:, index], trained, plan),
                _evaluate_scores(truth, relabeled, trained, relabeling_plan),
            )
    by_test = zip(*(evaluations[member] for member in sorted(evaluations)), strict=True)
    return _add_variance(*map(merge_evaluations, by_test))


def _limit_plan(plan: PermutationPlan, listener_count: int, class_count: int) -> PermutationPlan:
    """Return `plan` with the limit that the number of distinct relabelings puts on the test."""
    smallest_p = max(math.factorial(class_count), 2) ** (1.0 - listener_count)
    noun = "renaming the classes" if class_count > 1 else "reversing the target"
    plan = dataclasses.replace(
        plan,
        description=f"{plan.description}, and with the added variance of {noun} in each listener",
        smallest_p=max(plan.smallest_p, smallest_p),
    )
    limitation = f"{listener_count} listeners allow no p below {smallest_p:.3g} for a shared code"
    if smallest_p > ALPHA:
        return dataclasses.replace(
            plan, labelings=plan.labelings[:0], count=0, limitation=limitation, testable=False
        )
    if smallest_p > MAX_P_FOR_POWER:
        return dataclasses.replace(plan, limitation=plan.limitation or limitation)
    return plan


def _draw_relabelings(
    study: Study, count: int, seed: int
) -> Float[np.ndarray, "labelings listeners outputs outputs"]:
    """Return the identity, and then `count` permutation matrices or signs, for each listener."""
    rng, identity = np.random.default_rng(seed), np.eye(len(study.classes), dtype=np.float32)
    shape = count + 1, len(study.subjects)
    if len(identity) == 1:
        matrices = rng.choice([identity, -identity], shape)
    else:
        matrices = identity[rng.random((*shape, len(identity))).argsort(axis=2)]
    matrices[0] = identity
    return matrices


def _score_members(
    study: Study,
    patterns: np.ndarray,
    covariates: np.ndarray,
    folds: Folds,
    is_member: np.ndarray,
    labelings: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return both outputs of `pooled.compute_scores` as (..., members, trials, outputs)."""
    shape = is_member.sum(), len(study.labels), len(study.classes)
    scores, terms = (np.full((len(x), *shape), np.nan, np.float32) for x in (labelings, patterns))
    for train, test in zip(folds.train, folds.test & is_member[:, None], strict=True):
        if train.any() and test.any():
            scores[:, test[is_member]], terms[:, test[is_member]] = pooled.compute_scores(
                patterns, covariates, train, test, labelings, len(study.classes)
            )
    return scores, terms


def _evaluate_scores(
    truth: np.ndarray, scores: np.ndarray, folds: Folds, plan: PermutationPlan
) -> Evaluation:
    predictions = _convert_scores(scores, np.vstack([truth, plan.labelings]))
    return evaluate_predictions(truth, predictions, folds, plan, {})


def _add_variance(permuted: Evaluation, relabeled: Evaluation) -> Evaluation:
    """Add the deviations of the `relabeled` null. One listener alone has too few for a test."""
    plan, pairs = permuted.plan, zip(permuted.null, relabeled.null, strict=True)
    null = NullStatistics(*(plan.compute_null(np.concatenate([a, b[1:]])) for a, b in pairs))
    return permuted._replace(null=null._replace(listeners=null.listeners[:1]))


def _select_common_features(study: Study) -> Study:
    """Return `study` with the features that all listeners have."""
    data, advice = study.data, "folds.hold_out=subject needs"
    if len(study.subjects) < 2:
        raise InputError(f"{advice} two listeners or more.")
    if isinstance(data, ScanData):
        if not has_common_grid(data.scans):
            raise InputError(f"{advice} images on one grid. Use a template space, or parcels.")
        common = np.all([scans.mask for scans in data.scans], axis=0)
        data = data.select_features([common[scans.mask] for scans in data.scans])
    if len(counts := set(data.feature_counts)) > 1 or not min(counts):
        raise InputError(f"{advice} the same features in every listener; got {sorted(counts)}.")
    if min(*counts, study.present.sum()) > MAX_GRAM_SIZE:
        raise InputError(f"{advice} at most {MAX_GRAM_SIZE:,} voxels. Use a smaller data.mask.")
    return dataclasses.replace(study, data=data)


def _stack_patterns(study: Study, settings: Settings) -> np.ndarray:
    """Return the estimates (listeners, trials, features), standardized within each listener."""
    stacked = np.zeros((*study.present.shape, study.data.feature_counts[0]), np.float32)
    centers_runs = settings.data.centre_runs and has_uniform_class_mix(study, study.labels >= 0)
    for index, present in enumerate(study.present):
        rows = estimates.estimate_subject(study, index, settings.data).patterns[present]
        runs = encode_values(study.runs[index, present])
        rows = subtract_group_means(rows, runs if centers_runs else np.zeros_like(runs))
        deviations = rows.std(axis=0)
        stacked[index, present] = rows / np.where(deviations > 0, deviations, np.inf)
    return stacked


def _convert_scores(
    scores: Float[np.ndarray, "labelings trials outputs"], labelings: np.ndarray
) -> Predictions:
    if scores.shape[2] == 1:
        no_pairs = np.zeros((len(scores), 0, scores.shape[1]), bool)
        return Predictions(scores[..., 0], scores.mT, no_pairs)
    classes = np.where(np.isfinite(scores[..., 0]), scores.argmax(axis=2), -1)
    true_scores = np.take_along_axis(scores, labelings[..., None], axis=2)
    return Predictions(classes, classes[:, None], (true_scores > scores).mT)
