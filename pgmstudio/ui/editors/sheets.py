"""A CPD laid out as rows of labels and numbers. One class for each type of CPD."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pgmstudio.controller import cell_edits
from pgmstudio.engine.core.arrays import Flags, Floats
from pgmstudio.engine.model.cpds import CPD, TableCPD, rows
from pgmstudio.engine.model.network import BayesianNetwork


class Sheet(ABC):
    #: Each row is a distribution over the variable's states.
    sums_to_one = True
    #: One line that says how to read the sheet.
    hint = ""

    def __init__(self, model: BayesianNetwork, name: str) -> None:
        self.name, self.node = name, model.nodes[name]
        self.states = self.node.variable.states
        self.parents = model.parent_variables(name)

    @property
    @abstractmethod
    def label_titles(self) -> Sequence[str]: ...

    @abstractmethod
    def label(self, row: int, column: int) -> str: ...

    @cached_property
    def values(self) -> Floats:
        """Shape (rows, states)."""
        return self._values()

    @abstractmethod
    def _values(self) -> Floats: ...

    @abstractmethod
    def cpd(self, values: Floats) -> CPD:
        """The CPD that these values stand for."""

    @cached_property
    def faulty(self) -> Flags:
        return rows.faulty(self.values)

    def typed(self, row: int, column: int, value: float) -> Floats:
        return cell_edits.typed(self.values, row, column, value)


class TableSheet(Sheet):
    @property
    def label_titles(self) -> Sequence[str]:
        return self.node.parents

    def label(self, row: int, column: int) -> str:
        states = np.unravel_index(row, self.node.cpd.shape[:-1])
        return self.parents[column].states[states[column]]

    def _values(self) -> Floats:
        return self.node.cpd.table().reshape(-1, len(self.states))

    def cpd(self, values: Floats) -> CPD:
        return TableCPD(values.reshape(self.node.cpd.shape))


SHEETS: dict[type[CPD], type[Sheet]] = {TableCPD: TableSheet}
