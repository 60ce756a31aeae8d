"""Estimating an effect in the window."""

import shlex

import pytest
from PySide6.QtGui import QGuiApplication

import pgmstudio as pgm
from pgmstudio.__main__ import main
from tests.support.qt import press_button, run_method

EFFECT = 0.832546 - 0.778875


def test_the_dialog_starts_with_the_marked_question_and_the_table_that_fits(studio, capsys):
    for name in ("kidney_stones.csv", "front_door.csv", "kidney_stones.json"):
        studio.open(pgm.SAMPLES / name)

    def reply(dialog):
        assert dialog.others["data"].currentText().startswith("kidney_stones")
        assert dialog.form.inputs["outcome"].currentText() == "Cured"
        dialog.form.inputs["by"].setCurrentText("Stone")
        press_button(dialog, "Copy as command")
        press_button(dialog, "Estimate")

    studio.expect(reply)
    studio.window.commands["effect"].trigger()
    studio.settle()
    summary = studio.window.page.item.result.summary
    assert summary["estimate"] == pytest.approx(EFFECT, abs=1e-5)
    assert len(summary["subgroups"]) == 2
    assert main(shlex.split(QGuiApplication.clipboard().text())[1:]) == 0
    assert "Stone = large" in capsys.readouterr().out


def test_without_a_table_the_model_answers(studio):
    studio.open(pgm.SAMPLES / "kidney_stones.json")
    run_method(studio, "effect", "Estimate", setting="keyhole", against="open")
    assert studio.window.page.item.result.summary["estimate"] == pytest.approx(-EFFECT, abs=1e-5)
