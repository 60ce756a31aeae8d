"""Groups in a drawing: a frame behind the members of an open one, and one box for a folded one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.layout.drawing import LINK_WIDTH, Box, BoxStyle, Drawing, Link, Stroke
from pgmstudio.engine.layout.node_size import TITLE_HEIGHT, Size, compact_size
from pgmstudio.engine.layout.projection import CORNER, box_size, node_boxes
from pgmstudio.engine.layout.quality import extent
from pgmstudio.engine.layout.separation import middle
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.diagram import Diagram, Point
from pgmstudio.engine.model.edits.diagram import MAX_COORDINATE
from pgmstudio.engine.model.groups import Groups
from pgmstudio.engine.model.network import Network

#: The room between a frame and what it holds. Its title comes on top of that.
FRAME_PADDING = 14
#: A folded group looks like a pile of cards, of which the lower ones show by this much in all.
PILE_DEPTH = 6
_LEAST_FOLDED_WIDTH = 132
_FOLDED_HEIGHT = 58
#: No variable's name has a control character, so a group's box cannot be taken for a node's.
_BOX_MARK = "\x1f"
_MERGED = Stroke(width=2 * LINK_WIDTH)

#: It takes the names, centres and sizes of the boxes in one group, and returns their new centres.
Arrangement = Callable[[list[str], Floats, Floats], Floats]


def box_name(group: str) -> str:
    """Return the name of the box that stands for a group."""
    return _BOX_MARK + group


def group_of(box: str) -> str:
    """Return the group that the box of this name stands for, or "" if it is a node's."""
    return box[1:] if box.startswith(_BOX_MARK) else ""


def members_of(model: Network, boxes: Iterable[str]) -> list[str]:
    """Return the variables that these boxes stand for."""
    variables = []
    for box in boxes:
        group = group_of(box)
        variables += model.diagram.groups.variables(group) if group else [box]
    return variables


def shifted_boxes(model: Network, steps: Mapping[str, Floats]) -> Network:
    """Move each box by its step. That of a group takes the placed members along."""
    positions = {}
    for box, step in steps.items():
        for name in members_of(model, [box]):
            if position := model.diagram.look(name).position:
                positions[name] = (position + step).clip(-MAX_COORDINATE, MAX_COORDINATE).tolist()
    return edits.move(model, positions)


def folded_size(group: str) -> Size:
    """Return the size of a folded group's box."""
    return max(_LEAST_FOLDED_WIDTH, compact_size(group)[0] + 2 * PILE_DEPTH), _FOLDED_HEIGHT


def framed(group: str, centres: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Return the centre and the size of an open group's frame round these boxes."""
    size = extent(centres, sizes) + np.array([2 * FRAME_PADDING, FRAME_PADDING + TITLE_HEIGHT + 4])
    size[0] = max(size[0], compact_size(group)[0] + FRAME_PADDING)
    rise = (TITLE_HEIGHT + 4 - FRAME_PADDING) / 2
    return middle(centres, sizes) - (0, rise), size


def midpoint(points: Iterable[Point]) -> Point:
    """Return the middle of the smallest rectangle that holds the points."""
    xs, ys = zip(*points, strict=True)
    return (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2


def group_centres(diagram: Diagram) -> dict[str, Point]:
    """Return where the box of each group that has a placed node stands when it is folded.

    That is midway between its own nodes and the boxes of the groups in it.
    """
    groups = diagram.groups
    centres: dict[str, Point] = {}
    for name in reversed(groups.inside()):
        shown = [member for member in groups[name].members if member not in diagram.hidden]
        points = [point for member in shown if (point := diagram.look(member).position)]
        points += [centres[inner] for inner in groups.children[name] if inner in centres]
        if points:
            centres[name] = midpoint(points)
    return centres


def group_style(groups: Groups, name: str, folded: bool) -> BoxStyle:
    """Return the style of a group's folded box, or of its frame, which is deeper if nested."""
    colour = groups[name].colour or "accent"
    if folded:
        outline = Stroke("outline", 1.0)
        return BoxStyle("rectangle", CORNER, colour, 0.24, outline, bold=True, enlarges_text=True)
    shade = 0.02 + 0.055 * min(len(groups.path(name)), 3)
    return BoxStyle("rectangle", CORNER + 3, colour, shade, Stroke("outline", 1.0, shade=0.8))


class Frame(NamedTuple):
    """An open group, with the positions of its own boxes in the drawing and the frames in it."""

    name: str
    style: BoxStyle
    boxes: tuple[int, ...]
    frames: tuple[str, ...]


@dataclass(frozen=True)
class GroupedDrawing(Drawing):
    """A drawing with frames, each of which comes before those inside it."""

    frames: tuple[Frame, ...] = ()

    @cached_property
    def frame_boxes(self) -> list[Box]:
        """The box of each frame, which has the group's own name."""
        places: dict[str, tuple[Floats, Floats]] = {}
        boxes = []
        for name, style, members, inner in reversed(self.frames):
            centres = np.vstack(
                [self.centres[list(members)], *(places[frame][0] for frame in inner)]
            )
            sizes = np.vstack([self.sizes[list(members)], *(places[frame][1] for frame in inner)])
            places[name] = framed(name, centres, sizes)
            (x, y), (width, height) = np.array(places[name]).tolist()
            boxes.append(Box(name, (width, height), (x, y), name, style))
        return boxes[::-1]

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """The left, top, width and height of all the boxes, links, labels and frames."""
        left, top, width, height = super().bounds
        frames = Drawing(tuple(self.frame_boxes))
        corners = [[(left, top), (left + width, top + height)]]
        halves = frames.sizes / 2
        xs, ys = np.vstack([*corners, frames.centres - halves, frames.centres + halves]).T
        return float(xs.min()), float(ys.min()), float(np.ptp(xs)), float(np.ptp(ys))


def grouped(model: Network, drawing: Drawing) -> Drawing:
    """Return a drawing of a network's nodes with its groups folded and framed.

    The boxes of folded groups follow those of the nodes that still show.
    """
    groups = model.diagram.groups
    if not groups:
        return drawing
    away = groups.folded_away
    boxes = [box for box in drawing.boxes if box.name not in away]
    centres = group_centres(model.diagram)
    for name in dict.fromkeys(away[name] for name in drawing.names if name in away):
        style = group_style(groups, name, folded=True)
        boxes.append(Box(box_name(name), folded_size(name), centres.get(name), name, style))
    index = {box.name: i for i, box in enumerate(boxes)}
    places = [index[box_name(away[name]) if name in away else name] for name in drawing.names]
    links = _merged(drawing.links, places, [bool(group_of(box.name)) for box in boxes])
    frames = _frames(model.diagram, index)
    return GroupedDrawing(tuple(boxes), links, drawing.router, drawing.legend, frames)


def _merged(links: Iterable[Link], places: list[int], is_group: list[bool]) -> tuple[Link, ...]:
    """Lead the links to the boxes at ``places``. Those inside a box go, and parallel ones join."""
    kept = []
    bundles: defaultdict[tuple[object, ...], list[Link]] = defaultdict(list)
    for link in links:
        source = places[link.source]
        target = places[link.target]
        moved = link._replace(source=source, target=target)
        if not is_group[source] and not is_group[target]:
            kept.append(moved)
        elif source != target:
            ends = (source, target) if link.directed else sorted((source, target))
            bundles[*ends, link.directed, link.temporal, link.two_headed].append(moved)
    for first, *others in bundles.values():
        if others and not first.temporal and not first.two_headed:
            is_alike = all(other.stroke == first.stroke for other in others)
            stroke = first.stroke._replace(width=_MERGED.width) if is_alike else _MERGED
            first = Link(first.source, first.target, first.directed, stroke)
        kept.append(first)
    return tuple(kept)


def _frames(diagram: Diagram, index: Mapping[str, int]) -> tuple[Frame, ...]:
    groups = diagram.groups
    frames: dict[str, Frame] = {}
    for name in reversed(groups.inside()):
        children = groups.children[name]
        boxes = [*groups[name].members, *map(box_name, children)]
        members = tuple(index[box] for box in boxes if box in index)
        inner = tuple(child for child in children if child in frames)
        if members or inner:
            frames[name] = Frame(name, group_style(groups, name, folded=False), members, inner)
    return tuple(reversed(frames.values()))


def with_newcomers(before: Network, model: Network) -> Network:
    """Return an edited network whose new nodes have joined the frame that they were put in."""
    groups = model.diagram.groups
    if not before.diagram.groups or len(model.nodes) <= len(before.nodes):
        return model
    new = [name for name in model.nodes if name not in before.nodes and name not in groups.owners]
    places = [place for name in new if (place := model.diagram.look(name).position)]
    drawing = grouped(before, Drawing(node_boxes(before)))
    assert isinstance(drawing, GroupedDrawing)
    for frame in reversed(drawing.frame_boxes if places else []):
        offsets = np.abs(np.array(places) - frame.centre)
        if frame.name in groups and (2 * offsets < frame.size).all():
            return edits.move_to_group(model, frame.name, new)
    return model


def arranged(model: Network, arrange: Arrangement) -> Network:
    """Arrange the placed nodes group by group, from the innermost out to the whole diagram.

    A group takes part in the one around it as a single box, the size of its frame or of its folded
    box, and its members move along with it. A folded box stays put while its inside is arranged.
    """
    diagram = model.diagram
    groups = diagram.groups
    before = {name: look.position for name, look in diagram.looks.items() if look.position}
    positions = dict(before)
    anchors = group_centres(diagram)
    boxes = {
        name: (np.array(positions[name]), np.array(box_size(model, name)))
        for name in positions.keys() - diagram.hidden
    }

    def shift(name: str, step: Floats) -> None:
        dx, dy = step.tolist()
        group = group_of(name)
        if group:
            anchors[group] = anchors[group][0] + dx, anchors[group][1] + dy
        for member in members_of(model, [name]):
            if member in positions:
                positions[member] = positions[member][0] + dx, positions[member][1] + dy

    for group in [*reversed(groups.inside()), ""]:
        variables = groups.own_variables(group, model.nodes)
        names = [
            name for name in (*variables, *map(box_name, groups.children[group])) if name in boxes
        ]
        if not names:
            continue
        centres = np.array([boxes[name][0] for name in names], np.float64)
        sizes = np.array([boxes[name][1] for name in names], np.float64)
        moved = arrange(names, centres, sizes)
        for i in np.flatnonzero((moved != centres).any(axis=1)):
            shift(names[i], moved[i] - centres[i])
        if not group:
            break
        wanted = np.array(anchors[group])
        anchors[group] = midpoint(positions.get(name) or anchors[group_of(name)] for name in names)
        if groups[group].folded:
            shift(box_name(group), wanted - anchors[group])
            boxes[box_name(group)] = wanted, np.array(folded_size(group))
        else:
            boxes[box_name(group)] = framed(group, moved, sizes)
    changed = [name for name, position in positions.items() if position != before[name]]
    places = np.clip([positions[name] for name in changed], -MAX_COORDINATE, MAX_COORDINATE)
    return edits.move(model, dict(zip(changed, places.tolist(), strict=True))) if changed else model
