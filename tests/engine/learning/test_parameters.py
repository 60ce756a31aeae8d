import numpy as np
import pytest

import pgmstudio as pgm
from tests.support.networks import network_n, random_network

ROWS = "A,B\n" + "y,y\n" * 3 + "y,n\n" + "n,n\n" * 2


def test_maximum_likelihood_is_the_observed_share(write):
    model = pgm.fit(network_n(), pgm.read_table(write("t.csv", ROWS)), method="mle")
    assert model.nodes["A"].cpd.rows == pytest.approx(np.array([[4 / 6, 2 / 6]]))
    assert model.nodes["B"].cpd.rows.tolist() == [[0.75, 0.25], [0, 1]]


def test_the_dirichlet_estimate_is_the_posterior_mean(write):
    model = pgm.fit(network_n(), pgm.read_table(write("t.csv", ROWS)), ess=8)
    assert model.nodes["B"].cpd.rows == pytest.approx(np.array([[5 / 8, 3 / 8], [2 / 6, 4 / 6]]))


def test_by_default_nothing_unseen_gets_probability_zero(write):
    assert pgm.fit(network_n(), pgm.read_table(write("t.csv", ROWS))).nodes["B"].cpd.rows.min() > 0


def test_columns_and_labels_match_whatever_their_order_and_case(write):
    swapped = "b;a\n" + "".join(f"{line[2].upper()};{line[0]}\n" for line in ROWS.splitlines()[1:])
    assert pgm.fit(network_n(), pgm.read_table(write("u.csv", swapped))) == pgm.fit(
        network_n(), pgm.read_table(write("t.csv", ROWS))
    )


def test_an_unknown_label_is_named(write):
    with pytest.warns(pgm.StudioWarning) as warned:
        pgm.fit(network_n(), pgm.read_table(write("t.csv", ROWS + "y,c\n")))
    assert 'B has no state "c"' in str(warned[0].message)


def test_a_table_about_something_else_is_refused(write):
    with pytest.raises(pgm.StudioError, match="None of the table's columns"):
        pgm.fit(network_n(), pgm.read_table(write("t.csv", ROWS.replace("A,B", "C,D"))))


def test_planted_tables_are_recovered():
    model = random_network(3, size=5, zeros=0, most_parents=1)
    fitted = pgm.fit(model, pgm.sample(model, 200_000))
    for name, node in model.nodes.items():
        assert fitted.nodes[name].cpd.rows == pytest.approx(node.cpd.rows, abs=0.03)
