"""Which rows an estimate uses, and how they count: weights, related rows and blanks."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from pgmstudio.engine.causal.estimation.cases import Cases
from pgmstudio.engine.causal.estimation.options import EstimateOptions
from pgmstudio.engine.causal.estimation.regression import logistic
from pgmstudio.engine.causal.estimation.sample import Columns, is_known
from pgmstudio.engine.causal.estimation.terms import basis_of, shared_terms
from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.data.table import Column, Table, named_columns
from pgmstudio.engine.learning.structure.options import NO_KEY
from pgmstudio.engine.learning.structure.rows.keys import find_keys

#: An interval needs so many subjects or times.
_FEWEST_UNITS = 5
#: A series has the cube root of its length in stretches, but at least so many.
_FEWEST_STRETCHES = 10
#: Blanks are taken to fall by chance unless a test says otherwise at this level.
_BLANKS_LEVEL = 0.01
#: No complete row stands for more rows than this.
_MOST_WEIGHT = 20


def cases_of(
    table: Table, columns: Sequence[Column], options: EstimateOptions, notes: list[str]
) -> Cases:
    """Return the cases of all the table's rows, and add what was assumed to ``notes``."""
    weights = table.weights
    ones = np.ones(table.rows)
    are_counts = not (weights % 1).any()
    for column in table.columns:
        if column.kind == "weight":
            meaning = "the number of cases in each row" if are_counts else "sampling weights"
            notes.append(f"Took {column.name} as {meaning}.")
    cases = Cases(weights, ones, level=options.level, seed=options.seed)
    if not are_counts:
        cases = replace(cases, counts=ones, importance=weights / weights[weights > 0].mean())
    names = {column.name for column in columns}
    keys = [key for key in (options.time, options.group) if key != NO_KEY]
    named = {name for key in keys for name in named_columns(table, key)}
    units = _units(table, sorted({*names, options.by} - named), options, notes)
    return replace(cases, units=units, holds_out_units=names.isdisjoint(named))


def _units(
    table: Table, reserved: Sequence[str], options: EstimateOptions, notes: list[str]
) -> Ints | None:
    """Return each row's subject, or its stretch of time if the subjects are too few."""
    keys = find_keys(table, options.time, options.group, reserved)
    if keys is None:
        return None
    layout = keys.layout
    units = -1 - np.arange(table.rows)
    if layout.groups >= _FEWEST_UNITS:
        units[layout.rows] = layout.group
        notes.append(
            f"Took the rows with the same {listing(column.name for column in keys.group)} as a "
            f"group ({counted(layout.groups, 'group')}), and the interval allows for that. To "
            f"treat them as unrelated, set the group column to {NO_KEY}."
        )
    elif layout.times >= _FEWEST_UNITS:
        stretches = max(int(math.cbrt(layout.times)), _FEWEST_STRETCHES)
        units[layout.rows] = layout.time * stretches // layout.times
        notes.append(
            f"Took {listing(column.name for column in keys.time)} as the time, and the interval "
            "allows for neighbouring rows being alike. A trend that the treatment and the outcome "
            f"share must still be adjusted for. To treat the rows as unordered, set the time "
            f"column to {NO_KEY}."
        )
    else:
        notes.append(
            f"{listing(column.name for column in (*keys.group, *keys.time))} has too few values "
            "for the interval to allow for related rows, so it may be too narrow."
        )
        return None
    return units


def complete_rows(columns: Sequence[Column], rows: Ints) -> Flags:
    """Return whether each of these rows has a value in all the columns."""
    return np.asarray(np.all([is_known(column)[rows] for column in columns], axis=0))


def blank_weights(
    witnesses: Sequence[Column], rows: Ints, is_complete: Flags, cases: Cases, monitor: Monitor
) -> Floats | None:
    """Return how many rows each complete one stands for, or None if blanks seem to fall by chance.

    The ``witnesses`` are the columns, without blanks, that may tell which rows are complete.
    """
    values = Columns.of(witnesses, rows).values
    target = is_complete.astype(np.float64)
    basis = basis_of(shared_terms(values, [target], cases, monitor), values)
    if len(basis) == 1:
        return None
    chances = logistic(basis, target, cases).fitted
    share = cases.mean(target)
    ratios = np.where(is_complete, chances / share, (1 - chances) / (1 - share))
    gain = 2 * np.log(ratios + 1e-300) @ cases.weights
    if gain < special.chdtri(len(basis) - 1, _BLANKS_LEVEL):
        return None
    weights = 1 / np.maximum(chances[is_complete], share / _MOST_WEIGHT)
    return np.asarray(weights / weights.mean())
