"""The menu command that starts a method of the catalogue."""

from functools import partial
from typing import TYPE_CHECKING

from pgmstudio.methods.catalogue import METHODS
from pgmstudio.methods.method import Method
from pgmstudio.ui.commands import Command
from pgmstudio.ui.method_dialog import MethodDialog

if TYPE_CHECKING:
    from pgmstudio.ui.window import Window


def _start(method: Method, window: "Window") -> None:
    if (
        MethodDialog(window, window.workspace, method, window.page.item).run()
        and "table" in method.needs
    ):
        window.docks.bring_up("Jobs")


def method_command(name: str, keys: str = "", symbol: str = "") -> Command:
    method = METHODS[name]

    def has_inputs(window: "Window") -> bool:
        models = [own for own in window.workspace.editables if method.takes(own.model)]
        available = {"model": models, "table": window.workspace.tables}
        return all(available[need] for need in method.needs)

    return Command(name, f"{method.title}…", partial(_start, method), keys, symbol, has_inputs)
