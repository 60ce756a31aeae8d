"""Drawing the blank numbers that other numbers depend on, for stochastic EM.

Given all states, the ground network's numbers are jointly normal. A least-squares solution for the
blanks, with standard noise added to each residual, is a draw from their posterior.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.model.cpds import CPD, GaussianCPD
from pgmstudio.engine.relational.aggregates import Values, parent_values
from pgmstudio.engine.relational.model import RelationalModel
from pgmstudio.engine.relational.slot_chains import relation_of

_MOST_SOLVER_STEPS = 200


def blank_parents(model: RelationalModel) -> list[str]:
    """Return the continuous attributes that have blanks and children.

    There are none if such a parent has no value at all, since no scale would fit it best.
    """
    sources = (model.source_of(chain) for chain, _ in model.dependencies)
    names = dict.fromkeys(source.name for source in sources if source and source.continuous)
    if any(map(model.is_hidden, names)):
        return []
    return [name for name in names if np.isnan(model.values[name]).any()]


class BlankNumbers:
    """The model's ``values``, in which the blanks of the named attributes are filled in."""

    def __init__(self, model: RelationalModel, names: list[str]) -> None:
        self._model = model
        self._blanks = {name: np.flatnonzero(np.isnan(model.values[name])) for name in names}
        #: The continuous attributes.
        self.children = [variable.name for variable in model.variables if variable.continuous]
        self._relations = {
            parent: relation_of(model.path_of(parent), model.classes)
            for child in self.children
            for parent in model.template.parents[child]
        }
        self.values = dict(model.values)
        for name in names:
            given = model.values[name]
            self.values[name] = np.where(np.isnan(given), np.nanmean(given), given)

    def _parent(self, name: str, values: dict[str, Values]) -> Values:
        chain = self._model.path_of(name)
        return parent_values(chain, self._model.source_of(chain), self._relations[name], values)

    def numbers(self, child: str) -> Floats:
        """Return ``Family.numbers`` for a continuous attribute."""
        parents = self._model.template.parent_variables(child)
        columns = [self._parent(v.name, self.values) for v in parents if v.continuous]
        return np.column_stack([np.ones(len(self.values[child])), *columns, self.values[child]])

    def redraw(
        self, cpds: Mapping[str, CPD], posteriors: Mapping[str, Floats], random: np.random.Generator
    ) -> None:
        """Draw the unknown states from their ``posteriors``, and then all blanks together."""
        from scipy.sparse import vstack
        from scipy.sparse.linalg import lsmr, norm

        states = dict(self.values)
        for name, posterior in posteriors.items():
            draws = random.random((len(posterior), 1))
            states[name] = (draws > posterior.cumsum(axis=1)[:, :-1]).sum(axis=1)
        equations = [self._equations(child, cpds[child], states) for child in self.children]
        slopes = vstack([slopes for slopes, _ in equations]).tocsr()
        residuals = np.concatenate([residuals for _, residuals in equations])
        scales = 1 / norm(slopes, axis=0)
        wanted = random.normal(size=len(residuals)) - residuals
        steps = lsmr(slopes * scales, wanted, maxiter=_MOST_SOLVER_STEPS)[0] * scales
        ends = np.cumsum([len(rows) for rows in self._blanks.values()])
        for (name, rows), step in zip(self._blanks.items(), np.split(steps, ends), strict=False):
            self.values[name][rows] += step

    def _equations(self, child: str, cpd: CPD, states: dict[str, Values]) -> tuple[Any, Floats]:
        """Return the objects' standardised residuals, after their sparse slopes in the blanks."""
        from scipy.sparse import csr_array, eye_array, hstack

        assert isinstance(cpd, GaussianCPD)
        parents = self._model.template.parent_variables(child)
        numbers = self.numbers(child)
        size = len(numbers)
        index = tuple(self._parent(v.name, states) for v in parents if not v.continuous)
        rows = np.broadcast_to(cpd.values[index], numbers.shape)
        residuals = numbers[:, -1] - (rows[:, :-1] * numbers[:, :-1]).sum(axis=1)
        slopes = {name: csr_array((size, len(self.values[name]))) for name in self._blanks}
        if child in slopes:
            slopes[child] = eye_array(size, format="csr")
        for column, parent in enumerate((v.name for v in parents if v.continuous), 1):
            source = self._model.path_of(parent).source(self._model.classes)
            if source in slopes:
                relation = self._relations[parent]
                weights = rows[:, column] / np.diff(relation.indptr).clip(1)
                slopes[source] = slopes[source] - relation * weights[:, None]
        in_blanks = hstack([slopes[name][:, blanks] for name, blanks in self._blanks.items()])
        known = np.flatnonzero(~np.isnan(residuals))
        return (in_blanks / rows[:, -1:]).tocsr()[known], (residuals / rows[:, -1])[known]
