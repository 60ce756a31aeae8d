"""The effect that a model's own tables give, beside the association that would be observed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pgmstudio.engine.causal.estimation.design import (
    Setting,
    default_contrast,
    default_state,
    find_label,
)
from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.numbers import parse_number
from pgmstudio.engine.inference.answer import Answer, ImpossibleEvidenceError
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import Variable

#: A continuous treatment is set to these quantiles of its own.
_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
#: The effect of one unit is measured between the first of these pairs of quantiles that differ.
_SPREADS = ((0.75, 0.25), (0.95, 0.05), (0.9999, 0.0001))


@dataclass(frozen=True)
class Question:
    """The effect of a treatment on the chance of the outcome's ``state``, or else on its mean."""

    treatment: str
    outcome: str
    #: The first setting is compared with the second. ``None`` and "" leave the choice open.
    contrast: tuple[Setting, Setting] | None = None
    state: str = ""
    #: The user's own adjustment set or instrument, for an estimate from a table.
    adjusted: Sequence[str] = ()
    instrument: str = ""


@dataclass(frozen=True)
class Response:
    """The outcome if the treatment is ``forced`` to a setting, and where it is ``observed`` so."""

    forced: float
    #: ``None`` if that setting is never seen.
    observed: float | None
    #: The probability of each of a discrete outcome's states, if the treatment is forced.
    posterior: Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class ModelEffect:
    """The response to each setting of the treatment, and the comparison of two of them."""

    responses: Mapping[Setting, Response]
    contrast: tuple[Setting, Setting]
    state: str
    #: How far apart the two settings are, if the difference is for one unit. It is for a treatment
    #: of numbers whose settings were not chosen.
    distance: float | None
    exact: bool
    notes: tuple[str, ...]

    @property
    def is_per_unit(self) -> bool:
        """Whether the difference is for one more unit of the treatment."""
        return self.distance is not None

    @property
    def estimate(self) -> float:
        """The difference that forcing the first setting, rather than the second, makes."""
        first, second = (self.responses[setting].forced for setting in self.contrast)
        return (first - second) / self._units

    @property
    def crude(self) -> float | None:
        """The same difference between the cases that merely have those settings."""
        first, second = (self.responses[setting].observed for setting in self.contrast)
        return None if first is None or second is None else (first - second) / self._units

    @property
    def ratio(self) -> float | None:
        """The outcome under the first setting over that under the second, if that is positive."""
        return self._ratio(*(self.responses[setting].forced for setting in self.contrast))

    @property
    def crude_ratio(self) -> float | None:
        """The same ratio between the cases that merely have those settings."""
        return self._ratio(*(self.responses[setting].observed for setting in self.contrast))

    def _ratio(self, first: float | None, second: float | None) -> float | None:
        if self.is_per_unit or first is None or second is None or first < 0 or second <= 0:
            return None
        return first / second

    @property
    def _units(self) -> float:
        return self.distance or 1.0


def model_effect(
    model: Network, question: Question, monitor: Monitor, adjusted: Sequence[str] | None = None
) -> ModelEffect:
    """Return the effect under the model's findings, by cutting the arcs into the treatment.

    With ``adjusted``, it comes from the adjustment formula instead, whichever way the arcs point.
    """
    compiled = CompiledModel(model)
    treatment = model.variable(question.treatment)
    outcome = model.variable(question.outcome)
    state = _outcome_state(outcome, question.state)
    answers: list[Answer] = []

    def ask(target: str, seen: Mapping[str, Setting], forced: Mapping[str, Setting]) -> Answer:
        answer = compiled.query({**model.evidence, **seen}, [target], do=forced, monitor=monitor)
        if target in answer.unanswered:
            raise StudioError(f"{target} has no answer: {answer.unanswered[target]}")
        answers.append(answer)
        return answer

    def value(answer: Answer) -> float:
        if outcome.continuous:
            return answer.densities[outcome.name].mean
        return _expectation(outcome, state, answer.posteriors[outcome.name])

    settings, contrast = _settings(treatment, question, ask(treatment.name, {}, {}))
    if adjusted is not None:
        joint = compiled.joint([treatment.name, outcome.name, *adjusted], monitor=monitor)
        by_formula = _adjustment_formula(joint.probabilities)
    responses = {}
    for position, setting in enumerate(settings):
        try:
            observed = value(ask(outcome.name, {treatment.name: setting}, {}))
        except ImpossibleEvidenceError:
            observed = None
        if adjusted is None:
            answer = ask(outcome.name, {}, {treatment.name: setting})
            posterior = {} if outcome.continuous else dict(answer.posteriors[outcome.name])
            forced = value(answer)
        else:
            posterior = dict(zip(outcome.states, by_formula[position].tolist(), strict=True))
            forced = _expectation(outcome, state, posterior)
        responses[setting] = Response(forced, observed, posterior)
    return ModelEffect(
        responses=responses,
        contrast=contrast,
        state=state,
        distance=None if question.contrast else _distance(treatment, contrast),
        exact=all(answer.exact for answer in answers),
        notes=tuple(dict.fromkeys(note for answer in answers for note in answer.notes)),
    )


def _state_of(variable: Variable, setting: Setting) -> str:
    """Return the state that a label, a title or a number stands for."""
    try:
        return variable.states[variable.index(setting)]
    except StudioError:
        return find_label(variable.name, variable.states, setting)


def _outcome_state(outcome: Variable, chosen: str) -> str:
    """Return the state whose chance is the outcome, or "" if the mean of a number is."""
    if outcome.continuous:
        if chosen:
            raise StudioError(f"{outcome.name} is a number, and has no states to choose from.")
        return ""
    if chosen:
        return _state_of(outcome, chosen)
    numbers = _numbers(outcome)
    return "" if numbers and sorted(numbers) != [0, 1] else default_state(outcome.states)


def _numbers(variable: Variable) -> Sequence[float]:
    """Return the number that each state stands for, or nothing unless all do."""
    if variable.bounds or variable.values:
        return variable.state_numbers
    numbers = [number for number in map(parse_number, variable.states) if number is not None]
    return numbers if len(numbers) == len(variable.states) else ()


def _expectation(outcome: Variable, state: str, posterior: Mapping[str, float]) -> float:
    if state:
        return posterior[state]
    return float(np.dot(list(posterior.values()), _numbers(outcome)))


def _settings(
    treatment: Variable, question: Question, prior: Answer
) -> tuple[Sequence[Setting], tuple[Setting, Setting]]:
    """Return all the settings to try, and the two that are compared."""
    chosen = question.contrast
    settings: Sequence[Setting] = treatment.states
    first: Setting
    second: Setting
    if treatment.continuous:
        density = prior.densities[treatment.name]
        usual = {level: float(f"{density.quantile(level):.4g}") for level in _LEVELS}
        if len(set(usual.values())) < len(usual):
            usual = {level: density.quantile(level) for level in _LEVELS}
        pair = chosen or _spread(lambda level: usual.get(level, density.quantile(level)))
        first, second = (treatment.number(1 * setting) for setting in pair)  # True is 1.
        if not chosen and first == second:
            first += 1
        settings = sorted({first, second, *usual.values()})
    elif chosen:
        first, second = (_state_of(treatment, setting) for setting in chosen)
    elif treatment.summaries:
        shares = np.cumsum(list(prior.posteriors[treatment.name].values()))
        high, low = _spread(lambda level: float(np.searchsorted(shares, level)))
        first, second = settings[int(high)], settings[int(low)]
    elif numbers := _numbers(treatment):
        first, second = (settings[numbers.index(end(numbers))] for end in (max, min))
    else:
        first, second = default_contrast(treatment.states)
    if first == second:
        raise StudioError(f"Choose two different settings of {treatment.name} to compare.")
    return settings, (first, second)


def _spread(quantile: Callable[[float], float]) -> tuple[float, float]:
    """Return the upper and the lower quartile, or quantiles further out if those are the same."""
    pairs = [(quantile(high), quantile(low)) for high, low in _SPREADS]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def _distance(treatment: Variable, contrast: tuple[Setting, Setting]) -> float | None:
    """Return how far apart two settings are, for a number or one that was learned in intervals."""
    if treatment.continuous:
        return float(contrast[0]) - float(contrast[1])
    if not treatment.summaries:
        return None
    first, second = (treatment.state_numbers[treatment.index(setting)] for setting in contrast)
    return first - second


def _adjustment_formula(joint: Floats) -> Floats:
    """Return P(y | do(t)) from a joint whose axes are the treatment, the outcome and the rest."""
    joint = joint.reshape(*joint.shape[:2], -1)
    strata = joint.sum(axis=(0, 1))
    joint = joint[..., strata > 0]
    arms = joint.sum(axis=1, keepdims=True)
    if not arms.all():
        raise StudioError("The tables rule out some settings, so settle the undecided arcs first.")
    return np.asarray(joint / arms @ strata[strata > 0])
