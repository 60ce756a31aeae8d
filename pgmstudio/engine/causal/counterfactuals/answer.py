"""The answer to a counterfactual question: posteriors where they are fixed, and else bounds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pgmstudio.engine.causal.counterfactuals.bounds import Limits, find_limits
from pgmstudio.engine.causal.counterfactuals.mechanisms import is_open
from pgmstudio.engine.causal.counterfactuals.question import Question
from pgmstudio.engine.causal.counterfactuals.twin import Twin
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.inference.answer import (
    Answer,
    Density,
    ImpossibleEvidenceError,
    Posteriors,
    provenance_of,
)
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.inference.discretisation.engine import DiscretisingEngine, has_ranges
from pgmstudio.engine.inference.discretisation.linear import as_gaussians
from pgmstudio.engine.inference.hybrid.conditional_gaussian import ConditionalGaussianEngine
from pgmstudio.engine.inference.options import DEFAULT_OPTIONS, QueryOptions
from pgmstudio.engine.model.cpds import DiscreteCPD
from pgmstudio.engine.model.evidence import Evidence
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.undecided import UndecidedArcsError
from pgmstudio.engine.model.variable import Variable, as_names

Range = tuple[float, float]

#: Bounds that are closer than this have met.
_MET = 1e-10
#: A deviation below this share of the mean is rounding.
_ROUNDING = 1e-11
_POINTS_NOTE = "The noise of an equation was averaged over a finite set of points."


@dataclass(frozen=True, kw_only=True)
class Counterfactual(Answer):
    """The imagined world. Each target is in ``posteriors``, ``densities`` or ``bounds``."""

    #: The least and the greatest probability of each state, where tables leave it open.
    bounds: Mapping[str, Mapping[str, Range]] = field(default_factory=dict)
    #: The same for the mean, if the states stand for numbers.
    mean_bounds: Mapping[str, Range] = field(default_factory=dict)
    #: Whether mechanisms are known to attain each target's bounds. They hold in either case.
    sharp: Mapping[str, bool] = field(default_factory=dict)
    #: For each target with bounds, the variables whose mechanisms leave it open.
    open_nodes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


def counterfactual(
    model: Network,
    evidence: Mapping[str, Any],
    do: Mapping[str, Any],
    targets: Iterable[str] | None = None,
    options: QueryOptions = DEFAULT_OPTIONS,
    monitor: Monitor = UNWATCHED,
) -> Counterfactual:
    """Return what the targets would have been under ``do``, given what really happened.

    A target that has no answer is refused. Without targets, every variable is one, and those that
    have no answer are left ``unanswered``.
    """
    question = Question.checked(model, evidence, do)
    names = list(model.nodes if targets is None else dict.fromkeys(as_names(targets)))
    unanswered: dict[str, str] = {}

    def withhold(name: str, reason: str) -> None:
        if targets is not None:
            raise StudioError(f"No answer for {name}: {reason}")
        unanswered[name] = reason

    for name in names:
        if reason := question.obstacle(model.variable(name).name):
            if targets is not None and (arcs := question.undecided_arcs(name)):
                raise UndecidedArcsError([name], arcs)
            withhold(name, reason)
    names = [name for name in names if name not in unanswered]
    if not names:
        nothing = Posteriors({}, unanswered)
        return Counterfactual(
            method="none", exact=True, posteriors=nothing, log_evidence=None, unanswered=unanswered
        )

    tables = {name for name in question.coupled(names) if is_open(model.nodes[name])}
    bounded = [name for name in names if tables and not tables.isdisjoint(question.coupled([name]))]
    # This comes first, even without targets, because it refuses impossible evidence.
    answer = _determined(question, [n for n in names if n not in bounded], options, monitor)
    limits = {}
    for done, name in enumerate(bounded):
        monitor.progress(done / len(bounded), "Finding bounds")
        twin = Twin(question, [name])
        try:
            limits[name] = _limits(twin, model.variable(name), monitor)
        except StudioError as error:
            withhold(name, str(error))
        answer = _noting_points(answer, twin)
    return _with_limits(
        model, replace(answer, unanswered={**answer.unanswered, **unanswered}), limits
    )


def _determined(
    question: Question, targets: Sequence[str], options: QueryOptions, monitor: Monitor
) -> Counterfactual:
    """Return the posteriors of targets that no open mechanism bears on."""
    twin = Twin(question, targets)
    nodes = {name: twin.imagined(name) for name in targets}
    try:
        answer = _query(question, twin, list(nodes.values()), options, monitor)
    except ImpossibleEvidenceError as error:
        conflict = {name: fact for name, fact in question.facts.items() if name in error.conflict}
        raise ImpossibleEvidenceError(conflict) from None

    def renamed(values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: values[node] for name, node in nodes.items() if node in values}

    result = Counterfactual(
        **provenance_of(answer),
        posteriors=Posteriors(renamed(answer.posteriors), {}),
        densities={name: _tidied(density) for name, density in renamed(answer.densities).items()},
        standard_errors=renamed(answer.standard_errors),
        unanswered=renamed(answer.unanswered),
        # A variable that was really set is observed in the twin network, at a made-up probability.
        log_evidence=answer.log_evidence if question.evidence == question.facts else None,
    )
    return _noting_points(result, twin)


def _query(
    question: Question, twin: Twin, targets: Sequence[str], options: QueryOptions, monitor: Monitor
) -> Answer:
    """Answer exactly if the twin network is discrete or linear, and otherwise approximately."""
    findings = twin.findings
    numbers = {name for name, node in twin.nodes.items() if not isinstance(node.cpd, DiscreteCPD)}
    if numbers and not has_ranges(findings):
        linear = twin.linear_network()
        if linear is not None and as_gaussians(linear):
            return DiscretisingEngine(linear).query(findings, targets, options, monitor)
    # Intervals would blur the tie between a number and its copy.
    if numbers & question.changed & question.informed:
        from pgmstudio.engine.causal.counterfactuals.abduction import sample_worlds

        return sample_worlds(twin, targets, options.samples, options.seed, monitor)
    return CompiledModel(twin.network).query(findings, targets, monitor=monitor, **options.changed)


def _tidied(density: Density) -> Density:
    """Return a distribution that is one number but for rounding as that number."""
    if density.is_histogram and density.deviation < _ROUNDING * abs(density.mean):
        return Density.of_points(density.quantile([0.5]), np.ones(1))
    return density


def _noting_points(answer: Counterfactual, twin: Twin) -> Counterfactual:
    if twin.is_exact or _POINTS_NOTE in answer.notes:
        return answer
    return replace(answer, exact=False, notes=(*answer.notes, _POINTS_NOTE))


def _limits(twin: Twin, target: Variable, monitor: Monitor) -> Limits:
    """Return bounds on each state's probability, and then on any mean, scaled from 0 to 1."""
    network: Network = twin.network
    findings: Evidence = twin.findings
    if not all(isinstance(node.cpd, DiscreteCPD) for node in twin.nodes.values()):
        linear = as_gaussians(network)
        if target.continuous or not linear or has_ranges(findings):
            raise StudioError(
                f"the tables of {listing(twin.open)} do not say what would have been, and bounds "
                "are not found for continuous targets, or through ranges and curved equations. "
                "State those mechanisms as equations or noisy-OR, or give the numbers intervals."
            )
        network, findings, _ = ConditionalGaussianEngine(linear[0]).reduce(findings, monitor)
    functions = np.eye(len(target.states))
    numbers = np.array(target.state_numbers)
    if len(numbers) and 0 < np.ptp(numbers) < np.inf:
        functions = np.vstack([functions, (numbers - numbers.min()) / np.ptp(numbers)])
    copies = {name: twin.copies[name] for name in twin.open}
    return find_limits(network, findings, copies, twin.copies[target.name], functions, monitor)


def _with_limits(
    model: Network, answer: Counterfactual, limits: Mapping[str, Limits]
) -> Counterfactual:
    """Add each target's bounds to an answer, or its posterior if they meet."""
    posteriors = dict(answer.posteriors)
    bounds = {}
    mean_bounds = {}
    reasons = dict(answer.unanswered)
    for name, limit in limits.items():
        variable = model.variable(name)
        # Rounding clears what is left of 1 - 1.
        ranges = list(zip(limit.low.round(14).tolist(), limit.high.tolist(), strict=True))
        if (limit.high - limit.low <= _MET * limit.high + 1e-14).all():
            posteriors[name] = dict(zip(variable.states, limit.high.tolist(), strict=False))
            continue
        bounds[name] = dict(zip(variable.states, ranges, strict=False))
        reasons[name] = "the tables leave it open, so it is in bounds."
        if len(ranges) > len(variable.states):
            numbers = variable.state_numbers
            low, high = np.interp(ranges[-1], [0, 1], [min(numbers), max(numbers)]).tolist()
            mean_bounds[name] = low, high
    return replace(
        answer,
        method="bounds" if bounds and answer.exact else answer.method,
        posteriors=Posteriors(posteriors, reasons),
        bounds=bounds,
        mean_bounds=mean_bounds,
        sharp={name: bool(limits[name].is_sharp) for name in bounds},
        open_nodes={name: limits[name].open for name in bounds},
    )
