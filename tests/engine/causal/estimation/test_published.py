"""Worked examples with published answers."""

import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.sandbox.regression.gmm import IV2SLS

from pgmstudio.engine.causal.estimation.design import Design
from pgmstudio.engine.causal.estimation.estimate import estimate_effect
from pgmstudio.engine.causal.estimation.options import EstimateOptions
from tests.support.confounded import KIDNEY_STONES, covers, expanded
from tests.support.dependent_rows import table_of

STONES = Design("treatment", "cured", ["size"], contrast=("A", "B"))
TRAINING = Design("treat", "re78", "age educ black hisp marr nodegree re74 re75".split())


@pytest.mark.parametrize("method", ["auto", "regression", "weighting"])
def test_kidney_stones_reverse_when_stratified(method):
    table = table_of(expanded(*KIDNEY_STONES))
    found = estimate_effect(table, STONES, EstimateOptions(method=method))
    assert found.crude_means == pytest.approx((0.7800, 0.8257), abs=5e-5)
    assert found.means == pytest.approx((0.832546, 0.778875), abs=5e-7)
    assert found.interval == pytest.approx((-0.012, 0.120), abs=0.002)
    assert found.ratio == pytest.approx(0.832546 / 0.778875)
    assert (found.population, found.state, found.adjusted) == ("everyone", "yes", ["size"])


def test_a_table_of_counts_gives_what_its_cases_give():
    names, counts = KIDNEY_STONES
    columns = expanded(names, dict.fromkeys(counts, 1)) | {"n": list(counts.values())}
    merged = estimate_effect(table_of(columns).with_role("n", "weight"), STONES)
    whole = estimate_effect(table_of(expanded(names, counts)), STONES)
    assert merged.interval == pytest.approx(whole.interval)
    assert merged.sensitivity.robustness == pytest.approx(whole.sensitivity.robustness)


def test_smoking_acts_through_tar():
    counts = {(1, 1, 0): 323, (1, 1, 1): 57, (1, 0, 0): 18, (1, 0, 1): 2}
    counts |= {(0, 1, 0): 1, (0, 1, 1): 19, (0, 0, 0): 38, (0, 0, 1): 342}
    table = table_of(expanded(("smokes", "tar", "cancer"), counts))
    found = estimate_effect(table, Design("smokes", "cancer", mediators=["tar"]))
    assert found.means == pytest.approx((0.5475, 0.5025))
    assert found.method == "front-door"


def test_the_randomised_training_programme(corpus):
    table = table_of(pd.read_csv(corpus / "causal/nsw_mixtape.csv"))
    found = estimate_effect(table, Design("treat", "re78"))
    assert found.estimate == pytest.approx(1794.34, abs=0.005)
    assert found.standard_error == pytest.approx(671, abs=0.5)


def test_trainees_against_a_survey_get_an_answer_for_the_treated(corpus):
    trial = pd.read_csv(corpus / "causal/nsw_mixtape.csv")
    survey = pd.read_csv(corpus / "causal/cps_mixtape.csv.gz")
    table = table_of(pd.concat([trial[trial.treat == 1], survey]))
    found = estimate_effect(table, TRAINING)
    assert found.crude == pytest.approx(-8498, abs=1)
    assert found.population.startswith("the treated")
    assert found.overlap.is_poor
    assert found.estimate > 500
    assert covers(found, 1794)
    forced = estimate_effect(table, TRAINING, EstimateOptions(population="everyone"))
    assert "rests on extrapolation" in forced.notes[0]


def test_a_college_nearby_is_an_instrument_for_schooling(corpus):
    frame = pd.read_csv(corpus / "causal/close_college.csv")
    adjusted = ["exper", "black", "south", "married", "smsa"]
    found = estimate_effect(table_of(frame), Design("educ", "lwage", adjusted, (), ["nearc4"]))
    frame = frame.dropna()
    stages = (sm.add_constant(frame[[name, *adjusted]]) for name in ("educ", "nearc4"))
    peer = IV2SLS(frame.lwage, *stages).fit()
    # The peer takes experience as a line.
    assert found.estimate == pytest.approx(peer.params["educ"], abs=0.01)
    assert found.standard_error == pytest.approx(peer.bse["educ"], rel=0.1)
    assert "compliers" in found.population
    assert found.notes == ("Left out 7 rows of 3,010 with a blank in married.",)
