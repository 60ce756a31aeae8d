"""Whether two sets of variables are separated, with the active trails lit on the canvas."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QCheckBox, QListWidget

from pgmstudio.controller.jobs import JobQueue
from pgmstudio.engine.analysis import independence
from pgmstudio.engine.analysis.independence import Statement, Trail
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.independence import decided_separation, separation_text
from pgmstudio.methods.name_parsing import parse_variables
from pgmstudio.ui.labels import Labels, labels_of
from pgmstudio.ui.panels.base import AskingPanel
from pgmstudio.ui.search import NameChoice
from pgmstudio.ui.widgets import ElidedLabel, column, label, row, set_role

_MAX_BLANKET_NAMES = 40


@dataclass(frozen=True)
class _Answer:
    """What the panel shows, and what it lights on the canvas."""

    verdict: str
    #: Further lines of text, where there are no trails to list.
    details: Sequence[str] = ()
    trails: Sequence[Trail] = ()
    #: A Markov blanket, whose variables get a ring.
    blanket: Sequence[str] = ()


def _chosen(model: Network, labels: Labels, text: str) -> tuple[str, ...]:
    """Return the variables in text that gives names or labels, joined by commas."""
    parts = [text] if labels.name_of(text) in labels else text.split(",")
    names = [labels.name_of(part.strip()) for part in parts]
    return tuple(found for name in names for found in parse_variables(model, name))


def _labelled(statement: Statement, labels: Labels) -> Statement:
    return Statement(labels.of(statement.x), labels.of(statement.y), labels.of(statement.given))


def _answer(model: Network, texts: list[str], with_findings: bool, monitor: Monitor) -> _Answer:
    """Test X against Y given Z, named in ``texts``, or find a lone variable's Markov blanket."""
    labels = labels_of(model)
    x, y, given = [_chosen(model, labels, text) for text in texts]
    if x and y:
        evidence = model.evidence if with_findings else {}
        separation = decided_separation(model, x, y, given, evidence)
        labelled = replace(separation, given=labels.of(separation.given))
        verdict = separation_text(_labelled(Statement(x, y, given), labels), labelled)
        return _Answer(verdict, trails=separation.trails)
    if len(x + y) != 1:
        return _Answer("Choose a variable for its Markov blanket, or two to see their trails.")
    (name,) = x + y
    blanket = independence.markov_blanket(model, name)
    members = listing(labels.of(blanket), _MAX_BLANKET_NAMES) or "empty"
    statement = _labelled(independence.local_statement(model, name), labels)
    return _Answer(
        f"The Markov blanket of {labels[name]}: {members}.",
        details=[f"Local Markov statement: {statement}"],
        blanket=blanket,
    )


def _trail_text(trail: Trail, labels: Labels) -> str:
    trail = replace(trail, names=labels.of(trail.names))
    if trail.colliders:
        return f"{trail}    (collider: {listing(trail.colliders)})"
    return str(trail)


class IndependencePanel(AskingPanel):
    """Tests whether X and Y are separated given other variables, and lists the active trails."""

    preferred_size = QSize(600, 184)

    def __init__(self, jobs: JobQueue) -> None:
        super().__init__(jobs)
        self.first = NameChoice()
        self.second = NameChoice()
        self.given = NameChoice()
        self._choices = (self.first, self.second, self.given)
        for choice, name in zip(self._choices, ("X", "Y", "Given"), strict=True):
            choice.setAccessibleName(name)
            choice.setToolTip("One variable, or several joined by commas")
            choice.setMinimumContentsLength(7)
            choice.currentTextChanged.connect(self.refresh)
        self.findings = QCheckBox("and the findings")
        self.findings.setChecked(True)
        self.findings.toggled.connect(self.refresh)
        self.verdict = ElidedLabel("heading")
        self.lines = QListWidget()
        self.lines.setAccessibleName("Active trails")
        self.lines.currentRowChanged.connect(self._light)
        self._labels = Labels()
        self._shown = _Answer("")
        top = row(
            label("X"),
            self.first,
            label("Y"),
            self.second,
            label("given"),
            self.given,
            self.findings,
        )
        for choice in self._choices:
            top.setStretchFactor(choice, 1)
        self.setLayout(column(top, self.verdict, self.lines, margin=6, gap=4))
        self.setFocusProxy(self.first)

    def choose(self, names: tuple[str, ...]) -> None:
        """Ask about the first name and the second, given the rest."""
        self._update_choices()
        groups = (names[:1], names[1:2], names[2:])
        for choice, group in zip(self._choices, groups, strict=True):
            # A comma in a title would be taken to end it.
            texts = [name if "," in self._labels[name] else self._labels[name] for name in group]
            choice.setCurrentText(", ".join(texts))

    def _update_choices(self) -> None:
        """Offer the model's variables, and keep each choice that is still one of them."""
        labels = labels_of(self.document.model) if self.document else self._labels
        if labels is not self._labels:
            self._labels = labels
            offered = Labels([("", ""), *labels.items()])
            for choice in self._choices:
                choice.blockSignals(True)
                choice.offer(offered)
                choice.blockSignals(False)

    def question(self, model: Network) -> partial[_Answer]:
        """Return the work of answering for the variables that are chosen."""
        self._update_choices()
        texts = [choice.currentText() for choice in self._choices]
        return partial(_answer, model, texts, self.findings.isChecked())

    def show_answer(self, answer: _Answer | StudioError | None) -> None:
        """Show the verdict or the error, and light all the trails."""
        if isinstance(answer, _Answer):
            self._shown = answer
        else:
            self._shown = _Answer("" if answer is None else str(answer))
        self.verdict.setText(self._shown.verdict)
        set_role(self.verdict, "error" if isinstance(answer, StudioError) else "heading")
        self.lines.clear()
        self.lines.addItems(self._shown.details)
        self.lines.addItems([_trail_text(trail, self._labels) for trail in self._shown.trails])
        self._light(-1)

    def _light(self, chosen_line: int) -> None:
        """Light the trail on the chosen line, or every trail if the line is -1."""
        if not self.document:
            return
        trails = self._shown.trails
        if 0 <= chosen_line < len(trails):
            trails = [trails[chosen_line]]
        elif chosen_line >= 0:
            trails = []
        self.document.light(
            links=frozenset(frozenset(pair) for trail in trails for pair in pairwise(trail.names)),
            colliders=frozenset(name for trail in trails for name in trail.colliders),
            ringed=frozenset(self._shown.blanket),
        )
