"""Learning a network's graph, and then its tables, from a table."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.core.options import Options, Seed, option
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.dataset import Dataset, from_columns
from pgmstudio.engine.learning.hill_climbing import hill_climb
from pgmstudio.engine.learning.parameters import FitOptions, SampleSize, fit_dataset
from pgmstudio.engine.learning.scores import FamilyScores
from pgmstudio.engine.model.cpds import TableCPD
from pgmstudio.engine.model.network import BayesianNetwork, Node

MAX_VARIABLES = 2000


class LearnOptions(Options, frozen=True, kw_only=True):
    method: Annotated[
        Literal["hill-climb"], option("Method", "How graphs are searched.", main=True)
    ] = "hill-climb"
    score: Annotated[
        Literal["bic", "bdeu"],
        option("Score", "How a graph's fit is weighed against its size.", main=True),
    ] = "bic"
    max_parents: Annotated[
        int, option("Most parents", "No variable gets more parents than this.", ge=0, le=20)
    ] = 8
    bins: Annotated[
        int, option("Bins", "Numeric columns are cut into this many intervals.", ge=2, le=100)
    ] = 4
    ess: SampleSize = 1.0
    seed: Seed = 0


@dataclass(frozen=True)
class Learned:
    model: BayesianNetwork
    score: float
    rows_used: int
    #: Why the search ended.
    stopped: str
    options: LearnOptions
    notes: tuple[str, ...]


def learn_structure(table: Table, options: LearnOptions, monitor: Monitor = UNWATCHED) -> Learned:
    data = from_columns(table, options.bins)
    if len(data.variables) > MAX_VARIABLES:
        raise TooLargeError(f"Hill climbing takes at most {MAX_VARIABLES:,} columns.")
    complete = data.codes.min(axis=0) >= 0
    if not complete.any():
        raise StudioError("Every row has a blank, and the search needs some complete rows.")
    # Searching in the order of the names makes the result independent of the column order.
    order = sorted(range(len(data.variables)), key=lambda v: data.variables[v].name)
    variables = tuple(data.variables[v] for v in order)
    searched = Dataset(variables, np.ascontiguousarray(data.codes[order][:, complete]))
    scores = FamilyScores(searched, options.score, options.ess, monitor)
    found = hill_climb(scores, options.max_parents, monitor)

    nodes = {}
    for variable, own in zip(variables, found, strict=True):
        parents = [variables[parent] for parent in sorted(own)]
        cpd = TableCPD.uniform([len(v.states) for v in (*parents, variable)])
        nodes[variable.name] = Node(variable, tuple(parent.name for parent in parents), cpd)
    score = sum(scores.family_score(child, own) for child, own in enumerate(found))
    graph = BayesianNetwork.of(
        (nodes[variable.name] for variable in data.variables),
        name=table.name,
        description=f"Learned from {searched.rows:,} rows of {table.name or 'a table'} by "
        f"{options.method} with the {options.score} score.",
    )
    fitted = fit_dataset(graph, data, FitOptions(ess=options.ess), monitor)
    notes = fitted.notes
    if searched.rows < data.rows:
        notes += (f"The graph comes from the {searched.rows:,} complete rows of {data.rows:,}.",)
    stopped = "no single change of an arc improves the score"
    return Learned(fitted.model, score, searched.rows, stopped, options, notes)
