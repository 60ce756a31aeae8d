"""Nodes as another tool's file declares them, before they are checked and built."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.model.cpds import CPD
from pgmstudio.engine.model.diagram import Point
from pgmstudio.engine.model.variable import Role, Variable

#: ``chance`` is a discrete chance node, and ``continuous`` a continuous one.
NodeKind = Literal["chance", "decision", "utility", "continuous"]
#: Called with a variable and its parents, under the file's own names, once all are known. It
#: returns a CPD, or all the numbers of the table, flat, with the variable changing fastest.
CPDFactory = Callable[[Variable, list[Variable]], CPD | Floats]


class UnsupportedDefinition(Exception):
    """Raised by a factory whose definition cannot be represented, which leaves the table empty.

    The text completes "the definition of X, which".
    """


@dataclass(frozen=True)
class CompactFactory:
    """Marks a factory whose CPD is no larger than its text, however large its full table is.

    Such a CPD, a noisy-MAX for one, does not count towards the limits on tables.
    """

    make_cpd: CPDFactory

    def __call__(self, variable: Variable, parents: list[Variable]) -> CPD | Floats:
        return self.make_cpd(variable, parents)


@dataclass(frozen=True)
class EquationFactory(CompactFactory):
    """Marks the factory of an equation, whose parents may be continuous whatever its node is."""


def table_factory(numbers: Floats) -> CPDFactory:
    """Return the factory for a table whose flat numbers are already in the right order."""
    return lambda variable, parents: numbers


def uniform_table(variable: Variable, parents: list[Variable]) -> Floats:
    """Return the flat table in which all states are equally likely. This is a factory."""
    size = math.prod(len(member.states) for member in (*parents, variable))
    return np.full(size, 1 / len(variable.states))


def unsupported_factory(reason: str) -> CPDFactory:
    """Return a factory that raises :class:`UnsupportedDefinition` with this reason."""

    def refuse(variable: Variable, parents: list[Variable]) -> CPD:
        raise UnsupportedDefinition(reason)

    return refuse


class TemporalParent(NamedTuple):
    """A parent in a dynamic network, at the same step as its child or at the one before."""

    name: str
    is_previous: bool


@dataclass
class TransitionDeclaration:
    """The CPD of a node of a dynamic network at the steps after the first."""

    #: In the order of the axes of the file's table.
    parents: list[TemporalParent]
    make_cpd: CPDFactory | None


@dataclass
class NodeDeclaration:
    """All that a file says about one node. A reader fills it in as it comes upon the parts."""

    name: str
    #: Where the node, or its table, is in the file: an offset in the text, or in XML a line.
    place: int
    kind: NodeKind = "chance"
    states: Sequence[str] = ()
    parents: Sequence[str] = ()
    #: ``None`` if the file gives no numbers.
    make_cpd: CPDFactory | None = None
    transition: TransitionDeclaration | None = None
    title: str = ""
    description: str = ""
    bounds: Sequence[float] = ()
    properties: Sequence[str] = ()
    role: Role | None = None
    position: Point | None = None
    colour: str = ""
    #: The group that it is directly in, which is a key of the builder's ``groups``.
    group: str = ""
    #: The number behind each state, unless they are intervals.
    values: Sequence[float] = ()
    #: What the file's own tool shows in place of each state's name; "" for none.
    state_titles: Sequence[str] = ()
    #: The count of cases behind each row of the table, or one count for all rows.
    experience: Sequence[float] = ()
