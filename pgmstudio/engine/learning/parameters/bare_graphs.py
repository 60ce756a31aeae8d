"""Giving a bare graph its states and intervals from a table, so that it can be fitted."""

import math

import numpy as np

from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.data import binning
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.engine.learning.dataset.bare_variables import columns_with_other_states
from pgmstudio.engine.learning.dataset.column_matching import (
    dataset_for_variables,
    match_columns,
    numbers_of,
)
from pgmstudio.engine.learning.dataset.counts import MAX_LEARNED_ENTRIES
from pgmstudio.engine.learning.dataset.discretisation import BinningOptions
from pgmstudio.engine.learning.dataset.interval_summaries import with_renewed_summaries
from pgmstudio.engine.learning.dataset.mismatches import refuse_mismatches
from pgmstudio.engine.learning.parameters.options import FitOptions
from pgmstudio.engine.learning.parameters.result import Fitted
from pgmstudio.engine.learning.structure.mixed.to_network import fit_mixed_network
from pgmstudio.engine.learning.structure.options import LearnOptions
from pgmstudio.engine.learning.structure.problem import NO_NUMBERS, Problem
from pgmstudio.engine.learning.structure.scores import RULES
from pgmstudio.engine.model.cpds import GaussianCPD, TableCPD, TreeCPD
from pgmstudio.engine.model.edits.refitting import with_refitted_nodes
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable, continuous_variable, interval_variable


class BareGraph:
    """A network without tables, and the table that is to fill it."""

    def __init__(self, model: Network, table: Table) -> None:
        self._model = model
        self._table = table
        self._columns = match_columns(table, model.variables)
        self._adopted = columns_with_other_states(model, table)
        for name, column in self._adopted.items():
            if not column.is_discrete and column.kind != "numeric":
                reason = column.reason or "holds the rows' weights"
                raise StudioError(f"{name} cannot take its states from a column that {reason}.")
        self._is_wide = any(isinstance(node.cpd, TreeCPD) for node in model.nodes.values())

    @property
    def notes(self) -> tuple[str, ...]:
        """What was taken from the columns."""
        cut = [name for name, column in self._adopted.items() if column.kind == "numeric"]
        labelled = [name for name in self._adopted if name not in cut]
        notes = [f"Cut {listing(cut)} into intervals."] if cut else []
        if labelled:
            notes.append(f"Took the states of {listing(labelled)} from the table.")
        return tuple(notes)

    def suits_learner(self, options: FitOptions) -> bool:
        """Return whether there are cuts or compact forms to choose, and the learner can do so."""
        has_numbers = any(column.kind == "numeric" for column in self._adopted.values())
        is_observed = len(self._columns) == len(self._model.nodes) and not any(
            column.missing == self._table.rows for column in self._columns.values()
        )
        is_default = (options.method, options.prior, options.blanks) == ("bayes", "bdeu", "em")
        is_possible = is_observed and is_default and not self._model.is_hybrid
        return is_possible and (has_numbers or self._is_wide)

    def fit_as_learned(self, options: FitOptions, monitor: Monitor) -> Fitted:
        """Choose the intervals and each family's form as ``learn`` does for the graph it finds."""
        model = self._model
        variables = list(self._variables(keeps_numbers=True).values())
        data = dataset_for_variables(self._table, variables)
        refuse_mismatches(data.mismatches)
        position = {name: i for i, name in enumerate(model.nodes)}
        graph = [frozenset(position[name] for name in above) for above in model.parents.values()]
        arcs = np.zeros((len(graph), len(graph)), bool)
        for child, parents in enumerate(graph):
            arcs[list(parents), child] = True
        columns = [self._columns[name] for name in model.nodes]
        learning = LearnOptions(ess=options.ess, seed=options.seed)
        cells = np.array([*map(data.as_numbers().get, model.nodes)])
        is_number = np.array([[variable.continuous] for variable in variables])
        problem = Problem(
            variables=tuple(variables),
            codes=np.where(is_number, 0, np.nan_to_num(cells, nan=-1)).astype(np.int16),
            values=np.where(is_number, cells, 0) if data.numbers else NO_NUMBERS,
            weights=data.weights * (data.known_cells > 0),
            intervened=np.full(data.rows, -1, np.int32),
            rule=RULES[learning.chosen_score],
            ess=options.ess,
            allowed=arcs,
            required=arcs,
            formless=np.zeros_like(arcs),
            max_parents=max(map(len, graph)),
            ordered=np.array([c.kind != "categorical" or c.all_numbers for c in columns]),
            cuts={v: c.cuts for v, c in enumerate(columns) if c.cuts and variables[v].continuous},
        )
        learned, _ = fit_mixed_network(problem.merged(), graph, learning, monitor)
        rows_used = int(np.count_nonzero(data.known_cells))
        fitted = with_renewed_summaries(
            with_refitted_nodes(model, learned.nodes), self._table, options
        )
        return Fitted(fitted, rows_used, (*self.notes, *data.notes))

    def with_blank_tables(self) -> Network:
        """Return the graph with its columns' states, numbers cut at quantiles, and full tables."""
        if not self._adopted and not self._is_wide:
            return self._model
        variables = self._variables(keeps_numbers=False)
        nodes = {}
        for name, node in self._model.nodes.items():
            family = [variables[member] for member in (*node.parents, name)]
            shape = tuple(len(member.states) for member in family if not member.continuous)
            if math.prod(shape) > MAX_LEARNED_ENTRIES:
                raise TooLargeError(
                    f"The table of {name} would have over {MAX_LEARNED_ENTRIES:,} entries. A "
                    "compact form is fitted only under the default options, to a discrete graph "
                    "with a column for every variable."
                )
            if isinstance(node.cpd, GaussianCPD):
                nodes[name] = Node(variables[name], node.parents, GaussianCPD.standard(family[:-1]))
            else:
                nodes[name] = Node(variables[name], node.parents, TableCPD.uniform(shape))
        return with_refitted_nodes(self._model, nodes)

    def _variables(self, keeps_numbers: bool) -> dict[str, Variable]:
        variables = {variable.name: variable for variable in self._model.variables}
        for name, column in self._adopted.items():
            if column.is_discrete:
                variables[name] = Variable(name, column.states)
            elif keeps_numbers:
                variables[name] = continuous_variable(name)
            else:
                variables[name] = interval_variable(name, self._cuts(column))
        return variables

    def _cuts(self, column: Column) -> list[float]:
        bins = BinningOptions().chosen_bins
        weights = self._table.weights
        return list(column.cuts or binning.quantile_cuts(numbers_of(column), bins, weights))
