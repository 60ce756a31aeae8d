"""Typed options of a method, from which its form, its flags and its Python keywords are made."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import msgspec
from msgspec import Meta

from pgmstudio.engine.core.choice_titles import choice_title
from pgmstudio.engine.core.errors import StudioError, unknown_name

#: Lists of names, such as arcs or tiers.
Groups = tuple[tuple[str, ...], ...]

_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
#: A number such as .5, which msgspec does not read.
_BARE_FRACTION = re.compile(r"[+-]?\.\d+")
#: Values that descriptions also use as ordinary words. They name a choice where a clause opens.
_PLAIN_WORDS = frozenset(
    {"and", "both", "cells", "characters", "columns", "either", "everyone", "exact", "gaps"}
    | {"letters", "model", "network", "no", "numbers", "or", "order", "rows", "words", "counts"}
    | {"chain", "bins", "yes"}
)
_OPENINGS = ("", ". ", "; ")


def option(
    title: str,
    description: str,
    *,
    main: bool = False,
    names: str = "",
    joiner: str = "",
    when: str = "",
    automatic: bool | str = False,
    optional: bool = False,
    **bounds: Any,
) -> Meta:
    """Describe a field of an :class:`Options` class.

    ``bounds`` are ``ge`` and ``le``, and ``automatic=True`` stands for the word "automatic".
    :class:`OptionField` says what the other keywords mean.
    """
    if isinstance(automatic, bool):
        automatic = "automatic" if automatic else ""
    extra = {
        "main": main,
        "names": names,
        "joiner": joiner,
        "when": when,
        "automatic": automatic,
        "optional": optional,
    }
    return Meta(title=title, description=description, extra=extra, **bounds)


Seed = Annotated[int, option("Seed", "The same seed gives the same result.", ge=0, le=2**31 - 1)]


@dataclass(frozen=True)
class OptionField:
    """All that is declared about one option."""

    name: str
    title: str
    description: str
    kind: type
    default: Any
    choices: tuple[str, ...]
    low: float | None
    high: float | None
    #: A form shows the main options, and folds the rest away.
    main: bool
    #: Which names a form offers: the variables of the ``model``, the columns of the ``table`` that
    #: are learned from, all its ``columns``, those and "none" as ``keys``, the target's ``states``
    #: or the model's ``cases``. A ``treatment`` or an ``outcome`` starts as the marked variable.
    names: str
    #: For :data:`Groups`, what is typed between the names of one group.
    joiner: str
    #: The values of the option ``method`` to which it applies, separated by spaces.
    when: str
    #: If the default leaves the choice to the method, the words in which a form says so.
    automatic: str
    #: A form insists that a main name is chosen, unless it is optional.
    optional: bool

    @property
    def flag(self) -> str:
        """Its flag on the command line, such as ``--max-parents``."""
        return "--" + self.name.replace("_", "-")

    @property
    def choice_titles(self) -> dict[str, str]:
        """What a form calls each of the choices."""
        return {value: choice_title(self.name, value) for value in self.choices}

    @property
    def is_required(self) -> bool:
        """Whether a form insists that a name is chosen."""
        return bool(self.names) and self.main and not self.optional

    @property
    def form_description(self) -> str:
        """The description, with the titles of the choices in place of their values."""
        titles = self.choice_titles

        def titled(word: re.Match[str]) -> str:
            is_choice = word[0] in titles and (
                word[0] not in _PLAIN_WORDS or self.description[: word.start()][-2:] in _OPENINGS
            )
            return f"“{titles[word[0]]}”" if is_choice else word[0]

        return re.sub(r"[\w-]+", titled, self.description)

    def checked(self, value: Any) -> Any:
        """Return a user's value in the option's type, or raise a :class:`StudioError`."""
        if self.joiner:
            groups = [value] if isinstance(value, str) else value
            return tuple(self._checked_group(group) for group in groups)
        if self.choices:
            if value not in self.choices:
                raise unknown_name(f"There is no {self.title.lower()}", str(value), self.choices)
            return value
        value = self._converted(value)
        if self.automatic and value == self.default:
            return value
        if self.low is not None and self.high is not None and not self.low <= value <= self.high:
            raise StudioError(f"{self.title} must be from {self.low:,} to {self.high:,}.")
        return value

    def _converted(self, value: Any) -> Any:
        # A numpy scalar gives its Python value by item().
        plain = value.item() if hasattr(value, "item") else value
        if self.kind is float and isinstance(plain, str) and _BARE_FRACTION.fullmatch(plain):
            plain = float(plain)
        try:
            return msgspec.convert(plain, self.kind, strict=False)
        except msgspec.ValidationError:
            wanted = _TYPE_NAMES[self.kind]
            raise StudioError(f"{self.title} must be {wanted}, not {value!r}.") from None

    def _checked_group(self, group: Any) -> tuple[str, ...]:
        if isinstance(group, str):
            names = tuple(name.strip() for name in group.split(self.joiner))
        else:
            names = tuple(map(str, group))
        if self.joiner == "->" and len(names) != 2:
            raise StudioError(f"An arc is written FROM->TO, not {group!r}.")
        return names


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """The base of every method's options.

    Each field is an ``Annotated[type, option(...)]`` with a default. Numbers have both bounds.
    """

    @property
    def values(self) -> dict[str, Any]:
        """The value of every option, by name."""
        return msgspec.structs.asdict(self)

    @property
    def changed(self) -> dict[str, Any]:
        """The values that differ from the defaults."""
        defaults = {field.name: field.default for field in option_fields(type(self))}
        return {name: value for name, value in self.values.items() if value != defaults[name]}

    @classmethod
    def checked(cls, /, **values: Any) -> Self:
        """Build from a user's values. The plain constructor does not check bounds."""
        fields = {field.name: field for field in option_fields(cls)}
        for name in values:
            if name not in fields:
                raise unknown_name("There is no option", name, fields)
        return cls(**{name: fields[name].checked(value) for name, value in values.items()})


@cache
def option_fields(options: type) -> tuple[OptionField, ...]:
    """Return the fields of an :class:`Options` class, those of its bases first."""
    fields = []
    for field in msgspec.structs.fields(options):
        kind, meta = get_args(field.type)
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        fields.append(
            OptionField(
                name=field.name,
                title=meta.title,
                description=meta.description,
                kind=str if choices else kind,
                default=field.default,
                choices=choices,
                low=meta.ge,
                high=meta.le,
                **meta.extra,
            )
        )
    return tuple(fields)
