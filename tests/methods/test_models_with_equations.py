"""Every command on a risk model and on a decision network with equations."""

import math

import pytest
from scipy import stats

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.__main__ import main
from pgmstudio.engine.analysis.information import link_strengths
from pgmstudio.engine.analysis.sensitivity import sensitivity
from pgmstudio.engine.core.monitor import UNWATCHED
from pgmstudio.methods.catalogue import METHODS
from tests.support.risk_models import flood, mean_of_positive_part, venture

#: For each command: its arguments, and for the risk model and the decision network, a part of the
#: refusal, or nothing if it works.
_DECISIONS = "Make its decisions chance nodes"
_COMMANDS = {
    "info": ("", "", ""),
    "convert": ("out.json", "", ""),
    "compare": ("model.json", "", ""),
    "define": ("--constant K=2 -o out.json", "", ""),
    "interpolate": ("--variable LABEL -o out.json", "has no table", "has no table"),
    "query": ("-e NUMBER=3", "", ""),
    "fit": ("rows.csv -o out.json", "", _DECISIONS),
    "refit": ("rows.csv -o out.json", "", _DECISIONS),
    "suggest-arcs": ("rows.csv", "", _DECISIONS),
    "sample": ("-o out.csv", "", _DECISIONS),
    "predict": ("rows.csv --target NUMBER --above 3 --shortfall 0.9 -o out.csv", "", ""),
    "impute": ("rows.csv -o out.csv", "", ""),
    "surprise": ("rows.csv -o out.csv", "", ""),
    "validate": ("rows.csv --target LABEL --folds 2", "", _DECISIONS),
    "moralise": ("-o out.json", "interval states", _DECISIONS),
    "triangulate": ("-o out.json", "interval states", _DECISIONS),
    "to-bayesian": ("-o out.json", "", _DECISIONS),
    "decomposable": ("", "", ""),
    "features": ("--target LABEL", "", _DECISIONS),
    "track": ("rows.csv", "a model of time", "a model of time"),
    "unroll": ("-o out.json", "must have states", "must have states"),
    "structure": ("", "", ""),
    "imap": ("--data rows.csv", "", "discrete variables only"),
    "information": ("--of LABEL -e NUMBER=3", "", ""),
    "strengths": ("", "", _DECISIONS),
    "distance": ("--other model.json", "", ""),
    "why": ("--target LABEL -e NUMBER=3", "", _DECISIONS),
    "sensitivity": ("--target LABEL --state STATE", "", _DECISIONS),
    "counterfactual": ("-e NUMBER=3 --do LABEL=STATE", "", "decision network"),
    "adjust": ("NUMBER LABEL", "", _DECISIONS),
    "effect": ("--treatment NUMBER --outcome LABEL", "", _DECISIONS),
    "diagnose": ("", "", _DECISIONS),
    "decide": ("", "needs a utility", ""),
    "case": ("--target LABEL", "", _DECISIONS),
    "suggest": ("", "has no items", "has no items"),
    "independent": ("LABEL NUMBER", "", ""),
    "report": ("-o out.html", "", ""),
    "arc": ("rows.csv --parent NUMBER --child LABEL", "", _DECISIONS),
}


def test_every_command_for_networks_is_listed():
    for_networks = {
        command
        for command, method in METHODS.items()
        if "model" in method.needs and method.models not in ("connectivity", "relational")
    }
    assert for_networks == _COMMANDS.keys()


@pytest.mark.parametrize("has_decisions", [False, True])
@pytest.mark.parametrize("command", _COMMANDS)
def test_a_command_works_or_says_why_not(command, has_decisions, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if has_decisions:
        model = venture()
        words = {"NUMBER": "Return", "LABEL": "Report", "STATE": "good"}
        source = edits.remove_variables(model, ["Invest", "Profit"])
    else:
        model = source = edits.mark_fault(flood(), "Alarm", {"yes": 5})
        words = {"NUMBER": "Level", "LABEL": "Alarm", "STATE": "yes"}
    pgm.save(model, "model.json")
    pgm.save(source, "source.json")
    assert (
        main(["sample", "source.json", "--rows", "40", "--blanks", "0.05", "-o", "rows.csv"]) == 0
    )
    arguments, *refusals = _COMMANDS[command]
    for word, name in words.items():
        arguments = arguments.replace(word, name)
    status = main([command, "model.json", *arguments.split()])
    errors = capsys.readouterr().err
    assert status == (2 if refusals[has_decisions] else 0), errors
    assert refusals[has_decisions] in errors


def test_the_value_of_knowing_a_number():
    advice = pgm.analysis.decide(venture())
    # The report's sign is that of N(1, 8), with which the return has the covariance 4.
    score = 1 / math.sqrt(8)
    on_report = 10 * (stats.norm.cdf(score) + 4 * score * stats.norm.pdf(score))
    assert not advice.exact
    assert advice.expected_utility == pytest.approx(on_report, rel=1e-3)
    assert [rule.choice for rule in advice.rules["Invest"]] == ["yes", "no"]
    gain = 10 * mean_of_positive_part(1, 2) - on_report
    assert advice.information_values == {"Invest": {"Return": pytest.approx(gain, rel=0.01)}}


def test_a_policy_on_a_number_is_a_threshold():
    advice = pgm.analysis.decide(edits.add_arc(venture(), "Return", "Invest"))
    below, above = advice.rules["Invest"]
    threshold = below.given["Return"].removeprefix("below ")
    assert float(threshold) == pytest.approx(0, abs=0.1)
    assert (below.choice, above.choice) == ("no", "yes")
    assert above.given == {"Return": f"{threshold} and above"}


def test_sensitivity_and_strengths_reach_through_numbers():
    dry, wet = (stats.gamma.sf(3.5, shape, scale=0.5) for shape in (4, 6))
    result = sensitivity(flood(), "Warned", "yes", {}, UNWATCHED)
    entries = [result.entry(index) for index in range(len(result.positions))]
    assert {entry.variable for entry in entries} == {"Season", "Warned"}
    at = next(at for at, entry in enumerate(entries) if entry.state == "wet")
    assert result.above[at] == pytest.approx(0.85 * (wet - dry), rel=0.01)

    strengths, exact = link_strengths(flood(), UNWATCHED)
    alarm = 0.7 * dry + 0.3 * wet
    bits = [stats.bernoulli.entropy(p) / math.log(2) for p in (0.05 + 0.85 * alarm, 0.9, 0.05)]
    assert not exact
    assert strengths.keys() == {("Season", "Closed"), ("Alarm", "Warned")}
    expected = bits[0] - alarm * bits[1] - (1 - alarm) * bits[2]
    assert strengths["Alarm", "Warned"] == pytest.approx(expected, rel=0.01)
