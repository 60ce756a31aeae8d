"""Numbers and lists as they are shown. Copies, exports and JSON keep all digits."""

import math
import re
from collections.abc import Iterable

#: The exponential of a number further from 0 than this is near the limits of a float.
_MAX_LOG = 700
#: The significant digits that a user may choose among, and those shown without a choice.
DIGITS = (3, 4, 5, 6, 8)
DEFAULT_DIGITS = 4
#: From this size a number is written with an exponent.
LARGEST_PLAIN = 1e15
#: A percentage nearer than this to 0 or 100 would need too many decimals for a node's row.
_LEAST_PERCENT = 1e-4

_digits = DEFAULT_DIGITS


def digits() -> int:
    """Return the number of significant digits in use."""
    return _digits


def set_digits(count: int) -> None:
    """Show this many significant digits from now on, in all threads."""
    global _digits
    _digits = count


def scaled_digits(usual: int) -> int:
    """Return the digits for a number that has ``usual`` ones at the default precision."""
    return max(usual + _digits - DEFAULT_DIGITS, 1)


def number_text(number: float, usual: int = DEFAULT_DIGITS) -> str:
    """Return ``0.78``, ``1,328`` or ``3.2e-7``. The whole part of a number is never rounded."""
    count = scaled_digits(usual)
    if 10 ** (count - 1) <= abs(number) < LARGEST_PLAIN:
        return f"{number:,.0f}"
    # Adding zero turns -0.0 into 0.0.
    return f"{number + 0.0:,.{count}g}".replace("e-0", "e-")


def quoted(text: str, most: int = 80) -> str:
    """Return the text in double quotes, cut to ``most`` characters, with unprintables escaped."""
    if len(text) > most:
        text = text[: most - 1] + "…"
    escaped = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    return f'"{escaped}"'


def listing(items: Iterable[str], most: int = 8, last: str = "and") -> str:
    """Return ``a, b and c``. A list of over ``most`` items ends in ``and 12 more``.

    ``last`` is the word before the last item. If it is empty, a comma stands there.
    """
    items = list(items)
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    if not items:
        return ""
    start = ", ".join(items[:-1])
    end = items[-1]
    if not start or not end:
        return start or end
    return f"{start} {last} {end}" if last else f"{start}, {end}"


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return ``1 row`` or ``1,200 rows``. Give ``plural`` where adding an s is wrong."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def size_in_bytes(size: float) -> str:
    """Return a size to three digits in decimal units, such as ``1.25 MB``."""
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return "over 1,000 TB"


def probability_from_log(log_probability: float) -> str:
    """Return the probability in decimal, also where it is too small for a float."""
    if abs(log_probability) < _MAX_LOG:
        return f"{math.exp(log_probability):.4g}"
    exponent, fraction = divmod(log_probability / math.log(10), 1)
    return f"{10**fraction:.3f}e{int(exponent):+d}"


def percent(probability: float, exact: bool = True) -> str:
    """Return a percentage that reads 0% or 100% only for what is impossible or certain.

    A rare event gets the decimals that it needs, as in 0.003% and 99.997%. If the probability is
    not ``exact`` it does not, because an approximation cannot tell rare from impossible.
    """
    share = max(100 * probability, 0.0)
    decimals = _digits - 3
    gap = min(share, 100 - share)
    if exact and 0 < gap < 10.0**-decimals:
        significant = max(decimals, 1)
        gap = float(f"{gap:.{significant}g}")
        if gap < _LEAST_PERCENT:
            tiny = f"{gap:.{significant}g}%".replace("e-0", "e-")
            return tiny if share < 50 else f">{100 - _LEAST_PERCENT}%"
        decimals = significant - 1 - math.floor(math.log10(gap))
    text = f"{share:.{decimals}f}"
    return (text.rstrip("0").rstrip(".") if decimals else text) + "%"


def natural_key(label: str) -> tuple[list[str | int], str]:
    """Return a key that sorts alphabetically, with ``s2`` before ``s10``."""
    parts = re.split(r"([0-9]{1,18})", label.casefold())
    # The split puts the runs of digits at the odd positions.
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], label
