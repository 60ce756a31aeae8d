"""The Analyse menu: evidence and queries."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QSpinBox, QWidget

from pgmstudio.engine import formats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.files import plain_name
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.evidence import Do, Evidence, Finding, Not, describe
from pgmstudio.methods import classification, queries, recommendation
from pgmstudio.methods.outputs import EVIDENCE_FILE
from pgmstudio.methods.results import Result
from pgmstudio.ui import prompts
from pgmstudio.ui.commands import Command, Menu, has_model, has_nodes, nodes_selected
from pgmstudio.ui.labels import labels_of
from pgmstudio.ui.menus import causes
from pgmstudio.ui.menus.file import export_block
from pgmstudio.ui.menus.methods import method_commands
from pgmstudio.ui.query_dialogs import CheckList, ChoiceDialog, InferenceDialog
from pgmstudio.ui.saving import destination, starting_folder
from pgmstudio.ui.widgets import STRETCH, holder, label, literal, row
from pgmstudio.ui.workbench import Workbench


def _ask(
    window: Workbench,
    title: str,
    hint: str,
    question: Callable[[list[str]], Callable[[Monitor], Result]],
    *more: QWidget,
    needs_variables: bool = True,
) -> None:
    """Let the user tick variables, starting from the selection, and answer in a new tab."""
    document = window.document

    def start(names: list[str]) -> None:
        if needs_variables and not names:
            raise StudioError("Tick at least one variable.")
        window.workspace.analyse(title, document, question(names))

    # Observing a node also selects it, which says nothing about what is being asked.
    selected = [name for name in document.selection.nodes if name not in document.model.evidence]
    if not needs_variables and len(selected) == 1:
        selected = []
    choices = CheckList(labels_of(document.model), selected)
    ChoiceDialog(window, title, hint, choices, start, *more).run()


def _joint(window: Workbench) -> None:
    request = window.document.request
    hint = "The probability of each combination of these variables, given the evidence."
    _ask(
        window,
        "Joint",
        hint,
        lambda names: partial(queries.query_joint, request.model, names, request.options),
    )


def _explanations(window: Workbench) -> None:
    request = window.document.request
    top = QSpinBox(minimum=1, maximum=1000, value=5)
    _ask(
        window,
        "Explanations",
        "Tick nothing for the most probable states of all variables together (MPE), or tick "
        "some to have the others summed out (marginal MAP).",
        lambda names: partial(
            queries.query_explanations,
            request.model,
            names,
            top.value(),
            request.explaining_options,
        ),
        holder(row(label("How many"), top, STRETCH)),
        needs_variables=False,
    )


def _steps(window: Workbench) -> None:
    model = window.document.model
    hint = "The steps by which variable elimination finds the posterior of these variables."
    _ask(
        window,
        "Elimination steps",
        hint,
        lambda names: partial(queries.query_elimination_steps, model, names),
    )


def _tree(window: Workbench) -> None:
    document = window.document
    window.workspace.analyse(
        "Junction tree", document, partial(queries.query_junction_tree, document.model)
    )


def _compare(window: Workbench) -> None:
    document = window.document
    model = document.model
    options = document.request.options
    cases: dict[str, Evidence] = {edits.free_name(model.cases, "No evidence"): {}, **model.cases}
    if model.evidence not in cases.values():
        cases[edits.free_name(cases, "Entered now")] = model.evidence

    def start(names: list[str]) -> None:
        if len(names) < 2:
            raise StudioError("Tick at least two cases.")
        chosen = {name: cases[name] for name in names}
        reading = window.docks.posteriors.tail.reading
        work = partial(queries.query_cases, model, chosen, model.watched, options, reading=reading)
        window.workspace.analyse("Cases", document, work)

    hint = "Each case is compared with the first, over the watched variables or else all of them."
    ticked = list(cases)
    if len(ticked) > 2:
        del ticked[0]  # "No evidence" is not needed as the case to compare with.
    ChoiceDialog(window, "Compare cases", hint, CheckList(cases, ticked), start).run()


def _is_watched(window: Workbench) -> bool:
    return set(window.document.selection.nodes) <= set(window.document.model.watched)


def _toggle_watch(window: Workbench) -> None:
    watched = window.document.model.watched
    names = window.document.selection.nodes
    if _is_watched(window):
        kept = [name for name in watched if name not in names]
    else:
        kept = [*watched, *names]
    window.document.edit("Change what is watched", edits.set_watched, kept)


def _copy_posteriors(window: Workbench) -> None:
    QGuiApplication.clipboard().setText(window.docks.posteriors.as_block().as_text("\t"))
    window.page.say("Copied the listed posteriors.", fleeting=True)


def _export_posteriors(window: Workbench) -> None:
    export_block(window, window.docks.posteriors.as_block(), "posteriors")


def _fill_states(kind: Callable[[str], Finding], window: Workbench, menu: QMenu) -> None:
    """Fill a submenu with the selected node's states, each of which enters a ``kind``."""
    names = window.document.selection.nodes if has_model(window) else ()
    if len(names) != 1:
        menu.addAction("Select one node first").setEnabled(False)
        return
    document = window.document
    name = names[0]
    if kind is Do and document.model.nodes[name].has_potential:
        menu.addAction("Not for a variable with a potential").setEnabled(False)
        return
    if document.model.variable(name).continuous:
        menu.addAction("Enter a value…", window.docks.evidence.add_finding)
    for state in window.canvas.status.shown_states(document.model.variable(name)):
        finding = kind(state)
        entered = document.model.evidence.get(name) == finding
        title = f"Retract {name}" if entered else f"Enter {describe(name, finding)}"
        enter = partial(document.edit, title, edits.set_finding, name, None if entered else finding)
        action = menu.addAction(literal(state), enter)
        action.setCheckable(True)
        action.setChecked(entered)


def _try_case(window: Workbench) -> None:
    """Classify a case by the model's target or, if it has none, by the selected node."""
    document = window.document
    selected = window.document.selection.nodes
    target = document.model.target
    if not target and len(selected) == 1:
        target = selected[0]
    if not target:
        raise StudioError("Select the node to predict first.")
    window.workspace.analyse(
        "Case", document, partial(classification.try_case, document.model, target)
    )


def _suggest(window: Workbench) -> None:
    document = window.document
    window.workspace.analyse(
        "Suggestions", document, partial(recommendation.try_suggestions, document.model)
    )


def _load_evidence(window: Workbench) -> None:
    kinds = ["UAI evidence (*.evid *.evid.gz)", "All files (*)"]
    if path := prompts.file_to_open(window, "Enter findings", starting_folder(window), kinds):
        window.workspace.load_evidence(window.document, path)


def _save_evidence(window: Workbench) -> None:
    document = window.document
    name = f"{plain_name(document.name)}.uai.evid"
    if path := destination(
        window, "Export findings", name, {".evid": "UAI evidence"}, EVIDENCE_FILE
    ):
        formats.save_evidence(document.model, document.model.evidence, path)
        window.page.say(f"Saved {path}.", fleeting=True)


def _independence(window: Workbench) -> None:
    """Test the first two selected nodes for independence, given any others."""
    window.docks.bring_up("Independence", focus=True)
    if names := window.document.selection.nodes:
        window.docks.independence.choose(names)


def _toggle_explanation(window: Workbench) -> None:
    window.document.ask(explain=not window.document.request.explain)


MENU = Menu(
    "&Analyse",
    (
        Menu("&Observe", fill=partial(_fill_states, str)),
        Menu("Rule o&ut", fill=partial(_fill_states, Not)),
        Menu("Inter&vene", fill=partial(_fill_states, Do)),
        Command(
            "finding",
            "Enter a &finding…",
            lambda window: window.docks.evidence.add_finding(),
            "Ctrl+E",
            "plus",
            has_nodes,
        ),
        Command(
            "retract_all",
            "&Retract all findings",
            lambda window: window.docks.evidence.retract_all(),
            "Ctrl+R",
            "eraser",
            lambda window: has_model(window) and window.document.model.evidence,
        ),
        Menu(
            "&Cases",
            (
                Command(
                    "save_case",
                    "Save as a &case…",
                    lambda window: window.docks.evidence.cases.save_case(),
                    "Ctrl+Shift+C",
                    "bookmark-plus-outline",
                ),
                Command(
                    "compare",
                    "Com&pare cases…",
                    _compare,
                    "",
                    "compare-horizontal",
                    lambda window: (
                        has_model(window)
                        and (window.document.model.cases or window.document.model.evidence)
                    ),
                ),
            ),
        ),
        Menu(
            "Evi&dence files",
            (
                Command(
                    "load_evidence",
                    "Enter findings from a UAI file…",
                    _load_evidence,
                    enabled=has_nodes,
                ),
                Command(
                    "save_evidence",
                    "Export findings as a UAI file…",
                    _save_evidence,
                    enabled=has_nodes,
                ),
            ),
        ),
        None,
        Menu(
            "&Probabilities",
            (
                Command(
                    "watch",
                    "&Watch",
                    _toggle_watch,
                    "W",
                    "eye-outline",
                    nodes_selected(),
                    _is_watched,
                    canvas_keys=True,
                ),
                Command("joint", "&Joint of variables…", _joint, "Ctrl+J", enabled=has_nodes),
                None,
                Command(
                    "explain",
                    "&Mark the most probable explanation",
                    _toggle_explanation,
                    "Ctrl+M",
                    "lightbulb-on-outline",
                    has_nodes,
                    lambda window: window.document.request.explain,
                ),
                Command(
                    "explanations",
                    "Most probable &explanations…",
                    _explanations,
                    "Ctrl+Shift+M",
                    enabled=has_nodes,
                ),
                None,
                Command(
                    "copy_posteriors",
                    "Cop&y posteriors",
                    _copy_posteriors,
                    "",
                    "content-copy",
                    has_nodes,
                    short="Copy",
                ),
                Command(
                    "export_posteriors",
                    "E&xport posteriors…",
                    _export_posteriors,
                    "",
                    "export-variant",
                    has_nodes,
                    short="Export…",
                ),
            ),
        ),
        Menu(
            "Exp&lain",
            (
                *method_commands("Analyse › Explain", "posterior"),
                None,
                *method_commands("Analyse › Explain", "information"),
                None,
                Command(
                    "independent",
                    "I&ndependence",
                    _independence,
                    "Ctrl+Shift+I",
                    "transit-connection-variant",
                    has_nodes,
                ),
                *method_commands("Analyse › Explain", "graph"),
            ),
        ),
        causes.MENU,
        Menu(
            "Dia&gnose and decide",
            (
                Command(
                    "diagnose",
                    "Diagnose and troubles&hoot",
                    lambda window: window.docks.bring_up("Diagnosis", focus=True),
                    "",
                    "wrench-outline",
                    has_nodes,
                ),
                *method_commands("Analyse", "decisions"),
            ),
        ),
        Menu(
            "Cl&assify and recommend",
            (
                Command("try_case", "Classify a c&ase…", _try_case, "", "tag-outline", has_nodes),
                *method_commands("Analyse", "classifiers"),
                Command(
                    "suggest",
                    "Su&ggest items…",
                    _suggest,
                    "",
                    "thumb-up-outline",
                    lambda window: has_model(window) and window.document.model.target,
                ),
            ),
        ),
        None,
        Menu(
            "&Inference",
            (
                Command(
                    "inference",
                    "&Inference method…",
                    lambda window: InferenceDialog(window, window.workspace, window.document).run(),
                    "Ctrl+I",
                    "tune-variant",
                ),
                None,
                Command("steps", "Elimination &steps…", _steps, enabled=has_nodes),
                Command("tree", "Junction &tree", _tree, enabled=has_nodes),
            ),
        ),
    ),
)
