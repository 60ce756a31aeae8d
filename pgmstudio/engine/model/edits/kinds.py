"""Keeping a model's kind, and the form of its nodes' tables, in step with its links."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.model.cpds import EquationCPD, PotentialTable, TableCPD
from pgmstudio.engine.model.cpds.base import check_table_size
from pgmstudio.engine.model.cpds.rows import normalised
from pgmstudio.engine.model.edits.averaging import averaged_transition, without_given
from pgmstudio.engine.model.edits.equation_texts import refuse_equation
from pgmstudio.engine.model.edits.prior import Prior
from pgmstudio.engine.model.network import (
    DECISIONS_RULE,
    BayesianNetwork,
    ChainGraph,
    DynamicNetwork,
    InfluenceDiagram,
    MarkovNetwork,
    Network,
)
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.potentials import Potential, Potentials, merge_potentials
from pgmstudio.engine.model.transitions import Transition, Transitions


def rebuild(
    model: Network,
    nodes: Mapping[str, Node],
    potentials: Iterable[Potential],
    transitions: Transitions | None = None,
) -> Network:
    """Return the model with these tables, as the kind of network that they call for.

    Unless they are given, the transitions follow the nodes and arcs that come and go.
    """
    prior = Prior(model)
    nodes = for_families(nodes, model.constants)
    if transitions is None:
        transitions = {
            name: _updated_transition(prior, name, nodes)
            for name in model.transitions
            if name in nodes
        }
    transitions = {name: table for name, table in transitions.items() if table.previous}
    merged = merge_potentials(_without_lost_parents(prior, table, nodes) for table in potentials)
    kind = _kind_for(nodes, merged, transitions, was_undirected=model.is_undirected)
    needs_potential = nodes.keys() if kind.is_undirected else set().union(*merged)
    nodes = {
        name: _with_potential(node) if name in needs_potential else _with_distribution(node)
        for name, node in nodes.items()
    }
    model = replace(with_kind(model, kind, nodes, merged), transitions=transitions)
    # The full check is slow, and these are the only rules that can still be broken.
    if (model.is_hybrid and not kind.allows_continuous) or (transitions and merged):
        model.check_kind()
    return model


def for_families(nodes: Mapping[str, Node], constants: Mapping[str, float]) -> dict[str, Node]:
    """Return the nodes with each equation tied to its variables and constants as they now are."""
    tied = dict(nodes)
    for name, node in nodes.items():
        if isinstance(node.cpd, EquationCPD):
            parents = [nodes[parent].variable for parent in node.parents]
            cpd = node.cpd.for_family(node.variable, parents, constants)
            if cpd is not node.cpd:
                tied[name] = replace(node, cpd=cpd)
    return tied


def _kind_for(
    nodes: Mapping[str, Node],
    potentials: Potentials,
    transitions: Transitions,
    *,
    was_undirected: bool,
) -> type[Network]:
    """Return the kind for these nodes and links. With no link, a Markov network stays one."""
    if any(node.kind != "chance" for node in nodes.values()):
        if potentials or transitions:
            raise StudioError(DECISIONS_RULE)
        return InfluenceDiagram
    if transitions:
        return DynamicNetwork
    # A Markov network has only weights, so it cannot hold an equation.
    if any(node.parents or isinstance(node.cpd, EquationCPD) for node in nodes.values()):
        return ChainGraph if potentials else BayesianNetwork
    return MarkovNetwork if potentials or was_undirected else BayesianNetwork


def with_kind(
    model: Network, kind: type[Network], nodes: Mapping[str, Node], potentials: Potentials
) -> Network:
    """Return a network of this kind with these tables, and with all else that the model holds.

    The caller sees to it that the tables suit the kind.
    """
    parts: dict[str, Any] = {field.name: getattr(model, field.name) for field in fields(model)}
    parts.update(nodes=nodes, potentials=potentials)
    model = kind(**parts)
    if model.causality.marks:
        model = replace(model, causality=model.causality.following(set(model.arcs)))
    # The strengths of a learned graph mean nothing once its links are edited.
    if model.diagram.arcs and (potentials or model.diagram.arcs.keys() != set(model.arcs)):
        return replace(model, diagram=model.diagram.following(model.arcs))
    return model


def _updated_transition(prior: Prior, name: str, nodes: Mapping[str, Node]) -> Transition:
    """Return a variable's transition, with an axis for each parent that it has in ``nodes``."""
    old = prior.model.transitions[name]
    old_parents = prior.model.nodes[name].parents
    parents = nodes[name].parents
    previous = tuple(parent for parent in old.previous if parent in nodes)
    if parents == old_parents and previous == old.previous:
        return old
    old_axes = _transition_axes(old_parents, old.previous)
    new_axes = _transition_axes(parents, previous)
    lost = [position for position, axis in enumerate(old_axes) if axis not in new_axes]
    table = averaged_transition(prior, name, lost)
    axes = [axis for axis in old_axes if axis in new_axes]
    for parent, lag in new_axes:
        if (parent, lag) not in axes:
            table = table.with_parent(nodes[parent].variable)
            axes.append((parent, lag))
    return Transition(previous, table.with_parent_order([axes.index(axis) for axis in new_axes]))


def _transition_axes(parents: Iterable[str], previous: Iterable[str]) -> list[tuple[str, int]]:
    """Return (name, lag) for each parent axis, since a variable can be a parent at both steps."""
    return [(name, 0) for name in parents] + [(name, 1) for name in previous]


def _without_lost_parents(
    prior: Prior, potential: Potential, nodes: Mapping[str, Node]
) -> Potential:
    """Average the potential over each parent that its variables do not all have."""
    lost = [
        parent
        for parent in potential.given
        if any(parent not in nodes[name].parents for name in potential.variables)
    ]
    return without_given(prior, potential, lost)


def _with_potential(node: Node) -> Node:
    """Return the node with weights in place of its CPD, which leaves the distribution as it is."""
    if node.has_potential or node.variable.continuous:
        return node
    refuse_equation(node, "An undirected edge")
    check_table_size(node.cpd.shape, f"The potential of {node.variable.name}")
    values = node.discrete_cpd.table()
    is_uniform = (values == 1 / values.shape[-1]).all()
    table = PotentialTable.uniform(values.shape) if is_uniform else PotentialTable(values)
    return Node(node.variable, node.parents, table)


def _with_distribution(node: Node) -> Node:
    """Return the node with its weights, if it has any, normalised. Faulty rows stay as typed."""
    if not node.has_potential:
        return node
    weights = node.discrete_cpd.table()
    is_usable = (weights.min(axis=-1, keepdims=True) >= 0) & weights.any(axis=-1, keepdims=True)
    table = TableCPD(np.where(is_usable, normalised(weights), weights))
    return Node(node.variable, node.parents, table)
