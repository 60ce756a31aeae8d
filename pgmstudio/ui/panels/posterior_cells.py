"""The text and the bars of the Posteriors panel's table."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QRect, Qt
from PySide6.QtGui import QFont, QPainter
from PySide6.QtWidgets import (
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from pgmstudio.engine.core.formatting import percent
from pgmstudio.engine.inference.answer import Answer
from pgmstudio.engine.model.evidence import Do
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable
from pgmstudio.methods.number_figures import (
    Reading,
    density_of,
    figure_text,
)
from pgmstudio.ui import theme
from pgmstudio.ui.canvas.status import Status
from pgmstudio.ui.editors.sheet_model import NO_INDEX, RIGHT, Index, Role
from pgmstudio.ui.labels import Labels
from pgmstudio.ui.panels.posterior_order import ORDERS
from pgmstudio.ui.widgets import tooltip

_TITLES = ("Variable", "Prior", "Now")
#: The order that a click on each column's header chooses.
HEADER_ORDERS = ("name", "change", "probability")
BAR_HEIGHT = 3
_STATE_INDENT = 14
NAME_COLUMN, PRIOR_COLUMN, POSTERIOR_COLUMN = range(3)


class PosteriorCells(QAbstractTableModel):
    """A line for each variable, followed by one for each of its states or moments."""

    def __init__(self) -> None:
        super().__init__()
        #: (variable, state); the state is ``None`` on the line that names the variable.
        self.lines: list[tuple[str, str | None]] = []
        self.variables: dict[str, Variable] = {}
        self.labels = Labels()
        self.watched: tuple[str, ...] = ()
        self.status = Status({}, {})
        self.nodes: Mapping[str, Node] = {}
        self.reading = Reading()
        #: The answer of each column of numbers.
        self.answers: dict[int, Answer | None] = {PRIOR_COLUMN: None}
        #: The figures that have been needed so far, by variable and column.
        self.known_figures: dict[tuple[str, int], dict[str, float]] = {}
        self._bold = QFont()
        self._bold.setWeight(QFont.Weight.DemiBold)

    def rowCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else len(self.lines)

    def columnCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else len(_TITLES)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Role.DisplayRole:
            return _TITLES[section]
        if role == Role.ToolTipRole:
            return f"Sort {ORDERS[HEADER_ORDERS[section]].lower()}"
        if role == Role.TextAlignmentRole:
            return RIGHT if section else Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
        return None

    def number(self, index: Index) -> float | None:
        """Return a cell's probability, or its moment, if it has one."""
        name, state = self.lines[index.row()]
        if state is None or index.column() == NAME_COLUMN:
            return None
        is_posterior = index.column() == POSTERIOR_COLUMN
        distributions = self.status.posteriors if is_posterior else self.status.priors
        distribution = distributions.get(name, {})
        if state in distribution:
            return distribution[state]
        return None if self.is_probability(index) else self.figures(name, index.column()).get(state)

    def figures(self, name: str, position: int) -> dict[str, float]:
        """Return a number's figures in one column, which are computed when first shown."""
        if (name, position) not in self.known_figures:
            node = self.nodes[name]
            answer = self.answers.get(position)
            density = density_of(node, answer) if answer else None
            figures = self.reading.figures(node, density) if density else {}
            self.known_figures[name, position] = figures
        return self.known_figures[name, position]

    def is_probability(self, index: Index) -> bool:
        """Return whether a cell is on the line of a state, rather than of a name or a moment."""
        name, state = self.lines[index.row()]
        return state in self.variables[name].positions

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return self._text(index)
        name, state = self.lines[index.row()]
        if role == Role.TextAlignmentRole and index.column() != NAME_COLUMN:
            return RIGHT
        if role == Role.ForegroundRole and (index.column() == PRIOR_COLUMN or self.status.stale):
            return theme.current().muted
        if role == Role.ToolTipRole:
            return tooltip(self._tip(self.variables[name], state))
        if state is None and role == Role.FontRole:
            return self._bold
        if state is None and role == Role.DecorationRole and index.column() == NAME_COLUMN:
            return theme.icon("eye-outline", "accent") if name in self.watched else None
        return None

    def _tip(self, variable: Variable, state: str | None) -> str:
        title = self.labels.in_full(variable.name)
        if state is None or (variable.states and state not in variable.positions):
            return title if state is None else f"{title}: {state}"
        if variable.continuous:
            return f"{title}: {state}\nDouble-click to enter a value or a range."
        lines = [f"{title} = {state}"]
        if variable.summaries:
            lines.append(f"Data: {variable.summaries[variable.positions[state]] or 'none'}")
        if reason := self.status.unanswered.get(variable.name):
            lines.append(f"No answer: {reason}")
        is_forced = isinstance(self.status.evidence.get(variable.name), Do)
        action = "change the intervention" if is_forced else "observe it"
        return "\n".join([*lines, f"Double-click to {action}."])

    def _text(self, index: Index) -> str:
        name, state = self.lines[index.row()]
        if index.column() == NAME_COLUMN:
            if self.reading.thresholds.get(name) and state == self.reading.labels(name)[-1]:
                # The threshold is in full in the box below, and the column is narrow.
                state = f"P(> {figure_text(self.reading.thresholds[name][0], 6)})"
            if state is None:
                return self.labels[name]
            variable = self.variables[name]
            if variable.state_titles and state in variable.positions:
                return variable.state_titles[variable.positions[state]] or state
            return state
        number = self.number(index)
        if number is None:
            return ""
        is_posterior = index.column() == POSTERIOR_COLUMN
        approximate = self.status.approximate if is_posterior else self.status.approximate_priors
        if self.is_probability(index):
            text = percent(number, not approximate)
        elif state and state.startswith("P("):
            text = figure_text(number, 4)
        else:
            text = figure_text(number, 4, self.figures(name, index.column()).get("deviation", 0))
        return f"≈{text}" if approximate else text


class BarDelegate(QStyledItemDelegate):
    """Paints the posterior as a bar under each state, clear of the numbers."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        cells = index.model()
        assert isinstance(cells, PosteriorCells)
        option = QStyleOptionViewItem(option)
        _, state = cells.lines[index.row()]
        if index.column() != NAME_COLUMN:
            if state is not None:
                super().paint(painter, option, index)
            return
        if state is None:
            # A variable's name has the whole line to itself.
            option.rect.setWidth(option.widget.width() - 12)
            super().paint(painter, option, index)
            return
        colours = theme.current()
        is_selected = option.state & QStyle.StateFlag.State_Selected
        if is_selected:
            painter.fillRect(option.rect, option.palette.highlight())
        option.rect.adjust(_STATE_INDENT - 3, 0, 0, -BAR_HEIGHT)
        super().paint(painter, option, index)
        probability = cells.number(cells.index(index.row(), POSTERIOR_COLUMN))
        if probability is not None and cells.is_probability(index):
            bar = QRect(_STATE_INDENT, option.rect.bottom(), option.rect.width() - 6, BAR_HEIGHT)
            painter.fillRect(bar, colours.track)
            bar.setWidth(round(bar.width() * probability))
            painter.fillRect(bar, colours.muted if cells.status.stale else colours.accent)
