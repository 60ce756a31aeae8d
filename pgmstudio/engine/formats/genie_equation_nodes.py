"""Reading GeNIe's ``<equation>`` nodes, and the tables that depend on their intervals."""

import math
from functools import partial

from pgmstudio.engine.core.numbers import parse_number
from pgmstudio.engine.formats.common.builder import NetworkBuilder
from pgmstudio.engine.formats.common.declarations import (
    EquationFactory,
    NodeDeclaration,
    UnsupportedDefinition,
)
from pgmstudio.engine.formats.common.numbers import parse_numbers
from pgmstudio.engine.formats.common.xml_reader import Element
from pgmstudio.engine.formats.equations.gaussians import gaussian_if_linear
from pgmstudio.engine.formats.equations.genie import (
    CONSTANT_MARK,
    STATES_MARK,
    as_labels,
    read_expression,
)
from pgmstudio.engine.formats.equations.rewriting import bound_equation
from pgmstudio.engine.model.bounds import interval_labels
from pgmstudio.engine.model.cpds import CPD
from pgmstudio.engine.model.edits import free_name
from pgmstudio.engine.model.equations.syntax import Name
from pgmstudio.engine.model.variable import Variable

#: How far below an equation node its intervals are drawn.
_INTERVALS_OFFSET = 70


def equation_factory(builder: NetworkBuilder, element: Element) -> EquationFactory:
    """Return the factory for an ``<equation>``."""
    return EquationFactory(partial(_build_equation, builder, element.find("definition").text))


def _build_equation(
    builder: NetworkBuilder, definition: str, variable: Variable, parents: list[Variable]
) -> CPD:
    left_side, _, right_side = definition.partition("=")
    if left_side.strip() != variable.name:
        raise UnsupportedDefinition("is not solved for its node")
    tree = read_expression(right_side, parents)
    if variable.states:
        tree = as_labels(tree, variable)
    cpd = bound_equation(tree, variable, parents, builder.constants)
    if "choose" in right_side.lower() and any(parent.state_numbers for parent in parents):
        builder.report_note(
            "In the equations of {}, Choose goes by the position of a state, and not by the number "
            "behind it.",
            variable.name,
        )
    return cpd if cpd.constants else gaussian_if_linear(cpd)


def resolve_equation_nodes(builder: NetworkBuilder, elements: list[Element]) -> None:
    """Restore the constants and states that we marked, and add the intervals that tables need."""
    equations = {element.get("id"): element for element in elements if element.tag == "equation"}
    for name, element in equations.items():
        _apply_marks(builder, builder.nodes[name], element)
    intervals: dict[str, str] = {}
    for name, node in list(builder.nodes.items()):
        node.parents = [parent for parent in node.parents if parent not in builder.constants]
        if name in equations or node.kind == "decision":
            continue
        for parent in node.parents:
            is_cut = parent in equations and _intervals(equations[parent])
            if is_cut and builder.nodes[parent].kind == "continuous" and parent not in intervals:
                intervals[parent] = _add_intervals(builder, equations[parent])
        node.parents = [intervals.get(parent, parent) for parent in node.parents]
    for name, element in equations.items():
        if name not in builder.nodes or builder.nodes[name].states:
            continue
        limits = map(element.find("definition").get, ("lower", "upper"))
        if any(limit and "inf" not in limit for limit in limits):
            builder.report_loss("the range of {}", name)
        if _intervals(element) and name not in intervals:
            builder.report_loss("the discretization of {}", name)


def _intervals(element: Element) -> list[Element]:
    return element.find("discretization").find_all("interval")


def _apply_marks(builder: NetworkBuilder, node: NodeDeclaration, element: Element) -> None:
    marks = {child.get("id") for child in element.find_all("property")}
    value = parse_number(element.find("definition").text.partition("=")[2])
    if CONSTANT_MARK in marks and value is not None:
        builder.constants[node.name] = value
        del builder.nodes[node.name]
    elif STATES_MARK in marks and _intervals(element):
        node.kind = "chance"
        node.states = [interval.get("label") for interval in _intervals(element)]
        node.properties = [text for text in node.properties if not text.startswith(STATES_MARK)]


def _add_intervals(builder: NetworkBuilder, element: Element) -> str:
    """Add a node that says which of its intervals an equation node is in, and return its name."""
    source = builder.nodes[element.get("id")]
    with builder.errors_at(source.place):
        cuts = parse_numbers([interval.get("upper") for interval in _intervals(element)[:-1]])
    bounds = [-math.inf, *cuts.tolist(), math.inf]
    labels = [interval.get("label") for interval in _intervals(element)]
    name = free_name(builder.nodes, f"{source.name}_interval")
    position = source.position and (source.position[0], source.position[1] + _INTERVALS_OFFSET)
    builder.add(
        NodeDeclaration(
            name,
            source.place,
            states=labels if all(labels) else interval_labels(bounds),
            parents=[source.name],
            group=source.group,
            make_cpd=EquationFactory(_build_interval),
            bounds=bounds,
            position=position,
        )
    )
    builder.report_note("The nodes {} were added, for the tables that depend on intervals.", name)
    return name


def _build_interval(variable: Variable, parents: list[Variable]) -> CPD:
    return bound_equation(Name(parents[0].name), variable, parents, {})
