import numpy as np
import pytest

import pgmstudio as pgm
from tests.support.networks import network, network_n, random_network, sample_model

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


def test_k2_adds_one_and_support_counts_the_rows(write, tmp_path):
    model = pgm.fit(network_n(), pgm.read_table(write("t.csv", ROWS)), prior="k2")
    assert model.nodes["B"].cpd.rows == pytest.approx(np.array([[4 / 6, 2 / 6], [1 / 4, 3 / 4]]))
    pgm.save(model, tmp_path / "m.json")
    assert pgm.load(tmp_path / "m.json").nodes["B"].support == (4, 2)
    assert pgm.edits.set_states(model, "A", ["n", "y"]).nodes["B"].support == ()


def test_an_experts_tables_are_updated(write):
    model = pgm.fit(network_n(), pgm.read_table(write("t.csv", ROWS)), prior="model", ess=10)
    assert model.nodes["A"].cpd.rows[0, 0] == pytest.approx((3 + 4) / 16)
    assert model.nodes["B"].cpd.rows[:, 0] == pytest.approx([(2.7 + 3) / 7, 1.4 / 9])


def test_a_weight_counts_as_that_many_rows(write):
    weighted = pgm.read_table(write("w.csv", "A,B,n\ny,y,3\ny,n,1\nn,n,2\nn,y,0\n")).with_role(
        "n", "weight"
    )
    plain = pgm.read_table(write("t.csv", ROWS))
    assert pgm.fit(network_n(), weighted) == pgm.fit(network_n(), plain)
    assert pgm.learn_structure(weighted).score == pytest.approx(pgm.learn_structure(plain).score)
    with pytest.raises(pgm.StudioError, match='n is "-1" in row 2'):
        pgm.read_table(write("w.csv", "A,n\ny,3\nn,-1\n")).with_role("n", "weight")


def test_the_matching_can_be_corrected(write):
    other = pgm.read_table(
        write("u.csv", ROWS.replace("A,B", "cause,B").replace("y,", "1,").replace("n,", "0,"))
    )
    corrected = other.matched("cause", "A", {"1": "y", "0": "n"})
    assert pgm.fit(network_n(), corrected) == pgm.fit(
        network_n(), pgm.read_table(write("t.csv", ROWS))
    )


@pytest.mark.parametrize(
    "cpd",
    [
        pgm.NoisyMaxCPD.noisy_or([0.8, 0.4], 0.1),
        pgm.SoftmaxCPD([-1, 0], [[[2, 0], [0, 0]], [[0.7, 0], [0, 0]]]),
        pgm.TreeCPD((0.5, 0.5), (2, 2, 2))
        .split(0, 1)
        .with_rows(np.array([[0.9, 0.1], [0.3, 0.7]])),
    ],
)
@pytest.mark.parametrize("blanks", [0, 0.2])
def test_local_models_keep_their_form(cpd, blanks):
    truth = network(A=[0.4, 0.6], B=[0.5, 0.5], C=("A", "B", cpd))
    start = pgm.edits.set_cpd(truth, "C", cpd.with_rows(np.full_like(cpd.rows, 0.5)))
    fitted = pgm.fit(start, pgm.sample(truth, 40_000, blanks=blanks)).nodes["C"].cpd
    assert type(fitted) is type(cpd) and fitted.table() == pytest.approx(cpd.table(), abs=0.015)


def test_complete_data_estimates_agree_with_pyagrum(tmp_path):
    gum, model = pytest.importorskip("pyagrum"), sample_model("alarm")
    pgm.save(model, tmp_path / "m.bif")
    pgm.write_table(table := pgm.sample(model, 3000), tmp_path / "t.csv")
    template = gum.loadBN(str(tmp_path / "m.bif"))
    learner = gum.BNLearner(str(tmp_path / "t.csv"), template)
    learner.useBDeuPrior(5)
    learner.useScoreLog2Likelihood()
    theirs, ours = learner.learnParameters(template.dag(), False), pgm.fit(model, table, ess=5)
    for name, node in ours.nodes.items():
        table = theirs.cpt(name).reorganize([name, *reversed(node.parents)]).toarray()
        assert node.cpd.values == pytest.approx(table, abs=1e-9)
