"""JSON laid out for reading and for diffs, and the line that a path in it points to."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from pgmstudio.engine.core.arrays import Floats

_NUMBERS_AT_ONCE = 20_000
_DECODER = json.JSONDecoder()
_SEPARATORS = re.compile(r"[\s,:]*")
_PATH_STEP = re.compile(r"\.(\w+)|\[(\d+)\]")

#: The keys and list positions that lead from the root to a value.
JsonPath = Sequence[str | int]


def format_json(value: object) -> bytes:
    """Encode a value with one line for each list of plain values, such as a row of a table."""
    return b"".join(_chunks(value, b"\n")) + b"\n"


def _chunks(value: object, newline: bytes) -> Iterator[bytes]:
    """``newline`` is a line break and the indentation of the line on which the value begins."""
    inner_newline = newline + b"  "
    if isinstance(value, dict) and value:
        for position, (key, item) in enumerate(value.items()):
            opening = b"," if position else b"{"
            yield opening + inner_newline + msgspec.json.encode(key) + b": "
            yield from _chunks(item, inner_newline)
        yield newline + b"}"
    elif isinstance(value, list) and value and isinstance(value[0], bytearray):
        for position, rows in enumerate(value):
            opening = b"," if position else b"["
            yield opening + inner_newline + rows.replace(b"\n", inner_newline)
        yield newline + b"]"
    elif isinstance(value, list | tuple) and value and isinstance(value[0], dict | list | tuple):
        for position, item in enumerate(value):
            opening = b"," if position else b"["
            yield opening + inner_newline
            yield from _chunks(item, inner_newline)
        yield newline + b"]"
    else:
        yield msgspec.json.format(msgspec.json.encode(value), indent=0)


def encode_rows(rows: Floats) -> Any:
    """Return a table as pieces of JSON, which :func:`format_json` writes as one list of rows.

    Each piece takes a few milliseconds, so the window can paint while a large table is saved. The
    pieces are of type ``bytearray``, which nothing else in a stored model is.
    """
    pieces = []
    step = max(1, _NUMBERS_AT_ONCE // rows.shape[1])
    for start in range(0, len(rows), step):
        text = msgspec.json.encode(rows[start : start + step].tolist())[1:-1]
        pieces.append(bytearray(text.replace(b",", b", ").replace(b"], [", b"],\n[")))
    return pieces


def parse_path(path: str) -> JsonPath:
    """Return the steps of a path such as ``$.variables[3].states``, up to any unnamed key."""
    named_part = path.partition("[...]")[0]
    return [key or int(index) for key, index in _PATH_STEP.findall(named_part)]


def line_of(text: str, path: JsonPath) -> int:
    """Return the line of the value at ``path`` in valid JSON, or of the last part that exists."""
    offset = _skip_separators(text, 0)
    for step in path:
        child_offset = _find_child(text, offset, step)
        if child_offset is None:
            break
        offset = child_offset
    return text.count("\n", 0, offset) + 1


def _skip_separators(text: str, offset: int) -> int:
    separators = _SEPARATORS.match(text, offset)
    return separators.end() if separators else offset


def _find_child(text: str, offset: int, step: str | int) -> int | None:
    """Return the offset of the value with this key or position, within the value at ``offset``."""
    if text[offset] not in "[{":
        return None
    is_object = text[offset] == "{"
    offset = _skip_separators(text, offset + 1)
    index = 0
    while text[offset] not in "]}":
        key: object = index
        if is_object:
            key, key_end = _DECODER.raw_decode(text, offset)
            offset = _skip_separators(text, key_end)
        if key == step:
            return offset
        _, value_end = _DECODER.raw_decode(text, offset)
        offset = _skip_separators(text, value_end)
        index += 1
    return None
