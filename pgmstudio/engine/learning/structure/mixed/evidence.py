"""The default tests of independence, and a quick way to try every subset of some columns."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import chdtrc

from pgmstudio.engine.core.arrays import Flags, Floats
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.structure.mixed.families import affordable_rows
from pgmstudio.engine.learning.structure.mixed.independence import mixed_p_value
from pgmstudio.engine.learning.structure.mixed.moments import CONSTANT
from pgmstudio.engine.learning.structure.mixed.residual_test import (
    Terms,
    column_terms,
    residual_test,
)
from pgmstudio.engine.learning.structure.problem import Problem, parents_in_mask

#: The screening of subsets takes at most so many features of a variable.
_SCREENED_TERMS = 4
#: So many of the best subsets get the full test.
_TESTED_SETS = 2
#: What each member of a subset costs it in the ranking, on the scale of chi-squared.
_MEMBER_COST = 1.0
_TINY = 1e-12
#: The level at which the relation of two columns counts as curved.
_CURVE_LEVEL = 1e-6
#: The squares of two normal scores may be correlated by so many standard errors more or less than
#: a straight relation makes them.
_SPREAD_ERRORS = 6.0
#: A curve with more terms than this is a wave.
_SLOW_TERMS = 3
#: The terms of so many columns are kept for the test on residuals.
_KEPT_COLUMNS = 32


class TableEvidence:
    """Tests on an encoded problem, each of which is made once."""

    def __init__(self, problem: Problem, monitor: Monitor) -> None:
        self._problem = problem
        self._monitor = monitor
        self._p_values: dict[tuple[int, int, frozenset[int]], float] = {}
        self._careful_p_value = lru_cache(maxsize=None)(self._residual_p_value)
        self._terms = lru_cache(_KEPT_COLUMNS)(self._column_terms)
        #: The number of independent rows that a typical pair of columns is worth.
        self.rows = problem.total_weight / float(np.median(problem.design_effects))

    def p_value(self, a: int, b: int, given: frozenset[int]) -> float:
        """Test whether the two are independent given the others."""
        key = (min(a, b), max(a, b), given)
        if key not in self._p_values:
            self._monitor.check()
            self._p_values[key] = mixed_p_value(self._problem, key[0], key[1], sorted(given))
        return self._p_values[key]

    def careful_p_value(self, a: int, b: int, given: frozenset[int]) -> float:
        """Test as :meth:`p_value` does, but on residuals where curves or products may mislead it.

        That takes many times as long, so it is for the tests that decide something.
        """
        if self.may_mislead(a, b, given):
            p_value = self._careful_p_value(min(a, b), max(a, b), given)
            if p_value is not None:
                return p_value
        return self.p_value(a, b, given)

    def may_mislead(self, a: int, b: int, given: frozenset[int]) -> bool:
        """Return whether there is a number among these, and ``a`` or ``b`` a curved relation."""
        members = [a, b, *given]
        has_number = self._problem.moments.graded[members].any()
        return bool(has_number and self._is_curved[[a, b]][:, members].any())

    @cached_property
    def _is_curved(self) -> Flags:
        """Shape (variables, variables): whether two are related otherwise than normal scores are.

        A product shows as a change of spread. Any relation of a label counts as curved.
        """
        problem = self._problem
        moments = problem.moments
        counts = np.diff(moments.start)
        firsts = moments.start[:-1].clip(max=len(moments.products) - 1)
        rows = moments.rows / np.minimum.outer(problem.design_effects, problem.design_effects)
        is_curved = np.zeros((problem.size, problem.size), np.bool_)
        for v in np.flatnonzero(counts).tolist():
            is_number = problem.encodings[v].is_normal
            curves = moments.products[firsts[v] + is_number : moments.start[v + 1], firsts]
            statistics = rows[v] * np.square(curves / moments.rows).sum(axis=0)
            is_curved[v] = chdtrc(max(len(curves), 1), statistics) < _CURVE_LEVEL
        numbers = np.flatnonzero(moments.graded & (counts > 1))
        pairs = np.ix_(numbers, numbers)
        straight, squares = (
            moments.products[np.ix_(features, features)] / moments.rows
            for features in (firsts[numbers], firsts[numbers] + 1)
        )
        is_curved[pairs] |= abs(squares - straight**2) * np.sqrt(rows[pairs]) > _SPREAD_ERRORS
        np.fill_diagonal(is_curved, False)
        return is_curved | is_curved.T

    @cached_property
    def _sample(self) -> Problem:
        return affordable_rows(self._problem)

    def _column_terms(self, v: int) -> Terms:
        sample = self._sample
        encoding = sample.encodings[v]
        codes = sample.codes[v]
        cells = encoding.scores[codes] + sample.offsets[v] if encoding.is_number else codes
        return column_terms(
            np.where(codes < 0, np.nan, cells), bool(self._problem.moments.graded[v])
        )

    def _curve_terms(self, v: int, other: int) -> Terms:
        """Return the terms of the curve in ``v`` that the other's score follows."""
        moments = self._problem.moments
        features = moments.features_of([v], [int(moments.quick_terms[v, other])])
        slopes = moments.products[features, moments.start[other]]
        curve = moments.encodings[v].basis[:, : len(features)] @ slopes
        codes = self._sample.codes[v]
        return column_terms(np.where(codes < 0, np.nan, curve[codes]), True)

    def _residual_p_value(self, a: int, b: int, given: frozenset[int]) -> float | None:
        self._monitor.check()
        moments = self._problem.moments
        # The test looks for slow curves only, so a wave is straightened out for it.
        sides = [(self._terms(a), self._terms(b))]
        sides += [
            (self._curve_terms(v, other), self._terms(other))
            for v, other in ((a, b), (b, a))
            if moments.graded[v] and moments.quick_terms[v, other] > _SLOW_TERMS
        ]
        others = [self._terms(v) for v in sorted(given)]
        effect = float(self._problem.design_effects[[a, b]].min())
        tests = [residual_test(x, y, others, self._sample.weights, effect) for x, y in sides]
        # Without bits, the rows were too few or nothing was left to test, as among close copies.
        p_values = [p_value for p_value, bits in filter(None, tests) if bits]
        return min(1.0, len(p_values) * min(p_values)) if p_values else None

    def promising_sets(self, a: int, b: int, among: Sequence[int]) -> list[frozenset[int]]:
        """Return the subsets that leave least dependence between the two, by Wilks' lambda."""
        problem = self._problem
        moments = problem.moments
        terms = [problem.encodings[v].terms for v in among]
        terms += [int(moments.quick_terms[a, b]), int(moments.quick_terms[b, a])]
        terms = [min(count, _SCREENED_TERMS) for count in terms]
        features = moments.features_of([*among, a, b], terms)
        means = moments.products[CONSTANT, features] / moments.rows
        covariances = moments.between(a, features, features) / moments.rows - np.outer(means, means)
        # Each variable doubles the stack, into the covariances without it and given it.
        stack = covariances[:, :, None]
        for count in terms[:-2]:
            stack = np.concatenate([stack[count:, count:], _eliminated(stack, count)], axis=2)
        split = terms[-2]
        alone = _log_determinants(stack[split:, split:])
        gains = alone - _log_determinants(_eliminated(stack, split))
        rows = moments.rows / problem.design_effects[[a, b]].min()
        sizes = np.bitwise_count(np.arange(len(gains)))
        costs = rows * gains + _MEMBER_COST * sizes
        costs = costs.round(6)
        sets = []
        for _ in range(min(_TESTED_SETS, len(costs))):
            mask = int(costs.argmin())
            costs[mask] = np.inf
            sets.append(parents_in_mask(among, mask))
        return sets


def _eliminated(stack: Floats, count: int) -> Floats:
    """Return the covariances given the first so many features, shape (features, features, sets)."""
    for _ in range(count):
        stack = stack[1:, 1:] - stack[1:, :1] / stack[:1, :1].clip(_TINY) * stack[:1, 1:]
    return stack


def _log_determinants(stack: Floats) -> Floats:
    logs = np.zeros(stack.shape[2])
    while len(stack):
        logs += np.log(stack[0, 0].clip(_TINY))
        stack = _eliminated(stack, 1)
    return logs
