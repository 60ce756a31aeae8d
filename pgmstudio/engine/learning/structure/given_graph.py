"""What a table says about a graph that the user drew or edited."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pgmstudio.engine.core.arrays import Flags
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.structure.from_table import problem_from_table
from pgmstudio.engine.learning.structure.learn import fit_graph
from pgmstudio.engine.learning.structure.mixed.blanks import Completion
from pgmstudio.engine.learning.structure.mixed.prior import arc_cost
from pgmstudio.engine.learning.structure.mixed.scored_graph import PROMISE_SLACK, ScoredGraph
from pgmstudio.engine.learning.structure.options import LearnOptions
from pgmstudio.engine.learning.structure.problem import Parents, Problem, arcs_of
from pgmstudio.engine.learning.structure.scorer import make_scorer
from pgmstudio.engine.learning.structure.scores import best_gains, family_score, parent_gains
from pgmstudio.engine.model.diagram import ArcMark
from pgmstudio.engine.model.edits.refitting import with_refitted_nodes
from pgmstudio.engine.model.graph import ancestors, descendants
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.problems import require_static

#: A smaller change in the score, which is odds of 3 to 1, is too slight to act on.
NOTABLE_GAIN = 1.1
#: So many further parents are scored for each variable.
_CANDIDATES = 4


@dataclass(frozen=True)
class ArcChange:
    """A change to one arc, and what it alone would add to the score."""

    change: Literal["add", "drop", "reverse"]
    #: The ends of the new arc, or else of the present one.
    parent: str
    child: str
    gain: float


class _DefaultScore:
    """The default score, on rows whose blanks are drawn as the graph would have them."""

    blanks = "Blanks were filled in by sampling from this graph, which favours it a little."

    def __init__(self, problem: Problem, graph: Parents, seed: int, monitor: Monitor) -> None:
        problem = problem.encoded()
        if problem.has_missing:
            completion = Completion(problem, np.random.default_rng(seed))
            completion.redraw(graph, completion.steps, monitor)
            problem = completion.problem
        self._graph = ScoredGraph(problem, graph, monitor)

    def family(self, child: int, parents: frozenset[int]) -> float:
        return self._graph.fit(child, parents).gain

    def cost(self, arcs: int) -> float:
        """Return what one more arc costs in a graph that has so many."""
        return arc_cost(self._graph.problem, arcs)

    def candidates(self, child: int, parents: frozenset[int], usable: Flags) -> list[int]:
        promise = self._graph.families.promise(child, parents)
        is_promising = usable & (promise > self._graph.next_arc_cost() - PROMISE_SLACK)
        return best_gains(np.where(is_promising, promise, -np.inf), _CANDIDATES)


class _NamedScore:
    """One of the textbook's scores, on the rows without blanks."""

    blanks = "Only the rows without any blank were scored."

    def __init__(self, problem: Problem, graph: Parents, seed: int, monitor: Monitor) -> None:
        rows = np.flatnonzero(~problem.incomplete_rows)
        if not len(rows):
            raise StudioError("Every row has a blank, and only the default score allows for that.")
        self._scorer = make_scorer(problem.take_rows(rows, problem.weights[rows]), cache_per_pair=0)

    def family(self, child: int, parents: frozenset[int]) -> float:
        return family_score(self._scorer, child, parents)

    def cost(self, arcs: int) -> float:
        return 0.0

    def candidates(self, child: int, parents: frozenset[int], usable: Flags) -> list[int]:
        return best_gains(parent_gains(self._scorer, child, parents, usable), _CANDIDATES)


class GivenGraph:
    """A network's graph on a table whose columns have the names of its variables."""

    def __init__(
        self, model: Network, table: Table, options: LearnOptions, monitor: Monitor
    ) -> None:
        require_static(model, "be scored on rows")
        if not model.is_directed or model.causality.hidden_causes or model.causality.marks:
            raise StudioError("A score is for plain arcs, and this network has other links too.")
        self._model = model
        self._table = table
        self._options = options
        self._monitor = monitor
        problem, _ = problem_from_table(table, options, monitor)
        linked = {name for arc in model.arcs for name in arc}
        if absent := [name for name in model.nodes if name in linked - problem.index.keys()]:
            raise StudioError(f"The table has no column to learn from for {listing(absent)}.")
        self._names = list(problem.index)
        self._graph = self._as_parents(model.arcs)
        is_drawn = np.isin(self._names, list(model.nodes))
        self._problem = replace(
            problem,
            allowed=problem.allowed & np.outer(is_drawn, is_drawn),
            max_parents=max(problem.max_parents, *map(len, self._graph)),
        )
        kind = _DefaultScore if problem.is_mixed else _NamedScore
        self._score = kind(self._problem, self._graph, options.seed, monitor)
        self.notes = [kind.blanks] if problem.has_missing else []
        for child, parents in enumerate(self._graph):
            monitor.progress(child / problem.size, "Scoring the families")
            if not np.isfinite(self._score.family(child, parents)):
                raise StudioError(
                    f"{self._names[child]} cannot be scored with these parents. They are too many, "
                    "or the score has no form for them."
                )

    def _as_parents(self, arcs: Iterable[tuple[str, str]]) -> Parents:
        index = {name: position for position, name in enumerate(self._names)}
        parents: list[set[int]] = [set() for _ in index]
        for parent, child in arcs:
            if parent in index and child in index:
                parents[index[child]].add(index[parent])
        return list(map(frozenset, parents))

    def score(self, arcs: Iterable[tuple[str, str]]) -> float:
        """Return the score of the graph that has these arcs."""
        graph = self._as_parents(arcs)
        families = sum(self._score.family(child, parents) for child, parents in enumerate(graph))
        return families - sum(map(self._score.cost, range(len(arcs_of(graph)))))

    def suggestions(self) -> list[ArcChange]:
        """Return the single changes that raise the score notably, the best first.

        Of several changes to one pair of variables, only the best is listed.
        """
        best: dict[frozenset[str], ArcChange] = {}
        changes = [*self._changes_to_arcs(), *self._new_arcs()]
        for suggestion in sorted(changes, key=lambda suggestion: -round(suggestion.gain, 6)):
            if suggestion.gain > NOTABLE_GAIN:
                best.setdefault(frozenset((suggestion.parent, suggestion.child)), suggestion)
        return list(best.values())

    def _gain(self, child: int, parents: frozenset[int]) -> float:
        family = self._score.family
        return family(child, parents) - family(child, self._graph[child])

    def _changes_to_arcs(self) -> Iterator[ArcChange]:
        graph = self._graph
        problem = self._problem
        arcs = arcs_of(graph)
        parents_of = dict(enumerate(graph))
        for done, (parent, child) in enumerate(arcs):
            self._monitor.progress(done / len(arcs), "Trying without each arc")
            if problem.required[parent, child]:
                continue
            ends = self._names[parent], self._names[child]
            others = graph[child] - {parent}
            dropping = self._gain(child, others)
            yield ArcChange("drop", *ends, dropping + self._score.cost(len(arcs) - 1))
            # Turning a covered arc changes no independence, so the data have no say in it.
            may_turn = problem.allowed[child, parent] and others != graph[parent]
            if may_turn and parent not in ancestors(parents_of, others):
                turned = graph[parent] | {child}
                if problem.fits_limits(parent, turned):
                    yield ArcChange("reverse", *ends, dropping + self._gain(parent, turned))

    def _new_arcs(self) -> Iterator[ArcChange]:
        graph = self._graph
        problem = self._problem
        cost = self._score.cost(len(arcs_of(graph)))
        for child, name in enumerate(self._names):
            self._monitor.progress(child / problem.size, "Trying further parents")
            if name not in self._model.nodes:
                continue
            below = [problem.index[other] for other in descendants(self._model.children, [name])]
            usable = problem.allowed[:, child].copy()
            usable[[*below, *graph[child]]] = False
            for parent in self._score.candidates(child, graph[child], usable):
                larger = graph[child] | {parent}
                if problem.fits_limits(child, larger):
                    gain = self._gain(child, larger) - cost
                    yield ArcChange("add", self._names[parent], name, gain)

    def refitted(self) -> Network:
        """Return the network with the intervals, CPDs and strengths that learning would give it."""
        model = self._model
        undecided = set(model.diagram.undecided)
        marks = {arc: ArcMark("undecided" if arc in undecided else "") for arc in model.arcs}
        fitted, marks = fit_graph(
            self._table, self._problem, self._graph, marks, self._options, self._monitor
        )
        nodes = {name: node for name, node in fitted.model.nodes.items() if name in model.nodes}
        model = with_refitted_nodes(model, nodes)
        return replace(model, diagram=replace(model.diagram, arcs=marks))
