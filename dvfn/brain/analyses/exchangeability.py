"""Derives the permutation test from a study's design.

Trials depend on each other in two ways. *Items* are repetitions of a stimulus and the clips of a
speaker. *Blocks* are consecutive trials of one class, which share slow noise. Each has a scheme
that is exact for it alone. Where a design has both, the null distribution is the sum of the two
schemes' deviations, which is conservative. Covariates that differ between classes, such as length
and position in the run, restrict both schemes to strata.
"""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Real

from dvfn.brain.data import folds, timeseries
from dvfn.brain.data.responses import ScanData
from dvfn.brain.data.runs import get_group_runs, has_uniform_class_mix
from dvfn.brain.data.study import Study
from dvfn.errors import format_list
from dvfn.records.inference import ALPHA
from dvfn.stats import covariates as covariate_control
from dvfn.stats import permutations, strata
from dvfn.stats.exchange import build_nested_scheme, combine_codes, find_varying_trials
from dvfn.stats.folds import encode_values
from dvfn.stats.permutations import PermutationScheme
from dvfn.stats.targets import NumericTarget

CLUSTERING_Z = 2.0  # of the labels' lag-1 autocorrelation, above which trials form blocks
MAX_P_FOR_POWER = 0.01  # a test that cannot attain this p needs a nearly perfect score to pass
# Fractions of the target's variance that a scheme can exchange.
MIN_FRACTION_FOR_TEST, MIN_FRACTION_FOR_POWER, MIN_FRACTION_WITHIN_RUNS = 0.15, 0.4, 0.6
LENGTH, POSITION = "length", "position in the run"


@dataclasses.dataclass(frozen=True)
class PermutationPlan:
    """The labelings of a test, and how their statistics make a null distribution.

    Attributes:
        labelings: Class indices or numbers. There are none if no valid test exists.
        count: The size of the null distribution. Later rows of `labelings` permute blocks.
        description: What was exchanged, as a noun phrase.
        smallest_p: The smallest p-value that the design and `count` allow.
        limitation: Why the design cannot test an effect, or has little power to.
        testable: Whether the design allows a p-value of `ALPHA`.
    """

    labelings: Real[np.ndarray, "permutations trials"]
    count: int
    description: str
    smallest_p: float
    limitation: str | None
    testable: bool

    def compute_null(self, statistics: Float[np.ndarray, "labelings ..."]) -> np.ndarray:
        """Return the observed statistics followed by `count` draws from their null distribution.

        `statistics` has a row for the true labels, and then one for each of `labelings`.
        """
        primary, secondary = statistics[: self.count + 1].copy(), statistics[self.count + 1 :]
        if len(secondary):
            deviations = secondary - secondary.mean(axis=0)
            primary[1:] += deviations[np.arange(self.count) % len(deviations)]
        return primary

    def compute_p_value(self, statistics: Float[np.ndarray, " labelings"]) -> float | None:
        """Return the p-value of the first of `statistics`, or None if there is no test."""
        return permutations.compute_p_value(self.compute_null(statistics)) if self.count else None


class _Design(NamedTuple):
    """One kind of exchange, and the covariates that restrict it."""

    scheme: PermutationScheme
    description: str
    confounds: tuple[str, ...] = ()
    retained: float = 1.0  # of the exchangeable variance, after the restriction


def plan_permutations(
    study: Study, count: int, seed: int, covariates: Mapping[str, np.ndarray] | None = None
) -> PermutationPlan:
    """Return the test that suits `study`. All listeners get the same labelings.

    Args:
        study: Only its design is used.
        count: Permutations to draw. If the design has no more, all are used.
        seed: Of the random permutations.
        covariates: Further columns (trials,) whose association with the target is preserved.
    """
    is_numeric, rng = isinstance(study.target, NumericTarget), np.random.default_rng(seed)
    levels, labels = np.unique(study.target.values, return_inverse=True)
    runs, order = _order_trials(study)
    clustered = (
        _compute_clustering_z(study.target.encode_labels()[order], runs[order]) > CLUSTERING_Z
    )
    confounds = _list_confounds(study, covariates or {})
    designs = _choose_designs(study, labels, runs, order, clustered and not is_numeric, confounds)
    smallest_p = max(_compute_min_p_value(design.scheme, is_numeric) for design in designs)
    testable = smallest_p <= ALPHA and min(d.retained for d in designs) >= MIN_FRACTION_FOR_TEST
    count = count if testable else 0
    rows = [design.scheme.draw_permutations(count, rng) for design in designs]
    descriptions = [_describe_design(design) for design in designs]
    if clustered and is_numeric:
        rows.append(_shift_runs(labels, runs, order, count, rng))
        descriptions.append("circular shifts of each run")
    return PermutationPlan(
        labelings=levels[np.vstack(rows)],
        count=len(rows[0]),
        description=", and with the added variance of ".join(descriptions),
        smallest_p=max(smallest_p, 1 / (len(rows[0]) + 1)) if count else smallest_p,
        limitation=_describe_limitation(study, designs, smallest_p),
        testable=testable,
    )


def _order_trials(study: Study) -> tuple[Int[np.ndarray, " trials"], Int[np.ndarray, " trials"]]:
    """Return each trial's run, and the indices that sort the trials by run and then by time."""
    runs, times = get_group_runs(study), np.arange(len(study.labels), dtype=float)
    if isinstance(study.data, ScanData):
        onsets = np.stack([scans.onsets for scans in study.data.scans])
        times = onsets[study.present.argmax(axis=0), np.arange(len(times))]
    elif "onset" in study.trials:
        numbers = covariate_control.parse_numbers(study.trials.get_trial_values("onset"))
        times = times if numbers is None else numbers
    return runs, np.lexsort((times, encode_values(study.trials.get_trial_values("run")), runs))


def _compute_clustering_z(encoded: np.ndarray, runs: np.ndarray) -> float:
    """Return the lag-1 autocorrelation of a target in time order, against a shuffle of each run."""
    centered, adjacent = strata.center_groups(encoded, runs), np.diff(runs) == 0
    observed = np.vdot(centered[1:][adjacent], centered[:-1][adjacent])
    expected = -((centered**2).sum(axis=1) / np.bincount(runs)[runs]).sum()
    covariance = centered.T @ centered / len(centered)
    return float((observed - expected) / np.sqrt(adjacent.sum() * (covariance**2).sum() + 1e-12))


def _list_confounds(
    study: Study, covariates: Mapping[str, np.ndarray]
) -> list[tuple[str, np.ndarray, float]]:
    """Return the name, the values (trials,) and the significance level of each confound."""
    alpha, confounds = strata.ASSOCIATION_ALPHA, []
    for name, values in covariates.items():
        design = covariate_control.encode_covariates({name: values})
        numbers = covariate_control.parse_numbers(values)
        columns = (
            design.T if numbers is None else [np.nan_to_num(numbers, nan=np.nanmedian(numbers))]
        )
        confounds += [(name, column.astype(float), alpha) for column in columns]
    if not isinstance(study.data, ScanData):
        return confounds
    durations = np.mean(
        [scans.durations for scans in study.data.scans], axis=0, where=study.present
    )
    confounds.append(
        (LENGTH, np.log(np.maximum(durations, 0.1 * timeseries.MIN_DURATION)).round(2), alpha)
    )
    positions = np.where(
        study.present, [scans.compute_positions() for scans in study.data.scans], np.nan
    )
    # Each listener has a decoder of their own, so any one listener's order can be a confound.
    orders = np.unique(
        np.where(study.present, positions, np.nanmean(positions, axis=0)).round(2), axis=0
    )
    for values in orders:
        confounds += [
            (POSITION, term, alpha / len(orders) / 2) for term in (values, abs(values - 0.5))
        ]
    return confounds


def _choose_designs(
    study: Study,
    labels: np.ndarray,
    runs: np.ndarray,
    order: np.ndarray,
    has_blocks: bool,
    confounds: list[tuple[str, np.ndarray, float]],
) -> list[_Design]:
    """Return the scheme of the items, that of the blocks, or both."""
    encoded, stimuli = study.target.encode_labels(), encode_values(study.stimuli)
    starts = np.diff(runs[order], prepend=-1) != 0
    starts |= (np.diff(labels[order], prepend=-1) != 0) | (not has_blocks)
    segments = (np.cumsum(starts) - 1)[np.argsort(order)]
    noun = "blocks of one class" if has_blocks else "trials"
    temporal = _restrict_design(
        _nest_units(labels, runs, segments, noun, "runs"), encoded, confounds
    )
    if folds.has_speakers(study) or stimuli.max() + 1 < len(stimuli):
        items = _restrict_design(_design_items(study, labels, runs), encoded, confounds)
        return [items, temporal] if has_blocks else [items]
    if isinstance(study.data, ScanData) and (
        linked := _link_sequences(labels, runs, order, segments, noun)
    ):
        linked = _restrict_design(linked, encoded, confounds)
        if _compute_min_p_value(linked.scheme, False) <= MAX_P_FOR_POWER:
            return [linked]
    return [temporal]


def _nest_units(
    labels: np.ndarray, clusters: np.ndarray, units: np.ndarray, unit_noun: str, cluster_noun: str
) -> _Design:
    """Return the exchange of `units` within `clusters`, and of whole clusters with one label."""
    varies = find_varying_trials(labels, clusters)
    parts = [f"{unit_noun} within {cluster_noun}"] if varies.any() else []
    parts += [] if varies.all() else [f"whole {cluster_noun} with one label"]
    scheme = build_nested_scheme(labels, clusters, units, np.zeros_like(labels))
    return _Design(scheme, " and of ".join(parts))


def _design_items(study: Study, labels: np.ndarray, runs: np.ndarray) -> _Design:
    """Return the exchange of stimuli, within speakers if there are several, and within runs."""
    stimuli, encoded = encode_values(study.stimuli), study.target.encode_labels()
    first_trials = np.unique(stimuli, return_index=True)[1][stimuli]
    noun = "stimuli" if stimuli.max() + 1 == len(stimuli) else "stimuli (with their repetitions)"
    if not folds.has_speakers(study):
        return _nest_units(labels, runs[first_trials], stimuli, noun, "runs")
    speakers = encode_values(study.trials.get_trial_values(folds.SPEAKER))[first_trials]
    design = _nest_units(labels, speakers, stimuli, noun, "speakers")
    varies = find_varying_trials(labels, speakers)
    finer = dataclasses.replace(
        design.scheme, strata=combine_codes(design.scheme.strata, runs * varies)
    )
    coarse, fine = (
        strata.compute_exchangeable_fraction(x, encoded) for x in (design.scheme, finer)
    )
    if fine < MIN_FRACTION_WITHIN_RUNS * coarse and has_uniform_class_mix(study, labels >= 0):
        return design
    return _Design(finer, design.description.replace("within speakers", "within speakers and runs"))


def _link_sequences(
    labels: np.ndarray, runs: np.ndarray, order: np.ndarray, segments: np.ndarray, noun: str
) -> _Design | None:
    """Return the scheme that permutes runs with the same sequence alike, if any two have one.

    Whatever depends on the position in such a sequence repeats, just as a stimulus would.
    """
    run_indices = np.arange(runs.max() + 1)
    sequences = encode_values(
        [str(labels[order][runs[order] == run].tolist()) for run in run_indices]
    )
    if sequences.max() == runs.max():
        return None
    first_segments = np.array([segments[runs == run].min() for run in run_indices])
    design = _nest_units(labels, sequences[runs], segments - first_segments[runs], noun, "runs")
    return design._replace(description=f"{design.description}, alike in runs with one sequence")


def _restrict_design(
    design: _Design, encoded: np.ndarray, confounds: list[tuple[str, np.ndarray, float]]
) -> _Design:
    scheme, names = design.scheme, []
    for name, values, alpha in confounds:
        if (restricted := strata.stratify_scheme(scheme, encoded, values, alpha)) is not scheme:
            scheme = restricted
            names.append(name)
    before, after = (
        strata.compute_exchangeable_fraction(x, encoded) for x in (design.scheme, scheme)
    )
    retained = after / before if names else 1.0
    return _Design(scheme, design.description, tuple(dict.fromkeys(names)), retained)


def _compute_min_p_value(scheme: PermutationScheme, is_numeric: bool) -> float:
    return 1 / scheme.count_permutations() if is_numeric else scheme.compute_min_p_value(10**9)


def _shift_runs(
    labels: np.ndarray, runs: np.ndarray, order: np.ndarray, count: int, rng: np.random.Generator
) -> Int[np.ndarray, "permutations trials"]:
    """Return `count` labelings with each run rotated, which preserves the autocorrelation."""
    rows = np.empty((count, len(labels)), labels.dtype)
    for run in np.unique(runs):
        trials = order[runs[order] == run]
        shifts = rng.integers(len(trials), size=(count, 1))
        rows[:, trials] = labels[trials][(np.arange(len(trials)) + shifts) % len(trials)]
    return rows


def _describe_design(design: _Design) -> str:
    if not design.confounds:
        return design.description
    return f"{design.description}, among those of similar {' and '.join(design.confounds)}"


def _describe_limitation(study: Study, designs: list[_Design], smallest_p: float) -> str | None:
    """Return a clause that says why the test has no power or little power, if that is so."""
    encoded = study.target.encode_labels()
    target = "the target" if isinstance(study.target, NumericTarget) else "class"
    fractions = [strata.compute_exchangeable_fraction(design.scheme, encoded) for design in designs]
    weakest = designs[int(np.argmin(fractions))]
    if weakest.confounds and weakest.retained < MIN_FRACTION_FOR_POWER:
        return f"{target} can hardly be told from {format_list(weakest.confounds)}"
    if smallest_p > ALPHA:
        descriptions = "; ".join(map(_describe_design, designs))
        return (
            f"too few distinct permutations exist ({descriptions}), "
            f"so the smallest attainable p is {smallest_p:.3g}"
        )
    if min(fractions) < MIN_FRACTION_FOR_POWER:
        return f"few labels can be exchanged ({_describe_design(weakest)})"
    if smallest_p > MAX_P_FOR_POWER:
        return f"few distinct permutations exist, so the smallest attainable p is {smallest_p:.3g}"
    return None
