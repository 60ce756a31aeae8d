"""Files that show a model to other programs, and that we do not read back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pgmstudio.engine.connectivity.graphs import Connectivity
from pgmstudio.engine.connectivity.views import caption, shown, web_of, with_positions
from pgmstudio.engine.core.monitor import UNWATCHED
from pgmstudio.engine.data.writer import rows_as_text
from pgmstudio.engine.formats.drawings import graphml, web_svg
from pgmstudio.engine.model.standalone import Model


@dataclass(frozen=True)
class Export:
    title: str
    write: Callable[[Any], bytes]


def _edge_list(separator: str, model: Connectivity) -> bytes:
    graph = shown(model)
    rows = ([e.source, e.target, e.weight, *e.details.values()] for e in graph.edges)
    return rows_as_text([["from", "to", "weight", *graph.frame.details], *rows], separator).encode()


def _channel_graphml(model: Connectivity) -> bytes:
    graph = shown(model)
    nodes: dict[str, dict[str, str | float]] = {name: {} for name in graph.names}
    for name in graph.names * (not model.view.merged):
        if name in model.positions:
            nodes[name] |= dict(zip("xy", model.positions[name], strict=True))
        if name in model.groups:
            nodes[name]["group"] = model.groups[name]
    edges = ((e.source, e.target, {"weight": e.weight, **e.details}) for e in graph.edges)
    return graphml(nodes.items(), edges, graph.directed)


def _channel_svg(model: Connectivity) -> bytes:
    graph = shown(model)
    return web_svg(web_of(with_positions(model, UNWATCHED), graph), caption(model, graph))


CHANNEL_EXPORTS = {
    ".csv": Export("Edge list", partial(_edge_list, ",")),
    ".tsv": Export("Edge list with tabs", partial(_edge_list, "\t")),
    ".graphml": Export("GraphML", _channel_graphml),
    ".svg": Export("SVG drawing", _channel_svg),
}


def exports_of(model: Model) -> dict[str, Export]:
    return CHANNEL_EXPORTS if isinstance(model, Connectivity) else {}
