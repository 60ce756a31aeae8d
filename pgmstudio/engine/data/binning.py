"""Cuts that turn a numeric column into intervals. A value equal to a cut lies above it."""

import math

import numpy as np

from pgmstudio.engine.core.arrays import Codes, Floats


def quantile_cuts(numbers: Floats, bins: int) -> list[float]:
    """Bins of about equal counts; fewer than asked where ties leave no choice."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    below = np.cumsum(counts)
    cuts, taken = [], 0
    for left in range(bins, 1, -1):
        # What a large tie did not use up is shared among the bins that remain.
        start = int(np.searchsorted(below, taken, side="right"))
        if start >= len(values) - 1:
            break
        last = start + int(np.abs(below[start:-1] - taken - (below[-1] - taken) / left).argmin())
        cuts.append(round_between(values[last], values[last + 1]))
        taken = below[last]
    return cuts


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
