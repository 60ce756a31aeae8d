"""The menus, a file each, and the toolbar and context menus that reuse their commands."""

from pgmstudio.controller.document import Selection
from pgmstudio.ui.menus import analyse, data, edit, file, help, network, view
from pgmstudio.ui.menus.methods import with_other_methods

MENUS = with_other_methods(
    [file.MENU, edit.MENU, view.MENU, network.MENU, data.DATA, data.LEARN, analyse.MENU, help.MENU]
)

TOOLBAR = (
    *("new", "open", "save", None),
    *("tool_select", "tool_node", "tool_arc", "tool_edge", "tool_temporal"),
    *("tool_hidden_cause", "tool_note", None),
    *("undo", "redo", None),
    *("layout_layered", "layout_force", "snap", None),
    *("fit_view", "zoom_out", "zoom_in", "compact", "view_factors", "view_picture", None),
    *("ghosts", "explain", "inference", None),
)
POSTERIOR_TOOLS = ("watch", "copy_posteriors", "export_posteriors")
VARIABLE_TOOLS = ("rename", "hide", "delete")

_CLIPBOARD = ("cut", "copy", "duplicate", "delete")
_ROLES = ("mark_treatment", "mark_outcome", "mark_adjusted", "mark_unobserved", None)
_LOOKS = ("Focus", "Select relatives", "Groups", "Colour", "compact", "hide", None, *_CLIPBOARD)


def context_entries(selection: Selection) -> tuple[str | None, ...]:
    """Return the commands and submenus of the canvas's context menu. ``None`` is a separator."""
    if selection.groups:
        members = ("select_members", "group", "ungroup", "Add to the group", "leave_group", None)
        return ("fold", "rename", "describe_group", "Colour", None, *members, *_CLIPBOARD)
    if len(selection.nodes) == 1:
        findings = ("Observe", "Rule out", "Intervene", "finding", "watch", "independent", None)
        kinds = ("Type of distribution", "Kind of node", "role")
        return (*findings, *_ROLES, "rename", "variable", "parents", *kinds, None, *_LOOKS)
    if selection.nodes:
        links = ("connect", "hidden_cause", "join") if len(selection.nodes) == 2 else ("join",)
        return ("joint", "independent", "watch", None, *_ROLES, *links, "Arrange", *_LOOKS)
    if selection.arcs or selection.potentials:
        return ("edit_table", "reverse", "turn", "delete")
    if selection.hidden_causes:
        return ("delete",)
    if selection.notes:
        return ("rename", None, *_CLIPBOARD)
    return (
        "add_node",
        "add_equation",
        "add_decision",
        "add_utility",
        "add_note",
        "paste",
        None,
        "select_all",
        "layout_layered",
        "layout_force",
        "fit_view",
    )
