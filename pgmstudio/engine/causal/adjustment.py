"""Adjustment sets: which are valid, the minimal ones, and the most precise one.

A set is valid for the total effect if it holds nothing that descends from a causal path, and
separates the treatments from the outcomes once the first arcs of those paths are cut (Shpitser,
VanderWeele and Robins 2010; van der Zander, Liśkiewicz and Textor 2019). For the direct effect,
only the arcs from a treatment to an outcome count as causal paths.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Set
from functools import cached_property

from pgmstudio.engine.causal.graph import CausalGraph, linked, reach


class Criterion:
    """The adjustment criterion for the effect of the treatments ``x`` on the outcomes ``y``.

    It reads the arcs as they are drawn. What is ``also_forbidden`` is in no valid set.
    """

    def __init__(
        self,
        graph: CausalGraph,
        x: Set[str],
        y: Set[str],
        direct: bool = False,
        also_forbidden: Iterable[str] = (),
    ) -> None:
        self.graph = graph
        self.x = x
        self.y = y
        self.direct = direct
        #: The variables on causal paths, after the treatment.
        self.causal = linked(graph.children, x) & y if direct else between(graph, x, y)
        #: The variables that no valid set holds, because they carry or reflect the effect.
        self.forbidden = reach(graph.children, y if direct else self.causal).union(also_forbidden)
        self.allowed = graph.observed - self.forbidden - x - y
        self.back_door_graph = graph.without_arcs(
            (name, child) for name in x for child in graph.children[name] if child in self.causal
        )
        # No minimal set goes beyond these, and among them a collider never keeps a path shut.
        self._ancestors = reach(self.back_door_graph.parents, x | y)

    def blocks(self, chosen: Set[str]) -> bool:
        """Return whether these variables block every back-door path."""
        return self.back_door_graph.connected(self.x, chosen).isdisjoint(self.y)

    def accepts(self, chosen: Set[str]) -> bool:
        """Return whether this is a valid adjustment set."""
        return chosen <= self.allowed and self.blocks(chosen)

    @cached_property
    def canonical(self) -> Set[str]:
        """All the ancestors that may be adjusted for. If any set is valid, this one is."""
        return self._ancestors & self.allowed

    def minimal_sets(self) -> Iterator[Set[str]]:
        """Yield each valid set from which nothing can be left out, with polynomial delay.

        The sets nearest to the treatments and to the outcomes come first.
        """
        graph = self.back_door_graph
        nearest = nearest_separator(graph, self.x, self.y, self.canonical, self._ancestors)
        if nearest is None:
            return
        yield nearest
        farthest = nearest_separator(graph, self.y, self.x, self.canonical, self._ancestors)
        if farthest is not None and farthest != nearest:
            yield farthest
            yield from (
                separator
                for separator in self._sets_beyond(nearest, farthest)
                if separator != farthest
            )

    def _sets_beyond(self, nearest: Set[str], farthest: Set[str]) -> Iterator[Set[str]]:
        """Move one member after another to the treatments' side, as in Takata (2010).

        Each branch keeps the members that earlier branches moved, so no set is found twice.
        """
        graph = self.back_door_graph
        ancestors = self._ancestors
        # A member that is in both of the extreme sets is in all of them.
        waiting = deque([(nearest, set(nearest & farthest))])
        while waiting:
            members, kept = waiting.popleft()
            side = graph.connected(self.x, members, colliders=ancestors, within=ancestors) - members
            for moved in sorted(members - kept - farthest):
                separator = nearest_separator(
                    graph, side | {moved}, self.y, self.canonical, ancestors
                )
                if separator is not None and kept <= separator:
                    yield separator
                    waiting.append((separator, set(kept)))
                kept.add(moved)

    def most_precise_set(self) -> tuple[Set[str] | None, bool]:
        """Return the valid set that explains most of the outcome, and whether it is surely best.

        The parents of the causal paths give the smallest variance (Henckel, Perković and Maathuis
        2022). If those are hidden, the set of Runge (2021) also takes in the variables that share
        hidden causes with the paths, and their parents. Then the graph may not settle what is best.
        """
        graph = self.back_door_graph
        on_paths = self.causal | self.y
        parents = linked(graph.parents, on_paths) - on_paths - self.x
        if parents <= self.allowed and not linked(graph.siblings, on_paths) - on_paths:
            # The theorem is about outcomes that the treatments affect.
            is_certain = self.direct or self.y <= self.causal
            return (parents, is_certain) if self.blocks(parents) else (None, False)
        tied = graph.connected(self.x, self.canonical) - self.canonical
        helpful = self.allowed - tied
        # Only the paths that come into a causal path by an arrowhead matter.
        above = graph.without_arcs_from(on_paths)
        members = above.connected(on_paths, graph.observed, colliders=helpful) & helpful
        return (members if self.blocks(members) else None), False


def between(graph: CausalGraph, x: Set[str], y: Set[str]) -> set[str]:
    """Return the variables after ``x`` on directed paths to ``y`` that do not meet ``x`` again."""
    return reach(graph.children, x) & reach(graph.parents, y, avoiding=x)


def nearest_separator(
    graph: CausalGraph, near: Set[str], far: Set[str], allowed: Set[str], ancestors: Set[str]
) -> Set[str] | None:
    """Return the minimal separator of allowed variables that is closest to ``near``, or ``None``.

    ``ancestors`` are those of both sides. The time is linear (van der Zander and Liśkiewicz 2020).
    """
    allowed = allowed - near - far
    met = graph.connected(near, allowed, colliders=ancestors, within=ancestors)
    if not met.isdisjoint(far):
        return None
    border = met & allowed
    return graph.connected(far, border, colliders=ancestors, within=ancestors) & border
