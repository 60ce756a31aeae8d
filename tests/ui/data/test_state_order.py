"""Ordering the states of a column in the table's tab."""

import pgmstudio as pgm
from pgmstudio.__main__ import main
from pgmstudio.controller.copy_as_command import repeat_method
from pgmstudio.methods.catalogue import METHODS
from tests.support.qt import choose, press_button, run_method

METALS = "metal,n\n" + "".join(f"{['tin', 'iron', 'lead'][i % 3]},{i % 2}\n" for i in range(60))


def move_first_down(dialog):
    press_button(dialog, "Move down")
    press_button(dialog, "OK")


def test_the_chosen_order_reaches_the_model(studio, write):
    studio.open(write("metals.csv", METALS))
    panel = studio.window.page.columns
    panel.pick(0)
    assert not panel.order.isVisible()
    choose(panel.role, "Ordinal")
    studio.expect(move_first_down)
    studio.press(panel.order)
    run_method(studio, "learn", "Learn")
    assert studio.model.variable("metal").states == ("lead", "iron", "tin")


def test_the_order_is_remembered_until_a_new_label_appears(studio, write):
    path = write("metals.csv", METALS)
    studio.open(path)
    item = studio.window.page.item
    item.change(item.table.with_order("metal", ["tin", "iron", "lead"]))
    studio.keys("Ctrl+W")
    studio.open(path)
    assert studio.window.page.item.table.column("metal").states == ("tin", "iron", "lead")
    studio.keys("Ctrl+W")
    studio.open(write("metals.csv", METALS + "gold,1\n"))
    assert 'must also list "gold"' in studio.message


def test_a_copied_command_repeats_the_order(studio, write, monkeypatch):
    order = ("tin: 1,5", 'iron "x"', "lead=2")
    text = METALS.replace("tin", '"tin: 1,5"').replace("iron", '"iron ""x"""')
    path = write("metals.csv", text.replace("lead", "lead=2"))
    monkeypatch.chdir(path.parent)
    studio.open(path)
    item = studio.window.page.item
    item.change(item.table.with_order("metal", order))
    method = METHODS["learn"]
    assert main(list(repeat_method(method, method.options(), {"table": item}).words[1:])) == 0
    assert pgm.load("learn-result.json").variable("metal").states == order
