"""A counterfactual question: what it changes, and which of its targets have no answer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.inference.incomplete_models import faulty_table_reason
from pgmstudio.engine.model import graph
from pgmstudio.engine.model.base import Problem
from pgmstudio.engine.model.cpds import GaussianCPD, TableCPD
from pgmstudio.engine.model.evidence import Do, Evidence
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.undecided import Arc, Doubts, find_doubts, undecided_reason
from pgmstudio.engine.model.variable import Variable


def check_model(model: Network) -> None:
    """Raise unless the model is a Bayesian network whose arcs are causes and that has numbers."""
    if model.has_decisions:
        raise StudioError(
            "A counterfactual needs to know how each choice was made, which a decision network "
            "leaves open. Make the decisions chance nodes, and remove the utilities."
        )
    if model.is_temporal:
        raise StudioError("Unroll the dynamic network first, and ask about its steps.")
    if not model.is_directed:
        raise StudioError(
            f"A counterfactual follows arcs from causes to effects, but a {model.title} has "
            "undirected edges."
        )
    if model.causality.marks:
        raise StudioError(
            "These arcs were learned by FCI and may hide common causes, so they give no "
            "counterfactual. To accept the graph as drawn, use --as-drawn in a command, or "
            "accept_arcs in Python."
        )
    if model.is_bare:
        raise StudioError(
            "This is a bare graph, and a counterfactual needs numbers. Fill in its tables, or fit "
            "them."
        )


def root_node(variable: Variable) -> Node:
    """Return a node without parents that allows any value, for a variable that is set."""
    if variable.continuous:
        return Node(variable, (), GaussianCPD.standard([]))
    return Node(variable, (), TableCPD.uniform([len(variable.states)]))


@dataclass(frozen=True)
class Question:
    """What was seen in the actual world, and what is set in the imagined one."""

    #: The model as it was given.
    original: Network
    #: What was seen, and any intervention that was really made.
    facts: Evidence
    do: Mapping[str, Do]

    @classmethod
    def checked(cls, model: Network, evidence: Mapping[str, Any], do: Mapping[str, Any]) -> Self:
        """Return the question in the model's own labels, or raise if it cannot be asked."""
        check_model(model)
        if not hasattr(do, "items"):
            raise StudioError(f"What is changed is written {{variable: state}}, not {do!r}.")
        actions = {name: s if isinstance(s, Do) else Do(s) for name, s in do.items()}
        checked = model.checked_evidence(actions)
        do = {name: action for name, action in checked.items() if isinstance(action, Do)}
        return cls(model, model.checked_evidence(evidence), do)

    @cached_property
    def _actions(self) -> dict[str, Do]:
        """The interventions that were really made."""
        return {name: fact for name, fact in self.facts.items() if isinstance(fact, Do)}

    @cached_property
    def model(self) -> Network:
        """The actual world, in which a variable that was really set has no causes."""
        cut = {name: root_node(self.original.variable(name)) for name in self._actions}
        return replace(self.original, nodes={**self.original.nodes, **cut})

    @cached_property
    def evidence(self) -> Evidence:
        """The findings on :attr:`model`."""
        return {**self.facts, **{name: action.state for name, action in self._actions.items()}}

    @cached_property
    def imagined_parents(self) -> graph.Links:
        """The parents of each variable in the imagined world."""
        return graph.cut_arcs_into(self.model.parents, self.do)

    @cached_property
    def changed(self) -> set[str]:
        """The variables that may differ between the worlds."""
        changed = set()
        for name in self.model.order:
            if name in self.do:
                if self.evidence.get(name) != self.do[name].state:
                    changed.add(name)
            elif not changed.isdisjoint(self.model.parents[name]):
                changed.add(name)
        return changed

    @cached_property
    def informed(self) -> set[str]:
        """The variables about whose noise the findings may say something."""
        return graph.ancestors(self.model.parents, self.evidence)

    def copied(self, targets: Iterable[str]) -> set[str]:
        """Return the changed variables whose imagined values these targets need."""
        return self.changed & graph.ancestors(self.imagined_parents, targets)

    def coupled(self, targets: Iterable[str]) -> set[str]:
        """Return the variables whose mechanism these targets need in both worlds."""
        return (self.copied(targets) & self.informed).difference(self.do)

    def obstacle(self, target: str) -> str:
        """Return the text that follows "X has no answer:", or nothing if the target has one."""
        is_seen = target not in self.changed and isinstance(self.evidence.get(target), str)
        needed = graph.ancestors(self.imagined_parents, [target]).difference(self.do)
        for name, problem in self._problems.items():
            if name in self.informed or name in needed:
                return faulty_table_reason(problem)
        if target in self.do or is_seen:
            return ""
        if arcs := self.undecided_arcs(target):
            return undecided_reason(arcs)
        # A table that was fitted to confounded data is no mechanism, even if its causes are cut.
        used = graph.ancestors(self.original.parents, [target, *self.facts])
        pairs = [pair for pair in self.original.causality.hidden_causes if used.issuperset(pair)]
        if pairs:
            drawn = listing((f"{a} ↔ {b}" for a, b in pairs), 5)
            return (
                f"it depends on {drawn}, and the tables do not describe a hidden common cause. "
                "Draw the cause as a node."
            )
        return ""

    @cached_property
    def _problems(self) -> dict[str, Problem]:
        """The faulty CPDs, with those whose empty rows only the intervention reaches."""
        reachability = self.model.reachability.under(self.do)
        problems = [*self.model.problems, *map(reachability.problem, sorted(self.changed))]
        return {problem.variable: problem for problem in problems if problem}

    @cached_property
    def _doubts(self) -> list[Doubts]:
        """What undecided arcs leave open of the intervention, and of any that was really made."""
        doubts = [find_doubts(self.original, {**self._actions, **self.do})]
        return [*doubts, find_doubts(self.original, self.facts)]

    def undecided_arcs(self, target: str) -> list[Arc]:
        """Return the undecided arcs on which the target's answer depends."""
        undecided = set(self.original.diagram.undecided).intersection(self.model.arcs)
        if not undecided:
            return []
        arcs = {arc for doubts in self._doubts for arc in doubts.arcs([target])}
        if self._doubts[1].evidence:
            arcs.update(self._doubts[1].arcs())
        # Turning an arc between two effects keeps P(target | do), but not whose noise is whose.
        causes = {name: list(parents) for name, parents in self.model.parents.items()}
        for parent, child in undecided:
            causes[parent].append(child)
        effects = self.changed.difference(self.do) & graph.ancestors(causes, self.evidence)
        if target in self.changed:
            effects &= graph.ancestors(graph.cut_arcs_into(causes, self.do), [target])
            arcs.update(arc for arc in undecided if not effects.isdisjoint(arc))
        return sorted(arcs)
