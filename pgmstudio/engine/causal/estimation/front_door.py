"""The effect of a treatment that acts only through measured mediators."""

from dataclasses import replace

import numpy as np

from pgmstudio.engine.causal.estimation.dose import crude_slope, share_left, slope, unit_step
from pgmstudio.engine.causal.estimation.levels import comparison_of
from pgmstudio.engine.causal.estimation.models import models_of
from pgmstudio.engine.causal.estimation.regression import linear
from pgmstudio.engine.causal.estimation.result import Comparison
from pgmstudio.engine.causal.estimation.sample import Sample
from pgmstudio.engine.causal.estimation.terms import basis_of, shared_terms
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor

#: The treatment settles the mediators if they leave less than this share of the doubt about it.
_NONE_LEFT = 0.02
_LITTLE_LEFT = 0.25


def front_door(sample: Sample, monitor: Monitor) -> list[Comparison]:
    """Return a comparison for each contrast, by Fulcher and others' (2020) efficient estimate.

    Bayes' rule turns its ratio of the mediators' densities into chances of the treatment, so that
    the mediators may be any mix of labels and numbers.
    """
    if not sample.labels:
        return [_per_unit(sample, monitor)]
    cases = sample.cases
    arms = sample.arms
    after = models_of(sample, sample.covariates.joined(sample.mediators), sample.outcome, monitor)
    # passed[t].means[a] is the mean outcome at level t, with the mediators that level a brings.
    passed = {key: models_of(sample, sample.covariates, after.means[key], monitor) for key in arms}
    before = next(iter(passed.values()))
    notes = _overlap_notes(
        sample,
        sum(cases.mean(chance * (1 - chance)) for chance in after.chances.values())
        / sum(cases.mean(chance * (1 - chance)) for chance in before.chances.values()),
    )
    zeros = np.zeros(len(sample.rows))
    residuals = sample.outcome - sum((arms[key] * after.means[key] for key in arms), zeros)
    own_odds = sum((arms[key] * before.chances[key] / after.chances[key] for key in arms), zeros)
    mixed = sum((before.chances[key] * after.means[key] for key in arms), zeros)

    means = {}
    weights = {}
    for label in {label for pair in sample.contrasts for label in pair}:
        weights[label] = own_odds * after.chances[label] / before.chances[label]
        predicted = sum((arms[key] * passed[key].means[label] for key in arms), zeros)
        expected = sum((before.chances[key] * passed[key].means[label] for key in arms), zeros)
        plain, influence = cases.average(predicted, zeros + 1)
        first, of_outcome = cases.average(residuals, weights[label])
        second, of_mediators = cases.average(mixed - expected, arms[label] / before.chances[label])
        influence += of_outcome * after.inflation + of_mediators * before.inflation
        means[label] = (plain + first + second, influence)
    comparisons = [
        comparison_of(sample, (a, b), [means[a], means[b]], [weights[a], weights[b]], "front-door")
        for a, b in sample.contrasts
    ]
    return [replace(comparison, notes=notes) for comparison in comparisons]


def _overlap_notes(sample: Sample, left: float) -> tuple[str, ...]:
    """Return what is to be said if the mediators leave this share of the treatment's variance."""
    names = f"{sample.design.treatment} and {listing(sample.design.mediators)}"
    if left < _NONE_LEFT:
        raise StudioError(
            f"{names} all but always go together, so the table cannot tell their effects apart."
        )
    if left < _LITTLE_LEFT and sample.labels:
        return (f"{names} seldom part, so the estimate rests on the few cases where they do.",)
    return ()


def _per_unit(sample: Sample, monitor: Monitor) -> Comparison:
    """Return the sum over mediators of the slope into each times the slope out of it."""
    cases = sample.cases
    covariates = sample.covariates.values
    targets = [sample.treatment, *sample.mediators.values, sample.outcome]
    basis = basis_of(shared_terms(covariates, targets, cases, monitor), covariates)
    fits = [linear(basis, target, cases) for target in targets]
    share_left(fits[0], sample.design.treatment)
    dose, *mediators, outcome = [fit.target - fit.held_out for fit in fits]
    scales = np.array([values.std() or 1.0 for values in (dose, *mediators)])
    scaled = np.vstack([np.ones(len(dose)), np.array([dose, *mediators]) / scales[:, None]])
    for name, mediator in zip(sample.mediators.owners, mediators, strict=True):
        share_left(linear(scaled[:2], mediator, cases), name)
    onward = linear(scaled, outcome, cases)
    inward = [slope(dose, mediator, cases) for mediator in scaled[2:]]
    gradient = np.array([0, 0, *(estimate for estimate, _ in inward)])
    influence = onward.influence(gradient)
    for coefficient, (_, more) in zip(onward.coefficients[2:], inward, strict=True):
        influence += coefficient * more
    step = unit_step(sample)
    return Comparison(
        contrast=sample.contrasts[-1] if sample.contrasts else None,
        difference=cases.figure(step * float(gradient @ onward.coefficients), step * influence),
        crude=step * crude_slope(sample, sample.treatment),
        method="front-door",
        notes=("With a numeric treatment, the front-door estimate takes each step as a line.",),
    )
