import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import dvfn
from dvfn.cli.main import run_cli

FEW_PERMUTATIONS = {"permutations": 99}


@pytest.fixture(scope="module", name="study")
def simulate_study(tmp_path_factory):
    """Return a study with the events columns `valence`, which follows the class, and `level`."""
    settings = {"size": "tiny", "subjects": 2, "utterances": 96, "signal": 2.0, "stretch": 1}
    table = dvfn.simulate(tmp_path_factory.mktemp("study"), {"simulate": settings})
    for name in pd.read_csv(table, sep="\t").events:
        events = pd.read_csv(table.parent / name, sep="\t")
        valence = events.trial_type.map({"sad": -1, "angry": -1, "neutral": 0, "happy": 1})
        level = np.sin(1000 * events.onset).round(3)
        events = events.assign(valence=valence + level / 10, level=level, file="x")
        events.to_csv(table.parent / name, sep="\t", index=False)
    return table


@pytest.fixture(scope="module", name="searchlight_directory")
def run_searchlight_command(study, tmp_path_factory):
    directory = tmp_path_factory.mktemp("searchlight") / "out"
    run_cli(
        [
            "searchlight",
            str(study),
            f"--out={directory}",
            "--radius=15",
            "--config.data.covariates=level",
        ]
    )
    return directory


def test_regions_finds_the_temporal_lobe_alone(study, tmp_path):
    run_cli(
        [
            "regions",
            str(study),
            f"--out={tmp_path}/out",
            "--regions=occipital,temporal,frontal",
        ]
    )
    table = pd.read_csv(tmp_path / "out/regions.tsv", sep="\t")
    assert list(table.region[table.p_adjusted <= 0.05]) == ["temporal"]
    summary = json.loads((tmp_path / "out/results.json").read_text())
    loaded = dvfn.load(tmp_path / "out")
    assert summary["regions"]["temporal"]["uar"] == pytest.approx(table.uar[1])
    assert loaded.summary()["regions"] == summary["regions"]
    assert "1 of 3 regions carried information" in loaded.finding


def test_regions_decodes_a_rating_with_a_covariate(study):
    config = {"data": {"target_column": "valence", "covariates": "level"}}
    result = dvfn.decode_regions(study, "temporal,frontal", config)
    temporal = result.summary()["regions"]["temporal"]
    assert temporal["controlled"]["covariates"] == ["level"]
    assert temporal["controlled"]["p_adjusted"] <= 0.05
    assert "controlled_mean_r" in result.tables()["regions"]
    assert list(result.figures()) == ["regions", "regions_controlled"]


def test_aal_gives_every_label_or_a_note(study):
    result = dvfn.decode_regions(study, ["aal"], {"permutations": 0})
    (note,) = (note for note in result.notes if "no data in the scans" in note)
    assert len(result.regions) + len(note.split(",")) == 116
    assert "No permutation test was run" in result.finding


def test_searchlight_maps_are_nan_outside_the_mask(searchlight_directory):
    scores, p_values = (
        nib.load(searchlight_directory / f"maps/searchlight_{name}_group.nii.gz").get_fdata()
        for name in ("uar", "p")
    )
    np.testing.assert_array_equal(np.isnan(scores), np.isnan(p_values))
    assert np.isfinite(scores).sum() == dvfn.load(searchlight_directory).n_voxels["01"]
    clusters = pd.read_csv(searchlight_directory / "clusters.tsv", sep="\t")
    assert clusters.n_voxels.sum() == (p_values <= 0.05).sum()


@pytest.mark.parametrize("name", ["clusters", "clusters_controlled"])
def test_searchlight_clusters_are_labeled_temporal(searchlight_directory, name):
    clusters = pd.read_csv(searchlight_directory / f"{name}.tsv", sep="\t")
    assert clusters.labels[0].startswith("Temporal")


def test_a_loaded_searchlight_keeps_its_maps(searchlight_directory):
    result = dvfn.load(searchlight_directory)
    assert result.maps["searchlight_uar"].group.values.max() == result.peak_score
    assert result.maps["searchlight_controlled_p"].group.in_mni_space
    assert "--radius=15" in result.provenance.command


def test_a_searchlight_without_clusters_still_has_their_table(study):
    result = dvfn.run_searchlight(study, {"permutations": 0, "data": {"mask": "temporal"}}, 15)
    assert list(result.maps) == ["searchlight_uar"]
    assert "peak_uar" in result.tables()["clusters"]


def test_estimates_decode_and_keep_the_columns(study, tmp_path):
    run_cli(["estimate", str(study), f"--out={tmp_path}/out"])
    patterns = dvfn.read_study(tmp_path / "out/patterns.npz")
    scans = dvfn.read_study(study)
    for column in ("valence", "level", "onset", "stimulus", "run"):
        np.testing.assert_array_equal(patterns.trials[column], scans.trials[column])
    decoded = dvfn.decode(patterns, FEW_PERMUTATIONS, ["evidence"])
    assert decoded.methods["evidence"].p_value == 0.01

    rows = pd.read_csv(tmp_path / "out/trials.tsv", sep="\t").query("subject == 2")
    volumes, mask = (
        nib.load(tmp_path / f"out/estimates/sub-02_{x}.nii.gz").get_fdata()
        for x in ("estimates", "mask")
    )
    np.testing.assert_array_equal(
        volumes[mask > 0].T[rows.volume], patterns.data.patterns[1][rows.row]
    )
    np.testing.assert_array_equal(dvfn.load(tmp_path / "out").images["02"].build_volumes(), volumes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: dvfn.decode_regions(study, []), "is empty"),
        (lambda study: dvfn.decode_regions(study, 3), "region names"),
        (lambda study: dvfn.decode_regions(study, "Heshl"), "heschl"),
        (lambda study: dvfn.run_searchlight(study, radius=-1), "positive"),
        (lambda study: dvfn.run_searchlight(study, radius="6"), "millimetres"),
        (
            lambda study: dvfn.run_searchlight(study, {"folds": {"hold_out": "subject"}}),
            "within each",
        ),
        (lambda study: dvfn.run_searchlight(dvfn.estimate_trials(study).patterns), "positions"),
    ],
)
def test_misuse_is_refused(study, call, message):
    with pytest.raises(dvfn.InputError, match=message):
        call(study)
