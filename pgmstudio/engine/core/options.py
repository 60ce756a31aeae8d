"""Typed options of a method, from which its form and its flags are made."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import msgspec
from msgspec import Meta

from pgmstudio.engine.core.errors import StudioError, unknown_name

#: Lists of names, such as arcs or tiers.
Groups = tuple[tuple[str, ...], ...]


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
    """Describe an option. A form shows the ``main`` ones and folds the rest away.

    With ``names`` set to ``model``, ``table`` or ``columns``, it offers the model's variables, the
    columns that are learned from, or all of them; with ``states`` or ``cases``, the target's states
    or the model's cases.
    ``joiner`` stands between the names of a typed group. ``when`` lists the methods it applies to.
    For an ``automatic`` number, 0 leaves the choice to the method, and the form says so,
    perhaps in other words. A main name must be chosen, unless it is ``optional``.
    """
    extra = {
        "main": main,
        "names": names,
        "joiner": joiner,
        "when": when,
        "automatic": "automatic" if automatic is True else automatic or "",
        "optional": optional,
    }
    return Meta(title=title, description=description, extra=extra, **bounds)


Seed = Annotated[int, option("Seed", "The same seed gives the same result.", ge=0, le=2**31 - 1)]


@dataclass(frozen=True)
class OptionField:
    name: str
    title: str
    description: str
    kind: type
    default: Any
    choices: tuple[str, ...]
    low: float | None
    high: float | None
    main: bool
    names: str
    joiner: str
    when: str
    automatic: str
    optional: bool

    def checked(self, value: Any) -> Any:
        if self.joiner:
            return tuple(map(self._group, [value] if isinstance(value, str) else value))
        if self.choices:
            if value not in self.choices:
                raise unknown_name(f"There is no {self.title.lower()}", str(value), self.choices)
            return value
        try:
            plain = value.item() if hasattr(value, "item") else value
            if self.kind is float and isinstance(plain, str) and re.fullmatch(r"[+-]?\.\d+", plain):
                plain = float(plain)
            value = msgspec.convert(plain, self.kind, strict=False)
        except msgspec.ValidationError:
            wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}[
                self.kind
            ]
            raise StudioError(f"{self.title} must be {wanted}, not {value!r}.") from None
        if self.low is not None and self.high is not None and not self.low <= value <= self.high:
            raise StudioError(f"{self.title} must be from {self.low:,} to {self.high:,}.")
        return value

    def _group(self, given: Any) -> tuple[str, ...]:
        typed = isinstance(given, str)
        names = (
            [name.strip() for name in given.split(self.joiner)] if typed else list(map(str, given))
        )
        if self.joiner == "->" and len(names) != 2:
            raise StudioError(f"An arc is written FROM->TO, not {given!r}.")
        return tuple(names)


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """Fields are ``Annotated[type, option(...)]`` with a default; numbers have both bounds."""

    @property
    def values(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)

    @property
    def changed(self) -> dict[str, Any]:
        """The values that differ from the defaults."""
        usual = {field.name: field.default for field in option_fields(type(self))}
        return {name: value for name, value in self.values.items() if value != usual[name]}

    @classmethod
    def checked(cls, /, **values: Any) -> Self:
        """Build from a user's values. The plain constructor does not check bounds."""
        fields = {field.name: field for field in option_fields(cls)}
        for name in values.keys() - fields.keys():
            raise unknown_name("There is no option", name, fields)
        return cls(**{name: fields[name].checked(value) for name, value in values.items()})


@cache
def option_fields(options: type) -> tuple[OptionField, ...]:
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
