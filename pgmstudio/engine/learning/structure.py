"""Learning a network's graph, and then its tables, from a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np

from pgmstudio.engine.core.errors import TooLargeError
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.core.options import Seed, option
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.counts import family_counts
from pgmstudio.engine.learning.dataset import Dataset
from pgmstudio.engine.learning.discretising import BinningOptions, from_columns
from pgmstudio.engine.learning.em import Trace
from pgmstudio.engine.learning.families import FitOptions, SampleSize
from pgmstudio.engine.learning.hill_climbing import hill_climb
from pgmstudio.engine.learning.likelihood import Likelihood
from pgmstudio.engine.learning.parameters import Fitted, fit_dataset
from pgmstudio.engine.learning.scores import FamilyScores
from pgmstudio.engine.model.cpds import TableCPD
from pgmstudio.engine.model.cpds.rows import normalised
from pgmstudio.engine.model.network import BayesianNetwork, Node

MAX_VARIABLES = 2000
_MOST_ROUNDS = 20
#: Rows with blanks are completed several times, to about this many rows in all.
_COMPLETED_ROWS, _MOST_COMPLETIONS = 30_000, 30

#: Each variable's parents, as positions in a dataset.
Parents = Sequence[frozenset[int]]


class LearnOptions(BinningOptions, frozen=True, kw_only=True):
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


@dataclass(frozen=True)
class _Found:
    parents: Parents
    fitted: Fitted
    score: float
    stopped: str = "no single change of an arc improves the score"


def learn_structure(table: Table, options: LearnOptions, monitor: Monitor = UNWATCHED) -> Learned:
    data = from_columns(table, options, monitor)
    if len(data.variables) > MAX_VARIABLES:
        raise TooLargeError(f"Hill climbing takes at most {MAX_VARIABLES:,} columns.")
    rows_used, notes = int(np.count_nonzero(data.known_cells)), data.notes
    if rows_used < data.rows:
        notes += (f"{data.rows - rows_used:,} of the rows are blank in every column that is used.",)
    # Sorted names and rows make the result independent of the table's order.
    order = sorted(range(len(data.variables)), key=lambda v: data.variables[v].name)
    searched = replace(
        data.reordered(order), weights=data.weights * (data.known_cells > 0), notes=()
    ).merged()
    if searched.codes.min() >= 0:
        parents, score = _search(searched, [frozenset()] * len(order), options, monitor)
        found = _Found(parents, _fit(searched, parents, options, monitor), score)
    else:
        found = _structural_em(searched, options, monitor)
    model = BayesianNetwork.of(
        (found.fitted.model.nodes[variable.name] for variable in data.variables),
        name=table.name,
        description=f"Learned from {rows_used:,} rows of {table.name or 'a table'} by "
        f"{options.method} with the {options.score} score.",
    )
    return Learned(
        model, found.score, rows_used, found.stopped, options, notes + found.fitted.notes
    )


def _search(
    data: Dataset, start: Parents, options: LearnOptions, monitor: Monitor
) -> tuple[Parents, float]:
    scores = FamilyScores(data, options.score, options.ess, monitor)
    found = hill_climb(scores, start, options.max_parents, monitor)
    return found, sum(scores.family_score(child, own) for child, own in enumerate(found))


def _fit(data: Dataset, parents: Parents, options: LearnOptions, monitor: Monitor) -> Fitted:
    nodes = []
    for variable, own in zip(data.variables, parents, strict=True):
        above = [data.variables[parent] for parent in sorted(own)]
        cpd = TableCPD.uniform([len(v.states) for v in (*above, variable)])
        nodes.append(Node(variable, tuple(parent.name for parent in above), cpd))
    chosen = FitOptions(ess=options.ess, tolerance=1e-6, restarts=1)
    return fit_dataset(BayesianNetwork.of(nodes), data, chosen, monitor.silent())


def _structural_em(data: Dataset, options: LearnOptions, monitor: Monitor) -> _Found:
    """Friedman's structural EM (1998), with the expected counts taken from sampled completions.

    A graph is judged by its score on the completed rows, with their likelihood exchanged for that
    of the rows as they are (Cheeseman and Stutz). For BIC that is exactly the observed rows' BIC.
    """
    random, empty = np.random.default_rng(options.seed), [frozenset[int]()] * len(data.variables)
    best = _Found(empty, _fit(data, empty, options, monitor), -np.inf)
    history: list[float] = []
    for _ in range(_MOST_ROUNDS):
        try:
            completed = _completed(data, best.fitted.model, random, monitor)
            parents, score = _search(completed, best.parents, options, monitor)
            fitted = _fit(data, parents, options, monitor)
        except TooLargeError:
            if not history:
                raise
            return replace(best, stopped="a denser graph would link too many blanks for EM")
        score += (fitted.log_likelihood or 0) - _log_likelihood(completed, parents)
        if (parents == best.parents and history) or score <= best.score:
            return replace(best, stopped="filling in the blanks again leads to no better graph")
        best = _Found(parents, fitted, score)
        history.append(score)
        monitor.partial(lambda: Trace(f"{options.score} score", (tuple(history),)))
    return replace(best, stopped=f"it reached the limit of {_MOST_ROUNDS} rounds of structural EM")


def _completed(
    data: Dataset, model: BayesianNetwork, random: np.random.Generator, monitor: Monitor
) -> Dataset:
    whole = data.codes.min(axis=0) >= 0
    copies = int(np.clip(_COMPLETED_ROWS // (~whole).sum(), 1, _MOST_COMPLETIONS))
    gappy = Dataset(
        data.variables,
        np.tile(data.codes[:, ~whole], copies),
        np.tile(data.weights[~whole] / copies, copies),
    )
    codes = np.hstack(
        [data.codes[:, whole], Likelihood(model, gappy).completion(model, random, monitor)]
    )
    if codes.min() < 0:
        raise TooLargeError(
            "Some rows have too many linked blanks to fill in. Allow fewer parents."
        )
    return Dataset(
        data.variables, codes, np.concatenate([data.weights[whole], gappy.weights])
    ).merged()


def _log_likelihood(data: Dataset, parents: Parents) -> float:
    total = 0.0
    for child, own in enumerate(parents):
        counts = family_counts(data, child, sorted(own))
        total += float(counts[counts > 0] @ np.log(normalised(counts)[counts > 0]))
    return float(total)
