"""With d-separation as its test FCI gives the true PAG, and with random tests a legal one."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from pgmstudio.engine.core.monitor import UNWATCHED
from pgmstudio.engine.learning.structure.fci.rules import oriented
from pgmstudio.engine.learning.structure.fci.search import Search
from tests.support.hidden_causes import (
    Oracle,
    canonical_dag,
    enumerated_pag,
    random_dag,
    subsets,
    true_mag,
)

#: Capitals are seen, and small letters are hidden. Each has a link that only its case decides.
CASES = {
    "worked example": ("lA lC AB BD CD", "B tail D"),
    "rule 3": ("AB CB DA DC DB", "D circle B"),
    "rule 4, no collider": ("AB lB lC BD CD", "C tail D"),
    "rule 4, collider": ("AB lB lC BD mC mD", "C arrow D"),
    "rule 4, long path": ("AB lB lC mC mD BE CE nD nE", "D arrow E"),
    "rule 9": ("AB AC BD CD", "B tail D"),
    "rule 10": ("AB AC BE BC CE DB DA DE", "B tail E"),
    "possible-d-sep": ("lA lB mD mE BE DA CB CD", "A arrow B"),
}


def search(start, evidence, allowed=None):
    size = len(start)
    allowed = ~np.eye(size, dtype=bool) if allowed is None else allowed
    return Search(start, evidence, 0.05, allowed, np.zeros_like(allowed), UNWATCHED).run()


def marks_of(pag):
    return {(a, b): mark for a, around in enumerate(pag.marks) for b, mark in around.items()}


def mag_of(pag):
    return {(a, b): "tail" if b in pag.arcs.parents[a] else "arrow" for a, b in marks_of(pag)}


def learned(dag, seen, rng):
    oracle = Oracle(dag)
    return search(oracle.minimal_i_map(rng.permutation(seen).tolist()), oracle)


def numbered(arcs):
    names = sorted(set(arcs) - {" "})
    dag = nx.DiGraph([(names.index(a), names.index(b)) for a, b in arcs.split()])
    return dag, [name for name in names if name.isupper()]


@pytest.mark.parametrize(("arcs", "decided"), CASES.values(), ids=CASES)
def test_each_rule_from_many_orders(arcs, decided):
    dag, names = numbered(arcs)
    truth = enumerated_pag(dag, len(names))
    end, mark, other = decided.split()
    assert truth[names.index(other), names.index(end)] == mark
    rng = np.random.default_rng(0)
    for _ in range(12):
        assert marks_of(learned(dag, len(names), rng)) == truth


def test_rule_8_puts_a_tail_beside_a_directed_path():
    start = [{1: "arrow", 2: "arrow"}, {0: "tail", 2: "arrow"}, {0: "circle", 1: "tail"}]
    assert oriented(start, lambda *triple: None, UNWATCHED)[2][0] == "tail"


def test_the_worked_example():
    dag, names = numbered(CASES["worked example"][0])
    marks = marks_of(learned(dag, 4, np.random.default_rng(0)))
    links = {names[a] + names[b]: (marks[b, a], marks[a, b]) for a, b in marks if a < b}
    undecided = ("circle", "circle")
    directed = ("tail", "arrow")
    assert links == {"AB": undecided, "AC": undecided, "BD": directed, "CD": directed}


def test_a_link_goes_though_no_set_of_neighbours_separates_its_ends():
    dag, _ = numbered(CASES["possible-d-sep"][0])
    a, b, c, d, e = range(5)
    assert not any(nx.is_d_separator(dag, a, e, set(given)) for given in subsets([b, d]))
    marks = marks_of(learned(dag, 5, np.random.default_rng(0)))
    assert not {(a, e), (a, c), (c, e)} & marks.keys()


def test_small_random_graphs_against_all_their_equivalent_mags():
    rng = np.random.default_rng(1)
    checked = 0
    while checked < 100:
        seen = int(rng.integers(4, 8))
        dag = random_dag(rng, seen, int(rng.integers(4)), int(rng.integers(seen - 2, seen + 2)))
        if len(true_mag(dag, seen)) <= 2 * 9:
            assert marks_of(learned(dag, seen, rng)) == enumerated_pag(dag, seen)
            checked += 1


def test_larger_random_graphs_give_a_mag_with_the_same_independences():
    rng = np.random.default_rng(2)
    for _ in range(15):
        dag = random_dag(rng, 10, 4, 12)
        pag = learned(dag, 10, rng)
        mag = true_mag(dag, 10)
        assert marks_of(pag).keys() == mag.keys()
        assert all(mark in ("circle", mag[end]) for end, mark in marks_of(pag).items())
        member = canonical_dag(mag_of(pag), 10)
        for a, b in combinations(range(10), 2):
            given = {v for v in range(10) if rng.random() < 0.4} - {a, b}
            assert nx.is_d_separator(member, a, b, given) == nx.is_d_separator(dag, a, b, given)


class RandomEvidence(Oracle):
    def __init__(self, seed):
        self._seed = seed

    def p_value(self, a, b, given):
        return float(hash((self._seed, min(a, b), max(a, b), given)) % 7 == 0)


def test_tests_that_contradict_each_other_still_give_an_ancestral_graph():
    rng = np.random.default_rng(3)
    for seed in range(200):
        dag = random_dag(rng, 9, 0, 16)
        allowed = (rng.random((9, 9)) < 0.9) | nx.to_numpy_array(dag, dtype=bool)
        start = [frozenset(dag.predecessors(v)) for v in range(9)]
        pag = search(start, RandomEvidence(seed), allowed)
        mag = mag_of(pag)
        assert canonical_dag(mag, 9) is not None
        for (a, b), mark in marks_of(pag).items():
            assert mark in ("circle", mag[a, b])
            assert mark == "arrow" or allowed[b, a]
            assert mark == "arrow" or "tail" in (mag[a, b], mag[b, a])
            assert mark != "tail" or pag.marks[b][a] == "arrow"
