"""The paths and links of a question, and the verdict on a set, against enumerated paths."""

from itertools import pairwise

import numpy as np
import pytest

from pgmstudio.engine.causal.identification import MAX_PATHS, identify
from tests.support.causal_graphs import Paths, graph_of, questions, written


def marked_questions(count, direct):
    """Yield answers with random variables adjusted, and the biasing paths that stay open."""
    rng = np.random.default_rng(0)
    for graph, x, y in questions(count, direct=direct):
        paths = Paths(graph, x, y, direct)
        chosen = {name for name in paths.candidates if rng.random() < 0.3}
        biasing = [path for path in paths.left_open(chosen) if y.isdisjoint(path[:-1])]
        yield graph, identify(graph, x, y, chosen, direct), paths, biasing


def without_hidden_causes(paths):
    return [tuple(name for name in path if isinstance(name, str)) for path in paths]


@pytest.mark.parametrize("direct", [False, True])
def test_links_are_those_on_the_paths(direct):
    for graph, found, paths, biasing in marked_questions(500, direct):
        question = graph, found.treatments, found.outcomes, found.adjusted
        assert found.has_effect == bool(paths.causal)
        assert found.causal_links == paths.links(paths.causal), question
        assert found.biasing_links == paths.links(biasing), question


@pytest.mark.parametrize("direct", [False, True])
def test_the_shortest_paths_are_listed(direct):
    for _, found, paths, biasing in marked_questions(200, direct):
        causal = [path for path in paths.causal if set(found.outcomes).isdisjoint(path[:-1])]
        for listed, every in [(found.causal_paths, causal), (found.biasing_paths, biasing)]:
            every = without_hidden_causes(every)
            assert {path.names for path in listed} <= set(every)
            assert [len(path.names) for path in listed] == sorted(map(len, every))[:MAX_PATHS]


@pytest.mark.parametrize("direct", [False, True])
def test_a_verdict_names_what_is_wrong(direct):
    for graph, found, paths, _ in marked_questions(400, direct):
        chosen = set(found.adjusted)
        text = str(found.verdict)
        assert found.verdict.is_valid == paths.is_valid(chosen)
        assert text != "A biasing path is open.", (graph, found)
        assert ("blocks part of the effect" in text) == bool(chosen & paths.on_causal_paths)
        assert all(name in text.split() or f"{name}," in text for name in chosen & paths.forbidden)
        if found.verdict.is_valid:
            assert not found.biasing_links
        elif paths.is_valid(set()) and chosen.isdisjoint(paths.forbidden):
            assert "collider" in text, (graph, found)


def test_a_path_may_be_longer_than_the_limit_of_recursion():
    names = ["X", *map(str, range(1500)), "Y"]
    found = identify(graph_of(names, pairwise(names), [("X", "Y")]), "X", "Y")
    assert found.causal_paths[0].names == tuple(names)
    assert found.formula.kind == "front door"


@pytest.mark.parametrize(
    ("links", "adjusted", "sentence"),
    [
        ("X>Y X=C C=Y", "C", "the collider C opens the path X ↔ C ↔ Y."),
        ("X>Y X=C C=Y C>D", "D", "D, which descends from the collider C, opens"),
        ("X>M M>Y", "M", "the mediator M blocks part of the effect."),
        ("X>M M>Y M>D", "D", "D descends from the mediator M"),
        ("X>Y Y>D", "D", "D descends from the outcome Y"),
        ("X>Y Z>X Z>Y", (), "The path X ← Z → Y is left open."),
        ("X>Y U>X U>Y", "U", "U cannot be adjusted for without being observed."),
    ],
)
def test_sentences(links, adjusted, sentence):
    verdict = identify(written(links, set(links) & {"U"}), "X", "Y", adjusted).verdict
    assert not verdict.is_valid
    assert sentence in str(verdict)
