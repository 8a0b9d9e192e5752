"""Regression targets and metrics for many labelings at once.

`class_count` is 1 for a numeric target. With classes, the last one is the reference: its score is
zero, and a *contrast* is another class's score minus its own. A metric is a function of *moments*,
which add up over the folds.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Real

from dvfn.array_types import AnyArray
from dvfn.brain.encoders.linear.fold_job import weight_classes
from dvfn.stats.padding import take_rows


def encode_contrasts(
    labelings: Real[AnyArray, "trials labelings"], train: Int[AnyArray, " slots"], class_count: int
) -> Float[Array, "slots contrasts labelings"]:
    """Return the targets of the `train` trials. Classes get about equal weight.

    They need no centering, since the features are centered on the same trials.
    """
    labels, valid = take_rows(labelings, train)[:, None], (train < len(labelings))[:, None, None]
    if class_count == 1:
        return labels
    members = (labels == jnp.arange(class_count)[:, None]) & valid
    weighted = members * weight_classes(members.sum(axis=0), valid.sum().clip(1) / class_count)
    return weighted[:, :-1] - weighted[:, -1:]


def compute_trial_weights(
    labelings: Real[AnyArray, "trials labelings"],
    test: Int[AnyArray, "folds slots"],
    voting: Bool[AnyArray, "folds slots"],
    class_count: int,
) -> Float[Array, "folds slots labelings"]:
    """Return each hit's share of the UAR, or the numeric target centered and at unit norm."""
    labels, valid = take_rows(labelings, test), voting[..., None]
    if class_count == 1:
        centered = (labels - (labels * valid).sum(axis=(0, 1)) / valid.sum().clip(1)) * valid
        return centered / (jnp.sqrt((centered**2).sum(axis=(0, 1))) + 1e-30)
    members = jnp.stack([(labels == label) & valid for label in range(class_count)])
    counts = members.sum(axis=(1, 2), keepdims=True)
    return (members / counts.clip(1)).sum(axis=0) / (counts > 0).sum(axis=0).clip(1)


def predict_labels(
    scores: Float[Array, "*batch contrasts labelings"], class_count: int
) -> Real[Array, "*batch labelings"]:
    """Return the class with the highest score, or the numeric prediction."""
    if class_count == 1:
        return scores[..., 0, :]
    # XLA vectorizes this over the labelings, unlike an argmax.
    best = jnp.zeros_like(scores[..., 0, :])
    predictions = jnp.full(best.shape, class_count - 1)
    for label in range(class_count - 1):
        predictions = jnp.where(scores[..., label, :] > best, label, predictions)
        best = jnp.maximum(best, scores[..., label, :])
    return predictions


def sum_moments(
    scores: Float[Array, "*batch slots contrasts labelings"],
    labels: Real[Array, "slots labelings"],
    weights: Float[Array, "slots labelings"],
    class_count: int,
) -> Float[Array, "moments *batch labelings"]:
    """Return one fold's moments. `scores` must be zero for a trial with no vote."""
    predictions = predict_labels(scores, class_count)
    if class_count == 1:
        terms = predictions * weights, predictions, predictions**2
        return jnp.stack([term.sum(axis=-2) for term in terms])
    return jnp.where(predictions == labels, weights, 0).sum(axis=-2)[None]


def compute_metric(
    moments: Float[Array, " moments *batch"], trial_count: Int[Array, "..."], class_count: int
) -> Float[Array, "*batch"]:
    """Return the UAR or r from the moments of all folds. A constant prediction has r = 0."""
    if class_count > 1:
        return moments[0]
    product, total, squares = moments
    spread = squares - total**2 / trial_count.clip(1)
    return jnp.where(spread > 0, product * jax.lax.rsqrt(spread.clip(1e-30)), 0)
