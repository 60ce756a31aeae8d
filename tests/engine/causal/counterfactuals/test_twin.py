import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.causal.counterfactuals.answer import counterfactual
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.inference.answer import ImpossibleEvidenceError
from pgmstudio.engine.model.causality import Causality, Ends
from pgmstudio.engine.model.cpds import DeterministicCPD, GaussianCPD, NoisyMaxCPD
from pgmstudio.engine.model.diagram import ArcMark
from pgmstudio.engine.model.evidence import Do
from pgmstudio.engine.model.undecided import UndecidedArcsError
from tests.support.counterfactuals import (
    by_quantile,
    enumerated,
    network,
    random_model,
    random_question,
    riflemen,
    with_equations,
)

CHAIN = network(
    X=([], [0.3, 0.7]), M=(["X"], [[0.8, 0.2], [0.1, 0.9]]), Y=(["M"], [[0.6, 0.4], [0.3, 0.7]])
)


@pytest.mark.parametrize(
    "form", ["deterministic", "tables", "noisy-or", "leak", "one table", "equations"]
)
def test_riflemen(form):
    answer = pgm.causal.counterfactual(riflemen(form), {"Dead": "yes"}, {"A": "no"}, ["Dead"])
    assert answer.posteriors["Dead"]["no"] == pytest.approx(0.0625)
    assert answer.exact and not answer.bounds
    # Without the order, only his nerves could have made A fire.
    answer = counterfactual(riflemen(form), {"A": "yes"}, {"Order": "no"})
    assert answer.posteriors["A"]["yes"] == pytest.approx(0.1 / 0.64)


def linear_models():
    standard = GaussianCPD([0, 1])
    yield network(
        X=([], standard),
        H=(["X"], GaussianCPD([0, 0.5, 1], [0])),
        Y=(["X", "H"], GaussianCPD([0, 0.7, 0.4, 1], [0, 0])),
    )
    noise = "Normal(0, 1)"
    yield with_equations(X=noise, H="Normal(0.5 * X, 1)", Y="Normal(0.7 * X + 0.4 * H, 1)")
    for noise in ("Normal(0, 1)", "Uniform(-2, 2)", "StudentT(3)"):
        yield with_equations(X=noise, H=f"0.5 * X + {noise}", Y=f"0.7 * X + 0.4 * H + {noise}")
        yield with_equations(X=noise, U=noise, V=noise, H="0.5 * X + U", Y="0.7 * X + 0.4 * H + V")


@pytest.mark.parametrize("model", list(linear_models()))
def test_linear_model(model):
    seen = {"X": 0.5, "H": 1, "Y": 1.5}
    answer = pgm.causal.counterfactual(model, seen, {"H": 2}, samples=2000)
    assert answer.densities["Y"].mean == pytest.approx(1.9)
    assert answer.densities["Y"].deviation == 0
    assert answer.densities["H"].mean == 2
    further = pgm.causal.counterfactual(model, seen, {"X": 1.5}, "Y", samples=2000)
    assert further.densities["Y"].mean == pytest.approx(1.5 + 0.7 + 0.4 * 0.5)


def test_a_gaussian_keeps_its_score_when_a_state_changes_its_spread():
    model = network(
        T=([], [0.5, 0.5]),
        Y=(["T"], GaussianCPD([[10, 4], [0, 1]], [2])),
        Z=(["Y"], GaussianCPD([0, 1, 1], [0])),
    )
    answer = counterfactual(model, {"T": "no", "Z": 3}, {"T": "yes"})
    # Y is Normal(1.5, √0.5) given Z, and Z* = Z + Y* - Y = 13 + 3 Y.
    assert answer.exact
    assert answer.densities["Y"].mean == pytest.approx(16)
    assert answer.densities["Z"].mean == pytest.approx(17.5)
    assert answer.densities["Z"].deviation == pytest.approx(3 * 0.5**0.5)


def noisy_max_mechanism(cpd):
    ranking = np.array(cpd.ranking)
    rank = np.argsort(ranking)
    tables = [cpd.base, *cpd.effects]
    proposals = [by_quantile(t, np.tile(ranking, (t.size // len(rank), 1))) for t in tables]
    mechanism = []
    for (share, leak), *others in product(*proposals):
        strongest = rank[leak]
        for own_share, responses in others:
            strongest = np.maximum.outer(strongest, rank[responses])
            share *= own_share
        mechanism.append((share, ranking[strongest]))
    return mechanism


@pytest.mark.parametrize("seed", range(20))
def test_explicit_models_agree_with_enumerating_their_noise(seed):
    random = np.random.default_rng(seed)

    def make_cpd(position, shape):
        *cards, states = shape
        if cards and random.random() < 0.3:
            return DeterministicCPD(random.integers(states, size=cards), states)
        leak, *effects = (random.dirichlet([1] * states, size) for size in (None, *cards))
        return NoisyMaxCPD(leak, effects, random.permutation(states))

    model = random_model(random, make_cpd, count=4)
    mechanisms = {
        name: noisy_max_mechanism(node.cpd)
        if isinstance(node.cpd, NoisyMaxCPD)
        else by_quantile(node.cpd.table())
        for name, node in model.nodes.items()
    }
    evidence, do = random_question(random, model)
    answer = counterfactual(model, evidence, do)
    for name in ("V0", "V2", "V3"):
        expected = enumerated(model, mechanisms, evidence, do, name)
        assert list(answer.posteriors[name].values()) == pytest.approx(expected)


def test_a_noisy_or_may_have_many_parents():
    causes = {f"C{i}": ([], [0.5, 0.5]) for i in range(60)}
    model = network(**causes, Y=(causes, NoisyMaxCPD.noisy_or([0.5] + [0.02] * 59)))
    answer = counterfactual(model, {"C0": "yes", "Y": "yes"}, {"C0": "no"}, ["Y"])
    others = 1 - 0.99**59
    assert answer.posteriors["Y"]["yes"] == pytest.approx(others / (0.5 + others / 2))


@pytest.mark.parametrize(
    ("equation", "expected", "is_exact"),
    [
        ("Bernoulli(If(X, 0.8, 0.2))", 0.25, True),
        ("If(X, Bernoulli(0.8), Bernoulli(0.2))", 0.2, True),
        ("Poisson(1 + X) > 0", (1 - np.exp(-1)) / (1 - np.exp(-2)), True),
        ("Uniform(0, 1) < 0.2 + 0.6 * X", 0.25, False),
    ],
)
def test_each_draw_of_a_discrete_equation_keeps_its_quantile(equation, expected, is_exact):
    model = with_equations(discrete="XY", X="Bernoulli(0.5)", Y=equation)
    answer = counterfactual(model, {"X": "yes", "Y": "yes"}, {"X": "no"}, ["Y"])
    assert answer.posteriors["Y"]["yes"] == pytest.approx(expected, rel=1e-9 if is_exact else 1e-3)
    assert answer.exact == is_exact


def test_effects_on_the_treated_of_the_cladder_models(corpus):
    checked = 0
    for case in json.loads((corpus / "causal" / "cladder_models.json").read_text())[::3]:
        nodes = {}
        for key, values in case["params"].items():
            name, _, parents = key[2:-1].partition(" | ")
            ones = np.squeeze(values)
            # The state called yes is the first, and stands for 0.
            nodes[name] = parents.split(", ") if parents else [], np.stack([1 - ones, ones], -1)
        if "ETT(Y | X)" in case["groundtruth"]:
            treated, untreated = (
                counterfactual(network(**nodes), {"X": "no"}, {"X": x}, ["Y"]).posteriors["Y"]["no"]
                for x in ("no", "yes")
            )
            assert treated - untreated == pytest.approx(case["groundtruth"]["ETT(Y | X)"])
            checked += 1
    assert checked > 20


def test_setting_what_happened_changes_nothing():
    seen = {"X": "yes", "Y": "no"}
    answer = counterfactual(CHAIN, seen, {"X": "yes"})
    assert answer.posteriors["M"] == pytest.approx(pgm.compile(CHAIN).query(seen).posteriors["M"])


def test_an_intervention_that_was_really_made_says_nothing_about_its_causes():
    answer = pgm.causal.counterfactual(riflemen(), {"A": Do("yes"), "Dead": "yes"}, {"A": "no"})
    assert answer.posteriors["Dead"]["no"] == pytest.approx(0.4)


def test_impossible_evidence_is_named():
    with pytest.raises(ImpossibleEvidenceError, match="Order = yes and Dead = no cannot"):
        counterfactual(riflemen(), {"Order": "yes", "Dead": "no"}, {"Order": "no"})


def test_a_row_that_only_the_imagined_world_reaches_must_be_filled_in():
    model = network(X=([], [1, 0]), Y=(["X"], [[0.5, 0.5], [0, 0]]))
    with pytest.raises(StudioError, match="faulty table"):
        counterfactual(model, {"Y": "yes"}, {"X": "no"}, ["Y"])


def undecided(model, *arcs):
    marks = dict.fromkeys(arcs, ArcMark("undecided"))
    return replace(model, diagram=replace(model.diagram, arcs=marks))


def test_undecided_arcs_give_no_number():
    with pytest.raises(UndecidedArcsError, match="X → M"):
        counterfactual(undecided(CHAIN, ("X", "M"), ("M", "Y")), {"X": "yes"}, {"X": "no"}, ["Y"])
    rows = np.random.default_rng(0).dirichlet([1, 1], (2, 2))
    model = network(X=([], [0.3, 0.7]), A=(["X"], rows[0]), B=(["X", "A"], rows))
    model = undecided(model, ("A", "B"))
    assert "B" in counterfactual(model, {"X": "yes"}, {"X": "no"}).posteriors
    answer = counterfactual(model, {"X": "yes", "B": "no"}, {"X": "no"})
    assert "A → B" in answer.unanswered["A"] and "B" in answer.unanswered
    assert not answer.bounds


def test_a_hidden_cause_matters_only_where_both_its_ends_are_used():
    model = replace(CHAIN, causality=Causality(hidden_causes=(("X", "Y"),)))
    answer = counterfactual(model, {"X": "yes"}, {"X": "no"})
    assert answer.posteriors["M"]["yes"] == pytest.approx(0.1)
    assert "X ↔ Y" in answer.unanswered["Y"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (pgm.BayesianNetwork([("X", "Y")]), "bare graph"),
        (replace(CHAIN, causality=Causality(marks={("X", "M"): Ends("circle", "arrow")})), "FCI"),
        (pgm.load(pgm.SAMPLES / "oil.json"), "decision"),
        (pgm.load(pgm.SAMPLES / "four_cycle.json"), "undirected"),
        (pgm.load(pgm.SAMPLES / "machine.json"), "Unroll"),
    ],
)
def test_models_without_counterfactuals_are_refused(model, message):
    with pytest.raises(StudioError, match=message):
        counterfactual(model, {}, {"X": "yes"})
