"""The Edit menu."""

from collections.abc import Callable
from functools import partial
from typing import cast

from PySide6.QtCore import QMimeData, QPointF, QRectF, QTimer
from PySide6.QtGui import QGuiApplication

from pgmstudio.controller import clipboard, selection_edits
from pgmstudio.controller.auto_layout import prepare_for_window
from pgmstudio.controller.copy_as_command import Repeat, repeat_query
from pgmstudio.controller.document import Selection, placed
from pgmstudio.controller.live_inference import MANY_NODES
from pgmstudio.controller.workspace import Item
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted
from pgmstudio.engine.model.network import Network
from pgmstudio.ui.canvas.keyboard import select_next_arc
from pgmstudio.ui.canvas.scene import Scene
from pgmstudio.ui.canvas.view import Canvas
from pgmstudio.ui.commands import Command, Menu, has_model, has_nodes, has_selection
from pgmstudio.ui.editors.equation_text import EquationText
from pgmstudio.ui.labels import labels_of
from pgmstudio.ui.menus.groups import GROUPS_MENU, rename_group, to_delete
from pgmstudio.ui.waiting import wait_for
from pgmstudio.ui.workbench import Workbench

_TURN_MS = 5


def _select_all(window: Workbench) -> None:
    scene = window.canvas.scene
    notes = Selection(notes=tuple(range(len(scene.notes))))
    window.document.select(scene.selection_of(scene.names).united(notes))


def _delete(window: Workbench) -> None:
    if selection := to_delete(window):
        _remove(window, selection)


def _remove(window: Workbench, selection: Selection) -> None:
    document = window.document
    before = set(map(frozenset, document.model.edges))
    model = selection_edits.deleted(document.model, selection)
    document.apply("Delete", model, Selection())
    if added := len(set(map(frozenset, model.edges)) - before):
        text = (
            f"Added {counted(added, 'link')}, so that the other variables keep their distribution."
        )
        window.page.say(text, fleeting=True)


def _copied(window: Workbench) -> bytes:
    return wait_for(partial(clipboard.copied, window.document.model, _with_members(window)))


def _with_members(window: Workbench) -> Selection:
    return window.document.selection.with_members(window.document.model)


def _copy(window: Workbench) -> None:
    content = QMimeData()
    content.setData(clipboard.MIME_TYPE, _copied(window))
    QGuiApplication.clipboard().setMimeData(content)


def _cut(window: Workbench) -> None:
    _copy(window)
    _remove(window, _with_members(window))


def _insert(window: Workbench, title: str, content: bytes, at: QPointF | None = None) -> None:
    """Insert copied nodes at a point, or beside their originals, but always in view."""
    canvas = window.canvas
    document = window.document
    pasting = partial(_with_pasted, document.model, content, at, canvas.visible_area())
    model, selection, extent = wait_for(pasting)
    if len(model.nodes) > MANY_NODES:
        _apply_in_stages(canvas, title, model, selection)
    else:
        document.apply_as_placed(title, model, selection)
    # Copies that found no room in the view have stepped out of it.
    if not canvas.visible_area().intersects(extent):
        canvas.bring_into_view(extent)


def _apply_in_stages(canvas: Canvas, title: str, model: Network, selection: Selection) -> None:
    """Show a large model, select in it, and paint it, with a turn for other events between."""

    def select() -> None:
        canvas.document.select(selection)
        QTimer.singleShot(_TURN_MS, canvas, partial(canvas.setUpdatesEnabled, True))

    canvas.setUpdatesEnabled(False)
    canvas.document.apply_as_placed(title, model, Selection())
    QTimer.singleShot(_TURN_MS, canvas, select)


def _with_pasted(
    model: Network, content: bytes, at: QPointF | None, in_view: QRectF
) -> tuple[Network, Selection, QRectF]:
    """Return the model with the copies, their selection and their extent. This runs in a worker."""
    for place in (at, in_view.center()):
        point = None if place is None else (place.x(), place.y())
        grown, selection = clipboard.pasted(model, content, point)
        scene = Scene(placed(model, grown))
        selection = scene.as_shown(selection)
        extent = scene.extent(selection)
        if in_view.intersects(extent):
            break
    prepare_for_window(scene.model)
    _ = labels_of(scene.model).in_order
    return scene.model, selection, extent


def _paste(window: Workbench) -> None:
    content = QGuiApplication.clipboard().mimeData()
    at = window.canvas.menu_point
    if content and content.hasFormat(clipboard.MIME_TYPE):
        _insert(window, "Paste", bytes(content.data(clipboard.MIME_TYPE).data()), at)
    elif content and (graph := clipboard.from_dagitty(content.text())):
        fragment, notes = graph
        _insert(window, "Paste", fragment, at)
        window.canvas.fit()
        window.page.say("\n".join(notes), "warning")
    else:
        raise StudioError(
            "The clipboard holds no nodes and no DAGitty text. To paste numbers, click a table "
            "cell first."
        )


def _duplicate(window: Workbench) -> None:
    _insert(window, "Duplicate", _copied(window))


def _or_in_table(
    on_canvas: Callable[[Workbench], None], method: str
) -> Callable[[Workbench], None]:
    """Return a clipboard command for the canvas, or the table or equation that has the focus."""

    def run(window: Workbench) -> None:
        focus = window.focusWidget()
        if focus is window.docks.table.grid or isinstance(focus, EquationText):
            getattr(focus, method)()
        else:
            on_canvas(window)

    return run


def _has_copyable(window: Workbench) -> bool:
    return _count_named(window) > 0


def _count_named(window: Workbench) -> int:
    selection = window.document.selection if has_model(window) else Selection()
    return len(selection.nodes) + len(selection.notes) + len(selection.groups)


def _find(window: Workbench) -> None:
    window.finder.setFocus()
    window.finder.selectAll()


def _rename(window: Workbench) -> None:
    selection = window.document.selection
    canvas = window.canvas
    if selection.nodes:
        canvas.reveal(selection.nodes[0])
        canvas.rename(selection.nodes[0])
    elif selection.groups:
        rename_group(window)
    else:
        canvas.write_note(selection.notes[0], canvas.scene.notes[selection.notes[0]].topLeft())


def _one_name_selected(window: Workbench) -> bool:
    return _count_named(window) == 1


def _copy_command(repeat: Repeat, window: Workbench) -> None:
    QGuiApplication.clipboard().setText(str(repeat))
    window.page.say(repeat.notice, fleeting=not repeat.unsaved)


MENU = Menu(
    "&Edit",
    (
        Command(
            "undo",
            "&Undo",
            lambda window: window.editable.history.undo() if window.editable else None,
            "Ctrl+Z",
            "undo",
            lambda window: window.editable and window.editable.history.canUndo(),
        ),
        Command(
            "redo",
            "&Redo",
            lambda window: window.editable.history.redo() if window.editable else None,
            "Ctrl+Shift+Z; Ctrl+Y",
            "redo",
            lambda window: window.editable and window.editable.history.canRedo(),
        ),
        None,
        Command(
            "cut",
            "Cu&t",
            _or_in_table(_cut, "cut"),
            "Ctrl+X",
            "content-cut",
            _has_copyable,
            canvas_keys=True,
        ),
        Command(
            "copy",
            "&Copy",
            _or_in_table(_copy, "copy"),
            "Ctrl+C",
            "content-copy",
            _has_copyable,
            canvas_keys=True,
        ),
        Command(
            "paste",
            "&Paste",
            _or_in_table(_paste, "paste"),
            "Ctrl+V",
            "content-paste",
            canvas_keys=True,
        ),
        Command(
            "duplicate",
            "Dup&licate",
            _duplicate,
            "Ctrl+D",
            "content-duplicate",
            _has_copyable,
            canvas_keys=True,
        ),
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
        GROUPS_MENU,
        None,
        Command("select_all", "Select &all", _select_all, "Ctrl+A", canvas_keys=True),
        Command(
            "next_arc",
            "Select the ne&xt arc",
            lambda window: select_next_arc(window.canvas),
            "E",
            enabled=has_nodes,
            canvas_keys=True,
        ),
        Command("find", "&Find a node", _find, "Ctrl+F", "magnify", has_nodes),
        None,
        Command(
            "copy_command",
            "Copy as co&mmand",
            lambda window: _copy_command(
                window.workspace.repeats[cast(Item, window.page.item)], window
            ),
            "",
            "console",
            lambda window: window.page.item in window.workspace.repeats,
        ),
        Command(
            "copy_query",
            "Copy the &query as a command",
            lambda window: _copy_command(
                repeat_query(window.document, window.document.request.options), window
            ),
            enabled=has_nodes,
        ),
    ),
)
