"""Front-door sets and instruments, against their definitions on every subset."""

import networkx as nx

from pgmstudio.engine.causal.front_door import front_door_sets, instruments
from pgmstudio.engine.causal.identification import identify
from tests.support.causal_graphs import (
    above,
    as_dag,
    below,
    is_instrument,
    minimal,
    questions,
    without_arcs_from,
    written,
)
from tests.support.hidden_causes import subsets


def is_front_door(dag, x, y, chosen):
    return (
        below(without_arcs_from(dag, chosen), x).isdisjoint(y)
        and nx.is_d_separator(without_arcs_from(dag, x), x, set(chosen), set())
        and nx.is_d_separator(without_arcs_from(dag, chosen), set(chosen), y, x)
    )


def test_front_door_sets_are_minimal_and_found_if_there_is_any():
    with_sets = 0
    for graph, x, y in questions(500, sizes=(5, 9), several=0.15):
        graph = graph.without_arcs((a, b) for a in x for b in y)
        dag = as_dag(graph)
        if below(dag, x).isdisjoint(y):
            continue
        valid = [z for z in subsets(graph.observed - x - y) if is_front_door(dag, x, y, z)]
        found = set(map(frozenset, front_door_sets(graph, x, y)))
        assert found == minimal(valid), (graph, x, y)
        with_sets += bool(found)
    assert with_sets > 20


def test_a_front_door_set_may_need_a_variable_that_is_no_mediator():
    found = identify(written("X>M M>Y X=Y W>M W>Y"), "X", "Y")
    assert found.front_door == (("M", "W"),)
    assert found.formula.kind == "front door"


def test_instruments_are_valid_and_found_wherever_ancestors_make_one():
    conditional = 0
    for graph, (x,), (y,) in questions(400, sizes=(5, 9), several=0):
        dag = as_dag(graph)
        if not nx.has_path(dag, x, y):
            continue
        cut = without_arcs_from(dag, [x])
        allowed = graph.observed - below(dag, [x])
        found = {instrument.name: set(instrument.given) for instrument in instruments(graph, x, y)}
        for name, given in found.items():
            assert {name, *given} <= allowed
            assert is_instrument(cut, x, y, name, given), (graph, x, y, name)
            conditional += bool(given)
        for name in allowed - found.keys():
            for given in subsets(above(cut, [name, y]) & allowed - {name}):
                assert not is_instrument(cut, x, y, name, given), (graph, x, y, name, given)
    assert conditional > 10


def test_an_instrument_does_not_identify_the_effect():
    found = identify(written("I>X X>Y X=Y W>I W>Y"), "X", "Y")
    assert list(map(str, found.instruments)) == ["I, given W"]
    assert not found.identified
    assert "X ↔ Y" in found.reason
