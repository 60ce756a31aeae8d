"""The effect of one level of a treatment against another, by adjustment.

A population is a tilt of the rows by their chances of the two levels, as in Li, Morgan and
Zaslavsky's balancing weights.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pgmstudio.engine.causal.estimation import diagnostics
from pgmstudio.engine.causal.estimation.design import Setting
from pgmstudio.engine.causal.estimation.models import Models, Regressions, models_of
from pgmstudio.engine.causal.estimation.options import EstimateOptions
from pgmstudio.engine.causal.estimation.regression import Regression
from pgmstudio.engine.causal.estimation.result import Comparison
from pgmstudio.engine.causal.estimation.sample import Sample
from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import percent
from pgmstudio.engine.core.monitor import Monitor

#: The data support a population if its variance is at most so many times the least possible.
_MOST_INFLATION = 3.0
#: So many cases with extreme chances do not count against a population.
_ODD_CASES = 2
#: The covariates settle the treatment if they leave this share of a randomised trial's precision.
_LEAST_OPEN = 0.02

#: A mean outcome and its influence.
Mean = tuple[float, Floats]
Pair = tuple[Setting, Setting]


class Tilt(NamedTuple):
    """A population."""

    #: How much rows with each row's covariates count.
    expected: Floats
    #: For each of the two levels, the derivative of the log of that by the log of its chance.
    elasticities: tuple[Floats | float, Floats | float]


def _tilt(population: str, first: Floats, second: Floats) -> Tilt:
    if population == "everyone":
        return Tilt(np.ones(len(first)), (0.0, 0.0))
    if population == "treated":
        return Tilt(first, (1.0, 0.0))
    if population == "untreated":
        return Tilt(second, (0.0, 1.0))
    both = first * second / (first + second)
    return Tilt(both, (both / first, both / second))


def adjusted_levels(sample: Sample, options: EstimateOptions, monitor: Monitor) -> list[Comparison]:
    """Return a comparison for each of the sample's contrasts."""
    models = models_of(sample, sample.covariates, sample.outcome, monitor)
    return [_compared(sample, models, pair, options) for pair in sample.contrasts]


def _compared(sample: Sample, models: Models, pair: Pair, options: EstimateOptions) -> Comparison:
    cases = sample.cases
    first = models.chances[pair[0]]
    second = models.chances[pair[1]]
    variances = _variances(sample, first, second)
    least = variances["overlap"]
    _check_overlap(sample, pair, first / second, least)
    supported = [key for key, variance in variances.items() if variance <= _MOST_INFLATION * least]
    population = supported[0] if options.population == "auto" else options.population
    tilt = _tilt(population, first, second)
    weights = [sample.arms[label] * tilt.expected / models.chances[label] for label in pair]
    method = "doubly-robust" if options.method == "auto" else options.method
    if isinstance(models, Regressions):
        # A chance that was far out must not let one case decide. The cap lifts as the cases grow.
        cap = tilt.expected @ cases.weights / math.sqrt(cases.counts.sum() / least)
        weights = [np.minimum(weight, cap) for weight in weights]

    # Who is in the population is itself estimated. This is its efficient estimate.
    members = tilt.expected.copy()
    for label, elasticity in zip(pair, tilt.elasticities, strict=True):
        members += tilt.expected * elasticity * (sample.arms[label] / models.chances[label] - 1)
    # In strata, the three methods are the same.
    if isinstance(models, Regressions) and method == "regression":
        means = [standardised(models.outcome, models.basis_under(key), members) for key in pair]
    elif isinstance(models, Regressions) and method == "weighting":
        means = [_weighted(sample, models, pair, label, population) for label in pair]
    else:
        means = []
        for label, weight in zip(pair, weights, strict=True):
            mean, influence = cases.average(models.means[label], members)
            correction, more = cases.average(sample.outcome - models.means[label], weight)
            means.append((mean + correction, influence + more * models.inflation))

    overlap = diagnostics.overlap(
        sample, pair, models.chances, weights, "everyone" not in supported
    )
    words = _in_words(sample, population, pair)
    notes = []
    if population not in supported:
        notes.append(
            f"The overlap is too poor for an answer about {words}, so this one rests on "
            f"extrapolation. The data support one for {_in_words(sample, supported[0], pair)}."
        )
    elif overlap.is_poor and options.population == "auto":
        notes.append(
            f"The overlap is poor: {percent(overlap.unsupported)} of the cases have next to no "
            f"chance of {sample.setting(pair[0])}, or of {pair[1]}. So the answer is for {words}, "
            "and not for everyone."
        )
    comparison = comparison_of(sample, pair, means, weights, method)
    terms = models.terms if isinstance(models, Regressions) else None
    return replace(
        comparison,
        population_key=population,
        population=words,
        overlap=overlap,
        balance=diagnostics.balance(sample, pair, weights),
        sensitivity=diagnostics.sensitivity(sample, comparison, terms),
        notes=(*notes, *comparison.notes),
    )


def _variances(sample: Sample, first: Floats, second: Floats) -> dict[str, float]:
    """Return each population's variance for one case and noise of variance 1, the widest first."""
    cases = sample.cases
    usual = max(1 - _ODD_CASES / cases.counts.sum(), 0.9)
    variances = {}
    for population in ("everyone", "treated", "untreated", "overlap"):
        tilt = _tilt(population, first, second).expected
        parts = tilt**2 / first + tilt**2 / second
        most = np.quantile(parts, usual, method="inverted_cdf", weights=cases.counts)
        variances[population] = cases.mean(np.minimum(parts, most)) / cases.mean(tilt) ** 2
    return variances


def _check_overlap(sample: Sample, pair: Pair, odds: Floats, variance: float) -> None:
    """Refuse if even the overlap population, which has this variance, is all but empty."""
    first = sample.arms[pair[0]]
    second = sample.arms[pair[1]]
    left = (1 / sample.cases.mean(first) + 1 / sample.cases.mean(second)) / variance
    are_apart = odds[first > 0].min() > odds[second > 0].max() * 1.001
    if are_apart or left < _LEAST_OPEN:
        raise StudioError(
            f"The adjusted columns all but settle whether {sample.setting(pair[0])} or {pair[1]}, "
            "so the table has no like cases to compare."
        )


def _in_words(sample: Sample, population: str, pair: Pair) -> str:
    return {
        "everyone": "everyone",
        "treated": f"the treated (those with {sample.setting(pair[0])})",
        "untreated": f"the untreated (those with {sample.setting(pair[1])})",
        "overlap": "the overlap population (those who could well have had either setting)",
    }[population]


def standardised(fit: Regression, basis: Floats, members: Floats) -> Mean:
    """Return the mean of a regression over a population, with other values of its terms."""
    cases = fit.cases
    means = fit.response(fit.coefficients @ basis)
    mean, influence = cases.average(means, members)
    shares = members * cases.weights / (members @ cases.weights)
    return mean, influence + fit.influence(basis @ (shares * fit.slopes(means)))


def _weighted(
    sample: Sample, models: Regressions, pair: Pair, label: Setting, population: str
) -> Mean:
    """Return Hájek's weighted mean. Its influence allows for the chances being estimated."""
    cases = sample.cases
    chances = models.completed({key: fit.fitted for key, fit in models.unshrunk.items()})
    tilt = _tilt(population, chances[pair[0]], chances[pair[1]])
    weight = sample.arms[label] * tilt.expected / chances[label]
    mean, direct = cases.average(sample.outcome, weight)
    influence = direct.copy()
    for other, elasticity in zip(pair, tilt.elasticities, strict=True):
        gradient = cases.weights * direct * (elasticity - (other == label)) * (1 - chances[other])
        fit = models.unshrunk.get(other)
        if fit is None:
            # The first of two levels has the other's regression, mirrored.
            (fit,) = models.unshrunk.values()
            gradient = -gradient
        influence += fit.influence(fit.basis @ gradient)
    # A case with a large weight pulls the mean towards itself, which hides its residual.
    leverage = np.minimum(weight * cases.importance / (weight @ cases.weights), 0.9)
    return mean, influence + direct * leverage / (1 - leverage)


def comparison_of(
    sample: Sample, pair: Pair, means: list[Mean], weights: list[Floats], method: str
) -> Comparison:
    """Return the difference and the ratio of two means. ``weights`` are those of the two arms."""
    cases = sample.cases
    (first, first_influence), (second, second_influence) = means
    unseen = [0.0, 0.0]
    if sample.state:
        first = min(max(first, 0.0), 1.0)
        second = min(max(second, 0.0), 1.0)
        # As in Agresti and Caffo's interval, an arm with no events must not seem certain.
        unseen = [1 / (cases.effective(weight) + 2) ** 2 for weight in weights] or unseen
    crude_means = tuple(
        cases.average(sample.outcome, sample.arms[label])[0] for label in pair if sample.labels
    )
    size = min(map(sample.size_of, pair)) if sample.labels else math.inf
    influence = first_influence - second_influence
    comparison = Comparison(
        contrast=pair,
        difference=cases.figure(first - second, influence, sum(unseen), size),
        crude=crude_means[0] - crude_means[1] if crude_means else math.nan,
        method=method,
        means=(first, second),
        crude_means=crude_means,
    )
    if sample.outcome.min() < 0 or min(first, second, *crude_means) <= 0:
        return comparison
    influence = first_influence / first - second_influence / second
    logs = cases.figure(math.log(first / second), influence, size=size)
    low, high = np.exp(np.clip(logs.interval, -700, 700)).tolist()
    return replace(comparison, ratio=first / second, ratio_interval=(low, high))
