import numpy as np
import pytest
from scipy.special import expit

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.engine.analysis.conversion import moralise
from pgmstudio.engine.core.monitor import UNWATCHED
from pgmstudio.engine.formats import dagitty
from pgmstudio.engine.learning.parameters.fit import fit_parameters
from pgmstudio.engine.learning.parameters.options import FitOptions
from pgmstudio.engine.temporal.dbn.unroll import unroll
from tests.support.tables import table_of

GRAPH = 'Age [label="Years"] Drug [e] Age -> Drug -> Cured <- Age'


def patients(rows=4000):
    rng = np.random.default_rng(0)
    age = rng.lognormal(3.5, 0.4, rows)
    drug = np.where(rng.random(rows) < expit((age - 35) / 10), "new", "old")
    cured = rng.random(rows) < np.where(drug == "new", 0.8, 0.3)
    return {"Age": age, "Drug": drug, "Cured": np.where(cured, "yes", "no")}


def fitted(model, columns, **options):
    return fit_parameters(model, table_of(**columns), FitOptions(**options), UNWATCHED)


@pytest.mark.parametrize("options", [{}, {"method": "mle"}])
@pytest.mark.parametrize("more", ["", "U [latent] U -> Age", "Age <-> Cured"])
def test_a_bare_graph_takes_its_states_from_the_table(more, options):
    graph = edits.set_evidence(dagitty.read(f"{GRAPH} {more}").model, {"Drug": "yes"})
    columns = patients()
    result = fitted(graph, columns, **options)
    model = result.model
    assert set(model.variable("Drug").states) == {"new", "old"}
    assert model.variable("Cured").states == ("yes", "no")
    assert model.variable("Age").bounds and model.variable("Age").title == "Years"
    assert model.causality == graph.causality and set(model.arcs) == set(graph.arcs)
    assert not model.is_bare and not model.evidence and not model.problems
    assert ("do not describe Age ↔ Cured" in result.notes[-1]) == ("<->" in more)
    cured = pgm.compile(model).query({"Drug": "new"}).posteriors["Cured"]["yes"]
    assert cured == pytest.approx(0.8, abs=0.03)


def test_states_that_were_typed_stay_and_numbers_may_stay_continuous():
    graph = dagitty.read(GRAPH).model
    with pytest.raises(pgm.StudioError, match="old"):
        fitted(edits.set_states(graph, "Drug", ["new", "none"]), patients())
    graph = edits.add_variable(
        pgm.BayesianNetwork([("Drug", "Cured")]), pgm.continuous_variable("Age")
    )
    columns = patients()
    model = fitted(edits.add_arc(graph, "Drug", "Age"), columns).model
    mean = pgm.compile(model).query({"Drug": "new"}).densities["Age"].mean
    assert mean == pytest.approx(columns["Age"][columns["Drug"] == "new"].mean(), rel=0.01)


@pytest.mark.parametrize("are_numbers", [False, True])
def test_a_wide_family_gets_a_compact_form_that_follows_its_parents(are_numbers):
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(20, 3000)) if are_numbers else rng.choice([-1, 1], (20, 3000))
    effect = np.where(rng.random(3000) < expit(3 * causes[0] + causes[1:].sum(0) / 5), "yes", "no")
    cells = causes if are_numbers else np.where(causes > 0, "yes", "no")
    columns = {f"Z{i}": column for i, column in enumerate(cells)}
    graph = pgm.BayesianNetwork([(name, "Y") for name in columns])
    model = fitted(graph, {**columns, "Y": effect}).model
    assert model.nodes["Y"].cpd.parameters < 200
    high = model.variable("Z0").states[-1] if are_numbers else "yes"
    assert pgm.compile(model).query({"Z0": high}, ["Y"]).posteriors["Y"]["yes"] > 0.8
    with pytest.raises(pgm.StudioError, match="table of Y would have over"):
        fitted(graph, {**columns, "Y": effect}, method="mle")


def test_blanks_and_a_constant_column_are_fitted():
    columns = patients(300)
    columns["Age"][::3] = np.nan
    columns["Age"] = [None if np.isnan(age) else age for age in columns["Age"]]
    model = fitted(
        dagitty.read(f"{GRAPH} Site -> Drug").model, {**columns, "Site": ["A"] * 300}
    ).model
    assert model.variable("Site").states == ("A",) and not model.problems


def test_unrolling_copies_two_headed_arcs_to_each_step():
    model = edits.add_temporal_arc(dagitty.read("a -> b").model, "a", "a")
    a, b = sorted(model.nodes)[:2]
    unrolled = unroll(edits.add_hidden_cause(model, a, b), 2)
    assert unrolled.causality.hidden_causes == ((f"{a}[1]", f"{b}[1]"), (f"{a}[2]", f"{b}[2]"))


def test_moralising_says_that_causality_is_left_out():
    converted = moralise(dagitty.read("a -> b <-> c").model)
    assert not converted.model.causality and "two-headed arcs" in converted.notes[0]


@pytest.mark.parametrize("labels", [("no", "mild", "severe"), ("yes", "no", "unsure"), ("Y", "N")])
def test_labels_that_are_no_slips_for_yes_and_no_become_states(labels):
    model = fitted(dagitty.read("dag { A }").model, {"A": list(labels) * 20}).model
    assert set(model.variable("A").states) == set(labels)
