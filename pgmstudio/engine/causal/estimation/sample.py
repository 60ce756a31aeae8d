"""The columns of a design as arrays, over the rows that can be used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pgmstudio.engine.causal.estimation.cases import Cases
from pgmstudio.engine.causal.estimation.design import (
    Design,
    Setting,
    default_state,
    find_label,
    rising_labels,
    setting_number,
    setting_text,
)
from pgmstudio.engine.causal.estimation.regression import is_binary
from pgmstudio.engine.core.arrays import Flags, Floats, Ints, weighted_counts
from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.formatting import listing, quoted
from pgmstudio.engine.core.numbers import format_number
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.engine.learning.structure.rows.layout import dense_ranks

MOST_LEVELS = 20
#: The limits on the numbers and labels of the adjusted columns, and on those times the rows.
MOST_COLUMNS = 1000
MOST_CELLS = 50_000_000
_LARGEST = 1e100
#: A numeric treatment with more values is a dose, even if the contrast names two of them.
_FEW_VALUES = 10


@dataclass(frozen=True, eq=False)
class Columns:
    """Columns as numbers, with an indicator for each label but the commonest."""

    #: Shape (numbers and indicators, rows).
    values: Floats
    #: For each of those, its own name and that of its column.
    names: tuple[str, ...]
    owners: tuple[str, ...]

    @classmethod
    def of(cls, columns: Sequence[Column], rows: Ints) -> "Columns":
        """Encode these rows, which have no blanks."""
        width = sum(len(c.states) - 1 if c.is_discrete else 1 for c in columns)
        if width > MOST_COLUMNS or width * len(rows) > MOST_CELLS:
            most = min(MOST_COLUMNS, MOST_CELLS // len(rows))
            raise TooLargeError(
                f"{listing(column.name for column in columns)} come to {width:,} numbers and "
                f"labels. With {len(rows):,} rows, an estimate can allow for {most:,}."
            )
        values: list[Floats] = []
        names: list[str] = []
        owners = []
        for column in columns:
            encoded = {column.name: column.numbers[rows]}
            if column.is_discrete:
                codes = column.codes[rows]
                sizes = np.bincount(codes)
                present = np.flatnonzero(sizes)
                left_out = present[0] if len(present) == 2 else sizes.argmax()
                kept = present[present != left_out]
                encoded = {f"{column.name} = {column.states[i]}": 1.0 * (codes == i) for i in kept}
            values += encoded.values()
            names += encoded
            owners += [column.name] * len(encoded)
        return cls(np.reshape(values, (len(names), len(rows))), tuple(names), tuple(owners))

    def take(self, rows: Ints | Flags) -> "Columns":
        """Return the columns of these rows."""
        return replace(self, values=self.values[:, rows])

    def joined(self, other: "Columns") -> "Columns":
        """Return these columns and then the others."""
        values = np.vstack([self.values, other.values])
        return Columns(values, self.names + other.names, self.owners + other.owners)

    def strata(self, most: int) -> Ints | None:
        """Return each row's combination of values, or None if there are over ``most``."""
        strata = np.zeros(self.values.shape[1], np.int64)
        for x in self.values:
            strata = dense_ranks(strata * len(x) + dense_ranks(x))
            if strata.max() >= most:
                return None
        return strata


@dataclass(frozen=True, eq=False)
class Sample:
    """What an estimator works on. Each array has shape (rows,)."""

    design: Design
    #: The position of each row in the table.
    rows: Ints
    cases: Cases
    #: A dose, or a position in ``labels``, which begin with the reference.
    treatment: Floats
    labels: tuple[str, ...]
    #: The pairs of settings to compare, the main one last. A dose may have none.
    contrasts: tuple[tuple[Setting, Setting], ...]
    outcome: Floats
    state: str
    covariates: Columns
    mediators: Columns
    instruments: Columns

    def take(self, rows: Flags) -> "Sample":
        """Return the sample of these rows."""
        return replace(
            self,
            rows=self.rows[rows],
            cases=self.cases.take(rows),
            treatment=self.treatment[rows],
            outcome=self.outcome[rows],
            covariates=self.covariates.take(rows),
            mediators=self.mediators.take(rows),
            instruments=self.instruments.take(rows),
        )

    @cached_property
    def arms(self) -> dict[Setting, Floats]:
        """For each label that some row has, 1 in those rows and 0 in the others."""
        arms = {label: 1.0 * (self.treatment == code) for code, label in enumerate(self.labels)}
        return {label: arm for label, arm in arms.items() if arm.any()}

    def size_of(self, label: Setting) -> float:
        """Return how many independent cases or units have this label."""
        return self.cases.take(self.arms[label] > 0).independent

    def setting(self, value: Setting) -> str:
        """Return a setting of the treatment in words."""
        return f"{self.design.treatment} = {setting_text(value)}"

    def check(self) -> None:
        """Raise a :class:`StudioError` unless there are enough cases to compare."""
        counts = self.cases.counts
        compared = self.contrasts[-1] if self.labels else ()
        for label in compared:
            if label not in self.arms or self.arms[label] @ counts < 2:
                raise StudioError(f"Fewer than two usable rows have {self.setting(label)}.")
            if self.size_of(label) < 2:
                raise StudioError(
                    f"All rows with {self.setting(label)} belong to one group or stretch of time, "
                    "so the effect cannot be told from whatever else sets those rows apart. If "
                    "they are unrelated, set the group and the time column to none."
                )
        if self.treatment.min() == self.treatment.max():
            raise StudioError(f"{self.design.treatment} is the same in every usable row.")
        parts = (self.covariates, self.mediators, self.instruments)
        needed = 4 + len(self.labels[2:]) + 2 * sum(len(part.names) for part in parts)
        if counts.sum() < needed:
            raise StudioError(
                f"This estimate needs at least {needed:,} usable rows, but there are "
                f"{counts.sum():,.0f}."
            )
        if self.cases.independent < 2:
            raise StudioError("The usable rows all belong to one group or time.")


def design_columns(table: Table, design: Design) -> list[Column]:
    """Return the treatment, the outcome and the other columns, after checking their roles."""
    names = [design.treatment, design.outcome, *design.adjusted]
    names += [*design.mediators, *design.instruments]
    columns = [variable_column(table, name) for name in names]
    for name in names:
        if names.count(name) > 1:
            raise StudioError(f"{name} cannot play two parts in one estimate.")
    return columns


def variable_column(table: Table, name: str) -> Column:
    """Return a column of labels or numbers, or raise a :class:`StudioError`."""
    column = table.column(name)
    if not column.is_discrete and column.kind != "numeric":
        reason = column.reason or f"has the role {column.kind}"
        text = f"{name} {reason}. An estimate needs it as labels or as numbers."
        if column.kind in ("identifier", "time"):
            role = "numeric" if column.all_numbers else "categorical"
            text += f" If it is such, give it the role {role}."
        raise StudioError(text)
    if np.nanmax(np.abs(column.spelled_numbers), initial=0) > _LARGEST:
        raise StudioError(f"{name} has numbers beyond {_LARGEST:g}, too large for an estimate.")
    return column


def is_known(column: Column) -> Flags:
    """Return whether each row has a value."""
    return column.cells >= 0 if column.is_discrete else ~np.isnan(column.numbers)


def sample_of(table: Table, design: Design, rows: Ints, cases: Cases) -> Sample:
    """Return the sample of these rows, which have no blanks in the design's columns."""
    treatment, labels, contrasts = _treatment(table.column(design.treatment), design, rows, cases)
    outcome, state = outcome_of(table.column(design.outcome), design.state, rows)

    def encoded(names: Sequence[str]) -> Columns:
        return Columns.of([table.column(name) for name in sorted(names)], rows)

    return Sample(
        design,
        rows,
        cases,
        treatment,
        labels,
        contrasts,
        outcome,
        state,
        encoded(design.adjusted),
        encoded(design.mediators),
        encoded(design.instruments),
    )


def outcome_of(column: Column, state: str, rows: Ints) -> tuple[Floats, str]:
    """Return the outcome in these rows, and the label that it indicates, if it is no number."""
    if not state and (not column.is_discrete or (column.all_numbers and len(column.states) > 2)):
        numbers = column.numbers[rows]
        return numbers, "1" if is_binary(numbers) else ""
    if not column.is_discrete:
        if setting_number(state) not in column.numbers[rows]:
            raise StudioError(f"{column.name} holds numbers, and is never {quoted(str(state))}.")
        return 1.0 * (column.numbers[rows] == setting_number(state)), state
    words = [label for label in column.states if not any(map(str.isdigit, label))]
    numerals = [label for label in column.states if setting_number(label) is not None]
    if not state and words and len(numerals) > max(2, len(words)):
        raise StudioError(
            f"{column.name} holds numbers but also {listing(map(quoted, words))}. List that as "
            "missing to get the effect on the mean, or name the state whose chance is the outcome."
        )
    state = find_label(column.name, column.states, state) if state else default_state(column.states)
    return 1.0 * (column.codes[rows] == column.states.index(state)), state


def _treatment(
    column: Column, design: Design, rows: Ints, cases: Cases
) -> tuple[Floats, tuple[str, ...], tuple[tuple[Setting, Setting], ...]]:
    """Return a sample's ``treatment``, ``labels`` and ``contrasts``."""
    name = column.name
    contrast = design.contrast
    if contrast is not None and (isinstance(contrast, str) or len(contrast) != 2):
        raise StudioError(f"A contrast is two settings of {name}.")
    if _is_dose(column, design, rows):
        doses = column.numbers[rows]
        if contrast is None:
            return doses, (), ()
        first = _dose(name, contrast[0], doses)
        second = _dose(name, contrast[1], doses)
        _check_different(name, first, second)
        return doses, (), ((first, second),)
    states = column.states
    codes = column.codes[rows].astype(np.int64)
    if not column.is_discrete:
        numbers, codes = np.unique(column.numbers[rows] + 0.0, return_inverse=True)
        states = tuple(map(format_number, numbers))
    sizes = dict(zip(states, weighted_counts(codes, cases.counts, len(states)), strict=True))
    rising = column.order or rising_labels(states)
    labels = tuple(label for label in rising if sizes[label])
    if len(labels) > MOST_LEVELS:
        raise TooLargeError(
            f"{name} has {len(labels):,} labels, and a treatment can have {MOST_LEVELS}."
        )
    if len(labels) < 2:
        raise StudioError(f"{name} is the same in every usable row.")
    positions = np.array([labels.index(state) if sizes[state] else -1.0 for state in states])
    if contrast is None:
        usable = [label for label in labels if sizes[label] >= 2]
        reference, *others = usable if len(usable) > 1 else labels
        return 1.0 * positions[codes], labels, tuple((label, reference) for label in others)
    one = find_label(name, states, contrast[0])
    other = find_label(name, states, contrast[1])
    _check_different(name, one, other)
    return 1.0 * positions[codes], labels, ((one, other),)


def _is_dose(column: Column, design: Design, rows: Ints) -> bool:
    """Whether the treatment is taken as a number, rather than level by level."""
    if column.is_discrete and not column.all_numbers:
        return False
    values = np.unique(column.numbers[rows])
    if len(values) <= 2:
        return False
    if design.instruments or len(values) > (MOST_LEVELS if column.is_discrete else _FEW_VALUES):
        return True
    if design.contrast is None:
        return not column.is_discrete
    return any(setting_number(setting) not in values for setting in design.contrast)


def _dose(name: str, setting: Setting, doses: Floats) -> float:
    number = setting_number(setting)
    if number is None:
        raise StudioError(f"{name} holds numbers, and {quoted(str(setting))} is not one.")
    if not doses.min() <= number <= doses.max():
        raise StudioError(
            f"{name} runs from {doses.min():g} to {doses.max():g} in the table, which cannot say "
            f"what {number:g} would do."
        )
    return number


def _check_different(name: str, first: Setting, second: Setting) -> None:
    if first == second:
        raise StudioError(f"A contrast needs two different settings of {name}.")
