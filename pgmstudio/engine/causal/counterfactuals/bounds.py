"""Bounds over all the mechanisms that fit the tables, by variable elimination in the twin network.

An open node and its copy are eliminated together, last ones first, by taking the joint of the two
that gives the most. Letting that joint differ with the variables that are still left can only
raise the result, so it is a valid bound. It is sharp if one mechanism is the best for all of them.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgmstudio.engine.causal.counterfactuals.responses import TOLERANCE, joint_best, pairwise_best
from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.core.errors import TooLargeError
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.model import graph
from pgmstudio.engine.model.cpds.rows import normalised
from pgmstudio.engine.model.evidence import Evidence, state_weights
from pgmstudio.engine.model.network import Network

#: The most entries of a table that is formed.
MAX_ENTRIES = 2**24
#: The most entries of an open node's gains, times its states.
MAX_WORK = 2**28
#: A variable is summed out early, which narrows the bounds, if its table is no larger.
_CHEAP_ENTRIES = 2**16
#: The axis of the quantities that are bounded. No variable has an empty name.
_QUANTITY = ""


@dataclass(frozen=True)
class Limits:
    """The least and the greatest mean of each of some functions of a target."""

    low: Floats
    high: Floats
    is_sharp: bool
    #: The variables whose mechanisms matter, parents first.
    open: tuple[str, ...]


class _Factor(NamedTuple):
    scope: tuple[str, ...]
    values: Floats


def find_limits(
    network: Network,
    findings: Evidence,
    copies: Mapping[str, str],
    target: str,
    functions: Floats,
    monitor: Monitor,
) -> Limits:
    """Return bounds on the posterior means of ``functions``, shape (count, the target's states).

    Their values lie from 0 to 1. ``copies`` gives the copy of each open node, parents first.
    """
    # A lower bound is an upper one of the complement, and a row of ones gives P(evidence).
    wanted = np.vstack([functions, 1 - functions, np.ones(functions.shape[1])])
    quantities, which = np.unique(wanted, axis=0, return_inverse=True)
    elimination = _Elimination(network, findings, copies, monitor)
    elimination.cards[_QUANTITY] = len(quantities)
    elimination.add((_QUANTITY, target), quantities)
    most = elimination.run()[which.ravel()]
    high, complement = np.split((most[:-1] / most[-1]).clip(0, 1), 2)
    low = np.minimum(1 - complement, high)
    return Limits(low, high, elimination.is_sharp, tuple(reversed(elimination.open)))


class _Elimination:
    """The factors of a twin network, up to a constant, as its variables are eliminated."""

    def __init__(
        self, network: Network, findings: Evidence, copies: Mapping[str, str], monitor: Monitor
    ) -> None:
        self._network = network
        self._pending = dict(copies)
        self._monitor = monitor
        self._factors: dict[int, _Factor] = {}
        #: The keys of the factors that mention each variable.
        self._mentions: dict[str, set[int]] = {}
        self._count = 0
        self.cards = {name: len(node.variable.states) for name, node in network.nodes.items()}
        self.is_sharp = True
        self.open: list[str] = []
        weights = {
            name: np.array(state_weights(network.variable(name), finding))
            for name, finding in findings.items()
        }
        self._known = {name: int(w.argmax()) for name, w in weights.items() if (w > 0).sum() == 1}
        for name, values in weights.items():
            self.add((name,), values)
        paired = {*copies, *copies.values()}
        for name, node in network.nodes.items():
            if name in paired:
                continue
            pieces = node.discrete_cpd.pieces()
            # A line break keeps a helper's name apart from any variable's.
            names = [*node.parents, *(f"{name}\n{i}" for i in range(len(pieces) - 1)), name]
            for helper, piece in zip(names[len(node.parents) :], pieces, strict=True):
                self.cards[helper] = piece.values.shape[-1]
                self.add((*(names[i] for i in piece.given), helper), normalised(piece.values))

    def add(self, scope: Sequence[str], values: Floats) -> None:
        """Add a factor, at the states that are known."""
        values = values[tuple(self._known.get(name, slice(None)) for name in scope)]
        scope = tuple(name for name in scope if name not in self._known)
        if scope:
            self._count += 1
            self._factors[self._count] = _Factor(scope, values / (values.max() or 1))
            for name in scope:
                self._mentions.setdefault(name, set()).add(self._count)

    def run(self) -> Floats:
        """Return an upper bound on each quantity."""
        while True:
            name, copy = next(reversed(self._pending.items()))
            kept = {_QUANTITY}.union(*(self._family(*pair) for pair in self._pending.items()))
            if len(self._pending) == 1:
                self._sum_out(self._mentions.keys() - kept)
                return self._last_step(name, copy)
            later = graph.descendants(self._network.children, [name, copy])
            self._sum_out(
                [v for v in self._mentions if v.split("\n")[0] in later and v not in kept]
            )
            while cheap := [
                other
                for other in self._scope([name, copy])
                if other not in kept and self._size(self._scope([other])) <= _CHEAP_ENTRIES
            ]:
                self._sum_out(cheap[:1])
            self._step(name, copy)
            del self._pending[name]

    def _family(self, name: str, copy: str) -> list[str]:
        """Return the parents of an open node in both worlds, then the node and its copy."""
        parents = self._network.parents
        return list(dict.fromkeys([*parents[name], *parents[copy], name, copy]))

    def _keys(self, names: Iterable[str]) -> list[int]:
        return sorted({key for name in names for key in self._mentions.get(name, ())})

    def _scope(self, names: Iterable[str]) -> list[str]:
        """Return the variables that share a factor with any of these."""
        scopes = (self._factors[key].scope for key in self._keys(names))
        return list(dict.fromkeys(name for scope in scopes for name in scope))

    def _size(self, scope: Iterable[str]) -> int:
        return math.prod(self.cards[name] for name in scope)

    def _take(self, keys: Iterable[int], scope: Sequence[str]) -> Floats:
        """Remove some factors, and return their product with an axis for each of ``scope``."""
        self._monitor.check()
        if self._size(scope) > MAX_ENTRIES:
            raise TooLargeError(
                f"its bounds need a table of over {MAX_ENTRIES:,} entries. Leave out findings "
                "that lie far downstream of the change."
            )
        product = np.ones([1] * len(scope))
        for key in keys:
            factor_scope, values = self._factors.pop(key)
            for name in factor_scope:
                self._mentions[name].discard(key)
            values = values.transpose(np.argsort([scope.index(name) for name in factor_scope]))
            product = product * values.reshape(
                [self.cards[v] if v in factor_scope else 1 for v in scope]
            )
            product /= product.max() or 1
        return np.broadcast_to(product, [self.cards[name] for name in scope])

    def _sum_out(self, names: Collection[str]) -> None:
        """Sum these variables out, the one with the smallest table first."""
        sizes = {name: self._size(self._scope([name])) for name in sorted(names)}
        while sizes:
            name = min(sizes, key=sizes.__getitem__)
            del sizes[name]
            others = [other for other in self._scope([name]) if other != name]
            self.add(others, self._take(self._keys([name]), [name, *others]).sum(axis=0))
            del self._mentions[name]
            sizes.update({v: self._size(self._scope([v])) for v in others if v in sizes})

    def _gains(self, name: str, copy: str) -> tuple[list[str], Floats, Floats, Ints, Ints]:
        """Take the factors of an open pair, and return what :func:`pairwise_best` needs.

        First come the variables that the result is over. The gains have shape (quantities,
        contexts, pairs of rows, states, states).
        """
        family = [member for member in self._family(name, copy) if member not in self._known]
        parents = [member for member in family if member not in (name, copy)]
        contexts = [v for v in self._scope([name, copy]) if v not in family and v != _QUANTITY]
        scope = [_QUANTITY, *contexts, *family]
        states = self.cards[name]
        size = self._size([_QUANTITY, *contexts, *parents]) * states**2
        if size > MAX_ENTRIES or size * states > MAX_WORK:
            raise TooLargeError(
                f"its bounds need too many combinations of states at {name}. Leave out findings "
                "downstream of the change, or enter more of those beside it."
            )
        within = [k for k in self._keys(scope) if set(self._factors[k].scope).issubset(scope)]
        gains = self._take(within, scope)
        if name in self._known:
            gains = gains[..., None, :] * np.eye(states)[self._known[name], :, None]
        pairs = self._size(parents)
        gains = gains.reshape(self.cards[_QUANTITY], -1, pairs, states, states)

        combinations = np.indices([self.cards[v] for v in parents]).reshape(len(parents), pairs)
        values: dict[str, int | Ints] = {
            **self._known,
            **dict(zip(parents, combinations, strict=True)),
        }
        rows = []
        for world in (name, copy):
            row = np.zeros(pairs, np.int64)
            for parent in self._network.parents[world]:
                row = row * self.cards[parent] + values[parent]
            rows.append(row)
        table = normalised(self._network.nodes[name].discrete_cpd.table().reshape(-1, states))
        return [_QUANTITY, *contexts, *parents], gains, table, rows[0], rows[1]

    def _step(self, name: str, copy: str) -> None:
        """Eliminate an open pair by the best joint for each context."""
        scope, gains, table, first, second = self._gains(name, copy)
        flat = gains.reshape(-1, *gains.shape[2:])
        best, matters = pairwise_best(flat, table, first, second, self._monitor)
        self.add(scope, best.reshape([self.cards[v] for v in scope]))
        if not matters.any():
            return
        self.open.append(name)
        # Each problem counts alike, since what is left of the network may give any the most weight.
        weights = np.divide(matters, best, out=np.zeros(best.shape), where=matters)
        for gain, weight in zip(gains, weights.reshape(gains.shape[:3]), strict=True):
            if self.is_sharp and weight.any():
                total = np.einsum("cpij,cp->pij", gain, weight)
                bound, is_attained = joint_best(total, table, first, second, self._monitor)
                self.is_sharp = is_attained and bound >= int((weight > 0).sum()) - 100 * TOLERANCE

    def _last_step(self, name: str, copy: str) -> Floats:
        """Return each quantity under the best mechanism of the only open pair that is left."""
        _, gains, table, first, second = self._gains(name, copy)
        if pairwise_best(gains[:, 0], table, first, second, self._monitor)[1].any():
            self.open.append(name)
        bounds = [joint_best(gain, table, first, second, self._monitor) for gain in gains[:, 0]]
        self.is_sharp &= all(is_attained for _, is_attained in bounds)
        return np.array([bound for bound, _ in bounds])
