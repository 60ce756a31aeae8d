"""The stored forms of CPDs, potentials and transitions. An empty cell is ``null``."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError, TooLargeError, unknown_name
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.formats.limits import EntryBudget
from pgmstudio.engine.formats.native.text import encode_rows
from pgmstudio.engine.model.cpds import (
    CPD,
    Decision,
    DeterministicCPD,
    DiscreteCPD,
    EquationCPD,
    GaussianCPD,
    NoisyMaxCPD,
    OrdinalCPD,
    PotentialTable,
    RankedCPD,
    SoftmaxCPD,
    TableCPD,
    TreeCPD,
    Utility,
)
from pgmstudio.engine.model.cpds.base import check_table_size
from pgmstudio.engine.model.cpds.deterministic import UNSET
from pgmstudio.engine.model.cpds.equation import equation_cpd
from pgmstudio.engine.model.cpds.tree import MAX_DEPTH, Leaf, Split, Tree
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.potentials import Potential, potential_title
from pgmstudio.engine.model.transitions import Transition
from pgmstudio.engine.model.variable import Variable

_Row = Sequence[float | None]
_Rows = Sequence[_Row]


class _TaggedCPD(Struct, tag_field="type", forbid_unknown_fields=True):
    """A stored CPD, whose key ``type`` says which of the forms below it has."""


class _Table(_TaggedCPD, tag="table"):
    rows: _Rows


class _Potential(_TaggedCPD, tag="potential"):
    rows: _Rows


class _Gaussian(_TaggedCPD, tag="gaussian"):
    rows: _Rows


class _Decision(_TaggedCPD, tag="decision"):
    pass


class _Utility(_TaggedCPD, tag="utility"):
    values: _Row


class _Equation(_TaggedCPD, tag="equation"):
    text: str


class _UtilityEquation(_TaggedCPD, tag="utility-equation"):
    text: str


class _Deterministic(_TaggedCPD, tag="deterministic"):
    outcomes: list[str | None]


class _NoisyMax(_TaggedCPD, tag="noisy-max"):
    ranking: list[str]
    leak: _Row
    effects: dict[str, _Rows]


class _Softmax(_TaggedCPD, tag="softmax"):
    bias: _Row
    weights: dict[str, _Rows]


class _Ordinal(_TaggedCPD, tag="ordinal"):
    base: _Row
    scores: _Row
    effects: dict[str, _Row]


class _Ranked(_TaggedCPD, tag="ranked"):
    function: str
    weights: dict[str, float]
    #: The parents that work in the other direction.
    reversed: list[str]
    variance: float
    mix: float


class _Branch(Struct, forbid_unknown_fields=True):
    states: list[str]
    then: "_Split | Leaf"


class _Split(Struct, forbid_unknown_fields=True):
    parent: str
    branches: list[_Branch]


class _Tree(_TaggedCPD, tag="tree"):
    root: _Split | Leaf


StoredCPD = (
    _Table
    | _Potential
    | _Gaussian
    | _Deterministic
    | _NoisyMax
    | _Softmax
    | _Ordinal
    | _Ranked
    | _Tree
    | _Decision
    | _Utility
    | _Equation
    | _UtilityEquation
)


def store_cpd(cpd: CPD, variable: Variable, parents: Sequence[Variable]) -> StoredCPD:
    """Return a CPD's stored form, which gives parents and states by name.

    A discrete CPD that has no form of its own is stored as its table, and any other is refused.
    """
    match cpd:
        case EquationCPD():
            return _Equation(cpd.text) if cpd.node_kind == "chance" else _UtilityEquation(cpd.text)
        case Decision():
            return _Decision()
        case Utility():
            return _Utility(cpd.utilities.ravel().tolist())
        case GaussianCPD():
            return _Gaussian(encode_rows(cpd.rows))
        case PotentialTable():
            return _Potential(encode_rows(cpd.rows))
        case DeterministicCPD():
            labels = {UNSET: None, **dict(enumerate(variable.states))}
            return _Deterministic([labels[outcome] for outcome in cpd.outcomes.ravel().tolist()])
        case NoisyMaxCPD():
            ranking = [variable.states[state] for state in cpd.ranking]
            return _NoisyMax(ranking, cpd.base.tolist(), _store_effects(cpd.effects, parents))
        case SoftmaxCPD():
            return _Softmax(cpd.base.tolist(), _store_effects(cpd.effects, parents))
        case OrdinalCPD():
            pairs = zip(parents, cpd.effects, strict=True)
            effects = {parent.name: effect.tolist() for parent, effect in pairs}
            return _Ordinal(cpd.base.tolist(), cpd.scores.tolist(), effects)
        case RankedCPD():
            names = [parent.name for parent in parents]
            weights = dict(zip(names, cpd.weights, strict=True))
            against = [name for name, sign in zip(names, cpd.directions, strict=True) if sign < 0]
            return _Ranked(cpd.function, weights, against, cpd.variance, cpd.mix)
        case TreeCPD():
            return _Tree(_store_tree(cpd.root, parents))
        case DiscreteCPD():
            return _Table(encode_rows(cpd.table().reshape(-1, len(variable.states))))
    raise StudioError(
        f"A JSON file cannot hold the CPD of {variable.name} ({cpd.title}), which has no table and "
        "is not Gaussian."
    )


def _store_effects(effects: Sequence[Floats], parents: Sequence[Variable]) -> dict[str, _Rows]:
    return {parent.name: rows.tolist() for parent, rows in zip(parents, effects, strict=True)}


def _store_tree(tree: Tree, parents: Sequence[Variable]) -> _Split | Leaf:
    if not isinstance(tree, Split):
        return tree
    parent = parents[tree.parent]
    branches = [
        _Branch([parent.states[state] for state in states], _store_tree(subtree, parents))
        for states, subtree in tree.branches
    ]
    return _Split(parent.name, branches)


def restore_cpd(
    stored: StoredCPD,
    variable: Variable,
    parents: Sequence[Variable],
    constants: Mapping[str, float],
    budget: EntryBudget,
) -> CPD:
    """Return the CPD that a stored form stands for, after checking it against its family."""
    is_numeric = isinstance(stored, _Gaussian | _Utility | _UtilityEquation)
    if variable.continuous != is_numeric and not isinstance(stored, _Equation):
        raise StudioError(
            f'{variable.name} needs a "gaussian" or "utility" CPD if continuous, and only then. '
            'Any variable may have an "equation".'
        )
    if not variable.continuous and not isinstance(stored, _Equation | _Decision):
        for parent in parents:
            DiscreteCPD.check_parent(parent, variable)
    cpd = _build_cpd(stored, variable, parents, constants)
    budget.spend(variable.name, [cpd.working_size])
    return cpd


def _build_cpd(
    stored: StoredCPD,
    variable: Variable,
    parents: Sequence[Variable],
    constants: Mapping[str, float],
) -> CPD:
    shape = tuple(len(member.states) for member in (*parents, variable))
    match stored:
        case _Equation():
            return equation_cpd(stored.text, variable, parents, constants)
        case _UtilityEquation():
            return equation_cpd(stored.text, variable, parents, constants, "utility")
        case _Decision():
            return Decision(shape)
        case _Utility():
            return _restore_utility(stored, variable, shape[:-1])
        case _Gaussian():
            return _restore_gaussian(stored, variable, shape[:-1])
        case _NoisyMax():
            leak = _restore_row(stored.leak, variable)
            ranking = [variable.index(state) for state in stored.ranking]
            return NoisyMaxCPD(leak, _restore_effects(stored.effects, variable, parents), ranking)
        case _Softmax():
            bias = _restore_row(stored.bias, variable)
            return SoftmaxCPD(bias, _restore_effects(stored.weights, variable, parents))
        case _Ordinal():
            return _restore_ordinal(stored, variable, parents)
        case _Ranked():
            return _restore_ranked(stored, variable, parents)
        case _Tree():
            return TreeCPD(_restore_tree(stored.root, variable, parents), shape)
        case _Deterministic():
            return _restore_deterministic(stored, variable, shape)
        case _Table() | _Potential():
            check_table_size(shape, f"The table of {variable.name}")
            table = _restore_table(stored.rows, shape, variable.name)
            return TableCPD(table) if isinstance(stored, _Table) else PotentialTable(table)


def _restore_utility(stored: _Utility, variable: Variable, parent_shape: Sequence[int]) -> Utility:
    count = math.prod(parent_shape)
    if len(stored.values) != count:
        raise StudioError(
            f"{variable.name} needs {counted(count, 'number')}, and discrete parents."
        )
    return Utility(np.array(stored.values, np.float64), parent_shape)


def _restore_gaussian(
    stored: _Gaussian, variable: Variable, parent_shape: Sequence[int]
) -> GaussianCPD:
    # A row is the intercept, a slope for each continuous parent, and the deviation.
    width = parent_shape.count(0) + 2
    if any(len(row) != width for row in stored.rows):
        raise StudioError(f"each row of {variable.name} needs {width} numbers.")
    return GaussianCPD(np.array(stored.rows, np.float64), parent_shape)


def _restore_deterministic(
    stored: _Deterministic, variable: Variable, shape: Sequence[int]
) -> DeterministicCPD:
    count = math.prod(shape[:-1])
    if len(stored.outcomes) != count:
        raise StudioError(f"{variable.name} needs {counted(count, 'outcome')}.")
    check_table_size(shape, f"The table of {variable.name}")
    outcomes = [UNSET if label is None else variable.index(label) for label in stored.outcomes]
    return DeterministicCPD(np.reshape(outcomes, shape[:-1]), shape[-1])


def _restore_effects(
    effects: dict[str, _Rows], variable: Variable, parents: Sequence[Variable]
) -> list[Floats]:
    """Return each parent's rows, shape (the parent's states, the variable's states)."""
    names = [parent.name for parent in parents]
    if set(effects) != set(names):
        raise StudioError(f"{variable.name} needs rows for exactly its parents: {listing(names)}.")
    width = len(variable.states)
    return [
        _restore_table(effects[parent.name], (len(parent.states), width), variable.name)
        for parent in parents
    ]


def _restore_ordinal(
    stored: _Ordinal, variable: Variable, parents: Sequence[Variable]
) -> OrdinalCPD:
    if {name: len(row) for name, row in stored.effects.items()} != {
        parent.name: len(parent.states) for parent in parents
    }:
        names = listing(parent.name for parent in parents) or "none"
        raise StudioError(
            f"{variable.name} needs one effect for each state of exactly its parents: {names}."
        )
    base = _restore_row(stored.base, variable)
    scores = _restore_row(stored.scores, variable)
    effects = [np.array(stored.effects[parent.name], np.float64) for parent in parents]
    return OrdinalCPD(base, scores, effects)


def _restore_ranked(stored: _Ranked, variable: Variable, parents: Sequence[Variable]) -> CPD:
    names = [parent.name for parent in parents]
    if set(stored.weights) != set(names) or not set(stored.reversed) <= set(names):
        raise StudioError(
            f"{variable.name} needs weights for exactly its parents, and may reverse only those: "
            f"{listing(names) or 'none'}."
        )
    weights = [stored.weights[name] for name in names]
    directions = [-1 if name in stored.reversed else 1 for name in names]
    cpd = RankedCPD(
        stored.function, weights, stored.variance, directions=directions, mix=stored.mix
    )
    return cpd.for_family(variable, parents, {})


def _restore_tree(root: _Split | Leaf, variable: Variable, parents: Sequence[Variable]) -> Tree:
    names = [parent.name for parent in parents]

    def restore_subtree(stored: _Split | Leaf, depth: int) -> Tree:
        if not isinstance(stored, _Split):
            return stored
        if depth >= MAX_DEPTH:
            raise TooLargeError(f"The tree is deeper than the limit of {MAX_DEPTH} tests.")
        if stored.parent not in names:
            raise unknown_name(f"{variable.name} has no parent", stored.parent, names)
        position = names.index(stored.parent)
        branches = []
        for branch in stored.branches:
            states = tuple(map(parents[position].index, branch.states))
            branches.append((states, restore_subtree(branch.then, depth + 1)))
        return Split(position, tuple(branches))

    return restore_subtree(root, 0)


def _restore_row(row: _Row, variable: Variable) -> Floats:
    return _restore_table([row], [len(variable.states)], variable.name)


def _restore_table(rows: _Rows, shape: Sequence[int], owner: str) -> Floats:
    """Return rows as an array of this shape. ``owner`` names the table in a message."""
    row_count = math.prod(shape[:-1])
    width = shape[-1]
    if len(rows) != row_count:
        raise StudioError(f"{owner} needs {counted(row_count, 'row')}, not {len(rows):,}.")
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            raise StudioError(
                f"row {number} of {owner} needs {counted(width, 'number')}, not {len(row)}."
            )
    return np.array(rows, np.float64).reshape(shape)


class StoredPotential(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A potential over two or more variables, which in a chain graph may be ``given`` parents."""

    variables: Annotated[tuple[str, ...], Meta(min_length=2)]
    given: tuple[str, ...] = ()
    rows: _Rows


def store_potential(potential: Potential) -> StoredPotential:
    """Return a potential's stored form, whose rows run over its last variable."""
    rows = encode_rows(potential.table.rows)
    return StoredPotential(variables=potential.variables, given=potential.given, rows=rows)


def restore_potential(stored: StoredPotential, model: Network, budget: EntryBudget) -> Potential:
    """Return a potential, after checking it against the nodes of ``model``."""
    shape = [len(model.variable(name).states) for name in stored.given + stored.variables]
    title = potential_title(stored.variables)
    budget.spend(title, shape)
    table = PotentialTable(_restore_table(stored.rows, shape, title))
    potential = Potential(stored.variables, table, stored.given)
    model.check_potential(potential)
    return potential


class StoredTransition(Struct, forbid_unknown_fields=True):
    """A node's table for the later steps of a dynamic network, and its temporal parents."""

    previous: Annotated[tuple[str, ...], Meta(min_length=1)]
    rows: _Rows


def store_transition(transition: Transition) -> StoredTransition:
    """Return a transition's stored form, in which the last temporal parent changes fastest."""
    return StoredTransition(transition.previous, encode_rows(transition.table.rows))


def restore_transition(
    stored: StoredTransition, model: Network, name: str, budget: EntryBudget
) -> Transition:
    """Return the transition of the node ``name``, after checking it against ``model``."""
    if len(set(stored.previous)) < len(stored.previous):
        raise StudioError(f"{name} has the same temporal parent twice.")
    family = (*model.nodes[name].parents, *stored.previous, name)
    shape = [len(model.variable(member).states) for member in family]
    budget.spend(name, shape)
    table = _restore_table(stored.rows, shape, f"the transition of {name}")
    return Transition(stored.previous, TableCPD(table))
