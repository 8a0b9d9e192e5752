"""Lays out each listener's runs as jobs of one shape, so that all folds compile once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from dvfn.brain.data import series, shared_response, timeseries
from dvfn.brain.data.runs import assign_inner_folds
from dvfn.brain.data.series import INNER_FOLDS, TEST, UNUSED, Operators, Run
from dvfn.brain.encoders.linear import fold_job, scaling, smoother

MAX_PROBES = 320  # training trials on which lags are compared, which is ample to rank them
MAX_CALIBRATION_TRIALS = 640  # ample for a listener's few parameters
MIN_INDEX_STEP = 32  # so little padding costs less than one more compilation
GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples sample trials evenly, in any periodic order


class Layout(NamedTuple):
    """The padded sizes that fit every listener."""

    runs: int
    run_volumes: int
    run_trials: int
    covariates: int
    features: int


class FoldPlan(NamedTuple):
    """One listener's part in one fold.

    Attributes:
        trial_roles: Of the study's trials, as in `series`.
        rows: The trials that are scored. Training trials come first, in an order of which every
            prefix is an even sample.
        volume_roles: Of the slots.
        operators: Of each run.
    """

    trial_roles: Int[np.ndarray, " trials"]
    rows: Int[np.ndarray, " rows"]
    volume_roles: Int[np.ndarray, " volume_slots"]
    operators: list[Operators]

    def count_training_rows(self, max_count: int) -> int:
        """Return how many of `rows` are training trials, up to `max_count`."""
        return min(int(series.is_training(self.trial_roles[self.rows]).sum()), max_count)

    def select_calibration_roles(self) -> Int[np.ndarray, " trials"]:
        """Return `trial_roles`, with no more than `MAX_CALIBRATION_TRIALS` left in training."""
        roles = np.where(self.trial_roles == TEST, TEST, UNUSED)
        trials = self.rows[: self.count_training_rows(MAX_CALIBRATION_TRIALS)]
        roles[trials] = self.trial_roles[trials]
        return roles


class IndexSizes(NamedTuple):
    """The padded sizes of the index arrays of a `fold_job.Job`."""

    excluded: int
    inner_folds: int
    block_volumes: int
    rows: int
    probes: int


def round_up(size: int, min_step: int = 1) -> int:
    """Round up by an eighth or by `min_step`, so that similar studies share a compilation."""
    step = max(2 ** max(int(size).bit_length() - 4, 0), min_step)
    return max(math.ceil(size / step) * step, 1)


def find_layout(listeners: Sequence[list[Run]]) -> Layout:
    """Return the layout that fits the runs of all `listeners`."""
    sizes = [
        (len(run.volumes), len(run.trials), run.covariates.shape[1], run.volumes.shape[1])
        for runs in listeners
        for run in runs
    ]
    return Layout(max(map(len, listeners)), *map(round_up, np.max(sizes, axis=0).tolist()))


def find_index_sizes(plans: Sequence[FoldPlan]) -> IndexSizes:
    """Return the sizes that fit all `plans`."""
    counts = np.array([np.bincount(plan.volume_roles + 1, minlength=TEST + 2) for plan in plans])
    inner_counts = counts[:, 1:-1]
    return IndexSizes(
        excluded=round_up(int(counts[:, -1].max()), MIN_INDEX_STEP),
        inner_folds=int(np.count_nonzero(inner_counts.any(axis=0))),
        block_volumes=round_up(int(inner_counts.max()), MIN_INDEX_STEP),
        rows=round_up(max(len(plan.rows) for plan in plans), MIN_INDEX_STEP),
        probes=round_up(
            max(plan.count_training_rows(MAX_PROBES) for plan in plans), MIN_INDEX_STEP
        ),
    )


class Listener:
    """One listener's runs, with everything that all folds share. Nothing depends on a label.

    Attributes:
        trials: The study's trial in each slot, and the number of trials for padding.
        slots: The slot of each trial. That of an absent trial is arbitrary.
        mean: Subtracted from each feature.
        factor: Then multiplies each feature.
        penalty: λ of the ridge regression.
    """

    def __init__(
        self, runs: list[Run], trial_count: int, layout: Layout, standardize: bool
    ) -> None:
        """`standardize` is for trial estimates, since scans are already scaled."""
        self.runs, self.layout = runs, layout
        shape = layout.runs, layout.run_trials
        self.trials = stack_padded([run.trials for run in runs], shape, trial_count).ravel()
        slots = np.zeros(trial_count + 1, int)
        slots[self.trials] = np.arange(len(self.trials))
        self.slots = slots[:-1]
        width = runs[0].volumes.shape[1]
        self.mean, self.factor = np.zeros(width, np.float32), np.ones(width, np.float32)
        if standardize:
            self.mean, self.factor = scaling.fit_feature_scaling(
                np.vstack([run.volumes for run in runs])
            )
        self._covariates = self._build_covariate_basis()
        self._system, self.penalty = smoother.factorize_system(
            self.stack_volumes(),
            self._covariates,
            row_count=sum(len(run.volumes) for run in runs),
            rank=layout.features + layout.covariates,
        )
        self._operators: dict[tuple[int, bytes], Operators] = {}

    def stack_volumes(self) -> Float[np.ndarray, "volume_slots features"]:
        """Return the scaled volumes, with zeros for padding."""
        volumes = self._stack_rows([run.volumes for run in self.runs])
        if self.mean.any():
            volumes -= (
                self._stack_rows([np.ones_like(run.volumes[:, :1]) for run in self.runs])
                * self.mean
            )
        volumes *= self.factor
        return volumes

    def plan_fold(
        self,
        train: Bool[np.ndarray, " trials"],
        test: Bool[np.ndarray, " trials"],
        scores_all: bool,
    ) -> FoldPlan:
        """Return the plan of the fold that trains on `train`. With no training, nothing is used.

        Without `scores_all`, the only training trials to be scored are those of the calibration.
        """
        order = np.concatenate([run.trials for run in self.runs])
        runs = np.repeat(np.arange(len(self.runs)), [len(run.trials) for run in self.runs])
        roles = np.full(len(train), UNUSED)
        roles[order] = np.where(
            test[order] & train.any(), TEST, assign_inner_folds(runs, train[order])
        )
        operators = [self._get_operators(i, roles[run.trials]) for i, run in enumerate(self.runs)]
        # The volumes of an unused run are eliminated from the inverse like those of a test run.
        volume_roles = [
            np.where((x.roles == UNUSED) & train.any(), TEST, x.roles) for x in operators
        ]
        shape = self.layout.runs, self.layout.run_volumes
        training = np.flatnonzero(series.is_training(roles))
        training = training[np.argsort(training * GOLDEN_RATIO % 1)]
        rows = np.r_[
            training[: None if scores_all else MAX_CALIBRATION_TRIALS],
            np.flatnonzero(roles == TEST),
        ]
        return FoldPlan(roles, rows, stack_padded(volume_roles, shape, UNUSED).ravel(), operators)

    def build_job(self, plan: FoldPlan, sizes: IndexSizes) -> fold_job.Job:
        """Return the arrays of `plan`, padded to `sizes`."""
        layout = self.layout
        shape = layout.runs, len(plan.operators[0].targets), layout.run_volumes, layout.run_trials
        targets = stack_padded([each.targets for each in plan.operators], shape, 0)
        readouts = stack_padded([each.readouts.mT for each in plan.operators], shape, 0)
        inner_masks = [plan.volume_roles == role for role in range(sizes.inner_folds)]
        is_probe = np.arange(sizes.rows) < plan.count_training_rows(MAX_PROBES)
        return fold_job.Job(
            system=self._system,
            covariates=self._covariates,
            targets=targets.swapaxes(0, 1),
            readouts=readouts.swapaxes(0, 1).mT,
            excluded=_list_indices(plan.volume_roles == TEST, sizes.excluded),
            blocks=np.stack([_list_indices(mask, sizes.block_volumes) for mask in inner_masks]),
            trials=self.trials,
            roles=np.append(plan.trial_roles, UNUSED)[self.trials],
            rows=stack_padded([self.slots[plan.rows]], (1, sizes.rows), len(self.trials))[0],
            probes=_list_indices(is_probe, sizes.probes),
        )

    def _stack_rows(self, parts: list[np.ndarray], width: int = 0) -> np.ndarray:
        shape = self.layout.runs, self.layout.run_volumes, max(width, parts[0].shape[1])
        return stack_padded(parts, shape, 0).reshape(shape[0] * shape[1], -1)

    def _build_covariate_basis(self) -> Float[np.ndarray, "volume_slots covariates"]:
        parts = [timeseries.remove_nuisance(run.nuisance, run.covariates) for run in self.runs]
        basis = shared_response.decompose_regressors(self._stack_rows(parts, 1))[0]
        return stack_padded([basis], (1, len(basis), self.layout.covariates), 0)[0].astype(
            np.float32
        )

    def _get_operators(self, run_index: int, roles: np.ndarray) -> Operators:
        """Return a run's operators, which are cached up to the numbering of its inner folds."""
        training = series.is_training(roles)
        shift = roles[training].min(initial=INNER_FOLDS)
        canonical = roles - shift * training
        if (key := (run_index, canonical.tobytes())) not in self._operators:
            self._operators[key] = series.build_operators(self.runs[run_index], canonical)
        cached = self._operators[key]
        return cached._replace(roles=cached.roles + shift * series.is_training(cached.roles))


def stack_padded(parts: list[np.ndarray], shape: tuple[int, ...], fill: int) -> np.ndarray:
    """Stack arrays of different shapes into the leading corner of one array of `shape`."""
    stacked = np.full(shape, fill, parts[0].dtype)
    for row, part in zip(stacked, parts, strict=False):
        row[tuple(map(slice, part.shape))] = part
    return stacked


def _list_indices(mask: np.ndarray, size: int) -> np.ndarray:
    """Return `size` indices at which `mask` is true, padded with the length of `mask`."""
    return stack_padded([np.flatnonzero(mask)[:size]], (1, size), len(mask))[0]
