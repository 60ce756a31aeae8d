import os
from pathlib import Path

import pytest
from PySide6.QtCore import QByteArray

from pgmstudio.controller.preferences import Preferences
from tests.support.qt import BURGLARY

KEYS = (
    "theme",
    "geometry",
    "panels/places",
    "panels/bottom",
    "panels/Evidence",
    "recent",
    "memory",
    "snap",
    "ghosts",
    "arc_widths",
)
WRONG_VALUES = (
    "",
    "words",
    "a, list",
    "-5",
    "nan",
    "1e999",
    r"\0\0",
    "@Invalid()",
    "@Point(1 2)",
    r"@ByteArray(\0\0\0\xff\0\0\0\0\xfd\0\0\0\x7f)",
    r"@Variant(\0\0\0\x7f\0\0\0\x4odd)",
)


def restart(studio):
    studio.window.close()
    studio.window.deleteLater()
    studio.start()


def with_every_setting(value):
    return "\n".join(["[General]", *(f"{key}={value}" for key in KEYS)]).encode()


@pytest.mark.parametrize(
    "content",
    [
        *(pytest.param(with_every_setting(value), id=value) for value in WRONG_VALUES),
        pytest.param(bytes(range(256)) * 4, id="binary"),
        pytest.param(b'[Gene\nrecent="cut sh', id="cut short"),
        pytest.param(None, id="folder"),
    ],
)
def test_damaged_settings_do_not_stop_the_window(studio, tmp_path, monkeypatch, content):
    if content is None:
        (tmp_path / "settings.ini").mkdir()
    else:
        (tmp_path / "settings.ini").write_bytes(content)
    monkeypatch.setenv("PGMSTUDIO_HOME", str(tmp_path))
    restart(studio)
    studio.open(BURGLARY)
    assert studio.bars("Burglary")["yes"] == pytest.approx(0.3)
    assert studio.window.preferences.memory_budget == 2000


def test_settings_of_every_type_come_back_from_the_file(tmp_path, monkeypatch):
    values = {"snap": True, "memory": 12.5, "recent": "a, b\nc", "docks": QByteArray(b"\0\xff")}
    for key, value in values.items():
        Preferences().set(key, value)
    # Under another name, so that Qt cannot answer from its cache.
    (Path(os.environ["PGMSTUDIO_HOME"]) / "settings.ini").rename(tmp_path / "settings.ini")
    monkeypatch.setenv("PGMSTUDIO_HOME", str(tmp_path))
    assert {key: Preferences().get(key, type(value)()) for key, value in values.items()} == values
