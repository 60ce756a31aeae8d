"""How a method is declared.

One :class:`Method` gives the command, the dialog, the menu entry and the Python function. All of
them run its ``compute``, and the command and the window then show its ``describe``.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.guard import FileKind
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.options import Options, option_fields
from pgmstudio.engine.data.column_notes import notes_for_result
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.network import is_network
from pgmstudio.methods.provenance import with_origin
from pgmstudio.methods.results import Block, ModelBlock, Result, warning_blocks

ModelFamily = Literal["networks", "temporal", "all", "connectivity", "relational", "any"]


#: For each family of models, its name in messages and the test for it.
_FAMILIES: dict[ModelFamily, tuple[str, Callable[[Model], bool]]] = {
    "networks": ("a network", lambda model: is_network(model)),
    "temporal": ("a model of time", lambda model: model.is_temporal),
    "all": ("a network or a model of time", lambda model: is_network(model) or model.is_temporal),
    "relational": ("a relational model", lambda model: model.kind == "relational-model"),
    "connectivity": ("a network of channels", lambda model: model.kind == "connectivity"),
    "any": ("a model of any kind", lambda model: True),
}


@dataclass(frozen=True)
class OtherTable:
    """A further table: a positional argument if it is ``required``, and otherwise a flag."""

    name: str
    #: Completes "a table of".
    holds: str
    required: bool = False
    #: Several files, which the method gets as paths.
    many: bool = False
    #: It is a second model instead.
    is_model: bool = False
    #: It is the command's main table, though it may be left out: the last positional argument,
    #: which the flags for reading a table apply to.
    is_main: bool = False

    @property
    def description(self) -> str:
        """What it is, for help texts."""
        return "another model" if self.is_model else f"a table of {self.holds}"


@dataclass(frozen=True)
class Argument:
    """An input that is no model, table or option, such as a list of names or a file to write.

    The command and the Python function take arguments. A dialog does not ask for them.
    """

    name: str
    #: Without flags it is positional.
    flags: tuple[str, ...]
    #: Its placeholder and its text in the command's help.
    metavar: str
    help: str
    _: KW_ONLY
    #: Its text in the Python function's docstring, if ``help`` does not suit.
    python_help: str = ""
    #: ``str``, ``int``, ``Path``, or ``bool`` for a switch.
    kind: type = str
    default: Any = None
    required: bool = False
    #: The flag may be repeated, which gives a list.
    repeats: bool = False
    #: One flag takes several values, which gives a list.
    several: bool = False
    #: At most one of a method's exclusive flags may be given.
    exclusive: bool = False
    #: It names a file of this kind to write, which the command checks before its work.
    writes: FileKind | None = None
    #: Turns what was typed into the value. It takes that, and then by name any of the inputs.
    parse: Callable[..., Any] | None = None


@dataclass(frozen=True, kw_only=True)
class CommandLine:
    """What is particular to a method's command."""

    #: Refuses arguments that do not go together, before any file is read. It takes them by name.
    check: Callable[..., None] | None = None
    #: Makes a network of a model that is none. The findings that it enters count unasked.
    to_network: Callable[[Model], Model] | None = None
    #: It refuses a model that is no network by naming the command that suits that model.
    redirects: bool = False
    #: Its help lists the flags for findings before its arguments.
    evidence_first: bool = False


@dataclass(frozen=True)
class MenuEntry:
    """Where the window offers a method. It is enabled while all that the method needs is open."""

    #: The titles that lead to it, such as ``Learn › Models of time``. A new submenu is made.
    menu: str = "Analyse"
    #: A group that the menu's file does not place comes at the end of the menu.
    group: str = ""
    _: KW_ONLY
    #: Its place in the group. Those without one follow, in the order of the catalogue.
    position: int | None = None
    keys: str = ""
    #: The name of a Material Design icon.
    symbol: str = ""
    #: The name of the window's action, if another action has the command's name.
    name: str = ""


@dataclass(frozen=True)
class PythonFunction:
    """How a method appears in Python.

    By default the function is named after the command. It takes the inputs and the arguments by
    position, takes the options and ``monitor`` by keyword, and returns what ``compute`` does.
    """

    #: In ``pgm``, or with ``analysis.`` before it in ``pgm.analysis``.
    name: str = ""
    #: For the docstring: what it returns.
    returns: str = ""
    _: KW_ONLY
    #: The parameters that may be given by position, in order, if not the usual ones.
    positional: tuple[str, ...] = ()
    #: Options and arguments that lose their default.
    required: tuple[str, ...] = ()
    #: Inputs that gain the default ``None``.
    optional: tuple[str, ...] = ()
    #: Options, arguments or ``monitor``, where they would have no effect on what it returns.
    without: tuple[str, ...] = ()
    #: The parameter's name for an input, where that differs.
    renamed: Mapping[str, str] = field(default_factory=dict)
    #: For an input that may be given in other forms, the function that converts them. Its
    #: docstring describes the parameter.
    converters: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    #: The models that it takes, if more than the command does.
    models: ModelFamily | None = None
    #: Gives the notes of the answer that are issued as warnings.
    warns: Callable[[Any], Any] | None = None
    #: Gives the part of the answer that is returned.
    picks: Callable[[Any], Any] | None = None


def notes_of(answer: Any) -> Any:
    """Return an answer's ``notes``: the usual choice for :attr:`PythonFunction.warns`."""
    return answer.notes


@dataclass(frozen=True)
class Method:
    """The one declaration of a method.

    Assign it to a name at the top level of any module in this package, with ``command`` and
    ``summary`` as string literals. The catalogue finds it there.
    """

    command: str
    title: str
    #: The button that starts it.
    verb: str
    summary: str
    needs: tuple[Literal["model", "table"], ...]
    options: type[Options]
    #: Takes ``needs``, each of ``others`` or ``None``, the options and the monitor, and then by
    #: name any of the ``arguments``. Returns the engine's answer, or else a :class:`Result`.
    #: A command also offers ``as_json``, which says whether the summary will be printed.
    compute: Callable[..., Any]
    #: What ``-o`` writes.
    output: Literal["model", "table"] | None = None
    _: KW_ONLY
    #: Takes the answer, and then by name any of the inputs, the arguments, ``options`` and
    #: ``monitor``. It is needed unless ``compute`` returns a :class:`Result`.
    describe: Callable[..., Result] | None = None

    #: The models that it takes. Dynamic networks are both networks and temporal.
    models: ModelFamily = "networks"
    others: tuple[OtherTable, ...] = ()
    arguments: tuple[Argument, ...] = ()
    #: It works under the model's findings, so its command and its function take them.
    evidence: bool = False
    #: It learns, though it is given no table.
    learns: bool = False
    #: False if it says itself how its model was learned.
    records_origin: bool = True
    #: It can be stopped early and still give a result.
    can_stop: bool = False

    #: The extensions that ``-o`` takes, if not those of all model files.
    writes: tuple[str, ...] = ()
    #: Its model is a new version of the one that it is given, and may replace that file.
    updates: bool = False
    #: The flag that writes a table which comes beside the model.
    side_table: str = ""
    #: Its report, and not its model, is what the user should see first.
    guided: bool = False
    #: Its model's own tab shows all that the report says.
    self_describing: bool = False

    command_line: CommandLine = field(default_factory=CommandLine)
    #: ``None`` if the window does the same in another way, such as a panel.
    menu: MenuEntry | None = field(default_factory=MenuEntry)
    #: ``None`` if Python does the same in another way, such as ``pgm.compile``.
    python: PythonFunction | None = field(default_factory=PythonFunction)

    @property
    def inputs(self) -> list[str]:
        """The names of the models and tables that it takes, in the order of ``compute``."""
        return [*self.needs, *(other.name for other in self.others)]

    @property
    def main_table(self) -> str:
        """The input that the command calls TABLE, or "" if there is none."""
        if "table" in self.needs:
            return "table"
        return next((other.name for other in self.others if other.is_main), "")

    @property
    def model_description(self) -> str:
        """The models that it takes, in words such as "a model of time"."""
        return _FAMILIES[self.models][0]

    @property
    def has_choices(self) -> bool:
        """Whether there is anything to choose besides one model."""
        return self.inputs != ["model"] or bool(option_fields(self.options))

    def takes(self, model: Model) -> bool:
        """Return whether it works on this kind of model."""
        _, test = _FAMILIES[self.models]
        return test(model)

    def answer(self, inputs: Mapping[str, Any], options: Options, monitor: Monitor) -> Any:
        """Return what ``compute`` does, with its origin recorded in a model that was learned.

        ``inputs`` has the models, the tables and the arguments by name.
        """
        model = inputs.get("model")
        if isinstance(model, Model) and not self.takes(model):
            needed = self.model_description
            raise StudioError(f"{self.command} needs {needed}, not a {model.title}.")
        sources = [inputs.get(name) for name in self.inputs]
        answer = call_by_name(self.compute, [*sources, options, monitor], self._filled(inputs))
        if self.records_origin and (self.learns or "table" in self.needs):
            return self._with_origin(answer, sources, options)
        return answer

    def call(self, inputs: Mapping[str, Any], options: Options, monitor: Monitor) -> Result:
        """Return the :meth:`answer` as blocks to show, with what was assumed about the cells."""
        answer = self.answer(inputs, options, monitor)
        if self.describe is not None:
            available = {**self._filled(inputs), "options": options, "monitor": monitor}
            answer = call_by_name(self.describe, [answer], available)
        if not isinstance(answer, Result):
            raise TypeError(f"The method {self.command} needs a describe that returns a Result.")
        notes = warning_blocks(notes_for_result(inputs.values()))
        return replace(answer, blocks=[*answer.blocks, *notes])

    def _filled(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Return the inputs with a default for each that is not given."""
        defaults = {argument.name: argument.default for argument in self.arguments}
        return {**dict.fromkeys(self.inputs), **defaults, **inputs}

    def _with_origin(self, answer: Any, sources: list[Any], options: Options) -> Any:
        if isinstance(answer, Result):
            blocks: list[Block] = []
            for block in answer.blocks:
                if isinstance(block, ModelBlock):
                    block = with_origin(block, self.command, sources, options)
                blocks.append(block)
            return replace(answer, blocks=blocks)
        if self.output == "model":
            return with_origin(answer, self.command, sources, options)
        return answer


def call_by_name(
    function: Callable[..., Any], leading: list[Any], available: Mapping[str, Any]
) -> Any:
    """Call a function with ``leading``, and those of ``available`` that its other parameters name.

    This lets each function of a declaration ask for just what it uses.
    """
    names = list(inspect.signature(function).parameters)[len(leading) :]
    return function(*leading, **{name: available[name] for name in names if name in available})
