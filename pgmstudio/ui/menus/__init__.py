"""The menus, a file each, and the toolbar and context menus that reuse their commands."""

from pgmstudio.controller.document import Selection
from pgmstudio.ui.menus import analyse, data, edit, file, help, network, view

MENUS = (
    file.MENU,
    edit.MENU,
    view.MENU,
    network.MENU,
    data.DATA,
    data.LEARN,
    analyse.MENU,
    help.MENU,
)

TOOLBAR = (
    *("new", "open", "save", None),
    *("tool_select", "tool_node", "tool_arc", "tool_note", None),
    *("undo", "redo", None),
    *("layout_layered", "fit_view", "zoom_out", "zoom_in", "compact"),
)


def context_entries(selection: Selection) -> tuple[str | None, ...]:
    if selection.nodes:
        return (
            "finding",
            None,
            "rename",
            "variable",
            "edit_table",
            None,
            "compact",
            None,
            "delete",
        )
    if selection:
        return ("delete",)
    return ("add_node", "add_note", None, "select_all", "layout_layered", "fit_view")
