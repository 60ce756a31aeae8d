"""The flags of a command, made from its method's declaration."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any, TypeVar

from pgmstudio.cli import evidence
from pgmstudio.engine import formats
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.options import OptionField, Options, option_fields
from pgmstudio.engine.data.export import TABLE_FORMATS
from pgmstudio.engine.data.options import ImportOptions
from pgmstudio.engine.data.table import KINDS
from pgmstudio.methods.matched_input import matched_input
from pgmstudio.methods.method import Argument, Method, OtherTable

_Options = TypeVar("_Options", bound=Options)
_SHORT_FLAGS = {"rows": ["-n"]}
_PLACEHOLDERS = {int: "N", float: "X", str: "TEXT"}
_TABLE_NAMES = listing(TABLE_FORMATS, last="or")
_OUTPUT_HELP = {
    "model": "save the model here",
    "table": f"write the table here ({_TABLE_NAMES}) instead of as CSV to stdout",
}


def add_method(parser: ArgumentParser, method: Method) -> None:
    """Give a command's parser all of its arguments and flags."""
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    if "model" in method.needs:
        extensions = listing(formats.FORMATS, 20, last="or")
        parser.add_argument("model", metavar="MODEL", type=Path, help=f"a {extensions} file")
    if method.main_table:
        _add_table(parser, "table" in method.needs)
    if matched_input(method):
        _add_matching(parser)
    for other in method.others:
        if not other.is_main:
            _add_other(parser, other)
    _add_reading_flags(parser, method)
    has_own_do = any("--do" in argument.flags for argument in method.arguments)
    if method.evidence and method.command_line.evidence_first:
        evidence.add_flags(parser, has_own_do)
    _add_arguments(parser, method.arguments)
    if method.evidence and not method.command_line.evidence_first:
        evidence.add_flags(parser, has_own_do)
    _add_outputs(parser, method)
    _add_options(parser, method.options, "method")
    if hasattr(method.options, "start"):
        text = "start from this model's arcs"
        parser.add_argument("--start-from", type=Path, metavar="MODEL", help=text)


def chosen_options(parsed: Namespace, options: type[_Options]) -> _Options:
    """Return the options that the flags set, checked, with defaults for the rest."""
    values = {field.name: getattr(parsed, field.name) for field in option_fields(options)}
    return options.checked(**{name: value for name, value in values.items() if value is not None})


def typed_arguments(parsed: Namespace, method: Method) -> dict[str, Any]:
    """Return a method's arguments by name, as they were typed or else their defaults."""
    values = {}
    for argument in method.arguments:
        value = getattr(parsed, argument.name)
        values[argument.name] = argument.default if value is None else value
    return values


def _add_table(parser: ArgumentParser, is_required: bool) -> None:
    count: Any = None if is_required else "?"
    text = "a CSV, Excel or Parquet file"
    parser.add_argument("table", metavar="TABLE", type=Path, nargs=count, help=text)
    _add_options(parser, ImportOptions, "reading the table")
    group = parser.add_argument_group("columns (each may be repeated)")

    def add(flag: str, dest: str, metavar: str, text: str) -> None:
        group.add_argument(flag, dest=dest, action="append", default=[], metavar=metavar, help=text)

    add("--role", "role", "COLUMN=ROLE", f"one of {listing(KINDS, last='or')}")
    add("--ordinal", "ordinal", "COLUMN=A:B:...", "a column's states, from least to most")
    add("--cuts", "cuts", "COLUMN=X:Y:...", "bin a numeric column at these numbers")


def _add_matching(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("matching the table to the model (each may be repeated)")
    for flag, dest, metavar, text in (
        # Some methods have an option of their own that is called column.
        ("--column", "matches", "COLUMN=VARIABLE", "the model variable that a column stands for"),
        ("--label", "labels", "COLUMN=LABEL=STATE", "the state that a label stands for"),
    ):
        group.add_argument(flag, dest=dest, action="append", default=[], metavar=metavar, help=text)


def _add_other(parser: ArgumentParser, other: OtherTable) -> None:
    if other.required:
        flag = other.name
        metavar = other.name.upper()
    else:
        flag = f"--{other.name}"
        metavar = "MODEL" if other.is_model else "TABLE"
    count: Any = "+" if other.many else None
    parser.add_argument(flag, type=Path, nargs=count, metavar=metavar, help=other.description)


def _add_reading_flags(parser: ArgumentParser, method: Method) -> None:
    """Add the flags that say how to read the models, and the tables besides the main one."""
    if "model" in method.needs or hasattr(method.options, "start"):
        # Beside a table, --encoding is the table's.
        flags = ["--model-encoding"] if method.main_table else ["--model-encoding", "--encoding"]
        text = "the encoding of the model's file, such as cp1252; by default it is detected"
        parser.add_argument(*flags, default="", metavar="NAME", help=text)
    if any(not other.is_model and not other.is_main for other in method.others):
        parser.add_argument(
            "--read-option",
            dest="read_options",
            nargs=2,
            action="append",
            default=[],
            metavar=("FILE", "OPTION=VALUE"),
            help="how to read a linked or a further table, such as decimal=comma; may be repeated",
        )


def _add_arguments(parser: ArgumentParser, arguments: tuple[Argument, ...]) -> None:
    # argparse cannot print the usage of an empty group.
    has_exclusive = any(argument.exclusive for argument in arguments)
    exclusive = parser.add_mutually_exclusive_group() if has_exclusive else parser
    for argument in arguments:
        container = exclusive if argument.exclusive else parser
        settings = _argparse_settings(argument)
        if argument.flags:
            container.add_argument(
                *argument.flags, dest=argument.name, required=argument.required, **settings
            )
        else:
            if not argument.required:
                settings["nargs"] = "*" if argument.several else "?"
            container.add_argument(argument.name, **settings)


def _argparse_settings(argument: Argument) -> dict[str, Any]:
    settings: dict[str, Any] = {"help": argument.help.replace("%", "%%")}
    if argument.kind is bool:
        return settings | {"action": "store_true"}
    settings |= {"type": argument.kind, "metavar": argument.metavar}
    if argument.several:
        settings["nargs"] = "+"
    if argument.repeats:
        settings["action"] = "extend" if argument.several else "append"
    return settings


def _add_outputs(parser: ArgumentParser, method: Method) -> None:
    if method.side_table:
        text = f"write the {method.side_table} here ({_TABLE_NAMES})"
        flag = f"--{method.side_table}"
        parser.add_argument(flag, dest="side", type=Path, metavar="FILE", help=text)
    if method.output:
        text = _OUTPUT_HELP[method.output]
        if method.writes:
            text += f" ({listing(method.writes, last='or')})"
        # What is learned from a table alone is printed too, so it need not be saved.
        is_printed = method.needs == ("table",) or method.self_describing
        required = method.output == "model" and not is_printed
        parser.add_argument(
            "-o", "--output", type=Path, metavar="FILE", required=required, help=text
        )


def _add_options(parser: ArgumentParser, options: type[Options], title: str) -> None:
    group = parser.add_argument_group(title)
    for field in option_fields(options):
        flags = [*_SHORT_FLAGS.get(field.name, []), field.flag]
        text = field.description.replace("%", "%%")
        if field.joiner:
            metavar = f"A{field.joiner}B"
            text += " May be repeated."
            group.add_argument(*flags, action="append", metavar=metavar, help=text)
        elif field.kind is bool:
            group.add_argument(*flags, action=BooleanOptionalAction, help=text)
        else:
            if field.default != "":
                text += f" Default: {field.automatic or field.default}"
            group.add_argument(*flags, metavar=_placeholder(field), help=text)


def _placeholder(field: OptionField) -> str:
    if field.choices:
        return "{" + ",".join(field.choices) + "}"
    return _PLACEHOLDERS[field.kind]
