"""From what a graph says about an effect to the columns and the estimator that give it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pgmstudio.engine.causal.estimation.design import Design
from pgmstudio.engine.causal.estimation.sample import is_known
from pgmstudio.engine.causal.formula import Formula
from pgmstudio.engine.causal.graph import CausalGraph, reach
from pgmstudio.engine.causal.identification import Identification, identify, minimal_sets
from pgmstudio.engine.causal.model_effect import Question
from pgmstudio.engine.core.errors import StudioError, unknown_name
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.data.table import Column

#: A column that would leave out a greater share of the rows is adjusted for only if it must be.
_MOST_LOSS = 0.05


class NotIdentifiedError(StudioError):
    """No amount of data on the observed variables would give the effect."""


def require_identified(identification: Identification, advice: str = "") -> None:
    """Raise :class:`NotIdentifiedError`, naming the open path, unless the effect is identified."""
    if identification.identified:
        return
    treatments = listing(identification.treatments)
    outcomes = listing(identification.outcomes)
    sentences = [
        f"The effect of {treatments} on {outcomes} cannot be identified.",
        identification.reason,
        advice,
    ]
    if identification.instruments:
        sentences.append(
            f"With a table, the method instrument can use {identification.instruments[0].name} to "
            "give the effect on those whose treatment it changes, under further assumptions."
        )
    raise NotIdentifiedError(" ".join(filter(None, sentences)))


def choose_design(
    identification: Identification, question: Question, method: str, advice: str
) -> Design | Formula | None:
    """Return how to estimate the effect, or ``None`` if the graph says that there is none.

    Adjusting comes first, for the user's own set or else the most precise one. Then come the front
    door and the general formula. An instrument assumes more than the graph, so it must be chosen.
    """
    design = Design(
        question.treatment, question.outcome, contrast=question.contrast, state=question.state
    )
    if not identification.has_effect:
        return None
    if method == "instrument":
        return _instrumental_design(design, identification, question.instrument)
    require_identified(identification, advice)
    if method == "front-door" or (method == "auto" and not identification.sets):
        if identification.front_door:
            return replace(design, mediators=identification.front_door[0])
        if method == "front-door":
            raise StudioError("The graph has no observed front door for this effect.")
        if identification.formula is None:
            raise StudioError(identification.reason)
        return identification.formula
    if not identification.sets:
        raise StudioError(f"No adjustment gives this effect, so {method} cannot. Choose auto.")
    if identification.adjusted:
        if not identification.verdict.is_valid:
            raise NotIdentifiedError(
                f"Adjusting for {listing(identification.adjusted)} does not give the effect. "
                f"{identification.verdict} Choose another set, or none to have one chosen."
            )
        return replace(design, adjusted=identification.adjusted)
    optimal = identification.optimal
    return replace(design, adjusted=identification.sets[0] if optimal is None else optimal)


def costly_columns(columns: Mapping[str, Column], ends: Sequence[str]) -> list[str]:
    """Return the columns that an estimate cannot use or that cost it many rows, the worst first."""
    rows = np.all([is_known(columns[name]) for name in ends], axis=0)
    losses = {}
    for name, column in columns.items():
        is_usable = column.is_discrete or column.kind == "numeric" or is_constant(column)
        losses[name] = (rows & ~is_known(column)).sum() if is_usable else np.inf
    costly = [name for name in columns if losses[name] > _MOST_LOSS * rows.sum()]
    return sorted((name for name in costly if name not in ends), key=lambda name: -losses[name])


def sparing(
    graph: CausalGraph, identification: Identification, costly: Sequence[str]
) -> Identification:
    """Return the identification whose sets do without each costly column that can be spared."""
    if (
        identification.adjusted
        or not identification.sets
        or set(identification.optimal or identification.sets[0]).isdisjoint(costly)
    ):
        return identification
    question = identification.treatments, identification.outcomes
    causes = reach(graph.parents, [*identification.treatments, *identification.outcomes])
    spared = graph
    for name in filter(causes.__contains__, costly):
        without = replace(spared, unobserved={*spared.unobserved, name})
        if minimal_sets(without, *question, most=1)[0]:
            spared = without
    return identification if spared is graph else identify(spared, *question, most=1)


def _instrumental_design(design: Design, identification: Identification, chosen: str) -> Design:
    instruments = {instrument.name: instrument for instrument in identification.instruments}
    if not instruments:
        raise StudioError("The graph has no observed instrument for this effect.")
    if chosen and chosen not in instruments:
        raise unknown_name("The graph has no instrument", chosen, instruments)
    instrument = instruments[chosen] if chosen else identification.instruments[0]
    return replace(design, adjusted=instrument.given, instruments=(instrument.name,))


def is_constant(column: Column) -> bool:
    """Whether all rows have one value. Such a confounder is held fixed, and needs no adjusting."""
    return len(column.spellings) == 1 and not column.missing
