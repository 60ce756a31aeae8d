"""A table's columns as the states of discrete variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pgmstudio.engine.core.arrays import Codes, Ints
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.numbers import typed_number
from pgmstudio.engine.core.wording import counted, listing, quoted
from pgmstudio.engine.data.binning import bin_codes, quantile_cuts
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.engine.model.variable import Variable, interval_variable

States = NDArray[np.int16]


@dataclass(frozen=True, eq=False)
class Dataset:
    variables: tuple[Variable, ...]
    #: Shape (variables, rows): the position of each state, or -1 where it is unknown.
    codes: States
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        return int(self.codes.shape[1])

    @cached_property
    def cards(self) -> Ints:
        return np.array([len(variable.states) for variable in self.variables], np.int64)


def from_columns(table: Table, bins: int) -> Dataset:
    """A variable for each categorical or numeric column; the notes say why others are left out."""
    variables, codes, notes, binned = [], [], [], []
    for column in table.columns:
        if column.kind == "categorical":
            variables.append(Variable(column.name, column.states))
            codes.append(column.codes.astype(np.int16))
        elif column.kind == "numeric":
            variables.append(interval_variable(column.name, quantile_cuts(column.numbers, bins)))
            codes.append(bin_codes(column.numbers, variables[-1].bounds).astype(np.int16))
            binned.append(column.name)
        else:
            notes.append(f"Left out {column.name}, which {column.reason}.")
    if not variables:
        raise StudioError(" ".join(["The table has no column to learn from.", *notes[:8]]))
    if binned:
        notes.append(f"Cut {listing(binned)} into at most {bins} bins of about equal counts.")
    return Dataset(tuple(variables), np.array(codes), tuple(notes))


def for_variables(table: Table, variables: Sequence[Variable]) -> Dataset:
    """Match columns and labels to given variables. What does not match is unknown, with a note."""
    codes = np.full((len(variables), table.rows), -1, np.int16)
    names = [column.name for column in table.columns]
    matches = _match([variable.name for variable in variables], names)
    notes = []
    for row, (variable, match) in enumerate(zip(variables, matches, strict=True)):
        if match >= 0:
            column = table.columns[match]
            codes[row] = _states_of(column, variable)
            if len(strays := column.cells[(codes[row] < 0) & (column.cells >= 0)]):
                labels = listing((quoted(column.spellings[int(s)]) for s in np.unique(strays)), 5)
                notes.append(
                    f"{variable.name} has no state {labels}, so it counts as unobserved "
                    f"in {counted(len(strays), 'row')}."
                )
    if max(matches, default=-1) < 0:
        raise StudioError(
            f"None of the table's columns ({listing(names, 5)}) is a variable of the model "
            f"({listing((variable.name for variable in variables), 5) or 'it has none'})."
        )
    return Dataset(tuple(variables), codes, tuple(notes))


def _loose(label: str) -> str:
    return "".join(label.casefold().replace("_", " ").split())


def _match(labels: Sequence[str], known: Sequence[str]) -> list[int]:
    """Each label's position in ``known``: exactly, or ignoring case and spaces if that is clear."""
    exact = {label: position for position, label in enumerate(known)}
    loose: dict[str, int] = {}
    for label, position in exact.items():
        loose[_loose(label)] = -1 if _loose(label) in loose else position
    return [exact.get(label, loose.get(_loose(label), -1)) for label in labels]


def _states_of(column: Column, variable: Variable) -> Codes:
    codes = np.array(_match(column.spellings.to_list(), variable.states), np.int32)
    numbers = column.spelled_numbers
    if variable.bounds:
        codes = np.where(codes >= 0, codes, bin_codes(numbers, variable.bounds))
    else:
        # A spreadsheet may have turned the label 1 into 1.0.
        values = [typed_number(state) for state in variable.states]
        by_value = {value: code for code, value in enumerate(values) if value is not None}
        if len(by_value) == len(values) - values.count(None):
            for position in np.flatnonzero((codes < 0) & ~np.isnan(numbers)):
                codes[position] = by_value.get(numbers[position], -1)
    return column.recoded(codes)
