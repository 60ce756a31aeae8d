"""Formulas against enumeration, and their absence against the textbook's recursion."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest

from pgmstudio.engine.causal.id_algorithm import find_hedge, general_formula
from pgmstudio.engine.causal.identification import identify
from pgmstudio.engine.core.errors import StudioError
from tests.support.causal_graphs import above, as_dag, check_formula, questions, written


def latent_projection(graph):
    """Return the arcs and the two-headed arcs among the observed variables."""
    dag = as_dag(graph)
    hidden = set(dag) - graph.observed
    arcs = nx.empty_graph(graph.observed, nx.DiGraph)
    ties = nx.empty_graph(graph.observed)
    for name in dag:
        through = nx.DiGraph(dag.out_edges(hidden | {name}))
        through.add_node(name)
        effects = nx.descendants(through, name) - hidden
        if name in hidden:
            ties.add_edges_from(nx.complete_graph(effects).edges)
        else:
            arcs.add_edges_from((name, effect) for effect in effects)
    return arcs, ties


def is_identifiable(arcs, ties, v, x, y):
    """Follow the seven lines of Shpitser and Pearl's ID, without the formula."""

    def districts(names):
        return list(nx.connected_components(ties.subgraph(names)))

    if not x:
        return True
    if (ancestors := above(arcs.subgraph(v), y)) != v:
        return is_identifiable(arcs, ties, ancestors, x & ancestors, y)
    if idle := v - x - above(arcs.subgraph(v - x), y):
        return is_identifiable(arcs, ties, v, x | idle, y)
    parts = districts(v - x)
    if len(parts) > 1:
        return all(is_identifiable(arcs, ties, v, v - part, part) for part in parts)
    whole = next(district for district in districts(v) if parts[0] <= district)
    return whole != v and is_identifiable(arcs, ties, whole, x & whole, y)


def test_an_effect_is_identified_exactly_where_the_recursion_succeeds():
    answers = Counter()
    for graph, x, y in questions(400, sizes=(4, 10)):
        found = identify(graph, x, y)
        expected = is_identifiable(*latent_projection(graph), set(graph.observed), x, y)
        assert found.identified == expected == (find_hedge(graph, x, y) is None), (graph, x, y)
        assert (found.formula is not None) == (not found.reason) == expected
        answers[expected] += 1
    assert min(answers[True], answers[False]) > 25


@pytest.mark.parametrize("direct", [False, True])
def test_formulas_give_the_effect(direct):
    rng = np.random.default_rng(0)
    kinds = Counter()
    for graph, x, y in questions(300, direct=direct):
        formula = identify(graph, x, y, direct=direct).formula
        # A direct effect by adjustment averages over mediators too, as the linear models check.
        if formula is not None and (not direct or formula.kind == "general"):
            check_formula(graph, formula, rng)
            kinds[formula.kind] += 1
    assert kinds["general"] > 3


def test_the_general_formula_is_right_where_a_simpler_one_exists_too():
    rng = np.random.default_rng(0)
    for graph, x, y in questions(200, sizes=(5, 9)):
        if find_hedge(graph, x, y) is None:
            check_formula(graph, general_formula(graph, tuple(x), tuple(y)), rng)


@pytest.mark.parametrize(
    ("links", "text"),
    [
        ("Y>X", "P(Y)"),
        ("Z>X Z>Y X>Y", "Σ[Z] P(Y | X, Z) P(Z)"),
        ("X>M M>Y X=Y", "Σ[M] P(M | X) Σ[X′] P(Y | X′, M) P(X′)"),
        (
            "W>Z Z>X X>Y W=X W=Y",
            "Σ[Z] P(Z) ((Σ[W] P(Y | W, X, Z) P(X | W, Z) P(W)) / (Σ[W] P(X | W, Z) P(W)))",
        ),
    ],
)
def test_textbook_formulas(links, text):
    graph = written(links)
    formula = identify(graph, "X", "Y").formula
    check_formula(graph, formula, np.random.default_rng(0))
    assert str(formula) == f"P(Y | do(X)) = {text}"


@pytest.mark.parametrize(
    ("links", "text"),
    [
        ("X>M M>Y", "There is no direct effect of X on Y."),
        ("X>M M>Y X>Y", "Direct effect of X on Y: Σ[M] P(Y | X, M) P(M)"),
    ],
)
def test_a_direct_effect_is_not_written_as_the_total_one(links, text):
    assert str(identify(written(links), "X", "Y", direct=True).formula) == text


def test_a_condition_that_never_occurs_leaves_the_effect_undefined():
    formula = identify(written("Z>X Z>Y X>Y"), "X", "Y").formula
    counts = np.ones((2, 2, 2))
    counts[1, :, 0] = 0
    assert np.allclose(formula.evaluate(counts, "XYZ"), [[0.5] * 2, [np.nan] * 2], equal_nan=True)
    with pytest.raises(StudioError, match="needs Z"):
        formula.evaluate(counts.sum(2), "XY")
