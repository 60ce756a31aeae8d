"""Two-stage least squares, with Anderson and Rubin's interval, which holds for weak instruments."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from pgmstudio.engine.causal.estimation.cases import Cases
from pgmstudio.engine.causal.estimation.dose import crude_slope, share_left, unit_step
from pgmstudio.engine.causal.estimation.regression import gram, linear
from pgmstudio.engine.causal.estimation.result import Comparison, Figure, Interval
from pgmstudio.engine.causal.estimation.sample import Sample
from pgmstudio.engine.causal.estimation.terms import basis_of, shared_terms
from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor

#: Instruments with a lower F statistic are weak.
_WEAK = 10
#: The ends of the interval are looked for at these distances, in standard errors.
_DISTANCES = np.append(0, np.geomspace(0.1, 1e7, 40))
#: Instruments disagree if Hansen's test says so at this level.
_DISAGREEMENT = 0.01


def instrumental(sample: Sample, monitor: Monitor) -> list[Comparison]:
    """Return the effect on those whose treatment the instruments change."""
    design = sample.design
    cases = sample.cases
    names = listing(design.instruments)
    if len(sample.labels) > 2:
        raise StudioError(
            f"An instrument needs a treatment of two labels or of numbers, and {design.treatment} "
            f"has {len(sample.labels)} labels."
        )
    if not sample.instruments.names:
        raise StudioError(f"{names} is the same in every usable row.")
    if sample.labels:
        treatment = sample.arms[sample.contrasts[-1][0]]
    else:
        treatment = sample.treatment / unit_step(sample)
    covariates = sample.covariates.values
    targets = [*sample.instruments.values, treatment, sample.outcome]
    basis = basis_of(shared_terms(covariates, targets, cases, monitor), covariates)
    fits = [linear(basis, target, cases) for target in targets]
    for fit, name in zip(fits, (*sample.instruments.owners, design.treatment), strict=False):
        share_left(fit, name)
    *parts, cause, effect = [fit.target - fit.fitted for fit in fits]
    instruments = np.array([part / part.std() for part in parts])

    # The two reduced forms. The residuals of their held-out fits give the variances.
    whole = np.vstack([basis, instruments])
    cause_noise = cause - linear(whole, cause, cases).held_out
    effect_noise = effect - linear(whole, effect, cases).held_out
    moved = instruments @ (cases.weights * cause)
    gained = instruments @ (cases.weights * effect)
    first_stage = np.linalg.pinv(gram(instruments, cases.weights), 1e-10, hermitian=True) @ moved
    size = float(first_stage @ moved)
    if size <= 1e-12 * (cause**2 @ cases.weights):
        raise StudioError(f"{design.treatment} does not change with {names} in this table.")
    estimate = float(first_stage @ gained) / size
    influence = first_stage @ instruments * (effect_noise - estimate * cause_noise) / size
    wald = cases.figure(estimate, influence)

    count = len(instruments)
    spread = _covariance(np.vstack([instruments * effect_noise, instruments * cause_noise]), cases)

    def statistic(of_effect: float, of_cause: float) -> float:
        """Return the test that the instruments are unrelated to this mix of the two."""
        mix = np.kron([of_effect, of_cause], np.eye(count))
        sums = of_effect * gained + of_cause * moved
        return float(sums @ np.linalg.pinv(mix @ spread @ mix.T, 1e-10, hermitian=True) @ sums)

    strength = statistic(0, 1) / count
    freedom = max(cases.independent - count, 1)
    critical = count * float(special.fdtri(count, freedom, cases.level))
    interval = (-math.inf, math.inf)
    if count * strength > critical:
        interval = _accepted(lambda value: statistic(1, -value) - critical, wald)
    if count > 1:
        # The test also rejects when instruments disagree, which must not pass for precision.
        interval = (min(interval[0], wald.interval[0]), max(interval[1], wald.interval[1]))

    notes = []
    if strength < _WEAK:
        bound = "the data put no bound on the effect"
        advice = bound if math.isinf(interval[1]) else "trust the interval rather than the estimate"
        notes.append(
            f"{design.treatment} changes little with {names} (F = {strength:.1f}), so {advice}."
        )
    elif count > 1 and statistic(1, -estimate) > special.chdtri(count - 1, _DISAGREEMENT):
        notes.append(
            f"The instruments ({names}) give different answers. Either one is not valid, or the "
            "effect differs between those whom they move."
        )
    comparison = Comparison(
        contrast=sample.contrasts[-1] if sample.contrasts else None,
        difference=replace(wald, interval=interval),
        crude=crude_slope(sample, treatment),
        method="instrument",
        population_key="compliers",
        population=f"the compliers (those whose {design.treatment} changes with {names})",
        instrument_strength=strength,
        notes=tuple(notes),
    )
    return [comparison]


def _covariance(influences: Floats, cases: Cases) -> Floats:
    """Return the covariances of several errors."""
    parts = [cases.parts(influence) for influence in influences]
    return gram(np.array([part for part, _ in parts]), parts[0][1])


def _accepted(excess: Callable[[float], float], wald: Figure) -> Interval:
    """Return the least and the greatest effect at which a test's excess is not positive."""
    # It is slow to import, and the window loads this module when it starts.
    from scipy import optimize

    ends = []
    for side in (-1, 1):
        values = wald.estimate + side * wald.standard_error * _DISTANCES
        last = max((i for i, value in enumerate(values) if excess(value) <= 0), default=None)
        if last is None or not wald.standard_error:
            ends.append(wald.estimate)
        elif last == len(values) - 1:
            ends.append(side * math.inf)
        else:
            tolerance = 1e-9 * wald.standard_error
            ends.append(optimize.brentq(excess, values[last], values[last + 1], xtol=tolerance))
    return ends[0], ends[1]
