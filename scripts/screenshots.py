"""Sets the window up for each picture in the docs and saves it."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEventLoop
from PySide6.QtGui import QFont
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.controller.document import Selection, document_for
from pgmstudio.controller.tables import OpenTable
from pgmstudio.controller.workers import Worker
from pgmstudio.methods import queries
from pgmstudio.methods.classification import CLASSIFY
from pgmstudio.ui.editors.variable_dialog import VariableDialog
from pgmstudio.ui.window import Window

FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "docs/images")


def run_until(condition):
    """Run the event loop until ``condition()`` holds."""
    while not condition():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def settle(window):
    """Wait for all jobs and posteriors, and for the layout that follows them."""
    workspace = window.workspace

    def is_idle():
        has_posteriors = all(document.live.settled for document in workspace.documents)
        return has_posteriors and not workspace.jobs.active

    run_until(is_idle)
    for _ in range(5):
        QApplication.processEvents()


def wait_for_track(live):
    """Wait until a live timeline has something to draw."""
    run_until(lambda: live.timeline.track is not None)


def wait_for_answer(panel):
    """Wait until a panel's question has been answered."""
    run_until(lambda: not panel.asker.busy)


def show(window, model, name, selected=None):
    """Make a model the only open tab, perhaps with one variable selected."""
    for item in list(window.workspace.items):
        window.workspace.close(item)
    window.workspace.present(document_for(model, name))
    if selected:
        window.document.select(Selection((selected,)))
        settle(window)
        window.canvas.fit()
    settle(window)


def save(window, name, widget=None):
    """Save a picture of the window, or of the given widget."""
    settle(window)
    (widget or window).grab().save(str(FOLDER / f"{name}.png"))


def sample(name):
    """Return one of the sample models."""
    return pgm.load(pgm.SAMPLES / f"{name}.json")


def overview(window):
    """Picture the Asia network with evidence, and its junction tree."""
    diseases = ["Tuberculosis", "LungCancer", "Bronchitis"]
    asia = edits.set_evidence(sample("asia"), {"XRay": "abnormal", "Dyspnoea": "yes"})
    asia = edits.set_colour(asia, diseases, "#e69f00")
    asia = edits.save_case(asia, "Breathless")
    asia = edits.set_watched(asia, diseases)
    show(window, asia, "asia.json", "Dyspnoea")
    save(window, "studio")
    junction_tree = partial(queries.query_junction_tree, sample("asia"))
    window.workspace.analyse("Junction tree", window.document, junction_tree)
    save(window, "junction-tree")


def tutorial(window):
    """Picture the steps of the tutorial, on the burglary network."""
    burglary = edits.set_details(sample("burglary"), "", "")
    draft = edits.set_table(burglary, "Alarm", [[0.99, 0.01], [0.9, 0.1], [0.7, 0.5], [0.5, 0.5]])
    show(window, draft, "Untitled", "Alarm")
    save(window, "tutorial-table")

    called = edits.save_case(edits.set_finding(burglary, "Calls", "yes"), "Call")
    window.commands.run("ghosts")
    show(window, called, "Untitled", "Burglary")
    save(window, "tutorial-evidence")
    window.commands.run("ghosts")

    both = edits.save_case(edits.set_finding(called, "Earthquake", "yes"), "Call and quake")
    options = window.document.request.options
    comparison = partial(queries.query_cases, both, both.cases, (), options)
    window.workspace.analyse("Cases", window.document, comparison)
    save(window, "tutorial-cases")

    minutes = pgm.interval_variable("Minutes", [5, 15, 30])
    noisy = edits.set_cpd(burglary, "Alarm", pgm.NoisyMaxCPD.noisy_or([0.9, 0.7], 0.01))
    noisy = edits.add_variable(noisy, minutes, position=(400, 225))
    noisy = edits.add_arc(noisy, "Alarm", "Minutes")
    noisy = edits.set_table(noisy, "Minutes", [[0.6, 0.3, 0.08, 0.02], [0.1, 0.2, 0.3, 0.4]])
    window.commands.run("theme_dark")
    show(window, edits.set_finding(noisy, "Earthquake", pgm.Do("no")), "Untitled", "Alarm")
    save(window, "tutorial-noisy-or")
    window.commands.run("theme_light")
    save(window, "tutorial-states", VariableDialog(window, window.document, "Minutes"))


def undirected(window):
    """Picture a Markov network as a factor graph, and a grid as an image."""
    ring = edits.set_view(edits.set_finding(sample("four_cycle"), "Ben", "tea"), "factors")
    show(window, ring, "four_cycle.json")
    window.document.select(Selection.of_table(("Cleo", "Dev")))
    save(window, "markov")
    show(window, sample("segmentation"), "segmentation.json")
    save(window, "segmentation")


def temporal(window):
    """Picture a dynamic network and an HMM, each with its timeline."""
    show(window, sample("machine"), "machine.json")
    wait_for_track(window.docks.timeline.live)
    save(window, "dynamic")
    show(window, sample("weather"), "weather.json")
    wait_for_track(window.page.live)
    save(window, "hmm")


def classification(window):
    """Picture a text classifier as it judges a typed message."""
    window.workspace.close(window.editable)
    messages = OpenTable(pgm.read_table(pgm.SAMPLES / "messages.csv"), "messages.csv")
    window.workspace.present(messages)
    window.workspace.run(CLASSIFY, CLASSIFY.options(target="team"), table=messages)
    settle(window)
    form = window.page.views.widget(0)
    form.inputs["message"].setPlainText("My parcel is late, and the box that did come was damaged.")
    wait_for_answer(form)
    save(window, "classify")


def connectivity(window):
    """Picture a Granger network of electrodes, with the curves of one edge."""
    recording = pgm.read_table(pgm.SAMPLES / "recording.csv")
    electrodes = pgm.read_table(pgm.SAMPLES / "electrodes.csv")
    network = pgm.network(
        recording,
        method="granger",
        q=0.01,
        groups=electrodes,
        group_by="region",
        coordinates=electrodes,
    )
    show(window, network, "recording.json")
    window.page.pick(network.index("O1"), network.index("P3"))
    wait_for_answer(window.page.edge)
    save(window, "signals")


def relational(window):
    """Picture the learned schema of the school, with one attribute's CPD."""
    show(window, pgm.learn_relational(pgm.schema(pgm.SAMPLES / "school")).model, "school.json")
    window.page.pick("Registration", "Registration.grade")
    save(window, "relational")


def decisions(window):
    """Picture an influence diagram, and the troubleshooter."""
    show(window, sample("oil"), "oil.json", "Profit")
    window.docks.bring_up("Table")
    save(window, "decisions")
    show(window, edits.set_finding(sample("printer"), "Warning light", "no"), "printer.json")
    wait_for_answer(window.docks.diagnosis)
    save(window, "diagnosis")
    window.docks.bring_up("Table")


def continuous(window):
    """Picture a network with continuous variables, and a table sampled from it."""
    crop = sample("crop")
    show(window, edits.set_finding(crop, "Price", 215), "crop.json", "Price")
    save(window, "continuous")
    window.workspace.close(window.document)
    window.workspace.present(OpenTable(pgm.sample(crop, 2000, blanks=0.04), "crop.csv"))
    window.page.columns.pick(2)
    save(window, "table")


def equations(window):
    """Picture the flood sample with a finding, and the equation of its loss."""
    flood = edits.set_finding(sample("flood_risk"), "Alarm", "yes")
    show(window, flood, "flood_risk.json", "Loss")
    # The preview is drawn a moment after the last key.
    QTest.qWait(1500)
    save(window, "equations")


def counterfactuals(window):
    """Picture a smoker's actual world beside the one in which she had not smoked."""
    findings = {"Smoker": "yes", "XRay": "abnormal", "Dyspnoea": "yes"}
    show(window, edits.set_evidence(sample("asia"), findings), "asia.json")
    window.commands.actions["counterfactual"].trigger()
    settle(window)
    panel = window.page.views.currentWidget()
    panel.imagined.view.picked.emit("Smoker", "no")
    run_until(lambda: not panel.imagined.view.status.stale)
    save(window, "counterfactuals")


#: They share one window, and each starts from what the one before has left.
def causes(window):
    """Picture the kidney stones, with their paths lit and the Causes panel."""
    show(window, sample("kidney_stones"), "kidney_stones.json")
    wait_for_answer(window.docks.causes)
    save(window, "causes")


SUBJECTS = (
    overview,
    tutorial,
    undirected,
    temporal,
    classification,
    connectivity,
    relational,
    decisions,
    equations,
    counterfactuals,
    continuous,
    causes,
)


def main():
    """Take every picture in one window."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    application = QApplication([])
    application.setFont(QFont("DejaVu Sans", 9))
    window = Window()
    window.show()
    for take_pictures in SUBJECTS:
        take_pictures(window)
    window.workspace.shut_down()
    Worker.stop_all(60)


with tempfile.TemporaryDirectory() as home:
    os.environ["PGMSTUDIO_HOME"] = home
    main()
