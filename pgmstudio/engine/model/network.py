"""The Bayesian network."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

from pgmstudio.engine.core.errors import StudioError, unknown_name
from pgmstudio.engine.core.wording import counted
from pgmstudio.engine.model.cpds import CPD
from pgmstudio.engine.model.cpds.base import check_table_size
from pgmstudio.engine.model.diagram import Diagram
from pgmstudio.engine.model.evidence import Evidence, Finding, checked_finding
from pgmstudio.engine.model.variable import Variable


class CycleError(StudioError):
    """``cycle`` lists the variables along the arcs, with the first one again at the end."""

    def __init__(self, message: str, cycle: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.cycle = tuple(cycle)


@dataclass(frozen=True)
class Node:
    variable: Variable
    parents: tuple[str, ...]
    cpd: CPD
    #: For each row of a fitted CPD, how many rows of data it rests on.
    support: tuple[float, ...] = ()


def check_parent(parent: Variable, child: Variable) -> None:
    if parent.continuous and not child.continuous:
        raise StudioError(
            f"The continuous {parent.name} cannot be a parent of the discrete {child.name}. "
            f"Give {parent.name} interval states instead."
        )


@dataclass(frozen=True, repr=False)
class BayesianNetwork:
    """An acyclic network whose CPDs have the right shapes, though perhaps faulty numbers.

    ``nodes`` alone defines the distribution, and edits that leave it alone keep its identity.
    The rest is saved beside it: the drawing, the findings entered in the window, named sets of
    findings (``cases``), the variables being ``watched`` and the window's ``inference`` options.
    Build one with :meth:`of` or with the functions in ``edits``, which keep it well formed.
    """

    kind: ClassVar[str] = "bayesian-network"

    nodes: Mapping[str, Node] = field(default_factory=dict)
    name: str = ""
    description: str = ""
    properties: tuple[str, ...] = ()
    diagram: Diagram = field(default_factory=Diagram)
    evidence: Evidence = field(default_factory=dict)
    cases: Mapping[str, Evidence] = field(default_factory=dict)
    watched: tuple[str, ...] = ()
    inference: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, nodes: Iterable[Node], **details: Any) -> Self:
        by_name: dict[str, Node] = {}
        for node in nodes:
            if by_name.setdefault(node.variable.name, node) is not node:
                raise StudioError(f"There are two variables called {node.variable.name}.")
        network = cls(by_name, **details)
        for node in by_name.values():
            network.check_node(node)
        _ = network.order
        return network

    def check_node(self, node: Node) -> None:
        name = node.variable.name
        if len(set(node.parents)) < len(node.parents):
            raise StudioError(f"{name} has the same parent twice.")
        shape = (*(len(self.variable(p).states) for p in node.parents), len(node.variable.states))
        for parent in node.parents:
            check_parent(self.variable(parent), node.variable)
        check_table_size([node.cpd.working_size], f"The tables of {name}")
        if node.cpd.shape != shape:
            raise StudioError(
                f"{name} has {counted(len(node.parents), 'parent')}; with it they have {shape} "
                f"states, but this CPD is for {node.cpd.shape}."
            )

    def __repr__(self) -> str:
        return f"<BayesianNetwork {self.name!r}: {len(self.nodes)} variables>"

    def node(self, name: str) -> Node:
        if name not in self.nodes:
            raise unknown_name("There is no variable", str(name), self.nodes)
        return self.nodes[name]

    def variable(self, name: str) -> Variable:
        return self.node(name).variable

    def parent_variables(self, name: str) -> list[Variable]:
        return [self.nodes[parent].variable for parent in self.node(name).parents]

    def discrete_part(self) -> "BayesianNetwork":
        """A whole network in itself, since no discrete variable has a continuous parent."""
        return BayesianNetwork({n: d for n, d in self.nodes.items() if not d.variable.continuous})

    def case(self, name: str) -> Evidence:
        if name not in self.cases:
            raise unknown_name("There is no case", name, self.cases)
        return self.cases[name]

    def checked_evidence(self, given: Mapping[str, Any]) -> dict[str, Finding]:
        if not hasattr(given, "items"):
            raise StudioError(f"Evidence is written {{variable: state}}, not {given!r}.")
        return {name: checked_finding(self.variable(name), f) for name, f in given.items()}

    @property
    def variables(self) -> list[Variable]:
        return [node.variable for node in self.nodes.values()]

    @property
    def edges(self) -> list[tuple[str, str]]:
        """(parent, child) names."""
        return [(parent, name) for name, node in self.nodes.items() for parent in node.parents]

    @property
    def parameters(self) -> int:
        return sum(node.cpd.parameters for node in self.nodes.values())

    @cached_property
    def is_hybrid(self) -> bool:
        """Whether any variable is continuous."""
        return any(node.variable.continuous for node in self.nodes.values())

    @cached_property
    def children(self) -> Mapping[str, Sequence[str]]:
        children: dict[str, list[str]] = {name: [] for name in self.nodes}
        for parent, child in self.edges:
            children[parent].append(child)
        return children

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The names with every parent before its children."""
        waiting = {name: len(node.parents) for name, node in self.nodes.items()}
        order = [name for name, count in waiting.items() if not count]
        for name in order:
            for child in self.children[name]:
                waiting[child] -= 1
                if not waiting[child]:
                    order.append(child)
        if len(order) < len(self.nodes):
            cycle = self._cycle_among({name for name, count in waiting.items() if count})
            raise CycleError(f"The arcs form a cycle: {' → '.join(cycle)}.", cycle)
        return tuple(order)

    def _cycle_among(self, unsorted: set[str]) -> list[str]:
        walk: dict[str, int] = {}
        name = min(unsorted)
        while name not in walk:
            walk[name] = len(walk)
            name = next(parent for parent in self.nodes[name].parents if parent in unsorted)
        return [name, *reversed(list(walk)[walk[name] :])]

    def path(self, start: str, end: str) -> list[str] | None:
        """A shortest directed path, both ends included."""
        towards_end: dict[str, str | None] = {end: None}
        queue = deque([end])
        while queue and start not in towards_end:
            name = queue.popleft()
            for parent in self.nodes[name].parents:
                if parent not in towards_end:
                    towards_end[parent] = name
                    queue.append(parent)
        if start not in towards_end:
            return None
        path = [start]
        while (step := towards_end[path[-1]]) is not None:
            path.append(step)
        return path
