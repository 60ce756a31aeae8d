"""The adjustment criterion where the data left links open: undecided arcs, and a PAG's circles.

No set is valid for all the graphs of a class unless each path that may be causal starts with an arc
that surely is a cause and nothing else. If that holds, a set without forbidden variables is valid
for all of them or for none, so one graph decides (Perković, Textor, Kalisch and Maathuis 2018).
"""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace

from pgmstudio.engine.causal.adjustment import Criterion, between
from pgmstudio.engine.causal.graph import CausalGraph, linked, reach
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.model.causality import Pair
from pgmstudio.engine.model.cpdag import to_cpdag
from pgmstudio.engine.model.graph import breadth_first, reachable


@dataclass(frozen=True)
class Reading:
    """What holds for a question in all the graphs that a drawing stands for."""

    #: It holds for all of them, unless there are ``unsure_starts``.
    criterion: Criterion
    #: The graph with an arc wherever one may carry the effect. It can have cycles.
    possible: CausalGraph
    has_effect: bool
    #: The first links of paths that may be causal, but may as well be something else.
    unsure_starts: tuple[Pair, ...] = ()
    #: The other undecided arcs that can change more than the criterion allows for.
    unsure_arcs: tuple[Pair, ...] = ()

    def accepts(self, chosen: Set[str]) -> bool:
        """Return whether this is a valid adjustment set in all the graphs."""
        return not self.unsure_starts and self.criterion.accepts(chosen)


def read_question(graph: CausalGraph, x: Set[str], y: Set[str], direct: bool) -> Reading:
    """Return the criterion for the effect of ``x`` on ``y``, in a graph of any kind."""
    if graph.is_ancestral:
        reading = _read_ancestral(graph, x, y, direct)
    elif graph.undecided:
        reading = _read_undecided(graph, x, y, direct)
    else:
        criterion = Criterion(graph, x, y, direct)
        reading = Reading(criterion, graph, bool(criterion.causal))
    if direct and len(y) > 1:
        _require_no_mediating_outcome(reading.possible, x, y)
    return reading


def _require_no_mediating_outcome(graph: CausalGraph, x: Set[str], y: Set[str]) -> None:
    """Raise if an outcome would have to be held fixed for the direct effect on another."""
    for name in sorted(linked(graph.children, x) & y):
        if later := reach(graph.children, [name], x) & y - {name}:
            raise StudioError(
                f"The outcome {name} may pass the effect on to {min(later)}. "
                "Ask for the direct effect on one outcome at a time."
            )


def _both_ways(graph: CausalGraph, arcs: Set[Pair]) -> CausalGraph:
    parents = {name: list(above) for name, above in graph.parents.items()}
    for parent, child in sorted(arcs):
        parents[parent].append(child)
    return replace(graph, parents=parents)


def _read_ancestral(graph: CausalGraph, x: Set[str], y: Set[str], direct: bool) -> Reading:
    unoriented = {pair for pair, ends in graph.marks.items() if ends.to_mark == "circle"}
    possible = _both_ways(graph, unoriented)
    causal = y if direct else between(possible, x, y)
    starts = [(a, b) for a in sorted(x) for b in possible.children[a] if b in causal]
    # Even a visible arc may stand for a path through other variables.
    unsure = [arc for arc in starts if direct or not _is_visible(graph, *arc)]
    criterion = Criterion(graph, x, y, direct, reach(possible.children, causal))
    return Reading(criterion, possible, bool(starts), tuple(unsure))


def _is_visible(graph: CausalGraph, cause: str, effect: str) -> bool:
    """Return whether a PAG has this arc, and rules out a hidden cause of its ends (Zhang 2008).

    It does if something that is not next to the effect points into the cause, directly or through
    colliders that are parents of the effect. An arc of a PAG is visible in all its MAGs or in none.
    """

    def is_arc(parent: str) -> bool:
        ends = graph.marks.get((parent, effect))
        return parent in graph.parents[effect] and (ends is None or ends.from_mark == "tail")

    def points_into(name: str) -> Iterator[str]:
        yield from graph.siblings[name]
        for parent in graph.parents[name]:
            ends = graph.marks.get((parent, name))
            if ends is None or ends.to_mark == "arrow":
                yield parent

    if not is_arc(cause):
        return False
    adjacent = {effect, *graph.parents[effect], *graph.children[effect], *graph.siblings[effect]}
    colliders = breadth_first(lambda name: filter(is_arc, graph.siblings[name]), [cause])
    return any(not adjacent.issuperset(points_into(name)) for name in colliders)


def _read_undecided(graph: CausalGraph, x: Set[str], y: Set[str], direct: bool) -> Reading:
    undecided = graph.undecided_set
    decided = graph.without_arcs(undecided)
    possible = _both_ways(graph, undecided)
    loose = undecided if direct or graph.hidden_causes else loose_arcs(graph)
    # What is separated when these arcs lead both ways is separated however they point.
    criterion = Criterion(_both_ways(graph, loose), x, y, direct)
    firm = undecided - loose
    firm |= {(child, parent) for parent, child in firm}

    def may_lead_to_outcome(treatment: str, first: str) -> bool:
        # A path that came to an ancestor of its start would close a cycle.
        barred = reach(decided.parents, [treatment]) | x

        def onward(step: Pair) -> Iterator[Pair]:
            before, name = step
            for child in possible.children[name]:
                # In a triangle, the path either has a shortcut or would close a cycle.
                is_shielded = child == before or (
                    before != treatment
                    and child in (*graph.parents[before], *graph.children[before])
                )
                if child not in barred and not (is_shielded and (name, child) in firm):
                    yield name, child

        steps = breadth_first(onward, [(treatment, first)])
        return first not in barred and any(name in y for _, name in steps)

    starts = [
        arc
        for arc in graph.undecided
        for near, far in (arc, arc[::-1])
        if near in x and (far in y if direct else may_lead_to_outcome(near, far))
    ]
    relevant = reach(possible.parents, x | y)
    # Without hidden variables, the graphs of one class share the formula that any of them gives.
    doubted = undecided if graph.unobserved else loose
    others = sorted(arc for arc in doubted if arc[1] in relevant)
    has_effect = bool(starts or criterion.causal)
    return Reading(criterion, possible, has_effect, tuple(starts), tuple(others))


def loose_arcs(graph: CausalGraph) -> set[Pair]:
    """Return the undecided arcs whose turning changes the independences, and those joined to them.

    A bootstrap or a weak collider leaves such arcs. The theory of a class does not cover them.
    """
    undecided = graph.undecided_set
    arcs = [(parent, child) for child, above in graph.parents.items() for parent in above]
    pattern = to_cpdag(arcs, [arc for arc in arcs if arc not in undecided])
    joined = defaultdict(list)
    for a, b in undecided:
        joined[a].append(b)
        joined[b].append(a)
    near = set(reachable(joined, [a for a, b in undecided if pattern.is_arc(a, b)]))
    return {arc for arc in undecided if arc[0] in near}
