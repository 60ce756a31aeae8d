import re
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.formats.svg import write_svg
from pgmstudio.engine.layout import curves, routing
from pgmstudio.engine.layout.drawing import Box, Drawing, Link, Stroke
from pgmstudio.engine.layout.force import force_layout
from pgmstudio.engine.layout.layered import layered_layout
from pgmstudio.engine.layout.projection import project
from pgmstudio.engine.model.network import Network

TWO_HEADS = ("arrow", "arrow")


def traced(chain):
    """Return points along a chain of cubic curves, by de Casteljau's construction."""
    t = np.linspace(0, 1, 120)[:, None, None]
    points = [chain[i : len(chain) - 3 + i : 3] for i in range(4)]
    while len(points) > 1:
        points = [(1 - t) * points[i] + t * points[i + 1] for i in range(len(points) - 1)]
    return points[0].swapaxes(0, 1).reshape(-1, 2)


def crossed(drawing, chains=None):
    """Return the names of the boxes that some link enters by more than a pixel."""
    chains = drawing.curves if chains is None else chains
    xs, ys = np.vstack([np.empty((0, 2)), *map(traced, chains)]).T.copy()
    names = set()
    for name, (width, height), (x, y), *_ in drawing.boxes:
        if (np.abs(ys[np.abs(xs - x) < width / 2 - 1] - y) < height / 2 - 1).any():
            names.add(name)
    return names


def random_drawing(count, seed):
    """Return boxes of many sizes, with arcs, temporal arcs and two-headed arcs."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers((80, 34), (260, 200), size=(count, 2)).tolist()
    boxes = tuple(Box(f"b{i}", tuple(size)) for i, size in enumerate(sizes))
    pairs = sorted({tuple(sorted(rng.choice(count, 2, False).tolist())) for _ in range(2 * count)})
    links = [Link(*pair) for pair in pairs]
    links += [Link(*pair, temporal=True) for pair in pairs[::9]]
    links += [Link(*pair, False, marks=TWO_HEADS) for pair in pairs[::7]]
    return Drawing(boxes, tuple(links))


def walled(*links, gap=None):
    """Return two boxes with a tall wall between them, which may have a gap near its middle."""
    boxes = [Box("left", (80, 40), (-200, 0)), Box("right", (80, 40), (200, 0))]
    if gap is None:
        boxes.append(Box("wall", (100, 600), (0, 0)))
    else:
        boxes.append(Box("upper", (100, 900), (0, -300)))
        boxes.append(Box("lower", (100, 900), (0, 600 + gap)))
    return Drawing(tuple(boxes), links or (Link(0, 1),))


@pytest.mark.parametrize("layout", [layered_layout, force_layout])
@pytest.mark.parametrize("count", [5, 12, 30, 100])
def test_no_link_crosses_a_box_after_a_layout(layout, count):
    assert not crossed(layout(random_drawing(count, seed=count)))


@pytest.mark.parametrize("seed", range(3))
def test_no_link_crosses_a_box_wherever_they_stand(seed):
    cells = np.random.default_rng(seed).permutation(49)[:40]
    centres = np.column_stack(np.divmod(cells, 7)) * (272.0, 212.0)
    drawing = random_drawing(40, seed).with_centres(centres)
    assert not crossed(drawing)
    for end, point in ((0, drawing.curves[:, 0]), (1, drawing.curves[:, -1])):
        boxes = drawing.ends[:, end]
        outside_by = np.abs(point - centres[boxes]) - drawing.sizes[boxes] / 2
        assert outside_by.max(axis=1) == pytest.approx(0.5, abs=0.51)


@pytest.mark.filterwarnings("ignore::pgmstudio.engine.core.errors.StudioWarning")
def test_no_arc_crosses_a_node_in_the_corpus(corpus):
    checked = 0
    for path in [*corpus.glob("networks/*.gz"), *corpus.glob("formats/*/*")]:
        try:
            model = pgm.load(path)
        except StudioError:
            continue
        if isinstance(model, Network) and len(model.nodes) <= 100:
            for layout in (layered_layout, force_layout):
                assert not crossed(layout(project(model))), (path.name, layout.__name__)
            checked += 1
    assert checked > 40


def test_a_clear_link_stays_straight_and_a_bend_is_kept_where_it_suffices():
    drawing = walled()
    for wall, is_straight in (((0, 400), True), ((0, 295), False)):
        moved = drawing.with_centres(np.array([(-200.0, 0), (200, 0), wall]))
        assert moved.curves.shape == (1, 4, 2) and not crossed(moved)
        assert curves.are_straight(moved.curves)[0] == is_straight


def test_a_detour_is_short_and_smooth():
    steps = np.diff(traced(walled().curves[0]), axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    assert lengths.sum() < 1.1 * (2 * np.hypot(150, 300) + 100)
    directions = steps[lengths > 1e-6] / lengths[lengths > 1e-6, None]
    assert (directions[1:] * directions[:-1]).sum(axis=1).min() > np.cos(np.radians(3))


def test_links_that_share_a_channel_keep_apart():
    links = Link(0, 1), Link(0, 1, temporal=True), Link(0, 1, False, marks=TWO_HEADS)
    drawing = walled(*links, gap=20)
    heights = [np.interp(0, *traced(chain).T) for chain in drawing.curves]
    assert not crossed(drawing) and all(150 < height < 170 for height in heights)
    assert all(abs(a - b) > 3 for a, b in combinations(heights, 2))


def test_signs_labels_and_distances_follow_a_detour():
    drawing = walled(Link(0, 1, sign="+", label="80%", label_at=0.5))
    trace = traced(drawing.curves[0])
    (sign,), _ = drawing.sign_shapes(np.array([0]))
    label = drawing.link_labels[0]
    for point in (sign, label[:2] + label[2:] / 2):
        assert np.linalg.norm(trace - point, axis=1).min() < 2
        assert curves.distances(drawing.curves, point)[0] < 0.5
    assert curves.distances(drawing.curves, np.array([-100.0, 0]))[0] > 50


def test_the_svg_has_the_detours():
    drawing = walled(Link(0, 1), Link(1, 0, stroke=Stroke(width=4)))
    paths = ElementTree.fromstring(write_svg(drawing, "")).findall(".//{*}path")
    chains = [np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", p.get("d")), float) for p in paths]
    assert len(chains) == 2 and not crossed(drawing, chains)
    assert all(abs(chain[-1, 0] - chain[0, 0]) > 300 for chain in chains)


def test_a_self_loop_takes_a_free_corner():
    boxes = Box("looped", (120, 60), (0, 0)), Box("above", (200, 60), (0, -70))
    assert not crossed(Drawing(boxes, (Link(0, 0, temporal=True),)))


def test_loops_and_labels_stay_clear_of_boxes_that_stand_close():
    boxes = tuple(Box(f"b{i}", (120, 60), (140 * (i % 3), 80 * (i // 3))) for i in range(9))
    links = [Link(a, b, label="t−1", temporal=True) for a, b in ((4, 4), (3, 5), (0, 8))]
    drawing = Drawing(boxes, tuple(links))
    assert not crossed(drawing)
    for i in (1, 2):
        corner, size = drawing.link_labels[i].reshape(2, 2)
        gaps = np.abs(corner + size / 2 - drawing.centres) - (drawing.sizes + size) / 2
        assert gaps.max(axis=1).min() > -3


@pytest.mark.parametrize("spread", [0, 1, 60, 1e9])
def test_boxes_that_overlap_or_lie_far_apart_still_have_links(spread):
    centres = spread * np.random.default_rng(0).integers(5, size=(20, 2)).astype(float)
    drawing = random_drawing(20, 0).with_centres(centres)
    assert np.isfinite(drawing.curves).all() and np.isfinite(drawing.bounds).all()
    assert write_svg(drawing, "").count(b"<path") == len(drawing.links)


def test_an_edit_that_moves_nothing_does_not_route_again():
    drawing = walled()
    restyled = replace(drawing, links=(Link(0, 1, stroke=Stroke("accent")),))
    assert restyled.curves is drawing.curves


@pytest.mark.parametrize("extra", [0, 1])
def test_links_stay_straight_above_the_limit(extra):
    drawing = walled()
    count = routing.MOST_ROUTED_BOXES - len(drawing.boxes) + extra
    others = tuple(Box(f"b{i}", (80, 40), (100 * i, 2000)) for i in range(count))
    assert crossed(drawing.with_boxes(drawing.boxes + others)) == ({"wall"} if extra else set())


def test_a_drag_changes_only_the_links_of_what_it_moves():
    drawing = layered_layout(random_drawing(40, 0))
    held = drawing.ends[0, 0]
    centres = drawing.centres.copy()
    centres[held] = (-500, -500)
    dragged = drawing.dragged_to(drawing.with_centres(centres).boxes)
    is_changed = (dragged.curves != drawing.curves).any(axis=(1, 2))
    assert np.array_equal(is_changed, (drawing.ends == held).any(axis=1))
    assert np.abs(dragged.curves[0, 0] + 500).max() < 131
    together = drawing.dragged_to(drawing.with_centres(drawing.centres + 30).boxes)
    assert np.allclose(together.curves, drawing.curves + 30)
