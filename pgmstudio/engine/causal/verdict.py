"""Sentences that say what is wrong with a chosen set, and why an effect is not identified."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

from pgmstudio.engine.analysis.independence import Trail
from pgmstudio.engine.causal.graph import CausalGraph, reach
from pgmstudio.engine.causal.id_algorithm import Hedge
from pgmstudio.engine.causal.paths import BiasingPaths, link_symbol
from pgmstudio.engine.causal.uncertain_arcs import Reading
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.model.causality import Pair
from pgmstudio.engine.model.undecided import name_arcs

_MAX_PATHS_NAMED = 3
_MAX_STEPS_SHOWN = 12


@dataclass(frozen=True)
class Verdict:
    """Whether a chosen set is a valid adjustment set, and ``sentences`` that say why."""

    is_valid: bool
    sentences: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(self.sentences)


def path_text(path: Trail) -> str:
    """Return a path as text, without the middle of a long one."""
    if len(path.links) <= _MAX_STEPS_SHOWN:
        return str(path)
    half = _MAX_STEPS_SHOWN // 2
    start = Trail(path.names[: half + 1], path.links[:half])
    return f"{start} … {Trail(path.names[-half - 1 :], path.links[-half:])}"


def _named(names: Iterable[str]) -> str:
    return listing(sorted(names))


def judge(
    graph: CausalGraph, reading: Reading, chosen: Set[str], open_paths: Sequence[Trail]
) -> Verdict:
    """Return the verdict on a set, which leaves these biasing paths open."""
    if reading.accepts(chosen):
        if chosen:
            return Verdict(True, (f"Adjusting for {_named(chosen)} blocks every biasing path.",))
        return Verdict(True, ("No biasing path is open, so no adjustment is needed.",))
    sentences = list(_forbidden_members(graph, reading, chosen))
    sentences += [
        _open_path(graph, path, chosen, reading.criterion.direct)
        for path in open_paths[:_MAX_PATHS_NAMED]
    ]
    if reading.unsure_starts and graph.is_ancestral:
        sentences.append(unsure_link_reason(graph, reading))
    elif reading.unsure_starts or (reading.unsure_arcs and not sentences):
        arcs = name_arcs(reading.unsure_starts or reading.unsure_arcs)
        sentences.append(f"Whether this set is valid depends on {arcs}.")
    return Verdict(False, tuple(sentences) or ("A biasing path is open.",))


def _forbidden_members(graph: CausalGraph, reading: Reading, chosen: Set[str]) -> Iterator[str]:
    criterion = reading.criterion
    if hidden := chosen & graph.unobserved:
        yield f"{_named(hidden)} cannot be adjusted for without being observed."
    forbidden = chosen & criterion.forbidden
    is_sure = not graph.is_ancestral and not graph.undecided
    if mediators := forbidden & criterion.causal:
        kind = "mediator" if len(mediators) == 1 else "mediators"
        kind = kind if is_sure else f"possible {kind}"
        yield f"Adjusting for the {kind} {_named(mediators)} blocks part of the effect."
    others = forbidden - mediators
    for name in sorted(others)[:_MAX_PATHS_NAMED]:
        sources = reach(reading.possible.parents, [name], criterion.x)
        if outcomes := sources & criterion.y:
            source = f"the outcome {min(outcomes)}"
        elif causes := sources & criterion.causal:
            source = f"the mediator {min(causes)}"
        else:
            source = "a causal path"
        verb = "descends" if is_sure else "may descend"
        yield f"{name} {verb} from {source}, so adjusting for it distorts the effect."
    if rest := sorted(others)[_MAX_PATHS_NAMED:]:
        yield f"The same goes for {_named(rest)}."


def _open_path(graph: CausalGraph, path: Trail, chosen: Set[str], direct: bool) -> str:
    text = path_text(path)
    for collider in path.colliders:
        if collider in chosen:
            return f"Adjusting for the collider {collider} opens the path {text}."
        if openers := reach(graph.children, [collider]) & chosen:
            return (
                f"Adjusting for {min(openers)}, which descends from the collider {collider}, "
                f"opens the path {text}."
            )
    kind = "indirect path" if direct and set(path.links) == {"→"} else "path"
    return f"The {kind} {text} is left open."


def no_set_reason(graph: CausalGraph, reading: Reading) -> str:
    """Return a sentence that names a path which no adjustment set blocks."""
    criterion = reading.criterion

    def shortest(given: Set[str]) -> list[Trail]:
        return BiasingPaths(graph, criterion.x, criterion.y, given, criterion.direct).shortest(1)

    for path in shortest(criterion.canonical):
        text = path_text(path)
        if not path.colliders:
            return f"The path {text} is open, and nothing that may be adjusted for blocks it."
        for first in shortest(frozenset()):
            return (
                f"The path {path_text(first)} is open, and adjusting for all that could block it "
                f"opens {text}."
            )
    return "No set of observed variables blocks every biasing path."


def hedge_reason(hedge: Hedge, forced: Set[str]) -> str:
    """Return in plain words why a hedge leaves no formula."""
    causes = _named(hedge.district & forced)
    return (
        f"Hidden causes tie {causes} to {_named(hedge.core)}, and no observed variable tells "
        f"their influence apart from that of {causes}."
    )


def unsure_link_reason(graph: CausalGraph, reading: Reading) -> str:
    """Return what a partial ancestral graph leaves open about the first link of a path."""
    a, b = reading.unsure_starts[0]
    symbol = link_symbol(graph, a, b)
    link = f"{a} {symbol} {b}"
    if symbol != "→":
        return f"The circle at {a} in {link} leaves open whether {a} is a cause of {b}."
    if reading.criterion.direct:
        return f"In a graph learned with hidden causes, {link} need not be a direct effect."
    return f"The link {link} may be confounded: nothing rules out a hidden cause of both."


def undecided_reason(arcs: Sequence[Pair]) -> str:
    """Return a sentence that names the undecided arcs on which an effect depends."""
    return f"The effect depends on {name_arcs(arcs)}."
