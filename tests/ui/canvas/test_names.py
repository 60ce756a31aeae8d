import numpy as np
import pytest
from PySide6.QtGui import QFontMetricsF

from pgmstudio import edits
from pgmstudio.ui.canvas import distant_nodes, drawing_painter
from pgmstudio.ui.canvas.names import LEAST_PIXELS, fit_name
from pgmstudio.ui.canvas.text import font
from tests.support.networks import sample_model


def width_of(text, pixels):
    return QFontMetricsF(font(pixels)).horizontalAdvance(text)


@pytest.mark.parametrize(
    "lines",
    [
        ("Annual", "income"),
        ("annual_", "income"),
        ("Annual", "Income"),
        ("DNA", "Match"),
        ("NEWTONS", "45"),
    ],
)
def test_a_name_breaks_between_its_words(qapp, lines):
    name = " ".join(lines) if lines[0].isalpha() and lines[1].islower() else "".join(lines)
    width = int(max(width_of(line, 12) for line in lines)) + 2
    assert fit_name(name, width, 30) == (lines, 12, True)


def test_a_shortened_name_keeps_its_start_and_its_number(qapp):
    for text in ("S107", "SNode…107"):
        width = int(width_of(text, LEAST_PIXELS)) + 1
        assert fit_name("SNodeOfGoal_107", width, 8) == ((text,), LEAST_PIXELS, False)


@pytest.mark.parametrize(
    "name", ["F1", "x" * 500, "Chance of rain, by month", "降水確率" * 5, " ", "a\nb"]
)
def test_a_name_stays_readable_and_inside_any_box(qapp, name):
    for width, height in np.random.default_rng(0).integers((12, 8), 120, size=(40, 2)).tolist():
        lines, pixels, _ = fit_name(name, width, height)
        assert pixels >= LEAST_PIXELS and len(lines) * pixels <= height
        assert all(width_of(line, pixels) <= width + 1 for line in lines)
        assert bool(lines[0]) == bool(name.strip())


@pytest.mark.parametrize("zoom", [0.5, 0.3, 0.2, 0.1])
def test_every_node_in_view_shows_its_title_from_far_out(studio, monkeypatch, zoom):
    model = sample_model("asia")
    studio.show(edits.set_finding(model, "Smoker", model.variable("Smoker").states[0]))
    drawn = set()
    monkeypatch.setattr(drawing_painter, "draw_name", lambda *args: drawn.add(args[2]))
    canvas = studio.canvas
    canvas.centre_on(canvas.scene.bounds.center(), zoom)
    canvas.grab()
    assert drawn == {node.variable.title or name for name, node in model.nodes.items()}


def test_a_strip_shows_the_likeliest_state_and_stays_inside_its_node(studio, monkeypatch):
    studio.show(sample_model("flood_risk"))
    shares = []
    monkeypatch.setattr(distant_nodes, "bar_area", lambda track, p: shares.append(p) or track)
    canvas = studio.canvas
    canvas.centre_on(canvas.scene.bounds.center(), 0.4)
    canvas.viewport().grab()
    discrete = [name for name in studio.model.nodes if studio.model.variable(name).states]
    assert set(shares) == {max(canvas.status.posteriors[name].values()) for name in discrete}
