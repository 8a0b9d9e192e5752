"""The linear map from a fold's regression targets to held-out predictions of its volumes.

A ridge on n volumes of p features has two exact forms. The dual one eliminates blocks from one
inverse of size n, and the primal one solves systems of size p. A listener's system is factorized
once, in the form that is cheaper, and serves all folds.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy import linalg

from dvfn.array_types import AnyArray
from dvfn.stats import ridge
from dvfn.stats.padding import take_rows

COVARIATE_PENALTY = 1e-3  # on orthonormal covariates: keeps a fold that lacks one well defined
MIN_VOLUMES_PER_FEATURE = 3  # from which the primal form needs fewer operations
_estimate_penalty = jax.jit(ridge.estimate_oas_penalty)


class DualSystem(NamedTuple):
    """(F Fᵀ + I)⁻¹, where F holds the volumes and the covariates, scaled to a unit penalty."""

    inverse: Float[AnyArray, "volumes volumes"]


class PrimalSystem(NamedTuple):
    """F whitened, so that float32 suffices, and the penalty on each of its columns."""

    features: Float[AnyArray, "volumes rank"]
    penalties: Float[AnyArray, " rank"]


System = DualSystem | PrimalSystem


class Smoother(NamedTuple):
    """Volume i's prediction is `left[i] @ right.T @ targets`, over the training volumes of other
    blocks. It is what the volumes add to the covariates.

    Attributes:
        right: None stands for the identity.
        residuals: Of the given targets under the fit on all training volumes, and zero elsewhere.
    """

    left: Float[Array, "volumes rank"]
    right: Float[Array, "volumes rank"] | None
    residuals: Float[Array, "volumes columns"]


def factorize_system(
    volumes: Float[np.ndarray, "volumes features"],
    covariates: Float[np.ndarray, "volumes covariates"],
    row_count: int,
    rank: int,
) -> tuple[System, float]:
    """Return the system of a listener, and the OAS penalty λ that it was built with.

    Args:
        volumes: With zeros for padding. They are overwritten.
        covariates: Orthonormal or zero columns.
        row_count: The number of volumes that are not padding.
        rank: The padded number of features and covariates, which all listeners share.
    """
    feature_count = max(volumes.any(axis=0).sum(), 1)
    volumes -= covariates @ (covariates.T @ volumes)
    is_primal = len(volumes) >= MIN_VOLUMES_PER_FEATURE * rank
    if is_primal:
        volumes = np.pad(volumes, ((0, 0), (0, rank - volumes.shape[1] - covariates.shape[1])))
    gram = volumes.T @ volumes if is_primal else volumes @ volumes.T
    penalty = float(_estimate_penalty(gram, row_count, feature_count))
    scaled_covariates = covariates.astype(float) / COVARIATE_PENALTY**0.5
    if is_primal:
        features = np.hstack([volumes.astype(float) / penalty**0.5, scaled_covariates])
        variances, axes = np.linalg.eigh(features.T @ features)
        whitened = features @ (axes / np.sqrt(variances + 1))
        return PrimalSystem(np.float32(whitened), np.float32(1 / (variances + 1))), penalty
    matrix = gram.astype(float) / penalty + np.eye(len(gram))
    matrix += scaled_covariates @ scaled_covariates.T
    return DualSystem(np.float32(linalg.inv(matrix, overwrite_a=True, assume_a="pos"))), penalty


def build_smoother(
    system: System,
    covariates: Float[AnyArray, "volumes covariates"],
    excluded: Int[AnyArray, " excluded"],
    blocks: Int[AnyArray, "blocks block_volumes"],
    targets: Float[AnyArray, "volumes columns"],
) -> Smoother:
    """Return the smoother of one fold.

    Args:
        system: From `factorize_system`.
        covariates: Those of the system.
        excluded: The volumes outside the training set, padded with the number of volumes.
        blocks: The training volumes of each inner fold, padded likewise.
        targets: Zero outside the training volumes.
    """
    covariates, targets = jnp.asarray(covariates), jnp.asarray(targets)
    indices = jnp.asarray(excluded), jnp.asarray(blocks)
    train = jnp.zeros((len(targets), 1), targets.dtype).at[blocks].set(1, mode="drop")
    covariate_system = PrimalSystem(covariates, jnp.full(covariates.shape[1], COVARIATE_PENALTY))
    baseline, _ = _solve_primal(covariate_system, *indices, targets[:, :0])
    if isinstance(system, DualSystem):
        left, residuals = _solve_dual(jnp.asarray(system.inverse), *indices, targets)
        return Smoother(left - baseline @ covariates.T, None, residuals * train)
    left, residuals = _solve_primal(system, *indices, targets)
    right = jnp.hstack([system.features, covariates])
    return Smoother(jnp.hstack([left, -baseline]), right, residuals * train)


def _solve_dual(
    inverse: Array, excluded: Array, blocks: Array, targets: Array
) -> tuple[Array, Array]:
    """Return `Smoother.left` and the residuals, by block elimination from `inverse`."""
    (outer,) = ridge.solve_left_out(inverse, inverse, excluded[None])
    train_inverse = inverse - take_rows(inverse, excluded).T @ outer
    inner = ridge.solve_left_out(train_inverse, train_inverse, blocks)
    return _scatter_rows(len(inverse), excluded, -outer, blocks, -inner), train_inverse @ targets


def _solve_primal(
    system: PrimalSystem, excluded: Array, blocks: Array, targets: Array
) -> tuple[Array, Array]:
    """Return `Smoother.left` and the residuals, from the normal equations of each training set."""
    features = jnp.asarray(system.features)
    block_features = take_rows(features, blocks)
    grams = block_features.mT @ block_features

    def solve_without_block(index: Array | int, right: Array) -> Array:
        # Subtracting one block from the total would cancel digits.
        gram = jnp.tensordot((jnp.arange(len(blocks)) != index).astype(grams.dtype), grams, 1)
        return ridge.solve_positive_definite(gram + jnp.diag(system.penalties), right.T).T

    inner = jax.lax.map(
        lambda pair: solve_without_block(*pair), (jnp.arange(len(blocks)), block_features)
    )
    outer = solve_without_block(
        -1, jnp.vstack([take_rows(features, excluded), targets.T @ features])
    )
    left = _scatter_rows(len(features), excluded, outer[: len(excluded)], blocks, inner)
    return left, targets - features @ outer[len(excluded) :].T


def _scatter_rows(size: int, excluded: Array, outer: Array, blocks: Array, inner: Array) -> Array:
    rows = jnp.zeros((size, outer.shape[1]), outer.dtype).at[blocks].set(inner, mode="drop")
    return rows.at[excluded].set(outer, mode="drop")
