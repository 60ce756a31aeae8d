"""The panels around the tabs, and when each is on show."""

from weakref import WeakSet

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from pgmstudio.controller.document import Document
from pgmstudio.controller.workspace import Workspace
from pgmstudio.ui.editors.cpd_editor import CpdEditor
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

_LEFT = Qt.DockWidgetArea.LeftDockWidgetArea
_RIGHT = Qt.DockWidgetArea.RightDockWidgetArea
_BOTTOM = Qt.DockWidgetArea.BottomDockWidgetArea

#: Where each panel that the user can show and hide begins.
_AREAS = {
    "Variables": _LEFT,
    "Evidence": _RIGHT,
    "Posteriors": _RIGHT,
    "Table": _BOTTOM,
    "Problems": _BOTTOM,
    "Independence": _BOTTOM,
    "Causes": _BOTTOM,
    "Diagnosis": _BOTTOM,
    "Jobs": _BOTTOM,
    "Arcs": _BOTTOM,
}
TITLES = tuple(_AREAS)


def _is_in_front(dock: QDockWidget) -> bool:
    # Qt moves a dock that is behind another tab out of the window.
    return dock.isVisible() and dock.geometry().right() >= 0


class Docks:
    """The window's panels. A network's are put away while another kind of tab is in front."""

    def __init__(self, window: QMainWindow, workspace: Workspace) -> None:
        jobs = workspace.jobs
        self._window = window
        self._queue = jobs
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

        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.South)
        window.setCorner(Qt.Corner.BottomRightCorner, _RIGHT)
        self._docks: dict[str, QDockWidget] = {}
        for title in TITLES:
            self._add_dock(title, getattr(self, title.lower()))
        self._timeline_dock = self._add_timeline_dock()
        self._docks["Table"].raise_()
        self.problems.counted.connect(self._count_problems)
        jobs.changed.connect(self._jobs_changed)
        self.arcs.wanted.connect(self._show_arcs)
        self.causes.first_marked.connect(lambda: self.bring_up("Causes"))
        #: The panel that a click on an arc has covered.
        self._covered: QDockWidget | None = None

        self._seen: WeakSet[Document] = WeakSet()
        self._default = window.saveState()
        #: The arrangement for models, while it is put away.
        self._put_away: QByteArray | None = None

    def _add_dock(self, title: str, panel: QWidget) -> None:
        dock = QDockWidget(title, self._window)
        self._docks[title] = dock
        dock.setObjectName(title)
        dock.setFeatures(dock.DockWidgetFeature.DockWidgetMovable)
        dock.setWidget(panel)
        if isinstance(panel, AskingPanel):
            dock.visibilityChanged.connect(panel.set_active)
        self._window.addDockWidget(_AREAS[title], dock)
        if _AREAS[title] == _BOTTOM:
            # Their tabs already name them.
            dock.setTitleBarWidget(QWidget())
            if title != "Table":
                self._window.tabifyDockWidget(self._docks["Table"], dock)

    def _add_timeline_dock(self) -> QDockWidget:
        """Add the dock that shows itself for a dynamic network, and hides itself otherwise."""
        dock = QDockWidget("Timeline", self._window)
        dock.setObjectName("Timeline")
        dock.setWidget(self.timeline)
        dock.setTitleBarWidget(QWidget())
        self._window.tabifyDockWidget(self._docks["Table"], dock)
        dock.hide()
        self.timeline.needed.connect(dock.setVisible)
        return dock

    @property
    def arrangement(self) -> QByteArray:
        """The places and sizes of the panels beside a network, as Qt saves them."""
        return self._window.saveState() if self._put_away is None else self._put_away

    def arrange(self, arrangement: QByteArray | None = None) -> None:
        """Restore a remembered arrangement, or the original one."""
        if self._put_away is None:
            self._window.restoreState(arrangement or self._default)
            self._timeline_dock.setVisible(self.timeline.is_needed)
        else:
            self._put_away = arrangement or self._default

    def follow(self, document: Document | None) -> None:
        """Show a network in the panels, or put them away if there is none."""
        for dock in self._docks.values():
            if isinstance(panel := dock.widget(), DocumentPanel):
                panel.follow(document)
        if document and self._put_away is not None:
            self._window.restoreState(self._put_away)
            self._put_away = None
        elif document is None:
            self._put_away = self.arrangement
            for title, dock in self._docks.items():
                dock.setVisible(title == "Jobs" and self._is_working())
        self.timeline.follow(document)
        self.strengths.follow(document)
        self._timeline_dock.setVisible(self.timeline.is_needed)
        if document:
            self._raise_fitting_dock(document)
            self._seen.add(document)

    def _raise_fitting_dock(self, document: Document) -> None:
        """Bring up a timeline that has evidence, or what suits a model when it is first seen."""
        model = document.model
        if model.timeline and self.timeline.is_needed:
            self._timeline_dock.raise_()
        elif document not in self._seen and any(variable.role for variable in model.variables):
            self._docks["Diagnosis"].raise_()
        elif document not in self._seen and model.causality.roles:
            self.bring_up("Causes")

    def _show_arcs(self, wanted: bool) -> None:
        """Put the selected arc's data in front, and afterwards the panel that was there before."""
        dock = self._docks["Arcs"]
        if wanted:
            for other in self._window.tabifiedDockWidgets(dock):
                if _is_in_front(other):
                    self._covered = other
            self.bring_up("Arcs")
        elif self._covered:
            if _is_in_front(dock):
                self._covered.raise_()
            self._covered = None

    def is_shown(self, title: str) -> bool:
        """Return whether a panel is on show, though perhaps behind another tab."""
        return not self._docks[title].isHidden()

    def toggle(self, title: str) -> None:
        """Hide a panel that is on show, or else bring it up."""
        if self.is_shown(title):
            self._docks[title].hide()
        else:
            self.bring_up(title)

    def bring_up(self, title: str, focus: bool = False) -> None:
        """Show a panel in front of the others in its area."""
        dock = self._docks[title]
        dock.show()
        dock.raise_()
        if focus and (panel := dock.widget()):
            panel.setFocus()

    def focus_next(self, page: QWidget) -> None:
        """Move the focus to the next panel on show, or from the last one back to the page."""
        titles = [title for title in TITLES if self.is_shown(title)]
        focus = self._window.focusWidget()
        following = 0
        for position, title in enumerate(titles):
            if focus and self._docks[title].isAncestorOf(focus):
                following = position + 1
        if following < len(titles):
            self.bring_up(titles[following], focus=True)
        else:
            page.setFocus()

    def _is_working(self) -> bool:
        return any(job.queued for job in self._queue.active)

    def _jobs_changed(self) -> None:
        """Bring up the jobs beside a table or a result, when there are any."""
        if self._put_away is not None and self._is_working():
            self.bring_up("Jobs")

    def _count_problems(self, count: int) -> None:
        self._docks["Problems"].setWindowTitle(f"Problems ({count:,})" if count else "Problems")
