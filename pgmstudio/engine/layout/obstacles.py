"""Whether lines and curves pass behind the boxes of a drawing."""

from dataclasses import dataclass

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.layout.curves import are_straight, points_along

#: In place of a box, for an end of a line that belongs to none.
NO_BOX = -1
#: A curve is tested as so many straight lines.
_CHORDS = 8
#: So many lines are tested at once, which bounds the memory.
_BATCH = 1024


@dataclass(frozen=True)
class Obstacles:
    """Rectangles, by their centres and half sizes, both of shape (boxes, 2)."""

    centres: Floats
    halves: Floats

    def block_lines(self, starts: Floats, stops: Floats, own: Ints, clearance: float) -> Flags:
        """Return, for each line, whether it comes within ``clearance`` of a box.

        ``own`` has shape (lines, 2), and holds the boxes that each line may touch.
        """
        reach = self.halves + clearance
        left, top = (self.centres - reach).T.copy()
        right, bottom = (self.centres + reach).T.copy()
        lows = np.minimum(starts, stops)
        highs = np.maximum(starts, stops)
        is_blocked = np.zeros(len(starts), np.bool_)
        for first in range(0, len(starts), _BATCH):
            low = lows[first : first + _BATCH]
            high = highs[first : first + _BATCH]
            near = (low[:, :1] < right) & (high[:, :1] > left)
            near &= (low[:, 1:] < bottom) & (high[:, 1:] > top)
            lines, boxes = np.divmod(np.flatnonzero(near), len(left))
            lines += first
            # The two overlap in x and in y, so only the line's normal can still separate them.
            dx, dy = (stops[lines] - starts[lines]).T
            x, y = (self.centres[boxes] - starts[lines]).T
            width, height = reach[boxes].T
            crosses = np.abs(dx * y - dy * x) <= np.abs(dx) * height + np.abs(dy) * width
            crosses &= (boxes != own[lines, 0]) & (boxes != own[lines, 1])
            is_blocked[lines[crosses]] = True
        return is_blocked

    def block_curves(self, curves: Floats, own: Ints, clearance: float) -> Flags:
        """Return the same as :meth:`block_lines` for curves of shape (links, 4, 2)."""
        is_straight = are_straight(curves)
        starts, stops = curves[is_straight, ::3].swapaxes(0, 1)
        is_blocked = np.empty(len(curves), np.bool_)
        is_blocked[is_straight] = self.block_lines(starts, stops, own[is_straight], clearance)
        points = points_along(curves[~is_straight], np.linspace(0, 1, _CHORDS + 1))
        starts = points[:, :-1].reshape(-1, 2)
        stops = points[:, 1:].reshape(-1, 2)
        chords = self.block_lines(starts, stops, own[~is_straight].repeat(_CHORDS, 0), clearance)
        is_blocked[~is_straight] = chords.reshape(-1, _CHORDS).any(axis=1)
        return is_blocked


def border_point(centres: Floats, halves: Floats, towards: Floats) -> Floats:
    """Return where the ray from each rectangle's centre towards a point crosses its border."""
    direction = towards - centres
    scales = halves / np.maximum(np.abs(direction), 1e-9)
    scale = np.minimum(scales[..., :1], scales[..., 1:])
    return np.asarray(centres + direction * np.minimum(scale, 1e6))
