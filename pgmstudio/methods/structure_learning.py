"""Learning a graph, and the confidence in it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.layout.projection import outline
from pgmstudio.engine.learning.structure.learn import learn_structure
from pgmstudio.engine.learning.structure.options import LearnOptions
from pgmstudio.engine.learning.structure.result import Learned
from pgmstudio.engine.model.marks import explain_link, link_symbol
from pgmstudio.methods.arcs import arcs_table
from pgmstudio.methods.method import MenuEntry, Method, PythonFunction
from pgmstudio.methods.results import (
    Block,
    Curve,
    CurveBlock,
    GraphBlock,
    ModelBlock,
    NoteBlock,
    Result,
    TableBlock,
    warning_blocks,
)

#: A sentence names at most this many of the unconnected variables.
_MOST_NAMED = 20


def _describe_learned(learned: Learned, options: LearnOptions) -> Result:
    if learned.method == "fci":
        return _describe_pag(learned)
    model = learned.model
    link = "edge" if model.is_undirected else "arc"
    score = "default" if options.is_mixed else options.chosen_score
    if model.is_undirected:
        score = "extended BIC"
    text = (
        f"Learned {counted(len(model.edges), link)} among {counted(len(model.nodes), 'variable')} "
        f"from {counted(learned.rows_used, 'row')} ({learned.method} search)"
    )
    if learned.score is not None:
        text += f"; {score} score {learned.score:,.1f}"
    text += f". It ended because {learned.stopped}."
    if learned.undecided:
        text += f" {counted(len(learned.undecided), 'arc')} (dashed) could point either way."
    text += _unconnected(learned, link)
    marks = model.diagram.ranked_arcs
    summary = _summary(learned)
    if learned.method == "pc" and not learned.confidence:
        summary["conflicts"] = learned.conflicts
    confidence_blocks, confidence_summary = _confidence(learned)
    blocks = [ModelBlock(model, "learned"), NoteBlock(text), *warning_blocks(learned.notes)]
    blocks += confidence_blocks
    blocks += _search_comparison(learned)
    if marks:
        blocks.append(arcs_table(model))
    return Result(blocks, summary | confidence_summary)


def _unconnected(learned: Learned, link: str) -> str:
    names = learned.unconnected
    return f" No {link} was found for {listing(names, _MOST_NAMED)}." if names else ""


def _summary(learned: Learned) -> dict[str, Any]:
    return {
        "edges": learned.model.edges,
        "undecided": learned.undecided,
        "arcs": [mark.summary(*arc) for arc, mark in learned.model.diagram.ranked_arcs.items()],
        "unconnected": learned.unconnected,
        "score": learned.score,
        "rows_used": learned.rows_used,
        "method": learned.method,
        "stopped": learned.stopped,
        "seed": learned.options.seed,
    }


def _describe_pag(learned: Learned) -> Result:
    model = learned.model
    marks = model.causality.marks
    text = (
        f"Learned {counted(len(marks), 'link')} among {counted(len(model.nodes), 'variable')} from "
        f"{counted(learned.rows_used, 'row')}, allowing for hidden causes (fci). It ended because "
        f"{learned.stopped}.{_unconnected(learned, 'link')} An arrowhead marks what is no cause of "
        "the other end, a plain end what is one, and a circle what the data leave open. The graph "
        "has no tables."
    )
    blocks = [ModelBlock(model, "learned"), NoteBlock(text), *warning_blocks(learned.notes)]
    summary = _summary(learned)
    summary["marks"] = [
        {"from": a, "to": b, "from_mark": ends.from_mark, "to_mark": ends.to_mark}
        for (a, b), ends in marks.items()
    ]
    if marks:
        rows = [(a, link_symbol(e), b, explain_link(a, b, e)) for (a, b), e in marks.items()]
        blocks.append(TableBlock("Links", ("From", "Link", "To", "Meaning"), rows))
    if learned.options.bootstrap:
        header = ("From", "Link", "To", "Share")
        blocks.append(TableBlock("Resamples", header, learned.link_shares, bars=[3]))
        summary["confidence"] = {"links": learned.link_shares}
    return Result(blocks, summary)


def _search_comparison(learned: Learned) -> list[Block]:
    """Return plots of each search's best score against its effort, if several were run."""
    if len(learned.histories) < 2:
        return []
    by_time = []
    by_statistics = []
    for method, history in learned.histories.items():
        seconds, statistics, scores = np.array(history).reshape(-1, 3).T
        by_time.append(Curve(method, seconds, scores))
        by_statistics.append(Curve(method, statistics, scores))
    return [
        CurveBlock("By time", "Seconds", "Score", by_time),
        CurveBlock("By statistics", "Statistics computed", "Score", by_statistics),
    ]


def _ranked_pairs(shares: Mapping[tuple[str, str], float]) -> list[tuple[str, str, float]]:
    return sorted(((*pair, share) for pair, share in shares.items()), key=lambda row: -row[2])


def _confidence(learned: Learned) -> tuple[list[Block], dict[str, Any]]:
    if not (confidence := learned.confidence):
        return [], {}
    marks = {arc: confidence.mark(*arc) for arc in confidence.ranked_arcs(0)}
    edges = [(*arc, mark.confidence, confidence.direction(*arc)) for arc, mark in marks.items()]
    markov = _ranked_pairs(confidence.markov)
    order = _ranked_pairs(confidence.order)
    legend = "Thicker arcs are in more resamples; dashed ones have no clear direction."
    blocks: list[Block] = [
        GraphBlock(
            "Graph",
            outline(learned.model),
            marks,
            legend,
            learned.options.threshold,
            learned.averaged,
        ),
        TableBlock("Edges", ("From", "To", "Edge", "Direction"), edges),
        TableBlock("Markov blankets", ("Variable", "In the blanket of", "Confidence"), markov),
        TableBlock("Order", ("Ancestor", "Descendant", "Confidence"), order),
    ]
    return blocks, {"confidence": {"edges": edges, "markov": markov, "order": order}}


LEARN = Method(
    command="learn",
    title="Learn a network",
    verb="Learn",
    summary="Find the arcs, or the undirected edges, that best explain a table.",
    needs=("table",),
    options=LearnOptions,
    compute=learn_structure,
    describe=_describe_learned,
    output="model",
    can_stop=True,
    menu=MenuEntry("Learn", "networks", keys="Ctrl+Shift+L", symbol="creation"),
    python=PythonFunction(
        "learn_structure",
        "the ``model`` with its tables, each arc's ``effects``, and ``notes`` on what was left out",
    ),
)
