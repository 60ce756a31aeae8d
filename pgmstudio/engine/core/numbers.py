"""Numbers as people type them."""

import math
import re

_DECIMAL = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"
_TYPED = re.compile(rf"({_DECIMAL})\s*(?:(%)|/\s*({_DECIMAL}))?")


def typed_number(text: str) -> float | None:
    """The value of ``0.25``, ``0,25``, ``25%`` or ``1/4``; ``None`` for anything else."""
    match = _TYPED.fullmatch(text.strip().replace("−", "-")[:400])
    if not match:
        return None
    value = float(match[1].replace(",", "."))
    divisor = 100.0 if match[2] else float((match[3] or "1").replace(",", "."))
    return value / divisor if divisor and math.isfinite(value / divisor) else None


def shortest(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(number)).removesuffix(".0")
