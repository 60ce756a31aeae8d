"""The stored form of a network of any kind, with its drawing and its findings."""

import math
from collections.abc import Mapping
from dataclasses import asdict, astuple, replace
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from pgmstudio.engine.core.errors import StudioError, unknown_name
from pgmstudio.engine.formats.limits import EntryBudget
from pgmstudio.engine.formats.native.base import (
    ErrorsAt,
    Point,
    StoredModel,
    StrictStruct,
    common_fields,
)
from pgmstudio.engine.formats.native.cpds import (
    StoredCPD,
    StoredPotential,
    StoredTransition,
    restore_cpd,
    restore_potential,
    restore_transition,
    store_cpd,
    store_potential,
    store_transition,
)
from pgmstudio.engine.inference.options import QueryOptions
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.causality import Causality, CausalRole, Ends, Mark, Pair
from pgmstudio.engine.model.diagram import ArcMark, Diagram, Effect, Look, Note, View
from pgmstudio.engine.model.edits.causality import set_causality
from pgmstudio.engine.model.edits.diagram import COLOUR_PATTERN
from pgmstudio.engine.model.evidence import Between, Do, Evidence, Finding, Likelihood, Not
from pgmstudio.engine.model.graph import CycleError
from pgmstudio.engine.model.groups import Group
from pgmstudio.engine.model.interval_summary import IntervalSummary
from pgmstudio.engine.model.network import KINDS, Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.variable import Role, Source, SourceKind, Variable, check_label


class _Finding(StrictStruct):
    excluded: tuple[str, ...] | None = msgspec.field(default=None, name="not")
    likelihood: dict[str, float] | None = None
    do: str | None = None
    #: An open end is ``null``.
    between: tuple[float | None, float | None] | None = None


_Evidence = dict[str, str | _Finding]


class _Source(StrictStruct):
    column: str
    kind: SourceKind
    key: str


class _Summary(StrictStruct):
    mean: float
    variance: float
    low: float
    high: float
    count: float


class StoredNode(StrictStruct, kw_only=True):
    """An entry of ``variables``: a variable with its parents, its CPD and its look."""

    name: str
    title: str = ""
    description: str = ""
    continuous: bool = False
    states: tuple[str, ...] = ()
    state_titles: tuple[str, ...] = ()
    values: tuple[float | None, ...] = ()
    #: An infinite bound is ``null``, and ``descending`` says that the first is the highest.
    bounds: tuple[float | None, ...] = ()
    descending: bool = False
    summaries: tuple[_Summary | None, ...] = ()
    parents: tuple[str, ...] = ()
    position: Point | None = None
    colour: Annotated[str, Meta(pattern=COLOUR_PATTERN)] = ""
    compact: bool = False
    hidden: bool = False
    source: _Source | None = None
    #: The cost of repairing each faulty state, or of the test.
    fault: dict[str, float] | None = None
    test: float | None = None
    properties: tuple[str, ...] = ()
    cpd: StoredCPD
    transition: StoredTransition | None = None
    support: tuple[float, ...] = ()


class _Note(StrictStruct):
    text: str
    position: Point


class _Group(StrictStruct):
    members: tuple[str, ...] = ()
    parent: str = ""
    folded: bool = False
    colour: Annotated[str, Meta(pattern=COLOUR_PATTERN)] = ""
    description: str = ""


class _Arc(StrictStruct):
    parent: str
    child: str
    undecided: bool = False
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    strength: Annotated[float, Meta(ge=0, le=1)] | None = None
    sign: Literal["", "+", "-"] = ""
    parent_state: str = ""
    child_state: str = ""

    @classmethod
    def of(cls, parent: str, child: str, mark: ArcMark) -> "_Arc":
        effect = asdict(mark.effect) if mark.effect else {}
        return cls(parent, child, mark.style == "undecided", mark.confidence, **effect)

    def mark(self) -> ArcMark:
        effect = None
        if self.strength is not None:
            effect = Effect(self.strength, self.sign, self.parent_state, self.child_state)
        return ArcMark("undecided" if self.undecided else "", self.confidence, effect)


class _Marks(StrictStruct):
    start: str = msgspec.field(name="from")
    end: str = msgspec.field(name="to")
    from_mark: Mark
    to_mark: Mark
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None


class Stored(StoredModel, kw_only=True):
    """The keys of a network's file, in the order in which they are written."""

    properties: tuple[str, ...] = ()
    target: str = ""
    constants: dict[str, float] = {}
    variables: list[StoredNode]
    potentials: list[StoredPotential] = []
    view: View = "graph"
    pixels: tuple[tuple[str, ...], ...] = ()
    learned_arcs: list[_Arc] = []
    causal_roles: dict[str, CausalRole] = {}
    hidden_causes: tuple[Pair, ...] = ()
    marks: list[_Marks] = []
    groups: dict[str, _Group] = {}
    notes: list[_Note] = []
    ground: bool = False
    evidence: _Evidence = {}
    cases: dict[str, _Evidence] = {}
    timeline: list[dict[str, str]] = []
    watched: tuple[str, ...] = ()
    inference: dict[str, str | int | float] = {}


def store(model: Network) -> Stored:
    """Return the stored form of a network, which may be a draft."""
    diagram = model.diagram
    return Stored(
        **common_fields(model),
        properties=model.properties,
        target=model.target,
        constants=dict(model.constants),
        variables=store_nodes(model),
        potentials=[store_potential(potential) for potential in model.potentials.values()],
        view=diagram.view,
        pixels=diagram.pixels,
        learned_arcs=[
            _Arc.of(parent, child, mark) for (parent, child), mark in sorted(diagram.arcs.items())
        ],
        causal_roles=dict(model.causality.roles),
        hidden_causes=model.causality.hidden_causes,
        marks=[_Marks(*pair, *astuple(ends)) for pair, ends in model.causality.marks.items()],
        groups={name: _Group(*astuple(group)) for name, group in diagram.groups.items()},
        notes=[_Note(note.text, note.position) for note in diagram.notes],
        ground=model.is_ground,
        evidence=_store_evidence(model.evidence),
        cases={name: _store_evidence(case) for name, case in model.cases.items()},
        timeline=[{name: str(state) for name, state in step.items()} for step in model.timeline],
        watched=model.watched,
        inference=dict(model.inference),
    )


def store_nodes(model: Network) -> list[StoredNode]:
    """Return the entries of ``variables``, in the network's order."""
    return [_store_node(model, node) for node in model.nodes.values()]


def _store_node(model: Network, node: Node) -> StoredNode:
    variable = node.variable
    look = model.diagram.look(variable.name)
    stored = StoredNode(
        name=variable.name,
        title=variable.title,
        description=variable.description,
        continuous=variable.continuous,
        states=variable.states,
        state_titles=variable.state_titles,
        values=variable.values,
        bounds=variable.bounds,
        descending=variable.descends,
        summaries=tuple(_Summary(*astuple(part)) if part else None for part in variable.summaries),
        parents=node.parents,
        position=look.position,
        colour=look.colour,
        compact=look.compact,
        hidden=variable.name in model.diagram.hidden,
        properties=variable.properties,
        cpd=store_cpd(node.cpd, variable, model.parent_variables(variable.name)),
        support=node.support,
    )
    if source := variable.source:
        stored.source = _Source(source.column, source.kind, source.key)
    if role := variable.role:
        if role.kind == "fault":
            stored.fault = dict(zip(role.states, role.costs, strict=True))
        else:
            stored.test = role.costs[0]
    if transition := model.transitions.get(variable.name):
        stored.transition = store_transition(transition)
    return stored


def _store_evidence(evidence: Evidence) -> _Evidence:
    return {name: _store_finding(finding) for name, finding in evidence.items()}


def _store_finding(finding: Finding) -> str | _Finding:
    if isinstance(finding, Not):
        return _Finding(excluded=finding.states)
    if isinstance(finding, Likelihood):
        return _Finding(likelihood=dict(finding.weights))
    if isinstance(finding, Do):
        return _Finding(do=finding.state)
    if isinstance(finding, Between):
        return _Finding(between=(finding.low, finding.high))
    return finding


def restore(stored: Stored, errors_at: ErrorsAt) -> Network:
    """Return the network. Each part is checked as it would be in an edit."""
    model = _restore_distribution(stored, errors_at)
    model = replace(
        model,
        name=stored.name,
        description=stored.description,
        properties=stored.properties,
        is_ground=stored.ground,
    )
    model = _with_diagram(model, stored, errors_at)
    model = _with_causality(model, stored, errors_at)
    with errors_at("target"):
        model = edits.set_target(model, stored.target)
    with errors_at("timeline"):
        model = edits.set_timeline(model, stored.timeline)
    with errors_at("evidence"):
        model = edits.set_evidence(model, _restore_evidence(stored.evidence))
    for name, case in stored.cases.items():
        with errors_at("cases", name):
            model = edits.save_case(model, name, _restore_evidence(case))
    with errors_at("inference"):
        model = replace(model, inference=QueryOptions.checked(**stored.inference).saved)
    with errors_at("watched"):
        return edits.set_watched(model, stored.watched)


def _restore_distribution(stored: Stored, errors_at: ErrorsAt) -> Network:
    """Return a network with only the constants, nodes, potentials and transitions."""
    network_class = KINDS[stored.kind]
    budget = EntryBudget()
    names = {entry.name for entry in stored.variables}
    for name in stored.constants:
        with errors_at("constants", name):
            check_label(name, "A constant's name")
            if name in names:
                raise StudioError(f"{name} is the name of a variable and of a constant.")
    nodes = restore_nodes(stored.variables, stored.constants, budget, errors_at)
    # Potentials and transitions look up their variables in this network, which is not checked yet.
    unchecked = network_class({node.variable.name: node for node in nodes})
    potentials = []
    for index, potential in enumerate(stored.potentials):
        with errors_at("potentials", index):
            potentials.append(restore_potential(potential, unchecked, budget))
    transitions = {}
    for index, entry in enumerate(stored.variables):
        if entry.transition:
            with errors_at("variables", index, "transition"):
                transition = restore_transition(entry.transition, unchecked, entry.name, budget)
            transitions[entry.name] = transition
    try:
        return network_class.of(
            nodes, potentials, transitions=transitions, constants=stored.constants
        )
    except CycleError as error:
        with errors_at("variables", list(unchecked.nodes).index(error.cycle[0]), "parents"):
            raise
    except StudioError:
        with errors_at("kind"):
            raise


def restore_nodes(
    entries: list[StoredNode],
    constants: Mapping[str, float],
    budget: EntryBudget,
    errors_at: ErrorsAt,
) -> list[Node]:
    """Return the nodes for the entries of ``variables``, and count their tables in ``budget``."""
    variables: dict[str, Variable] = {}
    for index, entry in enumerate(entries):
        with errors_at("variables", index):
            if entry.name in variables:
                raise StudioError(f"There are two variables called {entry.name}.")
            variables[entry.name] = _restore_variable(entry)
    nodes = []
    for index, entry in enumerate(entries):
        variable = variables[entry.name]
        with errors_at("variables", index, "parents"):
            parents = _find_parents(entry, variables)
        with errors_at("variables", index, "cpd"):
            cpd = restore_cpd(entry.cpd, variable, parents, constants, budget)
        nodes.append(Node(variable, entry.parents, cpd, entry.support))
    return nodes


def _restore_variable(entry: StoredNode) -> Variable:
    source = entry.source
    return Variable(
        entry.name,
        entry.states,
        description=entry.description,
        bounds=_restore_bounds(entry),
        properties=entry.properties,
        continuous=entry.continuous,
        source=Source(source.column, source.kind, source.key) if source else None,
        role=_restore_role(entry),
        title=entry.title,
        values=entry.values,
        state_titles=entry.state_titles,
        summaries=tuple(
            IntervalSummary(*msgspec.structs.astuple(part)) if part else None
            for part in entry.summaries
        ),
    )


def _restore_bounds(entry: StoredNode) -> tuple[float, ...]:
    first = math.inf if entry.descending else -math.inf
    open_ends = [first, *[-first] * len(entry.bounds)]
    return tuple(open_ends[i] if bound is None else bound for i, bound in enumerate(entry.bounds))


def _restore_role(entry: StoredNode) -> Role | None:
    if entry.test is not None:
        # Faulty states are passed on, so that a variable with both roles is refused.
        return Role("test", tuple(entry.fault or ()), (entry.test,))
    if entry.fault is not None:
        return Role("fault", tuple(entry.fault), tuple(entry.fault.values()))
    return None


def _find_parents(entry: StoredNode, variables: dict[str, Variable]) -> list[Variable]:
    for name in entry.parents:
        if name not in variables:
            raise unknown_name("There is no variable", name, variables)
    if len(set(entry.parents)) < len(entry.parents):
        raise StudioError(f"{entry.name} has the same parent twice.")
    return [variables[name] for name in entry.parents]


def _with_diagram(model: Network, stored: Stored, errors_at: ErrorsAt) -> Network:
    entries = stored.variables
    looks = {entry.name: Look(entry.position, entry.colour, entry.compact) for entry in entries}
    notes = tuple(Note(note.text, note.position) for note in stored.notes)
    marks = {(arc.parent, arc.child): arc.mark() for arc in stored.learned_arcs}
    if marks and marks.keys() != set(model.arcs):
        with errors_at("learned_arcs"):
            raise StudioError('"learned_arcs" must list every arc of the network, or be left out.')
    model = replace(model, diagram=Diagram(looks, notes, marks))
    groups = {name: Group(*msgspec.structs.astuple(group)) for name, group in stored.groups.items()}
    with errors_at("groups"):
        model = edits.set_groups(model, groups)
    with errors_at("pixels"):
        model = edits.set_pixels(model, stored.pixels)
        model = edits.set_view(model, stored.view)
    return edits.set_hidden(model, [entry.name for entry in entries if entry.hidden], True)


def _with_causality(model: Network, stored: Stored, errors_at: ErrorsAt) -> Network:
    marks = {
        (link.start, link.end): Ends(link.from_mark, link.to_mark, link.confidence)
        for link in stored.marks
    }
    with errors_at("causal_roles"):
        set_causality(model, Causality(stored.causal_roles))
    with errors_at("hidden_causes"):
        set_causality(model, Causality(hidden_causes=stored.hidden_causes))
    with errors_at("marks"):
        return set_causality(model, Causality(stored.causal_roles, stored.hidden_causes, marks))


def _restore_evidence(stored: _Evidence) -> Evidence:
    return {name: _restore_finding(name, finding) for name, finding in stored.items()}


def _restore_finding(name: str, finding: str | _Finding) -> Finding:
    match finding:
        case str():
            return finding
        case _Finding(excluded=tuple(states), likelihood=None, do=None, between=None):
            return Not(*states)
        case _Finding(excluded=None, likelihood=dict(weights), do=None, between=None):
            return Likelihood(weights)
        case _Finding(excluded=None, likelihood=None, do=str(state), between=None):
            return Do(state)
        case _Finding(excluded=None, likelihood=None, do=None, between=(low, high)):
            return Between(-math.inf if low is None else low, math.inf if high is None else high)
    raise StudioError(
        f'The finding on {name} needs one of "not", "likelihood", "do" and "between".'
    )
