import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio import edits
from tests.support.networks import enumerated, network, network_n, random_network, sample_model


def test_a_cycle_is_refused_and_named():
    with pytest.raises(pgm.CycleError) as refusal:
        edits.add_arc(sample_model("burglary"), "Calls", "Burglary")
    assert refusal.value.cycle == ("Calls", "Burglary", "Alarm", "Calls")
    with pytest.raises(pgm.CycleError, match="A → A"):
        edits.add_arc(network_n(), "A", "A")


def test_what_an_edit_does_not_touch_keeps_its_identity():
    model = sample_model("burglary")
    assert edits.move(model, {"Alarm": (1, 2)}).nodes is model.nodes
    assert edits.set_finding(model, "Calls", "yes").nodes is model.nodes
    assert edits.set_table(model, "Burglary", [0.5, 0.5]).nodes["Alarm"] is model.nodes["Alarm"]


@pytest.mark.parametrize("seed", range(15))
def test_new_and_reordered_parents_leave_the_joint_as_it_was(seed):
    model = edits.add_variable(random_network(seed, size=5), "new", ["a", "b", "c"])
    joined = edits.add_arc(model, "new", "v4")
    turned = edits.reorder_parents(joined, "v4", joined.nodes["v4"].parents[::-1])
    assert np.allclose(enumerated(turned), enumerated(model))
    assert edits.remove_arc(joined, "new", "v4") == model


def test_removing_a_parent_averages_the_rows_that_differ():
    assert edits.remove_arc(network_n(), "A", "B").nodes["B"].cpd.rows[0] == pytest.approx(
        [0.55, 0.45]
    )


def test_tables_evidence_and_cases_follow_state_edits():
    model = edits.save_case(edits.set_finding(network_n(), "A", "y"), "seen")
    model = edits.save_case(model, "soft", {"A": {"y": 0.8, "n": 0.2}})
    model = edits.save_case(model, "other", {"A": pgm.Not("y"), "B": pgm.Do("n")})
    changed = edits.set_states(model, "A", ["no", "maybe", "yes"], [1, None, 0])
    assert changed.nodes["A"].cpd.rows.tolist() == [[0.7, 0, 0.3]]
    assert changed.nodes["B"].cpd.rows.tolist() == [[0.2, 0.8], [0.5, 0.5], [0.9, 0.1]]
    assert changed.evidence == changed.cases["seen"] == {"A": "yes"}
    assert changed.cases["soft"]["A"].weights == {"no": 0.2, "maybe": 0.5, "yes": 0.8}
    assert changed.cases["other"] == {"A": pgm.Not("yes"), "B": pgm.Do("n")}

    reduced = edits.set_states(changed, "A", ["no", "maybe"])
    assert reduced.nodes["A"].cpd.rows.tolist() == [[1, 0]]
    assert reduced.evidence == {} and reduced.cases["other"] == {"B": pgm.Do("n")}


def test_a_row_that_loses_its_only_state_becomes_a_problem():
    model = edits.set_states(network("abc", A=[1, 0, 0]), "A", ["b", "c"])
    assert [str(p) for p in pgm.problems(model)] == ["A: the table is missing"]


def test_renaming_and_deleting_carry_everything_along():
    model = edits.set_watched(
        edits.save_case(edits.set_finding(sample_model("burglary"), "Alarm", "yes"), "rang"),
        ["Alarm"],
    )
    renamed = edits.rename_variable(model, "Alarm", "Siren")
    assert renamed.nodes["Calls"].parents == ("Siren",) and renamed.watched == ("Siren",)
    assert edits.rename_variable(renamed, "Siren", "Alarm") == model
    without = edits.remove_variables(model, ["Alarm"])
    assert (without.edges, without.evidence, without.cases, without.watched) == (
        [],
        {},
        {"rang": {}},
        (),
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: edits.add_variable(m, "A"), "already a variable called A"),
        (lambda m: edits.add_variable(m, " "), "cannot be empty"),
        (lambda m: edits.add_variable(m, "C", ["x", "x"]), 'state "x" twice'),
        (lambda m: edits.add_arc(m, "A", "B"), "already an arc"),
        (lambda m: edits.set_table(m, "B", [0.5, 0.5]), "needs 2 × 2 numbers"),
        (lambda m: edits.set_finding(m, "a", "y"), 'Did you mean "A"'),
        (lambda m: edits.set_finding(m, "A", {"y": 1}), 'no value for "n"'),
        (lambda m: edits.set_finding(m, "A", {"y": 1, "n": -1}), "not negative"),
    ],
)
def test_bad_edits_name_their_cause(edit, message):
    with pytest.raises(pgm.StudioError, match=message):
        edit(network_n())


def test_a_table_past_the_limit_is_refused():
    model = pgm.BayesianNetwork()
    for name in "ABC":
        model = edits.add_variable(model, name, list(map(str, range(300))))
    with pytest.raises(pgm.TooLargeError, match="C cannot take another parent"):
        edits.add_arc(edits.add_arc(model, "A", "C"), "B", "C")


def test_a_number_selects_its_interval():
    age = pgm.interval_variable("Age", [20, 28, 38])
    model = edits.add_variable(pgm.BayesianNetwork(), age)
    for given in (30, "30", "28", 37.9, "30,5"):
        assert edits.set_finding(model, "Age", given).evidence == {"Age": "28 to 38"}
    assert age.mean([0, 0.5, 0.5, 0]) == 28.5
    with pytest.raises(pgm.StudioError, match="could mean 1500 or 1.500"):
        age.index("1,500")
    with pytest.raises(pgm.StudioError, match="outside the intervals"):
        pgm.Variable("Share", ["low", "high"], bounds=(0, 0.5, 1)).index(1.5)


def test_moving_bounds_shares_out_the_tables_and_never_changes_a_findings_meaning():
    model = edits.add_variable(
        network_n(), pgm.Variable("M", ["a", "b", "c"], bounds=(0, 10, 20, 40))
    )
    model = edits.set_table(edits.set_table(model, "M", [0.2, 0.4, 0.4]), "A", [0.3, 0.7])
    model = edits.set_table(
        edits.add_arc(model, "M", "A"), "A", [[0.1, 0.9], [0.5, 0.5], [0.8, 0.2]]
    )
    model = edits.save_case(edits.set_finding(model, "M", 12), "late", {"M": pgm.Do("c")})
    moved = edits.set_bounds(model, "M", (0, 10, 15, 40))
    assert moved.nodes["M"].cpd.rows[0] == pytest.approx([0.2, 0.2, 0.6])
    assert moved.nodes["A"].cpd.rows[:, 0] == pytest.approx([0.1, 0.5, (5 * 0.5 + 20 * 0.8) / 25])
    assert moved.evidence == {} and moved.cases["late"] == {"M": pgm.Do("15 to 40")}
    assert edits.set_states(model, "M", ["x", "y", "z"], [0, 1, 2]).variable("M").bounds == (
        0,
        10,
        20,
        40,
    )
    with pytest.raises(pgm.StudioError, match="change its bounds"):
        edits.set_states(model, "M", ["b", "a", "c"])


def test_a_lone_string_is_one_name():
    model = edits.add_variable(edits.add_variable(network_n(), "Cold", "yes"), "Flu")
    assert model.variable("Cold").states == ("yes",)
    assert (
        "Cold" not in edits.remove_variables(edits.set_parents(model, "Flu", "Cold"), "Cold").nodes
    )
