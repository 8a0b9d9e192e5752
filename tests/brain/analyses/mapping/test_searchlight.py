import dataclasses

import numpy as np
import pytest
from local_decoding import generate_listeners_with_own_targets
from sweep import mapping_cells
from sweep.brain_studies import Traits
from sweep.mapping_cells import PLANTED, RADIUS_MM, SLICES, generate_image_study

from dvfn.brain.analyses.mapping.regions import decode_study_regions
from dvfn.brain.analyses.mapping.searchlight import search_study
from dvfn.brain.data.responses import ScanData
from dvfn.errors import InputError
from dvfn.records.mapping import find_significant_voxels
from dvfn.settings import Settings


@pytest.fixture(scope="module", name="study")
def generate_planted_study():
    return generate_image_study(Traits(), 0, 1.0)


@pytest.fixture(scope="module", name="record")
def search_planted_study(study):
    return search_study(study, RADIUS_MM, Settings())


def test_the_planted_region_is_covered_and_nothing_distant():
    assert mapping_cells.analyze_searchlight(Traits(), 1, True).positive


def test_the_cluster_describes_the_significant_voxels(record):
    (cluster,) = record.clusters
    significant = find_significant_voxels(record.maps["searchlight_p"].group)
    scores = record.maps["searchlight_uar"].group.build_volumes()[..., 0]
    assert (cluster.n_voxels, cluster.volume_mm3) == (significant.sum(), 27 * significant.sum())
    assert (
        scores[tuple(round(x / 3) for x in cluster.peak_mm)] == scores.max() == cluster.peak_score
    )
    assert cluster.p_adjusted == 1 / 200


def test_a_sphere_scores_as_the_same_voxels_do_as_a_region(study, record):
    distances = np.linalg.norm(np.indices(PLANTED.shape).T - (4, 1, 2), axis=3).T
    selections = {"sphere": [np.flatnonzero(3 * distances <= RADIUS_MM)] * 3}
    region = decode_study_regions(study, selections, Settings()).regions["sphere"]
    maps = record.maps["searchlight_uar"]
    actual = {name: value.build_volumes()[4, 1, 2, 0] for name, value in maps.subjects.items()}
    assert actual == pytest.approx(region.subjects)
    assert maps.group.build_volumes()[4, 1, 2, 0] == pytest.approx(region.mean_uar)


def test_the_group_map_averages_the_listeners_who_cover_a_voxel(study):
    masks = [(size > SLICES).ravel() for size in (10, 8, 3)]
    cropped = dataclasses.replace(study, data=study.data.select_features(masks))
    maps = search_study(cropped, RADIUS_MM, Settings()).maps["searchlight_uar"]
    total = sum(value.build_volumes() for value in maps.subjects.values())
    np.testing.assert_allclose(maps.group.values[0], total.ravel() / sum(masks), rtol=1e-6)


def test_each_listener_is_decoded_on_their_own_target():
    record = search_study(generate_listeners_with_own_targets(False), RADIUS_MM, Settings())
    for p_values in record.maps["searchlight_p"].subjects.values():
        assert find_significant_voxels(p_values)[PLANTED].mean() > 0.8


def test_listeners_on_different_grids_get_clusters_of_their_own(study):
    first, *others = study.data.scans
    affine = first.affine + np.eye(4, k=3) * 40
    moved = ScanData((dataclasses.replace(first, affine=affine), *others))
    record = search_study(dataclasses.replace(study, data=moved), RADIUS_MM, Settings())
    assert record.maps["searchlight_p"].group is None
    peaks = {cluster.map: cluster.peak_mm[0] for cluster in reversed(record.clusters)}
    assert peaks == pytest.approx({"sub-0": 45, "sub-1": 5, "sub-2": 5}, abs=7)
    assert "all voxels of all listeners" in record.methods_text


@pytest.mark.parametrize(
    ("radius", "permutations", "message"),
    [(2.0, None, "is in millimetres"), (1e6, None, "over the limit"), (4.5, 100_000, "at most")],
)
def test_limits_are_refused(study, monkeypatch, radius, permutations, message):
    monkeypatch.setattr("dvfn.brain.analyses.mapping.searchlight.MAX_SPHERE_VOXELS", 100)
    monkeypatch.setattr("dvfn.brain.analyses.mapping.searchlight.MAX_NULL_VALUES", 10**6)
    with pytest.raises(InputError, match=message):
        search_study(study, radius, Settings(permutations=permutations))
