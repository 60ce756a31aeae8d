"""The digits of a column of numbers, as tables show them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.formatting import DEFAULT_DIGITS, LARGEST_PLAIN, digits, number_text

#: Rounding leaves errors up to this share of the numbers that went into a sum.
_NOISE = 1e-13
#: Numbers that differ by less than this share of their size may look the same.
_LEAST_SPREAD = 1e-7


@dataclass(frozen=True)
class ColumnFormat:
    """The decimals that the numbers of one column share, so that their points line up."""

    decimals: int
    #: A number below this size would lose too much, and gets digits of its own.
    least: float
    #: The numbers between these two are what rounding left of 0.
    noise: tuple[float, float]

    @classmethod
    def of(cls, numbers: Iterable[float]) -> Self:
        """Choose the fewest decimals that show these numbers to the precision in use."""
        values = numbers if isinstance(numbers, np.ndarray) else np.fromiter(numbers, float)
        values = values[np.isfinite(values)]
        largest = float(np.abs(values).max(initial=0))
        # Among probabilities, a tiny positive number is a rare event or a p-value.
        is_signed = largest > 1 or bool((values < 0).any())
        positive_noise = _NOISE * min(largest, 0.1) if is_signed else 0.0
        noise = (-_NOISE * max(largest, 0.01), positive_noise)
        sizes = np.abs(values[(values < noise[0]) | (values > noise[1])])
        if not len(sizes):
            return cls(0, 1.0, noise)
        most = digits() - _whole_digits(float(sizes.min()))
        # The largest number may have two digits to spare, for the sake of the smaller ones.
        most = max(min(most, digits() + 2 - _whole_digits(largest)), 0)
        spread = float(np.ptp(sizes))
        if _LEAST_SPREAD * largest < spread < largest / 100:
            # Numbers that lie close together, such as scores or latitudes, must be told apart.
            most = max(most, digits() - 2 - int(np.floor(np.log10(spread))))
        kept_digits = 2 if most == digits() else max(digits() - 2, 2)
        least = 10.0 ** (kept_digits - 1 - most)
        plain = sizes[(sizes >= least) & (sizes < LARGEST_PLAIN)]
        decimals = most
        while decimals and _are_exact(plain, decimals - 1):
            decimals -= 1
        return cls(decimals, least, noise)

    def text(self, number: float, signed: bool = False) -> str:
        """Return a number of the column. If ``signed``, a positive one has a plus."""
        if self.noise[0] <= number <= self.noise[1]:
            number = 0.0
        sign = "+" if signed and number > 0 else ""
        size = abs(number)
        rounded = round(size, self.decimals) if size < LARGEST_PLAIN else 0.0
        if abs(rounded - size) <= _NOISE * size:
            return f"{sign}{number:,.{self.decimals}f}"
        if size < self.least or not rounded:
            is_brief = size < 0.01 and digits() >= DEFAULT_DIGITS
            return sign + number_text(number, 2 if is_brief else 3)
        if size < 1 == rounded and self.decimals:
            # A near certainty must not read as a certainty.
            needed = int(np.ceil(-np.log10(1 - size) - 1e-3))
            if needed <= self.decimals + 2:
                return f"{sign}{number:.{needed}f}"
            if number > 0 and not signed:
                return f">0.{'9' * self.decimals}"
        return f"{sign}{number:,.{self.decimals}f}"


def _whole_digits(size: float) -> int:
    return len(str(int(size))) if size >= 1 else 0


def _are_exact(sizes: Floats, decimals: int) -> bool:
    return bool(np.allclose(sizes.round(decimals), sizes, rtol=_NOISE, atol=0))
