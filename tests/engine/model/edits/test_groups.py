import json

import pytest

from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.formats.native.file import read_json, write_json
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.groups import MAX_GROUP_DEPTH, Group
from pgmstudio.engine.model.network import BayesianNetwork


@pytest.fixture
def farm():
    """Farm holds C and Weather, which holds A and B. D and E are in no group."""
    model = BayesianNetwork()
    for i, name in enumerate("ABCDE"):
        model = edits.add_variable(model, name, position=(200 * i, 0))
    model = edits.add_group(model, "Farm", ["A", "B", "C"])
    return edits.add_group(model, "Weather", ["A", "B"])


def outline(model):
    return {name: (group.parent, *group.members) for name, group in model.diagram.groups.items()}


def test_a_new_group_lies_in_the_innermost_group_that_held_its_members(farm):
    assert outline(farm) == {"Farm": ("", "C"), "Weather": ("Farm", "A", "B")}
    assert outline(edits.add_group(farm, "New", ["A", "C"]))["New"] == ("Farm", "A", "C")
    assert outline(edits.add_group(farm, "New", ["A", "D"]))["New"] == ("", "A", "D")


def test_a_group_is_moved_whole(farm):
    model = edits.add_group(farm, "All", ["A", "D"], groups=["Farm", "Weather"])
    assert outline(model) == {**outline(farm), "Farm": ("All", "C"), "All": ("", "D")}


def test_ungrouping_hands_the_contents_outwards(farm):
    assert outline(edits.ungroup(farm, "Weather")) == {"Farm": ("", "C", "A", "B")}
    assert outline(edits.ungroup(farm, "Farm")) == {"Weather": ("", "A", "B")}


def test_groups_follow_renaming_and_deleting(farm):
    model = edits.rename_group(edits.rename_variable(farm, "A", "Rain"), "Farm", "Estate")
    assert outline(model) == {"Estate": ("", "C"), "Weather": ("Estate", "Rain", "B")}
    assert outline(edits.remove_variables(farm, ["A", "B"])) == {"Farm": ("", "C")}
    assert outline(edits.move_to_group(farm, None, ["A", "B", "C"])) == {}


def test_the_outermost_folded_group_stands_for_a_variable(farm):
    model = edits.set_folded(farm, "Weather", True)
    assert model.diagram.groups.folded_away == {"A": "Weather", "B": "Weather"}
    model = edits.set_folded(model, "Farm", True)
    assert model.diagram.groups.folded_away == dict.fromkeys("ABC", "Farm")


def test_only_whole_groups_are_copied(farm):
    assert outline(edits.extract(farm, ["A", "C"])) == {}
    model, copies = edits.insert(farm, edits.extract(farm, ["A", "B"]), ["A", "B"])
    assert outline(model) == {**outline(farm), "Weather2": ("", *copies)}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model: edits.add_group(model, "Farm", "D"), "already a group called Farm"),
        (lambda model: edits.add_group(model, "", "D"), "A group's name"),
        (lambda model: edits.add_group(model, "New"), "at least one variable"),
        (lambda model: edits.add_group(model, "New", "Z"), "no variable"),
        (lambda model: edits.rename_group(model, "Farm", "Weather"), "already a group"),
        (lambda model: edits.move_to_group(model, "Weather", groups="Farm"), "inside itself"),
        (lambda model: edits.move_to_group(model, "Form", "D"), "no group"),
        (lambda model: edits.set_folded(model, "Form", True), "no group"),
        (lambda model: edits.set_group_colour(model, "Farm", "red"), "#rrggbb"),
        (lambda model: edits.set_groups(model, {"New": Group()}), "holds no variable"),
    ],
)
def test_refusals(farm, edit, message):
    with pytest.raises(StudioError, match=message):
        edit(farm)


def test_nesting_has_a_limit(farm):
    for depth in range(MAX_GROUP_DEPTH):
        farm = edits.add_group(farm, f"G{depth}", "D")
    with pytest.raises(TooLargeError, match="nested 20 deep"):
        edits.add_group(farm, "Last", "D")


def test_groups_are_saved(farm):
    model = edits.set_group_colour(edits.set_folded(farm, "Weather", True), "Farm", "#112233")
    model = edits.set_group_description(model, "Farm", "All that we own")
    assert read_json(write_json(model)).model.diagram == model.diagram


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parent": "Weather"}, "Farm cannot lie inside itself"),
        ({"parent": "Nowhere"}, "no group.*Nowhere"),
        ({"members": ["Z"]}, "In the group Farm, there is no variable"),
        ({"members": ["A"]}, "A is listed in Farm and again in Weather"),
    ],
)
def test_a_damaged_file_names_the_fault(farm, change, message):
    stored = json.loads(write_json(farm))
    stored["groups"]["Farm"].update(change)
    with pytest.raises(StudioError, match=message):
        read_json(json.dumps(stored).encode())
