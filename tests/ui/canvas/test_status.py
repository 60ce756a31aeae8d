import pytest

import pgmstudio as pgm
from tests.support.networks import grid
from tests.support.qt import BURGLARY, fill_in, press_button


def choose_inference(studio, method, **values):
    def reply(dialog):
        fill_in(dialog.form, method=method)
        for name, value in values.items():
            dialog.form.inputs[name].setText(str(value))
        press_button(dialog, "Apply")

    studio.expect(reply)
    studio.keys("Ctrl+I")


def test_only_the_conflicting_findings_are_marked(studio):
    studio.open(pgm.SAMPLES / "asia.json")
    findings = {"Smoker": "yes", "Tuberculosis": "yes", "XRay": "normal", "Either": "no"}
    for name, state in findings.items():
        studio.click_state(name, state)
    studio.settle()
    assert studio.canvas.status.conflict == ("Tuberculosis", "Either")
    assert "Tuberculosis = yes and Either = no" in studio.canvas.status.caption


def test_a_sampler_refines_labelled_bars_and_is_saved_with_the_model(studio, tmp_path):
    studio.open(BURGLARY)
    studio.click_state("Calls", "yes")
    choose_inference(studio, "likelihood-weighting", samples=10**10)
    live = studio.document.live

    def drawn():
        return live.current.answer.diagnostics["samples"] if live.current else 0

    studio.wait_until(lambda: drawn() > 0)
    first = drawn()
    studio.wait_until(lambda: drawn() > first)
    assert not live.settled
    assert studio.canvas.status.caption.startswith("Approximate (likelihood weighting)")

    choose_inference(studio, "gibbs", samples=20_000)
    assert studio.bars("Burglary")["yes"] == pytest.approx(0.6702, abs=0.03)
    assert "R-hat" in studio.canvas.status.caption
    assert studio.canvas.status.approximate
    studio.expect_file(tmp_path / "gibbs.json")
    studio.keys("Ctrl+S")
    assert pgm.load(tmp_path / "gibbs.json").inference == {"method": "gibbs", "samples": 20_000}


def test_a_model_too_large_for_an_exact_answer_says_so_on_the_canvas(studio, tmp_path):
    pgm.save(grid(5), tmp_path / "grid.json")
    studio.open(tmp_path / "grid.json")
    choose_inference(studio, "auto", memory=0.0001)
    studio.settle()
    assert "Approximate" in studio.canvas.status.caption
    assert "memory budget" in studio.canvas.status.caption


def test_the_explanation_is_marked_on_the_canvas(studio):
    studio.open(BURGLARY)
    studio.click_state("Calls", "yes")
    studio.keys("Ctrl+M")
    studio.settle()
    assert studio.canvas.status.explanation == {
        "Burglary": "yes",
        "Earthquake": "no",
        "Alarm": "yes",
        "Calls": "yes",
    }
    assert f"{0.3 * 0.9 * 0.9 * 0.8 / 0.3296:.3g}" in studio.canvas.status.caption
