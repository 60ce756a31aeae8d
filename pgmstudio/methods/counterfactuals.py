"""The ``counterfactual`` command: what would have been, had something been otherwise."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pgmstudio.engine.causal.counterfactuals.answer import Counterfactual, counterfactual
from pgmstudio.engine.causal.counterfactuals.question import check_model
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.options import Options, Seed, option
from pgmstudio.engine.inference.options import QueryOptions
from pgmstudio.engine.model.evidence import Do, Evidence, Finding
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.answer_formatting import caveat_text, describe_answer
from pgmstudio.methods.method import Argument, CommandLine, Method, PythonFunction, notes_of
from pgmstudio.methods.name_parsing import split_pair
from pgmstudio.methods.results import Block, Cell, NoteBlock, Result, TableBlock, WorldsBlock


class CounterfactualOptions(Options, frozen=True, kw_only=True):
    """How equations that are not linear are sampled."""

    samples: Annotated[
        int, option("Samples", "How many are drawn for curved equations.", ge=100, le=10**8)
    ] = 100_000
    seed: Seed = 0


def split_findings(findings: Evidence) -> tuple[dict[str, Finding], dict[str, str]]:
    """Return the observations among some findings, and the state that each intervention sets."""
    facts = {name: finding for name, finding in findings.items() if not isinstance(finding, Do)}
    do = {name: finding.state for name, finding in findings.items() if isinstance(finding, Do)}
    return dict(facts), do


def open_notes(answer: Counterfactual) -> list[str]:
    """Return sentences on which tables leave the answer open, and how tight the bounds are."""
    if not answer.bounds:
        return []
    names = list(dict.fromkeys(name for nodes in answer.open_nodes.values() for name in nodes))
    tables = "tables of {} leave" if len(names) > 1 else "table of {} leaves"
    notes = [
        f"The {tables.format(listing(names))} the answer open. Each range holds for every "
        "mechanism that fits the tables."
    ]
    if loose := [name for name, is_sharp in answer.sharp.items() if not is_sharp]:
        return [*notes, f"The bounds for {listing(loose)} may be wider than they need be."]
    return [*notes, "The bounds are sharp: some mechanism attains each end."]


def worlds_of(model: Network, monitor: Monitor) -> Result:
    """Return the window's view of both worlds, or raise if the model has no counterfactuals."""
    check_model(model)
    return Result([WorldsBlock(model)])


def _parse_supposition(texts: Sequence[str] | None, model: Network) -> dict[str, str]:
    do: dict[str, str] = {}
    for text in texts or ():
        name, state = split_pair(text, model.nodes)
        if name not in model.nodes or state not in model.variable(name).states:
            name, state = name.strip(), state.strip()
        if do.setdefault(name, state) != state:
            raise StudioError(f"{name} is set to two different states.")
    return do


def _compute(
    model: Network,
    options: CounterfactualOptions,
    monitor: Monitor,
    supposition: Mapping[str, Any] | None,
    targets: Sequence[str] | None,
) -> Counterfactual:
    facts = model.evidence
    do = supposition
    if not do:
        facts, do = split_findings(facts)
    if not do:
        raise StudioError("Say what is changed: --do VAR=STATE in a command, do= in Python.")
    chosen = QueryOptions(**options.changed)
    return counterfactual(model, facts, do, targets or None, chosen, monitor)


def _describe(answer: Counterfactual, model: Network) -> Result:
    result = describe_answer(model, answer)
    if not answer.bounds:
        return result
    rows: list[list[Cell]] = []
    for name, ranges in answer.bounds.items():
        rows += [[name, state, *ends] for state, ends in ranges.items()]
        if name in answer.mean_bounds:
            rows.append([name, "mean", *answer.mean_bounds[name]])
    header = ("Variable", "State", "At least", "At most")
    tables = [table for table in result.of_kind(TableBlock) if table.rows]
    tables.append(TableBlock("Bounds", header, rows, caveat=caveat_text(answer)))
    blocks: list[Block] = [*tables, *map(NoteBlock, open_notes(answer))]
    blocks += [note for note in result.of_kind(NoteBlock) if note.warning or not answer.exact]
    summary = {
        **result.summary,
        "bounds": answer.bounds,
        "mean_bounds": answer.mean_bounds,
        "sharp": answer.sharp,
        "open_nodes": answer.open_nodes,
    }
    if not answer.posteriors:
        del summary["posteriors"]
    return replace(result, blocks=blocks, summary=summary)


COUNTERFACTUAL = Method(
    command="counterfactual",
    title="What would have been",
    verb="Show",
    summary="Say what would have been, given what happened, had something been otherwise.",
    needs=("model",),
    arguments=(
        Argument(
            "supposition",
            ("--do",),
            "VAR=STATE",
            "what is set in the imagined world; it may contradict a finding",
            python_help="the state or number that each variable is set to in the imagined world",
            repeats=True,
            parse=_parse_supposition,
        ),
        Argument(
            "targets",
            ("-t", "--target"),
            "VAR",
            "answer for this variable only",
            python_help="the variables to answer for, by default all",
            repeats=True,
        ),
    ),
    options=CounterfactualOptions,
    compute=_compute,
    describe=_describe,
    evidence=True,
    command_line=CommandLine(redirects=True, evidence_first=True),
    menu=None,
    python=PythonFunction(
        "causal.counterfactual",
        "a Counterfactual, with posteriors and densities as in a query, or else bounds",
        positional=("model", "evidence", "supposition", "targets"),
        renamed={"supposition": "do"},
        warns=notes_of,
    ),
)
