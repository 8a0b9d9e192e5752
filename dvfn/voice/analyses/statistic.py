"""The statistic of the voice half's permutation tests.

It is the agreement of a target with the predictions of a ridge that leaves out each cluster in
turn. Features, penalty and covariates do not depend on the target, so a permutation is one column
of a matrix product, and the whole cross-validation is repeated for it. Three choices give it its
power, as `experiments/pair_power.py` measures:

- Cluster means are shrunk until they vary like the clips within a cluster, as in generalized
  least squares. Removing them would discard half of a small sample's view of the covariance.
- Predictions are divided by their root mean square, so a permutation gains nothing from aligning
  with a direction of large variance.
- They then pass through tanh, so one extreme clip counts no more than one confident hit.
"""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from dvfn.stats import projection, ridge
from dvfn.stats.folds import encode_values
from dvfn.stats.groups import subtract_group_means

PENALTY = 0.2  # in units of the mean squared norm of a clip
MIN_MEAN_FACTOR = 0.05
NUISANCE_SHRINKAGE = 1 - 1e-6  # below 1, so that a regressor of one cluster is not singular
EPSILON = 1e-12


class Layout(NamedTuple):
    """How the clips of a test are nested.

    Attributes:
        units: Codes in order of first appearance. A unit has one value of the target.
        clusters: The speakers, or what stands in for them.
        blocks: What the ridge leaves out together: the clusters, or sets of them.
        strata: Each gets an intercept. It is −1 where the target is permuted within the cluster.
        weights: Of mean 1, with equal totals for all that is exchanged. Otherwise a class with
            more takes per speaker would make the observed labels stand out among the permuted.
    """

    units: Int[np.ndarray, " clips"]
    clusters: Int[np.ndarray, " clips"]
    blocks: Int[np.ndarray, " clips"]
    strata: Int[np.ndarray, " clips"]
    weights: Float[np.ndarray, " clips"]


class HeldOutStatistic(NamedTuple):
    """The statistic of one set of features, ready for any number of targets."""

    full_model: ridge.HeldOutOperator
    nuisance_model: ridge.HeldOutOperator
    clusters: Int[np.ndarray, " units"]
    weights: Float[np.ndarray, " units"]
    mean_factors: Float[np.ndarray, " units"]

    @classmethod
    def from_features(
        cls,
        features: Float[np.ndarray, "clips features"],
        layout: Layout,
        covariates: Float[np.ndarray, "clips regressors"] | None = None,
    ) -> Self:
        """Build the statistic, with `covariates` partialled out of the features and the target."""
        factor = _estimate_mean_factor(features, layout.clusters)
        columns = [
            np.sqrt(layout.weights)[:, None] * (np.unique(layout.strata) == layout.strata[:, None])
        ]
        if covariates is not None:
            columns.append(_transform_rows(covariates, layout, factor))
        nuisance = projection.compute_eigenbasis(np.hstack(columns)).vectors
        rows = _transform_rows(features, layout, factor)
        vectors, values = projection.compute_eigenbasis(rows - nuisance @ (nuisance.T @ rows))
        fixed = np.full(nuisance.shape[1], NUISANCE_SHRINKAGE)
        shrinkage = np.append(values / (values + PENALTY * values.sum() / len(rows)), fixed)
        nesting = layout.blocks, layout.units, layout.weights
        first_clips = np.unique(layout.units, return_index=True)[1]
        return cls(
            ridge.build_held_out_operator(np.hstack([vectors, nuisance]), shrinkage, *nesting),
            ridge.build_held_out_operator(nuisance, fixed, *nesting),
            layout.clusters[first_clips],
            np.bincount(layout.units, layout.weights),
            np.where(layout.strata[first_clips] < 0, 0.0, factor),
        )

    def compute_statistics(self, targets: Float[np.ndarray, "units labelings"]) -> np.ndarray:
        """Return the statistic of each column of `targets`, shape (labelings,)."""
        deviations = subtract_group_means(targets, self.clusters, self.weights)
        targets = deviations + self.mean_factors[:, None] * (targets - deviations)
        baseline, shares = (
            self.nuisance_model.predict_targets(targets),
            self.weights / self.weights.sum(),
        )
        predictions = _normalize_columns(
            self.full_model.predict_targets(targets) - baseline, shares
        )
        return shares @ (_normalize_columns(targets - baseline, shares) * np.tanh(predictions))


def _estimate_mean_factor(features: np.ndarray, clusters: np.ndarray) -> float:
    """Return the root of the within-cluster mean square over the between-cluster one, up to 1."""
    cluster_count = encode_values(clusters).max() + 1
    if cluster_count in (1, len(clusters)):
        return 1.0
    deviations = subtract_group_means(features, clusters)
    within = np.square(deviations).sum() / (len(clusters) - cluster_count)
    between = (features - deviations).var(axis=0).sum() * len(clusters) / (cluster_count - 1)
    return float(np.clip(np.sqrt(within / (between + EPSILON)), MIN_MEAN_FACTOR, 1))


def _transform_rows(values: np.ndarray, layout: Layout, factor: float) -> np.ndarray:
    """Return `values` centered, with the cluster means shrunk by `factor`, and weighted."""
    centered = values - np.average(values, axis=0, weights=layout.weights)
    deviations = subtract_group_means(centered, layout.clusters, layout.weights)
    return np.sqrt(layout.weights)[:, None] * (deviations + factor * (centered - deviations))


def _normalize_columns(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return values / np.sqrt(shares @ values**2 + EPSILON)
