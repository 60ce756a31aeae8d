"""Seeded tables in which a treatment is confounded and its effect is known."""

import numpy as np
from scipy.special import expit

from pgmstudio.engine.causal.estimation.design import Design
from pgmstudio.engine.causal.estimation.estimate import estimate_effect
from pgmstudio.engine.causal.estimation.options import EstimateOptions
from pgmstudio.engine.data.table import Column, Table
from tests.support.dependent_rows import table_of

#: How three standard normal confounders drive both the treatment and the outcome.
SHAPES = {
    "linear": lambda x: 0.6 * x[0] - 0.4 * x[1] + 0.3 * x[2],
    "curved": lambda x: 0.4 * (x[0] ** 2 - 1) + 0.7 * np.sin(1.5 * x[1]) + 0.3 * x[2],
    "thresholds": lambda x: 1.2 * (x[0] > 0.4) - 1.0 * (np.abs(x[1]) < 0.7) + 0.3 * x[2],
    "products": lambda x: 0.6 * x[0] * x[1] + 1.0 * (x[1] > 0) * (x[2] > 0) - 0.25,
}

KIDNEY_STONES = (
    ("size", "treatment", "cured"),
    {
        ("small", "A", "yes"): 81,
        ("small", "A", "no"): 6,
        ("large", "A", "yes"): 192,
        ("large", "A", "no"): 71,
        ("small", "B", "yes"): 234,
        ("small", "B", "no"): 36,
        ("large", "B", "yes"): 55,
        ("large", "B", "no"): 25,
    },
)


def expanded(names, counts):
    """Return columns that have each combination of labels so many times."""
    rows = [row for row, count in counts.items() for _ in range(count)]
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def coin(rng, log_odds):
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def named(confounders, **others):
    return {f"x{i}": values for i, values in enumerate(confounders)} | others


def confounded(rng, shape="linear", rows=2000, effect=1.0, confounders=3):
    """Return the columns x0, x1 and so on, the treatment t and the outcome y."""
    x = rng.normal(size=(confounders, rows))
    drive = SHAPES[shape](x)
    t = coin(rng, drive)
    return named(x, t=t, y=effect * t + 2 * drive + rng.normal(size=rows))


def estimated(columns, mediators=(), instruments=(), contrast=None, state="", **options):
    """Return the effect of t on y, adjusted for the columns whose names begin with x."""
    adjusted = [name for name in columns if name.startswith("x")]
    design = Design("t", "y", adjusted, mediators, instruments, contrast, state)
    # Reading measurements as text would take longer than the estimate.
    measured = {name: x for name, x in columns.items() if _is_measured(np.asarray(x))}
    others = {name: x for name, x in columns.items() if name not in measured}
    table = table_of(others) if others else Table(())
    table = table.with_columns(*(Column.of_numbers(name, x) for name, x in measured.items()))
    return estimate_effect(table, design, EstimateOptions(**options))


def _is_measured(values):
    return values.dtype.kind == "f" and (values % 1 > 0).any()


def covers(found, truth):
    return found.interval[0] <= truth <= found.interval[1]
