"""A model made ready for questions: compile once, query often."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.inference.answer import Answer, Estimate, Explanations, Joint, Provenance
from pgmstudio.engine.inference.discretisation.engine import DiscretisingEngine, has_ranges
from pgmstudio.engine.inference.elimination_trace import Clique, Elimination
from pgmstudio.engine.inference.engine import Engine, engine_for
from pgmstudio.engine.inference.options import DEFAULT_OPTIONS, QueryOptions
from pgmstudio.engine.model.evidence import Do, Evidence
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.undecided import Doubts, find_doubts
from pgmstudio.engine.model.variable import as_names

#: ``{variable: finding}`` as the user wrote it.
RawEvidence = Mapping[str, Any] | None
Names = Iterable[str] | str

FIRST_STEP = "This is the first step on its own, without the findings of the timeline."
_NO_TABLES = "This is a bare graph, so these numbers mean nothing. Fill in its tables, or fit them."
_HIDDEN_CAUSES = "These are the tables' numbers, which leave out the two-headed arcs."

_Result = TypeVar("_Result", bound=Provenance)
_Weighed = TypeVar("_Weighed", Answer, Joint, Explanations)


class CompiledModel:
    """Checks each question about a network, and passes it to the engine that suits the network.

    Every query takes ``evidence`` and ``do`` as ``{variable: finding}``, and the fields of
    :class:`QueryOptions` as keywords. Queries from several threads take turns.
    """

    def __init__(self, model: Network) -> None:
        if not isinstance(model, Network):
            given = (
                f"a {model.title}; use {model.command}" if hasattr(model, "kind") else repr(model)
            )
            raise StudioError(f"compile takes a network, such as load returns, not {given}.")
        self._lock = threading.RLock()
        self.engine = engine_for(model)
        self.model = model

    def update(self, model: Network) -> None:
        """Follow an edit. If only numbers changed, the trees and untouched messages are kept.

        If no engine takes the new model, this raises and stays with the model that it had.
        """
        with self._lock:
            if model.shares_tables(self.model):
                self.engine.update(model)
            else:
                self.engine = engine_for(model, self.engine)
            self.model = model

    def query(
        self,
        evidence: RawEvidence = None,
        targets: Names | None = None,
        *,
        do: RawEvidence = None,
        monitor: Monitor = UNWATCHED,
        **options: Any,
    ) -> Answer:
        """Return the posterior of each target, by default of every variable, and P(evidence).

        A sampler offers its answers so far to the ``monitor``. If an intervention's effect on a
        target depends on undecided arcs, this raises ``UndecidedArcsError``. Without targets,
        such variables are left ``unanswered``.
        """
        # A quick query never looks at its monitor, and an analysis may ask thousands of them.
        monitor.check()
        with self._lock:
            findings = self._checked_findings(evidence, do)
            names = None if targets is None else self._checked_names(targets)
            doubts = self._doubts(findings, names or ())
            withholds = names is None and bool(doubts.variables)
            if withholds:
                # A sampler's answers so far must leave them out too.
                names = [name for name in self.model.nodes if name not in doubts.variables]
            answer = self._engine(findings).query(
                findings, names, _checked_options(options), monitor
            )
            if withholds:
                answer = answer.withholding(doubts)
            return self._with_notes(_without_doubted_evidence(answer, doubts))

    def joint(
        self,
        variables: Names,
        evidence: RawEvidence = None,
        *,
        do: RawEvidence = None,
        monitor: Monitor = UNWATCHED,
        **options: Any,
    ) -> Joint:
        """Return the posterior of several discrete variables together."""
        monitor.check()
        with self._lock:
            findings = self._checked_findings(evidence, do)
            names = self._discrete_names(variables)
            doubts = self._doubts(findings, names)
            joint = self._engine(findings).joint(
                findings, names, _checked_options(options), monitor
            )
            return self._with_notes(_without_doubted_evidence(joint, doubts))

    def explain(
        self,
        evidence: RawEvidence = None,
        variables: Names | None = None,
        *,
        top: int = 1,
        do: RawEvidence = None,
        monitor: Monitor = UNWATCHED,
        **options: Any,
    ) -> Explanations:
        """Return the ``top`` most probable assignments.

        They are to all discrete variables (the most probable explanation), or to ``variables``
        with the others summed out (marginal MAP).
        """
        monitor.check()
        with self._lock:
            findings = self._checked_findings(evidence, do)
            if variables is None:
                variables = [
                    variable.name for variable in self.model.variables if not variable.continuous
                ]
            names = self._discrete_names(variables)
            doubts = self._doubts(findings, names)
            best = self._engine(findings).explain(
                findings, names, top, _checked_options(options), monitor
            )
            if doubts.evidence:
                ranked = tuple(replace(each, log_joint=None) for each in best.ranked)
                best = replace(best, ranked=ranked)
            return self._with_notes(_without_doubted_evidence(best, doubts))

    def elimination(
        self,
        targets: Names,
        evidence: RawEvidence = None,
        *,
        do: RawEvidence = None,
        monitor: Monitor = UNWATCHED,
    ) -> Elimination:
        """Return the steps by which variable elimination answers this question."""
        with self._lock:
            findings = self._checked_findings(evidence, do)
            return self._engine(findings).elimination(
                findings, self._discrete_names(targets), monitor
            )

    def cliques(
        self, evidence: RawEvidence = None, *, do: RawEvidence = None, monitor: Monitor = UNWATCHED
    ) -> list[Clique]:
        """Return a junction tree over the discrete variables that the evidence leaves open."""
        with self._lock:
            findings = self._checked_findings(evidence, do)
            return self._engine(findings).cliques(findings, monitor)

    @property
    def is_normalised(self) -> bool:
        """Whether the product of the factors is a distribution as it stands, so that Z is 1."""
        return self.engine.is_normalised

    def partition_function(self, monitor: Monitor = UNWATCHED) -> Estimate:
        """Return an estimate whose ``log_z`` is the log of the partition function."""
        with self._lock:
            return self.engine.partition_function(monitor)

    def _engine(self, findings: Evidence) -> Engine:
        """Return the model's engine, unless a Gaussian has a range, which makes it one no more."""
        if self.model.is_hybrid and has_ranges(findings):
            return DiscretisingEngine(self.model)
        return self.engine

    def _doubts(self, findings: Evidence, targets: Iterable[str]) -> Doubts:
        """Return what depends on undecided arcs, or raise if a target does."""
        doubts = find_doubts(self.model, findings)
        doubts.refuse(targets)
        return doubts

    def _with_notes(self, result: _Result) -> _Result:
        notes = []
        if self.model.is_temporal:
            notes.append(FIRST_STEP)
        if self.model.causality and self.model.is_bare:
            notes.append(_NO_TABLES)
        elif self.model.causality.hidden_causes:
            notes.append(_HIDDEN_CAUSES)
        return replace(result, notes=(*result.notes, *notes)) if notes else result

    def _checked_findings(self, evidence: RawEvidence, do: RawEvidence) -> Evidence:
        """Return the observations and the interventions together, in the model's labels."""
        findings = self.model.checked_evidence(evidence or {})
        for name, state in (do or {}).items():
            if name in findings:
                raise StudioError(f"{name} cannot have both a finding and an intervention.")
            findings |= self.model.checked_evidence({name: Do(state)})
        for name, finding in findings.items():
            if isinstance(finding, Do) and self.model.nodes[name].has_potential:
                raise StudioError(
                    f"An intervention cuts the arcs into a variable, but {name} belongs to an "
                    "undirected part of the model. Observe it instead."
                )
        return findings

    def _checked_names(self, names: Names) -> list[str]:
        unique = dict.fromkeys(as_names(names))
        return [self.model.variable(name).name for name in unique]

    def _discrete_names(self, names: Names | None) -> list[str]:
        checked = [] if names is None else self._checked_names(names)
        for name in checked:
            if self.model.variable(name).continuous:
                raise StudioError(f"{name} is continuous, and this question is about states.")
        return checked


def _without_doubted_evidence(result: _Weighed, doubts: Doubts) -> _Weighed:
    return replace(result, log_evidence=None) if doubts.evidence else result


def _checked_options(values: dict[str, Any]) -> QueryOptions:
    # Checking takes a good share of a small query's time, so the defaults skip it.
    return QueryOptions.checked(**values) if values else DEFAULT_OPTIONS
