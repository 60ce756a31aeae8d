import shlex

from PySide6.QtGui import QGuiApplication

import pgmstudio as pgm
from pgmstudio.__main__ import main
from pgmstudio.engine.data.options import ImportOptions
from tests.support.qt import fill_in, press_button


def run_copied(capsys, *more):
    """Run the command on the clipboard, and return what it prints."""
    _program, *arguments = shlex.split(QGuiApplication.clipboard().text())
    assert main([*arguments, *more]) == 0
    return capsys.readouterr().out


def test_a_copied_command_learns_the_same_model(studio, write, monkeypatch, capsys):
    text = (pgm.SAMPLES / "customers.csv").read_text()
    path = write("my -data.csv", text)
    studio.open(path)
    monkeypatch.chdir(path.parent)
    item = studio.window.page.item
    numeric = next(column for column in item.table.columns if column.kind == "numeric")
    last = item.table.columns[-1]
    item.change(item.table.with_cuts(numeric.name, [-1, 40]).with_role(last.name, "ignored"))

    def reply(dialog):
        dialog.form.inputs["seed"].setText("7")
        fill_in(dialog.form, score="bdeu")
        press_button(dialog, "Copy as command")
        dialog.accept()

    studio.expect(reply)
    studio.window.commands.run("learn")
    studio.settle()
    copied = QGuiApplication.clipboard().text()
    studio.window.commands.run("copy_command")
    assert QGuiApplication.clipboard().text() == copied
    run_copied(capsys)
    again = pgm.load("learn-result.json")
    assert again.nodes == studio.model.nodes
    assert again.origin == studio.model.origin
    assert (again.origin.seed, again.origin.options["score"]) == (7, "bdeu")
    assert pgm.learn_structure(item.table, seed=7, score="bdeu").model.origin == again.origin


def test_a_copied_query_carries_every_kind_of_finding(studio, capsys):
    studio.open(pgm.SAMPLES / "asia.json")
    findings = {"Smoker": pgm.Do("yes"), "XRay": pgm.Not("normal"), "Dyspnoea": {"yes": 3, "no": 1}}
    studio.document.edit("Enter", pgm.edits.set_evidence, findings)
    studio.settle()
    studio.window.commands.run("copy_query")
    assert "Save" not in studio.message
    assert f"{studio.bars('LungCancer')['yes']:.4f}" in run_copied(capsys, "-t", "LungCancer")
    studio.document.edit("Change", pgm.edits.set_table, "Smoker", [0.1, 0.9])
    studio.window.commands.run("copy_query")
    assert "Save asia.json before" in studio.message


def test_a_copied_command_reads_linked_tables_as_the_window_does(
    studio, write, monkeypatch, capsys
):
    shops = write("shops.csv", "id,size\n" + "".join(f"s{i},{'ab'[i % 2]}\n" for i in range(6)))
    rows = "".join(f"o{i},s{i % 6},{['paid', 'open', 'lost'][i % 3]}\n" for i in range(30))
    orders = write("orders.csv", f"id,shop,state\n{rows}")
    monkeypatch.chdir(orders.parent)
    workspace = studio.window.workspace
    studio.open(orders)
    workspace.reread(studio.window.page.item, ImportOptions(missing="lost"))
    studio.settle()
    for paths in ([shops, orders], [orders.parent]):
        workspace.open_linked(paths)
        studio.settle()
        studio.window.commands.run("copy_command")
        run_copied(capsys)
        again = pgm.load("schema-result.json")
        assert again == studio.window.editable.model
        assert set(again.template.variable("orders.state").states) == {"paid", "open"}


def test_a_model_is_reloaded_in_another_encoding(studio, write, capsys):
    text = "variable Zone { type discrete [ 2 ] { Łódź, Plzeň }; }"
    text = f"network n {{ }} {text} probability ( Zone ) {{ table 0.25, 0.75; }}"
    studio.open(write("m.bif", text.encode("cp1250")))
    assert "File › Reload in encoding" in studio.message
    for command in ("reload_cp1252", "reload"):
        studio.window.commands.run(command)
        studio.settle()
        assert studio.model.variable("Zone").states == ("£ódŸ", "Plzeò")
    studio.window.commands.run("copy_query")
    assert "Plzeò" in run_copied(capsys)
