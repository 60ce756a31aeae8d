"""Whether a graph is an I-map: whether every independence that it states holds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from pgmstudio.engine.analysis.conditional_g_test import g_test
from pgmstudio.engine.analysis.implied_independences import implied_statements
from pgmstudio.engine.analysis.independence import Statement, local_statement, separation
from pgmstudio.engine.analysis.information import fits_in_a_joint, mutual_information
from pgmstudio.engine.analysis.raw_columns import raw_tests
from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError, TooLargeError
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.inference.discrete import MAX_JOINT_ENTRIES
from pgmstudio.engine.learning.dataset.bare_variables import columns_with_other_states
from pgmstudio.engine.learning.dataset.column_matching import dataset_for_variables, match_columns
from pgmstudio.engine.learning.dataset.dataset import Dataset
from pgmstudio.engine.learning.dataset.mismatches import refuse_mismatches
from pgmstudio.engine.learning.structure.dependent_rows import row_dependence
from pgmstudio.engine.model.network import BayesianNetwork, Network
from pgmstudio.engine.model.problems import require_one_step
from pgmstudio.engine.model.variable import Variable, continuous_variable

MAX_TESTS = 200_000
#: With up to this many variables, every statement about a pair can be checked.
_MAX_ENUMERATED = 9
#: Less information than this, in bits, is rounding: in a model, and in a typed table.
_ROUNDING = 1e-10
_TYPED_ROUNDING = 1e-6
#: A column whose sum is this close to 1 holds the probabilities of a joint distribution.
_SUM_TOLERANCE = 0.005


@dataclass(frozen=True)
class Violation:
    """A ``statement`` of the graph that fails, with its conditional mutual information in ``bits``.

    Against cases, ``q`` is the p-value adjusted for the number of tests (Benjamini and Hochberg
    1995). ``strength`` is the correlation at which two normal variables share as many bits.
    """

    statement: Statement
    bits: float
    q: float | None = None
    strength: float = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "strength", math.sqrt(1 - 4 ** -max(self.bits, 0)))


@dataclass(frozen=True)
class IMapCheck:
    """How many ``statements`` were checked, and the ``violations``, the clearest first.

    It is ``exact`` if the statements that were checked settle the question.
    """

    statements: int
    violations: list[Violation]
    exact: bool
    notes: tuple[str, ...] = ()

    @property
    def holds(self) -> bool:
        """Whether no statement was found to fail."""
        return not self.violations


def against_model(model: Network, reference: Network, monitor: Monitor) -> IMapCheck:
    """Check whether the model's graph is an I-map of another network's distribution."""
    _require_discrete(model)
    compiled = CompiledModel(reference)

    def joint(names: tuple[str, ...]) -> Floats:
        return compiled.joint(names, monitor=monitor, method="junction-tree").probabilities

    if fits_in_a_joint(reference.cards(model.nodes)):
        return _against_joint(model, [*model.nodes], joint(tuple(model.nodes)), _ROUNDING, monitor)
    statements = _pairwise_statements(model)
    violations = []
    for done, statement in enumerate(statements):
        monitor.progress(done / len(statements), "Checking")
        if _is_stated_by(reference, statement):
            continue
        names = (*statement.x, *statement.y, *statement.given)
        bits = mutual_information(joint(names), [0], [1], range(2, len(names)))
        if bits > _ROUNDING:
            violations.append(Violation(statement, bits))
    violations.sort(key=lambda violation: -violation.bits)
    note = "The whole joint is too large, so the local statements were checked a pair at a time."
    return IMapCheck(len(statements), violations, exact=False, notes=(note,))


def against_table(model: Network, table: Table, level: float, monitor: Monitor) -> IMapCheck:
    """Check whether the model's graph is an I-map of the distribution behind a table.

    A table with a further column that sums to 1 is a joint distribution. Any other holds cases,
    which are tested at the false discovery rate ``level``. Numbers are taken as they are, and a
    variable without a column as unobserved.
    """
    columns = match_columns(table, model.variables)
    absent = [name for name in model.nodes if name not in columns]
    is_causal = model.kind == BayesianNetwork.kind and bool(model.nodes)
    if not is_causal:
        _require_discrete(model)
    if absent and (not is_causal or len(columns) < 2):
        raise StudioError(f"The table has no column for {listing(absent)}.")
    _check_size(model)
    matched = {column.name for column in columns.values()}
    spare = [column for column in table.columns if column.name not in matched]
    variables = _as_observed(model, table, columns) if is_causal else model.variables
    probabilities = None
    if not any(variable.continuous for variable in variables):
        probabilities = next(filter(_holds_probabilities, spare), None)
    if probabilities is not None:
        table = table.with_role(probabilities.name, "weight")
    data = dataset_for_variables(table, variables)
    refuse_mismatches(data.mismatches)
    notes = list(data.notes)
    expected = {*(variable.name for variable in variables), *model.causality.named("unobserved")}
    if unseen := [name for name in model.nodes if name not in expected]:
        notes.append(f"No usable column holds {listing(unseen)}, which counted as unobserved.")
    if probabilities is not None:
        check = _against_joint(model, list(data.index), _as_joint(data), _TYPED_ROUNDING, monitor)
        return replace(check, notes=(*notes, *check.notes))

    by_column = row_dependence(table, monitor=monitor, filters=False).design_effects
    effects = {name: by_column.get(column.name, 1.0) for name, column in columns.items()}
    if alike := [name for name, effect in effects.items() if effect > 1]:
        notes.append(
            f"Rows of one subject or of neighbouring times are alike in {listing(alike)}, so tests "
            "among those needed more evidence."
        )
    if is_causal and (data.numbers or variables != model.variables or _has_hidden_causes(model)):
        ordered = {name for name, column in columns.items() if column.all_numbers}
        tests, test_notes = raw_tests(model, data, ordered, effects, monitor)
    else:
        tests, test_notes = _local_tests(model, data, effects, monitor)
    return IMapCheck(len(tests), _discoveries(tests, level), False, (*notes, *test_notes))


def _as_observed(model: Network, table: Table, columns: dict[str, Column]) -> list[Variable]:
    """Return the variables that were observed, with numbers uncut and a bare graph's own labels."""
    unfilled = columns_with_other_states(model, table)
    variables = []
    for name, node in model.nodes.items():
        column = columns.get(name)
        if column is None or model.causality.roles.get(name) == "unobserved":
            continue
        # Within an interval a number still varies, and carries dependence past it.
        is_cut = bool(node.variable.bounds) and column.all_numbers
        if column.kind == "numeric" and (name in unfilled or is_cut):
            variables.append(continuous_variable(name))
        elif name not in unfilled:
            variables.append(node.variable)
        elif unfilled[name].is_discrete:
            variables.append(Variable(name, unfilled[name].states))
    if len(variables) < min(2, len(model.nodes)):
        raise StudioError("A graph can be tested only if two of its variables are observed.")
    return variables


def _has_hidden_causes(model: Network) -> bool:
    return model.kind == BayesianNetwork.kind and bool(model.causality.hidden_causes)


def _check_size(model: Network) -> None:
    if len(model.nodes) ** 2 > 2 * MAX_TESTS:
        raise TooLargeError(f"That could be over the limit of {MAX_TESTS:,} tests.")


def _require_discrete(model: Network) -> None:
    require_one_step(model, "be checked as an I-map")
    if model.is_hybrid or not model.nodes:
        raise StudioError("An I-map is checked over discrete variables only.")


def _holds_probabilities(column: Column) -> bool:
    return bool((column.numbers >= 0).all() and abs(column.numbers.sum() - 1) < _SUM_TOLERANCE)


def _as_joint(data: Dataset) -> Floats:
    """Return weighted rows as a joint table, with an axis for each variable."""
    if not fits_in_a_joint(data.cards.tolist()):
        raise TooLargeError(f"That joint is over the limit of {MAX_JOINT_ENTRIES:,} entries.")
    if (data.codes < 0).any():
        raise StudioError(
            " ".join(["A joint table needs a state of the model in every cell.", *data.notes])
        )
    joint = np.zeros(data.cards)
    np.add.at(joint, tuple(data.codes), data.weights / data.weights.sum())
    return joint


def _is_stated_by(model: Network, statement: Statement) -> bool:
    return separation(model, statement.x, statement.y, statement.given, most=0).independent


def _pairwise_statements(model: Network) -> list[Statement]:
    """Return the local statements, split into statements about two variables, each once."""
    _check_size(model)
    if _has_hidden_causes(model):
        return list(implied_statements(model, model.nodes, combinations(model.nodes, 2), UNWATCHED))
    statements = {}
    for name in model.nodes:
        local = local_statement(model, name)
        for other in local.y:
            key = (frozenset((name, other)), frozenset(local.given))
            statements[key] = Statement((name,), (other,), local.given)
    return list(statements.values())


def _elementary_statements(model: Network) -> Iterator[Statement]:
    """Yield every statement of the graph about two variables, given any set of the others."""
    for x, y in combinations(model.nodes, 2):
        others = [name for name in model.nodes if name not in (x, y)]
        for size in range(len(others) + 1):
            for given in combinations(others, size):
                statement = Statement((x,), (y,), given)
                if _is_stated_by(model, statement):
                    yield statement


def _against_joint(
    model: Network, observed: Sequence[str], joint: Floats, rounding: float, monitor: Monitor
) -> IMapCheck:
    """Check the statements against a joint that has an axis for each ``observed`` variable."""
    has_hidden_parts = _has_hidden_causes(model) or len(observed) < len(model.nodes)
    # The local statements imply the rest, except with undirected edges and a joint that has zeros.
    local_ones_suffice = not model.potentials or bool(joint.all())
    can_enumerate = len(model.nodes) <= _MAX_ENUMERATED
    if has_hidden_parts:
        statements = list(implied_statements(model, observed, combinations(observed, 2), monitor))
    elif can_enumerate and not local_ones_suffice:
        statements = list(_elementary_statements(model))
    else:
        local = [local_statement(model, name) for name in model.nodes]
        statements = [statement for statement in local if statement.y]

    def axes(names: tuple[str, ...]) -> list[int]:
        return [axis for axis, name in enumerate(observed) if name in names]

    violations = []
    for statement in statements:
        monitor.check()
        bits = mutual_information(
            joint, axes(statement.x), axes(statement.y), axes(statement.given)
        )
        if bits > rounding:
            violations.append(Violation(statement, bits))
    violations.sort(key=lambda violation: -violation.bits)
    if has_hidden_parts or local_ones_suffice or can_enumerate:
        return IMapCheck(len(statements), violations, exact=not has_hidden_parts)
    note = (
        "The joint has zeros, so the local statements that were checked do not imply all "
        "the others."
    )
    return IMapCheck(len(statements), violations, exact=False, notes=(note,))


def _local_tests(
    model: Network, data: Dataset, design_effects: dict[str, float], monitor: Monitor
) -> tuple[dict[Statement, tuple[float, float]], list[str]]:
    """Return the p-value and the bits of each pair in a local statement, and notes."""
    statements = _pairwise_statements(model)
    merged = data.merged()
    random = np.random.default_rng(0)
    tests = {}
    for done, statement in enumerate(statements):
        monitor.progress(done / len(statements), "Testing")
        names = (*statement.x, *statement.y, *statement.given)
        if (
            math.prod(data.cards[[data.index[name] for name in names]].tolist())
            <= MAX_JOINT_ENTRIES
        ):
            # One of the two having independent rows is enough for the test to hold.
            effect = min(design_effects[name] for name in names[:2])
            tests[statement] = g_test(merged, names, effect, random, monitor)
    if skipped := len(statements) - len(tests):
        return tests, [f"{counted(skipped, 'statement')} had too large a table to test."]
    return tests, []


def _discoveries(tests: dict[Statement, tuple[float, float]], level: float) -> list[Violation]:
    """Return the statements that are rejected at this false discovery rate, the clearest first."""
    from scipy.stats import false_discovery_control

    q_values = false_discovery_control([p for p, _ in tests.values()]).tolist() if tests else []
    violations = [
        Violation(statement, bits, q)
        for (statement, (_, bits)), q in zip(tests.items(), q_values, strict=True)
        if q <= level
    ]
    return sorted(violations, key=lambda violation: (violation.q, -violation.bits))
