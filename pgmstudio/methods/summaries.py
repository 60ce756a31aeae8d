"""What a model or a table holds: the ``info`` and ``data`` commands."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import zip_longest
from pkgutil import resolve_name
from typing import Any, NamedTuple

import msgspec
import numpy as np

from pgmstudio.engine.connectivity.model import Connectivity
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.numbers import format_number
from pgmstudio.engine.core.options import Options
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.bounds import interval_labels
from pgmstudio.engine.model.graph import Links
from pgmstudio.engine.model.marks import link_symbol
from pgmstudio.engine.model.network import KINDS, Network
from pgmstudio.engine.model.variable import Variable
from pgmstudio.methods.method import Method
from pgmstudio.methods.results import Block, NoteBlock, Result, TableBlock, warning_blocks


def model_size(model: Model) -> str:
    """Return a model's counts in words, such as "8 variables, 8 arcs, 18 parameters"."""
    return _BY_KIND.get(model.kind, _ANY_KIND).size(model)


def describe_model(model: Model) -> Result:
    """Return what a model holds, its problems, and what it was learned from."""
    result = _BY_KIND.get(model.kind, _ANY_KIND).describe(model)
    if model.origin is None:
        return result
    summary = {**result.summary, "origin": msgspec.to_builtins(model.origin)}
    return Result([*result.blocks, NoteBlock(str(model.origin))], summary)


def kind_title(model: Model) -> str:
    """Return the name of a model's kind, as it starts a sentence."""
    return model.title[0].upper() + model.title[1:]


def table_size(table: Table) -> str:
    """Return a table's numbers of rows and columns in words."""
    return f"{counted(table.rows, 'row')}, {counted(len(table.columns), 'column')}"


def problem_texts(model: Model) -> list[str]:
    """Return a model's problems as text."""
    return [str(problem) for problem in model.problems]


def _parameter_count(model: Model) -> str:
    return counted(model.parameters, "parameter")


def _variable_count(model: Model) -> str:
    return f"{counted(len(model.variables), 'variable')}, {_parameter_count(model)}"


def _channel_count(model: Connectivity) -> str:
    return f"{counted(len(model.names), 'channel')}, {counted(len(model.edges), 'edge')}"


def _network_size(model: Network) -> str:
    counts = {"variable": len(model.nodes)}
    if not model.is_undirected:
        counts["arc"] = len(model.arcs)
    if model.is_temporal:
        counts["temporal arc"] = len(model.temporal_arcs)
    if not model.is_directed:
        counts["edge"] = len(model.undirected_edges)
    if model.causality.hidden_causes:
        counts["two-headed arc"] = len(model.causality.hidden_causes)
    parts = [counted(number, noun) for noun, number in counts.items()]
    return ", ".join([*parts, "no tables yet" if lacks_tables(model) else _parameter_count(model)])


def lacks_tables(model: Network) -> bool:
    """Return whether a network is a graph that still waits for its tables."""
    return (
        model.is_bare
        and bool(model.causality or any(model.parents.values()))
        and not model.is_temporal
    )


def _links(model: Network) -> dict[str, Links]:
    """Return each sort of link that the network can have, by the title of its column."""
    links: dict[str, Links] = {}
    if not model.is_undirected:
        links["Parents"] = {name: node.parents for name, node in model.nodes.items()}
    if model.is_temporal:
        earlier = {name: transition.previous for name, transition in model.transitions.items()}
        links["Parents a step earlier"] = {name: earlier.get(name, ()) for name in model.nodes}
    if not model.is_directed:
        links["Neighbours"] = model.neighbours
    return links


def _describe_network(model: Network) -> Result:
    result = _describe_variables(model, _links(model))
    summary = {
        **result.summary,
        "edges": model.edges,
        "undirected": model.undirected_edges,
        "potentials": [potential.variables for potential in model.potentials.values()],
        "cases": list(model.cases),
        "bare": lacks_tables(model),
        "causal_roles": dict(model.causality.roles),
        "hidden_causes": model.causality.hidden_causes,
        "marks": [
            {"from": a, "to": b, "from_mark": ends.from_mark, "to_mark": ends.to_mark}
            for (a, b), ends in model.causality.marks.items()
        ],
        "groups": {name: asdict(group) for name, group in model.diagram.groups.items()},
    }
    return Result([*result.blocks, *_group_blocks(model), *_causal_blocks(model)], summary)


def _group_blocks(model: Network) -> list[Block]:
    groups = model.diagram.groups
    rows = [
        (name, groups[name].parent, ", ".join(groups[name].members)) for name in groups.inside()
    ]
    return [TableBlock("Groups", ("Group", "Inside", "Variables"), rows)] if rows else []


def _causal_blocks(model: Network) -> list[Block]:
    causality = model.causality
    blocks: list[Block] = []
    if causality.roles:
        blocks.append(TableBlock("Causal roles", ("Variable", "Role"), [*causality.roles.items()]))
    links = dict.fromkeys(causality.hidden_causes, "<->")
    links |= {pair: link_symbol(ends) for pair, ends in causality.marks.items()}
    if links:
        title = "Marks of the links" if causality.marks else "Two-headed arcs"
        rows = [(a, symbol, b) for (a, b), symbol in links.items()]
        blocks.append(TableBlock(title, ("From", "Link", "To"), rows))
    if lacks_tables(model):
        blocks.append(NoteBlock("This is a bare graph. Fit it to a table to give it numbers."))
    return blocks


def _describe_channels(model: Connectivity) -> Result:
    result = _describe_variables(model)
    edges = [(edge.source, edge.target) for edge in model.edges]
    return Result(result.blocks, {**result.summary, "edges": edges})


def _describe_variables(model: Model, links: dict[str, Links] | None = None) -> Result:
    links = links or {}
    problems = problem_texts(model)
    rows = []
    for variable in model.variables:
        linked = [", ".join(column[variable.name]) for column in links.values()]
        rows.append((variable.name, _states_text(variable), *linked))
    title = f"{model.name} ({model.title})" if model.name else kind_title(model)
    blocks: list[Block] = [NoteBlock(f"{title}: {model_size(model)}")]
    if model.description:
        blocks.append(NoteBlock(model.description))
    blocks.append(TableBlock("", ("Variable", "States", *links), rows))
    if any(variable.summaries for variable in model.variables):
        blocks.append(_interval_table(model.variables))
    blocks += warning_blocks(problems)
    summary = {
        "kind": model.kind,
        "name": model.name,
        "variables": [_variable_summary(variable) for variable in model.variables],
        "parameters": model.parameters,
        "problems": problems,
    }
    return Result(blocks, summary)


def _interval_table(variables: Sequence[Variable]) -> TableBlock:
    """Return a row for each interval that knows its data."""
    header = ("Variable", "Interval", "Cases", "Mean", "Deviation", "Least", "Greatest")
    rows = [
        (variable.name, state, round(part.count), part.mean, part.deviation, part.low, part.high)
        for variable in variables
        for state, part in zip(variable.states, variable.summaries, strict=False)
        if part
    ]
    return TableBlock("The data in each interval", header, rows)


def _states_text(variable: Variable) -> str:
    """List the states, each with the title and the numbers that its label does not show."""
    numbers = [format_number(value) if value is not None else "" for value in variable.values]
    if variable.bounds:
        numbers = list(interval_labels(variable.bounds))
    texts = []
    for state, title, number in zip_longest(variable.states, variable.state_titles, numbers):
        details = [
            detail for detail in dict.fromkeys([title, number]) if detail and detail != state
        ]
        texts.append(f"{state} ({'; '.join(details)})" if details else state)
    return ", ".join(texts) or "(continuous)"


def _variable_summary(variable: Variable) -> dict[str, object]:
    summary: dict[str, object] = {"name": variable.name, "states": variable.states}
    if variable.continuous:
        summary["continuous"] = True
    if variable.state_titles:
        summary["state_titles"] = variable.state_titles
    if variable.values:
        summary["values"] = variable.values
    if variable.bounds:
        summary["bounds"] = [bound if math.isfinite(bound) else None for bound in variable.bounds]
    if variable.summaries:
        summary["summaries"] = [asdict(part) if part else None for part in variable.summaries]
    if variable.descends:
        summary["descending"] = True
    return summary


def _imported(name: str) -> Callable[[Any], Any]:
    """Return the function ``module:name`` of this package, imported when it is first called."""
    return lambda model: resolve_name(f"pgmstudio.methods.{name}")(model)


class _Summariser(NamedTuple):
    """The functions that give the size and the description of one kind of model."""

    size: Callable[[Any], str]
    describe: Callable[[Any], Result]


_ANY_KIND = _Summariser(_variable_count, _describe_variables)
_BY_KIND = {
    **dict.fromkeys(KINDS, _Summariser(_network_size, _describe_network)),
    "connectivity": _Summariser(_channel_count, _describe_channels),
    "relational-model": _Summariser(
        _imported("relational:relational_size"), _imported("relational:describe_relational")
    ),
    "biclusters": _Summariser(_parameter_count, _imported("gene_biclusters:describe_biclusters")),
    "promoter-model": _Summariser(_parameter_count, _imported("gene_motifs:describe_motifs")),
    "module-network": _Summariser(_parameter_count, _imported("gene_modules:describe_modules")),
    "linked-labels": _Summariser(_parameter_count, _imported("collective:describe_labels")),
}


def _data(
    table: Table,
    options: Options,
    monitor: Monitor,
    as_json: bool = False,
    find_encoding: Callable[[], str | None] | None = None,
) -> Result:
    rows = []
    columns = []
    for column in table.columns:
        states = column.states if column.is_discrete else ()
        remark = column.reason or listing(states) or _range_text(column)
        rows.append((column.name, column.kind, column.missing, remark))
        columns.append(
            {"name": column.name, "kind": column.kind, "missing": column.missing, "states": states}
        )
    blocks: list[Block] = [
        NoteBlock(f"{table.name}: {table_size(table)}"),
        TableBlock("", ("Column", "Kind", "Missing", "States, range or remark"), rows),
    ]
    encoding = find_encoding() if as_json and find_encoding else None
    summary = {"rows": table.rows, "columns": columns, "encoding": encoding, "notes": table.notes}
    return Result(blocks, summary)


def _range_text(column: Column) -> str:
    low = np.nanmin(column.spelled_numbers)
    high = np.nanmax(column.spelled_numbers)
    text = f"from {low:.6g} to {high:.6g}"
    if column.cuts:
        text += f", cut at {listing(format_number(cut) for cut in column.cuts)}"
    return text


def _info(model: Model, options: Options, monitor: Monitor) -> Result:
    return describe_model(model)


INFO = Method(
    command="info",
    title="Summary of a model",
    verb="Show",
    summary="Show a model's variables, links and problems.",
    needs=("model",),
    models="any",
    options=Options,
    compute=_info,
    menu=None,
    python=None,
)
DATA = Method(
    command="data",
    title="Summary of a table",
    verb="Show",
    summary="Show how a table is read: its columns, their kinds and blanks.",
    needs=("table",),
    options=Options,
    compute=_data,
    menu=None,
    python=None,
)
