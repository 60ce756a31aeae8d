"""Every method, by its command.

Nothing is registered by hand. The catalogue reads the source of the modules in this package for
assignments of a ``Method(...)``, and imports a module only when one of its methods is asked for.
So a command loads only what it uses, and the list of commands loads no engine at all.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pgmstudio import methods

if TYPE_CHECKING:
    from pgmstudio.methods.method import Method

#: The order in which the commands are listed. One that is not named here comes last.
_ORDER = """
    info convert compare data query learn refit suggest-arcs fit sample predict impute surprise
    evaluate validate template moralise triangulate to-bayesian decomposable classify features
    cluster recommend hmm state-space learn-dynamic classify-sequences track unroll network edges
    schema learn-relational ground bicluster motifs modules collective structure imap information
    strengths distance why sensitivity diagnose decide adjust effect counterfactual case suggest
    independent report
""".split()

_DECLARATION = re.compile(r"^\w+ = Method\(", re.MULTILINE)


class _Entry(NamedTuple):
    """What is known of a method before its module is imported."""

    command: str
    summary: str
    module: str
    variable: str


class Catalogue(Mapping[str, "Method"]):
    """The methods by command. Looking one up imports its module; listing them imports none."""

    @cached_property
    def _entries(self) -> dict[str, _Entry]:
        entries: dict[str, _Entry] = {}
        for folder in methods.__path__:
            for path in sorted(Path(folder).glob("[!.]*.py")):
                for entry in _declared_in(path):
                    if entry.command in entries:
                        raise ValueError(f"The command {entry.command} is declared twice.")
                    entries[entry.command] = entry
        ordered = {command: entries[command] for command in _ORDER if command in entries}
        return ordered | entries

    @property
    def summaries(self) -> dict[str, str]:
        """The summary of each method, by command."""
        return {command: entry.summary for command, entry in self._entries.items()}

    def __getitem__(self, command: str) -> "Method":
        entry = self._entries[command]
        method: Method = getattr(import_module(entry.module), entry.variable)
        return method

    def __contains__(self, command: object) -> bool:
        return command in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def _declared_in(path: Path) -> Iterator[_Entry]:
    source = path.read_text(encoding="utf-8")
    first = _DECLARATION.search(source)
    if first is None:
        return
    # Declarations end their files, and parsing only them takes a fraction of the time.
    for statement in ast.parse(source[first.start() :]).body:
        match statement:
            case ast.Assign([ast.Name(variable)], ast.Call(ast.Name("Method")) as call):
                module = f"{methods.__name__}.{path.stem}"
                command = _literal(call, "command", 0, f"{module}.{variable}")
                summary = _literal(call, "summary", 3, f"{module}.{variable}")
                yield _Entry(command, summary, module, variable)


def _literal(call: ast.Call, name: str, position: int, owner: str) -> str:
    """Return the text that a call passes for a parameter, by position or by name."""
    if position < len(call.args):
        node: ast.expr | None = call.args[position]
    else:
        node = {keyword.arg: keyword.value for keyword in call.keywords}.get(name)
    if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        raise TypeError(f"The {name} of {owner} must be a string literal.")
    return node.value


METHODS = Catalogue()
