"""Findings as they are typed on the command line."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pgmstudio.cli.terminal import tell
from pgmstudio.engine import formats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted, quoted
from pgmstudio.engine.core.numbers import parse_number
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.edits.directions import accept_arcs, settle_arcs
from pgmstudio.engine.model.evidence import (
    Between,
    Do,
    Evidence,
    Finding,
    Likelihood,
    Not,
    checked_finding,
    parse_range,
)
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import Variable

#: It looks ahead, so that both != and the = inside it are matched.
_OPERATOR = re.compile(r"(?=(!=|>=|<=|[=~<>≥≤]))")


class _Reading(NamedTuple):
    """One way to split a typed finding."""

    name: str
    operator: str
    value: str


def add_flags(parser: ArgumentParser, has_own_do: bool) -> None:
    """Give a command the flags for findings, saved evidence and, unless it has it, ``--do``."""
    parser.add_argument(
        "-e",
        "--evidence",
        action="append",
        default=[],
        metavar="VAR=STATE",
        help="a finding; also VAR!=STATE, a range 'VAR>3', 'VAR<=5' or VAR=2..5, or a likelihood "
        "VAR~W1:W2:... in the states' order",
    )
    parser.set_defaults(do=[])
    if not has_own_do:
        parser.add_argument("--do", action="append", metavar="VAR=STATE", help="an intervention")
    parser.add_argument(
        "--arc",
        dest="settled_arcs",
        action="append",
        default=[],
        metavar="CAUSE->EFFECT",
        help="which way an undecided arc of a learned network points",
    )
    parser.add_argument(
        "--as-drawn", action="store_true", help="accept the other undecided arcs as they are drawn"
    )
    saved = parser.add_mutually_exclusive_group()
    saved.add_argument("--case", metavar="NAME", help="start from a case saved in the model")
    saved.add_argument(
        "--entered", action="store_true", help="start from the findings entered when it was saved"
    )
    saved.add_argument(
        "--evidence-file", type=Path, metavar="EVID", help="start from a UAI evidence file"
    )


def with_findings(model: Network, parsed: Namespace) -> Network:
    """Return the model with just the evidence that the flags ask for, and their arcs settled."""
    if parsed.settled_arcs:
        model = settle_arcs(model, [_parse_arc(model, text) for text in parsed.settled_arcs])
    if parsed.as_drawn:
        model = accept_arcs(model)
    typed = _parse_findings(model, parsed.evidence, parsed.do)
    findings = {**_saved_evidence(model, parsed), **typed}
    return edits.set_evidence(model, model.with_table_values(findings))


def _parse_arc(model: Network, text: str) -> tuple[str, str]:
    """Return the ends of a typed arc. A name may hold an arrow, so the model decides the split."""
    readings = [
        (text[: arrow.start()].strip(), text[arrow.end() :].strip())
        for arrow in re.finditer("->|→", text)
    ]
    if not readings:
        raise StudioError(f"An arc is written 'CAUSE->EFFECT', in quotes, not {quoted(text)}.")
    return next((ends for ends in readings if set(ends) <= model.nodes.keys()), readings[0])


def _saved_evidence(model: Network, parsed: Namespace) -> Evidence:
    if parsed.case is not None:
        return model.case(parsed.case)
    if parsed.evidence_file:
        return formats.open_evidence(parsed.evidence_file, model)
    if parsed.entered or model.is_ground:
        return model.evidence
    if model.evidence:
        tell("note", "The findings saved with the model are not used; --entered uses them.")
    return {}


def _parse_findings(
    model: Network, findings: Sequence[str], interventions: Sequence[str]
) -> dict[str, Finding]:
    evidence: dict[str, Finding] = {}
    for text in findings:
        variable, operator, value = _split(model, text)
        has_numbers = variable.continuous or variable.bounds or variable.values
        if operator == "!=":
            _add_finding(evidence, variable, Not(value))
        elif operator == "~":
            _add_finding(evidence, variable, _parse_likelihood(variable, value))
        elif operator != "=":
            _add_finding(evidence, variable, parse_range(variable, operator + value))
        elif ".." in value and has_numbers and value not in variable.states + variable.state_titles:
            _add_finding(evidence, variable, parse_range(variable, value))
        else:
            _add_finding(evidence, variable, value)
    for text in interventions:
        variable, operator, value = _split(model, text)
        if operator != "=":
            raise StudioError(f"An intervention is written VAR=STATE, not {quoted(text)}.")
        _add_finding(evidence, variable, Do(value))
    return evidence


def _add_finding(evidence: dict[str, Finding], variable: Variable, finding: Finding) -> None:
    """Enter a finding. Ranges and states that are ruled out add up; other findings must agree."""
    finding = checked_finding(variable, finding)
    earlier = evidence.get(variable.name, finding)
    if isinstance(earlier, Not) and isinstance(finding, Not):
        finding = checked_finding(variable, Not(*earlier.states, *finding.states))
    elif isinstance(earlier, Between) and isinstance(finding, Between):
        common = Between(max(earlier.low, finding.low), min(earlier.high, finding.high))
        finding = checked_finding(variable, common)
    elif earlier != finding:
        raise StudioError(f"{variable.name} is given two different findings.")
    evidence[variable.name] = finding


def _split(model: Network, text: str) -> tuple[Variable, str, str]:
    """Return the variable, the operator and the value of a typed finding.

    Names and labels may hold operators themselves, so the model decides where to split.
    """
    readings = [
        _Reading(text[: match.start()], match[1], text[match.end(1) :])
        for match in _OPERATOR.finditer(text)
    ]
    if not readings:
        raise StudioError(f"A finding is written VAR=STATE, not {quoted(text)}.")
    readings += [reading._replace(name=reading.name.strip()) for reading in readings]
    with_known_name = [reading for reading in readings if reading.name in model.nodes]
    for name, operator, value in with_known_name:
        if value in model.variable(name).states:
            return model.variable(name), operator, value
    name, operator, value = (with_known_name or readings)[0]
    return model.variable(name), operator, value.strip()


def _parse_likelihood(variable: Variable, text: str) -> Likelihood:
    numbers = [parse_number(part) for part in text.split(":" if ":" in text else ",")]
    weights = [number for number in numbers if number is not None]
    if None in numbers or len(weights) != len(variable.states):
        raise StudioError(
            f"A likelihood on {variable.name} needs {counted(len(variable.states), 'number')}, "
            f"in the order {':'.join(variable.states)}."
        )
    return Likelihood(dict(zip(variable.states, weights, strict=True)))
