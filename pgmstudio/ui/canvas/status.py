"""What each node should say: its bars, its finding and its marks."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pgmstudio.controller.document import Document
from pgmstudio.controller.geometry import MOST_ROWS
from pgmstudio.engine.model.evidence import Evidence, describe
from pgmstudio.engine.model.problems import Problem
from pgmstudio.engine.model.variable import Variable

_Bars = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Status:
    evidence: Evidence
    problems: Mapping[str, Problem]
    posteriors: _Bars = field(default_factory=dict)
    priors: _Bars = field(default_factory=dict)
    unanswered: Mapping[str, str] = field(default_factory=dict)
    conflict: tuple[str, ...] = ()
    #: The most probable state of each variable, all taken together.
    explanation: Mapping[str, str] = field(default_factory=dict)
    stale: bool = False
    approximate: bool = False
    #: A line for the corner of the canvas, when the bars need a caveat.
    caption: str = ""

    @classmethod
    def of(cls, document: Document) -> "Status":
        evidence, beliefs = document.model.evidence, document.live.beliefs
        stale = document.live.stale
        if beliefs is None or beliefs.answer is None:
            conflict = beliefs.conflict if beliefs and not stale else ()
            caption = "Updating…" if beliefs is None or stale else beliefs.error
            return cls(evidence, document.problems, conflict=conflict, stale=stale, caption=caption)
        answer = beliefs.answer
        return cls(
            evidence,
            document.problems,
            posteriors=answer.posteriors,
            unanswered=answer.unanswered,
            stale=stale,
            approximate=not answer.exact,
            caption="Updating…" if stale else "",
        )

    def shown_states(self, variable: Variable) -> tuple[str, ...]:
        """All states, or the most probable ones in their own order."""
        if len(variable.states) <= MOST_ROWS:
            return variable.states
        posterior = self.posteriors.get(variable.name, {})
        likeliest = set(
            sorted(variable.states, key=lambda s: -posterior.get(s, 0))[: MOST_ROWS - 1]
        )
        return tuple(state for state in variable.states if state in likeliest)

    def tip(self, variable: Variable) -> str:
        name = variable.name
        lines = [name, variable.description]
        if name in self.evidence:
            lines.append(describe(name, self.evidence[name]))
        if name in self.problems:
            lines.append(f"Problem: {self.problems[name].text}.")
        elif name in self.unanswered:
            lines.append(f"No answer: {self.unanswered[name]}")
        if posterior := self.posteriors.get(name):
            sign = "≈" if self.approximate else "="
            states = (state for state in self.shown_states(variable) if state in posterior)
            lines += (f"P({state}) {sign} {posterior[state]:.6g}" for state in states)
        return "\n".join(filter(None, lines))
