"""Posteriors as a list: the watched variables or else all, and the selected ones."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QModelIndex, QSize
from PySide6.QtWidgets import (
    QHeaderView,
    QTableView,
)

from pgmstudio.controller.inference_request import NO_TABLES, Beliefs
from pgmstudio.controller.preferences import Preferences
from pgmstudio.controller.selection_edits import toggled
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.inference.answer import Answer
from pgmstudio.engine.model.evidence import Between
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable
from pgmstudio.methods.answer_formatting import MOMENTS, posterior_table
from pgmstudio.methods.number_figures import (
    density_of,
    exceedance_block,
    is_numeric,
)
from pgmstudio.methods.results import TableBlock
from pgmstudio.ui.canvas.status import Status, shows_histogram
from pgmstudio.ui.editors.finding_dialog import FindingDialog
from pgmstudio.ui.labels import labels_of
from pgmstudio.ui.panels.base import DocumentPanel
from pgmstudio.ui.panels.posterior_cells import (
    BAR_HEIGHT,
    HEADER_ORDERS,
    NAME_COLUMN,
    POSTERIOR_COLUMN,
    PRIOR_COLUMN,
    BarDelegate,
    PosteriorCells,
)
from pgmstudio.ui.panels.posterior_order import ORDERS, ordered_states, ordered_variables
from pgmstudio.ui.panels.tail_view import TailView
from pgmstudio.ui.widgets import SteadyChoice, column, inline_toolbar, label, row, tooltip

_ORDER_KEY = "posterior_order"
_NUMBER_PADDING = 16


def _line_labels(
    variable: Variable, states: Sequence[str], figures: Sequence[str]
) -> Sequence[str]:
    """Return the states and the figures. Figures come first where the states are many."""
    if shows_histogram(variable):
        return tuple(dict.fromkeys((*figures, *states)))
    return tuple(dict.fromkeys((*states, *figures)))


class PosteriorsPanel(DocumentPanel):
    """Each state's prior and posterior. Double-clicking a state observes it."""

    preferred_size = QSize(250, 300)

    def __init__(self) -> None:
        super().__init__()
        self.cells = PosteriorCells()
        self.table = QTableView(showGrid=False, wordWrap=False)
        self.table.setTabKeyNavigation(False)
        self.table.setModel(self.cells)
        self.table.setItemDelegate(BarDelegate(self))
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setMinimumSectionSize(1)
        self.table.verticalHeader().setDefaultSectionSize(
            self.fontMetrics().height() + 4 + BAR_HEIGHT
        )
        self.table.horizontalHeader().setSectionResizeMode(
            NAME_COLUMN, QHeaderView.ResizeMode.Stretch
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
            self.cells.answers[PRIOR_COLUMN],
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
                value = self.cells.figures(name, POSTERIOR_COLUMN).get(str(state))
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
            for position in (PRIOR_COLUMN, POSTERIOR_COLUMN):
                width = self.table.horizontalHeader().sectionSizeHint(position)
                self.table.setColumnWidth(position, width)
        cells.reading = self.tail.reading
        cells.known_figures = {}
        findings = cells.status.evidence
        cells.status = Status.of(self.document) if self.document else Status({}, {})
        cells.watched = model.watched if model else ()
        prior = beliefs.prior if beliefs else None
        cells.answers = {POSTERIOR_COLUMN: answer, PRIOR_COLUMN: prior}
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
            line = self.cells.index(self.cells.lines.index((selected[0], None)), NAME_COLUMN)
            self.table.scrollTo(line, QTableView.ScrollHint.PositionAtTop)
        self._followed = selected

    def _sort_by_column(self, position: int) -> None:
        """Sort by a column, or go back to the model's order if that is done already."""
        chosen = self.order.findData(HEADER_ORDERS[position])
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
        for position in (PRIOR_COLUMN, POSTERIOR_COLUMN):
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
