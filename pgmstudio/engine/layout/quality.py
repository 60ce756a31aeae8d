"""How good a layout is: how large it can be shown, and how easy its links are to follow."""

import math

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.layout.node_size import Size

#: The pixels that a layout should fill: the canvas of a laptop's screen, without its margins.
VIEW: Size = (1040.0, 565.0)
#: What a link costs for each link that crosses it, each box in its way, and each step of length.
CROSSING = 0.5
OBSTACLE = 2.2
LENGTH = 0.6
#: What an arrow costs if it runs across the flow of the others, or against it.
_SIDEWAYS = 0.6
_BACKWARDS = 2.0
#: A link this close to a box has to bend round it.
_CLEARANCE = 6
#: Bars are easy to read from this zoom, which a network of so few nodes must reach if it can.
_READABLE_ZOOM = 0.72
_FEW_BOXES = 15
#: Crossings are counted among a sample of so many links.
_SAMPLE = 300


def extent(centres: Floats, sizes: Floats) -> Floats:
    """Return the width and height of the area that holds the boxes."""
    return np.asarray((centres + sizes / 2).max(axis=0) - (centres - sizes / 2).min(axis=0))


def fitted_zoom(centres: Floats, sizes: Floats, view: Size) -> float:
    """Return the zoom at which the boxes just fit in the view."""
    return float((view / extent(centres, sizes)).min())


def flow_costs(advances: Floats) -> Floats:
    """Return the cost of arrows that get this many pixels further along the flow."""
    return np.select([advances < -1, advances <= 1], [_BACKWARDS, _SIDEWAYS], 0.0)


def sides(starts: Floats, stops: Floats, points: Floats) -> Floats:
    """Return each point's offset from each line, times the line's length: (lines, points)."""
    dx, dy = (stops - starts).T[:, :, None]
    return np.asarray(dx * (points[:, 1] - starts[:, 1:]) - dy * (points[:, 0] - starts[:, :1]))


def crossings(starts: Floats, stops: Floats) -> Flags:
    """Return whether each line crosses each other, shape (lines, lines)."""
    straddles = sides(starts, stops, starts) * sides(starts, stops, stops) < -1
    return np.asarray(straddles & straddles.T)


def obstacles(starts: Floats, stops: Floats, centres: Floats, sizes: Floats) -> Flags:
    """Return whether each line meets each box, shape (lines, boxes). Those at its ends count."""
    halves = sizes / 2 + _CLEARANCE
    reach = np.abs(stops - starts)
    middles = (starts + stops) / 2
    meets = np.abs(sides(starts, stops, centres)) < reach[:, ::-1] @ halves.T
    for axis in range(2):
        distances = np.abs(middles[:, axis, None] - centres[:, axis])
        meets &= distances < reach[:, axis, None] / 2 + halves[:, axis]
    return np.asarray(meets)


def badness(
    centres: Floats, sizes: Floats, links: Ints, weights: Floats, directed: Flags, view: Size
) -> float:
    """Return a score that is lower for a layout that is larger in the view and less tangled."""
    zoom = min(1.0, fitted_zoom(centres, sizes, view))
    score = -math.log(zoom)
    if len(sizes) <= _FEW_BOXES:
        score += 4 * max(0.0, math.log(_READABLE_ZOOM / zoom))
    if not len(links):
        return score
    stride = math.ceil(len(links) / _SAMPLE)
    weights = weights[::stride]
    starts, stops = centres[links[::stride].T]
    costs = 0.5 + CROSSING * stride * (crossings(starts, stops) @ weights)
    costs += OBSTACLE * (obstacles(starts, stops, centres, sizes).sum(axis=1) - 2)
    costs += LENGTH * np.linalg.norm(stops - starts, axis=1) / (sizes.mean() + 60)
    against_flow = (weights * directed[::stride]) @ flow_costs(stops - starts)
    return score + math.log(weights @ costs + against_flow.min())
