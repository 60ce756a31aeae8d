"""A focus: some nodes and their relatives, gathered in a layout that is no part of the model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pgmstudio.engine.layout.drawing import Box, Drawing
from pgmstudio.engine.layout.force import force_layout
from pgmstudio.engine.layout.layered import layered_layout
from pgmstudio.engine.layout.node_size import Size
from pgmstudio.engine.layout.placement import complete_layout
from pgmstudio.engine.layout.projection import project
from pgmstudio.engine.layout.separation import free_place
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.diagram import Diagram
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.relatives import Relation, relatives
from pgmstudio.ui.canvas.scene import Scene

FOCUSES: dict[Relation, str] = {
    "neighbours": "neighbours",
    "blanket": "Markov blanket",
    "ancestors": "ancestors",
    "descendants": "descendants",
}
#: More nodes than this stay where the model has them, since no layout would make them readable.
_MOST_GATHERED = 250
#: An edit that adds more nodes than this ends a focus, and one that resizes more gathers anew.
_MOST_FITTED_IN = 20


@dataclass(frozen=True)
class Focus:
    """The nodes that a focus is on, and which of their relatives it shows."""

    names: tuple[str, ...]
    relation: Relation
    #: Nodes that were added during the focus, and so are shown whatever their links.
    guests: frozenset[str] = frozenset()


class FocusScene(Scene):
    """The scene of a focus. Its ``model`` is a stand-in for ``source``, with another diagram."""

    movable = False

    def __init__(
        self, source: Network, focus: Focus, stand_in: Network, drawing: Drawing | None = None
    ) -> None:
        super().__init__(stand_in, drawing)
        self.source = source
        self.focus = focus

    @classmethod
    def gathered(cls, model: Network, focus: Focus, view: Size) -> "FocusScene":
        """Return the scene of a new focus, laid out for a view of this size."""
        stand_in = _stand_in(model, focus)
        drawing = project(stand_in)
        if len(drawing.boxes) > _MOST_GATHERED:
            drawing = complete_layout(drawing)
        else:
            lay_out = layered_layout if drawing.directed.any() else force_layout
            drawing = lay_out(drawing, view=view)
            # The first node keeps its place, so one that is added beside it is so in the model too.
            place = model.diagram.look(focus.names[0]).position or (0.0, 0.0)
            step = place - drawing.centres[drawing.index[focus.names[0]]]
            drawing = drawing.with_centres(drawing.centres + step)
        return cls(model, focus, edits.move(stand_in, drawing.positions))

    def shows(self, model: Network) -> bool:
        """Return whether the scene is still true of this version of the document's model."""
        return (
            model.shares_tables(self.source)
            and model.diagram is self.source.diagram
            and model.causality == self.source.causality
        )

    def moved(self, model: Network) -> "FocusScene":
        """Return the scene of a version of the stand-in in which only positions differ."""
        return FocusScene(self.source, self.focus, model, self._moved_drawing(model))

    def following(self, model: Network, selected: Iterable[str], view: Size) -> "FocusScene | None":
        """Return the scene after an edit, or ``None`` if that ends the focus.

        Nodes stay where they are, as far as there is room. Selected ones stay in the focus.
        """
        gone = [name for name in self.source.nodes if name not in model.nodes]
        added = [name for name in model.nodes if name not in self.source.nodes]
        renamed = {gone[0]: added.pop()} if len(gone) == len(added) == 1 else {}

        def kept(names: Iterable[str]) -> list[str]:
            return [new for name in names if (new := renamed.get(name, name)) in model.nodes]

        names = tuple(kept(self.focus.names))
        if not names or len(added) > _MOST_FITTED_IN or _is_rearranged(self.source, model):
            return None
        focus = Focus(names, self.focus.relation, frozenset([*kept(self.focus.guests), *added]))
        before = {renamed.get(box.name, box.name): box for box in self.drawing.boxes}
        stand_in = _stand_in(model, focus, (name for name in selected if name in before))
        drawing = _fitted_in(project(stand_in), before, added)
        if drawing is None:
            return self.gathered(model, focus, view)
        return FocusScene(model, focus, edits.move(stand_in, drawing.positions))


def _stand_in(model: Network, focus: Focus, others: Iterable[str] = ()) -> Network:
    """Return the model with all but the focus hidden. Hidden and folded relatives are shown."""
    shown = {*focus.names, *focus.guests, *others, *relatives(model, focus.names, focus.relation)}
    looks = {name: model.diagram.look(name) for name in shown}
    hidden = frozenset(model.nodes.keys() - shown)
    return replace(model, diagram=Diagram(looks, arcs=model.diagram.arcs, hidden=hidden))


def _is_rearranged(before: Network, after: Network) -> bool:
    """Return whether an edit has changed what only the whole drawing can show."""
    old = before.diagram
    new = after.diagram
    if (old.view, len(old.notes)) != (new.view, len(new.notes)):
        return True
    if not after.shares_tables(before) or after.causality != before.causality:
        return False
    looks = [(old.look(name), new.look(name)) for name in after.nodes]
    # A node that grows may push others aside.
    if any(first.compact != second.compact for first, second in looks):
        return False
    is_moved = any(first.position != second.position for first, second in looks)
    return is_moved or (old.hidden, old.groups) != (new.hidden, new.groups)


def _fitted_in(drawing: Drawing, before: Mapping[str, Box], added: list[str]) -> Drawing | None:
    """Place boxes where they were, and find room for the new and the resized, if those are few."""
    is_placed = np.array(
        [box.name in before and before[box.name].size == box.size for box in drawing.boxes]
    )
    if not is_placed.any() or (~is_placed).sum() > _MOST_FITTED_IN:
        return None
    centres = np.array([before.get(box.name, box).centre or (0.0, 0.0) for box in drawing.boxes])
    sizes = drawing.sizes
    for i in np.flatnonzero(~is_placed):
        if drawing.names[i] in before or drawing.names[i] in added:
            centres[i] = free_place(centres[i], sizes[i], centres[is_placed], sizes[is_placed])
            is_placed[i] = True
    boxes = zip(drawing.with_centres(centres).boxes, is_placed, strict=True)
    placed = tuple(box if has_place else box._replace(centre=None) for box, has_place in boxes)
    return complete_layout(drawing.with_boxes(placed))
