"""The most that one table's mechanism can make of a gain on its values in two worlds.

A mechanism is a distribution over response functions, which give a state for each row of the
table. It shows only through the joint of the responses to two rows. Such joints can be chosen one
by one unless their pairs of rows form a cycle, and then a linear programme chooses them together.
"""

import math
from itertools import product

import numpy as np

from pgmstudio.engine.causal.counterfactuals.mechanisms import quantile_coupling
from pgmstudio.engine.causal.counterfactuals.transport_kernels import best_transport
from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.core.monitor import Monitor

#: The response functions of the linear programmes for one bound. Each counts as some at least.
MAX_FUNCTIONS = 20_000
_LEAST_FUNCTIONS = 300
_WORK_AT_ONCE = 2**24
#: Gains that differ by less than this share are equal.
TOLERANCE = 1e-9


def pairwise_best(
    gains: Floats, table: Floats, first: Ints, second: Ints, monitor: Monitor
) -> tuple[Floats, Flags]:
    """Return the best gain of each pair of rows on its own, and where the mechanism matters.

    ``gains`` has shape (contexts, pairs, states, states), and ``table`` has (rows, states).
    ``first`` and ``second`` give each pair's rows. Both results have shape (contexts, pairs).
    """
    gains = np.ascontiguousarray(gains)
    step = max(1, _WORK_AT_ONCE // (gains[0].size * table.shape[1]))
    parts = []
    for start in range(0, len(gains), step):
        monitor.check()
        parts.append(best_transport(gains[start : start + step], table[first], table[second]))
    best = np.concatenate(parts)
    # The same row has the same response.
    is_same = first == second
    best[:, is_same] = np.einsum("cpii,pi->cp", gains[:, is_same], table[first[is_same]])
    # Independence lies inside the set of joints, so it is the best only if all are equal.
    independent = np.einsum("cpij,pi,pj->cp", gains, table[first], table[second])
    return best, ~is_same & (best - independent > TOLERANCE / 1000 * best)


def joint_best(
    gains: Floats, table: Floats, first: Ints, second: Ints, monitor: Monitor
) -> tuple[float, bool]:
    """Return a bound on the gains' sum under one mechanism, and whether a mechanism attains it.

    ``gains`` has shape (pairs, states, states).
    """
    import networkx as nx

    is_turned = first > second
    gains = np.where(is_turned[:, None, None], gains.transpose(0, 2, 1), gains)
    keys = np.minimum(first, second) * len(table) + np.maximum(first, second)
    keys, which = np.unique(keys, return_inverse=True)
    merged = np.zeros((len(keys), *gains.shape[1:]))
    np.add.at(merged, which, gains)
    first, second = np.divmod(keys, len(table))
    (best,), (matters,) = pairwise_best(merged[None], table, first, second, monitor)
    total = float(best.sum())

    # A shared quantile is a mechanism, and often the best for every pair at once.
    sorted_gain = (quantile_coupling(table[first], table[second]) * merged).sum(axis=(1, 2))
    is_unsettled = matters & (sorted_gain < best * (1 - TOLERANCE))
    if not is_unsettled.any():
        return total, True
    rows = nx.Graph((first[i], second[i], {"pair": i}) for i in np.flatnonzero(matters))
    is_attained = True
    allowance = MAX_FUNCTIONS
    # Parts that meet in a single row can be given mechanisms apart, and glued there.
    for edges in nx.biconnected_component_edges(rows):
        pairs = [rows.edges[edge]["pair"] for edge in edges]
        if len(pairs) == 1 or not is_unsettled[pairs].any():
            continue
        members = np.union1d(first[pairs], second[pairs])
        count = max(math.prod((table[members] > 0).sum(axis=1).tolist()), _LEAST_FUNCTIONS)
        if count > allowance:
            is_attained = False
            continue
        monitor.check()
        allowance -= count
        ends = members.searchsorted([first[pairs], second[pairs]])
        bound, is_solved = _programme(merged[pairs], table[members], ends)
        total -= max(best[pairs].sum() - bound, 0)
        is_attained &= is_solved
    return total, is_attained


def _programme(gains: Floats, table: Floats, ends: Ints) -> tuple[float, bool]:
    """Return the best gain over all response functions, and whether the solver pinned it down."""
    from scipy.optimize import linprog

    functions = np.array(list(product(*map(np.flatnonzero, table))))
    worth = gains[np.arange(len(gains)), functions[:, ends[0]], functions[:, ends[1]]].sum(axis=1)
    scale = worth.max()
    margins = np.eye(table.shape[1])[functions].reshape(len(functions), -1).T
    options = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    solution = linprog(-worth / scale, A_eq=margins, b_eq=table.ravel(), options=options)
    if not solution.success:
        return math.inf, False
    # Any prices give a valid bound, so the solver's tolerance cannot make it too narrow.
    prices = -solution.eqlin.marginals * scale
    bound = prices @ table.ravel() + (worth - prices @ margins).max()
    return float(bound), bool(bound <= -solution.fun * scale * (1 + 1000 * TOLERANCE))
