"""Nodes that stand in a graph before anyone has given them states or numbers."""

import math
from collections.abc import Iterable, Mapping, Sequence

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.model.cpds import GaussianCPD, TableCPD, TreeCPD
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Variable

DEFAULT_STATES = ("yes", "no")
#: A blank table with more entries is held as a tree of one leaf, which takes no room.
_MAX_BLANK_TABLE = 4096


def parents_from_arcs(arcs: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    """Return the parents of each name in some (parent, child) pairs, in order of appearance."""
    parents: dict[str, dict[str, None]] = {}
    for arc in arcs if isinstance(arcs, Iterable) else [arcs]:
        is_pair = isinstance(arc, tuple | list) and len(arc) == 2
        if not is_pair or not all(isinstance(name, str) for name in arc):
            raise StudioError(f'An arc is a pair of names, such as ("Rain", "Wet"), not {arc!r}.')
        parent, child = arc
        parents.setdefault(parent, {})
        parents.setdefault(child, {})[parent] = None
    return {name: list(above) for name, above in parents.items()}


def blank_nodes(
    parents: Mapping[str, Sequence[str]], variables: Iterable[Variable] = ()
) -> list[Node]:
    """Return a uniform node for each key. One without a discrete variable here is yes or no."""
    given = {variable.name: variable for variable in variables}
    by_name = {name: given.get(name) or Variable(name, DEFAULT_STATES) for name in parents}
    return [
        blank_node(variable, [by_name[parent] for parent in parents[name]])
        for name, variable in by_name.items()
    ]


def blank_node(variable: Variable, parents: Sequence[Variable]) -> Node:
    """Return a uniform node for a discrete family, which may be of any size."""
    states = len(variable.states)
    shape = (*(len(parent.states) for parent in parents), states)
    is_small = math.prod(shape) <= _MAX_BLANK_TABLE
    cpd = TableCPD.uniform(shape) if is_small else TreeCPD((1 / states,) * states, shape)
    return Node(variable, tuple(parent.name for parent in parents), cpd)


def is_blank(node: Node) -> bool:
    """Return whether a node still has the numbers that a new one starts with."""
    cpd = node.cpd
    if node.support:
        return False
    if isinstance(cpd, TreeCPD):
        return isinstance(cpd.root, tuple) and len(set(cpd.root)) == 1
    if isinstance(cpd, GaussianCPD):
        return not cpd.values[..., :-1].any() and bool((cpd.values[..., -1] == 1).all())
    if isinstance(cpd, TableCPD):
        return bool(cpd.values.min() == cpd.values.max())
    return False
