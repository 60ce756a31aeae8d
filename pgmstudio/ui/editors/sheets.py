"""A CPD laid out as rows of labels and numbers. One class for each type of CPD."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from pgmstudio.controller import cell_edits
from pgmstudio.engine.core.arrays import Flags, Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing, quoted
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.base import Problem
from pgmstudio.engine.model.cpds import (
    CPD,
    DeterministicCPD,
    GaussianCPD,
    NoisyMaxCPD,
    TableCPD,
    TreeCPD,
    Utility,
    rows,
)
from pgmstudio.engine.model.cpds.base import as_discrete
from pgmstudio.engine.model.cpds.conditions import describe_condition
from pgmstudio.engine.model.cpds.deterministic import UNSET
from pgmstudio.engine.model.cpds.per_parent import PerParentCPD
from pgmstudio.engine.model.network import Network
from pgmstudio.ui.labels import labels_of

_MOST_PARENTS_NAMED = 6


@dataclass(frozen=True)
class Implied:
    """A column that follows from a sheet's numbers. It may stop short of the last rows."""

    title: str
    tip: str
    numbers: Floats
    is_probability: bool = False


class Sheet(ABC):
    """What a grid shows: rows of numbers, each after some labels and before some computed cells."""

    #: Each row is a distribution over the variable's states.
    sums_to_one = True
    #: A cell is chosen with a click rather than typed in.
    picks_one = False
    #: Its numbers follow from something else, and are only shown.
    read_only = False
    shaded = True
    #: The size of number that gets the darkest shade.
    fully_shaded = 1.0
    #: The numbers are logs, so -inf may be typed.
    logs = False
    #: One line that says how to read the sheet.
    hint = ""
    #: The rows of zeros that the model never reaches, which are therefore not at fault.
    unreached = np.empty(0, np.int64)

    def __init__(self, model: Network, name: str) -> None:
        self.name = name
        self.unreached = model.reachability.unreached_rows(name)
        if model.transitions and name not in model.transitions and len(self.unreached):
            later = model.later_reachability.unreached_rows(name)
            self.unreached = np.intersect1d(self.unreached, later)
        self.node = model.nodes[name]
        #: The titles of the value columns.
        self.states = self.node.variable.states
        #: The parents that label the rows.
        self.parents = model.parent_variables(name)
        self.variable_labels = labels_of(model)
        given = f" | {self._listed(self.node.parents)}" if self.node.parents else ""
        self.heading = f"P({self.variable_labels[name]}{given})"

    def _listed(self, parents: Iterable[str]) -> str:
        """Return the parents as a heading lists them."""
        return listing(self.variable_labels.of(parents), _MOST_PARENTS_NAMED, last="")

    @property
    @abstractmethod
    def label_titles(self) -> Sequence[str]:
        """The titles of the label columns."""

    @property
    def shown_titles(self) -> Sequence[str]:
        """The same as the grid shows them. Copied text has the variables' names."""
        return self.label_titles

    @abstractmethod
    def label(self, row: int, column: int) -> str:
        """Return the text of one cell in the label columns."""

    def all_labels(self) -> Iterable[tuple[str, ...]]:
        """Yield the labels of each row in turn."""
        columns = range(len(self.label_titles))
        for row in range(len(self.values)):
            yield tuple(self.label(row, column) for column in columns)

    def find_rows(self, wanted: Iterable[tuple[str, ...]]) -> list[int]:
        """Return the row that has each tuple of labels, so that rows can be pasted in any order."""
        row_of = {labels: row for row, labels in enumerate(self.all_labels())}
        positions = []
        for labels in wanted:
            if labels not in row_of:
                raise StudioError(f"This table has no row for {quoted(', '.join(labels))}.")
            positions.append(row_of[labels])
        return positions

    @cached_property
    def values(self) -> Floats:
        """The numbers, shape (rows, states). NaN is an empty cell."""
        return self._values()

    @abstractmethod
    def _values(self) -> Floats: ...

    @abstractmethod
    def cpd(self, values: Floats) -> CPD:
        """Return the CPD that these values stand for."""

    def apply(self, model: Network, cpd: CPD) -> Network:
        """Return the model with this CPD in the place of the one on the sheet."""
        return edits.set_cpd(model, self.name, cpd)

    @cached_property
    def faulty(self) -> Flags:
        """Which rows cannot be used as they stand, shape (rows,)."""
        faulty = rows.faulty(self.values)
        faulty[self.unreached] = False
        return faulty

    def with_cell(self, row: int, column: int, value: float) -> Floats:
        """Return the values after a number is typed in a cell, which may change others too."""
        if self.sums_to_one:
            return cell_edits.with_cell(self.values, row, column, value)
        values = self.values.copy()
        values[row, column] = value
        return values

    def is_shaded(self, row: int) -> bool:
        """Return whether the numbers of a row are shaded by their size."""
        return self.shaded

    @cached_property
    def implied(self) -> list[Implied]:
        """The first of the computed columns, on a sheet whose numbers are hard to read alone."""
        return []

    @cached_property
    def extras(self) -> tuple[str, ...]:
        """The titles of the computed columns after the values."""
        titles = [column.title for column in self.implied]
        if self.sums_to_one:
            titles.append("Sum")
        if self.node.support and len(self.node.support) == len(self.values):
            titles.append("Data rows")
        return tuple(titles)


class TableSheet(Sheet):
    """A row for each combination of the parents' states, with the last parent changing fastest."""

    @property
    def label_titles(self) -> Sequence[str]:
        return [parent.name for parent in self.parents]

    @property
    def shown_titles(self) -> Sequence[str]:
        return self.variable_labels.of(self.label_titles)

    def label(self, row: int, column: int) -> str:
        states = np.unravel_index(row, [len(parent.states) for parent in self.parents])
        return self.parents[column].states[states[column]]

    def all_labels(self) -> Iterable[tuple[str, ...]]:
        return product(*(parent.states for parent in self.parents))

    def _values(self) -> Floats:
        return self.node.discrete_cpd.table().reshape(-1, len(self.states))

    def cpd(self, values: Floats) -> CPD:
        return TableCPD(values.reshape(self.node.cpd.shape))


class DeterministicSheet(TableSheet):
    """A table in which one state is picked in each row."""

    sums_to_one = False
    picks_one = True
    hint = "Click the state that follows in each row, or move there and press Space."

    def cpd(self, values: Floats) -> CPD:
        """Return the CPD in which each row's one positive cell is its outcome."""
        marked = values > 0
        outcomes = np.where(marked.sum(axis=1) == 1, marked.argmax(axis=1), UNSET)
        return DeterministicCPD(outcomes.reshape(self.node.cpd.shape[:-1]), len(self.states))

    def with_cell(self, row: int, column: int, value: float) -> Floats:
        values = self.values.copy()
        if value > 0:
            values[row] = 0
        values[row, column] = value
        return values


class PerParentSheet(Sheet):
    """A row for each state of each parent, and a last one that belongs to no parent."""

    @property
    def per_parent(self) -> PerParentCPD:
        assert isinstance(self.node.cpd, PerParentCPD)
        return self.node.cpd

    @property
    def label_titles(self) -> Sequence[str]:
        return ("Parent", "In state")

    def label(self, row: int, column: int) -> str:
        owner = self.per_parent.row_owner(row)
        if owner is None:
            return f"({self.per_parent.base_title})" if column == 0 else ""
        position, state = owner
        parent = self.parents[position]
        return parent.name if column == 0 else parent.states[state]

    def _values(self) -> Floats:
        return self.per_parent.rows

    def cpd(self, values: Floats) -> CPD:
        return self.per_parent.with_rows(values)


class NoisyMaxSheet(PerParentSheet):
    """The distribution that each parent's state causes alone, and then the leak."""

    def __init__(self, model: Network, name: str) -> None:
        super().__init__(model, name)
        assert isinstance(self.node.cpd, NoisyMaxCPD)
        self._ranking = self.node.cpd.ranking
        order = " < ".join(self.states[state] for state in self._ranking)
        self.hint = f"What each parent causes alone; the leak needs none. Strongest wins: {order}."

    def with_cell(self, row: int, column: int, value: float) -> Floats:
        """The absent state takes up what the others leave."""
        values = self.values.copy()
        absent = self._ranking[0]
        values[row, column] = value
        rest = 1 - np.delete(values[row], absent).sum()
        if column != absent and rest >= 0:
            # Rounding drops the float error of the subtraction.
            values[row, absent] = round(rest, 15)
        return values


class TreeSheet(Sheet):
    """A row for each leaf of a tree CPD, labelled by the tests on the way to it."""

    hint = "One row for each leaf. Split a leaf to make it depend on a parent in that context only."

    @property
    def tree(self) -> TreeCPD:
        """The node's CPD, which is known to be a tree."""
        assert isinstance(self.node.cpd, TreeCPD)
        return self.node.cpd

    @cached_property
    def label_titles(self) -> Sequence[str]:
        depth = max(len(context) for context, _ in self.tree.leaves)
        return ["When", *["and"] * (depth - 1)]

    def label(self, row: int, column: int) -> str:
        context, _ = self.tree.leaves[row]
        tests = list(context.items())
        if column >= len(tests):
            return "" if tests else "always"
        position, states = tests[column]
        return describe_condition(self.parents[position], states)

    @cached_property
    def implied(self) -> list[Implied]:
        numbers = self.node.variable.state_numbers
        if not numbers:
            return []
        means = rows.normalised(self.values) @ numbers
        return [Implied("Mean", f"The mean of {self.name} at this leaf.", means)]

    @cached_property
    def faulty(self) -> Flags:
        return super().faulty & ~self.tree.dead_leaves

    def _values(self) -> Floats:
        return self.tree.rows

    def cpd(self, values: Floats) -> CPD:
        return self.tree.with_rows(values)


class GaussianSheet(TableSheet):
    """An intercept, slopes and a deviation for each combination of the discrete parents' states."""

    sums_to_one = False
    shaded = False
    hint = "A normal distribution whose mean is the intercept plus each slope times its parent."

    def __init__(self, model: Network, name: str) -> None:
        super().__init__(model, name)
        slopes = [f"× {parent.name}" for parent in self.parents if parent.continuous]
        self.states = ("intercept" if slopes else "mean", *slopes, "deviation")
        self.parents = [parent for parent in self.parents if not parent.continuous]
        if not slopes:
            self.hint = ""

    @property
    def gaussian(self) -> GaussianCPD:
        """The node's CPD, which is known to be Gaussian."""
        assert isinstance(self.node.cpd, GaussianCPD)
        return self.node.cpd

    def _values(self) -> Floats:
        return self.gaussian.rows

    def cpd(self, values: Floats) -> CPD:
        return self.gaussian.with_rows(values)

    @cached_property
    def faulty(self) -> Flags:
        faulty: Flags = np.isnan(self.values.max(axis=1)) | ~(self.values[:, -1] > 0)
        return faulty


class UtilitySheet(TableSheet):
    """One utility for each combination of the parents' states."""

    sums_to_one = False
    shaded = False
    hint = "What each outcome is worth: higher is better. Several utility nodes add up."

    def __init__(self, model: Network, name: str) -> None:
        super().__init__(model, name)
        self.states = ("utility",)
        self.heading = f"U({self._listed(self.node.parents)})"

    def _values(self) -> Floats:
        assert isinstance(self.node.cpd, Utility)
        return self.node.cpd.utilities.reshape(-1, 1)

    def cpd(self, values: Floats) -> CPD:
        return Utility(values, self.node.cpd.shape[:-1])

    @cached_property
    def faulty(self) -> Flags:
        return np.asarray(np.isnan(self.values[:, 0]))


class DecisionSheet(Sheet):
    """A decision has no numbers, so its sheet only lists the options."""

    sums_to_one = False
    label_titles = ()

    def __init__(self, model: Network, name: str) -> None:
        super().__init__(model, name)
        self.heading = f"Decision {self.variable_labels[name]}"
        known = listing(self.variable_labels.of(self.node.parents)) or "nothing"
        self.hint = f"Its states are the options. Arcs into it say what is known by then: {known}."

    def label(self, row: int, column: int) -> str:
        return ""

    def _values(self) -> Floats:
        return np.zeros((0, len(self.states)))

    def cpd(self, values: Floats) -> CPD:
        return self.node.cpd


def transition_title(name: str) -> str:
    """Return the name of a variable's table for the later steps, as its problems give it."""
    return Problem(name, "", 0, later=True).subject


class TransitionSheet(TableSheet):
    """A variable of a dynamic network, at every step but the first."""

    def __init__(self, model: Network, name: str) -> None:
        super().__init__(model, name)
        self.name = transition_title(name)
        self.node = replace(self.node, cpd=model.transitions[name].table, support=())
        self.parents = model.transition_parents(name)
        self.unreached = model.later_reachability.unreached_rows(name)
        given = self._listed(parent.name for parent in self.parents)
        self.heading = f"P({self.variable_labels[name]} | {given})"

    def apply(self, model: Network, cpd: CPD) -> Network:
        return edits.set_transition(model, self.node.variable.name, as_discrete(cpd).table())
