"""Running a method on what is open, and opening what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from pgmstudio.controller import tables
from pgmstudio.controller.auto_layout import with_layout
from pgmstudio.controller.copy_as_command import Repeat, repeat_method
from pgmstudio.controller.document import document_for
from pgmstudio.controller.editable import Editable
from pgmstudio.controller.tables import OpenTable
from pgmstudio.engine.core.files import plain_name
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.options import Options
from pgmstudio.engine.layout.placement import complete_layout
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.edits import set_causal_role
from pgmstudio.engine.model.edits.refitting import with_refitted_nodes
from pgmstudio.engine.model.network import is_network
from pgmstudio.methods.method import Method
from pgmstudio.methods.results import (
    Block,
    DataBlock,
    GraphBlock,
    ModelBlock,
    NoteBlock,
    Result,
    TableBlock,
)


@dataclass(eq=False)
class OpenResult:
    """A report in a tab of its own. It has no file."""

    result: Result
    name: str
    path: None = None
    #: What was asked, and of which items. The same question is answered in the same tab.
    question: tuple[object, ...] = ()


#: What a tab shows.
Item = Editable | OpenTable | OpenResult
#: By the method's name for each: an open item, a file, or several.
Inputs = Mapping[str, Editable | OpenTable | Path | list[Path] | None]


class Tabs(Protocol):
    """The part of the workspace that receives what a method gives."""

    items: list[Item]
    repeats: dict[Item, Repeat]

    def present(self, item: Item, notes: Sequence[Block] = ()) -> None:
        """Bring an item to the front, opening it if it is new."""

    def report(self, title: str, subjects: Sequence[Item], result: Result) -> OpenResult:
        """Return the item that shows a result, which is the last one of its question if open."""

    def free_name(self, stem: str) -> str:
        """Return a name that no open item has."""


class MethodRun:
    """One run of a method, on its inputs as they are when it is asked for."""

    def __init__(self, method: Method, options: Options, inputs: Inputs, tabs: Tabs) -> None:
        self._method = method
        self._options = options
        self._tabs = tabs
        self._values = {name: _value_of(source) for name, source in inputs.items()}
        self._repeat = repeat_method(method, options, inputs)
        document = inputs.get("model")
        self._document = document if isinstance(document, Editable) else None
        subjects = (inputs.get("model"), inputs.get("table"), *inputs.values())
        self._subjects = [item for item in subjects if isinstance(item, Editable | OpenTable)]
        #: The title of its job.
        self.title = method.title
        subject = inputs.get("table") or document
        if isinstance(subject, Editable | OpenTable):
            self.title += f": {subject.name}"

    def work(self, monitor: Monitor) -> Result:
        """Read any files, run the method and lay out its graphs. This runs in a worker."""
        inputs = {
            name: tables.table_at(value, monitor) if isinstance(value, Path) else value
            for name, value in self._values.items()
        }
        inputs["read"] = tables.table_with
        return laid_out(self._method.call(inputs, self._options, monitor), monitor)

    def deliver(self, result: Result) -> None:
        """Open the report, the models and the tables of the result."""
        if self._method.self_describing:
            result = Result(result.of_kind(ModelBlock))
        notes = [] if self._method.guided else result.of_kind(NoteBlock)
        report = None
        if self._method.guided or any(_needs_report(block) for block in result.blocks):
            report = self._report(result)
            self._present(report)
        for block in result.of_kind(ModelBlock):
            self._present(self._updated_document(block) or self._new_document(block), notes)
        for data in result.of_kind(DataBlock):
            self._present(OpenTable(data.table, self._tabs.free_name(data.table.name)), notes)
        if report and self._method.guided:
            self._present(report)

    def _report(self, result: Result) -> OpenResult:
        if any(not block.replaces_input for block in result.of_kind(ModelBlock)):
            # It describes a new model, and the earlier report still describes the earlier one.
            name = report_name(self._method.title, self._subjects)
            return OpenResult(result, self._tabs.free_name(name))
        return self._tabs.report(self._method.title, self._subjects, result)

    def _present(self, item: Item, notes: Sequence[Block] = ()) -> None:
        self._tabs.repeats[item] = self._repeat
        self._tabs.present(item, notes)

    def _updated_document(self, block: ModelBlock) -> Editable | None:
        """Put a new version of the input into its document, if that is still possible."""
        document = self._document
        if not block.replaces_input or document is None or document not in self._tabs.items:
            return None
        model = _with_new_numbers(document.model, self._values["model"], block.model)
        if model is None:
            return None
        document.apply(self._method.title, model)
        return document

    def _new_document(self, block: ModelBlock) -> Editable:
        name = block.model.name
        if not name:
            name = plain_name(self._document.name) if self._document else "Untitled"
        if block.adjective:
            name += f" ({block.adjective})"
        return document_for(block.model, self._tabs.free_name(name), saved=False)


def report_name(title: str, subjects: Sequence[Item]) -> str:
    """Return the name of a result's tab, such as "Sensitivity: asia"."""
    if not subjects:
        return title
    subject = subjects[0]
    has_file = not isinstance(subject, OpenResult) and (subject.source or subject.path)
    return f"{title}: {plain_name(subject.name) if has_file else subject.name}"


def _needs_report(block: Block) -> bool:
    if isinstance(block, TableBlock):
        return not block.in_model
    return not isinstance(block, ModelBlock | DataBlock | NoteBlock)


def _value_of(source: Editable | OpenTable | Path | list[Path] | None) -> Any:
    if isinstance(source, OpenTable):
        return source.table
    if isinstance(source, Editable):
        return source.model
    return source


def _with_new_numbers(current: Model, started_from: Model, fitted: Model) -> Model | None:
    """Return the current model with the fitted numbers; ``None`` if its own were edited meanwhile.

    A network keeps what was done meanwhile to its drawing and its evidence.
    """
    if current is started_from:
        return fitted
    if not (is_network(current) and is_network(started_from) and is_network(fitted)):
        return None
    if not current.shares_tables(started_from):
        return None
    hidden = set(fitted.causality.named("unobserved")) - started_from.causality.roles.keys()
    current = set_causal_role(
        with_refitted_nodes(current, fitted.nodes), sorted(hidden), "unobserved"
    )
    return replace(
        current,
        potentials=fitted.potentials,
        transitions=fitted.transitions,
        diagram=replace(current.diagram, arcs=fitted.diagram.arcs),
        origin=fitted.origin,
    )


def laid_out(result: Result, monitor: Monitor) -> Result:
    """Return the result with a position for every node of its models and graphs."""
    blocks: list[Block] = []
    for block in result.blocks:
        if isinstance(block, ModelBlock):
            block = replace(block, model=with_layout(block.model, monitor))
        elif isinstance(block, GraphBlock):
            block = replace(block, drawing=complete_layout(block.drawing, monitor))
        blocks.append(block)
    return replace(result, blocks=blocks)
