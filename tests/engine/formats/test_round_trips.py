import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.engine.formats import FORMATS
from pgmstudio.engine.model.diagram import Note
from tests.support.networks import labels, network_n, random_network, sample_model


def round_trip(model, suffix):
    return FORMATS[suffix].read(FORMATS[suffix].write(model)).model


@pytest.mark.parametrize("suffix", [".json", ".bif"])
@given(
    seed=st.integers(0, 10**6),
    names=st.lists(labels, min_size=8, max_size=8, unique=True),
    text=st.text(),
)
def test_labels_numbers_positions_and_descriptions_survive(suffix, seed, names, text):
    model = random_network(seed, size=4)
    for position, variable in enumerate(model.variables):
        count = len(variable.states)
        model = edits.set_states(
            model, variable.name, names[position : position + count], range(count)
        )
        model = edits.set_description(
            edits.move(model, {variable.name: (seed / 7, -position)}), variable.name, text
        )
        model = edits.rename_variable(model, variable.name, names[position] + "é")
    assert round_trip(model, suffix) == model


@pytest.mark.parametrize("name", ["model.json", "model.bif", "model.JSON.gz", "model.bif.gz"])
def test_awkward_states_and_a_draft_survive_on_disk(tmp_path, name):
    model = edits.add_variable(network_n(), "C", ["(0, 20]", "élevé", "低", "very high", "<5"])
    model = edits.add_variable(model, pgm.interval_variable("Age", [20, 28.5]))
    model = edits.set_table(edits.add_arc(model, "C", "A"), "B", [[0.9, 0.6], [np.nan, 0.1]])
    pgm.save(model, tmp_path / name)
    assert pgm.load(tmp_path / name) == model


def full_model():
    model = edits.set_evidence(
        sample_model("asia"), {"Smoker": pgm.Do("no"), "XRay": {"abnormal": 0.8, "normal": 0.1}}
    )
    model = edits.save_case(model, "Night", {"Dyspnoea": pgm.Not("no"), "Either": "yes"})
    model = edits.set_compact(edits.set_colour(model, ["Either"], "#aa00cc"), ["Smoker"], True)
    model = edits.set_notes(edits.set_watched(model, ["LungCancer"]), [Note("a\nb", (1, 2))])
    return replace(model, properties=("author = someone",), inference={"method": "gibbs"})


def test_json_loses_nothing():
    assert round_trip(full_model(), ".json") == full_model()


def test_bif_says_what_it_cannot_hold(tmp_path):
    with pytest.warns(pgm.StudioWarning) as warned:
        pgm.save(full_model(), tmp_path / "model.bif")
    assert len(warned) == 7


def test_one_changed_number_is_one_changed_line():
    before = FORMATS[".json"].write(network_n()).splitlines()
    after = (
        FORMATS[".json"]
        .write(edits.set_table(network_n(), "B", [[0.9, 0.1], [0.3, 0.7]]))
        .splitlines()
    )
    assert [b.strip() for a, b in zip(before, after, strict=True) if a != b] == [b"[0.3, 0.7]"]


def test_a_newer_version_is_refused(write):
    path = write(
        "new.json", json.dumps({"format": "pgmstudio", "version": 2, "kind": "x", "future": 1})
    )
    with pytest.raises(pgm.FileError, match="format version 2 by a newer PGM Studio"):
        pgm.load(path)


@pytest.mark.parametrize(
    ("old", "new", "marker", "cause"),
    [
        ("[0.2, 0.8]", "[0.2 0.8]", "[0.2 0.8]", "the JSON is damaged"),
        ("[0.2, 0.8]", '[0.2, "x"]', '"x"', 'got "str" at variables[1].cpd.rows[1][1]'),
        ("[0.2, 0.8]", "[NaN, 0.8]", "NaN", "malformed"),
        ('"parents": ["A"]', '"parents": ["Z"]', '"Z"', 'There is no variable "Z"'),
        ('"parents": ["A"]', '"parent": ["A"]', '"parent"', 'unknown field "parent"'),
        ('"kind": "bayesian-network"', '"kind": "tea"', "tea", 'the kind "tea"'),
    ],
)
def test_damaged_json_is_reported_with_its_line(write, old, new, marker, cause):
    text = FORMATS[".json"].write(network_n()).decode().replace(old, new)
    with pytest.raises(pgm.FileError) as failure:
        pgm.load(write("n.json", text))
    assert failure.value.line == text[: text.index(marker)].count("\n") + 1
    assert cause in str(failure.value)


@pytest.mark.parametrize(
    "content", ["", "[]", "{}", "null", '{"a":' * 100_000, "[" * 100_000, b"\x89PNG\x00\x81"]
)
@pytest.mark.parametrize("suffix", FORMATS)
def test_what_is_no_model_gets_a_message(write, suffix, content):
    with pytest.raises(pgm.FileError, match=f"^thing{suffix}"):
        pgm.load(write(f"thing{suffix}", content))


@pytest.mark.parametrize("suffix", [".json", ".bif", ".uai"])
def test_mutated_files_give_a_model_or_a_message(suffix):
    random, original = np.random.default_rng(0), FORMATS[suffix].write(full_model())
    outcomes = set()
    for _ in range(1500):
        start, source = random.integers(len(original), size=2)
        cut, copied = random.integers(0, 12, size=2)
        mutated = original[:start] + original[source : source + copied] + original[start + cut :]
        try:
            outcomes.add(type(FORMATS[suffix].read(mutated).model))
        except pgm.FileError as error:
            outcomes.add(type(error))
    assert outcomes - {pgm.MarkovNetwork} == {pgm.BayesianNetwork, pgm.FileError}
