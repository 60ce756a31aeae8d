"""The few kinds of block that the window draws and the command line prints."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.files import PathLike
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.data.export import write_rows
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.data.writer import rows_as_text
from pgmstudio.engine.layout.drawing import Drawing
from pgmstudio.engine.layout.weighted_graph import WeightedGraph
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.diagram import ArcMark
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.temporal.result import Track

if TYPE_CHECKING:
    from pgmstudio.engine.analysis.arc_data import ArcData

Cell = str | int | float | None


@dataclass(frozen=True)
class NoteBlock:
    """A sentence or two of text."""

    text: str
    #: Something that was left out, repaired or is uncertain, rather than a result.
    warning: bool = False


@dataclass(frozen=True)
class TableBlock:
    """Rows under a header, which can be shown, copied and exported."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    #: The columns that hold differences of probabilities, which the window shades.
    differences: Sequence[int] = ()
    #: Set if the numbers are approximate. It becomes a column, since notes do not travel along.
    caveat: str = ""
    #: The columns whose numbers the window also draws as bars.
    bars: Sequence[int] = ()
    #: A panel beside the result's model shows the same, so it needs no tab of its own.
    in_model: bool = False
    #: The rows that hold amounts among rows of probabilities. They are not shaded.
    amounts: Set[int] = frozenset()

    def as_text(self, separator: str) -> str:
        """Return the table as delimited text, with any caveat as a last column."""
        header, rows = self._with_caveat()
        return rows_as_text([header, *rows], separator)

    def write(self, path: PathLike) -> None:
        """Save the table in the format of the extension, with any caveat as a last column."""
        write_rows(*self._with_caveat(), path)

    def _with_caveat(self) -> tuple[Sequence[str], Sequence[Sequence[Cell]]]:
        if not self.caveat:
            return self.header, self.rows
        return [*self.header, "Method"], [[*row, self.caveat] for row in self.rows]


@dataclass(frozen=True)
class ModelBlock:
    """A model that was made. The window opens it, and the command saves it."""

    model: Model
    #: Follows the model's name in the title of its tab.
    adjective: str = ""
    #: It is a new version of the model that the method was given, not another model.
    replaces_input: bool = False


@dataclass(frozen=True)
class DataBlock:
    """A table of data that was made. The window opens it, and the command writes it."""

    table: Table


@dataclass(frozen=True)
class TreeBlock:
    """A forest of labelled boxes, with a label on the edge from each to its parent."""

    title: str
    labels: Sequence[str]
    parents: Sequence[int | None]
    edge_labels: Sequence[str]


@dataclass(frozen=True)
class Curve:
    """One line of a plot. ``x`` and ``y`` have shape (points,)."""

    label: str
    x: Floats
    y: Floats
    #: Mark each point.
    points: bool = False
    #: The lower and the upper edge of a shaded band.
    band: tuple[Floats, Floats] | None = None


@dataclass(frozen=True)
class CurveBlock:
    """Several curves on one pair of axes."""

    title: str
    x_title: str
    y_title: str
    curves: Sequence[Curve]
    #: Both axes run from 0 to 1, with the line y = x for reference.
    diagonal: bool = False
    log_y: bool = False


@dataclass(frozen=True)
class DotBlock:
    """Named rows with a dot for each series, and perhaps intervals, beside a line at 0."""

    title: str
    x_title: str
    labels: Sequence[str]
    #: For the name of each series, its values, shape (labels,).
    series: Mapping[str, Floats]
    #: The ends of the intervals of the last series, shape (labels, 2). They may be infinite.
    intervals: Floats | None = None
    #: Where dashed lines are drawn.
    guides: Sequence[float] = ()


@dataclass(frozen=True)
class MirrorBlock:
    """Two histograms over the same bins, one upwards and one downwards."""

    title: str
    x_title: str
    labels: tuple[str, str]
    #: Shapes (bins + 1,) and (2, bins).
    edges: Floats
    shares: Floats


@dataclass(frozen=True)
class ArcBlock:
    """A picture of the data behind an arc."""

    title: str
    data: "ArcData"


@dataclass(frozen=True)
class GraphBlock:
    """The boxes of a drawing with marked arcs in place of its links. They may form cycles."""

    title: str
    drawing: Drawing
    arcs: Mapping[tuple[str, str], ArcMark]
    legend: str
    #: With these, a slider hides the arcs below a strength and offers the network of the rest.
    threshold: float = 0.0
    network_at: Callable[[float], Network] | None = None
    directed: bool = True


@dataclass(frozen=True)
class TimelineBlock:
    """The posteriors of a model of time, step by step."""

    title: str
    track: Track


@dataclass(frozen=True)
class HeatBlock:
    """A small table of probabilities, drawn as shaded cells."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    #: Probabilities, of shape (rows, columns).
    values: Floats


@dataclass(frozen=True)
class Branch:
    """A test in a tree above a matrix, with the columns at which its two ways go down."""

    text: str
    depth: int
    low: float
    high: float
    #: For each way, whether it ends in a leaf.
    ends: Sequence[bool]


@dataclass(frozen=True)
class MatrixBlock:
    """A heat map of a large matrix, perhaps under a tree that splits its columns."""

    title: str
    #: Shape (rows, columns).
    values: Floats
    #: For the rows, then the columns: their names, and where lines part them.
    names: tuple[Sequence[str], Sequence[str]]
    breaks: tuple[Sequence[int], Sequence[int]]
    tree: Sequence[Branch] = ()


@dataclass(frozen=True)
class LogoBlock:
    """The sequence logo of a DNA motif."""

    #: The probabilities of A, C, G and T, shape (positions, 4).
    shares: Floats


@dataclass(frozen=True)
class TornadoBlock:
    """A tornado diagram: how far each parameter moves an outcome from its ``centre``."""

    title: str
    labels: Sequence[str]
    centre: float
    #: The outcome with each parameter lowered, and raised, by ``spread``.
    low: Floats
    high: Floats
    spread: str


@dataclass(frozen=True)
class WeightedGraphBlock:
    """A large weighted graph, drawn as dots and lines."""

    title: str
    #: Called only if it is drawn, because a layout takes time.
    make: Callable[[], WeightedGraph]
    legend: str


@dataclass(frozen=True)
class GalleryBlock:
    """A list, and beside it the blocks of the chosen entry."""

    title: str
    entries: Sequence[str]
    page: Callable[[int], Sequence["Block"]]


@dataclass(frozen=True)
class Field:
    """One input of a :class:`CaseFormBlock`: a long text, a line, one choice, or boxes to tick."""

    name: str
    kind: Literal["text", "line", "choice", "ticks"]
    choices: Sequence[str] = ()


@dataclass(frozen=True)
class CaseFormBlock:
    """A form that the window answers as it is filled in. The command line has commands instead."""

    title: str
    hint: str
    fields: Sequence[Field]
    answer: Callable[[Mapping[str, Any], Monitor], "Result"]
    #: The model, with the form's values as its evidence.
    entered: Callable[[Mapping[str, Any]], Network]


@dataclass(frozen=True)
class WorldsBlock:
    """A network under its findings, beside what would have been. Only the window shows it."""

    model: Network


Block = (
    CaseFormBlock
    | WorldsBlock
    | NoteBlock
    | TableBlock
    | ModelBlock
    | DataBlock
    | TreeBlock
    | CurveBlock
    | DotBlock
    | MirrorBlock
    | ArcBlock
    | GraphBlock
    | TimelineBlock
    | HeatBlock
    | MatrixBlock
    | LogoBlock
    | TornadoBlock
    | WeightedGraphBlock
    | GalleryBlock
)
_Block = TypeVar("_Block")


@dataclass(frozen=True)
class Result:
    """What a method has to show, in order."""

    blocks: Sequence[Block]
    #: What ``--json`` prints.
    summary: Mapping[str, Any] = field(default_factory=dict)

    def of_kind(self, kind: type[_Block]) -> list[_Block]:
        """Return the blocks of one class."""
        return [block for block in self.blocks if isinstance(block, kind)]


def warning_blocks(notes: Iterable[str]) -> list[Block]:
    """Return a warning block for each note."""
    return [NoteBlock(note, warning=True) for note in notes]


def approximate(exact: bool) -> str:
    """Return the caveat for a table whose numbers may be approximate."""
    return "" if exact else "Approximate"


def difference(value: float | None, baseline: float | None) -> float | None:
    """Return the cell for ``value - baseline``, which is empty if either is unknown."""
    if value is None or baseline is None:
        return None
    # Without rounding, equal numbers could show a difference of 1e-17.
    return round(value - baseline, 12)


def cell_text(cell: Cell) -> str:
    """Return a cell as it is shown: numbers rounded, and nothing for ``None``."""
    if cell is None:
        return ""
    if isinstance(cell, int):
        return f"{cell:,}"
    if not isinstance(cell, float):
        return cell
    if cell == 0 or 0.001 <= abs(cell) < 1e6:
        return f"{cell:.4f}"
    if 1e6 <= abs(cell) < 1e15:
        return f"{cell:,.0f}"
    return f"{cell:.3g}"
