import pytest

import pgmstudio as pgm
from pgmstudio.engine.core.options import option_fields
from pgmstudio.engine.inference.options import QueryOptions

BURGLARY, SPRINKLER = pgm.SAMPLES / "burglary.json", pgm.SAMPLES / "sprinkler.json"


@pytest.mark.parametrize("method", option_fields(QueryOptions)[0].choices)
def test_every_method(command, method):
    answer = command.json("query", SPRINKLER, "-e", "WetGrass=yes", "--method", method, "--seed", 4)
    assert answer["exact"] == (method in ("auto", "junction-tree", "variable-elimination"))
    margin = 0.1 if method == "belief-propagation" else 0.01
    assert answer["posteriors"]["Rain"]["yes"] == pytest.approx(0.7079, abs=margin)
    text = command("query", SPRINKLER, "-e", "WetGrass=yes", "--method", method).out
    assert ("Approximate" in text) != answer["exact"]


@pytest.mark.parametrize(
    ("arguments", "rain"),
    [
        (["--do", "Sprinkler=on"], 0.5),
        (["-e", "Sprinkler!=off"], 0.3),
        (["-e", "Cloudy~4:1"], 0.68),
    ],
)
def test_kinds_of_finding(command, arguments, rain):
    assert command.json("query", SPRINKLER, *arguments)["posteriors"]["Rain"][
        "yes"
    ] == pytest.approx(rain)


def test_explanations(command):
    found = command.json("query", BURGLARY, "-e", "Calls=yes", "--mpe", "--top", 3)
    assert found["assignment"] == {
        "Burglary": "yes",
        "Earthquake": "no",
        "Alarm": "yes",
        "Calls": "yes",
    }
    assert len(found["explanations"]) == 3 and found["exact"] and "posteriors" in found
    assert command.json("query", BURGLARY, "--map", "-t", "Alarm")["assignment"] == {"Alarm": "no"}
    assert "finds no explanation" in command.error("query", BURGLARY, "--mpe", "--method", "gibbs")


def test_joint_steps_and_tree(command):
    joint = command.json("query", BURGLARY, "--joint", "-t", "Earthquake", "-t", "Burglary")[
        "joint"
    ]
    assert joint["probabilities"][0] == pytest.approx([0.03, 0.07])
    assert "P(Calls | Alarm)" in command("query", BURGLARY, "--steps", "-t", "Calls").out
    assert len(command.json("query", BURGLARY, "--tree")["cliques"]) == 2


def test_saved_findings_are_used_only_when_asked_for(command, tmp_path):
    model = pgm.edits.save_case(pgm.edits.set_finding(pgm.load(BURGLARY), "Calls", "yes"), "Night")
    pgm.save(model, path := tmp_path / "cases.json")
    for flags, expected in (([], 0.3), (["--entered"], 0.6702), (["--case", "Night"], 0.6702)):
        assert command.json("query", path, *flags)["posteriors"]["Burglary"][
            "yes"
        ] == pytest.approx(expected, abs=1e-4)


def test_cases_side_by_side_and_as_csv(command, tmp_path):
    model = pgm.edits.save_case(pgm.load(BURGLARY), "Call", {"Calls": "yes"})
    model = pgm.edits.save_case(model, "Quake", {"Calls": "yes", "Earthquake": "yes"})
    pgm.save(model, path := tmp_path / "cases.json")
    command(
        "query", path, "--compare", "Call", "Quake", "-t", "Burglary", "-o", tmp_path / "out.csv"
    )
    assert pgm.read_table(tmp_path / "out.csv").column("Quake − Call").numbers[0] == pytest.approx(
        -0.3047, abs=1e-4
    )
    assert pgm.compare_cases(model)["Quake"].posteriors["Burglary"]["yes"] == pytest.approx(
        0.3655, abs=1e-4
    )


def test_an_exported_approximation_says_so(command, tmp_path):
    command(
        "query",
        SPRINKLER,
        "--method",
        "belief-propagation",
        "--iterations",
        1,
        "-o",
        tmp_path / "out.csv",
    )
    assert (
        pgm.read_table(tmp_path / "out.csv")
        .column("Method")
        .cell(0)
        .startswith("Approximate, not converged")
    )
