"""Finds clips that are unlike the training set, for which a class probability means nothing.

One distance over all features fails: the recording conditions of a varied corpus dominate it, and
speech then lies among vocal bursts. So the features are split into consecutive blocks, which for a
network are about one layer each. A clip's *profile* has three measures of each block, and the clip
is an outlier if its profile is far from those of held-out speakers.
"""

import itertools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from dvfn.stats import folds, projection
from dvfn.stats.projection import Projection

BLOCK_WIDTH, MAX_RANK, POWER_ITERATIONS = 768, 64, 3
MAX_TRAINING_CLIPS = 2000
CALIBRATION_FOLDS = 10
FALSE_ALARM_RATE = 0.05
SHRINKAGE = 0.3  # added to the diagonal of the profiles' correlation matrix
MIN_SPREAD = 1e-2  # of a logarithm
EPSILON = 1e-6


class Subspaces(NamedTuple):
    """The standardization of the features, and the principal axes of each block, stacked."""

    mean: Float[np.ndarray, " features"]
    scale: Float[np.ndarray, " features"]
    axes: Float[np.ndarray, "features rank"]

    def compute_profiles(
        self, inputs: Float[np.ndarray, "clips features"]
    ) -> Float[np.ndarray, "clips 3 blocks"]:
        """Return the logarithms of each block's measures.

        They are the squared distance from the subspace, its fraction of the squared distance from
        the mean, and the kurtosis of the standardized features.
        """
        measures = []
        for block in _list_blocks(len(self.mean)):
            values = Projection(self.mean[block], self.scale[block]).project_values(
                inputs[:, block]
            )
            squares = np.square(values, dtype=float) + EPSILON
            totals = squares.sum(axis=1)
            residuals = (totals - np.square(values @ self.axes[block]).sum(axis=1)).clip(EPSILON)
            measures.append([residuals, residuals / totals, np.square(squares).sum(1) / totals**2])
        return np.log(measures).T


class Domain(NamedTuple):
    """`Subspaces`, the distribution of held-out profiles, and the limit of their distance from it.

    The field names are the keys of saved tensors, so none can be renamed.
    """

    mean: Float[np.ndarray, " features"]
    scale: Float[np.ndarray, " features"]
    axes: Float[np.ndarray, "features rank"]
    center: Float[np.ndarray, "3 blocks"]
    precision: Float[np.ndarray, "measures measures"]
    threshold: Float[np.ndarray, "1"]

    def find_outliers(
        self, inputs: Float[np.ndarray, "clips features"]
    ) -> Bool[np.ndarray, " clips"]:
        """Return which clips are farther than the threshold."""
        profiles = Subspaces(self.mean, self.scale, self.axes).compute_profiles(inputs)
        return _compute_distances(profiles, self.center, self.precision) > self.threshold


def fit_domain(
    inputs: Float[np.ndarray, "clips features"], clusters: Int[np.ndarray, " clips"]
) -> Domain:
    """Describe the training clips, with a threshold that 5% of held-out clusters' clips exceed."""
    rows = np.sort(np.random.default_rng(0).permutation(len(inputs))[:MAX_TRAINING_CLIPS])
    inputs, clusters = inputs[rows], clusters[rows]
    indices = folds.assign_folds(clusters, np.zeros_like(clusters), CALIBRATION_FOLDS, 0)
    tests = np.unique(indices)[:, None] == indices
    rank = min(MAX_RANK, inputs.shape[1] // 4, (~tests).sum(axis=1).min() // 4)
    profiles = np.empty((len(inputs), 3, len(_list_blocks(inputs.shape[1]))))
    for test in tests:
        profiles[test] = _fit_subspaces(inputs[~test], rank).compute_profiles(inputs[test])
    distances = [
        _compute_distances(profiles[test], *_fit_gaussian(profiles[~test])) for test in tests
    ]
    threshold = np.quantile(np.concatenate(distances), [1 - FALSE_ALARM_RATE], method="higher")
    return Domain(*_fit_subspaces(inputs, rank), *_fit_gaussian(profiles), threshold)


def _list_blocks(feature_count: int) -> list[slice]:
    edges = np.linspace(0, feature_count, max(feature_count // BLOCK_WIDTH, 1) + 1).round()
    return [slice(int(start), int(stop)) for start, stop in itertools.pairwise(edges)]


def _fit_subspaces(inputs: np.ndarray, rank: int) -> Subspaces:
    scaler = projection.fit_projection(inputs, np.ones(len(inputs), bool))
    standardized = scaler.project_values(inputs)
    axes = np.random.default_rng(0).standard_normal((inputs.shape[1], rank), np.float32)
    for block, _ in itertools.product(_list_blocks(len(axes)), range(POWER_ITERATIONS)):
        values = standardized[:, block]
        axes[block] = np.linalg.qr(values.T @ (values @ axes[block]))[0]
    return Subspaces(scaler.mean, scaler.scale, axes)


def _fit_gaussian(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the shrunken precision matrix."""
    center = profiles.mean(axis=0)
    deviations = (profiles - center).reshape(len(profiles), -1)
    covariance = deviations.T @ deviations / len(profiles)
    return center, np.linalg.inv(
        covariance + np.diag(SHRINKAGE * np.diag(covariance) + MIN_SPREAD**2)
    )


def _compute_distances(
    profiles: np.ndarray, center: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """Return squared Mahalanobis distances, or 0 where the subspaces fit better than is usual.

    That is so for a new clip of a training speaker, which is no outlier.
    """
    deviations = profiles - center
    is_familiar = np.all(deviations[:, :2].mean(axis=2) < 0, axis=1)
    flat = deviations.reshape(len(profiles), center.size)
    return np.where(is_familiar, 0, np.sum(flat @ precision * flat, axis=1))
