"""Sampling both worlds of a network with equations, from draws that agree with the findings.

Each draw is held as a normal score, which stands for its quantile. An observed number fixes one
score, which is solved for, and the sample is weighted by the density of that solution.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from pgmstudio.engine.causal.counterfactuals.twin import Twin
from pgmstudio.engine.core.arrays import Flags, Floats, Ints, weighted_counts
from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.inference.answer import Answer
from pgmstudio.engine.inference.discretisation import sampling
from pgmstudio.engine.inference.discretisation.steps import term_of, value_of
from pgmstudio.engine.inference.discretisation.tables import LOG_DENSITY_DISCOUNT
from pgmstudio.engine.model import graph
from pgmstudio.engine.model.cpds import DiscreteCPD
from pgmstudio.engine.model.cpds.equation import MAX_UNDEFINED, log_likelihoods
from pgmstudio.engine.model.equations.distributions import Distribution
from pgmstudio.engine.model.equations.terms import Cases, Draw, Select, Term, branches, draws_in
from pgmstudio.engine.model.evidence import Do

_BATCH = 20_000
_LARGEST_SCORE = 37.0
#: Solutions are looked for between these scores, so two that lie closer together are missed.
_SCAN = np.concatenate(
    [[-30, -12, -8, -6, -5, -4], np.linspace(-3.3, 3.3, 23), [4, 5, 6, 8, 12, 30]]
)
_STEP = 1e-6
_ROUNDING = 1e-9

#: The value of each node, and the score of each draw or table, in some samples.
_Samples = dict[str | Draw | tuple[str], Floats]


class _Scored(Distribution):
    """A distribution that is drawn at normal scores, which keep their digits in both tails."""

    def draw(self, parameters: Sequence[Floats], source: Any) -> Floats:
        is_random, values = self.cases(parameters)
        if self.name in ("Normal", "Lognormal"):
            normal = parameters[0] + parameters[1] * source
            return np.where(is_random, normal if self.name == "Normal" else np.exp(normal), values)
        for method, rows in (("ppf", is_random & (source <= 0)), ("isf", is_random & (source > 0))):
            chosen = [parameter[rows] for parameter in parameters]
            values[rows] = self.call(method, chosen, ndtr(-np.abs(source[rows])))
        return values

    def scores(self, parameters: Sequence[Floats], value: float, shares: Floats) -> Floats:
        """Return scores that give this value. For a count, ``shares`` place them in its step."""
        if self.name == "Normal":
            return (value - parameters[0]) / parameters[1]
        step = self.call("pmf", parameters, value) * shares if self.is_whole else 0
        below = self.call("cdf", parameters, value) - step
        above = self.call("sf", parameters, value) + step
        scores: Floats = np.where(below < above, ndtri(below), -ndtri(above))
        return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)


def _scored(term: Term, done: dict[Term, Term]) -> Term:
    """Return the term with draws that take normal scores."""
    if term not in done:
        done[term] = term.with_arguments([_scored(part, done) for part in term.arguments])
        if isinstance(term, Draw):
            family = _Scored(**asdict(term.distribution))
            done[term] = replace(done[term], distribution=family)  # type: ignore[call-arg]
    return done[term]


def _is_drawn(term: Term) -> bool:
    """Return whether each alternative of a term is a distribution, whose density is known."""
    if isinstance(term, Select):
        return all(map(_is_drawn, term.arguments[1:]))
    return isinstance(term, Draw) and not term.within


class _Equation(NamedTuple):
    term: Term
    #: The node behind each name in the term.
    inputs: Mapping[str, str]


def sample_worlds(
    twin: Twin, targets: Sequence[str], samples: int, seed: int, monitor: Monitor
) -> Answer:
    """Return the posteriors of some nodes of a twin network that has no open node."""
    if samples * max(len(targets), 1) > sampling.MAX_VALUES:
        raise TooLargeError(
            f"The samples times the targets may be {sampling.MAX_VALUES:,} here. Ask for fewer."
        )
    sampler = _Sampler(twin, np.random.default_rng(seed), monitor)
    batches = []
    for done in range(0, samples, _BATCH):
        monitor.progress(done / samples, "Sampling")
        drawn, logs = sampler.batch(min(_BATCH, samples - done))
        batches.append([logs, *(drawn[name] for name in targets)])
    logs, *columns = np.concatenate(batches, axis=1)
    if not np.isfinite(logs).any():
        raise sampling.NoSampleError(
            "No sample agreed with the findings. They may be impossible or very rare."
        )
    weights = np.exp(logs - logs.max())
    originals = {copy: name for name, copy in twin.copies.items()}
    for name, column in zip(targets, columns, strict=True):
        if weights @ np.isnan(column) > MAX_UNDEFINED * weights.sum():
            raise StudioError(
                f"{originals.get(name, name)} would have had no value, because an equation is "
                "undefined in the imagined world."
            )
        logs[np.isnan(column)] = -np.inf
    # What is left of a density beside a probability would only blur an exact value.
    logs[logs < logs.max() + LOG_DENSITY_DISCOUNT / 2] = -np.inf
    answer = sampling.weighted_answer(twin.network, dict(zip(targets, columns, strict=True)), logs)
    return replace(answer, log_evidence=None)


class _Sampler:
    def __init__(self, twin: Twin, random: np.random.Generator, monitor: Monitor) -> None:
        self._network = twin.network
        self._nodes = twin.nodes
        self._findings = twin.findings
        self._random = random
        self._monitor = monitor
        self._known = {
            name: value_of(twin.nodes[name], finding.state if isinstance(finding, Do) else finding)
            for name, finding in twin.findings.items()
            if isinstance(finding, str | Do)
        }
        self._equations: dict[str, _Equation] = {}
        originals = {twin.copies[name]: name for name in twin.linked}
        for name, node in twin.nodes.items():
            if not isinstance(node.cpd, DiscreteCPD):
                source = twin.nodes[originals.get(name, name)]
                if name in originals:
                    term = self._equations[originals[name]].term
                else:
                    term = _scored(term_of(self._network, node), {})
                inputs = dict(zip(source.parents, node.parents, strict=True))
                self._equations[name] = _Equation(term, inputs)
        self._imagined = graph.descendants(self._network.children, twin.copies.values())
        self._actual = [name for name in twin.nodes if name not in self._imagined]

    def batch(self, count: int) -> tuple[_Samples, Floats]:
        """Return samples of both worlds, and their log weights."""
        samples: _Samples = {name: np.full(count, value) for name, value in self._known.items()}
        for name in self._nodes:
            for key in self._noise(name):
                samples.setdefault(key, self._random.standard_normal(count))
        self._fill(samples, self._actual)
        logs = np.zeros(count)
        observed = [name for name in self._actual if name in self._known]
        numbers = [name for name in observed if self._nodes[name].variable.continuous]
        solved = [name for name in numbers if not _is_drawn(self._equations[name].term)]
        spent: set[Draw] = set()
        for name in solved:
            logs += self._solve(samples, name, spent)
            self._fill(samples, self._actual)
        for name in self._actual:
            logs[np.isnan(samples[name])] = -np.inf
            if name in self._findings and name not in solved:
                logs += self._weigh(samples, name)
        self._fill(samples, [name for name in self._nodes if name in self._imagined])
        return samples, np.nan_to_num(logs, nan=-np.inf, neginf=-np.inf)

    def _noise(self, name: str) -> Sequence[Draw | tuple[str]]:
        return draws_in(self._equations[name].term) if name in self._equations else [(name,)]

    def _cases(self, samples: _Samples, name: str) -> Cases:
        values = {parent: samples[node] for parent, node in self._equations[name].inputs.items()}
        return Cases(values, len(next(iter(samples.values()))), samples.__getitem__)

    def _rows(self, samples: _Samples, name: str) -> Floats:
        """Return the row of a table in each sample, or NaN where a parent has no value."""
        node = self._nodes[name]
        states = np.array([samples[parent] for parent in node.parents])
        states = states.reshape(len(node.parents), len(samples[name,])).T
        rows = node.discrete_cpd.table_rows(np.nan_to_num(states).astype(np.int64))
        shares: Floats = rows / rows.sum(axis=1, keepdims=True) + 0 * states.sum(axis=1)[:, None]
        return shares

    def _value(self, samples: _Samples, name: str) -> Floats:
        if name in self._equations:
            return self._cases(samples, name).value(self._equations[name].term)
        tops = self._rows(samples, name).cumsum(axis=1)
        states: Floats = (tops[:, :-1] <= ndtr(samples[name,])[:, None]).sum(axis=1) + 0 * tops[
            :, 0
        ]
        return states

    def _fill(self, samples: _Samples, names: Iterable[str]) -> None:
        """Work out the values of these nodes from the scores."""
        self._monitor.check()
        for name in names:
            if name not in self._known:
                samples[name] = self._value(samples, name)

    def _weigh(self, samples: _Samples, name: str) -> Floats | float:
        """Return the log weights of a finding. A number that was drawn gets its scores too."""
        if name not in self._known:
            values = np.nan_to_num(samples[name])
            return sampling.sample_log_weights(self._network, name, self._findings[name], values)
        value = self._known[name]
        with np.errstate(all="ignore"):
            if name not in self._equations:
                return np.log(self._rows(samples, name)[:, int(value)])
            if not self._nodes[name].variable.continuous:
                return np.where(self._value(samples, name) == value, 0, -np.inf)
            term = self._equations[name].term
            cases = self._cases(samples, name)
            logs, is_probability = log_likelihoods(term, cases, samples[name])
            for branch, rows in branches(term, cases):
                if isinstance(branch, Draw) and isinstance(branch.distribution, _Scored):
                    parameters = [cases.value(argument)[rows] for argument in branch.arguments]
                    scores = branch.distribution.scores(
                        parameters, value, self._random.random(len(rows))
                    )
                    # A draw without a width says nothing about its score.
                    is_random, _ = branch.distribution.cases(parameters)
                    samples[branch][rows[is_random]] = scores[is_random]
        return logs + LOG_DENSITY_DISCOUNT * (1 - is_probability)

    def _solve(self, samples: _Samples, name: str, spent: set[Draw]) -> Floats:
        """Move one score in each sample so that an equation gives its observed number.

        Each solution belongs to the first draw that moves the number there, so that none is
        counted twice. ``spent`` holds the draws on which earlier solutions rest, and gains these.
        """
        # It is slow to import, and the window loads this module when it starts.
        from scipy.optimize.elementwise import find_root

        parents = graph.cut_arcs_into(self._network.parents, self._known.keys() - {name})
        upstream = graph.ancestors(parents, [name])
        names = [other for other in self._nodes if other in upstream and other not in self._known]
        noise = [key for other in [name, *reversed(names)] for key in self._noise(other)]
        draws = [key for key in noise if isinstance(key, Draw) and not key.distribution.is_whole]
        pivots = [draw for draw in draws if draw not in spent]
        spent.update(draws)
        observed = self._known[name]
        inputs = [*noise, *upstream]
        reach: dict[object, set[str]] = {
            key: graph.descendants(self._network.children, [owner])
            for owner in [name, *names]
            for key in self._noise(owner)
        }

        def miss(rows: Ints, moved: _Samples) -> Floats:
            """Return how far the equation is from its number, with some scores moved."""
            trial: _Samples = {key: samples[key][rows] for key in inputs} | moved
            self._fill(trial, [n for n in names if any(n in reach.get(k, ()) for k in moved)])
            return self._value(trial, name) - observed

        def slope(pivot: Draw, rows: Ints, moved: _Samples) -> Floats:
            scores = moved.get(pivot, samples[pivot][rows])
            above, below = (miss(rows, moved | {pivot: scores + step}) for step in (_STEP, -_STEP))
            return np.abs(np.nan_to_num(above - below)) / (2 * _STEP)

        count = len(samples[name])
        misses = np.abs(miss(np.arange(count), {}))
        is_hit = misses <= _ROUNDING * abs(observed) + 1e-14 * (observed == 0)
        rows = np.flatnonzero(~is_hit)
        is_flat: Flags = np.ones(len(rows), np.bool_)
        solutions: list[tuple[Draw, Ints, Floats, Floats]] = []
        for position, pivot in enumerate(pivots):
            is_first = is_flat.copy()
            is_first[is_flat] = slope(pivot, rows[is_flat], {}) > 0
            if not is_first.any():
                continue
            is_flat &= ~is_first
            scan = np.array([miss(rows, {pivot: np.full(len(rows), score)}) for score in _SCAN])
            steps, columns = np.nonzero((scan[:-1] * scan[1:] <= 0) & (scan[:-1] != 0))
            at = rows[columns]
            roots = find_root(
                lambda scores, at, pivot=pivot: miss(at.astype(np.int64), {pivot: scores}),
                (_SCAN[steps], _SCAN[steps + 1]),
                args=(at,),
                tolerances={"xatol": 1e-14},
                maxiter=60,
            )
            slopes = slope(pivot, at, {pivot: roots.x})
            # At a jump the number passes the observed one without taking it.
            is_root = (slopes > 0) & (np.abs(roots.f_x) <= 1e-10 * slopes + 1e-13 * abs(observed))
            for earlier in pivots[:position]:
                is_root &= slope(earlier, at, {pivot: roots.x}) == 0
            scores = roots.x[is_root]
            solutions.append(
                (pivot, at[is_root], scores, np.exp(-(scores**2) / 2) / slopes[is_root])
            )
        others = [draw for draw in draws if draw not in pivots]
        if not is_hit.any() and any(slope(draw, rows[is_flat], {}).any() for draw in others):
            raise StudioError(
                f"The exact value of {name} and those of other numbers fix the same draws "
                "together. Enter a narrow range for it."
            )
        with np.errstate(divide="ignore"):
            logs = np.log(self._choose(samples, solutions, count) / np.sqrt(2 * np.pi))
        return np.where(is_hit, 0, logs + LOG_DENSITY_DISCOUNT)

    def _choose(
        self, samples: _Samples, solutions: list[tuple[Draw, Ints, Floats, Floats]], count: int
    ) -> Floats:
        """Put one solution into each sample, chosen by weight, and return the total weights."""
        totals = np.zeros(count)
        soonest = np.full(count, np.inf)
        # Of clocks that run at the weights' rates, each is the first with its share of them.
        with np.errstate(all="ignore"):
            clocks = [self._random.exponential(size=len(rows)) / w for _, rows, _, w in solutions]
        for (_, rows, _, weights), clock in zip(solutions, clocks, strict=True):
            totals += weighted_counts(rows, weights, count)
            np.minimum.at(soonest, rows, clock)
        for (pivot, rows, scores, _), clock in zip(solutions, clocks, strict=True):
            is_first = clock == soonest[rows]
            samples[pivot][rows[is_first]] = scores[is_first]
        return totals
