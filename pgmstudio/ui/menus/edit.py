"""The Edit menu."""

from typing import TYPE_CHECKING

from pgmstudio.controller import selection_edits
from pgmstudio.controller.document import Selection
from pgmstudio.ui.commands import Command, Menu, has_model, has_selection

if TYPE_CHECKING:
    from pgmstudio.ui.window import Window


def _select_all(window: "Window") -> None:
    model = window.document.model
    window.document.select(
        Selection(tuple(model.nodes), (), tuple(range(len(model.diagram.notes))))
    )


def _delete(window: "Window") -> None:
    document = window.document
    document.apply(
        "Delete", selection_edits.deleted(document.model, document.selection), Selection()
    )


def _rename(window: "Window") -> None:
    selection, canvas = window.document.selection, window.canvas
    if selection.nodes:
        canvas.reveal(selection.nodes[0])
        canvas.rename(selection.nodes[0])
    else:
        canvas.write_note(selection.notes[0], canvas.scene.notes[selection.notes[0]].topLeft())


def _one_name_selected(window: "Window") -> bool:
    return (
        has_model(window)
        and len(window.document.selection.nodes + window.document.selection.notes) == 1
    )


MENU = Menu(
    "&Edit",
    (
        Command(
            "undo",
            "&Undo",
            lambda w: w.document.history.undo(),
            "Ctrl+Z",
            "undo",
            lambda w: has_model(w) and w.document.history.canUndo(),
        ),
        Command(
            "redo",
            "&Redo",
            lambda w: w.document.history.redo(),
            "Ctrl+Shift+Z; Ctrl+Y",
            "redo",
            lambda w: has_model(w) and w.document.history.canRedo(),
        ),
        None,
        Command(
            "delete",
            "&Delete",
            _delete,
            "Del; Backspace",
            "trash-can-outline",
            has_selection,
            canvas_keys=True,
        ),
        Command("rename", "Re&name", _rename, "F2", enabled=_one_name_selected, canvas_keys=True),
        None,
        Command("select_all", "Select &all", _select_all, "Ctrl+A", canvas_keys=True),
    ),
)
