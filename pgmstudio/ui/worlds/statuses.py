"""What the nodes of both worlds say. This runs in a worker."""

from dataclasses import replace
from typing import NamedTuple

from pgmstudio.engine.causal.counterfactuals.answer import Counterfactual, counterfactual
from pgmstudio.engine.causal.counterfactuals.question import Question
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.inference.answer import Answer, ImpossibleEvidenceError
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.model.evidence import Evidence
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.answer_formatting import caveat_text, marginal_values, unanswered_warnings
from pgmstudio.methods.counterfactuals import open_notes
from pgmstudio.methods.results import NoteBlock, Result
from pgmstudio.ui.canvas.status import Status

_MOST_WARNINGS = 2
#: A smaller change of a probability, or of a number in deviations, is not stressed.
_LEAST_CHANGE = 0.0005


class Worlds(NamedTuple):
    """The bars of both worlds, the nodes that differ, and what to say below them."""

    actual: Status
    imagined: Status
    stressed: frozenset[str] = frozenset()
    message: str = ""
    #: The style of the message.
    role: str = "muted"


def both_worlds(model: Network, facts: Evidence, do: Evidence, monitor: Monitor) -> Worlds:
    """Return what to show for a question, with the reason if a world has no answer."""
    actual = Status(facts, {})
    imagined = Status(do, {})
    try:
        actual = _status(CompiledModel(model).query(facts, monitor=monitor.silent()), facts)
        if not do:
            hint = "Nothing is supposed yet, so both worlds are the same."
            return Worlds(actual, replace(actual, evidence={}), message=hint)
        answer = counterfactual(model, facts, do, monitor=monitor.silent())
    except StudioError as error:
        if isinstance(error, ImpossibleEvidenceError):
            actual = replace(actual, conflict=tuple(error.conflict))
        return Worlds(actual, imagined, message=str(error), role="error")
    imagined = replace(_status(answer, do), ranges=answer.bounds, mean_ranges=answer.mean_bounds)
    effects = Question.checked(model, facts, do).changed.difference(do)
    stressed = frozenset(name for name in effects if _differs(name, actual, answer))
    warnings = [note.text for note in Result(unanswered_warnings(answer)).of_kind(NoteBlock)]
    sentences = ["The ringed nodes differ between the worlds."] if stressed else []
    sentences += open_notes(answer)
    if not answer.exact:
        sentences += [f"{caveat_text(answer)}.", *answer.notes]
    message = " ".join([*sentences, *warnings[:_MOST_WARNINGS]]) or "No other bars differ."
    return Worlds(actual, imagined, stressed, message, "warning" if warnings else "muted")


def _status(answer: Answer, findings: Evidence) -> Status:
    return Status(
        findings,
        {},
        posteriors=marginal_values(answer),
        densities=answer.densities,
        unanswered=answer.unanswered,
        approximate=not answer.exact,
        errors=answer.standard_errors,
    )


def _differs(name: str, actual: Status, answer: Counterfactual) -> bool:
    """Return whether a node's bars differ between the worlds."""
    if name in answer.bounds:
        return True
    before = actual.posteriors.get(name, {})
    if name in answer.densities and before:
        after = answer.densities[name]
        shift = abs(after.mean - before["mean"]) + abs(after.deviation - before["deviation"])
        return shift > _LEAST_CHANGE * after.deviation + 1e-9 * abs(after.mean)
    posterior = answer.posteriors.get(name, {})
    return any(abs(p - before.get(state, p)) > _LEAST_CHANGE for state, p in posterior.items())
