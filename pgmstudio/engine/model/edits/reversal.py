"""Reversing an arc: by itself, or without changing the joint distribution (Shachter 1986)."""

from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.model.cpds import TableCPD
from pgmstudio.engine.model.cpds.base import check_table_size
from pgmstudio.engine.model.cpds.rows import faulty, normalised, renormalised
from pgmstudio.engine.model.edits.equation_texts import refuse_equation
from pgmstudio.engine.model.edits.structure import add_arc, check_arc, remove_arc, with_nodes
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.potentials import align_axes


def turn_arc(model: Network, parent: str, child: str) -> Network:
    """Turn just this arc round, which then counts as decided.

    The tables change as in ``remove_arc`` and ``add_arc``, so the new arc has no influence until
    its table is filled in or fitted. Any other path between the ends raises ``CycleError``.
    """
    return add_arc(remove_arc(model, parent, child), child, parent)


def reverse_arc(model: Network, parent: str, child: str) -> Network:
    """Turn the arc from ``parent`` to ``child`` round by Bayes' rule, keeping the joint.

    Each end takes on the other's parents, and both get full tables (Shachter 1986). Both must be
    discrete chance nodes with sound CPDs, and without equations, undirected edges or temporal
    parents. Another directed path from ``parent`` to ``child`` raises ``CycleError``.
    """
    _check_reversible(model, parent, child)
    tail = model.nodes[parent]
    head = model.nodes[child]
    shared = [name for name in dict.fromkeys(tail.parents + head.parents) if name != parent]
    family = [*shared, child, parent]
    check_table_size(model.cards(family), f"The table of {parent}")

    # P(child, parent | shared), with its axes in the order of the family.
    joint = _aligned_table(tail, family) * _aligned_table(head, family)
    # States of the shared parents that lead to a row of zeros cannot occur, and get such a row.
    joint[faulty(joint.sum(axis=-1))] = 0
    # A combination that cannot occur needs some row all the same.
    parent_given_child = np.nan_to_num(normalised(joint), nan=1 / joint.shape[-1])
    return with_nodes(
        model,
        Node(head.variable, tuple(shared), TableCPD(joint.sum(axis=-1))),
        Node(tail.variable, (*shared, child), TableCPD(parent_given_child)),
    )


def _aligned_table(node: Node, names: list[str]) -> Floats:
    table = renormalised(node.discrete_cpd.table())
    return align_axes(table, (*node.parents, node.variable.name), names)


def _check_reversible(model: Network, parent: str, child: str) -> None:
    ends = (parent, child)
    for name in ends:
        kind = model.node(name).kind
        if kind != "chance":
            raise StudioError(f"The arc cannot be reversed, because {name} is a {kind}.")
    if model.variable(child).continuous:
        raise StudioError("An arc into a continuous variable cannot be reversed.")
    if model.variable(parent).continuous:
        raise StudioError("An arc from a continuous variable cannot be reversed.")
    for name in ends:
        refuse_equation(model.nodes[name], "Reversing the arc")
        if model.nodes[name].has_potential:
            raise StudioError(f"The arc cannot be reversed, because {name} has undirected edges.")
        if name in model.transitions:
            raise StudioError(f"The arc cannot be reversed, because {name} has temporal parents.")
    # Only the links matter to this check, so no table is averaged.
    head = model.nodes[child]
    others = tuple(name for name in head.parents if name != parent)
    if others == head.parents:
        raise StudioError(f"There is no arc from {parent} to {child}.")
    cut = replace(model, nodes={**model.nodes, child: replace(head, parents=others)})
    check_arc(cut, child, parent)
    for name in ends:
        if problem := model.reachability.problem(name):
            raise StudioError(f"Mend the table of {name} before reversing the arc: {problem.text}.")
