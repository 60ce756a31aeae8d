"""Limits on model files, well above the largest published networks."""

import math
from collections.abc import Sequence

from pgmstudio.engine.core.errors import TooLargeError
from pgmstudio.engine.model.cpds.base import check_table_size

#: The size of a file after unpacking gzip.
MAX_FILE_BYTES = 500_000_000
#: The entries of all of a model's tables together.
MAX_MODEL_ENTRIES = 2**26
#: The entries of a table that is written out for a bare graph, where it says nothing.
MAX_BLANK_ENTRIES = 2**14
#: The depth of brackets, blocks, XML elements or instances of classes.
MAX_NESTING = 100
#: The nodes and instances that classes or time steps are written out to.
MAX_COPIES = 100_000
#: The length of all their names, titles and labels together.
MAX_COPIED_CHARACTERS = 10_000_000


class EntryBudget:
    """A running total of table entries.

    A few lines can declare huge tables, so their sizes are added up before any is made.
    """

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, name: str, shape: Sequence[int]) -> None:
        """Count the table of ``name``, and refuse it if it or the total is over the limit."""
        check_table_size(shape, f"The table of {name}")
        self._spent += math.prod(shape)
        if self._spent > MAX_MODEL_ENTRIES:
            raise TooLargeError(
                f"With {name}, the tables pass the limit of {MAX_MODEL_ENTRIES:,} entries in all."
            )
