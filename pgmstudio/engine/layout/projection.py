"""From a network to its drawing."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.memo import remembers_latest
from pgmstudio.engine.layout.drawing import (
    LINK_WIDTH,
    TAG_HEIGHT,
    Box,
    BoxStyle,
    Drawing,
    Link,
    Stroke,
    Tag,
)
from pgmstudio.engine.layout.node_size import Size, compact_size, node_size
from pgmstudio.engine.model.causality import Ends
from pgmstudio.engine.model.diagram import ArcMark, Diagram
from pgmstudio.engine.model.graph import unconnected
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import Variable

Marks = Mapping[tuple[str, str], ArcMark]

CORNER = 7
#: How strongly a node's colour tints its title.
_TINT = 0.4
_CHANCE = BoxStyle(corner=CORNER, fill="header", bold=True, enlarges_text=True)
_NODE_STYLES = {
    "chance": _CHANCE,
    "decision": _CHANCE._replace(corner=0, fill="#009e73", shade=_TINT),
    "utility": _CHANCE._replace(shape="octagon", fill="#e69f00", shade=_TINT),
}
_PLAIN = Stroke()
_MARK_STROKES = {
    "": _PLAIN,
    "undecided": Stroke(dash="dashed"),
    "temporal": Stroke("warning", dash="dashed"),
    "missing": Stroke("error", 1.8 * LINK_WIDTH, "dotted"),
    "extra": Stroke("accent", 1.8 * LINK_WIDTH),
    "reversed": Stroke("warning", 1.8 * LINK_WIDTH, "dash-dotted"),
}
#: The fill and the ink of the tag for each causal role.
ROLE_COLOURS = {
    "treatment": ("#00785a", "#ffffff"),
    "outcome": ("#7b4fb5", "#ffffff"),
    "adjusted": ("observed", "on_observed"),
    "unobserved": ("canvas", "muted"),
}
_INFORMATION = Stroke("#009e73", dash="dash-dotted")
_INFORMATION_KEY = "Dash-dotted: known when the decision is made"
_TWO_HEADED = Stroke(dash="dashed")
_ENDS_KEY = "Arrowhead at X: X is no cause of the other  ·  Tail: it is one  ·  Circle: unknown"


def is_only_graph(model: Network) -> bool:
    """Return whether a network is a causal graph without tables, and so has no bars to show."""
    return bool(model.causality) and model.is_bare


def is_compact(model: Network, name: str) -> bool:
    """Return whether a node shows only its name."""
    return model.diagram.look(name).compact or is_only_graph(model)


def box_size(model: Network, name: str) -> Size:
    """Return the size of a node's box, with the strip for its causal role."""
    width, height = node_size(model.nodes[name].variable, is_compact(model, name))
    return width, height + TAG_HEIGHT * (name in model.causality.roles)


@remembers_latest
def project(model: Network) -> Drawing:
    """Return the drawing of a network, without its hidden variables and their links.

    The links are the temporal arcs, the arcs, the undirected edges and the two-headed arcs, in
    that order. The latest drawing is kept, so that a worker can make it ahead of the window.
    """
    diagram = model.diagram
    boxes = node_boxes(model)
    index = {box.name: i for i, box in enumerate(boxes)}
    temporal_arcs = [(parent, child) for (_, child), parent in model.temporal_arcs.items()]
    links = [
        link._replace(stroke=_MARK_STROKES["temporal"], label="t−1", temporal=True)
        for link in _links(index, temporal_arcs, {}, directed=True)
    ]
    decisions = {index[name] for name in index if model.nodes[name].kind == "decision"}
    for link in _links(index, model.arcs, diagram.arcs, directed=True):
        links.append(link._replace(stroke=_INFORMATION) if link.target in decisions else link)
    links += _links(index, model.undirected_edges, diagram.arcs, directed=False)
    for link in _links(index, model.causality.hidden_causes, {}, directed=False):
        links.append(link._replace(stroke=_TWO_HEADED, marks=("arrow", "arrow")))
    if marks := model.causality.marks:
        for i, link in enumerate(links):
            if ends := marks.get((boxes[link.source].name, boxes[link.target].name)):
                links[i] = _with_ends(link, ends)
    legend = [*_causal_legend(model), *_legend(model)]
    if decisions and any(link.stroke == _INFORMATION for link in links):
        legend.append(_INFORMATION_KEY)
    return Drawing(boxes, tuple(links), legend=tuple((line, "") for line in legend))


def _with_ends(link: Link, ends: Ends) -> Link:
    """Return a link of a partial ancestral graph, with its marks and its bootstrap share."""
    if link.temporal or link.two_headed != (ends.from_mark == "arrow"):
        return link  # It only lies beside the link that has these marks.
    link = link._replace(marks=(ends.from_mark, ends.to_mark))
    if ends.confidence is None:
        return link
    stroke = link.stroke._replace(shade=0.4 + 0.6 * round(ends.confidence, 1))
    return link._replace(stroke=stroke, label=f"{ends.confidence:.0%}", label_at=0.5, sign="")


def _causal_legend(model: Network) -> list[str]:
    """Return the lines that say how to read two-headed arcs, and the marks that FCI learned."""
    marks = model.causality.marks.values()
    keys = {
        "Two heads: a hidden common cause": bool(model.causality.hidden_causes),
        "Percentage: resamples with the link": any(ends.confidence is not None for ends in marks),
    }
    lines = [
        _ENDS_KEY if marks else "",
        "  ·  ".join(key for key, applies in keys.items() if applies),
    ]
    return [line for line in lines if line]


def _legend(model: Network) -> list[str]:
    """Return the lines that say how to read a learned network's arcs, and what has none."""
    marks = model.diagram.arcs.values()
    signs = {mark.effect.sign for mark in marks if mark.effect}
    if not signs and not model.diagram.undecided:
        return []
    keys = {
        "Width: strength as learned": bool(signs),
        "+ rise together": "+" in signs,
        "− one rises, one falls": "-" in signs,
        "Dashed: direction undecided": any(mark.style == "undecided" for mark in marks),
        "Pale: in fewer resamples": any(mark.confidence is not None for mark in marks),
    }
    lines = ["  ·  ".join(key for key, applies in keys.items() if applies)]
    if alone := unconnected(model.nodes, model.diagram.arcs):
        lines.append(f"Without any arc: {listing(alone, 5)}")
    return lines


def node_boxes(model: Network) -> tuple[Box, ...]:
    """Return a box for each node that is not hidden."""
    diagram = model.diagram
    boxes = []
    for name, node in model.nodes.items():
        if name not in diagram.hidden:
            look = diagram.look(name)
            size = box_size(model, name)
            style = _node_style(node.kind, look.colour)
            tag = _role_tag(model.causality.roles.get(name), style)
            boxes.append(
                Box(name, size, look.position, node.variable.title or name, style, tag=tag)
            )
    return tuple(boxes)


def _role_tag(role: str | None, style: BoxStyle) -> Tag | None:
    if role is None:
        return None
    fill, ink = ROLE_COLOURS[role]
    outline = Stroke("muted", 1.2, "dashed") if role == "unobserved" else Stroke(fill, 3.0)
    return Tag(role, style._replace(fill=fill, shade=1.0, outline=outline), ink)


def outline(model: Network, others: Iterable[Variable] = ()) -> Drawing:
    """Return the whole graph of a network with names only, and not laid out.

    Those of the ``others`` that the network lacks are added, without links.
    """
    drawing = names_only(project(replace(model, diagram=Diagram())))
    boxes = list(drawing.boxes)
    for variable in others:
        if variable.name not in model.nodes:
            title = variable.title or variable.name
            boxes.append(Box(variable.name, compact_size(title), None, title, _CHANCE))
    return replace(drawing, boxes=tuple(boxes))


def names_only(drawing: Drawing) -> Drawing:
    """Return the drawing of a network with each box shrunk to its title."""
    boxes = tuple(box._replace(size=compact_size(box.label), tag=None) for box in drawing.boxes)
    return drawing.with_boxes(boxes)


def with_marked_links(drawing: Drawing, marks: Marks, directed: bool = True) -> Drawing:
    """Return the same boxes with the marked links in place of their own. These may form cycles."""
    return replace(drawing, links=tuple(_links(drawing.index, marks, marks, directed)))


@lru_cache(maxsize=1024)
def mark_stroke(mark: ArcMark) -> Stroke:
    """Return how a marked link is drawn. A plain or undecided one is thicker if stronger.

    Confidence shows as its shade, or as its width if it has no strength.
    """
    stroke = _MARK_STROKES[mark.style]
    if mark.style not in ("", "undecided"):
        return stroke
    # Rounding lets links share a stroke, and those that do are painted together.
    if mark.effect:
        width = round(0.7 + 4.4 * round(mark.effect.strength * 20) / 20, 2)
        if mark.confidence is None:
            # Weak arcs fade, so that the strong ones show through a crowd.
            return stroke._replace(width=width, shade=min(1.0, 0.2 + 0.35 * width))
        return stroke._replace(width=width, shade=0.3 + 0.7 * round(mark.confidence, 1) ** 2)
    if mark.confidence is None:
        return stroke
    return stroke._replace(width=LINK_WIDTH * (0.5 + 1.8 * round(mark.confidence, 2) ** 2))


def _node_style(kind: str, colour: str) -> BoxStyle:
    style = _NODE_STYLES[kind]
    return style._replace(fill=colour, shade=_TINT) if colour else style


def _links(
    index: Mapping[str, int], pairs: Iterable[tuple[str, str]], marks: Marks, directed: bool
) -> list[Link]:
    """Return a link for each pair of names that both have a box."""
    links = []
    for pair in pairs:
        source, target = pair
        if source in index and target in index:
            mark = marks.get(pair)
            stroke = mark_stroke(mark) if mark else _PLAIN
            sign = mark.effect.sign if mark and mark.effect else ""
            links.append(Link(index[source], index[target], directed, stroke, sign=sign))
    return links
