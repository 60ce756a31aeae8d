"""One effect, from a table or from the model, by the means that the graph allows."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache, partial

from msgspec import structs

from pgmstudio.engine.analysis import imaps
from pgmstudio.engine.causal.designs import (
    choose_design,
    costly_columns,
    is_constant,
    require_identified,
    sparing,
)
from pgmstudio.engine.causal.equivalence_class import Orientation, orientations
from pgmstudio.engine.causal.estimation.design import Design
from pgmstudio.engine.causal.estimation.estimate import estimate_effect
from pgmstudio.engine.causal.estimation.options import EstimateOptions
from pgmstudio.engine.causal.estimation.result import Interval, TableEstimate
from pgmstudio.engine.causal.formula import Formula
from pgmstudio.engine.causal.formula_estimate import estimate_by_formula
from pgmstudio.engine.causal.graph import CausalGraph, reach
from pgmstudio.engine.causal.identification import Identification, identify
from pgmstudio.engine.causal.model_effect import ModelEffect, Question, model_effect
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.engine.learning.dataset.named_columns import columns_by_variable, table_by_variable
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.causality import Pair
from pgmstudio.engine.model.edits.directions import accept_arcs, settle_arcs
from pgmstudio.engine.model.evidence import Do
from pgmstudio.engine.model.network import Network

#: The false discovery rate at which the graph's independences are tested against the table.
_CHECK_RATE = 0.05


@dataclass(frozen=True)
class Alternative:
    """The effect if some undecided ``arcs``, each as (cause, effect), point this way."""

    arcs: tuple[Pair, ...]
    #: ``None`` if no path then leads from the treatment to the outcome.
    details: TableEstimate | ModelEffect | None

    @property
    def estimate(self) -> float:
        """The difference in the outcome."""
        return self.details.estimate if self.details else 0.0

    @property
    def interval(self) -> Interval:
        """The confidence interval. Where no rows were used, both ends are the estimate."""
        if isinstance(self.details, TableEstimate):
            return self.details.interval
        return self.estimate, self.estimate


@dataclass(frozen=True, repr=False)
class Effect:
    """The difference that the treatment makes to the outcome's chance or mean."""

    identification: Identification
    #: Just one, unless undecided arcs leave the effect open.
    alternatives: tuple[Alternative, ...]
    #: The graph's independences, tested against the table.
    check: imaps.IMapCheck | None = None
    notes: tuple[str, ...] = ()

    @property
    def treatment(self) -> str:
        """The variable that is set."""
        return self.identification.treatments[0]

    @property
    def outcome(self) -> str:
        """The variable that responds."""
        return self.identification.outcomes[0]

    @property
    def details(self) -> TableEstimate | ModelEffect | None:
        """The ratio, the crude figure and the rest; ``None`` if the effect is open or nil."""
        return self.alternatives[0].details if len(self.alternatives) == 1 else None

    @property
    def estimate(self) -> float | None:
        """The effect, or ``None`` if undecided arcs leave it open between the ``bounds``."""
        return self.alternatives[0].estimate if len(self.alternatives) == 1 else None

    @property
    def bounds(self) -> Interval:
        """The lowest and the highest estimate over the ways in which the arcs may point."""
        estimates = [alternative.estimate for alternative in self.alternatives]
        return min(estimates), max(estimates)

    @property
    def interval(self) -> Interval:
        """The confidence interval, which spans those of all the alternatives."""
        lows, highs = zip(*(other.interval for other in self.alternatives), strict=True)
        return min(lows), max(highs)

    @property
    def adjusted(self) -> list[str]:
        """The columns that the estimate is adjusted for."""
        return self.details.adjusted if isinstance(self.details, TableEstimate) else []

    @property
    def subject(self) -> str:
        """Words such as "Drug (yes against no) on the chance of Cured = yes"."""
        details = next((other.details for other in self.alternatives if other.details), None)
        if details is None:
            return f"{self.treatment} on {self.outcome}"
        contrast = "one more unit"
        if details.contrast and not getattr(details, "is_per_unit", False):
            contrast = " against ".join(map(str, details.contrast))
        outcome = f"the mean of {self.outcome}"
        if details.state:
            outcome = f"the chance of {self.outcome} = {details.state}"
        return f"{self.treatment} ({contrast}) on {outcome}"

    def __repr__(self) -> str:
        low, high = self.interval
        estimate = "open" if self.estimate is None else f"{self.estimate:.4g}"
        interval = f" ({low:.4g} to {high:.4g})" if low < high else ""
        population = getattr(self.details, "population", "everyone")
        return f"<Effect of {self.subject} for {population}: {estimate}{interval}>"


def effect_from_table(
    model: Network, table: Table, question: Question, options: EstimateOptions, monitor: Monitor
) -> Effect:
    """Estimate an effect from the raw columns. Only the model's graph is used.

    A variable without a column is unobserved.
    """
    ends = question.treatment, question.outcome
    columns = columns_by_variable(model.variables, table, ends)
    costly = costly_columns(columns, ends)
    named = table_by_variable(table, columns)
    options = _with_variable_names(options, columns)
    unobserved = model.causality.named("unobserved")
    absent = [name for name in model.nodes if name not in columns and name not in unobserved]
    advice = (
        f"With no column in the table, {listing(absent)} counts as unobserved." if absent else ""
    )
    graph = CausalGraph.of(model, absent)
    identification = identify(graph, ends[:1], ends[1:], question.adjusted)

    estimates: dict[Design | Formula | None, TableEstimate | None] = {None: None}
    alternatives = []
    fixed: set[str] = set()
    for way in orientations(graph, identification, monitor):
        identified = way.identification
        if options.method not in ("instrument", "front-door"):
            identified = sparing(way.graph, identified, costly)
        design = choose_design(identified, question, options.method, advice)
        if isinstance(design, Design):
            fixed.update(name for name in design.adjusted if is_constant(columns[name]))
            design = replace(design, adjusted=tuple(n for n in design.adjusted if n not in fixed))
        if design not in estimates:
            if isinstance(design, Design):
                _check_subgroups(way.graph, design, options.by)
                estimates[design] = estimate_effect(named, design, options, monitor)
            elif design:
                estimates[design] = estimate_by_formula(named, design, question, options, monitor)
        alternatives.append(Alternative(way.arcs, estimates[design]))

    notes = [advice] if advice else []
    notes += _learned_notes(model)
    if fixed:
        constants = listing(sorted(fixed))
        notes.append(f"All rows have the same {constants}, so the effect is for such cases.")
    notes += _unused_choices(question, [design for design in estimates if design], fixed)
    if model.evidence:
        notes.append("The findings are not used with a table. For some of its rows, use subgroups.")
    if options.by and options.by not in model.nodes:
        notes.append(f"{options.by} is not in the graph, and must be fixed before the treatment.")
    try:
        check = imaps.against_table(model, table, _CHECK_RATE, monitor)
    except StudioError as error:
        check = None
        notes.append(f"The graph was not tested against the table. {error}")
    return Effect(identification, tuple(alternatives), check, tuple(dict.fromkeys(notes)))


def _unused_choices(
    question: Question, designs: Sequence[Design | Formula], fixed: Set[str]
) -> Iterator[str]:
    """Yield a note on the user's own set or instrument, if the method had no use for it."""
    for design in designs:
        used = {*fixed, *design.adjusted} if isinstance(design, Design) else fixed
        if unused := [name for name in question.adjusted if name not in used]:
            yield f"Did not adjust for {listing(unused)}, since this method chooses its own set."
        if question.instrument and not getattr(design, "instruments", ()):
            yield f"Did not use {question.instrument}, since the method is not instrument."


def _learned_notes(model: Network) -> list[str]:
    """Say what reading learned arcs as causes assumes, which FCI alone does not."""
    if not model.origin or model.origin.command != "learn" or model.causality.marks:
        return []
    return [
        "The arcs were learned as if the table held every common cause. If it lacks one, the "
        "effect may be quite another. Learning by FCI allows for that."
    ]


def _with_variable_names(
    options: EstimateOptions, columns: Mapping[str, Column]
) -> EstimateOptions:
    """Return the options in which a column that stands for a variable goes by that one's name."""
    names = {column.name: name for name, column in columns.items()}
    chosen = {key: getattr(options, key) for key in ("by", "time", "group")}
    return structs.replace(options, **{key: names.get(name, name) for key, name in chosen.items()})


def _check_subgroups(graph: CausalGraph, design: Design, by: str) -> None:
    """Refuse subgroups within which the design is biased, since making them also conditions."""
    if by not in graph.parents or by in (design.treatment, design.outcome, *design.adjusted):
        return
    if by in reach(graph.children, [design.treatment]):
        raise StudioError(f"{design.treatment} affects {by}, so it cannot make the subgroups.")
    if design.mediators or design.instruments:
        if graph.parents[by] or graph.siblings[by]:
            raise StudioError("With this method, subgroups need a variable without causes.")
        return
    within = identify(graph, [design.treatment], [design.outcome], [*design.adjusted, by])
    if not within.verdict.is_valid:
        raise StudioError(f"Subgroups of {by} would bias the effect. {within.verdict}")


def effect_from_model(model: Network, question: Question, monitor: Monitor) -> Effect:
    """Work an effect out from the model's tables, among the cases that have its findings."""
    graph = CausalGraph.of(model)
    ends = question.treatment, question.outcome
    identification = identify(graph, ends[:1], ends[1:])
    notes = _finding_notes(model, graph, question) + _learned_notes(model)
    findings = {name: finding for name, finding in model.evidence.items() if name not in ends}
    model = edits.set_evidence(model, findings)

    if model.is_bare or graph.is_ancestral:
        if identification.has_effect:
            if not identification.undecided:
                require_identified(identification)
            lack = "was learned by FCI" if graph.is_ancestral else "has no tables"
            raise StudioError(f"This graph {lack}, so give a table of data to estimate from.")
        alternatives = [Alternative((), None)]
    else:
        ways = orientations(graph, identification, monitor)
        for way in ways:
            notes += _unobserved_notes(model, way.identification)
            notes += _interval_notes(model, way.identification)
        by_formula = cache(partial(model_effect, model, question, monitor))
        alternatives = [_oriented_effect(model, question, way, by_formula, monitor) for way in ways]
    return Effect(identification, tuple(alternatives), notes=tuple(dict.fromkeys(notes)))


def _finding_notes(model: Network, graph: CausalGraph, question: Question) -> list[str]:
    notes = []
    ends = {question.treatment, question.outcome}
    if dropped := sorted(ends & model.evidence.keys()):
        notes.append(f"The findings on {listing(dropped)} are left out.")
    downstream = reach(graph.children, [question.treatment]) - ends
    observed = [name for name, finding in model.evidence.items() if not isinstance(finding, Do)]
    if affected := sorted(downstream.intersection(observed)):
        raise StudioError(
            f"{question.treatment} affects {listing(affected)}, so a finding there would pick "
            "other cases under each setting. Retract it, or ask what would have been."
        )
    return notes


def _unobserved_notes(model: Network, identification: Identification) -> list[str]:
    """Say if the effect rests on tables that no data could confirm. If they were fitted, refuse."""
    if identification.identified:
        return []
    if model.origin or model.causality.hidden_causes:
        require_identified(identification)
    unobserved = listing(model.causality.named("unobserved"))
    return [
        f"This effect rests on what the tables say about the unobserved {unobserved}, which no "
        f"data could confirm. {identification.reason}"
    ]


def _interval_notes(model: Network, identification: Identification) -> list[str]:
    """Name the confounders whose numbers were cut into intervals when the model was learned."""
    confounders = identification.sets[0] if identification.sets else ()
    cut = [name for name in confounders if model.variable(name).summaries]
    if not cut or not identification.has_effect:
        return []
    return [
        f"The model holds {listing(cut)} in intervals, within which some confounding is left. "
        "Give the table, to estimate the effect from the numbers themselves."
    ]


def _oriented_effect(
    model: Network,
    question: Question,
    way: Orientation,
    by_formula: Callable[[tuple[str, ...]], ModelEffect],
    monitor: Monitor,
) -> Alternative:
    sets = way.identification.sets
    if model.diagram.undecided and not model.evidence and not model.causality.hidden_causes:
        if not way.identification.has_effect:
            return Alternative(way.arcs, None)
        if sets and not model.is_hybrid:
            # Not every undecided arc can be turned round, but the formula needs none to be.
            return Alternative(way.arcs, by_formula(sets[0]))
        model = accept_arcs(settle_arcs(model, way.arcs))
    elif way.arcs:
        model = settle_arcs(model, way.arcs)
    return Alternative(way.arcs, model_effect(model, question, monitor))
