"""FCI against causal-learn's, on linear Gaussian tables with hidden causes."""

import contextlib
import io

import networkx as nx
import numpy as np

import pgmstudio as pgm
from benchmarks.harness import print_table, timed
from pgmstudio.engine.core.monitor import UNWATCHED
from pgmstudio.engine.data.table import Column
from pgmstudio.engine.learning.structure.fci.rules import circles, oriented
from tests.support.hidden_causes import linear_data, random_dag, true_mag

SEEN = 50
HIDDEN = 8
#: (arcs, rows). The seeds are not among those on which the thresholds were chosen.
CASES = [(75, 2000), (75, 5000), (100, 1000), (100, 2000), (100, 5000), (125, 2000)]
FIRST_SEED = 1000
#: causal-learn's default level, and one at which it is faster.
RIVAL_LEVELS = (0.05, 0.01)
RIVAL_MARKS = {-1: "tail", 1: "arrow", 2: "circle"}


def true_pag(dag, seen):
    """Return the mark at b of each link (a, b). The tests check these rules by enumeration."""
    above = [nx.ancestors(dag, v) for v in range(seen)]
    start = circles(seen, true_mag(dag, seen))
    marks = oriented(start, lambda a, v, b: v not in above[a] | above[b], UNWATCHED)
    return {(a, b): mark for a, around in enumerate(marks) for b, mark in around.items()}


def ours(table):
    marks = {}
    for (a, b), ends in pgm.learn_structure(table, method="fci").model.causality.marks.items():
        marks[int(a[1:]), int(b[1:])] = ends.to_mark
        marks[int(b[1:]), int(a[1:])] = ends.from_mark
    return marks


def causal_learn(values, alpha):
    from causallearn.search.ConstraintBased.FCI import fci

    with contextlib.redirect_stdout(io.StringIO()):
        graph, _ = fci(values, "fisherz", alpha=alpha, show_progress=False)
    return {(a, b): RIVAL_MARKS[mark] for (b, a), mark in np.ndenumerate(graph.graph) if mark}


def wrong_marks(marks, truth):
    """Count the ends that differ. A missing or an extra link has two."""
    return sum(marks.get(end) != truth.get(end) for end in marks.keys() | truth.keys())


def _rows():
    for seed, (arcs, rows) in enumerate(CASES, FIRST_SEED):
        rng = np.random.default_rng(seed)
        dag = random_dag(rng, SEEN, HIDDEN, arcs)
        values = linear_data(rng, dag, SEEN, rows)
        truth = true_pag(dag, SEEN)
        table = pgm.Table(tuple(Column.of_numbers(f"v{v}", c) for v, c in enumerate(values.T)))
        if seed == FIRST_SEED:
            # Neither program is timed while it loads.
            ours(table)
            causal_learn(values[:, :5], RIVAL_LEVELS[0])
        seconds, marks = timed(ours, table)
        row = [arcs, rows, len(truth), seconds, wrong_marks(marks, truth)]
        for level in RIVAL_LEVELS:
            rival_seconds, marks = timed(causal_learn, values, level)
            row += [rival_seconds, wrong_marks(marks, truth), rival_seconds / seconds]
        yield row


def against_causal_learn():
    header = ["Arcs", "Rows", "True marks", "Seconds", "Wrong marks"]
    for level in RIVAL_LEVELS:
        header += [f"causal-learn at {level}: seconds", "Wrong marks", "Times slower"]
    print_table(f"FCI on {SEEN} variables with {HIDDEN} hidden causes", header, _rows())


PARTS = [against_causal_learn]
