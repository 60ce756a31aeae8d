"""The Data and Learn menus."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pgmstudio.controller.tables import OpenTable, table_at
from pgmstudio.engine.core.files import plain_name
from pgmstudio.engine.data.table import Table
from pgmstudio.methods.connectivity_annotations import with_annotations
from pgmstudio.methods.results import TableBlock
from pgmstudio.ui import prompts
from pgmstudio.ui.commands import Command, Menu, always
from pgmstudio.ui.menus.file import export_block, open_file, table_destination
from pgmstudio.ui.menus.methods import method_commands
from pgmstudio.ui.pages.result import ResultPage
from pgmstudio.ui.saving import starting_folder
from pgmstudio.ui.workbench import Workbench

_MOST_CHOICES = 6


def _export_nodes(window: Workbench) -> None:
    # Imported late, because the page brings the plots with it.
    from pgmstudio.ui.pages.connectivity.page import ConnectivityPage

    page = window.page
    assert isinstance(page, ConnectivityPage)
    page.nodes.show_nodes(page.model, page.graph)
    export_block(window, page.nodes.block, f"{plain_name(page.document.name)} nodes")


def _export(window: Workbench) -> None:
    item = window.page.item
    if isinstance(window.page, ResultPage) and item:
        export_block(window, window.page.table, plain_name(item.name))
    elif isinstance(item, OpenTable) and (path := table_destination(window, plain_name(item.name))):
        window.workspace.export_table(item, path)


def _open_linked(window: Workbench) -> None:
    if paths := prompts.linked_files(window, starting_folder(window)):
        window.workspace.open_linked(paths)


def _shows_table(window: Workbench) -> bool:
    item = window.page.item
    is_result = isinstance(window.page, ResultPage) and bool(window.page.result.of_kind(TableBlock))
    return is_result or item in window.workspace.tables


def _shows_channels(window: Workbench) -> bool:
    return window.editable is not None and window.editable.model.kind == "connectivity"


def _read_channel_table(window: Workbench, title: str, use: Callable[[Table, Path], None]) -> None:
    """Ask for a table about the channels, read it in the background, and pass it to ``use``."""
    path = prompts.file_to_open(window, title, starting_folder(window), prompts.TABLE_FILTERS)
    if path:
        window.workspace.jobs.submit(
            f"Reading {path.name}",
            partial(table_at, path),
            lambda table: use(table, path),
            queued=False,
        )


def _place_channels(window: Workbench) -> None:
    title = "Place the channels"
    document = window.editable
    assert document

    def place(table: Table, path: Path) -> None:
        window.workspace.revise(
            document, title, lambda model, _: with_annotations(model, None, table, "")
        )

    _read_channel_table(window, title, place)


def _group_channels(window: Workbench) -> None:
    title = "Group the channels"
    document = window.editable
    assert document

    def group(table: Table, path: Path) -> None:
        names = [column.name for column in table.columns[1:] if column.is_discrete]
        by: str | None = ""
        if len(names) > 1:
            question = "Which column holds the groups?"
            by = prompts.ask(window, question, path.name, names[:_MOST_CHOICES])
        if by is not None:
            window.workspace.revise(
                document, title, lambda model, _: with_annotations(model, table, None, by)
            )

    _read_channel_table(window, title, group)


DATA = Menu(
    "&Data",
    (
        Command(
            "open_table",
            "&Open a table…",
            partial(open_file, tables_only=True),
            "Ctrl+Shift+O",
            "table-arrow-right",
            always,
        ),
        Command(
            "open_linked",
            "Open &linked tables…",
            _open_linked,
            symbol="table-multiple",
            enabled=always,
        ),
        Command(
            "export_table",
            "&Export the table…",
            _export,
            enabled=_shows_table,
        ),
        None,
        *method_commands("Data", "rows"),
        None,
        Command(
            "export_nodes", "Export the table of &nodes…", _export_nodes, enabled=_shows_channels
        ),
        Command(
            "channel_places",
            "&Place the channels from a file…",
            _place_channels,
            enabled=_shows_channels,
        ),
        Command(
            "channel_groups",
            "&Group the channels from a file…",
            _group_channels,
            enabled=_shows_channels,
        ),
    ),
)
LEARN = Menu(
    "&Learn",
    (
        *method_commands("Learn", "networks"),
        *method_commands("Learn", "edited"),
        None,
        *method_commands("Learn", "tasks"),
        None,
        Menu("Models of &time", method_commands("Learn › Models of time")),
        Menu("&Linked tables", method_commands("Learn › Linked tables")),
        Menu("&Gene expression", method_commands("Learn › Gene expression")),
        None,
        *method_commands("Learn", "checks"),
    ),
)
