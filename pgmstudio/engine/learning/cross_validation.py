"""Cross-validation. Bins, arcs and tables all come from the training rows alone."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats, Ints
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.core.options import option
from pgmstudio.engine.core.parallel import Scheduler, repeat
from pgmstudio.engine.data.binning import quantile_cuts
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.classification.feature_importance import target_of
from pgmstudio.engine.learning.classification.options import (
    Copies,
    EvaluateOptions,
    FoldColumn,
    FoldGroup,
    Folds,
    FoldTime,
    LeaveOneOut,
)
from pgmstudio.engine.learning.classification.training import (
    ClassificationTask,
    check_classes,
    prepare_task,
    train,
)
from pgmstudio.engine.learning.dataset.word_features import TextNetwork
from pgmstudio.engine.learning.folds import FoldAssignment, Relations, assign_folds
from pgmstudio.engine.learning.number_figures import Figures
from pgmstudio.engine.learning.numeric_errors import NumericErrors, numeric_errors
from pgmstudio.engine.learning.parameters.bare_graphs import BareGraph
from pgmstudio.engine.learning.parameters.fit import fit_parameters
from pgmstudio.engine.learning.parameters.options import FitOptions
from pgmstudio.engine.learning.parameters.supported_cpds import equations_without_tables
from pgmstudio.engine.learning.prediction import (
    answer_rows,
    means_and_deviations,
    true_numbers,
    usual_mean,
)
from pgmstudio.engine.learning.structure.rows.keys import find_keys
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import Variable, interval_variable

#: The log loss counts a smaller probability as this, so that one row cannot make it infinite.
_LEAST_PROBABILITY = 1e-15
#: A number in a note, with the word "rows" after it.
_COUNT = re.compile(r"[0-9,]+( rows?)?")


class ValidateOptions(FitOptions, frozen=True, kw_only=True):
    """How a network's tables are fitted in each fold, and how the folds are made."""

    target: Annotated[
        str, option("Target", "The variable to predict.", main=True, names="model")
    ] = ""
    folds: Folds = 10
    fold_column: FoldColumn = ""
    leave_one_out: LeaveOneOut = False
    time: FoldTime = ""
    group: FoldGroup = ""
    copies: Copies = "auto"
    scheduler: Scheduler = ""


@dataclass(frozen=True)
class Validation:
    """Held-out predictions for the rows whose target is known."""

    target: Variable
    #: For each prediction: its row of the table, and the position of the true state.
    rows: Ints
    truth: Ints
    #: Shape (predictions, the target's states).
    probabilities: Floats
    weights: Floats
    folds: int
    notes: tuple[str, ...]
    #: For a numeric target: each prediction's mean, and the errors in the target's units.
    means: Floats | None = None
    errors: NumericErrors | None = None
    #: How the folds were made, in whole sentences.
    folding: str = ""

    @cached_property
    def confusion(self) -> Floats:
        """The confusion matrix, with the true states down and the predicted states across."""
        states = len(self.target.states)
        matrix = np.zeros((states, states))
        np.add.at(matrix, (self.truth, self.probabilities.argmax(axis=1)), self.weights)
        return matrix

    @property
    def accuracy(self) -> float:
        """The share of the cases whose likeliest state is the true one."""
        return float(self.confusion.trace() / self.weights.sum())

    @property
    def baseline(self) -> float:
        """The accuracy of always naming the most frequent state."""
        return float(self.confusion.sum(axis=1).max() / self.weights.sum())

    @property
    def log_loss(self) -> float:
        """The mean of -log P(true state), in nats."""
        of_truth = self.probabilities[np.arange(len(self.truth)), self.truth]
        return float(np.average(-np.log(of_truth.clip(_LEAST_PROBABILITY)), weights=self.weights))

    @property
    def baseline_log_loss(self) -> float:
        """The log loss of always giving the shares of the states, which is their entropy."""
        shares = np.bincount(self.truth, self.weights) / self.weights.sum()
        return float(np.average(-np.log(shares[self.truth]), weights=self.weights))

    def roc(self, state: int) -> tuple[Floats, Floats, float] | None:
        """Return the false and true positive rates of one state against the rest, and the area.

        It is ``None`` if no case has that state, or every case has.
        """
        # Probabilities that differ only by rounding error share a threshold.
        _, thresholds = np.unique(-self.probabilities[:, state].round(12), return_inverse=True)

        def cumulative_weights(cases: Flags) -> Floats:
            return np.append(0, np.bincount(thresholds, self.weights * cases).cumsum())

        false_positives = cumulative_weights(self.truth != state)
        true_positives = cumulative_weights(self.truth == state)
        if not false_positives[-1] or not true_positives[-1]:
            return None
        false_rates = false_positives / false_positives[-1]
        true_rates = true_positives / true_positives[-1]
        return false_rates, true_rates, float(np.trapezoid(true_rates, false_rates))

    def calibration(self, state: int, bins: int = 10) -> tuple[Floats, Floats]:
        """Return a state's mean predicted probability and its observed share, in each used bin."""
        predicted = self.probabilities[:, state]
        bin_of = np.minimum((predicted * bins).astype(np.int64), bins - 1)
        totals = np.bincount(bin_of, self.weights)
        expected = np.bincount(bin_of, self.weights * predicted)
        observed = np.bincount(bin_of, self.weights * (self.truth == state))
        used = totals > 0
        return expected[used] / totals[used], observed[used] / totals[used]


def evaluate(table: Table, options: EvaluateOptions, monitor: Monitor = UNWATCHED) -> Validation:
    """Cross-validate a classifier, which is trained afresh for each fold."""
    task = prepare_task(table, options)
    validation = _cross_validate(task, None, options, monitor)
    return replace(validation, notes=(*task.notes, *validation.notes))


def validate(
    model: Network, table: Table, options: ValidateOptions, monitor: Monitor = UNWATCHED
) -> Validation:
    """Cross-validate this network's graph, whose tables are fitted afresh for each fold."""
    if model.is_bare and model.is_directed and not model.is_temporal:
        # Every fold must have the same states.
        model = BareGraph(model, table).with_blank_tables()
    name = options.target or model.target
    if name and model.variable(name).continuous:
        task = _task_of_number(table, model.variable(name))
    else:
        task = ClassificationTask(table, target_of(model, name), {}, ())
    if not options.fold_column:
        task = replace(
            task, keys=find_keys(table, options.time, options.group, [task.target_column])
        )
    validation = _cross_validate(task, model, options, monitor)
    return replace(validation, notes=(*task.notes, *validation.notes))


def _task_of_number(table: Table, variable: Variable) -> ClassificationTask:
    """Return the task of predicting a continuous variable, with its quartiles as the classes."""
    numbers = true_numbers(table, variable)
    if np.isnan(numbers).all():
        raise StudioError(f"No row has a value of {variable.name}.")
    target = interval_variable(variable.name, quantile_cuts(numbers, 4, table.weights))
    note = f"The target is numeric, so its classes are {', '.join(target.states)}."
    return ClassificationTask(table, target, {}, (note,))


@dataclass(frozen=True)
class _Experiment:
    """All that a worker needs to run any fold."""

    task: ClassificationTask
    #: The network whose tables are refitted; ``None`` to learn one.
    model: Network | None
    options: EvaluateOptions | ValidateOptions
    assignment: FoldAssignment

    def train(self, table: Table, monitor: Monitor) -> TextNetwork:
        """Return the network that is learned from these rows."""
        if isinstance(self.options, EvaluateOptions):
            return train(replace(self.task, table=table), self.options, monitor).network
        assert self.model is not None
        return TextNetwork(fit_parameters(self.model, table, self.options, monitor).model)


class _FoldResult(NamedTuple):
    """What the network of one fold says about its held-out rows."""

    posteriors: Floats
    notes: list[str]
    #: For a numeric target, each row's posterior mean and the training rows' mean; otherwise NaN.
    means: Floats | float = np.nan
    guess: float = np.nan


def _predict_fold(experiment: _Experiment, fold: int, monitor: Monitor) -> _FoldResult:
    """Train without one fold, and return the target's posteriors in its rows, with notes."""
    table = experiment.task.table
    target = experiment.task.target.name
    monitor = monitor.unstoppable()
    in_fold = experiment.assignment.fold_of == fold
    network = experiment.train(table.take(experiment.assignment.training_rows(fold)), monitor)
    data = network.dataset(table.take(np.flatnonzero(in_fold))).without(target)
    # An equation's number may be far from normal, so its classes are read from its own tails.
    cuts = experiment.task.target.bounds[1:-1] if equations_without_tables(network.core) else ()
    answers = answer_rows(network.core, data, [target], monitor, Figures(thresholds=cuts))
    # The note on impossible rows is left out, since it numbers them within the fold.
    notes = [note for note in answers.notes if "approximate" in note or note in data.notes]
    posteriors = answers.posteriors[target]
    numbers = means_and_deviations(network.core.variable(target), posteriors)
    if numbers is None:
        return _FoldResult(posteriors, notes)
    if network.core.variable(target).continuous and cuts:
        posteriors = (-np.diff(numbers[:, 2:], prepend=1, append=0)).clip(0)
    elif network.core.variable(target).continuous:
        from scipy.special import ndtr

        bounds = np.array(experiment.task.target.bounds)
        with np.errstate(divide="ignore", invalid="ignore"):
            posteriors = np.diff(ndtr((bounds - numbers[:, :1]) / numbers[:, 1:]))
    guess = usual_mean(network.core, target, monitor)
    # A row that the tables rule out counts as a guess.
    means = np.where(np.isnan(numbers[:, 0]), guess, numbers[:, 0])
    return _FoldResult(posteriors, notes, means, guess)


def _cross_validate(
    task: ClassificationTask,
    model: Network | None,
    options: EvaluateOptions | ValidateOptions,
    monitor: Monitor,
) -> Validation:
    notes = check_classes(task)
    classes = task.classes
    relations = Relations(
        task.target_column, task.keys, options.time, options.group, options.copies
    )
    assignment = assign_folds(task.table, classes, options, relations)
    notes += assignment.notes
    fold_of = assignment.fold_of
    folds = int(fold_of.max()) + 1
    # The folds go to the scheduler, so the work within a fold must not.
    local_options = msgspec.structs.replace(options, scheduler="")
    fold_task = replace(task, table=assignment.table, keys=None)
    experiment = _Experiment(fold_task, model, local_options, assignment)
    unstoppable = monitor.unstoppable(reporting=True)
    results = repeat(_predict_fold, experiment, folds, "Fold", options.scheduler, unstoppable)

    states = len(task.target.states)
    probabilities = np.empty((len(fold_of), states))
    fold_notes = {}
    means = np.full(len(fold_of), np.nan)
    guesses = np.full(len(fold_of), np.nan)
    for fold, result in enumerate(results):
        in_fold = fold_of == fold
        probabilities[in_fold] = result.posteriors
        means[in_fold] = result.means
        guesses[in_fold] = result.guess
        for remark in result.notes:
            # Remarks that differ only in their counts are made once.
            fold_notes[_COUNT.sub("", remark)] = f"In a fold: {remark}"
    notes += fold_notes.values()
    tested = np.flatnonzero(fold_of >= 0)
    probabilities = probabilities[tested]
    if ruled_out := int(np.isnan(probabilities[:, 0]).sum()):
        rows = counted(ruled_out, "held-out row")
        notes.append(f"The tables rule out {rows}, counted as guesses.")
    if unlabelled := int((classes < 0).sum()):
        notes.append(f"{counted(unlabelled, 'row')} without a target could not be tested.")
    errors = None
    if task.target.bounds:
        truth = true_numbers(assignment.table, task.target)
        errors = numeric_errors(truth, means, guesses, assignment.test_weights)
    return Validation(
        target=task.target,
        rows=assignment.origin[tested],
        truth=classes[assignment.origin[tested]],
        probabilities=np.nan_to_num(probabilities, nan=1 / states),
        weights=assignment.test_weights[tested],
        folds=folds,
        notes=tuple(notes),
        means=means[tested] if errors else None,
        errors=errors,
        folding=assignment.description,
    )
