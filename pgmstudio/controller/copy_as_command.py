"""The command line that repeats what is done in the window."""

import csv
import io
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pgmstudio.controller.editable import Editable
from pgmstudio.controller.tables import OpenTable, remembered_options
from pgmstudio.engine.core.files import plain_name
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.numbers import format_number
from pgmstudio.engine.core.options import Options, option_fields
from pgmstudio.engine.inference.options import QueryOptions
from pgmstudio.engine.model.evidence import Between, Do, Likelihood, Not, range_conditions
from pgmstudio.engine.model.network import Network, is_network
from pgmstudio.methods.files import table_files
from pgmstudio.methods.matched_input import matched_input
from pgmstudio.methods.method import Method

_OUTPUT_EXTENSIONS = {"model": ".json", "table": ".csv"}


@dataclass(frozen=True)
class Repeat:
    """A command line. As text, it is quoted for this system's shell."""

    words: tuple[str, ...]
    #: The files that it names, and that must be saved before it gives the same result.
    unsaved: tuple[str, ...]

    def __str__(self) -> str:
        if sys.platform == "win32":
            return subprocess.list2cmdline(self.words)
        return shlex.join(self.words)

    @property
    def notice(self) -> str:
        """What to tell the user once it is on the clipboard."""
        if self.unsaved:
            return f"Copied the command. Save {listing(self.unsaved)} before you run it."
        return "Copied the command."


def repeat_method(method: Method, options: Options, inputs: Mapping[str, Any]) -> Repeat:
    """Return the command that runs a method. ``inputs`` are open items or paths, by name."""
    optional = {other.name for other in method.others if not other.required}
    optional.discard(method.main_table)
    positional: list[str] = []
    flags: list[str] = []
    unsaved: list[str] = []
    for name in method.inputs:
        given = inputs.get(name)
        if given is None:
            continue
        sources = given if isinstance(given, list) else [given]
        files = [_file_name(source, unsaved) for source in sources]
        if name in optional:
            flags += [f"--{name}", *files]
        else:
            positional += files
        if name not in (*method.needs, method.main_table):
            flags += _read_option_flags(sources)
    if isinstance(table := inputs.get(method.main_table), OpenTable):
        flags += _table_flags(table)
    elif isinstance(table, Path):
        flags += _option_flags(remembered_options(table))
    if isinstance(matched := inputs.get(matched_input(method)), OpenTable):
        flags += _matching_flags(matched)
    if "model" in method.needs:
        flags += _encoding_flags(inputs["model"])
    if method.evidence:
        flags += _finding_flags(inputs["model"].model)
    flags += _option_flags(options)
    if method.output:
        flags += ["-o", f"{method.command}-result{_OUTPUT_EXTENSIONS[method.output]}"]
    return Repeat(("pgmstudio", method.command, *positional, *flags), tuple(unsaved))


def repeat_query(document: Editable, options: QueryOptions) -> Repeat:
    """Return the command that gives a network's posteriors under its entered findings."""
    assert is_network(document.model)
    unsaved: list[str] = []
    file = _file_name(document, unsaved)
    flags = [*_encoding_flags(document), *_finding_flags(document.model), *_option_flags(options)]
    return Repeat(("pgmstudio", "query", file, *flags), tuple(unsaved))


def _flag(flag: str, value: object) -> list[str]:
    text = format_number(value) if isinstance(value, float) else str(value)
    # On its own, such a value would be read as a flag.
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def _encoding_flags(document: Editable) -> list[str]:
    # A model that must be saved first is then in UTF-8.
    applies = document.encoding and _matches_file(document)
    return ["--model-encoding", document.encoding] if applies else []


def _option_flags(options: Options) -> Iterator[str]:
    changed = options.changed
    for field in option_fields(type(options)):
        if field.name not in changed:
            continue
        value = changed[field.name]
        if field.kind is bool:
            yield field.flag if value else f"--no-{field.flag.removeprefix('--')}"
        elif field.joiner:
            for group in value:
                yield from _flag(field.flag, field.joiner.join(group))
        else:
            yield from _flag(field.flag, value)


def _read_option_flags(sources: list[Editable | OpenTable | Path]) -> Iterator[str]:
    """Yield the options with which the window reads linked or further tables."""
    paths = table_files(source for source in sources if isinstance(source, Path))
    options = {path: remembered_options(path) for path in paths}
    for source in sources:
        if isinstance(source, OpenTable) and source.source:
            options[source.source] = source.options
    for path, chosen in options.items():
        for name, value in chosen.changed.items():
            yield from ("--read-option", str(path), f"{name}={value}")


def _table_flags(item: OpenTable) -> Iterator[str]:
    yield from _option_flags(item.options)
    for column in item.table.columns:
        if column.name in item.choices:
            if column.cuts and column.kind == "numeric":
                yield from _flag(
                    "--cuts", f"{column.name}={':'.join(map(format_number, column.cuts))}"
                )
            elif len(column.order) > 1:
                states = io.StringIO()
                csv.writer(states, delimiter=":", lineterminator="").writerow(column.order)
                yield from _flag("--ordinal", f"{column.name}={states.getvalue()}")
            else:
                yield from _flag("--role", f"{column.name}={column.kind}")


def _matching_flags(item: OpenTable) -> Iterator[str]:
    for column in item.table.columns:
        if column.variable is not None:
            yield from _flag("--column", f"{column.name}={column.variable}")
        for label, state in column.meanings.items():
            yield from _flag("--label", f"{column.name}={label}={state}")


def _finding_flags(model: Network) -> Iterator[str]:
    for name, finding in model.evidence.items():
        if isinstance(finding, Do):
            yield from _flag("--do", f"{name}={finding.state}")
        elif isinstance(finding, Not):
            for state in finding.states:
                yield from _flag("--evidence", f"{name}!={state}")
        elif isinstance(finding, Between):
            for sign, end in range_conditions(finding):
                yield from _flag("--evidence", f"{name}{sign}{end}")
        elif isinstance(finding, Likelihood):
            weights = [
                format_number(finding.weights[state]) for state in model.variable(name).states
            ]
            yield from _flag("--evidence", f"{name}~{':'.join(weights)}")
        else:
            yield from _flag("--evidence", f"{name}={finding}")


def _file_name(source: Editable | OpenTable | Path, unsaved: list[str]) -> str:
    """Return the file that stands for a source, and add it to ``unsaved`` if it is out of date."""
    if isinstance(source, Path):
        return str(source)
    if isinstance(source, OpenTable):
        if source.source is not None:
            return str(source.source)
        name = f"{plain_name(source.name)}.csv"
    else:
        if source.source is not None and _matches_file(source):
            return str(source.source)
        name = str(source.path or f"{plain_name(source.name)}.json")
    unsaved.append(Path(name).name)
    return name


def _matches_file(document: Editable) -> bool:
    """Return whether the file has the model, apart from what a command does not read from it."""
    model = document.model
    saved = document.on_disk
    if saved is not None and is_network(model) and is_network(saved):
        model = replace(
            model, evidence=saved.evidence, diagram=saved.diagram, inference=saved.inference
        )
    return model == saved
