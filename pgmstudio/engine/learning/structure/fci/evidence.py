"""The default test of independence, and a quick way to try it with every subset of some columns."""

from collections.abc import Sequence

import numpy as np

from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.structure.mixed.independence import mixed_p_value
from pgmstudio.engine.learning.structure.mixed.moments import CONSTANT
from pgmstudio.engine.learning.structure.problem import Problem, parents_in_mask

#: The screening of subsets takes at most so many features of a variable.
_SCREENED_TERMS = 4
#: So many of the best subsets get the full test.
_TESTED_SETS = 2
#: What each member of a subset costs it in the ranking, on the scale of chi-squared.
_MEMBER_COST = 1.0
_TINY = 1e-12


class TableEvidence:
    """Tests on an encoded problem, each of which is made once."""

    def __init__(self, problem: Problem, monitor: Monitor) -> None:
        self._problem = problem
        self._monitor = monitor
        self._p_values: dict[tuple[int, int, frozenset[int]], float] = {}

    def p_value(self, a: int, b: int, given: frozenset[int]) -> float:
        """Test whether the two are independent given the others."""
        key = (min(a, b), max(a, b), given)
        if key not in self._p_values:
            self._monitor.check()
            self._p_values[key] = mixed_p_value(self._problem, key[0], key[1], sorted(given))
        return self._p_values[key]

    def promising_sets(self, a: int, b: int, among: Sequence[int]) -> list[frozenset[int]]:
        """Return the subsets that leave least dependence between the two, by Wilks' lambda."""
        problem = self._problem
        moments = problem.moments
        terms = [problem.encodings[v].terms for v in among]
        terms += [int(moments.quick_terms[a, b]), int(moments.quick_terms[b, a])]
        terms = [min(count, _SCREENED_TERMS) for count in terms]
        features = moments.features_of([*among, a, b], terms)
        means = moments.products[CONSTANT, features] / moments.rows
        # Each variable doubles the stack, into the covariances without it and given it.
        stack = (moments.between(a, features, features) / moments.rows - np.outer(means, means))[
            None
        ]
        for count in terms[:-2]:
            given = stack
            for _ in range(count):
                slopes = given[:, 1:, :1] / given[:, :1, :1].clip(_TINY)
                given = given[:, 1:, 1:] - slopes * given[:, :1, 1:]
            stack = np.concatenate([stack[:, count:, count:], given])
        split = terms[-2]
        first, second, both = (
            np.linalg.slogdet(block).logabsdet
            for block in (stack[:, :split, :split], stack[:, split:, split:], stack)
        )
        rows = moments.rows / problem.design_effects[[a, b]].min()
        sizes = np.bitwise_count(np.arange(len(stack)))
        costs = rows * (first + second - both) + _MEMBER_COST * sizes
        best = np.argsort(costs.round(6), kind="stable")[:_TESTED_SETS]
        return [parents_in_mask(among, mask) for mask in best.tolist()]
