"""Subgroups, blanks, related rows, and what is refused."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from pgmstudio import StudioError
from pgmstudio.engine.causal.estimation.design import Design
from pgmstudio.engine.causal.estimation.estimate import estimate_effect
from pgmstudio.engine.causal.estimation.options import EstimateOptions
from pgmstudio.engine.core.errors import Cancelled
from pgmstudio.engine.core.monitor import Monitor
from tests.support.confounded import coin, confounded, covers, estimated, named
from tests.support.dependent_rows import table_of

ROWS = 6000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def blanked(rng, values, log_odds):
    return np.where(coin(rng, log_odds), np.nan, values)


def test_subgroups_of_labels_and_of_numbers(rng):
    columns = confounded(rng, rows=ROWS)
    sex = rng.choice(["f", "m"], ROWS)
    columns |= {"sex": sex, "y": columns["y"] + columns["t"] * (sex == "m")}
    found = estimated(columns, by="sex")
    assert [group.label for group in found.subgroups] == ["sex = f", "sex = m"]
    assert [group.effect.estimate for group in found.subgroups] == pytest.approx([1, 2], abs=0.15)
    assert found.subgroups_p_value < 1e-6
    quarters = estimated(columns, by="x0")
    assert [group.rows for group in quarters.subgroups] == [ROWS // 4] * 4
    assert quarters.subgroups_p_value > 0.05


def test_a_subgroup_with_one_arm_is_named_and_passed_over(rng):
    columns = confounded(rng)
    site = np.where(columns["t"] & (columns["x0"] > 1), "clinic", "home")
    found = estimated(columns | {"site": site}, by="site")
    assert [group.label for group in found.subgroups] == ["site = home"]
    assert found.notes[0].startswith("site = clinic has no estimate.")


def test_blanks_in_a_confounder_leave_no_confounding(rng):
    columns = confounded(rng, rows=ROWS)
    columns["x0"] = blanked(rng, columns["x0"], columns["x0"])
    found = estimated(columns)
    assert covers(found, 1)
    assert found.rows == np.isfinite(columns["x0"]).sum()
    assert f"Left out {ROWS - found.rows:,} rows of 6,000 with a blank in x0." in found.notes[0]


def test_rows_without_an_outcome_still_belong_to_everyone(rng):
    x = rng.normal(size=ROWS)
    t = coin(rng, x / 2)
    y = blanked(rng, t * (1 + 2 * x) + x + rng.normal(size=ROWS), x + t / 2)
    found = estimated(named([x], t=t, y=y))
    assert found.estimate == pytest.approx(1, abs=0.2)
    assert "weighted to stand for them" in found.notes[0]


def test_blanks_that_follow_the_outcome_get_a_second_figure(rng):
    columns = confounded(rng, rows=ROWS)
    columns["x2"] = blanked(rng, columns["x2"], (columns["y"] - 2) * (2 * columns["t"] - 1) - 2)
    found = estimated(columns)
    assert not covers(found, 1)
    second = found.notes[-1].split("the effect is ")[1].split()[0]
    assert float(second) == pytest.approx(1, abs=0.12)


def test_repeated_subjects_widen_the_interval_by_default(rng):
    subject = np.repeat(np.arange(100), 10)
    t = subject % 2
    y = rng.normal(size=100)[subject] + rng.normal(size=1000) / 2
    columns = {"patient": subject, "t": t, "y": y}
    peer = sm.OLS(y, sm.add_constant(t)).fit(cov_type="cluster", cov_kwds={"groups": subject})
    found = estimated(columns)
    assert found.standard_error == pytest.approx(peer.bse[1], rel=0.02)
    assert "the same patient as a group" in found.notes[0]
    assert estimated(columns, group="none").standard_error < found.standard_error / 2


def test_few_treated_groups_are_few_however_many_rows_they_have(rng):
    subject = np.repeat(np.arange(40), 20)
    columns = {"patient": subject, "y": rng.normal(size=40)[subject] + rng.normal(size=800)}
    found = estimated(columns | {"t": (subject < 3).astype(int)})
    assert found.interval[1] - found.estimate > 4 * found.standard_error
    assert "only 3 independent groups" in found.notes[-1]
    with pytest.raises(StudioError, match="belong to one group"):
        estimated(columns | {"t": (subject < 1).astype(int)})


def test_a_group_can_be_adjusted_for_too(rng):
    school = np.repeat(np.arange(30), 60)
    quality = rng.normal(size=30)[school]
    t = coin(rng, quality)
    columns = {"x": [f"s{i}" for i in school], "t": t, "y": t + 3 * quality + rng.normal(size=1800)}
    assert estimated(columns, group="x").interval == pytest.approx((0.9, 1.1), abs=0.12)


def test_sampling_weights_restore_the_population(rng):
    x = rng.normal(size=ROWS)
    t = coin(rng, x / 2)
    columns = named([x], t=t, y=t * (1 + 2 * x) + rng.normal(size=ROWS), w=1 / expit(x))
    kept = coin(rng, x) == 1
    table = table_of({name: values[kept] for name, values in columns.items()})
    found = estimate_effect(table.with_role("w", "weight"), Design("t", "y", ["x0"]))
    assert found.estimate == pytest.approx(1, abs=0.2)
    assert found.notes == ("Took w as sampling weights.",)


def test_columns_that_repeat_or_never_vary_do_no_harm(rng):
    columns = confounded(rng)
    padded = columns | {"x3": columns["x0"], "x4": np.where(np.arange(2000), "same", "odd")}
    assert estimated(padded).interval == pytest.approx(estimated(columns).interval, abs=0.01)


def test_an_outcome_without_noise_has_its_exact_effect(rng):
    columns = confounded(rng)
    found = estimated(columns | {"y": 2 * columns["t"] + columns["x0"]})
    assert found.interval == pytest.approx((2, 2), abs=1e-4)
    assert found.sensitivity is None


@pytest.mark.parametrize(
    ("design", "options", "message"),
    [
        (Design("t", "nothing"), {}, "no column"),
        (Design("t", "y", ["t"]), {}, "two parts"),
        (Design("t", "y", ["name"]), {}, "as labels or as numbers"),
        (Design("t", "y", contrast=(1, "1")), {}, "two different settings"),
        (Design("t", "y", contrast=(1, 2)), {}, "no label"),
        (Design("t", "y", contrast=(1,)), {}, "two settings"),
        (Design("x0", "y", contrast=(0, 99)), {}, "runs from"),
        (Design("x0", "y", contrast=(0, "much")), {}, "is not one"),
        (Design("t", "y", state="yes"), {}, "holds numbers"),
        (Design("once", "y"), {}, "Fewer than two"),
        (Design("t", "y", ["odd", "even"]), {}, "No row has"),
        (Design("t", "y"), {"by": "y"}, "cannot make the subgroups"),
        (Design("t", "y"), {"method": "instrument"}, "needs an instrument"),
        (Design("t", "y", mediators=["x0"]), {"method": "weighting"}, "needs the front-door"),
        (Design("t", "y", instruments=["x0"]), {"population": "treated"}, "compliers"),
        (Design("x0", "y"), {"method": "weighting"}, "treatment with labels"),
        (Design("x0", "y"), {"population": "treated"}, "only be for everyone"),
        (Design("x0", "y", ["twice"]), {}, "nothing to compare"),
    ],
)
def test_what_cannot_be_estimated_is_refused(rng, design, options, message):
    columns = confounded(rng, rows=200)
    rows = np.arange(200)
    columns |= {
        "name": [f"person {row}" for row in rows],
        "once": (rows == 0).astype(int),
        "odd": np.where(rows % 2, columns["x1"], np.nan),
        "even": np.where(rows % 2, np.nan, columns["x1"]),
        "twice": 2 * columns["x0"],
    }
    with pytest.raises(StudioError, match=message):
        estimate_effect(table_of(columns), design, EstimateOptions(**options))


def test_more_columns_than_the_rows_can_bear_are_refused(rng):
    with pytest.raises(StudioError, match="needs at least"):
        estimated(confounded(rng, rows=30, confounders=20))


def test_an_estimate_can_be_cancelled(rng):
    monitor = Monitor()
    monitor.cancel()
    with pytest.raises(Cancelled):
        estimate_effect(table_of(confounded(rng)), Design("t", "y", ["x0"]), monitor=monitor)
