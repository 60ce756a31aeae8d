import pytest

import pgmstudio as pgm
from pgmstudio.controller.document import Selection
from pgmstudio.ui.canvas.scene import Hit
from pgmstudio.ui.plots.arc import ArcPlot
from tests.support.arcs import learn_patients, write_patients
from tests.support.qt import press_button


@pytest.fixture
def reopened(studio, tmp_path):
    """The window with a saved model, beside whose file lies its table."""
    write_patients(tmp_path / "patients.csv")
    pgm.save(learn_patients(tmp_path / "patients.csv").model, tmp_path / "model.json")
    studio.open(tmp_path / "model.json")
    return studio


def click_arc(studio, parent, child):
    studio.click(studio.middle_of(parent, child))
    studio.wait_for_answer(studio.docks.arcs)
    return studio.docks.arcs


def is_in_front(panel):
    return panel.isVisible()


def test_a_click_offers_the_table_and_then_shows_its_data(reopened):
    panel = click_arc(reopened, "sex", "ill")
    assert is_in_front(panel)
    assert "Where sex is male, ill is more often yes." in panel.text
    assert "open the table patients, which the model was learned from" in panel.text
    press_button(panel, "Open patients.csv")
    reopened.wait_for_answer(panel)
    assert "3,000 rows of patients" in panel.text
    for arc, kind in [("sex ill", "Shares"), ("sex level", "Groups"), ("dose level", "Scatter")]:
        reopened.document.select(Selection(arcs=(tuple(arc.split()),)))
        reopened.wait_for_answer(panel)
        assert type(panel.view.findChild(ArcPlot).data.view).__name__ == kind
    press_button(panel, "Open in a tab")
    reopened.settle()
    assert reopened.window.page.table.header == ["dose", "Trend of level"]


def test_the_arc_can_still_be_deleted_and_its_panel_goes(reopened):
    click_arc(reopened, "sex", "ill")
    reopened.keys("Delete")
    assert ("sex", "ill") not in reopened.model.arcs
    assert not is_in_front(reopened.docks.arcs)


def test_the_list_of_arcs_selects_one(reopened):
    panel = reopened.docks.arcs
    reopened.docks.bring_up("Arcs")
    reopened.wait_for_answer(panel)
    panel.view.clicked.emit(panel.view.cells.index(0, 2))
    assert reopened.document.selection.arcs == (("dose", "level"),)


def test_the_canvas_draws_strength_and_sign_and_explains_them(reopened):
    scene = reopened.canvas.scene
    links = dict(zip(scene.arcs, scene.drawing.links, strict=True))
    assert links["dose", "level"].stroke.width > 1.5 * links["dose", "ill"].stroke.width
    assert (links["dose", "level"].sign, links["dose", "ill"].sign) == ("+", "-")
    assert scene.drawing.legend[-1][0] == "Without any arc: coin"
    assert "a negative sign, given sex" in reopened.canvas.tip(Hit(arc=("dose", "ill")))
