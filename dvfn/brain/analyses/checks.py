"""Summaries of a study in memory, in which a misplaced mask or a timing error can be seen."""

import functools
import math

import numpy as np
from jaxtyping import Float

from dvfn import batch
from dvfn.brain.data import timeseries
from dvfn.brain.data.responses import ScanData
from dvfn.brain.data.scans import Scans
from dvfn.brain.data.study import Study
from dvfn.records.checks import ListenerData, ListenerView

LAGS = np.arange(-10.0, 21.0)
MAX_VIEWS = 48
MAX_RESPONSE_VOXELS = 4000


def summarize_listeners(study: Study) -> dict[str, ListenerData]:
    """Return each listener's run, volume, feature and trial counts, motion and latency."""
    scans = study.data.scans if isinstance(study.data, ScanData) else ()
    targets = study.subject_targets or [study.target] * len(study.subjects)
    feature_counts, summaries = study.data.feature_counts, {}
    for index, (name, target) in enumerate(zip(study.subjects, targets, strict=True)):
        labels = target.labels[study.present[index]]
        counts = np.bincount(labels[labels >= 0], minlength=len(study.classes))
        summaries[name] = ListenerData(
            runs=len(set(study.runs[index]) - {""}),
            volumes=scans[index].n_volumes if scans else None,
            features=feature_counts[index],
            trials=dict(zip(study.classes, counts.tolist(), strict=True)),
            motion=study.reading.motion.get(name, {}),
            latency=study.reading.latencies.get(name),
        )
    return summaries


def compute_views(study: Study) -> dict[str, ListenerView]:
    """Return the views of the first `MAX_VIEWS` listeners. Patterns have none."""
    scans = study.data.scans[:MAX_VIEWS] if isinstance(study.data, ScanData) else ()
    compute = functools.partial(compute_view, one_hot=study.one_hot)
    with batch.limit_blas_threads():
        views = batch.map_in_threads(compute, scans, batch.count_cores())
        return dict(zip(study.subjects, views, strict=False))


def compute_view(scans: Scans, one_hot: Float[np.ndarray, "trials classes"]) -> ListenerView:
    """Return the three slices with the most mask voxels, and the response at each of `LAGS`."""
    indices = [scans.mask.sum(axis=tuple({0, 1, 2} - {axis})).argmax() for axis in range(3)]

    def take_slices(volume: np.ndarray) -> list[np.ndarray]:
        return [volume.take(index, axis).T for axis, index in enumerate(indices)]

    image = scans.mask if scans.image is None else scans.image
    response = _compute_response(scans, one_hot)
    return ListenerView(take_slices(image), take_slices(scans.mask), LAGS, response)


def _compute_response(scans: Scans, one_hot: np.ndarray) -> Float[np.ndarray, " lags"]:
    """Return the root mean square over voxels of each class's mean volume, at each of `LAGS`.

    A plain mean would miss patterns whose voxels rise and fall, and designs with no silence.
    """
    step = math.ceil(scans.mask.sum() / MAX_RESPONSE_VOXELS)
    volumes = timeseries.concatenate_volumes(scans, np.s_[::step])
    weights = np.zeros((len(LAGS), len(volumes), one_hot.shape[1]), np.float32)
    for lag_weights, lag in zip(weights, LAGS, strict=True):
        rows, trials = timeseries.list_samples(scans, lag)
        np.add.at(lag_weights, rows, one_hot[trials])
    means = np.tensordot(weights / weights.sum(axis=1, keepdims=True).clip(1), volumes, (1, 0))
    return np.sqrt((means**2).mean(axis=(1, 2)))
