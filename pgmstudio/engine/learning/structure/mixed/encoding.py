"""How the default score sees a column: as bins, with features that are functions of the bin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgmstudio.engine.core.arrays import Floats, Ints, weighted_counts
from pgmstudio.engine.inference.batch.kernels import States
from pgmstudio.engine.learning.structure.mixed.normal_scores import (
    HEAVY_TIE,
    mid_ranks,
    normal_scores,
    rank_scores,
)

#: So many equal steps of a number's normal score lose nothing that matters.
_FINE_BINS = 255
#: As a child, a number with heavy ties has at most this many ordered levels.
_TIED_LEVELS = 8

_MAX_CURVE_TERMS = 12
_ROWS_PER_CURVE_TERM = 20
_MAX_LABEL_TERMS = 50
#: The features of all numbers, and of all labels, are about this many at most. Their products take
#: time and memory by the square.
_CURVE_FEATURES = 1600
_LABEL_FEATURES = 6000


@dataclass(frozen=True, eq=False)
class Encoding:
    """A column's bins and features. The bins of a discrete column are its states."""

    #: (bins,) the share of the rows in each bin.
    shares: Floats
    #: (bins, terms) features with mean 0 and variance 1, which are uncorrelated. For ordered bins
    #: the first is the normal score, and the others are ever finer curves. For labels, each sets
    #: one label against all commoner ones.
    basis: Floats
    is_ordered: bool
    #: (bins,) each bin's outcome where the column is a child. It is empty for a number without
    #: heavy ties, whose score is taken to be normal.
    levels: Ints
    #: (3, bins) the lowest, mean and highest number in each bin. Empty for a discrete column.
    numbers: Floats
    #: The variance that ties hide of the normal score. No regression predicts more closely.
    tie_variance: float

    @property
    def is_number(self) -> bool:
        """Whether the bins hold numbers, and are not states."""
        return self.numbers.size > 0

    @property
    def is_normal(self) -> bool:
        """Whether the column has a normal distribution as a child, and not a discrete one."""
        return self.levels.size == 0

    @property
    def terms(self) -> int:
        """The number of features."""
        return int(self.basis.shape[1])

    @cached_property
    def scores(self) -> Floats:
        """Shape (bins,): the first feature, or zeros if the column is constant."""
        return self.basis[:, 0] if self.terms else np.zeros(len(self.shares))

    @cached_property
    def excess_kurtosis(self) -> float:
        """That of the first feature, or 0 if it is less."""
        squares = self.scores**2
        return max(float(self.shares @ squares**2 / (self.shares @ squares) ** 2) - 3, 0.0)

    @cached_property
    def rounding(self) -> Floats:
        """Shape (bins,): the variance of the normal scores that a bin stands for.

        No form can predict a number more closely than this, so a tie never gains without limit.
        """
        if len(self.shares) < 2:
            return np.ones(1)
        return np.gradient(self.scores) ** 2 / 12

    @cached_property
    def log_marginal(self) -> Floats:
        """Shape (bins,): what ``Form.log_prob`` gives for the column without parents."""
        if self.is_normal:
            return np.square(self.scores) * -0.5
        logs: Floats = np.log(weighted_counts(self.levels, self.shares).clip(1e-300))[self.levels]
        return logs

    @cached_property
    def level_basis(self) -> Floats:
        """Shape (levels, terms): the features of the levels. A number has only its score."""
        if not self.is_number:
            return self.basis
        totals = np.bincount(self.levels, self.shares)
        means: Floats = weighted_counts(self.levels, self.shares * self.scores) / totals
        return np.expand_dims(means, 1)


def encode_states(
    codes: States, states: int, weights: Floats, is_ordered: bool, columns: int
) -> Encoding:
    """Return the encoding of a discrete column, in a table of so many ``columns``."""
    counts = np.bincount(codes + 1, weights, states + 1)[1:]
    # A fold or a resample may have no value at all.
    shares = counts / counts.sum() if counts.any() else np.full(states, 1 / states)
    seen = np.flatnonzero(shares)
    terms = min(len(seen) - 1, _MAX_LABEL_TERMS, max(1, _LABEL_FEATURES // columns))
    basis = np.zeros((states, max(terms, 0)))
    if terms > 0 and is_ordered:
        curves = _curves(rank_scores(shares[seen]), shares[seen], min(terms, _MAX_CURVE_TERMS))
        # A state that never occurs lies between its neighbours.
        basis = np.column_stack([np.interp(np.arange(states), seen, curve) for curve in curves.T])
    elif terms > 0:
        commonest = seen[np.argsort(-shares[seen], kind="stable")]
        basis[commonest] = _contrasts(shares[commonest], terms)
    tie_variance = _tie_variance(basis[seen, 0], shares[seen]) if is_ordered and terms > 0 else 0.0
    return Encoding(shares, basis, is_ordered, np.arange(states), np.empty((3, 0)), tie_variance)


def encode_numbers(
    numbers: Floats, weights: Floats, columns: int
) -> tuple[Encoding, States, Floats]:
    """Return the encoding of a numeric column, each row's bin, and its score less its bin's.

    A blank has the bin -1.
    """
    if np.isnan(numbers).all():
        numbers = np.zeros(len(numbers))
    is_known = ~np.isnan(numbers)
    values, value_of = np.unique(numbers[is_known], return_inverse=True)
    counts = np.bincount(value_of, weights[is_known])
    rows = counts.sum()
    value_shares = counts / rows
    scores = normal_scores(values, value_shares, rows)
    bin_of = _steps(scores, _FINE_BINS)
    shares = weighted_counts(bin_of, value_shares)
    bin_scores = np.bincount(bin_of, value_shares * scores) / shares

    affordable = min(int(rows // _ROWS_PER_CURVE_TERM), _CURVE_FEATURES // columns)
    terms = min(len(shares) - 1, _MAX_CURVE_TERMS, max(1, affordable))
    is_tied = value_shares.max() > HEAVY_TIE
    firsts = np.flatnonzero(np.diff(bin_of, prepend=-1))
    lasts = np.append(firsts[1:], len(values)) - 1
    means = np.bincount(bin_of, value_shares * values) / shares
    encoding = Encoding(
        shares=shares,
        basis=_curves(bin_scores, shares, terms),
        is_ordered=True,
        levels=_tied_levels(bin_scores, shares) if is_tied else np.empty(0, np.int64),
        numbers=np.array(
            [values[firsts], means.clip(values[firsts], values[lasts]), values[lasts]]
        ),
        tie_variance=_tie_variance(scores, value_shares * (np.bincount(value_of) > 1)),
    )
    bins = np.full(len(numbers), -1, np.int16)
    bins[is_known] = bin_of[value_of]
    offsets = np.zeros(len(numbers))
    offsets[is_known] = (scores - bin_scores[bin_of])[value_of]
    return encoding, bins, offsets


def _tie_variance(scores: Floats, shares: Floats) -> float:
    """Return the mean variance of the stretch of the scale that each rising score stands for."""
    return float(shares @ np.gradient(scores) ** 2 / 12) if len(scores) > 1 else 1.0


def _steps(scores: Floats, count: int) -> Ints:
    """Return the bin of each rising score, among ``count`` equal steps less the empty ones."""
    width = (scores[-1] - scores[0]) / count or 1
    steps = ((scores - scores[0]) // width).clip(max=count - 1)
    return np.append(0, np.cumsum(np.diff(steps) > 0))


def _tied_levels(scores: Floats, shares: Floats) -> Ints:
    """Return each bin's level. A heavy tie is a level of its own."""
    if len(scores) <= _TIED_LEVELS:
        return np.arange(len(scores))
    is_heavy = shares > HEAVY_TIE
    # The other rows are shared out evenly, however few they are.
    light = np.where(is_heavy, 0, shares)
    parts = (mid_ranks(light) / light.sum() * (_TIED_LEVELS - is_heavy.sum() - 1)).astype(np.int64)
    begins = (np.diff(parts) > 0) | is_heavy[1:] | is_heavy[:-1]
    return np.append(0, np.cumsum(begins))


def _curves(scores: Floats, shares: Floats, terms: int) -> Floats:
    """Return the score, its square and cosines of the rank, made orthonormal in that order."""
    cosines = np.cos(np.pi * np.outer(mid_ranks(shares), np.arange(1, terms - 1)))
    curves = np.column_stack([np.ones(len(shares)), scores, scores**2, cosines])[:, : terms + 1]
    roots = np.sqrt(shares)[:, None]
    orthonormal, triangle = np.linalg.qr(curves * roots)
    basis: Floats = (np.where(triangle.diagonal() < 0, -orthonormal, orthonormal) / roots)[:, 1:]
    return basis


def _contrasts(shares: Floats, terms: int) -> Floats:
    """Return Helmert's contrasts, for falling shares. Labels past the last term share it."""
    labels = np.minimum(np.arange(len(shares)), terms)[:, None]
    lumped = np.bincount(labels[:, 0], shares)
    term = np.arange(1, terms + 1)
    contrasts = (labels == term) / lumped[1:] - (labels < term) / np.cumsum(lumped)[:-1]
    basis: Floats = contrasts / np.sqrt(shares @ contrasts**2)
    return basis
