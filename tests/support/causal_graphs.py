"""Random causal graphs, and what the definitions say about them, by networkx and by enumeration."""

from itertools import combinations, pairwise, permutations

import networkx as nx
import numpy as np

from pgmstudio.engine.causal.graph import CausalGraph
from tests.support.hidden_causes import subsets


def graph_of(names, arcs, hidden_causes=(), unobserved=(), **uncertain):
    parents = {name: [] for name in names}
    for parent, child in arcs:
        parents[child].append(parent)
    pairs = sorted({tuple(sorted(pair)) for pair in hidden_causes})
    return CausalGraph(parents, pairs, frozenset(unobserved), **uncertain)


def written(text, unobserved=()):
    """Return the graph of a text such as "X>Y Z>X Z=Y", in which = is a two-headed arc."""
    links = {sign: [link.split(sign) for link in text.split() if sign in link] for sign in ">="}
    return graph_of(sorted(set(text) - set(">= ")), links[">"], links["="], unobserved)


def arcs_of(graph):
    return [(parent, child) for child, above in graph.parents.items() for parent in above]


def questions(count, sizes=(4, 8), several=0.3, hidden=True, direct=False):
    """Yield seeded graphs, each with treatments that mostly come before its outcomes."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        names = rng.permutation(list("ABCDEFGHIJKL")[: rng.integers(*sizes)]).tolist()
        density = rng.uniform(0.25, 0.6)
        confounding = rng.choice([0, 0.1, 0.25]) * hidden
        arcs = [pair for pair in combinations(names, 2) if rng.random() < density]
        pairs = [pair for pair in combinations(names, 2) if rng.random() < confounding]
        causes, effects = 1 + (rng.random(2) < several)
        ends = rng.choice(names, causes + effects, replace=False).tolist()
        if rng.random() < 0.85:
            ends.sort(key=names.index)
        dag = as_dag(graph_of(names, arcs))
        if direct and any(nx.has_path(dag, a, b) for a, b in permutations(ends[causes:], 2)):
            ends.pop()
        unobserved = [name for name in names if name not in ends and rng.random() < 0.15 * hidden]
        yield graph_of(names, arcs, pairs, unobserved), set(ends[:causes]), set(ends[causes:])


def as_dag(graph):
    """Return the graph with a node, named by its pair, for each two-headed arc."""
    dag = nx.DiGraph(arcs_of(graph))
    dag.add_nodes_from(graph.parents)
    dag.add_edges_from((pair, end) for pair in graph.hidden_causes for end in pair)
    return dag


def below(dag, names):
    return set(names).union(*(nx.descendants(dag, name) for name in names))


def above(dag, names):
    return set(names).union(*(nx.ancestors(dag, name) for name in names))


def minimal(sets):
    return {one for one in sets if not any(other < one for other in sets)}


class Paths:
    """Every path from a treatment to an outcome that meets no other treatment."""

    def __init__(self, graph, x, y, direct=False):
        self.dag = as_dag(graph)
        self.candidates = sorted(graph.observed - x - y)
        self.causal = []
        self.others = []
        for start in sorted(x):
            skeleton = nx.Graph(self.dag)
            skeleton.remove_nodes_from(x - {start})
            for path in nx.all_simple_paths(skeleton, start, y):
                is_causal = nx.is_path(self.dag, path) and (not direct or len(path) == 2)
                (self.causal if is_causal else self.others).append(path)
        self.on_causal_paths = {name for path in self.causal for name in path[1:]}
        self.forbidden = below(self.dag, y if direct else self.on_causal_paths)

    def colliders(self, path):
        triples = zip(path, path[1:], path[2:], strict=False)
        return {b for a, b, c in triples if self.dag.has_edge(a, b) and self.dag.has_edge(c, b)}

    def left_open(self, given):
        opened = above(self.dag, given)
        for path in self.others:
            colliders = self.colliders(path)
            if colliders <= opened and given.isdisjoint(set(path) - colliders):
                yield path

    def is_valid(self, given):
        return given.isdisjoint(self.forbidden) and not any(self.left_open(given))

    def valid_sets(self):
        return set(filter(self.is_valid, subsets(self.candidates)))

    def links(self, paths):
        steps = {step for path in paths for step in pairwise(path)}
        arcs = [step if self.dag.has_edge(*step) else step[::-1] for step in steps]
        return {(*a, True) if isinstance(a, tuple) else (a, b, False) for a, b in arcs}


class Model:
    """Random tables for binary variables, with one more for each two-headed arc."""

    def __init__(self, graph, rng):
        dag = as_dag(graph)
        self.axis = {name: position for position, name in enumerate(dag)}
        self.tables = {}
        for name in dag:
            axes = [self.axis[member] for member in (*dag.predecessors(name), name)]
            self.tables[name] = rng.dirichlet([0.7, 0.7], [2] * (len(axes) - 1)), axes

    def distribution(self, names, forced=()):
        """Return the joint of the names, in which the forced ones are set."""
        operands = []
        for name, table in self.tables.items():
            operands += (np.ones(2), [self.axis[name]]) if name in forced else table
        return np.einsum(*operands, [self.axis[name] for name in names], optimize="greedy")


def check_formula(graph, formula, rng):
    model = Model(graph, rng)
    assert set(formula.variables) <= graph.observed
    names = sorted(graph.observed)
    ends = (*formula.treatments, *formula.outcomes)
    truth = model.distribution((*ends, *formula.held), (*formula.treatments, *formula.held))
    truth = np.tensordot(truth, model.distribution(formula.held), len(formula.held))
    found = formula.evaluate(model.distribution(names), names)
    assert np.allclose(found, truth), (graph, str(formula))


def without_arcs_from(dag, names):
    return nx.restricted_view(dag, [], list(dag.out_edges(names))).copy()


def is_instrument(cut, x, y, name, given):
    return nx.is_d_separator(cut, name, y, given) and not nx.is_d_separator(cut, name, x, given)
