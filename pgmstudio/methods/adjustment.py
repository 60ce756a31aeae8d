"""What a graph says about an effect: what to adjust for, and the formula that gives it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Annotated

from pgmstudio.engine.causal.graph import CausalGraph
from pgmstudio.engine.causal.identification import MAX_SETS, Identification, identify
from pgmstudio.engine.causal.verdict import path_text
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.options import Options, option
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import as_names
from pgmstudio.methods.method import Argument, CommandLine, Method, PythonFunction
from pgmstudio.methods.name_parsing import parse_variable_lists
from pgmstudio.methods.results import Block, NoteBlock, Result, TableBlock

#: One variable or several, or ``None`` for those that are marked.
Names = str | Iterable[str] | None

UNOBSERVED = Argument(
    "unobserved",
    ("--unobserved",),
    "U",
    "a variable that counts as unobserved; may be repeated",
    python_help="the variables that count as unobserved, besides those marked so",
    repeats=True,
    several=True,
    parse=parse_variable_lists,
)


class AdjustOptions(Options, frozen=True, kw_only=True):
    """Which effect is meant, and how many sets are listed."""

    direct: Annotated[
        bool, option("Direct effect", "The effect of the arc alone, not the total effect.")
    ] = False
    most: Annotated[
        int, option("Sets listed", "The most minimal sets to list.", ge=1, le=100_000)
    ] = MAX_SETS


def marked_set(model: Network, treatments: Iterable[str], outcomes: Iterable[str]) -> list[str]:
    """Return the variables marked as adjusted, if they were chosen for this question."""
    named = model.causality.named
    is_marked = set(treatments) == set(named("treatment")) and set(outcomes) == set(
        named("outcome")
    )
    return named("adjusted") if is_marked else []


def _identify(
    model: Network,
    options: AdjustOptions,
    monitor: Monitor,
    treatment: Names,
    outcome: Names,
    given: Names,
    unobserved: Names,
) -> Identification:
    treatments = as_names(treatment or model.causality.named("treatment"))
    outcomes = as_names(outcome or model.causality.named("outcome"))
    if given is None:
        given = marked_set(model, treatments, outcomes)
    graph = CausalGraph.of(model, unobserved or ())
    return identify(graph, treatments, outcomes, given, options.direct, most=options.most)


def _parse_side(text: str | None, model: Network) -> list[str] | None:
    return parse_variable_lists([text], model) if text else None


def set_labels(identification: Identification) -> dict[tuple[str, ...], str]:
    """Return each set worth choosing, with words such as "minimal". The most precise is first."""
    precise = "most precise" if identification.is_optimal_certain else "precise"
    labels = {}
    for names in dict.fromkeys([identification.optimal, *identification.sets]):
        if names is not None:
            kinds = {
                "minimal": names in identification.sets,
                precise: names == identification.optimal,
            }
            labels[names] = ", ".join(kind for kind, applies in kinds.items() if applies)
    return labels


def _headline(identification: Identification) -> str:
    treatments = listing(identification.treatments)
    outcomes = listing(identification.outcomes)
    kind = "direct effect" if identification.direct else "effect"
    if not identification.has_effect:
        return f"No path is causal, so there is no {kind} of {treatments} on {outcomes}."
    effect = f"The {kind} of {treatments} on {outcomes}"
    if not identification.identified:
        return f"{effect} cannot be identified. {identification.reason}"
    if not identification.sets:
        return f"{effect} is identified, though no adjustment set gives it."
    if smallest := identification.sets[0]:
        return f"{effect} is identified by adjusting for {listing(smallest)}."
    return f"{effect} is identified without any adjustment."


def _describe(identification: Identification) -> Result:
    blocks: list[Block] = [NoteBlock(_headline(identification))]
    if identification.formula:
        blocks.append(NoteBlock(str(identification.formula)))
    elif identification.identified:
        blocks.append(NoteBlock(identification.reason))
    if identification.adjusted:
        blocks.append(NoteBlock(str(identification.verdict)))
    if identification.has_more_sets:
        blocks.append(
            NoteBlock("There are more minimal sets than these. Raise --most to see them.")
        )
    sets = [
        (", ".join(names) or "Nothing", label)
        for names, label in set_labels(identification).items()
    ]
    paths = [(path_text(path), "causal") for path in identification.causal_paths]
    paths += [(path_text(path), "biasing") for path in identification.biasing_paths]
    tables: dict[str, tuple[Sequence[str], Sequence[Sequence[str]]]] = {
        "Adjustment sets": (("Adjust for", "Kind"), sets),
        "Front-door sets": (
            ("Mediators",),
            [(", ".join(names),) for names in identification.front_door],
        ),
        "Instruments": (("Instrument",), [(str(one),) for one in identification.instruments]),
        "The shortest open paths": (("Path", "Kind"), paths),
    }
    blocks += [TableBlock(title, header, rows) for title, (header, rows) in tables.items() if rows]
    summary = {
        "sets": identification.sets,
        "identified": identification.identified,
        "has_effect": identification.has_effect,
        "has_more_sets": identification.has_more_sets,
        "optimal": identification.optimal,
        "front_door": identification.front_door,
        "instruments": [asdict(instrument) for instrument in identification.instruments],
        "formula": identification.formula and str(identification.formula),
        "reason": identification.reason,
        "undecided": identification.undecided,
        "given": identification.adjusted,
        "valid": identification.verdict.is_valid,
        "verdict": str(identification.verdict),
        "causal_paths": list(map(str, identification.causal_paths)),
        "biasing_paths": list(map(str, identification.biasing_paths)),
    }
    return Result(blocks, summary)


_SIDE = "a variable, or several joined by commas; by default the marked {}"
_PYTHON_SIDE = "a variable, or a list of them; by default those that are marked"
ADJUST = Method(
    command="adjust",
    title="What to adjust for",
    verb="Show",
    summary="Say what to adjust for to get the effect of X on Y, or why nothing will do.",
    needs=("model",),
    arguments=(
        Argument(
            "treatment",
            (),
            "X",
            _SIDE.format("treatment"),
            python_help=_PYTHON_SIDE,
            parse=_parse_side,
        ),
        Argument(
            "outcome", (), "Y", _SIDE.format("outcome"), python_help=_PYTHON_SIDE, parse=_parse_side
        ),
        Argument(
            "given",
            ("--given",),
            "Z",
            "a variable of a set to judge; may be repeated",
            python_help="a set to judge; by default the variables that are marked as adjusted",
            repeats=True,
            several=True,
            parse=parse_variable_lists,
        ),
        UNOBSERVED,
    ),
    options=AdjustOptions,
    compute=_identify,
    describe=_describe,
    command_line=CommandLine(redirects=True),
    menu=None,
    python=PythonFunction(
        "causal.identify",
        "whether the effect is ``identified``, the minimal ``sets`` and the ``optimal`` one, the "
        "``front_door`` sets, the ``instruments``, the ``formula`` or the ``reason`` why there is "
        "none, and the ``verdict`` on the given set",
        without=("monitor",),
    ),
)
