"""The `evidence` decoder: its algebra, its invariances and its accuracy."""

import dataclasses

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from helpers import make_patterns
from sklearn.covariance import OAS
from sweep.brain_studies import Traits, generate_study

import dvfn
from dvfn.brain.data import series
from dvfn.brain.data.folds import make_study_folds
from dvfn.brain.encoders.linear import listener
from dvfn.brain.encoders.linear.group import LinearDecoder
from dvfn.settings import DataSettings, Settings
from dvfn.stats import ridge


def decode_evidence(study):
    return dvfn.decode(study, {"permutations": 0}, ["evidence"])


def compute_uar(study):
    return decode_evidence(study).methods["evidence"].uar


def test_the_shrinkage_is_scikit_learns_oas():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40, 5)) @ rng.normal(size=(5, 60)) + rng.normal(size=(40, 60))
    shrinkage = OAS(assume_centered=True).fit(rows).shrinkage_
    expected = shrinkage / (1 - shrinkage) * (rows**2).sum() / 60
    assert ridge.estimate_oas_penalty(rows @ rows.T, 40, 60) == pytest.approx(expected, rel=1e-3)


def test_a_permutation_is_fitted_exactly_as_true_labels_are(tiny_study):
    study, rng = dvfn.read_study(tiny_study), np.random.default_rng(0)
    study = dataclasses.replace(study, data=study.data.remove_shared_response(DataSettings()))
    folds = make_study_folds(study, Settings())
    labelings = np.stack([rng.permutation(study.labels) for _ in range(3)])
    fits = LinearDecoder(study, DataSettings()).fit_folds(folds.train, folds.test_trials, labelings)
    decoder = LinearDecoder(study.replace_labels(labelings[2]), DataSettings())
    refits = decoder.fit_folds(folds.train, folds.test_trials)
    for fit, refit, test in zip(fits, refits, folds.test_trials, strict=True):
        expected = refit.votes.compute_total()[test].argmax(axis=1)
        np.testing.assert_array_equal(fit.predictions.fused[3], expected)


def test_a_planted_signal_gets_the_smallest_p_of_1000_permutations_by_default():
    result = dvfn.decode(make_patterns(), methods=["evidence"])
    assert result.permutations == 1000
    assert result.methods["evidence"].p_value == 1 / 1001


def test_listeners_without_signal_cost_nothing_and_rank_last():
    arrays = make_patterns(signal=0.3, repeats=20, widths=(30, 30, 30))
    noise = make_patterns(seed=1, signal=0, repeats=20, widths=(30,) * 6)
    result = decode_evidence(arrays | {f"sub-x{i}": noise[f"sub-0{i}"] for i in range(1, 7)})
    assert result.methods["evidence"].uar >= compute_uar(arrays) - 0.02
    shares = np.array([score.contribution for score in result.subjects.values()])
    assert shares.sum() == pytest.approx(1)
    assert shares[:3].min() > 3 * shares[3:].max()


def test_constant_features_offsets_and_units_change_nothing():
    arrays = make_patterns(signal=0.25)
    changed = {
        name: np.hstack([x * 1e-4 * np.arange(1, x.shape[1] + 1) + 0.1, np.full((len(x), 50), 7.7)])
        for name, x in arrays.items()
        if name.startswith("sub-")
    }
    expected = decode_evidence(arrays).predictions
    pd.testing.assert_frame_equal(decode_evidence(arrays | changed).predictions, expected)


def test_a_rare_class_keeps_its_recall():
    arrays = make_patterns(signal=0.22, repeats=40)
    kept = (arrays["labels"] != "c0") | (np.arange(480) % 15 == 0)
    score = decode_evidence({name: x[kept] for name, x in arrays.items()}).methods["evidence"]
    assert score.recall["c0"] > 0.55
    assert score.uar > 0.7


def test_two_runs_of_one_trial_per_class_are_decoded():
    assert compute_uar(make_patterns(signal=1, classes=4, runs=2, repeats=1, widths=(30,) * 5)) == 1


@pytest.mark.parametrize(("run_offset", "min_uar"), [(0, 0.9), (3, 0.75)])
def test_runs_may_differ_in_their_mix_of_classes(run_offset, min_uar):
    arrays = make_patterns(signal=0.4, runs=6, repeats=12)
    index, rng = np.arange(216), np.random.default_rng(0)
    kept = (index % 3 == arrays["runs"] % 3) | (index // 3 % 4 == 0)
    for name in ("sub-01", "sub-02", "sub-03"):
        offsets = run_offset * rng.standard_normal((6, arrays[name].shape[1]))
        arrays[name] = arrays[name] + offsets[arrays["runs"]]
    assert compute_uar({name: x[kept] for name, x in arrays.items()}) > min_uar


@pytest.mark.parametrize(("shift", "min_lag", "max_lag"), [(0, 4, 7), (4, 0, 3)])
def test_each_listeners_lag_follows_their_events(tiny_study, shift, min_lag, max_lag):
    study = dvfn.read_study(tiny_study)
    first, second = study.data.scans
    scans = first, dataclasses.replace(second, onsets=second.onsets + shift)
    study = dataclasses.replace(study, data=dataclasses.replace(study.data, scans=scans))
    # On so few volumes, the shared response's regressors blur the choice by a second or so.
    result = dvfn.decode(study, {"permutations": 0, "data.shared_response": False}, ["evidence"])
    assert min_lag <= result.subjects["02"].lag <= max_lag
    assert result.methods["evidence"].uar > 0.8


def test_the_maps_find_the_planted_pattern(tiny_study):
    pattern = decode_evidence(tiny_study).maps["evidence"].subjects["01"]
    truth = nib.load(tiny_study.parent / "truth/sub-01_patterns.nii.gz").get_fdata()
    planted = truth[pattern.mask].T[[3, 1, 2, 0]]  # the truth is in the order of Table 1
    assert np.corrcoef(pattern.values.ravel(), (planted - planted.mean(0)).ravel())[0, 1] > 0.6


def test_real_scans_are_decoded(data):
    assert compute_uar(data / "haxby/runs.tsv") >= 0.93


def test_binning_volumes_keeps_the_accuracy(monkeypatch):
    study = generate_study(Traits(lengths=(4.0,) * 3), seed=0, effects=(0.4,) * 3)
    unbinned = compute_uar(study)
    monkeypatch.setattr(series, "MAX_VOLUMES", 150)
    monkeypatch.setattr(series, "BIN_SECONDS", (4.0, 4.0))
    assert series.choose_bin_size(study.data.scans[0]) == 2
    assert unbinned > 0.55
    assert compute_uar(study) > unbinned - 0.1


def fit_evidence(study, labelings=None, scores_all=True):
    folds = make_study_folds(study, Settings())
    decoder = LinearDecoder(study, DataSettings(), scores_all=scores_all)
    return decoder.fit_folds(folds.train, folds.test_trials, labelings), folds


def test_merging_trials_into_units_changes_no_score():
    study = generate_study(Traits(repeats=True), seed=0, effects=(0.5,) * 3)
    rng = np.random.default_rng(0)
    shuffles = np.stack([rng.permutation(study.labels) for _ in range(8)])
    for merged, unmerged in zip(
        fit_evidence(study)[0], fit_evidence(study, shuffles)[0], strict=True
    ):
        np.testing.assert_allclose(merged.votes.scores, unmerged.votes.scores, atol=1e-3)


def test_a_large_fold_scores_only_its_calibration_and_test_trials(monkeypatch):
    monkeypatch.setattr(listener, "MAX_CALIBRATION_TRIALS", 30)
    monkeypatch.setattr(listener, "MAX_PROBES", 20)
    study = generate_study(Traits(), seed=0, effects=(0.5,) * 3)
    (complete, *_), folds = fit_evidence(study)
    (sampled, *_), _ = fit_evidence(study, scores_all=False)
    is_scored = sampled.votes.scores.any(axis=(0, 2))
    assert complete.votes.scores.any(axis=2).all()
    assert is_scored.sum() == 30 + folds.test_trials[0].sum()
    expected = complete.votes.scores[:, is_scored]
    np.testing.assert_allclose(sampled.votes.scores[:, is_scored], expected, atol=1e-3)
