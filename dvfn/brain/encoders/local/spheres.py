"""The searchlight's job: a block of neighboring spheres of one listener, under all labelings.

A sphere's weights are (XᵀX + λI)⁻¹ XᵀY. The class sums XᵀY are computed once per voxel and
gathered, and the inverse uses no label, so a permutation costs one small matrix product.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Real

from dvfn.array_types import AnyArray
from dvfn.brain.encoders.local import scoring
from dvfn.brain.encoders.local.splits import Splits
from dvfn.stats import ridge
from dvfn.stats.padding import take_rows


class SphereJob(NamedTuple):
    """One block of spheres.

    Attributes:
        patterns: The voxels that the block touches. The last column is zero.
        members: Each sphere's columns of `patterns`, padded with the last one.
        splits: The listener's folds.
        labelings: The listener's true labels, and then the permuted ones.
    """

    patterns: Float[AnyArray, "trials voxels"]
    members: Int[AnyArray, "batches spheres sphere_voxels"]
    splits: Splits
    labelings: Real[AnyArray, "trials labelings"]


def decode_spheres(
    class_count: int, _shared: None, job: SphereJob
) -> Float[Array, "spheres labelings"]:
    """Return each sphere's cross-validated UAR or r under each labeling."""
    splits, labelings = job.splits, job.labelings
    weights = scoring.compute_trial_weights(labelings, splits.test, splits.voting, class_count)

    def add_fold(total: Array, fold: tuple[Splits, Array]) -> tuple[Array, None]:
        return total + _decode_fold(class_count, job, *fold), None

    batch_count, batch_size, _ = job.members.shape
    shape = batch_count, 3 if class_count == 1 else 1, batch_size, labelings.shape[1]
    moments, _ = jax.lax.scan(add_fold, jnp.zeros(shape), (splits, weights))
    metric = scoring.compute_metric(moments.swapaxes(0, 1), jnp.sum(splits.voting), class_count)
    return metric.reshape(batch_count * batch_size, -1)


def _decode_fold(
    class_count: int, job: SphereJob, split: Splits, weights: Array
) -> Float[Array, "batches moments spheres labelings"]:
    labelings = job.labelings
    residuals = split.control.remove_from_features(job.patterns)
    train = take_rows(residuals, split.train).T
    test = take_rows(residuals, split.test).T * split.voting
    contrasts = scoring.encode_contrasts(labelings, split.train, class_count)
    class_sums = train @ contrasts.reshape(len(contrasts), -1)
    labels = take_rows(labelings, split.test)
    row_count = jnp.sum(split.train < len(labelings))
    varies = train.any(axis=1)

    def decode_batch(members: Array) -> Array:
        rows = train[members]
        covariances = _add_penalties(rows @ rows.mT, row_count, varies[members].sum(axis=1))
        scores = _multiply_by_inverse(test[members], covariances, class_sums[members])
        scores = scores.reshape(*scores.shape[:2], *contrasts.shape[1:])
        return scoring.sum_moments(scores, labels, weights, class_count)

    return jax.lax.map(decode_batch, job.members)


def _add_penalties(covariances: Array, row_count: Array, voxel_counts: Array) -> Array:
    estimate_penalties = jax.vmap(ridge.estimate_oas_penalty, (0, None, 0))
    penalties = estimate_penalties(covariances, row_count, voxel_counts.clip(1))
    return covariances + penalties[:, None, None] * jnp.eye(covariances.shape[1])


def _multiply_by_inverse(left: Array, matrices: Array, right: Array) -> Array:
    """Return leftᵀ matrices⁻¹ right for each sphere, solving for the narrower side."""

    def solve_each(columns: Array) -> Array:
        return jax.lax.map(lambda pair: ridge.solve_positive_definite(*pair), (matrices, columns))

    if right.shape[2] < left.shape[2]:
        return left.mT @ solve_each(right)
    return solve_each(left).mT @ right
