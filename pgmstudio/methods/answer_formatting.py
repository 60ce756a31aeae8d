"""Turning the answers of inference into text, tables and JSON. Nothing here runs inference."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np

from pgmstudio.engine.core.formatting import listing, number_text, probability_from_log
from pgmstudio.engine.inference.answer import Answer, Density, Explanations, Joint, Provenance
from pgmstudio.engine.model.evidence import Evidence, describe
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import Variable
from pgmstudio.methods.number_figures import (
    USUAL_READING,
    Reading,
    curve_table,
    densities_of,
    exceedance_block,
)
from pgmstudio.methods.results import Block, Cell, NoteBlock, Result, TableBlock, warning_blocks

#: What a table lists for a continuous variable, in place of states.
MOMENTS = ("mean", "deviation")

_MAX_LISTED_FINDINGS = 20
_DIAGNOSTIC_TEMPLATES = {
    "samples": "{:,} samples",
    "chains": "{} chains",
    "effective_sample_size": "effective sample size {:,.0f}",
    "effective_samples": "effective sample size {:,.0f}",
    "r_hat": "R-hat {:.3f}",
    "iterations": "iterations: {:,}",
    "largest_change": "last change {:.1e}",
    "error": "estimated error of a probability {:.1g}",
}


def finding_texts(evidence: Evidence) -> list[str]:
    """Return each finding in words, such as ``Rain = yes``."""
    return [describe(name, finding) for name, finding in evidence.items()]


def with_evidence_note(model: Network, result: Result) -> Result:
    """Return the result with a first note that lists the model's findings."""
    findings = listing(finding_texts(model.evidence), _MAX_LISTED_FINDINGS)
    return Result([NoteBlock(f"Evidence: {findings or 'none'}"), *result.blocks], result.summary)


def exactness_text(provenance: Provenance) -> str:
    """Return ``Exact (junction tree)``, or the like for an approximation."""
    quality = "Exact" if provenance.exact else "Approximate"
    if not provenance.converged:
        quality += ", not converged"
    return f"{quality} ({provenance.method.replace('-', ' ')})"


def caveat_text(provenance: Provenance) -> str:
    """Return the caveat for an answer's table, which is empty if the answer is exact."""
    return "" if provenance.exact else exactness_text(provenance)


def diagnostics_text(provenance: Provenance) -> str:
    """Return the figures of an approximate method, such as ``500 samples, R-hat 1.002``."""
    return ", ".join(
        template.format(provenance.diagnostics[key])
        for key, template in _DIAGNOSTIC_TEMPLATES.items()
        if key in provenance.diagnostics
    )


def log_z_text(answer: Answer) -> str:
    """Return the log partition function as an equation, or nothing if the answer has none."""
    if answer.log_z is None:
        return ""
    subject = "log Z" if answer.log_evidence == 0 else "log Z(evidence)"
    sign = "=" if answer.exact else "≈"
    digits = 4 if answer.exact else 2
    # Adding zero turns -0.0 into 0.0.
    value = round(answer.log_z, digits) + 0.0
    return f"{subject} {sign} {value:,.{digits}f}"


def utility_text(answer: Answer, digits: int = 10) -> str:
    """Return a sentence with the expected utility, or nothing if the answer has none."""
    if answer.expected_utility is None:
        return ""
    assert answer.expected_utility is not None
    utility = number_text(answer.expected_utility, digits)
    return f"Under the best policies the expected utility is {utility}."


def marginal_values(answer: Answer) -> dict[str, Mapping[str, float]]:
    """Return each variable's probabilities by state, or its :data:`MOMENTS` if it is continuous."""
    return {**answer.posteriors, **_moments(answer)}


def _moments(answer: Answer) -> dict[str, dict[str, float]]:
    return {
        name: dict(zip(MOMENTS, (density.mean, density.deviation), strict=True))
        for name, density in answer.densities.items()
    }


def interval_moments(variable: Variable, posterior: Mapping[str, float]) -> dict[str, float]:
    """Return the :data:`MOMENTS` of a variable with summaries, given a posterior of its states."""
    if not variable.summaries or tuple(posterior) != variable.states:
        return {}
    moments = variable.mean_and_deviation(np.array(list(posterior.values())))
    return dict(zip(MOMENTS, moments.tolist(), strict=True))


def posterior_table(answer: Answer) -> TableBlock:
    """Return a row for each state or moment, with its standard error if it was sampled."""
    errors = answer.standard_errors
    header = ["Variable", "State", "Value" if answer.densities else "Probability"]
    if errors:
        header.append("Standard error")
    rows = []
    for name, values in marginal_values(answer).items():
        for state, value in values.items():
            row: list[Cell] = [name, state, value]
            if errors:
                row.append(errors.get(name, {}).get(state))
            rows.append(row)
    return TableBlock("", header, rows, caveat=caveat_text(answer))


def option_table(utilities: Mapping[str, Mapping[str, float]]) -> TableBlock:
    """Return a table of expected utilities, which are given by decision and then by option."""
    rows = [
        (decision, option, utility)
        for decision, by_option in utilities.items()
        for option, utility in by_option.items()
    ]
    header = ("Decision", "Option, taken whatever is seen", "Expected utility")
    return TableBlock("Options", header, rows, bars=[2])


def _number_tables(
    model: Network, densities: Mapping[str, Density], reading: Reading, caveat: str
) -> list[Block]:
    """Return a table with a row of figures for each number, and the curves if they are wanted."""
    figures = {name: reading.figures(model.nodes[name], densities[name]) for name in densities}
    labels = list(dict.fromkeys(label for row in figures.values() for label in row))
    rows: list[list[Cell]] = [[name, *map(row.get, labels)] for name, row in figures.items()]
    header = ["Variable", *(label[0].upper() + label[1:] for label in labels)]
    tables: list[Block] = [TableBlock("Numbers", header, rows, caveat=caveat)] if rows else []
    if reading.curves:
        for name, density in densities.items():
            tables.append(curve_table(exceedance_block(name, {"": density}), caveat))
    return tables


def describe_answer(model: Network, answer: Answer, reading: Reading = USUAL_READING) -> Result:
    """Return the posteriors, how they were computed, and why any are missing."""
    blocks: list[Block] = [posterior_table(answer)]
    means = {
        name: interval_moments(model.variable(name), posterior)
        for name, posterior in answer.posteriors.items()
        if model.variable(name).summaries
    }
    densities = densities_of(model, answer)
    blocks += _number_tables(model, densities, reading, caveat_text(answer))
    blocks += _provenance_notes(answer, answer.log_evidence, log_z_text(answer))
    summary = _provenance_summary(answer, answer.log_evidence)
    if answer.log_z is not None:
        summary["log_z"] = answer.log_z
    summary |= {
        "posteriors": dict(answer.posteriors),
        "densities": _moments(answer),
        "standard_errors": answer.standard_errors,
        "unanswered": answer.unanswered,
    }
    if answer.undecided:
        summary["undecided"] = answer.undecided
    if means:
        summary["means"] = means
    if densities:
        summary["numbers"] = {
            name: reading.summary(model.nodes[name], density) for name, density in densities.items()
        }
    if answer.expected_utility is not None:
        options = option_table(answer.option_values)
        if options.rows:
            blocks.append(options)
        blocks.append(NoteBlock(utility_text(answer)))
        summary |= {"expected_utility": answer.expected_utility, "options": answer.option_values}
    return Result([*blocks, *unanswered_warnings(answer)], summary)


def unanswered_warnings(answer: Answer) -> list[Block]:
    """Return one warning for each reason that left variables without an answer."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in answer.unanswered.items():
        by_reason.setdefault(reason, []).append(name)
    return warning_blocks(
        f"No answer for {listing(names)}: {reason}" for reason, names in by_reason.items()
    )


def describe_joint(joint: Joint) -> Result:
    """Return a joint posterior, with a row for each combination of states."""
    errors = joint.standard_errors
    header = [*joint.variables, "Probability"]
    columns = [joint.probabilities.ravel().tolist()]
    if errors is not None:
        header.append("Standard error")
        columns.append(errors.ravel().tolist())
    rows = [
        [*states, *numbers]
        for states, *numbers in zip(product(*joint.states), *columns, strict=True)
    ]
    table = TableBlock("Joint", header, rows, caveat=caveat_text(joint))
    summary = _provenance_summary(joint, joint.log_evidence)
    summary["joint"] = {
        "variables": joint.variables,
        "states": joint.states,
        "probabilities": joint.probabilities.tolist(),
        "standard_errors": None if errors is None else errors.tolist(),
    }
    return Result([table, *_provenance_notes(joint, joint.log_evidence)], summary)


def describe_explanations(explanations: Explanations) -> Result:
    """Return the most probable assignments side by side, the best first."""
    ranked = explanations.ranked
    header = ["Variable", "Most probable", *(f"No. {rank}" for rank in range(2, len(ranked) + 1))]
    rows = _score_rows(explanations)
    for name in explanations.assignment:
        rows.append([name, *(explanation.assignment[name] for explanation in ranked)])
    table = TableBlock("Explanations", header, rows, caveat=caveat_text(explanations))
    summary = {
        **_provenance_summary(explanations, explanations.log_evidence),
        "assignment": explanations.assignment,
        "probability": ranked[0].probability,
        "explanations": [asdict(explanation) for explanation in ranked],
    }
    return Result([table, *_provenance_notes(explanations, explanations.log_evidence)], summary)


def _score_rows(explanations: Explanations) -> list[list[Cell]]:
    """Return the rows that say how probable each explanation is, as far as that is known."""
    ranked = explanations.ranked
    best = ranked[0]
    rows: list[list[Cell]] = []
    if best.probability is not None:
        rows.append(["P(explanation | evidence)", *(each.probability for each in ranked)])
    elif best.log_joint is not None or best.log_weight is None:
        rows.append(["log P(explanation, evidence)", *(each.log_joint for each in ranked)])
    if best.log_weight is not None:
        rows.append(["log weight", *(each.log_weight for each in ranked)])
    return rows


def _provenance_notes(
    provenance: Provenance, log_evidence: float | None, log_z: str = ""
) -> list[Block]:
    """Return a note on how an answer was computed, and then its warnings."""
    parts = [exactness_text(provenance), diagnostics_text(provenance), log_z]
    if log_evidence is not None:
        sign = "=" if provenance.exact else "≈"
        parts.append(f"P(evidence) {sign} {probability_from_log(log_evidence)}")
    text = "; ".join(part for part in parts if part)
    return [NoteBlock(text), *warning_blocks(provenance.notes)]


def _provenance_summary(provenance: Provenance, log_evidence: float | None) -> dict[str, Any]:
    return {
        "method": provenance.method,
        "exact": provenance.exact,
        "converged": provenance.converged,
        "diagnostics": provenance.diagnostics,
        "notes": provenance.notes,
        "log_evidence": log_evidence,
    }
