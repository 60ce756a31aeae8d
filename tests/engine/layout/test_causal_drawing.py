from xml.etree import ElementTree

import numpy as np
import pytest

from pgmstudio import edits
from pgmstudio.engine.formats.svg import write_svg
from pgmstudio.engine.layout.curves import points_along
from pgmstudio.engine.layout.placement import force_positions, layered_positions, with_positions
from pgmstudio.engine.layout.projection import project
from tests.support.drawn_graphs import drawn, with_every_mark


@pytest.mark.parametrize("arc", ["X>Y", "Y>X"])
@pytest.mark.parametrize("place", [(200, 0), (0, 120), (-150, 150), (900, 40)])
def test_a_two_headed_arc_lies_beside_a_straight_arc(arc, place):
    drawing = project(edits.move(drawn(f"{arc} X~Y"), {"X": (0, 0), "Y": place}))
    straight, arch = points_along(drawing.curves, np.array([0.5]))[:, 0]
    assert straight == pytest.approx(np.array(place) / 2, abs=1)
    assert np.linalg.norm(arch - straight) > 25


def test_a_two_headed_arc_goes_round_a_node_between_its_ends():
    places = {"X": (0, 0), "M": (150, 0), "Y": (300, 0)}
    drawing = project(edits.move(drawn("X>M M>Y X~Y"), places))
    points = points_along(drawing.curves[-1], np.linspace(0, 1, 50))
    assert not (np.abs(points - places["M"]) < drawing.sizes[1] / 2).all(axis=1).any()


@pytest.mark.parametrize("lay_out", [layered_positions, force_positions])
def test_layout_keeps_the_ends_of_a_two_headed_arc_together(lay_out):
    chains = " ".join(f"A{i}>B{i} B{i}>C{i}" for i in range(12))
    places = lay_out(drawn(f"{chains} A0~A11"))
    assert np.linalg.norm(np.subtract(places["A0"], places["A11"])) < 250


def test_a_two_headed_arc_turns_no_arc_round():
    places = layered_positions(drawn("C>B B>A A~C"))
    assert places["C"][1] < places["B"][1] < places["A"][1]


def test_svg_has_every_mark_share_and_role():
    model = edits.set_causal_role(with_every_mark(), ["B"], "treatment")
    root = ElementTree.fromstring(write_svg(project(with_positions(model)), ""))
    assert len(root.findall(".//{*}circle")) == 4
    assert len(root.findall(".//{*}polygon")) == 5
    texts = [element.text for element in root.findall(".//{*}text")]
    assert {"treatment", "55%", "70%", "100%"} <= set(texts)
    assert any("Circle: unknown" in text for text in texts)
