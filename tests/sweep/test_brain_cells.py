"""A seeded sample of the brain half's design sweep."""

import pytest
from sweep import brain_cells
from sweep.cell import summarize_studies

SAMPLE = (
    *("2 runs", "one block order", "lengths differ", "lengths overlap"),
    *("motion follows", "numeric target", "classes differ in loudness", "pair with no"),
    "new listeners",
)
CELLS = [cell for cell in brain_cells.CELLS if any(words in cell.name for words in SAMPLE)]


@pytest.mark.parametrize("cell", CELLS, ids=lambda cell: cell.name)
def test_a_cell_holds_alpha_and_has_power(cell):
    assert summarize_studies(cell.analyze, range(8), has_effect=False).holds_alpha()
    assert summarize_studies(cell.analyze, range(2), has_effect=True).has_power()


def test_the_plain_analysis_is_fooled_by_a_fading_response():
    (cell,) = (cell for cell in CELLS if "one block order" in cell.name)
    assert not summarize_studies(cell.analyze_peer, range(4), has_effect=False).holds_alpha()
