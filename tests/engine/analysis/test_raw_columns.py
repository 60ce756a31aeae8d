from itertools import combinations

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio import analysis, edits
from pgmstudio.engine.analysis.implied_independences import implied_statements
from pgmstudio.engine.core.monitor import UNWATCHED
from pgmstudio.engine.formats import dagitty
from tests.support.tables import table_of

ARCS = [("C", "E"), ("A", "C"), ("B", "C"), ("A", "D"), ("B", "D"), ("E", "F"), ("A", "G")]
CONDITIONS = ["linear", "skew", "curves", "products", "uneven noise", "ties", "labels", "groups"]


def drawn(rng, condition, rows):
    subjects = np.arange(rows) // 20
    columns = {"subject": subjects} if condition == "groups" else {}
    values = {}
    for name in "ABCDEFG":
        causes = [values[parent] for parent, child in ARCS if child == name]
        noise = rng.normal(size=rows)
        mean = sum(causes)
        if condition == "skew":
            noise = rng.lognormal(size=rows) / 2
        elif condition == "curves":
            mean = sum(np.sin(2 * cause) + cause**2 / 2 for cause in causes)
        elif condition == "products" and len(causes) == 2:
            mean = causes[0] * causes[1] + np.abs(causes[0] - causes[1])
        elif condition == "uneven noise":
            noise *= np.exp(np.tanh(mean))
        elif condition == "groups":
            noise += rng.normal(size=rows)[subjects]
        values[name] = mean + noise
        if condition == "ties":
            values[name] = values[name].clip(0).round(1)
        columns[name] = values[name]
        if condition == "labels" and name in "BCFG":
            codes = np.digitize(values[name], [0, 2.5])
            values[name] = np.array([0.0, 2, -2])[codes]
            columns[name] = np.array(["some", "many", "rare"])[codes]
    return table_of(**columns)


def violated_pairs(model, table):
    return [{*v.statement.x, *v.statement.y} for v in analysis.imap(model, table).violations]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_true_graph_passes_and_a_missing_arc_is_found(condition):
    rng = np.random.default_rng(0)
    tables = [drawn(rng, condition, 2000) for _ in range(10)]
    assert sum(bool(violated_pairs(pgm.BayesianNetwork(ARCS), table)) for table in tables) <= 2
    for table in tables[:3]:
        assert {"C", "E"} in violated_pairs(pgm.BayesianNetwork(ARCS[1:]), table)


def test_a_violation_has_the_size_of_the_partial_correlation():
    z, a, b = np.random.default_rng(0).normal(size=(3, 30_000))
    table = table_of(Z=z, X=z + a, Y=z + 0.6 * a + 0.8 * b)
    check = analysis.imap(pgm.BayesianNetwork([("Z", "X"), ("Z", "Y")]), table)
    assert check.violations[0].strength == pytest.approx(0.6, abs=0.03)
    assert "random 10,000 of the 30,000 rows" in check.notes[0]


@pytest.mark.filterwarnings("ignore::pgmstudio.StudioWarning")
def test_many_shared_causes_and_intervals_give_no_false_violation():
    rng = np.random.default_rng(0)
    causes = {f"Z{i}": rng.normal(size=5000) for i in range(12)}
    total = sum(causes.values()) / 2
    x, y = total + rng.logistic(size=(2, 5000))
    table = table_of(**causes, X=(x > 1).astype(int), Y=y.clip(0))
    assert not violated_pairs(pgm.BayesianNetwork([(z, c) for z in causes for c in "XY"]), table)
    table = drawn(rng, "linear", 3000)
    assert not violated_pairs(pgm.fit(pgm.BayesianNetwork(ARCS), table), table)


def test_hidden_causes_and_absent_columns_excuse_dependence():
    u, a, b, c, d = np.random.default_rng(1).normal(size=(5, 2000))
    table = table_of(A=a, X=a + u + b, Y=u + c + d, B=d)
    for text in ["A -> X <-> Y <- B", "A -> X <- U -> Y <- B", "pag { A @-> X <-> Y <-@ B }"]:
        check = analysis.imap(dagitty.read(text).model, table)
        assert check.holds and check.statements == 3
    assert violated_pairs(dagitty.read("A -> X; Y <- B").model, table) == [{"X", "Y"}]
    marked = edits.set_causal_role(dagitty.read("X <- A -> Y").model, "A", "unobserved")
    assert "implies no independence" in analysis.imap(marked, table).notes[0]


def test_a_joint_table_allows_for_a_two_headed_arc():
    joint = table_of(X=list("aabb"), Y=list("cdcd"), p=[0.4, 0.1, 0.1, 0.4])
    assert analysis.imap(dagitty.read("X <-> Y").model, joint).holds
    assert not analysis.imap(dagitty.read("dag { X Y }").model, joint).holds


def test_blanks_constant_columns_and_few_rows_are_no_violation():
    rng = np.random.default_rng(0)
    z, a, b = rng.normal(size=(3, 1500))
    model = pgm.BayesianNetwork([("Z", "X"), ("Z", "Y"), ("K", "Y")])
    gappy = [None if rng.random() < 0.3 else value for value in z]
    for rows in (1500, 30, 4):
        table = table_of(Z=gappy[:rows], X=(z + a)[:rows], Y=(z + b)[:rows], K=[7] * rows)
        assert analysis.imap(model, table).holds


def test_of_too_many_pairs_the_likeliest_are_tested():
    values = np.random.default_rng(0).normal(size=(40, 600))
    values[39] += values[25] / 2
    table = table_of(**{f"V{i}": column for i, column in enumerate(values)})
    model = dagitty.read(f"dag {{ {' '.join(f'V{i}' for i in range(40))} }}").model
    assert violated_pairs(model, table) == [{"V25", "V39"}]


@pytest.mark.parametrize("seed", range(10))
def test_the_statements_are_those_of_a_gaussian_model(seed):
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.uniform(0.5, 1, (7, 7)) * (rng.random((7, 7)) < 0.35), 1)
    mixing = np.linalg.inv(np.eye(7) - weights)
    noise = np.eye(7)
    noise[2, 5] = noise[5, 2] = 0.5
    covariance = mixing.T @ noise @ mixing
    arcs = " ".join(f"{a} -> {b}" for a, b in np.argwhere(weights))
    model = dagitty.read(f"0 1 2 3 4 5 6 {arcs} 2 <-> 5").model

    def is_independent(*names):
        indices = list(map(int, names))
        return abs(np.linalg.inv(covariance[np.ix_(indices, indices)])[0, 1]) < 1e-10

    observed = list("023456")
    statements = implied_statements(model, observed, combinations(observed, 2), UNWATCHED)
    given = {(*statement.x, *statement.y): statement.given for statement in statements}
    for pair in combinations(observed, 2):
        others = [name for name in observed if name not in pair]
        sets = [names for size in range(5) for names in combinations(others, size)]
        assert (pair in given) == any(is_independent(*pair, *names) for names in sets)
        assert pair not in given or is_independent(*pair, *given[pair])
