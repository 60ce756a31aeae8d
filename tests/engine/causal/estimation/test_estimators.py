"""Each estimator against a planted effect or a peer."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from pgmstudio import StudioError
from tests.support.confounded import SHAPES, coin, confounded, covers, estimated, named

ROWS = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def is_near(found, truth, most_error=0.1):
    return abs(found.estimate - truth) < 3 * found.standard_error < 3 * most_error


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("method", ["auto", "regression", "weighting"])
def test_adjusting_removes_confounding_of_any_shape(rng, shape, method):
    found = estimated(confounded(rng, shape, ROWS), method=method)
    assert found.crude > 1.5
    assert is_near(found, 1, 0.06)
    assert max(abs(balance.after) for balance in found.balance) < 0.1


def test_a_strong_confounder_leaves_nothing_as_its_bins_would(rng):
    severity = rng.normal(size=ROWS)
    t = coin(rng, 1.5 * severity)
    assert is_near(estimated(named([severity], t=t, y=2 * severity + rng.normal(size=ROWS))), 0)


def test_the_order_of_rows_and_the_units_of_columns_do_not_matter(rng):
    columns = confounded(rng, "curved")
    found = estimated(columns)
    order = rng.permutation(len(columns["t"]))
    columns = {name: values[order] for name, values in columns.items()}
    columns |= {"x0": 1e9 * columns["x0"], "y": 1e-6 * columns["y"] + 1e-3}
    assert 1e6 * np.array(estimated(columns).interval) == pytest.approx(found.interval, rel=1e-4)


@pytest.mark.parametrize("method", ["auto", "regression", "weighting"])
@pytest.mark.parametrize("population", ["everyone", "treated", "untreated", "overlap"])
def test_each_population_has_its_own_effect(rng, population, method):
    x = rng.normal(size=ROWS)
    chance = expit(x - 1)
    t = coin(rng, x - 1)
    tilts = {"treated": chance, "untreated": 1 - chance, "overlap": chance * (1 - chance)}
    columns = named([x], t=t, y=2 * t * x + x + rng.normal(size=ROWS))
    found = estimated(columns, population=population, method=method)
    assert is_near(found, np.average(2 * x, weights=tilts.get(population)), 0.13)


def test_a_stratum_that_is_never_treated_is_not_spoken_for(rng):
    stratum = rng.choice(["a", "b", "never"], ROWS)
    t = coin(rng, np.zeros(ROWS)) * (stratum != "never")
    found = estimated({"x": stratum, "t": t, "y": t + (stratum == "never") + rng.normal(size=ROWS)})
    assert found.population == "the treated (those with t = 1)"
    assert found.overlap.unsupported == pytest.approx(1 / 3, abs=0.03)
    assert is_near(found, 1)


def test_poor_overlap_on_both_sides_is_answered_for_the_middle(rng):
    x = rng.normal(size=ROWS)
    t = coin(rng, 5 * x)
    found = estimated(named([x], t=t, y=t + x + rng.normal(size=ROWS)))
    assert found.population_key == "overlap"
    assert is_near(found, 1)


@pytest.mark.parametrize("values", [[0, 1], ["a", "b", "c", "d"], np.arange(500.0) / 7])
def test_a_treatment_that_a_covariate_settles_gets_no_number(rng, values):
    codes = rng.integers(len(values), size=1000)
    t = (codes >= len(values) / 2).astype(int)
    with pytest.raises(StudioError, match="no like cases"):
        estimated({"x": np.array(values)[codes], "t": t, "y": rng.normal(size=1000)})


def test_every_level_is_compared_with_the_reference(rng):
    x = rng.normal(size=ROWS)
    level = np.digitize(x + 2 * rng.normal(size=ROWS), [-1, 1])
    t = np.array(["placebo", "aspirin", "ibuprofen"])[level]
    columns = named([x], t=t, y=np.array([0, 2, -1])[level] + x**2 + x + rng.normal(size=ROWS))
    aspirin, ibuprofen = estimated(columns).comparisons
    assert aspirin.contrast == ("aspirin", "placebo")
    assert is_near(aspirin, 2)
    assert is_near(ibuprofen, -1)
    assert is_near(estimated(columns, contrast=("Ibuprofen", "aspirin")), -3)


def test_an_outcome_of_many_labels_has_an_effect_on_each(rng):
    x = rng.normal(size=ROWS)
    t = coin(rng, x)
    grade = np.digitize(t + x + rng.logistic(size=ROWS), [-1, 1])
    columns = named([x], t=t, y=np.array(["low", "medium", "high"])[grade])
    found = estimated(columns)
    effects = dict(found.states)
    assert found.state == "high"
    assert is_near(found, np.mean(expit(x) - expit(x - 1)))
    assert is_near(effects["low"], np.mean(expit(-2 - x) - expit(-1 - x)))
    assert estimated(columns, state="LOW").estimate == effects["low"].estimate


def test_an_arm_without_events_is_not_certain():
    found = estimated({"t": [0] * 50 + [1] * 50, "y": [0] * 99 + [1]})
    assert found.interval[0] < -0.03
    assert found.ratio is None


def test_a_dose_has_a_slope_and_a_curve(rng):
    x = rng.normal(size=ROWS)
    t = np.sin(2 * x) + rng.normal(size=ROWS)
    base = 3 * np.sin(2 * x) + rng.normal(size=ROWS)
    assert is_near(estimated(named([x], t=t, y=2 * t + base)), 2)
    found = estimated(named([x], t=t, y=t**2 + base), contrast=("2", 0))
    assert is_near(found, 4)
    assert found.curve.means == pytest.approx(found.curve.doses**2, abs=0.2)
    assert np.all((found.curve.low < found.curve.means) & (found.curve.means < found.curve.high))


@pytest.mark.parametrize("is_dose", [False, True])
def test_the_front_door_gets_round_a_hidden_confounder(rng, is_dose):
    x, hidden, *errors = rng.normal(size=(6, ROWS))
    t = x + hidden + errors[0] if is_dose else coin(rng, x + hidden)
    m = 0.5 * t + x**2 + errors[1]
    k = np.where(rng.random(ROWS) < 0.5, "a", "b")
    y = 2 * m + (k == "a") + x + 2 * hidden + errors[2]
    found = estimated(named([x], t=t, m=m, k=k, y=y), mediators=["m", "k"])
    assert found.crude > 1.8
    assert is_near(found, 1, 0.13)


def test_a_mediator_that_copies_the_treatment_gets_no_number(rng):
    t = coin(rng, np.zeros(500))
    with pytest.raises(StudioError, match="cannot tell their effects apart"):
        estimated({"t": t, "m": t, "y": rng.normal(size=500)}, mediators=["m"])


def encouraged(rng, strength):
    hidden = rng.normal(size=ROWS)
    z = coin(rng, np.zeros(ROWS))
    t = (hidden + strength * z > 0.5).astype(int)
    return {"z": z, "t": t, "y": t + hidden + rng.normal(size=ROWS)}


def test_an_instrument_gives_the_wald_ratio_and_an_inverted_test(rng):
    columns = encouraged(rng, 0.4)
    z, t, y = columns.values()
    found = estimated(columns, instruments=["z"])
    assert found.estimate == pytest.approx(np.cov(z, y)[0, 1] / np.cov(z, t)[0, 1])
    for end in found.interval:
        test = sm.OLS(y - end * t, sm.add_constant(z)).fit(cov_type="HC3")
        assert test.pvalues[1] == pytest.approx(0.05, abs=5e-4)
    assert estimated(columns, instruments=["z"], contrast=(0, 1)).estimate == pytest.approx(
        -found.estimate
    )


def test_an_instrument_that_moves_nothing_bounds_nothing(rng):
    found = estimated(encouraged(rng, 0), instruments=["z"])
    assert found.interval == (-math.inf, math.inf)
    assert "no bound" in found.notes[0]


def test_instruments_that_disagree_are_reported(rng):
    z, w, hidden = rng.normal(size=(3, ROWS))
    t = z + w + hidden
    columns = {"z": z, "w": w, "t": t, "y": t + hidden + rng.normal(size=ROWS)}
    valid = estimated(columns, instruments=["z", "w"])
    assert covers(valid, 1)
    assert not valid.notes
    invalid = estimated(columns | {"y": columns["y"] + w}, instruments=["z", "w"])
    assert "different answers" in invalid.notes[0]


def test_the_robustness_value_is_the_strength_of_the_confounder_that_explains_all(rng):
    x, hidden, *errors = rng.normal(size=(4, 5 * ROWS))
    t = x / 2 + hidden + 2 * errors[0]
    y = x + hidden + math.sqrt(3.2) * errors[1]
    # The hidden cause has 1 / 5 of the treatment's variance, and 0.8 / 4 of the outcome's.
    found = estimated(named([x], t=t, y=y)).sensitivity
    assert found.robustness == pytest.approx(0.2, abs=0.015)
    assert 0 < found.interval_robustness < found.robustness
    peer = sm.OLS(y, sm.add_constant(np.column_stack([x, t]))).fit()
    square = peer.tvalues[1] ** 2
    assert found.strongest.outcome == pytest.approx(square / (square + peer.df_resid), abs=1e-3)


def test_the_e_value_of_a_risk_ratio_of_4():
    found = estimated({"t": [0] * 500 + [1] * 500, "y": [1] * 50 + [0] * 750 + [1] * 200})
    assert found.sensitivity.e_value == pytest.approx(4 + math.sqrt(12))
    low = found.ratio_interval[0]
    assert found.sensitivity.interval_e_value == pytest.approx(low + math.sqrt(low * (low - 1)))
