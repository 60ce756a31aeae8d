"""What a model's graph states, and whether that holds."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Annotated, Any

from pgmstudio.engine.analysis import imaps, independence
from pgmstudio.engine.analysis.independence import Separation, Statement
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.options import Options, option
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.inference.compiled import CompiledModel, Names
from pgmstudio.engine.layout.projection import names_only, project
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.diagram import ArcMark
from pgmstudio.engine.model.evidence import Do, Evidence
from pgmstudio.engine.model.network import Network, as_network
from pgmstudio.engine.model.problems import require_one_step
from pgmstudio.engine.model.undecided import find_doubts
from pgmstudio.engine.model.variable import as_names
from pgmstudio.methods.answer_formatting import describe_joint
from pgmstudio.methods.method import (
    Argument,
    CommandLine,
    MenuEntry,
    Method,
    OtherTable,
    PythonFunction,
)
from pgmstudio.methods.name_parsing import parse_variable_lists, parse_variables
from pgmstudio.methods.results import (
    Block,
    Cell,
    GraphBlock,
    NoteBlock,
    Result,
    TableBlock,
    warning_blocks,
)

#: The joint table is shown for a model within these limits.
_MAX_JOINT_ROWS = 4096
_MAX_JOINT_VARIABLES = 32
_MAX_LISTED_VARIABLES = 2000
_MAX_LISTED_IN_BLANKET = 30
_MAX_FORMULA_LENGTH = 1500
#: A count from here on is shown as a power of ten.
_HUGE_COUNT = 10**18
#: A count from here on is near the limits of a float, so the JSON leaves it out.
_MAX_JSON_COUNT = 10**300


def decided_separation(
    model: Network, x: Names, y: Names, given: Names | None, evidence: Evidence
) -> Separation:
    """Test for separation, unless the arcs that an intervention cuts are undecided."""
    x = as_names(x)
    y = as_names(y)
    separation = independence.separation(model, x, y, given, evidence)
    sides = [*x, *y]
    # Only the kind of each finding matters here, and those on either side do not count.
    findings = {**dict.fromkeys(separation.given, ""), **evidence}
    for name in sides:
        if not isinstance(findings.get(name), Do):
            findings.pop(name, None)
    find_doubts(model, findings).refuse(sides)
    return separation


def separation_text(statement: Statement, separation: Separation) -> str:
    """Return a sentence that says whether the graph separates the statement's two sides."""
    sides = f"{listing(statement.x)} and {listing(statement.y)}"
    given = f" given {listing(separation.given)}" if separation.given else ""
    if separation.independent:
        return f"{sides} are independent{given}: every trail is blocked."
    return f"{sides} are not separated{given}, so they may depend on each other."


def _separate(
    model: Network,
    options: Options,
    monitor: Monitor,
    x: str | Iterable[str],
    y: str | Iterable[str],
    given: str | Iterable[str] | None,
) -> Separation:
    return decided_separation(model, x, y, given, model.evidence)


def _parse_side(text: str, model: Network) -> tuple[str, ...]:
    return tuple(parse_variables(model, text))


def _describe_separation(separation: Separation, x: tuple[str, ...], y: tuple[str, ...]) -> Result:
    statement = Statement(x, y, separation.given)
    blocks: list[Block] = [NoteBlock(separation_text(statement, separation))]
    if separation.trails:
        rows = [(str(trail), ", ".join(trail.colliders)) for trail in separation.trails]
        blocks.append(TableBlock("The shortest active trails", ("Trail", "Colliders"), rows))
    summary = {
        "independent": separation.independent,
        "given": separation.given,
        "trails": [{**asdict(trail), "colliders": trail.colliders} for trail in separation.trails],
    }
    return Result(blocks, summary)


def _structure(model: Network, options: Options, monitor: Monitor) -> Result:
    require_one_step(model, "be read for independence")
    joint_parameters = independence.joint_parameters(model)
    parts = [
        _describe_factorisation(model, joint_parameters),
        _describe_local_structure(model, monitor),
        _describe_equivalence_class(model),
    ]
    is_small = joint_parameters and joint_parameters < _MAX_JOINT_ROWS
    if is_small and len(model.nodes) <= _MAX_JOINT_VARIABLES and not model.problems:
        joint = describe_joint(CompiledModel(model).joint(list(model.nodes), monitor=monitor))
        parts.append(Result(joint.of_kind(TableBlock), {"joint": joint.summary["joint"]}))
    blocks: list[Block] = []
    summary: dict[str, Any] = {}
    for part in parts:
        blocks += part.blocks
        summary |= part.summary
    if len(model.nodes) > _MAX_LISTED_VARIABLES:
        blocks += warning_blocks(
            [f"Only the first {_MAX_LISTED_VARIABLES:,} variables are listed."]
        )
    return Result(blocks, summary)


def _describe_factorisation(model: Network, joint_parameters: int | None) -> Result:
    """Return the product of the model's factors, and how many parameters that saves."""
    formula = independence.factorisation(model)
    text = counted(model.parameters, "free parameter")
    if joint_parameters is not None:
        text += f", against {_count_text(joint_parameters)} for the full joint"
    shown_formula = formula
    if len(formula) > _MAX_FORMULA_LENGTH:
        shown_formula = f"{formula[:_MAX_FORMULA_LENGTH]} …"
    fits_json = joint_parameters is not None and joint_parameters < _MAX_JSON_COUNT
    summary = {
        "parameters": model.parameters,
        "joint_parameters": joint_parameters if fits_json else None,
        "factorisation": formula,
    }
    return Result([NoteBlock(f"{text}."), NoteBlock(f"P = {shown_formula}")], summary)


def _count_text(count: int) -> str:
    return f"{count:,}" if count < _HUGE_COUNT else f"about 10^{math.log10(count):.0f}"


def _describe_local_structure(model: Network, monitor: Monitor) -> Result:
    """Return each variable's Markov blanket and local Markov statement."""
    blankets = {}
    statements = {}
    rows = []
    for name in list(model.nodes)[:_MAX_LISTED_VARIABLES]:
        monitor.check()
        blanket = independence.markov_blanket(model, name)
        statement = independence.local_statement(model, name)
        blankets[name] = blanket
        statements[name] = asdict(statement)
        rows.append((name, listing(blanket, _MAX_LISTED_IN_BLANKET, last=""), str(statement)))
    table = TableBlock("Variables", ("Variable", "Markov blanket", "Local Markov statement"), rows)
    return Result([table], {"markov_blankets": blankets, "local_statements": statements})


def _describe_equivalence_class(model: Network) -> Result:
    """Return which arcs have the same direction in every graph with the same independences."""
    compelled = set(independence.compelled_arcs(model))
    blocks: list[Block] = []
    if model.arcs:
        rows = [(*arc, "yes" if arc in compelled else "no") for arc in model.arcs]
        blocks.append(TableBlock("Arcs", ("From", "To", "Direction is compelled"), rows))
    if model.arcs and not model.potentials:
        marks = {arc: ArcMark("" if arc in compelled else "undecided") for arc in model.arcs}
        legend = "A dashed arc points the other way in some graph with the same independences."
        blocks.append(GraphBlock("Equivalence class", names_only(project(model)), marks, legend))
    return Result(blocks, {"compelled_arcs": sorted(compelled)})


class ImapOptions(Options, frozen=True, kw_only=True):
    """How strictly the statements are tested against a table of cases."""

    q: Annotated[
        float, option("False discovery rate", "For tests against cases.", main=True, ge=0, le=1)
    ] = 0.05


def _imap(
    model: Network, data: Table | None, other: Model | None, options: ImapOptions, monitor: Monitor
) -> imaps.IMapCheck:
    if data is not None and other is None:
        return imaps.against_table(model, data, options.q, monitor)
    if other is not None and data is None:
        return imaps.against_model(model, as_network(other, "An I-map check"), monitor)
    raise StudioError("Give either a table, as the data, or another model.")


def _describe_imap(check: imaps.IMapCheck) -> Result:
    checked = counted(check.statements, "statement")
    if check.violations:
        text = f"The graph is not an I-map: {len(check.violations):,} of {checked} violated."
    elif check.exact:
        text = f"The graph is an I-map: none of {checked} is violated."
    else:
        text = f"No violation was found in {checked}, which does not prove that there is none."
    blocks = [NoteBlock(text), violation_table(check), *warning_blocks(check.notes)]
    return Result(blocks, {"imap": check.holds, **asdict(check)})


def violation_table(check: imaps.IMapCheck) -> TableBlock:
    # Only a check against cases runs statistical tests.
    has_p_values = any(violation.q is not None for violation in check.violations)
    header = ["Statement", "Bits shared", "Strength"]
    if has_p_values:
        header.append("Adjusted p")
    rows = []
    for violation in check.violations:
        row: list[Cell] = [str(violation.statement), violation.bits, violation.strength]
        if has_p_values:
            row.append(violation.q)
        rows.append(row)
    return TableBlock("Violations", header, rows, bars=[1])


STRUCTURE = Method(
    command="structure",
    title="What the graph says",
    verb="Show",
    summary=(
        "List a model's factorisation, Markov blankets, local statements and equivalence class."
    ),
    needs=("model",),
    options=Options,
    compute=_structure,
    menu=MenuEntry("Analyse › Explain", "graph"),
    python=None,
)
IMAP = Method(
    command="imap",
    title="Check as an I-map",
    verb="Check",
    summary="Check the graph's independences against cases, a joint table or another model.",
    needs=("model",),
    options=ImapOptions,
    compute=_imap,
    describe=_describe_imap,
    others=(
        OtherTable("data", "cases, or of a joint distribution"),
        OtherTable("other", "", is_model=True),
    ),
    menu=MenuEntry("Analyse › Explain", "graph"),
    python=None,
)
_SIDE = "a variable, or several joined by commas"
_PYTHON_SIDE = "a variable, or a list of them"
INDEPENDENT = Method(
    command="independent",
    title="Independence",
    verb="Show",
    summary="Say whether the graph separates X from Y, and if not, how.",
    needs=("model",),
    arguments=(
        Argument("x", (), "X", _SIDE, python_help=_PYTHON_SIDE, required=True, parse=_parse_side),
        Argument("y", (), "Y", _SIDE, python_help=_PYTHON_SIDE, required=True, parse=_parse_side),
        Argument(
            "given",
            ("--given",),
            "Z",
            "may be repeated",
            python_help="the variables that are given, besides the evidence",
            repeats=True,
            several=True,
            parse=parse_variable_lists,
        ),
    ),
    options=Options,
    compute=_separate,
    describe=_describe_separation,
    evidence=True,
    command_line=CommandLine(redirects=True),
    menu=None,
    python=PythonFunction(
        "analysis.separation",
        "whether they are ``independent``, and otherwise the shortest active ``trails``",
        without=("monitor",),
    ),
)
