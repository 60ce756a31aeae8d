import pytest
from PySide6.QtWidgets import QLabel

import pgmstudio as pgm
from pgmstudio.controller.method_runner import OpenResult
from pgmstudio.methods.catalogue import METHODS
from tests.support.qt import run_method


def test_every_method_is_in_a_menu(studio):
    actions = studio.window.commands.actions
    # The window does these in ways of its own.
    other_ways = {
        "info": "open",
        "data": "open_table",
        "convert": "save_as",
        "query": "finding",
        "schema": "open_linked",
        "edges": "export",
        "nodes": "export_nodes",
        "case": "try_case",
        "suggest": "suggest",
        "independent": "independent",
        "diagnose": "diagnose",
        "report": "report",
        "adjust": "causes",
        "counterfactual": "counterfactual",
        "define": "constants",
        "fit-percentiles": "fit_percentiles",
    }
    for command, method in METHODS.items():
        assert (method.menu is None) == (command in other_ways)
        assert (other_ways.get(command) or method.menu.name or command) in actions


def test_a_conversion_opens_beside_the_original_and_says_what_is_lost(studio):
    studio.open(pgm.SAMPLES / "four_cycle.json")
    before = studio.bars("Cleo")
    studio.window.commands.run("decomposable")
    studio.settle()
    labels = studio.window.page.findChildren(QLabel)
    assert any("not decomposable" in label.text() for label in labels)
    run_method(studio, "to-bayesian", "Convert")
    assert studio.document.name == "Four friends (Bayesian)"
    assert "⊥" in studio.message
    assert studio.bars("Cleo") == pytest.approx(before)
    assert sum(isinstance(item, OpenResult) for item in studio.window.workspace.items) == 2


def test_a_command_asks_for_the_table_that_it_needs(studio):
    studio.open(pgm.SAMPLES / "asia.json")
    asia = studio.document
    studio.open(pgm.SAMPLES / "burglary.json")
    studio.window.workspace.present(asia)
    studio.expect(lambda dialog: dialog.reject())
    studio.window.commands["fit"].trigger()
    assert not studio.window.workspace.jobs.active
    studio.expect_file(pgm.SAMPLES / "asia_patients.csv")
    studio.expect_choice("Fit")
    studio.window.commands["fit"].trigger()
    studio.wait_until(lambda: asia.modified)
    assert asia.model.origin.command == "fit"


def test_a_table_that_cannot_be_read_starts_no_dialog(studio, write):
    studio.expect_file(write("empty.csv", ""))
    studio.window.commands["learn"].trigger()
    studio.settle()
    assert "empty" in studio.message and not studio.window.workspace.tables
