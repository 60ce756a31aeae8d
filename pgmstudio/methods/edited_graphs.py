"""Refitting a graph that was edited by hand, and asking which arcs the data would change."""

from dataclasses import asdict, dataclass
from typing import Annotated

import msgspec

from pgmstudio.engine.core.formatting import counted
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.options import Options, option, option_fields
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.layout.projection import names_only, project
from pgmstudio.engine.learning.dataset.named_columns import (
    columns_by_variable,
    table_by_variable,
)
from pgmstudio.engine.learning.structure.given_graph import NOTABLE_GAIN, ArcChange, GivenGraph
from pgmstudio.engine.learning.structure.options import LearnOptions
from pgmstudio.engine.model.diagram import ArcMark
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.method import MenuEntry, Method, PythonFunction, notes_of
from pgmstudio.methods.provenance import LEARN_COMMAND, with_origin
from pgmstudio.methods.results import (
    Block,
    GraphBlock,
    ModelBlock,
    NoteBlock,
    Result,
    TableBlock,
    warning_blocks,
)

_MARKS = {"add": ArcMark("extra"), "drop": ArcMark("missing"), "reverse": ArcMark("reversed")}


@dataclass(frozen=True)
class Refit:
    """A refitted ``model`` and its ``score``, with the ``change`` since it was last learned."""

    model: Network
    score: float
    #: ``None`` if the model does not record the arcs that were learned.
    change: float | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Suggestions:
    """The ``changes`` to single arcs that would raise the score, the best first."""

    changes: list[ArcChange]
    notes: tuple[str, ...]


class SuggestOptions(Options, frozen=True, kw_only=True):
    """How many changes are listed."""

    top: Annotated[int, option("Changes listed", "The most.", ge=1, le=100_000)] = 20


def _learning_options(model: Network) -> LearnOptions:
    """Return the options that the network was learned with, or else the defaults."""
    origin = model.origin
    if origin is None or origin.command != LEARN_COMMAND:
        # What is named in a starting graph is never set aside as a time or a group.
        return LearnOptions(start=tuple(model.arcs))
    known = {field.name for field in option_fields(LearnOptions)}
    values = {name: value for name, value in origin.options.items() if name in known}
    return LearnOptions.checked(**values, seed=origin.seed or 0)


def _given_graph(model: Network, table: Table, monitor: Monitor) -> GivenGraph:
    named = table_by_variable(table, columns_by_variable(model.variables, table))
    options = msgspec.structs.replace(_learning_options(model), bootstrap=0)
    return GivenGraph(model, named, options, monitor)


def _refit(model: Network, table: Table, options: Options, monitor: Monitor) -> Refit:
    graph = _given_graph(model, table, monitor)
    score = graph.score(model.arcs)
    learned_arcs = model.origin.arcs if model.origin else None
    change = None if learned_arcs is None else score - graph.score(learned_arcs)
    refitted = with_origin(graph.refitted(), LEARN_COMMAND, [table], _learning_options(model))
    return Refit(refitted, score, change, tuple(graph.notes))


def _describe_refit(refit: Refit) -> Result:
    change = refit.change
    if change is None:
        verdict = f"The score is {refit.score:,.1f}."
    else:
        verdict = f"The score went from {refit.score - change:,.1f} to {refit.score:,.1f}, so "
        if abs(change) <= NOTABLE_GAIN:
            verdict += "the data can hardly tell the two graphs apart."
        else:
            favoured = "this graph" if change > 0 else "the graph before the edits"
            verdict += f"the data favour {favoured}, by {abs(change):,.1f} in log odds."
    blocks: list[Block] = [NoteBlock(f"Refitted. {verdict}"), *map(NoteBlock, refit.notes)]
    blocks.append(ModelBlock(refit.model, "refitted", replaces_input=True))
    return Result(blocks, {"score": refit.score, "change": change})


def _suggest(
    model: Network, table: Table, options: SuggestOptions, monitor: Monitor
) -> Suggestions:
    graph = _given_graph(model, table, monitor)
    changes = graph.suggestions()
    notes = list(graph.notes)
    if len(changes) > options.top:
        notes.append(f"Only the best {options.top:,} of {len(changes):,} changes are listed.")
    return Suggestions(changes[: options.top], tuple(notes))


def _changes(suggestions: Suggestions) -> list[ArcChange]:
    return suggestions.changes


def _describe_suggestions(suggestions: Suggestions, model: Network) -> Result:
    changes = suggestions.changes
    text = "No change to one arc would raise the score notably."
    if changes:
        text = (
            f"The data suggest {counted(len(changes), 'change')}. Each gain is for that change "
            "alone, so ask again after you make one."
        )
    blocks: list[Block] = [NoteBlock(text), *warning_blocks(suggestions.notes)]
    if changes:
        rows = [(one.change.capitalize(), one.parent, one.child, one.gain) for one in changes]
        blocks.append(TableBlock("Changes", ("Change", "From", "To", "Gain"), rows, bars=[3]))
        marks = dict.fromkeys(model.arcs, ArcMark())
        marks |= {(one.parent, one.child): _MARKS[one.change] for one in changes}
        legend = "Thick and solid: add. Dotted: drop. Dashes and dots: reverse."
        blocks.append(GraphBlock("On the graph", names_only(project(model)), marks, legend))
    return Result(blocks, {"changes": [asdict(one) for one in changes]})


REFIT = Method(
    command="refit",
    title="Refit the edited graph",
    verb="Refit",
    summary="Fit a graph as learning would have, and say how the edits changed its score.",
    needs=("model", "table"),
    options=Options,
    compute=_refit,
    describe=_describe_refit,
    output="model",
    updates=True,
    records_origin=False,
    menu=MenuEntry("Learn", "edited", position=1, symbol="refresh"),
    python=PythonFunction(
        returns="the ``model``, its ``score``, and the ``change`` since it was last learned",
        warns=notes_of,
    ),
)
SUGGEST_ARCS = Method(
    command="suggest-arcs",
    title="Suggest arcs",
    verb="Show",
    summary="List the arcs that a table would add to a graph, drop from it or reverse.",
    needs=("model", "table"),
    options=SuggestOptions,
    compute=_suggest,
    describe=_describe_suggestions,
    menu=MenuEntry("Learn", "edited", position=2),
    python=PythonFunction(
        returns="the best changes first, each with ``change``, ``parent``, ``child`` and ``gain``",
        warns=notes_of,
        picks=_changes,
    ),
)
