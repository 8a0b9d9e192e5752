"""Estimates a listener's response latency from the timing of the events, without their labels.

The response that all trials share is fitted at each lag to the leading principal components of
the voxels, under autoregressive noise. A latency outside the expected range is reported only if no
account within that range comes close: regular designs fit equally well at several lags, responses
adapt, and a region can respond more to another event than to the sound.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Real

from dvfn.brain.data.scans import Recording
from dvfn.brain.data.timeseries import CANONICAL_LAG, compute_step_response

LAGS = np.arange(-24.0, 41.0)
LAG_MARGIN = 3.0  # seconds by which a latency may miss the expected range
MAX_VOXELS = 400
COMPONENT_COUNT = 20
MIN_VOLUMES = 40
AR_ORDER = 2
# With no response, a lag's statistic is χ² with COMPONENT_COUNT degrees of freedom.
MIN_DETECTION_STATISTIC = 75.0
MIN_SECOND_STATISTIC = 50.0  # for a second response, which is only sought within the range
MIN_HALF_SIMILARITY = 0.45  # the cosine of the patterns in the two halves of the runs
MIN_SHIFT_TRIALS = 20  # the individual patterns of fewer can align at some lag by chance
MIN_SHIFT_STATISTIC = 25.0  # twice the log-likelihood ratio of two lags
MIN_SHIFT_GAIN = 0.15  # the fraction of the response's variance that only the outside lag explains
MIN_BLOCK_DURATION = 6.0  # seconds, from which a response can adapt within an event
TRANSIENT_SECONDS = 15.0  # after the first onset, in which the scanner and the listener settle
MAX_SOUND_FRACTION = 0.95  # of the time; a continuous sound has no shared response to time
TIME_STEP = 0.25  # seconds


class Timeline(NamedTuple):
    """All events of one run. Group 0 is the trials, and the others are further kinds of event."""

    onsets: Real[np.ndarray, " events"]
    durations: Real[np.ndarray, " events"]
    groups: Int[np.ndarray, " events"]


class Latency(NamedTuple):
    """A lag in seconds, the detection statistic, and whether the lag is clearly out of range."""

    seconds: float
    statistic: float
    is_out_of_range: bool


def estimate_latency(
    recordings: Sequence[Recording], timelines: Sequence[Timeline], lag_range: tuple[float, float]
) -> Latency | None:
    """Return the latency of one listener's response, or None if no response is detected.

    Args:
        recordings: The cleaned runs.
        timelines: One per recording.
        lag_range: The minimum and maximum expected latency in seconds.
    """
    interior = np.concatenate(list(map(_find_interior, recordings, timelines)))
    if interior.sum() < MIN_VOLUMES or all(map(_is_continuous, timelines)):
        return None
    components, designs = _compute_components(recordings), _build_designs(recordings, timelines)
    inner_components = _remove_nuisance(components, recordings, interior)
    inner_regressors = _remove_nuisance(designs[:, :, 0], recordings, interior)
    scores, noise_levels = _score_lags(inner_components, inner_regressors)
    statistics = (scores**2).sum(axis=1)
    best_regressor = inner_regressors[:, [statistics.argmax()]]
    is_early = np.concatenate([run.times < np.median(run.times) for run in recordings])[interior]
    if statistics.max() < MIN_DETECTION_STATISTIC or not _is_shared(
        inner_components, best_regressor, is_early
    ):
        return None
    weights = scores[statistics.argmax()] / noise_levels
    designs = _remove_nuisance(designs, recordings, np.ones_like(interior))
    distances = np.maximum(lag_range[0] - LAGS, LAGS - lag_range[1])
    lag_index = _select_lag(components @ weights, designs, distances, _has_blocks(timelines))
    if distances[lag_index] > LAG_MARGIN:
        other_index = _find_other_response(inner_components, weights, inner_regressors, distances)
        lag_index = lag_index if other_index is None else other_index
    is_out_of_range = bool(distances[lag_index] > LAG_MARGIN)
    trial_count = sum(np.count_nonzero(timeline.groups == 0) for timeline in timelines)
    if is_out_of_range and trial_count < MIN_SHIFT_TRIALS:
        return None
    return Latency(float(LAGS[lag_index]), float(statistics.max()), is_out_of_range)


def _compute_components(recordings: Sequence[Recording]) -> Float[np.ndarray, "volumes components"]:
    step = math.ceil(recordings[0].bold.shape[1] / MAX_VOXELS)
    volumes = np.concatenate([recording.bold[:, ::step] for recording in recordings])
    variances, axes = np.linalg.eigh(volumes.T @ volumes)
    axes = axes[:, variances > 1e-4 * variances.max()][:, -COMPONENT_COUNT:]
    return (volumes @ axes).astype(np.float64)


def _build_designs(
    recordings: Sequence[Recording], timelines: Sequence[Timeline]
) -> Float[np.ndarray, "volumes lags regressors"]:
    """Return the responses to each group of events, then to the trials' onsets and offsets."""
    groups, designs = np.unique(np.concatenate([timeline.groups for timeline in timelines])), []
    for recording, (onsets, durations, event_groups) in zip(recordings, timelines, strict=True):
        times = recording.times[:, None] - (LAGS - CANONICAL_LAG)
        offsets, is_trial = onsets + np.maximum(durations, 2 * TIME_STEP), event_groups == 0
        intervals = [(onsets[event_groups == g], offsets[event_groups == g]) for g in groups]
        intervals += [(edges[is_trial], edges[is_trial] + 1) for edges in (onsets, offsets)]
        designs.append(np.stack([_compute_response(times, *pair) for pair in intervals], axis=-1))
    return np.concatenate(designs)


def _compute_response(times: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the canonical response to the intervals [starts, stops) at `times`."""
    kernel = np.diff(compute_step_response(np.arange(0, 32, TIME_STEP)), prepend=0)
    grid = np.arange(times.min() - 32, times.max() + 1, TIME_STEP)
    active = np.searchsorted(np.sort(starts), grid) - np.searchsorted(np.sort(stops), grid)
    return np.interp(times, grid, np.convolve(active, kernel)[: len(grid)])


def _find_interior(recording: Recording, timeline: Timeline) -> np.ndarray:
    interior = recording.times > timeline.onsets[timeline.groups == 0].min() + TRANSIENT_SECONDS
    return interior & (interior.sum() > 2 * recording.nuisance.shape[1])


def _is_continuous(timeline: Timeline) -> bool:
    onsets, durations = (values[timeline.groups == 0] for values in timeline[:2])
    return durations.sum() > MAX_SOUND_FRACTION * ((onsets + durations).max() - onsets.min())


def _has_blocks(timelines: Sequence[Timeline]) -> bool:
    durations = [timeline.durations[timeline.groups == 0] for timeline in timelines]
    return bool(np.median(np.concatenate(durations)) >= MIN_BLOCK_DURATION)


def _remove_nuisance(
    values: np.ndarray, recordings: Sequence[Recording], selected: np.ndarray
) -> np.ndarray:
    """Return the `selected` volumes of `values`, less their fit to each run's nuisance."""
    run_indices = np.repeat(np.arange(len(recordings)), [len(run.times) for run in recordings])
    residuals = values.reshape(len(values), -1).copy()
    for index, recording in enumerate(recordings):
        in_run = run_indices == index
        if (rows := in_run & selected).any():
            nuisance = recording.nuisance[selected[in_run]]
            residuals[rows] -= nuisance @ (np.linalg.pinv(nuisance) @ residuals[rows])
    return residuals[selected].reshape(-1, *values.shape[1:])


def _correlate_columns(series: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    # The floor keeps a regressor that the nuisance has absorbed from being scaled up.
    norms = np.linalg.norm(regressors, axis=0).clip(1e-2) * max(np.linalg.norm(series), 1e-12)
    return series @ regressors / norms


def _fit_noise_filter(series: np.ndarray, regressors: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the filter that whitens the residual at the best lag, and the whitened deviation."""
    best = regressors[:, [np.abs(_correlate_columns(series, regressors)).argmax()]]
    residual = series - best @ np.linalg.lstsq(best, series)[0]
    windows = _list_windows(residual)
    coefficients = np.r_[1, -np.linalg.lstsq(windows[:, 1:], windows[:, 0])[0]]
    return coefficients, max(float(np.std(windows @ coefficients)), 1e-12)


def _apply_filter(coefficients: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.einsum("...k,k->...", _list_windows(values), coefficients)


def _list_windows(values: np.ndarray) -> np.ndarray:
    """Return each volume and its predecessors, along a new last axis."""
    return np.lib.stride_tricks.sliding_window_view(values, AR_ORDER + 1, axis=0)[..., ::-1]


def _score_lags(
    components: Float[np.ndarray, "volumes components"],
    regressors: Float[np.ndarray, "volumes lags"],
) -> tuple[Float[np.ndarray, "lags components"], Float[np.ndarray, " components"]]:
    """Return signed roots of likelihood-ratio statistics, and each component's noise level."""
    scores, noise_levels = [], []
    for series in components.T:
        coefficients, noise_level = _fit_noise_filter(series, regressors)
        whitened = _apply_filter(coefficients, series)
        correlations = _correlate_columns(whitened, _apply_filter(coefficients, regressors))
        statistics = -len(whitened) * np.log1p(-np.minimum(correlations**2, 1 - 1e-9))
        scores.append(np.sign(correlations) * np.sqrt(statistics))
        noise_levels.append(noise_level)
    return np.stack(scores, axis=1), np.array(noise_levels)


def _is_shared(components: np.ndarray, regressor: np.ndarray, is_early: np.ndarray) -> bool:
    """Return whether early and late trials have one pattern. A few strong trials have not."""
    if min(is_early.sum(), (~is_early).sum()) <= 2 * AR_ORDER:
        return False
    early, late = (
        _score_lags(components[half], regressor[half])[0][0] for half in (is_early, ~is_early)
    )
    return bool(early @ late > MIN_HALF_SIMILARITY * np.linalg.norm(early) * np.linalg.norm(late))


def _compute_residual_sums(
    series: Float[np.ndarray, " volumes"], designs: Float[np.ndarray, "volumes lags regressors"]
) -> Float[np.ndarray, " lags"]:
    by_lag = designs.transpose(1, 2, 0)
    products, inverses = by_lag @ series, np.linalg.pinv(by_lag @ by_lag.transpose(0, 2, 1), 1e-8)
    explained = np.einsum("lp,lpq,lq->l", products, inverses, products)
    return np.maximum(series @ series - explained, 1e-9 * (series @ series))


def _select_lag(
    response: np.ndarray, designs: np.ndarray, distances: np.ndarray, has_blocks: bool
) -> int:
    """Return the index of the best lag near the range, unless one outside is clearly better."""
    coefficients, _ = _fit_noise_filter(response, designs[:, :, 0])
    response, designs = (_apply_filter(coefficients, values) for values in (response, designs))
    sums = _compute_residual_sums(response, designs[:, :, :-2])
    rival_sums = _compute_residual_sums(response, designs) if has_blocks else sums
    is_near, is_inside = distances <= LAG_MARGIN, distances < 1
    statistic = len(response) * np.log(rival_sums[is_near].min() / sums.min())
    gain = (rival_sums[is_inside].min() - sums.min()) / (response @ response - sums.min())
    is_shifted = statistic > MIN_SHIFT_STATISTIC and gain > MIN_SHIFT_GAIN
    return int(np.argmin(sums if is_shifted else np.where(is_near, sums, np.inf)))


def _find_other_response(
    components: np.ndarray, weights: np.ndarray, regressors: np.ndarray, distances: np.ndarray
) -> int | None:
    """Return the lag index of a second spatial pattern that responds within the range."""
    response = components @ weights[:, None]
    remainder = components - response @ np.linalg.lstsq(response, components)[0]
    axes, singular_values, _ = np.linalg.svd(remainder, full_matrices=False)
    axes = axes[:, singular_values > 1e-6 * np.linalg.norm(components)]
    if not axes.size:
        return None
    statistics = (_score_lags(axes, regressors)[0] ** 2).sum(axis=1)
    inside = np.where(distances < 1, statistics, 0)
    is_detected = inside.max() > max(MIN_SECOND_STATISTIC, 0.9 * statistics.max())
    return int(inside.argmax()) if is_detected else None
