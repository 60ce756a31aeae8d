"""Array types, and the packed form in which kernels take lists of lists."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int32]
Flags = NDArray[np.bool_]

_Array = TypeVar("_Array", bound=NDArray[Any])


def starts(lengths: Sequence[int] | Ints) -> Ints:
    """Where each of several runs begins when they lie end to end, and where the last ends."""
    result = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=result[1:])
    return result


def grouped(keys: Ints, groups: int) -> tuple[Ints, Ints]:
    """Indices of ``keys`` by key, as (starts, members). Negative keys belong to no group."""
    counts = np.bincount(keys[keys >= 0], minlength=groups)
    members = np.argsort(keys, kind="stable")
    return starts(counts), members[len(keys) - counts.sum() :]


def frozen(array: _Array) -> _Array:
    array.flags.writeable = False
    return array
