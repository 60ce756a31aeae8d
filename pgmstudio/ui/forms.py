"""A form generated from a method's typed options."""

from collections.abc import Collection, Sequence
from typing import Any, Generic, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from pgmstudio.engine.core.numbers import format_number, parse_number
from pgmstudio.engine.core.options import OptionField, Options, option_fields
from pgmstudio.ui.search import NameChoice
from pgmstudio.ui.theme import icon
from pgmstudio.ui.widgets import (
    STRETCH,
    column,
    holder,
    row,
    tool_button,
    tooltip,
)

_Options = TypeVar("_Options", bound=Options)


class OptionsForm(QWidget, Generic[_Options]):
    """Shows the main options, and folds the rest away."""

    edited = Signal()

    def __init__(
        self,
        values: _Options,
        folds: bool = True,
        without: Sequence[str] = (),
        resizes: bool = True,
    ) -> None:
        """Build a form that starts with ``values``, and has no field for those in ``without``.

        Unless it ``folds``, it shows all options at once. It ``resizes`` its window when it
        unfolds.
        """
        super().__init__()
        self._resizes = resizes
        self._options_class = type(values)
        self.inputs: dict[str, QWidget] = {}
        self.main = QFormLayout()
        folded = QFormLayout()
        folded.setContentsMargins(0, 0, 0, 0)
        # Lists of names have editors of their own.
        self._fields = [
            field
            for field in option_fields(self._options_class)
            if not field.joiner and field.name not in without
        ]
        for field in self._fields:
            widget = self._make_input(field)
            self.inputs[field.name] = widget
            widget.setToolTip(tooltip(field.form_description))
            rows = self.main if field.main or not folds else folded
            rows.addRow(field.title, widget)
        self._folded = holder(folded)
        self.more = tool_button("chevron-right", "", self._toggle_folded, "More options")
        self.setLayout(column(self.main, row(self.more, STRETCH), self._folded))
        self._folded.hide()
        if not folded.rowCount():
            self.more.hide()
        self._folded_rows = folded
        self.edited.connect(self._show_relevant)
        self.show_values(values)

    def values(self, **others: Any) -> _Options:
        """Return the options in the form, with ``others`` for those that it does not show.

        Raises ``StudioError`` for a value that is out of bounds.
        """
        entered = {
            field.name: self._value(field) for field in self._fields if self._is_relevant(field)
        }
        return self._options_class.checked(**entered, **others)

    def show_values(self, values: _Options) -> None:
        """Fill the form in, without emitting ``edited``."""
        self.blockSignals(True)
        for field in self._fields:
            widget = self.inputs[field.name]
            value = getattr(values, field.name)
            if isinstance(widget, QComboBox) and field.choices:
                widget.setCurrentIndex(widget.findData(value))
            elif isinstance(widget, QComboBox):
                widget.setCurrentText(value)
            elif isinstance(widget, QCheckBox):
                widget.setChecked(value)
            elif isinstance(widget, QLineEdit):
                text = format_number(value) if field.kind is float else str(value)
                widget.setText("" if field.automatic and value == field.default else text)
                widget.setCursorPosition(0)
        self.blockSignals(False)
        self._show_relevant()

    def offer(self, source: str, names: Collection[str], initial: str = "") -> None:
        """List names in the fields that take one from this source; see ``OptionField.names``.

        A field keeps its text if that is among the names, and otherwise starts with ``initial``.
        A required one for which there is only one name starts with that.
        """
        for field in self._fields:
            choice = self.inputs[field.name]
            if field.names != source or not isinstance(choice, NameChoice):
                continue
            is_forced = field.is_required and len(names) == 1
            choice.offer(names, next(iter(names)) if is_forced else initial)
            # Of several fields for the same names, only the first starts filled.
            initial = ""

    def suggest(self, option: str, name: str) -> None:
        """Put a name into the field of an option, if that is required and still empty."""
        for field in self._fields:
            choice = self.inputs[field.name]
            is_wanted = field.name == option and field.is_required
            if is_wanted and isinstance(choice, NameChoice) and not choice.currentText():
                choice.choose(name)

    def _is_relevant(self, field: OptionField) -> bool:
        method = self.inputs.get("method")
        if not field.when or not isinstance(method, QComboBox):
            return True
        return method.currentData() in field.when.split()

    def _show_relevant(self) -> None:
        for field in self._fields:
            if field.when:
                widget = self.inputs[field.name]
                rows = self.main if self.main.indexOf(widget) >= 0 else self._folded_rows
                rows.setRowVisible(widget, self._is_relevant(field))

    def _make_input(self, field: OptionField) -> QWidget:
        if field.choices:
            choice = QComboBox()
            for value, title in field.choice_titles.items():
                choice.addItem(title, value)
            choice.setMaxVisibleItems(len(field.choices))
            choice.currentIndexChanged.connect(self.edited)
            return choice
        if field.names:
            return NameChoice()
        if field.kind is bool:
            box = QCheckBox()
            box.toggled.connect(self.edited)
            return box
        line = QLineEdit(placeholderText=field.automatic)
        line.editingFinished.connect(self.edited)
        return line

    def _value(self, field: OptionField) -> Any:
        widget = self.inputs[field.name]
        if isinstance(widget, NameChoice):
            return widget.name
        if isinstance(widget, QComboBox):
            return widget.currentData()
        if isinstance(widget, QCheckBox):
            return widget.isChecked()
        assert isinstance(widget, QLineEdit)
        text = widget.text().strip()
        if field.automatic and not text:
            text = str(field.default)
        if field.kind is int:
            # Commas and spaces may group the digits.
            return "".join(text.replace(",", "").split())
        number = parse_number(text) if field.kind is float else None
        return text if number is None else number

    def _toggle_folded(self) -> None:
        self._folded.setVisible(self._folded.isHidden())
        self.more.setIcon(icon("chevron-right" if self._folded.isHidden() else "chevron-down"))
        if not self._resizes:
            return
        for widget in (self, self.window()):
            if layout := widget.layout():
                layout.activate()
        self.window().resize(self.window().width(), self.window().sizeHint().height())
