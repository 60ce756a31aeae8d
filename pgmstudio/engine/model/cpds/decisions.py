"""What stands in the place of a CPD at the decision and utility nodes of an influence diagram."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.model.cpds.base import CPD, Fault, StateOrigins
from pgmstudio.engine.model.cpds.gaussian import GaussianCPD
from pgmstudio.engine.model.cpds.table import TableCPD
from pgmstudio.engine.model.variable import Variable


class Decision(CPD):
    """Its states are the options, and its parents are known when it is made. It has no numbers."""

    title = "Decision"

    def __init__(self, shape: Sequence[int]) -> None:
        self._shape = tuple(shape)

    @classmethod
    def nearest(cls, cpd: CPD, variable: Variable, parents: Sequence[Variable]) -> Self:
        return cls(cpd.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decision) and self.shape == other.shape

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def working_size(self) -> int:
        return 1

    @property
    def parameters(self) -> int:
        return 0

    def table(self) -> Floats:
        return TableCPD.uniform(self.shape).values

    def fault(self, parents: Sequence[Variable]) -> Fault | None:
        return None

    def stand_in(self) -> Self:
        return self

    def with_parent(self, states: int) -> Self:
        return type(self)((*self.shape[:-1], states, self.shape[-1]))

    def without_parent(self, parent: int) -> Self:
        return type(self)(self.shape[:parent] + self.shape[parent + 1 :])

    def with_parent_order(self, order: Sequence[int]) -> Self:
        return type(self)([self.shape[at] for at in (*order, -1)])

    def with_parent_states(self, parent: int, origins: StateOrigins) -> Self:
        return type(self)((*self.shape[:parent], len(origins), *self.shape[parent + 1 :]))

    def with_states(self, origins: StateOrigins) -> Self:
        return self.with_parent_states(len(self.shape) - 1, origins)


class Utility(GaussianCPD):
    """A number for each combination of the parents. It is kept as the mean of a Gaussian whose
    deviation is never read, and so follows edits as that does.
    """

    title = "Utility"

    @classmethod
    def of(cls, utilities: ArrayLike, parent_states: Sequence[int] = ()) -> Self:
        column = np.array(utilities, np.float64).reshape(-1)
        return cls(np.column_stack([column, np.ones(len(column))]), parent_states)

    @property
    def utilities(self) -> Floats:
        """An axis for each parent."""
        return self.values[..., 0]

    @property
    def parameters(self) -> int:
        return math.prod(self.shape[:-1])

    def with_parent_states(self, parent: int, origins: StateOrigins) -> Self:
        """What a new option or outcome is worth cannot be guessed, so it starts blank."""
        changed = super().with_parent_states(parent, origins)
        values = changed.utilities.copy()
        np.moveaxis(values, parent, 0)[[origin is None for origin in origins]] = np.nan
        return self.of(values, changed.shape[:-1])
