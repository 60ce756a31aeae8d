"""What the graph says about the marked effect, with its paths lit on the canvas."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QComboBox, QLabel, QListWidget, QListWidgetItem, QTextBrowser

from pgmstudio.controller.document import Document, PathLink
from pgmstudio.controller.jobs import JobQueue
from pgmstudio.controller.selection_edits import with_role_only_for
from pgmstudio.engine.causal.graph import CausalGraph
from pgmstudio.engine.causal.identification import Identification, Names, identify
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.model.causality import CausalRole
from pgmstudio.engine.model.network import Network
from pgmstudio.ui.labels import Labels, labels_of
from pgmstudio.ui.panels import cause_text
from pgmstudio.ui.panels.base import AskingPanel
from pgmstudio.ui.query_dialogs import CheckList, ChoiceDialog
from pgmstudio.ui.theme import icon
from pgmstudio.ui.widgets import (
    STRETCH,
    ElidedLabel,
    SteadyChoice,
    button,
    column,
    holder,
    label,
    row,
    set_role,
)

_HINTS = {
    "adjusted": "Tick the variables to adjust for.",
    "unobserved": "Tick the variables that are not measured.",
}


def _answer(
    model: Network, direct: bool, _inputs: object, monitor: Monitor
) -> Identification | None:
    """Answer the marked question, if there is one. ``_inputs`` only tells questions apart.

    The answer has labels in place of names, so that its formula and its sentences have them too.
    """
    labels = labels_of(model)
    causality = model.causality.renamed(labels)
    undecided = CausalGraph.of(model).undecided
    treatments = causality.named("treatment")
    outcomes = causality.named("outcome")
    if not treatments or not outcomes:
        return None
    graph = CausalGraph(
        {labels[name]: labels.of(parents) for name, parents in model.parents.items()},
        causality.hidden_causes,
        frozenset(causality.named("unobserved")),
        causality.marks,
        [(labels[parent], labels[child]) for parent, child in undecided],
    )
    return identify(graph, treatments, outcomes, causality.named("adjusted"), direct)


def _text_page(name: str) -> QTextBrowser:
    page = QTextBrowser()
    page.setAccessibleName(name)
    page.setFrameShape(QTextBrowser.Shape.NoFrame)
    page.setTabChangesFocus(True)
    return page


class CausesPanel(AskingPanel):
    """Follows the marked question: its paths, the sets to adjust for, and its formula."""

    preferred_size = QSize(600, 184)
    follows_findings = False
    pause = 0
    keeps_last_answer = True

    #: The user wants the effect to be estimated.
    estimate_requested = Signal()
    #: An edit has marked a role in a model that had none.
    first_marked = Signal()

    def __init__(self, jobs: JobQueue) -> None:
        super().__init__(jobs)
        #: The answer on show.
        self.found: Identification | None = None
        self._labels = Labels()
        self._sets: list[Names] = []
        self._had_roles = True
        self.treatment = self._role_choice("treatment")
        self.outcome = self._role_choice("outcome")
        self.kind = SteadyChoice()
        self.kind.addItems(["Total effect", "Direct effect"])
        self.kind.setAccessibleName("Kind of effect")
        self.kind.setToolTip("The direct effect leaves out what passes through other variables.")
        self.kind.currentIndexChanged.connect(self.refresh)
        self.adjusted = button("Adjusted…", partial(self._tick, "adjusted"), "link")
        self.unobserved = button("Unobserved…", partial(self._tick, "unobserved"), "link")
        self.estimate = button("Estimate the effect…", self.estimate_requested.emit, "primary")
        self.estimate.setToolTip("Estimate the total effect, from a table or from the model.")
        self.message = label(wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.paths = _text_page("Paths")
        self.formula = _text_page("Identification")
        self.formula_heading = ElidedLabel("heading")
        self.sets_heading = ElidedLabel("heading")
        self.sets = QListWidget()
        self.sets.setWordWrap(True)
        self.sets.setIconSize(QSize(16, 16))
        self.sets.setAccessibleName("Adjustment sets")
        self.sets.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.sets.itemClicked.connect(self._choose_set)
        self.sets.itemActivated.connect(self._choose_set)
        key = QLabel(cause_text.KEY, textFormat=Qt.TextFormat.RichText)
        columns = row(
            column(key, self.paths, gap=3),
            column(self.sets_heading, self.sets, gap=3),
            column(self.formula_heading, self.formula, gap=3),
        )
        for position, share in enumerate((6, 4, 5)):
            columns.setStretch(position, share)
        self._columns = holder(columns)
        question = row(self.kind, label("of"), self.treatment, label("on"), self.outcome)
        top = row(question, self.adjusted, self.unobserved, STRETCH, self.estimate)
        top.setStretch(0, 6)
        question.setStretchFactor(self.treatment, 1)
        question.setStretchFactor(self.outcome, 1)
        layout = column(top, margin=6, gap=4)
        layout.addWidget(self.message, 1)
        layout.addWidget(self._columns, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.treatment)
        self.show_answer(None)

    def _role_choice(self, role: CausalRole) -> QComboBox:
        choice = SteadyChoice()
        choice.setAccessibleName(role.capitalize())
        choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        choice.setMinimumContentsLength(8)
        choice.activated.connect(partial(self._choose_variable, role))
        return choice

    def follow(self, document: Document | None) -> None:
        """Follow another document, whose roles are no news."""
        self._had_roles = True
        super().follow(document)

    def refresh(self) -> None:
        """Announce a first role, and ask again if the panel is in view."""
        had_roles = self._had_roles
        self._had_roles = bool(self.document and self.document.model.causality.roles)
        if self._had_roles and not had_roles:
            self.first_marked.emit()
        super().refresh()

    def question(self, model: Network) -> partial[Identification | None]:
        """Show the marked roles, and return the work of answering for them."""
        self._show_roles(model)
        inputs = (model.causality, model.diagram.undecided)
        return partial(_answer, model, self.kind.currentIndex() == 1, inputs)

    def _show_roles(self, model: Network) -> None:
        labels = labels_of(model)
        names = labels.in_order
        choices: dict[CausalRole, QComboBox] = {
            "treatment": self.treatment,
            "outcome": self.outcome,
        }
        for role, choice in choices.items():
            if labels is not self._labels or not choice.count():
                choice.clear()
                choice.addItems(["", *labels.of(names)])
            marked = model.causality.named(role)
            # The first line stands for no variable, or for several.
            choice.setItemText(0, listing(labels.of(marked)) if len(marked) > 1 else f"({role})")
            choice.setCurrentIndex(names.index(marked[0]) + 1 if len(marked) == 1 else 0)
        self._labels = labels

    def _mark(self, role: CausalRole, names: list[str]) -> None:
        if self.document:
            self.document.edit(f"Mark as {role}", with_role_only_for, names, role)

    def _choose_variable(self, role: CausalRole, line: int) -> None:
        if line:
            self._mark(role, [self._labels.in_order[line - 1]])
        elif self.document and len(self.document.model.causality.named(role)) == 1:
            self._mark(role, [])

    def _choose_set(self, item: QListWidgetItem) -> None:
        self._mark(
            "adjusted", [self._labels.name_of(text) for text in self._sets[self.sets.row(item)]]
        )

    def _tick(self, role: CausalRole) -> None:
        if not self.document:
            return
        causality = self.document.model.causality
        asked = {*causality.named("treatment"), *causality.named("outcome")}
        others = [name for name in self._labels.in_order if name not in asked]
        choices = CheckList(self._labels.only(others), causality.named(role))
        mark = partial(self._mark, role)
        ChoiceDialog(self, role.capitalize(), _HINTS[role], choices, mark, verb="Apply").run()

    def show_answer(self, answer: Identification | StudioError | None) -> None:
        """Show the answer and light its paths, or else show the error or how to begin."""
        identification = self.found = answer if isinstance(answer, Identification) else None
        self.message.setText(
            str(answer) if isinstance(answer, StudioError) else cause_text.HOW_TO_BEGIN
        )
        set_role(self.message, "warning" if isinstance(answer, StudioError) else "muted")
        self.message.setVisible(identification is None)
        self._columns.setVisible(identification is not None)
        self.estimate.setEnabled(identification is not None and not identification.direct)
        if identification:
            self.paths.setHtml(cause_text.paths_page(identification))
            self.formula.setHtml(cause_text.formula_page(identification))
            self.formula_heading.setText(cause_text.formula_heading(identification))
            self._list_sets(identification)
        if self.document:
            self.document.light(
                causal=self._named(identification.causal_links if identification else ()),
                biasing=self._named(identification.biasing_links if identification else ()),
            )

    def _named(self, links: Iterable[PathLink]) -> frozenset[PathLink]:
        name_of = self._labels.name_of
        return frozenset((name_of(a), name_of(b), two_headed) for a, b, two_headed in links)

    def _list_sets(self, identification: Identification) -> None:
        lines = cause_text.set_lines(identification)
        self.sets_heading.setText(cause_text.sets_heading(identification))
        self._sets = list(lines)
        self.sets.clear()
        for names, text in lines.items():
            symbol = "radiobox-marked" if names == identification.adjusted else "radiobox-blank"
            item = QListWidgetItem(icon(symbol, "accent"), text, self.sets)
            if names == identification.adjusted:
                self.sets.setCurrentItem(item)
