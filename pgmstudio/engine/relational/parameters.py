"""Estimating the shared CPDs from the tables, by EM where values are missing or hidden."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Annotated, cast

import numpy as np

from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.options import Groups, Options, Seed, option
from pgmstudio.engine.inference.factor_beliefs import Beliefs, FactorBeliefs
from pgmstudio.engine.learning import gaussian
from pgmstudio.engine.learning.dataset.interval_summaries import with_summaries
from pgmstudio.engine.learning.em import Expectation, Heat, Run, StoppingRule, run_restarts
from pgmstudio.engine.learning.kmeans import one_hot
from pgmstudio.engine.learning.parameters.estimators import estimate, fresh_start
from pgmstudio.engine.model.cpds import CPD, DeterministicCPD, GaussianCPD
from pgmstudio.engine.model.cpds.base import as_discrete
from pgmstudio.engine.relational.blank_numbers import BlankNumbers, blank_parents
from pgmstudio.engine.relational.families import Family, GroundFamilies
from pgmstudio.engine.relational.model import RelationalModel, is_known

#: Inference is exact if the junction tree has at most so many entries, plus some for each entry of
#: the factors themselves.
_EXACT_ENTRIES = 3e6
_EXACT_ENTRIES_PER_FACTOR_ENTRY = 4
_HEAT = Heat(iterations=15, survivors=1)
#: EM has converged when a step gains less than this for each known value.
_TOLERANCE = 1e-6
#: Belief propagation resumes from its last messages, so a few sweeps are enough for a step of EM.
_SWEEPS_PER_STEP = 8
_FINAL_SWEEPS = 100
#: A possible entry stays within this log ratio of its factor's largest, so that it is not 0.
_LEAST_LOG_RATIO = -200
#: It stands for the largest log of a factor that is all 0, because -inf minus -inf is NaN.
_LEAST_LOG = -1e300
#: A random start shifts each mean by normal noise of this many deviations, and multiplies each
#: probability by gamma noise of this shape.
_MEAN_NOISE = 0.5
_GAMMA_SHAPE = 3

#: With blank numbers as parents, EM goes on for so many draws of them, and averages the later ones.
_DRAWS = 60
_AVERAGED_DRAWS = 40

#: By attribute.
_CPDs = dict[str, CPD]


class RelationalOptions(Options, frozen=True, kw_only=True):
    """How a relational model's dependencies and CPDs are learned."""

    search: Annotated[
        bool, option("Search for dependencies", "Those already there are kept.", main=True)
    ] = True
    chain: Annotated[int, option("Longest chain", "In links.", main=True, ge=0, le=4)] = 2
    max_parents: Annotated[int, option("Most parents", "Of each attribute.", ge=1, le=10)] = 4
    prior: Annotated[
        float, option("Prior rows", "Imagined objects, spread over each table.", ge=0.001, le=1e6)
    ] = 1.0
    restarts: Annotated[int, option("Restarts", "Of EM, for hidden attributes.", ge=1, le=1000)] = 5
    iterations: Annotated[int, option("Iterations", "The most steps of EM.", ge=1, le=10**5)] = 200
    hidden: Annotated[
        Groups,
        option(
            "Hidden", "CLASS.NAME=K adds a hidden attribute of K states, as a parent.", joiner="="
        ),
    ] = ()
    parent: Annotated[
        Groups, option("Parents", "CHAIN->CLASS.ATTRIBUTE adds a dependency.", joiner="->")
    ] = ()
    keep: Annotated[
        str, option("Keep", "Attributes, joined by commas, whose CPDs stay as they are.")
    ] = ""
    normal: Annotated[
        bool, option("Keep numbers normal", "The search then cuts no skewed number into intervals.")
    ] = False
    seed: Seed = 0


@dataclass(frozen=True)
class FittedRelations:
    """A learned relational model, with the posteriors of the values that its tables lack."""

    model: RelationalModel
    log_likelihood: float
    #: Whether inference was exact. If not, the log likelihood and the posteriors are approximate.
    exact: bool
    converged: bool
    #: For each attribute with unknown states, shape (objects, states).
    posteriors: dict[str, Floats]
    notes: tuple[str, ...]


class _GaussianAttribute:
    """Fits a continuous attribute's CPD to the entries of its family."""

    def __init__(self, family: Family) -> None:
        self._rows = family.positions
        self._values = family.numbers[family.objects, 1:]
        by_object = family.numbers[np.unique(family.objects), 1:]
        self._estimator = gaussian.GaussianEstimator(
            by_object, np.ones(len(by_object)), hidden_groups=not family.observed_count
        )

    def estimate(self, cpd: GaussianCPD, weights: Floats, prior_rows: float) -> GaussianCPD:
        """Return the CPD for entries with these probabilities."""
        fits = gaussian.regress_by_group(self._values, weights, self._rows, len(cpd.rows))
        return cpd.with_rows(self._estimator.estimate(fits, prior_rows))


class _RelationalSteps:
    """The steps of EM over the whole ground network."""

    def __init__(
        self, ground: GroundFamilies, kept: Container[str], prior_rows: float, monitor: Monitor
    ) -> None:
        self._families = ground.families
        self._graph = ground.graph
        self._kept = kept
        self._prior_rows = prior_rows
        self._gaussians: dict[str, _GaussianAttribute] = {}
        self._engine = None
        if self._graph.variable_count:
            most_entries = _EXACT_ENTRIES + _EXACT_ENTRIES_PER_FACTOR_ENTRY * len(
                self._graph.values
            )
            self._engine = FactorBeliefs(self._graph, most_entries, monitor)

    def expect(
        self, cpds: _CPDs, monitor: Monitor, sweeps: int = _SWEEPS_PER_STEP
    ) -> Expectation[Beliefs]:
        values = self._graph.values.copy()
        log_likelihood = 0.0
        for name, family in self._families.items():
            logs = family.log_probabilities(cpds[name])
            log_likelihood += logs[: family.observed_count].sum()
            factor_logs = logs[family.observed_count :]
            if len(factor_logs):
                values[family.span], log_scale = _scaled_factors(factor_logs, family.factor_start)
                log_likelihood += log_scale
        if self._engine:
            beliefs = self._engine.given(values, monitor, sweeps)
        else:
            beliefs = Beliefs(0.0, np.zeros(0), np.zeros(0), exact=True, converged=True)
        log_likelihood += beliefs.log_z
        if log_likelihood == -np.inf:
            raise StudioError("The tables hold values that the kept CPDs make impossible.")
        return Expectation(float(log_likelihood), beliefs)

    def maximise(self, cpds: _CPDs, beliefs: Beliefs, monitor: Monitor) -> _CPDs:
        return self._estimate(cpds, beliefs.factors)

    def renew_numbers(self, blanks: BlankNumbers) -> None:
        """Take the numbers as they were last drawn."""
        self._gaussians.clear()
        for name in blanks.children:
            self._families[name].numbers = blanks.numbers(name)

    def estimate_from_uniform_beliefs(self, cpds: _CPDs) -> _CPDs:
        """Return the CPDs refitted, with all assignments to a family's unknowns equally likely."""
        factor_sizes = np.diff(self._graph.shape.table_start)
        return self._estimate(cpds, 1 / np.repeat(factor_sizes, factor_sizes))

    def _estimate(self, cpds: _CPDs, factor_beliefs: Floats) -> _CPDs:
        """Return the CPDs refitted, given the probability of each entry of the graph's factors."""
        fitted = dict(cpds)
        for name, family in self._families.items():
            if name in self._kept:
                continue
            cpd = cpds[name]
            weights = np.append(np.ones(family.observed_count), factor_beliefs[family.span])
            if isinstance(cpd, GaussianCPD):
                fitted[name] = self._estimate_gaussian(name, cpd, weights)
            else:
                counts = np.bincount(family.positions, weights, np.prod(cpd.shape))
                with_prior = np.add(counts, self._prior_rows / counts.size)
                fitted[name] = estimate(cpd, with_prior.reshape(cpd.shape))
        return fitted

    def _estimate_gaussian(self, name: str, cpd: GaussianCPD, weights: Floats) -> GaussianCPD:
        if not len(weights):
            return cpd
        if name not in self._gaussians:
            self._gaussians[name] = _GaussianAttribute(self._families[name])
        return self._gaussians[name].estimate(cpd, weights, self._prior_rows)


def _scaled_factors(logs: Floats, factor_start: Ints) -> tuple[Floats, float]:
    """Return the factors' entries, and the log of the scale that was taken out of them all.

    Each factor is divided by its largest entry, so that it does not underflow.
    """
    peaks = np.maximum.reduceat(logs, factor_start[:-1]).clip(_LEAST_LOG)
    log_ratios = logs - np.repeat(peaks, np.diff(factor_start))
    is_possible = log_ratios > -np.inf
    return np.exp(log_ratios.clip(_LEAST_LOG_RATIO)) * is_possible, peaks.sum()


def kept_attributes(model: RelationalModel, options: RelationalOptions) -> set[str]:
    """Return the attributes that are not learned: those in ``keep``, and the deterministic ones."""
    template = model.template
    kept = {name.strip() for name in options.keep.split(",") if name.strip()}
    for name in model.owners:
        if isinstance(template.nodes[name].cpd, DeterministicCPD):
            kept.add(name)
    for name in kept:
        model.attribute(name)  # It raises if there is no such attribute.
        # Fitting the other CPDs may bring any row of zeros within reach.
        if fault := template.nodes[name].cpd.fault(template.parent_variables(name)):
            raise StudioError(f"A CPD that is kept must be finished. {name}: {fault.text}.")
    return kept


def fit_parameters(
    model: RelationalModel, options: RelationalOptions, monitor: Monitor
) -> FittedRelations:
    """Fit the model's shared CPDs to its tables.

    Hidden states keep their meaning if the present CPDs give them one.
    """
    model.require_sound_tables()
    ground = GroundFamilies(model, monitor)
    kept = kept_attributes(model, options)
    steps = _RelationalSteps(ground, kept, options.prior, monitor)
    hidden = {name for name in model.owners if model.is_hidden(name)}
    children_of_hidden = {
        child for chain, child in model.dependencies if chain.source(model.classes) in hidden
    }
    symmetric = steps.estimate_from_uniform_beliefs(_fresh_cpds(model, kept))
    informative = _informative_cpds(model, hidden | children_of_hidden)
    if children_of_hidden and not informative:
        starts = _random_starts(symmetric, sorted(children_of_hidden - kept), options)
    else:
        starts = [symmetric | informative]
    known_count = sum(int(is_known(values).sum()) for values in model.values.values())
    rule = StoppingRule(
        options.iterations, _TOLERANCE, known_count, flat_start=bool(children_of_hidden)
    )
    run, _ = run_restarts(steps, starts.__getitem__, len(starts), rule, monitor, heats=[_HEAT])
    final = steps.expect(run.parameters, monitor, _FINAL_SWEEPS)
    cpds = run.parameters
    posteriors = _posteriors(model, ground, final.statistics)
    if names := blank_parents(model):
        blanks = BlankNumbers(model, names)
        ground = GroundFamilies(model, monitor, blanks.values)
        drawing = _RelationalSteps(ground, kept, options.prior, monitor)
        random = np.random.default_rng(options.seed)
        draws = []
        for _ in range(_DRAWS):
            monitor.check()
            blanks.redraw(cpds, posteriors, random)
            drawing.renew_numbers(blanks)
            beliefs = drawing.expect(cpds, monitor).statistics
            cpds = drawing.maximise(cpds, beliefs, monitor)
            posteriors = _posteriors(model, ground, beliefs)
            draws.append((cpds, posteriors))
        cpds, posteriors = _averaged(draws[-_AVERAGED_DRAWS:], kept)
        # The likelihood stays that of the objects whose continuous parents are known.
        final = steps.expect(cpds, monitor, _FINAL_SWEEPS)
    return FittedRelations(
        model=_with_cpds(model, cpds),
        log_likelihood=final.log_likelihood,
        exact=final.statistics.exact,
        converged=run.converged,
        posteriors=posteriors,
        notes=_notes(run, ground, final.statistics, names),
    )


def _averaged(
    draws: list[tuple[_CPDs, dict[str, Floats]]], kept: Container[str]
) -> tuple[_CPDs, dict[str, Floats]]:
    """Return the last CPDs with each fitted Gaussian's mean over the draws, and mean posteriors."""
    cpds, posteriors = draws[-1]
    for name, cpd in cpds.items():
        if isinstance(cpd, GaussianCPD) and name not in kept:
            rows = [cast(GaussianCPD, drawn[name]).rows for drawn, _ in draws]
            cpds[name] = cpd.with_rows(np.mean(rows, axis=0))
    return cpds, {name: np.mean([drawn[name] for _, drawn in draws], axis=0) for name in posteriors}


def _fresh_cpds(model: RelationalModel, kept: set[str]) -> _CPDs:
    """Return the kept CPDs as they are, and a neutral CPD of the same form for each other one."""
    template = model.template
    cpds = {}
    for name in model.owners:
        cpd = template.nodes[name].cpd
        cpds[name] = cpd if name in kept else fresh_start(cpd, template.parent_variables(name))
    return cpds


def _informative_cpds(model: RelationalModel, names: set[str]) -> _CPDs:
    """Return those of these attributes' CPDs that are finished and have rows that differ."""
    cpds = {}
    for name in names:
        cpd = model.template.nodes[name].cpd
        if cpd.fault(model.template.parent_variables(name)):
            continue
        if isinstance(cpd, GaussianCPD):
            rows = cpd.rows
        else:
            rows = as_discrete(cpd).table().reshape(-1, cpd.shape[-1])
        if (rows != rows[0]).any():
            cpds[name] = cpd
    return cpds


def _random_starts(symmetric: _CPDs, names: list[str], options: RelationalOptions) -> list[_CPDs]:
    """Return starts in which noise in these attributes' CPDs tells the hidden states apart."""
    random = np.random.default_rng(options.seed)
    return [
        symmetric | {name: _perturb(symmetric[name], random) for name in names}
        for _ in range(options.restarts)
    ]


def _perturb(cpd: CPD, random: np.random.Generator) -> CPD:
    if isinstance(cpd, GaussianCPD):
        rows = cpd.rows.copy()
        rows[:, 0] += _MEAN_NOISE * rows[:, -1] * random.normal(size=len(rows))
        return cpd.with_rows(rows)
    return estimate(cpd, as_discrete(cpd).table() * random.gamma(_GAMMA_SHAPE, size=cpd.shape))


def _with_cpds(model: RelationalModel, cpds: _CPDs) -> RelationalModel:
    """Return the model with these CPDs, and with summaries of its present tables' numbers."""
    nodes = {
        name: replace(node, cpd=cpds.get(name, node.cpd))
        for name, node in model.template.nodes.items()
    }
    for name in model.owners:
        owner, column = model.attribute(name)
        variable = nodes[name].variable
        if variable.bounds and not model.is_hidden(name):
            cells = owner.columns[column]
            numbers = cells.numbers[cells.codes[cells.codes >= 0]]
            variable = with_summaries(variable, numbers, np.ones(len(numbers)))
            nodes[name] = replace(nodes[name], variable=variable)
    return replace(model, template=replace(model.template, nodes=nodes))


def _posteriors(
    model: RelationalModel, ground: GroundFamilies, beliefs: Beliefs
) -> dict[str, Floats]:
    """Return shape (objects, states) for each discrete attribute that has unknown values."""
    posteriors = {}
    for name, variables in ground.variables.items():
        is_unknown = variables >= 0
        if is_unknown.any():
            card = len(model.template.variable(name).states)
            first_states = ground.graph.shape.state_start[variables[is_unknown]]
            posterior = one_hot(model.values[name], card)
            posterior[is_unknown] = beliefs.marginals[first_states[:, None] + np.arange(card)]
            posteriors[name] = posterior
    return posteriors


def _notes(
    run: Run[_CPDs], ground: GroundFamilies, beliefs: Beliefs, drawn: list[str]
) -> tuple[str, ...]:
    notes = list(run.notes)
    if drawn:
        notes.append(
            f"The blanks of {listing(drawn)} were drawn in EM, so the numbers vary a little with "
            "the seed."
        )
    if not beliefs.exact:
        doubt = "" if beliefs.converged else ", which did not converge"
        notes.append(
            "The unknown values are too entangled for exact inference, so EM used "
            f"belief propagation{doubt}."
        )
    skipped = [
        f"{name} ({counted(count, 'object')})" for name, count in ground.skipped.items() if count
    ]
    if skipped:
        notes.append(f"Left out where a continuous parent is blank: {listing(skipped)}.")
    return tuple(notes)
