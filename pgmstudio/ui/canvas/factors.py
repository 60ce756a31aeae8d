"""The factor-graph view: a square for each table, linked to the variables that it is over."""

from functools import cached_property

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.layout.drawing import Box, BoxStyle, Drawing, Link
from pgmstudio.engine.layout.groups import box_name, grouped
from pgmstudio.engine.layout.projection import node_boxes
from pgmstudio.engine.layout.routing import centre_to_centre
from pgmstudio.engine.model.network import Network
from pgmstudio.ui.canvas.drawing_scene import DrawingScene, as_array
from pgmstudio.ui.canvas.scene import Hit, Scene, grid_offsets

SQUARE_STYLE = BoxStyle(fill="arc", outline=None)
_SIDE = 17
_SIZE = (_SIDE, _SIDE)
#: The factor of a lone variable stands this far above it.
_LONE_OFFSET = 26
#: The room that a square keeps from a node; from another square it keeps a little more.
_CLEARANCE = 16
#: Moving squares out from under nodes costs squares × nodes.
_MOST_PAIRS = 200_000


def _factor_graph(model: Network, nodes: Drawing) -> tuple[list[tuple[str, ...]], Drawing]:
    """Return the variables by which each factor is selected, and the graph with unplaced squares.

    The factors are the nodes' own tables, then the potentials that are over no hidden variable.
    Those that lie wholly inside a folded group are left out.
    """
    hidden = model.diagram.hidden
    away = {name: box_name(group) for name, group in model.diagram.groups.folded_away.items()}
    names = sorted((name for name in model.nodes if name not in hidden), key=away.__contains__)
    tables: list[tuple[tuple[str, ...], tuple[str, ...]]]
    tables = [((name,), (*model.parents[name], name)) for name in names]
    for potential in model.potentials.values():
        if hidden.isdisjoint(potential.scope):
            tables.append((potential.variables, potential.scope))
    factors: list[tuple[str, ...]] = []
    spokes = []
    for variables, scope in tables:
        boxes = dict.fromkeys(away.get(name, name) for name in scope if name not in hidden)
        if len(boxes) > 1 or variables[0] not in away:
            square = len(nodes.boxes) + len(factors)
            spokes += [Link(square, nodes.index[box], False) for box in boxes]
            factors.append(variables)
    squares = (Box("", _SIZE),) * len(factors)
    return factors, Drawing(nodes.boxes + squares, tuple(spokes), centre_to_centre)


class FactorScene(Scene):
    """The nodes without their links, and a second scene that adds the factors."""

    def __init__(self, model: Network, before: "FactorScene | None" = None) -> None:
        """``before`` is the scene of a version of the model in which only positions differ."""
        #: The variables by which each factor is selected: its node, or those of its potential.
        self.factors: list[tuple[str, ...]]
        if before is None:
            super().__init__(model, grouped(model, Drawing(node_boxes(model))))
            self.factors, graph = _factor_graph(model, self.drawing)
        else:
            super().__init__(model, before._moved_drawing(model))
            self.factors = before.factors
            graph = before.factor_graph.drawing
        self._squares = self._place_squares(graph.ends)
        squares = [Box("", _SIZE, (x, y), "", SQUARE_STYLE) for x, y in self._squares.tolist()]
        #: Its boxes are the nodes and then the squares, and its links are the spokes.
        self.factor_graph: DrawingScene = DrawingScene(
            graph.with_boxes((*self.drawing.boxes, *squares))
        )

    def moved(self, model: Network) -> "FactorScene":
        """Return the scene with the nodes moved, and the squares placed afresh."""
        return FactorScene(model, before=self)

    def _place_squares(self, spokes: Ints) -> Floats:
        """Put each square amid its variables, or above a lone one. Return shape (factors, 2)."""
        factor_of_spoke = spokes[:, 0] - len(self.names)
        degrees = np.bincount(factor_of_spoke, minlength=len(self.factors))
        squares = np.zeros((len(self.factors), 2))
        shares = self.centres[spokes[:, 1]] / degrees[factor_of_spoke, None]
        np.add.at(squares, factor_of_spoke, shares)
        # Only a node's own factor can be lone, and it has its node's position in the list.
        lone = np.flatnonzero(degrees == 1)
        squares[lone, 1] -= self.halves[lone, 1] + _LONE_OFFSET
        if len(squares) * len(self.names) > _MOST_PAIRS:
            return squares
        return self._step_aside(squares)

    def _step_aside(self, squares: Floats) -> Floats:
        """Move each square to the nearest place where it touches no node and no other square."""
        offsets = grid_offsets(6, (1.5 * _CLEARANCE, 1.5 * _CLEARANCE))
        centres = np.vstack([self.centres, squares])
        reach = np.vstack([self.halves + _CLEARANCE, np.full(squares.shape, 1.2 * _CLEARANCE)])
        for i in range(len(self.names), len(centres)):
            for place in centres[i] + offsets:
                touches = (np.abs(place - centres[:i]) < reach[:i]).all(axis=1)
                if not touches.any():
                    centres[i] = place
                    break
        return centres[len(self.names) :]

    def square(self, factor: int) -> QRectF:
        """Return the rectangle of a factor."""
        return self.factor_graph.boxes[len(self.names) + factor]

    @cached_property
    def bounds(self) -> QRectF:
        """The area that holds the nodes, the notes and the squares."""
        return super().bounds.united(self.factor_graph.bounds)

    def hit(self, point: QPointF, reach: float) -> Hit:
        """Return what is under a point. A square gives way only to the inside of a node."""
        hit = super().hit(point, reach)
        is_inside_node = hit.node is not None and not hit.rim
        if is_inside_node or not self.factors:
            return hit
        distances = np.abs(self._squares - as_array(point)).max(axis=1)
        if distances.min() <= (_SIDE + reach) / 2:
            return Hit(factor=self.factors[distances.argmin()])
        return hit
