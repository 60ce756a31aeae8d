"""Fitting a network's tables to data."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np

from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.core.options import Options, option
from pgmstudio.engine.core.wording import listing
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.counts import family_counts
from pgmstudio.engine.learning.dataset import Dataset, for_variables
from pgmstudio.engine.model.cpds import TableCPD
from pgmstudio.engine.model.cpds.base import check_table_size
from pgmstudio.engine.model.network import BayesianNetwork

SampleSize = Annotated[
    float,
    option(
        "Equivalent sample size",
        "How many rows the prior is worth, spread evenly over each table.",
        ge=0.001,
        le=1e9,
    ),
]


class FitOptions(Options, frozen=True, kw_only=True):
    method: Annotated[
        Literal["bayes", "mle"],
        option(
            "Method",
            "bayes adds a Dirichlet (BDeu) prior, so nothing unseen gets probability 0; "
            "mle is maximum likelihood.",
            main=True,
        ),
    ] = "bayes"
    ess: SampleSize = 1.0


@dataclass(frozen=True)
class Fitted:
    model: BayesianNetwork
    rows_used: int
    notes: tuple[str, ...]


def fit_parameters(
    model: BayesianNetwork, table: Table, options: FitOptions, monitor: Monitor = UNWATCHED
) -> Fitted:
    return fit_dataset(model, for_variables(table, model.variables), options, monitor)


def fit_dataset(
    model: BayesianNetwork, data: Dataset, options: FitOptions, monitor: Monitor
) -> Fitted:
    """Each table is counted from the rows in which the variable and its parents are known."""
    index = {variable.name: position for position, variable in enumerate(data.variables)}
    nodes = dict(model.nodes)
    unseen, partial, unfitted, expanded = [], [], [], []
    for done, (name, node) in enumerate(model.nodes.items()):
        monitor.progress(done / len(nodes), "Fitting tables")
        check_table_size(node.cpd.shape, f"The table of {name}")
        counts = family_counts(data, index[name], [index[parent] for parent in node.parents])
        if not counts.any():
            unfitted.append(name)
            continue
        if not isinstance(node.cpd, TableCPD):
            expanded.append(name)
        if counts.sum() < data.rows:
            partial.append(name)
        if options.method == "bayes":
            counts += options.ess / counts.size
        elif (empty := counts.sum(axis=-1) == 0).any():
            counts[empty] = 1
            unseen.append(name)
        nodes[name] = replace(node, cpd=TableCPD(counts / counts.sum(axis=-1, keepdims=True)))
    remarks = {
        "The local models of {} were replaced by full tables.": expanded,
        "No row shows {} together with all its parents, so that table is unchanged.": unfitted,
        "The tables of {} use only the rows where the variable and its parents are known.": partial,
        "Some parent combinations of {} never occur; those rows are uniform.": unseen,
    }
    notes = (*data.notes, *(t.format(listing(names)) for t, names in remarks.items() if names))
    rows_used = int(np.count_nonzero(data.codes.max(axis=0) >= 0))
    return Fitted(replace(model, nodes=nodes), rows_used, notes)
