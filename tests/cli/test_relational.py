from dataclasses import replace

import numpy as np
import pytest

import pgmstudio as pgm
from tests.support.relational import (
    blocks,
    level_table,
    linked_pages,
    promoters_with,
    regulated,
    write_tables,
)


def test_from_tables_to_an_answer(command, tmp_path):
    model = tmp_path / "school.json"
    ground = tmp_path / "ground.json"
    tables = sorted((pgm.SAMPLES / "school").iterdir())
    classes = command.json("schema", *tables, "--ignore", "Student.honours", "-o", model)["classes"]
    assert classes[1]["links"] == {"student": "Student", "course": "Course"}
    edges = command.json("learn-relational", model, "-o", model)["edges"]
    assert ["Registration.student.ability", "Registration.grade"] in edges
    command("ground", model, "--around", "Student[3]", "-o", ground)
    assert "Student[3].ability" in command.json("query", ground)["posteriors"]
    assert "written like" in command.error("ground", model, "--around", "3", "-o", ground)


def test_a_saved_ground_network_uses_the_values_of_its_tables(command, tmp_path):
    path = tmp_path / "ground.json"
    command("ground", pgm.SAMPLES / "family.json", "-o", path)
    name = "Person[Ivo].blood"
    expected = pytest.approx({"A": 3 / 8, "B": 1 / 4, "AB": 1 / 4, "O": 1 / 8})
    assert command.json("query", path, "-t", name)["posteriors"][name] == expected
    network = pgm.load(path)
    assert pgm.compile(network).query().posteriors[name] == expected
    assert pgm.analysis.information(network, name).entropy == pytest.approx(1.905639)

    # A finding takes the place of one value, and the others stay.
    changed = {"Person[Hana].blood": "O"}
    plain = pgm.compile(replace(network, is_ground=False))
    expected = pytest.approx(plain.query({**network.evidence, **changed}).posteriors[name])
    assert pgm.compile(network).query(changed).posteriors[name] == expected
    assert command.json("query", path, "-e", "Person[Hana].blood=O")["posteriors"][name] == expected
    pgm.save(pgm.edits.save_case(network, "typed", changed), path)
    pgm.write_evidence(changed, tmp_path / "typed.evid", network)
    for flags in (("--case", "typed"), ("--evidence-file", tmp_path / "typed.evid")):
        assert command.json("query", path, *flags)["posteriors"][name] == expected


def test_a_relational_model_is_queried_as_it_is(command):
    # Hana's B shows that Gil is AO and that Eve has a B; Ada and Ben each gave Finn an O.
    answer = command.json("query", pgm.SAMPLES / "family.json", "-t", "Person[Ivo].blood")
    assert answer["posteriors"]["Person[Ivo].blood"] == pytest.approx(
        {"A": 3 / 8, "B": 1 / 4, "AB": 1 / 4, "O": 1 / 8}
    )


def test_collective_gives_labels_by_id(command, tmp_path):
    pages, links, truth = linked_pages(np.random.default_rng(0))
    folder = write_tables(tmp_path, pages=pages, links=links)
    tables = (folder / "pages.csv", folder / "links.csv")
    summary = command.json("collective", *tables, "--target", "label", "-o", folder / "out.csv")
    is_correct = [summary["labels"][str(page)] == "abc"[label] for page, label in enumerate(truth)]
    assert np.mean(is_correct) > 0.9
    assert len((folder / "out.csv").read_text().splitlines()) == 151


def test_the_gene_jobs_are_saved_and_reported_again(command, tmp_path):
    rng = np.random.default_rng(0)
    levels, regulators, truth = regulated(rng)
    tables = {
        "levels": levels,
        "regulators": regulators,
        "promoters": promoters_with(rng, "GATGAGCT", truth == 1),
        "blocks": level_table(blocks(rng)[0]),
    }
    for name, table in tables.items():
        pgm.write_table(table, tmp_path / f"{name}.csv")
    for key, name, *inputs in (
        ("gene_clusters", "bicluster", "blocks"),
        ("factors", "motifs", "levels", "promoters"),
        ("modules", "modules", "levels", "regulators"),
    ):
        paths = [tmp_path / f"{table_name}.csv" for table_name in inputs]
        summary = command.json(name, *paths, "-o", tmp_path / "m.json")
        assert summary[key]
        again = command.json("info", tmp_path / "m.json")
        assert again.pop("origin")["command"] == name
        assert again == summary
        assert command("info", tmp_path / "m.json").out


def test_a_distance_to_a_case_keeps_the_tables_values(command, tmp_path):
    burglary = pgm.load(pgm.SAMPLES / "burglary.json")
    ground = pgm.edits.save_case(burglary, "quake", {"Earthquake": "yes"})
    ground = replace(ground, evidence={"Calls": "yes"}, is_ground=True)
    pgm.save(ground, tmp_path / "ground.json")
    words = ("--versus", "quake", "--over", "Burglary")
    result = command.json("distance", tmp_path / "ground.json", *words)
    p, q = (
        pgm.compile(burglary).query({"Calls": "yes", **more}).posteriors["Burglary"]["yes"]
        for more in ({}, {"Earthquake": "yes"})
    )
    assert result["marginals"]["Burglary"]["maximum"] == pytest.approx(abs(p - q))
