"""The job of one region: every listener's decoder and their sum, under all labelings.

The ridge regression works on Gram matrices, so regions of any size have one shape.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Real

from dvfn.array_types import AnyArray
from dvfn.brain.encoders.local import scoring
from dvfn.brain.encoders.local.splits import Splits
from dvfn.stats import ridge
from dvfn.stats.padding import take_rows


class RegionShared(NamedTuple):
    """What all regions read. The leading axes of `splits` are (folds, listeners)."""

    labelings: Real[AnyArray, "trials labelings"]
    splits: Splits


class RegionJob(NamedTuple):
    """Each listener's Gram matrix, and their number of voxels. A listener may have none."""

    grams: Float[AnyArray, "listeners trials trials"]
    voxel_counts: Int[AnyArray, " listeners"]


class RegionOutput(NamedTuple):
    """The decoding of one region. Predictions are those under the true labels.

    Attributes:
        metric: The UAR or r of the listeners' summed scores, under each labeling.
        fused: The predictions from those scores, for the slots of `Splits.test`.
        individual: Each listener's predictions.
        voting: Whether each of those is a prediction and not padding.
    """

    metric: Float[AnyArray, " labelings"]
    fused: Real[AnyArray, "folds test_slots"]
    individual: Real[AnyArray, "folds listeners test_slots"]
    voting: Bool[AnyArray, "folds listeners test_slots"]


def decode_region(class_count: int, shared: RegionShared, job: RegionJob) -> RegionOutput:
    """Cross-validate one region under every labeling, of which the first is the true one."""
    labelings, splits = shared
    splits = splits._replace(voting=splits.voting & (job.voxel_counts > 0)[:, None])
    test, any_vote = splits.test[:, 0], splits.voting.any(axis=1)
    weights = scoring.compute_trial_weights(labelings, test, any_vote, class_count)

    def decode_fold(fold: tuple[Splits, Array]) -> tuple[Array, Array, Array]:
        split, fold_weights = fold
        scores, individual = _sum_listeners(class_count, labelings, job, split)
        labels = take_rows(labelings, split.test[0])
        moments = scoring.sum_moments(scores, labels, fold_weights, class_count)
        return moments, scoring.predict_labels(scores, class_count)[:, 0], individual

    moments, fused, individual = jax.lax.map(decode_fold, (splits, weights))
    metric = scoring.compute_metric(moments.sum(axis=0), jnp.sum(any_vote), class_count)
    return RegionOutput(metric, fused, individual, splits.voting)


def _sum_listeners(
    class_count: int, labelings: AnyArray, job: RegionJob, splits: Splits
) -> tuple[Array, Array]:
    """Return one fold's summed scores, and each listener's predictions under the true labels."""

    def add_listener(total: Array, listener: tuple[RegionJob, Splits]) -> tuple[Array, Array]:
        (gram, voxel_count), split = listener
        contrasts = scoring.encode_contrasts(labelings, split.train, class_count)
        scores = jnp.tensordot(_build_readout(gram, voxel_count, split), contrasts, 1)
        return total + scores, scoring.predict_labels(scores[..., :1], class_count)[:, 0]

    shape = splits.test.shape[1], max(class_count - 1, 1), labelings.shape[1]
    return jax.lax.scan(add_listener, jnp.zeros(shape), (job, splits))


def _build_readout(
    gram: AnyArray, voxel_count: AnyArray, split: Splits
) -> Float[Array, "test_slots train_slots"]:
    """Return the map from the training trials' targets to the test trials' scores."""
    train_rows = take_rows(split.control.remove_from_gram(gram), split.train)
    train_gram = take_rows(train_rows.T, split.train)
    cross_gram = take_rows(train_rows.T, split.test) * split.voting[:, None]
    penalty = ridge.estimate_oas_penalty(
        train_gram, (split.train < len(gram)).sum(), voxel_count.clip(1)
    )
    matrix = train_gram + penalty * jnp.eye(len(train_gram))
    return ridge.solve_positive_definite(matrix, cross_gram.T).T
