"""The dialog that starts any method of the catalogue."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QComboBox, QWidget

from pgmstudio.controller.copy_as_command import repeat_method
from pgmstudio.controller.document import Document
from pgmstudio.controller.editable import Editable
from pgmstudio.controller.preferences import restored_options
from pgmstudio.controller.tables import OpenTable
from pgmstudio.controller.workspace import Item, Workspace
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.numbers import parse_number
from pgmstudio.engine.core.options import Groups, OptionField, Options, option_fields
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.dataset.column_matching import match_columns
from pgmstudio.engine.learning.structure.options import NO_KEY
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.network import is_network
from pgmstudio.methods.matched_input import matched_input
from pgmstudio.methods.method import Method, OtherTable
from pgmstudio.ui.data.knowledge_dialog import KnowledgeDialog, knowledge_summary
from pgmstudio.ui.data.matching_dialog import MatchingDialog, matching_summary
from pgmstudio.ui.data.table_choice import TableChoice
from pgmstudio.ui.forms import OptionsForm
from pgmstudio.ui.labels import labels_of
from pgmstudio.ui.prompts import Dialog
from pgmstudio.ui.typed_names import known_name, known_names, respelled
from pgmstudio.ui.widgets import STRETCH, button, label, row

#: The options whose last values are kept in the preferences.
_REMEMBERED = ("scheduler",)
#: The options of an effect that take a label, each with the option that names its variable.
_LABELS = {"setting": "treatment", "against": "treatment", "state": "outcome"}


def _targets(model: Model) -> tuple[list[str], str]:
    """Return the variables that can be a model's target, and the one to start with."""
    if is_network(model):
        return list(model.nodes), model.target
    if not model.variables:
        return [], ""
    name = model.variables[0].name
    return [name], name


def _usable_columns(item: OpenTable) -> list[str]:
    return [column.name for column in item.table.columns if not column.reason]


def _only(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else ""


def _label_column(table: Table) -> str:
    """Return the column to predict, if the table has only one of labels."""
    labelled = [column for column in table.columns if column.is_discrete and not column.reason]
    return _only([column.name for column in labelled])


def _lacking_variable(model: Model, table: Table) -> str:
    """Return the model's only variable of which the table has no values, if there is one."""
    columns = match_columns(table, model.variables)
    known = {name for name, column in columns.items() if column.missing < table.rows}
    return _only([variable.name for variable in model.variables if variable.name not in known])


def _check_label(name: str, choices: Sequence[Sequence[str]], text: str) -> None:
    """Refuse a label that is in none of the lists, with suggestions from the first."""
    # Imported late, because the launch should not wait for the estimators.
    from pgmstudio.engine.causal.estimation.design import find_label

    for labels in choices[1:]:
        with suppress(StudioError):
            find_label(name, labels, text)
            return
    find_label(name, choices[0], text)


class _ItemChoice(QComboBox):
    """A choice among open models or tables, where ``None`` reads "(none)"."""

    def __init__(self, items: Sequence[Item | None], initial: Item | None) -> None:
        super().__init__()
        self._items = items
        self.addItems(["(none)" if item is None else item.name for item in items])
        self.setCurrentIndex(items.index(initial) if initial in items else len(items) - 1)

    def chosen(self) -> Any:
        """Return the item that is selected."""
        return self._items[self.currentIndex()]


class MethodDialog(Dialog):
    """Asks for a method's inputs and options, starting from the ``current`` tab, and runs it."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, method: Method, current: Item | None
    ) -> None:
        super().__init__(parent, method.title, method.verb)
        self._workspace = workspace
        self._method = method
        self._documents = [item for item in workspace.editables if method.takes(item.model)]
        self._remembered = [name for name in _REMEMBERED if hasattr(method.options, name)]
        self._knowledge: dict[str, Groups] = {}
        last_values = {name: workspace.preferences.get(name, "") for name in self._remembered}
        self.form = OptionsForm(restored_options(method.options, last_values))
        self._choices: dict[str, _ItemChoice] = {}
        self.others: dict[str, TableChoice | _ItemChoice] = {}
        self.matching = label(role="muted")
        self.known = label(role="muted")
        self._add_needs(current)
        self._add_others(current)
        self._add_editors()
        if isinstance(target := self.form.inputs.get("target"), QComboBox):
            target.currentTextChanged.connect(self._offer_states)
        self.extras.append(button("Copy as command", lambda: self.attempt(self._copy), "link"))
        self._copied = label(role="muted", wrap=True)
        self._copied.hide()
        self.set_body(label(method.summary, "muted", wrap=True), self.form, self._copied)
        self._inputs_changed()

    def commit(self) -> None:
        options = self._chosen_options()
        others = self._chosen_others()
        for name in self._remembered:
            self._workspace.preferences.set(name, getattr(options, name))
        self._workspace.run(self._method, options, self._document, self._table, others)

    @property
    def _document(self) -> Editable | None:
        return self._choices["model"].chosen() if "model" in self._choices else None

    @property
    def _table(self) -> OpenTable | None:
        return self._choices["table"].chosen() if "table" in self._choices else None

    @property
    def _main_table(self) -> OpenTable | None:
        """The open table whose columns the options name, which may be an optional input."""
        choice = self.others.get(self._method.main_table)
        chosen = choice.chosen() if choice else self._table
        return chosen if isinstance(chosen, OpenTable) else None

    def _add_needs(self, current: Item | None) -> None:
        for position, need in enumerate(self._method.needs):
            items = self._documents if need == "model" else self._workspace.tables
            choice = _ItemChoice(items, current)
            choice.currentIndexChanged.connect(self._inputs_changed)
            self._choices[need] = choice
            self.form.main.insertRow(position, need.capitalize(), choice)

    def _add_others(self, current: Item | None) -> None:
        """Add the further inputs: those that are required above the options, the rest below."""
        rows = self.form.main
        for position, other in enumerate(self._method.others, len(self._method.needs)):
            title = other.name.capitalize()
            if other.is_model:
                title += " model"
            choice = self._other_choice(other)
            self.others[other.name] = choice
            is_first = other.required or other.is_main
            rows.insertRow(position if is_first else rows.rowCount(), title, choice)
            if other.is_main:
                choice.setCurrentIndex(self._best_table(current))
                choice.currentIndexChanged.connect(self._inputs_changed)

    def _best_table(self, current: Item | None) -> int:
        """Return the place, counted from 1, of the table with most of the model's variables."""
        variables = self._document.model.variables if self._document else []
        best = (1, False, 0)
        for place, item in enumerate(self._workspace.tables, 1):
            # One that was matched to another model may name variables that this one lacks.
            with suppress(StudioError):
                matches = len(match_columns(item.table, variables))
                if matches > 1:
                    best = max(best, (matches, item is current, place))
        return best[-1]

    def _other_choice(self, other: OtherTable) -> TableChoice | _ItemChoice:
        if not other.is_model:
            return TableChoice(other, self._workspace.tables, self._start_folder)
        if not other.required:
            return _ItemChoice([None, *self._documents], None)
        another = next((item for item in self._documents if item is not self._document), None)
        return _ItemChoice(self._documents, another)

    def _add_editors(self) -> None:
        """Add the rows that lead to dialogs of their own."""
        if name := matched_input(self._method):
            choice = self._choices.get(name) or self.others[name]
            matching = row(
                self.matching, STRETCH, button("Match…", lambda: self.attempt(self._match))
            )
            position, _ = cast(tuple[int, object], self.form.main.getWidgetPosition(choice))
            self.form.main.insertRow(position + 1, "", matching)
        if hasattr(self._method.options, "require"):
            knowledge = row(self.known, STRETCH, button("Edit…", self._edit_knowledge))
            self.form.main.addRow("Knowledge", knowledge)

    def _inputs_changed(self) -> None:
        document = self._document
        item = self._main_table
        self.known.setText(knowledge_summary(self._knowledge))
        if document:
            self._offer_variables(document)
        if item:
            self.form.offer("table", _usable_columns(item))
            columns = [column.name for column in item.table.columns]
            self.form.offer("columns", columns)
            self.form.offer("keys", [NO_KEY, *columns])
        # A table that is matched to another model is reported below.
        with suppress(StudioError):
            self.form.suggest("target", self._only_target())
        if document and item:
            self.attempt(
                lambda: self.matching.setText(matching_summary(document.model, item.table))
            )
        else:
            self.matching.clear()

    def _offer_variables(self, document: Editable) -> None:
        targets, initial = _targets(document.model)
        names = labels_of(document.model).only(targets)
        if self._method.evidence and isinstance(document, Document):
            evidence = document.model.evidence
            unobserved = [name for name in document.selection.nodes if name not in evidence]
            if unobserved:
                initial = unobserved[0]
            self.form.offer("cases", list(document.model.cases))
        if "parent" in self.form.inputs and isinstance(document, Document):
            self.form.offer("model", names)
            arcs = document.selection.arcs or list(document.model.arcs)
            if len(arcs) == 1:
                self.form.suggest("parent", arcs[0][0])
                self.form.suggest("child", arcs[0][1])
        else:
            self.form.offer("model", names, initial)
        if isinstance(document, Document):
            for role in ("treatment", "outcome"):
                self.form.offer(role, names, next(iter(document.model.causality.named(role)), ""))

    def _only_target(self) -> str:
        """Return the target if only one name fits, and otherwise ``""``."""
        document = self._document
        item = self._main_table
        if document and item:
            return _lacking_variable(document.model, item.table)
        if item:
            return _label_column(item.table)
        if isinstance(document, Document):
            model = document.model
            unobserved = [name for name in model.nodes if name not in model.evidence]
            return _only(model.watched) or _only(unobserved)
        return ""

    def _offer_states(self, text: str) -> None:
        document = self._document
        if not isinstance(document, Document):
            return
        name = labels_of(document.model).typed(text)
        if name in document.model.nodes:
            states = document.model.variable(name).states
            self.form.offer("states", states, states[0] if states else "")

    def _match(self) -> None:
        document = self._document
        item = self._table or self.others[matched_input(self._method)].chosen()
        if not isinstance(item, OpenTable):
            raise StudioError("To match a table, open it first, and then choose it here.")
        if document and document.model.variables:
            MatchingDialog(self, document.model, item).run()
            self._inputs_changed()

    def _edit_knowledge(self) -> None:
        assert self._table
        names = _usable_columns(self._table)
        dialog = KnowledgeDialog(self, names, self._knowledge, self._workspace.documents)
        if dialog.run():
            self._knowledge = dialog.knowledge
            self._inputs_changed()

    def _copy(self) -> None:
        options = self._chosen_options()
        inputs = {"model": self._document, "table": self._table, **self._chosen_others()}
        repeat = repeat_method(self._method, options, inputs)
        QGuiApplication.clipboard().setText(str(repeat))
        self._copied.setText(repeat.notice)
        self._copied.show()

    def _chosen_options(self) -> Options:
        options = self.form.values(**self._knowledge)
        values = options.values
        for field in option_fields(type(options)):
            if not field.names:
                continue
            if values[field.name].strip():
                values[field.name] = self._checked_name(field, values)
            elif field.is_required:
                raise StudioError(f"Choose the {field.title.lower()}.")
            else:
                values[field.name] = ""
        self._check_labels(values)
        return type(options)(**values)

    def _check_labels(self, values: dict[str, Any]) -> None:
        """Refuse a label of a treatment or an outcome that neither the model nor the table has."""
        document = self._document
        if "treatment" not in values or not isinstance(document, Document):
            return
        item = self._main_table
        if item is None and any(self._chosen_others().values()):
            return
        columns = match_columns(item.table, document.model.variables) if item else {}
        for option, role in _LABELS.items():
            text = values[option]
            # Whether a number is allowed depends on the estimate.
            if not text or parse_number(text) is not None:
                continue
            variable = document.model.variable(values[role])
            column = columns.get(variable.name)
            labels = [column.states] if column and column.is_discrete else []
            _check_label(variable.name, [*labels, variable.states], text)

    def _checked_name(self, field: OptionField, values: dict[str, Any]) -> str:
        """Return an option's name as the model or the table spells it, or refuse it."""
        text: str = values[field.name]
        check = known_name if field.is_required else known_names
        if field.names in ("table", "columns", "keys"):
            item = self._main_table
            if item is None:
                # A table that is not open is read only when the method runs.
                return text
            columns = [column.name for column in item.table.columns]
            if field.names == "keys" and respelled(text, [*columns, NO_KEY]) == NO_KEY:
                return NO_KEY
            return check(f"{field.title}: there is no column", text, columns)
        model = self._document.model if self._document else None
        if model is None:
            return text
        if not is_network(model):
            return respelled(text, [variable.name for variable in model.variables])
        if field.names == "cases":
            return known_name("There is no saved case", text, model.cases)
        if field.names != "states":
            return check(f"{field.title}: there is no variable", text, model.nodes)
        variable = model.variable(values["target"])
        if variable.continuous:
            return ""
        return variable.states[variable.index(respelled(text, variable.states))]

    def _chosen_others(self) -> dict[str, Any]:
        return {name: choice.chosen() for name, choice in self.others.items()}

    def _start_folder(self) -> Path:
        item = self._table
        return item.source.parent if item and item.source else Path.cwd()
