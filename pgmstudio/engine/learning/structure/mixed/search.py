"""A search by the default score: the quick score, then the full one, and rounds for blanks."""

from dataclasses import replace

import msgspec
import numpy as np

from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.structure.dispatch import (
    MAX_DENSE_VARIABLES,
    chosen_method,
    find_graph,
)
from pgmstudio.engine.learning.structure.mixed.blanks import Completion
from pgmstudio.engine.learning.structure.mixed.directions import unsupported_arcs
from pgmstudio.engine.learning.structure.mixed.prior import arc_cost
from pgmstudio.engine.learning.structure.mixed.refinement import refine
from pgmstudio.engine.learning.structure.mixed.scored_graph import ScoredGraph
from pgmstudio.engine.learning.structure.options import LearnOptions
from pgmstudio.engine.learning.structure.problem import NO_PARENTS, Parents, Problem, arcs_of
from pgmstudio.engine.learning.structure.search import STOPPED_BY_USER, SearchResult

#: If this share of the rows has no blank, the search uses those, and all rows refine its graph.
_COMPLETE_SHARE = 0.7
_NO_GAIN = "none of the further changes that were tried improves the score"


def mixed_search(
    problem: Problem,
    start: Parents,
    options: LearnOptions,
    monitor: Monitor,
    effort: float,
    checks_directions: bool = True,
) -> SearchResult:
    """Return the best graph that the chosen search and its refinement find.

    Blanks are filled in by structural EM (Friedman 1998), with draws in place of expectations.
    """
    problem = problem if problem.encodings else problem.encoded()
    random = np.random.default_rng(options.seed)
    whole = np.flatnonzero(~problem.incomplete_rows)
    if not problem.has_missing:
        searched = problem
    elif problem.weights[whole].sum() >= _COMPLETE_SHARE * problem.total_weight:
        searched = problem.take_rows(whole, problem.weights[whole])
    else:
        problem = _completed_by_climbing(Completion(problem, random), start, options, monitor)
        searched = problem
    result = find_graph(searched, start, options, monitor, effort)
    graph = _refined(searched, result.graph, options, monitor)
    if problem.has_missing:
        completion = Completion(problem, random)
        completion.redraw(graph.parents, completion.steps, monitor)
        problem = completion.problem
        graph = _refined(problem, graph.parents, options, monitor, turns=False)

    stopped = result.stopped if options.method == "chow-liu" else _NO_GAIN
    notes = list(result.notes)
    if (rows := graph.problem.total_weight) < problem.total_weight:
        notes.append(
            f"A sample of {round(rows, -2):,.0f} rows settled the arcs and gave the score. The "
            "tables are fitted to all rows."
        )
    unsupported = (
        unsupported_arcs(graph.problem, graph.parents) if checks_directions else frozenset()
    )
    return replace(
        result,
        graph=graph.parents,
        score=graph.score(),
        stopped=STOPPED_BY_USER if monitor.stopping else stopped,
        notes=notes,
        unsupported=unsupported,
    )


def _completed_by_climbing(
    completion: Completion, start: Parents, options: LearnOptions, monitor: Monitor
) -> Problem:
    """Return the rows with their blanks filled in, by rounds of a quick search and a draw."""
    is_wide = completion.problem.size > MAX_DENSE_VARIABLES
    method = "sparse-candidate" if is_wide else "hill-climb"
    climbing = msgspec.structs.replace(options, method=method, restarts=0)
    for step in range(completion.steps):
        graph = find_graph(completion.problem, start, climbing, monitor).graph
        completion.redraw(completion.with_partners(graph) if step == 0 else graph, 1, monitor)
    return completion.problem


def _refined(
    problem: Problem, start: Parents, options: LearnOptions, monitor: Monitor, turns: bool = True
) -> ScoredGraph:
    graph = ScoredGraph(problem, start, monitor)
    if options.method == "chow-liu":
        # Refining would not leave a forest.
        _prune_forest(graph)
    else:
        refine(graph, chosen_method(problem, options) in ("order", "exact"), turns)
    return graph


def _prune_forest(graph: ScoredGraph) -> None:
    """Remove the arcs that pay for themselves in neither direction, the weakest first."""

    def gain(parent: int, child: int) -> float:
        if graph.problem.required[parent, child]:
            return np.inf
        forward = graph.fit(child, frozenset([parent])).gain
        if forward > arc_cost(graph.problem, 0):
            return forward
        return max(forward, graph.fit(parent, frozenset([child])).gain)

    for value, child in sorted((gain(*arc), arc[1]) for arc in arcs_of(graph.parents)):
        if value <= graph.last_arc_cost():
            graph.set_parents(child, NO_PARENTS)
