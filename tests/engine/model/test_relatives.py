import networkx as nx
import pytest

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.engine.analysis.independence import markov_blanket
from pgmstudio.engine.model.relatives import relatives


def _graph(names, arcs):
    model = pgm.BayesianNetwork()
    for name in names:
        model = edits.add_variable(model, name)
    for parent, child in arcs.split():
        model = edits.add_arc(model, parent, child)
    return model


def test_relatives_agree_with_networkx():
    model = pgm.load(pgm.SAMPLES / "alarm.json")
    graph = nx.DiGraph(model.arcs)
    moral = nx.moral_graph(graph)
    for name in model.nodes:
        expected = {
            "parents": graph.predecessors(name),
            "children": graph.successors(name),
            "ancestors": nx.ancestors(graph, name),
            "descendants": nx.descendants(graph, name),
            "neighbours": nx.all_neighbors(graph, name),
            "blanket": moral[name],
        }
        for relation, names in expected.items():
            assert set(relatives(model, [name], relation)) == set(names)


@pytest.mark.parametrize("name", "ABCDE")
def test_the_blanket_in_a_chain_graph(name):
    model = edits.add_edge(_graph("ABCDE", "AC BD DE"), "C", "D")
    assert relatives(model, [name], "blanket") == markov_blanket(model, name)


def test_hidden_causes_and_temporal_arcs_count():
    model = edits.add_hidden_cause(_graph("ABCDE", "AB DC CE"), "B", "C")
    assert relatives(model, ["B"], "neighbours") == ["A", "C"]
    assert relatives(model, ["A"], "blanket") == ["B", "C", "D"]
    dynamic = edits.add_temporal_arc(_graph("ABC", "AB"), "C", "A")
    assert relatives(dynamic, ["B"], "ancestors") == ["A", "C"]
    assert relatives(dynamic, ["A", "B"], "parents") == ["A", "C"]
