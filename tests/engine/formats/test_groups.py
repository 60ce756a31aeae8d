"""Groups in other tools' files, above all as GeNIe's submodels."""

from xml.etree import ElementTree

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.analysis.conversion import moralise, to_bayesian
from pgmstudio.engine.formats import genie_reader, genie_writer
from pgmstudio.engine.formats.losses import common_losses
from pgmstudio.engine.layout.groups import group_centres
from pgmstudio.engine.layout.overlaps import adapted, with_room
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.groups import MAX_GROUP_DEPTH
from pgmstudio.engine.temporal.dbn.unroll import unroll
from pgmstudio.methods.summaries import describe_model
from tests.support.groups import check_apart, farm


def xdsl(drawing):
    table = '<state id="x"/><state id="y"/><probabilities>.5 .5</probabilities>'
    nodes = "".join(f'<cpt id="{name}">{table}</cpt>' for name in "ABC")
    genie = f"<extensions><genie>{drawing}</genie></extensions>"
    return genie_reader.read(f'<smile id="N"><nodes>{nodes}</nodes>{genie}</smile>')


def node(name, x):
    return f'<node id="{name}"><position>{x} 0 {x + 20} 20</position></node>'


def nesting(text):
    """Return the names of each submodel and of what it holds, as another parser finds them."""
    return {
        submodel.findtext("name"): {
            child.get("id") if child.tag == "node" else child.findtext("name")
            for child in submodel
            if child.tag in ("node", "submodel")
        }
        for submodel in ElementTree.fromstring(text).iter("submodel")
    }


def test_a_submodel_is_a_folded_group_at_its_icon():
    opened = xdsl(
        '<submodel id="S"><name>Soil &amp; air</name><interior color="FFFF99"/>'
        "<position>400 200 500 300</position><comment>About</comment>"
        f"{node('A', 0)}{node('B', 300)}<textbox><caption>More</caption></textbox></submodel>"
    )
    diagram = opened.model.diagram
    group = diagram.groups["Soil & air"]
    assert (group.members, group.folded, group.colour) == (("A", "B"), True, "#ffff99")
    assert group.description == "About\n\nMore"
    assert [diagram.look(name).position for name in "AB"] == [(300, 250), (600, 250)]


def test_submodels_that_are_empty_or_share_a_name():
    pages = [("S", node("A", 0)), ("T", node("B", 0)), ("U", "")]
    opened = xdsl("".join(f'<submodel id="{i}"><name>Tree</name>{x}</submodel>' for i, x in pages))
    assert list(opened.model.diagram.groups) == ["Tree", "Tree (T)"]
    assert "the submodels U, which hold no nodes" in opened.losses
    check_apart(adapted(opened.model))


def test_submodels_past_the_limit_are_dissolved():
    starts = "".join(f'<submodel id="S{i}">' for i in range(30))
    opened = xdsl(starts + node("A", 0) + "</submodel>" * 30)
    assert len(opened.model.diagram.groups.around("A")) == MAX_GROUP_DEPTH
    assert "nested over 20 deep" in opened.losses[0]


def test_groups_come_back_from_genie():
    model = edits.rename_variable(edits.rename_group(farm(), "Farm", "Crop"), "Sun", "Sun <hours>")
    model = edits.set_group_description(
        edits.set_group_colour(model, "Crop", "#112233"), "Crop", "a"
    )
    written = genie_writer.write(model)
    identifiers = [
        part.get("id") for part in ElementTree.fromstring(written).find(".//genie").iter()
    ]
    assert identifiers.count("Crop") == 1
    back = genie_reader.read(written.decode()).model
    assert back.diagram.groups == edits.set_folded(model, ["Crop", "Weather"], True).diagram.groups
    shifts = [
        np.subtract(back.diagram.look(name).position, look.position)
        for name, look in model.diagram.looks.items()
    ]
    assert np.ptp(shifts, axis=0).max() <= 1
    assert genie_writer.losses(model) == ["which groups are unfolded"]
    assert not genie_writer.losses(back)


def test_the_published_farm_keeps_its_submodels_and_unfolds_without_overlaps(corpus):
    text = (corpus / "formats/xdsl/farm-decision-submodels.xdsl").read_text("latin-1")
    model = genie_reader.read(text).model
    assert nesting(genie_writer.write(model)) == nesting(text)
    assert group_centres(model.diagram)["Climate"] == pytest.approx((67, 52.5))
    model = adapted(model)
    for name in model.diagram.groups.inside():
        check_apart(model)
        model = with_room(model, edits.set_folded(model, name, False))
    check_apart(model)


def test_other_formats_name_the_loss():
    assert "the groups Farm and Weather" in [
        text.replace(",", " and") for text in common_losses(farm())
    ]


def test_dot_has_nested_clusters(tmp_path):
    pgm.save(farm(), tmp_path / "farm.dot")
    text = " ".join((tmp_path / "farm.dot").read_text().split())
    assert '"Crop"; subgraph "cluster_Weather" { label="Weather"; "Rain"; "Sun"; } }' in text


def test_info_lists_the_groups():
    result = describe_model(farm())
    assert result.summary["groups"]["Weather"]["parent"] == "Farm"
    assert result.blocks[2].rows == [("Farm", "", "Crop"), ("Weather", "Farm", "Rain, Sun")]


def test_each_unrolled_step_has_the_groups():
    groups = unroll(edits.add_temporal_arc(farm(), "Rain", "Rain"), 2).diagram.groups
    assert groups.around("Rain[2]") == ["Farm[2]", "Weather[2]"]
    assert groups.variables("Farm[1]") == ["Crop[1]", "Rain[1]", "Sun[1]"]


def test_fitting_and_conversion_keep_the_groups():
    model = farm()
    assert pgm.fit(model, pgm.sample(model, 50)).diagram.groups == model.diagram.groups
    markov = moralise(model).model
    assert markov.diagram.groups == model.diagram.groups
    assert to_bayesian(markov).model.diagram.groups == model.diagram.groups
