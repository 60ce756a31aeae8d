"""Model files. The extension chooses the format; any file may be gzipped."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pgmstudio.engine.core.errors import FileError, StudioError, TooLargeError
from pgmstudio.engine.core.files import PathLike, extension, naming, read_bytes, write_atomically
from pgmstudio.engine.core.wording import listing, size_in_bytes
from pgmstudio.engine.formats import uai
from pgmstudio.engine.formats.bif_reader import read_bif
from pgmstudio.engine.formats.bif_writer import write_bif
from pgmstudio.engine.formats.exports import exports_of
from pgmstudio.engine.formats.json_format import read_json, write_json
from pgmstudio.engine.formats.limits import MAX_FILE_BYTES
from pgmstudio.engine.formats.losses import beside_the_tables
from pgmstudio.engine.formats.opened import Opened
from pgmstudio.engine.model.evidence import Evidence
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.standalone import Model


@dataclass(frozen=True)
class Format:
    title: str
    read: Callable[[bytes], Opened]
    write: Callable[[Network], bytes]
    #: The parts of a model that the format cannot hold.
    losses: Callable[[Network], list[str]]


FORMATS = {
    ".json": Format("PGM Studio model", read_json, write_json, lambda model: []),
    ".bif": Format("Bayesian Interchange Format", read_bif, write_bif, beside_the_tables),
    ".uai": Format("UAI competition format", uai.read_uai, uai.write_uai, uai.uai_losses),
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


def losses_of(model: Model, path: PathLike) -> list[str]:
    """What the file could not hold; or an error, if it could hold too little to be of use."""
    chosen = format_of(path)
    if extension(path) == ".json":
        return []
    if not isinstance(model, Network) or model.transitions:
        raise StudioError(f"Only a JSON file can hold a {model.title}.")
    return chosen.losses(model)


def save_model(model: Model, path: PathLike) -> list[str]:
    """Write the file atomically, and return what it could not hold."""
    if export := exports_of(model).get(extension(path)):
        write_atomically(path, [export.write(model)])
        return []
    losses = losses_of(model, path)
    content = format_of(path).write(model) if isinstance(model, Network) else write_json(model)
    if len(content) > MAX_FILE_BYTES:
        limit = size_in_bytes(MAX_FILE_BYTES)
        raise TooLargeError(
            f"The file would be over the limit of {limit}, and could not be opened."
        )
    write_atomically(path, [content])
    return losses


def is_evidence_file(path: PathLike) -> bool:
    return extension(path) == ".evid"


def open_evidence(path: PathLike, model: Network) -> Evidence:
    """A UAI evidence file. Its numbers count the model's variables and states from 0."""
    with naming(path):
        return uai.read_uai_evidence(read_bytes(path, MAX_FILE_BYTES), model)


def save_evidence(model: Network, evidence: Evidence, path: PathLike) -> None:
    write_atomically(path, [uai.write_uai_evidence(model, evidence)])
