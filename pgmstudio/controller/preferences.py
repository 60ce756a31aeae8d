"""What is remembered between runs. A setting that is damaged counts as one that was never set."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from PySide6.QtCore import QLockFile, QSettings, QStandardPaths

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import DEFAULT_DIGITS, DIGITS
from pgmstudio.engine.core.options import Options, option_fields
from pgmstudio.engine.inference.options import QueryOptions

_MOST_RECENT = 10

_Options = TypeVar("_Options", bound=Options)


def settings_folder() -> Path:
    """Return ``PGMSTUDIO_HOME`` if it is set, or else the system's place for application data."""
    standard = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    return Path(os.environ.get("PGMSTUDIO_HOME") or Path(standard) / "pgmstudio")


def restored_options(options_class: type[_Options], values: Mapping[str, Any]) -> _Options:
    """Return options with those of the remembered values that are still valid."""
    valid = {}
    for field in option_fields(options_class):
        if field.name in values:
            with suppress(StudioError, TypeError):
                valid[field.name] = field.checked(values[field.name])
    return options_class(**valid)


class Preferences:
    """The user's settings, kept in an INI file."""

    def __init__(self) -> None:
        self._settings = QSettings(
            str(settings_folder() / "settings.ini"), QSettings.Format.IniFormat
        )

    def get(self, key: str, default: Any) -> Any:
        """Return a setting, as a value of the same type as its default."""
        try:
            return msgspec.convert(self._settings.value(key), type(default), strict=False)
        except (msgspec.ValidationError, RuntimeError):
            # Qt raises RuntimeError for a stored type that Python has no name for.
            return default

    def set(self, key: str, value: Any) -> None:
        """Change a setting, and write it at once."""
        self._settings.setValue(key, value)
        # Qt would wait half a minute for an empty lock that a crash left. One in use stays.
        QLockFile(f"{self._settings.fileName()}.lock").removeStaleLockFile()
        self._settings.sync()

    @property
    def memory_budget(self) -> float:
        """The memory that inference may use, in MB."""
        memory = self.get("memory", float(QueryOptions().memory))
        return restored_options(QueryOptions, {"memory": memory}).memory

    @property
    def digits(self) -> int:
        """The significant digits with which numbers are shown."""
        digits: int = self.get("digits", DEFAULT_DIGITS)
        return digits if digits in DIGITS else DEFAULT_DIGITS

    @property
    def recent_files(self) -> list[Path]:
        """The files last opened or saved, the latest first."""
        lines = self.get("recent", "").split("\n")
        return [Path(line) for line in lines if line and "\0" not in line]

    def remember_file(self, path: Path) -> None:
        """Put a file at the top of the recent files."""
        recent = list(dict.fromkeys([path.resolve(), *self.recent_files]))[:_MOST_RECENT]
        self.set("recent", "\n".join(map(str, recent)))
