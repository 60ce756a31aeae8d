"""Which columns play which part in an estimate, and which labels are compared by default."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgmstudio.engine.core.errors import unknown_name
from pgmstudio.engine.core.formatting import natural_key
from pgmstudio.engine.core.numbers import format_number, parse_number
from pgmstudio.engine.data.scales import is_off_scale
from pgmstudio.engine.learning.structure.arc_effects import rising_states
from pgmstudio.engine.model.variable import Variable

#: A label or a number that a treatment is set to.
Setting = str | float

#: Labels that are the reference, wherever the alphabet puts them.
_REFERENCES = (
    *("control", "placebo", "sham", "untreated", "unexposed", "baseline", "none", "no", "false"),
    *("standard", "standard care", "usual care"),
)
_TRUTHS = ({"1", "true", "yes"}, {"0", "false", "no"})


@dataclass(frozen=True)
class Design:
    """The columns of a table that identify an effect.

    With ``mediators`` it is a front-door design, and with ``instruments`` an instrumental one.
    """

    treatment: str
    outcome: str
    adjusted: Sequence[str] = ()
    mediators: Sequence[str] = ()
    instruments: Sequence[str] = ()
    #: The first setting is compared with the second.
    contrast: tuple[Setting, Setting] | None = None
    #: The outcome's label whose probability is the outcome.
    state: str = ""


def rising_labels(labels: Sequence[str]) -> list[str]:
    """Return all the labels from the reference to the highest, whatever order they come in."""
    natural = sorted(labels, key=natural_key)
    if len(natural) < 2:
        return natural
    # A label such as "unknown", or a word among numbers, is neither the reference nor the highest.
    answers = [label for label in natural if not is_off_scale(label)]
    numbers = [label for label in answers if parse_number(label) is not None]
    if len(numbers) > len(answers) / 2 and not set(map(str.casefold, answers)) & set(_REFERENCES):
        answers = [label for label in answers if any(map(str.isdigit, label))]
    if 1 < len(answers) < len(natural):
        reference, *higher = rising_labels(answers)
        return [reference, *(label for label in natural if label not in answers), *higher]
    scale = [natural[position] for position in rising_states(Variable("labels", tuple(natural)))]
    if len(scale) > 2:
        return [scale[0], *(label for label in natural if label not in scale), *scale[1:]]
    return sorted(scale or natural, key=lambda label: label.casefold() not in _REFERENCES)


def default_contrast(labels: Sequence[str]) -> tuple[str, str]:
    """Return the highest label and the reference.

    >>> default_contrast(["yes", "no"]), default_contrast(["placebo", "drug"])
    (('yes', 'no'), ('drug', 'placebo'))
    """
    rising = rising_labels(labels)
    return rising[-1], rising[0]


def default_state(labels: Sequence[str]) -> str:
    """Return the label whose probability is the outcome, which is the highest."""
    return rising_labels(labels)[-1]


def setting_text(setting: Setting) -> str:
    """Return a setting as it is shown."""
    return setting if isinstance(setting, str) else format_number(setting)


def setting_number(setting: Setting) -> float | None:
    """Return the number that a setting is or spells, or ``None``."""
    return parse_number(setting if isinstance(setting, str) else repr(float(setting)))


def find_label(name: str, labels: Sequence[str], setting: Setting) -> str:
    """Return the label of ``name`` that a setting means, in any letter case or as a number."""
    text = str(setting).strip()
    number = setting_number(setting)
    truths = next((words for words in _TRUTHS if text.casefold() in words), set())
    for matches in (
        [label for label in labels if label == text],
        [label for label in labels if label.casefold() == text.casefold()],
        [label for label in labels if number is not None and parse_number(label) == number],
        [label for label in labels if len(labels) == 2 and label.casefold() in truths],
    ):
        if matches:
            return matches[0]
    raise unknown_name(f"{name} has no label", text, labels)
