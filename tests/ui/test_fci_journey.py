"""Learning with hidden causes, in the window."""

import numpy as np

from tests.support.hidden_causes import confounded
from tests.support.qt import run_method


def test_the_learn_dialog_offers_fci(studio, tmp_path):
    columns = confounded(np.random.default_rng(0))
    rows = tmp_path / "rows.csv"
    values = np.column_stack([*columns.values()])
    np.savetxt(rows, values, "%.4f", ",", header=",".join(columns), comments="")
    studio.open(rows)
    run_method(studio, "learn", "Learn", method="fci", bootstrap="10")
    assert studio.model.causality.hidden_causes == (("X", "Y"),)
