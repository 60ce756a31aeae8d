"""Remembering what was worked out for the latest model."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

_Subject = TypeVar("_Subject")
_Result = TypeVar("_Result")


def remembers_latest(function: Callable[[_Subject], _Result]) -> Callable[[_Subject], _Result]:
    """Keep a function's result for the very object that it was last given.

    Unlike ``lru_cache``, this needs no hash, and does not keep that object alive.
    """
    latest: tuple[weakref.ref[_Subject], _Result] | None = None

    @wraps(function)
    def remembering(subject: _Subject) -> _Result:
        nonlocal latest
        # Another thread may replace the pair at any time.
        pair = latest
        if pair is None or pair[0]() is not subject:
            pair = latest = weakref.ref(subject), function(subject)
        return pair[1]

    return remembering
