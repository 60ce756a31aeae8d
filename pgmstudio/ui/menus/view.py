"""The View menu."""

from typing import TYPE_CHECKING

from pgmstudio.engine.model import edits
from pgmstudio.ui import docks
from pgmstudio.ui.commands import Command, Menu, always, has_model, has_nodes

if TYPE_CHECKING:
    from pgmstudio.ui.window import Window


def _targets(window: "Window") -> tuple[str, ...]:
    return window.document.selection.nodes or tuple(window.document.model.nodes)


def _is_compact(window: "Window") -> bool:
    return all(window.document.model.diagram.look(name).compact for name in _targets(window))


def _toggle_compact(window: "Window") -> None:
    compact = not _is_compact(window)
    title = "Show names only" if compact else "Show bars"
    window.document.edit(title, edits.set_compact, _targets(window), compact)


def _panel(title: str) -> Command:
    return Command(
        f"panel_{title.lower()}",
        title,
        lambda w: w.docks.toggle(title),
        enabled=always if title == "Jobs" else has_model,
        checked=lambda w: w.docks.is_shown(title),
    )


MENU = Menu(
    "&View",
    (
        Command(
            "fit_view",
            "&Fit to window",
            lambda w: w.canvas.fit(),
            "Ctrl+0",
            "fit-to-screen-outline",
        ),
        Command(
            "zoom_in",
            "Zoom &in",
            lambda w: w.canvas.zoom_by(1.25),
            "Ctrl++; Ctrl+=",
            "magnify-plus-outline",
        ),
        Command(
            "zoom_out",
            "Zoom &out",
            lambda w: w.canvas.zoom_by(0.8),
            "Ctrl+-",
            "magnify-minus-outline",
        ),
        Command(
            "zoom_actual", "&Actual size", lambda w: w.canvas.zoom_by(1 / w.canvas.zoom), "Ctrl+9"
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
        None,
        Menu(
            "&Panels",
            (
                *map(_panel, docks.TITLES),
                None,
                Command("reset_panels", "Reset", lambda w: w.docks.arrange(), enabled=always),
            ),
        ),
    ),
)
