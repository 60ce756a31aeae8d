"""The command effect."""

import pytest

import pgmstudio as pgm
from tests.support.undecided import learn_treatment

STONES = pgm.SAMPLES / "kidney_stones.json"
PATIENTS = pgm.SAMPLES / "kidney_stones.csv"
EFFECT = 0.832546 - 0.778875


def test_the_table_is_optional(command):
    question = ("--treatment", "Surgery", "--outcome", "Cured")
    from_table = command.json("effect", STONES, PATIENTS, *question)
    assert from_table["estimate"] == pytest.approx(EFFECT, abs=1e-5)
    assert from_table["interval"][0] < 0 < from_table["interval"][1]
    assert from_table["adjusted"] == ["Stone"]
    assert command.json("effect", STONES)["estimate"] == pytest.approx(EFFECT, abs=1e-5)
    assert "by 5.37 percentage points" in " ".join(command("effect", STONES).out.split())


def test_the_flags_for_reading_apply_to_the_table(command, write):
    table = write("stones.csv", PATIENTS.read_text().replace("Surgery", "Operation"))
    flags = (
        "--column",
        "Operation=Surgery",
        "--contrast",
        "keyhole",
        "open",
        "--encoding",
        "utf-8",
    )
    found = command.json("effect", STONES, table, *flags)
    assert found["estimate"] == pytest.approx(-EFFECT, abs=1e-5)
    assert "no column" in command.error("effect", STONES, table)


def test_an_open_path_is_an_error(command):
    message = command.error("effect", STONES, PATIENTS, "--unobserved", "Stone")
    assert "Surgery ← Stone → Cured" in message


def test_undecided_arcs_are_named_and_can_be_settled(command, tmp_path):
    path = tmp_path / "learned.json"
    pgm.save(learn_treatment(), path)
    question = ("effect", path, "--treatment", "Treat", "--outcome", "Well")
    found = command.json(*question)
    assert found["estimate"] is None and len(found["undecided"]) == 2
    assert "no single value" in " ".join(command(*question).out.split())
    settled = command.json(*question, "--arc", "Severe->Treat", "--arc", "Treat->Well")
    assert settled["estimate"] == pytest.approx(found["bounds"][1])
