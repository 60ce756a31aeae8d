"""The submenu Analyse › Causes: marking a causal question, and what answers it."""

from functools import partial

from PySide6.QtGui import QGuiApplication

from pgmstudio.controller.selection_edits import with_role_only_for
from pgmstudio.controller.tables import OpenTable
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.causality import CausalRole
from pgmstudio.methods.counterfactuals import worlds_of
from pgmstudio.ui.commands import Command, Menu, always, has_model, has_nodes, nodes_selected
from pgmstudio.ui.data.graph_dialog import GraphFromColumnsDialog
from pgmstudio.ui.menus.methods import method_commands
from pgmstudio.ui.workbench import Workbench


def _has_role(role: CausalRole, window: Workbench) -> bool:
    roles = window.document.model.causality.roles
    return all(roles.get(name) == role for name in window.document.selection.nodes)


def _toggle_role(role: CausalRole, window: Workbench) -> None:
    """Mark or unmark the selected nodes. A new treatment or outcome replaces the old one."""
    document = window.document
    names = document.selection.nodes
    if _has_role(role, window):
        document.edit(f"Unmark as {role}", edits.set_causal_role, names, "")
    elif role in ("treatment", "outcome"):
        document.edit(f"Mark as {role}", with_role_only_for, names, role)
    else:
        document.edit(f"Mark as {role}", edits.set_causal_role, names, role)


def _marking(role: CausalRole, text: str, keys: str) -> Command:
    return Command(
        f"mark_{role}",
        text,
        partial(_toggle_role, role),
        keys,
        enabled=nodes_selected(),
        checked=partial(_has_role, role),
        canvas_keys=True,
    )


def _clear_roles(window: Workbench) -> None:
    names = list(window.document.model.causality.roles)
    window.document.edit("Clear the causal roles", edits.set_causal_role, names, "")


def _add_hidden_cause(window: Workbench) -> None:
    assert window.model_page
    window.model_page.add_hidden_cause(*window.document.selection.nodes)


def _what_would_have_been(window: Workbench) -> None:
    work = partial(worlds_of, window.document.model)
    window.workspace.analyse("What would have been", window.document, work)


def _copy_dagitty(window: Workbench) -> None:
    from pgmstudio.engine.formats import dagitty

    QGuiApplication.clipboard().setText(dagitty.to_text(window.document.model))
    window.page.say("Copied the graph and its roles as DAGitty text.", fleeting=True)


def _graph_from_columns(window: Workbench) -> None:
    """Ask for a treatment, an outcome and other columns, and open a graph with a node for each."""
    item = window.page.item
    opened = item if isinstance(item, OpenTable) else window.workspace.tables[-1]
    GraphFromColumnsDialog(window, window.workspace, opened).run()


MENU = Menu(
    "Causes",
    (
        Command(
            "causes",
            "What to &adjust for",
            lambda window: window.docks.bring_up("Causes", focus=True),
            "Ctrl+Shift+K",
            "scale-balance",
        ),
        *method_commands("Analyse › Causes"),
        Command(
            "counterfactual", "&What would have been…", _what_would_have_been, enabled=has_nodes
        ),
        None,
        _marking("treatment", "Mark as &treatment", "Shift+T"),
        _marking("outcome", "Mark as &outcome", "Shift+O"),
        _marking("adjusted", "Mark as a&djusted for", "Shift+D"),
        _marking("unobserved", "Mark as &unobserved", "Shift+U"),
        Command(
            "clear_roles",
            "C&lear the roles",
            _clear_roles,
            enabled=lambda window: has_model(window) and window.document.model.causality.roles,
        ),
        Command(
            "hidden_cause",
            "Join by a &hidden common cause",
            _add_hidden_cause,
            "Shift+B",
            "arrow-left-right",
            nodes_selected(2, 2),
            canvas_keys=True,
        ),
        None,
        Command(
            "causal_graph",
            "Draw a &graph for a table…",
            _graph_from_columns,
            enabled=always,
            needs_table=True,
        ),
        Command(
            "copy_dagitty", "&Copy as DAGitty text", _copy_dagitty, "", "content-copy", has_nodes
        ),
    ),
)
