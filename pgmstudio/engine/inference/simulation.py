"""Generating a table from a model by forward sampling."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from pgmstudio.engine.core.arrays import Codes
from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.core.options import Options, Seed, option
from pgmstudio.engine.data.limits import MAX_CELLS
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.engine.inference.approximate.proposal import batch_size, draw, make_proposal
from pgmstudio.engine.inference.conditions import conditions
from pgmstudio.engine.inference.graph import factor_graph
from pgmstudio.engine.model.cpds import GaussianCPD
from pgmstudio.engine.model.network import BayesianNetwork
from pgmstudio.engine.model.problems import problems


class SampleOptions(Options, frozen=True, kw_only=True):
    rows: Annotated[
        int, option("Rows", "How many rows to generate.", main=True, ge=1, le=MAX_CELLS)
    ] = 1000
    blanks: Annotated[
        float,
        option(
            "Share of blanks", "Each cell is left empty with this chance.", main=True, ge=0, le=1
        ),
    ] = 0.0
    seed: Seed = 0


def sample(model: BayesianNetwork, options: SampleOptions, monitor: Monitor = UNWATCHED) -> Table:
    """Independent rows from the joint distribution. The entered evidence plays no part."""
    if not model.nodes:
        raise StudioError("The model has no variables to sample.")
    if options.rows * len(model.nodes) > MAX_CELLS:
        raise TooLargeError(f"That sample would pass the limit of {MAX_CELLS:,} cells.")
    for problem in problems(model):
        raise StudioError(f"A draft cannot be sampled. {problem}.")
    random = np.random.default_rng(options.seed)
    values: dict[str, NDArray[Any]] = dict(
        _draw_states(model.discrete_part(), options.rows, random, monitor)
    )
    for name in (name for name in model.order if name not in values):
        monitor.check()
        node = model.nodes[name]
        assert isinstance(node.cpd, GaussianCPD)
        parents = model.parent_variables(name)
        rows = node.cpd.values[tuple(values[p.name] for p in parents if not p.continuous)]
        values[name] = random.normal(rows[..., 0], rows[..., -1], options.rows)
        for position, parent in enumerate((p for p in parents if p.continuous), 1):
            values[name] += rows[..., position] * values[parent.name]
    columns = []
    for variable in model.variables:
        own = values[variable.name]
        if options.blanks:
            own[random.random(options.rows) < options.blanks] = (
                np.nan if variable.continuous else -1
            )
        columns.append(
            Column.of_numbers(variable.name, own)
            if variable.continuous
            else Column.of_states(variable.name, variable.states, own)
        )
    return Table(tuple(columns), f"{model.name or 'model'} sample")


def _draw_states(
    model: BayesianNetwork, rows: int, random: np.random.Generator, monitor: Monitor
) -> dict[str, Codes]:
    if not model.nodes:
        return {}
    graph = factor_graph(model)
    nothing_known = conditions(model, graph, {})
    proposal, batch = make_proposal(graph, nothing_known, nothing_known.weights), batch_size(graph)
    codes = np.empty((len(model.nodes), rows), np.int32)
    for first in range(0, rows, batch):
        monitor.progress(first / rows, "Sampling")
        states, _ = draw(graph, proposal, min(batch, rows - first), random)
        codes[:, first : first + batch] = states[: len(codes)]
    return dict(zip(model.nodes, codes, strict=True))
