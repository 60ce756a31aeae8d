"""Graphs with hidden variables, their data, and their true PAGs, found without FCI's rules."""

from functools import cache
from itertools import combinations, product

import networkx as nx


def random_dag(rng, seen, hidden, arcs):
    """Return a DAG whose nodes from ``seen`` on are hidden causes of two or three of the others."""
    dag = nx.empty_graph(seen + hidden, nx.DiGraph)
    pairs = list(combinations(rng.permutation(seen).tolist(), 2))
    dag.add_edges_from(pairs[i] for i in rng.choice(len(pairs), arcs, replace=False))
    for cause in range(seen, seen + hidden):
        effects = rng.choice(seen, rng.choice([2, 2, 3]), replace=False)
        dag.add_edges_from((cause, int(effect)) for effect in effects)
    return dag


def linear_data(rng, dag, seen, rows):
    """Return the seen columns of a linear Gaussian model, of shape (rows, seen)."""
    values = rng.normal(size=(len(dag), rows))
    for child in nx.topological_sort(dag):
        for parent in dag.predecessors(child):
            values[child] += rng.choice([-1, 1]) * rng.uniform(0.4, 1) * values[parent]
        values[child] /= values[child].std()
    return values[:seen].T


def subsets(members):
    members = list(members)
    for size in range(len(members) + 1):
        yield from map(frozenset, combinations(members, size))


class Oracle:
    """D-separation in a DAG, in the place of tests on data."""

    rows = float("inf")

    def __init__(self, dag):
        self.p_value = cache(lambda a, b, given: float(nx.is_d_separator(dag, a, b, set(given))))

    def careful_p_value(self, a, b, given):
        return self.p_value(a, b, given)

    def may_mislead(self, a, b, given):
        return False

    def promising_sets(self, a, b, among):
        return subsets(among)

    def minimal_i_map(self, order):
        parents = {}
        for position, v in enumerate(order):
            earlier = frozenset(order[:position])
            parents[v] = frozenset(u for u in earlier if not self.p_value(u, v, earlier - {u}))
        return [parents[v] for v in sorted(parents)]


def true_mag(dag, seen):
    """Return the mark at b of each link (a, b), both ways round."""
    above = [nx.ancestors(dag, v) & set(range(seen)) for v in range(seen)]
    marks = {}
    for a, b in combinations(range(seen), 2):
        if not nx.is_d_separator(dag, a, b, (above[a] | above[b]) - {a, b}):
            marks[a, b] = "tail" if b in above[a] else "arrow"
            marks[b, a] = "tail" if a in above[b] else "arrow"
    return marks


def canonical_dag(mag, seen):
    """Return a DAG with a hidden cause for each two-headed link, or None unless it is ancestral."""
    dag = nx.empty_graph(seen, nx.DiGraph)
    dag.add_edges_from((b, a) for (a, b), mark in mag.items() if mark == "tail")
    if not nx.is_directed_acyclic_graph(dag):
        return None
    for a, b in mag:
        if mag[a, b] == mag[b, a]:
            if nx.has_path(dag, a, b):
                return None
            dag.add_edges_from((frozenset([a, b]), end) for end in (a, b))
    return dag


def enumerated_pag(dag, seen):
    """Return the marks shared by all MAGs with the DAG's independences, by trying every MAG."""
    mag = true_mag(dag, seen)
    links = [(a, b) for a, b in mag if a < b]
    questions = [
        (a, b, set(given))
        for a, b in combinations(range(seen), 2)
        if (a, b) not in mag
        for given in subsets(set(range(seen)) - {a, b})
    ]
    answers = [nx.is_d_separator(dag, *question) for question in questions]
    triples = [
        ((a, v), (b, v))
        for (a, v), (b, w) in product(mag, mag)
        if v == w and a < b and (a, b) not in mag
    ]

    def with_same_colliders(marks, done):
        for one, other in triples:
            if one in marks and other in marks:
                is_collider = marks[one] == marks[other] == "arrow"
                if is_collider != (mag[one] == mag[other] == "arrow"):
                    return
        if done == len(links):
            yield marks
            return
        a, b = links[done]
        for at_a, at_b in [("tail", "arrow"), ("arrow", "tail"), ("arrow", "arrow")]:
            yield from with_same_colliders({**marks, (b, a): at_a, (a, b): at_b}, done + 1)

    pag = dict(mag)
    for marks in with_same_colliders({}, 0):
        differing = [end for end in pag if pag[end] not in ("circle", marks[end])]
        if differing and (rival := canonical_dag(marks, seen)) is not None:
            pairs = zip(questions, answers, strict=True)
            if all(nx.is_d_separator(rival, *question) == answer for question, answer in pairs):
                pag.update(dict.fromkeys(differing, "circle"))
    return pag


def confounded(rng, rows=4000):
    """Return the columns of A → X ← L → Y ← B, without L."""
    a, b, hidden, x, y = rng.normal(size=(5, rows))
    return {"A": a, "X": a + hidden + 0.7 * x, "Y": b + hidden + 0.7 * y, "B": b}
