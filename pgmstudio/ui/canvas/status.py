"""What each node should say: its bars, its finding and its marks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from pgmstudio.controller.document import Document
from pgmstudio.controller.inference_request import Beliefs
from pgmstudio.engine.core.formatting import number_text
from pgmstudio.engine.inference.answer import Answer, Density
from pgmstudio.engine.inference.compiled import FIRST_STEP
from pgmstudio.engine.layout.node_size import MOST_ROWS
from pgmstudio.engine.model.base import Problem
from pgmstudio.engine.model.evidence import Evidence, describe
from pgmstudio.engine.model.variable import Variable
from pgmstudio.methods.answer_formatting import (
    diagnostics_text,
    exactness_text,
    marginal_values,
    utility_text,
)

_WARMING = "Starting the engine. The very first time it is compiled; you can work meanwhile."

_Bars = Mapping[str, Mapping[str, float]]


def shows_histogram(variable: Variable) -> bool:
    """Return whether a variable's states stand for numbers, and are too many to list."""
    return len(variable.states) > MOST_ROWS and bool(variable.state_numbers)


@dataclass(frozen=True)
class Status:
    """The findings, the problems and the latest answers for all the nodes of a document."""

    evidence: Evidence
    problems: Mapping[str, Problem]
    posteriors: _Bars = field(default_factory=dict)
    densities: Mapping[str, Density] = field(default_factory=dict)
    priors: _Bars = field(default_factory=dict)
    unanswered: Mapping[str, str] = field(default_factory=dict)
    conflict: tuple[str, ...] = ()
    #: The most probable state of each variable, all taken together.
    explanation: Mapping[str, str] = field(default_factory=dict)
    stale: bool = False
    approximate: bool = False
    approximate_priors: bool = False
    errors: _Bars = field(default_factory=dict)
    #: For each decision, the expected utility of each option.
    option_values: _Bars = field(default_factory=dict)
    #: In place of a posterior: the least and the greatest probability of each state, and mean.
    ranges: Mapping[str, Mapping[str, tuple[float, float]]] = field(default_factory=dict)
    mean_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    #: A line for the corner of the canvas, when the bars need a caveat.
    caption: str = ""
    #: Kept because a node is painted many times for one answer.
    _histograms: dict[str, Density] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def of(cls, document: Document) -> "Status":
        """Return the present status of a document."""
        status = cls._of_beliefs(document)
        model = document.model
        lines = [status.caption, document.spotlight.legend]
        if model.diagram.hidden:
            lines.append(
                f"{len(model.diagram.hidden):,} of {len(model.nodes):,} variables are hidden. They "
                "still count, and the Variables panel lists them."
            )
        return replace(status, caption=_join_lines(lines))

    @classmethod
    def _of_beliefs(cls, document: Document) -> "Status":
        evidence = document.model.evidence
        if document.request.is_only_graph:
            return cls(evidence, document.problems)
        beliefs = document.live.beliefs
        stale = document.live.stale
        waiting = "Updating…" if document.live.warm else _WARMING
        if beliefs is None or beliefs.answer is None:
            conflict = beliefs.conflict if beliefs and not stale else ()
            caption = waiting if beliefs is None or stale else beliefs.error
            return cls(evidence, document.problems, conflict=conflict, stale=stale, caption=caption)
        answer = beliefs.answer
        prior = beliefs.prior
        explanations = beliefs.explanations
        return cls(
            evidence,
            document.problems,
            posteriors=marginal_values(answer),
            densities=answer.densities,
            priors=marginal_values(prior) if prior else {},
            unanswered=answer.unanswered,
            explanation=explanations.assignment if explanations else {},
            stale=stale,
            approximate=not answer.exact,
            approximate_priors=prior is not None and not prior.exact,
            errors=answer.standard_errors,
            option_values=answer.option_values,
            caption=waiting if stale else _caption(beliefs, answer),
        )

    def density(self, variable: Variable) -> Density | None:
        """Return the distribution of a continuous variable, or of one with numeric states."""
        posterior = self.posteriors.get(variable.name, {})
        if not variable.state_numbers or tuple(posterior) != variable.states:
            return self.densities.get(variable.name)
        density = self._histograms.get(variable.name)
        if density is None:
            density = self._histograms[variable.name] = Density.of_states(variable, posterior)
        return density

    def shown_states(self, variable: Variable) -> tuple[str, ...]:
        """Return all the states, or the most probable ones in their own order.

        A histogram has no rows, and so shows none.
        """
        if shows_histogram(variable):
            return ()
        if len(variable.states) <= MOST_ROWS:
            return variable.states
        posterior = self.posteriors.get(variable.name, {})
        ranked = sorted(variable.states, key=lambda state: -posterior.get(state, 0))
        # The last row counts the rest.
        likeliest = set(ranked[: MOST_ROWS - 1])
        return tuple(state for state in variable.states if state in likeliest)

    def tip(self, variable: Variable) -> str:
        """Return the text of a node's tooltip, which has its numbers in full."""
        name = variable.name
        lines = [name, variable.title, variable.description]
        if name in self.evidence:
            lines.append(describe(name, self.evidence[name]))
        if name in self.problems:
            lines.append(f"Problem: {self.problems[name].text}.")
        elif name in self.unanswered:
            lines.append(f"No answer: {self.unanswered[name]}")
        for option, utility in self.option_values.get(name, {}).items():
            lines.append(f"Always {option}: expected utility {number_text(utility, 6)}")
        lines += self._probability_lines(variable)
        if density := self.density(variable):
            mean = number_text(density.mean, 6)
            lines.append(f"Mean {mean}, deviation {number_text(density.deviation, 6)}")
            if density.deviation:
                low, median, high = map(number_text, density.quantile([0.05, 0.5, 0.95]))
                lines.append(f"Median {median}; 90% from {low} to {high}")
        return _join_lines(lines)

    def _probability_lines(self, variable: Variable) -> list[str]:
        posterior = self.posteriors.get(variable.name, {})
        errors = self.errors.get(variable.name, {})
        sign = "≈" if self.approximate else "="
        lines = []
        for state in self.shown_states(variable):
            if state in posterior:
                error = f" ± {errors[state]:.1g}" if state in errors else ""
                lines.append(f"P({state}) {sign} {posterior[state]:.6g}{error}")
            elif ends := self.ranges.get(variable.name, {}).get(state):
                lines.append(f"P({state}) is from {ends[0]:.4g} to {ends[1]:.4g}")
        return lines


def _caption(beliefs: Beliefs, answer: Answer) -> str:
    lines = []
    if not answer.exact:
        lines.append(": ".join(filter(None, [exactness_text(answer), diagnostics_text(answer)])))
        if beliefs.final:
            lines += answer.notes
        elif "error" in answer.diagnostics:
            lines[-1] += ". Refining…"
    elif FIRST_STEP in answer.notes:
        lines.append(FIRST_STEP)
    if answer.exact and beliefs.request.model.causality.hidden_causes:
        lines.append("The bars come from the tables, which leave out the two-headed arcs.")
    if answer.expected_utility is not None:
        lines.append(utility_text(answer, 6))
        if answer.exact:
            lines += answer.notes
    if explanations := beliefs.explanations:
        probability = explanations.ranked[0].probability
        chance = "" if probability is None else f", with probability {probability:.3g}"
        quality = "" if explanations.exact else " (approximate)"
        lines.append(f"Marked: the most probable explanation{quality}{chance}")
    return _join_lines([*lines, beliefs.error])


def _join_lines(lines: Iterable[str]) -> str:
    return "\n".join(line for line in lines if line)
