"""The causal and the biasing paths of a question, and all the links that lie on them.

A path is biasing if the adjusted variables leave it open, and it is no part of the effect.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Set
from dataclasses import replace
from itertools import pairwise

from pgmstudio.engine.analysis.independence import Trail, TrailFinder
from pgmstudio.engine.causal.graph import CausalGraph, Link, reach
from pgmstudio.engine.model.causality import sorted_pair
from pgmstudio.engine.model.graph import reachable

#: Where links can only be found by listing paths, this many are listed.
MAX_SEARCHED_PATHS = 60
_PATIENCE = 600

#: A path's end: its name, whether it came by an arrowhead, and whether the path is not causal.
_Visit = tuple[str, bool, bool]


def link_symbol(graph: CausalGraph, a: str, b: str) -> str:
    """Return how the arc between two variables looks on the way from ``a`` to ``b``."""
    is_forward = a in graph.parents[b]
    arc = (a, b) if is_forward else (b, a)
    ends = graph.marks.get(arc)
    if ends is not None and ends.from_mark == "circle":
        return "o–o" if ends.to_mark == "circle" else "o→" if is_forward else "←o"
    return "–" if arc in graph.undecided_set else "→" if is_forward else "←"


def _with_marks(graph: CausalGraph, trail: Trail) -> Trail:
    steps = zip(pairwise(trail.names), trail.links, strict=True)
    links = (link if link == "↔" else link_symbol(graph, a, b) for (a, b), link in steps)
    return replace(trail, links=tuple(links))


def links_of(graph: CausalGraph, trails: Iterable[Trail]) -> set[Link]:
    """Return the links that these paths use."""
    links = set()
    for trail in trails:
        for (a, b), link in zip(pairwise(trail.names), trail.links, strict=True):
            if link == "↔":
                links.add((*sorted_pair(a, b), True))
            else:
                links.add((a, b, False) if a in graph.parents[b] else (b, a, False))
    return links


def directed_links(
    graph: CausalGraph, starts: Set[str], ends: Set[str], avoiding: Set[str] = frozenset()
) -> set[Link]:
    """Return the arcs of the directed paths from the starts to the ends."""
    after = reach(graph.children, starts, avoiding)
    before = reach(graph.parents, ends, starts | avoiding)
    return {(a, b, False) for b in after & before for a in graph.parents[b] if a in after}


def causal_paths(
    graph: CausalGraph, links: Iterable[Link], x: Set[str], y: Set[str], most: int
) -> list[Trail]:
    """Return the shortest paths from ``x`` to ``y`` that follow these links forwards."""
    onward = defaultdict(list)
    for a, b, _ in links:
        onward[a].append(("→", (b,)))
    finder = TrailFinder([(name,) for name in x], lambda at: onward[at[0]], lambda at: at[0] in y)
    trails, _ = finder.shortest(most, patience=_PATIENCE)
    return [_with_marks(graph, trail) for trail in trails]


class BiasingPaths:
    """The biasing paths between the treatments ``x`` and the outcomes ``y``."""

    def __init__(
        self, graph: CausalGraph, x: Set[str], y: Set[str], given: Set[str], direct: bool
    ) -> None:
        self._drawn = graph
        if direct:
            graph = graph.without_arcs((a, b) for b in y for a in graph.parents[b] if a in x)
        self._graph = graph
        self._x = x
        self._y = y
        self._given = given
        self._direct = direct
        self._open_colliders = reach(self._drawn.parents, given)
        # A path ends at the first treatment or outcome that it meets.
        backward = directed_links(graph.without_arcs_from(x), y, x, given)
        self._directed = directed_links(graph.without_arcs_from(y), x, y, given)
        self._links = self._turning_links() | backward
        if direct:
            self._links |= self._directed
        self._finder = self._make_finder()

    def shortest(self, most: int) -> list[Trail]:
        """Return up to ``most`` of the paths, the shortest first."""
        trails, _ = self._finder.shortest(most, patience=_PATIENCE)
        return [_with_marks(self._drawn, trail) for trail in trails]

    def links(self) -> set[Link]:
        """Return the links that lie on any of the paths."""
        if self._direct or all(b not in self._open_colliders for _, b, _ in self._directed):
            return self._links
        # An open causal path runs above something adjusted, so its arcs were counted in. Only a
        # list of the paths shows which are also on a biasing one. If it is too long, all stay.
        trails, is_complete = self._finder.shortest(MAX_SEARCHED_PATHS, patience=_PATIENCE)
        return links_of(self._graph, trails) if is_complete else self._links

    def _make_finder(self) -> TrailFinder[_Visit]:
        downward: dict[str, list[str]] = defaultdict(list)
        upward: dict[str, list[tuple[str, _Visit]]] = defaultdict(list)
        for a, b, is_two_headed in self._links:
            if is_two_headed:
                upward[a].append(("↔", (b, True, True)))
                upward[b].append(("↔", (a, True, True)))
            else:
                downward[a].append(b)
                upward[b].append(("←", (a, False, True)))

        def steps(visit: _Visit) -> list[tuple[str, _Visit]]:
            name, has_head, is_biasing = visit
            if name in self._y or (name in self._x and visit not in starts):
                return []
            is_free = name not in self._given
            down = [("→", (child, True, is_biasing)) for child in downward[name] if is_free]
            can_go_up = name in self._open_colliders if has_head else is_free
            return [*down, *upward[name]] if can_go_up else [*down]

        starts = [(name, False, False) for name in self._x]
        return TrailFinder(starts, steps, lambda at: at[0] in self._y and (at[2] or self._direct))

    def _turning_links(self) -> set[Link]:
        """Return the links of the open paths that turn somewhere, in linear time.

        Among the ancestors of what is given, a path may go any way. Once it leaves them it can only
        descend. So it has a top, and from there two legs that share nothing (after Textor and
        Liśkiewicz 2011). A two-headed arc is handled as a variable with two children.
        """
        graph = self._graph
        ends = self._x | self._y
        upper = self._open_colliders - ends
        lower = reach(graph.parents, ends, self._open_colliders) - ends
        # For each variable, the last one that all its ways down to the ends pass through.
        gate: dict[Hashable, Hashable] = {name: name in self._x for name in ends}
        gate.update((name, name) for name in upper)
        below: dict[Hashable, list[str]] = {}
        tops: list[Hashable] = []
        sources = [(name, graph.children[name]) for name in reversed(graph.order) if name in lower]
        crossing: list[tuple[Hashable, str]] = []
        pairs = [
            pair
            for pair in graph.hidden_causes
            if all(map((upper | lower | ends).__contains__, pair))
        ]
        for source, children in [*sources, *((pair, pair) for pair in pairs)]:
            if not upper.isdisjoint(children):
                gate[source] = source
                crossing += [(source, child) for child in children]
                continue
            below[source] = [child for child in children if child in gate]
            gates = {gate[child] for child in below[source]}
            if len(gates) > 1:
                tops.append(source)
            gate[source] = source if len(gates) > 1 else gates.pop()
        for name in upper - self._given:
            crossing += [(name, child) for child in graph.children[name] if child in gate]
        crossing += [
            (name, child) for name in ends for child in graph.children[name] if child in upper
        ]
        exits = {False, True, *tops}
        arcs = list(_on_ways_between(exits, crossing, gate))
        legs = reachable(below, [*tops, *(child for _, child in arcs)])
        arcs += [(source, child) for source in legs for child in below.get(source, ())]
        return {(a, b, False) if isinstance(a, str) else (*a, True) for a, b in arcs}  # type: ignore[misc]


def _on_ways_between(
    exits: Set[Hashable], arcs: list[tuple[Hashable, str]], gate: dict[Hashable, Hashable]
) -> Iterator[tuple[Hashable, str]]:
    """Yield the arcs that lie, whatever their direction, on a path between two of the exits."""
    if not arcs:
        return
    # networkx is imported late, because most questions do not need it.
    import networkx as nx

    # Such a path and a root that is joined to every exit make a cycle.
    root = ()
    edges = [(gate[a], gate[b]) for a, b in arcs]
    joined = nx.Graph([*edges, *((root, name) for name in exits)])
    blocks = [block for block in nx.biconnected_components(joined) if root in block]
    block_of = {name: number for number, block in enumerate(blocks) for name in block}
    for arc, (a, b) in zip(arcs, edges, strict=True):
        if block_of.get(a, -1) == block_of.get(b):
            yield arc
