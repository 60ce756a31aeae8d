"""The effect of a treatment on an outcome, from a table or from the model."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Annotated, Any

import numpy as np

from pgmstudio.engine.analysis.imaps import IMapCheck
from pgmstudio.engine.causal.effect import Effect, effect_from_model, effect_from_table
from pgmstudio.engine.causal.estimation.design import Setting
from pgmstudio.engine.causal.estimation.options import EstimateOptions
from pgmstudio.engine.causal.estimation.result import TableEstimate
from pgmstudio.engine.causal.model_effect import ModelEffect, Question
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.options import option, option_fields
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.causality import CausalRole
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.undecided import name_arcs
from pgmstudio.engine.model.variable import as_names
from pgmstudio.methods.adjustment import UNOBSERVED, marked_set
from pgmstudio.methods.effect_estimates import describe_estimate
from pgmstudio.methods.effect_from_model import describe_model_effect
from pgmstudio.methods.independence import violation_table
from pgmstudio.methods.method import Argument, MenuEntry, Method, OtherTable, PythonFunction
from pgmstudio.methods.name_parsing import parse_variable_lists
from pgmstudio.methods.results import Block, Cell, NoteBlock, Result, TableBlock, warning_blocks


class EffectOptions(EstimateOptions, frozen=True, kw_only=True):
    """Which effect is asked for, besides how it is estimated."""

    treatment: Annotated[
        str,
        option(
            "Treatment", "What is set. By default the marked one.", main=True, names="treatment"
        ),
    ] = ""
    outcome: Annotated[
        str,
        option("Outcome", "What responds. By default the marked one.", main=True, names="outcome"),
    ] = ""
    setting: Annotated[
        str,
        option(
            "Set the treatment to",
            "A label or a number. By default yes, 1 or the highest label; for a number, the "
            "effect of one more unit.",
            main=True,
            automatic=True,
        ),
    ] = ""
    against: Annotated[
        str,
        option("Rather than", "The setting that it is compared with.", main=True, automatic=True),
    ] = ""
    state: Annotated[
        str,
        option(
            "State of the outcome",
            "The label whose chance is the outcome. By default yes, 1 or the highest label; for a "
            "number, its mean.",
            automatic=True,
        ),
    ] = ""
    instrument: Annotated[
        str,
        option("Instrument", "By default the nearest.", names="model", when="instrument"),
    ] = ""


def _marked(model: Network, role: CausalRole) -> str:
    names = model.causality.named(role)
    if len(names) != 1:
        raise StudioError(f"Choose {'one' if names else 'the'} {role}.")
    return names[0]


def _contrast(
    options: EffectOptions, contrast: Sequence[Setting] | None
) -> tuple[Setting, Setting] | None:
    if contrast is None and not options.setting and not options.against:
        return None
    if contrast is None and options.setting and options.against:
        return options.setting, options.against
    if (
        isinstance(contrast, tuple | list)
        and len(contrast) == 2
        and all(map(np.isscalar, contrast))
    ):
        return contrast[0], contrast[1]
    raise StudioError("A contrast is two settings of the treatment. Give both, or neither.")


def _effect(
    model: Network,
    data: Table | None,
    options: EffectOptions,
    monitor: Monitor,
    contrast: Sequence[Setting] | None,
    adjust: str | Iterable[str] | None,
    unobserved: str | Iterable[str] | None,
) -> Effect:
    treatment = model.variable(options.treatment or _marked(model, "treatment")).name
    outcome = model.variable(options.outcome or _marked(model, "outcome")).name
    if adjust is None and data is not None:
        adjust = marked_set(model, [treatment], [outcome])
    question = Question(
        treatment,
        outcome,
        _contrast(options, contrast),
        options.state,
        as_names(adjust or ()),
        options.instrument,
    )
    model = edits.set_causal_role(model, unobserved or (), "unobserved")
    if data is not None:
        return effect_from_table(model, data, question, options, monitor)
    needs_table = [
        field.title.lower()
        for field in option_fields(EstimateOptions)
        if field.name in options.changed
    ]
    if needs_table or adjust:
        choices = listing(needs_table or ["adjustment set"])
        raise StudioError(
            f"Give a table of data, since the choice of {choices} is for an estimate."
        )
    return effect_from_model(model, question, monitor)


def _all_notes(effect: Effect) -> list[str]:
    notes = [note for other in effect.alternatives if other.details for note in other.details.notes]
    if effect.check and not any(other.details for other in effect.alternatives):
        notes.append(_no_effect_text(effect))
    if effect.check and effect.check.violations:
        notes.append(_check_text(effect.check))
    return list(dict.fromkeys([*notes, *effect.notes]))


def _describe(effect: Effect, model: Network) -> Result:
    details = effect.details
    if isinstance(details, TableEstimate):
        result = describe_estimate(details)
    elif isinstance(details, ModelEffect):
        result = describe_model_effect(details, effect.treatment, effect.outcome, model.evidence)
    elif effect.estimate is None:
        result = _describe_range(effect)
    else:
        result = Result([NoteBlock(_no_effect_text(effect))])
    sentences = result.of_kind(NoteBlock)
    blocks: list[Block] = [*sentences, *warning_blocks(effect.notes)]
    formula = effect.identification.formula
    if formula and formula.kind in ("front door", "general"):
        blocks.append(NoteBlock(str(formula)))
    check = effect.check
    if check and check.statements:
        blocks.append(NoteBlock(_check_text(check), warning=bool(check.violations)))
    blocks += [block for block in result.blocks if not isinstance(block, NoteBlock)]
    if check and check.violations:
        blocks.append(violation_table(check))
    summary = {
        "treatment": effect.treatment,
        "outcome": effect.outcome,
        "estimate": effect.estimate,
        "interval": effect.interval,
        "adjusted": effect.adjusted,
        **result.summary,
        "formula": formula and str(formula),
        "violations": check and [asdict(violation) for violation in check.violations],
    }
    return Result(blocks, summary)


def _check_text(check: IMapCheck) -> str:
    tested = f"{counted(check.statements, 'independence')} that the graph implies"
    if not check.violations:
        return f"The table contradicts none of the {tested}, which does not prove the graph."
    return (
        f"The table contradicts {len(check.violations):,} of the {tested}, most clearly "
        f"{check.violations[0].statement}. The estimate rests on the graph, so look for a missing "
        "arc or a hidden cause."
    )


def _no_effect_text(effect: Effect) -> str:
    text = (
        f"{effect.treatment} has no effect on {effect.outcome}, because the graph has no path by "
        "which it could. That is what the graph says, and is not an estimate."
    )
    if paths := effect.identification.biasing_paths:
        text += f" The two may still go together, by way of {paths[0]}."
    return text


def _describe_range(effect: Effect) -> Result:
    """Return the effect under each way in which the undecided arcs may point."""
    ranked = sorted(effect.alternatives, key=lambda alternative: alternative.estimate)
    estimates = [other.details for other in ranked if other.details]
    from_table = any(isinstance(details, TableEstimate) for details in estimates)
    rows: list[Sequence[Cell]] = []
    entries: list[dict[str, Any]] = []
    for other in ranked:
        directions = ", ".join(f"{cause} → {result}" for cause, result in other.arcs)
        adjusted = other.details.adjusted if isinstance(other.details, TableEstimate) else []
        population = getattr(other.details, "population", "everyone")
        how = listing(adjusted) or ("nothing" if other.details else "no causal path")
        further = (*other.interval, how, population) if from_table else ()
        rows.append((directions, other.estimate, *further))
        entries.append(
            {
                "arcs": other.arcs,
                "estimate": other.estimate,
                "interval": other.interval,
                "adjusted": adjusted,
                "population": population,
            }
        )
    header = ["If the arcs point so", "Effect"]
    if from_table:
        header += ["Interval from", "To", "Adjusted for", "Population"]
    low, high = effect.bounds
    arcs = effect.identification.undecided
    text = (
        f"The effect of {effect.subject} has no single value, because it depends on "
        f"{name_arcs(arcs)}. It lies between {low:.4g} and {high:.4g}. To settle it, say which way "
        "they point: Network › Settle undecided arcs in the window, --arc 'CAUSE->EFFECT' in a "
        "command, settle_arcs in Python."
    )
    notes = dict.fromkeys(note for details in estimates for note in details.notes)
    blocks = [NoteBlock(text), *warning_blocks(notes), TableBlock("Possible effects", header, rows)]
    return Result(blocks, {"bounds": effect.bounds, "undecided": arcs, "alternatives": entries})


EFFECT = Method(
    command="effect",
    title="Estimate an effect",
    verb="Estimate",
    summary="Find how much a treatment changes an outcome, from a table or from the model.",
    needs=("model",),
    others=(OtherTable("data", "cases. Without one, the model's own tables answer", is_main=True),),
    arguments=(
        Argument(
            "contrast",
            ("--contrast",),
            "SETTING",
            "two settings of the treatment, the first against the second",
            several=True,
        ),
        Argument(
            "adjust",
            ("--adjust",),
            "Z",
            "a variable to adjust for, in place of the most precise set; may be repeated",
            python_help="the variables to adjust for, in place of the most precise set",
            repeats=True,
            several=True,
            parse=parse_variable_lists,
        ),
        UNOBSERVED,
    ),
    options=EffectOptions,
    compute=_effect,
    describe=_describe,
    evidence=True,
    menu=MenuEntry("Analyse › Causes", position=1, symbol="scale-balance"),
    python=PythonFunction(
        "causal.effect",
        "the ``estimate``, its ``interval``, the columns ``adjusted`` for and further ``details``. "
        "If undecided arcs leave it open, ``estimate`` is None, and there are ``bounds``",
        positional=("model", "treatment", "outcome", "data"),
        warns=_all_notes,
    ),
)
