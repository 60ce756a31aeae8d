"""The menu command that starts a method of the catalogue."""

from functools import partial
from typing import TYPE_CHECKING

from pgmstudio.controller.document import Document
from pgmstudio.engine.core.options import option_fields
from pgmstudio.methods.catalogue import METHODS
from pgmstudio.methods.method import Method
from pgmstudio.ui.commands import Command
from pgmstudio.ui.method_dialog import MethodDialog

if TYPE_CHECKING:
    from pgmstudio.ui.window import Window


def _start(method: Method, window: "Window") -> None:
    item = window.page.item
    has_nothing_to_ask = method.inputs == ["model"] and not option_fields(method.options)
    if has_nothing_to_ask and isinstance(item, Document) and method.takes(item.model):
        window.workspace.run(method, method.options(), item)
    elif (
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

    asks = method.inputs != ["model"] or bool(option_fields(method.options))
    return Command(
        name, method.title + "…" * asks, partial(_start, method), keys, symbol, has_inputs
    )
