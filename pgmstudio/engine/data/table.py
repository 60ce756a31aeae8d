"""Tables and their columns. Cells stay text, so a column can be given another role later."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from pgmstudio.engine.core.arrays import Codes, Floats
from pgmstudio.engine.core.errors import unknown_name
from pgmstudio.engine.core.numbers import shortest
from pgmstudio.engine.data.cells import as_numbers, in_natural_order, merged_spellings

if TYPE_CHECKING:
    import polars as pl

Kind = Literal["categorical", "numeric", "text", "time", "identifier", "ignored"]


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    #: The different cells as written, trimmed; missing values are not among them.
    spellings: pl.Series = field(repr=False)
    #: For each row, its position in ``spellings``, or -1 if it is missing.
    cells: Codes = field(repr=False)
    #: Beside ``spellings``: each one's value, or NaN for what is not a number.
    spelled_numbers: Floats = field(repr=False)
    kind: Kind = "categorical"
    #: Why a column is not learned from, completing "<name> ...".
    reason: str = ""
    #: The states, where they are known beforehand, as in a sample from a model.
    declared: tuple[str, ...] = ()

    @classmethod
    def of_states(cls, name: str, states: Sequence[str], codes: Codes) -> Self:
        import polars as pl

        spellings = pl.Series(states, dtype=pl.String)
        return cls(name, spellings, codes, as_numbers(spellings, "."), declared=tuple(states))

    def with_role(self, kind: Kind, reason: str = "") -> Self:
        # A plain copy keeps the cached readings of the cells, which the role does not affect.
        column = copy(self)
        vars(column).update(kind=kind, reason=reason)
        return column

    def cell(self, row: int) -> str | None:
        return None if self.cells[row] < 0 else str(self.spellings[int(self.cells[row])])

    @cached_property
    def missing(self) -> int:
        return int((self.cells < 0).sum())

    @property
    def numbers(self) -> Floats:
        """One per row; NaN where the cell is missing or not a number."""
        return np.append(self.spelled_numbers, np.nan)[self.cells]

    @cached_property
    def spelled_states(self) -> list[str]:
        """Beside ``spellings``: the state that each stands for."""
        spellings = self.spellings.to_list()
        if self.declared:
            return spellings
        if not np.isnan(self.spelled_numbers).any():
            return [shortest(number + 0.0) for number in self.spelled_numbers]
        counts = np.bincount(self.cells + 1, minlength=len(spellings) + 1)[1:].tolist()
        merged = merged_spellings(dict(zip(spellings, counts, strict=True)))
        return [re.sub(r"[\s\x00-\x1f\x7f]+", " ", merged[spelling]) for spelling in spellings]

    @cached_property
    def states(self) -> tuple[str, ...]:
        """The column read as categories."""
        if self.declared:
            return self.declared
        states = list(set(self.spelled_states))
        if np.isnan(self.spelled_numbers).any():
            return tuple(in_natural_order(states))
        return tuple(sorted(states, key=float))

    @property
    def codes(self) -> Codes:
        """For each row, its position in :attr:`states`, or -1."""
        index = {state: code for code, state in enumerate(self.states)}
        return self.recoded(index[state] for state in self.spelled_states)

    def recoded(self, codes: Iterable[int]) -> Codes:
        """One code per row, from one per spelling."""
        return np.array([*codes, -1], np.int32)[self.cells]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    columns: tuple[Column, ...]
    name: str = ""
    #: What was passed over, merged or renamed while reading.
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Table {self.name!r}: {self.rows} rows, {len(self.columns)} columns>"

    @property
    def rows(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str) -> Column:
        if name not in self._by_name:
            raise unknown_name("There is no column", name, self._by_name)
        return self._by_name[name]
