import numpy as np
import pyqtgraph as pg

from pgmstudio.controller.method_runner import OpenResult
from pgmstudio.methods.effect_estimates import describe_estimate
from pgmstudio.methods.results import DotBlock
from pgmstudio.ui import theme
from pgmstudio.ui.plots.curves import CurvePlot
from pgmstudio.ui.plots.effects import DotPlot, MirrorPlot
from tests.support.confounded import confounded, estimated


def page_of(studio, found):
    studio.window.workspace.present(OpenResult(describe_estimate(found), "Effect"))
    return studio.window.page


def test_an_estimate_shows_its_subgroups_overlap_and_balance(studio):
    page = page_of(studio, estimated(confounded(np.random.default_rng(0)), by="x0"))
    assert [len(plot.block.labels) for plot in page.findChildren(DotPlot)] in ([4, 3], [3, 4])
    items = page.findChild(MirrorPlot).view.getPlotItem().items
    heights = [item.opts["height"].sum() for item in items if isinstance(item, pg.BarGraphItem)]
    assert np.allclose(heights, [1, -1])


def test_a_dose_shows_its_curve_in_a_band(studio):
    columns = confounded(np.random.default_rng(0))
    page = page_of(studio, estimated(columns | {"t": columns.pop("x1")}))
    items = page.findChild(CurvePlot).view.getPlotItem().items
    assert any(isinstance(item, pg.FillBetweenItem) for item in items)


def test_small_numbers_keep_their_scale_when_a_plot_is_drawn_again(qtbot):
    theme.apply("light")
    plot = DotPlot(DotBlock("Balance", "Difference", ["a"], {"After": np.array([0.2])}))
    qtbot.addWidget(plot)
    plot.draw()
    assert plot.view.getAxis("bottom").autoSIPrefixScale == 1


def test_an_interval_without_an_end_leaves_the_axis_finite_and_names_stay_text(qtbot):
    theme.apply("light")
    series = {"<b>Estimate</b>": np.array([2.0])}
    plot = DotPlot(DotBlock("Effects", "Change", ["a"], series, np.array([[1, np.inf]])))
    qtbot.addWidget(plot)
    low, high = plot.view.viewRange()[0]
    assert -1 < low < 0 < 2 < high < 3
    assert "<b>Estimate</b>" in plot.view.getPlotItem().titleLabel.item.toPlainText()
