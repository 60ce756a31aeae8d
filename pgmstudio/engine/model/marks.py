"""The links of a partial ancestral graph, as symbols and in plain words."""

from pgmstudio.engine.model.causality import Ends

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
