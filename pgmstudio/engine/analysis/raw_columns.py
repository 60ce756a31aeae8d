"""Testing a causal graph's independences on a table's own numbers and labels."""

import math
from collections.abc import Container, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from pgmstudio.engine.analysis.conditional_g_test import g_test
from pgmstudio.engine.analysis.implied_independences import implied_statements
from pgmstudio.engine.analysis.independence import Statement
from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.formatting import counted
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.dataset.dataset import Dataset
from pgmstudio.engine.learning.structure.mixed.residual_test import (
    Terms,
    column_terms,
    residual_test,
)
from pgmstudio.engine.model.network import Network

MAX_STATEMENTS = 300
#: Rows are sampled so that all tests together see about this many, within the two bounds. A test
#: counts once more for each variable that is given.
_ROWS_IN_ALL = 600_000
_LEAST_ROWS = 2000
_MOST_ROWS = 10_000
#: Labels get a G-test if there are so many rows for each cell of their table.
_ROWS_PER_CELL = 10


def raw_tests(
    model: Network,
    data: Dataset,
    ordered: Container[str],
    design_effects: Mapping[str, float],
    monitor: Monitor,
) -> tuple[dict[Statement, tuple[float, float]], list[str]]:
    """Return the p-value and the bits of each statement that could be tested, and notes.

    ``data`` has the observed variables, of which the ``ordered`` labels count as numbers.
    """
    cells = data.as_numbers()
    observed = [name for name in model.nodes if name in cells]
    random = np.random.default_rng(0)
    usable = random.permutation(np.flatnonzero(data.weights > 0))
    pairs = _unlinked_pairs(model, {name: cells[name][usable[:_LEAST_ROWS]] for name in observed})
    statements = list(islice(implied_statements(model, observed, pairs, monitor), MAX_STATEMENTS))
    work = sum(1 + len(statement.given) for statement in statements)
    rows = usable[: np.clip(_ROWS_IN_ALL // max(work, 1), _LEAST_ROWS, _MOST_ROWS)]
    sample = replace(data, codes=data.codes[:, rows], weights=data.weights[rows], numbers={})
    terms: dict[str, Terms] = {}
    tests = {}
    for done, statement in enumerate(statements):
        monitor.progress(done / len(statements), "Testing")
        names = (*statement.x, *statement.y, *statement.given)
        # One of the two having independent rows is enough, and a sample has fewer related rows.
        effect = 1 + (min(design_effects[name] for name in names[:2]) - 1) * len(rows) / len(usable)
        if _has_full_cells(sample, names):
            tests[statement] = g_test(sample, names, effect, random, monitor)
            continue
        for name in set(names) - terms.keys():
            terms[name] = column_terms(cells[name][rows], name in data.numbers or name in ordered)
        x, y, *given = (terms[name] for name in names)
        if test := residual_test(x, y, given, sample.weights, effect):
            tests[statement] = test

    notes = []
    if not statements:
        notes.append("The graph implies no independence among the variables that have columns.")
    elif len(rows) < len(usable):
        notes.append(f"The tests used a random {len(rows):,} of the {len(usable):,} rows.")
    if skipped := len(statements) - len(tests):
        notes.append(f"{counted(skipped, 'statement')} had too few rows or values to test.")
    if len(statements) == MAX_STATEMENTS < len(pairs):
        notes.append(f"Only the {MAX_STATEMENTS} pairs that looked most dependent were tested.")
        # They were chosen by the data, so the p-values must allow for all the others.
        factor = len(pairs) / MAX_STATEMENTS
        tests = {key: (min(p * factor, 1), bits) for key, (p, bits) in tests.items()}
    return tests, notes


def _has_full_cells(data: Dataset, names: tuple[str, ...]) -> bool:
    if any(name not in data.index for name in names):
        return False
    cards = data.cards[[data.index[name] for name in names]].tolist()
    return bool(math.prod(cards) * _ROWS_PER_CELL <= data.weights.sum())


def _unlinked_pairs(model: Network, columns: Mapping[str, Floats]) -> list[tuple[str, str]]:
    """Return the pairs without a link, from the greatest partial rank correlation to the least."""
    from scipy.stats import rankdata

    names = list(columns)
    ranks = rankdata(np.array(list(columns.values())), axis=1, nan_policy="omit")
    middles = (np.count_nonzero(~np.isnan(ranks), axis=1) + 1) / 2
    ranks = np.nan_to_num(ranks - middles[:, None])
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True).clip(1)
    precision = np.linalg.inv(ranks @ ranks.T + 0.01 * np.eye(len(names)))
    scales = np.sqrt(precision.diagonal())
    first, second = np.triu_indices(len(names), 1)
    order = np.argsort(-np.abs(precision / np.outer(scales, scales))[first, second], kind="stable")
    linked = {frozenset(link) for link in (*model.arcs, *model.causality.hidden_causes)}
    pairs = ((names[first[i]], names[second[i]]) for i in order)
    return [pair for pair in pairs if frozenset(pair) not in linked]
