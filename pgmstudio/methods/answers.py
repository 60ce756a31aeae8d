"""Answers to queries, as result blocks."""

from typing import Any

from pgmstudio.engine.core.wording import listing, probability_from_log
from pgmstudio.engine.inference.answer import Answer, Provenance
from pgmstudio.methods.results import Block, Cell, NoteBlock, Result, TableBlock, warnings


def verdict(provenance: Provenance) -> str:
    """``Exact (junction tree)``, or the like for an approximation."""
    quality = "Exact" if provenance.exact else "Approximate"
    if not provenance.converged:
        quality += ", not converged"
    return f"{quality} ({provenance.method.replace('-', ' ')})"


def provenance_summary(provenance: Provenance) -> dict[str, Any]:
    return {
        "method": provenance.method,
        "exact": provenance.exact,
        "converged": provenance.converged,
        "diagnostics": provenance.diagnostics,
        "notes": provenance.notes,
    }


def posterior_table(answer: Answer) -> TableBlock:
    errors = answer.standard_errors
    rows: list[list[Cell]] = [
        [name, state, probability, *([errors[name][state]] if errors else [])]
        for name, posterior in answer.posteriors.items()
        for state, probability in posterior.items()
    ]
    header = ["Variable", "State", "Probability", *(["Standard error"] if errors else [])]
    return TableBlock("", header, rows)


def describe_answer(answer: Answer) -> Result:
    text = verdict(answer)
    if answer.log_evidence is not None:
        text += f". P(evidence) = {probability_from_log(answer.log_evidence)}"
    by_reason: dict[str, list[str]] = {}
    for name, reason in answer.unanswered.items():
        by_reason.setdefault(reason, []).append(name)
    gaps = (f"No answer for {listing(names)}: {reason}" for reason, names in by_reason.items())
    blocks: list[Block] = [posterior_table(answer), NoteBlock(text)]
    summary = {
        **provenance_summary(answer),
        "log_evidence": answer.log_evidence,
        "posteriors": dict(answer.posteriors),
        "standard_errors": answer.standard_errors,
        "unanswered": answer.unanswered,
    }
    return Result([*blocks, *warnings([*answer.notes, *gaps])], summary)
