"""An effect that a model's own tables give, in words and tables."""

from collections.abc import Sequence

from pgmstudio.engine.causal.estimation.design import setting_text
from pgmstudio.engine.causal.model_effect import ModelEffect
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.model.evidence import Evidence, describe
from pgmstudio.methods.results import (
    Block,
    Cell,
    NoteBlock,
    Result,
    TableBlock,
    approximate,
    warning_blocks,
)


def describe_model_effect(
    effect: ModelEffect, treatment: str, outcome: str, evidence: Evidence
) -> Result:
    """Return the outcome under each setting, beside what would merely be observed."""
    first, second = map(setting_text, effect.contrast)
    measure = (
        f"the chance of {outcome} = {effect.state}" if effect.state else f"the mean of {outcome}"
    )
    cause = f"setting {treatment} to {first} rather than {second}"
    if effect.is_per_unit:
        cause = f"each further unit of {treatment}, between {second} and {first},"
    findings = [
        describe(name, finding)
        for name, finding in evidence.items()
        if name not in (treatment, outcome)
    ]
    given = f" and given {listing(findings)}" if findings else ""
    text = f"By the model's tables{given}, {cause} {_change(effect, effect.estimate, measure)}."
    if effect.crude is not None:
        text += f" Merely observing the same {_change(effect, effect.crude, 'it')}."

    rows: list[Sequence[Cell]] = [
        (f"{treatment} = {setting_text(setting)}", response.forced, response.observed)
        for setting, response in effect.responses.items()
    ]
    compared = "for one unit" if effect.is_per_unit else f"{first} against {second}"
    rows.append((f"Difference, {compared}", effect.estimate, effect.crude))
    if effect.ratio is not None:
        rows.append((f"Ratio, {compared}", effect.ratio, effect.crude_ratio))
    title = f"P({outcome} = {effect.state})" if effect.state else f"Mean of {outcome}"
    header = (title, "If set so", "If observed so")
    caveat = approximate(effect.exact)
    blocks: list[Block] = [NoteBlock(text), *warning_blocks(effect.notes)]
    blocks.append(TableBlock("Effect", header, rows, caveat=caveat))
    posteriors = {
        setting_text(setting): seen.posterior for setting, seen in effect.responses.items()
    }
    if len(states := list(posteriors[first])) > 2:
        header_by_setting = [outcome, *(f"do({treatment} = {setting})" for setting in posteriors)]
        shares: list[Sequence[Cell]] = [
            (state, *(posterior[state] for posterior in posteriors.values())) for state in states
        ]
        blocks.append(TableBlock("All states", header_by_setting, shares, caveat=caveat))
    summary = {
        "method": "model",
        "exact": effect.exact,
        "state": effect.state or None,
        "contrast": effect.contrast,
        "per_unit": effect.is_per_unit,
        "crude": effect.crude,
        "ratio": effect.ratio,
        "crude_ratio": effect.crude_ratio,
        "settings": [
            {"setting": setting, "forced": response.forced, "observed": response.observed}
            for setting, response in effect.responses.items()
        ],
    }
    return Result(blocks, summary)


def _change(effect: ModelEffect, amount: float, measure: str) -> str:
    """Return words such as "raises it by 5.37 percentage points"."""
    scale = max(abs(response.forced) for response in effect.responses.values())
    if abs(amount) <= 1e-12 * scale:
        return f"leaves {measure} as it is"
    size = f"{100 * abs(amount):.3g} percentage points" if effect.state else f"{abs(amount):,.6g}"
    return f"{'raises' if amount > 0 else 'lowers'} {measure} by {size}"
