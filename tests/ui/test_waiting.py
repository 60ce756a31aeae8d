"""Saving and pasting in a worker, while the window goes on."""

import threading

import pytest
from PySide6.QtCore import QTimer

import pgmstudio as pgm
from pgmstudio.engine import formats
from pgmstudio.ui.waiting import wait_for


def test_events_run_during_slow_work_and_its_error_is_raised(studio):
    ticked = threading.Event()

    def work():
        ticked.wait()
        raise pgm.StudioError("The disk is full.")

    QTimer.singleShot(0, ticked.set)
    with pytest.raises(pgm.StudioError, match="disk is full"):
        wait_for(work)


def test_a_job_that_ends_meanwhile_delivers_only_afterwards(studio):
    delivered = []
    job = studio.window.workspace.jobs.submit("Quick", lambda monitor: 1, delivered.append)
    release = threading.Event()
    QTimer.singleShot(300, release.set)
    wait_for(release.wait)
    assert job.active and not delivered
    studio.settle()
    assert delivered == [1]


def test_a_large_paste_ends_selected_and_painted(studio, monkeypatch):
    monkeypatch.setattr("pgmstudio.ui.menus.edit.MANY_NODES", 5)
    studio.open(pgm.SAMPLES / "asia.json")
    for command in ("select_all", "copy", "paste"):
        studio.window.commands[command].trigger()
    studio.wait_until(studio.canvas.updatesEnabled)
    assert set(studio.document.selection.nodes) == set(list(studio.model.nodes)[8:])
    assert len(studio.canvas.scene.nodes) == 16


def test_an_edit_that_arrives_during_a_save_stays_unsaved(studio, burglary_file, monkeypatch):
    studio.open(burglary_file)
    document = studio.document
    document.edit("First", pgm.edits.add_variable, "First", position=(900, 0))
    edited = threading.Event()
    save_model = formats.save_model

    def edit():
        document.edit("Second", pgm.edits.add_variable, "Second", position=(900, 300))
        edited.set()

    def save_late(model, path):
        edited.wait()
        save_model(model, path)

    with monkeypatch.context() as patch:
        patch.setattr(formats, "save_model", save_late)
        QTimer.singleShot(0, edit)
        studio.window.commands["save"].trigger()
    saved = pgm.load(burglary_file).nodes
    assert "First" in saved and "Second" not in saved
    assert document.modified and not document.changed_on_disk
    studio.window.commands["save"].trigger()
    assert "Second" in pgm.load(burglary_file).nodes and not document.modified
