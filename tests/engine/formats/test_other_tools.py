"""Reading other tools' files: the corpus, and what each specification allows beyond it."""

import gzip
import json
import tracemalloc

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine import formats
from tests.support.networks import enumerated

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudio.StudioWarning")


@pytest.mark.parametrize("folder", ["dne", "dsc", "net", "xdsl", "xmlbif"])
def test_the_corpus_matches_its_answers(corpus, folder):
    files = json.loads((corpus / "formats" / "expected.json").read_text())["files"]
    for name in (name for name in files if name.startswith(f"{folder}/")):
        model, expected = pgm.load(corpus / "formats" / name), files[name]
        assert (len(model.nodes), len(model.arcs)) == (expected["nodes"], expected["arcs"])
        found = pgm.compile(model).query({}).posteriors
        for variable, shares in (expected.get("marginals") or {}).items():
            assert found[variable] == pytest.approx(shares, abs=1e-5), name
        if temporal := expected.get("temporal"):
            last = list(
                pgm.compile(pgm.unroll(model, temporal["slices"])).query({}).posteriors.items()
            )[-4:]
            for variable, (_, shares) in zip(model.nodes, last, strict=True):
                assert shares == pytest.approx(temporal["marginals_last_slice"][variable], abs=1e-5)


def test_the_three_land_use_files_agree(corpus):
    first, *others = map(pgm.load, (corpus / "formats").glob("*/bnspatial-land-use.*"))
    assert len(others) == 2
    for other in others:
        order = [list(other.nodes).index(name) for name in first.nodes]
        assert enumerated(other).transpose(order) == pytest.approx(enumerated(first), abs=1e-7)


def xdsl(nodes, more=""):
    coin = (
        '<cpt id="A" dynamic="plate"><state id="y"/><state id="n"/><probabilities>.3 '
        ".7</probabilities></cpt>"
    )
    return f'<smile id="m"><nodes>{coin}{nodes}</nodes>{more}</smile>'


YES_NO = '<state id="y"/><state id="n"/>'


def test_a_noisy_max_follows_its_strengths(write):
    node = (
        f'<noisymax id="B">{YES_NO}<parents>A</parents><strengths>1 0</strengths>'
        "<parameters>.8 .2 0 1 .1 .9</parameters></noisymax>"
    )
    table = pgm.load(write("m.XDSL", xdsl(node))).nodes["B"].cpd.table()
    assert table[:, 0] == pytest.approx([0.1, 1 - 0.2 * 0.9])


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("2*(in+1)/4-Normal(1,2)*3", [[-2.5, 0.5, 6]] * 2),
        ("Normal(in,3)+Normal(0,2^2)", [[0, 1, 5]] * 2),
        ('If(A="n",in,-1e1)+Normal(0,1)', [[-10, 0, 1], [0, 1, 1]]),
        ("in*in+Normal(0,1)", None),
        ("Normal(0,in)", None),
        ("Uniform(0,1)", None),
        ("__import__('os').getcwd()", None),
        ("(" * 500 + "1" + ")" * 500, None),
    ],
)
def test_an_equation_is_linear_or_named(write, text, rows):
    nodes = '<equation id="in"><definition>in=Normal(0,1)</definition></equation>'
    nodes += f'<equation id="C"><parents>A in</parents><definition>C={text}</definition></equation>'
    opened = formats.open_model(write("m.xdsl", xdsl(nodes)))
    if rows:
        assert opened.model.nodes["C"].cpd.rows == pytest.approx(np.array(rows))
    else:
        assert "definition of C" in opened.notes[0]
        assert [own.variable for own in pgm.problems(opened.model)] == ["C"]


def test_weighted_utilities_and_unknown_types(write):
    nodes = "".join(
        f'<utility id="{name}"><parents>A</parents><utilities>{values}</utilities></utility>'
        for name, values in (("U", "10 0"), ("V", "0 1"))
    )
    nodes += '<mau id="W"><parents>U V</parents><weights>2 -1</weights></mau>'
    assert pgm.analysis.decide(
        pgm.load(write("m.xdsl", xdsl(nodes)))
    ).expected_utility == pytest.approx(5.3)
    opened = formats.open_model(write("m.xdsl", xdsl(f'<noisyadder id="B">{YES_NO}</noisyadder>')))
    assert "B, which is of the type noisyadder" in opened.notes[0]
    assert np.isnan(opened.model.nodes["B"].cpd.table()).all()


def test_a_node_outside_the_plate_stays_the_same_and_a_second_order_is_named(write):
    later = (
        '<cpt id="A" order="{}"><parents>A</parents><probabilities>.9 .1 .2 '
        ".8</probabilities></cpt>"
    )
    static = f'<cpt id="S">{YES_NO}<probabilities>.5 .5</probabilities></cpt>'
    model = pgm.load(write("m.xdsl", xdsl(static, f"<dynamic>{later.format(1)}</dynamic>")))
    assert model.transitions["S"].table.table().tolist() == [[1, 0], [0, 1]]
    both = f"<dynamic>{later.format(1)}{later.format(2)}</dynamic>"
    assert any(
        "further than one step" in own
        for own in formats.open_model(write("m.xdsl", xdsl("", both))).notes
    )


def test_hugin_intervals_variances_counts_and_expressions(write):
    text = """class Demo { inputs = ();
    node Age { states = ("" ""); subtype = interval; state_values = (-infinity 40 infinity);
      position = (0 10); label = "50% \\"old\\""; }
    continuous node X { position = (0 90); } node Y { states = ("a" "b"); }
    potential (Age) { data = (30 10); }
    potential (X | Age) { data = (normal(-1, 4) % young
      normal(2.5e0,9)); }
    potential (Y | Age) { model_nodes = (); model_data = (if (Age > 3, "a", "b")); } }"""
    opened = formats.open_model(write("m.net", text))
    model, age = opened.model, opened.model.variable("Age")
    assert (age.bounds, age.title) == ((-np.inf, 40, np.inf), '50% "old"')
    assert model.nodes["Age"].cpd.table().tolist() == [0.75, 0.25]
    assert model.nodes["X"].cpd.rows.tolist() == [[-1, 2], [2.5, 3]]
    assert model.diagram.look("X").position[1] < model.diagram.look("Age").position[1]
    assert "definition of Y" in opened.notes[-1]


def test_netica_levels_findings_inheritance_and_delays(write):
    text = """bnet N { define node Two { states = (a, b); };
    node A (Two) { probs = (0.3, 0.7); evidence = #1; };
    node L { discrete = FALSE; levels = (0, 5, INFINITY); parents = (A); functable = (7.5, #0); };
    node D { discrete = TRUE; levels = (1, 0); parents = (A); functable = (0, @undef); };
    node X { discrete = FALSE; equation = "p (X | ) = NormalDist (X, 3, 2)"; }; };"""
    model = pgm.load(write("m.DNE.gz", gzip.compress(text.encode())))
    assert model.evidence == {"A": "b"}
    assert model.nodes["L"].cpd.table().tolist() == [[0, 1], [1, 0]]
    assert model.nodes["D"].cpd.table()[0].tolist() == [0, 1]
    assert model.nodes["X"].cpd.rows.tolist() == [[3, 2]]
    text = """bnet N { node A { states = (a, b); probs = (.5, .5); };
    node B { states = (a, b); parents = (B, A); delays = ((1), (0)); probs = (.1, .2, .3, .4); };
    };
    """
    table = pgm.load(write("m.dnet", text)).transitions["B"].table.table()
    assert table[..., 0].tolist() == [[0.1, 0.3], [0.2, 0.4]]


DSC = """belief network "n" node A { type : discrete [3] = {"a", "b"}; }
node B { type : discrete [2] = {"a", "b"}; } probability (A) { 30, 70; }
probability (B | A) {
%s }"""


def test_dsc_rows_go_by_their_labels(write):
    opened = formats.open_model(write("m.dsc", DSC % "(1) : .2, .8; default : .9, .1;"))
    assert opened.model.nodes["B"].cpd.table()[:, 0].tolist() == [0.9, 0.2]
    assert "number of states of A" in opened.notes[0] and "percent rows of A" in opened.notes[1]
    model = pgm.load(write("m.dsc", DSC % "function : max; (1) : .2, .8; default : .9, .1;"))
    assert np.isnan(model.nodes["B"].cpd.table()[0]).all()
    with pytest.raises(pgm.FileError, match="line 4: this row of B was given before"):
        pgm.load(write("m.dsc", DSC % "(0) : .2, .8; (0) : .9, .1;"))


def wide_hugin():
    nodes = "".join(f'node n{k} {{ states = ("a" "b"); }}' for k in range(60))
    return nodes + f"potential (n0 | {' '.join(f'n{k}' for k in range(1, 60))}) {{ }}"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "m.xml",
            '<!DOCTYPE BIF [<!ENTITY a "aaa"><!ENTITY b "&a;&a;">]><BIF>&b;</BIF>',
            "entities",
        ),
        ("m.xdsl", '<!DOCTYPE s [<!ENTITY a SYSTEM "other.txt">]><smile>&a;</smile>', "entities"),
        ("m.xml", "<BIF>" * 100_000, "nested over the limit"),
        ("m.dne", "bnet a {" * 100_000, "nested over the limit"),
        ("m.net", "net { a = " + "(" * 100_000, "nested over the limit"),
        ("m.net", wide_hugin(), "limit"),
        ("m.dsc", 'belief network "n" node A { type : discrete [999999999]; }', "10,000"),
        ("m.dne", "bnet a { node A { numstates = 999999999999; }; };", "10,000"),
        ("m.net.gz", None, "over the limit"),
    ],
    ids=range(9),
)
def test_what_would_swell_is_refused_in_little_memory(write, name, content, cause):
    path = write(name, content or gzip.compress(b" " * 10**7, 1) * 60)
    tracemalloc.start()
    try:
        with pytest.raises(pgm.FileError, match=cause):
            pgm.load(path)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_an_original_that_holds_more_is_not_replaced(write, tmp_path):
    text = 'node A { states = ("a" "b"); } potential (A) { data = (.5 .5); experience = 9; }'
    model = pgm.load(path := write("m.net", text))
    with pytest.raises(pgm.StudioError, match="remove the experience behind the table of A"):
        pgm.save(model, path)
    assert path.read_text() == text
    for _ in range(2):
        pgm.save(model, tmp_path / "ours.net")


def test_netica_link_names_and_findings(write):
    text = """bnet N { node X { discrete = FALSE; equation = "p (X|) = NormalDist (X, 1, 1)"; };
    node Y { discrete = FALSE; inputs = (m); parents = (X); equation = "p(Y|m) = NormalDist(Y, 2*m,
    1)"; }; node A { states = (lo, hi); levels = (1, 5); probs = (.5, .5); value = 5; };
    node B { states = (a, b); probs = (.5, .5); evidence = a; likelihood = (.1, .9); };
    node C { states = (a, b); probs = (.5, .5); evidence = z; }; };"""
    opened = formats.open_model(write("m.dne", text))
    assert opened.model.nodes["Y"].cpd.rows.tolist() == [[0, 2, 1]]
    assert opened.model.evidence == {"A": "hi", "B": "a"} and "findings on C" in opened.notes[-1]


def test_a_troubleshooters_dsc_opens(write):
    text = (DSC % "default : .9, .1;").replace(
        "belief", "Trouble"
    ) + "partitions { node A { level 0 } }"
    assert "sections partitions" in formats.open_model(write("m.dsc", text)).notes[-1]
