"""Posteriors as a list: the watched variables or else all, and the selected ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt
from PySide6.QtGui import QFont, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from pgmstudio.controller.inference_request import NO_TABLES
from pgmstudio.controller.selection_edits import toggled
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import percent
from pgmstudio.engine.inference.answer import Answer
from pgmstudio.engine.model.evidence import Between, Do
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable
from pgmstudio.methods.answer_formatting import MOMENTS, posterior_table
from pgmstudio.methods.number_figures import (
    Reading,
    density_of,
    exceedance_block,
    figure_text,
    is_numeric,
)
from pgmstudio.methods.results import TableBlock
from pgmstudio.ui import theme
from pgmstudio.ui.canvas.status import Status, shows_histogram
from pgmstudio.ui.editors.finding_dialog import FindingDialog
from pgmstudio.ui.editors.sheet_model import NO_INDEX, RIGHT, Index, Role
from pgmstudio.ui.panels.base import DocumentPanel
from pgmstudio.ui.panels.tail_view import TailView
from pgmstudio.ui.widgets import column, inline_toolbar, label, tooltip

_TITLES = ("", "Prior", "Now")
_NAME_COLUMN, _PRIOR_COLUMN, _POSTERIOR_COLUMN = range(3)
#: An approximation is not precise enough to claim that it is near these ends, but not at them.
_APPROXIMATE_ENDS = {"<0.1%": "0%", ">99.9%": "100%"}


def _line_labels(variable: Variable, figures: Sequence[str]) -> tuple[str, ...]:
    """Return the states and the figures. Figures come first where the states are many."""
    if shows_histogram(variable):
        return tuple(dict.fromkeys((*figures, *variable.states)))
    return tuple(dict.fromkeys((*variable.states, *figures)))


class _PosteriorCells(QAbstractTableModel):
    """A line for each variable, followed by one for each of its states or moments."""

    def __init__(self) -> None:
        super().__init__()
        #: (variable, state); the state is ``None`` on the line that names the variable.
        self.lines: list[tuple[str, str | None]] = []
        self.variables: dict[str, Variable] = {}
        self.watched: tuple[str, ...] = ()
        self.status = Status({}, {})
        self.nodes: Mapping[str, Node] = {}
        self.reading = Reading()
        #: The answer of each column of numbers.
        self.answers: dict[int, Answer | None] = {}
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
        return RIGHT if role == Role.TextAlignmentRole else None

    def number(self, index: Index) -> float | None:
        """Return a cell's probability, or its moment, if it has one."""
        name, state = self.lines[index.row()]
        if state is None or index.column() == _NAME_COLUMN:
            return None
        is_posterior = index.column() == _POSTERIOR_COLUMN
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
        if role == Role.TextAlignmentRole and index.column() != _NAME_COLUMN:
            return RIGHT
        if role == Role.ForegroundRole and (index.column() == _PRIOR_COLUMN or self.status.stale):
            return theme.current().muted
        if role == Role.ToolTipRole:
            return tooltip(self._tip(self.variables[name], state))
        if state is None and role == Role.FontRole:
            return self._bold
        if state is None and role == Role.DecorationRole and index.column() == _NAME_COLUMN:
            return theme.icon("eye-outline", "accent") if name in self.watched else None
        return None

    def _tip(self, variable: Variable, state: str | None) -> str:
        if state is None or (variable.states and state not in variable.positions):
            return variable.name if state is None else f"{variable.name}: {state}"
        if variable.continuous:
            return f"{variable.name}: {state}\nDouble-click to enter a value or a range."
        lines = [f"{variable.name} = {state}"]
        if variable.summaries:
            lines.append(f"Data: {variable.summaries[variable.positions[state]] or 'none'}")
        if reason := self.status.unanswered.get(variable.name):
            lines.append(f"No answer: {reason}")
        is_forced = isinstance(self.status.evidence.get(variable.name), Do)
        action = "change the intervention" if is_forced else "observe it"
        return "\n".join([*lines, f"Double-click to {action}."])

    def _text(self, index: Index) -> str:
        name, state = self.lines[index.row()]
        if index.column() == _NAME_COLUMN:
            if self.reading.thresholds.get(name) and state == self.reading.labels(name)[-1]:
                # The threshold is in full in the box below, and the column is narrow.
                state = f"P(> {figure_text(self.reading.thresholds[name][0], 6)})"
            return name if state is None else f"   {state}"
        number = self.number(index)
        if number is None:
            return ""
        text = percent(number) if self.is_probability(index) else figure_text(number, 4)
        is_posterior = index.column() == _POSTERIOR_COLUMN
        approximate = self.status.approximate if is_posterior else self.status.approximate_priors
        return f"≈{_APPROXIMATE_ENDS.get(text, text)}" if approximate else text


class _BarDelegate(QStyledItemDelegate):
    """Paints a bar behind each posterior probability."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        cells = index.model()
        assert isinstance(cells, _PosteriorCells)
        option = QStyleOptionViewItem(option)
        _, state = cells.lines[index.row()]
        has_bar = index.column() == _POSTERIOR_COLUMN and cells.is_probability(index)
        if state is None:
            # A variable's name has the whole line to itself.
            if index.column() != _NAME_COLUMN:
                return
            option.rect.setWidth(option.widget.width() - 12)
        elif has_bar and (probability := cells.number(index)):
            bar = option.rect.adjusted(0, 2, 0, -2)
            bar.setWidth(round(bar.width() * probability))
            colours = theme.current()
            painter.fillRect(bar, theme.mix(colours.surface, colours.accent, 0.3))
        super().paint(painter, option, index)


class PosteriorsPanel(DocumentPanel):
    """Each state's prior and posterior. Double-clicking a state observes it."""

    preferred_size = QSize(250, 300)

    def __init__(self) -> None:
        super().__init__()
        self.cells = _PosteriorCells()
        self.table = QTableView(showGrid=False, wordWrap=False)
        self.table.setTabKeyNavigation(False)
        self.table.setModel(self.cells)
        self.table.setItemDelegate(_BarDelegate(self))
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setMinimumSectionSize(1)
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.table.horizontalHeader().setSectionResizeMode(
            _NAME_COLUMN, QHeaderView.ResizeMode.Stretch
        )
        self.table.activated.connect(self._observe)
        # What the lines were made from, since making them takes time in a large network.
        self._listed_nodes: object = None
        self._listed_names: list[str] = []
        self._listed_figures: dict[str, list[str]] = {}
        self._plotted: object = None
        self.tail = TailView()
        self.tail.changed.connect(self.refresh)
        self.quality = label(role="muted", wrap=True)
        self.quality.setContentsMargins(6, 2, 6, 2)
        self._fit_number_columns()
        self.tools = inline_toolbar()
        self.setLayout(column(self.tools, self.table, self.tail, self.quality, gap=0))
        self.setFocusProxy(self.table)

    def names(self) -> list[str]:
        """Return the variables to list: the watched and the selected, or all if none is watched."""
        if self.document is None or self.document.request.is_only_graph:
            return []
        model = self.document.model
        selected = [
            name
            for name in self.document.selection.nodes
            if name not in model.evidence or isinstance(model.evidence[name], Between)
        ]
        names = [*model.watched, *selected] if model.watched else [*selected, *model.nodes]
        return list(dict.fromkeys(names))

    def as_block(self) -> TableBlock:
        """Return what is listed, at full precision, to copy or export."""
        beliefs = self.document.live.current if self.document else None
        if beliefs is None:
            raise StudioError("The posteriors are still being computed.")
        if beliefs.answer is None:
            raise StudioError(beliefs.error)
        block = posterior_table(beliefs.answer)
        names = set(self.names())
        rows = [row for row in block.rows if row[0] in names]
        listed = {(row[0], row[1]) for row in rows}
        padding = [None] * (len(block.header) - 3)
        for name, labels in self._listed_figures.items():
            for figure, value in self.cells.figures(name, _POSTERIOR_COLUMN).items():
                if figure in labels and (name, figure) not in listed:
                    rows.append([name, figure, value, *padding])
        header = list(block.header)
        if len(rows) > len(listed):
            header[2] = "Value"
        return replace(block, header=header, rows=rows)

    def refresh(self) -> None:
        """Show the latest numbers. The lines are reset only if they have changed."""
        nodes = self.document.model.nodes if self.document else {}
        names = self.names()
        reading = self.tail.reading
        selected = self.document.selection.nodes if self.document else ()
        watched = self.document.model.watched if self.document else ()
        listed = set(names)
        figures = {
            name: reading.labels(name)
            for name in (*selected, *watched)
            if name in listed and name in nodes and is_numeric(nodes[name])
        }
        self.cells.nodes = nodes
        self.cells.reading = reading
        self.cells.known_figures = {}
        is_listed = (self._listed_names, self._listed_figures) == (names, figures)
        if self._listed_nodes is not nodes or not is_listed:
            self._listed_figures = figures
            self._listed_nodes = nodes
            self._listed_names = names
            variables = {name: nodes[name].variable for name in names}
            lines: list[tuple[str, str | None]] = []
            for name, variable in variables.items():
                lines.append((name, None))
                labels = figures.get(name, MOMENTS if is_numeric(nodes[name]) else ())
                lines += [(name, state) for state in _line_labels(variable, labels)]
            if lines == self.cells.lines:
                self.cells.variables = variables
            else:
                self.cells.beginResetModel()
                self.cells.variables = variables
                self.cells.lines = lines
                self.cells.endResetModel()
            self._fit_number_columns()
        if self.document:
            self.cells.status = Status.of(self.document)
            self.cells.watched = self.document.model.watched
        beliefs = self.document.live.beliefs if self.document else None
        answer = beliefs.answer if beliefs else None
        prior = beliefs.prior if beliefs else None
        self.cells.answers = {_POSTERIOR_COLUMN: answer, _PRIOR_COLUMN: prior}
        self._show_tail(next((nodes[name] for name in selected if name in figures), None), answer)
        error = answer.diagnostics.get("error") if answer else None
        note = "" if error is None else f"Approximate; estimated error {error:.1g}"
        if self.document and self.document.request.is_only_graph:
            note = NO_TABLES
        self.quality.setText(note)
        self.quality.setToolTip(tooltip(self.cells.status.caption))
        self.quality.setVisible(bool(note))
        self.table.viewport().update()

    def _show_tail(self, node: Node | None, answer: Answer | None) -> None:
        """Plot the exceedance curve of the selected number, if there is one."""
        density = density_of(node, answer) if node and answer else None
        self.tail.setVisible(density is not None)
        if node and density and self._plotted != (node.variable, answer):
            self._plotted = (node.variable, answer)
            self.tail.show_curves(exceedance_block(node.variable.name, {"": density}))

    def _fit_number_columns(self) -> None:
        """Make room for a probability, and for means of the size that the variables have."""
        texts = [">99.9%"]
        if self._listed_figures:
            texts.append("≈0.08888")
        for variable in self.cells.variables.values():
            if variable.continuous:
                texts.append("≈-888.8k")
            texts += [f"{summary.mean:.4g}" for summary in variable.summaries if summary]
        width = self.fontMetrics().horizontalAdvance(max(texts, key=len)) + 14
        for position in (_PRIOR_COLUMN, _POSTERIOR_COLUMN):
            self.table.setColumnWidth(position, width)

    def _observe(self, index: QModelIndex) -> None:
        if not self.document:
            return
        name, state = self.cells.lines[index.row()]
        if self.document.model.variable(name).continuous:
            FindingDialog(self, self.document, name).run()
        elif state is not None and self.cells.is_probability(index):
            self.document.apply(*toggled(self.document.model, name, state, exclude=False))
