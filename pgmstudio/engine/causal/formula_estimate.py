"""Estimating an effect that only the general formula gives, from the shares of a table's cells."""

import math

import numpy as np
from scipy import special

from pgmstudio.engine.causal.estimation.design import Design
from pgmstudio.engine.causal.estimation.options import EstimateOptions
from pgmstudio.engine.causal.estimation.result import Figure, TableEstimate
from pgmstudio.engine.causal.estimation.rows import cases_of, complete_rows
from pgmstudio.engine.causal.estimation.sample import (
    MOST_LEVELS,
    sample_of,
    variable_column,
)
from pgmstudio.engine.causal.formula import Formula
from pgmstudio.engine.causal.model_effect import Question
from pgmstudio.engine.core.arrays import Floats, Ints, weighted_counts
from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.data.table import Column, Table

MAX_CELLS = 100_000
_RESAMPLES = 400


def estimate_by_formula(
    table: Table, formula: Formula, question: Question, options: EstimateOptions, monitor: Monitor
) -> TableEstimate:
    """Return the formula's value on the table, with an interval from the Bayesian bootstrap."""
    if options.by or options.population not in ("auto", "everyone"):
        raise StudioError("Only a general formula gives this effect, and it is for everyone.")
    columns = [variable_column(table, name) for name in formula.variables]
    notes: list[str] = []
    cases = cases_of(table, columns, options, notes)
    is_usable = complete_rows(columns, np.arange(table.rows)) & (cases.weights > 0)
    if not is_usable.any():
        raise StudioError(f"No row has a value for all of {listing(formula.variables)}.")
    if not is_usable.all():
        left_out = counted(int((~is_usable).sum()), "row")
        notes.append(f"Left out {left_out} with a blank, as if the blanks fell by chance.")
    rows = np.flatnonzero(is_usable)
    cases = cases.take(rows)
    design = Design(
        question.treatment, question.outcome, contrast=question.contrast, state=question.state
    )
    sample = sample_of(table, design, rows, cases)
    sample.check()
    if not sample.labels:
        raise _too_many_values(design.treatment)
    contrast = sample.contrasts[-1]
    arms = [sample.labels.index(str(setting)) for setting in contrast]

    codes = [sample.treatment.astype(np.int64), *(_codes(column, rows) for column in columns[2:])]
    shape = [int(column.max()) + 1 for column in codes]
    if math.prod(shape) > MAX_CELLS:
        raise TooLargeError(f"The formula's variables have over {MAX_CELLS:,} combinations.")
    cells = np.ravel_multi_index(codes, shape)
    # The formula is linear in the outcome, so any number can stand as a share of two states.
    lowest = sample.outcome.min()
    span = np.ptp(sample.outcome) or 1.0
    share = (sample.outcome - lowest) / span

    def means(weights: Floats) -> Floats:
        halves = [weighted_counts(cells, weights * s, math.prod(shape)) for s in (share, 1 - share)]
        joint = np.stack([half.reshape(shape) for half in halves], axis=1)
        return np.asarray(lowest + span * formula.evaluate(joint, formula.variables)[arms, 0])

    first, second = means(cases.weights).tolist()
    if math.isnan(first - second):
        raise StudioError(f"{formula} needs combinations of values that no row has.")
    random = np.random.default_rng(options.seed)
    differences = []
    for _ in range(_RESAMPLES):
        monitor.check()
        if cases.units is None:
            weights = random.gamma(cases.counts) * cases.importance
        else:
            weights = random.exponential(size=len(rows))[cases.unit_codes] * cases.weights
        differences.append(np.subtract(*means(weights)))
    error = float(np.std(differences))
    reach = float(special.stdtrit(cases.independent - 1, (1 + options.level) / 2)) * error
    crude = [cases.average(sample.outcome, sample.arms[setting])[0] for setting in contrast]
    return TableEstimate(
        contrast=contrast,
        difference=Figure(first - second, error, (first - second - reach, first - second + reach)),
        crude=crude[0] - crude[1],
        method="formula",
        means=(first, second),
        crude_means=tuple(crude),
        notes=tuple(notes),
        design=design,
        state=sample.state,
        level=options.level,
        rows=len(rows),
    )


def _codes(column: Column, rows: Ints) -> Ints:
    cells = column.codes if column.is_discrete else column.numbers
    values, codes = np.unique(cells[rows], return_inverse=True)
    if not column.is_discrete and len(values) > MOST_LEVELS:
        raise _too_many_values(column.name)
    return codes


def _too_many_values(name: str) -> StudioError:
    return StudioError(
        "Neither adjusting nor a front door gives this effect. The general formula does, but it "
        f"needs labels, and {name} holds numbers."
    )
