"""`run_rsa`, from a study and the names of models to the saved report."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from sweep.brain_studies import Traits, generate_study
from sweep.rsa_cells import Geometry, simulate_geometry
from voices import synthesize_voice

import dvfn
from dvfn.cli.main import run_cli
from dvfn.voice.io import networks

QUICK = {"permutations": 499}


@pytest.fixture(name="study")
def simulate_rated_classes():
    return simulate_geometry(Geometry(shared_size=0.3), seed=0, has_effect=True)


@pytest.fixture(name="rating_matrix")
def tabulate_rating_distances(study):
    ratings, names = study["rating"][:8], [*map(str, range(8))]
    return pd.DataFrame((ratings[:, None] - ratings) ** 2, names, names)


def test_a_planted_geometry_wins_over_an_unrelated_one(study):
    result = dvfn.run_rsa(study, ["rating", "unrelated"], QUICK)
    planted, unrelated = result.models.values()
    assert planted.similarity > 0.9
    assert planted.p_adjusted < 0.01
    assert planted.unique.p_adjusted < 0.01
    assert unrelated.p_adjusted > 0.1
    assert result.finding.startswith("The model rating resembles the distances between 8 classes")


def test_the_noise_ceiling_is_shown_beside_a_model_that_is_far_below_it(study):
    result = dvfn.run_rsa(study, "unrelated", QUICK)
    (axes,) = result.figures("similarity")["similarity"].axes
    assert axes.get_xlim()[1] > result.noise_ceiling[1]


def test_a_covariate_explains_a_correlated_model_away():
    study = simulate_geometry(Geometry(12, confound="controlled"), seed=1, has_effect=False)
    result = dvfn.run_rsa(study, "rating", QUICK | {"data.covariates": "loudness"})
    assert result.models["rating"].p_listeners < 0.001
    assert result.models["rating"].controlled.p_adjusted > 0.05
    assert result.finding.startswith("No model is shown to resemble")


def test_three_classes_are_reported_as_untestable():
    result = dvfn.run_rsa(simulate_geometry(Geometry(3), 0, True), "rating")
    assert "This design cannot test rating" in result.finding


def test_one_listener_gets_the_permutation_test_alone():
    result = dvfn.run_rsa(simulate_geometry(Geometry(listeners=1), 0, True), "rating", QUICK)
    fit = result.models["rating"]
    assert (fit.ci95, fit.p_listeners, result.noise_ceiling) == (None, None, None)
    assert fit.p_adjusted == fit.p_conditions


@pytest.mark.parametrize(
    "transform",
    [
        lambda frame: frame.iloc[::-1],
        lambda frame: frame.where(np.tri(8, dtype=bool)),
        lambda frame: frame * np.tri(8),
        lambda frame: 1 - frame / 100,
    ],
    ids=["reordered", "blank triangle", "zero triangle", "similarities"],
)
def test_a_matrix_file_equals_the_column_that_it_was_made_from(
    study, rating_matrix, transform, tmp_path
):
    transform(rating_matrix).to_csv(tmp_path / "mine.tsv", sep="\t")
    models = dvfn.run_rsa(study, ["rating", tmp_path / "mine.tsv"], QUICK).models
    assert models["mine"].similarity == pytest.approx(models["rating"].similarity)


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ("ratng", "Did you mean 'rating'"),
        ("label", "same distance"),
        ("rating,rating", "Two models are named"),
        ("f0_median_hz", "data.audio"),
        ("whisper", "data.audio"),
        ("absent.tsv", "cannot be read"),
        ([], "Expected 1 to 100"),
    ],
)
def test_an_unusable_model_is_refused(study, models, message):
    with pytest.raises(dvfn.InputError, match=message):
        dvfn.run_rsa(study, models)


def test_a_matrix_that_lacks_a_class_is_refused(study, rating_matrix):
    with pytest.raises(dvfn.InputError, match="no row for '7'"):
        dvfn.run_rsa(study, {"mine": rating_matrix.iloc[:7, :7]})


def test_repeated_stimuli_are_the_conditions_unless_classes_are_requested():
    study = simulate_geometry(Geometry(3, 4, class_size=1.0), seed=0, has_effect=False)
    by_stimulus = dvfn.run_rsa(study, "label", QUICK)
    assert (by_stimulus.condition_unit, len(by_stimulus.conditions)) == ("stimulus", 12)
    assert by_stimulus.models["label"].p_adjusted < 0.01
    assert dvfn.run_rsa(study, "rating", QUICK, conditions="class").conditions == ["0", "1", "2"]


def test_an_acoustic_measure_and_a_network_come_from_the_stimuli(study, data, tmp_path):
    pytest.importorskip("parselmouth")
    for index, rating in enumerate(study["rating"][:8]):
        voice = synthesize_voice(300 + 60 * rating, 30, seconds=0.5)
        soundfile.write(tmp_path / f"{index}.wav", voice, 16_000)
    config, weights = QUICK | {"data.audio": str(tmp_path)}, data / "yamnet" / "yamnet.tflite"
    models = dvfn.run_rsa(study, "rating,f0_median_hz,yamnet", config, weights=weights).models
    assert models["f0_median_hz"].similarity == pytest.approx(models["rating"].similarity, abs=1e-3)
    assert "yamnet" in models


def test_the_layer_that_carries_the_geometry_fits_best(study, tmp_path, monkeypatch):
    monkeypatch.setattr(networks.import_encoder("whisper"), "count_layers", lambda *_: 3)
    values = np.random.default_rng(0).normal(size=(8, 2, 3, 10))  # statistics × layers × units
    values[:, :, 1] += 5 * study["rating"][:8, None, None]
    names = [f"whisper_0123abcd_{kind}{unit}" for kind in ("mean", "sd") for unit in range(30)]
    table = pd.DataFrame(values.reshape(8, -1), columns=names)
    table.assign(path=[f"{index}.wav" for index in range(8)]).to_csv(
        tmp_path / "tags.csv", index=False
    )
    result = dvfn.run_rsa(study, "whisper", QUICK | {"data.audio": str(tmp_path / "tags.csv")})
    significant = [
        name for name in result.layers["whisper"] if result.models[name].p_adjusted < 0.05
    ]
    assert significant == ["whisper_layer_2"]
    assert result.figures("layers")["layers"].axes[0].get_xlabel() == "layer of whisper"


def test_the_command_saves_matrices_that_load_and_serve_as_a_model(study, tmp_path):
    np.savez(path := tmp_path / "patterns.npz", **study)
    assert (
        run_cli(["rsa", str(path), "--models=rating,unrelated", f"--out={tmp_path / 'out'}"]) == 0
    )
    loaded, expected = dvfn.load(tmp_path / "out"), dvfn.run_rsa(path, "rating,unrelated")
    assert loaded.models == expected.models
    np.testing.assert_array_equal(loaded.distances["all"], expected.distances["all"])
    group = dvfn.run_rsa(path, tmp_path / "out" / "distances.tsv", QUICK).models["distances"]
    assert group.similarity == pytest.approx(loaded.noise_ceiling[1], abs=0.005)


def test_a_region_of_scans_has_the_distances_of_its_own_mask(tiny_study):
    names, config = ["angry", "happy", "neutral", "sad"], {"data.lag": 5.0}
    model = {"order": pd.DataFrame(np.abs(np.arange(4) - np.arange(4)[:, None]), names, names)}
    result = dvfn.run_rsa(tiny_study, model, config, regions="Temporal_Sup,Temporal_Mid")
    alone = dvfn.run_rsa(tiny_study, model, config | {"data.mask": "Temporal_Mid"})
    np.testing.assert_allclose(result.distances["Temporal_Mid"], alone.distances["all"], atol=1e-3)
    assert set(result.figures()) == {"similarity", "regions", "matrices"}


def test_a_single_run_is_split_into_blocks():
    traits = Traits(class_trials=(20, 20, 20), runs=1)
    study = generate_study(traits, seed=0, effects=(1.0, 1.0, 0.0))
    result = dvfn.run_rsa(study, "loudness")
    first, second, without_effect = result.distances["all"].sum(axis=(1, 2))
    assert result.scheme.startswith("leave out one of 5 blocks")
    assert min(first, second) > 5 * abs(without_effect)
