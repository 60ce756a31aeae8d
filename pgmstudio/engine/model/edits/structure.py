"""Adding and removing variables and arcs, and replacing CPDs."""

import math
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError, TooLargeError, unknown_name
from pgmstudio.engine.model.bare_graph import DEFAULT_STATES, blank_node
from pgmstudio.engine.model.cpds import (
    CPD,
    CPD_TYPES,
    EquationCPD,
    GaussianCPD,
    PotentialTable,
    TableCPD,
    TreeCPD,
    Utility,
)
from pgmstudio.engine.model.cpds.base import check_table_size
from pgmstudio.engine.model.diagram import Diagram, Point
from pgmstudio.engine.model.edits.averaging import tree_weights, without_parents
from pgmstudio.engine.model.edits.diagram import move
from pgmstudio.engine.model.edits.evidence import map_evidence
from pgmstudio.engine.model.edits.kinds import rebuild
from pgmstudio.engine.model.edits.prior import Prior
from pgmstudio.engine.model.edits.summing_out import summed_out
from pgmstudio.engine.model.evidence import Evidence
from pgmstudio.engine.model.graph import CycleError, describe_path
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable, as_names


def with_nodes(model: Network, *nodes: Node) -> Network:
    """Add these nodes, or replace those of the same names. The caller checks their CPDs."""
    changed = {node.variable.name: node for node in nodes}
    return rebuild(model, {**model.nodes, **changed}, model.potentials.values())


def bare_node(variable: Variable) -> Node:
    """Return a node without parents: uniform, or a standard normal if it is continuous."""
    cpd = GaussianCPD([0, 1]) if variable.continuous else TableCPD.uniform([len(variable.states)])
    return Node(variable, (), cpd)


def with_renamed_parents(node: Node, new_names: Mapping[str, str]) -> Node:
    """Return the node with its parents renamed by ``{old: new}``, in its CPD too.

    A new name must not be the old name of another parent.
    """
    parents = tuple(new_names.get(parent, parent) for parent in node.parents)
    if parents == node.parents:
        return node
    cpd = node.cpd
    for old, new in zip(node.parents, parents, strict=True):
        if new != old:
            cpd = cpd.with_renamed_parent(old, new)
    return replace(node, parents=parents, cpd=cpd)


def free_name(taken: Container[str], stem: str) -> str:
    """Return ``stem`` if it is not ``taken``, or else the first free of ``stem2``, ``stem3``, ….

    The number replaces any digits at the end of the stem.
    """
    if stem not in taken:
        return stem
    stem = stem.rstrip("0123456789")
    number = 2
    while f"{stem}{number}" in taken:
        number += 1
    return f"{stem}{number}"


def add_variable(
    model: Network,
    variable: Variable | str,
    states: Sequence[str] = DEFAULT_STATES,
    position: Point | None = None,
) -> Network:
    """Add a variable without parents. It starts uniform, or as a standard normal if continuous.

    ``variable`` is a ``Variable``, or a name to go with ``states``. ``position`` is the (x, y) of
    its centre on the canvas.
    """
    if isinstance(variable, str):
        variable = Variable(variable, as_names(states))
    if variable.name in model.nodes:
        raise StudioError(f"There is already a variable called {variable.name}.")
    if variable.name in model.constants:
        raise StudioError(f"There is already a constant called {variable.name}.")
    model = with_nodes(model, bare_node(variable))
    return model if position is None else move(model, {variable.name: position})


def remove_variables(model: Network, names: Iterable[str]) -> Network:
    """Remove one or more variables with their links and findings.

    Their children change as in :func:`remove_arc`, so those that were related only through these
    become independent. Potentials are summed over them, which joins their neighbours.
    """
    removed = {model.variable(name).name for name in as_names(names)}
    prior = Prior(model)
    nodes, potentials = summed_out(model, removed)
    nodes = {name: without_parents(prior, node, removed) for name, node in nodes.items()}
    return update_references(rebuild(model, nodes, potentials), {name: name for name in nodes})


def update_references(model: Network, new_names: Mapping[str, str]) -> Network:
    """Rename variables in the findings, the drawing, the causal marks and the watched list.

    A variable that is not a key of ``new_names`` is dropped from them.
    """

    def rename(evidence: Evidence) -> Evidence:
        return {new_names[name]: finding for name, finding in evidence.items() if name in new_names}

    return replace(
        map_evidence(model, rename),
        diagram=_renamed_diagram(model.diagram, new_names),
        causality=model.causality.renamed(new_names),
        origin=model.origin and model.origin.renamed(new_names),
        target=new_names.get(model.target, ""),
        watched=tuple(new_names[name] for name in model.watched if name in new_names),
    )


def _renamed_diagram(diagram: Diagram, new_names: Mapping[str, str]) -> Diagram:
    looks = {new_names[name]: look for name, look in diagram.looks.items() if name in new_names}
    marks = {}
    # The marks are for every arc of a learned graph, or for none.
    if all(a in new_names and b in new_names for a, b in diagram.arcs):
        marks = {(new_names[a], new_names[b]): mark for (a, b), mark in diagram.arcs.items()}
    hidden = frozenset(new_names[name] for name in diagram.hidden if name in new_names)
    pixels = tuple(tuple(new_names.get(name, "") for name in row) for row in diagram.pixels)
    groups = diagram.groups.with_members(new_names).without_empty()
    diagram = replace(diagram, looks=looks, arcs=marks, hidden=hidden, groups=groups)
    return diagram.with_pixels(pixels)


def check_arc(model: Network, parent: str, child: str) -> None:
    """Raise unless an arc from ``parent`` to ``child`` may be added.

    The two must not be linked already, the parent must not be a utility, and the child's CPD must
    accept it. A cycle raises ``CycleError``, whose ``cycle`` lists the variables on it.
    """
    if model.variable(parent).name in model.node(child).parents:
        raise StudioError(f"There is already an arc from {parent} to {child}.")
    if model.nodes[parent].kind == "utility":
        raise StudioError(f"{parent} is a utility, so it has no children.")
    model.nodes[child].cpd.check_parent(model.variable(parent), model.variable(child))
    if child in model.neighbours[parent]:
        raise StudioError(f"An undirected edge already joins {parent} and {child}.")
    if path := model.path(child, parent):
        cycle = f"{parent} → {describe_path(path, model.neighbours)}"
        kind = "partially directed cycle" if " – " in cycle else "cycle"
        raise CycleError(f"That arc would close a {kind}: {cycle}.", [parent, *path])


def add_arc(model: Network, parent: str, child: str) -> Network:
    """Make ``parent`` the last parent of ``child``, or raise as :func:`check_arc` does.

    At first the new parent has no influence, so the joint distribution stays the same.
    """
    check_arc(model, parent, child)
    node = model.nodes[child]
    if model.causality and model.is_bare and not model.is_hybrid:
        # A causal graph may have more parents than any table could hold.
        parents = [*model.parent_variables(child), model.variable(parent)]
        return with_nodes(model, blank_node(node.variable, parents))
    try:
        cpd = node.cpd.with_parent(model.variable(parent))
    except TooLargeError as error:
        raise TooLargeError(f"{child} cannot take another parent. {error}") from None
    return with_nodes(model, Node(node.variable, (*node.parents, parent), cpd))


def remove_arc(model: Network, parent: str, child: str) -> Network:
    """Remove the arc from ``parent`` to ``child``.

    The child's numbers are averaged by the parent's probabilities given the child's other parents,
    without any findings, so that its marginal stays. A Gaussian keeps its mean and variance. A
    local model that cannot hold the average becomes a table; past 1,000 rows it keeps its type,
    and its leak, base or leaves keep the marginal. An equation stays as it is, and is a problem
    for as long as it names the parent.
    """
    if parent not in model.node(child).parents:
        raise StudioError(f"There is no arc from {parent} to {child}.")
    return with_nodes(model, without_parents(Prior(model), model.nodes[child], {parent}))


def set_parents(model: Network, name: str, parents: Sequence[str]) -> Network:
    """Add and remove arcs so that these are a variable's parents.

    Those that stay keep their order, and the new ones follow in the order given.
    """
    node = model.node(name)
    parents = as_names(parents)
    model = with_nodes(model, without_parents(Prior(model), node, set(node.parents) - set(parents)))
    for parent in parents:
        if parent not in node.parents:
            model = add_arc(model, parent, name)
    return model


def reorder_parents(model: Network, name: str, parents: Sequence[str]) -> Network:
    """Put a variable's parents, and its CPD's axes, in this order. The distribution stays."""
    node = model.node(name)
    if sorted(parents) != sorted(node.parents):
        raise StudioError(f"List each parent of {name} once: {', '.join(node.parents)}.")
    order = [node.parents.index(parent) for parent in parents]
    cpd = node.cpd.with_parent_order(order)
    counts = support_table(model, node)
    support = () if counts is None else tuple(counts.transpose(order).ravel().tolist())
    return with_nodes(model, Node(node.variable, tuple(parents), cpd, support))


def support_table(model: Network, node: Node) -> Floats | None:
    """Return a node's support with an axis for each parent, of length 1 for a continuous one."""
    if not node.support:
        return None
    shape = [len(model.variable(parent).states) or 1 for parent in node.parents]
    return np.reshape(node.support, shape) if len(node.support) == math.prod(shape) else None


def set_cpd(model: Network, name: str, cpd: CPD) -> Network:
    """Give a variable another CPD, such as a ``NoisyMaxCPD``.

    The CPD's ``shape`` must be the number of states of each parent, in the order of
    ``model.nodes[name].parents``, and then of the variable.
    """
    node = model.node(name)
    if node.has_potential and not isinstance(cpd, PotentialTable):
        raise StudioError(f"{name} has a potential, which is always a table of weights.")
    cpd = cpd.for_family(node.variable, model.parent_variables(name), model.constants)
    # Another type has other rows, to which the counts of data would not apply.
    support = node.support if type(cpd) is type(node.cpd) else ()
    node = replace(node, cpd=cpd, support=support)
    model.check_node(node)
    return with_nodes(model, node)


def merge_leaves(model: Network, name: str, leaf: int) -> Network:
    """Undo the last split above a tree's leaf, averaging by the tested parent's probabilities."""
    node = model.node(name)
    if not isinstance(node.cpd, TreeCPD) or not 0 <= leaf < len(node.cpd.leaves):
        raise StudioError(f"{name} has no tree with a leaf at position {leaf}.")
    return set_cpd(model, name, node.cpd.merge(leaf, tree_weights(Prior(model), node.parents)))


def set_table(model: Network, name: str, rows: ArrayLike) -> Network:
    """Set a node's numbers. A discrete variable gets a full table, whatever CPD it had.

    ``rows`` has a row for each combination of parent states, the last parent changing fastest; or
    it has an axis for each parent and a last one for the row. A row is:

    - for a discrete variable, a probability (in a potential, a weight) for each state;
    - for a continuous one, (intercept, a slope for each continuous parent, standard deviation);
    - for a utility, one number.

    NaN leaves a cell empty. Faulty rows are accepted here, and listed by ``problems``.
    """
    node = model.node(name)
    shape = node.cpd.shape
    cards = shape[:-1]
    try:
        values = np.array(rows, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise StudioError(
            f"The table of {name} must be rows of numbers, all equally long."
        ) from None
    if node.kind == "decision":
        raise StudioError(f"{name} is a decision, so it has no table.")
    if node.kind == "utility":
        for parent in model.parent_variables(name):
            Utility.check_parent(parent, node.variable)
        if values.size != math.prod(cards) or np.isinf(values).any():
            raise StudioError(f"{name} needs {math.prod(cards):,} finite numbers.")
        return set_cpd(model, name, Utility(values, cards))
    if node.variable.continuous:
        return set_cpd(model, name, GaussianCPD(values, cards))
    table_type = PotentialTable if node.has_potential else TableCPD
    for parent in model.parent_variables(name):
        table_type.check_parent(parent, node.variable)
    if values.size != math.prod(shape) or values.shape[-1] != shape[-1]:
        raise StudioError(f"The table of {name} needs {math.prod(cards):,} × {shape[-1]} numbers.")
    if np.isinf(values).any():
        raise StudioError(f"The table of {name} cannot hold an infinite number.")
    return set_cpd(model, name, table_type(values.reshape(shape)))


def convert_cpd(model: Network, name: str, kind: str) -> Network:
    """Change the type of a discrete variable's CPD.

    ``kind`` is ``table`` or ``tree``, which keep the distribution exactly; or ``deterministic``,
    ``noisy-max``, ``softmax``, ``ordinal`` or ``ranked``, which give the closest fit.
    """
    if kind not in CPD_TYPES:
        raise unknown_name("There is no type of CPD", kind, CPD_TYPES)
    node = model.node(name)
    if node.kind != "chance":
        raise StudioError(f"{name} is a {node.kind}. Make it a chance node first.")
    if node.variable.continuous:
        raise StudioError(f"{name} is continuous, so its distribution is Gaussian or an equation.")
    if type(node.cpd) is CPD_TYPES[kind]:
        return model
    check_table_size(node.cpd.shape, f"The table of {name}, which a conversion goes through,")
    parents = model.parent_variables(name)
    if isinstance(node.cpd, EquationCPD):
        for parent in parents:
            TableCPD.check_parent(parent, node.variable)
        if fault := node.cpd.fault(parents):
            raise StudioError(f"Mend {name} before converting it: {fault.text}.")
    return set_cpd(model, name, CPD_TYPES[kind].nearest(node.discrete_cpd, node.variable, parents))
