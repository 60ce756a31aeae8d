"""The mechanisms that CPDs state, as nodes that share one noise between the two worlds."""

import math
from collections.abc import Sequence

import numpy as np

from pgmstudio.engine.core.arrays import Floats, Ints, weighted_counts
from pgmstudio.engine.core.errors import TooLargeError
from pgmstudio.engine.inference.discretisation.linear import linear_rows
from pgmstudio.engine.model.cpds import DiscreteCPD, EquationCPD, GaussianCPD, NoisyMaxCPD
from pgmstudio.engine.model.cpds.rows import normalised
from pgmstudio.engine.model.equations.terms import Cases, Draw, Term, draws_in
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable

#: The most pairs of a row of an equation's table and a value of its noise.
MAX_RESPONSES = 2**22
_MOST_POINTS = 2**16
_FEWEST_POINTS = 2**8
_MOST_COUNTS = 2**10
#: The upper tail of a count is lumped together beyond this probability.
_TAIL = 1e-13


def has_noise(node: Node) -> bool:
    """Return whether a node's value may vary once its parents' are known."""
    cpd = node.cpd
    if isinstance(cpd, EquationCPD):
        return bool(draws_in(cpd.term))
    if isinstance(cpd, NoisyMaxCPD):
        return bool(((cpd.rows > 0).sum(axis=-1) > 1).any())
    if isinstance(cpd, DiscreteCPD):
        return bool(((cpd.table() > 0).sum(axis=-1) > 1).any())
    return True


def is_open(node: Node) -> bool:
    """Return whether a node has only a table, which many mechanisms fit."""
    return not isinstance(node.cpd, EquationCPD | NoisyMaxCPD | GaussianCPD) and has_noise(node)


def quantile_coupling(first: Floats, second: Floats) -> Floats:
    """Return the joint of two distributions that share a quantile, shape (..., states, states)."""
    tops = first.cumsum(axis=-1)[..., :, None], second.cumsum(axis=-1)[..., None, :]
    bottom = np.maximum(tops[0] - first[..., :, None], tops[1] - second[..., None, :])
    joint: Floats = (np.minimum(*tops) - bottom).clip(0)
    # Rounding must not make a pair of states possible.
    return joint * (joint > 1e-15)


def second_proposals(effect: Floats, ranking: Sequence[int]) -> Floats:
    """Return what a parent of a noisy-MAX proposes in the imagined world, with the same inhibitor.

    The shape is (its actual state, its imagined state, its actual proposal, its imagined one).
    """
    ranked = normalised(effect)[:, list(ranking)]
    joint = quantile_coupling(ranked[:, None], ranked[None, :])
    rank = np.argsort(ranking)
    return conditional(joint[..., rank, :][..., rank])


def conditional(joint: Floats) -> Floats:
    """Return rows that sum to 1. One that is never reached becomes uniform."""
    rows: Floats = normalised(joint + ~joint.any(axis=-1, keepdims=True))
    return rows


def response_functions(cpd: EquationCPD) -> tuple[Ints, Floats, bool]:
    """Return the functions from parents to state among which an equation's noise chooses.

    They have shape (*parents' states, functions). With them come their probabilities, and whether
    those are exact, which they are if every draw is a whole number that only the parents shape.
    """
    cards = cpd.shape[:-1]
    rows = math.prod(cards)
    positions = np.indices(cards).reshape(len(cards), rows)
    states = {parent.name: row for parent, row in zip(cpd.parents, positions, strict=True)}
    quantiles: dict[Draw, Floats] = {}
    weights = np.ones(1)
    scattered = []
    for draw in draws_in(cpd.term):
        cuts = _quantile_cuts(draw, Cases(states, rows))
        if cuts is None or rows * len(weights) * len(cuts) > MAX_RESPONSES:
            scattered.append(draw)
            continue
        quantiles, weights = _crossed(
            quantiles, weights, {draw: (cuts[1:] + cuts[:-1]) / 2}, np.diff(cuts)
        )
    if scattered:
        count = min(MAX_RESPONSES // (rows * len(weights)), _MOST_POINTS)
        if count < _FEWEST_POINTS:
            raise TooLargeError(
                f"The equation of {cpd.variable.name} has too many combinations of parents and "
                f"draws to be followed in two worlds. The limit is {MAX_RESPONSES:,}."
            )
        quantiles, weights = _crossed(quantiles, weights, *_spread_points(scattered, count))

    values = {name: row.repeat(len(weights)) for name, row in states.items()}
    cases = Cases(values, rows * len(weights), lambda draw: np.tile(quantiles[draw], rows))
    outcomes = cases.value(cpd.term).reshape(rows, -1)
    is_defined = ~np.isnan(outcomes).any(axis=0)
    functions, which = np.unique(
        outcomes[:, is_defined].astype(np.int64), axis=1, return_inverse=True
    )
    shares = normalised(weighted_counts(which.ravel(), weights[is_defined]))
    return functions.reshape(*cards, -1), shares, not scattered


def _quantile_cuts(draw: Draw, rows: Cases) -> Floats | None:
    """Return the quantiles at which a count steps up in any row, or None if it is no such draw."""
    family = draw.distribution
    if not family.is_whole or any(map(draws_in, draw.arguments)):
        return None
    parameters = [rows.value(argument) for argument in draw.arguments]
    is_random, _ = family.cases(parameters)
    distinct = list(np.unique(np.array(parameters)[:, is_random], axis=1))
    highest = np.max(family.call("isf", distinct, _TAIL), initial=0)
    if not highest <= min(_MOST_COUNTS, MAX_RESPONSES / rows.count):
        return None
    cuts = family.call("cdf", distinct, np.arange(highest + 1)[:, None])
    return np.union1d(cuts[cuts < 1 - _TAIL], [0.0, 1.0])


def _spread_points(draws: Sequence[Draw], count: int) -> tuple[dict[Draw, Floats], Floats]:
    """Return evenly spread quantiles of some draws, and their weights."""
    from scipy.stats import qmc

    power = int(math.log2(count))
    points = (np.floor(qmc.Sobol(len(draws), rng=0).random_base2(power) * 2**power) + 0.5).T
    points /= 2**power
    weights = np.ones(2**power)
    if len(draws) <= 2:
        # Crowding the tails keeps rare states possible.
        weights = (points * (1 - points)).prod(axis=0)
        points = points**2 * (3 - 2 * points)
    return dict(zip(draws, points, strict=True)), normalised(weights)


def _crossed(
    first: dict[Draw, Floats], weights: Floats, second: dict[Draw, Floats], shares: Floats
) -> tuple[dict[Draw, Floats], Floats]:
    """Return every pair of a point of the first set and one of the second."""
    quantiles = {draw: values.repeat(len(shares)) for draw, values in first.items()}
    quantiles |= {draw: np.tile(values, len(weights)) for draw, values in second.items()}
    return quantiles, np.outer(weights, shares).ravel()


def gaussian_rows(node: Node, parents: Sequence[Variable], states_differ: bool) -> Floats | None:
    """Return the rows of a linear node whose noise is one normal, or None if it is no such node.

    ``states_differ`` says whether a discrete parent may differ between the worlds. It could then
    choose between two draws, which one deviation does not describe.
    """
    cpd = node.cpd
    if isinstance(cpd, GaussianCPD):
        return cpd.rows
    if not isinstance(cpd, EquationCPD) or not node.variable.continuous:
        return None
    if states_differ and not _is_one_draw(cpd.term):
        return None
    rows = linear_rows(cpd.term, parents)
    return rows if rows is not None and rows[:, -1].all() else None


def _is_one_draw(term: Term) -> bool:
    return draws_in(term) == [term]
