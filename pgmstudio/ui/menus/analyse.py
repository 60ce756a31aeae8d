"""The Analyse menu: evidence and queries."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QSpinBox, QWidget

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.methods import queries
from pgmstudio.methods.results import Result
from pgmstudio.ui.commands import Command, Menu, has_model, has_nodes
from pgmstudio.ui.query_dialogs import CheckList, ChoiceDialog, InferenceDialog
from pgmstudio.ui.widgets import STRETCH, holder, label, row

if TYPE_CHECKING:
    from pgmstudio.ui.window import Window


def _ask(
    window: "Window",
    title: str,
    hint: str,
    question: Callable[[list[str]], Callable[[Monitor], Result]],
    *more: QWidget,
    least: int = 1,
) -> None:
    """Let the user tick variables, starting from the selection, and answer in a new tab."""
    document = window.document

    def start(names: list[str]) -> None:
        if len(names) < least:
            raise StudioError("Tick at least one variable.")
        window.workspace.analyse(title, document, question(names))

    choices = CheckList(document.model.nodes, document.selection.nodes)
    ChoiceDialog(window, title, hint, choices, start, *more).run()


def _joint(window: "Window") -> None:
    request = window.document.request
    hint = "The probability of each combination of these variables, given the evidence."
    _ask(
        window,
        "Joint",
        hint,
        lambda names: partial(queries.joint, request.model, names, request.options),
    )


def _explanations(window: "Window") -> None:
    request, top = window.document.request, QSpinBox(minimum=1, maximum=1000, value=5)
    _ask(
        window,
        "Explanations",
        "Tick nothing for the most probable states of all variables together (MPE), or tick "
        "some to have the others summed out (marginal MAP).",
        lambda names: partial(
            queries.explanations, request.model, names, top.value(), request.explaining_options
        ),
        holder(row(label("How many"), top, STRETCH)),
        least=0,
    )


def _steps(window: "Window") -> None:
    model = window.document.model
    hint = "The steps by which variable elimination finds the posterior of these variables."
    _ask(
        window,
        "Elimination steps",
        hint,
        lambda names: partial(queries.elimination_steps, model, names),
    )


def _tree(window: "Window") -> None:
    document = window.document
    window.workspace.analyse(
        "Junction tree", document, partial(queries.junction_tree, document.model)
    )


def _toggle_explanation(window: "Window") -> None:
    window.document.ask(explain=not window.document.request.explain)


MENU = Menu(
    "&Analyse",
    (
        Command(
            "finding",
            "Enter a &finding…",
            lambda w: w.docks.evidence.add_finding(),
            "Ctrl+E",
            "plus",
            has_nodes,
        ),
        Command(
            "retract_all",
            "&Retract all findings",
            lambda w: w.docks.evidence.retract_all(),
            "Ctrl+R",
            "eraser",
            lambda w: has_model(w) and w.document.model.evidence,
        ),
        None,
        Command(
            "explain",
            "&Mark the most probable explanation",
            _toggle_explanation,
            "Ctrl+M",
            "lightbulb-on-outline",
            has_nodes,
            lambda w: w.document.request.explain,
        ),
        Command(
            "explanations",
            "Most probable &explanations…",
            _explanations,
            "Ctrl+Shift+M",
            enabled=has_nodes,
        ),
        Command("joint", "&Joint of variables…", _joint, "Ctrl+J", enabled=has_nodes),
        None,
        Command("steps", "Elimination &steps…", _steps, enabled=has_nodes),
        Command("tree", "Junction &tree", _tree, enabled=has_nodes),
        None,
        Command(
            "inference",
            "&Inference method…",
            lambda w: InferenceDialog(w, w.workspace, w.document).run(),
            "Ctrl+I",
            "tune-variant",
        ),
    ),
)
