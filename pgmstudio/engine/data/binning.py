"""Cuts that turn a numeric column into intervals. A value equal to a cut lies above it."""

import math

import numpy as np

from pgmstudio.engine.core.arrays import Codes, Floats


def quantile_cuts(numbers: Floats, bins: int) -> list[float]:
    """Bins of about equal counts; fewer than asked where ties leave no choice."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(values) < 2:
        return []
    below = np.cumsum(counts)
    nearest = {int(np.abs(below[:-1] - below[-1] * i / bins).argmin()) for i in range(1, bins)}
    return [round_between(values[last], values[last + 1]) for last in sorted(nearest)]


def round_between(low: float, high: float) -> float:
    """The number with the fewest digits that is above ``low`` and at most ``high``."""
    if low < 0 <= high:
        return 0.0
    first = -math.ceil(math.log10(max(abs(low), abs(high))))
    for digits in range(first, first + 17):
        for near in (low / 2 + high / 2, high):
            if low < (cut := round(float(near), digits)) <= high:
                return cut
    return float(high)


def bin_codes(numbers: Floats, bounds: tuple[float, ...]) -> Codes:
    """Each number's interval; -1 for NaN and for numbers outside the bounds."""
    codes = np.searchsorted(bounds[1:-1], numbers, side="right").astype(np.int32)
    codes[~((numbers >= bounds[0]) & (numbers <= bounds[-1]))] = -1
    return codes
