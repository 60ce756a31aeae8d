"""Compiled counting and scoring of families."""

import math
from collections.abc import Sequence

import numpy as np

from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.core.kernels import kernel, lean_kernel
from pgmstudio.engine.inference.rows import States
from pgmstudio.engine.learning.dataset import Dataset

BIC, BDEU = range(2)
#: A family with more table entries than this is never proposed by a search.
MAX_FAMILY_ENTRIES = 2**20


def family_counts(data: Dataset, child: int, parents: Sequence[int]) -> Floats:
    """Shape (*parent states, child states), over the rows where the whole family is known."""
    family = np.array([*parents, child], np.int64)
    counts = np.zeros(data.cards[family])
    _count(data.codes, data.weights, data.cards, family, counts.reshape(-1))
    return counts


@lean_kernel
def _count(codes: States, weights: Floats, cards: Ints, family: Ints, counts: Floats) -> None:
    for row in range(codes.shape[1]):
        cell = 0
        for variable in family:
            if codes[variable, row] < 0:
                break
            cell = cell * cards[variable] + codes[variable, row]
        else:
            counts[cell] += weights[row]


@kernel
def score_extensions(
    codes: States,
    weights: Floats,
    cards: Ints,
    child: int,
    parents: Ints,
    candidates: Ints,
    score: int,
    ess: float,
    scores: Floats,
) -> None:
    """The family's score with each candidate as one more parent; -1 stands for none.

    The data must be complete. The rows' cells under the present parents are worked out once.
    """
    rows, states = codes.shape[1], cards[child]
    total = 0.0
    cell, size = np.empty(rows, np.uint32), states
    for row in range(rows):
        cell[row] = codes[child, row]
        total += weights[row]
    for parent in parents:
        for row in range(rows):
            cell[row] += size * codes[parent, row]
        size *= cards[parent]
    for i in range(len(candidates)):
        entries = size * (cards[candidates[i]] if candidates[i] >= 0 else 1)
        if entries > MAX_FAMILY_ENTRIES:
            scores[i] = -np.inf
            continue
        counts = np.zeros(entries)
        added, stride = codes[max(candidates[i], 0)], size if candidates[i] >= 0 else 0
        for row in range(rows):
            counts[np.uint64(cell[row] + stride * added[row])] += weights[row]
        scores[i] = _score(counts, states, total, score, ess)


@lean_kernel
def _score(counts: Floats, states: int, rows: float, score: int, ess: float) -> float:
    combinations = len(counts) // states
    prior, result = ess / len(counts), 0.0
    log_gamma_cell, log_gamma_row = math.lgamma(prior), math.lgamma(prior * states)
    for first in range(0, len(counts), states):
        total = 0.0
        for count in counts[first : first + states]:
            if count and score == BIC:
                result += count * math.log(count)
            elif count:
                result += math.lgamma(count + prior) - log_gamma_cell
            total += count
        if total and score == BIC:
            result -= total * math.log(total)
        elif total:
            result -= math.lgamma(total + prior * states) - log_gamma_row
    if score == BIC:
        result -= 0.5 * math.log(max(rows, 2.0)) * combinations * (states - 1)
    return result
