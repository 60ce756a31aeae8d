import pytest

import pgmstudio as pgm
from tests.support.counterfactuals import riflemen, with_equations

ASIA = pgm.SAMPLES / "asia.json"


def test_a_point_answer_has_the_keys_of_a_query(command, tmp_path):
    pgm.save(riflemen(), tmp_path / "squad.json")
    question = tmp_path / "squad.json", "-e", "Dead=yes", "-t", "Dead"
    answer = command.json("counterfactual", *question, "--do", "A=no")
    assert answer["posteriors"] == {"Dead": pytest.approx({"yes": 0.9375, "no": 0.0625})}
    assert answer.keys() == command.json("query", *question).keys()


def test_a_number_has_the_figures_of_a_query(command, tmp_path):
    equations = {"H": "0.5 * X + Normal(0, 1)", "Y": "0.7 * X + 0.4 * H + Normal(0, 1)"}
    pgm.save(with_equations(X="Normal(0, 1)", **equations), tmp_path / "marks.json")
    question = "-e", "X=0.5", "-e", "H=1", "-e", "Y=1.5", "--do", "H=2", "-t", "Y"
    answer = command.json("counterfactual", tmp_path / "marks.json", *question)
    assert answer["densities"]["Y"] == pytest.approx({"mean": 1.9, "deviation": 0})
    assert answer["numbers"]["Y"]["percentiles"]["95"] == pytest.approx(1.9)


def test_bounds_name_the_tables_that_leave_them_open(command):
    question = "-e", "Smoker=yes", "-e", "LungCancer=yes", "--do", "Smoker=no", "-t", "LungCancer"
    answer = command.json("counterfactual", ASIA, *question)
    assert answer["bounds"]["LungCancer"]["no"] == pytest.approx([0.9, 1])
    assert "posteriors" not in answer and answer["sharp"] == {"LungCancer": True}
    assert (
        "The table of LungCancer leaves the answer open"
        in command("counterfactual", ASIA, *question).out
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-e", "LungCancer=yes"], "Say what is changed"),
        (["--do", "Smoker"], "needs an ="),
        (["--do", "Smoker=often"], "no state"),
        (["--do", "Smoker=no", "--do", "Smoker=yes"], "two different"),
        (["--do", "Smoker=no", "-t", "LungCancr"], 'Did you mean "LungCancer"'),
        (["--do", "Smoker=no", "-e", "LungCancer=yes", "-e", "Either=no"], "Impossible evidence"),
    ],
)
def test_a_mistake_gets_one_message(command, arguments, message):
    assert message in command.error("counterfactual", ASIA, *arguments)
