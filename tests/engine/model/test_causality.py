"""Causal roles, two-headed arcs and bare graphs, and what an intervention may say beside them."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.causality import Causality, Ends
from pgmstudio.engine.model.edits.causality import set_causality

TRIANGLE = [("Z", "T"), ("Z", "Y"), ("T", "Y")]


def marked():
    model = pgm.BayesianNetwork([*TRIANGLE, ("W", "T")])
    marks = {("W", "T"): Ends("circle", "arrow", 0.8), ("W", "Y"): Ends("arrow", "arrow")}
    roles = {"T": "treatment", "Y": "outcome", "Z": "unobserved"}
    return set_causality(model, Causality(roles, (("W", "Y"),), marks))


def test_a_list_of_arcs_is_a_bare_graph_until_a_table_is_filled_in():
    model = pgm.BayesianNetwork(TRIANGLE)
    assert sorted(model.arcs) == sorted(TRIANGLE)
    assert model.is_bare and not model.problems
    assert not edits.set_table(model, "Z", [0.3, 0.7]).is_bare


@pytest.mark.parametrize("arcs", [["AB"], [("A", "B", "C")], [(1, 2)], {"A": ["B"]}, "AB", 3])
def test_what_is_no_list_of_arcs_is_refused(arcs):
    with pytest.raises(pgm.StudioError, match="pair of names"):
        pgm.BayesianNetwork(arcs)


@pytest.mark.parametrize("arcs", [[("A", "B"), ("B", "A")], [("A", "A")]])
def test_a_cycle_is_refused(arcs):
    with pytest.raises(pgm.CycleError):
        pgm.BayesianNetwork(arcs)


def test_a_bare_graph_takes_more_parents_than_a_table_could(tmp_path):
    model = pgm.BayesianNetwork([(f"C{i}", "Y") for i in range(60)])
    model = edits.set_causal_role(edits.add_variable(model, "T"), "T", "treatment")
    model = edits.remove_arc(edits.add_arc(model, "T", "Y"), "C0", "Y")
    pgm.save(model, tmp_path / "wide.json")
    assert pgm.load(tmp_path / "wide.json") == model
    assert len(model.parents["Y"]) == 60 and model.is_bare


def test_everything_is_saved_and_follows_renaming(tmp_path):
    model = edits.rename_variable(marked(), "Y", "A")
    assert model.causality.hidden_causes == (("A", "W"),)
    assert set(model.causality.marks) == {("W", "T"), ("A", "W")}
    assert model.causality.named("outcome") == ["A"]
    pgm.save(model, tmp_path / "marked.json")
    assert pgm.load(tmp_path / "marked.json").causality == model.causality


def test_marks_go_with_their_links():
    assert set(edits.remove_arc(marked(), "W", "T").causality.marks) == {("W", "Y")}
    assert set(edits.remove_hidden_cause(marked(), "Y", "W").causality.marks) == {("W", "T")}
    without = edits.remove_variables(marked(), ["W", "Z"]).causality
    assert without == Causality({"T": "treatment", "Y": "outcome"})


def test_a_copy_keeps_its_hidden_causes_but_not_the_question():
    names = ["W", "Y", "Z"]
    model, _ = edits.insert(marked(), edits.extract(marked(), names), names)
    assert model.causality.hidden_causes == (("W", "Y"), ("W2", "Y2"))
    assert model.causality.named("unobserved") == ["Z", "Z2"]
    assert model.causality.named("outcome") == ["Y"]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("causal_roles", {"Q": "outcome"}, "no variable"),
        ("hidden_causes", [["T", "T"]], "both ends"),
        ("marks", [{"from": "Y", "to": "T", "from_mark": "tail", "to_mark": "arrow"}], "fit no"),
    ],
)
def test_a_damaged_file_names_the_fault(key, value, message, tmp_path):
    path = tmp_path / "marked.json"
    pgm.save(marked(), path)
    path.write_text(json.dumps({**json.loads(path.read_text()), key: value}))
    with pytest.raises(pgm.FileError, match=message):
        pgm.load(path)


def with_random_tables(model, random):
    for name in model.nodes:
        rows = random.dirichlet([1, 1], 2 ** len(model.parents[name]))
        model = edits.set_table(model, name, rows)
    return model


def observed_part(full, names, hidden_causes):
    """Return the network that a perfect fit to the observed variables would give."""
    model = pgm.BayesianNetwork()
    for name in names:
        model = edits.add_variable(model, name)
    compiled = pgm.compile(full)
    for name in names:
        parents = [parent for parent in full.parents[name] if parent in names]
        joint = compiled.joint([*parents, name]).probabilities
        model = edits.set_parents(model, name, parents)
        model = edits.set_table(model, name, joint / joint.sum(axis=-1, keepdims=True))
    return replace(model, causality=Causality(hidden_causes=tuple(hidden_causes)))


def test_an_intervention_beside_two_headed_arcs_is_right_or_gives_no_number():
    random = np.random.default_rng(0)
    names = list("ABCDE")
    pairs = list(itertools.combinations(names, 2))
    answered = withheld = 0
    for _ in range(60):
        hidden = [pairs[i] for i in sorted(random.choice(len(pairs), 2, replace=False))]
        arcs = [pair for pair in pairs if random.random() < 0.4]
        arcs += [(a + b, end) for a, b in hidden for end in (a, b)]
        arcs += [(f"noise{name}", name) for name in names]
        full = with_random_tables(pgm.BayesianNetwork(arcs), random)
        model = observed_part(full, names, hidden)
        cause = names[random.integers(3)]
        truth = pgm.compile(full).query(do={cause: "yes"}).posteriors
        answer = pgm.compile(model).query(do={cause: "yes"})
        for name in names:
            if name in answer.unanswered:
                assert "↔" in answer.unanswered[name]
                withheld += 1
            elif name != cause and model.path(cause, name):
                assert answer.posteriors[name]["yes"] == pytest.approx(truth[name]["yes"])
                answered += 1
    assert answered > 10 and withheld > 10


def test_an_ancestral_graph_answers_an_intervention_only_once_it_is_accepted():
    model = with_random_tables(pgm.BayesianNetwork([("A", "B")]), np.random.default_rng(0))
    model = set_causality(model, Causality(marks={("A", "B"): Ends("circle", "circle")}))
    with pytest.raises(pgm.StudioError, match="learned by FCI"):
        pgm.compile(model).query(targets="A", do={"B": "yes"})
    assert not pgm.compile(pgm.accept_arcs(model)).query(do={"B": "yes"}).unanswered
