"""Layouts: how fast on 10,000 nodes, and how large and tangled on published networks.

The peer is Graphviz's ``dot``, if it is on the path, given boxes of the same sizes and gaps.
"""

import gc
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import pairwise

import numpy as np

import pgmstudio as pgm
from benchmarks.harness import corpus, in_child, print_table, seconds, timed
from pgmstudio.engine.core.errors import Cancelled
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.layout import quality
from pgmstudio.engine.layout.placement import with_positions
from pgmstudio.engine.layout.projection import project
from pgmstudio.engine.layout.separation import close_pairs
from pgmstudio.engine.model.cpds import TableCPD
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable

NODES = 10_000
#: The parents of node ``i``, for each shape of graph.
SHAPES = {
    "deep": lambda i, rng: rng.integers(max(0, i - 20), i, 2),
    "chain": lambda i, rng: [i - 1],
    "wide": lambda i, rng: rng.integers(min(i, 10), size=2),
    "random": lambda i, rng: rng.integers(i, size=2),
    "forest": lambda i, rng: [rng.integers(i - i % 5, i)] if i % 5 else [],
    "grid": lambda i, rng: [j for j in (i - 100, i - 1 if i % 100 else -1) if j >= 0],
}
DOT_SECONDS = 60


def large_network(shape):
    """Return a network of binary variables without positions."""
    rng = np.random.default_rng(0)
    nodes = []
    for i in range(NODES):
        parents = tuple(f"v{j}" for j in sorted(set(SHAPES[shape](i, rng)))) if i else ()
        cpd = TableCPD(np.full((2,) * (len(parents) + 1), 0.5))
        nodes.append(Node(Variable(f"v{i}", ("no", "yes")), parents, cpd))
    return pgm.BayesianNetwork.of(nodes)


def by_dot(drawing):
    """Return the seconds that dot takes and its centres, or two Nones."""
    if not shutil.which("dot"):
        return None, None
    lines = ["digraph { nodesep=0.33; ranksep=0.64; splines=false; node [shape=box fixedsize=true]"]
    lines += [f"{i} [width={w} height={h}]" for i, (w, h) in enumerate(drawing.sizes / 72)]
    lines += [f"{source} -> {target}" for source, target in drawing.ends]
    source = "\n".join([*lines, "}"])
    try:
        time_taken, run = timed(
            subprocess.run,
            ["dot", "-Tplain"],
            input=source,
            capture_output=True,
            text=True,
            timeout=DOT_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        return None, None
    rows = [line.split()[2:4] for line in run.stdout.splitlines() if line.startswith("node")]
    return time_taken, 72 * np.array(rows, float)


def measure_large(shape):
    """Return a layout's seconds, longest hold on the interpreter, delay of Cancel, and overlaps."""

    model = large_network(shape)
    # As the window sets them.
    gc.disable()
    sys.setswitchinterval(0.0002)
    placed = []
    worker = threading.Thread(target=lambda: placed.append(with_positions(model)))
    ticks = [time.perf_counter()]
    worker.start()
    while worker.is_alive():
        worker.join(0.002)
        ticks.append(time.perf_counter())
    time_taken = ticks[-1] - ticks[0]
    monitor = Monitor()
    threading.Timer(time_taken / 3, monitor.cancel).start()

    def until_cancelled():
        with suppress(Cancelled):
            with_positions(model, monitor)

    delay = seconds(until_cancelled) - time_taken / 3
    drawing = project(placed[0])
    stall = max(after - before for before, after in pairwise(ticks))
    return time_taken, 1000 * stall, 1000 * delay, len(close_pairs(drawing.centres, drawing.sizes))


def large():
    """Lay out graphs of 10,000 nodes, each in a process of its own."""

    def row(shape):
        figures, peak = in_child(measure_large, shape)
        return shape, *figures, 1000 * peak, by_dot(project(large_network(shape)))[0]

    header = ("Graph", "s", "Longest stall, ms", "Cancel, ms", "Overlaps", "Peak MB", "dot, s")
    print_table(f"Laying out {NODES:,} nodes", header, map(row, SHAPES))


def _zoom_and_crossings(drawing, centres):
    if centres is None:
        return None, None
    starts, stops = centres[drawing.ends.T]
    zoom = quality.fitted_zoom(centres, drawing.sizes, quality.VIEW)
    return f"{zoom:.0%}", int(quality.crossings(starts, stops).sum()) // 2


def published():
    """Compare the zoom that fits a laptop's canvas, and the crossings of straight arcs."""

    def row(name):
        model = pgm.load(corpus() / "networks" / f"{name}.bif.gz")
        time_taken, placed = timed(with_positions, model)
        drawing = project(placed)
        ours = _zoom_and_crossings(drawing, drawing.centres)
        peer = _zoom_and_crossings(drawing, by_dot(drawing)[1])
        return name, len(model.nodes), time_taken, *ours, *peer

    header = ("Network", "Nodes", "s", "Zoom", "Crossings", "dot's zoom", "dot's crossings")
    names = ("asia", "alarm", "hepar2", "win95pts", "pathfinder", "andes", "pigs", "link", "munin")
    print_table("Laying out published networks", header, map(row, names))


PARTS = (large, published)
