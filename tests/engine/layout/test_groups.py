from itertools import combinations

import numpy as np
import pytest

from pgmstudio.engine.layout.drawing import Drawing
from pgmstudio.engine.layout.groups import box_name, group_centres, grouped
from pgmstudio.engine.layout.overlaps import adapted, with_room, without_overlaps
from pgmstudio.engine.layout.projection import project
from pgmstudio.engine.model import edits
from tests.support.groups import check_apart, farm


def drawn(model):
    return grouped(model, project(model))


def test_a_frame_holds_its_members_and_the_frames_inside_it():
    drawing = drawn(farm())
    frames = Drawing(tuple(drawing.frame_boxes))
    assert frames.names == ["Farm", "Weather"]
    for outer, inner in [(0, frames.boxes[1]), (0, drawing.boxes[2]), (1, drawing.boxes[0])]:
        reach = np.abs(frames.centres[outer] - inner.centre) + np.array(inner.size) / 2
        assert (reach < frames.sizes[outer] / 2).all()
    assert drawing.bounds[1] < project(farm()).bounds[1]


def test_arcs_are_merged_onto_a_folded_box():
    drawing = drawn(edits.set_folded(farm(), "Weather", True))
    weather = box_name("Weather")
    assert drawing.names == ["Crop", "Price", "Profit", weather]
    arcs = {(drawing.names[link.source], drawing.names[link.target]) for link in drawing.links}
    assert arcs == {(weather, "Crop"), ("Crop", "Profit"), ("Price", "Profit")}
    assert len(drawing.links) == 3


def test_a_group_of_hidden_nodes_is_not_drawn():
    model = edits.set_hidden(farm(), ["Rain", "Sun"], True)
    assert [frame.name for frame in drawn(model).frames] == ["Farm"]
    assert box_name("Weather") not in drawn(edits.set_folded(model, "Weather", True)).index


def test_folding_and_unfolding_move_nothing_where_there_is_room():
    model = farm()
    folded = with_room(model, edits.set_folded(model, "Farm", True))
    assert with_room(folded, edits.set_folded(folded, "Farm", False)) == model


def test_a_node_between_the_members_of_a_new_group_steps_out_of_its_frame():
    model = edits.ungroup(farm(), ["Farm", "Weather"])
    check_apart(with_room(model, edits.add_group(model, "Wide", ["Rain", "Profit"])))


def test_members_under_a_folded_box_are_no_overlap():
    model = edits.move(edits.set_folded(farm(), "Weather", True), {"Sun": (600, 0)})
    assert without_overlaps(model) == model


def test_a_folded_box_stays_while_its_crowded_inside_is_parted():
    model = edits.move(edits.set_folded(farm(), "Weather", True), {"Sun": (30, 5)})
    parted = adapted(model)
    assert group_centres(parted.diagram) == group_centres(model.diagram)
    check_apart(edits.set_folded(edits.extract(parted, ["Rain", "Sun"]), "Weather", False))


@pytest.mark.parametrize("seed", range(5))
def test_no_edit_of_the_groups_leaves_an_overlap(seed):
    random = np.random.default_rng(seed)
    model = farm()
    for i, j in combinations(range(6), 2):
        model = edits.add_variable(model, f"N{i}{j}", position=(200 * i, 400 + 120 * j))
    for step in range(40):
        groups = list(model.diagram.groups)
        group = str(random.choice(groups))
        names = random.choice(list(model.nodes), 3).tolist()
        edited = [
            edits.add_group(model, f"G{step}", names),
            edits.move_to_group(model, group, names),
            edits.set_folded(model, group, not model.diagram.groups[group].folded),
            edits.ungroup(model, group) if len(groups) > 2 else model,
        ][random.integers(4)]
        model = with_room(model, edited)
        check_apart(model)
