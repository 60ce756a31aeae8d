"""The expectation step: each row's likelihood, and the posterior of its missing values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, starts
from pgmstudio.engine.core.errors import TooLargeError
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.inference.batch.engine import RowInference
from pgmstudio.engine.inference.batch.kernels import States
from pgmstudio.engine.inference.factor_graph import FactorGraph
from pgmstudio.engine.inference.to_factor_graph import factor_graph
from pgmstudio.engine.learning.dataset.counts import MAX_FAMILY_ENTRIES
from pgmstudio.engine.learning.dataset.dataset import Dataset
from pgmstudio.engine.learning.gaussian import Regressions
from pgmstudio.engine.learning.parameters.blank_parents import BlankBlock, BlankParents
from pgmstudio.engine.learning.parameters.gaussian_family import GaussianFamily
from pgmstudio.engine.model.cpds import TableCPD
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node

#: The limit on rows times combinations of discrete parents, over all continuous variables.
_MAX_DENSITIES = 200_000_000


def is_countable(node: Node) -> bool:
    """Return whether the family's full table of counts can be held."""
    return isinstance(node.cpd, TableCPD) or math.prod(node.cpd.shape) <= MAX_FAMILY_ENTRIES


@dataclass(frozen=True)
class Expectations:
    """The expected sufficient statistics of a dataset under a model."""

    #: For each row: NaN if its missing values are too many to sum over, -inf if it is impossible.
    log_likelihoods: Floats
    #: By discrete variable: the expected counts, in the shape of its CPD.
    counts: Mapping[str, Floats]
    #: By continuous variable with discrete parents: shape (rows, their combinations).
    responsibilities: Mapping[str, Floats]
    #: By continuous variable that blank parents tie to others, in place of responsibilities.
    regressions: Mapping[str, Regressions]


class DataLikelihood:
    """The likelihood of a dataset's rows, and the posterior of their missing values.

    It is built for one graph, and its methods take any model with the same variables and arcs.
    A continuous variable counts in the rows where its continuous parents are known too. With
    ``blank_parents``, :meth:`expectations` integrates those out instead.
    """

    def __init__(
        self, model: Network, data: Dataset, blank_parents: BlankParents | None = None
    ) -> None:
        self.data = data
        families = {name: GaussianFamily(model.nodes[name], data) for name in data.numbers}
        self._blocks = []
        if blank_parents:
            for members in blank_parents.blocks:
                tied = [families.pop(name) for name in members]
                self._blocks.append(BlankBlock(tied, data, blank_parents.informative))
        self._gaussians = list(families.values())
        # In each row, the density of one of these is a factor over its discrete parents.
        self._conditional = [family for family in self._gaussians if family.discrete_parents]
        if data.rows * sum(family.combinations for family in self._conditional) > _MAX_DENSITIES:
            raise TooLargeError(
                "The continuous variables have too many discrete parents for so many rows."
            )
        scopes = [family.discrete_parents for family in self._conditional]
        scopes += [[data.index[name]] for name in data.likelihoods]
        scopes += [block.scope for block in self._blocks if block.scope]
        self._inference = RowInference(self._factor_graph(model), data.codes, data.weights, scopes)

    @property
    def lacks_parent(self) -> Flags:
        """The rows in which a continuous value is left out, for lack of a continuous parent."""
        rows = np.zeros(self.data.rows, np.bool_)
        for family in self._gaussians:
            rows |= family.lacks_parent
        return rows

    def expectations(
        self, model: Network, monitor: Monitor, wanted: Sequence[int] = ()
    ) -> Expectations:
        """Return the expected sufficient statistics.

        A variable counts in the rows where it or a descendant is observed. ``wanted`` gives the
        positions of variables that count in every row, with their ancestors.
        """
        graph = self._factor_graph(model, monitor)
        solved = [(block, block.solve(model, monitor)) for block in self._blocks]
        block_logs = [posterior.log_densities for block, posterior in solved if block.scope]
        logs, flat_counts, posteriors = self._inference.expectations(
            graph.log_values, self._row_factors(model, block_logs), monitor, wanted
        )
        counts = {}
        for name, variable in graph.index.items():
            node = model.nodes[name]
            if is_countable(node):
                entries = graph.entries(graph.cpd_factor[variable])
                counts[name] = flat_counts[entries].reshape(node.cpd.shape)
        bounds = starts([family.combinations for family in self._conditional])
        responsibilities = {
            family.name: posteriors[:, bounds[i] : bounds[i + 1]]
            for i, family in enumerate(self._conditional)
        }
        logs += self._other_log_densities(model)
        regressions: dict[str, Regressions] = {}
        # The blocks' factors come last.
        first = posteriors.shape[1] - sum(factor.shape[1] for factor in block_logs)
        for block, posterior in solved:
            if block.scope:
                shares = posteriors[:, first : first + block.combinations]
                first += block.combinations
            else:
                shares = np.ones((self.data.rows, 1))
                logs += posterior.log_densities[:, 0]
            regressions |= block.regressions(posterior, shares)
        return Expectations(logs, counts, responsibilities, regressions)

    def marginals(
        self, model: Network, names: Sequence[str], monitor: Monitor
    ) -> tuple[Floats, list[Floats]]:
        """Return each row's log likelihood, and the posteriors of these discrete variables.

        Each has shape (rows, states), with zeros in a row that knows the variable or is impossible.
        """
        wanted = [self.data.index[name] for name in names]
        logs, marginals = self._inference.marginals(
            self._factor_graph(model).log_values, self._row_factors(model), wanted, monitor
        )
        return logs + self._other_log_densities(model), marginals

    def completion(self, model: Network, random: np.random.Generator, monitor: Monitor) -> States:
        """Return the data's codes, with the missing states drawn from each row's posterior."""
        return self._inference.completion(
            self._factor_graph(model).log_values, self._row_factors(model), random, monitor
        )

    def _factor_graph(self, model: Network, monitor: Monitor = UNWATCHED) -> FactorGraph:
        """Return the graph of the discrete variables, with a full table wherever one is counted."""
        nodes = {}
        for name in self.data.index:
            node = model.nodes[name]
            if not isinstance(node.cpd, TableCPD) and is_countable(node):
                node = Node(node.variable, node.parents, TableCPD(node.discrete_cpd.table()))
            nodes[name] = node
        return factor_graph(replace(model, nodes=nodes), monitor)

    def _row_factors(self, model: Network, block_logs: Sequence[Floats] = ()) -> Floats | None:
        """Return the logs of the factors that differ from row to row, shape (rows, entries)."""
        logs = [family.log_densities(family.cpd_in(model)) for family in self._conditional]
        logs += self.data.likelihoods.values()
        logs += block_logs
        return np.hstack(logs) if logs else None

    def _other_log_densities(self, model: Network) -> Floats:
        """Return each row's log density of the continuous variables without a discrete parent."""
        total = np.zeros(self.data.rows)
        for family in self._gaussians:
            if not family.discrete_parents:
                total += family.log_densities(family.cpd_in(model))[:, 0]
        return total
