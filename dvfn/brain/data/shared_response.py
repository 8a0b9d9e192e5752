"""Removes the response that all sounds share, with its dependence on length and time in the run.

Where classes differ in length or in their position in the run, that response alone would decode
them. The regressors use no label. They are fitted across runs, since a fit within each run would
remove most of the contrasts of a block design. The linear decoder refits them within each fold
from `Recording.covariates`, because a fit on all runs alone biases a score below chance.
"""

import dataclasses

import numpy as np
from jaxtyping import Float

from dvfn.brain.data import timeseries
from dvfn.brain.data.scans import Scans, SharedResponse

LAG_STEP = 2.5  # seconds. Responses this far apart span any latency between them
MAX_POSITION_DEGREE = 3
MIN_VOLUMES_PER_REGRESSOR = 12
MIN_LOG_DURATION_SD = 0.05  # below this, lengths count as equal
RANK_TOLERANCE = 1e-3  # relative singular value


def list_basis_lags(candidates: tuple[float, ...]) -> tuple[float, ...]:
    """Return lags, `LAG_STEP` apart, that extend beyond the `candidates` on both sides."""
    center, radius = (max(candidates) + min(candidates)) / 2, float(np.ptp(candidates)) / 2
    count = int(radius // LAG_STEP) + 1
    return tuple((center + LAG_STEP * np.arange(-count, count + 1)).tolist())


def remove_shared_response(scans: Scans, candidate_lags: tuple[float, ...]) -> Scans:
    """Fit the shared response to `scans`, and return the residuals scaled to unit variance."""
    model = choose_terms(scans, candidate_lags)
    regressors = _build_regressors(scans, model)
    basis, singular_values, rotation = decompose_regressors(np.vstack(regressors))
    edges = np.cumsum([len(run) for run in regressors])[:-1]
    pairs = zip(np.split(basis, edges), scans.recordings, strict=True)
    loadings = np.sum([rows.T @ run.bold for rows, run in pairs], axis=0)
    total = np.sum([np.einsum("tv,tv->v", run.bold, run.bold) for run in scans.recordings], axis=0)
    variance = (total - np.vecdot(loadings, loadings, axis=0)).clip(1e-4 * total) / len(basis)
    model = model._replace(
        coefficients=(rotation.T / singular_values) @ loadings,
        scale=np.divide(1, np.sqrt(variance), out=np.zeros_like(variance), where=variance > 0),
    )
    return _subtract_response(scans, model, regressors)


def apply_shared_response(scans: Scans, model: SharedResponse) -> Scans:
    """Return new runs of a listener without the response that was fitted on earlier runs."""
    return _subtract_response(scans, model, _build_regressors(scans, model))


def build_modulated_regressors(
    scans: Scans, amplitudes: Float[np.ndarray, "trials columns"], lags: tuple[float, ...]
) -> list[np.ndarray]:
    """Return for each run the trials' responses, summed with each column of `amplitudes`.

    Each array has shape (volumes, lags × columns), and is orthogonal to its run's nuisance.
    """
    regressors = []
    for index, run in enumerate(scans.recordings):
        trials = scans.runs == index
        timing = run.times, scans.onsets[trials], scans.durations[trials]
        sums = timeseries.compute_trial_responses(*timing, lags) @ amplitudes[trials]
        residuals = timeseries.remove_nuisance(run.nuisance, np.hstack(list(sums)))
        regressors.append(residuals.astype(np.float32))
    return regressors


def decompose_regressors(
    regressors: Float[np.ndarray, "rows regressors"], min_norm: float = 1e-4
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the singular value decomposition of `regressors`, truncated to their rank."""
    left, singular_values, right = np.linalg.svd(regressors, full_matrices=False)
    kept = singular_values > max(RANK_TOLERANCE * singular_values.max(initial=0), min_norm)
    return left[:, kept], singular_values[kept], right[kept]


def choose_terms(scans: Scans, candidate_lags: tuple[float, ...]) -> SharedResponse:
    """Return the unfitted model with the most terms that the number of volumes allows.

    Each regressor removes class signal too. The permutation test is restricted by length and
    position in any case, so it stays valid in a short study that has no such terms.
    """
    durations = np.maximum(scans.durations[scans.runs >= 0], timeseries.MIN_DURATION)
    lengths_vary = bool(np.log(durations).std() > MIN_LOG_DURATION_SD)
    # One training run cannot tell a trend over its blocks from their classes.
    max_degree = int(np.clip(len(scans.recordings) - 2, 0, MAX_POSITION_DEGREE))
    all_lags = list_basis_lags(candidate_lags)
    central_lags = all_lags[len(all_lags) // 2 - 1 :][:3]
    options = [(all_lags, max_degree, lengths_vary)]
    options += [(central_lags, degree, lengths_vary) for degree in range(max_degree, -1, -1)]
    max_count = scans.n_volumes / MIN_VOLUMES_PER_REGRESSOR
    allowed = (each for each in options if len(each[0]) * (1 + each[1] + 2 * each[2]) <= max_count)
    lags, degree, uses_length = next(allowed, (central_lags, 0, False))
    return SharedResponse(
        lags=np.array(lags),
        position_degree=np.array(degree),
        uses_length=np.array(uses_length),
        coefficients=np.empty((0, 0), np.float32),
        scale=np.empty(0, np.float32),
    )


def _build_regressors(scans: Scans, model: SharedResponse) -> list[np.ndarray]:
    lags = tuple(model.lags.tolist())
    # The square root resolves the start of a run, where a response fades fastest.
    warped = 2 * np.sqrt(scans.compute_positions()) - 1
    amplitudes = np.polynomial.legendre.legvander(warped, int(model.position_degree))
    if not model.uses_length:
        return build_modulated_regressors(scans, amplitudes, lags)
    log_durations = np.log(np.maximum(scans.durations, timeseries.MIN_DURATION))
    sustained = build_modulated_regressors(scans, np.c_[amplitudes, log_durations], lags)
    impulses = dataclasses.replace(scans, durations=np.zeros_like(scans.durations))
    transient = build_modulated_regressors(impulses, amplitudes[:, :1], lags)
    return [np.hstack(pair) for pair in zip(sustained, transient, strict=True)]


def _subtract_response(scans: Scans, model: SharedResponse, regressors: list[np.ndarray]) -> Scans:
    recordings = tuple(
        run._replace(bold=(run.bold - rows @ model.coefficients) * model.scale, covariates=rows)
        for run, rows in zip(scans.recordings, regressors, strict=True)
    )
    return dataclasses.replace(scans, recordings=recordings, shared_response=model)
