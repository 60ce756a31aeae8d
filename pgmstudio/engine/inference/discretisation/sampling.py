"""Likelihood weighting on a network with equations, as it stands and with no grids."""

import math
from collections.abc import Sequence

import numpy as np

from pgmstudio.engine.core.arrays import Floats, weighted_counts
from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.inference.answer import Answer, Density, Posteriors
from pgmstudio.engine.inference.discretisation.grid import normal_scores
from pgmstudio.engine.inference.discretisation.steps import value_of
from pgmstudio.engine.inference.discretisation.tables import LOG_DENSITY_DISCOUNT
from pgmstudio.engine.model.cpds import DiscreteCPD, EquationCPD
from pgmstudio.engine.model.cpds.equation import log_likelihoods
from pgmstudio.engine.model.evidence import Between, Do, Evidence, Finding, state_weights
from pgmstudio.engine.model.network import Network

#: The most values that are kept: the samples times the targets.
MAX_VALUES = 60_000_000
_BATCH_VALUES = 2_000_000
_MIN_EFFECTIVE_SAMPLES = 1000
#: The bars of a histogram are this far apart in normal scores.
_BAR_STEP = 0.05


class NoSampleError(StudioError):
    """No sample agreed with the findings."""


def weighted_samples(
    model: Network,
    names: Sequence[str],
    evidence: Evidence,
    targets: Sequence[str],
    samples: int,
    seed: int,
    monitor: Monitor,
) -> Answer:
    """Return the targets' posteriors from samples of the variables ``names``, parents first."""
    if samples * max(len(targets), 1) > MAX_VALUES:
        raise TooLargeError(
            f"The samples times the targets may be {MAX_VALUES:,} here. Ask for fewer."
        )
    random = np.random.default_rng(seed)
    size = int(np.clip(_BATCH_VALUES // len(names), 1000, 50_000))
    values = {name: np.empty(samples) for name in targets}
    logs = np.empty(samples)
    done = 0

    def so_far() -> Answer:
        return weighted_answer(
            model, {name: drawn[:done] for name, drawn in values.items()}, logs[:done]
        )

    while done < samples and not (done and monitor.stopping):
        monitor.progress(done / samples, "Sampling")
        count = min(size, samples - done)
        batch, logs[done : done + count] = _batch(model, names, evidence, count, random)
        for name in targets:
            values[name][done : done + count] = batch[name]
        done += count
        if done == count and done < samples and np.isfinite(logs[:done]).any():
            monitor.partial(so_far, now=True)
    if not np.isfinite(logs[:done]).any():
        raise NoSampleError(
            "No sample agreed with the findings. They may be impossible or very rare. For a number "
            "that an equation fixes exactly, enter a range."
        )
    return so_far()


def _batch(
    model: Network,
    names: Sequence[str],
    evidence: Evidence,
    count: int,
    random: np.random.Generator,
) -> tuple[dict[str, Floats], Floats]:
    """Return samples and their log weights."""
    values: dict[str, Floats] = {}
    logs = np.zeros(count)
    for name in names:
        node = model.nodes[name]
        finding = evidence.get(name)
        if isinstance(finding, Do):
            values[name] = np.full(count, value_of(node, finding.state))
            continue
        given = np.array([values[parent] for parent in node.parents]).reshape(-1, count).T
        cpd = node.cpd.filled() if isinstance(node.cpd, DiscreteCPD) else node.cpd
        if not isinstance(finding, str):
            drawn = cpd.sample(given, random)
            logs[np.isnan(drawn)] = -np.inf
            values[name] = np.nan_to_num(drawn)
            logs += sample_log_weights(model, name, finding, values[name])
            continue
        values[name] = np.full(count, value_of(node, finding))
        if isinstance(cpd, EquationCPD) and not isinstance(cpd, DiscreteCPD):
            own, is_chance = log_likelihoods(cpd.term, cpd.cases(given, random), values[name])
            # Beside the probability of a single number, a density counts for nothing.
            has_chance = (np.isfinite(own) & (is_chance > 0)).any()
            logs += own + LOG_DENSITY_DISCOUNT * has_chance * (1 - is_chance)
        else:
            logs += cpd.log_prob(values[name], given)
    return values, np.nan_to_num(logs, nan=-np.inf, neginf=-np.inf)


def sample_log_weights(
    model: Network, name: str, finding: Finding | None, values: Floats
) -> Floats | float:
    if finding is None:
        return 0.0
    if isinstance(finding, Between):
        return np.where((values >= finding.low) & (values <= finding.high), 0, -np.inf)
    with np.errstate(divide="ignore"):
        logs: Floats = np.log(state_weights(model.variable(name), finding))[values.astype(np.int64)]
    return logs


def weighted_answer(model: Network, values: dict[str, Floats], logs: Floats) -> Answer:
    weights = np.exp(logs - logs.max())
    log_evidence = float(logs.max() + np.log(weights.mean()))
    is_used = weights > 0
    weights = weights[is_used] / weights.sum()
    effective = 1 / float(weights @ weights)
    posteriors = {}
    errors = {}
    densities = {}
    for name, drawn in values.items():
        variable = model.variable(name)
        if variable.continuous:
            densities[name] = _histogram(drawn[is_used], weights)
            continue
        shares = weighted_counts(drawn[is_used].astype(np.int64), weights, len(variable.states))
        posteriors[name] = dict(zip(variable.states, shares.tolist(), strict=True))
        spreads = np.sqrt(shares * (1 - shares).clip(0) / effective)
        errors[name] = dict(zip(variable.states, spreads.tolist(), strict=True))
    converged = effective >= min(_MIN_EFFECTIVE_SAMPLES, len(logs) / 2)
    few = f"Only about {effective:,.0f} samples count, because the findings are rare."
    return Answer(
        method="likelihood-weighting",
        exact=False,
        converged=converged,
        diagnostics={
            "samples": len(logs),
            "effective_samples": effective,
            # Two standard errors of a probability of a half.
            "error": 1 / math.sqrt(effective),
        },
        notes=() if converged else (few,),
        posteriors=Posteriors(posteriors, {}),
        densities=densities,
        log_evidence=log_evidence,
        standard_errors=errors,
    )


def _histogram(values: Floats, weights: Floats) -> Density:
    """Return bars with the samples' mean and variance. A repeated value is a bar of its own."""
    values, value_of_sample, counts = np.unique(values, return_inverse=True, return_counts=True)
    weights = weighted_counts(value_of_sample, weights)
    is_atom = counts > max(1, counts.sum() // 5000) if len(values) > 1000 else counts > 0
    steps = np.floor(normal_scores(weights)[:-1].clip(-9, 9) / _BAR_STEP)
    begins = np.append(True, (np.diff(steps) > 0) | is_atom[1:] | is_atom[:-1])
    bar = np.cumsum(begins) - 1
    shares = weighted_counts(bar, weights)
    offsets = values - values[begins][bar]
    means = weighted_counts(bar, weights * offsets) / shares
    variances = weighted_counts(bar, weights * (offsets - means[bar]) ** 2) / shares
    centres = values[begins] + means
    reaches = np.sqrt(3 * variances)
    return Density.of_bars(centres - reaches, centres + reaches, shares)
