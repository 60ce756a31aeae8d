"""How a model is drawn. Nothing here affects a probability."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

Point = tuple[float, float]


@dataclass(frozen=True)
class Look:
    """One node's place (its centre; ``None`` until laid out), colour and form."""

    position: Point | None = None
    colour: str = ""
    compact: bool = False


@dataclass(frozen=True)
class Note:
    text: str
    position: Point


PLAIN = Look()


@dataclass(frozen=True)
class Diagram:
    looks: Mapping[str, Look] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()

    def __post_init__(self) -> None:
        kept = {name: look for name, look in self.looks.items() if look != PLAIN}
        object.__setattr__(self, "looks", kept)

    def look(self, name: str) -> Look:
        return self.looks.get(name, PLAIN)

    def changed(self, attribute: str, values: Mapping[str, Any]) -> Self:
        """Set one attribute of :class:`Look` for several nodes."""
        looks = {n: replace(self.look(n), **{attribute: value}) for n, value in values.items()}
        return replace(self, looks={**self.looks, **looks})
