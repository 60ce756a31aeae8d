"""Replacing the names that a format forbids, and restoring them on reading.

A comment at the end of the file says what the replacements stand for.
"""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import replace

from pgmstudio.engine.formats.common.causality import record_causality, restore_causality
from pgmstudio.engine.formats.common.details import restore_details
from pgmstudio.engine.formats.common.records import RecordedNetwork, read_record, record_text
from pgmstudio.engine.formats.common.undecided import record_undecided, restore_undecided
from pgmstudio.engine.formats.equations.rewriting import renamed_equation
from pgmstudio.engine.model.cpds import EquationCPD
from pgmstudio.engine.model.diagram import Diagram
from pgmstudio.engine.model.edits.kinds import for_families
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable

#: Returns a name or label in a form that a format allows.
Sanitiser = Callable[[str], str]
#: By variable: its new name, and the new labels of those of its states that change.
_Renaming = Mapping[str, tuple[str, Mapping[str, str]]]

_COMMENT_MARK = "PGMStudio-names:"
#: Signs that tell names apart, and the words that stand for them.
_SIGNS = {
    "<=|≤": "le",
    ">=|≥": "ge",
    "<": "lt",
    ">": "gt",
    r"\+": "plus",
    r"(?<!\w)[-\u2212](?=[\d.]|inf)|[-\u2212]$": "minus",
    "%": "percent",
}
#: With a number after it, a name still fits the 30 characters that Netica allows.
_LONGEST_NUMBERED_STEM = 22
_MAX_LENGTH = 200


def one_line(text: str) -> str:
    """Return the text with each run of spaces and control characters made one space."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ufffd-\uffff]", " ", text).split())


def identifier(text: str, reserved: Container[str] = ()) -> str:
    """Return the text as ASCII letters, digits and underscores, starting with a letter."""
    ascii_text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    word = re.sub(r"\W+", "_", ascii_text)
    if not word[:1].isalpha() or word in reserved:
        word = "x" + word
    return word[:_MAX_LENGTH]


def readable_identifier(text: str, reserved: Container[str] = ()) -> str:
    """Return an :func:`identifier` in which signs are words: ``<5`` becomes ``lt_5``."""
    return identifier(text if identifier(text) == text else spelled_out(text), reserved)


def spelled_out(text: str) -> str:
    """Return the text's words and signs in ASCII, joined by underscores. Full stops stay."""
    for sign, word in _SIGNS.items():
        text = re.sub(sign, f" {word} ", text)
    words = re.findall(r"[\w.]+", unicodedata.normalize("NFC", text))
    return re.sub(r"[^\w.]", "_", "_".join(map(_ascii_word, words)))


def _ascii_word(word: str) -> str:
    """Drop accents, and give a letter that has no Latin form as its code, such as ``u6674``."""
    letters = unicodedata.normalize("NFKD", word.replace("ß", "ss"))
    return "".join(
        letter if letter.isascii() else f"u{ord(letter):04x}"
        for letter in letters
        if not unicodedata.combining(letter)
    )


def sanitise_names(
    model: Network, sanitise_name: Sanitiser, sanitise_state: Sanitiser
) -> RecordedNetwork:
    """Give the variables and states names that a format allows, and keep them distinct.

    A renamed variable or state that had no title has its real name as one. The record also has the
    arcs that are undecided and the network's causality, for which no other format has a place.
    """
    new_names = _replacements([*model.nodes, *model.constants], sanitise_name)
    renaming = {}
    inverse = {}
    for variable in model.variables:
        new_labels = _replacements(variable.states, sanitise_state)
        if new_labels or variable.name in new_names:
            new_name = new_names.get(variable.name, variable.name)
            renaming[variable.name] = (new_name, new_labels)
            inverse[new_name] = (variable.name, {new: old for old, new in new_labels.items()})
    for name in model.constants:
        if name in new_names:
            renaming[name] = (new_names[name], {})
            inverse[new_names[name]] = (name, {})
    renamed = _rename(model, renaming, is_restoring=False)
    records = (
        record_text(_COMMENT_MARK, inverse),
        record_undecided(model),
        record_causality(renamed),
    )
    return RecordedNetwork(renamed, "\n".join(records))


def restore_names(model: Network, text: str) -> Network:
    """Undo :func:`sanitise_names` and ``set_details_aside``, if the file has their comments."""
    model = restore_causality(model, text)
    # Renaming would drop findings. We write none, so a file that has them was edited elsewhere.
    if model.evidence or model.cases:
        return restore_undecided(model, text)
    if renaming := read_record(text, _COMMENT_MARK, tuple[str, dict[str, str]]):
        model = _rename(model, renaming, is_restoring=True)
    model = restore_details(model, text)
    return restore_undecided(replace(model, nodes=for_families(model.nodes, model.constants)), text)


def _replacements(names: Iterable[str], sanitise: Sanitiser) -> dict[str, str]:
    """Return a new name for each that must change. One that is taken gets a number."""
    sanitised = {name: sanitise(name) for name in names}
    taken = {name for name, stem in sanitised.items() if stem == name}
    replacements = {}
    number = 1
    for name, stem in sanitised.items():
        if stem == name:
            continue
        replacement = stem
        while replacement in taken:
            number += 1
            replacement = f"{stem[:_LONGEST_NUMBERED_STEM]}_{number}"
        taken.add(replacement)
        replacements[name] = replacement
    return replacements


def _rename(model: Network, renaming: _Renaming, is_restoring: bool) -> Network:
    """Return the parts of a network that other formats hold, under new names.

    An equation that is to be written keeps the real names, which its writer translates.
    """

    def new_name(name: str) -> str:
        return renaming[name][0] if name in renaming else name

    variables = {}
    for name, node in model.nodes.items():
        new_labels = renaming[name][1] if name in renaming else {}
        variables[name] = _rename_variable(node.variable, new_name(name), new_labels, is_restoring)
    constant_names = {name: new_name(name) for name in model.constants}
    nodes = []
    for name, node in model.nodes.items():
        cpd = node.cpd
        if is_restoring and isinstance(cpd, EquationCPD):
            parents = [variables[parent] for parent in node.parents]
            cpd = renamed_equation(cpd, variables[name], parents, constant_names)
        nodes.append(Node(variables[name], tuple(map(new_name, node.parents)), cpd, node.support))
    looks = {new_name(name): look for name, look in model.diagram.looks.items()}
    groups = model.diagram.groups.with_members({name: new_name(name) for name in model.nodes})
    transitions = {
        new_name(name): replace(transition, previous=tuple(map(new_name, transition.previous)))
        for name, transition in model.transitions.items()
    }
    return type(model).of(
        nodes,
        name=model.name,
        description=model.description,
        properties=model.properties,
        diagram=Diagram(looks, model.diagram.notes, groups=groups),
        transitions=transitions,
        constants={new_name(name): value for name, value in model.constants.items()},
        causality=model.causality.renamed({name: new_name(name) for name in model.nodes}),
    )


def _rename_variable(
    variable: Variable, name: str, new_labels: Mapping[str, str], is_restoring: bool
) -> Variable:
    title = variable.title
    if is_restoring and title == one_line(name):
        title = ""
    elif not is_restoring and not title and name != variable.name:
        title = variable.name
    labels = {state: new_labels.get(state, state) for state in variable.states}
    role = variable.role.renamed(labels) if variable.role else None
    states = tuple(labels.values())
    state_titles = variable.shown_states
    if is_restoring:
        pairs = zip(variable.state_titles, states, strict=False)
        state_titles = tuple("" if shown == one_line(state) else shown for shown, state in pairs)
    return replace(
        variable, name=name, states=states, title=title, role=role, state_titles=state_titles
    )
