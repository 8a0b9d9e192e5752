"""Turns the label matrices of one fold into votes, and into predictions under every labeling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int, Real

from dvfn import batch
from dvfn.brain.data import series
from dvfn.brain.encoders.linear import fold_scoring
from dvfn.brain.encoders.linear.fold_scoring import Predictions, Voter
from dvfn.brain.encoders.linear.listener import FoldPlan
from dvfn.stats import calibration
from dvfn.stats.calibration import Calibration, Votes

CHUNK_VALUES = 2**18  # scores of one listener that are processed at once, to stay in cache
MIN_CHUNK_SIZE = 32  # labelings, below which the matrix products are slow


class Labelings(NamedTuple):
    """The true labels and then their permutations by unit, and the unit of each trial."""

    values: Real[np.ndarray, "labelings units"]
    units: Int[np.ndarray, " trials"]


class FoldMatrices(NamedTuple):
    """The outputs of one fold's jobs.

    Attributes:
        plans: By listener index, of those who have training trials.
        matrices: By listener and candidate, `fold_job.Output.matrices`.
        candidates: The index of each listener's candidate under each labeling.
        test: The fold's test trials.
    """

    plans: dict[int, FoldPlan]
    matrices: Sequence[Sequence[np.ndarray]]
    candidates: Int[np.ndarray, "listeners labelings"]
    test: Bool[np.ndarray, " trials"]


def score_fold(
    fold: FoldMatrices, labelings: Labelings, output_count: int
) -> tuple[Votes, Predictions]:
    """Return the votes under the true labels, and the predictions under all `labelings`."""
    indices = np.array(list(fold.plans))
    roles = np.stack([plan.select_calibration_roles() for plan in fold.plans.values()])
    trials = np.flatnonzero((roles != series.UNUSED).any(axis=0) | fold.test)
    voters = [
        _build_voter(fold, index, trials, each[trials], labelings, fold.candidates[index])
        for index, each in zip(fold.plans, roles, strict=True)
    ]

    def score_chunk(rows: slice) -> tuple[Calibration, Predictions]:
        values, candidates = labelings.values[rows], fold.candidates[indices, rows]
        scores = fold_scoring.compute_scores(voters, values, candidates, output_count)
        labels = values[:, labelings.units[trials]]
        fitted = fold_scoring.calibrate_voters(voters, scores, labels)
        return fitted, fold_scoring.predict_test_trials(
            voters, scores, fitted, labels, fold.test[trials]
        )

    # The true labels are scored alone, so that no permutation can change their rounding.
    fitted, observed = score_chunk(slice(0, 1))
    size = max(CHUNK_VALUES // (len(trials) * output_count), MIN_CHUNK_SIZE)
    chunks = [slice(start, start + size) for start in range(1, len(labelings.values), size)]
    permuted = batch.map_in_threads(lambda rows: score_chunk(rows)[1], chunks, batch.count_cores())
    fused, individual, pair_hits = map(np.concatenate, zip(observed, *permuted, strict=True))
    shape = len(fused), len(fold.matrices), fold.test.sum()
    everyone = np.full(shape, np.nan if output_count == 1 else -1, individual.dtype)
    everyone[:, indices] = individual
    votes = _build_votes(fold, labelings, fitted, output_count)
    return votes, Predictions(fused, everyone, pair_hits)


def _build_votes(
    fold: FoldMatrices, labelings: Labelings, fitted: Calibration, output_count: int
) -> Votes:
    """Return the calibrated scores of all rows of the plans, under the true labels."""
    shape = len(fold.matrices), len(fold.test)
    scores, scored = np.zeros((*shape, output_count), np.float32), np.zeros(shape, bool)
    for index, plan in fold.plans.items():
        candidates, roles = fold.candidates[index, :1], plan.trial_roles[plan.rows]
        voter = _build_voter(fold, index, plan.rows, roles, labelings, candidates)
        (rows,) = fold_scoring.compute_scores(
            [voter], labelings.values[:1], candidates[None], output_count
        )
        scores[index, plan.rows], scored[index, plan.rows] = rows[0], True
    return calibration.build_votes(scores, scored, np.array(list(fold.plans)), fitted)


def _build_voter(
    fold: FoldMatrices,
    index: int,
    trials: Int[np.ndarray, " scored"],
    roles: Int[np.ndarray, " scored"],
    labelings: Labelings,
    candidates: np.ndarray,
) -> Voter:
    """Return listener `index`, with the rows of `trials` in the matrices of `candidates`."""
    plan, positions = fold.plans[index], np.zeros(len(fold.test), int)
    positions[plan.rows] = np.arange(len(plan.rows))
    is_scored = (roles != series.UNUSED)[:, None]
    matrices = {
        candidate: fold.matrices[index][candidate][positions[trials]] * is_scored
        for candidate in set(candidates.tolist())
    }
    train = series.is_training(plan.trial_roles)
    return Voter(matrices, roles, np.bincount(labelings.units, train, labelings.values.shape[1]))
