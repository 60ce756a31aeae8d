"""Gibbs sampling with several chains.

Zeros in the tables can wall a chain in, so each sweep also offers it a whole new sample from the
importance proposal, accepted by the Metropolis-Hastings rule. Chains that still do not mix are
reported as an error, never as an answer.
"""

from typing import NamedTuple

import numpy as np

from pgmstudio.engine.core.arrays import Codes, Flags, Floats, Ints
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.kernels import lean_kernel
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.inference.answer import Estimate
from pgmstudio.engine.inference.approximate.importance import (
    ENOUGH_SAMPLES,
    NoSampleError,
    Report,
    floor_errors,
)
from pgmstudio.engine.inference.approximate.proposal import Proposal, batch_size, draw
from pgmstudio.engine.inference.conditions import Conditions
from pgmstudio.engine.inference.graph import FactorGraph, Shape
from pgmstudio.engine.inference.options import QueryOptions

_BATCHES = 20
_BURN_IN_BATCHES = 2
_CONVERGED_R_HAT, _STUCK_R_HAT = 1.02, 1.2
#: Among tables with entries this small, a chain must have jumped this often to count as free.
_LOG_NEAR_ZERO, _ENOUGH_JUMPS = np.log(1e-4), 20


class StuckChainsError(StudioError):
    def __init__(self, symptom: str) -> None:
        super().__init__(
            f"Gibbs sampling is stuck and gives no answer: {symptom}. Deterministic tables cause "
            "this. Try more samples, importance sampling or an exact method."
        )


class _Target(NamedTuple):
    log_values: Floats
    log_weights: Floats
    coupled: Flags  # (factors,) active and upstream; the others only pass information down
    moving: Ints  # the upstream variables that have a choice of states
    scores: Floats  # scratch


def gibbs_sampling(
    graph: FactorGraph,
    conditions: Conditions,
    proposal: Proposal,
    options: QueryOptions,
    monitor: Monitor,
    report: Report,
) -> Estimate:
    shape, random = graph.shape, np.random.default_rng(options.seed)
    choices = np.add.reduceat(conditions.weights > 0, shape.state_start[:-1])
    with np.errstate(divide="ignore"):
        target = _Target(
            graph.log_values,
            np.log(conditions.weights),
            conditions.active & conditions.upstream[shape.child],
            np.flatnonzero(conditions.upstream & (choices > 1)),
            np.empty(shape.cards.max()),
        )
    rigid = (target.coupled & (graph.has_zeros | (graph.ranges[:, 0] < _LOG_NEAR_ZERO))).any()
    chains = _starting_states(graph, proposal, options, random, monitor)
    length = -(-options.samples // (options.chains * _BATCHES))
    counts = np.zeros((_BURN_IN_BATCHES + _BATCHES, options.chains, shape.state_start[-1]))
    jumps, step = np.zeros(options.chains, np.int64), batch_size(graph)
    for batch, own_counts in enumerate(counts):
        for chain, states in enumerate(chains):
            for done in range(0, length, step):
                monitor.progress(batch / len(counts), "Sampling")
                offers, log_weights = draw(graph, proposal, min(step, length - done), random)
                chances = random.random((len(log_weights), graph.variable_count + 1))
                jumps[chain] += _run(
                    shape, target, proposal, offers, log_weights, chances, states, own_counts[chain]
                )
        kept = counts[_BURN_IN_BATCHES : batch + 1]
        free = not rigid or jumps.min() >= _ENOUGH_JUMPS
        if free and len(kept) >= 4 and _r_hat(kept / length) < _STUCK_R_HAT:
            report(lambda kept=kept: _estimate(kept / length, length))  # type: ignore[misc]
    if not free:
        raise StuckChainsError("the chains hardly ever leave the region that they start in")
    estimate = _estimate(kept / length, length)
    if estimate.diagnostics["r_hat"] >= _STUCK_R_HAT:
        raise StuckChainsError(f"the chains disagree (R-hat {estimate.diagnostics['r_hat']:.3g})")
    return estimate


def _starting_states(
    graph: FactorGraph,
    proposal: Proposal,
    options: QueryOptions,
    random: np.random.Generator,
    monitor: Monitor,
) -> Ints:
    """Shape (chains, variables): independent samples of positive probability."""
    found: list[Codes] = []
    for _ in range(0, max(options.samples, 10_000), batch_size(graph)):
        monitor.check()
        states, log_weights = draw(graph, proposal, batch_size(graph), random)
        found += list(states.T[log_weights > -np.inf][: options.chains])
        if len(found) >= options.chains:
            return np.array(found[: options.chains], np.int64)
    raise NoSampleError(max(options.samples, 10_000))


def _r_hat(means: Floats) -> float:
    """Split R-hat (Gelman and Rubin) of the worst state, from means (batches, chains, states)."""
    half = len(means) // 2
    halves = np.concatenate([means[:half].mean(axis=0), means[-half:].mean(axis=0)])
    within, between = (halves * (1 - halves)).mean(axis=0), halves.var(axis=0, ddof=1)
    return float(np.sqrt(1 + between / np.maximum(within, 1e-12)).max())


def _estimate(means: Floats, length: int) -> Estimate:
    batches = means.reshape(-1, means.shape[-1])
    mean, samples = batches.mean(axis=0), len(batches) * length
    variance = batches.var(axis=0, ddof=1) / len(batches)
    varies = variance > 1e-20
    effective = float(np.min((mean * (1 - mean))[varies] / variance[varies], initial=samples))
    r_hat = _r_hat(means)
    converged = r_hat <= _CONVERGED_R_HAT and effective >= ENOUGH_SAMPLES
    warning = (
        f"The chains have not converged: R-hat is {r_hat:.3f}, and the samples are worth "
        f"{effective:,.0f} independent ones. Draw more samples."
    )
    return Estimate(
        method="gibbs",
        exact=False,
        converged=converged,
        diagnostics={
            "samples": samples,
            "chains": means.shape[1],
            "effective_sample_size": effective,
            "r_hat": r_hat,
        },
        notes=[] if converged else [warning],
        marginals=mean,
        log_z=None,
        errors=floor_errors(np.sqrt(variance), mean, effective),
    )


@lean_kernel
def _entry(shape: Shape, factor: int, states: Ints) -> int:
    entry: int = shape.table_start[factor]
    for position in range(shape.scope_start[factor], shape.scope_start[factor + 1]):
        entry += shape.stride[position] * states[shape.scope[position]]
    return entry


@lean_kernel
def _resample(shape: Shape, target: _Target, v: int, chance: float, states: Ints) -> None:
    width, scores = shape.cards[v], target.scores
    for s in range(width):
        scores[s] = target.log_weights[shape.state_start[v] + s]
    states[v] = 0
    for link in shape.link[shape.link_start[v] : shape.link_start[v + 1]]:
        if target.coupled[shape.owner[link]]:
            entry = _entry(shape, shape.owner[link], states)
            for s in range(width):
                scores[s] += target.log_values[entry + s * shape.stride[link]]
    largest, total = -np.inf, 0.0
    for s in range(width):
        largest = max(largest, scores[s])
    for s in range(width):
        scores[s] = np.exp(scores[s] - largest)
        total += scores[s]
    left = chance * total
    for s in range(width):
        if scores[s] > 0:
            states[v] = s
            left -= scores[s]
            if left < 0:
                break


@lean_kernel
def _run(
    shape: Shape,
    target: _Target,
    proposal: Proposal,
    offers: Codes,
    offer_weights: Floats,
    chances: Floats,
    states: Ints,
    counts: Floats,
) -> int:
    """One sweep for each offer; returns how many offers were taken."""
    jumps = 0
    for sweep in range(len(offer_weights)):
        chance, log_weight = chances[sweep], 0.0
        for factor in proposal.factors:
            if proposal.weighted[factor]:
                log_weight += proposal.log_weight[_entry(shape, factor, states)]
        if np.log(chance[len(states)]) < offer_weights[sweep] - log_weight:
            jumps += 1
            for v in range(len(states)):
                states[v] = offers[v, sweep]
        for v in target.moving:
            _resample(shape, target, v, chance[v], states)
        # What lies below all evidence follows from its parents, and cannot hold a chain back.
        for factor in proposal.factors:
            v = shape.child[factor]
            if not target.coupled[factor]:
                states[v] = 0
                row = _entry(shape, factor, states)
                while proposal.cumulative[row + states[v]] <= chance[v]:
                    states[v] += 1
            counts[shape.state_start[v] + states[v]] += 1
    return jumps
