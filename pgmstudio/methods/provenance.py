"""Recording in a learned model what it was learned from, and how."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar, cast

import msgspec

from pgmstudio import __version__
from pgmstudio.engine.core.options import Options
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.network import BayesianNetwork
from pgmstudio.engine.model.provenance import Data, Origin

#: The command whose networks can be refitted after an edit.
LEARN_COMMAND = "learn"

_Learned = TypeVar("_Learned")


def with_origin(
    learned: _Learned, command: str, inputs: Iterable[object], options: Options
) -> _Learned:
    """Return ``learned`` with its origin set. It is a model, or has one as its ``model``."""
    answer: Any = learned
    model = learned if isinstance(learned, Model) else answer.model
    origin = _make_origin(command, inputs, options)
    if command == LEARN_COMMAND and isinstance(model, BayesianNetwork):
        origin = msgspec.structs.replace(origin, arcs=tuple(model.arcs))
    recorded = replace(model, origin=origin)
    return cast(_Learned, recorded if model is learned else replace(answer, model=recorded))


def is_learned_from(model: Model, table: Table) -> bool:
    """Return whether the model's origin has a table with just these cells and roles."""
    sources = model.origin.data if model.origin else ()
    checksums = {source.checksum for source in sources if source.rows == table.rows}
    return bool(checksums) and _fingerprint(table).checksum in checksums


def _make_origin(command: str, inputs: Iterable[object], options: Options) -> Origin:
    # The round trip gives the values as a saved file will hold them.
    values = msgspec.json.decode(msgspec.json.encode(options))
    # A cluster's address is private, and does not change the result.
    values.pop("scheduler", None)
    seed = values.pop("seed", None)
    tables = tuple(_fingerprint(source) for source in inputs if isinstance(source, Table))
    return Origin(command, tables, values, seed, __version__)


def _fingerprint(table: Table) -> Data:
    """Return a table's name and size, with a checksum of its columns."""
    checksum = 0
    for column in table.columns:
        heading = f"{column.name} {column.kind} {column.cuts}{''.join(column.order)}".encode()
        if column.kind == "numeric":
            labels = column.spelled_numbers.tobytes()
        else:
            labels = "\0".join(column.spellings).encode()
        for part in (heading, labels, column.cells.tobytes()):
            checksum = zlib.crc32(part, checksum)
    return Data(table.name, table.rows, len(table.columns), f"{checksum:08x}")
