"""From a model to its factor graph.

In a chain graph each component becomes conditional tables, which normalises it given its parents
and leaves a directed graph. Only a large component without parents stays undirected.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import TooLargeError
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.inference.exact.conditionals import Conditionals, conditionals
from pgmstudio.engine.inference.factor_graph import FactorGraph, make_shape, normalise_rows
from pgmstudio.engine.model.base import Problem
from pgmstudio.engine.model.graph import Component
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.potentials import Potential
from pgmstudio.engine.model.table_problems import potential_problem

#: A probability whose log is lower is rounded up to this, so that it does not underflow to 0.
LOG_SMALLEST = -690.0
#: A component without parents stays undirected if its conditional tables would be larger.
_MOST_ROOT_ENTRIES = 2**20


def factor_graph(
    model: Network, monitor: Monitor = UNWATCHED, directed: bool = False
) -> FactorGraph:
    """Return the factor graph of a network in which every variable has a table.

    With ``directed``, every factor is conditional, or :class:`TooLargeError` is raised.
    """
    builder = _GraphBuilder(model)
    for component in model.components:
        monitor.check()
        first = component.members[0]
        if not model.nodes[first].has_potential:
            builder.add_cpd(first)
            continue
        potentials = builder.sound_potentials(component)
        if directed or component.parents:
            builder.add_conditionals(conditionals(model, component, potentials, monitor))
        elif model.is_undirected:
            builder.add_potentials(potentials)
        else:
            try:
                tables = conditionals(model, component, potentials, monitor, _MOST_ROOT_ENTRIES)
            except TooLargeError:
                builder.add_potentials(potentials)
            else:
                builder.add_conditionals(tables)
    return builder.build()


class _GraphBuilder:
    """Collects a model's factors, with a stand-in for each faulty table."""

    def __init__(self, model: Network) -> None:
        self._model = model
        self._index = {name: position for position, name in enumerate(model.nodes)}
        self._cards = [len(node.variable.states) for node in model.nodes.values()]
        self._scopes: list[Sequence[int]] = []
        self._children: list[int] = []
        # The empty table lets a model without variables be concatenated too.
        self._tables: list[Floats] = [np.empty(0)]
        self._faults: dict[int, Problem] = {}
        self._exact_logs: dict[int, Floats] = {}
        self._with_zero_rows: list[int] = []

    def build(self) -> FactorGraph:
        children = np.array(self._children, np.int64)
        shape = make_shape(np.array(self._cards, np.int64), self._scopes, children)
        values = np.concatenate(self._tables, axis=None)
        row_widths = np.where(children < 0, 0, shape.cards[children])
        normalise_rows(shape.table_start, row_widths, values)
        names = tuple(self._index)
        with_zero_rows = tuple(self._with_zero_rows)
        return FactorGraph(names, shape, values, self._faults, self._exact_logs, with_zero_rows)

    def add_cpd(self, name: str) -> None:
        """Add a factor for each piece of a CPD, and a helper variable for all but the last."""
        node = self._model.nodes[name]
        cpd = node.discrete_cpd
        if cpd.fault(self._model.parent_variables(name)):
            cpd = cpd.filled()
            if cpd.fault(self._model.parent_variables(name)):
                cpd = cpd.stand_in()
            else:
                self._with_zero_rows.append(self._index[name])
            if problem := self._model.reachability.problem(name):
                self._faults[self._index[name]] = problem
        # A piece refers to the parents and to the pieces before it by their position in this list.
        variables = [self._index[parent] for parent in node.parents]
        pieces = cpd.pieces()
        for piece in pieces:
            if piece is pieces[-1]:
                child = self._index[name]
            else:
                child = len(self._cards)
                self._cards.append(piece.values.shape[-1])
            parents = [variables[position] for position in piece.given]
            self._add_conditional([*parents, child], piece.values, piece.logs)
            variables.append(child)

    def sound_potentials(self, component: Component) -> list[Potential]:
        """Return a component's potentials, with stand-ins for the faulty ones.

        A faulty potential counts as a fault of every variable in the component.
        """
        potentials = self._model.potentials_of(component)
        weights = np.concatenate([potential.table.values for potential in potentials], axis=None)
        if weights.min() > 0:
            return potentials
        problems = []
        for position, potential in enumerate(potentials):
            if problem := potential_problem(self._model.nodes, potential):
                potentials[position] = replace(potential, table=potential.table.stand_in())
                problems.append(problem)
        if problems:
            for name in component.members:
                self._faults[self._index[name]] = problems[0]
        return potentials

    def add_potentials(self, potentials: list[Potential]) -> None:
        for potential in potentials:
            self._scopes.append([self._index[name] for name in potential.variables])
            self._children.append(-1)
            self._tables.append(potential.table.values)

    def add_conditionals(self, component: Conditionals) -> None:
        for scope, logs in component.tables:
            too_small = (logs < LOG_SMALLEST) & (logs > -np.inf)
            values = np.exp(np.where(too_small, LOG_SMALLEST, logs))
            variables = [self._index[name] for name in scope]
            self._add_conditional(variables, values, logs if too_small.any() else None)

    def _add_conditional(self, scope: list[int], values: Floats, logs: Floats | None) -> None:
        if logs is not None:
            self._exact_logs[len(self._scopes)] = logs.ravel()
        self._scopes.append(scope)
        self._children.append(scope[-1])
        self._tables.append(values)
