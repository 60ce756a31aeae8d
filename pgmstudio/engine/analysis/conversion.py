"""Converting between directed and undirected networks, and the independences that get lost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from pgmstudio.engine.analysis.independence import boundary
from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.inference.exact.conditionals import conditionals, elimination_tree
from pgmstudio.engine.model.causality import Causality
from pgmstudio.engine.model.chordal import Decomposition, decompose
from pgmstudio.engine.model.cpds import PotentialTable, TableCPD
from pgmstudio.engine.model.cpds.base import check_table_size
from pgmstudio.engine.model.cpds.rows import renormalised
from pgmstudio.engine.model.edits.evidence import map_evidence
from pgmstudio.engine.model.edits.kinds import rebuild, with_kind
from pgmstudio.engine.model.edits.undirected import weights_from_logs
from pgmstudio.engine.model.evidence import Do, Evidence
from pgmstudio.engine.model.graph import Component
from pgmstudio.engine.model.network import BayesianNetwork, MarkovNetwork, Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.potentials import Potential, merge_potentials
from pgmstudio.engine.model.problems import require_finished


@dataclass(frozen=True)
class Independence:
    """The statement ``first ⊥ second | given``, which a converted graph cannot show.

    ``cause`` says what kept the two apart in the original graph, such as a v-structure.
    """

    first: str
    second: str
    given: tuple[str, ...]
    cause: str

    def __str__(self) -> str:
        text = f"{self.first} ⊥ {self.second}"
        return f"{text} | {', '.join(self.given)}" if self.given else text


@dataclass(frozen=True)
class Converted:
    """A converted ``model``, with one ``lost`` independence for each link that had to be added.

    Those independences still hold in the distribution, but the new graph does not show them.
    """

    model: Network
    lost: tuple[Independence, ...]
    notes: tuple[str, ...] = ()


def moralise(model: Network, monitor: Monitor = UNWATCHED) -> Converted:
    """Convert a discrete network into the Markov network that has the same joint distribution.

    Its graph is the moral graph: the parents of each child, or chain component, are joined.
    Interventions among the findings are dropped, with a note.
    """
    require_finished(model, "be converted")
    if continuous := [variable.name for variable in model.variables if variable.continuous]:
        raise StudioError(
            f"A Markov network cannot hold the continuous {listing(continuous)}. Give each "
            "interval states first."
        )
    if model.is_undirected:
        return Converted(model, ())
    factors: list[Potential] = []
    for component in model.components:
        monitor.check()
        node = model.nodes[component.members[0]]
        if node.has_potential:
            factors += _normalised_potentials(model, component, monitor)
        else:
            check_table_size(node.cpd.shape, f"The potential of {node.variable.name}")
            table = PotentialTable(renormalised(node.discrete_cpd.table()))
            factors.append(Potential((*node.parents, node.variable.name), table))

    # A potential over one variable is held by its node.
    potentials = merge_potentials(factors)
    nodes = {}
    for variable in model.variables:
        unary = potentials.pop(frozenset([variable.name]), None)
        table = unary.table if unary else PotentialTable.uniform([len(variable.states)])
        nodes[variable.name] = Node(variable, (), table)
    moral = map_evidence(with_kind(model, MarkovNetwork, nodes, potentials), _without_interventions)
    notes = []
    if moral.evidence != model.evidence or moral.cases != model.cases:
        notes.append("The interventions were left out, since they mean nothing without arcs.")
    if model.causality:
        moral = replace(moral, causality=Causality())
        notes.append("The causal roles, two-headed arcs and marks were left out with the arcs.")
    return Converted(moral, _lost_independences(model, moral), tuple(notes))


def _without_interventions(evidence: Evidence) -> Evidence:
    return {name: finding for name, finding in evidence.items() if not isinstance(finding, Do)}


def _normalised_potentials(
    model: Network, component: Component, monitor: Monitor
) -> list[Potential]:
    """Return a component's potentials and those that normalise them, so that Z is 1.

    A component without parents that is too large to sum over keeps its own Z.
    """
    potentials = model.potentials_of(component)
    try:
        normalisers = conditionals(model, component, potentials, monitor).normalisers
    except TooLargeError:
        if component.parents:
            raise
        return [Potential(potential.scope, potential.table) for potential in potentials]
    # The constant is shared out, since as one number it may be out of range.
    log_share = -sum(float(logs.mean()) for _, logs in normalisers) / len(potentials)
    scale = weights_from_logs(np.array(log_share))
    factors = [
        Potential(potential.scope, PotentialTable(potential.table.values * scale))
        for potential in potentials
    ]
    for scope, logs in normalisers:
        if scope:
            factors.append(Potential(scope, PotentialTable(weights_from_logs(logs.mean() - logs))))
    return factors


def to_bayesian(model: Network, monitor: Monitor = UNWATCHED) -> Converted:
    """Convert a Markov network or chain graph into a Bayesian network with the same joint.

    The undirected edges are triangulated, and directed along an elimination order.
    """
    require_finished(model, "be converted")
    nodes = dict(model.nodes)
    for component in model.components:
        if nodes[component.members[0]].has_potential:
            tables = conditionals(model, component, model.potentials_of(component), monitor).tables
            for (*parents, name), logs in tables:
                nodes[name] = Node(nodes[name].variable, tuple(parents), TableCPD(np.exp(logs)))
    directed = with_kind(model, BayesianNetwork, nodes, {})
    return Converted(directed, _lost_independences(model, directed))


def triangulate(model: Network, monitor: Monitor = UNWATCHED) -> Converted:
    """Convert a network into a decomposable (chordal) Markov network with the same joint.

    A network with arcs is moralised first. The fill-in edges have potentials of ones.
    """
    moral = Converted(model, ()) if model.is_undirected else moralise(model, monitor)
    markov = moral.model
    if decompose(markov.neighbours).decomposable:
        return moral
    potentials = list(markov.potentials.values())
    for component in markov.components:
        for edge in _fill_in_edges(markov, component, monitor):
            potentials.append(Potential(edge, PotentialTable.uniform(markov.cards(edge))))
    chordal = rebuild(markov, markov.nodes, potentials)
    return Converted(chordal, moral.lost + _lost_independences(markov, chordal), moral.notes)


def _fill_in_edges(model: Network, component: Component, monitor: Monitor) -> list[tuple[str, str]]:
    """Return the edges that eliminating a component's variables adds."""
    names, tree = elimination_tree(model, component, monitor, least_states=2)
    if tree is None:
        raise TooLargeError("The network is too densely connected to be triangulated.")
    edges = []
    for cluster, variable in enumerate(tree.variable.tolist()):
        name = names[variable]
        neighbours = set(model.neighbours[name])
        separator = tree.separator[
            tree.separator_start[cluster] : tree.separator_start[cluster + 1]
        ]
        edges += [(name, names[other]) for other in separator if names[other] not in neighbours]
    return edges


def decomposition(model: Network) -> Decomposition:
    """Return whether the undirected graph is decomposable; where there are arcs, the moral graph.

    The result has ``decomposable``, and either the maximal ``cliques`` or a chordless ``cycle``.
    """
    added = list(model.arcs)
    for component in model.components:
        added += combinations(component.parents, 2)
    neighbours = {name: list(others) for name, others in model.neighbours.items()}
    for a, b in added:
        neighbours[a].append(b)
        neighbours[b].append(a)
    return decompose({name: list(dict.fromkeys(others)) for name, others in neighbours.items()})


def _lost_independences(before: Network, after: Network) -> tuple[Independence, ...]:
    """Return an independence of the first graph for each link that only the second has.

    By the local Markov property, the later of the two ends is independent of the other, given its
    parents and neighbours.
    """
    linked = {frozenset(edge) for edge in before.edges}
    component_of = {
        name: number
        for number, component in enumerate(before.components)
        for name in component.members
    }
    lost = []
    for a, b in after.edges:
        if frozenset((a, b)) not in linked:
            # Within one component either end serves, and the smaller boundary is easier to read.
            later = max(a, b, key=lambda name: (component_of[name], -len(boundary(before, name))))
            cause = _cause(before, a, b, component_of)
            lost.append(Independence(a, b, boundary(before, later), cause))
    return tuple(lost)


def _cause(model: Network, a: str, b: str, component_of: Mapping[str, int]) -> str:
    """Return, in words, why a conversion has to link two variables."""
    for child in model.children[a]:
        if b in model.parents[child]:
            return f"the v-structure {a} → {child} ← {b}"
    children_of_a = _first_in_each_component(model.children[a], component_of)
    children_of_b = _first_in_each_component(model.children[b], component_of)
    if shared := children_of_a.keys() & children_of_b.keys():
        component = min(shared)
        return f"the complex {a} → {children_of_a[component]} … {children_of_b[component]} ← {b}"
    if component_of[a] == component_of[b]:
        return "a cycle without a chord"
    return "a parent of the other's component"


def _first_in_each_component(
    names: Sequence[str], component_of: Mapping[str, int]
) -> dict[int, str]:
    first: dict[int, str] = {}
    for name in names:
        first.setdefault(component_of[name], name)
    return first
