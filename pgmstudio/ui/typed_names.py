"""Checking the names that are typed into dialogs. Letter case and outer spaces are forgiven."""

import unicodedata
from collections.abc import Collection

from pgmstudio.engine.core.errors import unknown_name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def respelled(text: str, names: Collection[str]) -> str:
    """Return the one name that the text stands for, or else the text as it is."""
    if text in names:
        return text
    folded = _folded(text)
    matches = [name for name in names if _folded(name) == folded]
    return matches[0] if len(matches) == 1 else text


def known_name(opening: str, text: str, names: Collection[str]) -> str:
    """Return the name that the text stands for, or raise an error that suggests the nearest."""
    name = respelled(text, names)
    if name not in names:
        raise unknown_name(opening, text.strip(), names)
    return name


def known_names(opening: str, text: str, names: Collection[str]) -> str:
    """Do as :func:`known_name` for one name, which may hold commas, or several joined by them."""
    whole = respelled(text, names)
    if whole in names:
        return whole
    return ",".join(known_name(opening, part, names) for part in text.split(",") if part.strip())
