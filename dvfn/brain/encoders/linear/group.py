"""The `evidence` decoder: runs every listener in every fold, and adds up their evidence."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Real

from dvfn import batch
from dvfn.brain.data import series, timeseries
from dvfn.brain.data.folds import require_every_class
from dvfn.brain.data.responses import PatternData
from dvfn.brain.data.runs import has_uniform_class_mix
from dvfn.brain.data.study import Study
from dvfn.brain.encoders.linear import fold_job, fold_votes, listener
from dvfn.brain.encoders.linear.fold_scoring import Predictions
from dvfn.brain.encoders.linear.fold_votes import CHUNK_VALUES, MIN_CHUNK_SIZE, Labelings
from dvfn.brain.encoders.linear.listener import FoldPlan, Listener
from dvfn.settings import DataSettings
from dvfn.stats.calibration import Votes
from dvfn.stats.folds import encode_values

LAG_PRIOR_SD = 1.5  # seconds


class LinearFit(NamedTuple):
    """One fold. All but `predictions` is for the true labels.

    Attributes:
        votes: The calibrated scores.
        candidates: Each listener's lag, or whether their runs were centered.
        duals: `fold_job.Output.duals` at each listener's candidate.
        predictions: Under the true labels, and then under each permutation.
    """

    votes: Votes
    candidates: Float[np.ndarray, " listeners"]
    duals: Float[np.ndarray, "listeners volume_slots outputs"]
    predictions: Predictions


class LinearModel(NamedTuple):
    """One listener's model: scores = readout @ (volumes − mean) @ weights − offset."""

    candidate: Float[np.ndarray, ""]
    mean: Float[np.ndarray, " features"]
    weights: Float[np.ndarray, "features outputs"]
    offset: Float[np.ndarray, " outputs"]


class LinearDecoder:
    """A shrinkage linear model per listener, and a calibrated sum of their scores.

    Construction does the label-free work, which all folds and permutations share. Without
    `scores_all`, the votes of a large fold cover its test trials and only some training trials.
    """

    def __init__(
        self, study: Study, settings: DataSettings, chunk_size: int = 0, scores_all: bool = True
    ) -> None:
        self.study, self.chunk_size, self.scores_all = study, chunk_size, scores_all
        self.has_lags = not isinstance(study.data, PatternData)
        self.candidates = study.data.list_candidates(settings)
        if not self.has_lags and has_uniform_class_mix(study, study.present.any(axis=0)):
            self.candidates = self.candidates[:1]
        self.listeners = self._prepare_listeners()

    def fit_folds(
        self,
        train: Bool[np.ndarray, "folds listeners trials"],
        test: Bool[np.ndarray, "folds trials"],
        permutations: Real[np.ndarray, "permutations trials"] | None = None,
        progress_label: str | None = None,
    ) -> list[LinearFit]:
        """Fit each fold under the true labels, and under each of `permutations`."""
        rows = self.study.target.values[None]
        labelings = _merge_trials(rows if permutations is None else np.vstack([rows, permutations]))
        with batch.limit_blas_threads():
            plans = list(map(self._plan_fold, train, test))
            outputs = self._run_jobs(plans, labelings, progress_label)
            folds = zip(outputs, plans, test, strict=True)
            return [self._combine_listeners(*fold, labelings) for fold in folds]

    def fit_all_trials(self) -> tuple[LinearFit, list[tuple[LinearModel, np.ndarray]]]:
        """Return the fit on all trials, and each listener's model with its activation patterns.

        A pattern (outputs, features) is each feature's correlation with a score (Haufe et al.,
        2014).
        """
        train = require_every_class(self.study, self.study.present)
        (fit,) = self.fit_folds(train[None], np.zeros((1, train.shape[1]), bool))
        return fit, [self._build_model(fit, index) for index in range(len(self.listeners))]

    def _prepare_listeners(self) -> list[list[Listener]]:
        """Return for each subject one `Listener` per list of runs that the data gives."""
        study, subjects = self.study, range(len(self.study.subjects))

        def build_runs(subject: int) -> list[list[series.Run]]:
            return study.data.build_runs(subject, study.runs[subject], self.candidates)

        def build_listeners(views: list[list[series.Run]]) -> list[Listener]:
            return [Listener(runs, len(study.labels), layout, not self.has_lags) for runs in views]

        with batch.limit_blas_threads():
            views = list(batch.map_in_threads(build_runs, subjects, batch.count_cores()))
            layout = listener.find_layout([runs for each in views for runs in each])
            return list(batch.map_in_threads(build_listeners, views, batch.count_cores()))

    def _plan_fold(self, train: np.ndarray, test: np.ndarray) -> list[tuple[Listener, FoldPlan]]:
        pairs = zip(self.listeners, train, strict=True)
        return [
            (view, view.plan_fold(mask, test, self.scores_all))
            for views, mask in pairs
            for view in views
        ]

    def _run_jobs(
        self, plans: list[list[tuple[Listener, FoldPlan]]], labelings: Labelings, label: str | None
    ) -> Iterator[Sequence[fold_job.Output]]:
        """Yield the outputs of each fold's jobs."""
        pairs = list(itertools.chain.from_iterable(plans))
        output_count = len(self.study.classes)
        sizes = listener.find_index_sizes([plan for _, plan in pairs])
        jobs = (view.build_job(plan, sizes) for view, plan in pairs)
        compared = labelings.values[: None if len(self.candidates) > 1 else 1]  # z only ranks them
        chunks = _pad_chunks(compared, sizes.probes * len(self.candidates) * output_count)
        shared = fold_job.Shared(
            chunks, np.append(labelings.units, 0), np.append(encode_values(self.study.stimuli), -1)
        )
        outputs = batch.map_jobs(
            fold_job.decode_listener,
            output_count,
            shared,
            jobs,
            len(pairs),
            chunk_size=self.chunk_size,
            label=label,
            optimize=len(plans) > 1,  # one fold takes less time than an optimized compilation
        )
        return itertools.batched(outputs, len(plans[0]))

    def _combine_listeners(
        self,
        outputs: Sequence[fold_job.Output],
        plans: list[tuple[Listener, FoldPlan]],
        test: np.ndarray,
        labelings: Labelings,
    ) -> LinearFit:
        matrices, z, duals = (self._group_by_listener(part) for part in zip(*outputs, strict=True))
        voting = {
            index: plan
            for index, (_, plan) in enumerate(plans[:: len(self.listeners[0])])
            if plan.count_training_rows(1)
        }
        chosen = np.zeros((len(z), len(labelings.values)), int)
        if len(self.candidates) > 1:
            chosen = self._choose_candidates(np.array(z)[..., : chosen.shape[1]], len(voting))
        fold = fold_votes.FoldMatrices(voting, matrices, chosen, test)
        votes, predictions = fold_votes.score_fold(fold, labelings, len(self.study.classes))
        chosen_duals = np.stack([each[row[0]] for each, row in zip(duals, chosen, strict=True)])
        return LinearFit(votes, np.array(self.candidates)[chosen[:, 0]], chosen_duals, predictions)

    def _group_by_listener(self, parts: Sequence[np.ndarray]) -> list[tuple[np.ndarray, ...]]:
        """Regroup the jobs' arrays, whose first axis counts lags, by listener and candidate."""
        return list(itertools.batched(itertools.chain.from_iterable(parts), len(self.candidates)))

    def _choose_candidates(
        self, z: Float[np.ndarray, "listeners candidates labelings"], voter_count: int
    ) -> Int[np.ndarray, "listeners labelings"]:
        """Return the index of each listener's candidate.

        The canonical lag is the prior mean of the group's lag, which is that of a listener's lag.
        """
        pooled, lags = z.sum(axis=0) / math.sqrt(voter_count), np.array(self.candidates)
        if not self.has_lags:
            return np.tile(pooled.argmax(axis=0), (len(z), 1))

        def find_posterior_mode(z: np.ndarray, prior_mean: np.ndarray | float) -> np.ndarray:
            log_prior = -(((lags[:, None] - prior_mean) / LAG_PRIOR_SD) ** 2)
            return (z.clip(0) ** 2 + log_prior).argmax(axis=-2)

        return find_posterior_mode(z, lags[find_posterior_mode(pooled, timeseries.CANONICAL_LAG)])

    def _build_model(self, fit: LinearFit, index: int) -> tuple[LinearModel, np.ndarray]:
        candidate = fit.candidates[index]
        view = self.listeners[index][0 if self.has_lags else self.candidates.index(candidate)]
        volumes = view.stack_volumes()
        weights = volumes.T @ (fit.duals[index] @ fit.votes.matrices[index]) / view.penalty
        scores, volume_count = volumes @ weights, sum(len(run.volumes) for run in view.runs)
        patterns = (
            scores / (np.linalg.norm(scores, axis=0) * volume_count**0.5 + 1e-20)
        ).T @ volumes
        scaled = view.factor[:, None] * weights
        return LinearModel(
            np.array(candidate), view.mean, scaled, fit.votes.offsets[index]
        ), patterns


def apply_model(
    model: LinearModel, study: Study, subject: int
) -> Float[np.ndarray, "trials outputs"]:
    """Return a listener's calibrated scores on new runs, and zeros for absent trials."""
    scores = np.zeros((len(study.labels), len(model.offset)), np.float32)
    (runs,) = study.data.build_runs(subject, study.runs[subject], (float(model.candidate),))
    for run in runs:
        time_courses = (run.volumes - model.mean) @ model.weights
        readouts = series.build_full_run_operators(run).readouts[0]
        scores[run.trials] = readouts @ time_courses - model.offset
    return scores


def _merge_trials(rows: Real[np.ndarray, "labelings trials"]) -> Labelings:
    """Join the trials that have the same label in every labeling, if that halves their number."""
    values, units = np.unique(rows, axis=1, return_inverse=True)
    count = listener.round_up(values.shape[1], listener.MIN_INDEX_STEP)
    if 2 * count > rows.shape[1]:
        return Labelings(rows, np.arange(rows.shape[1]))
    return Labelings(np.pad(values, ((0, 0), (0, count - values.shape[1]))), units.ravel())


def _pad_chunks(
    labelings: Real[np.ndarray, "labelings units"], values_per_labeling: int
) -> Real[np.ndarray, "chunks units chunk_size"]:
    """Split `labelings` into chunks of equal size."""
    count = len(labelings)
    chunk_count = math.ceil(count / max(2 * CHUNK_VALUES // values_per_labeling, MIN_CHUNK_SIZE))
    size = math.ceil(count / (8 * chunk_count)) * 8
    padded = np.pad(labelings, ((0, chunk_count * size - count), (0, 0)))
    return padded.reshape(chunk_count, size, -1).mT
