"""What every type of CPD offers to inference and to edits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import TooLargeError
from pgmstudio.engine.model.variable import Variable

MAX_TABLE_ENTRIES = 2**24
MAX_TABLE_PARENTS = 48
#: A local model whose table is no larger than this is simply expanded for inference.
SMALL_TABLE = 4096

#: For each state after an edit, its position before the edit; ``None`` for a new state.
StateOrigins = Sequence[int | None]


def check_table_size(shape: Sequence[int], owner: str = "The table") -> None:
    if len(shape) - 1 > MAX_TABLE_PARENTS or math.prod(shape) > MAX_TABLE_ENTRIES:
        raise TooLargeError(
            f"{owner} would be over the limit of {MAX_TABLE_ENTRIES:,} entries "
            f"or {MAX_TABLE_PARENTS} parents."
        )


@dataclass(frozen=True)
class Piece:
    """A conditional table, shape (*given, own), that is part or all of a CPD.

    ``given`` numbers the CPD's parents from 0 and goes on with the pieces before this one.
    The last piece is the variable itself; the others are helper variables.
    """

    given: tuple[int, ...]
    values: Floats
    #: The logs, if they reach further down than ``values`` can.
    logs: Floats | None = None


@dataclass(frozen=True)
class Fault:
    """Why a CPD cannot be used; ``row`` is the first row at fault in its editor."""

    text: str
    row: int = 0


class CPD(ABC):
    """P(variable | parents) over state positions. Immutable, and possibly unfinished."""

    title: ClassVar[str]

    @classmethod
    @abstractmethod
    def nearest(cls, cpd: "CPD", variable: Variable, parents: Sequence[Variable]) -> Self:
        """The CPD of this type that comes closest to another."""

    @property
    def working_size(self) -> int:
        """The table entries that inference holds for this CPD."""
        return math.prod(self.shape)

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The number of states of each parent, then of the variable."""

    @property
    @abstractmethod
    def parameters(self) -> int:
        """The number of free parameters."""

    @abstractmethod
    def table(self) -> Floats:
        """The full table, of shape :attr:`shape`, as typed: rows may be blank (NaN) or off 1."""

    @abstractmethod
    def fault(self, parents: Sequence[Variable]) -> Fault | None: ...

    @abstractmethod
    def stand_in(self) -> "CPD":
        """A sound CPD of the same shape that rules nothing out, to use while this one is faulty."""

    def pieces(self) -> list[Piece]:
        """Tables whose product, with the helper variables summed out, is this CPD."""
        return [Piece(tuple(range(len(self.shape) - 1)), self.table())]

    @abstractmethod
    def with_parent(self, states: int) -> Self:
        """Add a last parent that has no influence yet."""

    @abstractmethod
    def without_parent(self, parent: int) -> Self: ...

    @abstractmethod
    def with_parent_order(self, order: Sequence[int]) -> Self: ...

    @abstractmethod
    def with_parent_states(self, parent: int, origins: StateOrigins) -> Self: ...

    @abstractmethod
    def with_states(self, origins: StateOrigins) -> Self: ...
