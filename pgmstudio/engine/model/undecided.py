"""Which answers under an intervention depend on arcs whose direction learning left undecided.

Graphs with the same independences share their joint distribution, and an intervention divides it
by P(variable | parents). So only an undecided arc at that variable can change an answer, and only
for what a path that starts with it may lead to (Perković, Kalisch and Maathuis 2017). An undecided
arc that cannot be turned without changing the independences, as a bootstrap or a weak collider
leaves, counts wherever the intervention may reach it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.model import graph
from pgmstudio.engine.model.confounding import confounded_answers
from pgmstudio.engine.model.cpdag import to_cpdag
from pgmstudio.engine.model.evidence import Do, Evidence
from pgmstudio.engine.model.network import Network

Arc = tuple[str, str]

_ADVICE = (
    "Say which way {they}, or accept {them} as drawn: Network › Settle undecided arcs in the "
    "window, --arc 'CAUSE->EFFECT' or --as-drawn in a command, settle_arcs or accept_arcs in "
    "Python."
)


def name_arcs(arcs: Sequence[Arc], most: int = 20) -> str:
    """Return words such as "the undecided arcs A → B and B → C"."""
    drawn = listing((f"{parent} → {child}" for parent, child in arcs), most)
    return f"the undecided arc{'s' if len(arcs) > 1 else ''} {drawn}"


def undecided_reason(arcs: Sequence[Arc]) -> str:
    """Return the text that follows "X has no answer:" if X depends on these arcs."""
    they, them = ("they point", "them") if len(arcs) > 1 else ("it points", "it")
    advice = _ADVICE.format(they=they, them=them)
    return f"the effect of the intervention depends on {name_arcs(arcs)}. {advice}"


class UndecidedArcsError(StudioError):
    """The answer for ``variables`` depends on which way the ``arcs`` point. They are as drawn."""

    def __init__(self, variables: Sequence[str], arcs: Sequence[Arc]) -> None:
        super().__init__(variables, arcs)
        self.variables = list(variables)
        self.arcs = list(arcs)

    def __str__(self) -> str:
        return f"No answer for {listing(self.variables)}: {undecided_reason(self.arcs)}"


@dataclass(frozen=True)
class Doubts:
    """What undecided arcs and hidden common causes leave open under some findings."""

    #: The variables that have no posterior, with any undecided arcs on which it depends.
    variables: Mapping[str, Sequence[Arc]] = field(default_factory=dict)
    #: Whether the probability of the evidence depends on any.
    evidence: bool = False
    #: If hidden common causes are in the way too, the text that follows "X has no answer:".
    reason: str = ""

    def arcs(self, names: Iterable[str] | None = None) -> list[Arc]:
        """Return the arcs on which these variables depend, or by default any variable."""
        names = self.variables if names is None else names
        return sorted({arc for name in names for arc in self.variables.get(name, ())})

    def refuse(self, names: Iterable[str]) -> None:
        """Raise if any of these variables has no answer: for arcs, :class:`UndecidedArcsError`."""
        if doubted := [name for name in names if name in self.variables]:
            if arcs := self.arcs(doubted):
                raise UndecidedArcsError(doubted, arcs)
            raise StudioError(f"No answer for {listing(doubted)}: {self.reason}")


_NO_DOUBTS = Doubts()


def find_doubts(model: Network, evidence: Evidence) -> Doubts:
    """Return what depends on undecided arcs or hidden causes. A decision is an intervention too."""
    is_confounded = bool(model.causality.hidden_causes or model.causality.marks)
    if not model.diagram.arcs and not is_confounded:
        return _NO_DOUBTS
    forced = {name for name, finding in evidence.items() if isinstance(finding, Do)}
    if model.has_decisions:
        forced.update(name for name, node in model.nodes.items() if node.kind == "decision")
    if not forced:
        return _NO_DOUBTS
    seen = evidence.keys() - forced
    known = forced | {name for name in seen if isinstance(evidence[name], str)}
    doubts = _arc_doubts(model, forced, seen, known) if model.diagram.undecided else _NO_DOUBTS
    if not is_confounded:
        return doubts
    confounded, reason = confounded_answers(model, forced, seen)
    if not confounded:
        return doubts
    doubted = confounded - known | doubts.variables.keys()
    variables = {name: doubts.variables.get(name, ()) for name in model.nodes if name in doubted}
    return Doubts(variables, doubts.evidence or not confounded.isdisjoint(seen), reason)


def _arc_doubts(model: Network, forced: set[str], seen: set[str], known: set[str]) -> Doubts:
    pattern = _Pattern(model, forced)
    ways: list[list[Arc]] = []
    ways_to: dict[str, tuple[int, ...]] = defaultdict(tuple)
    moves_evidence = False
    for arc, near, far in pattern.first_arcs():
        affected = pattern.beyond(near, far)
        ways.append([arc, *(weak for weak in pattern.weak if not affected.isdisjoint(weak))])
        if affected & seen:
            # A finding out there carries the doubt to all that is d-connected to the family.
            moves_evidence = True
            affected = _connected(model, pattern.family(near), forced, known, seen)
        for name in affected - known:
            ways_to[name] += (len(ways) - 1,)
    # Many variables lie on the same ways, and share one list.
    arcs = {key: sorted({arc for way in key for arc in ways[way]}) for key in set(ways_to.values())}
    variables = {name: arcs[ways_to[name]] for name in model.nodes if name in ways_to}
    return Doubts(variables, moves_evidence)


class _Pattern:
    """A network's graph in which the undecided arcs lead both ways."""

    def __init__(self, model: Network, forced: set[str]) -> None:
        self._model = model
        self._forced = forced
        # A part of a network keeps the marks of the whole.
        self._undecided = set(model.diagram.undecided).intersection(model.arcs)
        decided = [arc for arc in model.arcs if arc not in self._undecided]
        self._causes: dict[str, list[str]] = defaultdict(list)
        self._onward = {
            name: [*model.children[name], *model.neighbours[name]] for name in model.nodes
        }
        for parent, child in decided:
            self._causes[child].append(parent)
        for parent, child in self._undecided:
            self._onward[child].append(parent)
        compelled = to_cpdag(model.arcs, decided)
        #: The undecided arcs that cannot be turned without changing the independences.
        self.weak = {arc for arc in self._undecided if compelled.is_arc(*arc)}

    def first_arcs(self) -> Iterator[tuple[Arc, str, str]]:
        """Yield the first arc that matters on each way out, then its near end and its far one."""
        firm = {
            name: [
                other for other in onward if self.weak.isdisjoint([(name, other), (other, name)])
            ]
            for name, onward in self._onward.items()
        }
        reached = graph.descendants(firm, self._forced)
        for arc in self._undecided:
            for near, far in (arc, arc[::-1]):
                if near in self._forced or (near in reached and arc in self.weak):
                    yield arc, near, far

    def beyond(self, near: str, far: str) -> set[str]:
        """Return what an arc from ``near`` to ``far`` may lead to."""
        if far in self._forced:
            return set()
        # A path that came to an ancestor of its start would close a cycle.
        barred = self._forced | graph.ancestors(self._causes, [near])

        def onward(name: str) -> list[str]:
            return [other for other in self._onward[name] if other not in barred]

        return set(graph.breadth_first(onward, [far]))

    def family(self, name: str) -> set[str]:
        """Return a variable and all that may be its parents."""
        children = (child for parent, child in self._undecided if parent == name)
        return {name, *self._model.parents[name], *children}


def _connected(
    model: Network, starts: set[str], forced: set[str], known: set[str], seen: set[str]
) -> set[str]:
    """Return what is d-connected to the starts in the mutilated graph, by Bayes-Ball."""
    parents = graph.cut_arcs_into(model.parents, forced)
    opened = graph.ancestors(parents, seen)

    def onward(visit: tuple[str, bool]) -> Iterator[tuple[str, bool]]:
        name, from_parent = visit
        if name not in known:
            yield from ((child, True) for child in model.children[name] if child not in forced)
        if name in opened if from_parent else name not in known:
            yield from ((parent, False) for parent in parents[name])
        yield from ((other, from_parent) for other in model.neighbours[name])

    return {name for name, _ in graph.breadth_first(onward, [(name, False) for name in starts])}
