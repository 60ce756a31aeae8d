"""Which answers under an intervention the tables cannot give, because of hidden common causes.

Cutting the arcs into a variable takes each other table for its variable's own mechanism. That
fails where a two-headed arc joins a variable to its ancestor, or joins two variables whose tables
are both used. In a partial ancestral graph, any arc may hide a common cause.
"""

from collections.abc import Collection

from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.model import graph
from pgmstudio.engine.model.causality import Pair
from pgmstudio.engine.model.network import Network

_ANCESTRAL = (
    "the arcs were learned by FCI, and may hide common causes. Estimate the effect from a table, "
    "or accept the graph as drawn: --as-drawn in a command, accept_arcs in Python."
)


def confounded_answers(
    model: Network, forced: Collection[str], seen: Collection[str]
) -> tuple[set[str], str]:
    """Return the variables that have no answer if some are ``forced`` and others ``seen``.

    The second item is the text that follows "X has no answer:".
    """
    children = {
        name: [child for child in below if child not in forced]
        for name, below in model.children.items()
    }
    if model.causality.marks:
        for (parent, child), ends in model.causality.marks.items():
            if ends.to_mark == "circle":
                children[child].append(parent)
        return _affected(model, children, forced, seen), _ANCESTRAL

    affected = _affected(model, children, forced, seen)
    always_used = graph.ancestors(graph.cut_arcs_into(model.parents, forced), seen)

    def users(name: str) -> set[str]:
        """Return the affected variables whose answer uses this one's table."""
        if name in forced:
            return set()
        return affected if name in always_used else affected & graph.descendants(children, [name])

    doubted: set[str] = set()
    culprits: list[Pair] = []
    for a, b in model.causality.hidden_causes:
        if model.path(a, b):
            reached = users(b)
        elif model.path(b, a):
            reached = users(a)
        else:
            reached = users(a) & users(b)
        if reached:
            doubted |= reached
            culprits.append((a, b))
    return doubted, _hidden_cause_reason(culprits)


def _affected(
    model: Network, children: graph.Links, forced: Collection[str], seen: Collection[str]
) -> set[str]:
    """Return the variables whose posterior the intervention may move."""
    below = graph.descendants(children, forced)
    # A finding downstream carries the intervention back to other variables too.
    reached = below if below.isdisjoint(seen) else set(model.nodes)
    return reached.difference(forced)


def _hidden_cause_reason(pairs: list[Pair]) -> str:
    arcs = listing((f"{a} ↔ {b}" for a, b in pairs), 5)
    causes = "causes" if len(pairs) > 1 else "cause"
    return (
        f"the effect of the intervention depends on the hidden common {causes} {arcs}, which the "
        "tables do not describe. Estimate the effect from a table, or draw each as a node."
    )
