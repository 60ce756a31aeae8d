"""The menu commands that start the methods of the catalogue, placed as their declarations say."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from pgmstudio.controller.document import Document
from pgmstudio.methods.catalogue import METHODS
from pgmstudio.methods.method import MenuEntry, Method
from pgmstudio.ui.commands import PATH_SEPARATOR, Command, Menu
from pgmstudio.ui.method_dialog import MethodDialog
from pgmstudio.ui.workbench import Workbench


def method_commands(menu: str, group: str = "") -> list[Command]:
    """Return the commands of the methods that are declared to be in this group of this menu."""
    members = [
        (method, entry)
        for method, entry in _menu_entries()
        if entry.menu == menu and entry.group == group
    ]
    members.sort(key=lambda member: member[1].position or math.inf)
    return [_command(method, entry) for method, entry in members]


def with_other_methods(menus: Sequence[Menu]) -> list[Menu]:
    """Return the menus with each group of methods that they do not place at the end of its menu."""
    menu_bar = Menu("", menus)
    placed = set(_command_names(menu_bar))
    for method, entry in _menu_entries():
        if (entry.name or method.command) not in placed:
            commands = method_commands(entry.menu, entry.group)
            menu_bar = _appended(menu_bar, entry.menu.split(PATH_SEPARATOR), commands)
            placed.update(command.name for command in commands)
    return [menu for menu in menu_bar.entries if isinstance(menu, Menu)]


@cache
def _menu_entries() -> list[tuple[Method, MenuEntry]]:
    return [(method, method.menu) for method in METHODS.values() if method.menu is not None]


def _command_names(menu: Menu) -> Iterator[str]:
    for entry in menu.entries:
        if isinstance(entry, Menu):
            yield from _command_names(entry)
        elif entry is not None:
            yield entry.name


def _appended(menu: Menu, path: list[str], commands: list[Command]) -> Menu:
    """Return the menu with commands added to the submenu at ``path``, which is made if need be."""
    entries = list(menu.entries)
    if not path:
        if entries:
            entries.append(None)
        return replace(menu, entries=[*entries, *commands])
    title, *rest = path
    for i, entry in enumerate(entries):
        if isinstance(entry, Menu) and entry.plain_title == title:
            entries[i] = _appended(entry, rest, commands)
            return replace(menu, entries=entries)
    return replace(menu, entries=[*entries, _appended(Menu(title), rest, commands)])


def _command(method: Method, entry: MenuEntry) -> Command:
    return Command(
        entry.name or method.command,
        f"{method.title}…" if method.has_choices else method.title,
        partial(_start, method),
        entry.keys,
        entry.symbol,
        enabled=partial(_has_inputs, method),
        needs_table="table" in method.needs,
    )


def _has_inputs(method: Method, window: Workbench) -> bool:
    """Return whether enough models of the right kind are open. A table is asked for."""
    needed = method.needs.count("model")
    needed += sum(other.is_model and other.required for other in method.others)
    return sum(method.takes(document.model) for document in window.workspace.editables) >= needed


def _start(method: Method, window: Workbench) -> None:
    item = window.page.item
    if not method.has_choices and isinstance(item, Document) and method.takes(item.model):
        window.workspace.run(method, method.options(), item)
        return
    started = MethodDialog(window, window.workspace, method, item).run()
    if started and "table" in method.needs:
        window.docks.bring_up("Jobs")
