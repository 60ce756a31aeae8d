"""The words of the Causes panel. Names and the engine's sentences are escaped here."""

from collections.abc import Iterable
from html import escape

from pgmstudio.engine.causal.identification import Identification, Names
from pgmstudio.engine.causal.verdict import path_text
from pgmstudio.methods.adjustment import set_labels
from pgmstudio.ui.canvas.causes import BIASING, CAUSAL

KEY = (
    f'<span style="background:{CAUSAL}">{"&nbsp;" * 8}</span> Causal path &nbsp; '
    f'<span style="color:{BIASING}">■ ■ ■</span> Open biasing path'
)
HOW_TO_BEGIN = (
    "Choose a treatment and an outcome above, or select a node and press Shift+T or Shift+O. "
    "The panel then lights the paths between them, and says what to adjust for.\n"
    "Draw every cause that two variables share. Mark one that is not measured as unobserved "
    "(Shift+U), or draw it as a two-headed arc (Shift+drag from a node’s rim). "
    "No tables are needed."
)


def _paragraph(text: str, heading: str = "") -> str:
    """Return the markup of some text after a bold heading."""
    return f'<p style="margin:0 0 4px 0"><b>{escape(heading)}</b> {escape(text)}</p>'


def _list(heading: str, items: Iterable[str]) -> str:
    """Return the markup of a heading with an item to a line, or nothing if there are none."""
    lines = "<br>".join(map(escape, items))
    if not lines:
        return ""
    return _paragraph("", heading) + f'<p style="margin:0 0 4px 14px">{lines}</p>'


def paths_page(identification: Identification) -> str:
    """Return the verdict on the chosen set, and the shortest paths of each kind."""
    if identification.verdict.is_valid:
        heading = "✓ Unbiased, if the graph is right."
    else:
        heading = (
            "✗ May be biased." if identification.adjusted else "✗ May be biased without adjustment."
        )
    is_sure = all(set(path.links) == {"→"} for path in identification.causal_paths)
    # The paths that are merely left open are listed below.
    sentences = [
        text for text in identification.verdict.sentences if not text.endswith("is left open.")
    ]
    return (
        _paragraph(" ".join(sentences), heading)
        + _list("Open biasing paths:", map(path_text, identification.biasing_paths))
        + _list(
            "Causal paths:" if is_sure else "Paths that may be causal:",
            map(path_text, identification.causal_paths),
        )
    )


def formula_heading(identification: Identification) -> str:
    """Return the words above the formula."""
    if not identification.has_effect:
        return "No path is causal, so there is no effect"
    return (
        "The effect is identified" if identification.identified else "The effect is not identified"
    )


def formula_page(identification: Identification) -> str:
    """Return the formula or why there is none, and the ways round a hidden cause."""
    return (
        _paragraph(str(identification.formula or identification.reason))
        + _list("Front-door sets:", map(", ".join, identification.front_door))
        + _list("Instruments:", map(str, identification.instruments))
    )


def set_lines(identification: Identification) -> dict[Names, str]:
    """Return the plain text of each set to choose from, with the most precise one first."""
    labels = set_labels(identification)
    return {names: f"{', '.join(names) or 'Nothing'}  ({labels[names]})" for names in labels}


def sets_heading(identification: Identification) -> str:
    """Return the words above the sets."""
    if not identification.sets:
        return "No adjustment set gives this effect"
    return (
        "Click a set (there are more)"
        if identification.has_more_sets
        else "Click a set to adjust for it"
    )
