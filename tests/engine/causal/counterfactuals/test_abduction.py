import numpy as np
import pytest
from scipy import stats

import pgmstudio as pgm
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.model.evidence import Between
from tests.support.counterfactuals import network, with_equations


def imagined(model, evidence, do, target="Y"):
    return pgm.causal.counterfactual(model, evidence, do, [target], samples=20_000).densities[
        target
    ]


@pytest.mark.parametrize(
    ("equation", "seen", "expected"),
    [
        ("X^2 * Lognormal(0, 0.5)", 3, 12),
        ("Lognormal(X, 0.5)", 3, 3 * np.e),
        ("Exponential(X)", 3, 1.5),
        ("Exponential(X)", 200, 100),
        ("Normal(X^2, X)", 50, 102),
        ("Max(0, X + Uniform(-3, 3))", 0.5, 1.5),
    ],
)
def test_an_observed_number_fixes_its_draw(equation, seen, expected):
    model = with_equations(X="Uniform(0.5, 3)", Y=equation)
    density = imagined(model, {"X": 1, "Y": seen}, {"X": 2})
    assert (density.mean, density.deviation) == (pytest.approx(expected), 0)


FORMULAS = {
    "(X + Normal(0, 1))^2": lambda x, z, u: (x + z) ** 2,
    "Max(X * Uniform(0, 1), Normal(0, 1))": lambda x, z, u: np.maximum(x * u, z),
    "If(Uniform(0, 1) < 0.3, X, 0) + Normal(0, 1)": lambda x, z, u: (u < 0.3) * x + z,
    "Gamma(X + 1, 1) * Lognormal(-1, 0.5)": lambda x, z, u: (
        stats.gamma.ppf(u, x + 1) * np.exp(z / 2 - 1)
    ),
}


@pytest.mark.parametrize("equation", FORMULAS)
@pytest.mark.parametrize("finding", [0.7, Between(0.5, 1.5)])
def test_equations_agree_with_simulation(equation, finding):
    random = np.random.default_rng(0)
    count = 400_000
    x, z, u = random.uniform(0.5, 2, count), random.normal(size=count), random.random(count)
    near = finding if isinstance(finding, Between) else Between(finding - 0.02, finding + 0.02)
    actual = FORMULAS[equation](x, z, u)
    kept = (near.low < actual) & (actual < near.high)
    expected = FORMULAS[equation](3, z[kept], u[kept])
    density = imagined(with_equations(X="Uniform(0.5, 2)", Y=equation), {"Y": finding}, {"X": 3})
    assert density.mean == pytest.approx(expected.mean(), abs=0.06 * expected.std())
    assert density.deviation == pytest.approx(expected.std(), rel=0.06)


def test_a_number_that_has_a_probability_of_its_own():
    model = with_equations(X="Uniform(0, 3)", Y="Max(0, X + Uniform(-3, 3))")
    # The draw lay between -3 and -1, and would have given more than 0 in the upper half of that.
    density = imagined(model, {"X": 1, "Y": 0}, {"X": 2})
    assert density.cdf(0) == pytest.approx(0.5, abs=0.03)
    assert density.mean == pytest.approx(0.25, abs=0.02)


def test_a_count_keeps_its_quantile():
    model = with_equations(X="Uniform(1, 9)", Y="Poisson(X)")
    quantiles = np.linspace(*stats.poisson.cdf([2, 3], 2), 1001)[1:]
    expected = stats.poisson.ppf(quantiles, 8).mean()
    assert imagined(model, {"X": 2, "Y": 3}, {"X": 8}).mean == pytest.approx(expected, abs=0.03)


def test_each_written_distribution_is_a_draw_of_its_own():
    model = with_equations(network(T=([], [0.5, 0.5])), Y="If(T, Normal(5, 1), Normal(0, 1))")
    density = imagined(model, {"T": "no", "Y": 2}, {"T": "yes"})
    assert (density.mean, density.deviation) == pytest.approx((5, 1), abs=0.03)


def test_a_discrete_effect_of_a_number():
    model = with_equations(discrete="Y", X="Normal(0, 1)", Y="X + Normal(0, 1) > 0")
    answer = pgm.causal.counterfactual(model, {"X": 0, "Y": "no"}, {"X": 1}, samples=40_000)
    assert answer.posteriors["Y"]["yes"] == pytest.approx(2 * stats.norm.cdf(1) - 1, abs=0.02)


@pytest.mark.parametrize(
    ("equations", "evidence", "message"),
    [
        ({"Y": "X * Uniform(0, 1)"}, {"X": 1, "Y": 2}, "No sample agreed"),
        ({"Y": "Log(X) + Uniform(0, 1)"}, {"X": 1, "Y": 0.5}, "Y would have had no value"),
        ({"U": "Uniform(1, 2)", "S": "X * U", "Y": "X / U"}, {"S": 2, "Y": 1}, "narrow range"),
    ],
)
def test_questions_without_an_answer(equations, evidence, message):
    with pytest.raises(StudioError, match=message):
        imagined(with_equations(X="Uniform(1, 2)", **equations), evidence, {"X": -1})


@pytest.mark.filterwarnings("ignore:Only about")
def test_solving_through_tables_and_flat_parts_agrees_with_a_narrow_range():
    model = pgm.load(pgm.SAMPLES / "flood_risk.json")
    loss = pgm.compile(model).query(targets=["Loss"]).densities["Loss"].quantile(0.98)
    do = {"Wall": model.variable("Wall").states[0]}
    solved = imagined(model, {"Loss": loss}, do, "Loss")
    near = {"Loss": Between(0.9 * loss, 1.1 * loss)}
    kept = pgm.causal.counterfactual(model, near, do, ["Loss"], samples=300_000).densities["Loss"]
    assert solved.mean == pytest.approx(kept.mean, rel=0.1)
