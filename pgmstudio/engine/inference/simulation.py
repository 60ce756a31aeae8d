"""Generating a table from a model by forward sampling."""

from typing import Annotated

import numpy as np

from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.core.options import Options, Seed, option
from pgmstudio.engine.data.limits import MAX_CELLS
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.engine.inference.approximate.proposal import batch_size, draw, make_proposal
from pgmstudio.engine.inference.conditions import conditions
from pgmstudio.engine.inference.graph import factor_graph
from pgmstudio.engine.model.network import BayesianNetwork


class SampleOptions(Options, frozen=True, kw_only=True):
    rows: Annotated[
        int, option("Rows", "How many rows to generate.", main=True, ge=1, le=MAX_CELLS)
    ] = 1000
    seed: Seed = 0


def sample(model: BayesianNetwork, options: SampleOptions, monitor: Monitor = UNWATCHED) -> Table:
    """Independent rows from the joint distribution. The entered evidence plays no part."""
    if not model.nodes:
        raise StudioError("The model has no variables to sample.")
    if options.rows * len(model.nodes) > MAX_CELLS:
        raise TooLargeError(f"That sample would pass the limit of {MAX_CELLS:,} cells.")
    graph = factor_graph(model)
    for problem in graph.faults.values():
        raise StudioError(f"A draft cannot be sampled. {problem}.")
    nothing_known = conditions(model, graph, {})
    proposal = make_proposal(graph, nothing_known, nothing_known.weights)
    random, batch = np.random.default_rng(options.seed), batch_size(graph)
    codes = np.empty((len(model.nodes), options.rows), np.int32)
    for first in range(0, options.rows, batch):
        monitor.progress(first / options.rows, "Sampling")
        states, _ = draw(graph, proposal, min(batch, options.rows - first), random)
        codes[:, first : first + batch] = states[: len(codes)]
    pairs = zip(model.variables, codes, strict=True)
    columns = tuple(Column.of_states(v.name, v.states, own) for v, own in pairs)
    return Table(columns, f"{model.name or 'model'} sample")
