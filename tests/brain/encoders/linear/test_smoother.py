"""Both forms of the fold's ridge, against refits by scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from dvfn.brain.encoders.linear import smoother

VOLUME_COUNT, COVARIATE_COUNT = 60, 2
EXCLUDED, BLOCKS = np.arange(12), np.arange(12, 60).reshape(3, 16)


def predict_ridge(features, targets, train, test):
    return (
        Ridge(1, fit_intercept=False).fit(features[train], targets[train]).predict(features[test])
    )


@pytest.mark.parametrize(
    ("feature_count", "form"), [(10, smoother.PrimalSystem), (90, smoother.DualSystem)]
)
def test_held_out_predictions_equal_refits(feature_count, form):
    rng = np.random.default_rng(0)
    volumes = rng.standard_normal((VOLUME_COUNT, feature_count), np.float32)
    volumes += 2 * rng.standard_normal((VOLUME_COUNT, 1), np.float32)
    covariates = np.linalg.qr(rng.standard_normal((VOLUME_COUNT, COVARIATE_COUNT), np.float32))[0]
    targets = rng.standard_normal((VOLUME_COUNT, 2), np.float32)
    targets[EXCLUDED] = 0
    rank = feature_count + COVARIATE_COUNT + 1
    system, penalty = smoother.factorize_system(volumes.copy(), covariates, VOLUME_COUNT, rank)
    fitted = smoother.build_smoother(system, covariates, EXCLUDED, BLOCKS, targets)
    matrix = np.asarray(fitted.left if fitted.right is None else fitted.left @ fitted.right.T)
    nuisance = covariates.astype(float) / smoother.COVARIATE_PENALTY**0.5
    features = np.c_[(volumes - covariates @ (covariates.T @ volumes)) / penalty**0.5, nuisance]
    assert isinstance(system, form)
    for test in (EXCLUDED, *BLOCKS):
        train = np.setdiff1d(BLOCKS, test)
        expected = predict_ridge(features, targets, train, test)
        expected -= predict_ridge(nuisance, targets, train, test)
        np.testing.assert_allclose(
            matrix[np.ix_(test, train)] @ targets[train], expected, atol=2e-3
        )
    train = BLOCKS.ravel()
    expected = targets[train] - predict_ridge(features, targets, train, train)
    np.testing.assert_allclose(fitted.residuals[train], expected, atol=2e-3)
