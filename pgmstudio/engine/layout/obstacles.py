"""Whether lines and curves pass behind the boxes of a drawing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.layout.curves import are_straight, points_along

#: In place of a box, for an end of a line that belongs to none.
NO_BOX = -1
#: A curve is tested as so many straight lines.
_CHORDS = 8
#: So many lines are tested at once, which bounds the memory.
_BATCH = 2048


@dataclass(frozen=True)
class Obstacles:
    """Rectangles, by their centres and half sizes, both of shape (boxes, 2)."""

    centres: Floats
    halves: Floats

    @cached_property
    def _sorted_edges(self) -> tuple[Floats, NDArray[np.uint8]]:
        """The right, bottom, negated left and negated top edges in rising order, and bit sets.

        For each side and each rank, the set holds the boxes with at least that rank. The boxes
        that overlap a rectangle are thus the intersection of four sets.
        """
        edges = np.hstack([self.halves + self.centres, self.halves - self.centres]).T
        ranks = edges.argsort().argsort()
        beyond = ranks[:, None] >= np.arange(len(self.centres) + 1)[:, None]
        return np.sort(edges), np.packbits(beyond, axis=2)

    def block_lines(
        self, starts: Floats, stops: Floats, end_boxes: Ints, clearance: float
    ) -> Flags:
        """Return, for each line, whether it comes within ``clearance`` of a box.

        ``end_boxes`` has shape (lines, 2), and holds the boxes that each line may touch.
        """
        reach = self.halves + clearance
        steps = stops - starts
        edges, beyond = self._sorted_edges
        # The sides of the lines' own rectangles, with the signs that suit the boxes' edges.
        sides = np.hstack([np.minimum(starts, stops), -np.maximum(starts, stops)]) - clearance
        ranks = [edges[side].searchsorted(sides[:, side]) for side in range(4)]
        is_blocked = np.zeros(len(starts), np.bool_)
        for first in range(0, len(starts), _BATCH):
            sets = [beyond[side, ranks[side][first : first + _BATCH]] for side in range(4)]
            near = np.unpackbits(sets[0] & sets[1] & sets[2] & sets[3]).view(np.bool_)
            lines, boxes = np.divmod(np.flatnonzero(near), 8 * beyond.shape[2])
            lines += first
            # The two overlap in x and in y, so only the line's normal can still separate them.
            dx, dy = steps.take(lines, axis=0).T
            x, y = (self.centres.take(boxes, axis=0) - starts.take(lines, axis=0)).T
            width, height = reach.take(boxes, axis=0).T
            crosses = np.abs(dx * y - dy * x) <= np.abs(dx) * height + np.abs(dy) * width
            lines = lines[crosses]
            is_other = (end_boxes[lines, 0] != boxes[crosses]) & (
                end_boxes[lines, 1] != boxes[crosses]
            )
            is_blocked[lines[is_other]] = True
        return is_blocked

    def block_curves(self, curves: Floats, end_boxes: Ints, clearance: float) -> Flags:
        """Return the same as :meth:`block_lines` for curves of shape (links, 4, 2)."""
        is_straight = are_straight(curves)
        starts, stops = curves[is_straight, ::3].swapaxes(0, 1)
        is_blocked = np.empty(len(curves), np.bool_)
        is_blocked[is_straight] = self.block_lines(starts, stops, end_boxes[is_straight], clearance)
        points = points_along(curves[~is_straight], np.linspace(0, 1, _CHORDS + 1))
        starts = points[:, :-1].reshape(-1, 2)
        stops = points[:, 1:].reshape(-1, 2)
        chords = self.block_lines(
            starts, stops, end_boxes[~is_straight].repeat(_CHORDS, 0), clearance
        )
        is_blocked[~is_straight] = chords.reshape(-1, _CHORDS).any(axis=1)
        return is_blocked


def border_point(centres: Floats, halves: Floats, towards: Floats) -> Floats:
    """Return where the ray from each rectangle's centre towards a point crosses its border."""
    direction = towards - centres
    scales = halves / np.maximum(np.abs(direction), 1e-9)
    scale = np.minimum(scales[..., :1], scales[..., 1:])
    return np.asarray(centres + direction * np.minimum(scale, 1e6))
