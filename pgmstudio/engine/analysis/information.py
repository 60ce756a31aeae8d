"""Entropies, mutual information and distances, in bits."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.numbers import parse_number
from pgmstudio.engine.inference.answer import Answer
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.inference.discrete import MAX_JOINT_ENTRIES
from pgmstudio.engine.inference.discretisation.engine import discretised
from pgmstudio.engine.inference.factor_beliefs import FactorBeliefs
from pgmstudio.engine.inference.factor_graph import FactorGraph
from pgmstudio.engine.inference.to_factor_graph import factor_graph
from pgmstudio.engine.learning.parameters.supported_cpds import equations_without_tables
from pgmstudio.engine.model.cpds import DiscreteCPD
from pgmstudio.engine.model.cpds.rows import renormalised
from pgmstudio.engine.model.evidence import Evidence
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.problems import require_finished
from pgmstudio.engine.model.variable import Variable

#: A joint table over more variables would have more axes than some versions of numpy allow.
_MAX_JOINT_VARIABLES = 32
#: Link strengths come from a junction tree of up to this size, and else from belief propagation.
_MAX_EXACT_ENTRIES = 1e8
#: Information is rounded to this many decimals, so that independence gives exactly 0.
_DECIMALS = 13


def fits_in_a_joint(cards: Sequence[int]) -> bool:
    """Return whether a joint table can be built over variables with these numbers of states."""
    return math.prod(cards) <= MAX_JOINT_ENTRIES and len(cards) <= _MAX_JOINT_VARIABLES


def entropy(joint: Floats, axes: Sequence[int] | None = None) -> float:
    """Return the entropy, in bits, of a joint table or of its marginal over these axes."""
    if axes is not None:
        joint = joint.sum(axis=tuple(axis for axis in range(joint.ndim) if axis not in axes))
    probabilities = np.ravel(joint)
    positive = probabilities[probabilities > 0]
    # Adding 0.0 turns −0.0 into 0.0.
    return max(float(-positive @ np.log2(positive)), 0.0) + 0.0


def mutual_information(
    joint: Floats, x: Sequence[int], y: Sequence[int], given: Sequence[int] = ()
) -> float:
    """Return I(X; Y | Z) in bits, where ``x``, ``y`` and ``given`` are axes of a joint table."""
    bits = (
        entropy(joint, (*x, *given))
        + entropy(joint, (*y, *given))
        - entropy(joint, (*x, *y, *given))
        - entropy(joint, given)
    )
    return round(max(bits, 0.0), _DECIMALS)


@dataclass(frozen=True)
class Information:
    """H(X | Z), H(X | Y, Z) and I(X; Y | Z) in bits, and whether inference was ``exact``."""

    entropy: float
    conditional_entropy: float
    mutual_information: float
    exact: bool


def information(
    compiled: CompiledModel,
    x: Sequence[str],
    y: Sequence[str],
    given: Sequence[str],
    evidence: Evidence,
    monitor: Monitor,
) -> Information:
    """Return how uncertain ``x`` is, and how much ``y`` tells about it, once ``given`` is known."""
    names = [*x, *y, *given]
    if len(set(names)) < len(names) or not x:
        raise StudioError("Name at least one variable, and each only once.")
    joint = compiled.joint(names, evidence, monitor=monitor)
    table = joint.probabilities
    x_axes = [names.index(name) for name in x]
    y_axes = [names.index(name) for name in y]
    given_axes = [names.index(name) for name in given]
    x_entropy = max(entropy(table, x_axes + given_axes) - entropy(table, given_axes), 0.0)
    shared = mutual_information(table, x_axes, y_axes, given_axes)
    return Information(x_entropy, max(x_entropy - shared, 0.0), shared, joint.exact)


def moments(variable: Variable, answer: Answer) -> tuple[float, float] | None:
    """Return a variable's posterior mean and variance; ``None`` if its states are not numbers.

    A state counts as its value, and an interval as its data, or without summaries as its midpoint.
    """
    if density := answer.densities.get(variable.name):
        return density.mean, density.deviation**2
    numbers: Sequence[float | None] = variable.state_numbers
    if not variable.bounds and not variable.values:
        numbers = [parse_number(state) for state in variable.states]
    if not numbers or None in numbers or variable.name not in answer.posteriors:
        return None
    values = np.array(numbers)
    probabilities = np.array(list(answer.posteriors[variable.name].values()))
    if variable.summaries:
        mean, deviation = variable.mean_and_deviation(probabilities).tolist()
        return mean, deviation * deviation
    mean = float(probabilities @ values)
    return mean, float(probabilities @ (values - mean) ** 2)


@dataclass(frozen=True)
class Distances:
    """How far a distribution Q is from P.

    ``relative_entropy`` is the KL divergence D(P ‖ Q) in bits, which is infinite if Q rules out
    what P allows. The others are norms of P − Q, and ``None`` if the joint is too large to build.
    """

    relative_entropy: float
    l1: float | None
    l2: float | None
    maximum: float | None

    @classmethod
    def between(cls, p: Floats, q: Floats) -> "Distances":
        """Return the distances between two tables of probabilities of the same shape."""
        from scipy.special import rel_entr

        gaps = np.abs(p - q)
        return cls(
            relative_entropy=max(float(rel_entr(p, q).sum()) / math.log(2), 0.0),
            l1=float(gaps.sum()),
            l2=float(np.sqrt((gaps**2).sum())),
            maximum=float(gaps.max()),
        )


@dataclass(frozen=True)
class Comparison:
    """The distances between two models over each variable, and over all of them together.

    ``joint`` is ``None`` if that is out of reach.
    """

    joint: Distances | None
    marginals: dict[str, Distances]
    exact: bool


def _check_same_states(variable: Variable, other: Variable) -> None:
    if set(variable.states) != set(other.states):
        raise StudioError(
            f"{variable.name} has the states {listing(variable.states)} in one, and "
            f"{listing(other.states)} in the other."
        )


def _aligned_joint(
    compiled: CompiledModel, variables: Sequence[Variable], evidence: Evidence, monitor: Monitor
) -> tuple[Floats, bool]:
    """Return a joint, and whether it is exact. Its states are in the order of these variables.

    The variables may be those of another model.
    """
    orders = []
    for variable in variables:
        counterpart = compiled.model.variable(variable.name)
        _check_same_states(variable, counterpart)
        orders.append([counterpart.index(state) for state in variable.states])
    joint = compiled.joint([variable.name for variable in variables], evidence, monitor=monitor)
    return joint.probabilities[np.ix_(*orders)], joint.exact


def compare(p: Network, q: Network, names: Sequence[str], monitor: Monitor) -> Comparison:
    """Return the distances between two models' posteriors, each under its own entered findings.

    Without ``names``, they are over the discrete variables that both have and neither has observed.
    """
    observed = {*p.evidence, *q.evidence}
    if not names:
        discrete = [variable.name for variable in p.variables if not variable.continuous]
        names = [name for name in discrete if name in q.nodes and name not in observed]
    if not names:
        raise StudioError("There is no unobserved discrete variable that both have.")
    variables = [p.variable(name) for name in names]
    for variable in variables:
        if variable.continuous:
            raise StudioError(f"{variable.name} is continuous, and distances need states.")
    compiled_p = CompiledModel(p)
    compiled_q = CompiledModel(q)
    answer_p = compiled_p.query(p.evidence, names, monitor=monitor)
    answer_q = compiled_q.query(q.evidence, names, monitor=monitor)
    exact = answer_p.exact and answer_q.exact
    marginals = {}
    for variable in variables:
        monitor.check()
        _check_same_states(variable, q.variable(variable.name))
        marginals[variable.name] = Distances.between(
            _posterior(answer_p, variable), _posterior(answer_q, variable)
        )

    if fits_in_a_joint(p.cards(names)):
        joint_p, exact_p = _aligned_joint(compiled_p, variables, p.evidence, monitor)
        joint_q, exact_q = _aligned_joint(compiled_q, variables, q.evidence, monitor)
        exact = exact and exact_p and exact_q
        return Comparison(Distances.between(joint_p, joint_q), marginals, exact)
    covers_both = set(names) == p.nodes.keys() == q.nodes.keys()
    if covers_both and not observed and _is_product_of_cpds(p) and _is_product_of_cpds(q):
        divergence = _cross_entropy(compiled_p, q, monitor) - _cross_entropy(compiled_p, p, monitor)
        return Comparison(Distances(max(divergence, 0.0), None, None, None), marginals, exact)
    return Comparison(None, marginals, exact)


def _posterior(answer: Answer, variable: Variable) -> Floats:
    return np.array([answer.posteriors[variable.name][state] for state in variable.states])


def _is_product_of_cpds(model: Network) -> bool:
    return model.is_directed and not model.is_temporal and not model.has_decisions


def _cross_entropy(truth: CompiledModel, model: Network, monitor: Monitor) -> float:
    """Return the cross entropy in bits, as a sum over the model's families, without a joint."""
    from scipy.special import xlogy

    total = 0.0
    for done, (name, node) in enumerate(model.nodes.items()):
        monitor.progress(done / len(model.nodes), "Comparing families")
        family = [*model.parent_variables(name), node.variable]
        marginal, _ = _aligned_joint(truth, family, {}, monitor)
        total -= float(xlogy(marginal, renormalised(node.discrete_cpd.table())).sum())
    return total / math.log(2)


def link_strengths(model: Network, monitor: Monitor) -> tuple[dict[tuple[str, str], float], bool]:
    """Return each link's strength in bits, without evidence, and whether the numbers are exact.

    For an arc it is the mutual information of its ends given the child's other parents. For an
    edge, or an arc into a very wide CPD, nothing is given. Links into a variable without a table,
    and those too costly to weigh, are left out.
    """
    require_finished(model, "have its arcs weighed")
    tables = {name for name, node in model.nodes.items() if isinstance(node.cpd, DiscreteCPD)}
    if any(model.variable(name).states for name in equations_without_tables(model)):
        # A state depends on a number, which is given intervals to find the parents' probabilities.
        strengths, _ = link_strengths(discretised(model, {}, monitor)[0], monitor)
        return {link: bits for link, bits in strengths.items() if link[1] in tables}, False
    discrete = model.discrete_part() if model.is_hybrid else model
    if not discrete.edges:
        return {}, True
    graph = factor_graph(discrete, monitor)
    beliefs = FactorBeliefs(graph, _MAX_EXACT_ENTRIES, monitor).given(graph.values, monitor)
    if beliefs.log_z == -math.inf:
        raise StudioError("The potentials rule out every assignment.")
    strengths = _strengths_within_factors(discrete, graph, beliefs.factors, monitor)

    # The ends of an arc into a wide CPD share no factor, so each needs a query of its own.
    compiled = CompiledModel(discrete)
    for link in discrete.edges:
        if link not in strengths:
            with suppress(TooLargeError):
                joint = compiled.joint(link, monitor=monitor, method="junction-tree")
                strengths[link] = mutual_information(joint.probabilities, [0], [1])
    return {link: strengths[link] for link in discrete.edges if link in strengths}, beliefs.exact


def _strengths_within_factors(
    model: Network, graph: FactorGraph, beliefs: Floats, monitor: Monitor
) -> dict[tuple[str, str], float]:
    """Return the strengths of the links that can be read from one factor's marginal."""
    links = set(model.edges)
    strengths = {}
    for factor in range(graph.factor_count):
        monitor.check()
        scope = graph.scope(factor)
        if (scope >= len(graph.names)).any():
            # The factor is a piece of a CPD, and has helper variables.
            continue
        names = [graph.names[variable] for variable in scope]
        joint = beliefs[graph.entries(factor)].reshape(graph.shape.cards[scope])
        for a, b in permutations(range(len(names)), 2):
            link = (names[a], names[b])
            if link not in links:
                continue
            child = model.nodes[names[b]]
            if child.has_potential:
                strengths[link] = mutual_information(joint, [a], [b])
            elif set(names) == {names[b], *child.parents}:
                other_parents = [axis for axis in range(len(names)) if axis not in (a, b)]
                strengths[link] = mutual_information(joint, [a], [b], other_parents)
    return strengths
