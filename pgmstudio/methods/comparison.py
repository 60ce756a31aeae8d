"""How the graph of one network differs from that of another."""

from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.options import Options
from pgmstudio.engine.layout.projection import outline
from pgmstudio.engine.model.cpdag import Difference, model_difference
from pgmstudio.engine.model.diagram import ArcMark
from pgmstudio.engine.model.marks import mark_difference
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.method import CommandLine, MenuEntry, Method, OtherTable, PythonFunction
from pgmstudio.methods.results import Block, GraphBlock, NoteBlock, Result, TableBlock


def _compare(model: Network, reference: Network, options: Options, monitor: Monitor) -> Difference:
    if model.causality.marks or reference.causality.marks:
        return mark_difference(model, reference)
    return model_difference(model, reference)


def _describe_difference(difference: Difference, model: Network, reference: Network) -> Result:
    has_marks = bool(model.causality.marks or reference.causality.marks)
    directed = not (model.potentials or reference.potentials or has_marks)
    arcs_by_mark = {
        ArcMark("missing"): difference.missing,
        ArcMark("extra"): difference.extra,
        ArcMark("reversed"): difference.reversed,
    }
    differing = {arc: mark for mark, arcs in arcs_by_mark.items() for arc in arcs}
    legend = "Dotted red: missing. Thick blue: extra."
    if directed:
        legend += " Dash-dotted amber: reversed."

    text = _summary(difference, directed)
    if model.causality.marks and reference.causality.marks:
        legend += " Dash-dotted amber: other marks."
        text = (
            f"Links against the reference: {_counts(difference)}, {len(difference.reversed):,} "
            "with other marks, which are listed as reversed."
        )
    blocks: list[Block] = [NoteBlock(text)]
    if unshared := sorted(model.nodes.keys() ^ reference.nodes.keys()):
        blocks.append(NoteBlock(f"In one network only: {listing(unshared)}.", warning=True))
    marks = dict.fromkeys(difference.same, ArcMark()) | differing
    drawing = outline(model, reference.variables)
    blocks.append(GraphBlock("Graph", drawing, marks, legend, directed=directed))
    rows = [(*arc, mark.style) for arc, mark in differing.items()]
    blocks.append(TableBlock("Arcs" if directed else "Links", ("From", "To", "Difference"), rows))
    arcs_by_style: dict[str, object] = {mark.style: arcs for mark, arcs in arcs_by_mark.items()}
    return Result(blocks, {**arcs_by_style, "distance": difference.distance})


def _counts(difference: Difference) -> str:
    return (
        f"{len(difference.same):,} the same, {len(difference.missing):,} missing, "
        f"{len(difference.extra):,} extra"
    )


def _summary(difference: Difference, directed: bool) -> str:
    counts = _counts(difference)
    if not directed:
        return f"Links against the reference, whatever their direction: {counts}."
    return (
        f"Arcs against the reference: {counts}, {len(difference.reversed):,} reversed. The "
        f"structural Hamming distance between the equivalence classes is {difference.distance:,}."
    )


COMPARE = Method(
    command="compare",
    title="Compare two networks",
    verb="Compare",
    summary="List the arcs in which a network differs from a reference.",
    needs=("model",),
    others=(OtherTable("reference", "", required=True, is_model=True),),
    options=Options,
    compute=_compare,
    describe=_describe_difference,
    command_line=CommandLine(redirects=True),
    menu=MenuEntry("Learn", "checks", position=3, name="compare_networks"),
    python=PythonFunction(
        "compare_networks",
        "the missing, extra and reversed arcs, and the structural Hamming distance",
        without=("monitor",),
    ),
)
