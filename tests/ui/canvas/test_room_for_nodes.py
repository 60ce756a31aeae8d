import pytest

import pgmstudio as pgm
from pgmstudio.engine.layout.quality import extent
from pgmstudio.engine.model import edits
from tests.engine.layout.test_overlaps import on_grid, overlapping, scattered, with_more_states
from tests.support.networks import random_network


def test_neighbours_make_way_in_the_same_undo_step(studio):
    model = on_grid()
    studio.show(model)
    studio.document.edit("States", with_more_states, "v5")
    assert not overlapping(studio.model)
    studio.keys("Ctrl+Z")
    assert studio.model == model


def test_pasted_nodes_cover_none(studio):
    studio.show(on_grid())
    studio.canvas.setFocus()
    studio.keys("Ctrl+A", "Ctrl+C", "Ctrl+V")
    studio.settle()
    assert len(studio.model.nodes) == 32 and not overlapping(studio.model)


@pytest.mark.parametrize("extension", ["json", "xdsl", "net"])
def test_a_crowded_file_opens_apart_and_unchanged(studio, tmp_path, extension):
    model = scattered(0, 12, 400)
    pgm.save(model, tmp_path / f"crowded.{extension}")
    studio.open(tmp_path / f"crowded.{extension}")
    assert overlapping(model) and not overlapping(studio.model)
    assert not studio.document.modified


def test_the_layout_command_takes_the_shape_of_the_canvas(studio):
    studio.show(random_network(0, size=40, most_parents=1))
    studio.canvas.setFixedSize(350, 560)
    studio.window.commands["layout_layered"].trigger()
    studio.settle()
    drawing = studio.canvas.scene.drawing
    width, height = extent(drawing.centres, drawing.sizes)
    assert height > 1.2 * width


@pytest.mark.parametrize("is_moved", [False, True])
def test_the_view_follows_a_growing_drawing_until_the_user_moves_it(studio, is_moved):
    studio.show(on_grid())
    if is_moved:
        studio.canvas.zoom_by(1.1)
    studio.document.edit("Move", edits.move, {"v0": (-4000, 0)})
    assert studio.canvas.visible_area().contains(studio.canvas.scene.bounds) != is_moved
