"""Standardizes wide features on a training set, and reduces them to a manageable width.

Everything here runs on the host in the precision of its input. No label is used.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy import linalg

MAX_EXACT_RANK = 2048  # with more trials and more features than this, a sketch is used
SKETCH_RANK = 1024
CHUNK_ELEMENTS = 2**22
MIN_EIGENVALUE_RATIO = 1e-6  # smaller eigenvalues are float32 rounding error
MIN_RELATIVE_SPREAD = 1e-5


class Eigenbasis(NamedTuple):
    """The eigenvectors of a Gram matrix that have a positive eigenvalue, largest first."""

    vectors: Float[np.ndarray, "trials rank"]
    values: Float[np.ndarray, " rank"]


class Projection(NamedTuple):
    """The map `((x − mean) · scale) @ axes`. Without `axes`, it only standardizes."""

    mean: Float[np.ndarray, " features"]
    scale: Float[np.ndarray, " features"]
    axes: Float[np.ndarray, "features rank"] | None = None

    def project_values(self, values: Float[np.ndarray, "trials features"]) -> np.ndarray:
        """Return the coordinates of `values`, shape (trials, rank or features)."""
        width = len(self.mean) if self.axes is None else self.axes.shape[1]
        coordinates = np.empty((len(values), width), self.mean.dtype)
        for rows in _iterate_row_slices(values):
            chunk = (values[rows] - self.mean) * self.scale
            coordinates[rows] = chunk if self.axes is None else chunk @ self.axes
        return coordinates

    def expand_weights(
        self, weights: Float[np.ndarray, "rank outputs"]
    ) -> Float[np.ndarray, "features outputs"]:
        """Return the weights on `x − mean` that equal `weights` on the coordinates."""
        return self.scale[:, None] * (weights if self.axes is None else self.axes @ weights)


def compute_eigenbasis(values: Float[np.ndarray, "trials features"]) -> Eigenbasis:
    """Return the eigenbasis of `values @ values.T`, from the smaller of the two Gram matrices."""
    is_wide = values.shape[0] <= values.shape[1]
    gram = values @ values.T if is_wide else values.T @ values
    eigenvalues, vectors = np.linalg.eigh(gram)  # unlike SciPy's, it releases the GIL
    kept = np.flatnonzero(eigenvalues > MIN_EIGENVALUE_RATIO * eigenvalues[-1].clip(0))[::-1]
    eigenvalues, vectors = eigenvalues[kept], vectors[:, kept]
    return Eigenbasis(vectors if is_wide else values @ vectors / np.sqrt(eigenvalues), eigenvalues)


def fit_projection(
    values: Float[np.ndarray, "trials features"], train: Bool[np.ndarray, " trials"]
) -> Projection:
    """Fit the standardization of `values[train]`. A constant feature gets a scale of 0.

    Past `MAX_EXACT_RANK` trials and features, a randomized range finder adds axes, so that time
    and memory stay linear in both.
    """
    weights = (train / train.sum()).astype(values.dtype)
    mean = weights @ values
    variance = sum(
        weights[rows] @ (values[rows] - mean) ** 2 for rows in _iterate_row_slices(values)
    )
    spread = np.sqrt(variance)
    scale = 1 / np.where(spread > MIN_RELATIVE_SPREAD * np.abs(mean), spread, np.inf)
    scaler = Projection(mean, scale)
    if min(values.shape) <= MAX_EXACT_RANK:
        return scaler
    return scaler._replace(axes=_sketch_row_space(values, train, scaler))


def compress_features(
    values: Float[np.ndarray, "trials features"], train: Bool[np.ndarray, " trials"]
) -> Float[np.ndarray, "trials rank"]:
    """Return coordinates with the Gram matrix of the features standardized on `train`.

    There are no more coordinates than trials. A linear model with an isotropic penalty predicts
    the same from them as from the features, so one Gram matrix serves every task of a fold.
    """
    coordinates = fit_projection(values, train).project_values(values)
    if coordinates.shape[1] <= len(coordinates):
        return coordinates
    gram = coordinates @ coordinates.T
    factorize = linalg.get_lapack_funcs("pstrf", [gram])
    factor, pivots, rank, _ = factorize(gram, tol=0.0, lower=True)
    return np.tril(factor)[np.argsort(pivots), : max(rank, 1)]


def _sketch_row_space(values: np.ndarray, train: np.ndarray, scaler: Projection) -> np.ndarray:
    """Return orthonormal axes (features, rank) near the leading principal axes of `train`."""

    def multiply_transposed(right: np.ndarray) -> np.ndarray:
        product = np.zeros((values.shape[1], SKETCH_RANK), values.dtype)
        for rows in _iterate_row_slices(values, min_rows=SKETCH_RANK):
            product += scaler.project_values(values[rows]).T @ (right[rows] * train[rows, None])
        return linalg.qr(product, mode="economic")[0]

    probes = np.random.default_rng(0).standard_normal((len(values), SKETCH_RANK), np.float32)
    return multiply_transposed(
        scaler._replace(axes=multiply_transposed(probes)).project_values(values)
    )


def _iterate_row_slices(values: np.ndarray, min_rows: int = 1) -> Iterator[slice]:
    size = max(CHUNK_ELEMENTS // values.shape[1], min_rows)
    return (slice(start, start + size) for start in range(0, len(values), size))
