"""The Network menu: drawing and arranging."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF

from pgmstudio.controller import layout
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.diagram import Point
from pgmstudio.engine.model.network import BayesianNetwork
from pgmstudio.ui.canvas.view import Tool
from pgmstudio.ui.commands import Command, Menu, has_nodes, nodes_selected
from pgmstudio.ui.editors.details_dialog import DetailsDialog

if TYPE_CHECKING:
    from pgmstudio.ui.window import Window


def _tool(tool: Tool, text: str, key: str, symbol: str) -> Command:
    return Command(
        f"tool_{tool.value}",
        text,
        lambda w: w.canvas.set_tool(tool),
        key,
        symbol,
        checked=lambda w: w.canvas.tool is tool,
        canvas_keys=True,
    )


def _spot(window: "Window") -> QPointF:
    """Where the context menu was opened, or else a free place in view."""
    canvas = window.canvas
    if canvas.menu_point is not None:
        return canvas.menu_point
    spot = canvas.scene.free_spot(canvas.visible_area().center())
    if not canvas.visible_area().adjusted(70, 40, -70, -40).contains(spot):
        canvas.centre_on(spot, canvas.zoom)
    return spot


def _lay_out(
    place: Callable[[BayesianNetwork, Monitor], dict[str, Point]], window: "Window"
) -> None:
    document, canvas = window.document, window.canvas

    def deliver(positions: dict[str, Point]) -> None:
        if document in window.workspace.items:
            kept = {name: at for name, at in positions.items() if name in document.model.nodes}
            document.edit("Lay out", edits.move, kept)
            canvas.fit()

    window.workspace.jobs.submit(
        "Laying out", partial(place, document.model), deliver, queued=False
    )


MENU = Menu(
    "&Network",
    (
        Command(
            "add_node",
            "Add &node",
            lambda w: w.canvas.add_node(_spot(w)),
            "Ctrl+Shift+N; Ins",
            "shape-rectangle-plus",
        ),
        Command(
            "add_note", "Add n&ote", lambda w: w.canvas.write_note(None, _spot(w)), "Ctrl+Shift+T"
        ),
        Menu(
            "Too&l",
            (
                _tool(Tool.SELECT, "Select", "V", "cursor-default-outline"),
                _tool(Tool.NODE, "Node", "N", "shape-rectangle-plus"),
                _tool(Tool.ARC, "Arc", "A", "arrow-top-right-thin"),
                _tool(Tool.NOTE, "Note", "T", "note-text-outline"),
            ),
        ),
        None,
        Command(
            "variable",
            "&States and description…",
            lambda w: w.docks.table.edit_variable(),
            "Return; Enter",
            "format-list-bulleted",
            nodes_selected(1, 1),
            canvas_keys=True,
        ),
        Command(
            "edit_table",
            "Edit &table",
            lambda w: w.docks.bring_up("Table", focus=True),
            "Ctrl+T",
            "table-edit",
            nodes_selected(1, 1),
        ),
        None,
        Command(
            "layout_layered",
            "La&yered layout",
            partial(_lay_out, layout.layered),
            "Ctrl+L",
            "sitemap-outline",
            has_nodes,
        ),
        None,
        Command("details", "Name and &description…", lambda w: DetailsDialog(w, w.document).run()),
    ),
)
