"""An effect that was estimated from a table, in words, tables and plots."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from pgmstudio.engine.causal.estimation.design import Setting
from pgmstudio.engine.causal.estimation.result import Comparison, Interval, TableEstimate
from pgmstudio.engine.core.formatting import counted, listing, percent
from pgmstudio.engine.core.numbers import format_number
from pgmstudio.methods.results import (
    Block,
    Cell,
    Curve,
    CurveBlock,
    DotBlock,
    MirrorBlock,
    NoteBlock,
    Result,
    TableBlock,
    warning_blocks,
)

#: A standardised difference within this counts as balanced.
_BALANCED = 0.1
#: The balance plot has the worst so many covariates.
_MOST_PLOTTED = 40
_METHODS = {
    "doubly-robust": "A doubly robust estimate",
    "regression": "A regression estimate",
    "weighting": "A weighting estimate",
    "front-door": "A front-door estimate",
    "instrument": "An instrumental estimate",
    "formula": "An estimate by the general formula",
}


def describe_estimate(found: TableEstimate) -> Result:
    """Return the blocks and the summary of an estimate. The first block is the answer in words."""
    blocks: list[Block] = [NoteBlock(headline(found)), NoteBlock(_how(found))]
    if found.sensitivity:
        blocks.append(NoteBlock(_hidden_confounder(found)))
    if found.subgroups_p_value is not None:
        verdict = "more" if found.subgroups_p_value < 1 - found.level else "no more"
        blocks.append(
            NoteBlock(
                f"The subgroups of {found.by} differ by {verdict} than chance would explain "
                f"(p = {found.subgroups_p_value:.2g})."
            )
        )
    blocks += warning_blocks(found.notes)
    blocks.append(_effect_table(found))
    levels = [(_against(found, other), other) for other in found.comparisons]
    states = [(f"{found.design.outcome} = {state}", other) for state, other in found.states]
    subgroups = [(group.label, group.effect) for group in found.subgroups]
    for title, effects in (("Levels", levels), ("Outcomes", states), ("Subgroups", subgroups)):
        if effects:
            blocks += _several(found, title, effects)
    blocks += _checks(found)
    return Result(blocks, _summary(found))


def headline(found: TableEstimate) -> str:
    """Return the answer as one sentence, and a second if the interval includes no effect."""
    name = found.design.treatment
    cause = f"each further unit of {name}"
    if found.contrast:
        first, second = map(_text, found.contrast)
        cause = f"setting {name} to {first} rather than {second}"
    scale = 100 if found.state else 1
    unit = " percentage points" if found.state else ""
    low, high = found.interval
    reach = scale * (high - low if math.isfinite(high - low) else abs(found.estimate))
    interval = " to ".join(_rounded(scale * end, reach) for end in (low, high))
    if math.isinf(high - low):
        interval = "unbounded"
    verb = "lowers" if found.estimate < 0 else "raises"
    doubt = " The data are also consistent with no effect." if low <= 0 <= high else ""
    return (
        f"For {found.population}, {cause} {verb} {_outcome(found)} by an estimated "
        f"{_rounded(scale * abs(found.estimate), reach)}{unit} ({percent(found.level)} interval "
        f"of the change: {interval}).{doubt}"
    )


def _rounded(number: float, reach: float) -> str:
    """Return a number to the decimal at which ``reach``, its uncertainty, has three digits."""
    if not 1e-7 < reach < 1e15 or not math.isfinite(number):
        return f"{number:.4g}"
    decimals = max(2 - math.floor(math.log10(reach)), 0)
    return f"{round(number, decimals) + 0.0:,.{decimals}f}"


def _text(setting: Setting) -> str:
    return setting if isinstance(setting, str) else format_number(setting)


def _against(found: TableEstimate, effect: Comparison) -> str:
    if not effect.contrast:
        return f"One more unit of {found.design.treatment}"
    return " against ".join(map(_text, effect.contrast))


def _outcome(found: TableEstimate) -> str:
    name = found.design.outcome
    return f"the chance of {name} = {found.state}" if found.state else f"the mean of {name}"


def _how(found: TableEstimate) -> str:
    design = found.design
    text = f"{_METHODS[found.method]} from {counted(found.rows, 'row')}"
    if design.mediators:
        text += f", through {listing(design.mediators)}"
    if design.instruments:
        text += f", by way of {listing(design.instruments)} (F = {found.instrument_strength:,.1f})"
    if design.adjusted:
        text += f", adjusted for {listing(design.adjusted)}"
    if not (design.adjusted or design.mediators or design.instruments or found.method == "formula"):
        return f"{text}, with nothing adjusted for."
    scale = 100 if found.state else 1
    crude = _rounded(scale * found.crude, scale * 4 * found.standard_error)
    unit = " percentage points" if found.state else ""
    return f"{text}. The crude figure, which merely compares the rows, is {crude}{unit}."


def _hidden_confounder(found: TableEstimate) -> str:
    sensitivity = found.sensitivity
    assert sensitivity is not None
    text = (
        f"To explain the estimate away, a hidden confounder would have to account for "
        f"{percent(sensitivity.robustness)} of what is left unexplained in both "
        f"{found.design.treatment} and {found.design.outcome}, or go with both by a risk ratio of "
        f"{sensitivity.e_value:,.3g} (the E-value)."
    )
    if strongest := sensitivity.strongest:
        text += (
            f" The strongest adjusted column, {strongest.covariate}, accounts for "
            f"{percent(strongest.treatment)} and {percent(strongest.outcome)}."
        )
    return text


def _ends(interval: Interval | None) -> list[float | None]:
    """Return the ends of an interval, with None for one that is unknown or infinite."""
    return [end if math.isfinite(end) else None for end in interval or (math.nan, math.nan)]


def _interval_header(found: TableEstimate) -> tuple[str, str]:
    return f"{percent(found.level)} from", "To"


def _effect_table(found: TableEstimate) -> TableBlock:
    rows: list[Sequence[Cell]] = []
    crude = found.crude_means or (None, None)
    outcome = _outcome(found).removeprefix("the ").capitalize().split()[0]
    for setting, mean, seen in zip(found.contrast or (), found.means, crude, strict=False):
        name = f"{outcome} if {found.design.treatment} = {_text(setting)}"
        rows.append((name, mean, None, None, None, seen))
    name = "Difference" if found.contrast else "Difference per unit"
    rows.append((name, found.estimate, *_ends(found.interval), found.standard_error, found.crude))
    if found.ratio is not None:
        seen = found.crude_means[0] / found.crude_means[1] if found.crude_means else None
        rows.append(("Ratio", found.ratio, *_ends(found.ratio_interval), None, seen))
    header = ("Figure", "Estimate", *_interval_header(found), "Standard error", "Crude")
    return TableBlock("Effect", header, rows)


def _several(
    found: TableEstimate, title: str, effects: Sequence[tuple[str, Comparison]]
) -> list[Block]:
    """Return a table and a plot of several named effects."""
    header = (title.removesuffix("s"), "Estimate", *_interval_header(found), "Crude", "Population")
    rows = [
        (name, effect.estimate, *_ends(effect.interval), effect.crude, effect.population)
        for name, effect in effects
    ]
    series = {
        "Crude": np.array([effect.crude for _, effect in effects]),
        "Estimate": np.array([effect.estimate for _, effect in effects]),
    }
    plot = DotBlock(
        f"{title} plot",
        f"Change in {'the chance' if title == 'Outcomes' else _outcome(found)}",
        [name for name, _ in effects],
        series,
        np.array([effect.interval for _, effect in effects]),
    )
    return [TableBlock(title, header, rows), plot]


def _checks(found: TableEstimate) -> Iterator[Block]:
    """Yield the curve, the overlap, the balance and the sensitivity, where there are any."""
    name = found.design.treatment
    if curve := found.curve:
        line = Curve("", curve.doses, curve.means, band=(curve.low, curve.high))
        outcome = _outcome(found).removeprefix("the ")
        yield CurveBlock("Dose and response", name, outcome[0].upper() + outcome[1:], [line])
    if (overlap := found.overlap) and found.contrast and found.design.adjusted:
        settings = [f"{name} = {_text(setting)}" for setting in found.contrast]
        first, second = (
            f"{setting}: {cases:,.0f} cases, worth {worth:,.0f} once weighted"
            for setting, cases, worth in zip(
                settings, overlap.cases, overlap.effective_cases, strict=True
            )
        )
        title = f"Chance of {settings[0]}, given the adjusted columns"
        yield MirrorBlock("Overlap", title, (first, second), overlap.edges, overlap.shares)
    if found.balance:
        worst = sorted(found.balance, key=lambda balance: -abs(balance.before))
        measure = "Standardised difference" if found.overlap else f"Correlation with {name}"
        rows = [(balance.covariate, balance.before, balance.after) for balance in worst]
        yield TableBlock("Balance", ("Covariate", f"{measure} before", "After"), rows)
        worst = worst[:_MOST_PLOTTED]
        series = {
            "Before adjusting": np.array([balance.before for balance in worst]),
            "After": np.array([balance.after for balance in worst]),
        }
        labels = [balance.covariate for balance in worst]
        yield DotBlock("Balance plot", measure, labels, series, guides=(-_BALANCED, _BALANCED))
    if hidden := found.sensitivity:
        yield TableBlock(
            "Hidden confounding",
            ("Strength needed", "To bring the estimate to 0", "To bring the interval to 0"),
            [
                ("Robustness value", hidden.robustness, hidden.interval_robustness),
                ("E-value", hidden.e_value, hidden.interval_e_value),
            ],
        )


def _figures(effect: Comparison) -> dict[str, Any]:
    return {
        "estimate": effect.estimate,
        "interval": _ends(effect.interval),
        "standard_error": effect.standard_error,
        "crude": effect.crude,
        "contrast": effect.contrast and list(effect.contrast),
        "population": effect.population,
        "means": list(effect.means),
        "ratio": effect.ratio,
        "ratio_interval": effect.ratio_interval and _ends(effect.ratio_interval),
    }


def _summary(found: TableEstimate) -> dict[str, Any]:
    design = found.design
    overlap = found.overlap
    return _figures(found) | {
        "treatment": design.treatment,
        "outcome": design.outcome,
        "state": found.state or None,
        "adjusted": found.adjusted,
        "mediators": list(design.mediators),
        "instruments": list(design.instruments),
        "instrument_strength": found.instrument_strength,
        "method": found.method,
        "level": found.level,
        "rows": found.rows,
        "comparisons": [_figures(effect) for effect in found.comparisons],
        "states": {state: _figures(effect) for state, effect in found.states},
        "subgroups": [
            {"subgroup": group.label, "rows": group.rows} | _figures(group.effect)
            for group in found.subgroups
        ],
        "subgroups_p_value": found.subgroups_p_value,
        "overlap": overlap
        and {
            "is_poor": overlap.is_poor,
            "unsupported": overlap.unsupported,
            "cases": list(overlap.cases),
            "effective_cases": list(overlap.effective_cases),
        },
        "balance": [asdict(balance) for balance in found.balance],
        "sensitivity": found.sensitivity and asdict(found.sensitivity),
        "curve": found.curve and {key: x.tolist() for key, x in vars(found.curve).items()},
    }
