"""The variables of a bare graph, whose yes and no only stand in for their columns' values."""

import re

from pgmstudio.engine.data.table import Column, Table
from pgmstudio.engine.learning.dataset.column_matching import match_columns, unmatched_spellings
from pgmstudio.engine.model.bare_graph import DEFAULT_STATES
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import Variable

#: Beside yes or no, such a label is to be matched to one of them, and is no state of its own.
_SLIP = re.compile(r"[yn]\w{0,2}|true|false|[01]", re.IGNORECASE)


def columns_with_other_states(model: Network, table: Table) -> dict[str, Column]:
    """Return the columns that are to give their states to a bare graph's variables, by variable.

    States that the user typed stay, as do yes and no if the column has them or was matched to them.
    """
    if not model.is_bare or not model.is_directed:
        return {}
    columns = {}
    for name, column in match_columns(table, model.variables).items():
        variable = model.variable(name)
        is_placeholder = variable.states == DEFAULT_STATES and not variable.source
        if not is_placeholder or any(column.meanings.values()):
            continue
        if column.kind == "numeric" or _has_other_labels(column, variable):
            # Learning ignores a column with one value, but the graph has a place for it.
            is_constant = len(column.spellings) == 1
            columns[name] = column.changed(kind="categorical") if is_constant else column
    return columns


def _has_other_labels(column: Column, variable: Variable) -> bool:
    """Return whether some label is neither yes nor no, unless it seems to be a slip for one."""
    labels = column.spellings.to_list()
    others = [labels[position] for position in unmatched_spellings(column, variable)]
    has_yes_or_no = any(label.casefold() in DEFAULT_STATES for label in labels)
    return bool(others) and not (has_yes_or_no and all(map(_SLIP.fullmatch, others)))
