"""Brain maps as files."""

import numpy as np
import pytest

from dvfn.records.brain import BrainMap, Maps
from dvfn.results._maps import read_maps, write_maps


@pytest.mark.parametrize("subject", ["../../outside", "a/b", "C:\\x", "聴取者" * 100])
def test_any_listener_id_gives_one_file_inside_the_directory(tmp_path, subject):
    directory = tmp_path / "maps"
    brain_map = BrainMap(np.ones((2, 2, 2), bool), np.eye(4), np.arange(1.0, 9.0)[None])
    write_maps({"evidence": Maps({subject: brain_map}, None)}, directory)
    (path,) = tmp_path.rglob("*.nii.gz")
    assert path.parent == directory
    loaded = read_maps(directory, ["evidence"], [subject])["evidence"].subjects[subject]
    np.testing.assert_array_equal(loaded.values, brain_map.values)
