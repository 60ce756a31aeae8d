"""Writing GeNIe's XDSL."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from html import escape

import numpy as np

from pgmstudio.engine.formats.common.declarations import UnsupportedDefinition
from pgmstudio.engine.formats.common.details import set_details_aside
from pgmstudio.engine.formats.common.identifiers import (
    identifier,
    readable_identifier,
    sanitise_names,
)
from pgmstudio.engine.formats.common.writer import (
    join_lines,
    join_numbers,
    require_writable,
    table_of,
)
from pgmstudio.engine.formats.common.xml_writer import (
    XML_DECLARATION,
    character_losses,
    encode_xml,
    text_element,
)
from pgmstudio.engine.formats.equations.exporter import file_names
from pgmstudio.engine.formats.equations.genie import CONSTANT_MARK, STATES_MARK, GenieExporter
from pgmstudio.engine.formats.equations.tables import lacks_table, own_table, with_intervals
from pgmstudio.engine.formats.genie_drawing import drawing_lines
from pgmstudio.engine.formats.losses import common_losses, property_losses
from pgmstudio.engine.layout.placement import with_positions
from pgmstudio.engine.model.cpds import CPD, DeterministicCPD, EquationCPD, GaussianCPD, NoisyMaxCPD
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable, continuous_variable

_MIN_TIME_SLICES = 10


def write(model: Network) -> bytes:
    """Encode a finished Bayesian, decision or dynamic network, laid out if it is not yet."""
    require_writable(
        model, "XDSL", holds_decisions=True, holds_temporal_arcs=True, holds_continuous=True
    )
    real = _with_held_equations(model)
    time_slices = max(len(model.timeline), _MIN_TIME_SLICES)
    details = set_details_aside(
        real, partial(_holds_numbers, real), holds_state_titles=True, support="recorded"
    )
    renamed = sanitise_names(details.model, readable_identifier, readable_identifier)
    model = with_positions(_with_constant_nodes(renamed.model))
    lines = [
        XML_DECLARATION,
        f'<smile version="1.0" id="{identifier(model.name or "Untitled")}" numsamples="10000">',
        "<nodes>",
    ]
    for name, value in renamed.model.constants.items():
        lines += _equation_lines(model.nodes[name], repr(value), [], CONSTANT_MARK)
    names = file_names(real, renamed.model)
    real_names = {new: name for name, new in names.items()}
    for name in renamed.model.order:
        node = model.nodes[name]
        if isinstance(node.cpd, EquationCPD):
            text = GenieExporter(real, real_names[name], renamed.model, names).text()
            constants = [names[constant] for constant in node.cpd.constants]
            mark = STATES_MARK if node.variable.states else ""
            lines += _equation_lines(node, text, constants, mark)
        elif isinstance(node.cpd, GaussianCPD):
            text = GenieExporter(renamed.model, name, renamed.model, {}).text()
            lines += _equation_lines(node, text, [], "")
        else:
            lines += _node_lines(model, node)
    lines.append("</nodes>")
    if model.is_temporal:
        lines += _transition_lines(model, time_slices)
    lines += ["<extensions>", *drawing_lines(model), "</extensions>", "</smile>"]
    lines += [*renamed.comment_lines("<!--", " -->"), *details.comment_lines("<!--", " -->")]
    return encode_xml(join_lines(lines))


def _obstacle(model: Network) -> str:
    """Return why the continuous variables cannot be written as equations, if they cannot."""
    for name, node in model.nodes.items():
        if not lacks_table(model, name) or isinstance(node.cpd, GaussianCPD):
            continue
        if node.kind != "chance":
            return f"the {node.kind} {name} has a continuous parent"
        if 1 in node.cpd.shape:
            return f"the family of {name} has a variable with one state"
        try:
            if isinstance(node.cpd, EquationCPD):
                GenieExporter(model, name, model, {}).text()
        except UnsupportedDefinition as reason:
            return f"that of {name} {reason}"
    return ""


def _with_held_equations(model: Network) -> Network:
    """Return the network with a table for each equation that has one, or else for them all."""
    if _obstacle(model):
        return with_intervals(model)
    nodes = {
        name: replace(node, cpd=own_table(model, name))
        for name, node in model.nodes.items()
        if isinstance(node.cpd, EquationCPD) and not lacks_table(model, name)
    }
    return replace(model, nodes={**model.nodes, **nodes}, constants=_held_constants(model))


def _held_constants(model: Network) -> dict[str, float]:
    """Return the constants of the equations that are written. Others would act on nothing."""
    used: set[str] = set()
    for name, node in model.nodes.items():
        if isinstance(node.cpd, EquationCPD) and lacks_table(model, name):
            used.update(node.cpd.constants)
    return {name: value for name, value in model.constants.items() if name in used}


def _with_constant_nodes(model: Network) -> Network:
    """GeNIe's constants are equation nodes, which need places in the drawing."""
    nodes = dict(model.nodes)
    for name in model.constants:
        nodes[name] = Node(continuous_variable(name), (), GaussianCPD.standard([]))
    return replace(model, nodes=nodes)


def _equation_lines(node: Node, text: str, constants: list[str], mark: str) -> Iterator[str]:
    """A node with states gives their position, and has an interval around each position."""
    name = node.variable.name
    states = node.variable.states
    yield f'<equation id="{name}">'
    if parents := [*node.parents, *constants]:
        yield "\t" + text_element("parents", " ".join(parents))
    limits = f' lower="-0.5" upper="{len(states) - 0.5}"' if states else ""
    yield f"\t<definition{limits}>{name}={escape(text, quote=False)}</definition>"
    if states:
        yield "\t<discretization>"
        for position, state in enumerate(states):
            yield f'\t\t<interval label="{state}" upper="{position + 0.5}" />'
        yield "\t</discretization>"
    if mark:
        yield f'\t<property id="{mark}">true</property>'
    yield "</equation>"


def _holds_numbers(model: Network, variable: Variable) -> bool:
    """GeNIe's bounds must rise. In an equation, numbers could be taken for positions."""
    family = [model.nodes[name] for name in (variable.name, *model.children[variable.name])]
    if any(isinstance(node.cpd, EquationCPD | GaussianCPD) for node in family):
        return False
    return bool(variable.complete_values or variable.bounds) and not variable.descends


def _node_lines(model: Network, node: Node) -> Iterator[str]:
    tag, definition = _definition(node)
    zone = ' dynamic="plate"' if model.is_temporal else ""
    yield f'<{tag} id="{node.variable.name}"{zone}>'
    variable = node.variable
    for state, title in zip(variable.states, variable.shown_states, strict=True):
        label = "" if title == state else f' label="{escape(title)}"'
        yield f'\t<state id="{state}"{label} />'
    if numbers := variable.bounds or variable.values:
        part = "intervals" if variable.bounds else "pointvalues"
        yield "\t" + text_element(part, " ".join(map(repr, numbers)))
    if node.parents:
        yield "\t" + text_element("parents", " ".join(node.parents))
    for part, text in definition.items():
        yield "\t" + text_element(part, text)
    yield f"</{tag}>"


def _definition(node: Node) -> tuple[str, dict[str, str]]:
    """Return the tag of a node's element, and the text of each child that defines its CPD."""
    cpd = node.cpd
    if node.kind == "decision":
        return "decision", {}
    if node.kind == "utility":
        return "utility", {"utilities": join_numbers(table_of(node))}
    if isinstance(cpd, DeterministicCPD):
        states = [node.variable.states[outcome] for outcome in cpd.outcomes.ravel().tolist()]
        return "deterministic", {"resultingstates": " ".join(states)}
    if isinstance(cpd, NoisyMaxCPD) and (orders := _strength_orders(cpd)):
        effects = [rows[order] for rows, order in zip(cpd.effects, orders, strict=True)]
        strengths = " ".join(str(state) for order in orders for state in order)
        parameters = join_numbers(np.vstack([*effects, cpd.base]))
        return "noisymax", {"strengths": strengths, "parameters": parameters}
    return "cpt", {"probabilities": join_numbers(table_of(node))}


def _strength_orders(cpd: CPD) -> list[list[int]]:
    """Return each parent's states with one that has no effect last, as GeNIe's noisy-MAX needs.

    It also needs the child's strongest state first. The list is empty if the CPD does not fit.
    """
    if not isinstance(cpd, NoisyMaxCPD) or cpd.ranking != tuple(reversed(range(cpd.shape[-1]))):
        return []
    if cpd.shape[-1] == 1:
        return []
    orders = []
    for rows in cpd.effects:
        without_effect = np.flatnonzero(rows[:, -1] == 1).tolist()
        if not without_effect:
            return []
        last = without_effect[-1]
        orders.append([*(state for state in range(len(rows)) if state != last), last])
    return orders


def _transition_lines(model: Network, time_slices: int) -> Iterator[str]:
    yield f'<dynamic numslices="{time_slices}">'
    for name, transition in model.transitions.items():
        parents = text_element("parents", " ".join(transition.previous))
        probabilities = text_element("probabilities", join_numbers(transition.table.table()))
        yield f'<cpt id="{name}" order="1">{parents}{probabilities}</cpt>'
    yield "</dynamic>"


def losses(model: Network) -> list[str]:
    """List the parts of a model that XDSL cannot hold."""
    kept_cpds = {
        name
        for name, node in model.nodes.items()
        if isinstance(node.cpd, DeterministicCPD) or _strength_orders(node.cpd)
    }
    obstacle = _obstacle(model)
    equations = [] if obstacle else [name for name in model.nodes if lacks_table(model, name)]
    lost = common_losses(
        model,
        keeps_titles=True,
        keeps_colours=True,
        keeps_notes=True,
        keeps_groups=True,
        keeps_state_titles=not any(model.variable(name).state_titles for name in equations),
        keeps_values=True,
        keeps_support=True,
        keeps_continuous=not obstacle,
        kept_constants=() if obstacle else _held_constants(model),
        kept_cpds={*kept_cpds, *equations},
    )
    if obstacle:
        lost.append(f"any of the equations, because {obstacle}")
    if not all(group.folded for group in model.diagram.groups.values()):
        lost.append("which groups are unfolded")
    texts = [note.text for note in model.diagram.notes]
    texts += [group.description for group in model.diagram.groups.values()]
    lost += character_losses(model, texts)
    return lost + property_losses(model)
