import numpy as np

import pgmstudio as pgm
from tests.support.tables import table_of


def test_a_dagitty_file_is_tested_fitted_and_validated(command, write, tmp_path):
    age, noise = np.random.default_rng(0).normal(size=(2, 600))
    rows = tmp_path / "rows.csv"
    drug = np.where(age > noise, "new", "old")
    pgm.write_table(table_of(Age=age, Drug=drug, Weight=age + noise[::-1]), rows)
    graph = write("graph.dag", "Drug [exposure] Drug <- Age -> Weight")
    assert command.json("imap", graph, "--data", rows)["imap"]
    assert command.json("fit", graph, rows, "-o", tmp_path / "m.json")["rows_used"] == 600
    assert pgm.load(tmp_path / "m.json").causality.roles == {"Drug": "treatment"}
    scores = command.json("validate", graph, rows, "--target", "Drug", "--folds", "2")
    assert scores["accuracy"] > 0.6
