"""Scores one fold under many labelings, each calibrated and fused exactly as the true one is."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Real

from dvfn.brain.data import series
from dvfn.brain.encoders.linear import fold_job
from dvfn.stats import calibration, numeric_calibration
from dvfn.stats.calibration import Calibration


class Voter(NamedTuple):
    """One listener who has training trials in the fold.

    Attributes:
        matrices: By candidate index, from encoded labels to scores: (trials, units).
        roles: Of those trials, as in `series`. One with no score is unused.
        train_counts: The number of training trials in each unit, scored or not.
    """

    matrices: dict[int, np.ndarray]
    roles: Int[np.ndarray, " trials"]
    train_counts: Real[np.ndarray, " units"]


class Predictions(NamedTuple):
    """Class indices or numbers for the test trials, and -1 or NaN where a listener has no vote.

    Attributes:
        fused: From all voters. A numeric one is the deviation from the training mean.
        individual: From each listener alone. A numeric one has arbitrary units.
        pair_hits: Whether the trial's class scores above each other class. Empty for numbers.
    """

    fused: Real[np.ndarray, "labelings test_trials"]
    individual: Real[np.ndarray, "labelings listeners test_trials"]
    pair_hits: Bool[np.ndarray, "labelings classes test_trials"]

    def create_empty(self, trial_count: int) -> "Predictions":
        """Return predictions of the same kind for `trial_count` trials, with no vote on any."""
        missing = np.nan if self.fused.dtype.kind == "f" else -1
        fills = zip(self, (missing, missing, False), strict=True)
        return Predictions(
            *(np.full((*array.shape[:-1], trial_count), fill, array.dtype) for array, fill in fills)
        )


def compute_scores(
    voters: list[Voter],
    labelings: Real[np.ndarray, "labelings units"],
    candidates: Int[np.ndarray, "voters labelings"],
    output_count: int,
) -> list[np.ndarray]:
    """Return each voter's out-of-fold scores (labelings, trials, outputs), at `candidates`."""
    encodings, voter_scores = {}, []
    for voter, indices in zip(voters, candidates, strict=True):
        if (key := voter.train_counts.tobytes()) not in encodings:  # most voters share them
            encodings[key] = fold_job.encode_labelings(
                labelings.T, voter.train_counts, output_count
            )
        scores = np.empty((len(labelings), len(voter.roles), output_count), np.float32)
        for candidate in np.unique(indices):
            rows = np.flatnonzero(indices == candidate)
            encoded = encodings[key].take(rows, axis=1)
            scores[rows] = np.tensordot(voter.matrices[candidate], encoded, 1).swapaxes(0, 1)
        voter_scores.append(scores)
    return voter_scores


def calibrate_voters(
    voters: list[Voter], scores: list[np.ndarray], labelings: Real[np.ndarray, "labelings trials"]
) -> Calibration:
    """Calibrate each voter's `scores` (labelings, trials, outputs) on their training trials."""
    output_count = scores[0].shape[2]
    if output_count == 1:
        train = series.is_training(np.stack([voter.roles for voter in voters]))
        deviations = [
            fold_job.encode_labelings(labelings.T, mask, 1).swapaxes(0, 1) for mask in train
        ]
        return numeric_calibration.fit_numeric_calibration(scores, deviations, train)
    one_hot = np.eye(output_count, dtype=np.float32)[labelings]
    by_roles = {voter.roles.tobytes(): voter.roles for voter in voters}
    labels = {key: one_hot * _find_usable_trials(one_hot, roles) for key, roles in by_roles.items()}
    return calibration.fit_calibration(scores, [labels[voter.roles.tobytes()] for voter in voters])


def predict_test_trials(
    voters: list[Voter],
    scores: list[np.ndarray],
    fitted: Calibration,
    labelings: Real[np.ndarray, "labelings trials"],
    test: Bool[np.ndarray, " trials"],
) -> Predictions:
    """Return the predictions for `test`, with one row of `individual` per voter."""
    roles = np.stack([voter.roles for voter in voters])
    voting = (roles[:, test] == series.TEST)[:, None]
    terms = np.stack([each[:, test] for each in scores]) @ fitted.matrices
    terms = (terms - fitted.offsets[:, :, None]) * voting[..., None]
    total = terms.sum(axis=0)
    if total.shape[2] == 1:
        individual = np.where(voting, terms[..., 0], np.nan).swapaxes(0, 1)
        return Predictions(total[..., 0], individual, np.zeros((len(total), 0, test.sum()), bool))
    individual = np.where(voting, terms.argmax(axis=3), -1).astype(np.int8).swapaxes(0, 1)
    true_scores = np.take_along_axis(total, labelings[:, test, None], axis=2)
    return Predictions(total.argmax(axis=2).astype(np.int8), individual, (true_scores > total).mT)


def _find_usable_trials(
    one_hot: Float[np.ndarray, "labelings trials classes"], roles: Int[np.ndarray, " trials"]
) -> Bool[np.ndarray, "labelings trials 1"]:
    """Return the training trials whose inner model had every class to learn from.

    The score of a class that a model never saw is systematically low, and would invert the vote.
    """
    membership = (np.arange(series.INNER_FOLDS)[:, None] == roles).astype(np.float32)
    counts = membership @ one_hot
    complete = (counts.sum(axis=1, keepdims=True) > counts).all(axis=2)
    return (complete.astype(np.float32) @ membership > 0)[..., None]
