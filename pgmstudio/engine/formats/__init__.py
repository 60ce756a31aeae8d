"""Model files. The extension chooses the format; any file may be gzipped."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pgmstudio.engine.core.errors import FileError
from pgmstudio.engine.core.files import PathLike, extension, naming, read_bytes, write_atomically
from pgmstudio.engine.core.wording import listing
from pgmstudio.engine.formats.bif_reader import read_bif
from pgmstudio.engine.formats.bif_writer import bif_losses, write_bif
from pgmstudio.engine.formats.json_format import read_json, write_json
from pgmstudio.engine.formats.limits import MAX_FILE_BYTES
from pgmstudio.engine.formats.opened import Opened
from pgmstudio.engine.model.network import BayesianNetwork


@dataclass(frozen=True)
class Format:
    title: str
    read: Callable[[bytes], Opened]
    write: Callable[[BayesianNetwork], bytes]
    #: The parts of a model that the format cannot hold.
    losses: Callable[[BayesianNetwork], list[str]]


FORMATS = {
    ".json": Format("PGM Studio model", read_json, write_json, lambda model: []),
    ".bif": Format("Bayesian Interchange Format", read_bif, write_bif, bif_losses),
}


def is_model_file(path: PathLike) -> bool:
    return extension(path) in FORMATS


def format_of(path: PathLike) -> Format:
    if not is_model_file(path):
        cause = f"a model file's name ends in {listing(FORMATS, last='or')}."
        raise FileError(cause, source=Path(path).name)
    return FORMATS[extension(path)]


def open_model(path: PathLike) -> Opened:
    with naming(path):
        return format_of(path).read(read_bytes(path, MAX_FILE_BYTES))


def save_model(model: BayesianNetwork, path: PathLike) -> list[str]:
    """Write the file atomically, and return what it could not hold."""
    chosen = format_of(path)
    write_atomically(path, [chosen.write(model)])
    return chosen.losses(model)
