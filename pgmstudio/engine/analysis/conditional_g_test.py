"""A G-test of conditional independence that keeps its level when counts are sparse."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, xlogy

from pgmstudio.engine.analysis.information import mutual_information
from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.dataset.counts import family_counts
from pgmstudio.engine.learning.dataset.dataset import Dataset
from pgmstudio.engine.learning.independence_tests import contingency_p_value

#: The chi-squared law is used if every cell expects at least this many cases.
_LEAST_EXPECTED = 5
#: numpy draws hypergeometric numbers from fewer items than this.
_MOST_CASES = 10**9
_DRAWS_PER_BATCH = 100
_MOST_BATCHES = 20
#: Drawing stops once this many tables are as extreme as the data (Besag and Clifford 1991).
_ENOUGH_EXTREME = 10
#: It also stops once the p-value is plainly below any level.
_PLAINLY_SMALL = 1e-12
_ROUNDING = 1e-7


def g_test(
    data: Dataset,
    names: Sequence[str],
    design_effect: float,
    random: np.random.Generator,
    monitor: Monitor,
) -> tuple[float, float]:
    """Return the p-value and the bits shared, for the first two variables given the others."""
    x, y, *given = (data.index[name] for name in names)
    # The axes are (the given variables' combinations, x, y).
    counts = family_counts(data, y, [*given, x]).reshape(-1, *data.cards[[x, y]])
    p_value = conditional_p_value(counts, random, monitor)
    if design_effect > 1:
        p_value = max(p_value, contingency_p_value(counts / design_effect, "g"))
    return p_value, mutual_information(counts / (counts.sum() or 1), [1], [2], [0])


def conditional_p_value(counts: Floats, random: np.random.Generator, monitor: Monitor) -> float:
    """Return the p-value for two variables being independent within every stratum.

    ``counts`` has shape (strata, states of one, states of the other). If they are sparse, G is
    compared with that of random tables with the same margins, as in a permutation test.
    """
    from scipy.stats import pearson3, skew

    tables = _informative(np.rint(counts).astype(np.int64))
    rows = tables.sum(axis=2)
    columns = tables.sum(axis=1)
    totals = rows.sum(axis=1)
    if not len(tables):
        return 1.0
    expected = (rows / totals[:, None])[:, :, None] * columns[:, None]
    if expected[expected > 0].min() >= _LEAST_EXPECTED or totals.max() >= _MOST_CASES:
        return contingency_p_value(counts, "g")

    # With the margins fixed, G rises with the sum of n log n over the cells.
    observed = xlogy(tables, tables).sum()
    margins = gammaln(rows + 1).sum() + gammaln(columns + 1).sum() - gammaln(totals + 1).sum()
    probability_of_data = np.exp(margins - gammaln(tables + 1).sum())
    draws = np.empty(0)
    for _ in range(_MOST_BATCHES):
        monitor.check()
        draws = np.append(draws, _draw_statistics(rows, columns, random))
        extreme = np.count_nonzero(draws >= observed - _ROUNDING)
        if extreme >= _ENOUGH_EXTREME:
            return float(extreme / len(draws))
        # Many tests need smaller p-values than the draws resolve, so a gamma law gives the tail.
        p_value = max(probability_of_data, extreme / len(draws))
        if draws.std() > _ROUNDING:
            p_value = max(
                p_value, pearson3.sf(observed, skew(draws).clip(0), draws.mean(), draws.std())
            )
        if p_value < _PLAINLY_SMALL:
            break
    return float(min(p_value, 1))


def _informative(tables: Ints) -> Ints:
    """Return the strata in which both variables vary."""
    rows_vary = np.count_nonzero(tables.sum(axis=2), axis=1) > 1
    columns_vary = np.count_nonzero(tables.sum(axis=1), axis=1) > 1
    return np.asarray(tables[rows_vary & columns_vary])


def _draw_statistics(rows: Ints, columns: Ints, random: np.random.Generator) -> Floats:
    """Return the sum of n log n in each of a batch of random tables with these margins."""
    # With the largest margins first, the states that a stratum lacks come last and are skipped.
    rows = -np.sort(-rows, axis=1)
    columns = -np.sort(-columns, axis=1)
    unplaced = np.repeat(columns.T[columns.any(axis=0), :, None], _DRAWS_PER_BATCH, axis=2)
    statistics = np.zeros(_DRAWS_PER_BATCH)
    for row in rows.T[rows.any(axis=0)]:
        strata = np.flatnonzero(row)
        wanted = np.repeat(row[strata, None], _DRAWS_PER_BATCH, axis=1)
        others = unplaced[:, strata].sum(axis=0)
        for column in unplaced:
            others -= column[strata]
            cells = random.hypergeometric(column[strata], others, wanted)
            column[strata] -= cells
            wanted -= cells
            statistics += xlogy(cells, cells).sum(axis=0)
    return statistics
