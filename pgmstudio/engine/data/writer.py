"""Writing CSV in which every label stays text.

A label that a spreadsheet would run as a formula, or that would read back as missing, gets a
leading apostrophe, which the reader takes off again.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from pgmstudio.engine.core.files import PathLike, extension, write_atomically
from pgmstudio.engine.data.options import ImportOptions
from pgmstudio.engine.data.table import Table

if TYPE_CHECKING:
    import polars as pl

_MISSING = "|".join(label.replace("?", r"\?") for label in ImportOptions().missing_labels)
_RISKY = rf"'*(?:\s*[-=+@]|(?i:{_MISSING})$)"
_NEEDS_GUARD = re.compile(rf"(?![-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$|[-+]$){_RISKY}")
_CELLS_PER_BATCH = 2_000_000


def guarded(label: str) -> str:
    return f"'{label}" if _NEEDS_GUARD.match(label) else label


def unguarded(labels: pl.Series) -> pl.Series:
    return labels.str.replace(f"^'({_RISKY})", "${1}")


def rows_as_text(rows: Iterable[Sequence[object]], separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(
        [guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def separator_for(path: PathLike) -> str:
    return "\t" if extension(path) in (".tsv", ".tab") else ","


def table_chunks(table: Table, separator: str = ",") -> Iterator[bytes]:
    import polars as pl

    yield rows_as_text([[column.name for column in table.columns]], separator).encode()
    labels = [
        pl.Series(column.name, [*map(guarded, column.spellings), None], pl.String)
        for column in table.columns
    ]
    step = 1 + _CELLS_PER_BATCH // max(1, len(labels))
    for start in range(0, table.rows, step):
        cells = (column.cells[start : start + step] for column in table.columns)
        batch = pl.DataFrame([own.gather(c) for own, c in zip(labels, cells, strict=True)])
        yield batch.write_csv(include_header=False, separator=separator).encode()


def write_table(table: Table, path: PathLike) -> None:
    write_atomically(path, table_chunks(table, separator_for(path)))
