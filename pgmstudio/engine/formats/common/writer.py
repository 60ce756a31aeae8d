"""What the writers of other tools' formats share: refusals, tables as text, and coordinates."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.formats.common.tokenizer import quote
from pgmstudio.engine.model.cpds import DiscreteCPD, EquationCPD, GaussianCPD, Utility
from pgmstudio.engine.model.cpds.base import check_table_size
from pgmstudio.engine.model.diagram import Point
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node

_PAGE_MARGIN = 60


def require_writable(
    model: Network,
    format_title: str,
    *,
    holds_decisions: bool = False,
    holds_temporal_arcs: bool = False,
    holds_continuous: bool = False,
) -> None:
    """Refuse a draft, and a network that a format of directed networks cannot hold."""
    if (
        not model.is_directed
        or (model.has_decisions and not holds_decisions)
        or (model.is_temporal and not holds_temporal_arcs)
    ):
        raise StudioError(f"{format_title} cannot hold a {model.title}. Save it as JSON.")
    if not holds_continuous:
        require_discrete(model, format_title)
    require_tables_or_gaussians(model, format_title)
    if problems := model.problems:
        raise StudioError(f"{format_title} cannot hold a draft. {problems[0]}. Save it as JSON.")


def require_discrete(model: Network, format_title: str, *, allow_utilities: bool = True) -> None:
    """Refuse a network that has continuous variables."""
    continuous = [
        name
        for name, node in model.nodes.items()
        if node.variable.continuous and not (allow_utilities and node.kind == "utility")
    ]
    if continuous:
        raise StudioError(
            f"{format_title} cannot hold the continuous {listing(continuous)}. Save as JSON."
        )


def require_tables_or_gaussians(model: Network, format_title: str) -> None:
    """Refuse a network with a CPD that is no equation, and that :func:`table_of` cannot give."""
    for name, node in model.nodes.items():
        if not isinstance(node.cpd, DiscreteCPD | GaussianCPD | Utility | EquationCPD):
            raise StudioError(
                f"{format_title} cannot hold the CPD of {name} ({node.cpd.title}), which has no "
                "table and is not Gaussian."
            )


def table_of(node: Node) -> Floats:
    """Return a node's numbers, with an axis for each discrete parent.

    A last axis holds the probabilities or a Gaussian's parameters. A utility has no such axis.
    """
    if isinstance(node.cpd, Utility):
        return node.cpd.utilities
    if isinstance(node.cpd, GaussianCPD):
        return node.cpd.values
    check_table_size(
        node.cpd.shape, f"This format holds only full tables, and that of {node.variable.name}"
    )
    return node.discrete_cpd.table()


def join_numbers(values: Floats, separator: str = " ") -> str:
    """Return all the numbers of an array at full precision, with the last axis changing fastest."""
    return separator.join(map(repr, values.ravel().tolist()))


def nest(
    texts: Iterable[str], shape: Sequence[int], join_group: Callable[[int, list[str]], str]
) -> str:
    """Join the texts of an array's cells into one, from the last axis outwards.

    ``join_group`` gets an axis, and the texts along it.
    """
    level = list(texts)
    for axis in reversed(range(len(shape))):
        size = shape[axis]
        level = [join_group(axis, level[i : i + size]) for i in range(0, len(level), size)]
    return level[0]


def nest_in_brackets(texts: Iterable[str], shape: Sequence[int], separator: str) -> str:
    """Return the texts of an array's cells in nested round brackets, with one row to a line."""
    last_axis = len(shape) - 1
    line_separator = f"{separator.rstrip()}\n\t\t"

    def bracket(axis: int, group: list[str]) -> str:
        between = separator if axis == last_axis else line_separator
        return f"({between.join(group)})"

    return nest(texts, shape, bracket)


def format_nested_table(table: Floats, separator: str) -> str:
    """Return a table in nested round brackets. A lone number gets one pair."""
    return nest_in_brackets(map(repr, table.ravel().tolist()), table.shape or (1,), separator)


def c_string(text: str) -> str:
    """Return the text in double quotes on one line, with the escapes of C."""
    return quote(text).replace("\n", "\\n").replace("\r", "\\r")


def join_lines(lines: Iterable[str]) -> str:
    """Return the text of a file, in which the last line too has its line break."""
    return "\n".join([*lines, ""])


def page_transform(
    model: Network, centres: Sequence[Point] = ()
) -> Callable[[Point], tuple[int, int]]:
    """Return the function that takes a point of our canvas to another tool's page.

    Other tools take whole coordinates, and show nothing left of or above the origin.
    ``centres`` are those on the page, if it does not hold every node.
    """
    looks = model.diagram.looks.values()
    points = list(centres) or [look.position for look in looks if look.position]
    points += [note.position for note in model.diagram.notes]
    top_left = np.min([*points, (1, 1)], axis=0)
    shift_x, shift_y = np.where(top_left < 1, _PAGE_MARGIN - top_left, 0).tolist()
    return lambda point: (round(point[0] + shift_x), round(point[1] + shift_y))
