"""An open model, with its undo history, selection and live posteriors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from PySide6.QtCore import Signal

from pgmstudio.controller.editable import Editable, StandaloneDocument, Step
from pgmstudio.controller.inference_request import Request
from pgmstudio.controller.live_inference import LiveInference
from pgmstudio.controller.preferences import Preferences
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.layout.groups import with_newcomers
from pgmstudio.engine.layout.overlaps import with_room
from pgmstudio.engine.model.base import Model, Problem
from pgmstudio.engine.model.diagram import Diagram
from pgmstudio.engine.model.network import Network

_Arguments = ParamSpec("_Arguments")
#: The two ends of a link on a path, and whether it is a two-headed arc.
PathLink = tuple[str, str, bool]


@dataclass(frozen=True)
class Selection:
    """What is selected on the canvas."""

    nodes: tuple[str, ...] = ()
    #: Arcs, and undirected edges as the model lists them.
    arcs: tuple[tuple[str, str], ...] = ()
    notes: tuple[int, ...] = ()
    potentials: tuple[frozenset[str], ...] = ()
    #: Two-headed arcs, as the model lists them.
    hidden_causes: tuple[tuple[str, str], ...] = ()
    #: The nodes in these need not be among ``nodes``.
    groups: tuple[str, ...] = ()

    @classmethod
    def of_table(cls, names: Sequence[str]) -> "Selection":
        """Return the selection of one node, or of the potential over several."""
        return cls(tuple(names)) if len(names) == 1 else cls(potentials=(frozenset(names),))

    def _parts(self) -> tuple[tuple[Any, ...], ...]:
        return self.nodes, self.arcs, self.notes, self.potentials, self.hidden_causes, self.groups

    def __bool__(self) -> bool:
        return any(self._parts())

    def united(self, other: "Selection") -> "Selection":
        """Return what is in either selection."""
        pairs = zip(self._parts(), other._parts(), strict=True)
        return Selection(*(tuple(dict.fromkeys(part + added)) for part, added in pairs))

    def without(self, other: "Selection") -> "Selection":
        """Return what is in this selection but not in the other."""
        pairs = zip(self._parts(), other._parts(), strict=True)
        return Selection(*(tuple(x for x in part if x not in removed) for part, removed in pairs))

    def within(self, model: Network) -> "Selection":
        """Return the part of the selection that exists in a model."""
        nodes = model.nodes
        return Selection(
            tuple(name for name in self.nodes if name in nodes),
            tuple(
                (a, b)
                for a, b in self.arcs
                if (b in nodes and (a in nodes[b].parents or a in model.neighbours[b]))
                or (a, b) in model.temporal_arcs
            ),
            tuple(note for note in self.notes if note < len(model.diagram.notes)),
            tuple(key for key in self.potentials if key in model.potentials),
            tuple(pair for pair in self.hidden_causes if pair in model.causality.hidden_causes),
            tuple(name for name in self.groups if name in model.diagram.groups),
        )

    def with_members(self, model: Network) -> "Selection":
        """Return the selection with the nodes of its groups in the place of the groups."""
        members = [name for group in self.groups for name in model.diagram.groups.variables(group)]
        return replace(self, nodes=tuple(dict.fromkeys([*self.nodes, *members])), groups=())


@dataclass(frozen=True)
class Spotlight:
    """What an analysis shows on the canvas. It is not saved."""

    links: frozenset[frozenset[str]] = frozenset()
    colliders: frozenset[str] = frozenset()
    ringed: frozenset[str] = frozenset()
    #: From 0 to 1.
    strengths: Mapping[tuple[str, str], float] = field(default_factory=dict)
    legend: str = ""
    #: The links on the causal paths of the marked question, and on its open biasing paths.
    causal: frozenset[PathLink] = frozenset()
    biasing: frozenset[PathLink] = frozenset()


class Document(Editable):
    """An open network. Every change to it is an undo step, and restarts live inference."""

    model: Network
    #: These nodes are about to be selected, which is the time to bring them out of folded groups.
    selecting = Signal(tuple)
    selected = Signal()
    lit = Signal()
    #: An edit was refused, with the error.
    refused = Signal(object)

    def __init__(
        self, model: Network, name: str, path: Path | None = None, saved: bool = True
    ) -> None:
        super().__init__(model, name, path, saved)
        self.selection = Selection()
        self.spotlight = Spotlight()
        #: The diagrams from just before and just after some groups were unfolded.
        self.unfoldings: dict[frozenset[str], tuple[Diagram, Diagram]] = {}
        self.problems: dict[str, Problem] = {}
        self.live = LiveInference(self)
        self._request = Request(model, Preferences().memory_budget)
        self._recheck()
        self.live.ask(self._request)

    @property
    def request(self) -> Request:
        """The question that live inference was last asked."""
        return self._request

    def edit(
        self,
        title: str,
        change: Callable[Concatenate[Network, _Arguments], Network],
        *arguments: _Arguments.args,
        **keywords: _Arguments.kwargs,
    ) -> bool:
        """Apply an edit as one undo step. Returns False, and says why, if it is refused."""
        try:
            self.apply(title, change(self.model, *arguments, **keywords))
        except StudioError as error:
            self.refused.emit(error)
            return False
        return True

    def apply(self, title: str, model: Network, selection: Selection | None = None) -> None:
        if model != self.model:
            self.apply_as_placed(title, placed(self.model, model), selection)

    def apply_as_placed(self, title: str, model: Network, selection: Selection | None) -> None:
        """Apply a model in which room has been made for the nodes already."""
        before = partial(self._show, self.model, self.selection)
        after = partial(self._show, model, self.selection if selection is None else selection)
        self.history.push(Step(title, before, after))

    def select(self, selection: Selection) -> None:
        """Change the selection, which is not an undo step."""
        selection = selection.within(self.model)
        self.selecting.emit(selection.nodes)
        if selection != self.selection:
            self.selection = selection
            self.selected.emit()

    def light(self, **changes: Any) -> None:
        """Change fields of the :class:`Spotlight`."""
        if (spotlight := replace(self.spotlight, **changes)) != self.spotlight:
            self.spotlight = spotlight
            self.lit.emit()

    def ask(self, **changes: Any) -> None:
        """Change what live inference is asked for; see :class:`Request`."""
        self._request = replace(self._request, **changes)
        self.live.ask(self._request)

    def close(self) -> None:
        self.live.close()
        super().close()

    def _show(self, model: Network, selection: Selection) -> None:
        before = self.model
        self.model = model
        if not model.shares_tables(before):
            self._recheck()
        was_selected = self.selection
        self.selection = selection.within(model)
        self.ask(model=model)
        self.changed.emit()
        if self.selection != was_selected:
            self.selected.emit()

    def _recheck(self) -> None:
        self.problems = {problem.subject: problem for problem in self.model.problems}


def placed(before: Network, model: Network) -> Network:
    """Return an edited network with its new nodes in their groups, and clear of the others."""
    return with_room(before, with_newcomers(before, model))


def document_for(model: Model, name: str, path: Path | None = None, saved: bool = True) -> Editable:
    """Return a document of the class that suits the model."""
    if isinstance(model, Network):
        return Document(model, name, path, saved)
    return StandaloneDocument(model, name, path, saved)
