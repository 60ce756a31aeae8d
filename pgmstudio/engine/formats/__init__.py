"""Opening and saving model files. The extension chooses the format; any file may be gzipped."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pgmstudio.engine.core.errors import FileError, StudioError, TooLargeError
from pgmstudio.engine.core.files import (
    PathLike,
    errors_in_file,
    extension,
    read_bytes,
    write_atomically,
)
from pgmstudio.engine.core.formatting import listing, size_in_bytes
from pgmstudio.engine.core.text import decode
from pgmstudio.engine.formats import (
    bif_reader,
    bif_writer,
    dagitty,
    dsc,
    genie_reader,
    genie_writer,
    hugin_reader,
    hugin_writer,
    netica_reader,
    netica_writer,
    uai,
    xmlbif,
)
from pgmstudio.engine.formats.common.xml_reader import declared_encoding
from pgmstudio.engine.formats.limits import MAX_BLANK_ENTRIES, MAX_FILE_BYTES
from pgmstudio.engine.formats.native.file import read_json, write_json
from pgmstudio.engine.formats.opened import OpenedModel
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.cpds import TreeCPD
from pgmstudio.engine.model.evidence import Evidence
from pgmstudio.engine.model.network import KINDS, Network, as_network

_NO_FLAT_CLASSES = (
    "An .oobn file holds classes, which a flat network would destroy. Save as .net or JSON."
)


@dataclass(frozen=True)
class Format:
    """A file format of models."""

    title: str
    parse: Callable[[str], OpenedModel]
    write: Callable[[Network], bytes]
    #: Lists the parts of a model that the format cannot hold.
    losses: Callable[[Network], list[str]]
    #: Reading keeps all that such a file holds, so saving over it needs no check.
    is_read_whole: bool = False
    holds_dynamic_networks: bool = False
    holds_tables: bool = True
    #: If not, ``write`` refuses every model.
    is_writable: bool = True

    def read(self, raw: bytes, encoding: str = "") -> OpenedModel:
        """Read a file's bytes. By default the encoding is what XML declares, or is detected."""
        notes: list[str] = []
        opened = self.parse(decode(raw, encoding or declared_encoding(raw), notes))
        return replace(opened, notes=(*notes, *opened.notes))


def _refuse_oobn(model: Network) -> bytes:
    raise StudioError(_NO_FLAT_CLASSES)


_NATIVE = Format(
    "PGM Studio model",
    lambda text: read_json(text.encode("utf-8-sig")),
    write_json,
    lambda model: [],
    is_read_whole=True,
    holds_dynamic_networks=True,
)
_BIF = Format(
    "Bayesian Interchange Format",
    bif_reader.read,
    bif_writer.write,
    bif_writer.losses,
    is_read_whole=True,
)
_UAI = Format("UAI competition format", uai.read, uai.write, uai.losses, is_read_whole=True)
_XMLBIF = Format("XMLBIF", xmlbif.read, xmlbif.write, xmlbif.losses)
_HUGIN = Format("Hugin", hugin_reader.read, hugin_writer.write, hugin_writer.losses)
_HUGIN_CLASSES = Format(
    "Hugin classes", hugin_reader.read, _refuse_oobn, hugin_writer.losses, is_writable=False
)
_GENIE = Format(
    "GeNIe", genie_reader.read, genie_writer.write, genie_writer.losses, holds_dynamic_networks=True
)
_NETICA = Format("Netica", netica_reader.read, netica_writer.write, netica_writer.losses)
_DSC = Format("Microsoft DSC", dsc.read, dsc.write, dsc.losses)
_DAGITTY = Format("DAGitty", dagitty.read, dagitty.write, dagitty.losses, holds_tables=False)

#: The format for each extension.
FORMATS = {
    ".json": _NATIVE,
    ".bif": _BIF,
    ".uai": _UAI,
    ".xmlbif": _XMLBIF,
    ".bifxml": _XMLBIF,
    ".xml": _XMLBIF,
    ".net": _HUGIN,
    ".oobn": _HUGIN_CLASSES,
    ".xdsl": _GENIE,
    ".dne": _NETICA,
    ".dnet": _NETICA,
    ".dsc": _DSC,
    ".dagitty": _DAGITTY,
    ".dag": _DAGITTY,
}


def is_model_file(path: PathLike) -> bool:
    """Whether the name ends in the extension of a model format, with or without ``.gz``."""
    return extension(path) in FORMATS


def format_of(path: PathLike) -> Format:
    """Return the format that the extension stands for, or refuse the name."""
    if not is_model_file(path):
        cause = f"a model file's name ends in {listing(FORMATS, 20, last='or')}."
        raise FileError(cause, source=Path(path).name)
    return FORMATS[extension(path)]


def open_model(path: PathLike, encoding: str = "") -> OpenedModel:
    """Read a model file. An error names the file, and the line where there is one.

    An empty ``encoding`` is detected, and a code page is then named in the notes.
    """
    with errors_in_file(path):
        return format_of(path).read(read_bytes(path, MAX_FILE_BYTES), encoding)


@dataclass(frozen=True)
class PreparedFile:
    """A file that is ready to be written, so that the user can be told of its losses first."""

    path: PathLike
    content: bytes
    #: The parts of the model that the file does not hold.
    losses: list[str]

    def write(self) -> None:
        """Write the whole file, or leave the one that is there as it was."""
        write_atomically(self.path, [self.content])


def prepare(model: Model, path: PathLike, old_xmlbif: bool = False) -> PreparedFile:
    """Encode a model in the format or export that the extension stands for, without writing it.

    ``old_xmlbif`` chooses XMLBIF 0.2 in place of 0.3.
    """
    if not is_model_file(path):
        # Imported late, because saving a model should not wait for the code that draws.
        from pgmstudio.engine.formats.exports import exports_of

        if export := exports_of(model).get(extension(path)):
            return PreparedFile(path, export.write(model), [])
    file_format = format_of(path)
    if old_xmlbif and file_format is not _XMLBIF:
        raise StudioError("The name of an XMLBIF file ends in .xml, .xmlbif or .bifxml.")
    if file_format is _NATIVE:
        content = write_json(model)
        losses = []
    else:
        network = _as_network_for(file_format, model)
        content = xmlbif.write(network, is_old=True) if old_xmlbif else file_format.write(network)
        losses = file_format.losses(network)
    if len(content) > MAX_FILE_BYTES:
        limit = size_in_bytes(MAX_FILE_BYTES)
        raise TooLargeError(
            f"The file would be over the limit of {limit}, and could not be opened."
        )
    return PreparedFile(path, content, losses)


def _as_network_for(file_format: Format, model: Model) -> Network:
    """Other tools' formats hold only networks, and most of them none with temporal arcs."""
    if model.kind not in KINDS:
        raise StudioError(f"Only a JSON file can hold a {model.title}.")
    if model.is_temporal and not file_format.holds_dynamic_networks:
        raise StudioError(f"Only a JSON or XDSL file can hold a {model.title}.")
    network = as_network(model)
    if file_format.holds_tables and network.is_bare:
        _refuse_wide_families(network)
    return network


def _refuse_wide_families(model: Network) -> None:
    for name, node in model.nodes.items():
        if isinstance(node.cpd, TreeCPD) and math.prod(node.cpd.shape) > MAX_BLANK_ENTRIES:
            raise StudioError(
                f"This is a bare graph, and the format would need a full table for {name} and its "
                f"{len(node.parents):,} parents. Save it as .json or .dagitty."
            )


def lost_by_overwriting(path: PathLike) -> list[str]:
    """List what the file at this path holds that opening it and saving it again would lose.

    A file that no model is ever saved over is refused.
    """
    if is_model_file(path) and not format_of(path).is_writable:
        raise StudioError(_NO_FLAT_CLASSES)
    if not is_model_file(path) or format_of(path).is_read_whole or not Path(path).is_file():
        return []
    try:
        opened = open_model(path)
    except FileError:
        is_empty = Path(path).stat().st_size == 0
        return [] if is_empty else ["something that cannot be read as a model"]
    return [*opened.losses, *format_of(path).losses(as_network(opened.model))]


def save_model(model: Model, path: PathLike) -> None:
    """Write a model, with no warning of losses and no check of the file that is there."""
    prepare(model, path).write()


def is_evidence_file(path: PathLike) -> bool:
    """Whether the name is that of a UAI evidence file."""
    return extension(path) == ".evid"


def open_evidence(path: PathLike, model: Network) -> Evidence:
    """Read a UAI evidence file, whose numbers count the model's variables and states from 0."""
    with errors_in_file(path):
        return uai.read_evidence(decode(read_bytes(path, MAX_FILE_BYTES)), model)


def save_evidence(model: Network, evidence: Evidence, path: PathLike) -> None:
    """Write a UAI evidence file, which holds only observed states."""
    write_atomically(path, [uai.write_evidence(model, evidence)])
