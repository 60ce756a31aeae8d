import threading

import numpy as np

import pgmstudio as pgm
from pgmstudio.engine.learning import em
from pgmstudio.methods.results import Curve, CurveBlock
from pgmstudio.ui.plots.curves import CurvePlot
from tests.support.networks import sample_model
from tests.support.qt import run_method


def test_stop_opens_the_best_graph_so_far(studio, tmp_path, held_search):
    studio.open_sample_of(sample_model("alarm"), tmp_path)
    studio.expect_choice("Learn")
    studio.press(studio.window.page.learn)
    (job,) = studio.window.workspace.jobs.active
    studio.wait_until(lambda: job.partial is not None)
    studio.press(studio.docks.jobs.rows[job].stop)
    held_search.set()
    studio.settle()
    assert studio.model.edges
    assert "told to stop" in studio.message


def test_em_shows_its_curve_while_it_runs(studio, tmp_path, monkeypatch):
    pgm.write_table(pgm.sample(sample_model("asia"), 400, blanks=0.3), tmp_path / "gappy.csv")
    studio.open(tmp_path / "gappy.csv")
    studio.open(pgm.SAMPLES / "asia.json")
    release = threading.Event()
    run_restarts = em.run_restarts

    def run_and_wait(*args, **options):
        result = run_restarts(*args, **options)
        release.wait()
        return result

    monkeypatch.setattr(em, "run_restarts", run_and_wait)
    # Or so short a run would report only its first point, which is not drawn.
    monkeypatch.setattr("pgmstudio.engine.core.monitor._SECONDS_BETWEEN_REPORTS", 0)
    try:
        studio.expect_choice("Fit")
        studio.window.commands["fit"].trigger()
        studio.wait_until(lambda: studio.docks.jobs.curve is not None)
        assert studio.window.workspace.jobs.active
        assert studio.docks.jobs.curve.isVisible()
    finally:
        release.set()
    studio.settle()
    assert "by EM" in studio.message
    assert studio.document.modified
    (curve,) = studio.window.workspace.items[-1].result.of_kind(CurveBlock)[0].curves
    assert len(curve.y) > 2
    assert (np.diff(curve.y) >= 0).all()
    for command, verb in (("impute", "Fill"), ("surprise", "Rank")):
        run_method(studio, command, verb)
        assert not any(column.missing for column in studio.window.page.opened.table.columns)


def test_a_curve_of_one_point_has_an_axis_around_it(qtbot):
    plot = CurvePlot(CurveBlock("", "Step", "Score", [Curve("", np.zeros(1), np.array([-900.0]))]))
    qtbot.addWidget(plot)
    plot.show()
    plot.grab()
    (left, right), (low, high) = plot.view.viewRange()
    assert -1 < left <= 0 < right < 2
    assert -1000 < low < -900 < high < -800
