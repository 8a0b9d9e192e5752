"""A listener's runs as linear systems: volumes = responses × trial patterns + nuisance + noise.

A row of a patterns file is one volume that responds to one trial, so both forms share the code.
Nothing here depends on a label. In a fold, each trial and volume has a *role*: `UNUSED`, `TEST`,
or the index of its inner fold if it is in the training set.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int, Real

from dvfn.brain.data import timeseries
from dvfn.brain.data.scans import Scans

INNER_FOLDS = 5
UNUSED, TEST = -1, INNER_FOLDS
# Ridge penalties, in units of the mean squared norm of one trial's response.
READOUT_PENALTY, REMOVAL_PENALTY = 0.6, 0.01
MAX_VOLUMES = 1600  # of one listener, above which they are binned
BIN_SECONDS = (2.0, 5.0)  # the widest bin, for brief and for long trials
SUPPORT_THRESHOLD = 0.2  # a volume belongs to a trial whose response there exceeds this × its peak


class Run(NamedTuple):
    """One run of one listener.

    Attributes:
        volumes: The data.
        trials: Indices of the study's trials in this run, in the order of time.
        responses: The predicted time course of each trial.
        nuisance: Regressors of this run alone, already removed from `volumes`.
        covariates: Regressors whose coefficients are shared by all runs, and fitted in each fold.
    """

    volumes: Float[np.ndarray, "volumes features"]
    trials: Int[np.ndarray, " trials"]
    responses: Float[np.ndarray, "lags volumes trials"]
    nuisance: Float[np.ndarray, "volumes regressors"]
    covariates: Float[np.ndarray, "volumes covariates"]


class Operators(NamedTuple):
    """How one fold uses a run.

    Attributes:
        targets: Maps the training trials' labels to regression targets.
        readouts: Maps decoded time courses to the trials' scores.
        roles: Of the volumes.
    """

    targets: Float[np.ndarray, "lags volumes trials"]
    readouts: Float[np.ndarray, "lags trials volumes"]
    roles: Int[np.ndarray, " volumes"]


def is_training[Roles: (np.ndarray, Array)](roles: Roles) -> Roles:
    """Return which of `roles` are inner folds."""
    return (roles != UNUSED) & (roles != TEST)


def build_scan_runs(scans: Scans, lags: tuple[float, ...]) -> list[Run]:
    """Return the runs of `scans`, with the trials' responses at each of `lags`."""
    runs, bin_size = [], choose_bin_size(scans)
    for index, recording in enumerate(scans.recordings):
        trials = np.flatnonzero(scans.runs == index)
        trials = trials[np.argsort(scans.onsets[trials], stable=True)]
        timing = recording.times, scans.onsets[trials], scans.durations[trials]
        responses = timeseries.compute_trial_responses(*timing, lags)
        arrays = recording.bold, responses, recording.nuisance, recording.get_covariates()
        volumes, *design = (_bin_volumes(array, bin_size) for array in arrays)
        runs.append(Run(volumes, trials, *design))
    return runs


def choose_bin_size(scans: Scans) -> int:
    """Return how many neighboring volumes to average, since the cost is cubic in their number.

    Only long studies are binned, and no more coarsely than their responses change.
    """
    repetition_time = np.median(np.diff(scans.recordings[0].times))
    max_seconds = np.clip(np.median(scans.durations[scans.runs >= 0]) / 3, *BIN_SECONDS)
    required = math.ceil(scans.n_volumes / MAX_VOLUMES)
    return max(1, min(required, int(max_seconds / repetition_time + 1e-3)))


def build_pattern_runs(
    patterns: Float[np.ndarray, "trials features"],
    run_names: np.ndarray,
    center: bool,
    covariates: Float[np.ndarray, "trials covariates"] | None = None,
) -> list[Run]:
    """Return the rows of each run in `run_names`, minus the run's mean if `center`."""
    runs = []
    for name in np.unique(run_names[run_names != ""]):
        trials = np.flatnonzero(run_names == name)
        volumes = patterns[trials] - center * patterns[trials].mean(axis=0)
        design = np.ones((len(trials), 1))
        design = design if covariates is None else np.c_[design, covariates[trials]]
        nuisance = np.ones((len(trials), int(center)))
        runs.append(Run(volumes, trials, np.eye(len(trials))[None], nuisance, design))
    return runs


def build_operators(run: Run, roles: Int[np.ndarray, " trials"]) -> Operators:
    """Return the operators for trials with these `roles`. No volume has two roles."""
    volume_roles = _assign_volume_roles(run, roles)
    cleaned = timeseries.remove_nuisance(run.nuisance, run.responses)
    penalty = READOUT_PENALTY * _compute_energy(cleaned)
    targets, readouts = np.zeros((2, *cleaned.shape), np.float32)
    for role in set(volume_roles.tolist()) - {UNUSED}:
        rows, trials = volume_roles == role, roles == role
        readouts[:, rows] = _invert_responses(cleaned[:, rows], penalty).mT * trials
        if role != TEST:
            targets[:, rows] = _build_targets(run, rows, trials)
    return Operators(targets, readouts.mT, volume_roles)


def build_full_run_operators(run: Run) -> Operators:
    """Return the operators of a run in one inner fold. Their readouts also suit a new run."""
    return build_operators(run, np.zeros(len(run.trials), int))


def _bin_volumes(values: Real[np.ndarray, "*batch volumes columns"], size: int) -> np.ndarray:
    """Return sums of `size` volumes, scaled to preserve the variance of white noise."""
    if size == 1:
        return values
    return np.add.reduceat(values, np.arange(0, values.shape[-2], size), axis=-2) / size**0.5


def _assign_volume_roles(run: Run, roles: np.ndarray) -> np.ndarray:
    """Give test trials every volume of their support, and the rest to the last training trial."""
    training, volume_indices = is_training(roles), np.arange(len(run.volumes))
    if not training.any() or not np.ptp(roles):
        return np.full(len(run.volumes), roles.max(initial=UNUSED))
    support = (run.responses > SUPPORT_THRESHOLD * run.responses.max(axis=(0, 1))).any(axis=0)
    starts = np.maximum.accumulate(np.argmax(support[:, training], axis=0))
    latest = np.maximum(np.searchsorted(starts, volume_indices, "right") - 1, 0)
    return np.where(np.any(support[:, roles == TEST], axis=1), TEST, roles[training][latest])


def _build_targets(run: Run, rows: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Return the responses of `trials`, orthogonal to the nuisance and to other trials' responses.

    Otherwise the pattern of a held-out stimulus would be learned with its neighbors' labels.
    """
    responses = timeseries.remove_nuisance(run.nuisance[rows], run.responses[:, rows])
    others = responses[..., ~trials]
    penalty = REMOVAL_PENALTY * _compute_energy(run.responses)
    return (responses - others @ (_invert_responses(others, penalty) @ responses)) * trials


def _compute_energy(
    responses: Float[np.ndarray, "lags volumes trials"],
) -> Float[np.ndarray, "lags 1 1"]:
    """Return the mean squared norm of `responses` per lag."""
    return (responses**2).sum(axis=(1, 2), keepdims=True) / responses.shape[2] + 1e-12


def _invert_responses(
    responses: Float[np.ndarray, "lags volumes trials"], penalty: Float[np.ndarray, "lags 1 1"]
) -> Float[np.ndarray, "lags trials volumes"]:
    """Return the ridge pseudoinverse at each lag."""
    gram = responses.mT @ responses + penalty * np.eye(responses.shape[2])
    return np.linalg.inv(gram) @ responses.mT
