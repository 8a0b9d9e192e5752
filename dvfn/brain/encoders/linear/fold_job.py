"""One listener in one fold: ridge regression from volumes to the target's time course.

Everything up to the labels is one matrix per lag, from labels to held-out scores. A permutation
therefore costs a matrix product. A *unit* is a set of trials that have one label in every
labeling, such as the repetitions of a stimulus, and takes one column of that matrix.

Trials and volumes are laid out by run and padded, so a *slot* is a (run, index in the run).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree, Real
from scipy import linalg

from dvfn.array_types import AnyArray
from dvfn.brain.data import series
from dvfn.brain.encoders.linear.smoother import Smoother, System, build_smoother
from dvfn.stats import calibration
from dvfn.stats.padding import take_rows

PRIOR_TRIALS = 0.5  # added to each class's count, in units of the mean count


class Job(NamedTuple):
    """One (fold, listener). An index array is padded with the length of what it indexes.

    Attributes:
        system: The listener's factorization.
        covariates: Those of the system.
        targets: `series.Operators.targets` of each run.
        readouts: `series.Operators.readouts` of each run.
        excluded: The volumes outside the training set.
        blocks: The volumes of each inner fold.
        trials: The study's trial in each slot.
        roles: Of the slots, as in `series`.
        rows: The slots that are scored.
        probes: The indices into `rows` of the training trials on which the lags are compared.
    """

    system: System
    covariates: Float[AnyArray, "volume_slots covariates"]
    targets: Float[AnyArray, "lags runs run_volumes run_trials"]
    readouts: Float[AnyArray, "lags runs run_trials run_volumes"]
    excluded: Int[AnyArray, " excluded"]
    blocks: Int[AnyArray, "inner_folds block_volumes"]
    trials: Int[AnyArray, " trial_slots"]
    roles: Int[AnyArray, " trial_slots"]
    rows: Int[AnyArray, " rows"]
    probes: Int[AnyArray, " probes"]


class Shared(NamedTuple):
    """What all jobs read. The last trial is padding. The first labeling is the true one."""

    labelings: Real[AnyArray, "chunks units chunk_size"]
    units: Int[AnyArray, " trials"]
    stimuli: Int[AnyArray, " trials"]


class Output(NamedTuple):
    """The result of a job, for each lag.

    Attributes:
        matrices: From the units' encoded labels to the out-of-fold scores of `Job.rows`.
        z: The strength of those scores on the probes, in standard errors.
        duals: Under the true labels, the fold's weights are volumesᵀ @ duals / λ.
    """

    matrices: Float[AnyArray, "lags rows units"]
    z: Float[AnyArray, "lags labelings"]
    duals: Float[AnyArray, "lags volume_slots outputs"]


def weight_classes(counts: AnyArray, mean_count: AnyArray) -> PyTree:
    """Return weights that nearly balance classes. Exact ones make a rare class's score noisy."""
    return mean_count / (counts + PRIOR_TRIALS * mean_count)


def encode_labelings(labelings: AnyArray, train_counts: AnyArray, output_count: int) -> PyTree:
    """Return the regression targets (units, labelings, outputs), in NumPy or in JAX.

    Args:
        labelings: Shape (units, labelings).
        train_counts: The training trials of each unit. A unit with none gets zeros.
        output_count: 1 for a numeric target, which is centered. Otherwise the number of classes,
            which become contrasts that give each about equal weight.
    """
    xp = labelings.__array_namespace__()
    weights = train_counts.astype(xp.float32)
    mask, total = weights.clip(0, 1)[:, None, None], weights.sum().clip(1)
    if output_count == 1:
        values = labelings[..., None].astype(xp.float32)
        return (values - xp.tensordot(weights, values, 1) / total) * mask
    one_hot = (labelings[..., None] == xp.arange(output_count)) * mask
    counts = xp.tensordot(weights, one_hot, 1)
    contrasts = (one_hot - mask * (counts / total)) * weight_classes(counts, total / output_count)
    centering = xp.eye(output_count, dtype=xp.float32) - xp.float32(1 / output_count)
    return (contrasts.reshape(-1, output_count) @ centering).reshape(one_hot.shape)


def decode_listener(output_count: int, shared: Shared, job: Job) -> Output:
    """Return the label matrices of one fold, and their strength under every labeling."""
    lag_count, run_count, _, _ = job.targets.shape
    units, unit_count = jnp.asarray(shared.units)[job.trials], shared.labelings.shape[1]
    train = series.is_training(jnp.asarray(job.roles))
    train_counts = jax.ops.segment_sum(train.astype(jnp.float32), units, unit_count)
    true_labels = encode_labelings(shared.labelings[0, :, :1], train_counts, output_count)
    targets = job.targets @ take_rows(true_labels, units).reshape(run_count, -1, output_count)
    targets = jnp.moveaxis(targets, 0, 2).reshape(-1, lag_count * output_count)
    smoother = build_smoother(job.system, job.covariates, job.excluded, job.blocks, targets)
    allowed = _find_allowed_labels(job, jnp.asarray(shared.stimuli)[job.trials])

    def build_matrix(operators: tuple[Array, Array]) -> Float[Array, "rows units"]:
        by_slot = _build_label_matrix(smoother, *operators, job.rows) * allowed
        return jax.ops.segment_sum(by_slot, units, unit_count).T

    matrices = jax.lax.map(build_matrix, (job.targets, job.readouts))  # a loop needs less memory
    z = _compute_z(job, matrices, shared.labelings, units, train_counts, output_count)
    return Output(
        matrices, z, smoother.residuals.reshape(-1, lag_count, output_count).swapaxes(0, 1)
    )


def _find_allowed_labels(job: Job, stimuli: Array) -> Bool[Array, "trial_slots rows"]:
    """Return the labels that each score may use: none of its own stimulus or inner fold."""
    differs = [codes[:, None] != take_rows(codes, job.rows) for codes in (stimuli, job.roles)]
    return differs[0] & differs[1]


def _build_label_matrix(
    smoother: Smoother,
    targets: Float[Array, "runs run_volumes run_trials"],
    readouts: Float[Array, "runs run_trials run_volumes"],
    rows: Int[AnyArray, " rows"],
) -> Float[Array, "trial_slots rows"]:
    """Return the weight of each slot's label in the score of each of `rows`, at one lag."""
    run_shape, rank = targets.shape[:2], smoother.left.shape[1]
    left = (readouts @ smoother.left.reshape(*run_shape, rank)).reshape(-1, rank)
    left = take_rows(left, rows).T
    if smoother.right is None:
        return (targets.mT @ left.reshape(*run_shape, -1)).reshape(-1, len(rows))
    return (targets.mT @ smoother.right.reshape(*run_shape, rank)).reshape(-1, rank) @ left


def _compute_z(
    job: Job,
    matrices: Array,
    labelings: AnyArray,
    units: Array,
    train_counts: Array,
    output_count: int,
) -> Float[Array, "lags labelings"]:
    """Return the correlation of the probes' scores with their targets, as a z statistic."""
    probe_rows = matrices.at[:, job.probes].get(mode="fill", fill_value=0)
    is_probe = job.probes < len(job.rows)
    probe_units = jnp.where(
        is_probe, take_rows(take_rows(units, job.rows), job.probes), len(train_counts)
    )
    degrees = is_probe.sum() * max(output_count - 1, 1) / calibration.REUSE_FACTOR
    # Class contrasts sum to zero, so an orthonormal basis with one column less preserves z.
    basis = np.float32(linalg.helmert(output_count).T if output_count > 1 else [[1]])
    # Sums are products with this mask, since XLA's CPU reductions took as long as the scores.
    mask = jnp.repeat(is_probe, basis.shape[1]).astype(matrices.dtype)

    def compute_chunk(chunk: Array) -> Array:
        encoded = (encode_labelings(chunk, train_counts, output_count) @ basis).mT
        expected = take_rows(encoded, probe_units).reshape(len(mask), -1)
        scores = jnp.tensordot(probe_rows, encoded, 1).reshape(-1, *expected.shape)
        norms = jnp.sqrt(mask @ scores**2) * jnp.sqrt(mask @ expected**2)
        r = (mask @ (scores * expected) / (norms + 1e-30)).clip(-0.999, 0.999)
        return r * jnp.sqrt(degrees / (1 - r**2))

    return jnp.concatenate(jax.lax.map(compute_chunk, labelings), axis=1)
