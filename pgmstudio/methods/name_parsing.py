"""Reading names out of typed text, where a name may itself contain the separator."""

from collections.abc import Container, Sequence

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import quoted
from pgmstudio.engine.model.network import Network


def split_pair(text: str, known: Container[str]) -> tuple[str, str]:
    """Split text at the first ``=`` that leaves a known name on its left, or else at the first."""
    pairs = [(text[:i], text[i + 1 :]) for i, character in enumerate(text) if character == "="]
    if not pairs:
        raise StudioError(f"{quoted(text)} needs an = between its parts.")
    for name, value in pairs:
        if name in known:
            return name, value
    return pairs[0]


def parse_variables(model: Network, text: str) -> list[str]:
    """Return the names in text that gives one variable, or several joined by commas."""
    if text in model.nodes:
        return [text]
    parts = [part.strip() for part in text.split(",")]
    # Looking a name up refuses one that the model does not have.
    return [model.variable(part).name for part in parts if part]


def parse_variable_lists(texts: Sequence[str] | None, model: Network) -> list[str] | None:
    """Return the names in the values of a repeated flag, or ``None`` if it was not given."""
    if texts is None:
        return None
    return [name for text in texts for name in parse_variables(model, text)]
