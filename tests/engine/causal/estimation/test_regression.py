import numpy as np
import pytest

from pgmstudio.engine.causal.estimation.cases import Cases
from pgmstudio.engine.causal.estimation.regression import linear, logistic
from tests.support.confounded import coin

ROWS = 120


@pytest.mark.parametrize("units", [None, np.arange(ROWS) // 10])
@pytest.mark.parametrize(("fit", "tolerance"), [(linear, 1e-4), (logistic, 0.02)])
def test_a_row_is_predicted_as_by_a_fit_without_it_or_its_unit(fit, tolerance, units):
    rng = np.random.default_rng(0)
    basis = np.vstack([np.ones(ROWS), rng.normal(size=(3, ROWS))])
    target = coin(rng, basis[1] - basis[2]).astype(float)
    cases = Cases(np.ones(ROWS), rng.uniform(0.5, 1.5, ROWS), units)
    whole = fit(basis, target, cases)
    refitted = np.empty(ROWS)
    for unit in np.unique(cases.unit_codes):
        kept = cases.unit_codes != unit
        part = fit(basis[:, kept], target[kept], cases.take(kept))
        refitted[~kept] = part.response(part.coefficients @ basis[:, ~kept])
    assert whole.held_out == pytest.approx(refitted, abs=tolerance)
    assert np.abs(whole.held_out - refitted).sum() < np.abs(whole.fitted - refitted).sum() / 5
