"""Adjustment sets, against published answers, enumerated paths and linear models."""

import json
from itertools import product

import networkx as nx
import numpy as np
import pytest

from pgmstudio.engine.causal.identification import identify, is_valid_adjustment, minimal_sets
from pgmstudio.engine.core.errors import StudioError
from tests.support.causal_graphs import Paths, as_dag, below, graph_of, minimal, questions, written
from tests.support.hidden_causes import subsets


def all_minimal_sets(graph, x, y, direct=False):
    sets, has_more = minimal_sets(graph, x, y, direct, most=1000)
    assert not has_more
    assert len(set(sets)) == len(sets)
    return set(map(frozenset, sets))


@pytest.mark.parametrize("kind", ["total", "direct"])
def test_published_examples(corpus, kind):
    for case in json.loads((corpus / "causal" / "adjustment_sets.json").read_text()):
        graph = graph_of(case["nodes"], case["arcs"], case["bidirected"], case["latent"])
        found = all_minimal_sets(graph, case["exposures"], case["outcomes"], kind == "direct")
        assert found == set(map(frozenset, case[f"minimal_{kind}"])), case["name"]


@pytest.mark.parametrize("direct", [False, True])
def test_valid_and_minimal_sets_are_those_of_the_definition(direct):
    for graph, x, y in questions(200, direct=direct):
        paths = Paths(graph, x, y, direct)
        valid = paths.valid_sets()
        assert all_minimal_sets(graph, x, y, direct) == minimal(valid), (graph, x, y)
        for chosen in subsets(graph.parents.keys() - x - y):
            assert is_valid_adjustment(graph, x, y, chosen, direct) == (chosen in valid)


def test_many_minimal_sets_are_each_listed_once():
    for seed in range(25):
        rng = np.random.default_rng(seed)
        layers = ["ABC", "DEF", "GHI"]
        arcs = [(name, "X") for name in layers[0]] + [(name, "Y") for name in layers[2]]
        arcs += [arc for arc in product(layers[1], "ABCGHI") if rng.random() < 0.45]
        dag = nx.DiGraph(arcs)
        dag.add_nodes_from(layers[1])
        hidden = {name for name in "ABCDEFGHI" if rng.random() < 0.1}
        candidates = subsets(set(dag) - hidden - {"X", "Y"})
        valid = [chosen for chosen in candidates if nx.is_d_separator(dag, "X", "Y", chosen)]
        graph = graph_of(dag, [*arcs, ("X", "Y")], (), hidden)
        assert all_minimal_sets(graph, "X", "Y") == minimal(valid)


def test_exponentially_many_sets_are_capped():
    arcs = [arc for i in range(40) for arc in [(f"a{i}", "X"), (f"a{i}", f"b{i}"), (f"b{i}", "Y")]]
    graph = graph_of(nx.DiGraph(arcs), [*arcs, ("X", "Y")])
    sets, has_more = minimal_sets(graph, "X", "Y", most=5)
    assert has_more
    assert [len(names) for names in set(sets)] == [40] * 5


def linear_model(graph, rng):
    """Return the positions of the variables, the weights by (child, parent), and the covariance."""
    dag = as_dag(graph)
    size = len(dag)
    weights = nx.to_numpy_array(dag).T * rng.uniform(0.3, 1.5, (size, size))
    weights *= rng.choice([-1, 1], (size, size))
    mixing = np.linalg.inv(np.eye(size) - weights) * rng.uniform(0.5, 2, size)
    return {name: position for position, name in enumerate(dag)}, weights, mixing @ mixing.T


def regression(position, covariance, x, y, chosen):
    """Return the treatments' coefficients and their asymptotic variances, by (x, y)."""
    inputs = [position[name] for name in (*sorted(x), *chosen)]
    outputs = [position[name] for name in sorted(y)]
    precision = np.linalg.inv(covariance[np.ix_(inputs, inputs)])
    cross = covariance[np.ix_(inputs, outputs)]
    slopes = precision @ cross
    residual = covariance[outputs, outputs] - (slopes * cross).sum(0)
    return slopes[: len(x)], np.outer(precision.diagonal()[: len(x)], residual)


@pytest.mark.parametrize("direct", [False, True])
def test_the_most_precise_set_is_unbiased_and_has_the_smallest_variance(direct):
    rng = np.random.default_rng(0)
    certain = 0
    for graph, x, y in questions(300, several=0.15, direct=direct):
        found = identify(graph, x, y, direct=direct)
        if found.optimal is None:
            continue
        valid = Paths(graph, x, y, direct).valid_sets()
        assert frozenset(found.optimal) in valid
        position, weights, covariance = linear_model(graph, rng)
        weights[[position[name] for name in x]] = 0
        effects = weights if direct else np.linalg.inv(np.eye(len(weights)) - weights)
        truth = [[effects[position[b], position[a]] for b in sorted(y)] for a in sorted(x)]
        slopes, least = regression(position, covariance, x, y, found.optimal)
        assert np.allclose(slopes, truth), (graph, x, y)
        if found.is_optimal_certain:
            certain += 1
            for chosen in valid:
                _, variances = regression(position, covariance, x, y, chosen)
                assert (least <= variances * (1 + 1e-6)).all(), (graph, x, y, chosen)
    assert certain > 50


def test_a_most_precise_set_is_named_whenever_an_effect_has_a_valid_set():
    for graph, x, y in questions(400):
        found = identify(graph, x, y)
        if y <= below(as_dag(graph), x):
            assert (found.optimal is not None) == bool(found.sets), (graph, x, y)


def test_a_direct_effect_is_refused_where_one_outcome_mediates_for_another():
    with pytest.raises(StudioError, match="one outcome at a time"):
        identify(written("X>A A>B X>B"), "X", ["A", "B"], direct=True)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (([], "Y"), "Choose a treatment"),
        (("X", "X"), "only one of"),
        (("X", "Y", "Y"), "only one of"),
        (("X", "Q"), "no variable"),
        (("U", "Y"), "cannot be unobserved"),
    ],
)
def test_a_bad_question_is_refused(question, message):
    with pytest.raises(StudioError, match=message):
        identify(written("U>X U>Y X>Y", "U"), *question)
