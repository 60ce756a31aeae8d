"""Posteriors as a list: the watched variables or else all, and the selected ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QFont, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from pgmstudio.controller.inference_request import NO_TABLES, Beliefs
from pgmstudio.controller.preferences import Preferences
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
from pgmstudio.ui.labels import Labels, labels_of
from pgmstudio.ui.panels.base import DocumentPanel
from pgmstudio.ui.panels.posterior_order import ORDERS, ordered_states, ordered_variables
from pgmstudio.ui.panels.tail_view import TailView
from pgmstudio.ui.widgets import SteadyChoice, column, inline_toolbar, label, row, tooltip

_TITLES = ("Variable", "Prior", "Now")
#: The order that a click on each column's header chooses.
_HEADER_ORDERS = ("name", "change", "probability")
_ORDER_KEY = "posterior_order"
_BAR_HEIGHT = 3
_STATE_INDENT = 14
_NUMBER_PADDING = 16
_NAME_COLUMN, _PRIOR_COLUMN, _POSTERIOR_COLUMN = range(3)


def _line_labels(
    variable: Variable, states: Sequence[str], figures: Sequence[str]
) -> Sequence[str]:
    """Return the states and the figures. Figures come first where the states are many."""
    if shows_histogram(variable):
        return tuple(dict.fromkeys((*figures, *states)))
    return tuple(dict.fromkeys((*states, *figures)))


class _PosteriorCells(QAbstractTableModel):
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
        self.answers: dict[int, Answer | None] = {_PRIOR_COLUMN: None}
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
            return f"Sort {ORDERS[_HEADER_ORDERS[section]].lower()}"
        if role == Role.TextAlignmentRole:
            return RIGHT if section else Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
        return None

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
        if index.column() == _NAME_COLUMN:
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
        is_posterior = index.column() == _POSTERIOR_COLUMN
        approximate = self.status.approximate if is_posterior else self.status.approximate_priors
        if self.is_probability(index):
            text = percent(number, not approximate)
        elif state and state.startswith("P("):
            text = figure_text(number, 4)
        else:
            text = figure_text(number, 4, self.figures(name, index.column()).get("deviation", 0))
        return f"≈{text}" if approximate else text


class _BarDelegate(QStyledItemDelegate):
    """Paints the posterior as a bar under each state, clear of the numbers."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        cells = index.model()
        assert isinstance(cells, _PosteriorCells)
        option = QStyleOptionViewItem(option)
        _, state = cells.lines[index.row()]
        if index.column() != _NAME_COLUMN:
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
        option.rect.adjust(_STATE_INDENT - 3, 0, 0, -_BAR_HEIGHT)
        super().paint(painter, option, index)
        probability = cells.number(cells.index(index.row(), _POSTERIOR_COLUMN))
        if probability is not None and cells.is_probability(index):
            bar = QRect(_STATE_INDENT, option.rect.bottom(), option.rect.width() - 6, _BAR_HEIGHT)
            painter.fillRect(bar, colours.track)
            bar.setWidth(round(bar.width() * probability))
            painter.fillRect(bar, colours.muted if cells.status.stale else colours.accent)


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
        self.table.verticalHeader().setDefaultSectionSize(
            self.fontMetrics().height() + 4 + _BAR_HEIGHT
        )
        self.table.horizontalHeader().setSectionResizeMode(
            _NAME_COLUMN, QHeaderView.ResizeMode.Stretch
        )
        self.table.activated.connect(self._observe)
        self.table.horizontalHeader().setHighlightSections(False)
        self.table.horizontalHeader().sectionClicked.connect(self._sort_by_column)
        self.table.verticalScrollBar().valueChanged.connect(self._widen_number_columns)
        self.table.verticalScrollBar().rangeChanged.connect(self._widen_number_columns)
        self.order = SteadyChoice()
        self.order.setAccessibleName("Order of the posteriors")
        for order, text in ORDERS.items():
            self.order.addItem(text, order)
        self.order.setCurrentIndex(max(0, self.order.findData(Preferences().get(_ORDER_KEY, ""))))
        self.order.currentIndexChanged.connect(self._order_changed)
        # What the lines were made from, since making them takes time in a large network.
        self._listed: tuple[object, ...] = ()
        self._ranked: Beliefs | None = None
        self._numeric: set[str] = set()
        self._followed: tuple[str, ...] = ()
        self._listed_figures: dict[str, list[str]] = {}
        self._plotted: object = None
        self.tail = TailView()
        self.tail.changed.connect(self.refresh)
        self.quality = label(role="muted", wrap=True)
        self.quality.setContentsMargins(6, 2, 6, 2)
        self.tools = inline_toolbar()
        self.setLayout(
            column(
                self.tools, row(self.order, margin=3), self.table, self.tail, self.quality, gap=0
            )
        )
        self.setFocusProxy(self.table)

    def names(self) -> list[str]:
        """Return the variables to list: the watched and the selected, or all if none is watched."""
        if self.document is None or self.document.request.is_only_graph:
            return []
        model = self.document.model
        selected = self._selected()
        order = self.order.currentData()
        if model.watched:
            names = [*model.watched, *selected]
        else:
            names = [*selected, *model.nodes] if order == "model" else list(model.nodes)
        return ordered_variables(
            list(dict.fromkeys(names)),
            order,
            self.cells.labels,
            self.cells.status,
            self.cells.answers[_PRIOR_COLUMN],
        )

    def _selected(self) -> tuple[str, ...]:
        """Return the selected variables, but for those that a finding leaves nothing to show."""
        if self.document is None:
            return ()
        evidence = self.document.model.evidence
        return tuple(
            name
            for name in self.document.selection.nodes
            if name not in evidence or isinstance(evidence[name], Between)
        )

    def as_block(self) -> TableBlock:
        """Return what is listed, at full precision, to copy or export."""
        beliefs = self.document.live.current if self.document else None
        if beliefs is None:
            raise StudioError("The posteriors are still being computed.")
        if beliefs.answer is None:
            raise StudioError(beliefs.error)
        block = posterior_table(beliefs.answer)
        self.refresh()
        answered = {(row[0], row[1]): list(row) for row in block.rows}
        header = list(block.header)
        padding = [None] * (len(header) - 3)
        rows = []
        for name, state in self.cells.lines:
            if (name, state) in answered:
                rows.append(answered[name, state])
            elif state in self._listed_figures.get(name, ()):
                value = self.cells.figures(name, _POSTERIOR_COLUMN).get(str(state))
                if value is not None:
                    rows.append([name, state, value, *padding])
                    header[2] = "Value"
        if any(variable.title for variable in self.cells.variables.values()):
            header.append("Title")
            for cells in rows:
                cells.append(self.cells.variables[str(cells[0])].title)
        return replace(block, header=header, rows=rows)

    def refresh(self) -> None:
        """Show the latest numbers. The lines are reset only if they have changed."""
        model = self.document.model if self.document else None
        nodes = model.nodes if model else {}
        selected = self.document.selection.nodes if self.document else ()
        beliefs = self.document.live.beliefs if self.document else None
        answer = beliefs.answer if beliefs else None
        cells = self.cells
        if cells.nodes is not nodes:
            cells.nodes = nodes
            cells.labels = labels_of(model)
            self._numeric = {name for name, node in nodes.items() if is_numeric(node)}
            self._listed = ()
            for position in (_PRIOR_COLUMN, _POSTERIOR_COLUMN):
                width = self.table.horizontalHeader().sectionSizeHint(position)
                self.table.setColumnWidth(position, width)
        cells.reading = self.tail.reading
        cells.known_figures = {}
        findings = cells.status.evidence
        cells.status = Status.of(self.document) if self.document else Status({}, {})
        cells.watched = model.watched if model else ()
        prior = beliefs.prior if beliefs else None
        cells.answers = {_POSTERIOR_COLUMN: answer, _PRIOR_COLUMN: prior}
        self._listed_figures = {
            name: cells.reading.labels(name)
            for name in (*selected, *cells.watched)
            if name in self._numeric
        }
        self._list_lines(beliefs)
        self._follow_selection()
        if self._ranked and findings != cells.status.evidence:
            self.table.scrollToTop()
        self._widen_number_columns()
        plotted = next((nodes[name] for name in selected if name in self._numeric), None)
        self._show_tail(plotted, answer)
        error = answer.diagnostics.get("error") if answer else None
        note = "" if error is None else f"Approximate; estimated error {error:.1g}"
        if self.document and self.document.request.is_only_graph:
            note = NO_TABLES
        self.quality.setText(note)
        self.quality.setToolTip(tooltip(self.cells.status.caption))
        self.quality.setVisible(bool(note))
        self.table.viewport().update()

    def _list_lines(self, beliefs: Beliefs | None) -> None:
        cells = self.cells
        order = self.order.currentData()
        is_bare = not self.document or self.document.request.is_only_graph
        selected = self._selected() if order == "model" or cells.watched else ()
        # Only two of the orders rest on the numbers.
        numbers = beliefs if order in ("probability", "change") else None
        inputs = (order, is_bare, selected, cells.watched, self._listed_figures)
        if self._listed == inputs and self._ranked is numbers:
            return
        self._listed = inputs
        self._ranked = numbers
        variables = {name: cells.nodes[name].variable for name in self.names()}
        lines: list[tuple[str, str | None]] = []
        for name, variable in variables.items():
            lines.append((name, None))
            states = ordered_states(variable, order, cells.status) if numbers else variable.states
            if name in self._numeric:
                states = _line_labels(variable, states, self._listed_figures.get(name, MOMENTS))
            lines += [(name, state) for state in states]
        if lines == cells.lines:
            cells.variables = variables
        else:
            cells.beginResetModel()
            cells.variables = variables
            cells.lines = lines
            cells.endResetModel()

    def _follow_selection(self) -> None:
        """Scroll to a variable that has just been selected, wherever the order puts it."""
        selected = self._selected()
        if selected != self._followed and len(selected) == 1 and self.cells.lines:
            line = self.cells.index(self.cells.lines.index((selected[0], None)), _NAME_COLUMN)
            self.table.scrollTo(line, QTableView.ScrollHint.PositionAtTop)
        self._followed = selected

    def _sort_by_column(self, position: int) -> None:
        """Sort by a column, or go back to the model's order if that is done already."""
        chosen = self.order.findData(_HEADER_ORDERS[position])
        self.order.setCurrentIndex(0 if chosen == self.order.currentIndex() else chosen)

    def _order_changed(self) -> None:
        Preferences().set(_ORDER_KEY, self.order.currentData())
        self.refresh()
        self.table.scrollToTop()

    def _show_tail(self, node: Node | None, answer: Answer | None) -> None:
        """Plot the exceedance curve of the selected number, if there is one."""
        density = density_of(node, answer) if node and answer else None
        self.tail.setVisible(density is not None)
        if node and density and self._plotted != (node.variable, answer):
            self._plotted = (node.variable, answer)
            self.tail.show_curves(exceedance_block(node.variable.name, {"": density}))

    def _widen_number_columns(self) -> None:
        """Make room for the numbers in view. Columns do not shrink, so they do not jitter."""
        first = self.table.verticalScrollBar().value()
        count = self.table.height() // self.table.verticalHeader().defaultSectionSize() + 1
        lines = range(first, min(first + count, len(self.cells.lines)))
        for position in (_PRIOR_COLUMN, _POSTERIOR_COLUMN):
            texts = [self.cells.data(self.cells.index(line, position)) for line in lines]
            widest = max(map(self.fontMetrics().horizontalAdvance, texts), default=0)
            if widest + _NUMBER_PADDING > self.table.columnWidth(position):
                self.table.setColumnWidth(position, widest + _NUMBER_PADDING)

    def _observe(self, index: QModelIndex) -> None:
        if not self.document:
            return
        name, state = self.cells.lines[index.row()]
        if self.document.model.variable(name).continuous:
            FindingDialog(self, self.document, name).run()
        elif state is not None and self.cells.is_probability(index):
            self.document.apply(*toggled(self.document.model, name, state, exclude=False))
