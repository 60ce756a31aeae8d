"""How a model is drawn. Nothing here changes a number, but an undecided arc can withhold one."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.model.groups import Groups

Point = tuple[float, float]
#: Nodes and links; variables and factors; or the grid's variables as pixels.
View = Literal["graph", "factors", "picture"]


@dataclass(frozen=True)
class Look:
    """One node's place (its centre; ``None`` until laid out), colour and form."""

    position: Point | None = None
    colour: str = ""
    compact: bool = False


@dataclass(frozen=True)
class Note:
    """A piece of text on the canvas."""

    text: str
    position: Point


@dataclass(frozen=True)
class Effect:
    """How a child follows one parent while its other parents stay as they are."""

    #: From 0 to 1, on the scale of a partial correlation.
    strength: float
    #: Whether the child rises or falls as the parent rises; "" if neither can be said.
    sign: Literal["", "+", "-"] = ""
    #: For an end that has two labels, the one that the sign counts as the higher.
    parent_state: str = ""
    child_state: str = ""

    def meaning(self, parent: str, child: str) -> str:
        """Return the sign as a sentence about the arc's ends, or "" if there is no sign."""
        if not self.sign:
            return ""
        rises = self.sign == "+"
        condition = f"{parent} is {self.parent_state or 'higher'}"
        if self.child_state:
            change = "more" if rises else "less"
            return f"Where {condition}, {child} is {change} often {self.child_state}."
        return f"Where {condition}, {child} tends to be {'higher' if rises else 'lower'}."


@dataclass(frozen=True)
class ArcMark:
    """What learning, or a comparison, says about an arc."""

    style: Literal["", "undecided", "missing", "extra", "reversed", "temporal"] = ""
    #: The share of a bootstrap's resamples that have the edge.
    confidence: float | None = None
    effect: Effect | None = None

    def describe(self, parent: str, child: str, parents: Sequence[str]) -> str:
        """Return in a few sentences what is known of the arc. ``parents`` are the child's."""
        others = listing((name for name in parents if name != parent), 12)
        sentences = [f"{parent} is a parent of {child}{f', with {others}' if others else ''}."]
        if effect := self.effect:
            given = f", given {others}" if others else ""
            sign = {"+": "a positive sign", "-": "a negative sign", "": "no sign"}[effect.sign]
            sentences = [
                f"{parent} → {child} has strength {effect.strength:.2f} and {sign}{given}.",
                effect.meaning(parent, child),
            ]
        if self.style == "undecided":
            sentences.append("The arc's direction is undecided.")
        if self.confidence is not None:
            sentences.append(f"It was found in {self.confidence:.0%} of the resamples.")
        return " ".join(filter(None, sentences))

    def summary(self, parent: str, child: str) -> dict[str, Any]:
        """Return the same as plain values, with ``None`` for what is unknown."""
        effect = self.effect
        return {
            "from": parent,
            "to": child,
            "strength": effect.strength if effect else None,
            "sign": effect.sign if effect else "",
            "meaning": effect.meaning(parent, child) if effect else "",
            "undecided": self.style == "undecided",
            "confidence": self.confidence,
        }


PLAIN = Look()


@dataclass(frozen=True)
class Diagram:
    """The drawing of a network. ``looks`` holds only the nodes whose look is not plain."""

    looks: Mapping[str, Look] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    #: For every arc of a learned graph, or for none.
    arcs: Mapping[tuple[str, str], ArcMark] = field(default_factory=dict)
    view: View = "graph"
    #: Variables that are left off the canvas, though they count as any other.
    hidden: frozenset[str] = frozenset()
    #: The variable at each pixel of a picture, row by row; "" where there is none.
    pixels: tuple[tuple[str, ...], ...] = ()
    groups: Groups = field(default_factory=Groups)

    def __post_init__(self) -> None:
        kept = {name: look for name, look in self.looks.items() if look != PLAIN}
        object.__setattr__(self, "looks", kept)

    @property
    def ranked_arcs(self) -> dict[tuple[str, str], ArcMark]:
        """The marks, from the strongest arc to the weakest."""

        def rank(arc: tuple[str, str]) -> tuple[float, tuple[str, str]]:
            effect = self.arcs[arc].effect
            return -effect.strength if effect else 0.0, arc

        return {arc: self.arcs[arc] for arc in sorted(self.arcs, key=rank)}

    @property
    def undecided(self) -> list[tuple[str, str]]:
        """The arcs, as drawn, that the data would allow to point the other way."""
        return [arc for arc, mark in self.arcs.items() if mark.style == "undecided"]

    def with_undecided(
        self, arcs: Sequence[tuple[str, str]], undecided: Container[tuple[str, str]]
    ) -> Self:
        """Return the diagram of an edited graph, whose marks say only which arcs are undecided."""
        if not any(arc in undecided for arc in arcs):
            return replace(self, arcs={})
        marks = {arc: ArcMark("undecided" if arc in undecided else "") for arc in arcs}
        return replace(self, arcs=marks)

    def following(self, arcs: Sequence[tuple[str, str]]) -> Self:
        """Return the diagram after an edit that leaves these arcs. No edit decides a direction."""
        undecided = set(self.undecided)
        if any((child, parent) in undecided for parent, child in arcs):
            # A reversal brings further arcs, which are no surer than the one that was turned.
            undecided.update(arc for arc in arcs if arc not in self.arcs)
        return self.with_undecided(arcs, undecided)

    def look(self, name: str) -> Look:
        """Return a node's look, which is plain unless it has been set."""
        return self.looks.get(name, PLAIN)

    def changed(self, attribute: str, values: Mapping[str, Any]) -> Self:
        """Return the diagram with one attribute of :class:`Look` set from ``{node: value}``."""
        looks = dict(self.looks)
        for name, value in values.items():
            looks[name] = replace(self.look(name), **{attribute: value})
        return replace(self, looks=looks)

    def with_pixels(self, pixels: tuple[tuple[str, ...], ...]) -> Self:
        """Return the diagram with these pixels. If all are empty, it has no picture to show."""
        if any(any(row) for row in pixels):
            return replace(self, pixels=pixels)
        return replace(self, pixels=(), view="graph" if self.view == "picture" else self.view)
