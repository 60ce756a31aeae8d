"""A table's raw columns under the names of the variables that they stand for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.engine.learning.dataset.column_matching import match_columns
from pgmstudio.engine.model.variable import Variable


def columns_by_variable(
    variables: Sequence[Variable], table: Table, needed: Sequence[str] = ()
) -> dict[str, Column]:
    """Return each variable's column with the labels that the user gave it, under its own name.

    Raises if one of the ``needed`` variables has none.
    """
    columns = match_columns(table, variables)
    for name in needed:
        if name not in columns:
            table.column(name)  # This raises, and suggests similar names.
            raise StudioError(f"The column {name} is matched to another variable, or to none.")
    return {name: _relabelled(column) for name, column in columns.items()}


def _relabelled(column: Column) -> Column:
    if not column.meanings:
        return column
    pairs = zip(column.spellings.to_list(), column.spelled_states, strict=True)
    labels = [column.meanings.get(spelling, state) for spelling, state in pairs]
    if not column.is_discrete:
        is_kept = np.append(np.array(labels) == column.spelled_states, False)[column.cells]
        return Column.of_numbers(column.name, np.where(is_kept, column.numbers, np.nan))
    states = sorted(set(labels) - {""})
    codes = column.recoded(states.index(label) if label else -1 for label in labels)
    return Column.of_states(column.name, states, codes)


def table_by_variable(table: Table, columns: dict[str, Column]) -> Table:
    """Return the table in which these columns have the names of their variables."""
    taken = {*columns, *(column.name for column in columns.values())}
    renamed = [column.changed(name=name, variable=None) for name, column in columns.items()]
    others = [column for column in table.columns if column.name not in taken]
    return replace(table, columns=(*renamed, *others))
