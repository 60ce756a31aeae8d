"""What an effect's defaults make of awkward columns, learned graphs and numbers."""

import itertools

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.model import edits
from tests.engine.causal.test_effect import TRIANGLE, enumerated_effect, with_random_tables
from tests.support.tables import table_of
from tests.support.undecided import with_undecided

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudio.StudioWarning")
effect = pgm.causal.effect
ROWS = 3000


@pytest.fixture
def columns():
    """Z confounds, P only moves the outcome, and the effect is 1."""
    random = np.random.default_rng(0)
    z, p, push, noise = random.normal(size=(4, ROWS))
    t = (z + 2 * push > 0).astype(int)
    return {"Z": z, "P": p, "T": t, "Y": t + z + p + noise}


def holds(found, truth):
    low, high = found.interval
    return low < truth < high and high - low < 0.3


def blanked(values, is_blank):
    return ["" if blank else value for value, blank in zip(values, is_blank, strict=True)]


def test_a_column_that_costs_rows_is_adjusted_for_only_if_it_must_be(columns):
    graph = pgm.BayesianNetwork([*TRIANGLE, ("P", "Y")])
    names = [f"case {row}" for row in range(ROWS)]
    for awkward in (blanked(columns["P"], columns["Y"] > 1), names):
        found = effect(graph, "T", "Y", table_of(**columns | {"P": awkward}))
        assert found.adjusted == ["Z"] and holds(found, 1)
    few = blanked(columns["P"], np.arange(ROWS) < 10)
    many = blanked(columns["Z"], np.arange(ROWS) % 3 == 0)
    found = effect(graph, "T", "Y", table_of(**columns | {"P": few, "Z": many}))
    assert found.adjusted == ["P", "Z"] and holds(found, 1)


def test_a_constant_confounder_is_held_fixed_already(columns):
    graph = pgm.BayesianNetwork([*TRIANGLE, ("Sex", "T"), ("Sex", "Y")])
    with pytest.warns(pgm.StudioWarning, match="same Sex"):
        assert holds(effect(graph, "T", "Y", table_of(**columns, Sex=["f"] * ROWS)), 1)
    ticked = blanked(["x"] * ROWS, columns["Z"] > 0)
    with pytest.raises(pgm.StudioError, match="only one value"):
        effect(graph, "T", "Y", table_of(**columns, Sex=ticked))


@pytest.mark.parametrize(
    ("arcs", "method"),
    [([("T", "C"), ("C", "Y")], "auto"), ([("C", "T"), ("T", "Y")], "instrument")],
)
def test_a_constant_is_no_mediator_or_instrument(columns, arcs, method):
    graph = pgm.BayesianNetwork([("U", "T"), ("U", "Y"), *arcs])
    with pytest.raises(pgm.StudioError, match="C has only one value"):
        effect(graph, "T", "Y", table_of(**columns, C=[1] * ROWS), method=method)


def test_python_says_what_is_compared_and_when_nothing_was_estimated(columns):
    table = table_of(**columns | {"T": np.where(columns["T"], "b", "a")})
    graph = pgm.BayesianNetwork(TRIANGLE)
    assert "T (b against a) on the mean of Y" in repr(effect(graph, "T", "Y", table))
    with pytest.warns(pgm.StudioWarning, match="is not an estimate"):
        effect(graph, "Y", "T", table)


def test_a_number_learned_in_intervals_has_the_same_unit_as_in_the_table(columns):
    table = table_of(Z=columns["Z"], Y=2 * columns["Z"] + columns["P"])
    learned = pgm.settle_arcs(pgm.learn_structure(table).model, [("Z", "Y")])
    assert learned.variable("Z").bounds
    with pytest.warns(pgm.StudioWarning, match="every common cause"):
        assert effect(learned, "Z", "Y").estimate == pytest.approx(2, abs=0.2)
    assert holds(effect(learned, "Z", "Y", table), 2)


@pytest.mark.parametrize("equation", ["Bernoulli(0.1)", "Poisson(0.02)", "4"])
def test_a_number_that_seldom_varies_still_has_a_slope(equation):
    model = pgm.BayesianNetwork()
    for name, text in {"T": equation, "Y": "3 * T + Normal(0, 1)"}.items():
        model = edits.add_variable(model, pgm.continuous_variable(name))
        model = edits.set_equation(model, name, text)
    assert effect(model, "T", "Y").estimate == pytest.approx(3, abs=0.01)
    assert effect(model, "T", "Y", contrast=(True, False)).estimate == pytest.approx(3, abs=0.01)
    with pytest.raises(pgm.StudioError, match="no states"):
        effect(model, "T", "Y", state="high")


@pytest.mark.parametrize("seed", range(12))
def test_many_doubtful_arcs_give_a_short_range_that_holds_the_truth(seed):
    random = np.random.default_rng(seed)
    names = list("ABCDEFGHIJKL")
    arcs = list(itertools.pairwise(names))
    arcs += [(a, b) for a, b in zip(names, names[3:], strict=False) if random.random() < 0.7]
    model = with_random_tables(arcs, seed)
    treatment, outcome = (names[i] for i in random.choice(12, 2, replace=False))
    joint = pgm.compile(model).joint(names).probabilities
    truth = enumerated_effect(joint, names, model.parents, treatment, outcome)
    found = effect(with_undecided(model, arcs), treatment, outcome)
    assert len(found.alternatives) <= 16
    assert min(abs(other.estimate - truth) for other in found.alternatives) < 1e-9


@pytest.mark.parametrize(
    "labels",
    [("0", "1", "unknown"), ("0", "1", "lost"), ("a", "b", "refused"), ("sham", "real", "Unknown")],
)
def test_a_stray_label_is_not_what_is_compared(columns, labels):
    codes = np.where(np.arange(ROWS) % 40, columns["T"], 2)
    table = table_of(**columns | {"T": np.array(labels)[codes]})
    found = effect(pgm.BayesianNetwork(TRIANGLE), "T", "Y", table)
    assert found.details.contrast == (labels[1], labels[0]) and holds(found, 1)
    assert effect(pgm.BayesianNetwork([("Z", "T")]), "Z", "T", table).details.state == labels[1]


def test_a_word_among_an_outcomes_numbers_is_not_taken_for_the_outcome(columns):
    scores = np.round(columns["Y"]).astype(int).astype(str)
    table = table_of(**columns | {"Y": np.where(np.arange(ROWS) % 40, scores, "refused")})
    graph = pgm.BayesianNetwork(TRIANGLE)
    with pytest.raises(pgm.StudioError, match='holds numbers but also "refused"'):
        effect(graph, "T", "Y", table)
    assert holds(effect(graph, "T", "Y", table, state="refused"), 0)


def test_a_confounder_that_looks_like_row_numbers_names_the_remedy(columns):
    table = table_of(**columns | {"Z": columns["Z"].argsort().argsort()})
    graph = pgm.BayesianNetwork(TRIANGLE)
    with pytest.raises(pgm.StudioError, match="role numeric"):
        effect(graph, "T", "Y", table)
    assert holds(effect(graph, "T", "Y", table.with_role("Z", "numeric")), 1)


def test_a_choice_that_the_method_cannot_use_is_named(columns):
    graph = pgm.BayesianNetwork([("Z", "T"), ("T", "Y"), ("P", "Y")])
    table = table_of(**columns)
    with pytest.warns(pgm.StudioWarning, match="Did not adjust for P"):
        effect(graph, "T", "Y", table, method="instrument", adjust="P")
    with pytest.warns(pgm.StudioWarning, match="Did not use Z"):
        effect(graph, "T", "Y", table, instrument="Z")
    with pytest.raises(pgm.StudioError, match="two settings"):
        effect(graph, "T", "Y", table, contrast=(1, None))
