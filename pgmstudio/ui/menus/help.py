"""The Help menu."""

from PySide6.QtGui import QKeySequence

from pgmstudio import __version__
from pgmstudio.methods.results import Result, TableBlock
from pgmstudio.ui import prompts
from pgmstudio.ui.commands import Actions, Command, Menu, always
from pgmstudio.ui.workbench import Workbench

_GESTURES = (
    ("Add a node", "Double-click the canvas"),
    ("Draw an arc", "Drag from a node’s rim to another node"),
    ("Draw a hidden common cause", "Shift+drag from a node’s rim to another node"),
    ("Observe a state, or retract it", "Click the state"),
    ("Rule a state out", "Alt+click the state"),
    ("Rename a node", "Double-click its name"),
    ("Select several", "Drag over the canvas, or Shift+click"),
    ("Go to the next node, or add it to the selection", "Arrow keys, or with Shift"),
    ("Move the selection", "Ctrl+arrow keys"),
    ("Observe the selected node’s n-th state, or retract", "1 to 9, or 0"),
    ("Zoom", "Wheel, or pinch"),
    ("Pan", "Drag with the middle or right button, or with Space held; Alt+arrow keys"),
)


def _shortcuts(window: Workbench) -> None:
    actions = Actions.of(window)
    native = QKeySequence.SequenceFormat.NativeText
    keys = []
    for name, command in actions.commands.items():
        if command.keys:
            shortcuts = [shortcut.toString(native) for shortcut in actions[name].shortcuts()]
            keys.append((actions.paths[name] + command.text.replace("&", ""), ", ".join(shortcuts)))
    table = TableBlock("", ("To do this", "Use"), [*_GESTURES, *keys])
    window.workspace.present(window.workspace.report("Mouse and keyboard", [], Result([table])))


def _about(window: Workbench) -> None:
    prompts.tell(
        window,
        f"PGM Studio {__version__}\n\nDraw, query and learn probabilistic graphical models.\n"
        "Open source under the MIT licence.",
    )


MENU = Menu(
    "&Help",
    (
        Command("shortcuts", "&Mouse and keyboard", _shortcuts, "F1", "keyboard-outline", always),
        Command("about", "&About PGM Studio", _about, enabled=always),
    ),
)
