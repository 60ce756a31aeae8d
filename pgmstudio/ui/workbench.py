"""What the menus act on: the tabs, the docks around them, and the status bar."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt, QUrl, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QTabBar, QTabWidget, QToolBar

from pgmstudio.controller.document import Document, Selection
from pgmstudio.controller.editable import Editable, StandaloneDocument, stamp_of
from pgmstudio.controller.file_watch import Watched
from pgmstudio.controller.method_runner import OpenResult
from pgmstudio.controller.tables import OpenTable
from pgmstudio.controller.workspace import RECOVERED, Item, Workspace
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import set_digits
from pgmstudio.engine.formats import is_evidence_file
from pgmstudio.engine.model.base import Problem
from pgmstudio.methods.catalogue import METHODS
from pgmstudio.methods.provenance import is_learned_from
from pgmstudio.methods.results import NoteBlock
from pgmstudio.ui import theme
from pgmstudio.ui.canvas.view import Canvas
from pgmstudio.ui.docks import Docks
from pgmstudio.ui.labels import labels_of
from pgmstudio.ui.pages.base import Page
from pgmstudio.ui.pages.data import DataPage
from pgmstudio.ui.pages.model import ModelPage
from pgmstudio.ui.pages.registry import page_for
from pgmstudio.ui.pages.result import ResultPage
from pgmstudio.ui.pages.welcome import WelcomePage
from pgmstudio.ui.search import NodeFinder
from pgmstudio.ui.status_bar import StatusBar
from pgmstudio.ui.widgets import Banner, column, holder, literal, tool_button, tooltip

_LEAST_CANVAS = QSize(400, 140)
_LEAST_FINDER_WIDTH = 130


class Workbench(QMainWindow):
    """Shows each item of a workspace in a tab. :class:`Window` adds the menus and the toolbar."""

    #: A button on a page asks for the command of this name.
    command_requested = Signal(str)
    #: The close button of this item's tab was pressed.
    close_requested = Signal(object)
    canvas_added = Signal(Canvas)
    #: Something changed that may enable or disable commands.
    refreshed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.workspace: Workspace = Workspace(self)
        self.preferences = self.workspace.preferences
        theme.apply(self.preferences.get("theme", "system"))
        self.pages: dict[Item, Page] = {}
        self.tabs = QTabWidget(movable=True)
        self.tabs.setUsesScrollButtons(True)
        self.welcome = WelcomePage(self.command_requested.emit, self.workspace)
        self._centre = QStackedWidget()
        self._centre.addWidget(self.welcome)
        self._centre.addWidget(self.tabs)
        #: For news of autosave and recovery, which must be seen whichever tab is in front.
        self.banner = Banner()
        self._middle = holder(column(self.banner, self._centre, gap=0))
        self.setCentralWidget(self._middle)
        self.finder = NodeFinder(
            lambda: labels_of(self.document.model if self.model_page else None)
        )
        # It is made before the docks, which record the window's original arrangement.
        self.toolbar = self._add_toolbar("Tools")
        self.toolbar.setIconSize(QSize(18, 18))
        # In a toolbar of its own, since a narrow window folds away the end of a toolbar.
        self._add_toolbar("Search").addWidget(self.finder)
        self.finder.setMinimumWidth(_LEAST_FINDER_WIDTH)
        self.status = StatusBar(self.workspace.jobs)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.resize(1366, 768)
        self.docks: Docks = Docks(self, self.workspace)
        self.docks.table.add_panes(self.workspace.jobs)
        restored = self.restoreGeometry(self.preferences.get("geometry", QByteArray()))
        #: The window's frame would not fit on this screen.
        self.wants_whole_screen = not restored and self.screen().availableSize().height() < 820
        self._connect_signals()
        self._page_changed()

    def _add_toolbar(self, name: str) -> QToolBar:
        toolbar = QToolBar(name, movable=False)
        toolbar.setObjectName(name)
        self.addToolBar(toolbar)
        return toolbar

    def _connect_signals(self) -> None:
        self.finder.chosen.connect(self._show_found)
        self.finder.left.connect(self._focus_page)
        self.docks.table.left.connect(self._focus_page)
        self.docks.variables.picked.connect(self.reveal)
        self.docks.problems.chosen.connect(self._show_problem)
        self.workspace.presented.connect(self._present)
        self.workspace.closed.connect(self._remove)
        self.workspace.watch.changed.connect(self._warn_of_changed_file)
        self.workspace.recovery.failed.connect(self._warn_of_autosave)
        self.workspace.jobs.failed.connect(self._show_failure)
        self.tabs.currentChanged.connect(self._page_changed)
        set_digits(self.preferences.digits)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.apply_preferences)

    @property
    def page(self) -> Page:
        """The page in front, or the welcome page if there are no tabs."""
        page = self.tabs.currentWidget()
        return page if isinstance(page, Page) else self.welcome

    @property
    def model_page(self) -> ModelPage | None:
        """The page in front, if it shows a network."""
        page = self.tabs.currentWidget()
        return page if isinstance(page, ModelPage) else None

    @property
    def canvas(self) -> Canvas:
        """The canvas in front. Use it only while a network is in front."""
        assert self.model_page
        return self.model_page.canvas

    @property
    def document(self) -> Document:
        """The network in front. Use it only while there is one."""
        return self.canvas.document

    @property
    def editable(self) -> Editable | None:
        """The model in front, of any kind."""
        item = self.page.item
        return item if isinstance(item, Editable) else None

    @property
    def reloadable(self) -> Watched | None:
        """The model or table in front, if it has a file of its own."""
        item = self.page.item
        return item if isinstance(item, Watched) and item.path else None

    def reload(self) -> None:
        """Read the file of the model or table in front again."""
        if item := self.reloadable:
            self.workspace.reload(item)

    def open(self, path: Path) -> None:
        """Open a file in a tab or, if it holds findings, enter them in the network in front."""
        if not is_evidence_file(path):
            self.workspace.open(path)
        elif not self.model_page:
            self._show_failure(f"{path.name} holds findings. Open its model first.")
        else:
            try:
                self.workspace.load_evidence(self.document, path)
            except StudioError as error:
                self._show_failure(str(error))

    def reveal(self, name: str) -> None:
        """Select a node, and bring it into view."""
        self.document.select(Selection((name,)))
        self.canvas.reveal(name)

    def finish_typing(self) -> None:
        """Commit a half-typed cell or name, so that a command sees it."""
        self.docks.table.finish_typing()
        self.page.finish_typing()

    def apply_preferences(self) -> None:
        """Apply the theme and the settings of the View menu."""
        theme.apply(self.preferences.get("theme", "system"))
        self.docks.strengths.set_active(self.preferences.get("arc_widths", False))
        for page in self.pages.values():
            if isinstance(page, ModelPage):
                page.canvas.snap = self.preferences.get("snap", False)
                page.canvas.ghosts = self.preferences.get("ghosts", False)
                page.canvas.minimap.enabled = self.preferences.get("minimap", True)
                page.canvas.viewport().update()

    def refresh(self) -> None:
        """Bring the titles and the status bar up to date."""
        for item, page in self.pages.items():
            self._retitle_tab(item, page)
        shown = self.page.item
        # Qt puts the mark of unsaved work in place of [*].
        self.setWindowTitle(
            f"{shown.name.replace('[*]', '')}[*] – PGM Studio" if shown else "PGM Studio[*]"
        )
        self.setWindowModified(bool(self.editable and self.editable.modified))
        self.finder.setEnabled(self.model_page is not None)
        self.status.contents.setText(self.page.size_text())
        self._show_zoom()
        self.status.show_inference(self.document if self.model_page else None)
        self.refreshed.emit()

    def _retitle_tab(self, item: Item, page: Page) -> None:
        title = self.fontMetrics().elidedText(item.name, Qt.TextElideMode.ElideMiddle, 260)
        if isinstance(item, Editable) and item.modified:
            title += " •"
        index = self.tabs.indexOf(page)
        self.tabs.setTabText(index, literal(title))
        self.tabs.setTabToolTip(index, tooltip(str(item.path or "")))

    def _show_zoom(self) -> None:
        self.status.zoom.setText(f"{self.canvas.zoom:.0%}" if self.model_page else "")

    def _make_page(self, item: Item) -> Page:
        run = self.command_requested.emit
        if isinstance(item, OpenTable):
            item.changed.connect(self.refresh)
            return DataPage(item, run, partial(self.workspace.reread, item))
        if isinstance(item, StandaloneDocument):
            item.history.indexChanged.connect(self.refresh)
            item.retitled.connect(self.refresh)
            return page_for(item, self.workspace, run)
        if isinstance(item, OpenResult):
            return ResultPage(item, item.result, self.workspace, run)
        assert isinstance(item, Document)
        page = ModelPage(item)
        self.canvas_added.emit(page.canvas)
        page.edited.requested.connect(partial(self._run_on_own_table, item))
        page.watch.selected.connect(self.docks.follow_selection)
        page.canvas.zoomed.connect(self._show_zoom)
        for signal in (
            item.history.indexChanged,
            item.selected,
            item.retitled,
            item.live.changed,
            page.canvas.tool_changed,
            page.canvas.focus_changed,
        ):
            signal.connect(self.refresh)
        return page

    def _run_on_own_table(self, document: Document, command: str) -> None:
        """Run a method on the table that a network was learned from, or else ask for a table."""
        method = METHODS[command]
        for item in self.workspace.tables:
            if is_learned_from(document.model, item.table):
                self.workspace.run(method, method.options(), document, item)
                return
        self.command_requested.emit(command)

    def _present(self, item: Item, notes: Sequence[NoteBlock]) -> None:
        self.finish_typing()
        shown = self.pages.get(item)
        is_stale = (
            isinstance(item, OpenResult)
            and isinstance(shown, ResultPage)
            and shown.result is not item.result
        )
        if shown is None or is_stale:
            page = self._make_page(item)
            self.pages[item] = page
            if isinstance(item, Editable):
                item.changed.connect(page.outdate_message)
            place = self.tabs.indexOf(shown) if shown else self.tabs.count()
            index = self.tabs.insertTab(place, page, theme.icon(page.symbol, "muted"), "")
            if shown:
                self.tabs.setCurrentWidget(page)
                self._drop_page(shown)
            close = tool_button("close", "Close", partial(self.close_requested.emit, item))
            close.setIconSize(QSize(12, 12))
            close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.tabs.tabBar().setTabButton(index, QTabBar.ButtonPosition.RightSide, close)
            self.apply_preferences()
        self.tabs.setCurrentWidget(self.pages[item])
        # What a method says of its work is worth reading later.
        self.pages[item].show_notes(notes, lasting=item in self.workspace.repeats)
        if any(note.text == RECOVERED for note in notes):
            self.pages[item].banner.add(RECOVERED, "warning")
        self.refresh()

    def _remove(self, item: Item) -> None:
        self._drop_page(self.pages.pop(item))

    def _drop_page(self, page: Page) -> None:
        self.tabs.removeTab(self.tabs.indexOf(page))
        page.deleteLater()

    def _page_changed(self) -> None:
        self.docks.table.finish_typing()
        self._centre.setCurrentWidget(self.tabs if self.tabs.count() else self.welcome)
        if not self.tabs.count():
            self.welcome.say("")
            self.welcome.show_recent(self.preferences.recent_files)
        # Left to itself, a large page in another tab would squeeze the panels beside a network.
        self._middle.setMinimumSize(_LEAST_CANVAS if self.model_page else QSize(0, 0))
        self.docks.follow(self.canvas if self.model_page else None)
        self.finder.clear()
        self.page.setFocus()
        self.refresh()

    def _show_found(self, name: str) -> None:
        self.reveal(name)
        if name in self.canvas.scene.index:
            self.canvas.centre_on(self.canvas.scene.box(name).center(), max(self.canvas.zoom, 0.8))

    def _focus_page(self) -> None:
        self.page.setFocus()

    def _warn_of_changed_file(self, item: Watched) -> None:
        changed = (
            f"Another program has changed {item.name}. Reload it with F5, or keep your version."
        )
        remedy = "Save to write it again" if isinstance(item, Editable) else "Export it to keep it"
        gone = f"{item.name} is no longer on the disk. {remedy}."
        banner = self.pages[item].banner
        banner.withdraw(changed)
        banner.withdraw(gone)
        stamp = stamp_of(item.path)
        if stamp == item.stamp:
            return
        banner.add(changed if stamp else gone, "warning")
        if stamp is None and isinstance(item, Editable):
            item.history.resetClean()

    def _warn_of_autosave(self, message: str) -> None:
        self.banner.add(message, "error")

    def _show_failure(self, message: str) -> None:
        self.page.say(message, "error")

    def _show_problem(self, problem: Problem) -> None:
        self.canvas.reveal(problem.variable)
        self.document.select(Selection.of_table(problem.potential or [problem.variable]))
        self.docks.table.show_later(problem.later)
        self.docks.bring_up("Table", focus=True)
        self.docks.table.grid.go_to(problem.row)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.docks.share_room()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        for url in filter(QUrl.isLocalFile, event.mimeData().urls()):
            self.open(Path(url.toLocalFile()))
        # As a copy, or a file manager that offered to move the file would delete it.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
