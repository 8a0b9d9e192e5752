"""The permutation tests behind `distinct`, and that of a numeric target."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from dvfn.records.voice import Verdict
from dvfn.settings import Settings
from dvfn.stats import exchange, permutations
from dvfn.stats.folds import encode_values
from dvfn.voice.analyses.classifier import Task
from dvfn.voice.analyses.design import Dependence, Design
from dvfn.voice.analyses.nulls import Null
from dvfn.voice.analyses.statistic import HeldOutStatistic, Layout

DEFAULT_PERMUTATIONS = 9999
MAX_REGRESSOR_FRACTION = 0.5  # of the clips: more regressors would leave nothing to test
MIN_REPLICATE_VALUES = 10  # of a held-out column: with fewer, few pairs could be significant


def get_permutation_count(settings: Settings) -> int:
    """Return the number of random permutations per test."""
    return DEFAULT_PERMUTATIONS if settings.permutations is None else settings.permutations


def count_required_speakers(pair_count: int, alpha: float) -> int:
    """Return the least n for which 2 / 2ⁿ, the smallest p of n speakers, passes Holm's test."""
    return math.ceil(math.log2(2 * pair_count / alpha))


def run_permutation_test(
    features: Float[np.ndarray, "clips features"], task: Task, design: Design, settings: Settings
) -> Verdict:
    """Test one pair of classes or one numeric target, without correction.

    Where a held-out column such as the sentence has values enough for a test, or is confounded
    with the target, the effect must also hold over its values: the larger p-value is returned.

    Args:
        features: Of all clips of the group, computed without the target.
        task: The rows, the target and the covariates.
        design: The dependence among the clips.
        settings: For the number of permutations, the seed and the significance level.
    """
    if get_permutation_count(settings) == 0:
        return Verdict()
    dependence, blocks = design.dependence, design.dependence.clusters
    if design.held_out is None:
        return _test_clusters(features, task, dependence, blocks, settings)
    values = encode_values(design.held_out)
    is_nested = not exchange.find_varying_trials(values, blocks).any()
    verdict = _test_clusters(features, task, dependence, values if is_nested else blocks, settings)
    if not _is_replicate_column(task, values[task.rows]):
        return verdict
    zeros = np.zeros_like(values)
    by_value = dataclasses.replace(dependence, clusters=values, occasions=zeros, strata=zeros)
    second = _test_clusters(features, task, by_value, values, settings)
    if is_nested or second.p_value is None:
        return second
    floor = max(verdict.smallest_p or 1, second.smallest_p or 1)
    weaker = max(verdict, second, key=lambda each: each.p_value or math.inf)
    return dataclasses.replace(weaker, smallest_p=floor)


def correct_verdicts(verdicts: Sequence[Verdict], alpha: float) -> list[Verdict]:
    """Return the verdicts with Holm's correction over those that have a p-value."""
    tested = [index for index, verdict in enumerate(verdicts) if verdict.p_value is not None]
    adjusted = permutations.adjust_holm(np.array([verdicts[i].p_value for i in tested], float))
    corrected = list(verdicts)
    for index, p_value in zip(tested, adjusted.tolist(), strict=True):
        changes = {"p_adjusted": p_value, "distinct": p_value <= alpha}
        corrected[index] = dataclasses.replace(verdicts[index], **changes)
    return corrected


def is_too_small(verdicts: Sequence[Verdict], alpha: float) -> bool:
    """Return whether no test could have passed Holm's correction, whatever the features."""
    floors = [verdict.smallest_p for verdict in verdicts if verdict.smallest_p is not None]
    tested_count = sum(verdict.p_value is not None for verdict in verdicts)
    return bool(floors) and min(floors) * max(tested_count, 1) > alpha


def _is_replicate_column(task: Task, values: np.ndarray) -> bool:
    """Return whether a held-out column's values are tested as replicates, or taken as fixed."""
    is_confounded = exchange.find_varying_trials(task.target.values, values).mean() < 0.5
    return is_confounded or len(np.unique(values)) >= MIN_REPLICATE_VALUES


def _test_clusters(
    features: np.ndarray, task: Task, dependence: Dependence, blocks: np.ndarray, settings: Settings
) -> Verdict:
    null = Null.from_target(task.target, dependence.select_clips(task.rows))
    rows = task.rows[null.used]
    regressor_count = 0 if task.covariates is None else task.covariates.shape[1]
    if len(np.unique(blocks[rows])) < 2 or regressor_count > MAX_REGRESSOR_FRACTION * len(rows):
        return Verdict(smallest_p=1.0)
    strata = np.where(null.is_within, -1, null.scheme.strata)
    layout = Layout(null.units, dependence.clusters[rows], blocks[rows], strata, null.weights)
    covariates = None if task.covariates is None else task.covariates[null.used]
    statistic = HeldOutStatistic.from_features(features[rows], layout, covariates)
    count, rng = get_permutation_count(settings), np.random.default_rng([settings.seed, rows.sum()])
    statistics = np.concatenate(
        [*map(statistic.compute_statistics, null.iterate_targets(count, rng))]
    )
    p_value = permutations.compute_p_value(statistics)
    return Verdict(
        p_value=p_value,
        smallest_p=min(null.compute_min_p_value(count), p_value),
        permutations=len(statistics) - 1,
        exchange=null.exchange_kind,
    )
