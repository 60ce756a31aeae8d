"""A potential as a sheet, of weights or of their logs."""

from functools import cached_property

import numpy as np

from pgmstudio.controller.document import Selection
from pgmstudio.engine.core.arrays import Flags, Floats
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.cpds import CPD, PotentialTable
from pgmstudio.engine.model.cpds.base import as_discrete
from pgmstudio.engine.model.edits.undirected import weights_from_logs
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.potentials import Potential, potential_title
from pgmstudio.ui.editors.sheets import TableSheet


def selected_potential(model: Network, selection: Selection) -> Potential | None:
    """Return the potential of one node, square or edge, or that over exactly the selected nodes."""
    match selection.nodes, selection.arcs, selection.potentials:
        case (name,), _, _:
            return model.potential(name) if model.nodes[name].has_potential else None
        case (), (), (key,):
            return model.potentials[key]
        case (), ((start, end),), () if (start, end) not in model.temporal_arcs:
            # An edge stands for the smallest potential that holds both its ends.
            holding = [
                potential
                for potential in model.potentials_by_variable[start]
                if end in potential.variables
            ]
            return min(holding, key=lambda potential: len(potential.variables), default=None)
    return model.potentials.get(frozenset(selection.nodes))


class PotentialSheet(TableSheet):
    """A potential, with a column for each state of its last variable."""

    sums_to_one = False

    def __init__(self, model: Network, potential: Potential, logs: bool = False) -> None:
        super().__init__(model, potential.variables[-1])
        self.potential = potential
        self.logs = logs
        self.parents = [model.variable(name) for name in potential.scope[:-1]]
        labelled = self.variable_labels.of
        self.heading = potential_title(labelled(potential.variables), labelled(potential.given))
        self.hint = "Weights of 0 or more. Only their ratios matter: 0 rules a combination out."
        if logs:
            self.hint = (
                "Natural logs of the weights. Only their differences matter: −inf rules out."
            )
        #: The parents that all of several variables have, on which their potential may depend.
        self.shared_parents: list[str] = []
        if len(potential.variables) > 1:
            first, *others = potential.variables
            self.shared_parents = [
                parent
                for parent in model.parents[first]
                if all(parent in model.parents[name] for name in others)
            ]
            self.states = tuple(f"{self.name} = {state}" for state in self.states)
            self.name = potential_title(potential.variables)
        finite = np.abs(self.values[np.isfinite(self.values)])
        self.fully_shaded = float(finite.max(initial=0)) or 1.0

    def _values(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(self.potential.table.rows) if self.logs else self.potential.table.rows

    def cpd(self, values: Floats) -> CPD:
        """Return the table of weights, whether the values are weights or their logs."""
        table = self.potential.table
        if self.logs:
            # The cells that were not touched must not pick up rounding from the way there and back.
            same = (values == self.values) | (np.isnan(values) & np.isnan(self.values))
            values = np.where(same, table.rows, weights_from_logs(np.where(same, 0, values)))
        return PotentialTable(values.reshape(table.shape))

    def apply(self, model: Network, cpd: CPD) -> Network:
        """Return the model with this table in the potential."""
        return edits.set_potential(model, self.potential.variables, as_discrete(cpd).table())

    @cached_property
    def faulty(self) -> Flags:
        """The rows with a faulty weight, or all of them if every weight is 0."""
        table = self.potential.table
        all_zero = not table.values.any()
        return table.faulty_rows | all_zero
