"""Each attribute's family over all objects, and the factor graph of the unknown values.

The graph's entries point into the shared CPDs, so that EM only gathers and scatters.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints, grouped
from pgmstudio.engine.core.errors import TooLargeError
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.inference.factor_graph import FactorGraph, make_shape
from pgmstudio.engine.model.cpds import CPD, GaussianCPD
from pgmstudio.engine.model.cpds.base import as_discrete
from pgmstudio.engine.relational.aggregates import Aggregator, Values, parent_values
from pgmstudio.engine.relational.model import RelationalModel
from pgmstudio.engine.relational.slot_chains import SlotChain, related_rows, relation_of

MAX_ENTRIES = 60_000_000


@dataclass
class Family:
    """An attribute and its parents in all objects, as a list of entries.

    An entry is one object with one assignment to the unknown values of its family. The fully
    observed objects come first, with one entry each. Every other object is a factor of the graph.
    """

    #: The object of each entry.
    objects: Ints
    #: Each entry's position in the CPD's flat table; for a Gaussian, its row.
    positions: Ints
    observed_count: int
    #: Where the other entries lie in the graph's values.
    span: slice
    #: Where each factor begins within that span, and where the last ends.
    factor_start: Ints
    #: For a Gaussian, shape (objects, columns): a 1, the continuous parents, and the attribute.
    numbers: Floats

    def log_probabilities(self, cpd: CPD) -> Floats:
        """Return the log probability, or log density, of each entry under the shared CPD."""
        if not isinstance(cpd, GaussianCPD):
            with np.errstate(divide="ignore"):
                return np.log(as_discrete(cpd).table().ravel())[self.positions]
        coefficients = cpd.rows[:, :-1]
        deviations = cpd.rows[:, -1]
        residuals = self.numbers[self.objects, -1]
        for i in range(coefficients.shape[1]):
            residuals = residuals - coefficients[self.positions, i] * self.numbers[self.objects, i]
        scores = residuals / deviations[self.positions]
        log_normalisers = np.log(deviations * math.sqrt(2 * math.pi))
        return np.asarray(-0.5 * scores**2 - log_normalisers[self.positions])


class _Column(NamedTuple):
    """An attribute or a slot chain, in all objects of its class."""

    values: Values
    #: Each object's variable in the graph, or -1 if its value is known. ``None`` if continuous.
    variables: Ints | None


class GroundFamilies:
    """The families of all attributes, and a factor graph with a variable for each unknown state.

    The aggregates' factors hold their final numbers. Those of the families are left at 1.
    """

    def __init__(
        self, model: RelationalModel, monitor: Monitor, filled: dict[str, Values] | None = None
    ) -> None:
        """``filled`` takes the place of the model's values, if blank numbers have been drawn."""
        self._model = model
        self._values = filled or model.values
        self._cards: list[int] = []
        self._scopes: list[list[int]] = []
        #: The aggregates' tables, each with the position of its first entry.
        self._fixed_tables: list[tuple[int, Floats]] = []
        self._entry_count = 0
        #: For each discrete attribute and object, its variable in the graph, or -1.
        self.variables: dict[str, Ints] = {}
        self.families: dict[str, Family] = {}
        #: For each attribute, how many objects are left out because a continuous parent is missing.
        self.skipped: dict[str, int] = {}

        columns = {}
        for attribute in model.variables:
            name = attribute.name
            values = self._values[name]
            if not attribute.continuous:
                self.variables[name] = self._add_variables(values < 0, len(attribute.states))
            columns[name] = _Column(values, self.variables.get(name))
        for name, chain in model.paths.items():
            columns[name] = self._add_chain(chain, monitor)
        for name in model.owners:
            monitor.check()
            members = (*model.template.nodes[name].parents, name)
            self.families[name] = self._add_family(name, [columns[member] for member in members])
        self.graph = self._make_graph()

    def _make_graph(self) -> FactorGraph:
        values = np.ones(self._entry_count)
        for first, table in self._fixed_tables:
            values[first : first + table.size] = table.ravel()
        cards = np.array(self._cards, np.int64)
        shape = make_shape(cards, self._scopes, np.full(len(self._scopes), -1))
        return FactorGraph(("",) * len(cards), shape, values, {})

    def _add_variables(self, is_unknown: Flags, card: int) -> Ints:
        """Add a variable for each unknown value, and return each object's variable or -1."""
        first = len(self._cards)
        self._cards += [card] * int(is_unknown.sum())
        return np.where(is_unknown, first + np.cumsum(is_unknown) - 1, -1)

    def _add_entries(self, count: int) -> None:
        self._entry_count += count
        if self._entry_count > MAX_ENTRIES:
            raise TooLargeError(f"The unknown values need over {MAX_ENTRIES:,} table entries.")

    def _add_chain(self, chain: SlotChain, monitor: Monitor) -> _Column:
        """Return a slot chain's column, after adding the factors of its unknown aggregates."""
        model = self._model
        relation = relation_of(chain, model.classes)
        source = model.source_of(chain)
        values = parent_values(chain, source, relation, self._values)
        if source is None:
            return _Column(values, np.full(len(values), -1))
        if source.continuous:
            return _Column(values, None)
        source_variables = self.variables[source.name]
        if not chain.aggregate:
            # The shift by 1 gives -1 where the chain leads to no object.
            return _Column(values, (relation @ (source_variables + 1)).astype(np.int64) - 1)
        aggregator = Aggregator.of(chain, source)
        outputs = self._add_variables(values < 0, len(model.variable_for(chain).states))
        totals = aggregator.observed_totals(relation, model.values[source.name])
        for row in np.flatnonzero(values < 0).tolist():
            monitor.check()
            inputs = source_variables[related_rows(relation, row)]
            self._add_aggregate(aggregator, totals[row], inputs, int(outputs[row]))
        return _Column(values, outputs)

    def _add_aggregate(
        self, aggregator: Aggregator, observed_totals: Ints, inputs: Ints, output: int
    ) -> None:
        """Add deterministic factors that take in the unknown ``inputs`` one by one.

        Each leads to a new variable for the running totals, and the last to ``output``.
        """
        unknown = inputs[inputs >= 0].tolist()
        transitions = aggregator.transitions(observed_totals, len(unknown), len(inputs))
        previous: list[int] = []
        for variable, transition in zip(unknown, transitions, strict=True):
            if variable == unknown[-1]:
                result = output
            else:
                result = len(self._cards)
                self._cards.append(int(transition.max()) + 1)
            table = np.eye(self._cards[result])[transition]
            self._scopes.append([*previous, variable, result])
            self._fixed_tables.append((self._entry_count, table))
            self._add_entries(table.size)
            previous = [result]

    def _add_family(self, name: str, columns: list[_Column]) -> Family:
        """Return an attribute's family, after adding its factors. Its own column is the last."""
        continuous = [column.values for column in columns if column.variables is None]
        numbers = np.column_stack([np.ones(len(columns[0].values)), *continuous])
        objects = np.flatnonzero(~np.isnan(numbers).any(axis=1))
        self.skipped[name] = int((~np.isnan(numbers[:, -1])).sum()) - len(objects)

        cards = [card for card in self._model.template.nodes[name].cpd.shape if card]
        strides = np.array([math.prod(cards[axis + 1 :]) for axis in range(len(cards))], np.int64)
        states, variables = _discrete_members(columns, objects)
        # These are the objects' positions in the table when every unknown has its first state.
        first_positions = states.clip(0) @ strides

        entry_objects = []
        entry_positions = []
        factor_sizes: list[int] = []
        first_entry = self._entry_count
        observed_count = 0
        for pattern, members in _group_by_pattern(variables):
            unknown_axes = np.unique(pattern[pattern >= 0])
            offsets = np.zeros(1, np.int64)
            for axis in unknown_axes:
                card = self._cards[variables[members[0], axis]]
                # A variable that is on several axes moves along all of them at once.
                stride = strides[pattern == axis].sum()
                offsets = (offsets[:, None] + np.arange(card) * stride).ravel()
            if len(unknown_axes):
                self._add_entries(len(members) * len(offsets))
                self._scopes += variables[members][:, unknown_axes].tolist()
                factor_sizes += [len(offsets)] * len(members)
            else:
                observed_count = len(members)
            entry_objects.append(np.repeat(objects[members], len(offsets)))
            entry_positions.append((first_positions[members, None] + offsets).ravel())
        return Family(
            objects=np.concatenate(entry_objects),
            positions=np.concatenate(entry_positions),
            observed_count=observed_count,
            span=slice(first_entry, self._entry_count),
            factor_start=np.cumsum([0, *factor_sizes]),
            numbers=numbers,
        )


def _discrete_members(columns: list[_Column], objects: Ints) -> tuple[Ints, Ints]:
    """Return the states and the variables of the discrete columns: shape (objects, axes) each."""
    states = []
    variables = []
    for column in columns:
        if column.variables is not None:
            states.append(column.values[objects])
            variables.append(column.variables[objects])
    shape = (len(states), len(objects))
    return (
        np.array(states, np.int64).reshape(shape).T,
        np.array(variables, np.int64).reshape(shape).T,
    )


def _group_by_pattern(variables: Ints) -> list[tuple[Ints, Ints]]:
    """Group the objects whose factors have the same form, and return each pattern and its members.

    ``variables`` has shape (objects, axes). A pattern has -1 for an axis whose state is known, and
    otherwise the first axis with the same variable. The fully observed pattern sorts first.
    """
    if not variables.size:
        return [(np.zeros(0, np.int64), np.arange(len(variables)))]
    first_equal_axis = (variables[:, :, None] == variables[:, None]).argmax(axis=2)
    patterns, pattern_of = np.unique(
        np.where(variables < 0, -1, first_equal_axis), axis=0, return_inverse=True
    )
    first, members = grouped(pattern_of, len(patterns))
    return [(pattern, members[first[i] : first[i + 1]]) for i, pattern in enumerate(patterns)]
