from itertools import product

import numpy as np
import pytest

from pgmstudio.engine.core.monitor import UNWATCHED
from pgmstudio.engine.layout import curves, routing
from pgmstudio.engine.layout.circle import circle_layout, grid_layout
from pgmstudio.engine.layout.drawing import Box, Drawing, Link
from pgmstudio.engine.layout.force import force_layout
from pgmstudio.engine.layout.layered import default_layout, layered_layout
from pgmstudio.engine.layout.quality import VIEW, fitted_zoom
from pgmstudio.engine.layout.tree import tree_layout
from pgmstudio.engine.layout.weighted_graph import MOST_LINES, WeightedGraph, place_nodes

ROUTERS = [routing.around_boxes, routing.between_dots, routing.within_ring, routing.side_to_side]


def drawing_of(count, pairs, router=routing.around_boxes, label=""):
    boxes = tuple(Box(f"b{i}", (60, 60)) for i in range(count))
    return Drawing(boxes, tuple(Link(a, b, label=label) for a, b in pairs), router)


def overlaps(drawing):
    reach = (drawing.sizes[:, None] + drawing.sizes) / 2
    touching = (np.abs(drawing.centres[:, None] - drawing.centres) < reach).all(axis=2)
    return touching.sum() - len(drawing.boxes)


@pytest.mark.parametrize("layout", [layered_layout, force_layout])
@pytest.mark.parametrize("seed", range(8))
def test_a_layout_takes_cycles_self_loops_and_repeated_links(layout, seed):
    count = 1 + 4 * seed
    pairs = np.random.default_rng(seed).integers(count, size=(2 * count, 2)).tolist()
    ring = [(i, (i + 1) % count) for i in range(count // 2, count)]
    drawing = drawing_of(count, [*pairs, *ring, *((b, a) for a, b in ring), (0, 0)])
    placed = layout(drawing)
    assert len(placed.positions) == count and overlaps(placed) == 0
    assert placed.links == drawing.links and np.isfinite(placed.curves).all()


def test_a_plain_cycle_is_layered():
    assert overlaps(layered_layout(drawing_of(3, [(0, 1), (1, 2), (2, 0)]))) == 0


@pytest.mark.parametrize("layout", [layered_layout, force_layout, tree_layout])
def test_an_empty_drawing_is_laid_out(layout):
    placed = layout(Drawing())
    assert placed.curves.shape == (0, 4, 2) and placed.bounds == (0, 0, 0, 0)


def test_a_circle_runs_clockwise_from_the_top_and_a_grid_row_by_row():
    ring = circle_layout(drawing_of(4, []), radius=10)
    assert np.allclose(ring.centres, [(0, -10), (10, 0), (0, 10), (-10, 0)])
    assert grid_layout(drawing_of(5, []), 70).positions["b4"] == (70, 70)


def test_a_tree_has_each_parent_above_the_middle_of_its_children():
    forest = tree_layout(drawing_of(6, [(3, 0), (3, 1), (1, 2), (4, 5)]))
    xs, ys = forest.centres.T
    assert overlaps(forest) == 0 and xs[3] == (xs[0] + xs[1]) / 2 and xs[1] == xs[2]
    assert ys[3] == ys[4] < ys[0] < ys[2]


@pytest.mark.parametrize("router", ROUTERS)
def test_the_bounds_hold_loops_bends_and_labels(router):
    complete = drawing_of(3, product(range(3), repeat=2), router, label="a long label")
    drawing = circle_layout(complete, radius=150)
    left, top, width, height = drawing.bounds
    areas = np.array(list(drawing.link_labels.values()))
    samples = curves.points_along(drawing.curves, np.linspace(0, 1, 50)).reshape(-1, 2)
    points = np.vstack([samples, areas[:, :2], areas[:, :2] + areas[:, 2:]])
    assert (points > (left - 1, top - 1)).all()
    assert (points < (left + width + 1, top + height + 1)).all()


@pytest.mark.parametrize("router", ROUTERS[:3])
def test_opposite_links_keep_apart(router):
    drawing = circle_layout(drawing_of(2, [(0, 1), (1, 0)], router), radius=150)
    there, back = curves.points_along(drawing.curves, np.array([0.5]))
    assert np.linalg.norm(there - back) > 10


def test_moving_the_boxes_routes_the_links_afresh():
    near = circle_layout(drawing_of(2, [(0, 1)]), radius=100)
    assert near.curves[0, 0, 0] == pytest.approx(-70)
    assert circle_layout(near, radius=200).curves[0, 0, 0] == pytest.approx(-170)


def test_a_dense_weighted_graph_has_its_dots_apart_and_only_its_strongest_lines():
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(120, size=(2, MOST_LINES + 5))
    strengths = np.linspace(1, 0, len(sources))
    points = place_nodes(120, sources, targets, strengths, UNWATCHED)
    names = list(map(str, range(120)))
    graph = WeightedGraph(names, points, sources, targets, strengths, strengths < 0.5, True, (), [])
    links = graph.drawing.links
    assert overlaps(graph.drawing) == 0 and len(links) == MOST_LINES
    assert links[0].stroke.width > links[-1].stroke.width
    assert (links[0].stroke.dash, links[-1].stroke.dash) == ("solid", "dashed")


@pytest.mark.parametrize("pairs", [[(i, i + 1) for i in range(14)], [(0, i) for i in range(1, 15)]])
def test_fifteen_boxes_without_arrows_fit_the_view(pairs):
    boxes = tuple(Box(f"b{i}", (160, 100)) for i in range(15))
    placed = default_layout(Drawing(boxes, tuple(Link(a, b, directed=False) for a, b in pairs)))
    assert fitted_zoom(placed.centres, placed.sizes, VIEW) > 0.7 and overlaps(placed) == 0
