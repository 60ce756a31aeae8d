"""The View menu."""

from pgmstudio.controller.document import Selection
from pgmstudio.engine.core.formatting import DIGITS, set_digits
from pgmstudio.engine.layout import placement
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.diagram import View
from pgmstudio.engine.model.relatives import Relation, relatives
from pgmstudio.ui import docks
from pgmstudio.ui.canvas.camera import MIN_ZOOM
from pgmstudio.ui.canvas.focus import FOCUSES
from pgmstudio.ui.commands import (
    Actions,
    Command,
    Menu,
    Test,
    always,
    has_model,
    has_nodes,
    nodes_selected,
)
from pgmstudio.ui.palette import Palette
from pgmstudio.ui.results.tables import ReadOnlyTable
from pgmstudio.ui.workbench import Workbench


def _targets(window: Workbench) -> tuple[str, ...]:
    scene = window.canvas.scene
    selection = window.document.selection.with_members(window.document.model)
    return selection.nodes or (*scene.nodes, *scene.folded_away)


def _is_compact(window: Workbench) -> bool:
    return all(window.document.model.diagram.look(name).compact for name in _targets(window))


def _toggle_compact(window: Workbench) -> None:
    compact = not _is_compact(window)
    title = "Show names only" if compact else "Show bars"
    window.document.edit(title, edits.set_compact, _targets(window), compact)


def _is_hidden(window: Workbench) -> bool:
    return window.document.model.diagram.hidden.issuperset(window.document.selection.nodes)


def _toggle_hidden(window: Workbench) -> None:
    document = window.document
    hide = not _is_hidden(window)
    model = edits.set_hidden(document.model, document.selection.nodes, hide)
    document.apply("Hide" if hide else "Show", placement.with_positions(model))
    if not hide:
        window.canvas.reveal(document.selection.nodes[0])


def _view(view: View, text: str, keys: str, symbol: str, enabled: Test) -> Command:
    def is_shown(window: Workbench) -> bool:
        return window.document.model.diagram.view == view

    def toggle(window: Workbench) -> None:
        window.document.edit(
            "Change the view", edits.set_view, "graph" if is_shown(window) else view
        )

    return Command(f"view_{view}", text, toggle, keys, symbol, enabled, is_shown)


def _focus(relation: Relation, keys: str) -> Command:
    def is_on(window: Workbench) -> bool:
        focus = window.canvas.focus
        return focus is not None and focus.relation == relation

    def toggle(window: Workbench) -> None:
        focus = window.canvas.focus
        before = focus.names if focus else ()
        names = window.document.selection.nodes or before
        if is_on(window) and names == before:
            window.canvas.leave_focus()
        else:
            window.canvas.focus_on(names, relation)

    return Command(
        f"focus_{relation}",
        f"On the &{FOCUSES[relation]}",
        toggle,
        keys,
        enabled=lambda window: nodes_selected()(window) or _has_focus(window),
        checked=is_on,
        canvas_keys=True,
    )


def _has_focus(window: Workbench) -> bool:
    return has_model(window) and window.canvas.focus is not None


def _select(relation: Relation, keys: str) -> Command:
    def select(window: Workbench) -> None:
        document = window.document
        canvas = window.canvas
        names = relatives(document.model, document.selection.nodes, relation)
        if not names:
            window.page.say(f"The selection has no {relation}.", fleeting=True)
            return
        document.select(Selection(tuple(names)))
        area = canvas.scene.extent(document.selection)
        if len(names) == 1 or area.isEmpty():
            canvas.reveal(names[0])
        elif not canvas.is_in_view(area):
            width, height = canvas.room()
            zoom = min(canvas.zoom, width / area.width(), height / area.height())
            canvas.centre_on(area.center(), max(zoom, MIN_ZOOM))

    text = f"&{relation.capitalize()}"
    return Command(f"select_{relation}", text, select, keys, "", nodes_selected(), canvas_keys=True)


def _preference(key: str, text: str, keys: str, symbol: str, default: bool = False) -> Command:
    def toggle(window: Workbench) -> None:
        window.preferences.set(key, not window.preferences.get(key, default))
        window.apply_preferences()

    return Command(
        key, text, toggle, keys, symbol, checked=lambda window: window.preferences.get(key, default)
    )


def _theme(choice: str, text: str) -> Command:
    def choose(window: Workbench) -> None:
        window.preferences.set("theme", choice)
        window.apply_preferences()

    return Command(
        f"theme_{choice}",
        text,
        choose,
        enabled=always,
        checked=lambda window: window.preferences.get("theme", "system") == choice,
    )


def _precision(digits: int) -> Command:
    def choose(window: Workbench) -> None:
        window.preferences.set("digits", digits)
        set_digits(digits)
        window.apply_preferences()
        window.docks.posteriors.refresh()
        for table in window.findChildren(ReadOnlyTable):
            table.fit_columns()
        window.update()

    example = 0.123456789
    return Command(
        f"digits_{digits}",
        f"{digits} digits ({example:.{digits}f} and {example:.{digits - 3}%})",
        choose,
        enabled=always,
        checked=lambda window: window.preferences.digits == digits,
    )


def _palette(window: Workbench) -> None:
    actions = Actions.of(window)
    palette = Palette(window, actions)
    palette.exec()
    palette.deleteLater()
    if palette.chosen:
        actions.run(palette.chosen)


def _panel(title: str) -> Command:
    return Command(
        f"panel_{title.lower()}",
        title,
        lambda window: window.docks.toggle(title),
        enabled=always if title == "Jobs" else has_model,
        checked=lambda window: window.docks.is_shown(title),
    )


MENU = Menu(
    "&View",
    (
        Command(
            "fit_view",
            "&Fit to window",
            lambda window: window.canvas.fit(),
            "Ctrl+0",
            "fit-to-screen-outline",
        ),
        Command(
            "zoom_in",
            "Zoom &in",
            lambda window: window.canvas.zoom_by(1.25),
            "Ctrl++; Ctrl+=",
            "magnify-plus-outline",
        ),
        Command(
            "zoom_out",
            "Zoom &out",
            lambda window: window.canvas.zoom_by(0.8),
            "Ctrl+-",
            "magnify-minus-outline",
        ),
        Command(
            "zoom_actual",
            "&Actual size",
            lambda window: window.canvas.zoom_by(1 / window.canvas.zoom),
            "Ctrl+9",
        ),
        _preference("minimap", "Minima&p", "", "map-outline", default=True),
        None,
        Menu(
            "Foc&us",
            (
                _focus("neighbours", "F"),
                _focus("blanket", "M"),
                _focus("ancestors", "Alt+PgUp"),
                _focus("descendants", "Alt+PgDown"),
                None,
                Command(
                    "leave_focus",
                    "&Show all",
                    lambda window: window.canvas.leave_focus(),
                    enabled=_has_focus,
                ),
            ),
        ),
        Menu(
            "S&elect relatives",
            (
                _select("parents", "PgUp"),
                _select("children", "PgDown"),
                _select("ancestors", "Shift+PgUp"),
                _select("descendants", "Shift+PgDown"),
            ),
        ),
        None,
        Command(
            "compact",
            "&Compact nodes",
            _toggle_compact,
            "Ctrl+B",
            "arrow-collapse-vertical",
            has_nodes,
            _is_compact,
        ),
        Command(
            "hide",
            "&Hidden from the canvas",
            _toggle_hidden,
            "H",
            "eye-off-outline",
            nodes_selected(),
            _is_hidden,
            canvas_keys=True,
        ),
        _view("factors", "Factor &graph", "Ctrl+Shift+B", "square-circle", has_nodes),
        _view(
            "picture",
            "Pictu&re of a grid",
            "",
            "checkerboard",
            lambda window: has_model(window) and window.document.model.diagram.pixels,
        ),
        _preference("ghosts", "Show priors &behind the bars", "Ctrl+G", "ghost-outline"),
        _preference("arc_widths", "Arc &width by strength", "", "format-line-weight"),
        _preference("snap", "&Snap to the grid", "Ctrl+Shift+G", "grid"),
        None,
        Menu("Precision in &digits", tuple(map(_precision, DIGITS))),
        Menu(
            "&Theme",
            (
                _theme("system", "Follow the system"),
                _theme("light", "Light"),
                _theme("dark", "Dark"),
            ),
        ),
        Command(
            "palette", "Co&mmand palette…", _palette, "Ctrl+K; Ctrl+Shift+P", "console-line", always
        ),
        Command(
            "next_panel",
            "Go to the &next panel",
            lambda window: window.docks.focus_next(window.page),
            "F6",
        ),
        Menu(
            "Pane&ls",
            (
                *map(_panel, docks.TITLES),
                None,
                Command(
                    "reset_panels", "Reset", lambda window: window.docks.arrange(), enabled=always
                ),
            ),
        ),
    ),
)
