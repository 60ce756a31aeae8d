import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.formats import FORMATS, dagitty, prepare
from pgmstudio.engine.formats.html_report import html_report
from pgmstudio.engine.layout.node_size import node_size
from pgmstudio.engine.layout.placement import with_positions
from pgmstudio.engine.model.causality import Ends
from pgmstudio.engine.model.cpdag import to_cpdag
from pgmstudio.methods.summaries import describe_model
from tests.support.formats import round_trip

QUESTION = """dag {
bb="0,0,1,1"
"Air \\"quality\\"" [adjusted,pos="0.1,0.2"]
Gene [latent,pos="0.5,0.1"]
Smoking [exposure,label="Smokes daily",pos="0.2,0.25"]
Cancer [outcome,pos="0.9,0.8"]
Smoking -> Tar -> Cancer
Gene -> {Smoking Cancer}
Tar <-> Cancer <-> "Air \\"quality\\""
}"""
PAG = 'pag { A @-@ B; A @-@ C; {B C} -> D; "é é" @-> D; D <-> F <-@ G }'


def read(text):
    return FORMATS[".dagitty"].read(text.encode()).model


@pytest.mark.parametrize(
    "text",
    [
        "dag { x [exposure] y [outcome] z -> x -> y <- z }",
        "DAG g{x[e];y[o];z->{x->y}}",
        "strict digraph { graph [bb=1] {x, z} -> y; x <- z; x [source] y [Target] }",
        "x [exposure]\r\ny [outcome] # the aim\r\n{x y} <- z // a confounder\r\nx -> y /* ; */",
        "library(dagitty)\ng <- dagitty('dag {\n x [e] y [o]\n z -> {x -> y}\n}')\nplot(g)",
        'dagitty::dagitty( "dag { \\"x\\" [e] y [o]\\n z -> {x -> y} }" )',
        "x E @0,1\ny O @1,1\n%7A 1 @0.5,0\n\nx y\nz x @0.2,0.3 y\n",
        "dag { x [e] y [o] %7A -> x -> y; z -> y; z -> y }",
    ],
)
def test_each_way_to_write_a_graph_gives_the_same_one(text):
    model = read(text)
    assert sorted(model.arcs) == [("x", "y"), ("z", "x"), ("z", "y")]
    assert model.causality.roles == {"x": "treatment", "y": "outcome"}
    assert model.is_bare and len(model.nodes) == 3


def test_a_question_is_read_and_written_back():
    model = read(QUESTION)
    assert model.causality.hidden_causes == (('Air "quality"', "Cancer"), ("Cancer", "Tar"))
    assert model.causality.named("unobserved") == ["Gene"]
    assert model.variable("Smoking").title == "Smokes daily"
    assert round_trip(model, ".dag") == model
    assert not dagitty.losses(model)


def test_nodes_keep_their_arrangement_and_do_not_overlap():
    model = read(QUESTION)
    points = {name: np.array(look.position) for name, look in model.diagram.looks.items()}
    assert sorted(points, key=lambda name: points[name][0])[1:] == ["Smoking", "Gene", "Cancer"]
    for a, b in combinations(points, 2):
        sizes = [node_size(model.variable(name), False) for name in (a, b)]
        assert (abs(points[a] - points[b]) > np.mean(sizes, axis=0)).any()
    piled = read('dag { a [pos="1,1"] b [pos="1,1"] c [pos="1,1"] }')
    assert list(piled.diagram.looks) == ["a"]


def test_arcs_both_ways_in_the_old_lists_are_two_headed():
    assert read("a%20b 1\nc U\n\na%20b c\nc a%20b").causality.hidden_causes == (("a b", "c"),)


@pytest.mark.parametrize("seed", range(20))
def test_a_pdag_opens_as_a_member_of_its_class(seed):
    rng = np.random.default_rng(seed)
    arcs = [
        pair for pair in combinations(rng.permutation(list("abcdefgh")), 2) if rng.random() < 0.35
    ]
    truth = to_cpdag(arcs)
    links = [f"{a} {'->' if truth.is_arc(a, b) else '--'} {b}" for a, b in arcs]
    model = read(f"pdag {{ {' '.join(rng.permutation(links))} }}")
    held = to_cpdag(model.arcs)
    assert all(held.is_arc(a, b) == truth.is_arc(a, b) for a, b in arcs)
    assert set(model.diagram.undecided) == {arc for arc in model.arcs if not truth.is_arc(*arc)}
    assert dagitty.to_text(model).count("--") == len(model.diagram.undecided)


def test_a_pag_keeps_its_marks():
    model = read(PAG)
    marks = model.causality.marks
    assert marks["G", "F"] == Ends("circle", "arrow") and marks["B", "D"] == Ends("tail", "arrow")
    assert model.causality.hidden_causes == (("D", "F"),)
    assert len(model.parents["A"]) < 2
    assert round_trip(model, ".dag").causality == model.causality
    assert dagitty.to_text(read("mag { a -> b }")).startswith("mag {")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("dag { a -> b [beta=-.5] }", "left out: beta"),
        ("dag { a [exposure, latent] }", "a is only unobserved"),
        ("pdag { a -- b -- c -- d -- a }", "new collider"),
    ],
)
def test_what_is_not_kept_is_noted(text, note):
    assert note in dagitty.read(text).notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dag { a -> b -> c -> a }", "cycle"),
        ("pdag { a -> b -> a -- c }", "cycle"),
        ("dag { a -> a }", "a is linked to itself"),
        ("dag { a -> S; S [selected] }", "S is marked as selected"),
        ("pag {\n a -- b }", "line 2.*a -- b stands for selection"),
        ("pag { a --@ b }", "b @-- a stands for selection"),
        ("pag { a -> b a <-> b }", "disagree"),
        ("graph { a -- b }", "undirected edge"),
        ("dag { pre-game -> b }", "double quotes"),
        ("dag { a => b }", "no part of a link"),
        ("dag { a -> b", "end of the file"),
        ("dag { a -> b } c", "nothing after"),
        ("dga { a -> b }", 'expected "dag'),
        ('dag { "a -> b }', "never closed"),
        ('dag { a [pos="1"] }', "position of a"),
        ("a E\nb O\n\na c", "line 4.*not among"),
        pytest.param("dag {" + "{" * 5000, "nested", id="deep"),
        pytest.param(
            "dag { {%s} -> {%s} }" % ((" ".join(map(str, range(400))),) * 2), "limit", id="wide"
        ),
        pytest.param("a -> b " * 300_000, "at most", id="long"),
    ],
)
def test_what_cannot_be_held_is_refused(text, message, write):
    with pytest.raises(pgm.StudioError, match=message):
        pgm.load(write("graph.dag", text))


def test_mutated_texts_give_a_model_or_a_message():
    rng = np.random.default_rng(0)
    refused = 0
    for text in [QUESTION, PAG, "x E @0,1\ny O @1,1\n\nx y @1,2"] * 400:
        start, source = rng.integers(len(text), size=2)
        cut, copied = rng.integers(0, 9, size=2)
        try:
            dagitty.read(text[:start] + text[source : source + copied] + text[start + cut :])
        except pgm.StudioError:
            refused += 1
    assert 0 < refused < 1200


def test_the_published_graphs_survive_writing(corpus):
    for case in json.loads((corpus / "causal/adjustment_sets.json").read_text()):
        links = [f'"{a}" -> "{b}"' for a, b in case["arcs"]]
        links += [f'"{a}" <-> "{b}"' for a, b in case["bidirected"]]
        model = round_trip(read("\n".join(links)), ".dagitty")
        assert set(model.arcs) == set(map(tuple, case["arcs"]))
        assert len(model.causality.hidden_causes) == len(case["bidirected"])


def test_tables_are_named_as_lost():
    model = pgm.edits.set_cpd(read("a -> b"), "a", pgm.TableCPD([0.2, 0.8]))
    assert prepare(model, "m.dag").losses == ["the tables and equations"]


@pytest.mark.parametrize("suffix", [".bif", ".xml", ".net", ".xdsl", ".dne", ".dsc"])
@pytest.mark.parametrize("text", [QUESTION, PAG], ids=["question", "pag"])
def test_other_formats_keep_causality_in_a_comment(text, suffix):
    model = read(text)
    marks = {pair: replace(ends, confidence=1e-5) for pair, ends in model.causality.marks.items()}
    model = replace(model, causality=replace(model.causality, marks=marks))
    assert round_trip(model, suffix).causality == model.causality
    continuous = pgm.edits.add_variable(model, pgm.continuous_variable("Loss"))
    continuous = pgm.edits.set_equation(continuous, "Loss", "Lognormal(0, 1)")
    assert round_trip(continuous, suffix).causality == model.causality


def test_a_comment_that_no_longer_fits_is_refused():
    network, mark, record = FORMATS[".bif"].write(read("a <-> zed")).partition(b"PGMStudio-causes")
    with pytest.raises(pgm.StudioError, match="out of date"):
        FORMATS[".bif"].read(network.replace(b"zed", b"other") + mark + record)


def test_uai_and_the_exports_name_two_headed_arcs_and_marks():
    model = read(PAG)
    assert "two-headed" in " ".join(prepare(model, "m.uai").losses)
    dot = prepare(model, "m.dot").content.decode()
    assert '"D" -> "F" [dir=both' in dot and '"G" -> "F" [dir=both, arrowtail=odot]' in dot
    assert b"&lt;-&gt;" in prepare(model, "m.graphml").content


def test_a_wide_bare_graph_is_never_written_out_as_a_table():
    model = pgm.BayesianNetwork([(f"Z{i}", "Y") for i in range(22)])
    assert len(prepare(model, "m.json").content) < 10_000
    assert round_trip(model, ".dag").arcs == model.arcs
    for suffix in (".bif", ".uai", ".xdsl"):
        with pytest.raises(pgm.StudioError, match="Y and its 22 parents"):
            prepare(model, f"m{suffix}")


def test_the_summary_and_the_report_name_two_headed_arcs_and_marks():
    model = with_positions(read(PAG))
    result = describe_model(model)
    assert "1 two-headed arc, no tables yet" in result.blocks[0].text
    assert result.summary["bare"] and len(result.summary["marks"]) == 7
    page = html_report(model, pgm.compile(model).query({}), [], []).decode()
    assert "Two-headed arcs" in page and "G o-&gt; F" in page
