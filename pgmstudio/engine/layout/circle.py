"""Layouts that ignore the links: on a circle, round a hub, and in a grid."""

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.layout.drawing import Drawing
from pgmstudio.engine.layout.node_size import Size
from pgmstudio.engine.layout.separation import GAP


def circle_layout(drawing: Drawing, radius: float, start: float | None = None) -> Drawing:
    """Place the boxes clockwise around the origin, the first ``start`` radians past the top.

    By default the first is at the top, but two boxes stand side by side.
    """
    count = len(drawing.boxes)
    if start is None:
        start = -np.pi / 2 if count < 3 else 0.0
    angles = start + 2 * np.pi * np.arange(count) / count
    return drawing.with_centres(radius * np.column_stack([np.sin(angles), -np.cos(angles)]))


def round_hub(sizes: Floats, view: Size) -> Floats:
    """Return centres with the first box in the middle, and the rest clockwise on an ellipse."""
    angles = np.linspace(0, 2 * np.pi, 721)
    radii = np.maximum(view - sizes.mean(axis=0), GAP) / 2
    outline = radii * np.column_stack([np.sin(angles), -np.cos(angles)])
    # Distance is counted in boxes, which need more of it side by side than one above another.
    steps = np.abs(np.diff(outline, axis=0) / (sizes.mean(axis=0) + GAP)).max(axis=1)
    stops = np.linspace(0, steps.sum(), len(sizes))[:-1]
    centres = np.vstack([(0, 0), outline[np.searchsorted(np.cumsum(steps), stops)]])
    i, j = np.triu_indices(len(sizes), 1)
    room = np.abs(centres[i] - centres[j]) / ((sizes[i] + sizes[j]) / 2 + GAP)
    return np.asarray(centres / min(1.2, room.max(axis=1).min()))


def grid_layout(drawing: Drawing, spacing: float) -> Drawing:
    """Place the boxes row by row, in a grid about twice as wide as it is tall."""
    count = len(drawing.boxes)
    rows, columns = np.divmod(np.arange(count), int(np.sqrt(2 * count)))
    return drawing.with_centres(spacing * np.column_stack([columns, rows]).astype(np.float64))
