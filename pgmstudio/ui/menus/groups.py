"""The commands for groups, which the Edit menu and the canvas's context menus hold."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QMenu, QPlainTextEdit

from pgmstudio.controller import grouping
from pgmstudio.controller.document import Selection
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.layout.groups import FRAME_PADDING
from pgmstudio.engine.model import edits
from pgmstudio.ui.commands import Command, Menu, has_model
from pgmstudio.ui.prompts import Dialog, ask
from pgmstudio.ui.widgets import label, literal
from pgmstudio.ui.workbench import Workbench

_NAME_WIDTH = 170
_NAME_HEIGHT = 26
_DELETE = "Delete the nodes"
_UNGROUP = "Only ungroup"


class DescriptionDialog(Dialog):
    """Asks for the description of the selected group."""

    def __init__(self, window: Workbench) -> None:
        self._document = window.document
        self._group = window.document.selection.groups[0]
        super().__init__(window, f"Describe {self._group}")
        self.text = QPlainTextEdit(self._document.model.diagram.groups[self._group].description)
        self.text.setTabChangesFocus(True)
        self.set_body(label("This is shown when the pointer rests on the group."), self.text)

    def commit(self) -> None:
        text = self.text.toPlainText().strip()
        model = edits.set_group_description(self._document.model, self._group, text)
        self._document.apply(f"Describe {self._group}", model)


def _ask_name(window: Workbench, text: str, commit: Callable[[str], None]) -> None:
    """Let the user type a name where the selection's title is, or will be."""
    canvas = window.canvas
    selection = window.document.selection
    area = canvas.scene.extent(selection)
    is_new = not selection.groups or bool(selection.nodes)
    corner = canvas.from_scene(area.topLeft()).toPoint()
    top = corner.y() - _NAME_HEIGHT - 4 if is_new else corner.y()
    view = canvas.viewport()
    left = max(0, min(corner.x(), view.width() - _NAME_WIDTH))
    top = max(0, min(top, view.height() - _NAME_HEIGHT - FRAME_PADDING))
    canvas.typing.begin(QRect(left, top, _NAME_WIDTH, _NAME_HEIGHT), text, commit)


def _group(window: Workbench) -> None:
    document = window.document
    selection = document.selection

    def commit(name: str) -> None:
        model = grouping.gathered(document.model, selection.within(document.model), name)
        with window.canvas.keeping_in_view():
            document.apply(f"Group {name}", model, Selection(groups=(name,)))

    _ask_name(window, edits.free_name(document.model.diagram.groups, "Group"), commit)


def rename_group(window: Workbench) -> None:
    """Let the user type a new name over the selected group's title."""
    document = window.document
    name = document.selection.groups[0]

    def commit(new_name: str) -> None:
        model = edits.rename_group(document.model, name, new_name)
        document.apply(f"Rename {name}", model, Selection(groups=(new_name,)))

    _ask_name(window, name, commit)


def to_delete(window: Workbench) -> Selection | None:
    """Return what Delete removes, or ``None``. It asks before it takes nodes along with groups."""
    document = window.document
    selection = document.selection
    everything = selection.with_members(document.model)
    unseen = window.canvas.scene.folded_away.keys() & selection.nodes
    others = unseen.union(set(everything.nodes).difference(selection.nodes))
    if not others:
        return everything
    away = document.model.diagram.groups.folded_away
    groups = list(dict.fromkeys([*selection.groups, *(away[name] for name in sorted(unseen))]))
    question = f"Delete {counted(len(others), 'node')} in {listing(groups, 3)}?"
    detail = "If you only ungroup them, nothing is deleted."
    choice = ask(window, question, detail, [_UNGROUP, _DELETE])
    if choice == _UNGROUP:
        grouping.ungroup(document, groups)
    return everything if choice == _DELETE else None


def _at_hand(window: Workbench) -> tuple[str, ...]:
    if not _shows_groups(window):
        return ()
    return grouping.groups_at_hand(window.document.model, window.document.selection)


def _shows_groups(window: Workbench) -> bool:
    return has_model(window) and window.canvas.scene.movable


def _has_members(window: Workbench) -> bool:
    selection = window.document.selection if _shows_groups(window) else Selection()
    return bool(selection.nodes or selection.groups)


def _one_group(window: Workbench) -> bool:
    return has_model(window) and len(window.document.selection.groups) == 1


def _can_leave(window: Workbench) -> bool:
    if not _shows_groups(window):
        return False
    groups = window.document.model.diagram.groups
    selection = window.document.selection
    is_nested = any(groups[name].parent for name in selection.groups)
    return is_nested or any(name in groups.owners for name in selection.nodes)


def _those(folded: bool, window: Workbench) -> list[str]:
    groups = window.document.model.diagram.groups if _shows_groups(window) else {}
    return [name for name, group in groups.items() if group.folded == folded]


def _set_all(folded: bool, window: Workbench) -> None:
    grouping.set_folded(window.document, _those(not folded, window), folded)
    window.document.select(Selection())
    window.canvas.fit()


def _select_members(window: Workbench) -> None:
    document = window.document
    document.select(Selection(document.selection.with_members(document.model).nodes))


def _fill_targets(window: Workbench, menu: QMenu) -> None:
    def add_to(name: str) -> None:
        try:
            grouping.move_into(window.document, name)
        except StudioError as error:
            window.canvas.show_refusal(error)

    if _has_members(window):
        groups = window.document.model.diagram.groups
        for name in groups.inside():
            path = groups.path(name)
            if set(path).isdisjoint(window.document.selection.groups):
                menu.addAction(literal(" › ".join(path)), partial(add_to, name))
    if menu.isEmpty():
        text = "There is no other group" if _has_members(window) else "Select nodes first"
        menu.addAction(text).setEnabled(False)


GROUPS_MENU = Menu(
    "&Groups",
    (
        Command("group", "&Group", _group, "G", "group", _has_members, canvas_keys=True),
        Command(
            "ungroup",
            "&Ungroup",
            lambda window: grouping.ungroup(window.document, _at_hand(window)),
            "Shift+G",
            "ungroup",
            _at_hand,
            canvas_keys=True,
        ),
        Menu("&Add to the group", fill=_fill_targets),
        Command(
            "leave_group",
            "&Take out of the group",
            lambda window: window.document.edit(
                "Take out of the group", grouping.taken_out, window.document.selection
            ),
            enabled=_can_leave,
        ),
        None,
        Command(
            "fold",
            "&Fold or unfold",
            lambda window: window.canvas.toggle_folded(_at_hand(window)),
            "O",
            "unfold-less-horizontal",
            _at_hand,
            canvas_keys=True,
        ),
        Command("fold_all", "F&old all", partial(_set_all, True), enabled=partial(_those, False)),
        Command(
            "unfold_all", "U&nfold all", partial(_set_all, False), enabled=partial(_those, True)
        ),
        None,
        Command(
            "select_members",
            "&Select the group's nodes",
            _select_members,
            enabled=lambda window: has_model(window) and window.document.selection.groups,
        ),
        Command(
            "describe_group",
            "&Describe the group…",
            lambda window: DescriptionDialog(window).run(),
            enabled=_one_group,
        ),
    ),
)
