"""The host's ridge and its held-out operator, against scikit-learn's refits."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from dvfn.stats import projection, ridge

BLOCKS = np.arange(48) % 4


def make_problem(width):
    rng = np.random.default_rng(0)
    targets = np.eye(3)[rng.choice(3, len(BLOCKS), p=[0.5, 0.3, 0.2])]
    features = targets @ rng.normal(size=(3, width)) / 2 + rng.normal(size=(len(BLOCKS), width))
    weights = rng.uniform(0.5, 2, len(BLOCKS))
    return features, targets, weights / weights.mean()


def predict_held_out(model, features, targets, weights):
    predictions = np.zeros_like(targets)
    for block in np.unique(BLOCKS):
        train = block != BLOCKS
        model.fit(features[train], targets[train], weights[train])
        predictions[~train] = model.predict(features[~train])
    return predictions


@pytest.mark.parametrize("width", [5, 30, 200], ids=["large blocks", "tall", "wide"])
def test_the_fit_equals_a_nested_search(width):
    features, targets, weights = problem = make_problem(width)
    unit = np.average((features - np.average(features, 0, weights)) ** 2, 0, weights).sum()
    searches = {
        float(penalty): predict_held_out(Ridge(unit * penalty), *problem)
        for penalty in ridge.PENALTIES
    }
    best = min(searches, key=lambda key: weights @ ((searches[key] - targets) ** 2).sum(axis=1))
    fit = ridge.fit_ridge(*problem, BLOCKS)
    assert fit.penalty == best
    np.testing.assert_allclose(fit.held_out, searches[best], atol=1e-4)
    expected = Ridge(unit * best).fit(*problem).predict(features)
    np.testing.assert_allclose(features @ fit.weights + fit.bias, expected, atol=1e-4)
    fixed = ridge.solve_ridge(*problem, BLOCKS, best)
    np.testing.assert_allclose(fixed.held_out, searches[best], atol=1e-4)
    np.testing.assert_allclose(features @ fixed.weights + fixed.bias, expected, atol=1e-4)


@pytest.mark.parametrize(("width", "max_sparse_block"), [(5, 64), (200, 64), (200, 2)])
def test_the_operator_gives_the_unit_means_of_refitted_predictions(
    width, max_sparse_block, monkeypatch
):
    monkeypatch.setattr(ridge, "MAX_SPARSE_BLOCK", max_sparse_block)
    features, _, weights = make_problem(width)
    units, targets = np.arange(len(BLOCKS)) % 12, np.random.default_rng(1).normal(size=(12, 3))
    vectors, values = projection.compute_eigenbasis(np.sqrt(weights)[:, None] * features)
    operator = ridge.build_held_out_operator(vectors, values / (values + 7), BLOCKS, units, weights)
    refitted = predict_held_out(Ridge(7, fit_intercept=False), features, targets[units], weights)
    expected = [
        np.average(refitted[units == unit], 0, weights[units == unit]) for unit in range(12)
    ]
    np.testing.assert_allclose(operator.predict_targets(targets), expected, atol=1e-8)
