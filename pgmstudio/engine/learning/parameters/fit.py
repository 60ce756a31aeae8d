"""Fitting a network's CPDs to data."""

from collections.abc import Container
from dataclasses import replace

import numpy as np
from msgspec import structs

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.dataset.column_matching import dataset_for_variables
from pgmstudio.engine.learning.dataset.dataset import Dataset
from pgmstudio.engine.learning.dataset.interval_summaries import with_renewed_summaries
from pgmstudio.engine.learning.dataset.mismatches import refuse_mismatches
from pgmstudio.engine.learning.parameters.around_equations import without_equations
from pgmstudio.engine.learning.parameters.bayesian_network_em import expectation_maximisation
from pgmstudio.engine.learning.parameters.hidden_variables import hidden_notes
from pgmstudio.engine.learning.parameters.m_step import Families
from pgmstudio.engine.learning.parameters.options import FitOptions
from pgmstudio.engine.learning.parameters.result import Fitted
from pgmstudio.engine.learning.parameters.supported_cpds import (
    equations_without_tables,
    require_supported_cpds,
)
from pgmstudio.engine.learning.undirected.fitting import fit_undirected
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.cpds import RankedCPD, ranked_fit
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.problems import require_static


def fit_parameters(
    model: Network, table: Table, options: FitOptions, monitor: Monitor = UNWATCHED
) -> Fitted:
    """Keep the model's graph, and estimate its CPDs or potentials, and its intervals' summaries."""
    require_static(model, "be fitted to rows that are not sequences")
    for variable in model.variables:
        if variable.source and variable.source.kind in ("multinomial", "counts"):
            raise StudioError("A model of words is refitted by training the classifier again.")
    if model.is_bare and model.is_directed:
        fitted = _fit_bare_graph(model, table, options, monitor)
    else:
        fitted = _fit_as_declared(model, table, options, monitor)
    if pairs := model.causality.hidden_causes:
        arcs = listing(f"{a} ↔ {b}" for a, b in pairs)
        note = f"The tables do not describe {arcs}, so queries leave out what such an arc carries."
        fitted = replace(fitted, notes=(*fitted.notes, note))
    return fitted


def _fit_bare_graph(model: Network, table: Table, options: FitOptions, monitor: Monitor) -> Fitted:
    # The learner is slow to import, and other models do without it.
    from pgmstudio.engine.learning.parameters.bare_graphs import BareGraph

    graph = BareGraph(model, table)
    if graph.suits_learner(options):
        return graph.fit_as_learned(options, monitor)
    fitted = _fit_as_declared(graph.with_blank_tables(), table, options, monitor)
    return replace(fitted, notes=(*graph.notes, *fitted.notes))


def _fit_as_declared(model: Network, table: Table, options: FitOptions, monitor: Monitor) -> Fitted:
    model = with_renewed_summaries(model, table, options)
    data = dataset_for_variables(table, model.variables)
    refuse_mismatches(data.mismatches)
    return fit_dataset(model, data, options, monitor)


def fit_dataset(model: Network, data: Dataset, options: FitOptions, monitor: Monitor) -> Fitted:
    """Fit as :func:`fit_parameters` does, to rows that are already coded for the model.

    Codes do not tell where in an interval a number lay, so the summaries stay as they are.
    """
    require_supported_cpds(model, "be fitted")
    if untabled := equations_without_tables(model):
        return _fit_around_equations(model, data, untabled, options, monitor)
    return _fit_tables(model, data, options, monitor)


def _fit_around_equations(
    model: Network, data: Dataset, untabled: list[str], options: FitOptions, monitor: Monitor
) -> Fitted:
    rest = without_equations(model, data, untabled)
    names = model.nodes.keys() - rest.kept
    if not any(not np.isnan(cells).all() for n, cells in data.as_numbers().items() if n in names):
        raise StudioError(
            "There is nothing to fit. Equations stay as they are, and the table has no values of "
            "any other variable."
        )
    if options.method == "bayes" and options.updates_model and rest.model.nodes.keys() != names:
        raise StudioError(
            "The present tables cannot be the prior where a table depends on an equation with "
            "continuous variables. Choose another prior."
        )
    if rest.incomplete:
        options = structs.replace(options, blanks="available")
    fitted = _fit_tables(rest.model, rest.data, options, monitor, rest.kept)
    notes = (*fitted.notes, *rest.notes)
    # The likelihood of the rest is not that of the model.
    model = _with_nodes_from(model, fitted.model, names)
    model = edits.set_causal_role(model, fitted.model.causality.named("unobserved"), "unobserved")
    return replace(fitted, model=model, notes=notes, log_likelihood=None)


def _fit_tables(
    model: Network, data: Dataset, options: FitOptions, monitor: Monitor, kept: Container[str] = ()
) -> Fitted:
    """Fit tables and Gaussians. The ``kept`` nodes stand for equations, and get no notes."""
    rows_used = int(np.count_nonzero(data.known_cells))
    if not rows_used:
        raise StudioError(" ".join(["No cell of the table matches the model.", *data.notes[:3]]))
    if not model.is_directed:
        return fit_undirected(model, data, options, monitor)
    families = Families(model, data, options, monitor)
    fitted_names = {*families.discrete, *families.gaussians}
    incomplete = _incomplete_variables(model, data, fitted_names)
    incomplete += families.blank_parents.names
    if incomplete and options.blanks == "em":
        result = _fit_by_em(families, fitted_names, rows_used, monitor)
    else:
        counts = families.complete_counts(monitor)
        fitted_names -= {name for name in counts if not counts[name].any()}
        estimated = families.estimate(families.starting_model(), counts, {}, fitted_names)
        result = Fitted(_with_nodes_from(model, estimated, fitted_names), rows_used, ())
        if incomplete:
            names = listing(incomplete)
            note = f"Rows with a blank in {names} were left out of the tables that involve it."
            result = replace(result, notes=(note,))
    if unsuited := _unsuited_ranked(families, result.model, fitted_names, monitor):
        for name in unsuited:
            model = edits.convert_cpd(model, name, "table")
        result = _fit_tables(model, data, options, monitor, kept)
        note = f"The data do not suit a ranked node, so a table was fitted for {listing(unsuited)}."
        return replace(result, notes=(*result.notes, note))
    cpd_notes = _cpd_notes(families, result.model, fitted_names, kept)
    return replace(result, notes=(*data.notes, *result.notes, *cpd_notes))


def _unsuited_ranked(
    families: Families, fitted: Network, fitted_names: set[str], monitor: Monitor
) -> list[str]:
    """Return the ranked nodes that explain their complete rows worse than no parents would."""
    ranked = {
        name: node.cpd
        for name, node in fitted.nodes.items()
        if name in fitted_names and isinstance(node.cpd, RankedCPD)
    }
    counts = families.complete_counts(monitor) if ranked else {}
    return [name for name, cpd in ranked.items() if not ranked_fit.suits(cpd, counts[name])]


def _incomplete_variables(model: Network, data: Dataset, children: set[str]) -> list[str]:
    """Return the discrete members of these variables' families that have missing values."""
    members = children.union(*(model.nodes[child].parents for child in children))
    return [
        name
        for name, codes in zip(data.index, data.codes, strict=True)
        if name in members and codes.min() < 0
    ]


def _fit_by_em(
    families: Families, fitted_names: set[str], rows_used: int, monitor: Monitor
) -> Fitted:
    model = families.model
    for name in families.fixed:
        if fault := model.nodes[name].cpd.fault(model.parent_variables(name)):
            raise StudioError(f"EM cannot fit {name} and needs it mended: {fault.text}.")
    merged = Families(model, families.data.merged(), families.options, monitor)
    run, trace = expectation_maximisation(merged, monitor)
    notes = hidden_notes(families.hidden, families.meanings.described)
    if families.hidden_numbers:
        names = listing(families.hidden_numbers)
        notes.append(f"No column holds {names}, so EM learned it as hidden, on its present scale.")
    notes += run.notes
    if run.impossible:
        notes.append(f"The model rules out {run.impossible:,g} of the rows, which were not used.")
    fitted = _with_nodes_from(model, run.parameters, fitted_names)
    # Other tables would fit as well, so no effect may rest on those of a hidden variable.
    hidden = [*families.hidden, *families.hidden_numbers]
    fitted = edits.set_causal_role(fitted, hidden, "unobserved")
    return Fitted(fitted, rows_used, tuple(notes), run.converged, run.log_likelihood, trace)


def _with_nodes_from(model: Network, source: Network, names: Container[str]) -> Network:
    """Return the model with the named nodes taken from ``source``."""
    nodes = {
        name: source.nodes[name] if name in names else node for name, node in model.nodes.items()
    }
    return replace(model, nodes=nodes)


def _cpd_notes(
    families: Families, fitted: Network, fitted_names: set[str], kept: Container[str]
) -> list[str]:
    """Return notes on the CPDs that were not fitted, or were fitted to too little."""
    notes = []
    unchanged = [
        name
        for name in fitted.nodes
        if name not in fitted_names and name not in families.fixed and name not in kept
    ]
    if unchanged:
        notes.append(
            f"The data say nothing about the table of {listing(unchanged)}, so it is unchanged."
        )
    if families.fixed:
        notes.append(
            f"Kept {listing(families.fixed)} as it was: it is deterministic, has an equation, or "
            "has too many parents to fit."
        )
    partial = [name for name, family in families.gaussians.items() if family.lacks_parent.any()]
    if partial and families.options.blanks == "available":
        notes.append(
            f"{listing(partial)} was fitted to the rows in which its continuous parents are known."
        )
    if families.options.method == "mle":
        guessed = [
            name
            for name, node in fitted.nodes.items()
            if name in fitted_names and 0 in node.support
        ]
        if guessed:
            notes.append(
                f"Some parent combinations of {listing(guessed)} never occur; those rows are "
                "guesses."
            )
    return notes
