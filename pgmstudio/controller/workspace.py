"""Everything that is open, and the jobs that open more."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from pgmstudio.controller import tables
from pgmstudio.controller.auto_layout import prepare_for_window, with_layout
from pgmstudio.controller.copy_as_command import Repeat, repeat_method
from pgmstudio.controller.document import Document, document_for
from pgmstudio.controller.editable import Editable, Runner, Stamp, stamp_of
from pgmstudio.controller.file_watch import FileWatch, Watched
from pgmstudio.controller.jobs import Job, JobQueue
from pgmstudio.controller.method_runner import Inputs, MethodRun, OpenResult, laid_out, report_name
from pgmstudio.controller.method_runner import Item as Item
from pgmstudio.controller.preferences import Preferences
from pgmstudio.controller.recovery import Recovery
from pgmstudio.controller.samples import Goal
from pgmstudio.controller.tables import OpenTable, Reading, UnreadTableError
from pgmstudio.engine import formats
from pgmstudio.engine.core.files import extension, plain_name
from pgmstudio.engine.core.formatting import counted
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.options import Options
from pgmstudio.engine.core.resources import SAMPLES
from pgmstudio.engine.data.databases import SQLITE
from pgmstudio.engine.data.export import write_table
from pgmstudio.engine.data.options import ImportOptions
from pgmstudio.engine.formats.opened import OpenedModel
from pgmstudio.engine.inference.options import QueryOptions
from pgmstudio.engine.layout import overlaps
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.network import BayesianNetwork, Network, is_network
from pgmstudio.engine.relational.schema_inference import SchemaOptions
from pgmstudio.methods.catalogue import METHODS
from pgmstudio.methods.files import open_model
from pgmstudio.methods.method import Method
from pgmstudio.methods.relational import SCHEMA, schema_for_files
from pgmstudio.methods.results import Block, NoteBlock, Result, warning_blocks

RECOVERED = "Recovered after PGM Studio ended unexpectedly. Save it to keep it."

#: What to do with a model, a table or linked tables, once that is open.
_Then = Callable[[Item], None] | None

_OWN_TABLE = (
    "The table is open too, so press “Estimate the effect…” below. For your own data, open a "
    "table and press “Effect…” above its rows."
)


class Workspace(QObject):
    """The open models, tables and results. The window shows them, and changes them from here."""

    #: An item should come to the front, with note blocks to show on it. It may be new.
    presented = Signal(object, object)
    closed = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.items: list[Item] = []
        #: For what a method gave: the command that repeats it.
        self.repeats: dict[Item, Repeat] = {}
        self.jobs = JobQueue(self)
        self.preferences = Preferences()
        self.recovery = Recovery(self, lambda: self.editables)
        self.watch = FileWatch(self, lambda: self.items)
        self.jobs.raised.connect(self._offer_reading_options)

    @property
    def documents(self) -> list[Document]:
        """The open networks."""
        return [item for item in self.items if isinstance(item, Document)]

    @property
    def editables(self) -> list[Editable]:
        """The open models of every kind."""
        return [item for item in self.items if isinstance(item, Editable)]

    @property
    def tables(self) -> list[OpenTable]:
        """The open tables that have any columns."""
        return [item for item in self.items if isinstance(item, OpenTable) and item.table.columns]

    def new_model(self, kind: type[Network] = BayesianNetwork) -> Document:
        """Open an empty network of this kind."""
        document = Document(kind(), self.free_name("Untitled"))
        self.present(document)
        return document

    def start(self, model: Model) -> None:
        """Open a new model under the name Untitled."""
        self.present(document_for(model, self.free_name("Untitled")))

    def present(self, item: Item, notes: Sequence[Block] = ()) -> None:
        """Bring an item to the front, opening it if it is new, and show the notes on it."""
        if item not in self.items:
            self.items.append(item)
        self.presented.emit(item, [note for note in notes if isinstance(note, NoteBlock)])

    def close(self, item: Item) -> None:
        """Close an item without asking whether to save it."""
        self.items.remove(item)
        self.repeats.pop(item, None)
        self.closed.emit(item)
        if isinstance(item, Editable):
            item.close()
            self.recovery.save()

    def shut_down(self) -> None:
        """Cancel all jobs and close everything, as the application ends."""
        self.jobs.cancel_all()
        for item in reversed(self.items):
            self.close(item)
        self.recovery.close()

    def recover(self) -> None:
        """Open the autosaved work of a run that ended unexpectedly."""
        for document in self.recovery.recover():
            self.present(document, warning_blocks([RECOVERED]))

    def reload(self, item: Watched) -> None:
        """Read the file of a model or a table again. If that fails, the item stays as it is."""
        if isinstance(item, OpenTable):
            self._reload_table(item)
        else:
            self.reload_model(item, item.encoding)

    def _reload_table(self, item: OpenTable) -> None:
        def deliver(reading: Reading) -> None:
            if reading.error and item.table.columns:
                item.show_error(f"Not reloaded. {reading.error}")
            else:
                item.show(reading, f"Reloaded {item.name}.")

        self._read_again(item, item.options, deliver)

    def reload_model(self, document: Editable, encoding: str) -> None:
        """Replace the model with the file's as one undo step, so nothing is lost by it."""
        path = document.path
        stamp = stamp_of(document.path)
        assert path

        def deliver(opened: OpenedModel) -> None:
            if document not in self.items:
                return
            if not _fits_same_page(opened.model, document.model):
                # Its editor could not show the other kind, so this version becomes unsaved work.
                document.path = None
                document.history.resetClean()
                self._opened(path, stamp, opened)
                return
            document.apply("Reload", opened.model)
            document.stamp = stamp
            document.on_disk = opened.model
            document.encoding = encoding
            document.history.setClean()
            self.present(
                document, [NoteBlock(f"Reloaded {path.name}."), *warning_blocks(opened.notes)]
            )

        read = partial(_read_model, path, encoding=encoding)
        self.jobs.submit(f"Reloading {path.name}", read, deliver, queued=False)

    def open(self, path: Path, then: _Then = None) -> None:
        """Open a model or a table. A file that cannot be read changes nothing."""
        if self._bring_forward(path):
            return
        if extension(path) in SQLITE or path.is_dir():
            self.open_linked([path], then)
            return
        read = _read_model if formats.is_model_file(path) else _read_table
        self.jobs.submit(
            f"Opening {path.name}",
            partial(read, path),
            partial(self._opened, path, stamp_of(path), then=then),
            queued=False,
        )

    def open_linked(self, paths: list[Path], then: _Then = None) -> None:
        """Open tables that refer to each other, as a relational model."""

        def deliver(proposal: tuple[Model, list[str]]) -> None:
            model, notes = proposal
            document = document_for(model, self.free_name(model.name or "Untitled"), saved=False)
            self.repeats[document] = repeat_method(SCHEMA, SchemaOptions(), {"tables": paths})
            self.present(document, warning_blocks(notes))
            if then:
                then(document)

        self.jobs.submit(
            "Reading linked tables",
            partial(schema_for_files, paths, SchemaOptions(), read=tables.table_with),
            deliver,
            queued=False,
        )

    def load_evidence(self, document: Document, path: Path) -> None:
        """Enter a UAI evidence file in place of the findings. A ground network keeps its values."""
        evidence = formats.open_evidence(path, document.model)
        findings = document.model.with_table_values(evidence)
        document.edit(f"Enter {path.name}", edits.set_evidence, findings)
        self._report(document, f"Entered {counted(len(evidence), 'finding')} from {path.name}.")

    def reread(self, item: OpenTable, options: ImportOptions) -> None:
        """Read a table's file with other options."""
        is_being_read = any(job.title == _reading_title(item) for job in self.jobs.active)
        if is_being_read or options != item.options:
            self._read_again(item, options, item.show)

    def _read_again(
        self, item: OpenTable, options: ImportOptions, deliver: Callable[[Reading], None]
    ) -> None:
        """Read a table's file again; the latest request wins."""
        assert item.source
        title = _reading_title(item)
        for job in self.jobs.active:
            if job.title == title:
                job.cancel()
        self.jobs.submit(title, partial(tables.read, item.source, options), deliver, queued=False)

    def _offer_reading_options(self, error: Exception) -> None:
        """Open a table that a job could not read, so that the user can say how to read it."""
        if isinstance(error, UnreadTableError):
            self._opened(error.path, error.reading.stamp, error.reading)

    def save(self, document: Editable, path: Path, run: Runner = call) -> None:
        """Save a model, and list its file among the recent ones."""
        document.save(path, run)
        self.recovery.save()
        self.preferences.remember_file(path)

    def export_table(self, item: OpenTable, path: Path) -> None:
        """Write a table to a file, in the background."""
        job = self.jobs.submit(
            f"Saving {path.name}",
            lambda monitor: write_table(item.table, path),
            lambda _: self._report(item, f"Saved {path}."),
            queued=False,
        )
        job.worth_waiting_for = True

    def run(
        self,
        method: Method,
        options: Options,
        document: Editable | None = None,
        table: OpenTable | None = None,
        others: Inputs | None = None,
    ) -> Job:
        """Queue a method on open items. What it gives opens when it is done."""
        return self._submit(method, options, {"model": document, "table": table, **(others or {})})

    def _submit(self, method: Method, options: Options, inputs: Inputs) -> Job:
        run = MethodRun(method, options, inputs, self)
        job = self.jobs.submit(run.title, run.work, run.deliver)
        job.can_stop = method.can_stop
        return job

    def pursue(self, goal: Goal) -> None:
        """Open the goal's first sample, and run its method on that.

        A model comes with the table of the same name, if the goal has one. A goal of
        drawing opens an empty network instead.
        """
        if goal.starts_empty:
            self.new_model()
            return
        first = SAMPLES / next(iter(goal.samples))
        table = first.with_suffix(".csv")

        def run_method(item: Item) -> None:
            if method := METHODS.get(goal.command):
                inputs: Any = {method.needs[0]: item}
                self._submit(method, method.options.checked(**goal.options), inputs)

        if table != first and table.name in goal.samples:
            self.open(table, lambda _: self.open(first, partial(self._report, text=_OWN_TABLE)))
        else:
            self.open(first, run_method)

    def revise(
        self, document: Editable, title: str, change: Callable[[Any, Monitor], Model]
    ) -> Job:
        """Queue a long edit. If the model is edited meanwhile, the result opens in a new tab."""
        before = document.model

        def deliver(model: Model) -> None:
            if document in self.items and document.model is before:
                document.apply(title, model)
                self.present(document)
            else:
                self._present_unsaved(plain_name(document.name), model)

        return self.jobs.submit(
            f"{title}: {document.name}",
            lambda monitor: with_layout(change(before, monitor), monitor),
            deliver,
        )

    def open_network(self, name: str, make: Callable[[], Model]) -> Job:
        """Make a model and lay it out in the background, and open it as unsaved work."""
        return self.jobs.submit(
            f"Opening {name}",
            lambda monitor: with_layout(make(), monitor),
            partial(self._present_unsaved, name),
        )

    def enter(self, make: Callable[[], Network]) -> None:
        """Show a model with new evidence: in its own tab, if that is still open and unedited."""

        def deliver(model: Network) -> None:
            for document in self.documents:
                if document.model.shares_tables(model):
                    entered = replace(document.model, evidence=model.evidence)
                    document.apply("Enter the case", entered)
                    self.present(document)
                    return
            self.open_network(model.name or "Untitled", lambda: model)

        self.jobs.submit("Entering the case", lambda monitor: make(), deliver, queued=False)

    def analyse(self, title: str, document: Document, work: Callable[[Monitor], Result]) -> Job:
        """Answer a question about a model as it is now, in a tab of its own."""
        return self.jobs.submit(
            f"{title}: {document.name}",
            lambda monitor: laid_out(work(monitor), monitor),
            lambda result: self.present(self.report(title, [document], result)),
        )

    def report(self, title: str, subjects: Sequence[Item], result: Result) -> OpenResult:
        """Return the item that shows a result, which is the last one of its question if open."""
        # Weak references, so that a result does not keep a closed model and its history alive.
        question = (title, *map(weakref.ref, subjects))
        for item in self.items:
            if isinstance(item, OpenResult) and item.question == question:
                item.result = result
                return item
        return OpenResult(result, self.free_name(report_name(title, subjects)), question=question)

    def set_inference(self, document: Document, options: QueryOptions) -> None:
        """Set a network's inference options. The memory budget applies to all networks."""
        self.preferences.set("memory", options.memory)
        for other in self.documents:
            other.ask(memory=options.memory)
        document.apply("Change inference", replace(document.model, inference=options.saved))

    def _present_unsaved(self, stem: str, model: Model) -> None:
        self.present(document_for(model, self.free_name(stem), saved=False))

    def _report(self, item: Item, text: str) -> None:
        if item in self.items:
            self.present(item, [NoteBlock(text)])

    def free_name(self, stem: str) -> str:
        """Return the stem, numbered if an open item has that name already."""
        return edits.free_name({item.name for item in self.items}, stem)

    def _bring_forward(self, path: Path) -> bool:
        """Bring the model of this file to the front, and return whether one is open."""
        documents = [item for item in self.editables if item.path == path.resolve()]
        for document in documents:
            self.present(document)
        return bool(documents)

    def _opened(
        self, path: Path, stamp: Stamp, content: OpenedModel | Reading, then: _Then = None
    ) -> None:
        if self._bring_forward(path):
            return
        # A sample opens as a copy, so that saving never changes the installed one.
        save_path = None if path.resolve().parent == SAMPLES else path.resolve()
        if save_path:
            self.preferences.remember_file(save_path)
        if isinstance(content, Reading):
            item = OpenTable(content.table, path.name, path.resolve(), save_path)
            item.show(content)
            self.present(item)
            if then:
                then(item)
            return
        document = document_for(content.model, path.name, save_path)
        document.source = path.resolve()
        document.on_disk = content.model
        document.stamp = stamp if save_path else None
        notes = warning_blocks(content.notes)
        evidence_file = path.with_name(f"{path.name.removesuffix('.gz')}.evid")
        if evidence_file.is_file():
            hint = f"Analyse › Evidence files enters the findings of {evidence_file.name}."
            notes.append(NoteBlock(hint))
        self.present(document, notes)
        if then:
            then(document)


def _fits_same_page(model: Model, shown: Model) -> bool:
    """Return whether the page that shows one model can change to another."""
    if is_network(model):
        return is_network(shown)
    # A model that is only read has a report for its page, and that is built once.
    is_only_read = model.command == "info"
    return model.kind == shown.kind and not is_only_read


def _read_model(path: Path, monitor: Monitor, encoding: str = "") -> OpenedModel:
    """Read a model, and give each of its nodes a position."""
    opened = open_model(path, encoding, "choose File › Reload in encoding")
    if is_network(opened.model) and extension(path) != ".json":
        model: Model = overlaps.adapted(opened.model, monitor)
    else:
        model = with_layout(opened.model, monitor)
    prepare_for_window(model)
    return replace(opened, model=model)


def _reading_title(item: OpenTable) -> str:
    return f"Reading {item.source}"


def _read_table(path: Path, monitor: Monitor) -> Reading:
    return tables.read(path, tables.remembered_options(path), monitor)
