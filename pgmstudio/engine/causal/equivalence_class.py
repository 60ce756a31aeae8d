"""The ways in which undecided arcs may point, as far as one effect can tell them apart.

An arc that keeps the effect from being identified is tried both ways round, until none does (Guo
and Perković 2021). That needs far fewer graphs than the equivalence class has. The treatment's own
arcs come first, because its parents are a valid set however the others point.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pgmstudio.engine.causal.formula import back_door_formula
from pgmstudio.engine.causal.graph import CausalGraph, reach
from pgmstudio.engine.causal.identification import Identification, identify
from pgmstudio.engine.causal.uncertain_arcs import loose_arcs
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.model.causality import Pair
from pgmstudio.engine.model.cpdag import to_cpdag
from pgmstudio.engine.model.undecided import UndecidedArcsError

MAX_ORIENTATIONS = 256


@dataclass(frozen=True)
class Orientation:
    """Some directions, each as (cause, effect), and what the graph says once they are taken."""

    arcs: tuple[Pair, ...]
    graph: CausalGraph
    identification: Identification


def orientations(
    graph: CausalGraph, identification: Identification, monitor: Monitor
) -> list[Orientation]:
    """Return orientations that cover all the graphs, and under each of which no arc matters."""
    question = identification.treatments, identification.outcomes, identification.adjusted
    settled: list[Orientation] = []
    waiting = [Orientation((), graph, identification)]
    while waiting:
        monitor.check()
        if len(settled) + len(waiting) > MAX_ORIENTATIONS:
            raise UndecidedArcsError(identification.outcomes, identification.undecided)
        partial = waiting.pop()
        if not partial.identification.undecided:
            settled.append(partial)
            continue
        arcs = [*partial.identification.undecided, *partial.graph.undecided]
        at_treatment = [arc for arc in arcs if set(arc).intersection(identification.treatments)]
        if not at_treatment and (by_parents := _by_parents(partial.graph, partial.identification)):
            settled.append(replace(partial, identification=by_parents))
            continue
        arc = (at_treatment or arcs)[0]
        orient = _orient_freely if arc in loose_arcs(partial.graph) else _orient_within_class
        for way in (arc[::-1], arc):
            if oriented := orient(partial.graph, way):
                narrowed = identify(oriented, *question, most=1)
                waiting.append(Orientation((*partial.arcs, way), oriented, narrowed))
    return settled


def _by_parents(graph: CausalGraph, identification: Identification) -> Identification | None:
    """Identify the effect of a treatment whose own arcs are decided, if its parents will do."""
    (treatment,) = identification.treatments
    parents = tuple(sorted(graph.parents[treatment]))
    if (
        identification.adjusted
        or graph.siblings[treatment]
        or not graph.unobserved.isdisjoint(parents)
    ):
        return None
    causes = reach(graph.without_arcs(graph.undecided).parents, [treatment])
    identification = replace(identification, identified=True, undecided=(), reason="")
    if not causes.isdisjoint(identification.outcomes):
        return replace(identification, has_effect=False)
    formula = back_door_formula(identification.treatments, identification.outcomes, parents)
    return replace(identification, sets=(parents,), formula=formula)


def _arcs_of(graph: CausalGraph) -> list[Pair]:
    return [(parent, child) for child, parents in graph.parents.items() for parent in parents]


def _with_arcs(graph: CausalGraph, arcs: Iterable[Pair], undecided: Iterable[Pair]) -> CausalGraph:
    """Return the graph with these arcs, of which those between the given pairs are undecided."""
    parents: dict[str, list[str]] = {name: [] for name in graph.parents}
    open_pairs = set(map(frozenset, undecided))
    still_open = []
    for parent, child in arcs:
        parents[child].append(parent)
        if frozenset((parent, child)) in open_pairs:
            still_open.append((parent, child))
    return replace(graph, parents=parents, undecided=sorted(still_open))


def _orient_within_class(graph: CausalGraph, way: Pair) -> CausalGraph:
    """Return the equivalent graph that has this arc, and the directions that follow from it."""
    arcs = _arcs_of(graph)
    decided = _arcs_of(graph.without_arcs(graph.undecided))
    before = to_cpdag(arcs, decided)
    after = to_cpdag(arcs, [*decided, way])
    undecided = [arc for arc in graph.undecided if after.is_undirected(*arc) or before.is_arc(*arc)]
    return _with_arcs(graph, after.extension(), undecided)


def _orient_freely(graph: CausalGraph, way: Pair) -> CausalGraph | None:
    """Return a graph that has this arc, whatever the independences; ``None`` if it has a cycle."""
    cause, effect = way
    causes = reach(graph.without_arcs(graph.undecided).parents, [cause])
    if effect in causes:
        return None
    order = graph.order
    if cause not in graph.parents[effect]:
        # The cause moves ahead with its sure ancestors, which turns only undecided arcs.
        order = sorted(order, key=lambda name: name not in causes)
    rank = {name: position for position, name in enumerate(order)}
    arcs = [(a, b) if rank[a] < rank[b] else (b, a) for a, b in _arcs_of(graph)]
    return _with_arcs(graph, arcs, [arc for arc in graph.undecided if set(arc) != set(way)])
