"""A model made ready for questions: compile once, query often."""

import threading
from collections.abc import Iterable, Mapping
from typing import Any

from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.inference.answer import Answer, ImpossibleEvidenceError, Posteriors
from pgmstudio.engine.inference.conditions import conditions
from pgmstudio.engine.inference.drafts import find_gaps
from pgmstudio.engine.inference.exact.junction import JunctionTree
from pgmstudio.engine.inference.graph import factor_graph
from pgmstudio.engine.model.network import BayesianNetwork

MEMORY_BUDGET = 2e9


class CompiledModel:
    def __init__(self, model: BayesianNetwork) -> None:
        self.model = model
        self.graph = factor_graph(model)
        self.junction = JunctionTree(self.graph)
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
                self.graph = graph
            self.model = model

    def query(
        self,
        evidence: Mapping[str, Any] | None = None,
        targets: Iterable[str] | None = None,
        *,
        monitor: Monitor = UNWATCHED,
    ) -> Answer:
        with self._lock:
            model, graph = self.model, self.graph
            found = model.checked_evidence(evidence or {})
            names = graph.names if targets is None else [model.variable(t).name for t in targets]
            if not names and not found:
                return Answer(
                    method="junction-tree",
                    exact=True,
                    posteriors=Posteriors({}, {}),
                    log_evidence=0.0,
                )
            given = conditions(model, graph, found, [graph.index[name] for name in names])
            log_z, marginals = self.junction.marginals(given, MEMORY_BUDGET, monitor)
            if marginals is None:
                raise ImpossibleEvidenceError(found)
            gaps = find_gaps(graph, given)
            unanswered = {
                name: f"it depends on a faulty table. {gaps.variables[graph.index[name]]}."
                for name in names
                if graph.index[name] in gaps.variables
            }
            known = {
                name: dict(
                    zip(
                        model.variable(name).states,
                        marginals[graph.states(graph.index[name])].tolist(),
                        strict=True,
                    )
                )
                for name in names
                if name not in unanswered
            }
            return Answer(
                method="junction-tree",
                exact=True,
                posteriors=Posteriors(known, unanswered),
                log_evidence=None if gaps.evidence else log_z if found else 0.0,
                unanswered=unanswered,
            )
