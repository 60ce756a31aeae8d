"""Small causal models, and counterfactuals by enumerating their noise."""

from collections import defaultdict
from itertools import pairwise, product

import numpy as np

import pgmstudio as pgm
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.cpds import DeterministicCPD, NoisyMaxCPD, TableCPD
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable

YES_NO = ("yes", "no")


def network(**nodes):
    """Return a network from ``name=(parents, cpd)``. States are yes and no, or else numbered."""
    built = []
    for name, (parents, cpd) in nodes.items():
        cpd = TableCPD(cpd) if isinstance(cpd, list | np.ndarray) else cpd
        count = cpd.shape[-1]
        states = YES_NO if count == 2 else tuple(map(str, range(count)))
        built.append(Node(Variable(name, states, continuous=not count), tuple(parents), cpd))
    return pgm.BayesianNetwork.of(built)


def with_equations(model=None, discrete=(), **equations):
    model = model or pgm.BayesianNetwork()
    for name, text in equations.items():
        variable = Variable(name, YES_NO) if name in discrete else pgm.continuous_variable(name)
        model = edits.set_equation(edits.add_variable(model, variable), name, text)
    return model


def riflemen(form="deterministic"):
    """Return the firing squad, in which A may also fire from nerves."""
    if form == "equations":
        equations = {"Order": "Bernoulli(0.6)", "A": "Order or Bernoulli(0.1)", "B": "Order"}
        return with_equations(discrete=[*equations, "Dead"], **equations, Dead="A or B")
    either = DeterministicCPD([[0, 0], [0, 1]], 2)
    same = DeterministicCPD([0, 1], 2)
    if form == "tables":
        either, same = either.table(), same.table()
    if form == "noisy-or":
        either = NoisyMaxCPD.noisy_or([1, 1])
    nodes = {"Order": ([], [0.6, 0.4]), "Nerves": ([], [0.1, 0.9])}
    nodes["A"] = ["Order", "Nerves"], either
    if form == "leak":
        nodes["A"] = ["Order"], NoisyMaxCPD.noisy_or([1], 0.1)
    if form == "one table":
        nodes["A"] = ["Order"], [[1, 0], [0.1, 0.9]]
    return network(**nodes, B=(["Order"], same), Dead=(["A", "B"], either))


def enumerated(model, mechanisms, evidence, do, target, normalise=True):
    """Return the counterfactual of a target, given ``[(share, responses)]`` for each variable."""
    do = {name: model.variable(name).index(state) for name, state in do.items()}
    seen = {name: model.variable(name).index(state) for name, state in evidence.items()}
    worlds = {((), ()): 1.0}
    for name in model.order:
        axes = [model.order.index(parent) for parent in model.parents[name]]
        later = defaultdict(float)
        for ((actual, imagined), weight), (share, responses) in product(
            worlds.items(), mechanisms[name]
        ):
            state = responses[tuple(actual[axis] for axis in axes)]
            other = do.get(name, responses[tuple(imagined[axis] for axis in axes)])
            if seen.get(name, state) == state:
                later[(*actual, state), (*imagined, other)] += weight * share
        worlds = later
    totals = np.zeros(len(model.variable(target).states))
    for (_, imagined), weight in worlds.items():
        totals[imagined[model.order.index(target)]] += weight
    return totals / totals.sum() if normalise else totals


def by_quantile(table, orders=None):
    """Return the mechanism in which one uniform number picks from every row, in given orders."""
    rows = table.reshape(-1, table.shape[-1])
    orders = np.tile(np.arange(rows.shape[1]), (len(rows), 1)) if orders is None else orders
    tops = np.take_along_axis(rows, orders, 1).cumsum(axis=1)
    cuts = np.union1d(tops.round(13), [0])
    mechanism = []
    for low, high in pairwise(cuts):
        ranks = (tops < (low + high) / 2).sum(axis=1)
        mechanism.append(
            (high - low, orders[np.arange(len(rows)), ranks].reshape(table.shape[:-1]))
        )
    return mechanism


def random_model(random, make_cpd, count=5, most_states=3):
    """Return a random network on V0, V1, … in which each variable follows the one before."""
    cards = random.integers(2, most_states + 1, count)
    nodes = {}
    for i in range(count):
        parents = sorted({i - 1, int(random.integers(i))}) if i else []
        shape = (*cards[parents].tolist(), int(cards[i]))
        nodes[f"V{i}"] = [f"V{parent}" for parent in parents], make_cpd(i, shape)
    return network(**nodes)


def random_question(random, model):
    """Return possible evidence, and a setting of V0 or V1."""
    states = {}
    for name in model.order:
        row = model.nodes[name].cpd.table()[tuple(states[p] for p in model.parents[name])]
        states[name] = random.choice(len(row), p=row / row.sum())
    seen = [name for name in model.order if random.random() < 0.5 or name == model.order[-1]]
    evidence = {name: model.variable(name).states[states[name]] for name in seen}
    cause = model.variable(f"V{random.integers(2)}")
    return evidence, {cause.name: str(random.choice(cause.states))}
