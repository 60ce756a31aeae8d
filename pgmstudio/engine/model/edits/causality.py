"""Marking a causal question, and drawing hidden common causes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, get_args

from pgmstudio.engine.core.errors import StudioError, unknown_name
from pgmstudio.engine.model.causality import Causality, CausalRole, sorted_pair
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import as_names


def set_causal_role(
    model: Network, names: Iterable[str], role: CausalRole | Literal[""]
) -> Network:
    """Mark variables as ``treatment``, ``outcome``, ``adjusted`` or ``unobserved``.

    A variable has at most one role, and "" takes it away.
    """
    if role and role not in get_args(CausalRole):
        raise unknown_name("There is no causal role", str(role), get_args(CausalRole))
    chosen = dict.fromkeys(model.variable(name).name for name in as_names(names))
    roles = {name: old for name, old in model.causality.roles.items() if name not in chosen}
    if role:
        roles.update(dict.fromkeys(chosen, role))
    return replace(model, causality=replace(model.causality, roles=roles))


def check_hidden_cause(model: Network, a: str, b: str) -> None:
    """Raise unless a two-headed arc may be added between these variables."""
    _check_ends(model, a, b)
    if sorted_pair(a, b) in model.causality.hidden_causes:
        raise StudioError(f"A two-headed arc already joins {a} and {b}.")


def _check_ends(model: Network, a: str, b: str) -> None:
    if model.variable(a).name == model.variable(b).name:
        raise StudioError(f"A two-headed arc joins two variables, but both ends are {a}.")


def add_hidden_cause(model: Network, a: str, b: str) -> Network:
    """Say that two variables share a cause that is not in the network. It is drawn as a ↔ b."""
    check_hidden_cause(model, a, b)
    pairs = sorted([*model.causality.hidden_causes, sorted_pair(a, b)])
    return replace(model, causality=replace(model.causality, hidden_causes=tuple(pairs)))


def remove_hidden_cause(model: Network, a: str, b: str) -> Network:
    """Remove the two-headed arc between two variables."""
    removed = sorted_pair(a, b)
    if removed not in model.causality.hidden_causes:
        raise StudioError(f"No two-headed arc joins {a} and {b}.")
    pairs = tuple(pair for pair in model.causality.hidden_causes if pair != removed)
    causality = replace(model.causality, hidden_causes=pairs)
    return replace(model, causality=causality.following(set(model.arcs)))


def set_causality(model: Network, causality: Causality) -> Network:
    """Replace all the roles, hidden causes and marks, after checking them."""
    for name in causality.roles:
        model.node(name)  # This raises for an unknown name.
    for a, b in causality.hidden_causes:
        _check_ends(model, a, b)
    hidden_causes = {sorted_pair(a, b) for a, b in causality.hidden_causes}
    for (a, b), ends in causality.marks.items():
        if ends.from_mark == "arrow":
            fits = ends.to_mark == "arrow" and (a, b) in hidden_causes
        else:
            has_head = ends.to_mark == "arrow" or ends.from_mark == ends.to_mark == "circle"
            fits = has_head and a in model.node(b).parents
        if not fits:
            raise StudioError(f"The marks between {a} and {b} fit no link of the network.")
    return replace(model, causality=replace(causality, hidden_causes=tuple(sorted(hidden_causes))))
