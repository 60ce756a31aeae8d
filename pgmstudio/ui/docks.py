"""The panels around the tabs, and when each is on show."""

from functools import partial
from weakref import WeakKeyDictionary, WeakSet

from PySide6.QtCore import QByteArray, QPointF, Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QWidget

from pgmstudio.controller.document import Document
from pgmstudio.controller.workspace import Workspace
from pgmstudio.ui.canvas.view import Canvas
from pgmstudio.ui.editors.cpd_editor import CpdEditor
from pgmstudio.ui.panel_bar import PanelBar
from pgmstudio.ui.panels.arc_strengths import ArcStrengths
from pgmstudio.ui.panels.arcs import ArcsPanel
from pgmstudio.ui.panels.base import AskingPanel, DocumentPanel
from pgmstudio.ui.panels.causes import CausesPanel
from pgmstudio.ui.panels.diagnosis import DiagnosisPanel
from pgmstudio.ui.panels.evidence import EvidencePanel
from pgmstudio.ui.panels.independence import IndependencePanel
from pgmstudio.ui.panels.jobs import JobsPanel
from pgmstudio.ui.panels.posteriors import PosteriorsPanel
from pgmstudio.ui.panels.problems import ProblemsPanel
from pgmstudio.ui.panels.timeline import TimelinePanel
from pgmstudio.ui.panels.variables import VariablesPanel

_Area = Qt.DockWidgetArea
_LEFT = ("Variables",)
_RIGHT = ("Evidence", "Posteriors")
_SIDES = (*_LEFT, *_RIGHT)
#: These share one dock, which shows one of them or is closed.
_BOTTOM = ("Table", "Problems", "Independence", "Causes", "Diagnosis", "Jobs", "Arcs", "Timeline")
#: The panels that every network has.
TITLES = tuple(title for title in (*_SIDES, *_BOTTOM) if title != "Timeline")
#: Nodes are selected for these panels, so a selection does not replace them by the table.
_PICKING = ("Independence", "Causes")
#: These come up for a selection or a job, and go with it.
_PASSING = ("Table", "Arcs", "Jobs")

#: A side panel that the user has not asked for must leave the canvas this share of the window.
_CANVAS_SHARE = 0.6
#: The pixels that the bars and a line of message take from the canvas's width and height.
_FRAME_WIDTH = 16
_FRAME_HEIGHT = 178
#: With more variables than this, a list helps to find one.
_MANY_VARIABLES = 30
#: Pixels between an uncovered node and the panel.
_CLEARANCE = 16
_LEAST_BOTTOM_WIDTH = 400
_BOTTOM_HEIGHT = 196
#: The pixels that the Evidence panel needs around its findings, and for each of them.
_EVIDENCE_HEIGHT = 140
_FINDING_HEIGHT = 24
_MOST_EVIDENCE_SHARE = 0.45


class Docks:
    """The window's panels. Each takes room only if it has something to show or is asked for."""

    def __init__(self, window: QMainWindow, workspace: Workspace) -> None:
        jobs = workspace.jobs
        self._window = window
        self._queue = jobs
        self._preferences = workspace.preferences
        self.variables = VariablesPanel()
        self.evidence = EvidencePanel()
        self.posteriors = PosteriorsPanel()
        self.table = CpdEditor()
        self.problems = ProblemsPanel()
        self.jobs = JobsPanel(jobs)
        self.independence = IndependencePanel(jobs)
        self.causes = CausesPanel(jobs)
        self.diagnosis = DiagnosisPanel(jobs)
        self.arcs = ArcsPanel(workspace)
        self.timeline = TimelinePanel(jobs)
        self.strengths = ArcStrengths(jobs)
        self.strengths.setParent(window)
        self.strengths.hide()

        self._panels: dict[str, QWidget] = {
            title: getattr(self, title.lower()) for title in (*_SIDES, *_BOTTOM)
        }

        self._canvas: Canvas | None = None
        #: The side panels that the user has opened or closed. The others follow the room there is.
        self._chosen: dict[str, bool] = {}
        #: The bottom panel that the user has opened by its tab, which new documents begin with.
        self._pinned = ""
        #: For each document, the bottom panel that shows while no passing one does.
        self._resting: WeakKeyDictionary[Document, str] = WeakKeyDictionary()
        #: The documents in other tabs that were left with the panel of their selection open.
        self._left_open: WeakSet[Document] = WeakSet()
        #: The bottom panel on show, if any.
        self.front = ""
        #: The height at which the bottom dock opens, which is the one that it was closed at.
        self._bottom_height = self._preferences.get("panels/height", _BOTTOM_HEIGHT)
        self._findings = 0
        self._was_working = False
        self._arc_is_wanted = False

        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        self._sides = {title: self._add_side(title) for title in _SIDES}
        self._stack = QStackedWidget()
        self._bottom = self._add_bottom()
        self.bar = PanelBar(_LEFT, _BOTTOM, _RIGHT)
        window.addToolBar(Qt.ToolBarArea.BottomToolBarArea, self.bar)
        self._default = window.saveState()

        self.bar.clicked.connect(self.toggle)
        self.problems.counted.connect(partial(self.bar.count, "Problems"))
        self.evidence.counted.connect(self._count_findings)
        self.arcs.wanted.connect(self._note_arc)
        self.causes.first_marked.connect(partial(self.bring_up, "Causes"))
        self.timeline.needed.connect(self._timeline_changed)
        jobs.changed.connect(self._jobs_changed)
        self._restore()

    def _add_side(self, title: str) -> QDockWidget:
        dock = QDockWidget(title, self._window)
        dock.setObjectName(title)
        dock.setFeatures(dock.DockWidgetFeature.DockWidgetMovable)
        dock.setWidget(self._panels[title])
        area = _Area.LeftDockWidgetArea if title in _LEFT else _Area.RightDockWidgetArea
        self._window.addDockWidget(area, dock)
        return dock

    def _add_bottom(self) -> QDockWidget:
        for title in _BOTTOM:
            self._stack.addWidget(self._panels[title])
        # Or the widest panel would enlarge a small window, whichever panel is opened.
        self._stack.setMinimumWidth(_LEAST_BOTTOM_WIDTH)
        dock = QDockWidget(self._window)
        dock.setObjectName("Bottom")
        dock.setFeatures(dock.DockWidgetFeature.NoDockWidgetFeatures)
        # The row of tabs already names it.
        dock.setTitleBarWidget(QWidget())
        dock.setWidget(self._stack)
        self._window.addDockWidget(_Area.BottomDockWidgetArea, dock)
        return dock

    def remember(self) -> None:
        """Save the places and sizes of the panels, and which the user has opened or closed."""
        self._preferences.set("panels/places", self._window.saveState())
        self._preferences.set("panels/bottom", self._pinned)
        self._note_bottom_height()
        self._preferences.set("panels/height", self._bottom_height)
        for title in _SIDES:
            choice = {True: "open", False: "closed", None: ""}[self._chosen.get(title)]
            self._preferences.set(f"panels/{title}", choice)

    def _restore(self) -> None:
        self._window.restoreState(self._preferences.get("panels/places", QByteArray()))
        pinned = self._preferences.get("panels/bottom", "")
        self._pinned = pinned if pinned in _BOTTOM else ""
        for title in _SIDES:
            if (choice := self._preferences.get(f"panels/{title}", "")) in ("open", "closed"):
                self._chosen[title] = choice == "open"

    def arrange(self) -> None:
        """Go back to the original arrangement."""
        self._chosen.clear()
        self._pinned = ""
        self._resting.clear()
        self._show_bottom("")
        self._bottom_height = _BOTTOM_HEIGHT
        self._window.restoreState(self._default)
        self.follow(self._canvas)

    def follow(self, canvas: Canvas | None) -> None:
        """Show a canvas's network in the panels, or put them away if there is none."""
        if self._canvas and self.front in ("Table", "Arcs"):
            self._left_open.add(self._canvas.document)
        self._canvas = canvas
        document = canvas.document if canvas else None
        for panel in (*self._panels.values(), self.strengths):
            if isinstance(panel, DocumentPanel):
                panel.follow(document)
        if document and document not in self._resting:
            self._resting[document] = _fitting_panel(document) or self._pinned
        if document is None:
            self._show_bottom("Jobs" if self._is_working() else "")
        elif document in self._left_open:
            self._left_open.remove(document)
            self._show_bottom(self._panel_for_selection())
        else:
            self._show_bottom(self._resting_panel)
        self._size_evidence()

    @property
    def _offered(self) -> tuple[str, ...]:
        if self._canvas is None:
            return ("Jobs",) if self.front else ()
        return (*TITLES, "Timeline") if self.timeline.is_needed else TITLES

    @property
    def _resting_panel(self) -> str:
        title = self._resting.get(self._canvas.document, "") if self._canvas else ""
        return title if title in self._offered else ""

    def share_room(self) -> None:
        """Show the side panels that the user chose, and the others if they leave enough canvas."""
        window = self._window
        least_area = _CANVAS_SHARE * window.width() * window.height()
        spare = window.width() - _FRAME_WIDTH - least_area / max(window.height() - _FRAME_HEIGHT, 1)
        spare -= max(self._panels[title].sizeHint().width() for title in _RIGHT)
        fits = dict.fromkeys(_RIGHT, spare >= 0)
        is_large = self._canvas and len(self._canvas.document.model.nodes) > _MANY_VARIABLES
        fits["Variables"] = bool(is_large) and spare >= self.variables.sizeHint().width()
        for title, dock in self._sides.items():
            dock.setVisible(self._canvas is not None and self._chosen.get(title, fits[title]))
        self.bar.show_tabs(self._offered, [title for title in self._panels if self.is_shown(title)])

    def _show_bottom(self, title: str) -> None:
        """Put a panel in the bottom dock, or close the dock if the title is empty."""
        had_focus = self._has_focus(self._bottom)
        before = self.front
        self._note_bottom_height()
        self.front = title
        if title:
            self._stack.setCurrentWidget(self._panels[title])
        self._bottom.setVisible(bool(title))
        if title and not before:
            # Left to itself, Qt reopens the dock at its least height.
            self._window.resizeDocks([self._bottom], [self._bottom_height], Qt.Orientation.Vertical)
        if title != before:
            for each in (before, title):
                if isinstance(panel := self._panels.get(each), AskingPanel):
                    panel.set_active(each == title)
        if had_focus and not title and self._canvas:
            self._canvas.setFocus()
        self.share_room()
        if layout := self._window.layout():
            layout.activate()

    def _note_bottom_height(self) -> None:
        if self.front and self._bottom.isVisible():
            self._bottom_height = self._bottom.height()

    def _has_focus(self, widget: QWidget) -> bool:
        focus = self._window.focusWidget()
        return focus is not None and widget.isAncestorOf(focus)

    def follow_selection(self, canvas: Canvas, pointer: QPointF | None) -> None:
        """Show the selection's table or arc, or take that away, and keep the drawing still.

        The dock does not open under ``pointer``, where the rest of a double click would land.
        """
        if canvas is not self._canvas:
            return
        title = self._panel_for_selection()
        top = canvas.viewport().height() - self._bottom_height
        if pointer and title and not self.front and pointer.y() > top:
            return
        if title != self.front:
            # A view that has been panned is not fitted again when its size changes.
            canvas.pan(QPointF())
            self._show_bottom(title)
        if pointer is None and title == "Table":
            _uncover_selection(canvas, self._bottom.height())

    def _panel_for_selection(self) -> str:
        if self._arc_is_wanted:
            return "Arcs"
        if self.front and self.front not in _PASSING and self._has_focus(self._bottom):
            # The panel itself has made the selection.
            return self.front
        is_picking = self._resting_panel in _PICKING and self.front != "Table"
        if (self.table.sheet or self.table.pane) and not is_picking:
            return "Table"
        return "Jobs" if self.front == "Jobs" and self._is_working() else self._resting_panel

    def _note_arc(self, wanted: bool) -> None:
        self._arc_is_wanted = wanted

    def is_shown(self, title: str) -> bool:
        """Return whether a panel is on show."""
        return not self._sides[title].isHidden() if title in _SIDES else title == self.front

    def toggle(self, title: str) -> None:
        """Close a panel that is on show, or else open it until the user closes it."""
        is_opening = not self.is_shown(title)
        if title in _SIDES:
            self._chosen[title] = is_opening
            self.share_room()
            self._size_evidence()
            return
        title = title if is_opening else ""
        if self._canvas:
            self._pinned = self._resting[self._canvas.document] = title
        self._open_bottom(title)

    def bring_up(self, title: str, focus: bool = False) -> None:
        """Show a panel. A table, an arc or a job stays only while there is one to show."""
        if title in _SIDES:
            if not self.is_shown(title):
                self.toggle(title)
        else:
            if self._canvas and title not in _PASSING:
                self._resting[self._canvas.document] = title
            self._open_bottom(title)
        if focus:
            self._panels[title].setFocus()

    def _open_bottom(self, title: str) -> None:
        """Show a bottom panel, and fit the drawing again if only the panel cuts it off."""
        self._show_bottom(title)
        if (canvas := self._canvas) and title and title not in _PASSING:
            seen = canvas.visible_area()
            whole = seen.adjusted(0, 0, 0, self._bottom.height() / canvas.zoom)
            bounds = canvas.content_bounds()
            if whole.contains(bounds) and not seen.contains(bounds):
                canvas.fit()

    def focus_next(self, page: QWidget) -> None:
        """Move the focus to the next panel, or from the last one back to the page."""
        titles = [title for title in self._offered if title in _BOTTOM or self.is_shown(title)]
        following = 0
        for position, title in enumerate(titles):
            is_open = self.is_shown(title)
            if is_open and self._has_focus(self._sides.get(title, self._bottom)):
                following = position + 1
        if following == len(titles):
            page.setFocus()
            self._show_bottom(self._panel_for_selection())
            return
        if titles[following] in _BOTTOM:
            self._show_bottom(titles[following])
        self._focus(titles[following])

    def _focus(self, title: str) -> None:
        panel = self._panels[title]
        panel.setFocus()
        if not panel.hasFocus():
            # An empty panel has hidden the list that takes its focus.
            (panel.parentWidget() or panel).setFocus()

    def _is_working(self) -> bool:
        return any(job.queued for job in self._queue.active)

    def _jobs_changed(self) -> None:
        """Show the jobs beside a table or a result while there are any."""
        was_working = self._was_working
        self._was_working = self._is_working()
        if self._was_working and not was_working and self._canvas is None:
            self._show_bottom("Jobs")
        elif was_working and not self._was_working and self.front == "Jobs":
            self._show_bottom(self._resting_panel)

    def _timeline_changed(self, needed: bool) -> None:
        is_lost = self.front == "Timeline" and not needed
        self._show_bottom("" if is_lost else self.front)

    def _count_findings(self, count: int) -> None:
        self.bar.count("Evidence", count)
        if count != self._findings:
            self._findings = count
            self._size_evidence()

    def _size_evidence(self) -> None:
        """Give the posteriors the room that the list of findings does not need."""
        if all(map(self.is_shown, _RIGHT)):
            height = self._window.height()
            wanted = _EVIDENCE_HEIGHT + _FINDING_HEIGHT * self._findings if self._findings else 1
            wanted = min(wanted, round(_MOST_EVIDENCE_SHARE * height))
            rest = height - _FRAME_HEIGHT // 2 - wanted
            docks = [self._sides[title] for title in _RIGHT]
            self._window.resizeDocks(docks, [wanted, rest], Qt.Orientation.Vertical)


def _fitting_panel(document: Document) -> str:
    """Return the panel for the question that a model was saved with, if it has one."""
    model = document.model
    if model.timeline and model.transitions:
        return "Timeline"
    if any(variable.role for variable in model.variables):
        return "Diagnosis"
    return "Causes" if model.causality.roles else ""


def _uncover_selection(canvas: Canvas, height: int) -> None:
    """Scroll just far enough to show a selected node that lies behind a panel of this height."""
    for name in canvas.scene.shown(canvas.document.selection)[:1]:
        box = canvas.scene.box(name)
        top = canvas.from_scene(box.topLeft()).y()
        hidden = canvas.from_scene(box.bottomLeft()).y() - canvas.viewport().height()
        if hidden > 0 and 0 < top < canvas.viewport().height() + height:
            canvas.pan(QPointF(0, -min(hidden + _CLEARANCE, top)))
