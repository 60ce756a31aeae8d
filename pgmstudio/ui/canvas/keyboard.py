"""Getting about the canvas without a mouse."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QKeyEvent

from pgmstudio.controller.document import Selection
from pgmstudio.controller.selection_edits import GRID, shifted
from pgmstudio.engine.layout.groups import box_name
from pgmstudio.engine.model import edits
from pgmstudio.ui.canvas.drawing_scene import as_array
from pgmstudio.ui.canvas.surface import Surface

_Direction = tuple[int, int]
_Modifier = Qt.KeyboardModifier
_DIRECTIONS: dict[int, _Direction] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
_PAN_PIXELS = 80
#: An open group is reached at this corner of its frame, where its title is.
_TITLE_SIZE = QSizeF(80, 24)
#: In looking for the next node, distance to the side counts this many times distance ahead.
_SIDEWAYS_COST = 2.5


def handle_key(canvas: Surface, event: QKeyEvent) -> bool:
    """Act on an arrow or a digit, and return whether the key was used.

    Arrows go to the next node; with Shift they add it, with Ctrl they move, and with Alt they pan.
    A digit observes that state of the selected node, and 0 retracts.
    """
    if direction := _DIRECTIONS.get(event.key()):
        _handle_arrow(canvas, direction, event.modifiers())
        return True
    digit = event.key() - Qt.Key.Key_0
    names = canvas.document.selection.nodes
    if 0 <= digit <= 9 and len(names) == 1:
        exclude = bool(event.modifiers() & _Modifier.AltModifier)
        _enter_finding(canvas, names[0], digit, exclude)
        return True
    return False


def _handle_arrow(canvas: Surface, direction: _Direction, held: Qt.KeyboardModifier) -> None:
    document = canvas.document
    dx, dy = direction
    if held & _Modifier.AltModifier:
        canvas.pan(QPointF(dx, dy) * -_PAN_PIXELS)
    elif held & _Modifier.ControlModifier and canvas.scene.movable:
        step = GRID if canvas.snap else GRID // 2
        document.apply("Move", shifted(document.model, document.selection, dx * step, dy * step))
    else:
        _select_neighbour(canvas, direction, extend=bool(held & _Modifier.ShiftModifier))


def _enter_finding(canvas: Surface, name: str, digit: int, exclude: bool) -> None:
    states = canvas.status.shown_states(canvas.document.model.variable(name))
    if digit == 0:
        canvas.document.edit(f"Retract {name}", edits.set_finding, name, None)
    elif digit <= len(states):
        canvas.toggle_state(name, states[digit - 1], exclude)


def _select_neighbour(canvas: Surface, direction: _Direction, extend: bool) -> None:
    """Select the next node, note or group in a direction, or with no selection the most central."""
    scene = canvas.scene
    selection = canvas.document.selection
    titles = {box.name: QRectF(area.topLeft(), _TITLE_SIZE) for box, area in scene.frames}
    areas = [*scene.boxes, *scene.notes, *titles.values()]
    if not areas:
        return
    first_note = len(scene.names)
    first_frame = first_note + len(scene.notes)
    centres = np.array([as_array(area.center()) for area in areas])
    selected = [first_note + note for note in selection.notes]
    places = {box_name(name): place for place, name in enumerate(titles, first_frame)}
    places |= scene.index
    selected += [places[box] for box in map(box_name, selection.groups) if box in places]
    selected += [scene.index[name] for name in scene.shown(selection)]
    links = selection.arcs + selection.hidden_causes
    selected += [scene.index[child] for _, child in links if child in scene.index]
    if selected:
        offsets = centres - centres[selected[-1]]
        ahead = offsets @ direction
        aside = np.abs(offsets @ direction[::-1])
        costs = np.where(ahead > 0, ahead + _SIDEWAYS_COST * aside, np.inf)
    else:
        costs = np.hypot(*(centres - as_array(canvas.visible_area().center())).T)
    best = int(costs.argmin())
    if not np.isfinite(costs[best]):
        return
    if best < first_note:
        reached = scene.selection_of([scene.names[best]])
    elif best >= first_frame:
        reached = Selection(groups=(list(titles)[best - first_frame],))
    else:
        reached = Selection(notes=(best - first_note,))
    # What is reached goes last, since the next step starts from there.
    canvas.document.select(selection.without(reached).united(reached) if extend else reached)
    canvas.bring_into_view(areas[best])


def select_next_arc(canvas: Surface) -> None:
    """Step through the arcs of the node that was selected last, or else through all arcs."""
    selection = canvas.document.selection
    anchor = selection.nodes[-1] if selection.nodes else canvas.arc_anchor
    scene = canvas.scene
    links = [i for i, arc in enumerate(scene.arcs) if anchor in arc] or range(len(scene.arcs))
    arcs = [hit.selection for hit in map(scene.link_hit, links) if not hit.group]
    if not arcs:
        return
    position = (arcs.index(selection) + 1) % len(arcs) if selection in arcs else 0
    canvas.arc_anchor = anchor
    canvas.document.select(arcs[position])
