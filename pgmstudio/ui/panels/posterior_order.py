"""The orders in which the Posteriors panel lists variables and their states."""

import math
from collections.abc import Sequence
from operator import sub

from pgmstudio.engine.inference.answer import Answer
from pgmstudio.engine.model.variable import Variable
from pgmstudio.ui.canvas.status import Status
from pgmstudio.ui.labels import Labels

ORDERS = {
    "model": "In the model’s order",
    "name": "By name",
    "probability": "By probability",
    "change": "By change from the prior",
}
#: Adding this rounds off all past the 12th place, so that rounding errors do not break ties. It is
#: several times quicker than ``round``.
_ROUNDER = 4096.0
#: Below the rank of any variable that has an answer.
_LAST = -1.0


def ordered_variables(
    names: list[str], order: str, labels: Labels, status: Status, prior: Answer | None
) -> list[str]:
    """Return the names in one of the ``ORDERS``.

    A variable ranks by its likeliest state, or by how far its distribution has moved. Those with
    a finding come last in both, since they would otherwise always lead.
    """
    if order == "model":
        return names
    if order == "name":
        listed = set(names)
        return [name for name in labels.in_order if name in listed]

    def rank(name: str) -> float:
        if name in status.evidence:
            return 2 * _LAST
        if order == "change":
            return _ROUNDER + _change(name, status, prior)
        if name in status.densities:
            return _LAST
        return _ROUNDER + max(status.posteriors.get(name, {}).values(), default=_LAST)

    return sorted(names, key=rank, reverse=True)


def _change(name: str, status: Status, prior: Answer | None) -> float:
    """Return the total variation distance of a variable's posterior from its prior."""
    if name in status.densities:
        before = prior.densities.get(name) if prior else None
        if before is None or not before.deviation:
            return _LAST
        # It is that of two normals with the prior's deviation, whose means are as far apart.
        shift = abs(status.densities[name].mean - before.mean) / before.deviation
        return math.erf(shift / math.sqrt(8))
    if name not in status.posteriors or name not in status.priors:
        return _LAST
    changes = map(sub, status.posteriors[name].values(), status.priors[name].values())
    return sum(map(abs, changes)) / 2


def ordered_states(variable: Variable, order: str, status: Status) -> Sequence[str]:
    """Return the states with the likeliest first, or the one that has changed most.

    States that stand for numbers keep their order.
    """
    states = variable.states
    ranks = status.posteriors.get(variable.name, {})
    if len(states) == 2:
        # One loses what the other gains, so they have changed alike.
        turns = order == "probability" and ranks.get(states[1], 0) > 0.5
        return states[::-1] if turns and not variable.state_numbers else states
    if tuple(ranks) != states or variable.state_numbers:
        return states
    if order == "change":
        prior = status.priors.get(variable.name, ranks)
        return sorted(ranks, key=lambda state: _ROUNDER - abs(prior.get(state, 0) - ranks[state]))
    return sorted(ranks, key=ranks.__getitem__, reverse=True)
