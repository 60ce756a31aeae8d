import numpy as np

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.controller.document import Document, Selection
from tests.support.networks import network, sample_model


def test_an_arc_that_makes_a_table_enormous_asks_first(studio):
    causes = {f"c{i}": [0.5, 0.5] for i in range(10)}
    model = network(**causes, E=(*list(causes)[:9], np.full((512, 2), 0.5)))
    model = edits.move(model, {name: (0, 70 * i) for i, name in enumerate(model.nodes)})
    studio.window.workspace.present(Document(model, "wide"))
    studio.document.select(Selection(("c9", "E")))
    studio.expect_choice("Cancel", mentioning="1,024 rows")
    studio.keys("C")
    assert studio.model is model
    studio.expect_choice("Make it noisy-MAX")
    studio.keys("C")
    assert isinstance(studio.model.nodes["E"].cpd, pgm.NoisyMaxCPD)
    assert len(studio.model.edges) == 10
    assert studio.document.history.count() == 1


def test_the_message_about_a_learned_model_covers_no_node(studio, tmp_path):
    studio.open_sample_of(sample_model("alarm"), tmp_path)
    studio.expect_choice("Learn")
    studio.press(studio.window.page.learn)
    studio.settle()
    canvas = studio.canvas
    banner = canvas.banner
    assert banner.height() < 2 * banner.fontMetrics().height()
    for _ in range(2):
        assert banner.isVisible() and canvas.geometry().bottom() < banner.y()
        assert canvas.visible_area().contains(canvas.scene.bounds)
        studio.press(banner.more)
        studio.settle()
