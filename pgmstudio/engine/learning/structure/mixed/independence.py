"""A test of conditional independence for columns of any kind, by Wilks' lambda on features."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.learning.dataset.counts import MAX_LEARNED_ENTRIES, family_counts
from pgmstudio.engine.learning.dataset.dataset import Dataset
from pgmstudio.engine.learning.independence_tests import contingency_p_value
from pgmstudio.engine.learning.structure.mixed.encoding import Encoding
from pgmstudio.engine.learning.structure.problem import Problem

_MAX_EXPLAINED = 1 - 1e-12
#: A table of counts is tested only if it has so many rows for each entry.
_ROWS_PER_ENTRY = 5


def mixed_p_value(problem: Problem, a: int, b: int, given: Sequence[int]) -> float:
    """Test ``a`` against ``b`` given the others: by G if a table suits them, or by regression."""
    variables = [a, b, *given]
    entries = math.prod(problem.cards[variables].tolist())
    is_sparse = entries * _ROWS_PER_ENTRY > problem.moments.rows or entries > MAX_LEARNED_ENTRIES
    if not entries or is_sparse or problem.moments.graded[variables].any():
        return regression_p_value(problem, a, b, given)
    counts = stratified_counts(problem, a, b, given)
    return contingency_p_value(counts / problem.design_effects[[a, b]].min(), "g")


def stratified_counts(problem: Problem, a: int, b: int, given: Sequence[int]) -> Floats:
    """Return the counts, of shape (the others' combinations, states of ``a``, states of ``b``)."""
    data = Dataset(problem.variables, problem.codes, problem.weights)
    return family_counts(data, b, [*given, a]).reshape(-1, *problem.cards[[a, b]])


def regression_p_value(problem: Problem, a: int, b: int, given: Sequence[int]) -> float:
    """Test ``a`` against ``b`` given the others, in the rows where all of them are known.

    The problem is encoded. If too few rows remain to tell, the result is 0, so that an edge
    stays. But with nothing given it is 1, because nothing has spoken for the edge.
    """
    moments = problem.moments
    if problem.has_missing:
        members = [a, b, *given]
        weights = problem.weights * (problem.codes[members].min(axis=0) >= 0)
        moments = problem.moments_of(members, weights)
    fixed = moments.given_features(given)
    first = moments.features_of([a], [int(problem.moments.quick_terms[a, b])])
    second = moments.features_of([b], [int(problem.moments.quick_terms[b, a])])
    # One of the two having independent rows is enough for the test to hold.
    rows = moments.rows / min(problem.design_effects[a], problem.design_effects[b])
    factor = rows - len(fixed) - (len(first) + len(second) + 1) / 2
    if not first or not second:
        return 1.0
    if rows - len(fixed) - len(first) - len(second) < 2:
        return 0.0 if given else 1.0

    features = fixed + first + second
    residuals = np.asarray(np.linalg.cholesky(moments.between(a, features, features)), np.float64)[
        len(fixed) :, len(fixed) :
    ]
    correlations, spikes = _canonical_correlations(
        residuals, len(first), problem.encodings[a], problem.encodings[b]
    )
    explained = correlations**2 * _deviance_share(correlations * np.sqrt(spikes))
    # This is Bartlett's approximation.
    statistic = -factor * np.log1p(-explained.clip(max=_MAX_EXPLAINED)).sum()
    return float(chdtrc(len(first) * len(second), statistic))


def _canonical_correlations(
    residuals: Floats, split: int, first: Encoding, second: Encoding
) -> tuple[Floats, Floats]:
    """Return the canonical correlations, and for each the product of its variates' kurtoses.

    The rows of ``residuals`` are in orthonormal coordinates, with the first's before ``split``.
    """
    if len(residuals) == 2:
        # This is the usual case, and takes a tenth of the time.
        correlation = abs(residuals[1, :1]) / math.hypot(*residuals[1])
        return correlation, np.array([first.excess_kurtosis * second.excess_kurtosis])
    spanned, of_second = np.linalg.qr(residuals[split:].T)
    left, correlations, right = np.linalg.svd(spanned[:split], full_matrices=False)
    spikes = _excess_kurtosis(first, np.linalg.solve(residuals[:split, :split].T, left))
    return correlations, spikes * _excess_kurtosis(second, np.linalg.solve(of_second, right.T))


def _excess_kurtosis(encoding: Encoding, directions: Floats) -> Floats:
    """Return that of each canonical variate, or 0 if it is less. A column holds its weights."""
    squares = (encoding.basis[:, : len(directions)] @ directions) ** 2
    return np.asarray(encoding.shares @ squares**2 / (encoding.shares @ squares) ** 2 - 3).clip(0)


def _deviance_share(excess: Floats) -> Floats:
    """Return a Poisson count's deviance over its Pearson term, at this relative excess.

    Two variates that rest on a few rows each, as rare labels do, are correlated by a count of
    coincidences. Its tail is far longer than a normal one, and this factor allows for that.
    """
    excess = excess.clip(1e-4)
    return np.asarray(2 * ((1 + excess) * np.log1p(excess) - excess) / excess**2)
