"""Marks that fit one maximal ancestral graph (MAG), even if the tests contradict each other."""

from dataclasses import dataclass

from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.structure.fci.rules import IsCollider, Marks, links_of, oriented
from pgmstudio.engine.learning.structure.mixed.acyclic import AcyclicGraph
from pgmstudio.engine.learning.structure.problem import NO_PARENTS, Arc
from pgmstudio.engine.model.graph import breadth_first


@dataclass(frozen=True)
class PAG:
    """A partial ancestral graph, with one of the MAGs that it stands for."""

    marks: Marks
    #: The MAG's arcs. The other links have two arrowheads.
    arcs: AcyclicGraph

    def links(self) -> list[Arc]:
        """Return each arc as (parent, child), and each other link with its lower end first."""
        return [(b, a) if b in self.arcs.parents[a] else (a, b) for a, b in links_of(self.marks)]

    def separator(self, a: int, b: int) -> frozenset[int]:
        """Return D-SEP: the ancestors of either that a path of colliders joins to ``a``.

        It holds ``b`` if nothing separates the two in the MAG.
        """
        parents = self.arcs.parents
        is_ancestor = self.arcs.ancestors()[a] | self.arcs.ancestors()[b]

        def heads(v: int) -> list[int]:
            return [c for c in self.marks[v] if is_ancestor[c] and c not in parents[v]]

        def siblings(v: int) -> list[int]:
            return [c for c in heads(v) if v not in parents[c]]

        colliders = list(breadth_first(siblings, [a, *heads(a)]))
        return frozenset(colliders).union(*(parents[v] for v in colliders)) - {a}


def settled(marks: Marks, known: Marks, is_collider: IsCollider, monitor: Monitor) -> PAG:
    """Return a MAG that is close to the marks, and those marks that hold in it and follow from it.

    ``known`` has the same links, with the user's knowledge alone. Consistent marks stay the same.
    """
    known = [dict(around) for around in known]
    while True:
        arcs = _arcs(marks, known)
        marks = _supported(arcs, known, is_collider, monitor)
        pag = PAG(marks, arcs)
        # A link that has lost one of its two arrowheads becomes an arc, so this ends.
        if all(
            a in arcs.parents[b] or marks[a][b] == marks[b][a] == "arrow" for a, b in pag.links()
        ):
            return pag


def _arcs(marks: Marks, known: Marks) -> AcyclicGraph:
    """Return the arcs of a MAG, as in Zhang's (2008) theorem 2, turning any that closes a cycle.

    A link that can be neither an arc nor two-headed is removed from ``known``.
    """
    rank = _ranks(marks)
    arcs = []
    two_headed = []
    for a, b in links_of(marks):
        if marks[a][b] == marks[b][a] == "arrow":
            two_headed += [(a, b), (b, a)]
        elif marks[a][b] == marks[b][a]:
            arcs.append((a, b) if rank[a] < rank[b] else (b, a))
        else:
            arcs.append((a, b) if marks[a][b] == "arrow" else (b, a))
    arcs.sort(key=lambda arc: (known[arc[0]][arc[1]] != "arrow", marks[arc[0]][arc[1]] != "arrow"))
    graph = AcyclicGraph([NO_PARENTS] * len(marks))

    def add(parent: int, child: int) -> None:
        if known[child][parent] == "arrow":
            del known[child][parent], known[parent][child]
        else:
            graph.set_parents(child, graph.parents[child] | {parent})

    for a, b in arcs:
        add(*((b, a) if graph.ancestors()[a, b] else (a, b)))
    # No arrowhead may point to an ancestor.
    for a, b in two_headed:
        if graph.ancestors()[b, a]:
            add(a, b)
    return graph


def _ranks(marks: Marks) -> dict[int, int]:
    """Return an order in which the links with two circles make no unshielded collider.

    It is that of maximum cardinality search, which finds one if there is any.
    """
    ranks: dict[int, int] = {}
    for first in range(len(marks)):
        waiting = {} if first in ranks else {first: 0}
        while waiting:
            v = max(waiting, key=waiting.__getitem__)
            del waiting[v]
            ranks[v] = len(ranks)
            for other, mark in marks[v].items():
                if other not in ranks and mark == marks[other][v] == "circle":
                    waiting[other] = waiting.get(other, 0) + 1
    return ranks


def _supported(
    arcs: AcyclicGraph, known: Marks, is_collider: IsCollider, monitor: Monitor
) -> Marks:
    """Return the marks that follow from the triples on which the MAG and the data agree."""
    ancestors = arcs.ancestors()

    def agreed(a: int, middle: int, b: int) -> bool | None:
        in_graph = not (ancestors[a, middle] or ancestors[b, middle])
        return in_graph if is_collider(a, middle, b) == in_graph else None

    marks = oriented(known, agreed, monitor)
    # The fourth rule can still contradict a graph that lacks a link which it needs to be maximal.
    for a, around in enumerate(marks):
        for b, mark in around.items():
            if mark != ("tail" if b in arcs.parents[a] else "arrow"):
                around[b] = "circle"
    return marks
