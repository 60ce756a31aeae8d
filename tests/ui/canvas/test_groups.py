import pytest
from PySide6.QtCore import QPointF

from pgmstudio.controller.document import Selection
from pgmstudio.engine.formats.html_report import html_report
from pgmstudio.engine.layout.groups import box_name
from pgmstudio.engine.model import edits
from pgmstudio.ui.canvas.export import export_picture
from pgmstudio.ui.menus import context_entries
from pgmstudio.ui.worlds.panel import WorldsPanel
from tests.support.groups import check_apart, farm

FARM = Selection(groups=("Farm",))
WEATHER = Selection(groups=("Weather",))


@pytest.fixture
def opened(studio):
    studio.show(farm())
    studio.canvas.setFocus()
    return studio


@pytest.fixture
def folded(studio):
    studio.show(edits.set_folded(farm(), "Weather", True))
    studio.canvas.setFocus()
    return studio


def groups(studio):
    return studio.model.diagram.groups


def title_of(studio, group):
    return studio.canvas.scene.group_areas[group].topLeft() + QPointF(40, 13)


def test_grouping_asks_for_the_name_and_is_one_step(opened):
    before = opened.model
    opened.document.select(Selection(("Price", "Profit")))
    opened.keys("G")
    opened.type("Farm")
    opened.keys("Return")
    assert "already a group called Farm" in opened.message
    opened.type(" market")
    opened.keys("Return")
    assert groups(opened)["Farm market"].members == ("Price", "Profit")
    assert opened.document.selection == Selection(groups=("Farm market",))
    opened.keys("Ctrl+Z")
    assert opened.model == before


def test_grouping_everything_nests_the_groups_that_there_are(opened):
    opened.keys("Ctrl+A", "G")
    opened.keys("Return")
    assert groups(opened).around("Rain") == ["Group", "Farm", "Weather"]
    opened.keys("Shift+G")
    assert groups(opened) == farm().diagram.groups


def test_a_double_click_or_a_key_folds_and_unfolds(opened):
    before = opened.model
    opened.double_click(title_of(opened, "Weather"))
    assert opened.canvas.scene.names == ["Crop", "Price", "Profit", box_name("Weather")]
    assert opened.document.selection == WEATHER
    opened.keys("O")
    assert opened.model == before


def test_folding_closes_up_the_room_that_unfolding_made(folded):
    folded.document.edit("Move", edits.move, {"Crop": (290, 0)})
    before = folded.model
    folded.double_click(title_of(folded, "Weather"))
    assert folded.model.diagram.look("Crop") != before.diagram.look("Crop")
    check_apart(folded.model)
    folded.keys("O")
    assert folded.model == before


@pytest.mark.parametrize("group", ["Farm", "Weather"])
def test_members_move_with_their_group(folded, group):
    start = title_of(folded, group)
    folded.drag(start, start + QPointF(-30, -20))
    x, y = folded.model.diagram.look("Rain").position
    assert (x, y) == pytest.approx((-30, -20), abs=2)
    assert folded.model.diagram.look("Sun").position == (x + 220, y)
    assert folded.model.diagram.look("Price") == farm().diagram.look("Price")


def test_a_node_that_is_dropped_on_a_group_joins_it(folded):
    folded.drag(folded.title_of("Price"), title_of(folded, "Weather"))
    assert groups(folded)["Weather"].members == ("Rain", "Sun", "Price")
    assert folded.document.selection == WEATHER
    folded.keys("O")
    check_apart(folded.model)


def test_the_menu_adds_to_a_group_and_takes_out_of_it(opened):
    opened.document.select(Selection(("Price",)))
    menu = opened.window.commands.submenus["Add to the group"]
    menu.aboutToShow.emit()
    assert [action.text() for action in menu.actions()] == ["Farm", "Farm › Weather"]
    menu.actions()[1].trigger()
    for around in (["Farm", "Weather"], ["Farm"], []):
        assert groups(opened).around("Price") == around
        check_apart(opened.model)
        opened.window.commands.run("leave_group")


def test_a_node_that_is_added_in_a_frame_joins_the_group(opened):
    opened.double_click(QPointF(-30, 150))
    opened.keys("Return")
    assert groups(opened).around("Node") == ["Farm"]
    check_apart(opened.model)


def test_a_group_is_renamed_coloured_and_described(opened):
    def describe(dialog):
        dialog.text.setPlainText("What we grow")
        dialog.accept()

    opened.click(title_of(opened, "Farm"))
    opened.keys("F2")
    opened.type("Estate")
    opened.keys("Return")
    opened.window.commands.run("colour_green")
    opened.expect(describe)
    opened.window.commands.run("describe_group")
    assert groups(opened)["Estate"].colour == "#009e73"
    tip = opened.canvas.tip(opened.canvas.hit(title_of(opened, "Estate")))
    assert tip.startswith("Estate\nWhat we grow\n3 nodes: Crop, Rain")


@pytest.mark.parametrize(
    ("choice", "nodes", "left"),
    [("Cancel", 5, 2), ("Only ungroup", 5, 1), ("Delete the nodes", 3, 1)],
)
def test_delete_asks_before_it_takes_members(folded, choice, nodes, left):
    folded.click(title_of(folded, "Weather"))
    folded.expect_choice(choice, "Delete 2 nodes in Weather?")
    folded.keys("Del")
    assert (len(folded.model.nodes), len(groups(folded))) == (nodes, left)


def test_a_folded_group_is_duplicated_whole(folded):
    folded.document.select(WEATHER)
    folded.keys("Ctrl+D")
    assert groups(folded)["Weather2"].members == ("Rain2", "Sun2")
    assert folded.document.selection == Selection(groups=("Weather2",))
    check_apart(folded.model)


def test_selecting_a_folded_member_reveals_it_and_undo_hides_it_again(folded):
    folded.document.edit("Fold", edits.set_folded, "Farm", True)
    before = folded.model
    folded.window.reveal("Sun")
    assert "Sun" in folded.canvas.scene.index
    assert folded.document.selection == Selection(("Sun",))
    folded.keys("Ctrl+Z")
    assert folded.model == before
    assert not folded.document.selection.nodes


def test_a_focus_shows_folded_relatives_and_leaves_them_folded(folded):
    before = folded.model
    folded.canvas.focus_on(["Crop"], "neighbours")
    folded.click(folded.title_of("Sun"))
    folded.canvas.leave_focus()
    assert folded.model == before
    folded.expect_choice("Cancel", "Delete 1 node in Weather?")
    folded.keys("Del")
    assert folded.model == before


def test_arrows_reach_groups(folded):
    folded.document.select(Selection(("Crop",)))
    folded.keys("Up")
    assert folded.document.selection == WEATHER
    folded.keys("Up")
    assert folded.document.selection == FARM


def test_a_merged_arc_names_its_arcs_and_cannot_be_deleted_by_itself(folded):
    hit = folded.canvas.hit(folded.middle_of(box_name("Weather"), "Crop"))
    assert hit.selection == WEATHER
    assert "Rain → Crop" in folded.canvas.tip(hit)
    assert "Sun → Crop" in folded.canvas.tip(hit)


def test_a_finding_shows_on_the_folded_box(folded):
    corner = folded.canvas.scene.group_areas["Weather"].topRight() + QPointF(-17, -3)

    def lightness():
        folded.settle()
        return folded.canvas.viewport().grab().toImage().pixelColor(folded.at(corner)).lightness()

    before = lightness()
    folded.document.edit(
        "Observe", edits.set_finding, "Sun", folded.model.variable("Sun").states[0]
    )
    assert abs(lightness() - before) > 100


def test_a_lit_path_follows_a_merged_arc(folded):
    before = folded.canvas.viewport().grab().toImage()
    folded.document.light(causal=frozenset([("Sun", "Crop", False)]))
    assert folded.canvas.viewport().grab().toImage() != before


def test_the_context_menu_of_a_group(opened):
    opened.click(title_of(opened, "Farm"))
    commands = opened.window.commands
    entries = context_entries(opened.document.selection)
    assert {"fold", "ungroup", "delete"} <= set(entries)
    assert all(name in commands.actions or name in commands.submenus for name in entries if name)


def test_the_factor_graph_keeps_only_the_factors_that_reach_out_of_a_box(folded):
    folded.window.commands.run("view_factors")
    scene = folded.canvas.scene
    assert scene.factors == [("Crop",), ("Price",), ("Profit",)]
    assert len(scene.factor_graph.drawing.links) == 2 + 1 + 3
    start = title_of(folded, "Weather")
    folded.drag(start, start + QPointF(0, -20))
    assert folded.model.diagram.look("Rain").position[1] < -10


def test_the_two_worlds_show_every_node(folded):
    panel = WorldsPanel(folded.model, folded.window.workspace)
    assert panel.actual.view.scene.names == list(folded.model.nodes)
    folded.settle()


def test_exports_show_groups(folded, tmp_path):
    canvas = folded.canvas
    path = tmp_path / "farm.svg"
    export_picture(canvas.scene, canvas.status, False, path, folded.document.spotlight)
    for text in (path.read_text(), html_report(folded.model, None, (), ()).decode()):
        picture = text.partition("<svg")[2].partition("</svg>")[0]
        assert all(f">{word}<" in picture for word in ("Farm", "Weather", "2 nodes"))
        assert "Rain" not in picture
