"""What other tools' formats, which hold little more than full tables, leave out of a model."""

from collections.abc import Container, Mapping

from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.numbers import parse_number
from pgmstudio.engine.formats.equations.tables import interval_count
from pgmstudio.engine.model.cpds import Decision, EquationCPD, GaussianCPD, TableCPD, Utility
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import Variable


def present_parts(parts: Mapping[str, object]) -> list[str]:
    """Return the descriptions of those parts of a model that are not empty or false."""
    return [description for description, part in parts.items() if part]


def property_losses(model: Network) -> list[str]:
    """List the loss of other tools' properties, if the model or a variable has any."""
    if model.properties or any(variable.properties for variable in model.variables):
        return ["other tools' properties"]
    return []


def _loses_values(variable: Variable, keeps_values: bool) -> bool:
    """Whether the states have numbers that neither the format nor their labels hold."""
    if not variable.values or (keeps_values and variable.complete_values):
        return False
    return variable.values != tuple(map(parse_number, variable.states))


def common_losses(
    model: Network,
    *,
    keeps_titles: bool = False,
    keeps_colours: bool = False,
    keeps_notes: bool = False,
    keeps_groups: bool = False,
    keeps_state_titles: bool = False,
    keeps_values: bool = False,
    keeps_support: bool = False,
    keeps_continuous: bool = False,
    kept_constants: Container[str] = (),
    kept_cpds: Container[str] = (),
) -> list[str]:
    """List the parts of a model that a format of full tables loses.

    ``kept_cpds`` names the variables whose local models the format does hold. A format that
    ``keeps_values`` holds a variable's ``complete_values``.
    """
    variables = model.variables
    diagram = model.diagram
    looks = diagram.looks.values()
    expanded = [
        name
        for name, node in model.nodes.items()
        if not isinstance(node.cpd, TableCPD | GaussianCPD | Decision | Utility | EquationCPD)
        and name not in kept_cpds
    ]
    equations = [
        name
        for name, node in model.nodes.items()
        if isinstance(node.cpd, EquationCPD) and name not in kept_cpds
    ]
    continuous = [
        name
        for name, node in model.nodes.items()
        if node.variable.continuous and node.kind == "chance" and not keeps_continuous
    ]
    fewest = min((interval_count(model, name) for name in continuous), default=0)
    constants = [name for name in model.constants if name not in kept_constants]
    has_sources = any(variable.source for variable in variables)
    has_titles = any(variable.title for variable in variables)
    has_state_titles = any(variable.state_titles for variable in variables)
    has_summaries = any(variable.summaries for variable in variables)
    has_support = any(node.support for node in model.nodes.values())
    has_arc_numbers = any(mark.effect or mark.confidence for mark in diagram.arcs.values())
    lost_values = [variable.name for variable in variables if _loses_values(variable, keeps_values)]
    return present_parts(
        {
            f"the local models of {listing(expanded)} (they become full tables)": expanded,
            f"the equations of {listing(equations)} (they become tables)": equations,
            f"the continuous {listing(continuous)} (cut into intervals, as few as {fewest}, so "
            "answers are approximate)": continuous,
            f"the constants {listing(constants)}": constants,
            "the faults, tests and costs": any(variable.role for variable in variables),
            "the variables' titles": has_titles and not keeps_titles,
            "the states' titles": has_state_titles and not keeps_state_titles,
            f"the numbers behind the states of {listing(lost_values)}": lost_values,
            "the mean, variance and range of the data in each interval": has_summaries,
            "the entered evidence": model.evidence,
            "the record of how it was learned": model.origin,
            "the timeline": model.timeline,
            "the saved cases": model.cases,
            "the watch list": model.watched,
            "the inference options": model.inference,
            "the counts of supporting rows": has_support and not keeps_support,
            "the arcs' strengths, signs and confidence": has_arc_numbers,
            "the notes on the canvas": diagram.notes and not keeps_notes,
            f"the groups {listing(diagram.groups)}": diagram.groups and not keeps_groups,
            "node colours": any(look.colour for look in looks) and not keeps_colours,
            "the compact view of nodes": any(look.compact for look in looks),
            "which nodes are hidden": diagram.hidden,
            "which variable is the target": model.target,
            "how words, letters and items are read from a table": has_sources,
            "the factor-graph view": diagram.view == "factors",
            "the variables' places in a picture": diagram.pixels,
        }
    )
