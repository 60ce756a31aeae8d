"""Front-door sets and instruments: the ways round a confounder that cannot be adjusted for."""

from collections import deque
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import islice

from pgmstudio.engine.causal.adjustment import nearest_separator
from pgmstudio.engine.causal.graph import CausalGraph, linked, reach
from pgmstudio.engine.model.graph import breadth_first


def front_door_sets(graph: CausalGraph, x: Set[str], y: Set[str]) -> Iterator[Set[str]]:
    """Yield minimal sets that meet Pearl's front-door criterion. If there is any, one is found.

    Such a set cuts all directed paths from ``x`` to ``y``, no back-door path from ``x`` to it is
    open, and ``x`` blocks those from it to ``y`` (Jeong, Tian and Bareinboim 2022).
    """
    confounded = graph.without_arcs_from(x).connected(x, frozenset())
    candidates = (reach(graph.parents, y) & graph.observed) - confounded - y
    listed: list[Set[str]] = []
    # Any other minimal set lacks a member of the one that was found.
    waiting = deque([candidates])
    for _ in range(graph.spare_tries):
        if not waiting:
            return
        candidates = waiting.popleft()
        members = _minimal_front_door(graph, x, y, candidates)
        if members:
            waiting.extend(candidates - {name} for name in sorted(members)[: graph.spare_tries])
            if members not in listed:
                listed.append(members)
                yield members


def _minimal_front_door(
    graph: CausalGraph, x: Set[str], y: Set[str], candidates: Set[str]
) -> Set[str] | None:
    if not reach(graph.children, x, candidates).isdisjoint(y):
        return None
    usable = _without_back_doors(graph, x, y, candidates)
    if not reach(graph.children, x, usable).isdisjoint(y):
        return None
    members = linked(graph.parents, reach(graph.parents, y, usable | x)) & usable
    mediators = linked(graph.children, reach(graph.children, x, members)) & members
    if _without_back_doors(graph, x, y, mediators) == mediators:
        return mediators
    # The others are there to block back-door paths from the mediators, and not all are needed.
    for name in sorted(members - mediators):
        if name in members:
            fewer = _without_back_doors(graph, x, y, members - {name})
            members = fewer if mediators <= fewer else members
    return members


def _without_back_doors(
    graph: CausalGraph, x: Set[str], y: Set[str], candidates: Set[str]
) -> set[str]:
    """Return the largest subset whose back-door paths to ``y`` are all blocked by ``x``.

    One search from ``y`` drops each candidate that it enters by an arrowhead. That frees the ways
    up through the candidate, which had to wait (Wienöbst, van der Zander and Liśkiewicz 2024).
    """
    kept = set(candidates)
    met_from_below: set[str] = set()

    def onward(visit: tuple[str, bool]) -> Iterator[tuple[str, bool]]:
        name, has_head = visit
        if name in kept:
            kept.remove(name)
            if name in met_from_below:
                yield name, False
        if name not in x:
            yield from ((child, True) for child in graph.children[name])
        if has_head == (name in x):
            yield from ((sibling, True) for sibling in graph.siblings[name])
            met_from_below.update(graph.parents[name])
            yield from ((parent, False) for parent in graph.parents[name] if parent not in kept)

    deque(breadth_first(onward, [(name, False) for name in y]), maxlen=0)
    return kept


@dataclass(frozen=True)
class Instrument:
    """A variable tied to the outcome only through the treatment, once some are ``given``."""

    name: str
    given: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}, given {', '.join(self.given)}" if self.given else self.name


def instruments(graph: CausalGraph, treatment: str, outcome: str) -> Iterator[Instrument]:
    """Yield instruments: first those that need nothing given, and the nearest of them first.

    What is given is the separator nearest to the outcome, which serves if any set of ancestors
    does (van der Zander, Textor and Liśkiewicz 2015). That takes a search for each candidate, so
    in a large graph only those near the treatment are tried.
    """
    cut = graph.without_arcs_from([treatment])
    allowed = graph.observed - reach(graph.children, [treatment])
    # The tie to the treatment must not rest on an arc that may point the other way.
    sure = cut.without_arcs(arc for pair in graph.undecided for arc in (pair, pair[::-1]))
    relevant = sure.connected([treatment], frozenset())
    confounded = cut.connected([outcome], frozenset())

    def neighbours(name: str) -> list[str]:
        return sorted([*cut.parents[name], *cut.siblings[name], *cut.children[name]])

    nearby = [name for name in breadth_first(neighbours, [treatment]) if name in allowed]
    yield from (Instrument(name) for name in nearby if name in relevant and name not in confounded)
    above_outcome = reach(cut.parents, [outcome])
    # Nothing separates the outcome from what it is joined to through hidden variables alone.
    inseparable = cut.connected([outcome], allowed, colliders=above_outcome, within=above_outcome)
    candidates = (name for name in nearby if name in confounded and name not in inseparable)
    for name in islice(candidates, graph.spare_tries):
        ancestors = above_outcome | reach(cut.parents, [name], above_outcome)
        given = nearest_separator(cut, {outcome}, {name}, allowed, ancestors)
        if given is not None and treatment in sure.connected([name], given):
            yield Instrument(name, tuple(sorted(given)))
