"""How hot loops are compiled.

A kernel's callees and tunable constants stay in its own file, because numba's cache does not
notice changes elsewhere.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. Infinities keep their meaning: log 0 is common.
_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy", "fastmath": {"reassoc", "nsz"}}


def kernel(function: _Function) -> _Function:
    """Compile a function that runs without the interpreter lock."""
    return cast(_Function, njit(**_OPTIONS)(function))


def lean_kernel(function: _Function) -> _Function:
    """Compile a kernel that allocates nothing, so arrays pass without reference counting."""
    return cast(_Function, njit(_nrt=False, **_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """A lean kernel that is merged into its callers: passing tuples of arrays copies them all."""
    return cast(_Function, njit(_nrt=False, forceinline=True, **_OPTIONS)(function))
