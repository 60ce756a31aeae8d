"""What every tab has."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QWidget

from pgmstudio.controller.workspace import Item
from pgmstudio.methods.results import NoteBlock
from pgmstudio.ui.widgets import Banner


class Page(QWidget):
    symbol = ""
    item: Item | None = None
    banner: Banner

    def say(self, text: str, role: str = "", fleeting: bool = False) -> None:
        self.banner.say(text, role, fleeting)

    def show_notes(self, notes: Sequence[NoteBlock]) -> None:
        if notes:
            warning = any(note.warning for note in notes)
            self.say("\n".join(note.text for note in notes), "warning" * warning, not warning)

    def finish_typing(self) -> None:
        """Commit whatever is half typed."""

    def export_picture(self, path: Path) -> None:
        """For the pages that have one."""
        raise NotImplementedError

    def size_text(self) -> str:
        """For the status bar."""
        return ""
