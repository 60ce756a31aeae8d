"""A track over time: a variable's posterior, under what was observed."""

import html
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QComboBox, QScrollBar, QSpinBox, QWidget

from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.data.table import Column
from pgmstudio.engine.model.variable import Variable
from pgmstudio.engine.temporal.result import Track
from pgmstudio.ui import theme
from pgmstudio.ui.labels import Labels
from pgmstudio.ui.plots.base import PALETTE, Plot
from pgmstudio.ui.plots.heat import heat_image, label_ticks
from pgmstudio.ui.widgets import STRETCH, column, label, row, tooltip

#: The choices of how many steps are in view.
_SPANS = (20, 80, 400, 2000, 10_000)
#: Up to this many steps, each gets a dot and its observed symbol.
_MAX_MARKED_STEPS = 80
#: Past this many steps, lines are thin, which is much faster to draw.
_MAX_THICK_STEPS = 400
#: Where the best path and the observations lie, on the axis of probability.
_PATH_HEIGHT = -0.12
_SYMBOL_HEIGHT = 1.13
_NUMBER_HEIGHTS = (1.15, 1.75)
#: A normal variable is within this many standard deviations of its mean with probability 95%.
_DEVIATIONS_IN_BAND = 1.959964
_TICK_STEPS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
_MAX_TICKS = 20
_MAX_KEY_LENGTH = 24

#: A height on the vertical axis, and its label.
_Tick = tuple[float, str]


class TimelinePlot(Plot):
    """One variable's posterior over a stretch of steps. Its owner places the ``legend``."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Track, Variable, Ints, Floats] | None = None
        self.legend = label()
        self.legend.setTextFormat(Qt.TextFormat.RichText)
        self.legend.setMinimumWidth(1)

    def show_steps(self, track: Track, variable: Variable, steps: Ints, first: int) -> None:
        """Show these rows of a track. ``first`` is the row at which their sequence begins."""
        times = (steps - first + 1).astype(np.float64)
        self._shown = (track, variable, steps, times)
        self.draw()

    def draw(self) -> None:
        """Draw the posterior in the form that suits the variable, and shade predicted steps."""
        self.start("", "")
        if self._shown is None:
            return
        track, variable, steps, times = self._shown
        self.view.getAxis("bottom").setTickSpacing(levels=[(_tick_step(len(times)), 0)])
        predicted = times[~track.given[steps]]
        if len(predicted):
            span = (predicted[0] - 0.5, predicted[-1] + 0.5)
            region = pg.LinearRegionItem(
                span, brush=theme.current().track, pen=pg.mkPen(None), movable=False
            )
            region.setZValue(-10)
            self.view.addItem(region, ignoreBounds=True)
        # Each of these returns its entries for the legend.
        if variable.continuous:
            keys = self._draw_band(track, variable, steps, times)
        elif len(variable.states) > len(PALETTE) + 1:
            keys = self._draw_heat_map(track, variable, steps, times)
        else:
            keys = self._draw_lines(track, variable, steps, times)
        if len(predicted):
            keys.append("shaded: predicted")
        self.legend.setText(" &nbsp; ".join(keys))
        self.view.setXRange(times[0] - 0.5, times[-1] + 0.5, padding=0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        # How much of each symbol fits depends on the width.
        self.draw()

    def _draw_band(self, track: Track, variable: Variable, steps: Ints, times: Floats) -> list[str]:
        """Draw a continuous variable's mean and 95% band, and its observed values as dots."""
        colours = theme.current()
        mean, deviation = track.posteriors[variable.name][steps].T
        tint = QColor(colours.accent)
        tint.setAlpha(55)
        lower = pg.PlotCurveItem(times, mean - _DEVIATIONS_IN_BAND * deviation)
        upper = pg.PlotCurveItem(times, mean + _DEVIATIONS_IN_BAND * deviation)
        self.view.addItem(pg.FillBetweenItem(lower, upper, brush=tint))
        dots = _dot_style(colours.accent) if len(times) == 1 else {}
        self.view.plot(times, mean, pen=pg.mkPen(colours.accent, width=2), **dots)
        keys = [_legend_key(colours.accent, "mean and 95% band")]
        for observed in track.sequences.table.columns:
            if (observed.variable or observed.name) == variable.name:
                numbers = _numbers_at(observed, steps)
                self.view.plot(times, numbers, pen=None, **_dot_style(colours.text))
                keys.append(_legend_key(colours.text, "observed"))
        self.view.getAxis("left").setTicks(None)
        self.view.enableAutoRange(y=True)
        return keys

    def _draw_heat_map(
        self, track: Track, variable: Variable, steps: Ints, times: Floats
    ) -> list[str]:
        """Draw a row of shades for each state, for when there are more states than colours."""
        colours = theme.current()
        self.view.addItem(heat_image(track.posteriors[variable.name][steps].T, times[0], 1))
        keys = [_legend_key(colours.accent, "probability")]
        path = _best_path(track, variable, steps)
        if path is not None:
            decoded = path >= 0
            self.view.plot(times[decoded], path[decoded], pen=pg.mkPen(colours.warning, width=2))
            keys.append(_legend_key(colours.warning, "best path"))
        self.view.getAxis("left").setTicks(label_ticks(variable.states))
        self.view.setYRange(-0.5, len(variable.states) - 0.5, padding=0)
        return keys

    def _draw_lines(
        self, track: Track, variable: Variable, steps: Ints, times: Floats
    ) -> list[str]:
        """Draw a line for each state, with any best path below and the observations above."""
        colours = [theme.current().accent, *map(QColor, PALETTE)]
        path = _best_path(track, variable, steps)
        width = 2 if len(times) <= _MAX_THICK_STEPS else 1
        keys = []
        for state, probabilities in enumerate(track.posteriors[variable.name][steps].T):
            colour = colours[state]
            dots = _dot_style(colour) if len(times) <= _MAX_MARKED_STEPS else {}
            self.view.plot(times, probabilities, pen=pg.mkPen(colour, width=width), **dots)
            if path is not None and (path == state).any():
                self._draw_path_bars(times[path == state], colour)
            keys.append(_legend_key(colour, variable.states[state]))
        ticks: list[_Tick] = [(0.0, "0"), (0.5, "50%"), (1.0, "100%")]
        if path is not None:
            ticks.append((_PATH_HEIGHT, "Best path"))
            if observed := _observed_column(track):
                ticks += self._draw_observations(observed, steps, times)
        self.view.getAxis("left").setTicks([ticks])
        heights = [height for height, _ in ticks]
        self.view.setYRange(min(heights) - 0.1, max(heights) + 0.1, padding=0)
        return keys

    def _draw_path_bars(self, times: Floats, colour: QColor) -> None:
        bars = pg.BarGraphItem(
            x=times, width=1, y=_PATH_HEIGHT, height=0.09, brush=colour, pen=pg.mkPen(None)
        )
        self.view.addItem(bars)

    def _draw_observations(self, observed: Column, steps: Ints, times: Floats) -> list[_Tick]:
        """Draw the observations above the probabilities, and return their ticks for the axis."""
        colour = theme.current().text
        if observed.kind == "numeric":
            numbers = _numbers_at(observed, steps)
            if np.isfinite(numbers).any():
                low = np.nanmin(numbers)
                high = np.nanmax(numbers)
                heights = np.interp(numbers, (low, high), _NUMBER_HEIGHTS)
                self.view.plot(times, heights, pen=pg.mkPen(colour), connect="finite")
                return [(_NUMBER_HEIGHTS[0], f"{low:.3g}"), (_NUMBER_HEIGHTS[1], f"{high:.3g}")]
        if len(times) > _MAX_MARKED_STEPS:
            return []
        # Each symbol has an equal share of the pixels that the axis leaves.
        room = (self.width() - 90) // len(times) - 4
        metrics = self.fontMetrics()
        for step, time in zip(steps.tolist(), times.tolist(), strict=True):
            symbol = observed.cell(step) or ""
            fitting = metrics.elidedText(symbol, Qt.TextElideMode.ElideRight, room).strip("…")
            text = pg.TextItem(fitting or symbol[:1], colour, anchor=(0.5, 0.5))
            text.setPos(time, _SYMBOL_HEIGHT)
            self.view.addItem(text)
        return [(_SYMBOL_HEIGHT, observed.name[:14])]


def _best_path(track: Track, variable: Variable, steps: Ints) -> Ints | None:
    """Return the Viterbi path at these steps, if this is the hidden variable that it is of."""
    if track.path is None or variable is not track.variables[0]:
        return None
    return track.path[steps]


def _observed_column(track: Track) -> Column | None:
    for candidate in track.sequences.table.columns:
        if candidate.name == track.observed:
            return candidate
    return None


def _numbers_at(observed: Column, steps: Ints) -> Floats:
    # A missing cell is -1, which picks the NaN at the end.
    return np.append(observed.spelled_numbers, np.nan)[observed.cells[steps]]


def _tick_step(count: int) -> int:
    return next(step for step in _TICK_STEPS if count <= _MAX_TICKS * step)


def _dot_style(colour: QColor) -> dict[str, Any]:
    return {"symbol": "o", "symbolSize": 5, "symbolBrush": colour, "symbolPen": None}


def _legend_key(colour: QColor, text: str) -> str:
    return f'<span style="color:{colour.name()}">■</span> {html.escape(text[:_MAX_KEY_LENGTH])}'


class Timeline(QWidget):
    """The plot, with the choice of a variable, a sequence and a stretch of it."""

    def __init__(self, track: Track | None = None) -> None:
        super().__init__()
        self.track: Track | None = None
        self.plot = TimelinePlot()
        self.scroller = QScrollBar(Qt.Orientation.Horizontal)
        self.variable = QComboBox()
        self.span = QComboBox()
        self.sequence = QSpinBox(minimum=1)
        self.variable.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.sequence.setPrefix("Sequence ")
        self.span.addItems([f"{span:,} steps in view" for span in _SPANS])
        self.span.setCurrentIndex(1)
        #: An owner may add its own controls.
        self.controls = row(
            self.variable, self.sequence, self.span, self.plot.legend, STRETCH, margin=4
        )
        self.setLayout(column(self.controls, self.plot, self.scroller, gap=0))
        for signal in (
            self.variable.activated,
            self.span.activated,
            self.sequence.valueChanged,
            self.scroller.valueChanged,
        ):
            signal.connect(self._draw)
        self.show_track(track)
        if track is not None and not track.given.all():
            # A forecast lies at the end, and is what was asked for.
            self.scroller.setValue(self.scroller.maximum())

    def show_track(self, track: Track | None) -> None:
        """Show a track, or nothing. The chosen variable stays chosen if the track has it."""
        chosen = self.variable.currentData()
        self.track = track
        self.plot.setVisible(track is not None)
        if track is None:
            for widget in (self.variable, self.sequence, self.span, self.scroller):
                widget.hide()
            self.plot.legend.clear()
            return
        labels = Labels((variable.name, variable.title) for variable in track.variables)
        self.variable.clear()
        for name, text in labels.items():
            self.variable.addItem(text, name)
        self.variable.setCurrentText(
            labels[chosen if chosen in labels else _default_variable(track)]
        )
        self.variable.show()
        self.sequence.setMaximum(len(track.sequences.names))
        self.sequence.setVisible(len(track.sequences.names) > 1)
        self._draw()

    def _draw(self) -> None:
        track = self.track
        if track is None:
            return
        sequence = self.sequence.value() - 1
        span = _SPANS[self.span.currentIndex()]
        first, end = track.sequences.first[sequence : sequence + 2].tolist()
        self.sequence.setToolTip(tooltip(track.sequences.names[sequence]))
        self.scroller.setMaximum(max(end - first - span, 0))
        self.scroller.setPageStep(span)
        self.scroller.setVisible(end - first > span)
        self.span.setVisible(end - first > _SPANS[0])
        start = first + self.scroller.value()
        variable = track.variables[self.variable.currentIndex()]
        self.plot.show_steps(track, variable, np.arange(start, min(start + span, end)), first)


def _default_variable(track: Track) -> str:
    """Return what to show first: a reading that is forecast, or a hidden one with most states."""
    if track.forecast_errors:
        return track.forecast_errors[0].reading
    if track.path is not None:
        return track.variables[0].name
    observed = {
        candidate.name
        for candidate in track.sequences.table.columns
        if candidate.missing < len(candidate.cells)
    }
    return max(track.variables, key=lambda v: (v.name not in observed, len(v.states))).name
