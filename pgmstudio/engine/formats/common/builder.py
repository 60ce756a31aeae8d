"""Building a network from the nodes that another tool's file declares.

A state's label is its name in the file, and its title is kept beside it in ``state_titles``. The
title is shown on the canvas, and selects the state as the label does. Only where the file gives
no names does a reader take the titles, or else the numbers, as the labels.

A writer that must respell a label writes ``Variable.shown_states`` of the real variable as the
titles. On reading, ``restore_names`` brings the real labels back, and a ``Variable`` drops every
title that repeats its label, so the model is exactly the one that was written.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import FileError, StudioError, unknown_name
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.formats.common.declarations import (
    CompactFactory,
    CPDFactory,
    EquationFactory,
    NodeDeclaration,
    NodeKind,
    TemporalParent,
    TransitionDeclaration,
    UnsupportedDefinition,
    unsupported_factory,
)
from pgmstudio.engine.formats.common.identifiers import one_line, restore_names
from pgmstudio.engine.formats.common.numbers import (
    LARGEST_SUMMAND,
    RESCALED_NOTE,
    require_count,
    rescale_rows,
)
from pgmstudio.engine.formats.equations.rewriting import renamed_equation
from pgmstudio.engine.formats.limits import EntryBudget
from pgmstudio.engine.formats.opened import OpenedModel, errors_at_line
from pgmstudio.engine.model.bounds import are_ordered
from pgmstudio.engine.model.cpds import CPD, Decision, EquationCPD, GaussianCPD, TableCPD, Utility
from pgmstudio.engine.model.cpds.base import as_discrete
from pgmstudio.engine.model.cpds.rows import faulty, normalised
from pgmstudio.engine.model.diagram import Diagram, Look, Note
from pgmstudio.engine.model.edits.diagram import checked_point
from pgmstudio.engine.model.graph import CycleError
from pgmstudio.engine.model.groups import Group, Groups
from pgmstudio.engine.model.network import (
    BayesianNetwork,
    DynamicNetwork,
    InfluenceDiagram,
    Network,
)
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.transitions import Transition
from pgmstudio.engine.model.variable import Variable

_MAX_NAMES_IN_A_NOTE = 1000


def _place_as_line(place: int) -> int:
    return max(place, 1)


class NetworkBuilder:
    """Collects a file's node declarations, in any order, and builds the network.

    It checks the sizes of tables, rescales rounded rows, gives errors their lines, and gathers
    the notes for the user.
    """

    def __init__(
        self, line_of: Callable[[int], int] = _place_as_line, *, normalises_rows: bool = False
    ) -> None:
        """``line_of`` turns a place in the file into its line; by default places are lines.

        ``normalises_rows`` is for a format that scales every row to 1, whatever its sum.
        """
        self.line_of = line_of
        self.name = ""
        self.description = ""
        self.properties: Sequence[str] = ()
        self.nodes: dict[str, NodeDeclaration] = {}
        self.constants: dict[str, float] = {}
        self.canvas_notes: list[Note] = []
        #: Without their members, which the nodes' declarations give.
        self.groups: dict[str, Group] = {}
        #: The findings that are entered, by variable.
        self.evidence: dict[str, Any] = {}
        #: The findings of each saved case.
        self.cases: dict[str, dict[str, Any]] = {}
        #: The file has fonts, windows and the like, which only its own tool can use.
        self.has_tool_settings = False
        self._normalises_rows = normalises_rows
        self._names_by_note: dict[str, list[str]] = {}
        self._names_by_loss: dict[str, list[str]] = {}
        self._budget = EntryBudget()

    def errors_at(self, place: int) -> AbstractContextManager[None]:
        """Return a context in which an error gets the line of this place."""
        return errors_at_line(lambda: self.line_of(place))

    def add(self, node: NodeDeclaration) -> None:
        """Add a node, and refuse a second one of the same name."""
        if node.name in self.nodes:
            raise FileError(f"{node.name} is declared twice.", self.line_of(node.place))
        self.nodes[node.name] = node

    def node(self, name: str) -> NodeDeclaration:
        """Return the declaration of a node, or refuse the name and suggest near ones."""
        if name not in self.nodes:
            raise unknown_name("There is no node", name, self.nodes)
        return self.nodes[name]

    def report_note(self, template: str, name: str) -> None:
        """Tell the user of a repair. ``{}`` stands for all the names given with this template."""
        self._names_by_note.setdefault(template, []).append(name)

    def report_loss(self, template: str, name: str) -> None:
        """Tell the user of a part of the file that the model does not keep.

        The template is a noun phrase, with ``{}`` as in :meth:`report_note`.
        """
        self._names_by_loss.setdefault(template, []).append(name)

    def repair_rows(self, rows: Floats, name: str) -> Floats:
        """Return the rows, shape (rows, states), normalised where their meaning is clear."""
        rows = rows.clip(-LARGEST_SUMMAND, LARGEST_SUMMAND)
        if rescale_rows(rows):
            self.report_note(RESCALED_NOTE, name)
        if self._normalises_rows:
            are_weights = faulty(rows) & (rows.min(axis=1) >= 0) & rows.any(axis=1)
            if are_weights.any():
                rows[are_weights] = normalised(rows[are_weights])
                self.report_note(
                    "Rows of {} were scaled to sum to 1, as this format prescribes.", name
                )
        return rows

    def build(self, text: str) -> OpenedModel:
        """Build the network. ``text`` is the file, whose last comment may give the real names."""
        variables = {}
        looks = {}
        for name, declared in self.nodes.items():
            with self.errors_at(declared.place):
                variables[name] = self._build_variable(declared)
                position = checked_point(declared.position) if declared.position else None
                looks[name] = Look(position, declared.colour)
        nodes = []
        transitions = {}
        for name, declared in self.nodes.items():
            with self.errors_at(declared.place):
                node = self._build_node(declared, variables)
                nodes.append(node)
                if declared.transition:
                    transitions[name] = self._build_transition(node, declared.transition, variables)
        try:
            model = restore_names(self._build_network(nodes, transitions, looks), text)
        except CycleError as error:
            last_place = max(self.nodes[name].place for name in error.cycle)
            raise FileError(str(error), self.line_of(last_place)) from None
        except StudioError as error:
            raise FileError(str(error), 1) from None
        return self._with_notes(model)

    def _build_network(
        self, nodes: list[Node], transitions: Mapping[str, Transition], looks: Mapping[str, Look]
    ) -> Network:
        network_class: type[Network] = BayesianNetwork
        if transitions:
            network_class = DynamicNetwork
        elif any(node.kind != "chance" for node in nodes):
            network_class = InfluenceDiagram
        model = network_class.of(
            nodes,
            name=one_line(self.name),
            description=self.description,
            properties=tuple(self.properties),
            transitions=transitions,
            constants=self.constants,
            diagram=Diagram(looks, tuple(self.canvas_notes), groups=self._build_groups()),
        )
        evidence = self._valid_findings(model, self.evidence)
        cases = {name: self._valid_findings(model, case) for name, case in self.cases.items()}
        return replace(model, evidence=evidence, cases=cases)

    def _build_groups(self) -> Groups:
        return Groups.of(self.groups, {name: node.group for name, node in self.nodes.items()})

    def _with_notes(self, model: Network) -> OpenedModel:
        losses = _fill_templates(self._names_by_loss)
        notes = _fill_templates(self._names_by_note) + [f"Not kept: {loss}." for loss in losses]
        if self.has_tool_settings:
            # These are worth a warning before saving over the file, but no note on opening it.
            losses.append("its own tool's settings")
        return OpenedModel(model, tuple(notes), tuple(losses))

    def _valid_findings(self, model: Network, findings: dict[str, Any]) -> dict[str, Any]:
        valid: dict[str, Any] = {}
        for name, finding in findings.items():
            try:
                valid |= model.checked_evidence({name: finding})
            except StudioError:
                self.report_loss("the findings on {}, which could not be read", name)
        return valid

    def _build_variable(self, declared: NodeDeclaration) -> Variable:
        name = declared.name
        is_continuous = declared.kind in ("utility", "continuous")
        bounds = tuple(declared.bounds)
        if bounds and not _bounds_fit(bounds, len(declared.states)):
            self.report_loss(
                "the interval bounds of {}, which do not rise or fall from state to state", name
            )
            bounds = ()
        if not is_continuous and not declared.states:
            raise StudioError(f"{name} has no states.")
        title = one_line(declared.title)
        return Variable(
            name,
            states=() if is_continuous else tuple(declared.states),
            description=declared.description,
            bounds=() if is_continuous else bounds,
            properties=tuple(declared.properties),
            continuous=is_continuous,
            role=declared.role,
            title="" if title == name else title,
            values=() if is_continuous or bounds else self._state_values(declared),
            state_titles=() if is_continuous else _state_titles(declared),
        )

    def _state_values(self, declared: NodeDeclaration) -> tuple[float | None, ...]:
        values = declared.values
        if len(values) not in (0, len(declared.states)) or any(map(math.isinf, values)):
            self.report_loss(
                "the numbers behind the states of {}, which are not a finite one for each",
                declared.name,
            )
            return ()
        return tuple(None if math.isnan(value) else value for value in values)

    def _support(self, declared: NodeDeclaration, cpd: CPD) -> tuple[float, ...]:
        """Return the experience of each row. One that the file leaves empty counts as 0."""
        if not len(declared.experience):
            return ()
        counts = np.array(declared.experience, np.float64)
        counts[np.isnan(counts)] = 0
        if isinstance(cpd, TableCPD | GaussianCPD) and not declared.transition:
            row_count = math.prod(cpd.values.shape[:-1])
            if len(counts) in (1, row_count) and np.isfinite(counts).all() and counts.min() >= 0:
                return tuple(np.broadcast_to(counts, row_count).tolist())
        self.report_loss("the experience of {}", declared.name)
        return ()

    def _build_node(self, declared: NodeDeclaration, variables: dict[str, Variable]) -> Node:
        parents = [variables[self.node(name).name] for name in declared.parents]
        if len(set(declared.parents)) < len(parents):
            raise StudioError(f"{declared.name} has the same parent twice.")
        variable = variables[declared.name]
        make_cpd = declared.make_cpd
        allowed_kinds = ["chance", "decision"]
        if declared.kind in ("continuous", "decision"):
            allowed_kinds.append("continuous")
        elif isinstance(make_cpd, EquationFactory) and any(p.continuous for p in parents):
            try:
                make_cpd(variable, parents)
                allowed_kinds.append("continuous")
            except UnsupportedDefinition as reason:
                self.report_loss(f"the equation of {{}}, which {reason}", declared.name)
        dropped = [name for name in declared.parents if self.nodes[name].kind not in allowed_kinds]
        if dropped:
            parents = [parent for parent in parents if parent.name not in dropped]
            make_cpd = unsupported_factory(f"depends on the numeric {listing(dropped)}")
            self.report_loss("the arcs from numeric nodes into {}", declared.name)
        cpd = self._build_cpd(declared.kind, make_cpd, variable, parents)
        if isinstance(cpd, EquationCPD) and (cpd.variable, *cpd.parents) != (variable, *parents):
            # A copy of a node has its equation under the names of the original.
            cpd = renamed_equation(cpd, variable, parents, {})
        parent_names = tuple(parent.name for parent in parents)
        return Node(variable, parent_names, cpd, self._support(declared, cpd))

    def _build_cpd(
        self,
        kind: NodeKind,
        make_cpd: CPDFactory | None,
        variable: Variable,
        parents: list[Variable],
    ) -> CPD:
        name = variable.name
        parent_shape = [len(parent.states) for parent in parents]
        if kind == "decision":
            return Decision((*parent_shape, len(variable.states)))
        shape = _table_shape(kind, variable, parent_shape)
        if not isinstance(make_cpd, CompactFactory):
            self._budget.spend(name, shape)
        definition = self._run_factory(make_cpd, variable, parents)
        if isinstance(make_cpd, EquationFactory):
            self._budget.spend(
                name, [definition.working_size] if isinstance(definition, CPD) else shape
            )
        if isinstance(definition, CPD):
            return definition
        if definition is None:
            values = np.full(math.prod(shape), np.nan)
        else:
            values = require_count(definition, math.prod(shape), name)
        if np.isinf(values).any():
            raise StudioError(f"the table of {name} holds a number that is too large.")
        if kind == "utility":
            return Utility(values, parent_shape)
        if kind == "continuous":
            return GaussianCPD(values, parent_shape)
        return TableCPD(self.repair_rows(values.reshape(-1, shape[-1]), name).reshape(shape))

    def _run_factory(
        self, make_cpd: CPDFactory | None, variable: Variable, parents: list[Variable]
    ) -> CPD | Floats | None:
        """Return what the factory makes, or tell the user why the table is left empty."""
        if make_cpd is None:
            self.report_note("The file has no numbers for {}.", variable.name)
            return None
        try:
            return make_cpd(variable, parents)
        except UnsupportedDefinition as reason:
            self.report_loss(
                f"the definition of {{}}, which {reason}; the table is left empty", variable.name
            )
            return None

    def _build_transition(
        self, node: Node, declared: TransitionDeclaration, variables: dict[str, Variable]
    ) -> Transition:
        """Our table has an axis for each parent of the first step, then for each temporal one.

        The file's may order them otherwise, and may leave out parents of the first step.
        """
        variable = node.variable
        file_axes = declared.parents
        file_parents = [variables[self.node(parent.name).name] for parent in file_axes]
        previous = tuple(parent.name for parent in file_axes if parent.is_previous)
        axes = [TemporalParent(name, is_previous=False) for name in node.parents]
        axes += [TemporalParent(name, is_previous=True) for name in previous]
        if (
            len(set(axes)) < len(axes)
            or not set(file_axes) <= set(axes)
            or not previous
            or any(member.continuous for member in (*file_parents, variable))
        ):
            raise StudioError(
                f"the temporal parents of {variable.name} must be discrete, and each listed once."
            )
        shape = [*(len(variables[axis.name].states) for axis in axes), len(variable.states)]
        self._budget.spend(variable.name, shape)
        cpd = self._build_cpd("chance", declared.make_cpd, variable, file_parents)
        order = [file_axes.index(axis) for axis in axes if axis in file_axes]
        table = as_discrete(cpd).table().transpose([*order, len(order)])
        missing_axes = tuple(i for i, axis in enumerate(axes) if axis not in file_axes)
        table = np.broadcast_to(np.expand_dims(table, missing_axes), shape)
        return Transition(previous, TableCPD(table))


def _bounds_fit(bounds: Sequence[float], state_count: int) -> bool:
    return len(bounds) == state_count + 1 and are_ordered(bounds)


def _state_titles(declared: NodeDeclaration) -> tuple[str, ...]:
    """Return a title for each state. A file may leave out the last ones."""
    titles = [one_line(title) for title in declared.state_titles[: len(declared.states)]]
    return (*titles, *[""] * (len(declared.states) - len(titles))) if titles else ()


def _table_shape(kind: NodeKind, variable: Variable, parent_shape: list[int]) -> list[int]:
    """Return the number of states of each discrete parent, then the length of a row."""
    discrete_shape = [count for count in parent_shape if count]
    if kind == "utility":
        return [*discrete_shape, 1]
    if kind == "continuous":
        # A row is the intercept, a slope for each continuous parent, and the deviation.
        return [*discrete_shape, parent_shape.count(0) + 2]
    return [*discrete_shape, len(variable.states)]


def _fill_templates(names_by_template: dict[str, list[str]]) -> list[str]:
    return [
        template.replace("{}", listing(dict.fromkeys(names), _MAX_NAMES_IN_A_NOTE))
        for template, names in names_by_template.items()
    ]
