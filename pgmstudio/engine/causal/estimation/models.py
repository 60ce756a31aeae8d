"""The chance of each level of a treatment, and the mean of a target under each, row by row."""

from functools import cached_property

import numpy as np

from pgmstudio.engine.causal.estimation.design import Setting
from pgmstudio.engine.causal.estimation.regression import Regression, logistic, regress
from pgmstudio.engine.causal.estimation.sample import Columns, Sample
from pgmstudio.engine.causal.estimation.terms import (
    basis_of,
    chosen_terms,
    optimism,
    plain_terms,
    shared_terms,
    within,
)
from pgmstudio.engine.core.arrays import Floats, Ints, weighted_counts
from pgmstudio.engine.core.monitor import Monitor

#: Strata are used as they are if each has every level twice, and so many times on average.
_CASES_A_CELL = 4
#: No chance is taken as less than this share of its level's overall chance.
_LEAST_CHANCE = 0.002


class Strata:
    """Shares and means within each combination of the columns, which assume nothing."""

    def __init__(self, sample: Sample, strata: Ints, target: Floats) -> None:
        weights = sample.cases.weights

        def totals(values: Floats) -> Floats:
            return weighted_counts(strata, values)[strata]

        self.chances: dict[Setting, Floats] = {}
        self.means: dict[Setting, Floats] = {}
        #: What makes the squares of the residuals unbiased.
        self.inflation = np.zeros(len(target))
        for label, arm in sample.arms.items():
            self.chances[label] = totals(arm * weights) / totals(weights)
            self.means[label] = totals(arm * weights * target) / totals(arm * weights)
            sizes = totals(arm * sample.cases.counts)
            self.inflation += arm * np.sqrt(sizes / np.maximum(sizes - 1, 1))


class Regressions:
    """Cross-fitted regressions of the treatment and of a target, which share their terms."""

    def __init__(self, sample: Sample, columns: Columns, target: Floats, monitor: Monitor) -> None:
        self._sample = sample
        self._monitor = monitor
        self._width = len(columns.values)
        arms = list(sample.arms.values())
        self._values = np.vstack([columns.values, *arms[1:]])
        terms = shared_terms(columns.values, arms[len(arms) == 2 :], sample.cases, monitor)
        terms += plain_terms(self._values)
        self._terms = chosen_terms(terms, self._values, target, sample.cases, monitor)
        #: What the residuals are multiplied by in a standard error.
        self.inflation = optimism(self._terms, sample.cases)
        self.outcome = regress(basis_of(self._terms, self._values), target, sample.cases)
        #: The terms without the treatment, and their values.
        self.terms = within(self._terms, self._width)
        self.basis = basis_of(self.terms, columns.values)

    def basis_under(self, label: Setting) -> Floats:
        """Return the terms of the target's regression if every row had this level."""
        values = self._values.copy()
        values[self._width :] = [[other == label] for other in list(self._sample.arms)[1:]]
        return basis_of(self._terms, values)

    def propensities(self, shrinks: bool) -> dict[Setting, Regression]:
        """Return the fit of each level against the rest. Of two levels, only the second has one."""
        arms = list(self._sample.arms.items())
        fits = {}
        for label, arm in arms[len(arms) == 2 :]:
            self._monitor.check()
            fits[label] = logistic(self.basis, arm, self._sample.cases, shrinks)
        return fits

    def completed(self, chances: dict[Setting, Floats]) -> dict[Setting, Floats]:
        """Return every level's chances, kept away from 0, from those of the propensities."""
        arms = self._sample.arms
        if len(arms) == 2:
            first, second = arms
            chances = chances | {first: 1 - chances[second]}
        mean = self._sample.cases.mean
        return {key: np.maximum(chances[key], _LEAST_CHANCE * mean(arms[key])) for key in arms}

    @cached_property
    def chances(self) -> dict[Setting, Floats]:
        """The cross-fitted chance of each level in each row."""
        return self.completed({key: fit.held_out for key, fit in self.propensities(True).items()})

    @cached_property
    def unshrunk(self) -> dict[Setting, Regression]:
        """The propensities for weighting alone, which has nothing to make up for shrinkage."""
        return self.propensities(False)

    @cached_property
    def means(self) -> dict[Setting, Floats]:
        """The cross-fitted mean of the target under each level in each row."""
        return {key: self.outcome.predict(self.basis_under(key)) for key in self._sample.arms}


Models = Strata | Regressions


def models_of(sample: Sample, columns: Columns, target: Floats, monitor: Monitor) -> Models:
    """Return the strata of the columns if all are well filled, and otherwise regressions."""
    counts = sample.cases.counts
    strata = columns.strata(max(int(counts.sum()) // (_CASES_A_CELL * len(sample.arms)), 1))
    if strata is not None:
        sizes = [weighted_counts(strata, arm * counts).min() for arm in sample.arms.values()]
        if min(sizes) >= 2 or not strata.any():
            return Strata(sample, strata, target)
    return Regressions(sample, columns, target, monitor)
