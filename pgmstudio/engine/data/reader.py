"""From a file to a typed table."""

import polars as pl

from pgmstudio.engine.core.files import PathLike, decode, naming, plain_name, read_bytes
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.core.wording import listing, quoted
from pgmstudio.engine.data.delimited import split_text
from pgmstudio.engine.data.encoding import encode_columns
from pgmstudio.engine.data.header import find_table
from pgmstudio.engine.data.limits import MAX_FILE_BYTES
from pgmstudio.engine.data.options import ImportOptions
from pgmstudio.engine.data.roles import with_proposed_role
from pgmstudio.engine.data.table import Column, Table


def read_table(path: PathLike, options: ImportOptions, monitor: Monitor = UNWATCHED) -> Table:
    notes: list[str] = []
    with naming(path):
        cells = split_text(
            decode(read_bytes(path, MAX_FILE_BYTES)), options.separator, notes, monitor
        )
        cells = find_table(
            cells.select(pl.all().str.strip_chars().replace("", None)), options, notes
        )
        columns = encode_columns(cells, options, monitor)
    for position, column in enumerate(columns):
        monitor.progress(position / len(columns), "Looking at columns")
        columns[position] = with_proposed_role(column)
    notes += filter(None, map(_merge_note, columns))
    return Table(tuple(columns), plain_name(path), tuple(notes))


def _merge_note(column: Column) -> str:
    if column.kind != "categorical" or len(column.states) == len(column.spellings):
        return ""
    pairs = zip(column.spellings, column.spelled_states, strict=True)
    merged = (f"{quoted(cell)} as {quoted(state)}" for cell, state in pairs if cell != state)
    return f"In {column.name}, read {listing(sorted(merged), most=5)}."
