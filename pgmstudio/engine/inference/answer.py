"""What queries return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from pgmstudio.engine.core.errors import StudioError, UnknownNameError, unknown_name
from pgmstudio.engine.core.wording import listing
from pgmstudio.engine.model.evidence import Evidence, describe


class ImpossibleEvidenceError(StudioError):
    """``conflict`` holds findings that cannot all be true."""

    def __init__(self, conflict: Evidence) -> None:
        super().__init__(conflict)
        self.conflict = conflict

    def __str__(self) -> str:
        findings = listing((describe(name, f) for name, f in self.conflict.items()), most=20)
        together = "cannot hold together" if len(self.conflict) > 1 else "has probability 0"
        return f"Impossible evidence: {findings} {together}."


class Posteriors(dict[str, dict[str, float]]):
    """``{variable: {state: probability}}``. Looking up what has no answer says why."""

    def __init__(self, known: Mapping[str, dict[str, float]], reasons: Mapping[str, str]) -> None:
        super().__init__(known)
        self._reasons = reasons

    def __missing__(self, name: str) -> NoReturn:
        if name in self._reasons:
            raise UnknownNameError(f"{name} has no answer: {self._reasons[name]}")
        raise unknown_name("The answer has no variable", str(name), self)


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """How an answer was reached, and how far to trust it."""

    method: str
    exact: bool
    #: False if an approximation stopped before it met its own test of convergence.
    converged: bool = True
    #: The method's own figures, such as iterations or effective sample size.
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Answer(Provenance):
    posteriors: Posteriors
    #: Natural log of P(evidence); ``None`` if the method or a faulty table cannot give it.
    log_evidence: float | None
    #: Variables without an answer because it depends on a faulty table, with the reason.
    unanswered: Mapping[str, str] = field(default_factory=dict)
    #: Beside ``posteriors``, for sampling methods.
    standard_errors: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
