"""A linear decoder that is trained on other listeners, for `folds.hold_out=subject`."""

import numpy as np
from jaxtyping import Bool, Float, Real
from scipy import linalg

from dvfn.stats import ridge
from dvfn.stats.covariates import fit_covariate_control


def compute_scores(
    patterns: Float[np.ndarray, "listeners trials features"],
    covariates: Float[np.ndarray, "listeners trials regressors"],
    train: Bool[np.ndarray, "listeners trials"],
    test: Bool[np.ndarray, "listeners trials"],
    labelings: Real[np.ndarray, "labelings trials"],
    class_count: int,
) -> tuple[
    Float[np.ndarray, "labelings test_rows outputs"],
    Float[np.ndarray, "listeners test_rows outputs"],
]:
    """Return the scores of the rows `test`, from a ridge regression on the rows `train`.

    Every class has the same prior. With `class_count` 1 the target is numeric, and a score is the
    deviation from the training mean.

    Returns:
        The scores under each labeling, and each listener's term of those under the first.
    """
    used = train | test
    rows, is_training = patterns[used], train[used]
    if covariates.shape[2]:
        rows = fit_covariate_control(covariates[used], is_training).remove_from_features(rows)
    rows = rows - rows[is_training].mean(axis=0)
    encoded = _encode_labelings(labelings, train.sum(axis=0), class_count)
    listeners, trials = np.nonzero(train)
    # The labels depend on the trial alone, so the listeners' rows of one trial add up.
    membership = np.eye(train.shape[1], dtype=np.float32)[trials]
    by_listener = (
        np.eye(len(train), dtype=np.float32)[listeners, :, None] * encoded[0, trials, None]
    )
    targets = np.hstack([membership, by_listener.reshape(len(trials), -1)])
    solved = rows[~is_training] @ _solve_ridge(rows[is_training], targets)
    matrix, terms = np.split(solved, [train.shape[1]], axis=1)
    return matrix @ encoded, terms.reshape(len(terms), len(train), -1).swapaxes(0, 1)


def _solve_ridge(rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the weights (features, targets), through the smaller of the two Gram matrices."""
    is_wide = len(rows) < rows.shape[1]
    gram = rows @ rows.T if is_wide else rows.T @ rows
    penalty = float(ridge.estimate_oas_penalty(gram, *rows.shape))
    gram[np.diag_indices_from(gram)] += penalty
    factor = linalg.cho_factor(gram)
    if is_wide:
        return np.asarray(rows.T @ linalg.cho_solve(factor, targets))
    return np.asarray(linalg.cho_solve(factor, rows.T @ targets))


def _encode_labelings(
    labelings: np.ndarray, row_counts: np.ndarray, class_count: int
) -> Float[np.ndarray, "labelings trials outputs"]:
    if class_count == 1:
        return (labelings - labelings.mean())[..., None].astype(np.float32)
    one_hot = np.eye(class_count, dtype=np.float32)[labelings]
    return (one_hot / (row_counts @ one_hot)[:, None].clip(1)).astype(np.float32)
