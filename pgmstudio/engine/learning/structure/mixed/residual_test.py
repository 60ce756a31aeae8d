"""A test of conditional independence for numbers and labels, from the products of residuals.

It is the generalised covariance measure (Shah and Peters 2020), which holds its level if the
regression of either side on the given variables is good. The learner's test is quicker, but its few
additive terms leave enough of a curve or an interaction behind to reject a true graph.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.learning.structure.mixed.normal_scores import HEAVY_TIE, normal_scores

#: Curves are flat beyond this normal score, so that no far row decides a test.
_FAR = 3.0
#: Of a variable's labels, the commonest are tested, and many more are allowed for when it is given.
_TESTED_LABELS = 6
_GIVEN_LABELS = 200
_MOST_INTERACTIONS = 48
_MOST_CURVE_TERMS = 60
_ROWS_PER_INTERACTION = 15
_ROWS_PER_TERM = 3
#: If less than this share of both variances is left, it is mostly the regressions' own error.
_LEAST_RESIDUAL = 0.01
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Terms:
    """A column as the terms of a regression, the smoothest or the commonest first."""

    #: (terms, rows), with NaN in a blank row.
    values: Floats
    is_number: bool


def column_terms(cells: Floats, is_number: bool) -> Terms:
    """Return the terms of a column of numbers, or of the codes of labels. A blank is NaN."""
    is_known = ~np.isnan(cells)
    values, value_of, counts = np.unique(cells[is_known], return_inverse=True, return_counts=True)
    shares = counts / counts.sum()
    is_number = is_number and len(values) > 2
    if is_number:
        basis = _curves(values, shares, len(value_of))
    else:
        commonest = np.argsort(-shares, kind="stable")[: min(len(values) - 1, _GIVEN_LABELS)]
        basis = (commonest[:, None] == np.arange(len(values))) - shares[commonest, None]
    terms = np.full((len(basis), len(cells)), np.nan)
    terms[:, is_known] = basis[:, value_of]
    return Terms(terms, is_number)


def _curves(values: Floats, shares: Floats, rows: int) -> Floats:
    """Return the normal score, its square and ever faster cosines, shape (terms, values)."""
    scores = normal_scores(values, shares, rows)
    near = scores.clip(-_FAR, _FAR)
    angles = np.pi * (near - near[0]) / np.ptp(near)
    ties = [np.arange(len(values)) == tie for tie in np.flatnonzero(shares > HEAVY_TIE)]
    cosines = [np.cos(k * angles) for k in range(3, max(6, round(rows ** (1 / 3))))]
    curves = np.array([scores, near**2, *ties, *cosines])[: len(values) - 1]
    return np.asarray(curves - (curves @ shares)[:, None])


def residual_test(
    x: Terms, y: Terms, given: Sequence[Terms], weights: Floats, design_effect: float = 1.0
) -> tuple[float, float] | None:
    """Return the p-value and the bits shared, or ``None`` if too few rows are complete.

    The bits are those of normal variables with the residuals' first canonical correlation.
    """
    if not len(x.values) or not len(y.values):
        return None
    given = [terms for terms in given if len(terms.values)]
    is_complete = ~np.isnan(sum(terms.values[0] for terms in (x, y, *given)) + weights)
    rows = slice(None) if is_complete.all() else np.flatnonzero(is_complete)
    weights = weights[rows]
    sides = [terms.values[: 1 if terms.is_number else _TESTED_LABELS, rows] for terms in (x, y)]
    design = _design([Terms(z.values[:, rows], z.is_number) for z in given], len(weights))
    if min(len(weights), weights.sum()) < _ROWS_PER_TERM * (len(design) + 2):
        return None

    regression = _Regression(design, weights)
    residuals = [regression.residuals(side) for side in sides]
    left = [r[0].var() / (side[0].var() or 1) for r, side in zip(residuals, sides, strict=True)]
    if max(left) < _LEAST_RESIDUAL:
        return 1.0, 0.0
    # Two variables that are curved functions of sums of the given ones share what a sum leaves.
    a, b = (_bounded(side[0] - r[0]) for side, r in zip(sides, residuals, strict=True))
    powers = [a * a, a * a * a, b * b, b * b * b, a * b] if len(given) > 1 else []
    firsts = np.array([r[0] for r in residuals]) * weights
    steps = [_steps(z.values[0, rows], firsts) for z in given if z.is_number]
    indices = np.vstack([design[:0], *powers, *steps])
    second_stage = _Regression(regression.residuals(indices), weights)
    tested = []
    for terms, side in zip((x, y), residuals, strict=True):
        if terms.is_number:
            score = _bounded(side[0])
            curves = np.array([score * score, np.sin(2 * score)])
            side = np.vstack([side, regression.residuals(curves)])
        tested.append(_orthonormal(second_stage.residuals(side), weights))
    first, second = tested
    if not len(first) or not len(second):
        return 1.0, 0.0

    usable = (1 - (len(design) + len(indices)) / weights.sum()) / design_effect
    # Most dependence shows in the first terms, where the others would only dilute it.
    p_value = _p_value(first, second, weights, usable)
    if len(first) * len(second) > 1:
        p_value = 2 * min(p_value, _p_value(first[:1], second[:1], weights, usable))
    correlation = np.linalg.norm((first * weights) @ second.T / weights.sum(), 2)
    bits = -np.log2(max(1 - correlation**2, _ROUNDING)) / 2
    return min(p_value, 1.0), float(bits)


def _design(given: Sequence[Terms], rows: int) -> Floats:
    """Return a constant, each variable's terms and the first products of pairs: (terms, rows)."""
    numbers = sum(terms.is_number for terms in given)
    curves = max(2, min(_MOST_CURVE_TERMS, rows // 10) // max(numbers, 1))
    design = [np.ones((1, rows))]
    design += [terms.values[:curves] if terms.is_number else terms.values for terms in given]
    pairs = math.comb(len(given), 2)
    if pairs:
        depth = math.isqrt(min(_MOST_INTERACTIONS, rows // _ROWS_PER_INTERACTION) // pairs)
        for a, b in combinations(given if depth else (), 2):
            products = a.values[:depth, None] * b.values[:depth]
            design.append(products.reshape(len(products) * products.shape[1], rows))
    return np.vstack(design)


def _steps(scores: Floats, residuals: Floats) -> Floats:
    """Return a step in the scores for each row of residuals, where their running sum peaks.

    A smooth curve through a threshold is too high just before it, and too low just after.
    """
    order = np.argsort(scores, kind="stable")
    peaks = order[np.abs(residuals[:, order].cumsum(axis=1)).argmax(axis=1)]
    return np.asarray(scores > scores[peaks, None], np.float64)


class _Regression:
    """Weighted least squares on terms that may repeat each other. Arrays are (terms, rows)."""

    def __init__(self, design: Floats, weights: Floats) -> None:
        self._design = design
        self._weighted = design * weights
        ridge = _ROUNDING * weights.sum() * np.eye(len(design))
        self._inverse = np.linalg.inv(self._weighted @ design.T + ridge)

    def residuals(self, outcomes: Floats) -> Floats:
        return np.asarray(outcomes - (outcomes @ self._weighted.T @ self._inverse) @ self._design)


def _bounded(values: Floats) -> Floats:
    return np.asarray(((values - values.mean()) / (values.std() + _ROUNDING)).clip(-_FAR, _FAR))


def _orthonormal(terms: Floats, weights: Floats) -> Floats:
    """Return the terms uncorrelated and with variance 1, in order, without those that vanish."""
    shares = weights / weights.sum()
    kept: list[Floats] = []
    for term in terms:
        for earlier in kept:
            term = term - (term * earlier) @ shares * earlier
        variance = (term * term) @ shares
        if variance > _ROUNDING:
            kept.append(term / math.sqrt(variance))
    return np.array(kept)


def _p_value(first: Floats, second: Floats, weights: Floats, usable: float) -> float:
    """Test that all products of the two sides have mean 0. ``usable`` scales the evidence."""
    products = (first[:, None] * second).reshape(-1, len(weights))
    sums = products @ weights
    # The products' own spread allows for uneven noise, but is too small where rare values have not
    # happened to meet. The spread that even noise would give covers that case.
    covariance = (products * weights) @ products.T + _ROUNDING * np.eye(len(sums))
    statistic = min(sums @ np.linalg.solve(covariance, sums), sums @ sums / weights.sum())
    return float(chdtrc(len(sums), statistic * usable))
