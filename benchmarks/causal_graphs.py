"""Causal questions on random graphs: the time of the whole answer, beside the peers' one set."""

from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.harness import in_child, least_seconds, print_table, seconds
from pgmstudio.engine.causal.graph import reach
from pgmstudio.engine.causal.identification import identify
from tests.support.causal_graphs import arcs_of, graph_of

QUESTIONS = 10
PEER_SECONDS = 30
#: The number of parents of each variable, and whether some causes are hidden.
KINDS = list(product((2, 10), (False, True)))


def question(size, parents, is_hidden, seed):
    """Return a graph, a treatment, an outcome that it affects, and three variables to adjust for.

    With ``is_hidden``, two-headed arcs number half the variables, and a tenth are unobserved.
    """
    rng = np.random.default_rng(seed)
    names = [f"v{i}" for i in range(size)]
    arcs = [
        (names[parent], names[child])
        for child in range(1, size)
        for parent in rng.choice(child, min(child, parents), replace=False)
    ]
    graph = graph_of(names, arcs)
    y = names[-1]
    causes = sorted(reach(graph.parents, [y]) - {y}, key=lambda name: int(name[1:]))
    x = causes[len(causes) * 3 // 4]
    others = rng.permutation([name for name in names if name not in (x, y)]).tolist()
    if is_hidden:
        pairs = [(names[a], names[b]) for a, b in rng.integers(size, size=(size // 2, 2)) if a != b]
        graph = graph_of(names, arcs, pairs, others[3 : 3 + size // 10])
    return graph, x, y, others[:3]


def milliseconds(graph, x, y, adjusted):
    """Return the time of an answer on a fresh copy, which has nothing cached."""
    return 1000 * least_seconds(lambda: identify(replace(graph), x, y, adjusted))


def pgmpy_milliseconds(*kind):
    from pgmpy.base import DAG
    from pgmpy.inference import CausalInference

    graph, x, y, _ = question(*kind)
    inference = CausalInference(DAG(arcs_of(graph)))
    return 1000 * seconds(inference.get_minimal_adjustment_set, x, y)


def pyagrum_milliseconds(*kind):
    import pyagrum as gum

    graph, x, y, _ = question(*kind)
    network = gum.BayesNet()
    for name in graph.parents:
        network.add(name, 2)
    network.addArcs(arcs_of(graph))
    return 1000 * seconds(gum.CausalModel(network).backDoor, x, y)


def whole_answer():
    """Time all that the panel shows. The target is 50 ms on 200 variables."""

    def rows():
        for size, (parents, is_hidden) in product((200, 2000, 10_000), KINDS):
            times = [
                milliseconds(*question(size, parents, is_hidden, seed))
                for seed in range(QUESTIONS if size == 200 else 3)
            ]
            yield size, parents, "yes" if is_hidden else "no", np.median(times), max(times)

    header = ("Variables", "Parents of each", "Hidden causes", "Median ms", "Slowest ms")
    print_table("Sets, formula, instruments and paths of one effect", header, rows())


def beside_peers():
    """Time one question without hidden causes. The peers find a single adjustment set."""

    def rows():
        for parents in (2, 10):
            kind = 200, parents, False, 0
            peers = [
                in_child(peer, *kind, limit=PEER_SECONDS)[0]
                for peer in (pgmpy_milliseconds, pyagrum_milliseconds)
            ]
            yield parents, milliseconds(*question(*kind)), *peers

    header = ("Parents of each", "PGM Studio, whole answer", "pgmpy, one set", "pyAgrum, one set")
    print_table(f"Milliseconds on 200 variables, given {PEER_SECONDS} s", header, rows())


PARTS = (whole_answer, beside_peers)
