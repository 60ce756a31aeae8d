"""The layout of a small graph on a grid of the view's shape, by simulated annealing.

The costs are those of Davidson and Harel (1996): the links' lengths and crossings, and the boxes in
their way. Arrows also cost more if they do not follow the flow, downwards or rightwards.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.layout import quality
from pgmstudio.engine.layout.node_size import Size

#: The least room between columns, and between rows.
GAPS = np.array([52.0, 44.0])
#: The most room that is added to those, to fill the view.
_MOST_SLACK = np.array([130.0, 130.0])
_HOT = 1.2
_COLD = 0.08
#: The share of the sweeps that ignore crossings, and so take a fraction of the time.
_ROUGH_SHARE = 0.7
#: All sweeps are rough in a larger grid, as the tables of crossings hold every three cells.
_MOST_EXACT_CELLS = 160
#: The norm that stands in for the largest size in a row or a column.
_NORM = 6


class Grid:
    """Boxes in the cells of a grid, which are numbered row by row.

    ``flow`` is the axis along which arrows should run: 0 for rightwards and 1 for downwards.
    """

    def __init__(
        self,
        sizes: Floats,
        links: Ints,
        weights: Floats,
        directed: Flags,
        shape: tuple[int, int],
        flow: int,
        view: Size,
    ) -> None:
        self._sizes = sizes
        self._links = links
        self._view = view
        self._flow = flow
        count = shape[0] * shape[1]
        #: The column and the row of each cell.
        self._lines = np.column_stack(np.divmod(np.arange(count), shape[0])[::-1])
        typical = sizes.mean(axis=0)
        pitches = typical + GAPS
        points = self._lines * (pitches + self._slack(pitches * shape - GAPS, np.array(shape)))
        self._points = points
        offsets = points - points[:, None]
        steps = np.linalg.norm(offsets, axis=2) / (sizes.mean() + 60)
        lengths = quality.LENGTH * steps
        forwards = lengths + quality.flow_costs(offsets[:, :, flow])
        #: The cost between two cells of a line, of an arrow that leaves and of one that arrives.
        self._spans = np.stack([lengths, forwards, forwards.T])
        # Each link is listed from both of its ends.
        self._near, self._far = np.concatenate([links, links[:, ::-1]]).T
        self._kinds = np.concatenate([directed, 2 * directed]).astype(np.int64)
        self._pulls = np.tile(weights, 2)
        self._ends_at = [np.flatnonzero(self._near == box) for box in range(len(sizes))]
        self._line_numbers = self._lines + np.array([0, shape[0]])
        self._powers = (sizes / typical) ** _NORM
        self._room_costs = weights.sum() * typical / (pitches * shape)

    @cached_property
    def _sides(self) -> Any:
        """For every three cells, 1 or -1 for the way that they turn, or 0 if they are in line."""
        lines = self._lines.astype(np.float64)
        turns = [
            quality.sides(np.broadcast_to(start, lines.shape), lines, lines) for start in lines
        ]
        return np.sign(turns).astype(np.int8)

    @cached_property
    def _passes(self) -> Any:
        """For every three cells, 1 if a link between the first two meets a box in the third."""
        points = self._points
        sizes = np.broadcast_to(self._sizes.mean(axis=0), points.shape)
        passes = np.empty((len(points),) * 3, np.float32)
        for cell, start in enumerate(points):
            passes[cell] = quality.obstacles(
                np.broadcast_to(start, points.shape), points, points, sizes
            )
            passes[cell, :, cell] = 0
            np.fill_diagonal(passes[cell], 0)
        return passes

    def _slack(self, extent: Floats, counts: Ints) -> Floats:
        """Return what to add to each gap, so that the grid takes the view's shape."""
        spare = max(1.0, (extent / self._view).max()) * np.array(self._view) - extent
        return np.asarray(np.minimum(spare / np.maximum(counts - 1, 1), _MOST_SLACK))

    def snake(self, order: Ints) -> Ints:
        """Return the cell of each box, if they go to and fro across the flow in this order."""
        across = self._lines[:, 1 - self._flow]
        along = self._lines[:, self._flow]
        path = np.lexsort((np.where(along % 2, -across, across), along))
        return np.asarray(path[np.argsort(order)])

    def centres(self, cells: Ints) -> Floats:
        """Return the boxes' centres. Each row and column is as large as its largest box."""
        used = []
        for axis in range(2):
            lines = np.unique(self._lines[cells, axis], return_inverse=True)[1]
            widths = np.zeros(lines.max() + 1)
            np.maximum.at(widths, lines, self._sizes[:, axis] + GAPS[axis])
            used.append((lines, widths))
        extent = np.array([widths.sum() for _, widths in used]) - GAPS
        slack = self._slack(extent, np.array([len(widths) for _, widths in used]))
        return np.column_stack(
            [
                (np.cumsum(widths + added) - widths / 2)[lines]
                for (lines, widths), added in zip(used, slack, strict=True)
            ]
        )

    def anneal(self, sweeps: int, rng: np.random.Generator, monitor: Monitor) -> Ints:
        """Return the cell of each box. In each sweep, every box may change places with any cell."""
        count = len(self._lines)
        cells = rng.permutation(count)[: len(self._sizes)]
        rough = round(sweeps * _ROUGH_SHARE) if count <= _MOST_EXACT_CELLS else sweeps
        temperatures = [
            *np.geomspace(_HOT * np.sqrt(count) / 4, 2 * _COLD, rough),
            *np.geomspace(_HOT / 2, _COLD / 2, sweeps - rough),
        ]
        for sweep, temperature in enumerate(temperatures):
            monitor.check()
            # The least of costs with Gumbel noise is a draw from the Boltzmann distribution.
            noise = temperature * rng.gumbel(size=(len(cells), count))
            for box in rng.permutation(len(cells)).tolist():
                costs = self._swap_costs(cells, box, sweep >= rough) + self._growth(cells, box)
                cells = _swapped(cells, box, int((costs - noise[box]).argmin()))
        return cells

    def polished(self, cells: Ints, score: Callable[[Floats], float]) -> Ints:
        """Return the cells after one more sweep, which makes each swap that lowers the score."""
        least = score(self.centres(cells))
        for box, cell in product(range(len(cells)), range(len(self._lines))):
            trial = _swapped(cells, box, cell)
            if (trial_score := score(self.centres(trial))) < least:
                cells = trial
                least = trial_score
        return cells

    def _swap_costs(self, cells: Ints, box: int, with_tangles: bool) -> Floats:
        """Return what the links cost if a box changes places with each cell, but for a constant."""
        count = len(self._lines)
        home = cells[box]
        link_ends = self._ends_at[box]
        near = cells[self._near]
        far = cells[self._far]
        pulls = self._pulls.copy()
        pulls[link_ends] = 0
        # A neighbour with which it changes places is then at its own old cell.
        partners = np.where(far[link_ends, None] == np.arange(count), home, far[link_ends, None])
        arriving = self._spans[self._kinds[link_ends, None], np.arange(count), partners]
        leaving = self._spans[self._kinds, home, far] - self._spans[self._kinds, near, far]
        costs = np.zeros(count)
        pulls[far == home] = 0
        if with_tangles:
            weights = pulls[: len(self._links)].astype(np.float32)
            sources, targets = cells[self._links.T]
            occupied = np.zeros(count, np.float32)
            occupied[cells] = 1
            rows = np.append(far[link_ends], home)
            beside = self._sides[sources, targets]
            straddles = beside[:, sources] * beside[:, targets] < 0
            passes = self._passes[sources, targets]
            present = 2 * quality.CROSSING * ((straddles & straddles.T) @ weights)
            present += quality.OBSTACLE * (passes @ occupied)
            # The tangles of a line from each of the rows' cells to every cell.
            crosses = self._sides[rows[:, None], sources] * self._sides[rows[:, None], targets] < 0
            crosses &= beside.T[rows, :, None] * beside < 0
            tangles = 2 * quality.CROSSING * (weights @ crosses.astype(np.float32))
            tangles += quality.OBSTACLE * (self._passes[rows] @ occupied)
            arriving += tangles[:-1]
            arriving[np.arange(len(link_ends)), far[link_ends]] += tangles[:-1, home]
            leaving += tangles[-1, far] - np.tile(present, 2)
            blocked = quality.OBSTACLE * (weights @ passes)
            costs += (1 - occupied) * (blocked - blocked[home])
        costs += self._pulls[link_ends] @ arriving + np.bincount(near, pulls * leaving, count)
        return costs

    def _growth(self, cells: Ints, box: int) -> Floats:
        """Return what the growth of the grid costs if a box changes places with each cell."""
        home = cells[box]
        powers = np.zeros((len(self._lines), 2))
        powers[cells] = self._powers
        totals = np.bincount(self._line_numbers.ravel(), powers.ravel())[self._line_numbers] + 0.3
        gains = powers[home] - powers
        here = totals[home]
        growth = (totals + gains) ** (1 / _NORM) - totals ** (1 / _NORM)
        growth += np.abs(here - gains) ** (1 / _NORM) - here ** (1 / _NORM)
        return np.asarray((growth * (self._lines != self._lines[home])) @ self._room_costs)


def _swapped(cells: Ints, box: int, cell: int) -> Ints:
    """Return the cells with a box moved to this one. A box that was there takes its place."""
    swapped = np.where(cells == cell, cells[box], cells)
    swapped[box] = cell
    return swapped
