"""The command adjust, and the same from Python."""

import pytest

import pgmstudio as pgm

STONES = pgm.SAMPLES / "kidney_stones.json"
M_BIAS = "dag { A -> T; A -> C; B -> C; B -> Y; T -> M -> Y }"


def test_no_set_and_the_empty_set_are_different_answers(command, write):
    assert command.json("adjust", STONES, "Surgery", "Cured")["sets"] == [["Stone"]]
    hidden = command.json("adjust", STONES, "Surgery", "Cured", "--unobserved", "Stone")
    assert (hidden["sets"], hidden["identified"]) == ([], False)
    assert "Surgery ← Stone → Cured" in hidden["reason"]
    graph = write("m.dag", M_BIAS)
    assert command.json("adjust", graph, "T", "Y")["sets"] == [[]]
    assert pgm.causal.adjustment_sets(pgm.load(graph), "T", "Y") == [set()]


def test_the_marked_question_is_the_default(command, write):
    found = command.json("adjust", pgm.SAMPLES / "front_door.json")
    assert (found["sets"], found["identified"], found["front_door"]) == ([], True, [["Tar"]])
    assert "Choose a treatment" in command.error("adjust", write("m.dag", M_BIAS))


@pytest.mark.parametrize(("given", "fault"), [("C", "collider C"), ("M", "mediator M")])
def test_a_wrong_set_is_explained(given, fault, command, write):
    printed = command("adjust", write("m.dag", M_BIAS), "T", "Y", "--given", given).out
    assert fault in " ".join(printed.split())


def test_a_list_that_is_cut_short_says_so():
    arcs = [arc for i in range(5) for arc in ((f"A{i}", "T"), (f"A{i}", f"B{i}"), (f"B{i}", "Y"))]
    net = pgm.BayesianNetwork([*arcs, ("T", "Y")])
    assert len(pgm.causal.adjustment_sets(net, "T", "Y")) == 2**5
    with pytest.warns(pgm.StudioWarning, match="more than 10"):
        assert len(pgm.causal.adjustment_sets(net, "T", "Y", most=10)) == 10
