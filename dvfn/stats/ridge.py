"""Ridge regression on a Gram matrix K, with held-out predictions that need no refit.

With G = (K + λI)⁻¹, the residuals of a block b under the model fitted without b are
G_bb⁻¹ (G y)_b. Any positive multiple of G, such as I − H for the hat matrix H, gives the same.

There are two routes. The JAX functions take one penalty and run inside a traced job. `fit_ridge`
and `build_held_out_operator` run on the host from one eigenbasis, for the many small problems of
unequal shapes whose compilation would cost more than their solution.

Factorizations are mapped with `lax.map`, never batched: on a CPU, batched LAPACK calls wait on
XLA's thread pool from inside it, and deadlock when several run at once.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
import scipy.sparse
from jax.scipy import linalg
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int

from dvfn.array_types import AnyArray
from dvfn.stats.groups import list_blocks, sum_by_group
from dvfn.stats.padding import take_rows
from dvfn.stats.projection import compute_eigenbasis

MIN_SHRINKAGE = 1e-3  # keeps the factorization stable in float32
MAX_SPARSE_BLOCK = 64  # units
PENALTIES = np.geomspace(0.01, 100, 9, dtype=np.float32)


class RidgeFit(NamedTuple):
    """The model `x @ weights + bias`, and its predictions for the blocks that it left out."""

    weights: Float[np.ndarray, "features outputs"]
    bias: Float[np.ndarray, " outputs"]
    held_out: Float[np.ndarray, "trials outputs"]
    penalty: float


class HeldOutOperator(NamedTuple):
    """The linear map from targets to held-out predictions: `left @ right` without its blocks.

    Attributes:
        small_blocks: The entries of `left @ right` within the small blocks.
        large_blocks: The units of each other block, whose entries would take too much memory.
    """

    left: Float[np.ndarray, "units rank"]
    right: Float[np.ndarray, "rank units"]
    small_blocks: scipy.sparse.csr_array
    large_blocks: list[np.ndarray]

    def predict_targets(self, targets: Float[np.ndarray, "units columns"]) -> np.ndarray:
        """Return each unit's prediction from the other blocks, for every column of `targets`."""
        predictions = np.linalg.multi_dot([self.left, self.right, targets])
        predictions -= self.small_blocks @ targets
        for rows in self.large_blocks:
            factors = [self.left[rows], self.right[:, rows], targets[rows]]
            predictions[rows] -= np.linalg.multi_dot(factors)
        return predictions


def estimate_oas_penalty(
    gram: Float[AnyArray, "rows rows"], row_count: ArrayLike, feature_count: ArrayLike
) -> Float[Array, ""]:
    """Return the λ that equals oracle approximating shrinkage (OAS). It needs no labels."""
    trace = jnp.trace(gram) + 1e-20
    purity = ((gram / trace) ** 2).sum()  # tr(S²) / tr(S)²
    divisor = jnp.add(row_count, 1)
    shrinkage = (purity + 1) / (divisor * jnp.maximum(purity - 1 / feature_count, 1e-12))
    shrinkage = jnp.minimum(shrinkage, 0.99)
    ratio = jnp.maximum(shrinkage / (1 - shrinkage) / feature_count, MIN_SHRINKAGE / divisor)
    return trace * ratio + 1e-12


def solve_positive_definite(
    matrix: Float[Array, "rows rows"], right: Float[Array, "rows columns"]
) -> Float[Array, "rows columns"]:
    """Return `matrix`⁻¹ `right` by Cholesky factorization."""
    return linalg.cho_solve(linalg.cho_factor(matrix, lower=True), right)


def solve_left_out(
    inverse: Float[Array, "rows rows"],
    duals: Float[Array, "rows columns"],
    blocks: Int[AnyArray, "blocks block_rows"],
) -> Float[Array, "blocks block_rows columns"]:
    """Return each block's residuals under the model that is fitted without it.

    Args:
        inverse: G.
        duals: G y, for any number of targets y.
        blocks: Row indices, padded with the number of rows. Padding gets zero residuals.
    """

    def solve_block(block: Array) -> Array:
        diagonal_block = inverse.at[block[:, None], block].get(mode="fill", fill_value=0)
        right = take_rows(duals, block)
        return solve_positive_definite(diagonal_block + jnp.diag(block >= len(inverse)), right)

    return jax.lax.map(solve_block, blocks)


def fit_ridge(
    features: Float[np.ndarray, "trials features"],
    targets: Float[np.ndarray, "trials outputs"],
    weights: Float[np.ndarray, " trials"],
    blocks: Int[np.ndarray, " trials"],
    penalties: Float[np.ndarray, " penalties"] = PENALTIES,
) -> RidgeFit:
    """Fit a weighted ridge with an intercept, and choose its penalty by leaving out each block.

    Args:
        features: Of the training trials only.
        targets: One-hot labels, or numbers.
        weights: Positive, with a mean of 1.
        blocks: The inner fold of each trial. There must be at least two.
        penalties: The candidates, in units of the mean squared norm of a centered trial.
    """
    root = np.sqrt(weights)[:, None]
    (feature_mean, centered), (target_mean, residuals) = _center_rows(weights, features, targets)
    vectors, eigenvalues = compute_eigenbasis(centered)
    gains = 1 / (eigenvalues + penalties[:, None] * eigenvalues.sum() / len(root))
    basis = np.hstack([vectors, root / len(root) ** 0.5])
    shrinkage = np.hstack([eigenvalues * gains, np.ones_like(penalties)[:, None]])
    errors = residuals - basis @ (shrinkage[:, :, None] * (basis.T @ residuals))
    for rows in list_blocks(blocks):
        errors[:, rows] = _inflate_residuals(basis[rows], shrinkage, errors[:, rows])
    best = np.argmin(np.square(errors).sum(axis=(1, 2)))
    slopes = centered.T @ (vectors @ (gains[best, :, None] * (vectors.T @ residuals)))
    held_out = targets - errors[best] / root
    return RidgeFit(slopes, target_mean - feature_mean @ slopes, held_out, float(penalties[best]))


def solve_ridge(
    features: Float[np.ndarray, "trials features"],
    targets: Float[np.ndarray, "trials outputs"],
    weights: Float[np.ndarray, " trials"],
    blocks: Int[np.ndarray, " trials"],
    penalty: float,
    predict_held_out: bool = True,
) -> RidgeFit:
    """Return `fit_ridge` at one `penalty`, by Cholesky factorization if the features are wide.

    Without `predict_held_out`, the field `held_out` may be NaN, and no inverse is formed.
    """
    if features.shape[1] < len(features):
        return fit_ridge(features, targets, weights, blocks, np.array([penalty], np.float32))
    root, identity = np.sqrt(weights)[:, None], np.eye(len(weights), dtype=features.dtype)
    (feature_mean, centered), (target_mean, residuals) = _center_rows(weights, features, targets)
    gram = centered @ centered.T
    ridge = penalty * np.trace(gram) / len(root) or 1
    factor = scipy.linalg.cho_factor(gram + ridge * identity, check_finite=False)
    duals, held_out = scipy.linalg.cho_solve(factor, residuals), np.full_like(targets, np.nan)
    for rows in list_blocks(blocks) if predict_held_out else ():
        # The block of I − H, where the intercept adds a term of rank 1 to H.
        half = scipy.linalg.solve_triangular(factor[0], identity[:, rows], "T", check_finite=False)
        block = ridge * half.T @ half - root[rows] * root[rows].T / len(root)
        held_out[rows] = targets[rows] - np.linalg.solve(block, ridge * duals[rows]) / root[rows]
    slopes = centered.T @ duals
    return RidgeFit(slopes, target_mean - feature_mean @ slopes, held_out, penalty)


def build_held_out_operator(
    basis: Float[np.ndarray, "trials rank"],
    shrinkage: Float[np.ndarray, " rank"],
    blocks: Int[np.ndarray, " trials"],
    units: Int[np.ndarray, " trials"],
    weights: Float[np.ndarray, " trials"],
) -> HeldOutOperator:
    """Return the leave-block-out predictions of the hat matrix `basis diag(shrinkage) basisᵀ`.

    The operator does not depend on the targets, so a permutation is one column of a product.

    Args:
        basis: Orthonormal columns.
        shrinkage: In (0, 1).
        blocks: The trials that are left out together.
        units: Codes from 0, nested in `blocks`. A unit has one target, and its mean prediction.
        weights: Of the trials. The rows behind `basis` were multiplied by their square roots.
    """
    inflated = np.empty_like(basis)
    for rows in list_blocks(blocks):
        inflated[rows] = _inflate_residuals(basis[rows], shrinkage[None], basis[None, rows])[0]
    root = np.sqrt(weights)[:, None]
    left, right = (sum_by_group(root * factor, units) for factor in (inflated * shrinkage, basis))
    unit_blocks = blocks[np.unique(units, return_index=True)[1]]
    left /= np.bincount(units, weights)[:, None]
    members = list_blocks(unit_blocks)
    small = [rows for rows in members if len(rows) <= MAX_SPARSE_BLOCK] or [members[0][:0]]
    entries = np.concatenate([(left[rows] @ right[rows].T).ravel() for rows in small])
    indices = np.hstack([[np.repeat(rows, len(rows)), np.tile(rows, len(rows))] for rows in small])
    small_blocks = scipy.sparse.csr_array((entries, tuple(indices)), (len(left), len(left)))
    large_blocks = [rows for rows in members if len(rows) > MAX_SPARSE_BLOCK]
    return HeldOutOperator(left, right.T, small_blocks, large_blocks)


def _center_rows(weights: np.ndarray, *arrays: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each array's weighted mean, and its centered rows times the root of `weights`."""
    means = [weights @ array / len(weights) for array in arrays]
    root = np.sqrt(weights)[:, None]
    return [(mean, root * (array - mean)) for mean, array in zip(means, arrays, strict=True)]


def _inflate_residuals(
    basis: Float[np.ndarray, "rows rank"],
    shrinkage: Float[np.ndarray, "penalties rank"],
    residuals: Float[np.ndarray, "penalties rows columns"],
) -> Float[np.ndarray, "penalties rows columns"]:
    """Return (I − H_bb)⁻¹ `residuals`. Woodbury's identity keeps a large block's cost linear."""
    row_count, rank = basis.shape
    root = np.sqrt(shrinkage)[:, None, :]
    if row_count <= rank:
        factor = basis * root
        return np.linalg.solve(np.eye(row_count, dtype=basis.dtype) - factor @ factor.mT, residuals)
    inner = np.eye(rank, dtype=basis.dtype) - root.mT * (basis.T @ basis) * root
    return residuals + basis @ (root.mT * np.linalg.solve(inner, root.mT * (basis.T @ residuals)))
