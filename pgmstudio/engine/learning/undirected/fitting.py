"""Fitting a Markov network or a chain graph. Its likelihood is a product over the components."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.dataset.dataset import Dataset
from pgmstudio.engine.learning.parameters.hidden_variables import find_meanings, hidden_notes
from pgmstudio.engine.learning.parameters.m_step import Families
from pgmstudio.engine.learning.parameters.options import FitOptions
from pgmstudio.engine.learning.parameters.result import Fitted
from pgmstudio.engine.learning.undirected.components import (
    PSEUDO_LIKELIHOOD,
    ComponentFitter,
    component_cliques,
)
from pgmstudio.engine.learning.undirected.markov_em import ChainGraphSteps, expectation_maximisation
from pgmstudio.engine.model.cpds import PotentialTable, TableCPD
from pgmstudio.engine.model.cpds.base import check_table_size
from pgmstudio.engine.model.edits.kinds import rebuild
from pgmstudio.engine.model.network import BayesianNetwork, Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.potentials import Potential, potential_title


def fit_undirected(model: Network, data: Dataset, options: FitOptions, monitor: Monitor) -> Fitted:
    """Fit the potentials and the CPDs of a model that has undirected edges."""
    if options.method == "bayes" and options.updates_model:
        raise StudioError("The present tables can be the prior of a Bayesian network only.")
    notes = list(data.notes)
    if options.algorithm == "closed-form":
        added = _missing_clique_potentials(model)
        model = rebuild(model, model.nodes, [*model.potentials.values(), *added])
        if added:
            titles = listing(potential.title for potential in added)
            notes.append(f"The closed form is over whole cliques: added {titles}.")

    fit = _ModelFit(model, data, options, monitor)
    incomplete = fit.incomplete_variables()
    fitted = None
    obstacle = ""
    if incomplete and options.blanks == "em":
        try:
            fitted = fit.by_em()
        except TooLargeError as error:
            obstacle = f"EM cannot be used: {error}. "
    if fitted is None:
        fitted = fit.from_known_values()
        if incomplete:
            notes.append(
                f"{obstacle}Rows with a blank in {listing(incomplete)} were left out of the "
                "tables that involve it."
            )
    notes += fit.warnings(fitted)
    return replace(fitted, notes=(*notes, *fitted.notes), algorithms=fit.algorithms())


def _missing_clique_potentials(model: Network) -> list[Potential]:
    """Return a uniform potential for each maximal clique that lacks one for the closed form."""
    missing = []
    for component in model.components:
        if len(component.members) == 1 or component.parents:
            continue
        for clique, _ in component_cliques(model, component).cliques:
            if frozenset(clique) not in model.potentials:
                shape = [len(model.variable(name).states) for name in clique]
                check_table_size(shape, f"The closed form needs {potential_title(clique)}, which")
                missing.append(Potential(clique, PotentialTable.uniform(shape)))
    return missing


class _ModelFit:
    """One model and one dataset, with a fitter for each undirected component that has data."""

    def __init__(
        self, model: Network, data: Dataset, options: FitOptions, monitor: Monitor
    ) -> None:
        self._model = model
        self._data = data
        self._options = options
        self._monitor = monitor
        self._rows_used = int(np.count_nonzero(data.known_cells))
        observed = {name for name, column in data.index.items() if data.codes[column].max() >= 0}
        #: The variables that the data bear on: the observed ones' components and all above them.
        self._informed = set(observed)
        for component in reversed(model.components):
            if not self._informed.isdisjoint(component.members):
                self._informed.update(component.members, component.parents)
        self._hidden = self._informed - observed
        self._fitters = []
        for component in model.components:
            member = component.members[0]
            if model.nodes[member].has_potential and member in self._informed:
                self._fitters.append(ComponentFitter(model, component, data, options, monitor))

    def incomplete_variables(self) -> list[str]:
        """Return the variables that the data bear on, but that some rows lack."""
        data = self._data
        return [
            name
            for name in self._model.nodes
            if name in self._informed and data.codes[data.index[name]].min() < 0
        ]

    def algorithms(self) -> tuple[str, ...]:
        """Return the distinct algorithms by which the components are fitted."""
        return tuple(dict.fromkeys(fitter.algorithm for fitter in self._fitters))

    def from_known_values(self) -> Fitted:
        """Fit each part to the rows that know it, and leave unchanged any that has none."""
        model = self._model
        fitters = [fitter for fitter in self._fitters if fitter.has_usable_rows]
        solutions = [
            fitter.solve(fitter.complete_statistics, np.zeros(fitter.field.size))
            for fitter in fitters
        ]
        log_values = [solution.log_values for solution in solutions]
        return Fitted(
            model=_with_parameters(model, self._counted_cpds(), fitters, log_values),
            rows_used=self._rows_used,
            notes=(),
            converged=all(solution.converged for solution in solutions),
        )

    def _counted_cpds(self) -> Network:
        """Return a network that holds the CPDs, fitted wherever there are rows to count."""
        model = self._model
        with_cpd = {name for name, node in model.nodes.items() if not node.has_potential}
        directed = _directed_part(model)
        families = Families(directed, self._data, self._options, self._monitor, with_cpd)
        counts = families.complete_counts(self._monitor)
        with_rows = {name for name, table in counts.items() if table.any()}
        fitted = families.estimate(families.starting_model(), counts, {}, with_rows)
        nodes = {**model.nodes, **{name: fitted.nodes[name] for name in with_rows}}
        return BayesianNetwork(nodes)

    def by_em(self) -> Fitted:
        """Fit all parts to all rows. Raises :class:`TooLargeError` if inference is too costly."""
        model = self._model
        if any(fitter.algorithm == PSEUDO_LIKELIHOOD for fitter in self._fitters):
            raise TooLargeError("it needs exact inference, which pseudo-likelihood does without")
        with_cpd = [
            name
            for name in model.order
            if name in self._informed and not model.nodes[name].has_potential
        ]
        families = Families(
            _directed_part(model), self._data.merged(), self._options, self._monitor, set(with_cpd)
        )
        for name in families.fixed:
            fault = model.nodes[name].cpd.fault(model.parent_variables(name))
            if name in with_cpd and fault:
                raise StudioError(f"EM cannot fit {name} and needs it mended: {fault.text}.")
        steps = ChainGraphSteps(families, self._fitters, with_cpd)
        hidden = sorted(self._hidden)
        from_present = (
            bool(hidden)
            and self._options.hidden == "model"
            and not model.problems
            and not find_meanings(model, hidden, self._informed).symmetric
        )
        run, trace = expectation_maximisation(steps, bool(hidden), from_present, self._monitor)
        notes = hidden_notes(hidden, hidden if from_present else ())
        best = run.parameters
        return Fitted(
            model=_with_parameters(model, best.directed, self._fitters, best.log_values),
            rows_used=self._rows_used,
            notes=tuple(notes),
            converged=run.converged,
            log_likelihood=run.log_likelihood,
            trace=trace,
        )

    def warnings(self, fitted: Fitted) -> list[str]:
        """Return notes on how far to trust the fitted model."""
        notes = []
        unchanged = [
            name
            for name, node in self._model.nodes.items()
            if fitted.model.nodes[name].cpd is node.cpd
        ]
        if unchanged:
            notes.append(
                f"The data do not settle the tables of {listing(unchanged)}, which are unchanged."
            )
        algorithms = self.algorithms()
        if PSEUDO_LIKELIHOOD in algorithms:
            notes.append(self._pseudo_likelihood_note())
        has_default_prior = self._options.prior == "bdeu" and self._options.ess == 1
        if not has_default_prior and ("lbfgs" in algorithms or PSEUDO_LIKELIHOOD in algorithms):
            notes.append(
                "These potentials take their prior from the L2 penalty, not the sample size."
            )
        if not fitted.converged:
            notes.append("The fit did not converge; allow more iterations.")
        return notes

    def _pseudo_likelihood_note(self) -> str:
        opening = "The"
        if self._options.algorithm == "auto":
            opening = "Exact gradients are too costly here, so the"
        fitters = [fitter for fitter in self._fitters if fitter.algorithm == PSEUDO_LIKELIHOOD]
        if all(fitter.is_calibrated for fitter in fitters):
            marginals = "Single variables' marginals were then matched to the data's."
        else:
            marginals = "With strong couplings, the model's marginals can be far from the data's."
        return f"{opening} potentials maximise the pseudo-likelihood. {marginals}"


def _directed_part(model: Network) -> BayesianNetwork:
    """Return a network of the CPDs, with a uniform table in place of each node's potential."""
    nodes = dict(model.nodes)
    for name, node in model.nodes.items():
        if node.has_potential:
            nodes[name] = Node(node.variable, node.parents, TableCPD.uniform(node.cpd.shape))
    return BayesianNetwork(nodes)


def _with_parameters(
    model: Network,
    directed: Network,
    fitters: Sequence[ComponentFitter],
    log_values: Sequence[Floats],
) -> Network:
    """Return the model with the CPDs of ``directed``, and each fitter's component's log values."""
    nodes = {
        name: node if node.has_potential else directed.nodes[name]
        for name, node in model.nodes.items()
    }
    potentials = dict(model.potentials)
    for fitter, component_values in zip(fitters, log_values, strict=True):
        for potential in fitter.field.potentials_with(component_values):
            if len(potential.variables) > 1:
                potentials[potential.key] = potential
            else:
                (name,) = potential.variables
                nodes[name] = replace(nodes[name], cpd=potential.table)
    return replace(model, nodes=nodes, potentials=potentials)
