"""What is remembered between runs."""

import os
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings, QStandardPaths

from pgmstudio.engine.inference.options import QueryOptions

_MOST_RECENT = 10


def settings_folder() -> Path:
    """``PGMSTUDIO_HOME`` if it is set, else the system's place for an application's data."""
    standard = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    return Path(os.environ.get("PGMSTUDIO_HOME") or Path(standard) / "pgmstudio")


class Preferences:
    def __init__(self) -> None:
        self._settings = QSettings(
            str(settings_folder() / "settings.ini"), QSettings.Format.IniFormat
        )

    def get(self, key: str, default: Any) -> Any:
        return self._settings.value(key, default, type(default))

    def set(self, key: str, value: Any) -> None:
        self._settings.setValue(key, value)
        self._settings.sync()

    @property
    def memory_budget(self) -> float:
        """In MB."""
        return float(self.get("memory", QueryOptions().memory))

    @property
    def recent_files(self) -> list[Path]:
        return [Path(line) for line in self.get("recent", "").split("\n") if line]

    def remember_file(self, path: Path) -> None:
        recent = list(dict.fromkeys([path.resolve(), *self.recent_files]))[:_MOST_RECENT]
        self.set("recent", "\n".join(map(str, recent)))
