"""Greedy search for dependencies by the Bayesian score, over longer and longer slot chains.

This is the phased search of Friedman, Getoor, Koller and Pfeffer (1999).
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from pgmstudio.engine.core.arrays import Flags
from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.relational import edits
from pgmstudio.engine.relational.aggregates import Values, parent_values
from pgmstudio.engine.relational.dependency_graph import illegal_cycle
from pgmstudio.engine.relational.design_effect import Groups, design_effect, shared_targets
from pgmstudio.engine.relational.family_scores import FamilyMember, family_score, without_long_tail
from pgmstudio.engine.relational.model import RelationalModel, is_known
from pgmstudio.engine.relational.parameters import (
    FittedRelations,
    RelationalOptions,
    fit_parameters,
    kept_attributes,
)
from pgmstudio.engine.relational.skewed_numbers import with_skewed_numbers_cut
from pgmstudio.engine.relational.slot_chains import (
    Relation,
    SlotChain,
    Step,
    relation_of,
    steps_from,
)

#: A chain that relates more pairs of objects is no candidate.
_MOST_PAIRS = 5_000_000
#: For each class and length.
_MOST_STEP_SEQUENCES = 200
#: ``any`` and ``count`` are tried for each state of an attribute that has at most this many.
_MOST_COUNTED_STATES = 6
#: A column with a smaller share of known values is scored on all objects, drawn values included.
_LEAST_KNOWN_SHARE = 0.4
_LEAST_GAIN = 1e-6
#: The most rounds of structural EM.
_ROUNDS = 3
_MOST_HIDDEN_STATES = 100

#: New parents for some attributes.
_Move = dict[str, list[SlotChain]]
_Chains = frozenset[SlotChain]


def step_sequences(model: RelationalModel, owner: str, length: int) -> list[tuple[Step, ...]]:
    """Return the ways to take ``length`` steps from a class, or the first 200 of them."""
    walks: list[tuple[tuple[Step, ...], str]] = [((), owner)]
    for _ in range(length):
        longer = []
        for steps, current in walks:
            for step, reached in steps_from(current, model.classes).items():
                if not (steps and _undoes(step, steps[-1], current)):
                    longer.append(((*steps, step), reached))
        walks = longer[:_MOST_STEP_SEQUENCES]
    return [steps for steps, _ in walks]


def _undoes(step: Step, previous: Step, current: str) -> bool:
    """Return whether a step leads straight back along the inverse slot that led to ``current``."""
    return previous.back_from == current and step == Step(previous.slot)


def parents_along(
    model: RelationalModel, owner: str, steps: tuple[Step, ...]
) -> Iterator[SlotChain]:
    """Yield the potential parents at the end of these steps, with each aggregate that suits."""
    to_objects = SlotChain(owner, steps)
    if not to_objects.is_single:
        yield replace(to_objects, aggregate="count")
    for attribute in model.classes[to_objects.end(model.classes)].attributes:
        chain = replace(to_objects, attribute=attribute)
        if chain.is_single:
            yield chain
            continue
        states = model.template.variable(chain.source(model.classes)).states
        if states:
            yield replace(chain, aggregate="mode")
        # Of two states, the mean is the mode but for ties.
        if len(states) != 2:
            yield replace(chain, aggregate="mean")
        if len(states) <= _MOST_COUNTED_STATES:
            for state in states:
                yield replace(chain, aggregate="any", state=state)
                yield replace(chain, aggregate="count", state=state)


class _Search:
    """Hill climbing over the attributes' parents, on tables that ``values`` completes.

    With ``only_known``, a move is judged on the objects whose values for it were given, because
    draws from a model without dependencies would water down those that are to be found.
    """

    def __init__(
        self,
        model: RelationalModel,
        values: dict[str, Values],
        options: RelationalOptions,
        only_known: bool,
    ) -> None:
        self._model = model
        self._values = values
        self._max_parents = options.max_parents
        self._only_known = only_known
        self.parents = {
            name: [model.path_of(parent) for parent in model.template.nodes[name].parents]
            for name in model.owners
        }
        #: The dependencies that the model came with, which stay.
        self._required = set(model.edges)
        kept = kept_attributes(model, options)
        self._searched = [name for name in model.owners if name not in kept]
        #: Each attribute as a chain without steps.
        self._children = {name: model.path_of(name) for name in model.owners}
        #: The potential parents, by class.
        self._candidates: dict[str, list[SlotChain]] = {name: [] for name in model.classes}
        #: Minus the log prior of having each candidate as a parent.
        self._penalties: dict[SlotChain, float] = {}
        self._members: dict[SlotChain, FamilyMember] = {}
        #: For the chains whose drawn values are not to be scored, the objects with a given value.
        self._is_known: dict[SlotChain, Flags] = {}
        self._cached_score = cache(self._score)
        self._cached_gain = cache(self._family_gain)
        self._targets = {owner: shared_targets(model.classes, owner) for owner in model.classes}
        for name, parents in self.parents.items():
            for chain in (self._children[name], *parents):
                self._add_member(chain, relation_of(chain, model.classes))

    def _add_member(self, chain: SlotChain, relation: Relation) -> None:
        """Work out a chain's value in every object, unless that is done already."""
        if chain in self._members:
            return
        model = self._model
        source = model.source_of(chain)
        values = parent_values(chain, source, relation, self._values)
        self._members[chain] = FamilyMember(model.variable_for(chain), values)
        if self._only_known:
            known = is_known(parent_values(chain, source, relation, model.values))
            if _LEAST_KNOWN_SHARE <= known.mean() < 1:
                self._is_known[chain] = known

    def add_candidates(self, length: int, monitor: Monitor) -> None:
        """Add the potential parents whose chains have this many steps.

        The prior halves with each step, and is shared by a class's candidates of that length.
        """
        for owner, candidates in self._candidates.items():
            added = []
            for steps in step_sequences(self._model, owner, length):
                monitor.check()
                with suppress(TooLargeError):
                    added += self._varying_parents_along(owner, steps)
            penalty = math.log(len(added) + 1) + (length + 1) * math.log(2)
            self._penalties |= dict.fromkeys(added, penalty)
            candidates += added

    def _varying_parents_along(self, owner: str, steps: tuple[Step, ...]) -> list[SlotChain]:
        model = self._model
        relation = relation_of(SlotChain(owner, steps), model.classes, _MOST_PAIRS)
        varying = []
        for parent in parents_along(model, owner, steps):
            chain = model.paths.get(str(parent)) or edits.completed(model, parent, relation)
            self._add_member(chain, relation)
            if np.ptp(self._members[chain].values):
                varying.append(chain)
        return varying

    def _scored_objects(self, name: str, must_be_known: _Chains) -> Flags:
        everyone = np.ones(len(self._values[name]), np.bool_)
        flags = [self._is_known[chain] for chain in must_be_known]
        return np.asarray(np.logical_and.reduce([everyone, *flags]))

    def _family(self, name: str, parents: _Chains, is_scored: Flags) -> list[FamilyMember]:
        """Return the attribute and then its parents in order of name, on some objects."""
        members = (self._children[name], *sorted(parents, key=str))
        family = without_long_tail([self._members[chain] for chain in members])
        return [FamilyMember(variable, values[is_scored]) for variable, values in family]

    def _score(
        self, name: str, parents: _Chains, must_be_known: _Chains, weight: float = 1.0
    ) -> float:
        """Return a family's log likelihood, on the objects with values for ``must_be_known``."""
        child, *members = self._family(name, parents, self._scored_objects(name, must_be_known))
        return family_score(child, members, weight)

    def _design_effect(
        self, name: str, parents: _Chains, chain: SlotChain, known: _Chains
    ) -> float:
        is_scored = self._scored_objects(name, known)
        child, *members = self._family(name, parents, is_scored)
        owner, _ = self._model.owners[name]
        groupings = [Groups.of(targets[is_scored]) for targets in self._targets[owner]]
        return design_effect(child, members, sorted(parents, key=str).index(chain), groupings)

    def _family_gain(self, name: str, old: _Chains, new: _Chains) -> float:
        """Return the gain in log posterior when an attribute's parents change."""
        # Both families are scored on the same objects.
        known = frozenset(self._is_known.keys() & {*new, *old, self._children[name]})
        if known and self._scored_objects(name, known).sum() < 2:
            # With nothing to go by, fewer parents are better.
            return float(len(old) - len(new))
        prior = sum(self._penalties[chain] for chain in old - new)
        prior -= sum(self._penalties[chain] for chain in new - old)
        gain = prior + self._cached_score(name, new, known) - self._cached_score(name, old, known)
        if gain <= 0 and new - old:
            # Most candidates fail even when every object counts in full.
            return gain
        weight = 1 / max(
            self._design_effect(name, new if chain in new else old, chain, known)
            for chain in old ^ new
        )
        discounted = self._score(name, new, known, weight) - self._score(name, old, known, weight)
        discounted += prior
        # The discount only decides whether a change is made. If it ranked the changes too, an
        # arc into many children would lose to its reverse through an aggregate.
        return gain if gain * discounted > 0 else discounted

    def _gain(self, move: _Move) -> float:
        return sum(
            self._cached_gain(name, frozenset(self.parents[name]), frozenset(parents))
            for name, parents in move.items()
        )

    def _removals(self, name: str) -> list[_Move]:
        parents = self.parents[name]
        return [
            {name: [other for other in parents if other != parent]}
            for parent in parents
            if (str(parent), name) not in self._required
        ]

    def _moves(self, name: str, monitor: Monitor) -> list[_Move]:
        """Return the moves that remove, exchange or add one parent of an attribute."""
        parents = self.parents[name]
        moves = self._removals(name)
        with_room = [removal[name] for removal in moves]
        if len(parents) < self._max_parents:
            with_room.append(parents)
        owner, _ = self._model.owners[name]
        is_discrete = not self._model.template.variable(name).continuous
        for candidate in self._candidates[owner]:
            monitor.check()
            if candidate in parents or str(candidate) == name:
                continue
            if is_discrete and self._members[candidate].variable.continuous:
                continue
            moves += [{name: [*others, candidate]} for others in with_room]
        return moves

    def _is_legal(self, move: _Move) -> bool:
        parents = self.parents | move
        dependencies = [(chain, name) for name in parents for chain in parents[name]]
        return not illegal_cycle(dependencies, self._model.classes)

    def _best_move(self, monitor: Monitor) -> _Move | None:
        """Return the legal move that gains most, if any gains.

        A move that closes a cycle may be paired with a removal elsewhere that opens it again.
        """
        moves = [move for name in self._searched for move in self._moves(name, monitor)]
        removals = [removal for name in self._searched for removal in self._removals(name)]
        best_gain = _LEAST_GAIN
        best_move = None
        for move in sorted(moves, key=self._gain, reverse=True):
            if self._gain(move) <= best_gain:
                break
            paired = [removal | move for removal in removals if removal.keys() != move.keys()]
            for trial in (move, *paired):
                gain = self._gain(trial)
                if gain > best_gain and self._is_legal(trial):
                    best_gain = gain
                    best_move = trial
        return best_move

    def climb(self, monitor: Monitor) -> None:
        """Make the best move until none gains, or the user stops the search."""
        visited = set()
        while not monitor.stopping:
            # Gains on different objects need not add up, so the search could go round.
            structure = tuple(frozenset(parents) for parents in self.parents.values())
            if structure in visited:
                return
            visited.add(structure)
            count = sum(len(parents) for parents in self.parents.values())
            monitor.progress(None, f"Searching: {count:,} dependencies")
            move = self._best_move(monitor)
            if move is None:
                return
            self.parents |= move


def _impute(fitted: FittedRelations, random: np.random.Generator) -> dict[str, Values]:
    """Return each attribute's values, with a random draw for each that is unknown.

    A state is drawn from its posterior, and a number from the attribute's known numbers.
    """
    completed = dict(fitted.model.values)
    for name, values in fitted.model.values.items():
        known = is_known(values)
        if name in fitted.posteriors:
            cumulative = fitted.posteriors[name].cumsum(axis=1)
            draws = random.random((len(values), 1)) * cumulative[:, -1:]
            completed[name] = (cumulative < draws).sum(axis=1)
        elif not known.all():
            donors = values[known] if known.any() else np.zeros(1)
            completed[name] = np.where(known, values, random.choice(donors, len(values)))
    return completed


def _add_requested(model: RelationalModel, options: RelationalOptions) -> RelationalModel:
    """Return the model with the hidden attributes and the parents that the options ask for."""
    for request in options.hidden:
        model = edits.add_hidden(model, *_parse_hidden(model, request))
    for parent, attribute in options.parent:
        model = edits.add_parent(model, attribute, parent)
    return model


def _parse_hidden(model: RelationalModel, request: tuple[str, ...]) -> tuple[str, str, int]:
    """Return the class, the name and the number of states in ``("Class.name", "3")``."""
    if len(request) == 2:
        attribute, count = request
        owners = [name for name in model.classes if attribute.startswith(f"{name}.")]
        if owners and count.isdecimal() and 2 <= float(count) <= _MOST_HIDDEN_STATES:
            owner = max(owners, key=len)
            return owner, attribute.removeprefix(f"{owner}."), int(count)
    raise StudioError(
        f"A hidden attribute is written CLASS.NAME=K, with K from 2 to {_MOST_HIDDEN_STATES}."
    )


def _with_parents(model: RelationalModel, parents: dict[str, list[SlotChain]]) -> RelationalModel:
    """Return the model with those of these parents added that it lacks."""
    present = set(model.edges)
    for name in parents:
        for chain in parents[name]:
            if (str(chain), name) not in present:
                model = edits.add_parent(model, name, chain)
    return model


def _structural_em(
    fitted: FittedRelations, options: RelationalOptions, monitor: Monitor
) -> FittedRelations:
    """Search on the completed tables and refit, in turns. Each search starts from ``fitted``."""
    random = np.random.default_rng(options.seed)
    initial = fitted.model
    for round_number in range(_ROUNDS):
        search = _Search(initial, _impute(fitted, random), options, only_known=round_number == 0)
        for length in range(options.chain + 1):
            search.add_candidates(length, monitor)
            search.climb(monitor)
        model = _with_parents(initial, search.parents)
        if set(model.edges) == set(fitted.model.edges):
            break
        fitted = fit_parameters(model, options, monitor)
        if not fitted.posteriors or monitor.stopping:
            break
    return fitted


def _with_intervals_where_skewed(
    fitted: FittedRelations, options: RelationalOptions, monitor: Monitor
) -> FittedRelations:
    """Cut only after the search, because intervals leave dependence that would draw false arcs."""
    kept = kept_attributes(fitted.model, options)
    model, names = with_skewed_numbers_cut(fitted.model, kept, monitor)
    if not names:
        return fitted
    fitted = fit_parameters(model, options, monitor)
    note = (
        f"Cut {listing(names)} into intervals, since a normal would often give values beyond all "
        'that were seen. "Keep numbers normal" (--normal) prevents this.'
    )
    return replace(fitted, notes=(*fitted.notes, note))


def learn_model(
    model: RelationalModel, options: RelationalOptions, monitor: Monitor
) -> FittedRelations:
    """Learn a relational model's dependencies and CPDs from its tables.

    The dependencies that it has are kept. With unknown values, this is structural EM.
    """
    model.require_sound_tables()
    model = _add_requested(model, options)
    if not model.owners:
        raise StudioError("The model has no attribute to learn.")
    fitted = fit_parameters(model, options, monitor)
    if options.search:
        fitted = _structural_em(fitted, options, monitor)
    if options.search and not options.normal:
        fitted = _with_intervals_where_skewed(fitted, options, monitor)
    if monitor.stopping:
        return replace(fitted, notes=(*fitted.notes, "The search was stopped early."))
    return fitted
