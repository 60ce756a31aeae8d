"""Copying some variables out of one model and into another."""

from collections.abc import Sequence
from dataclasses import replace

from pgmstudio.engine.model.diagram import Diagram
from pgmstudio.engine.model.edits.structure import bare_node, free_name, with_nodes, without_parents
from pgmstudio.engine.model.network import BayesianNetwork, Node


def extract(model: BayesianNetwork, names: Sequence[str]) -> BayesianNetwork:
    """These variables with their looks, and a bare stand-in for each of their other parents."""
    nodes = {name: model.node(name) for name in names}
    for parent in [p for node in nodes.values() for p in node.parents if p not in nodes]:
        nodes[parent] = bare_node(model.variable(parent))
    return BayesianNetwork(nodes, diagram=Diagram({n: model.diagram.look(n) for n in names}))


def insert(
    model: BayesianNetwork, source: BayesianNetwork, names: Sequence[str]
) -> tuple[BayesianNetwork, list[str]]:
    """Copy variables of ``source`` in, and return their names, numbered where they were taken.

    A parent that is not copied stays a parent if the model has it, with the same states.
    """
    taken, new_names = set(model.nodes) | set(names), {}
    for name in names:
        new_names[name] = free_name(taken, name) if name in model.nodes else name
        taken.add(new_names[name])
    foreign = {
        name
        for name, node in source.nodes.items()
        if name not in new_names
        and not (name in model.nodes and model.variable(name).states == node.variable.states)
    }
    copies = []
    for name, new_name in new_names.items():
        node = without_parents(source.node(name), foreign)
        parents = tuple(new_names.get(parent, parent) for parent in node.parents)
        copies.append(Node(replace(node.variable, name=new_name), parents, node.cpd))
    looks = {**model.diagram.looks, **{new: source.diagram.look(n) for n, new in new_names.items()}}
    model = replace(with_nodes(model, *copies), diagram=replace(model.diagram, looks=looks))
    return model, list(new_names.values())
