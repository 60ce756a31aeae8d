"""A model made ready for questions: compile once, query often."""

import math
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.inference import walkthrough
from pgmstudio.engine.inference.answer import (
    Answer,
    Estimate,
    Explanation,
    Explanations,
    ImpossibleEvidenceError,
    Joint,
    Posteriors,
    provenance_of,
)
from pgmstudio.engine.inference.conditions import Conditions, conditions
from pgmstudio.engine.inference.conflicts import minimal_conflict
from pgmstudio.engine.inference.drafts import Gaps, find_gaps
from pgmstudio.engine.inference.exact.elimination import exact_joint
from pgmstudio.engine.inference.exact.junction import JunctionTree, OverBudgetError
from pgmstudio.engine.inference.explanations import find_explanations
from pgmstudio.engine.inference.graph import factor_graph
from pgmstudio.engine.inference.labelling import Labeller
from pgmstudio.engine.inference.marginals import Run, is_provably_impossible
from pgmstudio.engine.inference.options import QueryOptions
from pgmstudio.engine.model.evidence import Do, Evidence
from pgmstudio.engine.model.network import BayesianNetwork

MAX_JOINT_ENTRIES = 1_000_000
MAX_EXPLANATIONS = 10_000

Given = Mapping[str, Any] | None
Names = Iterable[str] | str

_DEFAULTS = QueryOptions()
_EXACT_METHODS = ("auto", "junction-tree", "variable-elimination")


class CompiledModel:
    """Every query takes ``evidence`` and ``do`` as ``{variable: finding}``, and the fields of
    :class:`QueryOptions` as keywords. Queries from several threads take turns.
    """

    def __init__(self, model: BayesianNetwork) -> None:
        self.model = model
        self.graph = factor_graph(model)
        self.junction = JunctionTree(self.graph)
        self._labeller = Labeller(model, self.graph)
        self._lock = threading.RLock()

    def update(self, model: BayesianNetwork) -> None:
        """Follow an edit. If only numbers changed, the trees and untouched messages are kept."""
        with self._lock:
            if model.nodes is not self.model.nodes:
                graph = factor_graph(model)
                if graph.same_shape(self.graph):
                    self.junction.use_numbers(graph)
                else:
                    self.junction = JunctionTree(graph)
                self.graph, self._labeller = graph, Labeller(model, graph)
            self.model = model

    def query(
        self,
        evidence: Given = None,
        targets: Names | None = None,
        *,
        do: Given = None,
        monitor: Monitor = UNWATCHED,
        **options: Any,
    ) -> Answer:
        """The posterior of each target, by default of every variable, and P(evidence).

        A sampler offers its answers so far to the ``monitor``.
        """
        with self._lock:
            found, wanted = self._findings(evidence, do), self._indices(targets)
            if not self.model.nodes:
                return Answer(
                    method="junction-tree",
                    exact=True,
                    posteriors=Posteriors({}, {}),
                    log_evidence=0.0,
                )
            given = conditions(self.model, self.graph, found, wanted)
            gaps = find_gaps(self.graph, given)

            def answer(estimate: Estimate) -> Answer:
                log_evidence = self._log_evidence(estimate.log_z, found, gaps)
                return self._labeller.answer(estimate, given, wanted, gaps, log_evidence)

            def report(estimate: Callable[[], Estimate]) -> None:
                monitor.partial(lambda: answer(estimate()))

            run = Run(self.junction, given, _options(options), monitor, report)
            estimate = run.marginals()
            if estimate.marginals is None:
                raise self._impossible(found, run)
            return answer(estimate)

    def joint(
        self,
        variables: Names,
        evidence: Given = None,
        *,
        do: Given = None,
        monitor: Monitor = UNWATCHED,
        **options: Any,
    ) -> Joint:
        """The posterior of several variables together."""
        with self._lock:
            found, wanted = self._findings(evidence, do), self._indices(variables)
            if not wanted:
                raise StudioError("Choose at least one variable for a joint.")
            shape = self.graph.shape.cards[wanted].tolist()
            if math.prod(shape) > MAX_JOINT_ENTRIES or len(shape) > 32:
                raise TooLargeError(
                    f"That joint has more than the limit of {MAX_JOINT_ENTRIES:,} entries."
                )
            run, gaps = self._answerable(found, wanted, options, monitor)
            estimate = self._joint_estimate(run, found, wanted)
            if estimate.marginals is None:
                raise self._impossible(found, run)
            names = tuple(self.graph.names[variable] for variable in wanted)
            return Joint(
                **provenance_of(estimate),
                variables=names,
                states=tuple(self.model.variable(name).states for name in names),
                probabilities=estimate.marginals.reshape(shape),
                log_evidence=self._log_evidence(estimate.log_z, found, gaps),
                standard_errors=None if estimate.errors is None else estimate.errors.reshape(shape),
            )

    def explain(
        self,
        evidence: Given = None,
        variables: Names | None = None,
        *,
        top: int = 1,
        do: Given = None,
        monitor: Monitor = UNWATCHED,
        **options: Any,
    ) -> Explanations:
        """The ``top`` most probable assignments: of all variables (the most probable explanation),
        or of ``variables`` with the others summed out (marginal MAP).
        """
        if not 1 <= top <= MAX_EXPLANATIONS:
            raise StudioError(f"Ask for 1 to {MAX_EXPLANATIONS:,} explanations.")
        with self._lock:
            found = self._findings(evidence, do)
            wanted = self._indices(self.graph.names if variables is None else variables)
            if not wanted:
                raise StudioError("There is no variable to explain.")
            run, gaps = self._answerable(found, wanted, options, monitor)
            log_z = None
            with suppress(OverBudgetError):
                only_evidence = run.conditions.asking(self.graph, [])
                log_z = self.junction.log_evidence(only_evidence, run.options.budget, monitor)
            if log_z == -math.inf:
                raise self._impossible(found, run)
            maximised = conditions(self.model, self.graph, found, wanted, maximised=wanted)
            provenance, best = find_explanations(replace(run, conditions=maximised), top)
            if not best:
                raise self._impossible(found, run)
            ranked = tuple(
                Explanation(
                    self._labeller.assignment(states, wanted),
                    None if score is None or gaps.evidence else float(score),
                    None if score is None or log_z is None else min(1.0, math.exp(score - log_z)),
                )
                for score, states in best
            )
            log_evidence = self._log_evidence(log_z, found, gaps)
            return Explanations(
                **provenance_of(provenance), ranked=ranked, log_evidence=log_evidence
            )

    def elimination(
        self,
        targets: Names,
        evidence: Given = None,
        *,
        do: Given = None,
        monitor: Monitor = UNWATCHED,
    ) -> walkthrough.Elimination:
        """The steps by which variable elimination answers this question."""
        with self._lock:
            given = self._conditions(self._findings(evidence, do), self._indices(targets))
            return walkthrough.elimination_steps(self.graph, given, monitor)

    def cliques(
        self, evidence: Given = None, *, do: Given = None, monitor: Monitor = UNWATCHED
    ) -> list[walkthrough.Clique]:
        """A junction tree over the variables that the evidence leaves open."""
        with self._lock:
            given = self._conditions(self._findings(evidence, do), None)
            return walkthrough.maximal_cliques(self.graph, given, monitor)

    def _findings(self, evidence: Given, do: Given) -> Evidence:
        found = self.model.checked_evidence(evidence or {})
        for name, state in (do or {}).items():
            if name in found:
                raise StudioError(f"{name} cannot have both a finding and an intervention.")
            found |= self.model.checked_evidence({name: Do(state)})
        return found

    def _indices(self, names: Names | None) -> list[int] | None:
        if names is None:
            return None
        names = dict.fromkeys([names] if isinstance(names, str) else names)
        return [self.graph.index[self.model.variable(name).name] for name in names]

    def _conditions(self, found: Evidence, wanted: list[int] | None) -> Conditions:
        if not self.model.nodes:
            raise StudioError("The model has no variables.")
        return conditions(self.model, self.graph, found, wanted)

    def _answerable(
        self, found: Evidence, wanted: list[int], options: dict[str, Any], monitor: Monitor
    ) -> tuple[Run, Gaps]:
        """For questions about variables together, which a single faulty table spoils."""
        given = self._conditions(found, wanted)
        gaps = find_gaps(self.graph, given)
        for variable in (variable for variable in wanted if variable in gaps.variables):
            raise StudioError(
                f"{self.graph.names[variable]} has no answer: {gaps.reason(variable)}"
            )
        return Run(self.junction, given, _options(options), monitor, lambda make: None), gaps

    def _joint_estimate(self, run: Run, found: Evidence, wanted: list[int]) -> Estimate:
        method = run.options.method
        if method not in _EXACT_METHODS:
            return run.approximate(wanted)
        probed = self.graph.with_probe(wanted)
        given = conditions(self.model, probed, found, [self.graph.variable_count])
        try:
            log_z, joint = exact_joint(probed, given, wanted, run.options.budget, run.monitor)
        except OverBudgetError as error:
            if method != "auto":
                raise
            return run.instead_of_exact(error, wanted)
        name = "junction-tree" if method == "auto" else method
        return Estimate(method=name, exact=True, marginals=joint, log_z=log_z)

    def _log_evidence(self, log_z: float | None, found: Evidence, gaps: Gaps) -> float | None:
        if all(isinstance(finding, Do) for finding in found.values()):
            return 0.0
        return None if gaps.evidence else log_z

    def _impossible(self, found: Evidence, run: Run) -> ImpossibleEvidenceError:
        def impossible(subset: Evidence) -> bool:
            given = conditions(self.model, self.graph, subset, [])
            return is_provably_impossible(self.junction, given, run.options.budget, run.monitor)

        return ImpossibleEvidenceError(minimal_conflict(found, impossible))


def _options(values: dict[str, Any]) -> QueryOptions:
    return QueryOptions.checked(**values) if values else _DEFAULTS
