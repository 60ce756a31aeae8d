"""What the user knows before a search: required and forbidden arcs, tiers and a starting graph."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtWidgets import QComboBox, QListWidget, QSizePolicy, QSpinBox, QWidget

from pgmstudio.controller.document import Document
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted
from pgmstudio.engine.core.options import Groups
from pgmstudio.ui.prompts import Dialog
from pgmstudio.ui.typed_names import known_name
from pgmstudio.ui.widgets import STRETCH, button, label, row, searchable_choice

_NOUNS = {
    "require": "required arc",
    "forbid": "forbidden arc",
    "tier": "tier",
    "start": "starting arc",
}
_ARC_RULES = ("require", "forbid")


def knowledge_summary(knowledge: Mapping[str, Groups]) -> str:
    """Return the knowledge in a few words, such as ``2 required arcs, 3 tiers``."""
    counts = [counted(len(rules), _NOUNS[kind]) for kind, rules in knowledge.items() if rules]
    return ", ".join(counts) or "None"


class KnowledgeDialog(Dialog):
    """Edits the knowledge about the named columns. An open model can be the starting graph."""

    def __init__(
        self,
        parent: QWidget,
        names: Sequence[str],
        knowledge: Mapping[str, Groups],
        documents: Sequence[Document],
    ) -> None:
        super().__init__(parent, "Knowledge")
        self._names = names
        self._rule_of_arc = {arc: rule for rule in _ARC_RULES for arc in knowledge.get(rule, ())}
        self._tier_of: dict[str, int] = {}
        for number, tier in enumerate(knowledge.get("tier", ()), 1):
            self._tier_of.update(dict.fromkeys(tier, number))
        self._start = knowledge.get("start", ())
        self._graphs: list[Groups] = [(), *(tuple(document.model.arcs) for document in documents)]

        self.tail = self._name_choice()
        self.head = self._name_choice()
        self.member = self._name_choice()
        self.tier = QSpinBox(minimum=1, maximum=99)
        self.rules = QListWidget()
        starts = QComboBox()
        starts.addItems(["No arcs", *(document.name for document in documents)])
        if self._start in self._graphs:
            starts.setCurrentIndex(self._graphs.index(self._start))
        starts.currentIndexChanged.connect(self._start_chosen)
        require = button("Require", partial(self.attempt, partial(self._add_arc, "require")))
        forbid = button("Forbid", partial(self.attempt, partial(self._add_arc, "forbid")))
        put_in_tier = button("Put in tier", partial(self.attempt, self._put_in_tier))
        self.set_body(
            row(label("Arc"), self.tail, label("→"), self.head, require, forbid),
            row(label("Variable"), self.member, label("Tier"), self.tier, put_in_tier),
            label("No arc leads to an earlier tier. A variable in no tier is free.", "muted"),
            self.rules,
            row(label("Start from"), starts, STRETCH, button("Remove", self._remove_rule)),
            width=560,
        )
        self._list_rules()

    @property
    def knowledge(self) -> dict[str, Groups]:
        """What was entered, as the options ``require``, ``forbid``, ``tier`` and ``start``."""
        numbers = sorted(set(self._tier_of.values()))
        return {
            "require": self._arcs_under("require"),
            "forbid": self._arcs_under("forbid"),
            "tier": tuple(self._members_of(number) for number in numbers),
            "start": self._start,
        }

    def _arcs_under(self, wanted: str) -> Groups:
        return tuple(arc for arc, rule in self._rule_of_arc.items() if rule == wanted)

    def _members_of(self, wanted: int) -> tuple[str, ...]:
        return tuple(name for name, tier in self._tier_of.items() if tier == wanted)

    def _name_choice(self) -> QComboBox:
        choice = searchable_choice(self._names)
        choice.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        return choice

    def _chosen_name(self, choice: QComboBox) -> str:
        return known_name("There is no column", choice.currentText(), self._names)

    def _start_chosen(self, position: int) -> None:
        self._start = self._graphs[position]

    def _add_arc(self, rule: str) -> None:
        tail = self._chosen_name(self.tail)
        head = self._chosen_name(self.head)
        if tail == head:
            raise StudioError("Choose two different variables.")
        self._rule_of_arc[tail, head] = rule
        self._list_rules()

    def _put_in_tier(self) -> None:
        self._tier_of[self._chosen_name(self.member)] = self.tier.value()
        self._list_rules()

    def _remove_rule(self) -> None:
        # The list has the arcs first, and then the members of tiers.
        arcs = list(self._rule_of_arc)
        position = self.rules.currentRow()
        if position >= len(arcs):
            name = list(self._tier_of)[position - len(arcs)]
            del self._tier_of[name]
        elif position >= 0:
            del self._rule_of_arc[arcs[position]]
        self._list_rules()

    def _list_rules(self) -> None:
        self.rules.clear()
        for arc, rule in self._rule_of_arc.items():
            self.rules.addItem(f"{rule.capitalize()} {' → '.join(arc)}")
        for name, tier in self._tier_of.items():
            self.rules.addItem(f"Tier {tier}: {name}")
