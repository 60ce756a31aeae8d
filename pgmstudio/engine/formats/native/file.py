"""Reading and writing a whole JSON file: its version, its kind, and the lines of its errors."""

import json
import re
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import TypeVar

import msgspec
from msgspec import Struct

from pgmstudio.engine.core.errors import FileError
from pgmstudio.engine.core.formatting import quoted
from pgmstudio.engine.core.text import decode
from pgmstudio.engine.formats.native.text import format_json, line_of, parse_path
from pgmstudio.engine.formats.opened import OpenedModel, errors_at_line
from pgmstudio.engine.model.base import Model

FORMAT = "pgmstudio"
#: Version 2 only added keys, so the same structs read a file of version 1.
VERSION = 2

#: For each kind of model, the module of this package that stores it. Such a module has the struct
#: ``Stored`` and the functions ``store(model)`` and ``restore(stored, errors_at)``. It is imported
#: on first use, so that opening a network does not load the engines of the other kinds.
STORAGE_MODULES = {
    "bayesian-network": "network",
    "markov-network": "network",
    "chain-graph": "network",
    "dynamic-network": "network",
    "influence-diagram": "network",
    "hidden-markov-model": "hmm",
    "sequence-classifier": "sequence_classifier",
    "state-space-model": "state_space",
    "connectivity": "connectivity",
    "relational-model": "relational",
    "biclusters": "studies",
    "promoter-model": "studies",
    "module-network": "studies",
    "linked-labels": "studies",
}

_TOO_DEEP = "the JSON is nested too deeply to be a model."

_Struct = TypeVar("_Struct", bound=Struct)


class _Header(Struct):
    format: str = ""
    version: int = 0
    kind: str = ""


def _storage_module(kind: str) -> ModuleType:
    return import_module(f"{__package__}.{STORAGE_MODULES[kind]}")


def write_json(model: Model) -> bytes:
    """Encode a model of any kind, draft or finished."""
    stored = _storage_module(model.kind).store(model)
    stored.origin = model.origin
    keys = msgspec.to_builtins(stored, builtin_types=[bytearray])
    return format_json({"format": FORMAT, "version": VERSION} | keys)


def read_json(raw: bytes) -> OpenedModel:
    """Read a model of any kind that this or an earlier format version saved."""
    text = decode(raw)

    def errors_at(*path: str | int) -> AbstractContextManager[None]:
        return errors_at_line(lambda: line_of(text, path) if path else None)

    storage = _storage_module(_read_kind(text))
    with errors_at():
        stored = _decode(text, storage.Stored)
        model = storage.restore(stored, errors_at)
    if stored.origin:
        model = replace(model, origin=stored.origin)
    return OpenedModel(model)


def _read_kind(text: str) -> str:
    """Return the kind of model, once the file is known to be one that this version can read."""
    header = _decode(text, _Header)
    if header.format != FORMAT or header.version < 1:
        raise FileError('this is not a PGM Studio model: it lacks "format" or "version".', 1)
    if header.version > VERSION:
        raise FileError(
            f"it was saved in format version {header.version} by a newer PGM Studio; this one "
            f"reads up to version {VERSION}. Update PGM Studio to open it."
        )
    if header.kind not in STORAGE_MODULES:
        cause = f"this PGM Studio does not know models of the kind {quoted(header.kind)}."
        raise FileError(cause, line_of(text, ["kind"]))
    return header.kind


def _decode(text: str, struct_type: type[_Struct]) -> _Struct:
    try:
        return msgspec.json.decode(text, type=struct_type)
    except RecursionError:
        raise FileError(_TOO_DEEP) from None
    except msgspec.DecodeError as error:
        raise _syntax_error(text) or _located_error(text, str(error)) from None


def _syntax_error(text: str) -> FileError | None:
    """Ask the standard parser, which says more clearly than msgspec what is wrong and where."""
    try:
        # Unlike int, float accepts any number of digits.
        json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        return FileError(f"the JSON is damaged: {error.msg.removesuffix(' at')}.", error.lineno)
    except RecursionError:
        return FileError(_TOO_DEEP)
    return None


def _located_error(text: str, message: str) -> FileError:
    """Turn a message of msgspec, which gives a byte offset or a path, into an error with a line."""
    if offset := re.search(r" \(byte (\d+)\)", message):
        line = text.encode()[: int(offset[1])].count(b"\n") + 1
        return FileError(message.replace(offset[0], "") + ".", line)
    cause, _, path_text = message.partition(" - at ")
    path = [*parse_path(path_text), *re.findall(r"unknown field `(.*)`", cause)]
    where = f" at {path_text.strip('`$.')}" if path_text else ""
    return FileError(f"{cause}{where}.".replace("`", '"'), line_of(text, path))
