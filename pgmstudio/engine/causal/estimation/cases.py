"""How much each row counts, which rows belong together, and the intervals that follow.

An estimate's influence has a number for each row, such that its error is about their sum under
the rows' weights.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from pgmstudio.engine.causal.estimation.result import Figure
from pgmstudio.engine.core.arrays import Flags, Floats, Ints, weighted_counts

#: However much a few rows dominate a variance, it has this many degrees of freedom.
_LEAST_FREEDOM = 4


@dataclass(frozen=True, eq=False)
class Cases:
    """The weights and the units of some rows. Each array has shape (rows,)."""

    #: How many separate cases each row stands for.
    counts: Floats
    #: How much each of those cases weighs.
    importance: Floats
    #: The subject or the stretch of time of each row, or None if the rows are independent.
    units: Ints | None = None
    #: Whether a unit can be predicted from the others, which it cannot if it is adjusted for.
    holds_out_units: bool = True
    level: float = 0.95
    seed: int = 0

    @cached_property
    def weights(self) -> Floats:
        """The whole weight of each row."""
        return self.counts * self.importance

    @cached_property
    def unit_codes(self) -> Ints:
        """Each row's unit, counted from 0 without gaps."""
        if self.units is None:
            return np.arange(len(self.counts))
        return np.unique(self.units, return_inverse=True)[1]

    @property
    def independent(self) -> float:
        """The number of independent cases or units."""
        return float(self.counts.sum() if self.units is None else self.unit_codes.max() + 1)

    def take(self, rows: Ints | Flags) -> "Cases":
        """Return the cases of these rows."""
        units = None if self.units is None else self.units[rows]
        return replace(
            self, counts=self.counts[rows], importance=self.importance[rows], units=units
        )

    def some(self, most: int) -> Ints:
        """Return all the rows, or a random ``most`` of them."""
        rows = np.arange(len(self.counts))
        if len(rows) <= most:
            return rows
        return np.sort(np.random.default_rng(self.seed).choice(rows, most, replace=False))

    def mean(self, values: Floats) -> float:
        """Return the weighted mean."""
        return float(values @ self.weights / self.weights.sum())

    def average(self, values: Floats, tilt: Floats) -> tuple[float, Floats]:
        """Return the mean under further weights, and its influence."""
        shares = tilt / (tilt @ self.weights)
        mean = float((shares * values) @ self.weights)
        return mean, shares * (values - mean)

    def effective(self, tilt: Floats) -> float:
        """Return Kish's number of equally weighted cases that further weights leave."""
        return float((tilt @ self.weights) ** 2 / ((tilt * self.importance) ** 2 @ self.counts))

    def parts(self, influence: Floats) -> tuple[Floats, Floats]:
        """Return the independent parts of an error, and how often each occurs."""
        if self.units is None:
            return influence * self.importance, self.counts
        sums = weighted_counts(self.unit_codes, influence * self.weights)
        return sums, np.full(len(sums), len(sums) / max(len(sums) - 1, 1))

    def figure(
        self, estimate: float, influence: Floats, more_variance: float = 0.0, size: float = math.inf
    ) -> Figure:
        """Return an estimate with its sandwich standard error and its interval.

        ``more_variance`` only widens the interval. ``size`` is the number of independent cases or
        units in the smallest part of the rows that the estimate rests on.
        """
        parts, counts = self.parts(influence)
        variance = float(parts**2 @ counts)
        freedom = max(min(self.independent, size) - 1, 1)
        if variance > 0 and self.units is None:
            # Satterthwaite's rule: a variance that rests on a few rows is itself uncertain.
            evenness = 3 / float((parts**2 / variance) ** 2 @ counts)
            freedom = min(freedom, max(evenness, _LEAST_FREEDOM))
        critical = float(special.stdtrit(freedom, (1 + self.level) / 2))
        reach = critical * math.sqrt(variance + more_variance)
        return Figure(estimate, math.sqrt(variance), (estimate - reach, estimate + reach))
