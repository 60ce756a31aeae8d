"""Overlap, balance, and how strong a hidden confounder would have to be."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pgmstudio.engine.causal.estimation.design import Setting
from pgmstudio.engine.causal.estimation.regression import gram
from pgmstudio.engine.causal.estimation.result import (
    Balance,
    Comparison,
    Overlap,
    Sensitivity,
    Strength,
)
from pgmstudio.engine.causal.estimation.sample import Sample
from pgmstudio.engine.causal.estimation.terms import Term, basis_of, plain_terms
from pgmstudio.engine.core.arrays import Floats

_BINS = 20
#: A chance below this share of its level's overall chance is next to none.
_NO_CHANCE = 0.05
#: The log of the risk ratio that a standardised difference of 1 is taken for (VanderWeele 2017).
_LOG_RATIO = 0.91


def overlap(
    sample: Sample,
    pair: tuple[Setting, Setting],
    chances: Mapping[Setting, Floats],
    weights: Sequence[Floats],
    is_poor: bool,
) -> Overlap:
    """Return the overlap of two arms, which have these weights."""
    cases = sample.cases
    arms = [sample.arms[label] for label in pair]
    scores = chances[pair[0]] / (chances[pair[0]] + chances[pair[1]])
    edges = np.linspace(0, min(math.ceil(scores.max() * 10) / 10, 1), _BINS + 1)
    sizes = np.array([np.histogram(scores, edges, weights=arm * cases.weights)[0] for arm in arms])
    lacks = [chances[label] < _NO_CHANCE * cases.mean(sample.arms[label]) for label in pair]
    return Overlap(
        edges,
        sizes / sizes.sum(axis=1, keepdims=True),
        (float(arms[0] @ cases.counts), float(arms[1] @ cases.counts)),
        (cases.effective(weights[0]), cases.effective(weights[1])),
        cases.mean((lacks[0] | lacks[1]).astype(np.float64)),
        is_poor,
    )


def balance(
    sample: Sample, pair: tuple[Setting, Setting], weights: Sequence[Floats]
) -> tuple[Balance, ...]:
    """Return each covariate's standardised difference, without these weights and with them."""
    shares = np.array([*(sample.arms[label] for label in pair), *weights]) * sample.cases.weights
    shares /= shares.sum(axis=1, keepdims=True)
    balances = []
    for name, x in zip(sample.covariates.names, sample.covariates.values, strict=True):
        if x.min() < x.max():
            x = (x - x.mean()) / x.std()
            means = shares @ x
            spread = math.sqrt(max(np.mean(shares[:2] @ x**2 - means[:2] ** 2), 1e-6))
            # Without rounding, exact balance would show as 1e-16.
            before, after = (((means[::2] - means[1::2]) / spread).round(12) + 0.0).tolist()
            balances.append(Balance(name, before, after))
    return tuple(balances)


def sensitivity(
    sample: Sample, comparison: Comparison, terms: Sequence[Term] | None
) -> Sensitivity | None:
    """Return the E-values and the robustness values, or None if nothing is left to explain.

    The latter belong to a linear regression on the covariates' ``terms``.
    """
    values = sample.covariates.values
    terms = terms or plain_terms(values)
    weights = sample.cases.weights
    treatment = sample.treatment
    if sample.labels and comparison.contrast:
        treatment = sample.arms[comparison.contrast[0]]
        weights = weights * (treatment + sample.arms[comparison.contrast[1]])
    both = np.array([treatment, sample.outcome])
    both -= (both @ weights / weights.sum())[:, None]
    moments = gram(np.vstack([basis_of(terms, values), both]), weights / weights.sum())
    inverse = np.linalg.inv(moments[:-2, :-2] + 1e-9 * np.eye(len(terms)))
    slopes = inverse @ moments[:-2, -2:]
    left = moments[-2:, -2:] - moments[-2:, :-2] @ slopes
    noise = _noise(left)
    if min(noise / np.maximum(moments.diagonal()[-2:], 1e-300)) < 1e-7:
        return None

    strengths = []
    owners = sample.covariates.owners
    for owner in dict.fromkeys(owners):
        dropped = [
            i for i, term in enumerate(terms) if any(owners[f.column] == owner for f in term)
        ]
        lost = slopes[dropped].T @ np.linalg.solve(
            inverse[np.ix_(dropped, dropped)], slopes[dropped]
        )
        strengths.append(Strength(owner, *np.maximum(1 - noise / _noise(left + lost), 0).tolist()))
    strongest = max(
        strengths, key=lambda s: s.outcome * s.treatment / (1 - s.treatment), default=None
    )

    sizes = np.array([abs(comparison.estimate), _from_zero(comparison.interval)])
    # The E-value of a slope is that of one standard deviation of the dose.
    step = 1.0 if comparison.contrast else math.sqrt(moments[-2, -2])
    logs = _LOG_RATIO * sizes * step / math.sqrt(moments[-1, -1])
    if sample.state and comparison.ratio and comparison.ratio_interval:
        logs = np.array(
            [abs(math.log(comparison.ratio)), _from_zero(np.log(comparison.ratio_interval))]
        )
    ratios = np.exp(np.minimum(logs, 300))
    e_values = ratios + np.sqrt(ratios * (ratios - 1))
    if comparison.contrast and not sample.labels:
        sizes /= abs(float(comparison.contrast[0]) - float(comparison.contrast[1]))
    squares = sizes**2 * noise[0] / noise[1]
    robustness = (np.sqrt(squares**2 + 4 * squares) - squares) / 2
    return Sensitivity(
        e_values[0].item(),
        e_values[1].item(),
        robustness[0].item(),
        robustness[1].item(),
        strongest,
    )


def _noise(left: Floats) -> Floats:
    """Return the treatment's variance, and the outcome's given it, from their covariances."""
    return np.array([left[0, 0], left[1, 1] - left[0, 1] ** 2 / max(left[0, 0], 1e-300)])


def _from_zero(interval: Sequence[float] | Floats) -> float:
    """Return the distance from 0 to an interval."""
    return float(max(interval[0], -interval[1], 0))
