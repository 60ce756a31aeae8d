"""Using a model on a whole table: predicting a column, imputing, and ranking rows by surprise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.engine.inference.answer import Answer, ImpossibleEvidenceError
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.learning.dataset.column_matching import match_columns, numbers_of
from pgmstudio.engine.learning.dataset.dataset import Dataset
from pgmstudio.engine.learning.dataset.mismatches import mismatch_column, remedy
from pgmstudio.engine.learning.dataset.word_features import TextNetwork
from pgmstudio.engine.learning.equation_rows.parts import answer_by_parts
from pgmstudio.engine.learning.far_values import distance_bits
from pgmstudio.engine.learning.number_figures import MOMENTS, PERCENTILES, Figures
from pgmstudio.engine.learning.numeric_errors import NumericErrors, numeric_errors
from pgmstudio.engine.learning.parameters.e_step import DataLikelihood
from pgmstudio.engine.learning.parameters.supported_cpds import (
    equations_without_tables,
    require_supported_cpds,
)
from pgmstudio.engine.model.bounds import interval_codes, intervals
from pgmstudio.engine.model.edits import free_name, remove_variables
from pgmstudio.engine.model.graph import descendants
from pgmstudio.engine.model.interval_summary import pooled
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.problems import require_finished
from pgmstudio.engine.model.variable import Variable

#: A row that cannot be answered exactly gets this many samples.
_SAMPLES_PER_ROW = 10_000
#: A likelihood is kept above 0 by this, so that a long text rules no state out.
_TINY = 1e-300


@dataclass(frozen=True)
class RowAnswers:
    """What a model says about each row of a dataset."""

    #: NaN where it is unknown, as for undirected edges when variables were asked for.
    log_likelihoods: Floats
    #: By variable: shape (rows, states), or for a continuous variable (rows, figures), which begin
    #: with the mean and the deviation. It is NaN in a row that knows the variable.
    posteriors: dict[str, Floats]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Prediction:
    """The posterior of one variable in each row of a table."""

    #: The given table with the prediction and its probabilities as further columns.
    table: Table
    target: Variable
    #: See :attr:`RowAnswers.posteriors`; NaN in a row that is ruled out or unmatched.
    probabilities: Floats
    notes: tuple[str, ...]
    #: For a numeric target whose true numbers the table holds.
    errors: NumericErrors | None = None

    @property
    def means(self) -> Floats | None:
        """The posterior mean in each row, if the target is continuous or has intervals."""
        numbers = means_and_deviations(self.target, self.probabilities)
        return None if numbers is None else numbers[:, 0]

    @property
    def deviations(self) -> Floats | None:
        """The posterior standard deviation in each row, if there are :attr:`means`."""
        numbers = means_and_deviations(self.target, self.probabilities)
        return None if numbers is None else numbers[:, 1]


def answer_rows(
    model: Network,
    data: Dataset,
    names: Sequence[str],
    monitor: Monitor,
    figures: Figures = MOMENTS,
) -> RowAnswers:
    """Return each row's log likelihood, and its posteriors of the named variables.

    Most rows go through batch inference. Those that it cannot answer are queried one at a time.
    """
    require_finished(model, "be used on a table")
    require_supported_cpds(model, "be used on a table")
    if equations_without_tables(model):
        if data.likelihoods:
            raise StudioError("A model of words cannot have equations with continuous variables.")
        logs, posteriors, is_approximate = answer_by_parts(model, data, names, figures, monitor)
        return RowAnswers(logs, posteriors, (*data.notes, *_row_notes(logs, is_approximate.sum())))
    likelihood = DataLikelihood(model, data)
    discrete = [name for name in names if name in data.index]
    logs, marginals = likelihood.marginals(model, discrete, monitor)
    posteriors = {
        name: np.where(marginal.any(axis=1, keepdims=True), marginal, np.nan)
        for name, marginal in zip(discrete, marginals, strict=True)
    }
    unanswered = np.isnan(logs) | likelihood.lacks_parent
    for name in names:
        if name in data.numbers:
            posteriors[name] = np.full((data.rows, figures.count), np.nan)
            unanswered |= np.isnan(data.numbers[name])
    compiled = CompiledModel(model)
    notes = list(data.notes)
    if not compiled.is_normalised:
        # Z cancels out of a posterior, and may be far harder to find than one.
        log_z = np.nan if names else _log_partition(compiled, notes, monitor)
        logs[logs > -np.inf] -= log_z
    rows = np.flatnonzero(unanswered).tolist()
    approximate = 0
    for done, row in enumerate(rows):
        monitor.progress(done / len(rows), "Answering row by row")
        answer = _query_row(compiled, data, row, names, monitor)
        if answer is None:
            logs[row] = -np.inf
            continue
        logs[row] = answer.log_evidence
        if not answer.exact:
            approximate += 1
        for name, posterior in answer.posteriors.items():
            posteriors[name][row] = list(posterior.values())
        for name, density in answer.densities.items():
            posteriors[name][row] = figures.of_density(density)
    return RowAnswers(logs, posteriors, (*notes, *_row_notes(logs, approximate)))


def _answer_matched_rows(
    model: Network,
    data: Dataset,
    names: Sequence[str],
    monitor: Monitor,
    figures: Figures = MOMENTS,
) -> RowAnswers:
    """Answer as :func:`answer_rows` does, but with NaN in each row that has a mismatch.

    To take such a cell as blank would make the most extreme row look like an ordinary one.
    """
    answers = answer_rows(model, data, names, monitor, figures)
    if not data.mismatches:
        return answers
    for values in (answers.log_likelihoods, *answers.posteriors.values()):
        values[data.is_unmatched] = np.nan
    rows = np.flatnonzero(data.is_unmatched)
    note = (
        f"There is no answer for {counted(len(rows), 'row')} with such values, marked in the "
        f"column unmatched: {listing(f'{row + 1:,}' for row in rows)}. {remedy(data.mismatches)}"
    )
    return replace(answers, notes=(*answers.notes, note))


def _marks(data: Dataset) -> list[Column]:
    """Return the column that marks the rows with a mismatch, if there are any."""
    return [mismatch_column(data.mismatches)] if data.mismatches else []


def _row_notes(log_likelihoods: Floats, approximate: int) -> list[str]:
    """Return notes on the rows that are impossible, or were answered approximately."""
    notes = []
    impossible = np.flatnonzero(log_likelihoods == -np.inf)
    if len(impossible):
        rows = counted(len(impossible), "row")
        numbers = listing(f"{row + 1:,}" for row in impossible)
        notes.append(f"The model gives probability 0 to {rows}: {numbers}.")
    if approximate:
        notes.append(f"The answers for {counted(approximate, 'row')} are approximate.")
    return notes


def _log_partition(compiled: CompiledModel, notes: list[str], monitor: Monitor) -> float:
    """Return log Z, and add to the notes if it is approximate."""
    estimate = compiled.partition_function(monitor)
    if not estimate.exact:
        caveat = "" if estimate.converged else ", which did not converge"
        notes.append(
            f"Log Z is approximate{caveat}, so every row's surprise is off by the same amount."
        )
    assert estimate.log_z is not None
    return estimate.log_z


def row_findings(data: Dataset, row: int) -> dict[str, str | float]:
    """Return the known states and numbers of one row, by variable."""
    findings: dict[str, str | float] = {}
    for variable, code in zip(data.variables, data.codes[:, row].tolist(), strict=True):
        if code >= 0:
            findings[variable.name] = variable.states[code]
    for name, values in data.numbers.items():
        if not np.isnan(values[row]):
            findings[name] = float(values[row])
    return findings


def _query_row(
    compiled: CompiledModel, data: Dataset, row: int, names: Sequence[str], monitor: Monitor
) -> Answer | None:
    """Return the answer for one row, or ``None`` if the model rules the row out."""
    evidence: dict[str, object] = {**row_findings(data, row)}
    targets = [name for name in names if name not in evidence]
    # The part of the row's log likelihood that the evidence does not carry.
    log_scale = 0.0
    for name, likelihoods in data.likelihoods.items():
        logs = likelihoods[row]
        if name in evidence:
            log_scale += logs[data.codes[data.index[name], row]]
        else:
            log_scale += logs.max()
            weights = np.exp(logs - logs.max()).clip(_TINY)
            evidence[name] = dict(zip(compiled.model.variable(name).states, weights, strict=True))
    try:
        answer = compiled.query(
            evidence, targets, monitor=monitor.silent(), samples=_SAMPLES_PER_ROW
        )
    except ImpossibleEvidenceError:
        return None
    if answer.log_evidence is None:
        return answer
    return replace(answer, log_evidence=answer.log_evidence + log_scale)


def _point_estimates(name: str, variable: Variable, posterior: Floats) -> Column:
    """Return a column of each row's likeliest state, or of its mean."""
    if variable.continuous:
        return Column.of_numbers(name, posterior[:, 0])
    codes = np.where(np.isnan(posterior[:, 0]), -1, posterior.argmax(axis=1)).astype(np.int32)
    return Column.of_states(name, variable.states, codes)


def means_and_deviations(target: Variable, posterior: Floats) -> Floats | None:
    """Return each row's mean and deviation, shape (rows, 2), if the target is a number."""
    if target.continuous:
        return posterior
    if target.bounds and target.state_numbers:
        return target.mean_and_deviation(posterior)
    return None


def predicted_columns(target: Variable, posterior: Floats) -> list[Column]:
    """Return a column of predictions, a number's mean and deviation, and each probability."""
    columns = [_point_estimates(f"{target.name}_predicted", target, posterior)]
    numbers = means_and_deviations(target, posterior)
    if numbers is not None:
        if not target.continuous:
            columns.append(Column.of_numbers(f"{target.name}_mean", numbers[:, 0]))
        columns.append(Column.of_numbers(f"{target.name}_deviation", numbers[:, 1]))
    for position, state in enumerate(target.states):
        columns.append(Column.of_numbers(f"P({target.name}={state})", posterior[:, position]))
    return columns


def with_new_columns(table: Table, columns: Sequence[Column]) -> Table:
    """Append the columns, renaming any whose name the table already has."""
    for column in columns:
        name = free_name({other.name for other in table.columns}, column.name)
        table = table.with_columns(column.changed(name=name))
    return table


def _without_decisions(model: Network, table: Table, target: str = "") -> Network:
    """Return the part of a decision network that no decision affects, or any other model whole."""
    if not model.has_decisions:
        return model
    not_chance = [name for name, node in model.nodes.items() if node.kind != "chance"]
    affected = descendants(model.children, not_chance)
    if target in affected:
        raise StudioError(
            f"A {model.title} cannot predict {target}, only what no decision affects."
        )
    for name, column in match_columns(table, model.variables).items():
        if name in affected and model.nodes[name].kind != "utility":
            raise StudioError(
                f"A {model.title} cannot use the column {column.name}, which is a decision or "
                "follows from one. Match it to no variable."
            )
    return remove_variables(model, affected)


def predict(
    model: Network,
    table: Table,
    target: str,
    monitor: Monitor = UNWATCHED,
    figures: Figures = PERCENTILES,
) -> Prediction:
    """Return the target's posterior in each row, given the row's other values.

    ``target`` names a variable or its column, and is by default the model's own target. A number
    also gets a column for each of the ``figures``.
    """
    variable = _target_variable(model, table, target or model.target)
    target = variable.name
    has_intervals = bool(variable.bounds and variable.state_numbers)
    if (figures.thresholds or figures.shortfalls) and not (variable.continuous or has_intervals):
        raise StudioError(f"{target} is neither continuous nor in intervals, so it has no tail.")
    network = TextNetwork.of(_without_decisions(model, table, target))
    if target not in network.core.nodes:
        raise StudioError(f"{target} is a word of a text, and cannot be predicted from it.")
    data = network.dataset(table).without(target)
    answers = _answer_matched_rows(network.core, data, [target], monitor, figures)
    posterior = answers.posteriors[target]
    columns = predicted_columns(variable, posterior)
    if variable.continuous or has_intervals:
        numbers = figures.of_intervals(variable, posterior) if has_intervals else posterior
        for title, cells in zip(figures.titles(target), numbers.T[2:], strict=True):
            columns.append(Column.of_numbers(title, cells))
    if variable.continuous:
        posterior = posterior[:, :2]
    predicted = with_new_columns(table, [*columns, *_marks(data)])
    predicted = replace(predicted, name=f"{table.name} predicted", notes=answers.notes)
    prediction = Prediction(predicted, variable, posterior, answers.notes)
    means = prediction.means
    if means is None:
        return prediction
    truth = true_numbers(table, variable)
    if np.isnan(truth).all():
        return prediction
    guess = usual_mean(network.core, target, monitor)
    return replace(prediction, errors=numeric_errors(truth, means, guess, table.weights))


def true_numbers(table: Table, variable: Variable) -> Floats:
    """Return the number that each row gives for a variable, or NaN."""
    # A column that the user assigned to another variable would be refused.
    columns = tuple(column for column in table.columns if column.variable in (None, variable.name))
    column = match_columns(replace(table, columns=columns), [variable]).get(variable.name)
    return np.full(table.rows, np.nan) if column is None else numbers_of(column)


def usual_mean(model: Network, name: str, monitor: Monitor) -> float:
    """Return the mean of a numeric variable's training data, or if that is unknown, its prior's."""
    variable = model.variable(name)
    if whole := pooled(variable.summaries):
        return whole.mean
    prior = CompiledModel(model).query({}, [name], monitor=monitor.silent())
    if variable.continuous:
        return prior.densities[name].mean
    return float(np.dot(list(prior.posteriors[name].values()), variable.state_numbers))


def _target_variable(model: Network, table: Table, target: str) -> Variable:
    if not target:
        raise StudioError("Choose the target variable.")
    if target not in model.nodes:
        for name, column in match_columns(table, model.variables).items():
            if column.name == target:
                return model.variable(name)
    return model.variable(target)


def impute(model: Network, table: Table, monitor: Monitor = UNWATCHED) -> Table:
    """Fill each missing value with its likeliest state, or its mean, given the rest of its row."""
    network = TextNetwork.of(_without_decisions(model, table))
    columns = match_columns(table, network.core.variables)
    incomplete = [name for name, column in columns.items() if column.missing]
    data = network.dataset(table)
    answers = _answer_matched_rows(network.core, data, incomplete, monitor)
    filled = []
    for name in incomplete:
        monitor.check()
        column = columns[name]
        variable = model.variable(name)
        posterior = answers.posteriors[name]
        if variable.summaries and _holds_numbers(column):
            filling = Column.of_numbers(name, posterior @ np.array(variable.state_numbers))
        elif variable.bounds and column.kind == "numeric":
            filling = Column.of_numbers(name, posterior @ _interval_means(column, variable))
        else:
            filling = _point_estimates(name, variable, posterior)
        filled.append(column.filled(filling))
    table = with_new_columns(table.with_columns(*filled), _marks(data))
    return replace(table, name=f"{table.name} imputed", notes=answers.notes)


def _holds_numbers(column: Column) -> bool:
    """Whether a column has numbers, or nothing at all, rather than the labels of intervals."""
    return column.kind == "numeric" or not np.isnan(column.numbers[column.cells >= 0]).any()


def _interval_means(column: Column, variable: Variable) -> Floats:
    """Return the column's mean in each interval; in an empty one, the point nearest the mean."""
    values = column.numbers[~np.isnan(column.numbers)]
    lows, highs = np.transpose(intervals(variable.bounds))
    means: Floats = np.clip(values.mean(), lows, highs)
    codes = interval_codes(values, variable.bounds)
    for interval in range(len(means)):
        inside = values[codes == interval]
        if len(inside):
            means[interval] = inside.mean()
    return means


def rank_by_surprise(model: Network, table: Table, monitor: Monitor = UNWATCHED) -> Table:
    """Return the rows with the least probable first, after any that have a mismatch.

    Surprise is -log2 P(a row's known values), plus the :func:`distance_bits` of its numbers.
    """
    network = TextNetwork.of(_without_decisions(model, table))
    data = network.dataset(table)
    answers = _answer_matched_rows(network.core, data, [], monitor)
    # Subtracting from 0 gives a certain row 0 bits, where negating would give -0.
    bits = 0.0 - answers.log_likelihoods / math.log(2)
    for name, column in match_columns(table, network.core.variables).items():
        variable = model.variable(name)
        if variable.summaries:
            bits += distance_bits(variable, numbers_of(column))
    added = [
        Column.of_numbers("row", np.arange(1.0, data.rows + 1)),
        Column.of_numbers("surprise_bits", bits.round(6)),
        Column.of_numbers("known_values", data.known_cells.astype(np.float64)),
        *_marks(data),
    ]
    renamed = with_new_columns(table, added).columns[len(table.columns) :]
    ranked = Table((*renamed, *table.columns), f"{table.name} by surprise", answers.notes)
    return ranked.take(np.lexsort((-bits, ~data.is_unmatched)))
