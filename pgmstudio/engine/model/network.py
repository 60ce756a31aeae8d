"""Networks of every kind: Bayesian, Markov, chain graphs, dynamic and decision networks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar, Self, TypeGuard, cast

from pgmstudio.engine.core.errors import StudioError, unknown_name
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.model.bare_graph import blank_nodes, is_blank, parents_from_arcs
from pgmstudio.engine.model.base import Model, Problem
from pgmstudio.engine.model.causality import Causality
from pgmstudio.engine.model.cpds import PotentialTable
from pgmstudio.engine.model.cpds.base import check_table_size
from pgmstudio.engine.model.diagram import Diagram
from pgmstudio.engine.model.equation_problems import undefined_equations
from pgmstudio.engine.model.evidence import Evidence, Finding, checked_finding
from pgmstudio.engine.model.graph import Component, Links, chain_components, find_path
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.potentials import (
    Potential,
    Potentials,
    free_parameters,
    merge_potentials,
    potential_title,
)
from pgmstudio.engine.model.reachability import Reachability
from pgmstudio.engine.model.table_problems import later_problems, step_problems
from pgmstudio.engine.model.transitions import Transitions, previous_step_name
from pgmstudio.engine.model.variable import Variable, as_names

DECISIONS_RULE = "Decisions and utilities do not go with edges or temporal arcs."


@dataclass(frozen=True, repr=False)
class Network(Model):
    """A graph without cycles whose tables have the right shapes, though perhaps faulty numbers.

    It never changes: the functions in ``edits`` return a new one, and change its kind as its links
    require. Each kind is a subclass, and allows the following.

    ================  ====  ================  =============  ====================  ==========
    Kind              Arcs  Undirected edges  Temporal arcs  Decisions, utilities  Continuous
    ================  ====  ================  =============  ====================  ==========
    BayesianNetwork   yes   no                no             no                    yes
    MarkovNetwork     no    yes               no             no                    no
    ChainGraph        yes   yes               no             no                    no
    DynamicNetwork    yes   no                one or more    no                    no
    InfluenceDiagram  yes   no                no             one or more           yes
    ================  ====  ================  =============  ====================  ==========

    ``nodes`` (by name), ``potentials`` and ``transitions`` define the distribution, and keep their
    identity through edits that leave them alone. The rest is saved beside them: the ``diagram``,
    the entered ``evidence``, named sets of findings (``cases``), the variables being ``watched``
    and the window's ``inference`` options.
    """

    command = "query"
    #: It has arcs alone, so that every node has a distribution of its own.
    is_directed: ClassVar[bool] = True
    #: It has edges alone, so that its potentials are normalised all together.
    is_undirected: ClassVar[bool] = False
    #: It has temporal arcs, so that it describes a sequence of steps.
    has_temporal_arcs: ClassVar[bool] = False
    #: It has decision or utility nodes, so that it is not one distribution.
    has_decisions: ClassVar[bool] = False
    #: Its chance nodes may be continuous.
    allows_continuous: ClassVar[bool] = False

    nodes: Mapping[str, Node] = field(default_factory=dict)
    properties: tuple[str, ...] = ()
    diagram: Diagram = field(default_factory=Diagram)
    evidence: Evidence = field(default_factory=dict)
    cases: Mapping[str, Evidence] = field(default_factory=dict)
    watched: tuple[str, ...] = ()
    inference: Mapping[str, Any] = field(default_factory=dict)
    #: The class of a classifier or of a mixture, about which cases are asked.
    target: str = ""
    #: Those over two or more variables. A potential over one is its node's table.
    potentials: Potentials = field(default_factory=dict)
    #: A dynamic network's tables for the later steps. Its nodes are the first step.
    transitions: Transitions = field(default_factory=dict)
    #: A dynamic network's findings, step by step.
    timeline: tuple[Evidence, ...] = ()
    #: It was grounded from tables, whose values are its ``evidence`` and count in every query.
    is_ground: bool = False
    #: The named numbers that equations may use.
    constants: Mapping[str, float] = field(default_factory=dict)
    #: The marked treatment and outcome, the unobserved variables and the two-headed arcs.
    causality: Causality = field(default_factory=Causality)

    @classmethod
    def of(
        cls, nodes: Iterable[Node], potentials: Iterable[Potential] = (), **details: Any
    ) -> Self:
        """Return a network of this kind, after checking it. ``details`` are its other fields."""
        by_name: dict[str, Node] = {}
        for node in nodes:
            if by_name.setdefault(node.variable.name, node) is not node:
                raise StudioError(f"There are two variables called {node.variable.name}.")
        network = cls(by_name, potentials=merge_potentials(potentials), **details)
        if shared := by_name.keys() & network.constants.keys():
            raise StudioError(f"{min(shared)} is the name of a variable and of a constant.")
        for node in by_name.values():
            network.check_node(node)
        for potential in network.potentials.values():
            network.check_potential(potential)
        network.check_kind()
        _ = network.components  # This raises if there is a cycle.
        return network

    def with_table_values(self, evidence: Mapping[str, Any] | None) -> dict[str, Any]:
        """Return the findings of a query: these, and in a ground network the tables' values too."""
        known = self.evidence if self.is_ground else {}
        return {**known, **(evidence or {})}

    def check_node(self, node: Node) -> None:
        """Raise unless the node's CPD accepts its parents, and has the shape that they give it."""
        name = node.variable.name
        if len(set(node.parents)) < len(node.parents):
            raise StudioError(f"{name} has the same parent twice.")
        shape = (*self.cards(node.parents), len(node.variable.states))
        for parent in node.parents:
            node.cpd.check_parent(self.variable(parent), node.variable)
        check_table_size([node.cpd.working_size], f"The tables of {name}")
        if node.cpd.shape != shape:
            raise StudioError(
                f"{name} has {counted(len(node.parents), 'parent')}; with it they have {shape} "
                f"states, but this CPD is for {node.cpd.shape}."
            )

    def check_potential(self, potential: Potential) -> None:
        """Raise unless the potential's variables, parents and shape fit this network."""
        if len(potential.variables) < 2 or len(set(potential.scope)) < len(potential.scope):
            raise StudioError(f"{potential.title} must be over two or more different variables.")
        shape = self.cards(potential.scope)
        for parent in potential.given:
            others = [name for name in potential.variables if parent not in self.node(name).parents]
            if others:
                raise StudioError(
                    f"{potential_title(potential.variables)} cannot depend on {parent}, which is "
                    f"not a parent of {listing(others)}."
                )
        if potential.table.shape != shape:
            raise StudioError(
                f"The variables of {potential.title} have {shape} states, but its table is for "
                f"{potential.table.shape}."
            )

    def check_kind(self) -> None:
        """Raise unless the links and nodes are those of this kind; see the table in the class."""
        self._check_links()
        self._check_nodes()

    def _check_links(self) -> None:
        dynamic_rule = "A dynamic network, and only that, has temporal arcs and no potentials."
        if self.is_directed and self.potentials:
            if self.has_temporal_arcs:
                raise StudioError(dynamic_rule)
            if self.has_decisions:
                raise StudioError(DECISIONS_RULE)
            raise StudioError("A Bayesian network has no potentials.")
        if self.has_temporal_arcs != bool(self.transitions):
            raise StudioError(dynamic_rule)
        if self.is_undirected and self.arcs:
            raise StudioError("A Markov network has no arcs.")

    def _check_nodes(self) -> None:
        if self.has_decisions != any(node.kind != "chance" for node in self.nodes.values()):
            raise StudioError("A decision network, and only that, has decision or utility nodes.")
        for name, node in self.nodes.items():
            if node.kind == "utility":
                if self.children[name]:
                    raise StudioError(f"{name} is a utility, so it has no children.")
                continue
            if node.variable.continuous and not self.allows_continuous:
                raise StudioError(
                    f"A {self.title} holds only discrete variables. Give {name} interval states."
                )
            needs_potential = self.is_undirected or bool(self.neighbours[name])
            if node.has_potential != needs_potential:
                needed = "a potential" if needs_potential else "a distribution"
                raise StudioError(f"In this {self.title}, the table of {name} must be {needed}.")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}: {len(self.nodes)} variables>"

    def shares_tables(self, other: "Network") -> bool:
        """Return whether no edit between the two networks has touched the distribution."""
        return (
            self.nodes is other.nodes
            and self.potentials is other.potentials
            and self.transitions is other.transitions
        )

    def potential(self, names: Iterable[str]) -> Potential:
        """Return the potential over exactly these variables. Over one, it is that node's table."""
        variables = tuple(self.variable(name).name for name in as_names(names))
        if len(variables) == 1:
            node = self.nodes[variables[0]]
            if isinstance(node.cpd, PotentialTable):
                return Potential(variables, node.cpd, node.parents)
        if frozenset(variables) not in self.potentials:
            raise StudioError(f"There is no potential {potential_title(variables)}.")
        return self.potentials[frozenset(variables)]

    def potentials_of(self, component: Component) -> list[Potential]:
        """Return the potentials of an undirected component: its nodes', then the larger ones."""
        unary = []
        larger = []
        for name in component.members:
            node = self.nodes[name]
            unary.append(Potential((name,), cast(PotentialTable, node.cpd), node.parents))
            larger += [
                joining
                for joining in self.potentials_by_variable[name]
                if joining.variables[0] == name
            ]
        return unary + larger

    def node(self, name: str) -> Node:
        """Return the node of this name. An unknown name raises an error that suggests others."""
        if name not in self.nodes:
            raise unknown_name("There is no variable", str(name), self.nodes)
        return self.nodes[name]

    def variable(self, name: str) -> Variable:
        """Return the variable of this name. An unknown name raises as in :meth:`node`."""
        return self.node(name).variable

    def cards(self, names: Iterable[str]) -> tuple[int, ...]:
        """Return the number of states of each of these variables; 0 for a continuous one."""
        return tuple(len(self.variable(name).states) for name in names)

    def parent_variables(self, name: str) -> list[Variable]:
        """Return a node's parents, in the order of its CPD's axes."""
        return [self.nodes[parent].variable for parent in self.node(name).parents]

    def discrete_part(self) -> "BayesianNetwork":
        """Return the network of the discrete variables. Raises if one has a continuous parent."""
        nodes = {name: node for name, node in self.nodes.items() if not node.variable.continuous}
        for name, node in nodes.items():
            for parent in node.parents:
                if parent not in nodes:
                    raise StudioError(
                        "This needs a network in which no discrete variable has a continuous "
                        f"parent, but {name} depends on {parent}."
                    )
        return BayesianNetwork(nodes, constants=self.constants)

    def case(self, name: str) -> Evidence:
        """Return the findings of the saved case of this name."""
        if name not in self.cases:
            raise unknown_name("There is no case", name, self.cases)
        return self.cases[name]

    def checked_evidence(self, given: Mapping[str, Any]) -> dict[str, Finding]:
        """Return ``{variable: finding}`` in the variables' own labels, or raise if it is wrong."""
        if not hasattr(given, "items"):
            raise StudioError(f"Evidence is written {{variable: state}}, not {given!r}.")
        return {name: checked_finding(self.variable(name), value) for name, value in given.items()}

    @property
    def variables(self) -> list[Variable]:
        return [node.variable for node in self.nodes.values()]

    @property
    def is_temporal(self) -> bool:
        return bool(self.transitions)

    @cached_property
    def problems(self) -> list[Problem]:
        """One problem for each CPD, potential or transition that cannot be used."""
        problems = step_problems(self.reachability, self.potentials.values())
        problems += self.undefined_equations.values()
        if self.transitions:
            later = self.later_reachability
            problems += later_problems(self.nodes, self.transitions, later, problems)
        return problems

    @cached_property
    def undefined_equations(self) -> Mapping[str, Problem]:
        """The equations that have no value for some values that their parents really take."""
        return undefined_equations(self.nodes, self.order)

    @cached_property
    def reachability(self) -> Reachability:
        """Which rows of zeros can be reached, if every option of each decision is open."""
        return Reachability(self.nodes, self.potentials_by_variable if self.potentials else {})

    @cached_property
    def later_reachability(self) -> Reachability:
        """Which rows of zeros the later steps of a dynamic network can reach."""
        return self.reachability.later(self.transitions)

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """The arcs, each as the names (parent, child)."""
        return [(parent, name) for name, node in self.nodes.items() for parent in node.parents]

    @cached_property
    def undirected_edges(self) -> list[tuple[str, str]]:
        """The undirected edges, each once, with its ends in the order of the variables."""
        rank = {name: position for position, name in enumerate(self.nodes)}
        edges = []
        for potential in self.potentials.values():
            for a, b in combinations(potential.variables, 2):
                edges.append((a, b) if rank[a] < rank[b] else (b, a))
        return list(dict.fromkeys(edges))

    @property
    def edges(self) -> list[tuple[str, str]]:
        """All links as pairs of names: the arcs, the temporal arcs, then the undirected edges."""
        return [*self.arcs, *self.temporal_arcs, *self.undirected_edges]

    @cached_property
    def temporal_arcs(self) -> dict[tuple[str, str], str]:
        """The temporal arcs, as a mapping from (``parent[t-1]``, child) to the parent's name."""
        return {
            (previous_step_name(parent), child): parent
            for child, transition in self.transitions.items()
            for parent in transition.previous
        }

    def transition_parents(self, name: str) -> list[Variable]:
        """Return the parents of a transition: the node's, then those named ``parent[t-1]``."""
        temporal_parents = [
            replace(self.variable(parent), name=previous_step_name(parent))
            for parent in self.transitions[name].previous
        ]
        return self.parent_variables(name) + temporal_parents

    @cached_property
    def parameters(self) -> int:
        """The number of free parameters. What overlapping potentials share is counted once."""
        count = sum(node.cpd.parameters for node in self.nodes.values() if not node.has_potential)
        count += sum(transition.table.parameters for transition in self.transitions.values())
        unary = [self.potential(name) for name, node in self.nodes.items() if node.has_potential]
        cards = {variable.name: len(variable.states) for variable in self.variables}
        return count + free_parameters([*unary, *self.potentials.values()], cards)

    @cached_property
    def is_hybrid(self) -> bool:
        """Whether any variable is continuous."""
        return any(node.variable.continuous for node in self.nodes.values())

    @cached_property
    def is_bare(self) -> bool:
        """Whether it is only a graph, in which no table has been filled in or fitted."""
        return not self.potentials and all(map(is_blank, self.nodes.values()))

    @cached_property
    def children(self) -> Links:
        """The names of each node's children."""
        children: dict[str, list[str]] = {name: [] for name in self.nodes}
        for parent, child in self.arcs:
            children[parent].append(child)
        return children

    @cached_property
    def neighbours(self) -> Links:
        """The names that undirected edges join to each node."""
        neighbours: dict[str, list[str]] = {name: [] for name in self.nodes}
        for a, b in self.undirected_edges:
            neighbours[a].append(b)
            neighbours[b].append(a)
        return neighbours

    @cached_property
    def potentials_by_variable(self) -> Mapping[str, Sequence[Potential]]:
        """For each variable, the potentials that join it to others."""
        touching: dict[str, list[Potential]] = {name: [] for name in self.nodes}
        for potential in self.potentials.values():
            for name in potential.variables:
                touching[name].append(potential)
        return touching

    @cached_property
    def parents(self) -> Links:
        """The names of each node's parents."""
        return {name: node.parents for name, node in self.nodes.items()}

    @cached_property
    def components(self) -> Sequence[Component]:
        """The chain components, parents first."""
        return chain_components(self.parents, self.neighbours)

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The names with every parent before its children."""
        return tuple(name for component in self.components for name in component.members)

    def path(self, start: str, end: str) -> list[str] | None:
        """Return a shortest path, with both ends, that never goes against an arc; or ``None``."""
        return find_path(self.parents, self.neighbours, start, end)


class BayesianNetwork(Network):
    """A :class:`Network` of arcs, whose joint is the product of the nodes' distributions.

    ``BayesianNetwork([("Z", "T"), ("Z", "Y"), ("T", "Y")])`` is a bare graph with these arcs. Its
    variables are yes or no, and its tables uniform, until they are edited or fitted.
    """

    kind = "bayesian-network"
    title = "Bayesian network"
    allows_continuous = True

    def __init__(
        self, nodes: Mapping[str, Node] | Iterable[Sequence[str]] = (), **details: Any
    ) -> None:
        if isinstance(nodes, Mapping) and all(isinstance(node, Node) for node in nodes.values()):
            super().__init__(nodes, **details)
        else:
            bare = blank_nodes(parents_from_arcs(nodes))
            super().__init__({node.variable.name: node for node in bare}, **details)
            _ = self.components  # This raises if there is a cycle.


class MarkovNetwork(Network):
    """A :class:`Network` of undirected edges, whose joint is the potentials' product over Z."""

    kind = "markov-network"
    title = "Markov network"
    is_directed = False
    is_undirected = True


class ChainGraph(Network):
    """A :class:`Network` of arcs and undirected edges, in the Lauritzen-Wermuth-Frydenberg sense.

    The potentials of each chain component are normalised given the component's parents.
    """

    kind = "chain-graph"
    title = "chain graph"
    is_directed = False


class DynamicNetwork(Network):
    """A Bayesian network repeated in time, with temporal arcs from each step to the next."""

    kind = "dynamic-network"
    title = "dynamic network"
    has_temporal_arcs = True


class InfluenceDiagram(Network):
    """A Bayesian network with decisions to make, and utilities that add up."""

    kind = "influence-diagram"
    title = "decision network"
    has_decisions = True
    allows_continuous = True


KINDS: dict[str, type[Network]] = {
    subclass.kind: subclass
    for subclass in (BayesianNetwork, MarkovNetwork, ChainGraph, DynamicNetwork, InfluenceDiagram)
}


def is_network(model: Model) -> TypeGuard[Network]:
    """Return whether a model is of one of the kinds that are drawn on the canvas."""
    return model.kind in KINDS


def as_network(model: Model, use: str = "This") -> Network:
    """Return the model if it is a network, and otherwise refuse it. ``use`` opens the message."""
    if not isinstance(model, Network):
        raise StudioError(f"{use} needs a network, not a {model.title}. Try {model.command}.")
    return model
