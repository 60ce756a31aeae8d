"""What the graph says about independence, for directed, undirected and chain graphs alike.

A trail is cut into sections by its arcs. It is active if every section that two arcs point into
leads to something observed, and no other section holds anything observed (Studený 1998).
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.model import graph
from pgmstudio.engine.model.cpdag import to_cpdag
from pgmstudio.engine.model.evidence import Do, Evidence
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.potentials import potential_title
from pgmstudio.engine.model.problems import require_one_step
from pgmstudio.engine.model.variable import as_names

MAX_TRAILS = 12
#: Trails can be exponentially many, so the search for them gives up after about this many steps.
_MAX_SEARCH_STEPS = 20_000
_MAX_NAMES_SHOWN = 12

_End = TypeVar("_End", bound=tuple[Any, ...])


@dataclass(frozen=True)
class Trail:
    """A way through the graph: its ``names``, and one of the ``links`` → ← – between each two.

    A causal graph also has the link ↔, and links with the circle o at an end.
    """

    names: tuple[str, ...]
    links: tuple[str, ...]

    def __str__(self) -> str:
        steps = zip(self.links, self.names[1:], strict=True)
        return self.names[0] + "".join(f" {link} {name}" for link, name in steps)

    @property
    def colliders(self) -> list[str]:
        """The variables in the sections that two of the trail's arcs point into."""
        arcs = [position for position, link in enumerate(self.links) if link != "–"]
        colliders: list[str] = []
        for left, right in pairwise(arcs):
            if self.links[left][-1] in "→↔" and self.links[right][0] in "←↔":
                colliders += self.names[left + 1 : right + 1]
        return colliders


@dataclass(frozen=True)
class Separation:
    """Whether two sets are ``independent`` given the observed variables, which ``given`` lists.

    If they are not, ``trails`` has the shortest active trails between them, the shortest first.
    """

    independent: bool
    given: tuple[str, ...]
    trails: tuple[Trail, ...]


class _Visit(NamedTuple):
    """The end of a trail, with all that matters about the section that it is in."""

    name: str
    #: The trail came into the section along an arc's direction.
    has_arc_in: bool = False
    #: The section holds an observed variable, so it is active only as a collider.
    has_observed: bool = False


class _TrailSearch:
    """Finds the active trails that lead to any of the ``ends``."""

    def __init__(
        self,
        model: Network,
        ends: set[str],
        observed: set[str],
        with_findings: Iterable[str],
        intervened: set[str],
    ) -> None:
        self._model = model
        self._ends = ends
        self._observed = observed
        self._intervened = intervened
        self._parents = model.parents
        if intervened:
            self._parents = graph.cut_arcs_into(model.parents, intervened)
        # A collider is open if it leads to any finding, even one that leaves several states.
        self._open_colliders = set(graph.breadth_first(self._boundary, [*observed, *with_findings]))

    def _boundary(self, name: str) -> tuple[str, ...]:
        return (*self._parents[name], *self._model.neighbours[name])

    def _steps(self, visit: _Visit) -> Iterator[tuple[str, _Visit]]:
        """Yield each link by which an active trail can go on, with where it leads."""
        name, has_arc_in, has_observed = visit
        for neighbour in self._model.neighbours[name]:
            meets_observed = has_observed or neighbour in self._observed
            if has_arc_in or not meets_observed:
                yield "–", _Visit(neighbour, has_arc_in, meets_observed)
        if not has_observed:
            for child in self._model.children[name]:
                if child not in self._intervened:
                    yield "→", _Visit(child, True, child in self._observed)
        # Leaving against an arc makes the section a collider, if an arc led into it.
        can_go_up = name in self._open_colliders if has_arc_in else not has_observed
        if can_go_up:
            for parent in self._parents[name]:
                if parent not in self._observed:
                    yield "←", _Visit(parent)

    def _next_visits(self, visit: _Visit) -> list[_Visit]:
        return [following for _, following in self._steps(visit)]

    def _is_end(self, visit: _Visit) -> bool:
        return visit.name in self._ends and not visit.has_observed

    def is_connected(self, name: str) -> bool:
        """Return whether an active trail leads from this variable to an end."""
        visits = graph.breadth_first(self._next_visits, [_Visit(name)])
        return any(self._is_end(visit) for visit in visits)

    def shortest_trails(self, name: str, most: int) -> list[Trail]:
        """Return up to ``most`` active trails from a variable, the shortest first."""
        finder = TrailFinder([_Visit(name)], self._steps, self._is_end)
        trails, _ = finder.shortest(most)
        # In a chain graph, the only active trail may pass through a variable twice.
        return trails or finder.shortest(1, may_repeat=True)[0]


class TrailFinder(Generic[_End]):
    """Lists the trails that ``steps`` allows, from the starts to wherever ``is_end`` holds.

    The end of a trail is a tuple of a name and whatever else decides how the trail can go on.
    """

    def __init__(
        self,
        starts: Sequence[_End],
        steps: Callable[[_End], Iterable[tuple[str, _End]]],
        is_end: Callable[[_End], bool],
    ) -> None:
        self._starts = starts
        self._steps: dict[_End, list[tuple[str, _End]]] = {}
        predecessors = defaultdict(list)

        def next_visits(visit: _End) -> Iterator[_End]:
            self._steps[visit] = list(steps(visit))
            for _, following in self._steps[visit]:
                predecessors[following].append(visit)
                yield following

        ends = list(filter(is_end, graph.breadth_first(next_visits, starts)))
        #: The steps that are left, for each visit that lies between a start and an end.
        self._remaining = graph.distances(predecessors, ends)

    def shortest(
        self, most: int, *, may_repeat: bool = False, patience: int = _MAX_SEARCH_STEPS
    ) -> tuple[list[Trail], bool]:
        """Return up to ``most`` trails, the shortest first, and whether there is surely no other.

        The search is A*. Of partial trails that promise the same length, the longest goes first.
        """
        remaining = self._remaining
        trails: list[Trail] = []
        heap: list[tuple[int, int, tuple[str, ...], tuple[str, ...], _End]]
        heap = sorted(
            (remaining[at], 0, (at[0],), (), at) for at in self._starts if at in remaining
        )
        for _ in range(patience + len(remaining)):
            if not heap or len(trails) == most:
                break
            _, _, names, links, visit = heapq.heappop(heap)
            if remaining[visit] == 0:
                trails.append(Trail(names, links))
                continue
            for link, following in self._steps[visit]:
                if following in remaining and (may_repeat or following[0] not in names):
                    length = len(names) + remaining[following]
                    longer = (*names, following[0])
                    heapq.heappush(heap, (length, -len(names), longer, (*links, link), following))
        return trails, not heap


def separation(
    model: Network,
    x: Iterable[str],
    y: Iterable[str],
    given: Iterable[str] | None = None,
    evidence: Evidence | None = None,
    most: int = MAX_TRAILS,
) -> Separation:
    """Return whether the graph separates ``x`` from ``y``, with up to ``most`` active trails.

    The ``given`` variables count as observed, and the findings count too. An intervention cuts the
    arcs into its variable. A finding that leaves several states opens colliders but blocks nothing.
    """
    require_one_step(model, "be read for independence")
    first = _checked_names(model, x)
    second = _checked_names(model, y)
    both_sides = {*first, *second}
    evidence = evidence or {}
    intervened = {name for name, finding in evidence.items() if isinstance(finding, Do)}
    findings = {name: finding for name, finding in evidence.items() if name not in both_sides}
    observed = _checked_names(model, given or ())
    observed += [name for name, finding in findings.items() if isinstance(finding, str | Do)]
    if not first or not second:
        raise StudioError("Choose a variable on each side.")
    repeated = (set(first) & set(second)) | (set(observed) & both_sides)
    if repeated:
        raise StudioError(f"{listing(sorted(repeated))} can be on only one side, or given.")

    search = _TrailSearch(model, set(second), set(observed), findings, intervened)
    trails = []
    if most > 0:
        for name in first:
            trails += search.shortest_trails(name, most)
    trails.sort(key=lambda trail: len(trail.names))
    # The search for trails may give up, so their absence proves nothing.
    independent = not trails and not any(search.is_connected(name) for name in first)
    return Separation(independent, tuple(dict.fromkeys(observed)), tuple(trails[:most]))


def _checked_names(model: Network, names: Iterable[str]) -> list[str]:
    return [model.variable(name).name for name in as_names(names)]


def boundary(model: Network, name: str) -> tuple[str, ...]:
    """Return a variable's parents, then its neighbours along undirected edges."""
    return (*model.node(name).parents, *model.neighbours[name])


def markov_blanket(model: Network, name: str) -> list[str]:
    """Return the variables that make this one independent of all others, in the model's order.

    They are its parents, neighbours and children, and the other parents of its children (in a
    chain graph, of its children's components).
    """
    blanket = {*boundary(model, name), *model.children[name]}
    for component in model.components:
        if name in component.parents:
            blanket.update(component.parents)
    return [other for other in model.nodes if other in blanket and other != name]


@dataclass(frozen=True)
class Statement:
    """The statement that the variables ``x`` are independent of ``y`` once ``given`` are known."""

    x: tuple[str, ...]
    y: tuple[str, ...]
    given: tuple[str, ...]

    def __str__(self) -> str:
        if not self.y:
            return "nothing"
        text = f"{_joined(self.x)} ⊥ {_joined(self.y)}"
        return f"{text} | {_joined(self.given)}" if self.given else text


def _joined(names: Iterable[str]) -> str:
    return listing(names, _MAX_NAMES_SHOWN, last="")


def local_statement(model: Network, name: str) -> Statement:
    """Return a variable's local Markov property as a statement ``x ⊥ y | given``.

    Given its parents and neighbours, it is independent of all else that does not descend from it.
    """
    given = boundary(model, name)
    component = graph.reachable(model.neighbours, [name])
    children = [child for member in component for child in model.children[member]]

    def next_down(other: str) -> tuple[str, ...]:
        return (*model.children[other], *model.neighbours[other])

    excluded = {name, *given, *graph.breadth_first(next_down, children)}
    return Statement((name,), tuple(other for other in model.nodes if other not in excluded), given)


def factorisation(model: Network) -> str:
    """Return the joint distribution as a formula, such as ``P(A) P(B | A)`` or ``φ(A, B) / Z``."""
    terms = []
    for component in model.components:
        name = component.members[0]
        node = model.nodes[name]
        parents = ", ".join(component.parents)
        if node.has_potential:
            potentials = model.potentials_of(component)
            product = " ".join(potential_title(potential.scope) for potential in potentials)
            terms.append(product if model.is_undirected else f"[{product} / Z({parents})]")
        elif node.kind == "chance":
            terms.append(f"P({name} | {parents})" if parents else f"P({name})")
    formula = " ".join(terms)
    return f"{formula} / Z" if model.is_undirected else formula


def joint_parameters(model: Network) -> int | None:
    """Return the free parameters of one table over all variables; ``None`` if any is continuous."""
    if model.is_hybrid:
        return None
    return math.prod(model.cards(model.nodes)) - 1


def compelled_arcs(model: Network) -> list[tuple[str, str]]:
    """Return the arcs that point the same way in every graph with the same independences.

    In a chain graph, only those are returned whose direction shows in the independences by itself:
    the arcs of a complex (Frydenberg 1990).
    """
    if model.potentials:
        return [arc for arc in model.arcs if _is_in_a_complex(model, *arc)]
    cpdag = to_cpdag(model.arcs)
    return [arc for arc in model.arcs if cpdag.is_arc(*arc)]


def _is_in_a_complex(model: Network, parent: str, child: str) -> bool:
    """Return whether there is parent → child – … ← other, with no other link to ``parent``."""
    adjacent = {parent, *boundary(model, parent), *model.children[parent]}

    def further_neighbours(name: str) -> list[str]:
        return [other for other in model.neighbours[name] if other not in adjacent]

    return any(
        not adjacent.issuperset(model.parents[name])
        for name in graph.breadth_first(further_neighbours, [child])
    )
