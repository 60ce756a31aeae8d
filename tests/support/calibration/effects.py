"""Trials of the intervals of effects that are estimated from a table."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from tests.support.calibration.trial import CONDITIONS, Trial, distorted, noise
from tests.support.confounded import SHAPES, coin, covers, estimated, named

ROWS = 1000
#: With so many data sets, a true coverage of 95% lies three standard errors inside the goal.
SAMPLES = 500


def drawn(rng, condition, shape):
    """Return the recorded confounders, the drive that they make, and three series of noise.

    "Wide" is 150 rows of 15 confounders. Under "dependent rows", everything drifts in time.
    """
    rows, columns = (150, 15) if condition == "wide" else (ROWS, 3)
    x, errors = np.split(noise(rng, condition, rows, columns + 3).T, [columns])
    if condition == "ties":
        x = np.clip(np.round(x), -2, 2)
    drive = SHAPES[shape](x)
    if condition == "skew":
        errors[0] = np.exp(errors[0]) - np.exp(0.5)
    if condition in ("skew", "blanks"):
        x = distorted(rng, condition, x.T).T
    keys = {"time": np.arange(rows)} if condition == "dependent rows" else {}
    return named(x, **keys), drive, errors


def treated(condition, drive, error):
    """Return a treatment, which about one row in twenty has under "rare classes"."""
    return (drive + 1.7 * error > (3.1 if condition == "rare classes" else 0)).astype(int)


def adjusted(rng, condition, shape="curved", effect=1.0, method="auto"):
    columns, drive, errors = drawn(rng, condition, shape)
    t = treated(condition, drive, errors[1])
    y = effect * t + 2 * drive + errors[0]
    return covers(estimated(columns | {"t": t, "y": y}, method=method), effect)


def heavy_tails(rng, condition):
    columns, drive, errors = drawn(rng, condition, "curved")
    t = treated(condition, drive, errors[1])
    y = t + 2 * drive + errors[0] / np.sqrt(rng.chisquare(2.5, len(t)) / 2.5)
    return covers(estimated(columns | {"t": t, "y": y}), 1)


def binary_outcome(rng, condition):
    """Under "rare classes" it is the outcome that is rare."""
    columns, drive, errors = drawn(rng, condition, "curved")
    t = treated("", drive, errors[1])
    log_odds = drive - (4 if condition == "rare classes" else 0.5)
    found = estimated(columns | {"t": t, "y": coin(rng, log_odds + 0.7 * t)}, population="everyone")
    return covers(found, np.mean(expit(log_odds + 0.7) - expit(log_odds)))


def on_the_treated(rng, condition):
    def effect_on_the_treated(x):
        return np.average(1 + x[0], weights=expit(SHAPES["linear"](x)))

    x = rng.normal(size=(3, ROWS))
    t = coin(rng, SHAPES["linear"](x))
    y = t * (1 + x[0]) + 2 * SHAPES["curved"](x) + rng.normal(size=ROWS)
    truth = effect_on_the_treated(rng.normal(size=(3, 100 * ROWS)))
    return covers(estimated(named(x, t=t, y=y), population="treated"), truth)


def poor_overlap(rng, condition):
    columns, drive, errors = drawn(rng, condition, "curved")
    t = treated(condition, 4 * drive, errors[1])
    return covers(estimated(columns | {"t": t, "y": t + 2 * drive + errors[0]}), 1)


def kang_schafer(rng, condition):
    """Kang and Schafer's (2007) design, in which the confounders are recorded in twisted forms."""
    z = rng.normal(size=(4, ROWS))
    t = coin(rng, np.array([-1, 0.5, -0.25, -0.1]) @ z)
    y = 210 + np.array([27.4, 13.7, 13.7, 13.7]) @ z + rng.normal(size=ROWS)
    x = [
        np.exp(z[0] / 2),
        z[1] / (1 + np.exp(z[0])) + 10,
        (z[0] * z[2] / 25 + 0.6) ** 3,
        (z[1] + z[3] + 20) ** 2,
    ]
    return covers(estimated(named(x, t=t, y=y)), 0)


def small_sample(rng, condition):
    x = rng.normal(size=(3, 60))
    t = coin(rng, SHAPES["linear"](x))
    y = t + 2 * SHAPES["linear"](x) + rng.normal(size=60)
    return covers(estimated(named(x, t=t, y=y)), 1)


def repeated_subjects(rng, condition):
    subject = np.repeat(np.arange(80), 8)
    x = np.vstack([rng.normal(size=(2, 80))[:, subject], rng.normal(size=640)])
    t = coin(rng, SHAPES["linear"](x * [[1], [1], [0]])[::8])[subject]
    y = t + 2 * SHAPES["linear"](x) + rng.normal(size=80)[subject] + 0.5 * rng.normal(size=640)
    return covers(estimated(named(x, patient=subject, t=t, y=y)), 1)


def dose(rng, condition, contrast=None):
    columns, drive, errors = drawn(rng, condition, "curved")
    t = drive + errors[1]
    y = (np.tanh(t) if contrast else t) + 2 * drive + errors[0]
    truth = np.subtract(*np.tanh(contrast)) if contrast else 1
    return covers(estimated(columns | {"t": t, "y": y}, contrast=contrast), truth)


def front_door(rng, condition):
    columns, drive, errors = drawn(rng, condition, "curved")
    t = treated(condition, drive, errors[1])
    m = 0.8 * t + 0.5 * drive + errors[2]
    y = m + drive + errors[1] + errors[0]
    return covers(estimated(columns | {"t": t, "m": m, "y": y}, mediators=["m"]), 0.8)


def instrument(rng, condition, strength=1.0):
    columns, drive, errors = drawn(rng, condition, "curved")
    z = treated(condition, drive, errors[2])
    t = strength * z + drive + errors[1]
    y = t + drive + 2 * errors[1] + errors[0]
    return covers(estimated(columns | {"z": z, "t": t, "y": y}, instruments=["z"]), 1)


def coverage(measure, run, conditions=CONDITIONS, **settings):
    return Trial(
        "effect",
        f"Coverage: {measure}",
        partial(run, **settings),
        at_least=0.92,
        at_most=0.98,
        conditions=conditions,
        samples=SAMPLES,
        quick_conditions=conditions[:2][-1:],
        quick_samples=20,
        quick_slack=0.13,
    )


TIDY = ("tidy",)
TRIALS = [
    coverage("linear confounding", adjusted, shape="linear"),
    coverage("curved confounding", adjusted),
    coverage("thresholds, no effect", adjusted, shape="thresholds", effect=0.0),
    coverage("products, no effect", adjusted, shape="products", effect=0.0),
    coverage("heavy tails", heavy_tails, TIDY),
    coverage("binary outcome", binary_outcome),
    coverage("the treated", on_the_treated, TIDY),
    coverage("poor overlap", poor_overlap, ("tidy", "skew", "ties")),
    # One confounder cannot be recovered from its record near 0, so some bias stays.
    replace(coverage("Kang and Schafer's design", kang_schafer, TIDY), quick_conditions=()),
    coverage("60 rows", small_sample, TIDY),
    coverage("repeated subjects", repeated_subjects, ("dependent rows",)),
    coverage("regression", adjusted, ("tidy", "skew", "ties"), method="regression"),
    coverage("weighting, linear confounding", adjusted, TIDY, shape="linear", method="weighting"),
    coverage("weighting, curved confounding", adjusted, TIDY, method="weighting"),
    coverage("a dose, per unit", dose, tuple(c for c in CONDITIONS if c != "rare classes")),
    coverage("two doses", dose, ("tidy", "skew", "ties"), contrast=(1, -1)),
    coverage("front door", front_door),
    coverage("instrument", instrument),
    coverage("weak instrument", instrument, TIDY, strength=0.1),
]
