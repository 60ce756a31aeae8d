from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

import pgmstudio as pgm
from pgmstudio.engine.causal.counterfactuals.answer import counterfactual
from pgmstudio.engine.causal.counterfactuals.transport_kernels import best_transport
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.model.cpds import DeterministicCPD, GaussianCPD
from tests.support.counterfactuals import (
    by_quantile,
    enumerated,
    network,
    random_model,
    random_question,
)


def ranges(answer, name):
    """Return the lower and the upper ends, which are the same for a posterior."""
    if name in answer.bounds:
        return np.array(list(answer.bounds[name].values())).T
    return np.tile(list(answer.posteriors[name].values()), (2, 1))


@pytest.mark.parametrize("states", [2, 3, 6])
def test_transport_agrees_with_a_linear_programme(states):
    random = np.random.default_rng(states)
    gains = random.integers(0, 4, (1, 30, states, states)) * random.choice([1, 0.37], states)
    supplies, demands = random.multinomial(12, [1 / states] * states, (2, 30)) / 12
    margins = np.vstack([np.eye(states).repeat(states, 1), np.tile(np.eye(states), states)])
    expected = [
        -linprog(-gain.ravel(), A_eq=margins, b_eq=[*supply, *demand]).fun
        for gain, supply, demand in zip(gains[0], supplies, demands, strict=True)
    ]
    assert best_transport(gains, supplies, demands)[0] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_tian_and_pearls_bounds_on_necessity_and_sufficiency(seed):
    treated, untreated = np.random.default_rng(seed).random(2)
    model = network(X=([], [0.4, 0.6]), Y=(["X"], [[p, 1 - p] for p in (treated, untreated)]))
    both = np.array([max(0, treated - untreated), min(treated, 1 - untreated)])
    necessity = counterfactual(model, {"X": "yes", "Y": "yes"}, {"X": "no"}, ["Y"])
    assert necessity.bounds["Y"]["no"] == pytest.approx(both / treated)
    sufficiency = counterfactual(model, {"X": "no", "Y": "no"}, {"X": "yes"}, ["Y"])
    assert sufficiency.bounds["Y"]["yes"] == pytest.approx(both / (1 - untreated))
    assert necessity.sharp == {"Y": True} and necessity.open_nodes == {"Y": ("Y",)}
    with pytest.raises(StudioError, match="it is in bounds"):
        necessity.posteriors["Y"]


def best_mechanism(model, mechanisms, name, evidence, do, target, direction):
    """Return the mechanism of one node that does the most for ``direction @ posterior``."""
    table = model.nodes[name].cpd.table()
    states = table.shape[-1]
    functions = np.array(list(product(range(states), repeat=table.size // states)))
    shaped = functions.reshape(-1, *table.shape[:-1])
    worth = [
        direction @ enumerated(model, mechanisms | {name: [(1, f)]}, evidence, do, target, False)
        for f in shaped
    ]
    margins = np.eye(states)[functions].reshape(len(functions), -1).T
    shares = linprog(-np.array(worth), A_eq=margins, b_eq=table.ravel()).x
    return [(share, f) for share, f in zip(shares, shaped, strict=True) if share > 0]


@pytest.mark.parametrize("seed", range(12))
def test_one_open_mechanism_attains_its_bounds(seed):
    random = np.random.default_rng(seed)
    states = 2 + seed % 2
    # X moves M around a cycle, so that the joints of Y's rows cannot be chosen one by one.
    model = network(
        X=([], [0.5, 0.5]),
        U=([], random.dirichlet([3] * 3)),
        M=(["X", "U"], DeterministicCPD([[0, 1, 2], [1, 2, 0]], 3)),
        Y=(["M"], random.dirichlet([3] * states, 3)),
    )
    evidence = {"X": "yes", "Y": model.variable("Y").states[0]}
    answer = counterfactual(model, evidence, {"X": "no"}, ["Y"])
    assert answer.sharp["Y"]
    mechanisms = {name: by_quantile(node.cpd.table()) for name, node in model.nodes.items()}
    for state, (end, sign) in product(range(states), enumerate((-1, 1))):
        question = evidence, {"X": "no"}, "Y"
        best = best_mechanism(model, mechanisms, "Y", *question, sign * np.eye(states)[state])
        attained = enumerated(model, mechanisms | {"Y": best}, *question)[state]
        assert ranges(answer, "Y")[end, state] == pytest.approx(attained, abs=1e-7)


def random_mechanisms(random, model):
    mechanisms = {}
    for name, node in model.nodes.items():
        table = node.cpd.table()
        orders = random.random(table.shape).reshape(-1, table.shape[-1]).argsort(axis=1)
        mechanisms[name] = by_quantile(table, orders)
    return mechanisms


@pytest.mark.parametrize("seed", range(40))
def test_every_mechanism_lies_within_the_bounds(seed):
    random = np.random.default_rng(seed)
    model = random_model(random, lambda _, shape: random.dirichlet([0.6] * shape[-1], shape[:-1]))
    evidence, do = random_question(random, model)
    answer = counterfactual(model, evidence, do)
    for _, name in product(range(6), ("V3", "V4")):
        low, high = ranges(answer, name)
        posterior = enumerated(model, random_mechanisms(random, model), evidence, do, name)
        assert (low - 1e-9 <= posterior).all() and (posterior <= high + 1e-9).all()


def test_several_open_mechanisms_attain_the_bounds_that_are_called_sharp():
    random = np.random.default_rng(0)
    checked = 0
    for _ in range(14):
        model = random_model(random, lambda _, shape: random.dirichlet([1, 1], shape[:-1]), 4, 2)
        evidence, do = random_question(random, model)
        answer = counterfactual(model, evidence, do, ["V3"])
        if len(answer.open_nodes.get("V3", ())) < 2 or not answer.sharp["V3"]:
            continue
        for direction, end in zip(np.eye(2), ranges(answer, "V3")[1], strict=True):
            attained = []
            for _ in range(4):
                mechanisms = random_mechanisms(random, model)
                for name in ["V3", "V2", "V1"] * 2:
                    question = evidence, do, "V3", direction
                    mechanisms[name] = best_mechanism(model, mechanisms, name, *question)
                attained.append(direction @ enumerated(model, mechanisms, evidence, do, "V3"))
            assert max(attained) == pytest.approx(end, abs=1e-7)
        checked += 1
    assert checked >= 3


def test_the_mean_of_numbered_states_has_bounds_of_its_own():
    model = network(X=([], [0.5, 0.5]), Y=(["X"], [[0.5, 0.25, 0.25], [0.2, 0.4, 0.4]]))
    model = pgm.edits.set_values(model, "Y", [0, 1, 2])
    answer = counterfactual(model, {"X": "yes", "Y": "0"}, {"X": "no"}, ["Y"])
    # The half who had 0 would be the lowest half of the other row, or the highest.
    assert answer.mean_bounds["Y"] == pytest.approx((0.6, 1.8))


def test_a_measurement_of_an_open_node_counts_as_its_likelihood():
    nodes = {"X": ([], [0.5, 0.5]), "Y": (["X"], [[0.8, 0.2], [0.3, 0.7]])}
    model = network(**nodes, Z=(["Y"], GaussianCPD([[1, 1], [0, 1]], [2])))
    answer = counterfactual(model, {"X": "yes", "Z": 2}, {"X": "no"})
    likelihood = {"yes": np.exp(-0.5), "no": np.exp(-2)}
    expected = counterfactual(network(**nodes), {"X": "yes", "Y": likelihood}, {"X": "no"})
    assert ranges(answer, "Y") == pytest.approx(ranges(expected, "Y"))
    assert "tables of Y" in answer.unanswered["Z"]


def test_bounds_that_are_too_large_are_refused():
    random = np.random.default_rng(0)
    middle = {f"M{i}": (["X"], random.dirichlet([1] * 8, 2)) for i in range(5)}
    model = network(X=([], [0.5, 0.5]), **middle, Y=(middle, random.dirichlet([1, 1], [8] * 5)))
    with pytest.raises(StudioError, match="too many combinations of states at Y"):
        counterfactual(model, {"X": "yes", "Y": "yes"}, {"X": "no"}, ["Y"])
