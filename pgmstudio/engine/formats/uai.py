"""The model and evidence files of the UAI inference competitions.

Variables and states have only numbers, from 0. In a table the last variable of the scope, as
written, changes fastest; in a BAYES file that one is the child.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import FileError, StudioError
from pgmstudio.engine.core.formatting import counted, listing, quoted
from pgmstudio.engine.formats.common.tokenizer import NUMBER
from pgmstudio.engine.formats.common.writer import (
    join_lines,
    require_discrete,
    require_tables_or_gaussians,
)
from pgmstudio.engine.formats.equations.tables import with_tables
from pgmstudio.engine.formats.limits import MAX_MODEL_ENTRIES, EntryBudget
from pgmstudio.engine.formats.losses import common_losses, present_parts
from pgmstudio.engine.formats.opened import OpenedModel
from pgmstudio.engine.model.cpds import PotentialTable, TableCPD
from pgmstudio.engine.model.cpds.base import check_table_size
from pgmstudio.engine.model.cpds.rows import renormalised
from pgmstudio.engine.model.evidence import Evidence, describe
from pgmstudio.engine.model.graph import CycleError
from pgmstudio.engine.model.network import BayesianNetwork, MarkovNetwork, Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.potentials import Potential, merge_potentials
from pgmstudio.engine.model.problems import require_finished
from pgmstudio.engine.model.variable import MAX_STATES, Variable

_MAX_VARIABLES = 1_000_000
_MAX_STATES_IN_ALL = 4_000_000
_MAX_INTEGER_DIGITS = 18
#: A row whose sum is further than this from 1 is normalised before it is written.
_ROW_SUM_TOLERANCE = 1e-12

_COMMENT = re.compile(r"#.*|^c(?:[ \t].*)?$", re.MULTILINE)
_NOT_IN_A_NUMBER = re.compile(r"[^0-9eE.+-]")

#: The names of a factor's variables, and its table with an axis for each.
_Factor = tuple[tuple[str, ...], Floats]


class _WordReader:
    """Reads a file word by word. Line breaks mean nothing, so only an error looks for its line."""

    def __init__(self, text: str) -> None:
        self._text = _COMMENT.sub("", text)
        self.words = self._text.split()
        self._next = 0

    def error(self, cause: str, words_back: int = 1) -> FileError:
        """Return an error at the line of a word that was read; by default, the last."""
        index = max(0, min(self._next - words_back, len(self.words) - 1))
        word = next(islice(re.finditer(r"\S+", self._text), index, None), None)
        offset = word.start() if word else 0
        return FileError(cause, self._text.count("\n", 0, offset) + 1)

    def read_words(self, count: int, what: str) -> list[str]:
        """Read ``count`` words. Here and below, ``what`` names them in a message."""
        self._next += count
        if self._next > len(self.words):
            raise self.error(f"the file ends where {what} should be.")
        return self.words[self._next - count : self._next]

    def read_integer(self, what: str, least: int, most: int) -> int:
        """Read a whole number within these inclusive bounds."""
        (word,) = self.read_words(1, what)
        is_integer = word.isascii() and word.isdigit() and len(word) <= _MAX_INTEGER_DIGITS
        if not is_integer or not least <= int(word) <= most:
            span = f"{least:,}" if least == most else f"a whole number from {least:,} to {most:,}"
            raise self.error(f"{what} must be {span}, not {quoted(word, 40)}.")
        return int(word)

    def read_numbers(self, count: int, what: str) -> Floats:
        """Read ``count`` finite numbers."""
        words = self.read_words(count, f"the rest of {what}")
        with suppress(ValueError):
            values = np.array(words, np.float64)
            if not _NOT_IN_A_NUMBER.search("".join(words)) and np.isfinite(values).all():
                return values
        index = next(i for i, word in enumerate(words) if not _is_finite_number(word))
        cause = f"{what} needs a finite number, not {quoted(words[index], 40)}."
        raise self.error(cause, words_back=count - index)

    def require_end(self, what: str) -> None:
        """Refuse any word that is left."""
        if self._next < len(self.words):
            cause = f"{quoted(self.words[self._next], 40)} comes after {what}."
            raise self.error(cause, words_back=0)


def _is_finite_number(word: str) -> bool:
    return bool(NUMBER.fullmatch(word)) and word.isascii() and math.isfinite(float(word))


def read(text: str) -> OpenedModel:
    """Read a Markov or Bayesian network. A BAYES file that is not one opens as a Markov network."""
    reader = _WordReader(text)
    (kind,) = reader.read_words(1, "MARKOV or BAYES")
    if kind.upper() not in ("MARKOV", "BAYES"):
        raise reader.error(f"a UAI model begins with MARKOV or BAYES, not {quoted(kind, 40)}.")
    cardinalities = _read_cardinalities(reader)
    scopes = _read_scopes(reader, cardinalities)
    factors = _read_factors(reader, scopes, cardinalities)
    reader.require_end("the last table")

    labels = {count: _numbers_as_labels(count) for count in set(cardinalities)}
    variables = {str(i): Variable(str(i), labels[count]) for i, count in enumerate(cardinalities)}
    notes = []
    if kind.upper() == "BAYES":
        try:
            return OpenedModel(_build_bayesian_network(variables, factors))
        except _NotBayesian as reason:
            notes.append(
                f"The file says BAYES, but {reason}. It is opened as a Markov network: the product "
                "of the tables as they stand."
            )
    if repeats := len(factors) - len({frozenset(scope) for scope, _ in factors}):
        notes.append(
            f"Multiplied {counted(repeats, 'table')} into another over the same variables."
        )
    return OpenedModel(_build_markov_network(variables, factors), tuple(notes))


def _numbers_as_labels(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _read_cardinalities(reader: _WordReader) -> list[int]:
    count = reader.read_integer("the number of variables", 0, _MAX_VARIABLES)
    cardinalities = [
        reader.read_integer(f"the number of states of variable {i}", 1, MAX_STATES)
        for i in range(count)
    ]
    if sum(cardinalities) > _MAX_STATES_IN_ALL:
        raise reader.error(
            f"the variables have over the limit of {_MAX_STATES_IN_ALL:,} states in all."
        )
    return cardinalities


def _read_scopes(reader: _WordReader, cardinalities: list[int]) -> list[list[int]]:
    variable_count = len(cardinalities)
    budget = EntryBudget()
    scopes = []
    for table in range(reader.read_integer("the number of tables", 0, MAX_MODEL_ENTRIES)):
        width = reader.read_integer(f"the number of variables in table {table}", 0, variable_count)
        what = f"a variable of table {table}"
        scope = [reader.read_integer(what, 0, variable_count - 1) for _ in range(width)]
        if len(set(scope)) < width:
            raise reader.error(f"table {table} has the same variable twice.")
        try:
            budget.spend(f"function {table}", [cardinalities[variable] for variable in scope])
        except StudioError as error:
            raise reader.error(str(error)) from None
        scopes.append(scope)
    return scopes


def _read_factors(
    reader: _WordReader, scopes: list[list[int]], cardinalities: list[int]
) -> list[_Factor]:
    factors = []
    for table, scope in enumerate(scopes):
        shape = [cardinalities[variable] for variable in scope]
        size = math.prod(shape)
        reader.read_integer(f"the size of table {table}", size, size)
        values = reader.read_numbers(size, f"table {table}").reshape(shape)
        factors.append((tuple(map(str, scope)), values))
    return factors


class _NotBayesian(Exception):
    """The factors are no Bayesian network. The text completes "The file says BAYES, but"."""


def _build_bayesian_network(
    variables: dict[str, Variable], factors: list[_Factor]
) -> BayesianNetwork:
    factor_by_child = {scope[-1]: (scope, values) for scope, values in factors if scope}
    if not len(factor_by_child) == len(factors) == len(variables):
        raise _NotBayesian("its variables do not have one table each")
    nodes = []
    for name, variable in variables.items():
        scope, values = factor_by_child[name]
        nodes.append(Node(variable, scope[:-1], TableCPD(values)))
    try:
        model = BayesianNetwork.of(nodes)
    except CycleError as error:
        raise _NotBayesian(f"its arcs form the cycle {' → '.join(error.cycle)}") from None
    if problems := model.problems:
        names = listing([problem.variable for problem in problems], 4)
        raise _NotBayesian(f"not every table is normalised (see variable {names})")
    return model


def _build_markov_network(variables: dict[str, Variable], factors: list[_Factor]) -> MarkovNetwork:
    potentials = []
    for scope, values in factors:
        if scope:
            potentials.append(Potential(scope, PotentialTable(values)))
        elif variables:
            # A table over no variables is a constant. It counts towards Z, so a node takes it.
            first = next(iter(variables.values()))
            table = PotentialTable(np.full(len(first.states), values))
            potentials.append(Potential((first.name,), table))
    potential_by_scope = merge_potentials(potentials)
    nodes = []
    for name, variable in variables.items():
        unary = potential_by_scope.pop(frozenset([name]), None)
        table = unary.table if unary else PotentialTable.uniform([len(variable.states)])
        nodes.append(Node(variable, (), table))
    return MarkovNetwork.of(nodes, potential_by_scope.values())


def write(model: Network) -> bytes:
    """Encode a finished, discrete network. A chain graph is written as its moral graph."""
    model = with_tables(model)
    require_discrete(model, "UAI", allow_utilities=False)
    require_tables_or_gaussians(model, "UAI")
    require_finished(model, "be saved as UAI, only as JSON")
    if _is_chain_graph(model):
        # Imported late, because it brings in the inference engines.
        from pgmstudio.engine.analysis.conversion import moralise

        model = moralise(model).model
    number_of = {name: str(i) for i, name in enumerate(model.nodes)}
    factors = list(_factors_of(model))
    lines = [
        "MARKOV" if model.is_undirected else "BAYES",
        str(len(model.nodes)),
        " ".join(str(len(variable.states)) for variable in model.variables),
        str(len(factors)),
    ]
    for scope, _ in factors:
        lines.append(" ".join([str(len(scope)), *(number_of[name] for name in scope)]))
    for _, values in factors:
        rows = values.reshape(-1, values.shape[-1]).tolist()
        lines += ["", str(values.size)]
        lines += [" " + " ".join(map(repr, row)) for row in rows]
    return join_lines(lines).encode()


def _is_chain_graph(model: Network) -> bool:
    return not model.is_directed and not model.is_undirected


def _factors_of(model: Network) -> Iterator[_Factor]:
    for name, node in model.nodes.items():
        check_table_size(node.cpd.shape, f"UAI holds only full tables, and that of {name}")
        values = node.discrete_cpd.table()
        if not node.has_potential:
            # Other programs take the numbers as they stand, so rounded rows are made to sum to 1.
            is_rounded = np.abs(values.sum(axis=-1, keepdims=True) - 1) > _ROW_SUM_TOLERANCE
            yield (*node.parents, name), np.where(is_rounded, renormalised(values), values)
        elif (values != 1).any() or not model.neighbours[name]:
            yield (name,), values
    for potential in model.potentials.values():
        yield potential.variables, potential.table.values


def losses(model: Network) -> list[str]:
    """List the parts of a model that a UAI file cannot hold."""
    variables = model.variables
    has_labels = any(
        variable.bounds or variable.states != _numbers_as_labels(len(variable.states))
        for variable in variables
    )
    parts = {
        "the arcs of a chain graph (it becomes a Markov network)": _is_chain_graph(model),
        "which arcs are undecided (interventions will take them as drawn)": model.diagram.undecided,
        "the two-headed arcs (effects will look identified)": model.causality.hidden_causes,
        "the marks of the links (effects will take the arcs as drawn)": model.causality.marks,
        "the variables' causal roles": model.causality.roles,
        "the names of variables": tuple(model.nodes) != _numbers_as_labels(len(model.nodes)),
        "the labels of states": has_labels,
        "the network's name": model.name,
        "descriptions": model.description or any(v.description for v in variables),
        "other tools' properties": model.properties or any(v.properties for v in variables),
        "the positions of nodes": any(look.position for look in model.diagram.looks.values()),
    }
    return present_parts(parts) + common_losses(model)


def read_evidence(text: str, model: Network) -> Evidence:
    """Read a count, then pairs of variable and state. Older files put the number of cases first."""
    reader = _WordReader(text)
    if not reader.words:
        return {}
    if len(reader.words) % 2 == 0 and reader.words[0] == "1":
        reader.read_words(1, "the number of cases")
    variables = model.variables
    evidence: dict[str, str] = {}
    for _ in range(reader.read_integer("the number of findings", 0, _MAX_VARIABLES)):
        variable = variables[reader.read_integer("a variable", 0, len(variables) - 1)]
        name = variable.name
        if variable.continuous:
            raise reader.error(f"{name} is continuous, so it has no states.")
        position = reader.read_integer(f"the state of variable {name}", 0, len(variable.states) - 1)
        state = variable.states[position]
        if evidence.setdefault(name, state) != state:
            raise reader.error(f"variable {name} is given two different states.")
    reader.require_end("the last finding; a file must hold one case")
    return evidence


def write_evidence(model: Network, evidence: Evidence) -> bytes:
    """Encode observed states of discrete variables, and refuse any other finding."""
    number_of = {name: i for i, name in enumerate(model.nodes)}
    numbers = [len(evidence)]
    for name, finding in evidence.items():
        if not isinstance(finding, str) or model.variable(name).continuous:
            raise StudioError(
                f"A UAI evidence file holds only observed states, not {describe(name, finding)}."
            )
        numbers += [number_of[name], model.variable(name).index(finding)]
    return f"{' '.join(map(str, numbers))}\n".encode()
