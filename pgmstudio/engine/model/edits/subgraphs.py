"""Copying some variables out of one model and into another."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pgmstudio.engine.model.causality import Causality, CausalRole
from pgmstudio.engine.model.cpds import EquationCPD
from pgmstudio.engine.model.diagram import Diagram
from pgmstudio.engine.model.edits.averaging import marginal_node, without_given, without_parents
from pgmstudio.engine.model.edits.kinds import rebuild
from pgmstudio.engine.model.edits.prior import Prior
from pgmstudio.engine.model.edits.structure import (
    free_name,
    remove_variables,
    with_renamed_parents,
)
from pgmstudio.engine.model.groups import Groups
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import Variable


def extract(model: Network, names: Sequence[str]) -> Network:
    """Return a network of these variables, with their CPDs, constants, looks and potentials.

    A parent that is not among ``names`` comes too, with its marginal and no parents, so that
    the CPDs stay whole. A group comes if all its variables do. Findings and cases are left
    behind. :func:`insert` pastes the result.
    """
    nodes = {name: model.node(name) for name in names}
    chosen = set(names)
    potentials = [potential for key, potential in model.potentials.items() if key <= chosen]
    transitions = {name: table for name, table in model.transitions.items() if name in chosen}
    parents = [parent for node in nodes.values() for parent in node.parents]
    parents += [parent for transition in transitions.values() for parent in transition.previous]
    prior = Prior(model)
    for parent in parents:
        if parent not in nodes:
            nodes[parent] = marginal_node(prior, parent)
    diagram = Diagram({name: model.diagram.look(name) for name in names})
    diagram = replace(diagram, groups=_copied_groups(model, {name: name for name in names}))
    empty = type(model)(
        diagram=diagram,
        constants=_constants_of(model, names),
        causality=model.causality.renamed({name: name for name in names}),
    )
    part = rebuild(empty, nodes, potentials, transitions)
    undecided = set(model.diagram.undecided)
    return replace(part, diagram=part.diagram.with_undecided(part.arcs, undecided))


def insert(model: Network, source: Network, names: Sequence[str]) -> tuple[Network, list[str]]:
    """Copy these variables of ``source`` into ``model``. Return the network and the copies' names.

    A name that is taken gets a number. A parent that is not copied stays a parent if the model has
    a variable of that name with the same states; otherwise its arc is removed. The constants of
    the equations come too. One is shared if the model has it with the same value, and otherwise it
    gets a number if its name is taken.
    """
    constants = _constants_of(source, names)
    new_names = _names_for_copies(model, source, names)
    constant_names = _names_for_constants(model, source, constants, new_names.values())
    added = {constant_names[name]: value for name, value in constants.items()}
    model = replace(model, constants={**model.constants, **added})
    unavailable = {
        variable.name
        for variable in source.variables
        if variable.name not in new_names and not _has_match(model, variable)
    }

    nodes = dict(model.nodes)
    looks = dict(model.diagram.looks)
    prior = Prior(source)
    for name, new_name in new_names.items():
        node = without_parents(prior, source.node(name), unavailable)
        node = with_renamed_parents(node, new_names)
        if isinstance(node.cpd, EquationCPD):
            for constant, new_constant in constant_names.items():
                node = replace(node, cpd=node.cpd.with_renamed_parent(constant, new_constant))
        nodes[new_name] = replace(node, variable=replace(node.variable, name=new_name))
        looks[new_name] = source.diagram.look(name)

    potentials = list(model.potentials.values())
    for variables, potential in source.potentials.items():
        if variables <= new_names.keys():
            lost = [parent for parent in potential.given if parent in unavailable]
            potentials.append(without_given(prior, potential, lost).renamed(new_names))

    transitions = dict(model.transitions)
    later = remove_variables(source, unavailable).transitions if source.transitions else {}
    for name, transition in later.items():
        if name in new_names:
            transitions[new_names[name]] = transition.renamed(new_names)

    model = rebuild(model, nodes, potentials, transitions)
    groups = _joined_groups(model.diagram.groups, _copied_groups(source, new_names))
    diagram = replace(model.diagram, looks=looks, groups=groups)
    copied = {
        (new_names.get(parent, parent), new_names[child])
        for parent, child in source.diagram.undecided
        if child in new_names
    }
    if copied:
        diagram = diagram.with_undecided(model.arcs, copied.union(diagram.undecided))
    causality = _with_copies(model.causality, source.causality.renamed(new_names))
    return replace(model, diagram=diagram, causality=causality), list(new_names.values())


def _copied_groups(source: Network, new_names: Mapping[str, str]) -> Groups:
    """Return the groups whose variables are all copied, with the copies as their members."""
    groups = source.diagram.groups
    whole = [name for name in groups if all(part in new_names for part in groups.variables(name))]
    return groups.with_members(new_names).renamed({name: name for name in whole})


def _joined_groups(groups: Groups, copied: Groups) -> Groups:
    taken = {*groups, *copied}
    new_names = {}
    for name in copied:
        new_names[name] = free_name(taken, name) if name in groups else name
        taken.add(new_names[name])
    return Groups({**groups, **copied.renamed(new_names)})


def _with_copies(causality: Causality, copied: Causality) -> Causality:
    """Add what is known of the copies. The question that was asked about them stays behind."""
    unobserved: dict[str, CausalRole] = dict.fromkeys(copied.named("unobserved"), "unobserved")
    return Causality(
        {**causality.roles, **unobserved},
        tuple(sorted([*causality.hidden_causes, *copied.hidden_causes])),
        {**causality.marks, **copied.marks},
    )


def _constants_of(model: Network, names: Sequence[str]) -> dict[str, float]:
    """Return the constants that these variables' equations use."""
    cpds = [model.node(name).cpd for name in names]
    used = {name for cpd in cpds if isinstance(cpd, EquationCPD) for name in cpd.constants}
    return {name: value for name, value in model.constants.items() if name in used}


def _names_for_constants(
    model: Network, source: Network, constants: Mapping[str, float], copies: Iterable[str]
) -> dict[str, str]:
    new_names = {}
    taken = {*model.nodes, *source.nodes, *source.constants, *copies}
    for name, value in constants.items():
        new_name = name
        if name in model.nodes or model.constants.get(name, value) != value:
            # The constant that an earlier paste added serves again.
            others = {other for other, number in model.constants.items() if number != value}
            new_name = free_name(taken | others, name)
        new_names[name] = new_name
        taken.add(new_name)
    return new_names


def _names_for_copies(model: Network, source: Network, names: Sequence[str]) -> dict[str, str]:
    in_use = {*model.nodes, *model.constants}
    # A copy must not take a name that stands for something else in an equation.
    taken = {*in_use, *names, *source.constants}
    taken.update(parent for name in names for parent in source.node(name).parents)
    new_names = {}
    for name in names:
        new_names[name] = free_name(taken, name) if name in in_use else name
        taken.add(new_names[name])
    return new_names


def _has_match(model: Network, variable: Variable) -> bool:
    node = model.nodes.get(variable.name)
    return node is not None and node.kind != "utility" and node.variable.states == variable.states
