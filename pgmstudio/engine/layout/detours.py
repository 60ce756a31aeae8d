"""Smooth paths between the boxes, for the links that no single curve takes past them.

A detour starts as a shortest path in a sparse visibility graph over the corners of the padded
boxes. It is pulled taut, moved into a lane of its own at each corner that it shares, and
rounded. A step is kept only where it leaves the path clear. All paths take each step together.
"""

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.layout.curves import HEAD_LENGTH, quadratic, straight, unit
from pgmstudio.engine.layout.obstacles import NO_BOX, Obstacles, border_point

#: The directions from the centre of a box to its corners.
CORNERS = np.array([(1, -1), (-1, -1), (1, 1), (-1, 1)])
#: A straight stretch keeps this far from the boxes, and a rounded turn the second distance.
CLEARANCE = 3.0
_TURN_CLEARANCE = 2.0
#: A path turns at least this far out from a corner, and so much further where there is room.
_PADDING = 4.0
_SPARE_PADDING = 12.0
_LANE_WIDTH = 7.0
#: The shares of the lanes' width, and of a turn's length, that are tried.
_LANE_SCALES = np.array([1, 0.8, 0.62, 0.48, 0.36, 0.26, 0.18, 0.1, 0.05, 0])
_TURN_SCALES = (0.65, 0.4, 0.25, 0.12, 0.0)
#: How far a rounded turn may cut inside its corner.
_TURN_DEPTH = 14.0
#: What passing a corner adds to a path's length, and what each earlier path there adds to that.
_CORNER_COST = 6.0
_CROWDING_COST = 8.0
#: The paths are found in so many rounds, each of which avoids the crowds of those before.
_ROUNDS = 10
#: Few paths are longer than this multiple of the straight line, plus this length.
_USUAL_STRETCH = 1.35
_USUAL_EXTRA = 150.0


def detours(boxes: Obstacles, ends: Ints) -> dict[int, Floats]:
    """Return a chain of curves for each link that has a way round the boxes, by its position."""
    graph = _CornerGraph(boxes)
    paths = graph.shortest_paths(ends)
    if not paths:
        return {}
    vertices = graph.pull_taut(np.concatenate(list(paths.values())))
    points = graph.in_lanes(vertices)
    return dict(zip(paths, _rounded(boxes, points, graph.box_of[vertices]), strict=True))


class _CornerGraph:
    """The vertices are the boxes as sources, the boxes as targets, and the uncovered corners.

    Paths are held end to end in one array of vertices, so each runs from a source to a target.
    """

    def __init__(self, boxes: Obstacles) -> None:
        self.boxes = boxes
        self.count = len(boxes.centres)
        corners = boxes.centres[:, None] + CORNERS * (boxes.halves[:, None] + _PADDING)
        corners = corners.reshape(-1, 2)
        is_free = ~boxes.block_lines(corners, corners, np.full(corners.shape, NO_BOX), CLEARANCE)
        self.points = np.vstack([boxes.centres, boxes.centres, corners[is_free]])
        self.outwards = np.zeros(self.points.shape)
        self.outwards[2 * self.count :] = np.tile(CORNERS, (self.count, 1))[is_free]
        #: For each vertex, the box whose centre it is.
        self.box_of = np.full(len(self.points), NO_BOX)
        self.box_of[: 2 * self.count] = np.tile(np.arange(self.count), 2)

    def _are_blocked(self, points: Floats, pairs: Ints) -> Flags:
        """Test lines between pairs of vertices that stand at ``points``, shape (lines, 2, 2)."""
        end_boxes = self.box_of[pairs]
        starts, stops = _outside(self.boxes, points, end_boxes).swapaxes(0, 1)
        return self.boxes.block_lines(starts, stops, end_boxes, CLEARANCE)

    def _edges(self) -> Ints:
        """Return the directed edges, between vertices that see each other, shape (edges, 2).

        Testing all pairs would take cubic time. Those within two steps of each other in the
        Delaunay triangulation give nearly the same paths.
        """
        from scipy.sparse import csr_array, triu
        from scipy.spatial import Delaunay

        points = self.points[self.count :]
        if len(points) < 4:
            return np.empty((0, 2), np.int64)
        # Corners often lie on one line or circle, which Qhull is asked to joggle away.
        triangles = Delaunay(points - points.mean(axis=0), qhull_options="QJ Qbb").simplices
        sides = (triangles.repeat(3, axis=1).ravel(), np.tile(triangles, 3).ravel())
        adjacent = csr_array((np.ones(triangles.size * 3), sides), shape=(len(points),) * 2)
        pairs = self.count + np.column_stack(triu(adjacent @ adjacent, 1).nonzero())
        pairs = pairs[~self._are_blocked(self.points[pairs], pairs)]
        edges = np.vstack([pairs, pairs[:, ::-1]])
        # Nothing leaves a target or enters a source, so no path leads through a box.
        edges[edges[:, 0] < 2 * self.count, 0] -= self.count
        return edges

    def shortest_paths(self, ends: Ints) -> dict[int, list[int]]:
        """Return the vertices along each link that has a path, by the link's position."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        tails, heads = self._edges().T
        lengths = np.hypot(*(self.points[heads] - self.points[tails]).T) + _CORNER_COST
        graph = csr_array((lengths, (tails, heads)), shape=(len(self.points),) * 2)
        paths = {}
        # A search may stop soon after its farthest target, so like searches go together.
        reach = np.zeros(self.count)
        spans = np.hypot(*(self.points[ends[:, 1]] - self.points[ends[:, 0]]).T)
        np.maximum.at(reach, ends[:, 0], _USUAL_STRETCH * spans + _USUAL_EXTRA)
        sources = np.unique(ends[:, 0])
        sources = sources[reach[sources].argsort(kind="stable")]
        for batch in np.array_split(sources, min(_ROUNDS, len(sources))):
            _, trees = dijkstra(
                graph, indices=batch, return_predecessors=True, limit=reach[batch].max()
            )
            crowds = np.zeros(len(self.points))
            for source, previous in zip(batch, trees, strict=True):
                links = np.flatnonzero(ends[:, 0] == source)
                if (previous[self.count + ends[links, 1]] < 0).any():
                    _, previous = dijkstra(graph, indices=source, return_predecessors=True)
                for link in links.tolist():
                    path = [self.count + ends[link, 1]]
                    while previous[path[-1]] >= 0:
                        path.append(previous[path[-1]])
                    if path[-1] == source:
                        paths[link] = path[::-1]
                        crowds[path[1:-1]] += _CROWDING_COST
            graph.data += crowds[graph.indices]
        return paths

    def pull_taut(self, vertices: Ints) -> Ints:
        """Return the paths without the corners whose two neighbours see each other."""
        is_untested = self.box_of[vertices] == NO_BOX
        while is_untested.any():
            # Taking every other one means that no two neighbours go at once.
            tested = np.flatnonzero(is_untested)[::2]
            pairs = vertices[tested[:, None] + (-1, 1)]
            needless = tested[~self._are_blocked(self.points[pairs], pairs)]
            is_untested[tested] = False
            is_untested[needless[:, None] + (-1, 1)] = True
            vertices = np.delete(vertices, needless)
            is_untested = np.delete(is_untested, needless) & (self.box_of[vertices] == NO_BOX)
        return vertices

    def in_lanes(self, vertices: Ints) -> Floats:
        """Return the points of the paths, moved apart at each corner as far as there is room."""
        is_source = vertices < self.count
        is_target = ~is_source & (self.box_of[vertices] != NO_BOX)
        spans = np.hypot(*(self.points[vertices[is_source]] - self.points[vertices[is_target]]).T)
        # The longer link takes the outer lane at every corner, so that the two need not cross.
        order = np.lexsort((spans[is_source.cumsum() - 1], vertices))
        lanes = np.empty(len(vertices))
        lanes[order] = np.arange(len(vertices)) - np.searchsorted(vertices[order], vertices[order])
        all_legs = np.flatnonzero(~is_target)[:, None] + (0, 1)
        legs = all_legs
        narrowings = np.zeros(len(self.points), np.int64)
        while True:
            scales = _LANE_SCALES[narrowings[vertices]]
            offsets = _SPARE_PADDING * scales**2 + _LANE_WIDTH * lanes * scales
            points = self.points[vertices] + offsets[:, None] * self.outwards[vertices]
            tight = np.unique(vertices[legs[self._are_blocked(points[legs], vertices[legs])]])
            tight = tight[(narrowings[tight] < len(_LANE_SCALES) - 1) & (tight >= 2 * self.count)]
            if not len(tight):
                return np.asarray(points)
            narrowings[tight] += 1
            legs = all_legs[np.isin(vertices[all_legs], tight).any(axis=1)]


def _outside(boxes: Obstacles, lines: Floats, end_boxes: Ints) -> Floats:
    """Return lines of shape (lines, 2, 2) without what lies in the boxes at their ends."""
    is_centre = end_boxes != NO_BOX
    clipped = lines.copy()
    halves = boxes.halves[end_boxes[is_centre]] + 1
    clipped[is_centre] = border_point(lines[is_centre], halves, lines[:, ::-1][is_centre])
    return clipped


def _rounded(boxes: Obstacles, points: Floats, box_of: Ints) -> list[Floats]:
    """Return a chain of curves for each path: its straight legs, with a turn between each two."""
    firsts, lasts = np.flatnonzero(box_of != NO_BOX).reshape(-1, 2).T
    legs = np.delete(np.arange(len(points)), lasts)[:, None] + (0, 1)
    points = points.copy()
    points[legs] = _outside(boxes, points[legs], box_of[legs])

    turns = np.flatnonzero(box_of == NO_BOX)
    neighbours = turns[:, None] + (-1, 1)
    end_boxes = box_of[neighbours]
    arms = points[neighbours] - points[turns, None]
    lengths = np.linalg.norm(arms, axis=2)
    # Two turns share the leg between them, and the leg at an end stays straight for its mark.
    room = np.where(
        end_boxes == NO_BOX, lengths / 2, np.maximum(lengths - 1.5 * HEAD_LENGTH, lengths / 4)
    )
    # A parabola with arms of length r cuts r × sin(half the turn) / 2 inside its corner.
    sines = np.linalg.norm(unit(arms).sum(axis=1), axis=1, keepdims=True) / 2
    arms = unit(arms) * np.minimum(room, 2 * _TURN_DEPTH / np.maximum(sines, 1e-3))[..., None]
    scales = np.ones((len(turns), 1))
    cutting = np.arange(len(turns))
    for scale in _TURN_SCALES:
        corners = points[turns[cutting]]
        before, after = (scales[cutting, None] * arms[cutting]).swapaxes(0, 1)
        curves = quadratic(corners + before, corners, corners + after)
        cutting = cutting[boxes.block_curves(curves, end_boxes[cutting], _TURN_CLEARANCE)]
        scales[cutting] = scale

    entries = points.copy()
    exits = points.copy()
    entries[turns] += scales * arms[:, 0]
    exits[turns] += scales * arms[:, 1]
    # Each point but the last gives its turn and then its leg, without the point that they share.
    bends = quadratic(entries[:-1], points[:-1], exits[:-1])
    chain = np.hstack([bends[:, 1:], straight(exits[:-1], entries[1:])[:, 1:]]).reshape(-1, 2)
    return [chain[6 * first + 2 : 6 * last] for first, last in zip(firsts, lasts, strict=True)]
