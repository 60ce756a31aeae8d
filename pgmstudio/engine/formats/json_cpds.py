"""How each type of CPD stands in our JSON. An empty cell is ``null``."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.wording import counted
from pgmstudio.engine.formats.limits import EntryBudget
from pgmstudio.engine.model.cpds import CPD, TableCPD
from pgmstudio.engine.model.variable import Variable

_Rows = Sequence[Sequence[float | None]]


class _Stored(Struct, tag_field="type", forbid_unknown_fields=True, omit_defaults=True):
    pass


class _Table(_Stored, tag="table"):
    rows: _Rows


StoredCPD = _Table


def store_cpd(cpd: CPD, variable: Variable, parents: Sequence[Variable]) -> StoredCPD:
    return _Table(cpd.table().reshape(-1, len(variable.states)).tolist())


def restore_cpd(
    stored: StoredCPD, variable: Variable, parents: Sequence[Variable], budget: EntryBudget
) -> CPD:
    shape = [len(v.states) for v in (*parents, variable)]
    budget.spend(variable.name, shape)
    return TableCPD(_array(stored.rows, math.prod(shape[:-1]), variable).reshape(shape))


def _array(rows: _Rows, count: int, variable: Variable) -> Floats:
    width = len(variable.states)
    if len(rows) != count:
        raise StudioError(f"{variable.name} needs {counted(count, 'row')}, not {len(rows):,}.")
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            raise StudioError(
                f"row {number} of {variable.name} needs {counted(width, 'number')}, not {len(row)}."
            )
    return np.array(rows, np.float64).reshape(count, width)
