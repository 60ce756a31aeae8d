"""The links of a partial ancestral graph: their symbols, their meaning, and their comparison."""

from pgmstudio.engine.model.causality import Ends, Mark, Pair
from pgmstudio.engine.model.cpdag import Difference
from pgmstudio.engine.model.network import Network

_LEFT = {"arrow": "<", "tail": "", "circle": "o"}
_RIGHT = {"arrow": ">", "tail": "", "circle": "o"}
_SENTENCES = {
    "->": "{a} is a cause of {b}, perhaps through other variables, and {b} is no cause of {a}.",
    "o->": "{b} is no cause of {a}. Either {a} causes {b}, or they share a hidden cause, or both.",
    "<->": "Neither of {a} and {b} causes the other. They share a hidden cause.",
    "o-o": (
        "{a} and {b} are linked, but the data do not say how. Either may cause the other, "
        "and they may share a hidden cause."
    ),
}


def link_symbol(ends: Ends) -> str:
    """Return what stands between the two names: ``->``, ``o->``, ``<->`` or ``o-o``."""
    return f"{_LEFT[ends.from_mark]}-{_RIGHT[ends.to_mark]}"


def explain_link(a: str, b: str, ends: Ends) -> str:
    """Return what a link from ``a`` to ``b``, as ``Causality.marks`` holds it, says of causes."""
    return _SENTENCES[link_symbol(ends)].format(a=a, b=b)


def mark_difference(model: Network, reference: Network) -> Difference:
    """Compare the links of two networks. If both have marks, other marks count as ``reversed``."""
    links, reference_links = (
        {frozenset(pair): pair for pair in (*network.edges, *network.causality.hidden_causes)}
        for network in (model, reference)
    )
    missing = sorted(pair for ends, pair in reference_links.items() if ends not in links)
    extra = sorted(pair for ends, pair in links.items() if ends not in reference_links)
    shared = {pair for ends, pair in links.items() if ends in reference_links}
    other = []
    if model.causality.marks and reference.causality.marks:
        other = sorted(p for p in shared if _marks_at(model, p) != _marks_at(reference, p))
    distance = len(missing) + len(extra) + len(other)
    return Difference(sorted(shared.difference(other)), missing, extra, other, distance)


def _marks_at(model: Network, pair: Pair) -> dict[str, Mark]:
    """Return the mark at each end of a link, which may have been drawn without any."""
    for a, b in (pair, pair[::-1]):
        if ends := model.causality.marks.get((a, b)):
            return {a: ends.from_mark, b: ends.to_mark}
    return {a: "tail" if a in model.node(b).parents else "arrow" for a, b in (pair, pair[::-1])}
