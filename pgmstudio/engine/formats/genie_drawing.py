"""The ``<genie>`` extension of an XDSL file, which holds titles, comments and the drawing.

A submodel is a folded group. It has a page of its own, and an icon on the page around it.
"""

import re
from collections.abc import Callable, Iterator
from html import escape

import numpy as np

from pgmstudio.engine.formats.common.builder import NetworkBuilder
from pgmstudio.engine.formats.common.identifiers import identifier, one_line
from pgmstudio.engine.formats.common.numbers import parse_numbers, require_count
from pgmstudio.engine.formats.common.writer import page_transform
from pgmstudio.engine.formats.common.xml_reader import Element
from pgmstudio.engine.formats.common.xml_writer import text_element
from pgmstudio.engine.layout.groups import group_centres, midpoint
from pgmstudio.engine.model.diagram import Note, Point
from pgmstudio.engine.model.edits import free_name
from pgmstudio.engine.model.edits.diagram import checked_point
from pgmstudio.engine.model.groups import MAX_GROUP_DEPTH, Group
from pgmstudio.engine.model.network import Network

#: The name under which we sign the files that we write.
APPLICATION = "PGM Studio"

#: GeNIe's colour for a node that has not been given one.
_DEFAULT_COLOUR = "e5f6f7"
_FONT = '<font color="000000" name="Arial" size="8" />'
#: Coordinates are clipped to this, so that adding them up cannot overflow.
_LARGEST_COORDINATE = 1e100
_NODE_HALF_WIDTH = 45
_NODE_HALF_HEIGHT = 20
_NOTE_WIDTH = 240
_NOTE_HEIGHT = 40
#: The least coordinates of a centre on a submodel's page.
_PAGE_CORNER = (70, 45)
_ORIGIN = (0.0, 0.0)


def read_drawing(builder: NetworkBuilder, genie: Element) -> None:
    """Give the declared nodes their titles, places, colours and groups, and add the text boxes."""
    _read_page(builder, genie, "", _ORIGIN, 0)
    for element in genie.find_all("textbox"):
        with builder.errors_at(element.line):
            left, top, _, _ = _read_box(element)
            note = Note(element.find("caption").text, checked_point((left, top)))
            builder.canvas_notes.append(note)


def _read_page(
    builder: NetworkBuilder, page: Element, group: str, icon: Point | None, depth: int
) -> None:
    """Read the nodes and submodels of a page. A submodel's are centred on its ``icon``."""
    for comment in page.find_all("arccomment"):
        builder.report_loss("the comments on the arcs into {}", comment.get("child"))
    elements = []
    centres = []
    for element in page.find_all("node", "submodel"):
        if _holds_node(builder, element):
            elements.append(element)
            with builder.errors_at(element.line):
                centres.append(_read_centre(element))
        elif element.tag == "submodel":
            builder.report_loss("the submodels {}, which hold no nodes", element.get("id"))
    if group and any(centres):
        step = np.subtract(icon or _ORIGIN, midpoint(filter(None, centres)))
        centres = [centre and tuple((centre + step).tolist()) for centre in centres]
    for element, centre in zip(elements, centres, strict=True):
        if element.tag == "node":
            _read_node(builder, element, group, centre)
        elif depth < MAX_GROUP_DEPTH:
            _read_page(builder, element, _add_group(builder, element, group), centre, depth + 1)
        else:
            loss = f"the submodels {{}}, which are nested over {MAX_GROUP_DEPTH} deep"
            builder.report_loss(loss, element.get("id"))
            _read_page(builder, element, group, centre, depth)


def _holds_node(builder: NetworkBuilder, element: Element) -> bool:
    if element.tag == "node":
        return element.get("id") in builder.nodes
    return any(_holds_node(builder, child) for child in element.find_all("node", "submodel"))


def _add_group(builder: NetworkBuilder, submodel: Element, parent: str) -> str:
    """Add the group of a submodel, and return its name."""
    label = one_line(submodel.get("id")) or "Submodel"
    name = one_line(submodel.find("name").text) or label
    if name in builder.groups:
        name = free_name(builder.groups, f"{name} ({label})")
    texts = [box.find("caption").text for box in submodel.find_all("textbox")]
    if texts:
        builder.report_note("The text boxes in {} became part of the group's description.", name)
    description = "\n\n".join(filter(None, [submodel.find("comment").text, *texts]))
    builder.groups[name] = Group((), parent, True, _read_colour(submodel), description)
    return name


def _read_box(element: Element) -> list[float]:
    """Return the left, top, right and bottom of an element on its page."""
    words = element.words("position")
    box = require_count(parse_numbers(words), 4, "a position") if words else np.zeros(4)
    sides: list[float] = box.clip(-_LARGEST_COORDINATE, _LARGEST_COORDINATE).tolist()
    return sides


def _read_centre(element: Element) -> Point | None:
    left, top, right, bottom = _read_box(element)
    return ((left + right) / 2, (top + bottom) / 2) if element.words("position") else None


def _read_colour(element: Element) -> str:
    colour = element.find("interior").get("color").lower()
    return f"#{colour}" if re.fullmatch("[0-9a-f]{6}", colour) and colour != _DEFAULT_COLOUR else ""


def _read_node(builder: NetworkBuilder, element: Element, group: str, centre: Point | None) -> None:
    node = builder.nodes[element.get("id")]
    node.title = element.find("name").text
    node.description = element.find("comment").text
    node.position = centre
    node.colour = _read_colour(element)
    node.group = group
    for child in element.find_all("state", "question", "link"):
        builder.report_loss(f"the {child.tag} documentation of {{}}", node.name)


def drawing_lines(model: Network) -> Iterator[str]:
    """Yield the ``<genie>`` element for a network that has been laid out."""
    yield f'<genie version="1.0" app="{APPLICATION}" name="{escape(model.name)}">'
    if model.description:
        yield text_element("comment", model.description)
    pages = _Pages(model)
    to_page = page_transform(model, [centre for _, centre in pages.contents("")])
    yield from pages.lines("", to_page)
    for note in model.diagram.notes:
        x, y = to_page(note.position)
        box = _box_element(x, y, x + _NOTE_WIDTH, y + _NOTE_HEIGHT)
        yield f"<textbox>{text_element('caption', note.text)}{_FONT}{box}</textbox>"
    yield "</genie>"


class _Pages:
    """Writes the nodes and the groups of a network, each on the page of the group around it."""

    def __init__(self, model: Network) -> None:
        self._model = model
        self._groups = model.diagram.groups
        self._centres = group_centres(model.diagram)
        #: The group of each submodel, by an identifier that no node has.
        self._submodels: dict[str, str] = {}
        self._identifiers: dict[str, str] = {}
        taken = set(model.nodes)
        for number, group in enumerate(self._groups, 1):
            name = identifier(group)
            if name in taken:
                name = free_name(taken, f"{name}_{number}")
            taken.add(name)
            self._submodels[name] = group
            self._identifiers[group] = name

    def contents(self, group: str) -> list[tuple[str, Point]]:
        """Return the identifiers and centres of the nodes and submodels on a group's page."""
        model = self._model
        groups = self._groups
        names = groups.own_variables(group, model.nodes)
        contents = [(name, model.diagram.look(name).position or _ORIGIN) for name in names]
        for inner in groups.children[group]:
            contents.append((self._identifiers[inner], self._centres.get(inner, _ORIGIN)))
        return contents

    def lines(self, group: str, to_page: Callable[[Point], tuple[int, int]]) -> Iterator[str]:
        """Yield the elements on a group's page."""
        for name, centre in self.contents(group):
            if inner := self._submodels.get(name):
                look = self._groups[inner]
                yield f'<submodel id="{name}">{text_element("name", inner)}'
                yield from _look_lines(look.colour, to_page(centre), look.description)
                yield from self.lines(inner, self._transform(inner))
                yield "</submodel>"
            else:
                variable = self._model.variable(name)
                colour = self._model.diagram.look(name).colour
                yield f'<node id="{name}">{text_element("name", variable.title or name)}'
                yield from _look_lines(colour, to_page(centre), variable.description)
                yield "</node>"

    def _transform(self, group: str) -> Callable[[Point], tuple[int, int]]:
        top_left = np.min([centre for _, centre in self.contents(group)], axis=0)
        dx, dy = (_PAGE_CORNER - top_left).tolist()
        return lambda point: (round(point[0] + dx), round(point[1] + dy))


def _look_lines(colour: str, centre: tuple[int, int], description: str) -> Iterator[str]:
    x, y = centre
    interior = colour.removeprefix("#") or _DEFAULT_COLOUR
    yield f'\t<interior color="{interior}" /><outline color="000080" />{_FONT}'
    yield "\t" + _box_element(
        x - _NODE_HALF_WIDTH, y - _NODE_HALF_HEIGHT, x + _NODE_HALF_WIDTH, y + _NODE_HALF_HEIGHT
    )
    if description:
        yield "\t" + text_element("comment", description)


def _box_element(left: int, top: int, right: int, bottom: int) -> str:
    return f"<position>{left} {top} {right} {bottom}</position>"
