from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.controller.document import Selection
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.model.variable import Variable
from pgmstudio.ui.canvas.status import Status
from pgmstudio.ui.panels.posterior_order import ordered_states
from pgmstudio.ui.panels.posteriors import PosteriorsPanel
from tests.support.numeric_data import claims, claims_model
from tests.support.qt import BURGLARY
from tests.support.titles import titled_asia


def test_posteriors_are_copied_and_exported_as_text(studio, tmp_path):
    studio.open(BURGLARY)
    studio.document.edit("rename", edits.rename_variable, "Burglary", "=1+1")
    studio.document.select(Selection(("=1+1",)))
    studio.settle()
    studio.window.commands["copy_posteriors"].trigger()
    assert QGuiApplication.clipboard().text().splitlines()[1].startswith("'=1+1\tyes\t0.3")
    studio.expect_file(tmp_path / "out.csv")
    studio.window.commands["export_posteriors"].trigger()
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("'=1+1,yes,0.3")
    assert pgm.read_table(tmp_path / "out.csv").column("Variable").cell(0) == "=1+1"


def test_intervals_show_their_mean_and_their_data(studio, tmp_path):
    table = claims()
    pgm.save(claims_model(table), tmp_path / "claims.json")
    studio.open(tmp_path / "claims.json")
    panel = studio.window.findChild(PosteriorsPanel)
    panel.refresh()

    def cell(label):
        return panel.cells.index(panel.cells.lines.index(("claim", label)), 2)

    numbers = table.column("claim").numbers
    assert cell("mean").data() == f"{numbers.mean():.4g}"
    assert cell("deviation").data() == f"{numbers.std():.4g}"
    tip = cell("50 and above").data(Qt.ItemDataRole.ToolTipRole)
    assert f"mean {numbers[numbers >= 50].mean():.6g}" in tip
    panel.table.activated.emit(cell("mean"))
    assert not studio.model.evidence


def test_the_order_is_chosen_copied_and_remembered(studio):
    model = titled_asia()
    studio.show(edits.set_finding(model, "Node7", "abnormal"))
    studio.wait_until(lambda: studio.document.live.beliefs.prior is not None)
    panel = studio.docks.posteriors
    before = CompiledModel(model).query({}).posteriors
    after = CompiledModel(model).query({"Node7": "abnormal"}).posteriors
    others = [name for name in model.nodes if name != "Node7"]
    click = panel.table.horizontalHeader().sectionClicked.emit

    click(0)
    assert panel.names()[:3] == ["Node5", "Node8", "Node6"]
    click(0)
    assert panel.names() == list(model.nodes)
    click(2)
    assert panel.names() == [*sorted(others, key=lambda name: -max(after[name].values())), "Node7"]
    assert panel.cells.lines[:3] == [("Node1", None), ("Node1", "no"), ("Node1", "yes")]
    click(1)
    moved = sorted(
        others, key=lambda name: -max(after[name][state] - p for state, p in before[name].items())
    )
    block = panel.as_block()
    assert [row[0] for row in block.rows[::2]] == [*moved, "Node7"]
    assert (block.header[-1], block.rows[0][-1]) == ("Title", "Either, or both")
    assert PosteriorsPanel().order.currentData() == "change"


def test_a_state_that_loses_much_comes_before_one_that_hardly_moves():
    variable = Variable("X", ("a", "b", "c"))
    now = {"X": {"a": 0.3, "b": 0.1, "c": 0.6}}
    status = Status({}, {}, now, priors={"X": {"a": 0.2, "b": 0.7, "c": 0.1}})
    assert ordered_states(variable, "change", status) == ["b", "c", "a"]
    assert ordered_states(variable, "probability", status) == ["c", "a", "b"]
