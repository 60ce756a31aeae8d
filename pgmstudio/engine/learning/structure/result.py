"""What structure learning returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pgmstudio.engine.learning.structure.bootstrap import Confidence
from pgmstudio.engine.learning.structure.options import LearnOptions
from pgmstudio.engine.learning.structure.search import HistoryPoint
from pgmstudio.engine.model import graph
from pgmstudio.engine.model.diagram import Effect
from pgmstudio.engine.model.network import Network


@dataclass(frozen=True)
class Learned:
    """A learned network with its fitted CPDs, and how it was found."""

    model: Network
    #: ``None`` for a graph that no search scored, from a table with missing values.
    score: float | None
    rows_used: int
    #: The method that ran, which is never ``auto``.
    method: str
    #: Completes the sentence "It ended because ...".
    stopped: str
    options: LearnOptions
    notes: tuple[str, ...]
    #: By method: (seconds, statistics computed, best score) as the search went.
    histories: Mapping[str, Sequence[HistoryPoint]] = field(default_factory=dict)
    #: After a bootstrap: how often each feature of the graph was found.
    confidence: Confidence | None = None
    #: After a bootstrap: gives the averaged network for another threshold.
    averaged: Callable[[float], Network] | None = None
    #: After a bootstrap of fci: (from, symbol, to, share) for each kind of link that was found.
    link_shares: Sequence[tuple[str, str, str, float]] = ()
    #: The edges that the colliders of pc would direct both ways, as a hidden cause does.
    conflicts: Sequence[tuple[str, str]] = ()

    @property
    def effects(self) -> dict[tuple[str, str], Effect]:
        """The strength and the sign of each arc, the strongest first."""
        marks = self.model.diagram.ranked_arcs
        return {arc: mark.effect for arc, mark in marks.items() if mark.effect}

    @property
    def unconnected(self) -> list[str]:
        """The variables that were left without any arc or edge."""
        links = [*self.model.edges, *self.model.causality.hidden_causes]
        return graph.unconnected(self.model.nodes, links)

    @property
    def undecided(self) -> list[tuple[str, str]]:
        """The arcs that the data would allow to point the other way."""
        if marks := self.model.causality.marks:
            return [arc for arc, ends in marks.items() if ends.to_mark == "circle"]
        return [arc for arc, mark in self.model.diagram.arcs.items() if mark.style == "undecided"]
