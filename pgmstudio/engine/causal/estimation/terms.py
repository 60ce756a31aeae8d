"""Choosing the terms of a regression: every column, and the bends, steps and products it needs.

Each round screens many candidates against the residuals, and then adds the best one by one while
they pass a score test. Values have shape (columns, rows).
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmstudio.engine.causal.estimation.cases import Cases
from pgmstudio.engine.causal.estimation.regression import Regression, gram, regress
from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.core.monitor import Monitor

#: Terms are chosen on at most so many rows, and bent or multiplied in at most so many columns.
_MOST_ROWS = 16_000
_MOST_COLUMNS = 40
#: A round costs about rows times columns, and there are as many as that budget allows.
_ROUNDS = (5, 15)
_BUDGET = 1_500_000
#: So many single factors, and so many products, get an exact test in each round.
_SHORTLIST = 20
_MOST_ADDED = 50
_CASES_A_TERM = 15
_MOST_FACTORS = 3
_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
_SWELLS = 3
#: A step has at least so many cases on each side.
_LEAST_SIDE = 10
#: A term that rests on fewer cases would predict wildly when one of them is left out.
_FEWEST_CARRIERS = 6
#: A column with a higher kurtosis always has its logarithm too.
_LONG_TAILS = 6
#: What a term must gain, in chi-squared: as a single factor, as a product, and by a sandwich test,
#: which outliers and related rows cannot pass by chance.
_SINGLE_GAIN = 9.0
_PRODUCT_GAIN = 14.0
_ROBUST_GAIN = 5.0
#: Searching for a term uses up about so many degrees of freedom, which cross-fitting does not see.
_SEARCH_COST = 8
#: A step must gain this much more, because its cut was searched for.
_STEP_GAIN = 3.0
#: Among related rows the plain test means little, so the sandwich test must do its work.
_RELATED_GAIN = 10.0
#: With so many units that test can afford the residuals from before the term, which a term that
#: merely fits a few units cannot shrink.
_MANY_UNITS = 30


class Factor(NamedTuple):
    """A standardised function of one column: a "line", "log", "swell", "hinge" or "step"."""

    column: int
    shape: str
    knot: float = 0.0
    width: float = 1.0
    centre: float = 0.0
    spread: float = 1.0

    def of(self, values: Floats) -> Floats:
        """Return the factor in each row."""
        x = values[self.column]
        if self.shape in ("log", "swell"):
            x = np.arcsinh((x - self.knot) / self.width)
        elif self.shape == "hinge":
            x = np.maximum(x - self.knot, 0)
        elif self.shape == "step":
            x = x > self.knot
        return np.asarray((x - self.centre) / self.spread)


#: A product of factors. The constant has none.
Term = tuple[Factor, ...]


def basis_of(terms: Sequence[Term], values: Floats) -> Floats:
    """Return the terms in each row, shape (terms, rows)."""
    basis = np.ones((len(terms), values.shape[1]))
    for row, term in zip(basis, terms, strict=True):
        for factor in term:
            row *= factor.of(values)
    return basis


def within(terms: Iterable[Term], columns: int) -> list[Term]:
    """Return the different terms that are left without the factors of all later columns."""
    return list(dict.fromkeys(tuple(f for f in term if f.column < columns) for term in terms))


def plain_terms(values: Floats) -> list[Term]:
    """Return the constant, each column that varies, and the logarithms of the long-tailed ones."""
    terms: list[Term] = [()]
    for column, x in enumerate(values):
        for line in _standardised([Factor(column, "line")], values):
            terms.append((line,))
            if np.mean(np.square(line.of(values) ** 2)) > _LONG_TAILS and _has_many_values(x):
                terms += [(log,) for log in _standardised([_logarithm(column, x)], values)]
    return terms


def swells(column: int, values: Floats, count: int) -> list[Factor]:
    """Return smooth rises at evenly spaced quantiles of a column, which sum to a smooth curve."""
    x = values[column]
    knots = np.unique(np.quantile(x, (np.arange(count) + 0.5) / count, method="lower"))
    widths = np.gradient(knots) if len(knots) > 1 else [x.std()]
    pairs = zip(knots, widths, strict=True)
    return _standardised([Factor(column, "swell", knot, width) for knot, width in pairs], values)


def _hinges(column: int, values: Floats) -> list[Factor]:
    knots = np.unique(np.quantile(values[column], _KNOTS, method="lower"))
    inner = knots[knots > values[column].min()]
    return _standardised([Factor(column, "hinge", knot) for knot in inner], values)


def _has_many_values(x: Floats) -> bool:
    return bool(((x > x.min()) & (x < x.max())).any())


def _logarithm(column: int, x: Floats) -> Factor:
    """Return a factor that is about the logarithm of positive numbers, and draws in both tails."""
    knot = 0.0 if x.min() >= 0 else float(np.median(x))
    share = 0.01 if x.min() >= 0 else 0.5
    return Factor(column, "log", knot, float(np.quantile(np.abs(x[x != knot] - knot), share)))


def _standardised(factors: Iterable[Factor], values: Floats) -> list[Factor]:
    """Return those of the factors that vary, with mean 0 and variance 1."""
    kept = []
    for factor in factors:
        x = factor.of(values)
        if x.min() < x.max():
            kept.append(factor._replace(centre=float(x.mean()), spread=float(x.std())))
    return kept


def chosen_terms(
    start: Sequence[Term], values: Floats, target: Floats, cases: Cases, monitor: Monitor
) -> list[Term]:
    """Return the terms of ``start``, and after them those that the target needs besides."""
    rows = cases.some(_MOST_ROWS)
    values = values[:, rows]
    target = target[rows]
    cases = cases.take(rows)
    terms = list(dict.fromkeys(start))
    room = min(_MOST_ADDED, int(cases.counts.sum() - len(terms)) // _CASES_A_TERM)
    most = len(terms) + room
    lines = _leading([t[0] for t in terms if len(t) == 1 and t[0].shape == "line"], values, target)
    if not lines or target.min() == target.max():
        return terms
    orders = {f.column: np.argsort(values[f.column]) for f in lines}
    orders = {column: order for column, order in orders.items() if _has_many_values(values[column])}
    smooth = list(lines)
    for column in orders:
        smooth += _hinges(column, values) + swells(column, values, _SWELLS)
        if values[column].min() >= 0:
            smooth += _standardised([_logarithm(column, values[column])], values)
    smooth_basis = basis_of([(factor,) for factor in smooth], values).astype(np.float32)
    for _ in range(np.clip(_BUDGET // values.size, *_ROUNDS)):
        monitor.check()
        if len(terms) >= most:
            break
        fit = regress(basis_of(terms, values), target, cases)
        others = _best_steps(fit, values, orders)
        others += [t[0] for t in terms if len(t) == 1 and t[0].shape in ("step", "log")]
        other_basis = basis_of([(factor,) for factor in others], values).astype(np.float32)
        pool = np.vstack([smooth_basis, other_basis])
        candidates = _shortlist(fit, terms, smooth + others, pool, {f.column for f in lines})
        added = _passing(fit, candidates, basis_of(candidates, values), most - len(terms))
        if not added:
            break
        terms += added
    return terms


def _leading(lines: list[Factor], values: Floats, target: Floats) -> list[Factor]:
    """Return the lines whose level or size goes most with the target. The last is always one."""
    if len(lines) <= _MOST_COLUMNS:
        return lines
    centred = target - target.mean()
    scores = [
        max(abs(x @ centred), abs(np.abs(x) @ centred)) for x in (f.of(values) for f in lines)
    ]
    scores[-1] = math.inf
    return [lines[i] for i in np.sort(np.argsort(scores)[-_MOST_COLUMNS:])]


def _best_steps(fit: Regression, values: Floats, orders: dict[int, Ints]) -> list[Factor]:
    """Return each column's step at the cut that parts the residuals best."""
    residuals = fit.cases.weights * (fit.target - fit.fitted)
    information = fit.cases.weights * fit.slopes(fit.fitted)
    steps = []
    for column, order in orders.items():
        x = values[column, order]
        below = np.cumsum(fit.cases.counts[order])
        is_cut = (x[1:] > x[:-1]) & (np.minimum(below, below[-1] - below)[:-1] >= _LEAST_SIDE)
        left = np.cumsum(information[order])
        gains = np.cumsum(residuals[order]) ** 2 / (left * (left[-1] - left) + 1e-9)
        if is_cut.any():
            steps.append(Factor(column, "step", x[np.argmax(gains[:-1] * is_cut)]))
    return _standardised(steps, values)


def _shortlist(
    fit: Regression,
    terms: list[Term],
    factors: list[Factor],
    pool: NDArray[np.float32],
    columns: set[int],
) -> list[Term]:
    """Return the factors, and their products with terms, that seem to fit the residuals best."""
    residuals = fit.cases.weights * (fit.target - fit.fitted)
    residuals = (residuals / (np.abs(residuals).max() + 1e-300)).astype(np.float32)
    information = (fit.cases.weights * fit.slopes(fit.fitted)).astype(np.float32)
    basis = fit.basis.astype(np.float32)
    scores = ((basis * residuals) @ pool.T).astype(np.float64) ** 2
    squares = pool * pool
    sizes = ((basis * basis * information) @ squares.T).astype(np.float64)
    # Most of a hinge is its column's line, so a factor is judged by what the terms leave of it.
    shared = (basis * information) @ pool.T
    left = sizes[0] - (shared * np.linalg.solve(fit.curvature, shared)).sum(axis=0)
    singles = np.argsort(-scores[0] / (np.abs(left) + 1e-4 * sizes[0] + 1e-30))[:_SHORTLIST]
    # A product that fits only a few large residuals would fail the sandwich test.
    spread = (basis * residuals) ** 2 @ squares.T
    usual = sizes * (residuals @ residuals) / information.sum()
    gains = scores / (np.maximum(usual, spread) + 1e-30)
    for row, term in zip(gains, terms, strict=True):
        if not 0 < len(term) < _MOST_FACTORS or any(f.column not in columns for f in term):
            row[:] = 0
    candidates: list[Term] = [(factors[i],) for i in singles]
    # Products of two lines are listed apart, or the hinges of one pair would crowd out the rest.
    are_lines = np.array([factor.shape == "line" for factor in factors])
    for part in (gains * are_lines, gains * ~are_lines):
        best = np.argsort(-part, axis=None)[:_SHORTLIST]
        for i, j in zip(*np.unravel_index(best, part.shape), strict=True):
            if part[i, j] > 0:
                candidates += [(factors[j],), tuple(sorted((*terms[i], factors[j])))]
    return [term for term in dict.fromkeys(candidates) if term not in terms]


def _needed_gain(term: Term) -> float:
    gain = _SINGLE_GAIN if len(set(term)) == 1 else _PRODUCT_GAIN
    return gain + _STEP_GAIN * sum(factor.shape == "step" for factor in term)


def _passing(fit: Regression, candidates: list[Term], basis: Floats, room: int) -> list[Term]:
    """Return the candidates that forward selection adds to a fit."""
    cases = fit.cases
    slopes = fit.slopes(fit.fitted)
    information = cases.weights * slopes
    residuals = fit.target - fit.fitted
    whole = basis**2 @ information
    basis = (
        basis - np.linalg.solve(fit.curvature, (fit.basis * information) @ basis.T).T @ fit.basis
    )
    products = gram(basis, information)
    scores = basis @ (cases.weights * residuals)
    #: Row i makes what the added terms leave of candidate i.
    mixes = np.eye(len(basis))
    needed = np.array([_needed_gain(term) for term in candidates])
    robust_gain = _ROBUST_GAIN if cases.units is None else _RELATED_GAIN
    has_many_units = cases.units is not None and cases.independent >= _MANY_UNITS
    least_noise = 1e-10 * float(fit.target.var())
    added: list[Term] = []
    while len(added) < room and len(basis):
        noise = 1.0 if fit.is_logistic else max(cases.mean(residuals**2), least_noise)
        sizes = products.diagonal()
        gains = scores**2 / noise / np.where(sizes > 1e-4 * whole, sizes, np.inf)
        best = int(np.argmax(gains - needed))
        if gains[best] < needed[best]:
            break
        needed[best] = math.inf
        column = mixes[best] @ basis
        squares = column**2
        if (squares @ cases.counts) ** 2 < _FEWEST_CARRIERS * (squares**2 @ cases.counts):
            continue
        rest = residuals - slopes * column * scores[best] / sizes[best]
        parts, counts = cases.parts(column * (residuals if has_many_units else rest))
        if scores[best] ** 2 < robust_gain * (parts**2 @ counts):
            continue
        added.append(candidates[best])
        residuals = rest
        shares = products[best] / sizes[best]
        scores = scores - shares * scores[best]
        mixes = mixes - np.outer(shares, mixes[best])
        products = products - np.outer(shares, products[best])
    return added


def optimism(terms: Sequence[Term], cases: Cases) -> float:
    """Return what a standard error is multiplied by, since searched terms fit some of the noise."""
    searched = sum(len(term) > 1 or term[0].shape not in ("line", "log") for term in terms[1:])
    return math.sqrt(1 + _SEARCH_COST * searched / cases.counts.sum())


def shared_terms(
    values: Floats, targets: Iterable[Floats], cases: Cases, monitor: Monitor
) -> list[Term]:
    """Return the terms that any of the targets needs.

    A term that one regression misses then biases an effect only if the others miss it too, which
    is Belloni, Chernozhukov and Hansen's double selection.
    """
    terms = plain_terms(values)
    for target in targets:
        terms = chosen_terms(terms, values, target, cases, monitor)
    return terms
