"""Notes, as Python's warnings."""

import warnings
from collections.abc import Iterable

from pgmstudio.engine.core.errors import StudioWarning


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, StudioWarning, stacklevel=3)
