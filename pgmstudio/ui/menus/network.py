"""The Network menu: drawing and arranging."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QColorDialog

from pgmstudio.controller import align, selection_edits
from pgmstudio.controller.document import Selection
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted
from pgmstudio.engine.layout import placement
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.cpds import CPD, CPD_TYPES, EquationCPD, GaussianCPD
from pgmstudio.engine.model.diagram import Point
from pgmstudio.engine.model.edits.directions import settle_arcs
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.potentials import potential_title
from pgmstudio.engine.model.variable import continuous_variable
from pgmstudio.ui.canvas.view import Tool
from pgmstudio.ui.commands import Command, Menu, Test, has_model, has_nodes, nodes_selected
from pgmstudio.ui.editors.constants_dialog import ConstantsDialog
from pgmstudio.ui.editors.cpd_actions import type_titles
from pgmstudio.ui.editors.details_dialog import DetailsDialog
from pgmstudio.ui.editors.potential_sheet import selected_potential
from pgmstudio.ui.editors.role_dialog import RoleDialog
from pgmstudio.ui.labels import labels_of
from pgmstudio.ui.menus.methods import method_commands
from pgmstudio.ui.prompts import TextDialog
from pgmstudio.ui.query_dialogs import CheckList, ChoiceDialog
from pgmstudio.ui.undecided import SettleDialog
from pgmstudio.ui.workbench import Workbench


def _tool(tool: Tool, text: str, key: str, symbol: str) -> Command:
    return Command(
        f"tool_{tool.value}",
        text,
        lambda window: window.canvas.set_tool(tool),
        key,
        symbol,
        checked=lambda window: window.canvas.tool is tool,
        canvas_keys=True,
    )


def _spot(window: Workbench) -> QPointF:
    """Return where the context menu was opened, or else a free place in view."""
    canvas = window.canvas
    if canvas.menu_point is not None:
        return canvas.menu_point
    spot = canvas.scene.free_spot(canvas.visible_area().center())
    if not canvas.visible_area().adjusted(70, 40, -70, -40).contains(spot):
        canvas.centre_on(spot, canvas.zoom)
    return spot


def _lay_out(place: Callable[..., dict[str, Point]], window: Workbench) -> None:
    document = window.document
    canvas = window.canvas

    def deliver(positions: dict[str, Point]) -> None:
        if document in window.workspace.items:
            kept = {name: at for name, at in positions.items() if name in document.model.nodes}
            document.edit("Lay out", edits.move, kept)
            canvas.fit()

    window.workspace.jobs.submit(
        "Laying out", partial(place, document.model, view=canvas.room()), deliver, queued=False
    )


def _connect(window: Workbench) -> None:
    assert window.model_page
    window.model_page.add_arc(*window.document.selection.nodes)


def _connect_later(window: Workbench) -> None:
    assert window.model_page
    names = window.document.selection.nodes
    window.model_page.add_temporal_arc(names[0], names[-1])


def _join(window: Workbench) -> None:
    document = window.document
    names = window.document.selection.nodes
    try:
        model = edits.add_potential(document.model, names)
    except StudioError as error:
        window.canvas.show_refusal(error)
        return
    document.apply(f"Add {potential_title(names)}", model, Selection.of_table(names))
    window.docks.bring_up("Table")


def _selected_node(window: Workbench) -> Node:
    return window.document.model.nodes[window.document.selection.nodes[0]]


def _one_node(test: Callable[[Node], object]) -> Test:
    """Return a test that just one node is selected, and that it passes ``test``."""
    return lambda window: _ONE(window) and test(_selected_node(window))


def _is_one_arc(window: Workbench) -> bool:
    if not has_model(window) or len(window.document.selection.arcs) != 1:
        return False
    parent, child = window.document.selection.arcs[0]
    return parent in window.document.model.nodes[child].parents


def _takes_type(kind: str) -> Test:
    return _one_node(lambda node: kind in type_titles(node))


def _has_table(window: Workbench) -> bool:
    if not has_model(window):
        return False
    document = window.document
    return bool(_ONE(window) or selected_potential(document.model, document.selection))


def _parents(window: Workbench) -> None:
    page = window.model_page
    model = window.document.model
    (name,) = window.document.selection.nodes
    assert page
    labels = labels_of(model)
    others = labels.only(other for other in model.nodes if other != name)
    choices = CheckList(others, model.nodes[name].parents)
    apply = partial(page.set_parents, f"Change the parents of {name}", name)
    ChoiceDialog(
        window, "Parents", f"Tick the parents of {labels[name]}.", choices, apply, verb="Apply"
    ).run()


def _reverse(window: Workbench) -> None:
    ((parent, child),) = window.document.selection.arcs
    before = window.document.model
    settles = (parent, child) in before.diagram.undecided
    try:
        if settles:
            model = settle_arcs(before, [(child, parent)])
        elif window.document.request.is_only_graph:
            # There is no distribution to keep, and added arcs would change the causal answers.
            model = edits.turn_arc(before, parent, child)
        else:
            model = edits.reverse_arc(before, parent, child)
    except StudioError as error:
        window.canvas.show_refusal(error)
        return
    window.document.apply(f"Reverse {parent} → {child}", model, Selection(arcs=((child, parent),)))
    if settles:
        window.page.say(f"{child} → {parent} now counts as decided.", fleeting=True)
    elif added := len(model.edges) - len(before.edges):
        window.page.say(
            f"Added {counted(added, 'arc')} to keep the joint distribution.", fleeting=True
        )


def _turn(window: Workbench) -> None:
    document = window.document
    ((parent, child),) = document.selection.arcs
    try:
        model = edits.turn_arc(document.model, parent, child)
    except StudioError as error:
        window.canvas.show_refusal(error)
        return
    document.apply(f"Turn {parent} → {child}", model, Selection(arcs=((child, parent),)))
    if not model.is_bare:
        text = (
            f"{child} → {parent} has no influence until the table of {parent} is edited or fitted."
        )
        window.page.say(text, fleeting=True)


def _set_type(kind: str, window: Workbench) -> None:
    window.docks.bring_up("Table", focus=True)
    window.docks.table.change_type(kind)


def _add_equation(window: Workbench) -> None:
    """Ask for a name, add a continuous node, and put the cursor in its equation."""
    document = window.document
    spot = _spot(window)
    position = selection_edits.snapped((spot.x(), spot.y()), window.canvas.snap)

    def add(name: str) -> None:
        model = edits.add_variable(document.model, continuous_variable(name), position=position)
        model = edits.set_equation(model, name, "Normal(0, 1)")
        document.apply(f"Add {name}", model, Selection((name,)))

    name = edits.free_name({*document.model.nodes, *document.model.constants}, "Quantity")
    if TextDialog(window, "Add equation node", "Name of the continuous variable:", name, add).run():
        _set_type("equation", window)


def _fit_percentiles(window: Workbench) -> None:
    _set_type("equation", window)
    assert window.docks.table.equations
    window.docks.table.equations.fit_percentiles()


def _kind(kind: str) -> Command:
    return Command(
        f"kind_{kind}",
        kind.capitalize(),
        lambda window: window.document.edit(
            f"Make a {kind} node", edits.set_node_kind, window.document.selection.nodes[0], kind
        ),
        enabled=_ONE,
        checked=_one_node(lambda node: node.kind == kind),
    )


def _paint(colour: str, window: Workbench) -> None:
    document = window.document
    model = edits.set_colour(document.model, document.selection.nodes, colour)
    document.apply("Colour", edits.set_group_colour(model, document.selection.groups, colour))


def _can_paint(window: Workbench) -> object:
    return nodes_selected()(window) or (has_model(window) and window.document.selection.groups)


def _pick_colour(window: Workbench) -> None:
    if (colour := QColorDialog.getColor(parent=window)).isValid():
        _paint(colour.name(), window)


def _arranging(
    text: str, symbol: str, least: int, edit: Callable[..., Network], *how: int
) -> Command:
    def run(window: Workbench) -> None:
        window.document.edit(text, edit, window.document.selection.nodes, *how)

    return Command(text.lower().replace(" ", "_"), text, run, "", symbol, nodes_selected(least))


#: Okabe and Ito's palette, which stays distinct under colour blindness.
_COLOURS = {
    "Blue": "#56b4e9",
    "Green": "#009e73",
    "Yellow": "#f0e442",
    "Orange": "#e69f00",
    "Red": "#d55e00",
    "Purple": "#cc79a7",
}
_ONE = nodes_selected(1, 1)
_TYPES: dict[str, type[CPD]] = {**CPD_TYPES, "gaussian": GaussianCPD, "equation": EquationCPD}

MENU = Menu(
    "&Network",
    (
        Command(
            "add_node",
            "Add &node",
            lambda window: window.canvas.add_node(_spot(window)),
            "Ctrl+Shift+N; Ins",
            "shape-rectangle-plus",
        ),
        Command("add_equation", "Add e&quation node…", _add_equation, "Ctrl+Shift+A", "function"),
        Command(
            "add_decision",
            "Add dec&ision",
            lambda window: window.canvas.add_node(_spot(window), "decision"),
            "",
            "square-outline",
        ),
        Command(
            "add_utility",
            "Add utility",
            lambda window: window.canvas.add_node(_spot(window), "utility"),
            "",
            "hexagon-outline",
        ),
        Command(
            "add_note",
            "Add n&ote",
            lambda window: window.canvas.write_note(None, _spot(window)),
            "Ctrl+Shift+T",
            "note-text-outline",
        ),
        Menu(
            "Too&l",
            (
                _tool(Tool.SELECT, "Select", "V", "cursor-default-outline"),
                _tool(Tool.NODE, "Node", "N", "shape-rectangle-plus"),
                _tool(Tool.ARC, "Arc", "A", "arrow-top-right-thin"),
                _tool(Tool.EDGE, "Undirected edge", "U", "vector-line"),
                _tool(Tool.TEMPORAL, "Temporal arc", "Shift+A", "clock-end"),
                _tool(Tool.HIDDEN_CAUSE, "Hidden common cause", "B", "arrow-left-right"),
                _tool(Tool.NOTE, "Note", "T", "note-text-outline"),
            ),
        ),
        None,
        Command(
            "connect",
            "&Connect the first to the second",
            _connect,
            "C",
            "arrow-top-right-thin",
            nodes_selected(2, 2),
            canvas_keys=True,
        ),
        Command(
            "connect_later",
            "Connect across a ti&me step",
            _connect_later,
            "Shift+C",
            "clock-end",
            nodes_selected(1, 2),
            canvas_keys=True,
        ),
        Command(
            "join",
            "&Join by a potential",
            _join,
            "J",
            "vector-line",
            nodes_selected(2, 24),
            canvas_keys=True,
        ),
        Command(
            "reverse",
            "&Reverse, keeping the joint",
            _reverse,
            "R",
            "swap-horizontal",
            _is_one_arc,
            canvas_keys=True,
        ),
        Command(
            "turn", "Reverse only this arc", _turn, "Shift+R", enabled=_is_one_arc, canvas_keys=True
        ),
        Command(
            "settle",
            "Settle undecided arcs…",
            lambda window: SettleDialog(window, window.document).run(),
            enabled=lambda window: has_model(window) and window.document.model.diagram.undecided,
        ),
        Command("parents", "&Parents…", _parents, "P", enabled=_ONE, canvas_keys=True),
        Command(
            "reorder_parents",
            "Reorder parents…",
            lambda window: window.docks.table.use("Reorder parents…"),
            enabled=_one_node(lambda node: len(node.parents) > 1),
        ),
        None,
        Command(
            "variable",
            "&States and description…",
            lambda window: window.docks.table.edit_variable(),
            "Return; Enter",
            "format-list-bulleted",
            _ONE,
            canvas_keys=True,
        ),
        Command(
            "edit_table",
            "Edit &table",
            lambda window: window.docks.bring_up("Table", focus=True),
            "Ctrl+T",
            "table-edit",
            _has_table,
        ),
        Menu(
            "T&ype of distribution",
            [
                Command(
                    f"type_{name}",
                    kind.title,
                    partial(_set_type, name),
                    enabled=_takes_type(name),
                )
                for name, kind in _TYPES.items()
            ],
        ),
        Command(
            "fit_percentiles",
            "Fit to percentiles…",
            _fit_percentiles,
            symbol="chart-bell-curve",
            enabled=_takes_type("equation"),
        ),
        Command(
            "constants",
            "Constants…",
            lambda window: ConstantsDialog(window, window.document).run(),
            symbol="pi",
        ),
        Menu("&Kind of node", [_kind(kind) for kind in ("chance", "decision", "utility")]),
        Command(
            "role",
            "Fault or test…",
            lambda window: RoleDialog(
                window, window.document, window.document.selection.nodes[0]
            ).run(),
            enabled=_one_node(lambda node: node.variable.states),
        ),
        Menu(
            "Colo&ur",
            (
                *(
                    Command(
                        f"colour_{name.lower()}",
                        name,
                        partial(_paint, colour),
                        "",
                        colour,
                        _can_paint,
                    )
                    for name, colour in _COLOURS.items()
                ),
                Command("colour_other", "Other…", _pick_colour, enabled=_can_paint),
                Command("colour_none", "None", partial(_paint, ""), enabled=_can_paint),
            ),
        ),
        None,
        Menu(
            "&Arrange",
            (
                _arranging("Align left", "align-horizontal-left", 2, align.aligned, 0, -1),
                _arranging("Align centres", "align-horizontal-center", 2, align.aligned, 0, 0),
                _arranging("Align right", "align-horizontal-right", 2, align.aligned, 0, 1),
                _arranging("Align top", "align-vertical-top", 2, align.aligned, 1, -1),
                _arranging("Align middles", "align-vertical-center", 2, align.aligned, 1, 0),
                _arranging("Align bottom", "align-vertical-bottom", 2, align.aligned, 1, 1),
                None,
                _arranging(
                    "Distribute across", "distribute-horizontal-center", 3, align.distributed, 0
                ),
                _arranging(
                    "Distribute down", "distribute-vertical-center", 3, align.distributed, 1
                ),
            ),
        ),
        Command(
            "layout_layered",
            "Layer&ed layout",
            partial(_lay_out, placement.layered_positions),
            "Ctrl+L",
            "sitemap-outline",
            has_nodes,
        ),
        Command(
            "layout_force",
            "&Force layout",
            partial(_lay_out, placement.force_positions),
            "Ctrl+Shift+F",
            "hub-outline",
            has_nodes,
        ),
        None,
        Menu(
            "Con&vert",
            [
                *method_commands("Network › Convert", "conversions"),
                None,
                *method_commands("Network › Convert", "tests"),
            ],
        ),
        Command(
            "details",
            "Name and &description…",
            lambda window: DetailsDialog(window, window.document).run(),
        ),
    ),
)
