"""The twin network: the actual world, and a copy of whatever the intervention may change."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pgmstudio.engine.causal.counterfactuals import mechanisms
from pgmstudio.engine.causal.counterfactuals.question import Question, root_node
from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.model import graph
from pgmstudio.engine.model.cpds import (
    CPD,
    DiscreteCPD,
    EquationCPD,
    GaussianCPD,
    NoisyMaxCPD,
    TableCPD,
)
from pgmstudio.engine.model.cpds.base import check_table_size, rows_at
from pgmstudio.engine.model.evidence import Finding
from pgmstudio.engine.model.network import BayesianNetwork
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable


class Twin:
    """The part of both worlds that some targets need. Actual variables keep their names.

    A copy has noise of its own unless the findings bear on its mechanism. Then a noisy-MAX or a
    discrete equation is joined to its original in :attr:`nodes`, and any other is listed in
    :attr:`open` or :attr:`linked`, for the algorithm to join.
    """

    def __init__(self, question: Question, targets: Sequence[str]) -> None:
        model = question.model
        self._model = model
        self._taken = {*model.nodes, *model.constants}
        #: Parents come first.
        self.nodes: dict[str, Node] = {}
        self.findings: dict[str, Finding] = dict(question.evidence)
        #: The name of each changed variable's copy.
        self.copies: dict[str, str] = {}
        #: The variables whose tables do not say how the two worlds go together.
        self.open: list[str] = []
        #: The Gaussians and the equations without a table, whose copies share their draws.
        self.linked: list[str] = []
        #: False if the noise of an equation is held as a finite set of points.
        self.is_exact = True

        copied = question.copied(targets)
        coupled = question.coupled(targets)
        shared = graph.ancestors(question.imagined_parents, targets) - copied
        actual = graph.ancestors(model.parents, [*shared, *question.evidence])
        for name in model.order:
            node = model.nodes[name]
            if name in actual:
                self._add(node.variable, node.parents, node.cpd)
            if name not in copied:
                continue
            self.copies[name] = self._new_name(name)
            variable = replace(node.variable, name=self.copies[name])
            if name in question.do:
                self.nodes[variable.name] = root_node(variable)
                self.findings[variable.name] = question.do[name]
            elif name not in coupled or not mechanisms.has_noise(node):
                self._add_copy(node, variable)
            elif isinstance(node.cpd, NoisyMaxCPD):
                self._join_noisy_max(node, node.cpd.filled(), variable)
            elif isinstance(node.cpd, EquationCPD) and isinstance(node.cpd, DiscreteCPD):
                self._join_equation(node, node.cpd, variable)
            else:
                self._add_copy(node, variable)
                (self.open if mechanisms.is_open(node) else self.linked).append(name)

    def imagined(self, name: str) -> str:
        """Return the name of the node that holds a variable's value in the imagined world."""
        return self.copies.get(name, name)

    @property
    def network(self) -> BayesianNetwork:
        """The nodes as a network, in which open and linked copies are not yet joined."""
        return BayesianNetwork(self.nodes, constants=self._model.constants)

    def linear_network(self) -> BayesianNetwork | None:
        """Return the network with each linked copy joined, or None if one is not linear normal.

        Such a copy has no noise left: it is its own mean plus the original's scaled residual.
        """
        nodes = dict(self.nodes)
        for name in self.linked:
            node = nodes[name]
            copy = nodes[self.copies[name]]
            parents = self._model.parent_variables(name)
            differ = any(p.name in self.copies for p in parents if not p.continuous)
            rows = mechanisms.gaussian_rows(node, parents, differ)
            if rows is None:
                return None
            nodes[copy.variable.name] = self._linear_copy(node, copy, rows)
        return BayesianNetwork(nodes, constants=self._model.constants)

    def _linear_copy(self, node: Node, copy: Node, rows: Floats) -> Node:
        both = list(dict.fromkeys([*node.parents, *copy.parents, node.variable.name]))
        numbers = [name for name in both if self.nodes[name].variable.continuous]
        discrete = [name for name in both if name not in numbers]
        cards = self._cards(discrete)
        check_table_size((*cards, len(numbers) + 2), f"The two worlds of {node.variable.name}")
        states = np.indices(cards).reshape(len(cards), int(np.prod(cards))).T
        values = rows.reshape(*(card for card in node.cpd.shape if card), -1)

        def rows_of(parents: Sequence[str]) -> Floats:
            """Return a world's rows, with a column for each number of both worlds."""
            axes = [discrete.index(name) for name in parents if name in discrete]
            slopes = [1 + numbers.index(name) for name in parents if name in numbers]
            wide = np.zeros((len(states), len(numbers) + 2))
            wide[:, [0, *slopes, -1]] = rows_at(values, states[:, axes])
            return wide

        actual = rows_of(node.parents)
        imagined = rows_of(copy.parents)
        scale = imagined[:, -1:] / actual[:, -1:]
        joined = imagined - scale * actual
        joined[:, -2:] = np.column_stack([scale, np.zeros(len(scale))])
        cpd = GaussianCPD(joined, [*cards, *(0 for _ in numbers)])
        return Node(copy.variable, (*discrete, *numbers), cpd)

    def _cards(self, names: Sequence[str]) -> list[int]:
        return [len(self.nodes[name].variable.states) for name in names]

    def _new_name(self, name: str) -> str:
        while name in self._taken:
            name += "*"
        self._taken.add(name)
        return name

    def _add(self, variable: Variable, parents: Sequence[str], cpd: CPD) -> str:
        # The question has checked that neither world reaches a row of zeros.
        cpd = cpd.filled() if isinstance(cpd, DiscreteCPD) else cpd
        self.nodes[variable.name] = Node(variable, tuple(parents), cpd)
        return variable.name

    def _add_helper(self, owner: Node, parents: Sequence[str], cpd: CPD) -> str:
        name = self._new_name(f"{owner.variable.name}: noise {len(self.nodes)}")
        return self._add(Variable(name, tuple(map(str, range(cpd.shape[-1])))), parents, cpd)

    def _add_copy(self, node: Node, variable: Variable) -> None:
        parents = [self.imagined(parent) for parent in node.parents]
        cpd = node.cpd
        if isinstance(cpd, EquationCPD) and isinstance(cpd, DiscreteCPD):
            cpd = TableCPD(cpd.table())
        elif isinstance(cpd, EquationCPD):
            for old, new in zip(node.parents, parents, strict=True):
                cpd = cpd.with_renamed_parent(old, new)
            family = [self.nodes[parent].variable for parent in parents]
            cpd = cpd.for_family(variable, family, self._model.constants)
        self._add(variable, parents, cpd)

    def _join_noisy_max(self, node: Node, cpd: NoisyMaxCPD, copy: Variable) -> None:
        """Make both worlds the maximum of proposals, of which only the changed parents' differ."""
        effects = dict(zip(node.parents, cpd.effects, strict=True))
        same = [parent for parent in node.parents if parent not in self.copies]
        common = NoisyMaxCPD(cpd.base, [effects[parent] for parent in same], cpd.ranking)
        actual = [self._add_helper(node, same, common)]
        imagined = actual.copy()
        for parent in node.parents:
            if parent in self.copies:
                effect = effects[parent]
                check_table_size(effect.shape * 2, f"The two worlds of {node.variable.name}")
                actual.append(self._add_helper(node, [parent], TableCPD(effect)))
                second = TableCPD(mechanisms.second_proposals(effect, cpd.ranking))
                given = [parent, self.copies[parent], actual[-1]]
                imagined.append(self._add_helper(node, given, second))
        maximum = NoisyMaxCPD(cpd.no_effect, [np.eye(len(cpd.base))] * len(actual), cpd.ranking)
        del self.nodes[node.variable.name]
        self._add(node.variable, actual, maximum)
        self._add(copy, imagined, maximum)

    def _join_equation(self, node: Node, cpd: EquationCPD, copy: Variable) -> None:
        """Give the copy its distribution, given its parents and the original's whole family."""
        name = node.variable.name
        imagined = [self.imagined(parent) for parent in node.parents]
        both = list(dict.fromkeys([*node.parents, *imagined]))
        cards = self._cards(both)
        states = len(copy.states)
        check_table_size((*cards, states, states), f"The two worlds of {name}")
        functions, shares, is_exact = mechanisms.response_functions(cpd)
        check_table_size((*functions.shape, states), f"The two worlds of {name}")
        self.is_exact &= is_exact
        axis = {parent: position for position, parent in enumerate(both)}
        noise, first, second = range(len(both), len(both) + 3)
        responses = np.eye(states)[functions]
        operands: list[Any] = [
            responses * shares[:, None],
            [*(axis[parent] for parent in node.parents), noise, first],
            responses,
            [*(axis[parent] for parent in imagined), noise, second],
            [*range(len(both)), first, second],
        ]
        joint = np.einsum(*operands, optimize=True)
        self._add(copy, [*both, name], TableCPD(mechanisms.conditional(joint)))
