"""Pairs, population, controls, numeric targets and new listeners, through `decode`."""

import numpy as np
import pytest
from helpers import make_patterns
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import dvfn

LISTENERS = ("sub-01", "sub-02", "sub-03")


def decode_arrays(arrays, methods=("evidence",), **overrides):
    config = {"permutations": 99} | {
        key.replace("__", "."): value for key, value in overrides.items()
    }
    return dvfn.decode(arrays, config, methods)


def plant_code(arrays, code, amplitude, is_shared=False):
    """Return `arrays` with a pattern for each column of `code` (trials, columns)."""
    planted = dict(arrays)
    for index, name in enumerate(LISTENERS):
        rng = np.random.default_rng(100 if is_shared else 100 + index)
        planted[name] = arrays[name] + amplitude * code @ rng.normal(size=(code.shape[1], 30))
    return planted


@pytest.fixture(name="noise")
def make_noise():
    return make_patterns(signal=0, widths=(30,) * 3, repeats=8)


def test_only_the_pairs_of_the_class_with_a_pattern_are_distinct(noise):
    result = decode_arrays(plant_code(noise, (noise["labels"] == "c0")[:, None], 0.6))
    assert [(pair.a, pair.b) for pair in result.pairs if pair.distinct] == [
        ("c0", "c1"),
        ("c0", "c2"),
    ]


def test_one_listener_with_a_signal_is_not_a_population_effect(noise):
    arrays = noise | {"sub-01": make_patterns(signal=1, widths=(30,), repeats=8)["sub-01"]}
    result = decode_arrays(arrays)
    assert [score.p_value <= 0.01 for score in result.subjects.values()] == [True, False, False]
    assert result.population.prevalence_ci95[0] < 0.05
    assert result.population.mean_uar < result.methods["evidence"].uar - 0.3


@pytest.mark.parametrize("has_code", [False, True])
def test_the_control_removes_loudness_and_keeps_a_real_code(noise, has_code):
    labels = np.arange(96) % 3
    loudness = labels + np.random.default_rng(1).normal(size=96)
    code = np.c_[loudness, has_code * np.eye(3)[labels]]
    result = decode_arrays(
        plant_code(noise, code, 0.6) | {"loudness": loudness}, data__covariates="loudness"
    )
    assert result.methods["evidence"].p_value <= 0.05
    assert result.controlled.covariate_only_uar > 0.42
    assert (result.controlled.p_value <= 0.05) == has_code


def test_a_covariate_that_is_constant_within_classes_gets_a_message(noise):
    result = decode_arrays(noise | {"level": np.arange(96) % 3}, data__covariates="level")
    assert result.controlled is None
    assert "constant within each class" in result.notes[-1]


def test_a_planted_rating_is_recovered_as_well_as_by_ridge(noise, tmp_path):
    rating = 4 + np.random.default_rng(1).normal(size=96)
    arrays = plant_code(noise, rating[:, None], 0.2) | {"rating": rating}
    result = decode_arrays(arrays, None, data__target_column="rating")
    features, ridge = np.hstack([arrays[name] for name in LISTENERS]), RidgeCV(np.logspace(0, 4, 9))
    peer = cross_val_predict(ridge, features, rating, groups=arrays["runs"], cv=LeaveOneGroupOut())
    score = result.methods["evidence"]
    assert score.r > np.corrcoef(rating, peer)[0, 1] - 0.03
    assert score.r2 > 0.8 * score.r**2
    assert score.p_value == 0.01
    assert "numeric" in result.skipped["dvfn"]
    dvfn.save(result, tmp_path / "result")
    assert dvfn.load(tmp_path / "result").methods == result.methods


def test_each_listeners_own_labels_are_decoded(noise):
    rng = np.random.default_rng(1)
    labels = np.stack(
        [rng.permuted(np.arange(96).reshape(4, -1) % 3, axis=1).ravel() for _ in LISTENERS]
    )
    for name, row in zip(LISTENERS, labels, strict=True):
        noise[name] = noise[name] + rng.normal(size=(3, 30))[row]
    result = decode_arrays(noise | {"labels": np.char.add("c", labels.astype(str))})
    assert not result.fused
    assert result.methods["evidence"].uar > 0.95
    assert result.methods["evidence"].p_value == 0.01


def test_new_listeners_with_a_shared_code_match_pooled_lda(noise):
    labels = np.arange(96) % 3
    arrays = plant_code(noise, np.eye(3)[labels], 0.25, is_shared=True)
    stacked, hits = np.stack([arrays[name] for name in LISTENERS]), []
    for listener, run in np.ndindex(3, 4):
        test = arrays["runs"] == run
        train = np.delete(stacked, listener, axis=0)[:, ~test].reshape(-1, 30)
        lda = LinearDiscriminantAnalysis("lsqr", "auto").fit(train, np.tile(labels[~test], 2))
        hits.append(lda.score(stacked[listener, test], labels[test]))
    score = decode_arrays(arrays, folds__hold_out="subject").methods["evidence"]
    assert score.uar == pytest.approx(np.mean(hits), abs=0.04)
    assert score.p_value <= 0.05


def test_chance_alignments_of_unrelated_codes_are_not_significant():
    studies = (make_patterns(seed, signal=1, widths=(20,) * 4) for seed in range(20))
    scores = [decode_arrays(x, folds__hold_out="subject").methods["evidence"] for x in studies]
    assert max(score.uar for score in scores) > 0.5
    assert sum(score.p_value <= 0.05 for score in scores) <= 3


def test_two_listeners_cannot_show_a_shared_code():
    result = decode_arrays(make_patterns(widths=(20, 20)), folds__hold_out="subject")
    assert result.methods["evidence"].p_value is None
    assert "2 listeners allow no p below 0.167" in result.finding


def test_a_rating_that_listeners_code_alike_transfers():
    rng = np.random.default_rng(0)
    arrays, rating, code = (
        make_patterns(signal=0, widths=(20,) * 8),
        rng.normal(size=48),
        rng.normal(size=20),
    )
    arrays = {
        name: x + np.outer(rating, code) if "sub" in name else x for name, x in arrays.items()
    }
    result = decode_arrays(
        arrays | {"rating": rating}, folds__hold_out="subject", data__target_column="rating"
    )
    assert result.methods["evidence"].p_value <= 0.05


def test_new_listeners_with_no_shared_code_are_near_chance():
    arrays = make_patterns(signal=0.3, widths=(200,) * 8, repeats=8)
    score = decode_arrays(arrays, folds__hold_out="subject").methods["evidence"]
    assert score.uar == pytest.approx(1 / 3, abs=0.12)


def test_each_direction_between_tasks_is_reported(noise):
    task = np.where(noise["runs"] < 2, "speech", "bursts")
    arrays = plant_code(noise, np.eye(3)[np.arange(96) % 3], 0.6) | {"task": task}
    directions = decode_arrays(arrays, folds__hold_out="task").directions
    assert [(each.train, each.test) for each in directions] == [
        (["speech"], "bursts"),
        (["bursts"], "speech"),
    ]
    assert min(each.uar for each in directions) > 0.9


def test_the_decoders_confusions_are_compared_with_the_listeners():
    arrays, labels = make_patterns(signal=0, classes=6, widths=(30,) * 3), np.arange(96) % 6
    # Classes 0 and 1, 2 and 3, and 4 and 5 share a pattern, and the listeners confuse them too.
    responses = labels ^ np.random.default_rng(1).integers(2, size=96)
    arrays = plant_code(arrays, np.eye(3)[labels // 2], 1.0)
    arrays["answer"] = np.char.add("C", responses.astype(str))
    agreement = decode_arrays(arrays, data__response_column="answer").responses
    assert agreement.uar == pytest.approx((responses == labels).mean())
    assert agreement.error_correlation > 0.8
