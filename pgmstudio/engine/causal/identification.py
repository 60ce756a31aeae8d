"""All that a graph says about one effect: whether data can give it, and by which means."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from itertools import islice

from pgmstudio.engine.analysis.independence import Trail
from pgmstudio.engine.causal import paths, verdict
from pgmstudio.engine.causal.formula import (
    Conditional,
    Formula,
    back_door_formula,
    front_door_formula,
)
from pgmstudio.engine.causal.front_door import Instrument, front_door_sets, instruments
from pgmstudio.engine.causal.graph import CausalGraph, Link, linked, reach
from pgmstudio.engine.causal.id_algorithm import find_hedge, general_formula
from pgmstudio.engine.causal.uncertain_arcs import Reading, read_question
from pgmstudio.engine.causal.verdict import Verdict
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.model.causality import Pair

MAX_SETS = 12
MAX_PATHS = 6
MAX_FRONT_DOOR_SETS = 4
MAX_INSTRUMENTS = 12

Names = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Identification:
    """What a graph says about the effect of the ``treatments`` on the ``outcomes``.

    A set of variables is a sorted tuple of names.
    """

    treatments: Names
    outcomes: Names
    adjusted: Names
    direct: bool
    #: Whether some path may be causal. If none is, the effect is identified, and is nil.
    has_effect: bool
    #: Whether the observed distribution determines the effect. An instrument does not suffice.
    identified: bool = False
    #: Minimal adjustment sets, the smallest first: () if there is none, ((),) if none is needed.
    sets: tuple[Names, ...] = ()
    has_more_sets: bool = False
    #: The valid set that gives the most precise estimate.
    optimal: Names | None = None
    #: False if the graph leaves open whether another set is more precise.
    is_optimal_certain: bool = False
    front_door: tuple[Names, ...] = ()
    #: Only for the total effect of one treatment on one outcome.
    instruments: tuple[Instrument, ...] = ()
    #: ``None`` if the effect is not identified, or its formula has too many variables.
    formula: Formula | None = None
    #: Why there is no formula, or "".
    reason: str = ""
    #: The undecided arcs, as drawn, that keep the effect from being identified.
    undecided: tuple[Pair, ...] = ()
    #: The shortest few. The biasing ones are those that ``adjusted`` leaves open.
    causal_paths: tuple[Trail, ...]
    biasing_paths: tuple[Trail, ...]
    #: The links on all such paths.
    causal_links: frozenset[Link]
    biasing_links: frozenset[Link]
    #: On ``adjusted``.
    verdict: Verdict


def identify(
    graph: CausalGraph,
    treatments: Iterable[str],
    outcomes: Iterable[str],
    adjusted: Iterable[str] = (),
    direct: bool = False,
    *,
    most: int = MAX_SETS,
) -> Identification:
    """Return what the graph says about an effect, with up to ``most`` minimal adjustment sets.

    The effect is the total one, or with ``direct`` that of the arcs from treatment to outcome.
    """
    x, y, chosen = _checked_question(graph, treatments, outcomes, adjusted)
    reading = read_question(graph, set(x), set(y), direct)
    causal_paths, causal_links = _causal_paths(graph, reading)
    biasing = paths.BiasingPaths(graph, set(x), set(y), set(chosen), direct)
    # A path of unoriented links is open in the drawing, but is listed as one that may be causal.
    biasing_paths = [path for path in biasing.shortest(MAX_PATHS) if path not in causal_paths]
    sets, has_more_sets = _minimal_sets(reading, most)
    identification = Identification(
        treatments=x,
        outcomes=y,
        adjusted=chosen,
        direct=direct,
        has_effect=reading.has_effect,
        sets=sets,
        has_more_sets=has_more_sets,
        causal_paths=tuple(causal_paths),
        biasing_paths=tuple(biasing_paths),
        causal_links=frozenset(causal_links),
        biasing_links=frozenset(biasing.links()),
        verdict=verdict.judge(graph, reading, set(chosen), biasing_paths),
    )
    if sets:
        optimal, is_certain = reading.criterion.most_precise_set()
        if optimal is not None:
            is_certain = is_certain and not graph.is_ancestral
            identification = replace(
                identification, optimal=_sorted(optimal), is_optimal_certain=is_certain
            )
    return _with_formula(_with_detours(identification, graph, reading), graph, reading)


def minimal_sets(
    graph: CausalGraph,
    treatments: Iterable[str],
    outcomes: Iterable[str],
    direct: bool = False,
    *,
    most: int = MAX_SETS,
) -> tuple[tuple[Names, ...], bool]:
    """Return only the ``sets`` of :func:`identify`, and whether there are more."""
    x, y, _ = _checked_question(graph, treatments, outcomes, ())
    return _minimal_sets(read_question(graph, set(x), set(y), direct), most)


def is_valid_adjustment(
    graph: CausalGraph,
    treatments: Iterable[str],
    outcomes: Iterable[str],
    chosen: Iterable[str],
    direct: bool = False,
) -> bool:
    """Return whether adjusting for the chosen variables gives the effect."""
    x, y, chosen = _checked_question(graph, treatments, outcomes, chosen)
    return read_question(graph, set(x), set(y), direct).accepts(set(chosen))


def _checked_question(
    graph: CausalGraph, treatments: Iterable[str], outcomes: Iterable[str], adjusted: Iterable[str]
) -> tuple[Names, Names, Names]:
    x = graph.checked(treatments)
    y = graph.checked(outcomes)
    chosen = graph.checked(adjusted)
    if not x or not y:
        raise StudioError("Choose a treatment and an outcome.")
    if repeated := sorted(set(x) & set(y) | {*x, *y} & set(chosen)):
        raise StudioError(
            f"{listing(repeated)} can be only one of treatment, outcome and adjusted variable."
        )
    if hidden := sorted({*x, *y} & graph.unobserved):
        raise StudioError(f"A treatment or an outcome cannot be unobserved: {listing(hidden)}.")
    return x, y, chosen


def _sorted(names: Iterable[str]) -> Names:
    return tuple(sorted(names))


def _smallest_first(sets: Iterable[Set[str]]) -> tuple[Names, ...]:
    return tuple(sorted(map(_sorted, sets), key=lambda names: (len(names), names)))


def _minimal_sets(reading: Reading, most: int) -> tuple[tuple[Names, ...], bool]:
    if reading.unsure_starts:
        return (), False
    sets = _smallest_first(islice(reading.criterion.minimal_sets(), most + 1))
    return sets[:most], len(sets) > most


def _causal_paths(graph: CausalGraph, reading: Reading) -> tuple[list[Trail], set[Link]]:
    x = reading.criterion.x
    y = reading.criterion.y

    def arcs_in(graph: CausalGraph) -> set[Link]:
        if reading.criterion.direct:
            return {(a, b, False) for b in y for a in graph.parents[b] if a in x}
        return paths.directed_links(graph, x, y)

    links = arcs_in(graph)
    if reading.possible is graph or not reading.has_effect:
        return paths.causal_paths(graph, links, x, y, MAX_PATHS), links
    # Links that lead both ways can be dead ends, so only those of actual paths count.
    trails = paths.causal_paths(graph, arcs_in(reading.possible), x, y, paths.MAX_SEARCHED_PATHS)
    return trails[:MAX_PATHS], links | paths.links_of(graph, trails)


def _with_detours(
    identification: Identification, graph: CausalGraph, reading: Reading
) -> Identification:
    """Add the front-door sets and the instruments, where the graph is sure enough for them."""
    if (
        identification.direct
        or not identification.has_effect
        or graph.is_ancestral
        or reading.unsure_starts
    ):
        return identification
    x = reading.criterion.x
    y = reading.criterion.y
    # What is separated while the undecided arcs lead both ways is separated however they point.
    graph = reading.possible
    sets = _smallest_first(islice(front_door_sets(graph, x, y), MAX_FRONT_DOOR_SETS))
    if len(x) == len(y) == 1:
        listed = islice(instruments(graph, min(x), min(y)), MAX_INSTRUMENTS)
        identification = replace(identification, instruments=tuple(listed))
    return replace(identification, front_door=sets)


def _with_formula(
    identification: Identification, graph: CausalGraph, reading: Reading
) -> Identification:
    """Add the simplest kind of formula that applies, or else the reason why none does."""
    x = identification.treatments
    y = identification.outcomes
    if not identification.has_effect:
        formula = Formula(x, y, (Conditional(y),), "no effect")
    elif identification.sets:
        formula = back_door_formula(x, y, identification.sets[0])
    elif identification.front_door:
        formula = front_door_formula(x, y, identification.front_door[0])
    elif graph.is_ancestral and reading.unsure_starts:
        return replace(identification, reason=verdict.unsure_link_reason(graph, reading))
    elif graph.is_ancestral:
        return replace(identification, reason=verdict.no_set_reason(graph, reading))
    elif arcs := reading.unsure_starts or reading.unsure_arcs:
        return replace(identification, undecided=arcs, reason=verdict.undecided_reason(arcs))
    else:
        return _with_general_formula(identification, graph, reading)
    return replace(
        identification, identified=True, formula=replace(formula, is_direct=identification.direct)
    )


def _with_general_formula(
    identification: Identification, graph: CausalGraph, reading: Reading
) -> Identification:
    x = reading.criterion.x
    y = reading.criterion.y
    # The controlled direct effect also sets the mediators that are parents of an outcome.
    held = (
        linked(graph.parents, y) & reach(graph.children, x) - x - y
        if identification.direct
        else set()
    )
    if hidden := sorted(held & graph.unobserved):
        obstacle = f"The direct effect cannot be told from that through {listing(hidden)}."
    elif hedge := find_hedge(graph, x | held, y):
        obstacle = verdict.hedge_reason(hedge, x | held)
    else:
        formula = general_formula(
            graph, identification.treatments, identification.outcomes, _sorted(held)
        )
        reason = "" if formula else "The formula has too many variables to be written out."
        return replace(identification, identified=True, formula=formula, reason=reason)
    return replace(identification, reason=f"{verdict.no_set_reason(graph, reading)} {obstacle}")
