"""A dynamic network over a fixed number of steps, as an ordinary network."""

from dataclasses import replace

from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.model.causality import Causality, CausalRole, Pair
from pgmstudio.engine.model.diagram import Diagram, Look
from pgmstudio.engine.model.edits.kinds import for_families
from pgmstudio.engine.model.edits.structure import with_renamed_parents
from pgmstudio.engine.model.network import BayesianNetwork, Network, as_network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.temporal.dbn.families import check_discrete

MAX_UNROLLED = 100_000
#: The space on the canvas between one step's rightmost node and the next step's leftmost.
_SLICE_GAP = 230


def unroll(model: Network, steps: int) -> BayesianNetwork:
    """Return the network with a copy of each variable for each step: X at step 3 is ``X[3]``.

    The findings of the model's timeline become evidence.
    """
    check_discrete(as_network(model, "Unrolling"))
    if steps < 1:
        raise StudioError("Unroll at least one step.")
    if steps * len(model.nodes) > MAX_UNROLLED:
        raise TooLargeError(f"An unrolled network has at most {MAX_UNROLLED:,} variables.")
    nodes = {
        name_at(name, step): _node_at(model, name, step)
        for step in range(1, steps + 1)
        for name in model.nodes
    }
    evidence = {
        name_at(name, step): finding
        for step, findings in enumerate(model.timeline[:steps], 1)
        for name, finding in findings.items()
    }
    return BayesianNetwork(
        for_families(nodes, model.constants),
        name=model.name,
        description=model.description,
        diagram=_side_by_side(model, steps),
        evidence=evidence,
        constants=model.constants,
        causality=_causality_at_each_step(model, steps),
    )


def _causality_at_each_step(model: Network, steps: int) -> Causality:
    """Copy the two-headed arcs and what is unobserved. The question names no step, so it goes."""
    roles: dict[str, CausalRole] = {}
    hidden_causes: list[Pair] = []
    for step in range(1, steps + 1) if model.causality else ():
        copy = model.causality.renamed({name: name_at(name, step) for name in model.nodes})
        roles |= dict.fromkeys(copy.named("unobserved"), "unobserved")
        hidden_causes += copy.hidden_causes
    return Causality(roles, tuple(sorted(hidden_causes)))


def name_at(name: str, step: int) -> str:
    """Return the name of a variable's copy at a step, counted from 1."""
    return f"{name}[{step}]"


def _node_at(model: Network, name: str, step: int) -> Node:
    node = model.nodes[name]
    variable = replace(node.variable, name=name_at(name, step))
    parents = tuple(name_at(parent, step) for parent in node.parents)
    transition = model.transitions.get(name)
    if step == 1 or transition is None:
        renamed = with_renamed_parents(node, dict(zip(node.parents, parents, strict=True)))
        return Node(variable, parents, renamed.cpd)
    previous = tuple(name_at(parent, step - 1) for parent in transition.previous)
    return Node(variable, parents + previous, transition.table)


def _side_by_side(model: Network, steps: int) -> Diagram:
    """Return a diagram with a copy of the model's for each step, from left to right."""
    xs = [look.position[0] for look in model.diagram.looks.values() if look.position]
    slice_width = max(xs, default=0) - min(xs, default=0) + _SLICE_GAP
    looks = {}
    for step in range(1, steps + 1):
        for name in model.nodes:
            look = model.diagram.look(name)
            position = look.position
            if position:
                position = (position[0] + (step - 1) * slice_width, position[1])
            looks[name_at(name, step)] = Look(position, look.colour, look.compact)
    return Diagram(looks, groups=model.diagram.groups.repeated(name_at, steps))
