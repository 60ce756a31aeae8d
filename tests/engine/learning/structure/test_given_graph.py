"""Refitting an edited graph, and the changes that the data suggest."""

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.model import edits
from tests.support.tables import table_of

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudio.StudioWarning")
TRUE_ARCS = [("A", "C"), ("B", "C"), ("C", "D")]


def planted(blanks=0.0, seed=0):
    """A skewed number and a rating cause a number, which causes a label. E stands apart."""
    random = np.random.default_rng(seed)
    a, b, noise, flips, e = random.normal(size=(5, 1500))
    rating = np.clip(np.round(b), -2, 2)
    c = a + rating + noise
    columns = {
        "A": np.exp(a),
        "B": rating,
        "C": c,
        "D": np.where(c + flips > 0, "hi", "lo"),
        "E": e,
    }
    return table_of(
        **{
            name: np.where(random.random(len(x)) < blanks, "", x.astype(str))
            for name, x in columns.items()
        }
    )


def drawn(arcs):
    model = pgm.BayesianNetwork(arcs)
    for name in sorted(set("ABCDE") - model.nodes.keys()):
        model = edits.add_variable(model, name)
    return model


def changes(model, table):
    return [(one.change, one.parent, one.child) for one in pgm.suggest_arcs(model, table)]


@pytest.mark.parametrize("blanks", [0, 0.1])
def test_the_planted_graph_needs_no_change_and_each_mistake_is_found(blanks):
    table = planted(blanks)
    assert changes(drawn(TRUE_ARCS), table) == []
    assert changes(drawn(TRUE_ARCS[1:]), table)[0] == ("add", "A", "C")
    assert changes(drawn([*TRUE_ARCS, ("E", "C")]), table) == [("drop", "E", "C")]
    assert ("reverse", "C", "A") in changes(drawn([("C", "A"), *TRUE_ARCS[1:]]), table)


def test_noise_suggests_nothing():
    random = np.random.default_rng(1)
    table = table_of(**{name: random.lognormal(size=300) for name in "ABCDE"})
    assert changes(drawn([]), table) == []


@pytest.mark.parametrize("score", ["auto", "bic"])
def test_a_gain_is_the_change_in_the_score_from_scratch(score):
    table = planted()
    learned = pgm.learn_structure(table, score=score).model
    wrong = edits.add_arc(edits.remove_arc(learned, *learned.arcs[0]), "E", "D")
    apply = {"add": edits.add_arc, "drop": edits.remove_arc, "reverse": edits.turn_arc}
    before = pgm.score(wrong, table, score=score)
    suggestions = pgm.suggest_arcs(wrong, table)
    assert len(suggestions) >= 2
    for one in suggestions:
        after = pgm.score(apply[one.change](wrong, one.parent, one.child), table, score=score)
        assert one.gain == pytest.approx(after - before, abs=0.01)


def test_what_was_forbidden_is_not_suggested():
    table = planted()
    learned = pgm.learn_structure(table, forbid=[("C", "D"), ("D", "C")]).model
    assert all({a, b} != {"C", "D"} for _, a, b in changes(learned, table))


@pytest.mark.parametrize("score", ["auto", "bic"])
def test_a_refit_compares_with_the_learned_graph_after_saving(score, tmp_path):
    table = planted()
    learned = pgm.learn_structure(table, score=score)
    same = pgm.refit(learned.model, table)
    assert same.change == 0 and same.model.nodes == learned.model.nodes
    edited = edits.set_title(edits.remove_arc(learned.model, "C", "D"), "D", "Outcome")
    pgm.save(edits.set_evidence(edited, {"D": "hi"}), tmp_path / "edited.json")
    refit = pgm.refit(pgm.load(tmp_path / "edited.json"), table)
    assert refit.change == pytest.approx(pgm.score(edited, table, score=score) - learned.score)
    assert refit.change < -100
    assert refit.model.variable("D").title == "Outcome" and refit.model.evidence == {"D": "hi"}
    assert all(mark.effect for mark in refit.model.diagram.arcs.values())
    assert pgm.refit(refit.model, table).change == 0


def test_a_variable_without_a_column_is_named():
    with pytest.raises(pgm.StudioError, match="no column to learn from for Z"):
        pgm.refit(drawn([("Z", "A")]), planted())


def test_turning_an_arc_adds_no_other_and_refuses_a_cycle():
    model = pgm.load(pgm.SAMPLES / "sprinkler.json")
    parent, child = model.arcs[-1]
    turned = edits.turn_arc(model, parent, child)
    assert set(turned.arcs) == {*model.arcs[:-1], (child, parent)}
    with pytest.raises(pgm.CycleError):
        edits.turn_arc(drawn([("A", "B"), ("B", "C"), ("A", "C")]), "A", "C")
