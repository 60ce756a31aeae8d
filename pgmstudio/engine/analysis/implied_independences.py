"""The independences that a causal graph implies among the variables that can be observed."""

from collections.abc import Collection, Iterable, Iterator

from pgmstudio.engine.analysis.independence import Statement
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.model.network import Network


def implied_statements(
    model: Network, observed: Collection[str], pairs: Iterable[tuple[str, str]], monitor: Monitor
) -> Iterator[Statement]:
    """Yield a statement for each pair that ``observed`` variables separate, given a minimal set.

    A partial ancestral graph is held as one of its members, which all have the same separations.
    """
    import networkx as nx

    graph = nx.DiGraph(model.arcs)
    graph.add_nodes_from(model.nodes)
    # A two-headed arc separates as a parent of its two ends does. The pair serves as its name.
    graph.add_edges_from((pair, end) for pair in model.causality.hidden_causes for end in pair)
    allowed = set(observed)
    for x, y in pairs:
        monitor.check()
        given = nx.find_minimal_d_separator(graph, x, y, restricted=allowed)
        if given is not None:
            yield Statement((x,), (y,), tuple(name for name in observed if name in given))
