"""DAGitty's text, which holds a causal graph and the question marked on it, but no tables."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.errors import FileError, StudioError
from pgmstudio.engine.core.formatting import listing, quoted
from pgmstudio.engine.core.numbers import parse_number
from pgmstudio.engine.formats.common.identifiers import one_line
from pgmstudio.engine.formats.common.writer import join_lines
from pgmstudio.engine.formats.dagitty_parser import ParsedGraph, parse
from pgmstudio.engine.formats.losses import common_losses, present_parts, property_losses
from pgmstudio.engine.formats.opened import OpenedModel
from pgmstudio.engine.layout.node_size import node_size
from pgmstudio.engine.model.bare_graph import DEFAULT_STATES, blank_nodes
from pgmstudio.engine.model.causality import Causality, CausalRole, Ends, Pair, sorted_pair
from pgmstudio.engine.model.diagram import Diagram, Look, Point
from pgmstudio.engine.model.network import BayesianNetwork, Network
from pgmstudio.engine.model.variable import Variable

#: The attributes for each role, with the one that is written first. Of two roles, the earlier wins.
_ROLES: dict[CausalRole, tuple[str, ...]] = {
    "unobserved": ("latent", "unobserved", "l", "u"),
    "treatment": ("exposure", "source", "e"),
    "outcome": ("outcome", "target", "o"),
    "adjusted": ("adjusted", "a"),
}
_KNOWN_ATTRIBUTES = {"pos", "label", *(word for words in _ROLES.values() for word in words)}
_ENDS = {
    "->": Ends("tail", "arrow"),
    "<->": Ends("arrow", "arrow"),
    "@->": Ends("circle", "arrow"),
    "@-@": Ends("circle", "circle"),
}
_SYMBOLS = {(ends.from_mark, ends.to_mark): symbol for symbol, ends in _ENDS.items()}
#: A drawing that is wider or taller than this is taken to be in the units of our canvas.
_LARGEST_UNSCALED = 100
#: A node's share of the page, and the least gap around it, in units of the largest node's size.
_ROOM = np.array([1.3, 1.8])
_CLEARANCE = 1.2
_MOST_ENLARGEMENT = 6


def read(text: str) -> OpenedModel:
    """Return the bare graph that the text describes, with notes on what it could not keep."""
    graph = parse(text)
    _refuse_selection(graph)
    notes: list[str] = []
    is_ancestral = graph.kind in ("mag", "pag") or any("@" in link[1] for link in graph.links)
    links = _directed_links(graph, notes)
    parents: dict[str, dict[str, None]] = {name: {} for name in graph.variables}
    for a, symbol, b in links:
        if symbol != "<->":
            parents[b][a] = None
    variables = [
        Variable(name, DEFAULT_STATES, title=one_line(attributes.get("label", "")))
        for name, attributes in graph.variables.items()
    ]
    causality = Causality(
        _roles(graph, notes),
        tuple(sorted((a, b) for a, symbol, b in links if symbol == "<->")),
        {(a, b): _ENDS[symbol] for a, symbol, b in links} if is_ancestral else {},
    )
    nodes = blank_nodes({name: list(above) for name, above in parents.items()}, variables)
    model = BayesianNetwork.of(nodes, name=graph.name, causality=causality)
    diagram = Diagram({name: Look(point) for name, point in _positions(graph, variables).items()})
    undecided = {(a, b) for a, symbol, b in links if symbol == "--"}
    model = replace(model, diagram=diagram.with_undecided(model.arcs, undecided))

    unknown = {key for attributes in graph.variables.values() for key in attributes}
    unknown = (unknown - _KNOWN_ATTRIBUTES) | (graph.link_attributes - {"pos"})
    if unknown:
        notes.append(f"These attributes were left out: {listing(sorted(unknown))}.")
    lost = {
        f"the attributes {listing(sorted(unknown))}": unknown,
        "the bends of arcs": "pos" in graph.link_attributes,
    }
    return OpenedModel(model, tuple(notes), tuple(present_parts(lost)))


def _refuse_selection(graph: ParsedGraph) -> None:
    """Refuse a graph of a selected sample, since without the selection it gives wrong answers."""
    for name, attributes in graph.variables.items():
        if "selected" in attributes or "s" in attributes:
            raise FileError(
                f"{name} is marked as selected, and selection of the sample is not supported. "
                "Mark it as adjusted to see which paths it opens."
            )
    has_circles = any("@" in symbol for _, symbol, _ in graph.links)
    for (a, symbol, b), line in graph.links.items():
        if symbol == "@--" or (symbol == "--" and (has_circles or graph.kind in ("mag", "pag"))):
            cause = f"{a} {symbol} {b} stands for selection of the sample, which is not supported."
            raise FileError(cause, line)


def _directed_links(graph: ParsedGraph, notes: list[str]) -> list[tuple[str, str, str]]:
    """Return each link once, and those without a direction in the one that they will be held in."""
    symbols: dict[Pair, str] = {}
    hidden_causes: dict[Pair, None] = {}
    allows_both = graph.kind not in ("mag", "pag")
    allows_both = allows_both and not any("@" in symbol for _, symbol, _ in graph.links)
    for (a, symbol, b), line in graph.links.items():
        pair = sorted_pair(a, b)
        if a == b:
            raise FileError(f"{a} is linked to itself.", line)
        if symbol == "--" and graph.kind == "graph":
            cause = f"{a} -- {b} is an undirected edge. Write pdag, if it is an undecided arc."
            raise FileError(cause, line)
        if symbol == "<->":
            hidden_causes[pair] = None
        if (symbol != "<->" or not allows_both) and symbols.setdefault(pair, symbol) != symbol:
            raise FileError(f"{a} and {b} are joined by two links that disagree.", line)
    arcs = [link for link in graph.links if link[1] in ("->", "@->")]
    edges = [pair for pair, symbol in symbols.items() if symbol in ("--", "@-@")]
    oriented = _orient(list(graph.variables), [(a, b) for a, _, b in arcs], edges, notes)
    return [
        *arcs,
        *((a, symbols[sorted_pair(a, b)], b) for a, b in oriented),
        *((a, "<->", b) for a, b in hidden_causes),
    ]


def _orient(
    names: Sequence[str], arcs: Sequence[Pair], edges: Sequence[Pair], notes: list[str]
) -> list[Pair]:
    """Direct the edges without a cycle, by removing one sink after another (Dor and Tarsi 1992).

    Unlike a learned graph, a typed one may allow no directions without a new collider.
    """
    if not edges:
        return []
    around = {name: {name: None} for name in names}
    undirected: dict[str, dict[str, None]] = {name: {} for name in names}
    for a, b in [*arcs, *edges]:
        around[a][b] = None
        around[b][a] = None
    for a, b in edges:
        undirected[a][b] = None
        undirected[b][a] = None
    children: dict[str, set[str]] = {name: set() for name in names}
    for parent, child in arcs:
        children[parent].add(child)

    oriented = []
    colliders = []
    waiting = dict.fromkeys(names)
    would_collide: dict[str, None] = {}
    while waiting or would_collide:
        is_forced = not waiting
        name, _ = (waiting or would_collide).popitem()
        if children[name]:
            continue
        if is_forced:
            colliders.append(name)
        elif not all(around[name].keys() <= around[other].keys() for other in undirected[name]):
            would_collide[name] = None
            continue
        would_collide.pop(name, None)
        oriented += [(other, name) for other in undirected.pop(name)]
        del around[name][name]
        for other in around.pop(name):
            del around[other][name]
            undirected[other].pop(name, None)
            children[other].discard(name)
            waiting[other] = None
    if colliders:
        notes.append(
            "The links without a direction cannot be given one without a new collider, so the "
            f"graph is held with one at {listing(colliders)}."
        )
    return oriented


def _roles(graph: ParsedGraph, notes: list[str]) -> dict[str, CausalRole]:
    roles = {}
    doubled = []
    for name, attributes in graph.variables.items():
        given = [role for role, words in _ROLES.items() if attributes.keys() & words]
        if given:
            roles[name] = given[0]
        if len(given) > 1:
            doubled.append(f"{name} is only {given[0]}")
    if doubled:
        notes.append(f"A variable has one role here, so {listing(doubled)}.")
    return roles


def _numbers(text: str, count: int, what: str) -> list[float]:
    numbers = [parse_number(part.strip()) for part in text.split(",")]
    usable = [number for number in numbers if number is not None and abs(number) < 1e9]
    if not len(usable) == len(numbers) == count:
        raise FileError(f"{what} must be {count} numbers with commas between, not {quoted(text)}.")
    return usable


def _positions(graph: ParsedGraph, variables: Sequence[Variable]) -> Mapping[str, Point]:
    """Stretch the drawing to fill a page, as DAGitty does, and enlarge it until no nodes overlap.

    A node that is almost on top of another gets no position, and is laid out later.
    """
    given = {
        name: _numbers(attributes["pos"], 2, f"the position of {name}")
        for name, attributes in graph.variables.items()
        if "pos" in attributes
    }
    points = np.array(list(given.values()))
    if len(points) < 2 or np.ptp(points, axis=0).max() > _LARGEST_UNSCALED:
        return {name: (x, y) for name, (x, y) in given.items()}

    from scipy.spatial import KDTree

    frame = points
    if "bb" in graph.options:
        frame = np.vstack([points, np.reshape(_numbers(graph.options["bb"], 4, "bb"), (2, 2))])
    extent = np.ptp(frame, axis=0).clip(1e-9)
    points = (points - points.min(axis=0)) / extent * _ROOM * math.sqrt(len(points))
    points, first = np.unique(points, axis=0, return_index=True)
    gaps = KDTree(points).query(points, k=[2], p=np.inf)[0][:, 0]
    is_apart = gaps * _MOST_ENLARGEMENT >= _CLEARANCE
    points *= max(1, _CLEARANCE / gaps[is_apart].min(initial=np.inf))
    points *= np.max([node_size(variable, compact=False) for variable in variables], axis=0)
    names = list(given)
    placed = zip(first[is_apart], np.round(points[is_apart]).tolist(), strict=True)
    return {names[index]: (x, y) for index, (x, y) in placed}


def to_text(model: Network) -> str:
    """Return the graph, roles and positions as DAGitty's text, which :func:`read` takes back."""
    if model.kind != BayesianNetwork.kind:
        raise StudioError(f"DAGitty's text cannot hold a {model.title}. Save it as JSON.")
    causality = model.causality
    undecided = set(model.diagram.undecided)
    marks = {pair: _SYMBOLS[ends.from_mark, ends.to_mark] for pair, ends in causality.marks.items()}
    if marks:
        kind = "pag" if any("@" in symbol for symbol in marks.values()) else "mag"
    else:
        kind = "pdag" if undecided else "dag"
    lines = [f"{kind} {model.name} {{" if _holds_name(model) else f"{kind} {{"]
    lines += [_declaration(model, name) for name in model.nodes]
    for a, b in model.arcs:
        symbol = marks.get((a, b), "--" if (a, b) in undecided and not marks else "->")
        lines.append(f"{_identifier(a)} {'->' if symbol == '<->' else symbol} {_identifier(b)}")
    lines += [f"{_identifier(a)} <-> {_identifier(b)}" for a, b in causality.hidden_causes]
    return join_lines([*lines, "}"])


def write(model: Network) -> bytes:
    """Return the bytes of a ``.dagitty`` file."""
    return to_text(model).encode()


def _holds_name(model: Network) -> bool:
    return bool(re.fullmatch(r"\w+", model.name, re.ASCII))


def _declaration(model: Network, name: str) -> str:
    attributes = []
    if role := model.causality.roles.get(name):
        attributes.append(_ROLES[role][0])
    if title := model.variable(name).title:
        attributes.append(f"label={_string(one_line(title))}")
    if position := model.diagram.look(name).position:
        attributes.append(f'pos="{position[0]:.3f},{position[1]:.3f}"')
    return f"{_identifier(name)} [{','.join(attributes)}]" if attributes else _identifier(name)


def _identifier(name: str) -> str:
    if name in ("graph", "node"):
        raise StudioError(f'DAGitty allows no variable to be called "{name}". Rename it first.')
    return name if re.fullmatch(r"[\w.]+", name, re.ASCII) else _string(name)


def _string(text: str) -> str:
    # DAGitty has an escape for the quotation mark, but none for the backslash.
    if text.endswith("\\"):
        raise StudioError(f"DAGitty's text cannot hold {text}, which ends in a backslash.")
    return '"' + text.replace('"', '\\"') + '"'


def losses(model: Network) -> list[str]:
    """List the parts of a model that DAGitty's text cannot hold."""
    variables = model.variables
    marks = model.causality.marks.values()
    parts = {
        "the tables and equations": not model.is_bare,
        "the variables' states": any(variable.states != DEFAULT_STATES for variable in variables),
        "the network's name": model.name and not _holds_name(model),
        "descriptions": model.description or any(variable.description for variable in variables),
        "the links' confidence": any(ends.confidence is not None for ends in marks),
    }
    others = common_losses(model, keeps_titles=True, keeps_continuous=True, kept_cpds=model.nodes)
    return present_parts(parts) + property_losses(model) + others
