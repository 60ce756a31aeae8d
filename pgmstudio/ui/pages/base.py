"""What every tab has."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QWidget

from pgmstudio.controller.workspace import Item
from pgmstudio.engine.core.formatting import counted
from pgmstudio.methods.results import NoteBlock
from pgmstudio.ui.widgets import Banner

#: Runs the window's command of this name.
RunCommand = Callable[[str], None]


class Page(QWidget):
    """The contents of one tab, with a banner for messages."""

    #: The name of the tab's icon.
    symbol = ""
    item: Item | None = None
    banner: Banner

    def say(self, text: str, role: str = "", fleeting: bool = False) -> None:
        """Show a message in the banner; see :meth:`Banner.say`."""
        self.banner.say(text, role, fleeting)

    def show_notes(self, notes: Sequence[NoteBlock], lasting: bool = False) -> None:
        """Show notes in the banner. They go by themselves, unless they last or one is a warning."""
        if not notes:
            return
        text = "\n".join(note.text for note in notes)
        warnings = sum(note.warning for note in notes)
        self.say(text, "warning" if warnings else "", fleeting=not (warnings or lasting))
        if warnings and not notes[0].warning:
            self.banner.name_details(counted(warnings, "warning"))

    def outdate_message(self) -> None:
        """Take away a message about the model as it was before an edit."""
        self.banner.outdate()

    def finish_typing(self) -> None:
        """Commit whatever is half typed."""

    def export_picture(self, path: Path) -> None:
        """Write the page's picture to a file, if it has one."""
        raise NotImplementedError

    def size_text(self) -> str:
        """Return the kind and size of what the page shows, for the status bar."""
        return ""
