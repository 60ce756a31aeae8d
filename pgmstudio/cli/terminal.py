"""Results on stdout; progress, warnings and errors on stderr."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.methods.results import NoteBlock, Result, TableBlock, cell_text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
#: Laying out more rows than this takes rich seconds.
_MOST_STYLED_ROWS = 500


def _inert(text: str) -> str:
    """A file's text must not drive the terminal."""
    return _CONTROL.sub("\ufffd", text)


def tell(kind: str, message: object) -> None:
    print(_inert(f"{kind}: {message}"), file=sys.stderr)


def show(result: Result, as_json: bool) -> None:
    for block in result.blocks:
        if isinstance(block, NoteBlock) and block.warning:
            tell("warning", block.text)
        elif isinstance(block, NoteBlock) and not as_json:
            print(_inert(block.text))
        elif isinstance(block, TableBlock) and not as_json:
            _print_table(block)
    if as_json:
        print(json.dumps(result.summary, allow_nan=False))


def _print_table(block: TableBlock) -> None:
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table

    if block.title:
        print(_inert(block.title))
    header = [_inert(title) for title in block.header]
    rows = [[_inert(cell_text(cell)) for cell in row] for row in block.rows]
    if not sys.stdout.isatty() or len(rows) > _MOST_STYLED_ROWS:
        widths = [min(40, max(map(cell_len, column))) for column in zip(header, *rows, strict=True)]
        for row in (header, *rows):
            padded = (c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True))
            print("  ".join(padded).rstrip())
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, title in enumerate(header):
        numeric = any(isinstance(row[position], int | float) for row in block.rows)
        table.add_column(title, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)


@contextmanager
def progress() -> Iterator[Monitor]:
    if not sys.stderr.isatty():
        yield Monitor()
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Working") as status:

        def report(fraction: float | None, message: str) -> None:
            status.update(Text(message if fraction is None else f"{message} {fraction:.0%}"))

        yield Monitor(report)
