"""What a network says about causes beyond its arcs, and the question that is marked on it."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

Pair = tuple[str, str]
#: A variable's part in the question. One that is ``adjusted`` is held fixed in the comparison.
CausalRole = Literal["treatment", "outcome", "adjusted", "unobserved"]
#: An end of a link in a partial ancestral graph. An arrowhead says that the variable there is no
#: cause of the other, a tail that it is one, and a circle that the data do not say.
Mark = Literal["arrow", "tail", "circle"]


@dataclass(frozen=True)
class Ends:
    """The marks at the first and the second variable of a link."""

    from_mark: Mark
    to_mark: Mark
    #: The share of a bootstrap's resamples that have the link.
    confidence: float | None = None


@dataclass(frozen=True)
class Causality:
    """The roles of variables, the hidden common causes, and the marks that FCI learned.

    A partial ancestral graph is held as one of the graphs that it stands for, with ``marks`` for
    its links. A link with two arrowheads is a hidden cause, and any other is an arc.
    """

    roles: Mapping[str, CausalRole] = field(default_factory=dict)
    #: The two-headed arcs, each as a sorted pair. The tables do not describe them.
    hidden_causes: tuple[Pair, ...] = ()
    #: By the arc's (parent, child), or by the two-headed arc's pair.
    marks: Mapping[Pair, Ends] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.roles or self.hidden_causes or self.marks)

    def named(self, role: CausalRole) -> list[str]:
        """Return the variables that have this role."""
        return [name for name, given in self.roles.items() if given == role]

    def renamed(self, new_names: Mapping[str, str]) -> Self:
        """Return the same under new names. A variable that is not a key is dropped."""
        roles = {new_names[name]: role for name, role in self.roles.items() if name in new_names}
        hidden_causes = [
            sorted_pair(new_names[a], new_names[b])
            for a, b in self.hidden_causes
            if a in new_names and b in new_names
        ]
        marks = {}
        for (a, b), ends in self.marks.items():
            if a in new_names and b in new_names:
                pair = new_names[a], new_names[b]
                marks[sorted_pair(*pair) if ends.from_mark == "arrow" else pair] = ends
        return replace(self, roles=roles, hidden_causes=tuple(sorted(hidden_causes)), marks=marks)

    def following(self, arcs: Container[Pair]) -> Self:
        """Return the same without the marks of links that are gone. ``arcs`` are those left."""
        hidden_causes = set(self.hidden_causes)
        marks = {
            pair: ends
            for pair, ends in self.marks.items()
            if pair in (hidden_causes if ends.from_mark == "arrow" else arcs)
        }
        return self if len(marks) == len(self.marks) else replace(self, marks=marks)


def sorted_pair(a: str, b: str) -> Pair:
    """Return the key of the two-headed arc between two variables."""
    return (a, b) if a < b else (b, a)
