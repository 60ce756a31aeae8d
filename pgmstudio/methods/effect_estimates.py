"""An effect that was estimated from a table, in words, tables and plots."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from pgmstudio.engine.causal.estimation.design import setting_text
from pgmstudio.engine.causal.estimation.result import Comparison, Interval, TableEstimate
from pgmstudio.engine.core.formatting import counted, listing, percent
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


def describe_estimate(estimate: TableEstimate) -> Result:
    """Return the blocks and the summary of an estimate. The first block is the answer in words."""
    blocks: list[Block] = [NoteBlock(headline(estimate)), NoteBlock(_how(estimate))]
    if estimate.sensitivity:
        blocks.append(NoteBlock(_hidden_confounder(estimate)))
    if estimate.subgroups_p_value is not None:
        verdict = "more" if estimate.subgroups_p_value < 1 - estimate.level else "no more"
        blocks.append(
            NoteBlock(
                f"The subgroups of {estimate.by} differ by {verdict} than chance would explain "
                f"(p = {estimate.subgroups_p_value:.2g})."
            )
        )
    blocks += warning_blocks(estimate.notes)
    blocks.append(_effect_table(estimate))
    levels = [(_against(estimate, other), other) for other in estimate.comparisons]
    states = [(f"{estimate.design.outcome} = {state}", other) for state, other in estimate.states]
    subgroups = [(group.label, group.effect) for group in estimate.subgroups]
    for title, effects in (("Levels", levels), ("Outcomes", states), ("Subgroups", subgroups)):
        if effects:
            blocks += _several(estimate, title, effects)
    blocks += _checks(estimate)
    return Result(blocks, _summary(estimate))


def headline(estimate: TableEstimate) -> str:
    """Return the answer as one sentence, and a second if the interval includes no effect."""
    name = estimate.design.treatment
    cause = f"each further unit of {name}"
    if estimate.contrast:
        first, second = map(setting_text, estimate.contrast)
        cause = f"setting {name} to {first} rather than {second}"
    scale = 100 if estimate.state else 1
    unit = " percentage points" if estimate.state else ""
    low, high = estimate.interval
    reach = scale * (high - low if math.isfinite(high - low) else abs(estimate.estimate))
    interval = " to ".join(_rounded(scale * end, reach) for end in (low, high))
    if math.isinf(high - low):
        interval = "unbounded"
    verb = "lowers" if estimate.estimate < 0 else "raises"
    doubt = " The data are also consistent with no effect." if low <= 0 <= high else ""
    return (
        f"For {estimate.population}, {cause} {verb} {_outcome(estimate)} by an estimated "
        f"{_rounded(scale * abs(estimate.estimate), reach)}{unit} "
        f"({percent(estimate.level)} interval of the change: {interval}).{doubt}"
    )


def _rounded(number: float, reach: float) -> str:
    """Return a number to the decimal at which ``reach``, its uncertainty, has three digits."""
    if not 1e-7 < reach < 1e15 or not math.isfinite(number):
        return f"{number:.4g}"
    decimals = max(2 - math.floor(math.log10(reach)), 0)
    return f"{round(number, decimals) + 0.0:,.{decimals}f}"


def _against(estimate: TableEstimate, effect: Comparison) -> str:
    if not effect.contrast:
        return f"One more unit of {estimate.design.treatment}"
    return " against ".join(map(setting_text, effect.contrast))


def _outcome(estimate: TableEstimate) -> str:
    name = estimate.design.outcome
    return f"the chance of {name} = {estimate.state}" if estimate.state else f"the mean of {name}"


def _how(estimate: TableEstimate) -> str:
    design = estimate.design
    text = f"{_METHODS[estimate.method]} from {counted(estimate.rows, 'row')}"
    if design.mediators:
        text += f", through {listing(design.mediators)}"
    if design.instruments:
        text += (
            f", by way of {listing(design.instruments)} (F = {estimate.instrument_strength:,.1f})"
        )
    if design.adjusted:
        text += f", adjusted for {listing(design.adjusted)}"
    if not (
        design.adjusted or design.mediators or design.instruments or estimate.method == "formula"
    ):
        return f"{text}, with nothing adjusted for."
    scale = 100 if estimate.state else 1
    crude = _rounded(scale * estimate.crude, scale * 4 * estimate.standard_error)
    unit = " percentage points" if estimate.state else ""
    return f"{text}. The crude figure, which merely compares the rows, is {crude}{unit}."


def _hidden_confounder(estimate: TableEstimate) -> str:
    sensitivity = estimate.sensitivity
    assert sensitivity is not None
    text = (
        f"To explain the estimate away, a hidden confounder would have to account for "
        f"{percent(sensitivity.robustness)} of what is left unexplained in both "
        f"{estimate.design.treatment} and {estimate.design.outcome}, or go with both by a risk "
        f"ratio of {sensitivity.e_value:,.3g} (the E-value)."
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


def _interval_header(estimate: TableEstimate) -> tuple[str, str]:
    return f"{percent(estimate.level)} from", "To"


def _effect_table(estimate: TableEstimate) -> TableBlock:
    rows: list[Sequence[Cell]] = []
    crude = estimate.crude_means or (None, None)
    outcome = _outcome(estimate).removeprefix("the ").capitalize().split()[0]
    for setting, mean, seen in zip(estimate.contrast or (), estimate.means, crude, strict=False):
        name = f"{outcome} if {estimate.design.treatment} = {setting_text(setting)}"
        rows.append((name, mean, None, None, None, seen))
    name = "Difference" if estimate.contrast else "Difference per unit"
    rows.append(
        (
            name,
            estimate.estimate,
            *_ends(estimate.interval),
            estimate.standard_error,
            estimate.crude,
        )
    )
    if estimate.ratio is not None:
        seen = estimate.crude_means[0] / estimate.crude_means[1] if estimate.crude_means else None
        rows.append(("Ratio", estimate.ratio, *_ends(estimate.ratio_interval), None, seen))
    header = ("Figure", "Estimate", *_interval_header(estimate), "Standard error", "Crude")
    return TableBlock("Effect", header, rows)


def _several(
    estimate: TableEstimate, title: str, effects: Sequence[tuple[str, Comparison]]
) -> list[Block]:
    """Return a table and a plot of several named effects."""
    header = (
        title.removesuffix("s"),
        "Estimate",
        *_interval_header(estimate),
        "Crude",
        "Population",
    )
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
        f"Change in {'the chance' if title == 'Outcomes' else _outcome(estimate)}",
        [name for name, _ in effects],
        series,
        np.array([effect.interval for _, effect in effects]),
    )
    return [TableBlock(title, header, rows), plot]


def _checks(estimate: TableEstimate) -> Iterator[Block]:
    """Yield the curve, the overlap, the balance and the sensitivity, where there are any."""
    name = estimate.design.treatment
    if curve := estimate.curve:
        line = Curve("", curve.doses, curve.means, band=(curve.low, curve.high))
        outcome = _outcome(estimate).removeprefix("the ")
        yield CurveBlock("Dose and response", name, outcome[0].upper() + outcome[1:], [line])
    if (overlap := estimate.overlap) and estimate.contrast and estimate.design.adjusted:
        settings = [f"{name} = {setting_text(setting)}" for setting in estimate.contrast]
        first, second = (
            f"{setting}: {cases:,.0f} cases, worth {worth:,.0f} once weighted"
            for setting, cases, worth in zip(
                settings, overlap.cases, overlap.effective_cases, strict=True
            )
        )
        title = f"Chance of {settings[0]}, given the adjusted columns"
        yield MirrorBlock("Overlap", title, (first, second), overlap.edges, overlap.shares)
    if estimate.balance:
        worst = sorted(estimate.balance, key=lambda balance: -abs(balance.before))
        measure = "Standardised difference" if estimate.overlap else f"Correlation with {name}"
        rows = [(balance.covariate, balance.before, balance.after) for balance in worst]
        yield TableBlock("Balance", ("Covariate", f"{measure} before", "After"), rows)
        worst = worst[:_MOST_PLOTTED]
        series = {
            "Before adjusting": np.array([balance.before for balance in worst]),
            "After": np.array([balance.after for balance in worst]),
        }
        labels = [balance.covariate for balance in worst]
        yield DotBlock("Balance plot", measure, labels, series, guides=(-_BALANCED, _BALANCED))
    if hidden := estimate.sensitivity:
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


def _summary(estimate: TableEstimate) -> dict[str, Any]:
    design = estimate.design
    overlap = estimate.overlap
    return _figures(estimate) | {
        "treatment": design.treatment,
        "outcome": design.outcome,
        "state": estimate.state or None,
        "adjusted": estimate.adjusted,
        "mediators": list(design.mediators),
        "instruments": list(design.instruments),
        "instrument_strength": estimate.instrument_strength,
        "method": estimate.method,
        "level": estimate.level,
        "rows": estimate.rows,
        "comparisons": [_figures(effect) for effect in estimate.comparisons],
        "states": {state: _figures(effect) for state, effect in estimate.states},
        "subgroups": [
            {"subgroup": group.label, "rows": group.rows} | _figures(group.effect)
            for group in estimate.subgroups
        ],
        "subgroups_p_value": estimate.subgroups_p_value,
        "overlap": overlap
        and {
            "is_poor": overlap.is_poor,
            "unsupported": overlap.unsupported,
            "cases": list(overlap.cases),
            "effective_cases": list(overlap.effective_cases),
        },
        "balance": [asdict(balance) for balance in estimate.balance],
        "sensitivity": estimate.sensitivity and asdict(estimate.sensitivity),
        "curve": estimate.curve and {key: x.tolist() for key, x in vars(estimate.curve).items()},
    }
