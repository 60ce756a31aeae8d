"""A graph of boxes and links, which the layouts place and the window and the SVG writer paint.

A drawing knows nothing of probabilities, and may hold cycles and self-loops. Its y axis points
down. A colour is ``#rrggbb`` or the name of a role in the theme, such as ``accent``.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple, Self

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.layout.curves import (
    ARROW,
    CIRCLE,
    TAIL,
    are_straight,
    lengthened,
    pieces,
    plain_marks,
    points_along,
    to_the_left,
    unit,
)
from pgmstudio.engine.layout.node_size import Size, text_width
from pgmstudio.engine.layout.routing import Router, around_boxes, is_routed, route, single_curves
from pgmstudio.engine.model.causality import Mark
from pgmstudio.engine.model.diagram import Point

Dash = Literal["solid", "dashed", "dotted", "dash-dotted"]
Shape = Literal["rectangle", "octagon", "circle"]

LINK_WIDTH = 1.4
#: The height of a label that stands beside a link or a box.
LABEL_HEIGHT = 16
#: A longer label beside a link or a box is cut short.
MOST_LABEL_WIDTH = 190
_LABEL_PADDING = 4
SIGN_RADIUS = 7.5
#: How far along its link a sign or a label may lie, the preferred place first.
_SIGN_PLACES = np.array([0.5, 0.6, 0.4, 0.7, 0.3, 0.8, 0.2, 0.87, 0.13])
#: With more links than this, a drag has no time to look for the best places.
_MOST_PLACED_SIGNS = 150
#: Other links are looked for among so many points of each, and so many of the nearest.
_LINK_SAMPLES = 64
_NEIGHBOURS = 12
_LABEL_GAP = 3
#: With more links than this, a drag has no time to route them all.
_MOST_LIVE_LINKS = 40
#: The height of the strip that holds a box's tag, and the size of its text in pixels.
TAG_HEIGHT = 15
TAG_PIXELS = 10
_MARK_CODES = {"tail": TAIL, "arrow": ARROW, "circle": CIRCLE}


# The parts are named tuples because thousands are made for each frame of a drag.
class Stroke(NamedTuple):
    """How a link or an outline is drawn."""

    colour: str = "arc"
    width: float = LINK_WIDTH
    dash: Dash = "solid"
    #: The share of the colour in its mix with the background.
    shade: float = 1.0

    @property
    def label_colour(self) -> str:
        """The colour of a link's label: its own, unless that is the pale one of plain links."""
        return "text" if self.colour == "arc" else self.colour


class BoxStyle(NamedTuple):
    """How a box and its label are drawn."""

    shape: Shape = "rectangle"
    #: How much of each corner is rounded off a rectangle, or cut off an octagon.
    corner: float = 0.0
    #: Empty for a box that lets what is behind it show.
    fill: str = "surface"
    #: The share of the fill in its mix with the colour of a surface.
    shade: float = 1.0
    outline: Stroke | None = Stroke("outline", 1.0)
    #: In pixels.
    text_size: int = 12
    bold: bool = False
    #: From far out, the label is enlarged to fill the box.
    enlarges_text: bool = False


class Tag(NamedTuple):
    """A word in a strip along the foot of a box."""

    text: str
    #: The style of the whole box, of which the rest covers all but the strip.
    style: BoxStyle
    ink: str = "text"


class Box(NamedTuple):
    """A node of a drawing."""

    name: str
    size: Size
    #: ``None`` until it is laid out.
    centre: Point | None = None
    label: str = ""
    style: BoxStyle = BoxStyle()
    #: If not 0, the label stands outside the box, with its middle this far below the centre.
    label_offset: float = 0.0
    #: Its strip counts in the size.
    tag: Tag | None = None

    @property
    def inner_size(self) -> Size:
        """The size without the strip of a tag."""
        width, height = self.size
        return width, height - TAG_HEIGHT if self.tag else height


class Link(NamedTuple):
    """An arrow or a line between two boxes, which are given by their positions in the drawing."""

    source: int
    target: int
    directed: bool = True
    stroke: Stroke = Stroke()
    label: str = ""
    #: If given, the label lies on the link, this far along it from 0 to 1.
    label_at: float | None = None
    #: It comes from the step before. It bends aside, and has no say in the layout.
    temporal: bool = False
    #: "+" or "-", which is drawn in a disc on the link.
    sign: str = ""
    #: What stands at the source and at the target, if it is no plain arrow or line.
    marks: tuple[Mark, Mark] | None = None

    @property
    def two_headed(self) -> bool:
        """Whether it stands for a hidden common cause. It is then drawn as an arch."""
        return self.marks == ("arrow", "arrow")


@dataclass(frozen=True)
class Drawing:
    """Boxes, the links between them, and the arrays that describe their geometry."""

    boxes: tuple[Box, ...] = ()
    links: tuple[Link, ...] = ()
    router: Router = around_boxes
    #: What the colours of the boxes and the forms of the links mean, as (text, colour or "").
    legend: tuple[tuple[str, str], ...] = ()

    @cached_property
    def names(self) -> list[str]:
        """The name of each box."""
        return [box.name for box in self.boxes]

    @cached_property
    def index(self) -> dict[str, int]:
        """The position of each box, by its name."""
        return {name: i for i, name in enumerate(self.names)}

    @cached_property
    def centres(self) -> Floats:
        """Shape (boxes, 2). A box that is not laid out is at the origin."""
        return _as_array([box.centre or (0.0, 0.0) for box in self.boxes])

    @cached_property
    def sizes(self) -> Floats:
        """Widths and heights, shape (boxes, 2)."""
        return _as_array([box.size for box in self.boxes])

    @cached_property
    def ends(self) -> Ints:
        """Sources and targets, shape (links, 2)."""
        sources = [link.source for link in self.links]
        targets = [link.target for link in self.links]
        return np.array([sources, targets], np.int64).T

    @cached_property
    def directed(self) -> Flags:
        """For each link, whether it is an arrow."""
        return np.array([link.directed for link in self.links], np.bool_)

    @cached_property
    def marks(self) -> Ints:
        """``TAIL``, ``ARROW`` or ``CIRCLE`` at each source and target, shape (links, 2)."""
        marks = plain_marks(self.directed)
        for i, link in enumerate(self.links):
            if link.marks:
                marks[i] = [_MARK_CODES[mark] for mark in link.marks]
        return marks

    @cached_property
    def two_headed(self) -> Flags:
        """For each link, whether it has an arrowhead at both ends."""
        return np.asarray(self.marks[:, 0] == ARROW)

    @cached_property
    def _keeps_aside(self) -> Flags:
        temporal = np.array([link.temporal for link in self.links], np.bool_)
        sources, targets = self.ends.T
        pairs = sources * len(self.boxes) + targets
        has_opposite = np.isin(
            targets * len(self.boxes) + sources, pairs[~temporal & ~self.two_headed]
        )
        return temporal | has_opposite

    @cached_property
    def curves(self) -> Floats:
        """The cubic Bézier curve of each link, or its chain of them, shape (links, points, 2)."""
        halves = self.sizes / 2
        aside = self._keeps_aside
        return route(self.router, self.centres, halves, self.ends, aside, self.two_headed)

    @cached_property
    def links_by_stroke(self) -> dict[Stroke, Ints]:
        """The positions of the links that share each stroke, from the thinnest stroke up."""
        return group_by_stroke(enumerate(link.stroke for link in self.links))

    @cached_property
    def link_labels(self) -> dict[int, Floats]:
        """For each link that has a label, the label's left, top, width and height."""
        areas = {
            i: _link_label_area(link, self.curves[i])
            for i, link in enumerate(self.links)
            if link.label
        }
        if self.router is around_boxes and is_routed(self.centres, self.ends):
            for i, area in areas.items():
                self._uncover(area, self.curves[[i]])
        return areas

    def _uncover(self, area: Floats, curve: Floats) -> None:
        """Move a label that a box would hide to the least hidden place on its link."""
        half = area[2:] / 2
        reach = self.sizes / 2 + half
        if (np.abs(area[:2] + half - self.centres) < reach).all(axis=1).any():
            (places,) = points_along(curve, _SIGN_PLACES)
            depths = (reach - np.abs(places[:, None] - self.centres)).min(axis=2).max(axis=1)
            area[:2] = places[depths.clip(min=0).argmin()] - half

    @cached_property
    def signs(self) -> Ints:
        """For each link, 1 or -1 if it has that sign, and otherwise 0."""
        return np.array([{"+": 1, "-": -1, "": 0}[link.sign] for link in self.links], np.int64)

    @cached_property
    def _sign_centres(self) -> Floats:
        """For each link, the place on it that is clearest of boxes, links and its arrowhead."""
        places = points_along(self.curves, _SIGN_PLACES)
        if len(places) > _MOST_PLACED_SIGNS:
            return places[:, 0]
        from scipy.spatial import KDTree

        samples = points_along(self.curves, np.linspace(0, 1, _LINK_SAMPLES))
        nearby, owners = KDTree(samples.reshape(-1, 2)).query(places, _NEIGHBOURS)
        is_other = owners // _LINK_SAMPLES != np.arange(len(places))[:, None, None]
        clearance = np.where(is_other, nearby, np.inf).min(axis=2).clip(max=2.5 * SIGN_RADIUS)
        outside = (np.abs(places[:, :, None] - self.centres) - self.sizes / 2).max(axis=3)
        to_tip = np.linalg.norm(places - self.curves[:, -1:], axis=2)
        overlap = (outside.min(axis=2) - SIGN_RADIUS).clip(max=0)
        overlap += (to_tip - 4 * SIGN_RADIUS).clip(max=0)
        best = (clearance + 3 * overlap).argmax(axis=1)
        return np.asarray(places[np.arange(len(places)), best])

    def sign_shapes(self, links: Ints, radius: float = SIGN_RADIUS) -> tuple[Floats, Floats]:
        """Return the centres of these links' signs, and the ends of their bars, (bars, 2, 2)."""
        signed = links[self.signs[links] != 0]
        centres = self._sign_centres[signed, None] if len(signed) else np.empty((0, 1, 2))
        across = 0.55 * radius * np.array([[-1, 0], [1, 0]])
        upright = centres[self.signs[signed] > 0] + across[:, ::-1]
        return centres[:, 0], np.concatenate([centres + across, upright])

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """The left, top, width and height of all the boxes, links and labels."""
        if not self.boxes:
            return 0.0, 0.0, 0.0, 0.0
        points = [self.centres - self.sizes / 2, self.centres + self.sizes / 2]
        bent = self.curves[~are_straight(self.curves)]
        points.append(points_along(pieces(bent), np.linspace(0, 1, 17)).reshape(-1, 2))
        labels = list(self.link_labels.values())
        labels += [_box_label_area(box) for box in self.boxes if box.label_offset]
        areas = np.array(labels).reshape(-1, 4)
        points += [areas[:, :2], areas[:, :2] + areas[:, 2:]]
        xs, ys = np.vstack(points).T
        return float(xs.min()), float(ys.min()), float(np.ptp(xs)), float(np.ptp(ys))

    @property
    def positions(self) -> dict[str, Point]:
        """The centres of the boxes that are laid out, by name."""
        return {box.name: box.centre for box in self.boxes if box.centre is not None}

    def with_centres(self, centres: Floats) -> Self:
        """Return the drawing with its boxes moved to ``centres``, shape (boxes, 2)."""
        places = zip(self.boxes, centres.tolist(), strict=True)
        return self.with_boxes(tuple(box._replace(centre=(x, y)) for box, (x, y) in places))

    def with_boxes(self, boxes: tuple[Box, ...]) -> Self:
        """Return the same links between as many other boxes."""
        drawing = replace(self, boxes=boxes)
        # What was worked out from the links alone still holds, which spares each frame of a drag.
        kept = {"ends", "directed", "marks", "signs", "links_by_stroke", "_keeps_aside"}
        for name in vars(self).keys() & kept:
            vars(drawing)[name] = vars(self)[name]
        return drawing

    def dragged_to(self, boxes: tuple[Box, ...]) -> Self:
        """Return the same as :meth:`with_boxes`, quickly enough for each frame of a drag.

        In all but a small drawing, a link whose ends have moved alike keeps its route, and the
        others make no detours.
        """
        drawing = self.with_boxes(boxes)
        if len(self.links) <= _MOST_LIVE_LINKS or not is_routed(self.centres, self.ends):
            return drawing
        shifts = (drawing.centres - self.centres)[self.ends]
        curves = self.curves + shifts[:, :1]
        torn = ~np.isclose(shifts[:, 0], shifts[:, 1]).all(axis=1)
        links = self.ends[torn], self._keeps_aside[torn], self.two_headed[torn]
        drafts = single_curves(self.router, drawing.centres, drawing.sizes / 2, *links)
        curves[torn] = lengthened(drafts, curves.shape[1])
        vars(drawing)["curves"] = curves
        return drawing


def group_by_stroke(strokes: Iterable[tuple[int, Stroke]]) -> dict[Stroke, Ints]:
    """Gather pairs of a link's position and its stroke by stroke, from the thinnest up."""
    groups: defaultdict[Stroke, list[int]] = defaultdict(list)
    for link, stroke in strokes:
        groups[stroke].append(link)
    # Of equal widths, a broken line goes over a solid one, which still shows through its gaps.
    thinnest_first = sorted(groups, key=lambda stroke: (stroke.width, stroke.dash != "solid"))
    return {stroke: np.array(groups[stroke], np.int64) for stroke in thinnest_first}


def _label_area_width(text: str) -> float:
    return min(text_width(text), MOST_LABEL_WIDTH) + 2 * _LABEL_PADDING


def _as_array(pairs: Sequence[tuple[float, float]]) -> Floats:
    return np.fromiter(chain.from_iterable(pairs), np.float64, 2 * len(pairs)).reshape(-1, 2)


def _box_label_area(box: Box) -> Floats:
    x, y = box.centre or (0.0, 0.0)
    width = _label_area_width(box.label)
    return np.array([x - width / 2, y + box.label_offset - LABEL_HEIGHT / 2, width, LABEL_HEIGHT])


def _link_label_area(link: Link, curve: Floats) -> Floats:
    """Put a label outside its link's bend, unless it has a place on the link or no bend."""
    size = np.array([_label_area_width(link.label), LABEL_HEIGHT])
    centre = points_along(curve[None], np.array([link.label_at or 0.5]))[0, 0]
    left = to_the_left(unit(curve[-1] - curve[0]))
    bulge = (centre - curve[0]) @ left
    if link.label_at is None and abs(bulge) > 1:
        centre = centre + np.sign(bulge) * left * (np.abs(left) @ size / 2 + _LABEL_GAP)
    return np.concatenate([centre - size / 2, size])
