"""What holds for several formats alike: round trips, refusals, peers and damaged files."""

import json
import re
import warnings
from dataclasses import replace

import numpy as np
import pyagrum as gum
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.engine.formats import FORMATS, open_model
from pgmstudio.engine.model.cpds import CPD
from tests.support.formats import OTHER_TOOLS, assert_same_numbers, full_model, round_trip
from tests.support.networks import (
    enumerated,
    labels,
    network_n,
    random_network,
    sample_model,
)

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudio.StudioWarning")

FORMATS_THAT_HOLD = {
    "oil": [".xml", ".net", ".xdsl", ".dne"],
    "crop": [".net", ".xdsl", ".dne"],
    "machine": [".xdsl"],
    "asia": OTHER_TOOLS,
    "student": OTHER_TOOLS,
}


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


@pytest.mark.parametrize("sample", FORMATS_THAT_HOLD)
@pytest.mark.parametrize("suffix", OTHER_TOOLS)
def test_a_format_keeps_a_kind_of_model_or_refuses_it(sample, suffix, tmp_path):
    model = sample_model(sample)
    path = tmp_path / f"m{suffix.upper()}.gz"
    if suffix not in FORMATS_THAT_HOLD[sample]:
        with pytest.raises(pgm.StudioError, match="JSON"):
            pgm.save(model, path)
        return
    pgm.save(model, path)
    restored = pgm.load(path)
    assert_same_numbers(restored, model)
    shifts = [
        np.subtract(restored.diagram.look(n).position, model.diagram.look(n).position)
        for n in model.nodes
    ]
    assert np.ptp(shifts, axis=0).max() <= 1 and restored.name == model.name


def test_an_original_that_holds_more_is_not_replaced(write, tmp_path):
    text = 'node A { states = ("a" "b"); } potential (A) { data = (.5 .5); fading = .9; }'
    path = write("m.net", text)
    model = pgm.load(path)
    with pytest.raises(pgm.StudioError, match="remove the fading behind the table of A"):
        pgm.save(model, path)
    assert path.read_text() == text
    for _ in range(2):
        pgm.save(model, tmp_path / "ours.net")


def network_for_peers(seed):
    """A random network without the one-state variables that other libraries refuse."""
    model = random_network(seed, 6)
    while any(len(variable.states) < 2 for variable in model.variables):
        seed += 100
        model = random_network(seed, 6)
    model = edits.set_details(model, "A model", "About it")
    return edits.move(model, {name: (-50.5 * i, 20 * i) for i, name in enumerate(model.nodes)})


@pytest.mark.parametrize("suffix", [".net", ".bifxml"])
@pytest.mark.parametrize("seed", range(4))
def test_pyagrum_reads_what_we_write(suffix, seed, tmp_path):
    model = edits.rename_variable(network_for_peers(seed), "v0", "é 1")
    pgm.save(model, tmp_path / f"m{suffix}")
    peer = gum.loadBN(str(tmp_path / f"m{suffix}"))
    peer_names = {name: name if name in peer.names() else "e_1" for name in model.nodes}
    for name, node in model.nodes.items():
        for case in np.ndindex(node.cpd.shape):
            assignment = dict(zip(map(peer_names.get, (*node.parents, name)), case, strict=True))
            assert peer.cpt(peer_names[name])[assignment] == pytest.approx(
                node.cpd.table()[case], abs=1e-6
            )


@pytest.mark.parametrize(("suffix", "reader"), [(".xml", "XMLBIFReader"), (".xdsl", "XDSLReader")])
@pytest.mark.parametrize("seed", range(4))
def test_pgmpy_reads_what_we_write(suffix, reader, seed, tmp_path):
    model = network_for_peers(seed)
    pgm.save(model, tmp_path / f"m{suffix}")
    with warnings.catch_warnings(action="ignore"):
        from pgmpy import readwrite

        peer = getattr(readwrite, reader)(str(tmp_path / f"m{suffix}")).get_model()
    for name, node in model.nodes.items():
        cpd = peer.get_cpds(name)
        order = [cpd.variables.index(member) for member in (*node.parents, name)]
        assert cpd.values.transpose(order) == pytest.approx(node.cpd.table())


@pytest.mark.parametrize("folder", ["dne", "dsc", "net", "xdsl", "xmlbif"])
def test_the_corpus_matches_its_answers(corpus, folder):
    files = json.loads((corpus / "formats" / "expected.json").read_text())["files"]
    for name, expected in files.items():
        if not name.startswith(f"{folder}/"):
            continue
        model = pgm.load(corpus / "formats" / name)
        assert (len(model.nodes), len(model.arcs)) == (expected["nodes"], expected["arcs"])
        posteriors = pgm.compile(model).query({}).posteriors
        for variable, shares in (expected.get("marginals") or {}).items():
            assert posteriors[variable] == pytest.approx(shares, abs=1e-5), name
        if temporal := expected.get("temporal"):
            unrolled = pgm.unroll(model, temporal["slices"])
            last = list(pgm.compile(unrolled).query({}).posteriors.items())[-4:]
            for variable, (_, shares) in zip(model.nodes, last, strict=True):
                assert shares == pytest.approx(temporal["marginals_last_slice"][variable], abs=1e-5)


def test_the_three_land_use_files_agree(corpus):
    first, *others = map(pgm.load, (corpus / "formats").glob("*/bnspatial-land-use.*"))
    assert len(others) == 2
    for other in others:
        order = [list(other.nodes).index(name) for name in first.nodes]
        assert enumerated(other).transpose(order) == pytest.approx(enumerated(first), abs=1e-7)


@pytest.mark.parametrize(
    "content", ["", "[]", "{}", "null", '{"a":' * 100_000, "[" * 100_000, b"\x89PNG\x00\x81"]
)
@pytest.mark.parametrize("suffix", FORMATS)
def test_what_is_no_model_gets_a_message(write, suffix, content):
    with pytest.raises(pgm.FileError, match=f"^thing{suffix}"):
        pgm.load(write(f"thing{suffix}", content))


@pytest.mark.parametrize("suffix", [".json", ".bif", ".uai"])
def test_mutated_files_give_a_model_or_a_message(suffix):
    random = np.random.default_rng(0)
    original = FORMATS[suffix].write(full_model())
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


@pytest.mark.parametrize(
    ("sample", "suffix"),
    [
        (sample, suffix)
        for sample in FORMATS_THAT_HOLD
        if sample != "student"
        for suffix in FORMATS_THAT_HOLD[sample]
    ],
)
def test_a_damaged_file_gives_a_model_or_a_message_with_its_line(sample, suffix):
    rng = np.random.default_rng(0)
    written = FORMATS[suffix].write(replace(sample_model(sample), description=""))
    words = re.findall(rb"[\w.]+|\s+|.", written)
    refused = 0
    spare = [*words, *[b"-1", b"1e999", b"nan", b"", b"99999999999", b"\xff", b"#7"] * 20]
    for _ in range(250):
        mutated = list(words)
        for position in rng.integers(len(words), size=rng.integers(1, 3)):
            mutated[position] = spare[rng.integers(len(spare))]
        try:
            with warnings.catch_warnings(action="error"):
                pgm.problems(FORMATS[suffix].read(b"".join(mutated)).model)
        except pgm.FileError as error:
            refused += 1
            assert error.line or "not text" in error.cause
    assert 0 < refused < 250


class Formula(CPD):
    """Stands for a type of CPD that has no table and is not Gaussian."""

    title = "Formula"
    shape = None
    parameters = 0

    def __init__(self, shape):
        self.shape = shape

    def fault(self, parents):
        return None

    stand_in = sample = log_prob = None
    with_parent = without_parent = with_parent_order = with_parent_states = None


def with_formula(model, name):
    node = model.nodes[name]
    return replace(model, nodes={**model.nodes, name: replace(node, cpd=Formula(node.cpd.shape))})


@pytest.mark.parametrize(
    "suffix", [name for name, known in FORMATS.items() if known.is_writable and known.holds_tables]
)
def test_a_discrete_variable_whose_cpd_has_no_table_is_refused(suffix, tmp_path):
    with pytest.raises(pgm.StudioError, match=r"cannot hold the CPD of B \(Formula\)"):
        pgm.save(with_formula(network_n(), "B"), tmp_path / f"m{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".json", ".net", ".xdsl"])
def test_a_continuous_variable_that_is_not_gaussian_is_refused(suffix, tmp_path):
    model = edits.add_variable(network_n(), pgm.continuous_variable("Loss"))
    with pytest.raises(pgm.StudioError, match=r"cannot hold the CPD of Loss \(Formula\)"):
        pgm.save(with_formula(model, "Loss"), tmp_path / f"m{suffix}")


@pytest.mark.parametrize("suffix", [".json", ".net", ".xml", ".xdsl"])
def test_a_code_page_is_named_and_can_be_set(suffix, write):
    description = "Вероятность дождя зависит от времени года и от облачности."
    text = FORMATS[suffix].write(replace(network_n(), description=description)).decode()
    path = write(f"m{suffix}", re.sub(r"<\?xml.*", "", text).encode("cp1251"))
    detected = open_model(path)
    assert detected.model.description == description and "cp1251 (Cyrillic)" in detected.notes[0]
    chosen = open_model(path, encoding="cp1252")
    assert chosen.model.description == description.encode("cp1251").decode("cp1252")
    assert not chosen.notes
    with pytest.raises(pgm.StudioError, match="no encoding"):
        open_model(path, encoding="klingon")


@pytest.mark.parametrize(("encoding", "description"), [("GBK", "晴"), ("ISO-8859-1", "£5")])
def test_xml_is_read_in_the_encoding_that_it_declares(encoding, description):
    text = FORMATS[".xdsl"].write(replace(network_n(), description=description)).decode()
    opened = FORMATS[".xdsl"].read(text.replace("UTF-8", encoding).encode(encoding))
    assert opened.model.description == description
