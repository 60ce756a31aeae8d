"""The window: starting, and staying smooth on a thousand nodes.

Runs on the present display, or off screen if there is none. Painting is by the CPU either way.
"""

import gc
import os
import statistics
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.harness import SCRATCH, corpus, in_child, print_table, queries, seconds

#: A frame rate is the mean over this many frames.
FRAMES = 40


def in_new_application(function, *arguments, **environment):
    """Return the result of a function run in a process with no saved settings."""
    if not os.environ.get("DISPLAY") and not os.environ.get("WAYLAND_DISPLAY"):
        environment["QT_QPA_PLATFORM"] = "offscreen"
    # As Python does by default, keep the bytecode from one launch to the next.
    environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(SCRATCH / "bytecode")}
    home = str(SCRATCH / f"home-{time.time_ns()}")
    result, _ = in_child(function, *arguments, PGMSTUDIO_HOME=home, **environment)
    return result


class Bench:
    """The application as ``pgmstudio`` starts it, with a timer that measures stalls."""

    def __init__(self):
        gc.disable()
        from PySide6.QtCore import QTimer
        from PySide6.QtWidgets import QApplication

        from pgmstudio.ui.application import prepare

        self.application = QApplication([])
        self.window = prepare(self.application)
        self.window.show()
        self.application.processEvents()
        self.shown_at = time.time()
        self._ticks = []
        self._timer = QTimer(interval=2)
        self._timer.timeout.connect(lambda: self._ticks.append(time.perf_counter()))
        self._timer.start()

    def run_until(self, condition):
        """Run the event loop until ``condition()`` holds."""
        from PySide6.QtCore import QEventLoop

        while not condition():
            self.application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def open(self, path):
        """Open a model and paint it once."""
        self.window.workspace.open(Path(path))
        self.run_until(lambda: self.window.model_page)
        self.window.canvas.viewport().repaint()

    def settle(self):
        """Wait for the posteriors of the model in front."""
        self.run_until(lambda: self.window.document.live.settled)
        self.application.processEvents()

    def longest_stall(self, action):
        """Return the longest gap between the timer's ticks during an action, in milliseconds."""
        self._ticks = [time.perf_counter()]
        action()
        ticks = [*self._ticks, time.perf_counter()]
        return 1000 * max(after - before for before, after in pairwise(ticks))

    def frame_rate(self, step):
        """Return the frames a second of calling ``step(frame)`` and painting the canvas."""

        def frame(number):
            step(number)
            self.window.canvas.viewport().repaint()

        return 1 / statistics.mean(seconds(frame, number) for number in range(FRAMES))

    def finish(self):
        """Stop the background work, so that the process can exit."""
        from pgmstudio.controller.workers import Worker

        self.window.workspace.shut_down()
        Worker.stop_all(60)


def measure_launch(started):
    """Return the seconds from ``started`` to each stage of a launch, and the longest stall."""
    from pgmstudio.engine.core.resources import SAMPLES

    bench = Bench()
    bench.open(SAMPLES / "alarm.json")
    drawn_at = time.time()
    stall = bench.longest_stall(bench.settle)
    answered_at = time.time()
    bench.finish()
    return bench.shown_at - started, drawn_at - started, answered_at - started, stall


def launch():
    """Time a launch up to the posteriors of ALARM, with warm caches and with no compiled kernel."""

    def run(**environment):
        return in_new_application(measure_launch, time.time(), **environment)

    # This run fills the caches.
    run()
    warm_runs = [run() for _ in range(5)]
    warm = [statistics.median(values) for values in zip(*warm_runs, strict=True)]
    first = run(NUMBA_CACHE_DIR=str(SCRATCH / "empty-cache"))
    header = ["Launch", "Window, s", "ALARM drawn, s", "Posteriors, s", "Longest stall, ms"]
    print_table("Launch", header, [("Warm caches", *warm), ("First ever", *first)])


def measure_munin():
    """Return the rows of :func:`munin`."""
    from PySide6.QtCore import QPointF

    from pgmstudio.engine.core.resources import SAMPLES

    bench = Bench()
    bench.open(SAMPLES / "asia.json")
    bench.settle()
    bench.window.workspace.close(bench.window.document)
    opening = seconds(bench.open, corpus() / "networks" / "munin.bif.gz")
    rows = [("Open and lay out, s", opening)]
    bench.settle()
    canvas = bench.window.canvas
    findings = [item for query in queries("munin") for item in query["evidence"].items()]

    def pan_and_return(frame):
        canvas.pan(QPointF(9 if frame < FRAMES // 2 else -9, 0))

    def zoom_and_return(frame):
        canvas.zoom_by(1.01 if frame < FRAMES // 2 else 1 / 1.01)

    def enter_and_retract():
        for name, state in findings:
            for _ in range(2):
                canvas.toggle_state(name, state)
                bench.settle()

    stalls = []
    for zoom in (canvas.zoom, 0.12, 0.23, 0.35, 0.57, 1.0):
        canvas.centre_on(canvas.scene.bounds.center(), zoom)
        slower = min(bench.frame_rate(pan_and_return), bench.frame_rate(zoom_and_return))
        rows.append((f"Frames a second at {zoom:.0%}, the slower of pan and zoom", slower))
        stalls.append(bench.longest_stall(enter_and_retract))
    changes = 2 * len(findings) * len(stalls)
    rows.append((f"Longest stall in {changes} changes of evidence, ms", max(stalls)))
    bench.finish()
    return rows


def munin():
    """Measure opening, frame rates and stalls with a network of 1,041 nodes on the canvas."""
    rows = in_new_application(measure_munin)
    print_table("munin (1,041 nodes) in the window", ["Measure", "Value"], rows)


def measure_long_table():
    """Return the rows of :func:`long_table`."""
    import pgmstudio as pgm
    from pgmstudio.controller.document import Document, Selection

    bench = Bench()
    model = pgm.edits.add_variable(pgm.BayesianNetwork(), "Y", position=(0, 0))
    for i in range(5):
        model = pgm.edits.add_variable(model, f"x{i}", list("0123456789"), (200 * i, -300))
        model = pgm.edits.add_arc(model, f"x{i}", "Y")
    bench.window.workspace.present(Document(model, "long"))
    bench.settle()
    editor = bench.window.docks.table
    grid = editor.grid

    def milliseconds(action, *arguments):
        def act_and_paint():
            action(*arguments)
            grid.viewport().repaint()
            bench.application.processEvents()

        return 1000 * seconds(act_and_paint)

    showing = milliseconds(bench.window.document.select, Selection(("Y",)))
    jumps = [milliseconds(grid.go_to, row) for row in range(0, 100_000, 2500)]
    entries = [milliseconds(grid.cells.typed.emit, row, 0, "0.3") for row in range(20)]
    rows = [
        ("Show the table, ms", showing),
        ("Jump by 2,500 rows, ms", statistics.mean(jumps)),
        ("Type a number, ms", statistics.mean(entries)),
        ("Select all, ms", milliseconds(grid.selectAll)),
        ("Make all rows uniform, ms", milliseconds(editor.use, "Uniform")),
    ]
    bench.finish()
    return rows


def long_table():
    """Time showing, scrolling and editing a CPD of 100,000 rows."""
    rows = in_new_application(measure_long_table)
    print_table("A table of 100,000 rows", ["Measure", "Value"], rows)


def measure_large_edits():
    """Return the rows of :func:`large_edits`."""
    import numpy as np

    import pgmstudio as pgm
    from pgmstudio.controller.document import Document
    from pgmstudio.engine.model.bare_graph import blank_nodes

    bench = Bench()
    window = bench.window
    rows = []

    def measure(title, command):
        def act():
            window.commands[command].trigger()
            bench.settle()

        started = time.perf_counter()
        stall = bench.longest_stall(act)
        rows.append((title, time.perf_counter() - started, stall))

    def show(model, path=None):
        window.workspace.present(Document(model, "large", path))
        bench.settle()

    names = [f"x{i}" for i in range(10_000)]
    parents = {name: names[max(i - 2, 0) : i] for i, name in enumerate(names)}
    chain = pgm.BayesianNetwork.of(blank_nodes(parents))
    show(
        pgm.edits.move(chain, {n: (200 * (i % 100), 120 * (i // 100)) for i, n in enumerate(names)})
    )
    measure("Select 10,000 nodes", "select_all")
    measure("Copy them", "copy")
    show(pgm.BayesianNetwork())
    measure("Paste them", "paste")

    wide = pgm.edits.add_variable(pgm.BayesianNetwork(), "Y", position=(0, 0))
    for i, name in enumerate(names[:20]):
        wide = pgm.edits.add_variable(wide, name, position=(200 * i, -300))
        wide = pgm.edits.add_arc(wide, name, "Y")
    wide = pgm.edits.set_table(wide, "Y", np.random.default_rng(0).dirichlet([1, 1], 2**20))
    SCRATCH.mkdir(exist_ok=True)
    show(wide, SCRATCH / f"wide-{time.time_ns()}.json")
    measure("Save a node with 20 parents", "save")
    window.document.path.unlink()
    bench.application.clipboard().clear()
    bench.finish()
    return rows


def large_edits():
    """Time the clipboard and saving on large models, with the longest wait between repaints."""
    rows = in_new_application(measure_large_edits)
    print_table("Large edits", ["Action", "Seconds", "Longest stall, ms"], rows)


PARTS = (launch, munin, long_table, large_edits)
