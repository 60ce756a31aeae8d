"""Many small transport problems, each solved exactly by successive shortest paths."""

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.kernels import kernel

#: A path must be better by this share of the largest gain, so that rounding makes no cycle.
_ROUNDING = 1e-14


@kernel
def best_transport(gains: Floats, supplies: Floats, demands: Floats) -> Floats:
    """Return the largest expected gain over the joint distributions with two given margins.

    ``gains`` has shape (contexts, pairs, states, states), the margins have (pairs, states), and
    the result has (contexts, pairs).
    """
    contexts, pairs, states, _ = gains.shape
    values = np.zeros((contexts, pairs))
    flow = np.empty((states, states))
    supply = np.empty(states)
    demand = np.empty(states)
    # The best gain of a path to each row and each column, and where that path comes from.
    row_gain = np.empty(states)
    column_gain = np.empty(states)
    row_source = np.empty(states, np.int64)
    column_source = np.empty(states, np.int64)
    for context in range(contexts):
        for pair in range(pairs):
            gain = gains[context, pair]
            slack = 0.0
            for i in range(states):
                supply[i] = supplies[pair, i]
                demand[i] = demands[pair, i]
                for j in range(states):
                    flow[i, j] = 0.0
                    slack = max(slack, _ROUNDING * gain[i, j])
            while slack > 0:
                for i in range(states):
                    row_gain[i] = 0.0 if supply[i] > 0 else -np.inf
                    row_source[i] = -1
                    column_gain[i] = -np.inf
                for _ in range(states + 1):
                    for i in range(states):
                        for j in range(states):
                            if row_gain[i] + gain[i, j] > column_gain[j] + slack:
                                column_gain[j] = row_gain[i] + gain[i, j]
                                column_source[j] = i
                    has_improved = False
                    for i in range(states):
                        for j in range(states):
                            if flow[i, j] > 0 and column_gain[j] - gain[i, j] > row_gain[i] + slack:
                                row_gain[i] = column_gain[j] - gain[i, j]
                                row_source[i] = j
                                has_improved = True
                    if not has_improved:
                        break
                end = -1
                best = -np.inf
                for j in range(states):
                    if demand[j] > 0 and column_gain[j] > best:
                        end = j
                        best = column_gain[j]
                if end < 0:
                    break
                amount = demand[end]
                i = column_source[end]
                while row_source[i] >= 0:
                    amount = min(amount, flow[i, row_source[i]])
                    i = column_source[row_source[i]]
                amount = min(amount, supply[i])
                supply[i] -= amount
                demand[end] -= amount
                j = end
                while j >= 0:
                    i = column_source[j]
                    flow[i, j] += amount
                    j = row_source[i]
                    if j >= 0:
                        flow[i, j] -= amount
            for i in range(states):
                for j in range(states):
                    values[context, pair] += flow[i, j] * gain[i, j]
    return values
