import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.core.errors import Cancelled
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.layout import placement
from pgmstudio.engine.layout.groups import grouped
from pgmstudio.engine.layout.placement import with_positions
from pgmstudio.engine.layout.projection import project
from pgmstudio.engine.layout.quality import VIEW, extent, fitted_zoom, obstacles
from pgmstudio.engine.layout.separation import close_pairs
from pgmstudio.engine.model.cpds import TableCPD
from pgmstudio.engine.model.diagram import ArcMark, Diagram, Effect
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable
from tests.support.networks import network, random_network


def overlaps(model):
    centres = np.array([model.diagram.look(name).position for name in model.nodes])
    halves = project(model).sizes / 2
    touching = (np.abs(centres[:, None] - centres) < halves[:, None] + halves).all(axis=2)
    return touching.sum() - len(centres)


@pytest.mark.parametrize("seed", range(12))
def test_a_layered_layout_places_every_node_apart_and_is_repeatable(seed):
    model = random_network(seed, size=1 + 7 * seed, most_parents=2)
    assert overlaps(placement.with_positions(model)) == 0
    assert placement.layered_positions(model) == placement.layered_positions(model)


def test_a_very_wide_layer_is_folded():
    model = network(C=[0.5, 0.5], **{f"w{i}": ("C", np.full((2, 2), 0.5)) for i in range(400)})
    width, height = np.ptp(list(placement.layered_positions(model).values()), axis=0)
    assert 0.5 < width / height < 8


def test_given_positions_are_kept():
    model = pgm.edits.move(random_network(1, size=6), {"v0": (5, 7)})
    placed = placement.with_positions(model)
    assert placed.diagram.look("v0").position == (5, 7) and overlaps(placed) == 0


def test_a_dense_learned_network_keeps_the_ends_of_strong_arcs_together():
    names = [f"v{i}" for i in range(12)]
    model = pgm.BayesianNetwork.of(
        Node(Variable(name, ("a", "b")), (), TableCPD([0.5, 0.5])) for name in names
    )
    marks = {}
    for a, b in combinations(range(12), 2):
        is_strong = a % 3 == b % 3
        if is_strong or b - a < 3:
            model = pgm.edits.add_arc(model, names[a], names[b])
            marks[names[a], names[b]] = ArcMark(effect=Effect(0.7 if is_strong else 0.1))
    looks = with_positions(replace(model, diagram=Diagram(arcs=marks))).diagram.looks
    lengths = {0.7: [], 0.1: []}
    for (a, b), mark in marks.items():
        lengths[mark.effect.strength].append(math.dist(looks[a].position, looks[b].position))
    assert np.mean(lengths[0.7]) < 0.7 * np.mean(lengths[0.1])


def zoom_of(model, view=VIEW):
    drawing = project(model)
    return fitted_zoom(drawing.centres, drawing.sizes, view)


def graph(parents, states=2):
    """A network from each node's parents, by number."""
    labels = tuple(f"state {i}" for i in range(states))
    return pgm.BayesianNetwork.of(
        Node(
            Variable(f"Variable{i}", labels),
            tuple(f"Variable{parent}" for parent in own),
            TableCPD(np.full((states,) * (len(own) + 1), 1 / states)),
        )
        for i, own in enumerate(parents)
    )


SHAPES = {
    "chain": lambda i: range(i)[-1:],
    "star": lambda i: range(i)[:1],
    "dense": lambda i: range(i)[-4:],
    "tree": lambda i: [(i - 1) // 2] if i else [],
    "scattered": lambda i: [],
}


@pytest.mark.parametrize("states", [2, 6])
@pytest.mark.parametrize("shape", SHAPES)
def test_fifteen_nodes_fit_the_view_with_readable_bars(shape, states):
    model = with_positions(graph(map(SHAPES[shape], range(15)), states))
    drawing = project(model)
    assert zoom_of(model) > 0.7
    assert not len(close_pairs(drawing.centres, drawing.sizes, 20))


@pytest.mark.parametrize("count", [30, 600])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("view", [(1600, 500), (500, 1000)])
def test_a_layout_takes_the_shape_of_the_view(shape, count, view):
    model = graph(map(SHAPES[shape], range(count)))
    placed = project(pgm.edits.move(model, placement.layered_positions(model, view=view)))
    across, down = extent(placed.centres, placed.sizes) / view
    assert 0.6 < across / down < 1 / 0.6
    assert not len(close_pairs(placed.centres, placed.sizes, 20))


def test_a_folded_chain_has_only_short_arcs():
    drawing = project(with_positions(graph(map(SHAPES["chain"], range(2000)))))
    assert np.abs(np.diff(drawing.centres, axis=0)).max() < 2.5 * drawing.sizes.max()


def test_a_node_without_a_position_goes_near_its_neighbours_and_moves_no_other():
    model = with_positions(graph(map(SHAPES["tree"], range(31))))
    lost = replace(model, diagram=model.diagram.changed("position", {"Variable20": None}))
    before = project(model).positions
    after = project(with_positions(lost)).positions
    assert {name for name in before if before[name] != after[name]} <= {"Variable20"}
    assert math.dist(after["Variable20"], after["Variable9"]) < 350
    assert overlaps(with_positions(lost)) == 0


def test_many_nodes_without_positions_are_laid_out_beside_the_rest():
    model = pgm.edits.move(random_network(3, size=40), {"v0": (0, 0), "v1": (900, 400)})
    placed = with_positions(model)
    assert placed.diagram.look("v1").position == (900, 400) and overlaps(placed) == 0


@pytest.mark.parametrize("count", [40, 2000])
def test_a_layout_can_be_cancelled(count):
    monitor = Monitor(on_progress=lambda *_: monitor.cancel())
    with pytest.raises(Cancelled):
        with_positions(graph(map(SHAPES["tree"], range(count))), monitor)


def test_a_star_has_its_hub_in_the_middle_and_no_node_in_the_way_of_an_arc():
    drawing = project(with_positions(graph(map(SHAPES["star"], range(15)))))
    assert np.allclose(drawing.centres[0], drawing.centres[1:].mean(axis=0), atol=20)
    starts, stops = drawing.centres[drawing.ends.T]
    assert (obstacles(starts, stops, drawing.centres, drawing.sizes).sum(axis=1) == 2).all()


def in_groups(count):
    """A random network whose groups, of which one is inside another, ignore its arcs."""
    model = random_network(5, size=4 * count + 4, most_parents=2)
    for group in range(count):
        members = [f"v{4 * group + i}" for i in range(4)]
        model = pgm.edits.add_group(model, f"G{group}", members)
    return pgm.edits.move_to_group(model, "G0", groups=["G1"])


def strangers_in_frames(model):
    drawing = grouped(model, project(model))
    strangers = set()
    for frame in drawing.frame_boxes:
        meets = (np.abs(drawing.centres - frame.centre) < (drawing.sizes + frame.size) / 2).all(
            axis=1
        )
        inside = {drawing.names[i] for i in np.flatnonzero(meets)}
        strangers |= inside - set(model.diagram.groups.variables(frame.name))
    return strangers


@pytest.mark.parametrize("count", [3, 14])
@pytest.mark.parametrize("lay_out", [placement.layered_positions, placement.force_positions])
def test_a_layout_keeps_each_group_together(lay_out, count):
    model = in_groups(count)
    placed = pgm.edits.move(model, lay_out(model))
    assert not strangers_in_frames(placed) and overlaps(placed) == 0


def test_a_member_without_a_position_joins_its_group():
    model = with_positions(in_groups(6))
    lost = replace(model, diagram=model.diagram.changed("position", {"v12": None}))
    places = project(with_positions(lost)).positions
    assert min(math.dist(places["v12"], places[f"v{i}"]) for i in (13, 14, 15)) < 300
