"""The data behind the selected arc, or else the list of a learned network's arcs."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtWidgets import QWidget

from pgmstudio.controller.document import Selection
from pgmstudio.controller.tables import OpenTable
from pgmstudio.controller.workspace import Workspace
from pgmstudio.engine.analysis.arc_data import arc_data
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.formats import is_model_file
from pgmstudio.engine.learning.dataset.column_matching import match_columns
from pgmstudio.engine.model.diagram import ArcMark
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.arcs import ARC, ArcOptions, arcs_table, describe_arc
from pgmstudio.methods.provenance import is_learned_from
from pgmstudio.methods.results import ArcBlock, NoteBlock, Result
from pgmstudio.ui import prompts
from pgmstudio.ui.data.matching_dialog import MatchingDialog
from pgmstudio.ui.labels import labels_of
from pgmstudio.ui.panels.base import AskingPanel
from pgmstudio.ui.results.tables import BlockCells, ReadOnlyTable
from pgmstudio.ui.results.views import view_of
from pgmstudio.ui.widgets import (
    STRETCH,
    button,
    column,
    delete_widgets,
    label,
    row,
    scrolling,
)

_Arc = tuple[str, str]
_WORDS_WIDTH = 300


class ArcsPanel(AskingPanel):
    """Shows the result of the method ``arc`` for the selection, without taking the focus."""

    follows_findings = False
    #: Whether the selection has become an arc that there are data for, or has ceased to be one.
    wanted = Signal(bool)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.jobs)
        self._workspace = workspace
        self._wanted_for: _Arc | None = None
        #: The text and the view that are on show.
        self.text = ""
        self.view: QWidget | None = None
        self._layout = row(gap=0)
        self.setLayout(self._layout)

    @property
    def arc(self) -> _Arc | None:
        """The selected arc, if nothing else is selected with it."""
        if not self.document or self.document.model.is_temporal:
            return None
        selection = self.document.selection
        if len(selection.arcs) != 1 or selection.nodes:
            return None
        parent, child = selection.arcs[0]
        return (parent, child) if parent in self.document.model.node(child).parents else None

    def refresh(self) -> None:
        """Ask to be seen when an arc is selected in a learned network, or beside an open table."""
        arc = self.arc
        if arc and self.document and not (self.document.model.origin or self._workspace.tables):
            arc = None
        if self.document and arc != self._wanted_for:
            self._wanted_for = arc
            self.wanted.emit(arc is not None)
        super().refresh()

    def question(self, model: Network) -> partial[Result]:
        """Return the work of finding the arc's table, and of reading its two ends there."""
        tables = tuple(item.table for item in self._workspace.tables)
        return partial(_arc_result, model, self.arc, tables)

    def show_answer(self, answer: Result | StudioError | None) -> None:
        """Show the picture beside its sentences, or else what is needed for one."""
        delete_widgets(self._layout)
        self.text = ""
        self.view = None
        if answer is None or not self.document:
            return
        model = self.document.model
        if isinstance(answer, Result) and answer.blocks:
            self._show_result(answer)
        elif arc := self.arc:
            self._show_need(model, arc, answer if isinstance(answer, StudioError) else None)
        elif model.diagram.arcs:
            self._show_list(model)
        else:
            self._show_words([NoteBlock("Select an arc to see the data behind it.")])

    def _show_words(self, notes: list[NoteBlock], *others: QWidget) -> QWidget:
        self.text = " ".join(note.text for note in notes)
        lines = [label(notes[0].text, wrap=True)]
        for note in notes[1:]:
            lines.append(label(note.text, "warning" if note.warning else "muted", wrap=True))
        words = scrolling(column(*lines, row(*others, STRETCH), STRETCH, margin=8, gap=4))
        self._layout.addWidget(words)
        return words

    def _show_result(self, result: Result) -> None:
        enlarge = button("Open in a tab", self.open_in_tab, "link")
        self._show_words(result.of_kind(NoteBlock), enlarge).setFixedWidth(_WORDS_WIDTH)
        self.view = view_of(result.of_kind(ArcBlock)[0], self._workspace)
        assert self.view
        self._layout.addWidget(self.view, 1)

    def _show_need(self, model: Network, arc: _Arc, error: StudioError | None) -> None:
        parent, child = arc
        mark = model.diagram.arcs.get(arc, ArcMark())
        labels = labels_of(model)
        sentence = mark.describe(
            labels[parent], labels[child], labels.of(model.node(child).parents)
        )
        name = _source_name(model)
        need = f"To see the data behind it, open a table with the columns {parent} and {child}."
        if name:
            need = f"To see its data, open the table {name}, which the model was learned from."
        path = self._likely_file(name)
        opener = button(f"Open {path.name}" if path else "Open a table…", partial(self._open, path))
        buttons = [opener]
        if error and (item := self._open_table(model, arc)):
            buttons.insert(0, button("Match…", partial(self._match, model, item)))
        self._show_words([NoteBlock(sentence), NoteBlock(str(error or need))], *buttons)

    def _open_table(self, model: Network, arc: _Arc) -> OpenTable | None:
        items = {item.table: item for item in self._workspace.tables}
        table = _best_table(model, arc, tuple(items))
        return items[table] if table else None

    def _match(self, model: Network, item: OpenTable) -> None:
        MatchingDialog(self, model, item).run()
        self.refresh()

    def _show_list(self, model: Network) -> None:
        labels = labels_of(model)
        block = arcs_table(model)
        rows = []
        for ((parent, child), mark), cells in zip(
            model.diagram.ranked_arcs.items(), block.rows, strict=True
        ):
            ends = labels[parent], labels[child]
            rows.append((*ends, *cells[2:-1], mark.effect.meaning(*ends) if mark.effect else ""))
        table = ReadOnlyTable(BlockCells(replace(block, rows=rows)))
        table.clicked.connect(self._select_row)
        table.activated.connect(self._select_row)
        self.view = table
        self._layout.addWidget(table)

    def _select_row(self, index: QModelIndex) -> None:
        assert self.document
        labels = labels_of(self.document.model)
        parent, child = (labels.name_of(index.siblingAtColumn(end).data()) for end in (0, 1))
        self.document.select(Selection(arcs=((parent, child),)))

    def _likely_file(self, name: str) -> Path | None:
        """Return a table of this name from the model's folder or the recent files, if any."""
        assert self.document
        files = self._workspace.preferences.recent_files
        if self.document.path:
            files = [*sorted(self.document.path.parent.glob("*")), *files]
        named = (path for path in files if name in (path.stem, path.name))
        return next((path for path in named if path.is_file() and not is_model_file(path)), None)

    def _open(self, path: Path | None) -> None:
        """Open a table, and come back to the model."""
        document = self.document
        assert document
        workspace = self._workspace
        folder = document.path.parent if document.path else Path.cwd()
        filters = [f"Tables ({prompts.TABLE_PATTERNS})", "All files (*)"]
        path = path or prompts.file_to_open(self, "Open a table", folder, filters)

        def come_back(_: object) -> None:
            if document in workspace.items:
                workspace.present(document)

        if path:
            workspace.open(path, come_back)

    def open_in_tab(self) -> None:
        """Run the method, so that its picture and its numbers get a tab of their own."""
        arc = self.arc
        if self.document and arc and (item := self._open_table(self.document.model, arc)):
            self._workspace.run(ARC, ArcOptions(parent=arc[0], child=arc[1]), self.document, item)


def _source_name(model: Network) -> str:
    return model.origin.data[0].name if model.origin and model.origin.data else ""


def _best_table(model: Network, arc: _Arc, tables: tuple[Table, ...]) -> Table | None:
    """Return the table that the model was learned from, or else the last with both ends."""
    sourced = {name for name in arc if model.variable(name).source}
    fitting = []
    for table in reversed(tables):
        if is_learned_from(model, table):
            return table
        # A table that the user matched to another model is refused.
        with suppress(StudioError):
            if set(arc) - sourced <= match_columns(table, model.variables).keys():
                fitting.append(table)
    return max(fitting, key=lambda table: table.name == _source_name(model), default=None)


def _arc_result(
    model: Network, arc: _Arc | None, tables: tuple[Table, ...], monitor: Monitor
) -> Result:
    """Return what the method gives, which is empty if there is no arc or no table for it."""
    table = _best_table(model, arc, tables) if arc else None
    if not arc or not table:
        return Result([])
    return describe_arc(arc_data(model, table, *arc), model, table)
