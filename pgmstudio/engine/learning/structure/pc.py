"""PC-stable (Colombo and Maathuis 2014): a graph from tests of conditional independence."""

from collections.abc import Sequence
from itertools import chain, combinations

import numpy as np

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.dataset.counts import MAX_LEARNED_ENTRIES
from pgmstudio.engine.learning.independence_tests import (
    contingency_p_value,
    fisher_z_p_value,
    level_for_pairs,
)
from pgmstudio.engine.learning.structure.constraints import legal_graph
from pgmstudio.engine.learning.structure.mixed.directions import unsupported_arcs
from pgmstudio.engine.learning.structure.mixed.evidence import TableEvidence
from pgmstudio.engine.learning.structure.mixed.independence import mixed_p_value, stratified_counts
from pgmstudio.engine.learning.structure.options import LearnOptions
from pgmstudio.engine.learning.structure.problem import Arc, Problem
from pgmstudio.engine.learning.structure.search import SearchResult
from pgmstudio.engine.model.cpdag import PDAG

_USUAL_LEVEL = 0.01
#: The sets for the test on residuals are drawn from at most so many neighbours.
_CURVE_CANDIDATES = 8


def pc_stable(problem: Problem, options: LearnOptions, monitor: Monitor) -> SearchResult:
    """Return one graph of the equivalence class that the tests point to, with no score."""
    if problem.intervention_targets:
        raise StudioError("pc cannot use interventions. Choose a method that has a score.")
    if problem.is_mixed:
        problem = problem.encoded()
    elif problem.has_continuous and options.test != "fisher-z":
        raise StudioError(
            f"The score {options.score} keeps columns continuous, which needs the test fisher-z."
        )
    skeleton = _Skeleton(problem, options, monitor)
    for conditions in range(problem.max_parents + 1):
        skeleton.remove_separated_edges(conditions)
    if problem.is_mixed and options.test != "fisher-z":
        skeleton.remove_edges_of_curves()
    arcs = skeleton.oriented().extension()
    arcs.sort(key=lambda arc: not problem.required[arc])
    # Tests can contradict each other, so an arc that does not fit is tried the other way round.
    reversed_arcs = [(child, parent) for parent, child in arcs]
    graph = legal_graph(problem, arcs + reversed_arcs)
    notes = []
    if changed := sum(parent not in graph[child] for parent, child in arcs):
        notes.append(
            f"The tests fit no graph within the limits exactly; {changed} of the arcs "
            "were turned or dropped."
        )
    if monitor.stopping:
        stopped = "it was told to stop, so some edges are untested"
    else:
        stopped = "every edge was tested"
    # A weak chain passes for a collider if a test misses the dependence of its ends.
    unsupported = unsupported_arcs(problem, graph) if problem.is_mixed else frozenset()
    into_colliders = set(skeleton.collider_arcs())
    conflicts = sorted((a, b) for a, b in into_colliders if a < b and (b, a) in into_colliders)
    if conflicts:
        names = list(problem.index)
        pairs = listing(f"{names[a]} – {names[b]}" for a, b in conflicts)
        notes.append(
            f"Colliders conflict at {pairs}: the tests put an arrowhead at both ends. A hidden "
            "common cause does that, and so does a wrong test. The method fci allows for hidden "
            "causes."
        )
    both_ways = {*conflicts, *((b, a) for a, b in conflicts)}
    unsupported |= both_ways.difference(problem.irreversible(both_ways))
    return SearchResult(
        graph, np.nan, stopped, notes=notes, unsupported=unsupported, conflicts=conflicts
    )


class _Skeleton:
    """An undirected graph that starts with every allowed edge, and loses those that tests deny."""

    def __init__(self, problem: Problem, options: LearnOptions, monitor: Monitor) -> None:
        self._problem = problem
        self._options = options
        self._monitor = monitor
        allowed_edges = problem.allowed | problem.allowed.T
        self._adjacent = [set(np.flatnonzero(row).tolist()) for row in allowed_edges]
        #: For each removed edge, lower end first: the variables that made its ends independent.
        self._separators: dict[tuple[int, int], tuple[int, ...]] = {}

    def remove_separated_edges(self, conditions: int) -> None:
        """Remove each edge whose ends are independent given this many of either's neighbours."""
        required = self._problem.required
        level = self._level(conditions)
        # Every test at one size sees the same neighbours, so their order does not matter.
        neighbours = [sorted(adjacent) for adjacent in self._adjacent]
        for a in range(len(neighbours)):
            for b in neighbours[a]:
                if b < a or required[a, b] or required[b, a]:
                    continue
                if self._monitor.stopping:
                    return
                self._monitor.progress(a / len(neighbours), f"Testing with {conditions} conditions")
                around_a = combinations([v for v in neighbours[a] if v != b], conditions)
                around_b = combinations([v for v in neighbours[b] if v != a], conditions)
                for given in dict.fromkeys(chain(around_a, around_b)):
                    self._monitor.check()
                    if self._p_value(a, b, given) > level:
                        self._remove(a, b, given)
                        break

    def remove_edges_of_curves(self) -> None:
        """Remove the sides of triangles that a curve or a product of their neighbours explains.

        A close copy can stand in for a cause and seem to explain a true edge. So all shared
        neighbours are tried before fewer, and the clearest independence counts first.
        """
        problem = self._problem
        evidence = TableEvidence(problem, self._monitor)
        adjacent = self._adjacent
        is_free = np.triu(~(problem.required | problem.required.T))
        for tries_fewer in (False, True):
            removals = []
            for a, b in [(a, b) for a, around in enumerate(adjacent) for b in sorted(around)]:
                if self._monitor.stopping:
                    return
                shared = frozenset(adjacent[a] & adjacent[b])
                if not (is_free[a, b] and shared and evidence.may_mislead(a, b, shared)):
                    continue
                self._monitor.progress(a / len(adjacent), "Allowing for curves")
                sets = [shared]
                if tries_fewer:
                    near = [*sorted(shared), *sorted((adjacent[a] ^ adjacent[b]) - {a, b})]
                    near = near[:_CURVE_CANDIDATES]
                    sets += [frozenset([v]) for v in near if v in shared]
                    sets += [s for s in evidence.promising_sets(a, b, near) if s & shared]
                for given in sets:
                    if len(given) <= problem.max_parents:
                        removals.append(
                            (evidence.careful_p_value(a, b, given), a, b, sorted(given))
                        )
            for p_value, a, b, separator in sorted(removals, reverse=True):
                is_side = b in adjacent[a] and adjacent[a].intersection(adjacent[b], separator)
                if is_side and p_value > self._level(len(separator)):
                    self._remove(a, b, tuple(separator))

    def _remove(self, a: int, b: int, separator: tuple[int, ...]) -> None:
        self._separators[a, b] = separator
        self._adjacent[a].remove(b)
        self._adjacent[b].remove(a)

    def _level(self, conditions: int) -> float:
        """Return the level of the tests that have so many conditions.

        Independent columns meet only the first test, which therefore allows for the number of
        pairs. The later tests are many hurdles for one edge, and would lose true ones if as strict.
        """
        if self._options.alpha >= 0:
            return self._options.alpha
        if conditions:
            return _USUAL_LEVEL
        return min(_USUAL_LEVEL, level_for_pairs(self._problem.pairs))

    def _p_value(self, a: int, b: int, given: Sequence[int]) -> float:
        """Test ``a`` against ``b`` given the others, in the rows where all of them are known.

        Where that cannot be done the result is 0, so that the edge stays.
        """
        problem = self._problem
        variables = [a, b, *given]
        if self._options.test == "fisher-z":
            return fisher_z_p_value(problem.values[variables], problem.weights)
        if problem.is_mixed:
            return mixed_p_value(problem, a, b, given)
        if np.prod(problem.cards[variables], dtype=np.float64) > MAX_LEARNED_ENTRIES:
            return 0.0
        counts = stratified_counts(problem, a, b, given)
        return contingency_p_value(counts, self._options.chosen_test)

    def collider_arcs(self) -> list[Arc]:
        """Return the arcs into each unshielded collider."""
        arcs = []
        for middle, adjacent in enumerate(self._adjacent):
            for a, b in combinations(sorted(adjacent), 2):
                separator = self._separators.get((a, b))
                if separator is not None and middle not in separator:
                    arcs += [(a, middle), (b, middle)]
        return arcs

    def oriented(self) -> PDAG[int]:
        """Return the edges, directed by the constraints, then by colliders and Meek's rules."""
        edges = [(a, b) for a, adjacent in enumerate(self._adjacent) for b in adjacent]
        pattern = PDAG(edges)
        for a, b in edges:
            if not self._problem.allowed[b, a]:
                pattern.orient(a, b)
        for a, b in self.collider_arcs():
            pattern.orient(a, b)
        pattern.apply_meek_rules()
        return pattern
