"""Choosing a further table for a method: one that is open, or a file."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QComboBox

from pgmstudio.controller.tables import OpenTable
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.files import plain_name
from pgmstudio.methods.method import OtherTable
from pgmstudio.ui import prompts
from pgmstudio.ui.widgets import tooltip


class TableChoice(QComboBox):
    """An open table that is called like the one that is wanted is chosen from the start."""

    def __init__(
        self, wanted: OtherTable, tables: Sequence[OpenTable], folder: Callable[[], Path]
    ) -> None:
        super().__init__()
        self._wanted, self._folder = wanted, folder
        self._sources: list[OpenTable | Path | None] = [None, *tables]
        self.addItems(["(none)", *(table.name for table in tables), "From a file…"])
        self.setToolTip(tooltip(f"A table of {wanted.holds}"))
        for at, table in enumerate(tables, 1):
            if plain_name(table.name).casefold().endswith(wanted.name):
                self.setCurrentIndex(at)
        self.activated.connect(self._browse)

    def _browse(self, at: int) -> None:
        if at == len(self._sources):
            title = f"A table of {self._wanted.holds}"
            if path := prompts.file_to_open(self, title, self._folder(), prompts.TABLE_FILTERS):
                self._sources.append(path)
                self.insertItem(at, path.name)
            self.setCurrentIndex(at if path else 0)

    def chosen(self) -> OpenTable | Path | None:
        source = [*self._sources, None][self.currentIndex()]
        if source is None and self._wanted.required:
            raise StudioError(f"Choose the table of {self._wanted.holds}.")
        return source
