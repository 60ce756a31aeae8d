"""Estimating an effect from a table: the choice of estimator, blanks, subgroups and states."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from msgspec import structs
from scipy import special

from pgmstudio.engine.causal.estimation.design import Design, rising_labels
from pgmstudio.engine.causal.estimation.dose import adjusted_dose
from pgmstudio.engine.causal.estimation.front_door import front_door
from pgmstudio.engine.causal.estimation.instrument import instrumental
from pgmstudio.engine.causal.estimation.levels import adjusted_levels
from pgmstudio.engine.causal.estimation.options import EstimateOptions
from pgmstudio.engine.causal.estimation.result import Comparison, Subgroup, TableEstimate
from pgmstudio.engine.causal.estimation.rows import blank_weights, cases_of, complete_rows
from pgmstudio.engine.causal.estimation.sample import (
    MOST_LEVELS,
    Sample,
    design_columns,
    is_known,
    outcome_of,
    sample_of,
    variable_column,
)
from pgmstudio.engine.core.arrays import Flags, Floats
from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.core.numbers import format_number
from pgmstudio.engine.data.table import Column, Table

#: An outcome with more labels gets an effect for the chosen one alone.
_MOST_STATES = 8
#: Fewer cases than this, in an arm or with the rarer outcome, get a warning.
_FEW = 10
#: Another reading of the blanks is reported if it moves the estimate by so many standard errors.
_NOTABLE_SHIFT = 0.5

Estimator = Callable[[Sample], list[Comparison]]


def estimate_effect(
    table: Table,
    design: Design,
    options: EstimateOptions | None = None,
    monitor: Monitor = UNWATCHED,
) -> TableEstimate:
    """Return the effect of the design's treatment on its outcome, taking the design on trust."""
    options = options or EstimateOptions()
    _check_method(design, options)

    def estimator(sample: Sample) -> list[Comparison]:
        return _comparisons(sample, options, monitor)

    monitor.progress(None, "Estimating the effect")
    notes: list[str] = []
    sample, other_reading = _usable(table, design, options, notes, monitor)
    groups = dict(_groups(table, sample, options.by, notes)) if options.by else {}
    comparisons = estimator(sample)
    main = comparisons[-1]
    notes += [note for comparison in comparisons[::-1] for note in comparison.notes]
    notes += _few_cases(sample)
    # The further estimates are of the main contrast alone.
    sample = replace(sample, contrasts=sample.contrasts[-1:])
    if other_reading is not None:
        notes += _doubt_about_blanks(sample, other_reading, main, estimator)
    subgroups = _subgroups(sample, groups, estimator, notes)
    return TableEstimate(
        **vars(replace(main, notes=tuple(dict.fromkeys(notes)))),
        design=design,
        state=sample.state,
        level=options.level,
        rows=len(sample.rows),
        comparisons=tuple(comparisons) if len(comparisons) > 1 else (),
        states=_states(table.column(design.outcome), sample, main, options, monitor),
        by=options.by,
        subgroups=subgroups,
        subgroups_p_value=_homogeneity(subgroups),
    )


def _check_method(design: Design, options: EstimateOptions) -> None:
    if design.mediators and design.instruments:
        raise StudioError("An estimate uses mediators or instruments, but not both.")
    needed = "instrument" if design.instruments else ""
    if design.mediators:
        needed = "front-door"
    if options.method in ("front-door", "instrument") and options.method != needed:
        need = "a mediator" if options.method == "front-door" else "an instrument"
        raise StudioError(f"The {options.method} method needs {need}.")
    if needed and options.method not in ("auto", needed):
        raise StudioError(f"This effect needs the {needed} method, not {options.method}.")
    if design.instruments and options.population != "auto":
        raise StudioError("An instrument gives the effect on the compliers, and on no one else.")
    if design.mediators and options.population not in ("auto", "everyone"):
        raise StudioError("The front-door estimate is for everyone, and for no other population.")


def _comparisons(sample: Sample, options: EstimateOptions, monitor: Monitor) -> list[Comparison]:
    monitor.check()
    sample.check()
    if sample.design.instruments:
        return instrumental(sample, monitor)
    if sample.design.mediators:
        return front_door(sample, monitor)
    if sample.labels:
        return adjusted_levels(sample, options, monitor)
    return adjusted_dose(sample, options, monitor)


def _usable(
    table: Table, design: Design, options: EstimateOptions, notes: list[str], monitor: Monitor
) -> tuple[Sample, Floats | None]:
    """Return the sample of the complete rows, and their weights if blanks follow the outcome.

    Filling in a confounder would leave some of its confounding. Leaving its row out biases nothing
    unless the outcome has a say in what is blank.
    """
    columns = design_columns(table, design)
    rows = np.flatnonzero(table.weights > 0)
    is_complete = complete_rows(columns, rows)
    full = [column for column in columns if is_known(column)[rows].all()]
    gaps = [column.name for column in columns if column not in full]
    if not is_complete.any():
        raise StudioError(f"No row has a value for {listing(gaps or [design.outcome])}.")
    cases = cases_of(table, columns, options, notes).take(rows)
    kept = cases.take(is_complete)
    other_reading = None
    if gaps:
        note = (
            f"Left out {counted(int((~is_complete).sum()), 'row')} of {len(rows):,} with a blank "
            f"in {listing(gaps, last='or')}."
        )
        outcome = columns[1]
        witnesses = [column for column in full if column is not outcome]
        if outcome in full:
            weights = blank_weights(full, rows, is_complete, cases, monitor)
            other_reading = None if weights is None else kept.importance * weights
        else:
            note += (
                f" If blanks depend on the unseen {outcome.name} itself, that biases the effect."
            )
        weights = blank_weights(witnesses, rows, is_complete, cases, monitor)
        if weights is not None:
            kept = replace(kept, importance=kept.importance * weights)
            note += (
                " Those rows differ from the rest, so like rows were weighted to stand for them."
            )
        notes.append(note)
    return sample_of(table, design, rows[is_complete], kept), other_reading


def _doubt_about_blanks(
    sample: Sample, importance: Floats, main: Comparison, estimator: Estimator
) -> Iterator[str]:
    """Yield a warning if the estimate would differ were the blanks caused by the outcome."""
    try:
        (other,) = estimator(replace(sample, cases=replace(sample.cases, importance=importance)))
    except StudioError:
        return
    if abs(other.estimate - main.estimate) > _NOTABLE_SHIFT * main.standard_error:
        low, high = other.interval
        yield (
            f"Blanks go with {sample.design.outcome}. The estimate holds if they depend on the "
            f"missing values. If they depend on {sample.design.outcome} itself, the effect is "
            f"{other.estimate:.4g} ({low:.4g} to {high:.4g}) instead."
        )


def _few_cases(sample: Sample) -> Iterator[str]:
    counts = sample.cases.counts
    compared = {label for pair in sample.contrasts for label in pair}
    for label in sample.arms:
        if label in compared and (size := sample.size_of(label)) < _FEW:
            noun = "case" if sample.cases.units is None else "independent group"
            few = counted(int(size), noun)
            yield f"{sample.setting(label)} occurs in only {few}, so the interval is rough."
        elif label not in compared and sample.design.contrast is None:
            yield f"Only one case has {sample.setting(label)}, so it is compared with nothing."
    outcome = sample.outcome
    if outcome.min() == outcome.max():
        yield f"{sample.design.outcome} is the same in every usable row."
    elif sample.state and (rarer := min(outcome @ counts, (1 - outcome) @ counts)) < _FEW:
        yield (
            f"The rarer outcome occurs in only {counted(int(rarer), 'case')}, so the interval is "
            "rough."
        )


def _groups(table: Table, sample: Sample, by: str, notes: list[str]) -> Iterator[tuple[str, Flags]]:
    """Yield the name and the rows of each label of a column, or of each quarter of its numbers."""
    design = sample.design
    if by in (design.treatment, design.outcome, *design.mediators, *design.instruments):
        raise StudioError(f"{by} is part of the effect, so it cannot make the subgroups.")
    column = variable_column(table, by)
    known = is_known(column)[sample.rows]
    if not known.all():
        notes.append(f"{by} is blank in {counted(int((~known).sum()), 'row')}, of no subgroup.")
    if column.is_discrete:
        if len(column.states) > MOST_LEVELS:
            raise TooLargeError(
                f"{by} has {len(column.states):,} labels, and subgroups can have {MOST_LEVELS}."
            )
        codes = column.codes[sample.rows]
        yield from ((f"{by} = {state}", codes == i) for i, state in enumerate(column.states))
    elif known.any():
        x = column.numbers[sample.rows]
        weights = sample.cases.weights[known]
        quartiles = np.quantile(x[known], (0.25, 0.5, 0.75), method="inverted_cdf", weights=weights)
        parts = np.searchsorted(column.cuts or quartiles, x)
        members = [known & (parts == part) for part in np.unique(parts[known])]
        texts = _distinct_texts({end for rows in members for end in (x[rows].min(), x[rows].max())})
        for rows in members:
            ends = dict.fromkeys([texts[x[rows].min()], texts[x[rows].max()]])
            yield f"{by} = {' to '.join(ends)}", rows


def _distinct_texts(numbers: set[float]) -> dict[float, str]:
    """Return the numbers with the fewest decimals that tell them apart."""
    for decimals in range(1, 324):
        if len({round(float(number), decimals) for number in numbers}) == len(numbers):
            break
    return {number: format_number(round(float(number), decimals) + 0.0) for number in numbers}


def _subgroups(
    sample: Sample, groups: dict[str, Flags], estimator: Estimator, notes: list[str]
) -> tuple[Subgroup, ...]:
    subgroups = []
    for label, rows in groups.items():
        if not rows.any():
            continue
        try:
            (effect,) = estimator(sample.take(rows))
        except StudioError as error:
            notes.append(f"{label} has no estimate. {error}")
        else:
            notes += [f"{label}: {note}" for note in effect.notes if note not in notes]
            subgroups.append(Subgroup(label, int(rows.sum()), effect))
    return tuple(subgroups)


def _homogeneity(subgroups: tuple[Subgroup, ...]) -> float | None:
    """Return the p-value of Cochran's Q."""
    errors = np.array([group.effect.standard_error for group in subgroups])
    if len(subgroups) < 2 or not errors.all():
        return None
    estimates = np.array([group.effect.estimate for group in subgroups])
    scores = (estimates - np.average(estimates, weights=errors**-2)) / errors
    return float(special.chdtrc(len(subgroups) - 1, scores @ scores))


def _states(
    column: Column, sample: Sample, main: Comparison, options: EstimateOptions, monitor: Monitor
) -> tuple[tuple[str, Comparison], ...]:
    """Return the effect on each label of a many-labelled outcome, for the main population."""
    if not sample.state or not column.is_discrete or not 2 < len(column.states) <= _MOST_STATES:
        return ()
    options = structs.replace(options, population=main.population_key)
    effects = []
    for state in column.order or rising_labels(column.states):
        one = replace(sample, outcome=outcome_of(column, state, sample.rows)[0], state=state)
        comparison = main if state == sample.state else _comparisons(one, options, monitor)[-1]
        effects.append((state, comparison))
    return tuple(effects)
