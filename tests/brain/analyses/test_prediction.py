"""The scores of a brain model's predictions, and the recognition of its training trials."""

import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, make_patterns
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

import dvfn
from dvfn.persistence.models import save_model

CONFIG = {"permutations": 0}


def select_rows(arrays, rows):
    return {name: values[rows] for name, values in arrays.items()}


def fit_first_runs(arrays):
    training = select_rows(arrays, arrays["runs"] < 3)
    return dvfn.decode(training, CONFIG, ["evidence"], fit_model=True).model


@pytest.fixture(scope="module", name="arrays")
def make_arrays():
    return make_patterns(runs=5)


@pytest.fixture(scope="module", name="model")
def fit_model(arrays):
    return fit_first_runs(arrays)


def test_scores_are_those_of_the_new_trials_alone(model, arrays):
    result = dvfn.predict(model, arrays)
    new = result.predictions[arrays["runs"] >= 3]
    np.testing.assert_array_equal(result.predictions.in_training, arrays["runs"] < 3)
    assert (result.scores.n_scored, result.scores.n_in_training) == (24, 36)
    assert result.scores.uar == pytest.approx(balanced_accuracy_score(new.label, new.predicted))
    assert result.uar == {"evidence": result.scores.uar}
    assert result.scores.confusion == confusion_matrix(new.label, new.predicted).tolist()
    assert result.scores.p_value < 0.001
    assert "36 trials were recognized" in result.methods_text


def test_noise_that_trained_the_model_gets_no_score():
    noise = select_rows(make_patterns(runs=5, signal=0), slice(36))
    result = dvfn.predict(fit_first_runs(noise), noise)
    assert result.scores.uar is None
    assert result.uar == {}
    assert "training set" in result.notes[-1]


def test_training_trials_are_recognized_after_rounding_and_reordering(model, arrays):
    shuffled = select_rows(arrays, np.random.default_rng(0).permutation(60))
    rounded = {"sub-02": shuffled["sub-02"].round(3), "runs": shuffled["runs"] + 10}
    result = dvfn.predict(model, rounded | {"labels": shuffled["labels"]})
    assert result.scores.n_in_training == 36


def test_new_noise_is_rarely_significant(model):
    nulls = [make_patterns(seed=seed, signal=0, runs=2) for seed in range(1, 41)]
    p_values = [dvfn.predict(model, null, {"permutations": 99}).scores.p_value for null in nulls]
    assert np.sum(np.array(p_values) <= 0.05) <= 5  # the 98.6% quantile of Binomial(40, 0.05)


def test_unlabelled_trials_have_no_scores(model, arrays):
    unlabelled = {name: values for name, values in arrays.items() if name != "labels"}
    assert dvfn.predict(model, unlabelled).scores is None


def test_a_training_run_is_recognized_under_another_name(tiny_study, tmp_path):
    runs = pd.read_csv(tiny_study, sep="\t", dtype=str)
    for column in ("bold", "events"):
        runs[column] = [str(tiny_study.parent / name) for name in runs[column]]
    result = dvfn.decode(runs[runs.run != "3"], CONFIG, ["evidence"], fit_model=True)
    dvfn.save(result, tmp_path)
    renamed = runs[runs.run != "1"].replace({"run": {"2": "7"}})
    scores = dvfn.predict(tmp_path, renamed).scores
    assert (scores.n_scored, scores.n_in_training) == (16, 16)


def test_a_model_without_fingerprints_says_so():
    result = dvfn.predict(FIXTURES / "brain-model-1", FIXTURES / "brain-model-1/runs.tsv")
    assert result.scores.n_in_training is None
    assert any("cannot recognize its training trials" in note for note in result.notes)


def test_new_trials_may_lack_a_class_and_some_labels(model, arrays):
    new = select_rows(arrays, (arrays["runs"] >= 3) & (arrays["labels"] != "c1"))
    new["labels"] = np.where(np.arange(16) < 2, "n/a", new["labels"])
    result = dvfn.predict(model, new)
    assert result.scores.n_scored == 14
    assert list(result.scores.recall) == ["c0", "c2"]
    assert result.scores.p_value < 0.01


def test_a_model_of_a_numeric_target_predicts_its_values(tmp_path):
    rng, runs = np.random.default_rng(0), np.arange(60) // 12
    rating = 50 + 10 * rng.standard_normal(60)
    patterns = np.outer(rating / 20, rng.standard_normal(30)) + rng.standard_normal((60, 30))
    arrays = {"sub-01": patterns, "runs": runs, "rating": rating}
    config = CONFIG | {"data.target_column": "rating"}
    model = dvfn.decode(select_rows(arrays, runs < 3), config, fit_model=True).model
    save_model(model, tmp_path / "fit")
    result = dvfn.predict(tmp_path / "fit", arrays)
    new = result.predictions[runs >= 3]
    assert result.scores.n_in_training == 36
    assert result.scores.r == pytest.approx(np.corrcoef(new.target, new.predicted)[0, 1])
    assert result.scores.r2 > 0.5  # without the training mean, it would be about -25
    assert result.scores.p_value < 0.01
    dvfn.save(result, tmp_path / "predicted")
    loaded = dvfn.load(tmp_path / "predicted").predictions
    np.testing.assert_allclose(loaded.predicted, result.predictions.predicted, rtol=1e-5)
    np.testing.assert_array_equal(loaded.in_training, runs < 3)
    unlabelled = dvfn.predict(tmp_path / "fit", {"sub-01": patterns, "runs": runs})
    np.testing.assert_allclose(unlabelled.predictions.predicted, result.predictions.predicted)
