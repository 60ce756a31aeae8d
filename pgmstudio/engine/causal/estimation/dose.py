"""The effect of a numeric treatment, by adjustment: per unit, and as a curve."""

from dataclasses import replace

import numpy as np

from pgmstudio.engine.causal.estimation import diagnostics
from pgmstudio.engine.causal.estimation.cases import Cases
from pgmstudio.engine.causal.estimation.levels import Mean, comparison_of, standardised
from pgmstudio.engine.causal.estimation.options import EstimateOptions
from pgmstudio.engine.causal.estimation.regression import Regression, linear, regress
from pgmstudio.engine.causal.estimation.result import Balance, Comparison, DoseResponse
from pgmstudio.engine.causal.estimation.sample import Sample
from pgmstudio.engine.causal.estimation.terms import (
    Term,
    basis_of,
    chosen_terms,
    optimism,
    plain_terms,
    shared_terms,
    swells,
    within,
)
from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import percent
from pgmstudio.engine.core.monitor import Monitor

#: The curve has so many doses between these quantiles, and is averaged over so many rows.
_DOSES = 21
_RANGE = (0.025, 0.975)
_CURVE_ROWS = 10_000
#: The curve is more supple than selection would make it, or its band would miss the bias. It has
#: the fourth root of the cases in swells, from so many cases on and up to so many swells.
_CASES_TO_BEND = 50
_MOST_SWELLS = 10
#: With less of a dose's variance left by the covariates, the overlap is poor, or there is none.
_LITTLE_LEFT = 0.1
_NONE_LEFT = 1e-6


def slope(cause: Floats, effect: Floats, cases: Cases) -> Mean:
    """Return the slope of one set of residuals on another, and its influence."""
    size = cause**2 @ cases.weights
    estimate = float((cause * effect) @ cases.weights / size)
    return estimate, cause * (effect - estimate * cause) / size


def crude_slope(sample: Sample, treatment: Floats) -> float:
    """Return the slope of the outcome on a treatment, with nothing adjusted for."""
    cases = sample.cases
    centred = [values - cases.mean(values) for values in (treatment, sample.outcome)]
    return slope(centred[0], centred[1], cases)[0]


def unit_step(sample: Sample) -> float:
    """Return how many units of a dose the contrast spans, or 1 if there is none."""
    if not sample.contrasts:
        return 1.0
    first, second = sample.contrasts[-1]
    return float(first) - float(second)


def share_left(fit: Regression, name: str) -> float:
    """Return the share of a column's variance that a fit leaves, which must be some."""
    cases = fit.cases
    whole = cases.mean((fit.target - cases.mean(fit.target)) ** 2)
    left = cases.mean((fit.target - fit.fitted) ** 2)
    if fit.target.min() == fit.target.max() or left <= _NONE_LEFT * whole:
        raise StudioError(
            f"{name} does not vary among cases that are otherwise alike, so the table has nothing "
            "to compare."
        )
    return left / whole


def adjusted_dose(sample: Sample, options: EstimateOptions, monitor: Monitor) -> list[Comparison]:
    """Return the effect of one more unit, or that of the contrast, with the whole curve."""
    name = sample.design.treatment
    if options.method == "weighting":
        raise StudioError(f"Weighting needs a treatment with labels, and {name} holds numbers.")
    if options.population not in ("auto", "everyone"):
        raise StudioError(f"{name} holds numbers, so its effect can only be for everyone.")
    cases = sample.cases
    covariates = sample.covariates.values
    values = np.vstack([covariates, sample.treatment])
    terms = shared_terms(covariates, [sample.treatment], cases, monitor) + plain_terms(values)
    if cases.counts.sum() >= _CASES_TO_BEND:
        count = min(int(cases.counts.sum() ** 0.25), _MOST_SWELLS)
        terms += [(swell,) for swell in swells(len(covariates), values, count)]
    terms = chosen_terms(terms, values, sample.outcome, cases, monitor)
    outcome = regress(basis_of(terms, values), sample.outcome, cases)
    shared = within(terms, len(covariates))
    basis = basis_of(shared, covariates)
    doses = linear(basis, sample.treatment, cases)
    left = share_left(doses, name)
    unexpected = sample.treatment - doses.held_out

    crude = crude_slope(sample, sample.treatment) * unit_step(sample)
    if sample.contrasts:
        pair = sample.contrasts[-1]
        everyone = np.ones(len(sample.rows))
        means = [standardised(outcome, _under(terms, values, float(x)), everyone) for x in pair]
        comparison = replace(comparison_of(sample, pair, means, [], "regression"), crude=crude)
    else:
        # Robinson's regression of residuals, which is right if either of its two fits is.
        expected = linear(basis, sample.outcome, cases)
        estimate, influence = slope(unexpected, sample.outcome - expected.held_out, cases)
        method = "doubly-robust"
        if options.method == "regression":
            method = "regression"
            estimate = slope(doses.target - doses.fitted, expected.target - expected.fitted, cases)[
                0
            ]
        # Held-out residuals enlarge the dose's variance too, which the error must not gain by.
        influence *= cases.mean(unexpected**2) / cases.mean(
            unexpected * (doses.target - doses.fitted)
        )
        difference = cases.figure(estimate, influence * optimism(shared, cases))
        comparison = Comparison(contrast=None, difference=difference, crude=crude, method=method)
    notes = []
    if left < _LITTLE_LEFT:
        notes.append(
            f"The overlap is poor: the adjusted columns leave only {percent(left)} of the variance "
            f"of {name}. The data show what small changes do, and the curve rests on extrapolation."
        )
    comparison = replace(
        comparison,
        curve=_curve(outcome, terms, values, monitor),
        balance=_balance(sample, unexpected),
        sensitivity=diagnostics.sensitivity(sample, comparison, shared),
        notes=tuple(notes),
    )
    return [comparison]


def _under(terms: list[Term], values: Floats, dose: float) -> Floats:
    """Return the terms if every row had this dose, which is the last column."""
    return basis_of(terms, np.vstack([values[:-1], np.full(values.shape[1], dose)]))


def _curve(fit: Regression, terms: list[Term], values: Floats, monitor: Monitor) -> DoseResponse:
    cases = fit.cases
    rows = cases.some(_CURVE_ROWS)
    some = values[:, rows]
    shares = cases.weights[rows] / cases.weights[rows].sum()
    low, high = np.quantile(values[-1], _RANGE)
    doses = np.linspace(low, high, _DOSES)
    points = []
    for dose in doses:
        monitor.check()
        basis = _under(terms, some, dose)
        means = fit.response(fit.coefficients @ basis)
        influence = fit.influence(basis @ (shares * fit.slopes(means)))
        influence[rows] += (means - means @ shares) / cases.weights[rows].sum()
        figure = cases.figure(float(means @ shares), influence)
        points.append((figure.estimate, *figure.interval))
    return DoseResponse(doses, *np.transpose(np.clip(points, 0, 1) if fit.is_logistic else points))


def _balance(sample: Sample, unexpected: Floats) -> tuple[Balance, ...]:
    """Return each covariate's correlation with the dose, and with what is left of the dose."""
    cases = sample.cases

    def scores(x: Floats) -> Floats:
        centred = x - cases.mean(x)
        return np.asarray(centred / np.sqrt(cases.mean(centred**2)))

    before = scores(sample.treatment)
    after = scores(unexpected)
    columns = zip(sample.covariates.names, sample.covariates.values, strict=True)
    varying = ((name, scores(x)) for name, x in columns if x.min() < x.max())
    return tuple(
        Balance(name, cases.mean(x * before), cases.mean(x * after)) for name, x in varying
    )
