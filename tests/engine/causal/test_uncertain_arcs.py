"""What is said of a graph with undecided arcs or circles must hold in all that it stands for."""

from dataclasses import replace
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest

from pgmstudio.engine.causal.identification import identify, is_valid_adjustment
from pgmstudio.engine.core.monitor import UNWATCHED
from pgmstudio.engine.learning.structure.fci.search import Search
from pgmstudio.engine.model.causality import Ends
from tests.support.causal_graphs import (
    Paths,
    arcs_of,
    as_dag,
    check_formula,
    graph_of,
    is_instrument,
    minimal,
    questions,
    without_arcs_from,
    written,
)
from tests.support.hidden_causes import Oracle, random_dag, subsets


def orientations(graph, arcs):
    """Yield each acyclic graph that comes of turning some of the arcs."""
    for turned in subsets(arcs):
        new_arcs = [arc[::-1] if arc in turned else arc for arc in arcs_of(graph)]
        if nx.is_directed_acyclic_graph(nx.DiGraph(new_arcs)):
            yield graph_of(graph.parents, new_arcs, graph.hidden_causes, graph.unobserved)


def v_structures(graph):
    return {
        (a, child, b)
        for child, parents in graph.parents.items()
        for a, b in combinations(sorted(parents), 2)
        if a not in graph.parents[b] and b not in graph.parents[a]
    }


def equivalence_class(graph):
    """Return the graph with the arcs undecided on which its class differs, and the members."""
    colliders = v_structures(graph)
    fixed = {(parent, child) for a, child, b in colliders for parent in (a, b)}
    others = orientations(graph, sorted(set(arcs_of(graph)) - fixed))
    members = [other for other in others if v_structures(other) == colliders]
    shared = set.intersection(*(set(arcs_of(member)) for member in members))
    return replace(graph, undecided=sorted(set(arcs_of(graph)) - shared)), members


def check_holds_in_all(graph, members, x, y, direct=False):
    """Check all that is offered. Return it, and the sets that are valid in every member."""
    found = identify(graph, x, y, direct=direct)
    paths = [Paths(member, x, y, direct) for member in members]
    valid = set.intersection(*(each.valid_sets() for each in paths))
    question = graph, x, y
    assert found.has_effect or not any(each.causal for each in paths), question
    assert set(map(frozenset, found.sets)) <= valid, question
    assert found.optimal is None or frozenset(found.optimal) in valid, question
    for chosen in set(subsets(graph.observed - x - y)) - valid:
        assert not is_valid_adjustment(graph, x, y, chosen, direct), (*question, chosen)
    assert found.identified or found.reason
    rng = np.random.default_rng(0)
    for member in members:
        if found.formula and not direct:
            check_formula(member, found.formula, rng)
        for instrument in found.instruments:
            cut = without_arcs_from(as_dag(member), x)
            assert is_instrument(cut, x, y, instrument.name, set(instrument.given)), question
    return found, valid


def test_a_class_has_just_the_sets_that_are_valid_in_all_its_members():
    with_sets = 0
    for dag, x, y in questions(150, sizes=(4, 7), hidden=False):
        graph, members = equivalence_class(dag)
        found, valid = check_holds_in_all(graph, members, x, y)
        assert set(map(frozenset, found.sets)) == minimal(valid), (graph, x, y)
        assert found.has_effect == any(Paths(member, x, y).causal for member in members)
        with_sets += bool(graph.undecided and valid)
    assert with_sets > 20


@pytest.mark.parametrize("direct", [False, True])
def test_a_class_with_hidden_variables_offers_nothing_wrong(direct):
    for dag, x, y in questions(100, sizes=(4, 7)):
        check_holds_in_all(*equivalence_class(dag), x, {min(y)} if direct else y, direct)


def test_undecided_colliders_may_point_either_way():
    rng = np.random.default_rng(0)
    for dag, x, y in questions(200, sizes=(4, 7)):
        settled = sorted(set(arcs_of(dag)) - set(equivalence_class(dag)[0].undecided))
        if settled:
            graph = replace(dag, undecided=[settled[rng.integers(len(settled))]])
            check_holds_in_all(graph, list(orientations(graph, graph.undecided)), x, y)


def true_pag(dag, seen):
    """Return what FCI learns when its test is d-separation."""
    oracle = Oracle(dag)
    allowed = ~np.eye(seen, dtype=bool)
    start = oracle.minimal_i_map(list(range(seen)))
    pag = Search(start, oracle, 0.05, allowed, np.zeros_like(allowed), UNWATCHED).run()
    marks = {(str(a), str(b)): Ends(pag.marks[b][a], pag.marks[a][b]) for a, b in pag.links()}
    two_headed = [pair for pair, ends in marks.items() if ends.from_mark == "arrow"]
    arcs = [pair for pair in marks if pair not in two_headed]
    return graph_of(map(str, range(seen)), arcs, two_headed, marks=marks)


def test_what_a_pag_offers_holds_in_the_true_graph():
    effects = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        dag = random_dag(rng, 6, rng.integers(3), rng.integers(5, 9))
        pag = true_pag(dag, 6)
        named = nx.relabel_nodes(dag, str)
        truth = graph_of(named, named.edges, (), set(named) - set(pag.parents))
        for x, y in permutations(pag.parents, 2):
            if identify(pag, x, y).identified:
                found, _ = check_holds_in_all(pag, [truth], {x}, {y})
                effects += found.has_effect
    assert effects > 10


@pytest.mark.parametrize(
    ("links", "circles", "reason"),
    [
        ("X>Y", {"XY": "circle"}, "The circle at X in X o–o Y"),
        ("X>Y A>Y", {"XY": "arrow", "AY": "arrow"}, "The circle at X in X o→ Y"),
        ("X>Y A>X A>Y", {"AX": "arrow"}, "X → Y may be confounded"),
    ],
)
def test_a_link_that_may_be_confounded_is_named(links, circles, reason):
    marks = {tuple(pair): Ends("circle", mark) for pair, mark in circles.items()}
    found = identify(replace(written(links), marks=marks), "X", "Y")
    assert not found.identified
    assert not found.sets
    assert reason in found.reason


@pytest.mark.parametrize("marks", [{}, {("X", "Y"): Ends("arrow", "arrow")}])
def test_a_two_headed_arc_carries_no_effect(marks):
    found = identify(replace(written("X=Y"), marks=marks), "X", "Y")
    assert not found.has_effect
    assert not found.sets
    assert str(found.formula) == "P(Y | do(X)) = P(Y)"
