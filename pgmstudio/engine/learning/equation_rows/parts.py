"""Splitting rows into parts that their known values make independent, and answering each once."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints, weighted_counts
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.inference.answer import ImpossibleEvidenceError
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.inference.discretisation.linear import as_gaussians
from pgmstudio.engine.inference.hybrid.conditional_gaussian import ConditionalGaussianEngine
from pgmstudio.engine.learning.dataset.dataset import Dataset
from pgmstudio.engine.learning.equation_rows.weighting import NoDensityError, Weighting
from pgmstudio.engine.learning.number_figures import Figures
from pgmstudio.engine.model.cpds import EquationCPD
from pgmstudio.engine.model.edits.structure import bare_node
from pgmstudio.engine.model.equations.terms import draws_in
from pgmstudio.engine.model.evidence import Do
from pgmstudio.engine.model.graph import ancestors, connected_components
from pgmstudio.engine.model.network import BayesianNetwork, Network

#: A row gets the next number of points if too few of them count, and after the last a query.
_POINTS = (2**11, 2**15)
_FEWEST_EFFECTIVE_POINTS = 200
#: To show that a row is possible, one point that counts is enough.
_POINTS_TO_CHECK = 2**8
_POINTS_AT_ONCE = 2**17
_VALUES_AT_ONCE = 2**23


class Answers(NamedTuple):
    """For each row: its log likelihood, its posteriors, and whether they are approximate."""

    logs: Floats
    posteriors: dict[str, Floats]
    is_approximate: Flags


class _Part(NamedTuple):
    """Unknown variables that depend on each other, and their known children."""

    hidden: tuple[str, ...]
    observed: tuple[str, ...]
    #: It holds none of the variables that are asked about, so it can only rule rows out.
    is_only_checked: bool


def answer_by_parts(
    model: Network, data: Dataset, names: Sequence[str], figures: Figures, monitor: Monitor
) -> Answers:
    """Return the named variables' posteriors in each row, or without names, each row's likelihood.

    With names, only the parts that hold one of them count towards the likelihood. The others can
    still rule a row out.
    """
    values = data.as_numbers()
    answers = _no_answers(model, names, figures, data.rows)
    parts = _rows_by_part(model, values, names)
    linear = as_gaussians(model)
    is_linear = linear is not None and not ConditionalGaussianEngine.refusal(linear[0])
    for done, (part, rows) in enumerate(parts.items()):
        members = (*part.hidden, *part.observed)
        family = {*members, *(parent for name in members for parent in model.parents[name])}
        # With states first, the sorted rows of a batch tend to share their parameters.
        known = sorted(family.difference(part.hidden), key=lambda n: (n in data.numbers, n))
        cells = np.array([values[name][rows] for name in known]).reshape(len(known), len(rows))
        distinct, groups = np.unique(cells, axis=1, return_inverse=True)
        asked = [name for name in names if name in part.hidden]
        solver = _Solver(model, part, known, asked, figures)
        if part.is_only_checked:
            answers.logs[rows[solver.ruled_out(distinct, monitor)[groups]]] = -np.inf
            continue
        solved = solver.answer(distinct, is_linear, monitor, (done, len(parts)))
        answers.logs[rows] += solved.logs[groups]
        answers.is_approximate[rows] |= solved.is_approximate[groups]
        for name, posterior in solved.posteriors.items():
            answers.posteriors[name][rows] = posterior[groups]
    for posterior in answers.posteriors.values():
        posterior[answers.logs == -np.inf] = np.nan
    return answers


def _no_answers(model: Network, names: Sequence[str], figures: Figures, rows: int) -> Answers:
    posteriors = {
        name: np.full((rows, states or figures.count), np.nan)
        for name, states in zip(names, model.cards(names), strict=True)
    }
    return Answers(np.zeros(rows), posteriors, np.zeros(rows, np.bool_))


def _rows_by_part(
    model: Network, values: Mapping[str, Floats], names: Sequence[str]
) -> dict[_Part, Ints]:
    is_known = np.array([~np.isnan(values[name]) for name in model.order])
    patterns, groups, counts = np.unique(is_known, axis=1, return_inverse=True, return_counts=True)
    blocks = np.split(groups.argsort(kind="stable"), counts.cumsum()[:-1])
    rows: dict[_Part, list[Ints]] = {}
    for pattern, block in zip(patterns.T, blocks, strict=False):
        known = {name for name, is_seen in zip(model.order, pattern, strict=True) if is_seen}
        needed = ancestors(model.parents, [*known, *names])
        # A known variable belongs with its unknown parents, and separates its children from them.
        links: dict[str, list[str]] = {name: [] for name in model.order if name in needed}
        for name in links:
            for parent in model.parents[name]:
                if parent not in known:
                    links[name].append(parent)
                    links[parent].append(name)
        for members in map(sorted, connected_components(links)):
            hidden = tuple(name for name in members if name not in known)
            observed = tuple(name for name in members if name in known)
            is_only_checked = bool(names) and set(hidden).isdisjoint(names)
            if is_only_checked:
                # A result without noise is not checked, because rounding would rule it out.
                observed = tuple(name for name in observed if _is_random_number(model, name))
                if not observed:
                    continue
            rows.setdefault(_Part(hidden, observed, is_only_checked), []).append(block)
    return {part: np.concatenate(part_rows) for part, part_rows in rows.items()}


def _is_random_number(model: Network, name: str) -> bool:
    cpd = model.nodes[name].cpd
    is_equation = isinstance(cpd, EquationCPD) and bool(draws_in(cpd.term))
    return is_equation and model.variable(name).continuous


class _Solver:
    """Answers one part, for many values of the ``known`` variables."""

    def __init__(
        self, model: Network, part: _Part, known: list[str], names: list[str], figures: Figures
    ) -> None:
        nodes = {name: bare_node(model.variable(name)) for name in known}
        nodes |= {name: model.nodes[name] for name in (*part.hidden, *part.observed)}
        self._model = BayesianNetwork(nodes, constants=model.constants)
        self._part = part
        self._known = known
        self._names = names
        self._figures = figures

    def answer(
        self, cells: Floats, is_linear: bool, monitor: Monitor, place: tuple[int, int]
    ) -> Answers:
        """Answer each column of ``cells``. ``place`` is the part's position, and their number.

        If the model ``is_linear`` Gaussian, queries are exact, so nothing is sampled.
        """
        rows = cells.shape[1]
        answers = _no_answers(self._model, self._names, self._figures, rows)
        is_open = np.ones(rows, np.bool_)

        def report() -> None:
            monitor.progress((place[0] + 1 - is_open.mean()) / place[1], "Answering the rows")

        with suppress(NoDensityError):
            weighting = self._weighting()
            tries = () if is_linear and not weighting.is_exact else _POINTS
            for points in tries:
                waiting = np.flatnonzero(is_open)
                step = self._rows_at_once(weighting, points)
                for first in range(0, len(waiting), step):
                    report()
                    batch = waiting[first : first + step]
                    is_open[self._weigh(weighting, cells, batch, points, answers)] = False
        compiled = CompiledModel(self._model) if is_open.any() else None
        for row in np.flatnonzero(is_open).tolist():
            assert compiled
            report()
            self._query(compiled, cells[:, row], row, answers, monitor)
            is_open[row] = False
        return answers

    def ruled_out(self, cells: Floats, monitor: Monitor) -> Flags:
        """Flag the columns of ``cells`` that are shown to be impossible."""
        rows = cells.shape[1]
        is_out = np.zeros(rows, np.bool_)
        try:
            weighting = self._weighting()
        except NoDensityError:
            return is_out
        step = self._rows_at_once(weighting, _POINTS_TO_CHECK)
        for first in range(0, rows, step):
            monitor.progress(first / rows, "Checking the rows")
            batch = cells[:, first : first + step]
            known = dict(zip(self._known, batch, strict=True))
            logs = weighting.weighted(known, batch.shape[1], _POINTS_TO_CHECK).logs
            is_out[first : first + step] = (logs == -np.inf).all(axis=1)
        if is_out.any() and not weighting.is_exact:
            # The points may all have missed a remote value.
            is_out[is_out] = self.answer(cells[:, is_out], False, monitor, (0, 1)).logs == -np.inf
        return is_out

    def _weighting(self) -> Weighting:
        return Weighting(self._model, self._part.hidden, self._part.observed)

    def _rows_at_once(self, weighting: Weighting, points: int) -> int:
        at_once = min(_POINTS_AT_ONCE, _VALUES_AT_ONCE // len(self._model.nodes))
        return max(at_once // weighting.size(points), 1)

    def _weigh(
        self, weighting: Weighting, cells: Floats, batch: Ints, points: int, answers: Answers
    ) -> Ints:
        """Enter the answers for those rows of a batch in which enough points count. Return them."""
        known = dict(zip(self._known, cells[:, batch], strict=True))
        values, logs = weighting.weighted(known, len(batch), points)
        largest = logs.max(axis=1)
        with np.errstate(invalid="ignore"):
            weights = np.exp(logs - largest[:, None])
        totals = weights.sum(axis=1)
        weights /= totals[:, None]
        is_sound = totals > 0
        if not weighting.is_exact:
            is_sound &= (weights**2).sum(axis=1) < 1 / _FEWEST_EFFECTIVE_POINTS
        rows = batch[is_sound]
        weights = weights[is_sound]
        answers.logs[rows] = (largest + np.log(totals))[is_sound]
        answers.is_approximate[rows] = not weighting.is_exact
        for name in self._names:
            drawn = values[name][is_sound]
            if states := len(self._model.variable(name).states):
                codes = drawn.astype(np.int64) + states * np.arange(len(rows))[:, None]
                shares = weighted_counts(codes.ravel(), weights.ravel(), states * len(rows))
                answers.posteriors[name][rows] = shares.reshape(-1, states)
            else:
                answers.posteriors[name][rows] = self._figures.of_points(drawn, weights)
        impossible = batch[(largest == -np.inf) & weighting.is_exact]
        answers.logs[impossible] = -np.inf
        return np.concatenate([rows, impossible])

    def _query(
        self, compiled: CompiledModel, cells: Floats, row: int, answers: Answers, monitor: Monitor
    ) -> None:
        evidence: dict[str, object] = {}
        for name, cell in zip(self._known, cells.tolist(), strict=True):
            variable = self._model.variable(name)
            finding = cell if variable.continuous else variable.states[int(cell)]
            evidence[name] = finding if name in self._part.observed else Do(finding)
        answers.logs[row] = -np.inf
        with suppress(ImpossibleEvidenceError):
            answer = compiled.query(evidence, self._names, monitor=monitor.silent())
            # Without a likelihood, an equation has no value for this row.
            if answer.log_evidence is not None and not answer.unanswered:
                answers.logs[row] = answer.log_evidence
                answers.is_approximate[row] = not answer.exact
                for name, posterior in answer.posteriors.items():
                    answers.posteriors[name][row] = list(posterior.values())
                for name, density in answer.densities.items():
                    answers.posteriors[name][row] = self._figures.of_density(density)
