import numpy as np
from PySide6.QtGui import QImage

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.controller.document import Spotlight
from pgmstudio.engine.layout.curves import points_along
from pgmstudio.engine.layout.projection import project
from pgmstudio.ui.canvas.export import MARGINS, export_picture
from pgmstudio.ui.canvas.overlays import LEGEND_LINE_HEIGHT
from pgmstudio.ui.canvas.scene import Hit
from pgmstudio.ui.canvas.scene_factory import scene_of
from pgmstudio.ui.canvas.status import Status
from tests.engine.layout.test_routing import crossed


def behind_a_wall(bricks):
    """Return a network whose arc from A to B has a column of linked nodes in its way."""
    model = pgm.BayesianNetwork()
    model = edits.add_variable(model, "A", position=(-220, 0))
    model = edits.add_variable(model, "B", position=(220, 0))
    for i in range(bricks):
        model = edits.add_variable(model, f"W{i}", position=(0, 70 * (i - 3)))
        if i:
            model = edits.add_arc(model, f"W{i - 1}", f"W{i}")
    return edits.add_arc(model, "A", "B")


def test_an_arc_is_selected_on_its_detour_and_not_on_the_straight_line(studio):
    studio.show(behind_a_wall(7))
    studio.click((-110, 0))
    assert not studio.document.selection
    middle = studio.middle_of("A", "B")
    studio.click(middle)
    assert abs(middle.y()) > 240 and studio.document.selection.arcs == (("A", "B"),)


def test_the_routes_of_a_large_network_are_finished_when_a_drag_ends(studio):
    studio.show(behind_a_wall(45))
    studio.canvas.centre_on(studio.title_of("W3"), 0.6)
    studio.drag(studio.title_of("B"), (260, 60))
    drawing = studio.canvas.scene.drawing
    assert studio.position_of("B")[1] > 50 and not crossed(drawing)
    assert np.array_equal(drawing.curves, project(studio.model).curves)


def test_information_arcs_have_a_stroke_a_legend_and_a_tooltip_of_their_own(studio):
    studio.open(pgm.SAMPLES / "oil.json")
    scene = studio.canvas.scene
    informing = [arc for arc in scene.arcs if studio.model.node(arc[1]).kind == "decision"]
    assert informing and "known when" in scene.drawing.legend[-1][0]
    for arc, link in zip(scene.arcs, scene.drawing.links, strict=True):
        tip = studio.canvas.tip(Hit(arc=arc))
        assert link.stroke.dash == ("dash-dotted" if arc in informing else "solid")
        assert ("is known when" in tip) == (arc in informing)


def test_a_lit_path_follows_the_detour_in_an_exported_picture(qapp, tmp_path):
    model = behind_a_wall(7)
    scene = scene_of(model)
    lit = Spotlight(causal=frozenset((*arc, False) for arc in model.arcs))
    export_picture(scene, Status({}, {}), False, tmp_path / "lit.png", lit)
    image = QImage(str(tmp_path / "lit.png"))
    area = scene.bounds.marginsAdded(MARGINS)
    scale = image.height() / (area.height() + LEGEND_LINE_HEIGHT)

    def is_blue_beside(x, y):
        left = round(scale * (x - area.left()))
        top = round(scale * (y + 3 - area.top() + LEGEND_LINE_HEIGHT))
        colour = image.pixelColor(left, top)
        return colour.blue() > colour.red() + 80

    detour = scene.drawing.curves[[scene.arcs.index(("A", "B"))]]
    assert is_blue_beside(*points_along(detour, np.array([0.5]))[0, 0])
    assert not is_blue_beside(-110, 0)
