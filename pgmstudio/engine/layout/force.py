"""The force layout: a spring between every two boxes, as long as the path between them.

The springs are relaxed by stress majorisation (Gansner, Koren and North, 2004).
"""

from typing import Any

import numpy as np

from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.layout.drawing import Drawing
from pgmstudio.engine.layout.node_size import Size
from pgmstudio.engine.layout.packing import lay_out_components
from pgmstudio.engine.layout.quality import VIEW

#: A larger component is placed by its distances to a few pivots alone.
_MOST_RELAXED = 3000
_PIVOTS = 50
_GAP = 26
#: Links are drawn longer across than down, as screens are wide.
_STRETCH = (1.35, 0.95)
#: The share of the way to its target that a box goes in one step of majorisation.
_STEP_SIZE = 0.8
#: After this many rounds of pushing boxes apart, the whole layout is enlarged by the factor.
_PUSHES = 25
_ENLARGEMENT = 1.06


def force_layout(drawing: Drawing, monitor: Monitor = UNWATCHED, view: Size = VIEW) -> Drawing:
    """Place linked boxes near each other, whatever the direction of their links."""
    return lay_out_components(drawing, _lay_out_component, view, monitor)


def _lay_out_component(sizes: Floats, links: Ints, view: Size, monitor: Monitor) -> Floats:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import shortest_path

    count = len(sizes)
    graph = coo_array((np.ones(len(links)), tuple(links.T)), (count, count)).tocsr()
    centres = _scale_by_pivots(graph)
    if count > _MOST_RELAXED:
        pitch = sizes.max(axis=0) + 2 * _GAP
        return np.asarray(_snap_to_grid(_turn_upright(centres, links), view / pitch) * pitch)
    # Boxes that start at one point would never part.
    centres += np.random.default_rng(0).normal(0, 0.05, centres.shape)
    path_lengths = shortest_path(graph, directed=False, unweighted=True)
    centres = _majorise_stress(centres, path_lengths, monitor)
    link_length = (np.median(sizes, axis=0) + 2.2 * _GAP) * _STRETCH
    centres = _turn_upright(centres, links)
    spreads = np.ptp(centres, axis=0)
    if (spreads[0] < spreads[1]) == (view[0] > view[1]):
        centres = centres[:, ::-1]
    return _remove_overlaps(centres * link_length, sizes, monitor)


def _scale_by_pivots(graph: Any) -> Floats:
    """Return a start that is rarely tangled, by classical scaling of the paths to a few boxes."""
    from scipy.sparse.csgraph import shortest_path

    count = graph.shape[0]
    pivots = np.arange(0, count, 1 + count // _PIVOTS)
    squares = shortest_path(graph, directed=False, unweighted=True, indices=pivots).T ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    axes = np.linalg.svd(centred, full_matrices=False)[0]
    return np.asarray(axes[:, :2] * np.sqrt(count))


def _majorise_stress(centres: Floats, lengths: Floats, monitor: Monitor) -> Floats:
    """Move the centres until their distances are near ``lengths``, shape (boxes, boxes)."""
    from scipy.spatial.distance import cdist

    weights = np.divide(1, lengths**2, out=np.zeros_like(lengths), where=lengths > 0)
    steps = min(300, 20 + 60_000_000 // lengths.size)
    totals = weights.sum(axis=1, keepdims=True)
    for step in range(steps):
        monitor.progress(step / steps, "Laying out")
        pull = weights * lengths / np.maximum(cdist(centres, centres), 1e-6)
        targets = (weights - pull) @ centres + pull.sum(axis=1, keepdims=True) * centres
        centres += _STEP_SIZE * (targets / totals - centres)
    return centres


def _turn_upright(centres: Floats, links: Ints) -> Floats:
    """Turn a lattice so that its links run across and down. Other graphs stay as they are."""
    points = centres[:, 0] + 1j * centres[:, 1]
    angles = np.angle(points[links[:, 0]] - points[links[:, 1]])
    # Four times the angle is the same for all links that are parallel or at right angles.
    agreement = np.exp(4j * angles).mean()
    if abs(agreement) > 0.5:
        points = points * np.exp(-0.25j * np.angle(agreement))
    return np.column_stack([points.real, points.imag])


def _snap_to_grid(centres: Floats, shape: Floats) -> Floats:
    """Return the cells of a grid of this shape, filled by columns in the order of the centres."""
    side = int(np.ceil(np.sqrt(len(centres) * shape[1] / shape[0])))
    rank_across = centres[:, 0].argsort().argsort()
    cells = np.lexsort((centres[:, 1], rank_across // side)).argsort()
    return np.column_stack(np.divmod(cells, side)).astype(np.float64)


def _remove_overlaps(centres: Floats, sizes: Floats, monitor: Monitor) -> Floats:
    """Push overlapping boxes apart, and spread everything a little while that is not enough."""
    from scipy.spatial import KDTree

    reach = sizes.max(axis=0) + _GAP
    while True:
        for _ in range(_PUSHES):
            monitor.check()
            i, j = KDTree(centres / reach).query_pairs(1, p=np.inf, output_type="ndarray").T
            offsets = centres[i] - centres[j]
            overlaps = (sizes[i] + sizes[j]) / 2 + _GAP - np.abs(offsets)
            if not (overlaps.min(axis=1) > _GAP / 5).any():
                return centres
            is_shorter_way = overlaps.argmin(axis=1)[:, None] == (0, 1)
            pushes = 0.45 * np.copysign(overlaps.clip(0), offsets) * is_shorter_way
            np.add.at(centres, i, pushes)
            np.subtract.at(centres, j, pushes)
        centres *= _ENLARGEMENT
