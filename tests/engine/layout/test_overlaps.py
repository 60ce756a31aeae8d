import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.formats import is_model_file, open_model
from pgmstudio.engine.layout.groups import grouped
from pgmstudio.engine.layout.overlaps import adapted, with_room, without_overlaps
from pgmstudio.engine.layout.placement import with_positions
from pgmstudio.engine.layout.projection import project
from pgmstudio.engine.layout.separation import close_pairs, free_place
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.diagram import Note
from pgmstudio.engine.model.network import Network
from tests.support.networks import random_network


def overlapping(model, gap=0):
    """The pairs of nodes with less than a gap between them, found by comparing all pairs."""
    drawing = grouped(model, project(model))
    reach = (drawing.sizes[:, None] + drawing.sizes) / 2 + gap
    meets = (np.abs(drawing.centres[:, None] - drawing.centres) < reach).all(axis=2)
    return {(drawing.names[i], drawing.names[j]) for i, j in np.argwhere(np.triu(meets, 1))}


def scattered(seed, size, spread):
    model = random_network(seed, size=size, most_parents=2)
    points = np.random.default_rng(seed).uniform(0, spread, (size, 2)).round().tolist()
    return edits.move(model, dict(zip(model.nodes, points, strict=True)))


def on_grid(columns=4, rows=4):
    model = random_network(0, size=columns * rows, most_parents=1)
    pitch = project(model).sizes.max(axis=0) + 25
    cells = [(i % columns, i // columns) for i in range(columns * rows)]
    return edits.move(model, {f"v{i}": place for i, place in enumerate((cells * pitch).tolist())})


def moved(before, after):
    return {
        n for n in before.nodes if before.diagram.look(n).position != after.diagram.look(n).position
    }


@pytest.mark.parametrize("seed", range(5))
def test_the_sweep_finds_the_same_pairs_as_comparing_all(seed):
    model = scattered(seed, 60, 900)
    drawing = project(model)
    pairs = np.sort(close_pairs(drawing.centres, drawing.sizes, 7))
    assert {(drawing.names[i], drawing.names[j]) for i, j in pairs} == overlapping(model, 7)


@pytest.mark.parametrize("spread", [0, 3, 100, 600, 2000])
@pytest.mark.parametrize("size", [2, 9, 50])
@pytest.mark.parametrize("opened", [adapted, without_overlaps])
def test_no_two_nodes_overlap_once_opened(opened, size, spread):
    model = opened(scattered(size + spread, size, spread))
    assert len(project(model).positions) == size and not overlapping(model)
    assert opened(model) == model


@pytest.mark.parametrize("seed", range(8))
def test_an_import_keeps_the_order_of_the_nodes_on_both_axes(seed):
    model = scattered(seed, 30, 300 + 150 * seed)
    before = project(model).centres
    after = project(adapted(model)).centres
    was = np.sign(before[:, None] - before)
    now = np.sign(after[:, None] - after)
    assert (was * now >= 0).all() and not now[was == 0].any()
    assert not overlapping(adapted(model), 12)


def test_one_overlap_in_an_import_does_not_enlarge_the_drawing():
    model = random_network(0, size=6)
    places = [(0, 0), (30, 5), (500, 300), (900, 600), (0, 600), (900, 0)]
    model = edits.move(model, dict(zip(model.nodes, places, strict=True)))
    assert np.abs(project(adapted(model)).centres - places).max() < 100


def test_our_own_file_has_only_the_overlapping_nodes_moved():
    model = edits.move(on_grid(), {"v0": (-900, 0), "v1": (-880, 10)})
    assert moved(model, without_overlaps(model)) == {"v0", "v1"}


def test_an_imported_note_covers_no_node():
    model = edits.set_notes(on_grid(), [Note("A remark. " * 20, (100, 100))] * 2)
    drawing = project(adapted(model))
    first, second = adapted(model).diagram.notes
    assert first.position != second.position and not moved(model, adapted(model))
    for note in (first, second):
        offsets = np.abs(drawing.centres - note.position - (130, 50))
        assert not (offsets < drawing.sizes / 2 + (130, 50)).all(axis=1).any()


def with_more_states(model, name):
    added = [f"a rather long state {i}" for i in range(8)]
    return edits.set_states(model, name, [*model.variable(name).states, *added])


def test_neighbours_make_way_for_a_node_that_grows():
    model = edits.move(on_grid(), {"v15": (3000, 0), "v14": (3010, 0)})
    grown = with_room(model, with_more_states(model, "v5"))
    # The pair that the user laid on each other is left alone.
    assert [set(pair) for pair in overlapping(grown, 12)] == [{"v14", "v15"}]
    assert "v1" in moved(model, grown) and not {"v5", "v14", "v15"} & moved(model, grown)


def test_a_drag_may_overlap():
    model = on_grid()
    dragged = edits.move(model, {"v0": model.diagram.look("v1").position})
    assert with_room(model, dragged) is dragged


def test_nodes_that_regain_their_bars_keep_their_order():
    model = random_network(4, size=25, most_parents=2)
    compact = with_positions(edits.set_compact(model, model.nodes, True))
    full = with_room(compact, edits.set_compact(compact, model.nodes, False))
    before = project(compact).centres
    after = project(full).centres
    assert not overlapping(full)
    assert ((before[:, None] - before) * (after[:, None] - after) >= 0).all()


def test_copies_step_aside_together_and_the_originals_stay():
    model = on_grid()
    grown, copies = edits.insert(model, model, ["v5", "v6"])
    pasted = with_room(model, grown)
    places = project(pasted).positions
    assert not overlapping(pasted) and not moved(model, pasted)
    assert np.allclose(*(np.subtract(places[a], places[b]) for a, b in (copies, ("v5", "v6"))))


def test_a_free_place_is_the_wanted_one_if_that_is_free():
    centres = np.array([[0.0, 0.0]])
    sizes = np.array([[100.0, 50.0]])
    assert free_place(np.array([300.0, 0]), sizes[0], centres, sizes).tolist() == [300, 0]
    assert free_place(centres[0], sizes[0], centres, sizes).tolist() == [0, 96]


@pytest.mark.parametrize("path", sorted(pgm.SAMPLES.glob("*.json")), ids=lambda path: path.stem)
def test_the_samples_need_no_moving(path):
    model = open_model(path).model
    assert not isinstance(model, Network) or not overlapping(with_positions(model), 12)


@pytest.mark.parametrize("folder", ["networks", "formats"])
def test_no_two_nodes_overlap_in_any_file_of_the_corpus(corpus, folder):
    paths = [
        path
        for path in (corpus / folder).rglob("*")
        if is_model_file(path) and path.suffix != ".json"
    ]
    faults = {}
    for path in paths:
        try:
            model = open_model(path).model
        except StudioError:
            continue  # The tests of the formats say which files are refused.
        faults[path.name] = overlapping(adapted(model), 12)
    assert len(faults) > 0.8 * len(paths) > 0
    assert not {name: pairs for name, pairs in faults.items() if pairs}


def test_the_pairs_of_a_heap_are_never_listed(monkeypatch):
    counts = []

    def counting(*arguments):
        pairs = close_pairs(*arguments)
        counts.append(len(pairs))
        return pairs

    monkeypatch.setattr("pgmstudio.engine.layout.overlaps.close_pairs", counting)
    assert not overlapping(adapted(scattered(0, 600, 100)))
    assert 0 < max(counts) < 50 * 600
