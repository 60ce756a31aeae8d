"""Saving a model, and the questions that are asked before work could be lost."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pgmstudio.controller.editable import Editable
from pgmstudio.controller.file_watch import Watched
from pgmstudio.controller.workspace import RECOVERED, Item
from pgmstudio.engine import formats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.files import extension, plain_name
from pgmstudio.engine.core.formatting import listing, quoted
from pgmstudio.engine.core.guard import FileKind, check_output, is_same_file
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.network import is_network
from pgmstudio.methods.outputs import lost_besides_models, model_file
from pgmstudio.ui import prompts
from pgmstudio.ui.waiting import wait_for
from pgmstudio.ui.workbench import Workbench


def starting_folder(window: Workbench) -> Path:
    """Return where a file dialog starts: beside the file in front, or else the latest file."""
    item = window.page.item
    if item and item.path:
        return item.path.parent
    recent = window.preferences.recent_files
    return recent[0].parent if recent else Path.cwd()


def destination(
    window: Workbench,
    title: str,
    name: str,
    titles: Mapping[str, str],
    kind: FileKind,
    document: Editable | None = None,
) -> Path | None:
    """Ask where to write, suggesting ``name``, and refuse a file that must not be replaced.

    ``titles`` names each extension on offer. No open file is replaced, except that of the
    ``document`` which is being saved. Cancel gives ``None``.
    """
    items = [item for item in window.workspace.items if isinstance(item, Watched)]
    in_use = [item.source for item in items if item.source and item is not document]

    def is_in_use(path: Path) -> bool:
        # An open file that has been removed may be written again.
        return any(is_same_file(path, source) and source.exists() for source in in_use)

    suggestion = starting_folder(window) / name
    if is_in_use(suggestion):
        suggestion = suggestion.with_stem(f"{suggestion.stem} 2")
    path = prompts.file_to_save(window, title, suggestion, titles)
    if path is None:
        return None
    if is_in_use(path):
        raise StudioError(f"{path.name} is open here, so it is not replaced. Choose another name.")
    wait_for(partial(check_output, path, kind))
    return path


def save(window: Workbench, document: Editable, choose_name: bool = False) -> bool:
    """Save a model, asking whatever is needed, and return whether it was written."""
    try:
        path = _agree_on_path(window, document, None if choose_name else document.path)
        if path is None:
            return False
        window.workspace.save(document, path, wait_for)
    except StudioError as error:
        window.page.say(f"Not saved. {error}", "error")
        return False
    window.pages[document].banner.withdraw(RECOVERED)
    return True


def _agree_on_path(window: Workbench, document: Editable, path: Path | None) -> Path | None:
    """Return a path at which the user accepts all that would be lost, or ``None`` for Cancel."""
    if path and extension(path) not in _writable_extensions():
        path = None
    if path and path.exists() and document.changed_on_disk:
        text = f"Another program has changed {path.name}."
        detail = "Overwriting it loses those changes."
        choice = prompts.ask(window, text, detail, ["Save as…", "Overwrite"])
        if choice is None:
            return None
        if choice != "Overwrite":
            path = None
    while True:
        if path is None:
            name = f"{plain_name(document.name)}.json"
            titles = _formats_for(document.model)
            # What another tool's model would lose is a question here, and no refusal.
            kind = replace(model_file(), lost=lost_besides_models)
            path = destination(window, "Save the model", name, titles, kind, document)
        if path is None:
            return None
        warning = _describe_losses(document.model, path)
        if not warning:
            return path
        detail = "A JSON file keeps the whole model, and leaves this file as it is."
        choice = prompts.ask(window, warning, detail, ["Save as JSON…", "Save without them"])
        if choice is None:
            return None
        if choice == "Save without them":
            return path
        path = None


def _writable_extensions() -> list[str]:
    return [suffix for suffix, known in formats.FORMATS.items() if known.is_writable]


def _formats_for(model: Model) -> dict[str, str]:
    """Return the title of each format that can hold the model, by extension."""
    suffixes = _writable_extensions()
    if not is_network(model):
        suffixes = [".json"]
    elif model.transitions:
        suffixes = [".json", ".xdsl"]
    return {suffix: formats.FORMATS[suffix].title for suffix in suffixes}


def _describe_losses(model: Model, path: Path) -> str:
    """Say what of the model the file cannot hold, and what of the old file would be removed."""
    losses: Sequence[str] = ()
    if extension(path) != ".json":
        losses = wait_for(partial(formats.prepare, model, path)).losses
    overwritten = wait_for(partial(formats.lost_by_overwriting, path))
    removed = [part for part in overwritten if part not in losses]
    sentences = []
    if losses:
        sentences.append(f"{path.name} cannot hold {listing(losses, 20)}.")
    if removed:
        sentences.append(f"Saving over {path.name} removes {listing(removed, 6)}.")
    return " ".join(sentences)


def may_close(window: Workbench, item: Item) -> bool:
    """Return whether an item has no unsaved work, after offering to save any that it has."""
    if not (isinstance(item, Editable) and item.modified):
        return True
    window.workspace.present(item)
    text = f"Save the changes to {item.name}?"
    choice = prompts.ask(window, text, "Otherwise they will be lost.", ["Save", "Discard"])
    if choice == "Save":
        return save(window, item)
    return choice == "Discard"


def close_item(window: Workbench, item: Item) -> None:
    """Close an item's tab, unless the user would rather keep its unsaved work."""
    window.finish_typing()
    if may_close(window, item):
        window.workspace.close(item)


def may_quit(window: Workbench) -> bool:
    """Return whether the running jobs may be cancelled, and every open item closed."""
    titles = [job.title for job in window.workspace.jobs.active if job.worth_waiting_for]
    if titles:
        detail = f"Quitting now abandons {listing(map(quoted, titles), 3)}."
        if not prompts.ask(window, "Quit before the work is finished?", detail, ["Quit"]):
            return False
    # A job may deliver a new document while a question is open, so look again after each.
    answered: list[Item] = []
    while waiting := [item for item in window.workspace.items if item not in answered]:
        if not may_close(window, waiting[0]):
            return False
        answered.append(waiting[0])
    return True
