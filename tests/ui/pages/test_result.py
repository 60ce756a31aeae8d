import pgmstudio as pgm
from tests.support.qt import run_method


def test_cross_validation_opens_its_matrix_and_plots(studio):
    studio.open(pgm.SAMPLES / "asia_patients.csv")
    run_method(studio, "evaluate", "Validate", target="Dyspnoea")
    page = studio.window.page
    assert [page.views.tabText(i) for i in range(3)] == ["Confusion matrix", "ROC", "Calibration"]
    assert "accuracy 0.8" in page.notes[0].text()


def test_a_repeated_analysis_reuses_the_tab_that_is_named_for_its_model(studio):
    tabs = studio.window.tabs
    studio.open(pgm.SAMPLES / "asia.json")
    asia = studio.document
    run_method(studio, "sensitivity", "Show", target="XRay")
    first = studio.window.page.result
    studio.open(pgm.SAMPLES / "burglary.json")
    run_method(studio, "sensitivity", "Show", target="Alarm")
    studio.window.workspace.present(asia)
    run_method(studio, "sensitivity", "Show", target="Dyspnoea")
    titles = [tabs.tabText(i) for i in range(tabs.count())]
    assert titles == ["asia.json", "Sensitivity: asia", "burglary.json", "Sensitivity: burglary"]
    page = studio.window.page
    assert tabs.currentIndex() == 1 and page.result is not first
    assert "Dyspnoea" in str(studio.window.workspace.repeats[page.item])


def test_a_result_without_notes_begins_at_the_top_of_its_page(studio):
    studio.open(pgm.SAMPLES / "riflemen.json")
    studio.window.commands.run("counterfactual")
    studio.settle()
    assert studio.window.page.views.y() == 0
