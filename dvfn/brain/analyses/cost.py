"""Estimates the time and memory of `decode` from counts of its work and two quick timings."""

import math
import timeit
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from dvfn import batch
from dvfn.brain import geometry, training
from dvfn.brain.analyses import crossval, significance
from dvfn.brain.data import series, timeseries
from dvfn.brain.data.responses import ScanData
from dvfn.brain.data.scans import Scans
from dvfn.brain.data.study import Study
from dvfn.brain.encoders.linear import listener, smoother
from dvfn.brain.pipeline import cross_fitting, fusion_inputs, training_subsets
from dvfn.records import Cost
from dvfn.settings import CnnSettings, Settings
from dvfn.stats.folds import Folds

MATMUL_EFFICIENCY = 0.6  # of training, relative to one large product
STARTUP_SECONDS = 12.0  # imports, the linear decoder's compilation and the report
COMPILATION_SECONDS = 7.0  # for each kind of network
READING_SECONDS = 1.2e-7  # per in-mask value, with the checks and the shared response
PERMUTATION_SECONDS = 3e-8  # per class score under one permutation
SVM_SECONDS = 0.02  # per listener and fold
BASE_BYTES = 0.7e9  # Python and its libraries
COMPILER_BYTES = 0.5e9
TRAFFIC_PER_WEIGHT = 40  # bytes that one optimizer step reads and writes
MEMORY_PER_WEIGHT = 30  # bytes that a job holds


class Work(NamedTuple):
    """Floating-point operations, bytes of memory traffic, other seconds, and peak bytes."""

    operations: float = 0.0
    traffic: float = 0.0
    seconds: float = 0.0
    memory: float = 0.0


def estimate_costs(study: Study, folds: Folds, settings: Settings) -> list[Cost]:
    """Return the estimates for `evidence` alone and for all methods. `study` needs no voxels."""
    flops, bandwidth = _measure_speeds()

    def count_seconds(work: Work) -> float:
        return float(work.operations / flops + work.traffic / bandwidth + work.seconds)

    evidence, networks = (
        _estimate_evidence(study, folds, settings),
        [_estimate_fusion(study, folds, settings)],
    )
    if isinstance(study.data, ScanData):
        networks += _estimate_cnns(study, study.data.scans, folds, settings)
    repetitions = 1 + (settings.permutations or 0)
    seconds = count_seconds(evidence) + COMPILATION_SECONDS * len(networks)
    seconds += repetitions * sum(map(count_seconds, networks))
    memory = evidence.memory + COMPILER_BYTES + max(work.memory for work in networks)
    return [
        Cost("evidence", count_seconds(evidence), float(evidence.memory)),
        Cost("all", seconds, float(memory)),
    ]


def _measure_speeds() -> tuple[float, float]:
    """Return the floating-point operations and the bytes of memory traffic per second."""
    matmul_seconds = _time_function(lambda x: x @ x, jnp.ones((1024, 1024), jnp.float32))
    copy_seconds = _time_function(jnp.negative, jnp.ones(2**22, jnp.float32))
    return MATMUL_EFFICIENCY * 2 * 1024**3 / matmul_seconds, 8 * 2**22 / copy_seconds


def _time_function(function: Callable[[jax.Array], jax.Array], x: jax.Array) -> float:
    compiled = jax.jit(function)
    return min(timeit.repeat(lambda: compiled(x).block_until_ready(), number=1, repeat=4))


def _estimate_evidence(study: Study, folds: Folds, settings: Settings) -> Work:
    """Return the work of the linear decoder, with reading the study and writing the report."""
    trial_count, widths = len(study.labels), np.array(study.data.feature_counts, float)
    volumes = rows = np.full(len(widths), float(trial_count))
    lag_count = 1
    if isinstance(study.data, ScanData):
        volumes = np.array([scans.n_volumes for scans in study.data.scans], float)
        rows = volumes / [series.choose_bin_size(scans) for scans in study.data.scans]
        lag_count = len(timeseries.list_candidate_lags(settings.data))
    scored_count = min(trial_count, listener.MAX_CALIBRATION_TRIALS) + trial_count / len(folds)
    fit_count = significance.count_permutations(["evidence"], settings) * len(folds) * len(widths)
    row_count = scored_count + lag_count * min(trial_count, listener.MAX_PROBES)
    products = 2 * fit_count * len(study.classes) * len(set(study.stimuli)) * row_count
    is_primal = rows >= smoother.MIN_VOLUMES_PER_FEATURE * widths
    ranks = np.where(is_primal, widths, rows)
    primal = 4 * rows * ranks**2 + 2 * lag_count * ranks * trial_count * (scored_count + rows / 5)
    dual = 2 * rows**3 + lag_count * trial_count * rows**2 / 2
    solves = 2 * rows * ranks * (widths + 2 * ranks) + (len(folds) + 1) * np.where(
        is_primal, primal, dual
    )
    matrices = 4 * rows @ ranks + 8 * lag_count * trial_count * scored_count * len(widths)
    matrices += batch.count_cores() * 16 * lag_count * trial_count * (ranks.max() + scored_count)
    return Work(
        operations=solves.sum() + products,
        seconds=STARTUP_SECONDS
        + READING_SECONDS * (volumes @ widths)
        + PERMUTATION_SECONDS * fit_count * scored_count * len(study.classes),
        memory=BASE_BYTES + 8 * (volumes @ widths) + matrices + 40 * (rows * ranks).max(),
    )


def _estimate_fusion(study: Study, folds: Folds, settings: Settings) -> Work:
    """Return the work of the fusion network and the SVMs."""
    fusion, listener_count, width = settings.fusion, len(study.subjects), 2 * len(study.classes)
    if fusion.inputs == "features":
        is_scans = isinstance(study.data, ScanData)
        width = settings.cnn.dense[-1] if is_scans else max(study.data.feature_counts)
    weight_count = listener_count * fusion.listener_width * (width + fusion.voting_width)
    plan = training.plan_training(fusion, int(folds.train.any(axis=1).sum(axis=1).max()))
    steps = len(folds) * plan.steps * (1 + len(crossval.list_taus(fusion, sweep=True)))
    return Work(
        operations=6.0 * weight_count * plan.batch_size * steps,
        traffic=float(TRAFFIC_PER_WEIGHT * weight_count * steps),
        seconds=SVM_SECONDS * len(folds) * listener_count,
    )


def _estimate_cnns(
    study: Study, scans: Sequence[Scans], folds: Folds, settings: Settings
) -> list[Work]:
    """Return the work of each kind of CNN that is trained."""
    paths = fusion_inputs.list_input_paths(study, settings.fusion)
    if paths == fusion_inputs.FEATURE_PATHS:
        counts = [len(folds) * len(scans), len(folds)] if len(scans) > 1 else [len(folds)]
        return [_estimate_training(scans, folds.train, count, settings.cnn) for count in counts]
    if "cnn" not in paths:
        return []
    subsets = training_subsets.split_training_sets(study.runs, folds.train)
    count = sum(map(training_subsets.count_distinct_subsets, np.moveaxis(subsets, 2, 0)))
    stop_early = settings.cross_fit.stop_early and "linear" in paths
    # The geometric mean of stopping at the first checkpoint and of training all listeners.
    fraction = math.sqrt(cross_fitting.list_checkpoints(len(scans), stop_early)[0] / len(scans))
    cnn = cross_fitting.get_cross_fit_settings(settings.cnn, settings.cross_fit)
    return [_estimate_training(scans, subsets, fraction * count, cnn)]


def _estimate_training(
    scans: Sequence[Scans], train: np.ndarray, cnn_count: float, settings: CnnSettings
) -> Work:
    """Return the work of `cnn_count` CNNs on training sets like those in `train`."""
    mask = max((each.mask for each in scans), key=np.sum)
    operations, weight_count = _count_cnn_size(mask, settings)
    samples = np.array([np.maximum(np.ceil(s.durations), 1) * (s.runs >= 0) for s in scans])
    plan = training.plan_training(settings, int((train * samples).sum(axis=-1).max()))
    # Encoding a volume takes a third of the operations of training on it.
    volume_count = plan.steps * plan.batch_size + samples.sum(axis=1).max() / 3
    data_bytes = 8.0 * mask.sum() * sum(map(timeseries.count_seconds, scans))
    return Work(
        operations=cnn_count * volume_count * operations,
        traffic=cnn_count * plan.steps * TRAFFIC_PER_WEIGHT * weight_count,
        memory=data_bytes + batch.count_cores() * MEMORY_PER_WEIGHT * weight_count,
    )


def _count_cnn_size(mask: np.ndarray, settings: CnnSettings) -> tuple[float, float]:
    """Return the operations to train on one volume, and the number of weights."""
    tables, (first, second, third, fourth) = geometry.of_mask(mask), settings.channels
    sites = [len(children) for children in tables.children]
    patch_size = len(geometry.PATCH) * len(geometry.CELL)
    # The first layer needs no gradient for its input.
    products = sites[0] * first * (patch_size * 2 / 3 + len(tables.taps[0]) * second)
    products += sites[1] * len(tables.taps[1]) * third * (second + fourth)
    dense_weights = np.dot([sites[2] * fourth, *settings.dense[:-1]], settings.dense)
    kernel_weights = len(geometry.KERNEL) * (first * second + third * (second + fourth))
    return 6.0 * (products + dense_weights), float(dense_weights + kernel_weights)
