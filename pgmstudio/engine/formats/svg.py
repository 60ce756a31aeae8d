"""Writing a drawing as SVG, in the colours of the light theme and without Qt."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from html import escape

from pgmstudio.engine.core.resources import RESOURCES
from pgmstudio.engine.formats.common.xml_writer import encode_xml
from pgmstudio.engine.layout.curves import (
    ARROW,
    CIRCLE,
    CIRCLE_RADIUS,
    are_straight,
    arrowheads,
    circles,
    head_length,
    marked_ends,
    outlines,
    shafts,
)
from pgmstudio.engine.layout.drawing import (
    MOST_LABEL_WIDTH,
    SIGN_RADIUS,
    TAG_HEIGHT,
    TAG_PIXELS,
    Box,
    BoxStyle,
    Drawing,
    Stroke,
)
from pgmstudio.engine.layout.groups import FRAME_PADDING, GroupedDrawing, group_of
from pgmstudio.engine.layout.node_size import TITLE_FONT_SCALE, TITLE_HEIGHT, shorten, text_width

_MARGIN = 12
_LINE_HEIGHT = 18
#: How far a 12-pixel text's baseline lies below its middle.
_BASELINE = 4
#: The lengths of dashes and gaps, in widths of the line.
_DASHES = {"solid": (), "dashed": (4, 2), "dotted": (1, 2), "dash-dotted": (4, 2, 1, 2)}


def write_svg(drawing: Drawing, caption: str) -> bytes:
    """Return an SVG file of a drawing that is laid out, under a caption."""
    return encode_xml(svg_element(drawing, caption, caption=caption) + "\n")


def svg_element(
    drawing: Drawing,
    description: str,
    *,
    caption: str = "",
    draw_box: Callable[[Box], str] | None = None,
) -> str:
    """Return the ``svg`` element of a drawing. The description is for screen readers.

    ``draw_box`` returns the elements of one box, with its top left corner at the origin. By
    default these are its shape and its label.
    """
    left, top, width, height = drawing.bounds
    heading = [(caption, "")] if caption else []
    heading += drawing.legend
    if heading:
        heading_height = _LINE_HEIGHT * len(heading) + _MARGIN
        top -= heading_height
        height += heading_height
        width = max(width, *(_heading_width(text) for text, _ in heading))
    width += 2 * _MARGIN
    height += 2 * _MARGIN
    x = left - _MARGIN
    y = top - _MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(description)}" '
        f'width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="{x:.1f} {y:.1f} {width:.1f} {height:.1f}" '
        f'font-family="sans-serif" font-size="12" fill="{colour("text")}">',
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="white"/>',
        *_heading(heading, left, top),
        *_frames(drawing),
        *_links(drawing),
    ]
    corners = (drawing.centres - drawing.sizes / 2).tolist()
    for box, (x, y) in zip(drawing.boxes, corners, strict=True):
        draw = draw_box if draw_box and not group_of(box.name) else _labelled_shape
        elements = _tag(box) + draw(box._replace(size=box.inner_size))
        parts.append(f'<g transform="translate({x:.1f} {y:.1f})">{elements}</g>')
    return "\n".join([*parts, "</svg>"])


def shape_element(style: BoxStyle, width: float, height: float) -> str:
    """Return the element of a box's shape, with its top left corner at the origin."""
    fill = colour(style.fill, style.shade) if style.fill else "none"
    paint = f'fill="{fill}"'
    if style.outline:
        paint += f" {_stroke_attributes(style.outline)}"
    if style.shape == "circle":
        return f'<circle cx="{width / 2:g}" cy="{height / 2:g}" r="{width / 2:g}" {paint}/>'
    cut = style.corner
    if style.shape == "octagon":
        right = [(width - cut, 0), (width, cut), (width, height - cut), (width - cut, height)]
        left = [(cut, height), (0, height - cut), (0, cut), (cut, 0)]
        return f'<polygon points="{_points([*right, *left])}" {paint}/>'
    return f'<rect width="{width:g}" height="{height:g}" rx="{cut:g}" {paint}/>'


def text_element(text: str, x: float, middle: float, attributes: str = "") -> str:
    """Return the element of one line of text, which is escaped here. ``middle`` is its y."""
    start_tag = f'text x="{x:.1f}" y="{middle + _BASELINE:.1f}" {attributes}'.rstrip()
    return f"<{start_tag}>{escape(text)}</text>"


@lru_cache(maxsize=1024)
def colour(name: str, shade: float = 1.0) -> str:
    """Return a drawing's colour as ``#rrggbb``, mixed with white unless ``shade`` is 1."""
    channels = bytes.fromhex(_light_theme().get(name, name).removeprefix("#"))
    return "#" + bytes(round(255 + shade * (channel - 255)) for channel in channels).hex()


@cache
def _light_theme() -> dict[str, str]:
    return dict(json.loads((RESOURCES / "themes" / "light.json").read_bytes()))


def _heading_width(text: str) -> float:
    # A caption is longer than any text that text_width measures whole.
    return _LINE_HEIGHT + sum(map(text_width, text))


def _heading(lines: list[tuple[str, str]], left: float, top: float) -> Iterator[str]:
    """Yield lines of text, each after a dot of its colour if it has one."""
    for row, (text, fill) in enumerate(lines):
        middle = top + _LINE_HEIGHT * (row + 0.5)
        if fill:
            yield f'<circle cx="{left + 6:.1f}" cy="{middle:.1f}" r="5" fill="{colour(fill)}"/>'
        yield text_element(text, left + _LINE_HEIGHT if fill else left, middle)


def _frames(drawing: Drawing) -> Iterator[str]:
    """Yield the frames of the open groups, with their titles."""
    for box in drawing.frame_boxes if isinstance(drawing, GroupedDrawing) else ():
        x, y = box.centre or (0, 0)
        width, height = box.size
        text = shorten(box.label, (width - FRAME_PADDING) / TITLE_FONT_SCALE)
        title = text_element(text, FRAME_PADDING, TITLE_HEIGHT / 2 + 2, 'font-weight="600"')
        place = f"translate({x - width / 2:.1f} {y - height / 2:.1f})"
        yield f'<g transform="{place}">{shape_element(box.style, width, height)}{title}</g>'


def _links(drawing: Drawing) -> Iterator[str]:
    """Yield the links, thinnest first so that the strong ones lie on top, then their marks."""
    for stroke, chosen in drawing.links_by_stroke.items():
        curves = drawing.curves[chosen]
        marks = drawing.marks[chosen]
        length = head_length(stroke.width)
        yield f'<g fill="none" {_stroke_attributes(stroke)}>'
        lines = outlines(shafts(curves, marks, length))
        for (start, steps), is_straight in zip(lines, are_straight(curves), strict=True):
            points = [step[i : i + 2] for step in steps for i in (0, 2, 4)] or [start]
            way = f"L{_points(points[-1:])}" if is_straight else f"C{_points(points)}"
            yield f'<path d="M{_points([start])}{way}"/>'
        yield "</g>"
        for corners in arrowheads(marked_ends(curves, marks, ARROW), length).tolist():
            fill = colour(stroke.colour, stroke.shade)
            yield f'<polygon points="{_points(corners)}" fill="{fill}"/>'
        paint = f'fill="white" {_stroke_attributes(stroke._replace(dash="solid"))}'
        for x, y in circles(marked_ends(curves, marks, CIRCLE), length).tolist():
            yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{CIRCLE_RADIUS * length:.1f}" {paint}/>'
    for stroke, chosen in drawing.links_by_stroke.items():
        centres, bars = drawing.sign_shapes(chosen)
        rim = _stroke_attributes(Stroke(stroke.colour, 1.0))
        for x, y in centres.tolist():
            yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{SIGN_RADIUS}" fill="white" {rim}/>'
        if len(bars):
            way = "".join(f"M{_points(bar)}" for bar in bars.tolist())
            yield f'<path d="{way}" {_stroke_attributes(Stroke(stroke.label_colour, 1.6))}/>'
    for i, (x, y, width, height) in drawing.link_labels.items():
        link = drawing.links[i]
        attributes = f'text-anchor="middle" fill="{colour(link.stroke.label_colour)}"'
        text = shorten(link.label, MOST_LABEL_WIDTH)
        if link.marks or link.temporal:
            area = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
            yield f'<rect {area} fill="white" fill-opacity="0.85"/>'
        yield text_element(text, x + width / 2, y + height / 2, attributes)


def _tag(box: Box) -> str:
    """Return the elements of a box's tag, which lie behind its own."""
    if not box.tag:
        return ""
    width, height = box.size
    attributes = f'text-anchor="middle" font-size="{TAG_PIXELS}" font-weight="600"'
    attributes += f' fill="{colour(box.tag.ink)}"'
    word = text_element(box.tag.text, width / 2, height - TAG_HEIGHT / 2, attributes)
    return shape_element(box.tag.style, width, height) + word


def _labelled_shape(box: Box) -> str:
    width, height = box.size
    attributes = f'text-anchor="middle" font-size="{box.style.text_size}"'
    if box.style.bold:
        attributes += ' font-weight="600"'
    text = shorten(box.label, MOST_LABEL_WIDTH if box.label_offset else width)
    parts = [
        shape_element(box.style, width, height),
        text_element(text, width / 2, height / 2 + box.label_offset, attributes),
    ]
    if text != box.label:
        parts.insert(0, f"<title>{escape(box.label)}</title>")
    return "".join(parts)


def _stroke_attributes(stroke: Stroke) -> str:
    attributes = f'stroke="{colour(stroke.colour, stroke.shade)}" stroke-width="{stroke.width:.1f}"'
    if pattern := _DASHES[stroke.dash]:
        lengths = " ".join(f"{length * max(stroke.width, 1):.1f}" for length in pattern)
        attributes += f' stroke-dasharray="{lengths}"'
    return attributes


def _points(points: Iterable[Iterable[float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
