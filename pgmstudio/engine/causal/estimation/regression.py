"""Linear and logistic regression, which predict each row from a fit that left that row out.

This is cross-fitting with a fold for each case, by one Newton step from the whole fit. The step is
exact for a linear regression. A basis has shape (terms, rows), and its first term is constant.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from pgmstudio.engine.causal.estimation.cases import Cases
from pgmstudio.engine.core.arrays import Floats, grouped

#: The ridge of a linear regression only makes equal terms harmless.
_LINEAR_RIDGE = 1e-4
#: That of a logistic one is learned within these bounds, so that it cannot separate the classes.
_LOGISTIC_RIDGES = (0.05, 5.0)
_MOST_STEPS = 30
#: Newton's method stops when a step gains less log likelihood than this.
_SMALL_GAIN = 1e-3
#: Units are left out in at most this many folds.
_FOLDS = 50


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted regression."""

    basis: Floats
    target: Floats
    cases: Cases
    is_logistic: bool
    coefficients: Floats
    #: The second derivatives of the penalised loss, shape (terms, terms).
    curvature: Floats

    def response(self, index: Floats) -> Floats:
        """Return the mean at each value of the linear predictor."""
        return np.asarray(expit(index)) if self.is_logistic else index

    def slopes(self, means: Floats) -> Floats:
        """Return the derivative of each mean by its linear predictor."""
        return means * (1 - means) if self.is_logistic else np.ones_like(means)

    @cached_property
    def fitted(self) -> Floats:
        """The mean of each row, by the fit to all rows."""
        return self.response(self.coefficients @ self.basis)

    @cached_property
    def held_out(self) -> Floats:
        """The mean of each row, by the fit that left it out."""
        return self.predict(self.basis)

    def predict(self, basis: Floats) -> Floats:
        """Return each row's mean with other values of its terms, by the fit that left it out."""
        return self.response(self.coefficients @ basis - np.einsum("tr,tr->r", basis, self._shifts))

    def influence(self, gradient: Floats) -> Floats:
        """Return the influence of a function of the coefficients that has this gradient."""
        direction = np.linalg.solve(self.curvature, gradient)
        return np.asarray(direction @ self.basis * (self.target - self.held_out))

    @cached_property
    def _shifts(self) -> Floats:
        """What the coefficients lose when each row is left out, shape (terms, rows)."""
        cases = self.cases
        slopes = self.slopes(self.fitted)
        residuals = self.target - self.fitted
        if cases.units is None or not cases.holds_out_units:
            shifts: Floats = np.linalg.inv(self.curvature) @ self.basis
            leverage = np.einsum("tr,tr->r", shifts, self.basis) * slopes * cases.importance
            shifts *= residuals * cases.importance / np.maximum(1 - leverage, 1e-12)
            return shifts
        shifts = np.empty_like(self.basis)
        folds = min(_FOLDS, int(cases.independent))
        starts, members = grouped(cases.unit_codes % folds, folds)
        for rows in np.split(members, starts[1:-1]):
            part = self.basis[:, rows] * cases.weights[rows]
            rest = self.curvature - (part * slopes[rows]) @ self.basis[:, rows].T
            shifts[:, rows] = np.linalg.solve(rest, part @ residuals[rows])[:, None]
        return shifts


def is_binary(values: Floats) -> bool:
    """Return whether the values are all 0 or 1."""
    return bool(((values == 0) | (values == 1)).all())


def gram(basis: Floats, weights: Floats) -> Floats:
    """Return the weighted sums of products of the terms."""
    scaled = basis * np.sqrt(weights)
    return np.asarray(scaled @ scaled.T)


def linear(basis: Floats, target: Floats, cases: Cases) -> Regression:
    """Return the least squares fit."""
    curvature = gram(basis, cases.weights)
    ridge = np.full(len(basis), max(_LINEAR_RIDGE, 1e-11 * curvature[0, 0]))
    curvature += np.diag(ridge)
    # The ridge must not pull a large mean towards 0.
    mean = cases.mean(target)
    sums = basis @ (cases.weights * (target - mean))
    coefficients = np.linalg.solve(curvature, sums).astype(np.float64)
    coefficients[0] += mean
    return Regression(basis, target, cases, False, coefficients, curvature)


def logistic(basis: Floats, target: Floats, cases: Cases, shrinks: bool = True) -> Regression:
    """Return a logistic fit. If it shrinks, MacKay's rule learns its ridge along the way."""
    weights = cases.weights
    share = (target @ weights + 0.5) / (weights.sum() + 1)
    coefficients = np.zeros(len(basis))
    coefficients[0] = np.log(share / (1 - share))
    ridge = np.full(len(basis), 1.0 if shrinks else _LOGISTIC_RIDGES[0])
    ridge[0] = _LINEAR_RIDGE

    def loss(point: Floats) -> float:
        index = point @ basis
        return float((np.logaddexp(0, index) - target * index) @ weights + ridge @ point**2 / 2)

    for _ in range(_MOST_STEPS):
        means = expit(coefficients @ basis)
        curvature = gram(basis, weights * means * (1 - means)) + np.diag(ridge)
        inverse = np.linalg.inv(curvature)
        gradient = basis @ (weights * (target - means)) - ridge * coefficients
        step = inverse @ gradient
        if step @ gradient < _SMALL_GAIN:
            coefficients += step
            break
        before = loss(coefficients)
        while loss(coefficients + step) > before:
            step /= 2
        coefficients += step
        freedom = (1 - ridge * inverse.diagonal())[1:].sum()
        size = coefficients[1:] @ coefficients[1:] + 1e-12
        ridge[1:] = np.clip(shrinks * freedom / size, *_LOGISTIC_RIDGES)
    return Regression(basis, target, cases, True, coefficients, curvature)


def regress(basis: Floats, target: Floats, cases: Cases) -> Regression:
    """Return a logistic fit to zeros and ones, and a linear one to any other numbers."""
    return (logistic if is_binary(target) else linear)(basis, target, cases)
