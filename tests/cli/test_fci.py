"""Learning with hidden causes, from the command line."""

import numpy as np

import pgmstudio as pgm
from tests.support.hidden_causes import confounded


def test_marks_are_reported_saved_and_compared(command, tmp_path):
    columns = confounded(np.random.default_rng(0))
    rows = tmp_path / "rows.csv"
    bits = np.column_stack([*columns.values()]) > 0
    np.savetxt(rows, bits, "%d", ",", header=",".join(columns), comments="")
    saved = tmp_path / "learned.json"
    summary = command.json("learn", rows, "--method", "fci", "--bootstrap", 10, "-o", saved)
    assert {"from": "X", "to": "Y", "from_mark": "arrow", "to_mark": "arrow"} in summary["marks"]
    assert ["X", "<->", "Y"] in [row[:3] for row in summary["confidence"]["links"]]
    model = pgm.load(saved)
    assert model.is_bare
    assert model.causality.marks["X", "Y"].confidence == 1
    assert "3 the same" in command("compare", saved, saved).out
    assert "share a hidden cause" in command("learn", rows, "--method", "fci", "-o", saved).out
    assert command.json("learn", rows, "--method", "pc", "-o", saved)["conflicts"] == [["X", "Y"]]
