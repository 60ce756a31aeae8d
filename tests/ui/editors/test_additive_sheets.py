import numpy as np
import pytest

import pgmstudio as pgm
from tests.support.local_models import family


def test_the_ordinal_editor_shows_what_an_effect_means(studio, tmp_path):
    cpd = pgm.OrdinalCPD([0, 0, 0], [0, 1, 2], [[0, 0], [-1, 1]])
    pgm.save(family(cpd, intervals=True), tmp_path / "model.json")
    editor = studio.start_editing(tmp_path / "model", "Y")
    studio.type(f"{np.log(2)}\n")
    cells = editor.grid.cells
    shown = {cells.title(column): cells.index(0, column).data() for column in range(7)}
    assert shown == {
        "Parent": "X0",
        "In state": "below 10",
        "Effect": "0.6931",
        "Mean": "19.29",
        "P(below 10)": "0.143",
        "P(10 to 20)": "0.286",
        "P(20 and above)": "0.571",
    }
    assert editor.sheet.label(9, 0) == "(score of Y)"
    studio.click_cell(9, 0)
    studio.type("3\n")
    assert studio.model.nodes["Y"].cpd.scores == pytest.approx([0, 1, 3])
    studio.click_cell(1, 0)
    studio.keys("Del")
    assert "effect of X0 = 10 and above is missing" in editor.message.text()
    assert cells.index(0, 3).data() is None
