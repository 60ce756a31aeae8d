"""The variables that stand in some relation to a set of others."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from pgmstudio.engine.model.graph import reachable
from pgmstudio.engine.model.network import Network

Relation = Literal["parents", "children", "ancestors", "descendants", "neighbours", "blanket"]

_Links = Mapping[str, Iterable[str]]


def relatives(model: Network, names: Collection[str], relation: Relation) -> list[str]:
    """Return the variables in this relation to any of ``names``, in the model's order.

    A temporal arc counts as an arc. Neighbours are joined by a link of any kind. One of ``names``
    is returned only if it is itself such a relative, and never as part of their Markov blanket.
    """
    arcs = [*model.arcs, *((parent, child) for (_, child), parent in model.temporal_arcs.items())]
    children = _links(arcs)
    parents = _links((child, parent) for parent, child in arcs)
    links = parents if relation in ("parents", "ancestors") else children
    related = _step(links, names)
    if relation in ("ancestors", "descendants"):
        related = set(reachable(links, related))
    elif relation in ("neighbours", "blanket"):
        pairs = model.causality.hidden_causes
        confounded = _links([*pairs, *((b, a) for a, b in pairs)])
        if relation == "blanket":
            # A child ties together the parents of its whole component, and a hidden cause the
            # variables that share it, with their parents.
            related |= _step(parents, reachable(model.neighbours, related))
            district = reachable(confounded, {*names, *_step(children, names)})
            related |= {*district, *_step(parents, district)}
        for others in (parents, model.neighbours, confounded):
            related |= _step(others, names)
        if relation == "blanket":
            related.difference_update(names)
    return [name for name in model.nodes if name in related]


def _links(pairs: Iterable[tuple[str, str]]) -> _Links:
    links = defaultdict(list)
    for source, target in pairs:
        links[source].append(target)
    return links


def _step(links: _Links, names: Iterable[str]) -> set[str]:
    return {other for name in names for other in links.get(name, ())}
