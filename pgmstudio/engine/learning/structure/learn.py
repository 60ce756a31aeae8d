"""Learning a network's graph, and then its CPDs, from a table."""

from dataclasses import replace

import msgspec
import numpy as np

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.core.parallel import repeat
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.parameters.result import Fitted
from pgmstudio.engine.learning.structure.arc_effects import with_effects
from pgmstudio.engine.learning.structure.bootstrap import (
    RESAMPLE_EFFORT,
    Confidence,
    averaged_graph,
    measure_confidence,
    resample,
)
from pgmstudio.engine.learning.structure.chance_arcs import chance_arcs_notes
from pgmstudio.engine.learning.structure.constraints import starting_graph
from pgmstudio.engine.learning.structure.dispatch import chosen_method, find_graph
from pgmstudio.engine.learning.structure.from_table import problem_from_table
from pgmstudio.engine.learning.structure.mixed.scored_graph import ScoredGraph
from pgmstudio.engine.learning.structure.mixed.search import mixed_search
from pgmstudio.engine.learning.structure.mixed.to_network import fit_mixed_network
from pgmstudio.engine.learning.structure.options import LearnOptions
from pgmstudio.engine.learning.structure.problem import Parents, Problem
from pgmstudio.engine.learning.structure.result import Learned
from pgmstudio.engine.learning.structure.scorer import make_scorer
from pgmstudio.engine.learning.structure.scores import graph_score
from pgmstudio.engine.learning.structure.search import SearchResult
from pgmstudio.engine.learning.structure.structural_em import structural_em
from pgmstudio.engine.learning.structure.to_network import equivalence_class, fit_network
from pgmstudio.engine.model.cpdag import PDAG
from pgmstudio.engine.model.diagram import ArcMark, Diagram
from pgmstudio.engine.model.network import BayesianNetwork, Network
from pgmstudio.engine.model.problems import require_static

_SAMPLED_BLANKS = "Blanks were filled in by sampling, so the numbers vary a little with the seed."


def learn_structure(table: Table, options: LearnOptions, monitor: Monitor = UNWATCHED) -> Learned:
    """Learn a network's graph from a table, and fit its CPDs or potentials."""
    if options.method == "neighbourhood":
        # This needs scipy.special, which is slow to import.
        from pgmstudio.engine.learning.undirected.structure import learn_markov_network

        return learn_markov_network(table, options, monitor)
    if options.method == "fci":
        # So does this.
        from pgmstudio.engine.learning.structure.fci.learn import learn_pag

        return learn_pag(table, options, monitor)
    learner = _Learner(table, options, monitor)
    return learner.learn_by_bootstrap() if options.bootstrap else learner.learn_once()


def score_network(model: Network, table: Table, options: LearnOptions) -> float | None:
    """Return the score of a network's arcs on a table, whose columns are taken as in learning.

    The result is ``None`` if values are missing, or if a family cannot be scored.
    """
    require_static(model, "be scored on rows")
    if model.potentials:
        raise StudioError("These scores are for arcs, and the model has undirected edges.")
    problem, _ = problem_from_table(table, options, UNWATCHED)
    index = problem.index
    graph = [
        frozenset(index[parent] for parent in model.node(name).parents if parent in index)
        for name in index
    ]
    return _score(problem, graph)


class _Learner:
    """Takes one table to a problem, the problem to a graph, and the graph to a network."""

    def __init__(self, table: Table, options: LearnOptions, monitor: Monitor) -> None:
        self._table = table
        self._options = options
        self._monitor = monitor
        self._problem, data = problem_from_table(table, options, monitor)
        self._start = starting_graph(self._problem, options)
        self._method = chosen_method(self._problem, options)
        self._rows_used = int(np.count_nonzero(data.known_cells))
        self._data_notes = list(data.notes)
        if empty_rows := data.rows - self._rows_used:
            self._data_notes.append(
                f"{empty_rows:,} of the rows are blank in every column that is used."
            )

    def learn_once(self) -> Learned:
        """Return the network from one search of all the rows."""
        options = self._options
        monitor = self._monitor
        result, fitted = _search(self._problem, self._start, options, monitor)
        histories = {self._method: result.history}
        if options.compare and self._method != "hill-climb" and not monitor.stopping:
            climbing = msgspec.structs.replace(options, method="hill-climb", restarts=0)
            baseline, _ = _search(self._problem, self._start, climbing, monitor)
            histories["hill-climb"] = baseline.history
        pattern = equivalence_class(self._problem, result.graph, result.unsupported)
        model, notes = self._finished_network(result.graph, pattern, monitor, fitted)
        if self._method not in ("pc", "chow-liu"):
            notes += tuple(chance_arcs_notes(self._problem, result.graph))
        names = list(self._problem.index)
        return Learned(
            model=model,
            score=None if np.isnan(result.score) else result.score,
            rows_used=self._rows_used,
            method=self._method,
            stopped=result.stopped,
            options=options,
            notes=(*self._data_notes, *notes, *result.notes),
            histories=histories,
            conflicts=[(names[a], names[b]) for a, b in result.conflicts],
        )

    def learn_by_bootstrap(self) -> Learned:
        """Return the network of the edges that enough searches of resampled rows agree on."""
        problem = self._problem
        options = self._options
        monitor = self._monitor
        # The resamples are what is spread over a cluster, so each runs its own search locally.
        task = (problem, self._start, msgspec.structs.replace(options, scheduler=""))
        results = repeat(
            _search_resample, task, options.bootstrap, "Resample", options.scheduler, monitor
        )
        confidence = measure_confidence(problem, results)

        def averaged_network(threshold: float) -> Network:
            graph = averaged_graph(problem, confidence, threshold)
            # The job that learned this is over, and its monitor with it.
            model, _ = self._finished_network(graph, confidence, UNWATCHED)
            return model

        graph = averaged_graph(problem, confidence, options.threshold)
        model, notes = self._finished_network(graph, confidence, monitor)
        return Learned(
            model=model,
            score=_score(problem, graph),
            rows_used=self._rows_used,
            method=self._method,
            stopped=f"{confidence.samples:,} resamples were learned",
            options=options,
            notes=(*self._data_notes, *notes),
            confidence=confidence,
            averaged=averaged_network,
        )

    def _finished_network(
        self,
        graph: Parents,
        directions: PDAG[int] | Confidence,
        monitor: Monitor,
        fitted: Fitted | None = None,
    ) -> tuple[Network, tuple[str, ...]]:
        """Return the fitted network in the table's order, with marked arcs, and its notes."""
        table = self._table
        marks = _arc_marks(self._problem, graph, directions)
        fitted, marks = fit_graph(
            table, self._problem, graph, marks, self._options, monitor, fitted
        )
        nodes = fitted.model.nodes
        network = BayesianNetwork.of(
            (nodes[column.name] for column in table.columns if column.name in nodes),
            name=table.name,
            description=self._description(),
            diagram=Diagram(arcs=marks),
        )
        return network, fitted.notes

    def _description(self) -> str:
        options = self._options
        if options.is_mixed:
            criterion = "default test" if self._method == "pc" else "default score"
        elif self._method == "pc":
            criterion = f"{options.chosen_test} test"
        else:
            criterion = f"{options.chosen_score} score"
        return (
            f"Learned from {self._rows_used:,} rows of {self._table.name or 'a table'} "
            f"by {self._method} with the {criterion}, seed {options.seed}."
        )


def fit_graph(
    table: Table,
    problem: Problem,
    graph: Parents,
    marks: dict[tuple[str, str], ArcMark],
    options: LearnOptions,
    monitor: Monitor,
    fitted: Fitted | None = None,
) -> tuple[Fitted, dict[tuple[str, str], ArcMark]]:
    """Return a graph's network, unless it is ``fitted`` already, and the marks with strengths."""
    if problem.is_mixed:
        model, data = fit_mixed_network(
            problem, graph, options, monitor.unstoppable(reporting=True)
        )
        notes = (_SAMPLED_BLANKS,) if problem.has_missing else ()
        fitted = Fitted(model, len(problem.weights), notes)
    else:
        data = problem.dataset()
        fitted = fitted or fit_network(problem, graph, monitor)
    ordinal = {column.name for column in table.columns if column.kind == "ordinal"}
    return fitted, with_effects(marks, fitted.model, data, ordinal)


def _search(
    problem: Problem, start: Parents, options: LearnOptions, monitor: Monitor, effort: float = 1.0
) -> tuple[SearchResult, Fitted | None]:
    """Return the best graph, and also its network if the search had to fit that anyway."""
    if options.method == "pc":
        # The tests of independence need scipy.special, which is slow to import.
        from pgmstudio.engine.learning.structure.pc import pc_stable

        result = pc_stable(problem, options, monitor)
        score = _score(problem, result.graph)
        return (result if score is None else replace(result, score=score)), None
    if problem.is_mixed:
        return mixed_search(problem, start, options, monitor, effort), None
    if problem.has_missing:
        return structural_em(problem, start, options, monitor, effort)
    return find_graph(problem, start, options, monitor, effort), None


def _search_resample(
    task: tuple[Problem, Parents, LearnOptions], number: int, monitor: Monitor
) -> SearchResult:
    problem, start, options = task
    resampled = resample(problem, np.random.default_rng([options.seed, number]))
    result, _ = _search(resampled, start, options, monitor.unstoppable(), RESAMPLE_EFFORT)
    return replace(result, history=())


def _score(problem: Problem, graph: Parents) -> float | None:
    """Return a graph's score, or ``None`` if values are missing or the score is not finite."""
    if problem.has_missing:
        return None
    if problem.is_mixed:
        score = ScoredGraph(problem.encoded(), graph, UNWATCHED).score()
    else:
        score = graph_score(make_scorer(problem, cache_per_pair=0), graph)
    return score if np.isfinite(score) else None


def _arc_marks(
    problem: Problem, graph: Parents, directions: PDAG[int] | Confidence
) -> dict[tuple[str, str], ArcMark]:
    """Return how to draw each arc: whether its direction is undecided, and any confidence in it."""
    names = [variable.name for variable in problem.variables]
    marks = {}
    for child, parents in enumerate(graph):
        for parent in parents:
            arc = (names[parent], names[child])
            if isinstance(directions, Confidence):
                marks[arc] = directions.mark(*arc)
            else:
                marks[arc] = ArcMark("" if directions.is_arc(parent, child) else "undecided")
    return marks
