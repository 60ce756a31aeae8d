from html.parser import HTMLParser

import pytest

from pgmstudio import BayesianNetwork, OrdinalCPD, Variable, analysis, edits
from tests.support.drawn_graphs import drawn
from tests.support.equation_files import SEASON, built
from tests.support.local_models import family
from tests.support.networks import sample_model


@pytest.mark.parametrize("name", ["oil", "printer", "crop", "four_cycle", "neighbours", "machine"])
def test_a_report_keeps_text_as_text_and_needs_no_other_file(name, tmp_path):
    markup = '<script src="x">&'
    model = sample_model(name)
    first = model.variables[0].name
    model = edits.set_description(edits.set_details(model, markup, markup), first, markup)
    analysis.report(edits.rename_variable(model, first, markup), tmp_path / "r.html")
    tags = []
    texts = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed((tmp_path / "r.html").read_text("utf-8"))
    assert "svg" in tags and not {"script", "src", "href"} & set(tags)
    assert {markup, "Evidence", "Posteriors", "Method", "Tables"} <= set(texts)


def test_an_ordinal_cpd_is_listed_by_its_effects(tmp_path):
    analysis.report(family(OrdinalCPD([0, 0], [0, 1], [[0, -7.25]])), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(text in page for text in ("X0 = s1", "-7.25", "score of s1"))


def test_an_equation_is_listed_as_text_with_the_constants(tmp_path):
    model = built((SEASON, [0.7, 0.3]), (Variable("Y", ("0", "1")), "Index(Season) < Cut"), Cut=0.5)
    analysis.report(model, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "Index(Season) &lt; Cut" in page and '<td>Cut</td><td class="n">0.5</td>' in page


def test_a_bare_graph_is_drawn_with_its_roles_and_without_bars(tmp_path):
    analysis.report(drawn("X>Y X~Y", treatment="X"), tmp_path / "r.html")
    picture = (tmp_path / "r.html").read_text("utf-8").split("<svg")[1].split("</svg>")[0]
    assert "treatment" in picture and "hidden common cause" in picture
    assert "50%" not in picture


@pytest.mark.parametrize("model", [drawn("X>Y X~Y", treatment="X"), BayesianNetwork([("X", "Y")])])
def test_a_bare_graph_is_listed_by_its_arcs_and_has_no_numbers(model, tmp_path):
    analysis.report(model, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<td>X</td><td>Y</td>" in page and "no tables yet" in page
    assert not any(text in page for text in ("Posteriors", "Tables", "50%", ">0.5<"))
