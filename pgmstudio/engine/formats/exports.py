"""Files that show a model to other programs, and that we do not read back."""

import json
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from pgmstudio.engine.connectivity.model import Connectivity
from pgmstudio.engine.connectivity.views import (
    as_weighted_graph,
    drawing_caption,
    drawn_graph,
    with_positions,
)
from pgmstudio.engine.core.monitor import UNWATCHED
from pgmstudio.engine.core.numbers import format_number
from pgmstudio.engine.data.export import encode_rows
from pgmstudio.engine.formats.common.tokenizer import quote
from pgmstudio.engine.formats.common.writer import c_string
from pgmstudio.engine.formats.graphml import Attributes, write_graphml
from pgmstudio.engine.formats.svg import write_svg
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.cpds import EquationCPD
from pgmstudio.engine.model.groups import Groups
from pgmstudio.engine.model.marks import link_symbol
from pgmstudio.engine.model.network import KINDS, Network

_DOT_SHAPES = {"chance": "ellipse", "decision": "box", "utility": "hexagon"}
_DOT_LINE_LENGTH = 40
_DOT_STYLES = {
    "arc": "",
    "edge": " [dir=none]",
    "temporal": ' [style=dashed, label="t-1"]',
    "<->": " [dir=both, style=dashed, constraint=false]",
    "o->": " [dir=both, arrowtail=odot]",
    "o-o": " [dir=both, arrowtail=odot, arrowhead=odot]",
}


@dataclass(frozen=True)
class Export:
    """A kind of file: its name in a file dialog, and the function from a model to its bytes."""

    title: str
    write: Callable[[Any], bytes]


def _edge_list(suffix: str, model: Connectivity) -> bytes:
    graph = model.shown_graph()
    header = ["from", "to", "weight", *graph.frame.details]
    rows = [[edge.source, edge.target, edge.weight, *edge.details.values()] for edge in graph.edges]
    return encode_rows(header, rows, f"edges{suffix}")


def _channel_attributes(model: Connectivity, name: str) -> Attributes:
    attributes: dict[str, str | float] = {}
    if model.view.merged:
        # The node is a group, even if a channel has the same name.
        return attributes
    if name in model.positions:
        attributes["x"], attributes["y"] = model.positions[name]
    if name in model.groups:
        attributes["group"] = model.groups[name]
    return attributes


def _channel_graphml(model: Connectivity) -> bytes:
    graph = model.shown_graph()
    nodes = ((name, _channel_attributes(model, name)) for name in graph.names)
    edges = (
        (edge.source, edge.target, {"weight": edge.weight, **edge.details}) for edge in graph.edges
    )
    return write_graphml(nodes, edges, graph.directed)


def _channel_svg(model: Connectivity) -> bytes:
    graph = model.shown_graph()
    drawing = as_weighted_graph(with_positions(model, UNWATCHED), drawn_graph(model, graph)).drawing
    return write_svg(drawing, drawing_caption(model, graph))


def _links(model: Network) -> list[tuple[str, str, str]]:
    """Return the two ends and the kind of every link, hidden or not."""
    marks = model.causality.marks
    circled = {arc: link_symbol(ends) for arc, ends in marks.items() if ends.from_mark == "circle"}
    return [
        *((*arc, circled.get(arc, "arc")) for arc in model.arcs),
        *((a, b, "<->") for a, b in model.causality.hidden_causes),
        *((a, b, "edge") for a, b in model.undirected_edges),
        *((parent, child, "temporal") for (_, child), parent in model.temporal_arcs.items()),
    ]


def _dot(model: Network) -> bytes:
    lines = [f"digraph {quote(model.name)} {{"]
    if model.constants:
        values = [f"{name} = {format_number(value)}" for name, value in model.constants.items()]
        lines.append(f"  label={c_string(', '.join(values))};")
    for name, node in model.nodes.items():
        look = model.diagram.look(name)
        label = node.variable.title or name
        if isinstance(node.cpd, EquationCPD):
            label = "\n".join([label, *textwrap.wrap(f"= {node.cpd.text}", _DOT_LINE_LENGTH)])
        parts = [f"label={c_string(label)}", f"shape={_DOT_SHAPES[node.kind]}"]
        if role := model.causality.roles.get(name):
            parts.append(f"xlabel={role}")
        if look.colour:
            parts.append(f'style=filled, fillcolor="{look.colour}"')
        if look.position:
            x, y = look.position
            parts.append(f'pos="{x:g},{-y:g}"')
        lines.append(f"  {quote(name)} [{', '.join(parts)}];")
    lines += _clusters(model.diagram.groups, "", "  ")
    for source, target, kind in _links(model):
        lines.append(f"  {quote(source)} -> {quote(target)}{_DOT_STYLES[kind]};")
    return "\n".join([*lines, "}", ""]).encode()


def _clusters(groups: Groups, outer: str, indent: str) -> Iterator[str]:
    """Yield the groups inside one as DOT's clusters."""
    for name in groups.children[outer]:
        yield f"{indent}subgraph {quote(f'cluster_{name}')} {{"
        yield f"{indent}  label={c_string(name)};"
        yield from (f"{indent}  {quote(member)};" for member in groups[name].members)
        yield from _clusters(groups, name, indent + "  ")
        yield f"{indent}}}"


def _node_attributes(model: Network, name: str) -> Attributes:
    variable = model.variable(name)
    look = model.diagram.look(name)
    attributes: dict[str, str | float] = {
        "label": variable.title or name,
        "kind": model.nodes[name].kind,
        "states": json.dumps(variable.states, ensure_ascii=False),
    }
    if variable.description:
        attributes["description"] = variable.description
    if isinstance(cpd := model.nodes[name].cpd, EquationCPD):
        attributes["equation"] = cpd.text
    if role := model.causality.roles.get(name):
        attributes["role"] = role
    if group := model.diagram.groups.owners.get(name):
        attributes["group"] = group
    if look.colour:
        attributes["colour"] = look.colour
    if look.position:
        attributes["x"], attributes["y"] = look.position
    return attributes


def _network_graphml(model: Network) -> bytes:
    # Links of different kinds may join the same two nodes, and then share one edge.
    kinds_by_ends: dict[tuple[str, str], list[str]] = {}
    for source, target, kind in _links(model):
        kinds_by_ends.setdefault((source, target), []).append(kind)
    nodes = ((name, _node_attributes(model, name)) for name in model.nodes)
    edges = ((*ends, {"kind": " ".join(kinds)}) for ends, kinds in kinds_by_ends.items())
    return write_graphml(nodes, edges, directed=not model.is_undirected)


CHANNEL_EXPORTS = {
    ".csv": Export("Edge list", partial(_edge_list, ".csv")),
    ".tsv": Export("Edge list with tabs", partial(_edge_list, ".tsv")),
    ".xlsx": Export("Edge list for Excel", partial(_edge_list, ".xlsx")),
    ".parquet": Export("Edge list as Parquet", partial(_edge_list, ".parquet")),
    ".graphml": Export("GraphML", _channel_graphml),
    ".svg": Export("SVG drawing", _channel_svg),
}
_NETWORK_EXPORTS = {
    **dict.fromkeys((".dot", ".gv"), Export("Graphviz DOT", _dot)),
    ".graphml": Export("GraphML", _network_graphml),
}
_EXPORTS_BY_KIND = {**dict.fromkeys(KINDS, _NETWORK_EXPORTS), Connectivity.kind: CHANNEL_EXPORTS}


def exports_of(model: Model) -> dict[str, Export]:
    """Return the exports that suit a model, by file extension."""
    return _EXPORTS_BY_KIND.get(model.kind, {})
