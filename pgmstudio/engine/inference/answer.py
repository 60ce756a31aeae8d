"""What queries return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, Self

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError, UnknownNameError, unknown_name
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.inference.density import Density as Density
from pgmstudio.engine.model.evidence import Evidence, describe
from pgmstudio.engine.model.undecided import Arc, Doubts, undecided_reason
from pgmstudio.engine.model.variable import Variable, as_names

_MOST_FINDINGS_NAMED = 20


class ImpossibleEvidenceError(StudioError):
    """Evidence of probability 0.

    ``conflict`` holds findings that cannot all be true, though without any one they can.
    """

    def __init__(self, conflict: Evidence) -> None:
        super().__init__(conflict)
        self.conflict = conflict

    def __str__(self) -> str:
        descriptions = [describe(name, finding) for name, finding in self.conflict.items()]
        findings = listing(descriptions, most=_MOST_FINDINGS_NAMED)
        together = "cannot hold together" if len(self.conflict) > 1 else "has probability 0"
        return f"Impossible evidence: {findings} {together}."


class Posteriors(dict[str, dict[str, float]]):
    """``{variable: {state: probability}}``. Looking up what has no answer says why."""

    def __init__(self, known: Mapping[str, dict[str, float]], reasons: Mapping[str, str]) -> None:
        super().__init__(known)
        self._reasons = reasons

    def without(self, reasons: Mapping[str, str]) -> "Posteriors":
        """Return the posteriors but for those of these variables, each of which has its reason."""
        kept = {name: posterior for name, posterior in self.items() if name not in reasons}
        return Posteriors(kept, {**self._reasons, **reasons})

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
    """The posterior of each target on its own, and the probability of the evidence."""

    posteriors: Posteriors
    #: The posteriors of the continuous variables.
    densities: Mapping[str, Density] = field(default_factory=dict)
    #: Natural log of P(evidence); ``None`` if the method or a faulty table cannot give it.
    log_evidence: float | None
    #: For a Markov network: the natural log of the total weight of the assignments that agree
    #: with the evidence. Without evidence that is the partition function.
    log_z: float | None = None
    #: Variables whose answer rests on a faulty table, an undecided arc or a hidden cause, and why.
    unanswered: Mapping[str, str] = field(default_factory=dict)
    #: The undecided arcs, as drawn, that leave variables unanswered under the interventions.
    undecided: Sequence[Arc] = ()
    #: Beside ``posteriors``, for sampling methods.
    standard_errors: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    #: For a decision network, in which the posteriors are those under the best policies: their
    #: expected utility, and that of taking each option whatever is seen.
    expected_utility: float | None = None
    option_values: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def withholding(self, doubts: Doubts) -> Self:
        """Return the answer without the numbers that are in doubt."""
        if not doubts.variables:
            return self
        arcs = doubts.arcs()
        undecided = undecided_reason(arcs)
        reasons = {
            name: undecided if own_arcs else doubts.reason
            for name, own_arcs in doubts.variables.items()
        }
        errors = self.standard_errors
        return replace(
            self,
            posteriors=self.posteriors.without(reasons),
            densities={
                name: self.densities[name] for name in self.densities if name not in reasons
            },
            standard_errors={name: errors[name] for name in errors if name not in reasons},
            unanswered={**self.unanswered, **reasons},
            undecided=arcs,
        )


@dataclass(frozen=True, kw_only=True)
class Joint(Provenance):
    """The posterior of several discrete variables together."""

    variables: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    #: One axis per variable.
    probabilities: Floats
    log_evidence: float | None
    standard_errors: Floats | None = None

    def __getitem__(self, labels: Sequence[str]) -> float:
        """Return the probability of a state for each variable, as in ``joint["yes", "LOW"]``."""
        labels = as_names(labels)
        if len(labels) != len(self.variables):
            raise StudioError(f"Give a state for each of {listing(self.variables)}.")
        position = tuple(
            Variable(name, states).index(label)
            for name, states, label in zip(self.variables, self.states, labels, strict=True)
        )
        return float(self.probabilities[position])


@dataclass(frozen=True)
class Explanation:
    """A state for each of some variables, and how probable that assignment is."""

    assignment: dict[str, str]
    #: Natural log of P(assignment, evidence); ``None`` if an approximation cannot give it.
    log_joint: float | None
    #: P(assignment | evidence), where that is known.
    probability: float | None
    #: For a Markov network: the natural log of the product of its potentials.
    log_weight: float | None = None


@dataclass(frozen=True, kw_only=True)
class Explanations(Provenance):
    """The most probable assignments, given the evidence."""

    #: The most probable first. Assignments of probability 0 are never listed.
    ranked: tuple[Explanation, ...]
    log_evidence: float | None

    @property
    def assignment(self) -> dict[str, str]:
        """The most probable assignment."""
        return self.ranked[0].assignment


@dataclass(frozen=True, kw_only=True)
class Estimate(Provenance):
    """What an algorithm returns, in the factor graph's terms."""

    #: Shape (all states,); ``None`` if the evidence is impossible, or only Z was asked for.
    marginals: Floats | None
    #: The log of the total weight of the assignments that agree with the evidence.
    log_z: float | None
    #: A sampler's standard error for each of the marginals.
    errors: Floats | None = None


def provenance_of(source: Provenance) -> dict[str, Any]:
    """Return the fields of :class:`Provenance`, to pass on to another kind of answer."""
    return {name: getattr(source, name) for name in Provenance.__dataclass_fields__}
