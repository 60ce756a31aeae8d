"""Confidence in features of the graph, from resampled rows (Friedman and others 2000)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from pgmstudio.engine.learning.structure.constraints import legal_graph
from pgmstudio.engine.learning.structure.problem import Parents, Problem, arcs_of
from pgmstudio.engine.learning.structure.search import SearchResult
from pgmstudio.engine.learning.structure.to_network import equivalence_class
from pgmstudio.engine.model.diagram import ArcMark

Pair = tuple[str, str]

#: Each resample gets this share of the default's effort.
RESAMPLE_EFFORT = 0.05
#: An arc that points its way in a smaller share of the resamples counts as undecided.
_CLEAR_DIRECTION = 2 / 3
#: Rows that are drawn twice agree with each other, and the default score's flexible forms would
#: take that for arcs. So it counts this many resampled rows as one.
_REPEATED_ROWS_EFFECT = 1.5
#: A share that misses the threshold by less than this does so only by rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Confidence:
    """Shares of the resamples. Unordered pairs are keyed with their names in sorted order."""

    samples: int
    #: The two are adjacent.
    edges: dict[Pair, float] = field(default_factory=dict)
    #: There is an arc from the first to the second. An undecided edge counts half each way.
    arcs: dict[Pair, float] = field(default_factory=dict)
    #: Each is in the other's Markov blanket.
    markov: dict[Pair, float] = field(default_factory=dict)
    #: The first is an ancestor of the second along decided arcs.
    order: dict[Pair, float] = field(default_factory=dict)

    def direction(self, parent: str, child: str) -> float:
        """Return the share in which the edge points this way, of the resamples that have it."""
        forward = self.arcs.get((parent, child), 0)
        backward = self.arcs.get((child, parent), 0)
        return forward / (forward + backward)

    def mark(self, parent: str, child: str) -> ArcMark:
        """Return how to draw an arc: with its edge's share, and undecided unless it is clear."""
        is_clear = self.direction(parent, child) >= _CLEAR_DIRECTION
        strength = self.edges[min(parent, child), max(parent, child)]
        return ArcMark("" if is_clear else "undecided", strength)

    def ranked_arcs(self, threshold: float) -> list[Pair]:
        """Return the edges that reach the threshold, strongest first, each the likelier way."""
        kept = [pair for pair, share in self.edges.items() if share >= threshold - _ROUNDING]
        kept.sort(key=lambda pair: (-self.edges[pair], pair))
        return [(a, b) if self.direction(a, b) >= 0.5 else (b, a) for a, b in kept]


def resample(problem: Problem, random: np.random.Generator) -> Problem:
    """Return the problem on rows drawn with replacement, which have the same total weight.

    Rows that depend on each other are drawn together, or the resamples would agree too well.
    """
    total = problem.total_weight
    if problem.units.size:
        units, unit_of_row = np.unique(problem.units, return_inverse=True)
        copies = np.bincount(random.integers(len(units), size=len(units)), minlength=len(units))
        counts = copies[unit_of_row] * problem.weights
    else:
        draws = max(round(total), len(problem.weights))
        counts = random.multinomial(draws, problem.weights / total).astype(np.float64)
    drawn = np.flatnonzero(counts)
    resampled = problem.take_rows(drawn, counts[drawn] * (total / counts.sum()))
    return replace(resampled, design_effects=problem.design_effects * _REPEATED_ROWS_EFFECT)


def measure_confidence(problem: Problem, results: Sequence[SearchResult]) -> Confidence:
    """Return the share of the searches' graphs that have each feature."""
    edges = Counter[tuple[int, int]]()
    half_arcs = Counter[tuple[int, int]]()
    markov = Counter[tuple[int, int]]()
    order = Counter[tuple[int, int]]()
    for result in results:
        graph = result.graph
        pattern = equivalence_class(problem, graph, result.unsupported)
        for parent, child in arcs_of(graph):
            edges[min(parent, child), max(parent, child)] += 1
            if pattern.is_arc(parent, child):
                half_arcs[parent, child] += 2
            else:
                half_arcs[parent, child] += 1
                half_arcs[child, parent] += 1
        # Two variables are in each other's Markov blanket if they share a family.
        in_one_family = set[tuple[int, int]]()
        for child, parents in enumerate(graph):
            in_one_family.update(combinations(sorted([child, *parents]), 2))
            order.update((ancestor, child) for ancestor in pattern.ancestors(child))
        markov.update(in_one_family)
    names = [variable.name for variable in problem.variables]

    def shares(counts: Counter[tuple[int, int]], total: int) -> dict[Pair, float]:
        return {(names[a], names[b]): count / total for (a, b), count in sorted(counts.items())}

    samples = len(results)
    return Confidence(
        samples=samples,
        edges=shares(edges, samples),
        arcs=shares(half_arcs, 2 * samples),
        markov=shares(markov, samples),
        order=shares(order, samples),
    )


def averaged_graph(problem: Problem, confidence: Confidence, threshold: float) -> Parents:
    """Return the graph of the edges that reach the threshold, required and strongest first.

    An arc that would close a cycle is reversed.
    """
    index = problem.index
    ranked = [(index[parent], index[child]) for parent, child in confidence.ranked_arcs(threshold)]
    ranked.sort(key=lambda arc: not problem.required[arc])
    # Once an arc is in the graph, its reverse closes a cycle and is skipped.
    both_ways = []
    for parent, child in ranked:
        both_ways += [(parent, child), (child, parent)]
    return legal_graph(problem, both_ways)
