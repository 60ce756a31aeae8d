"""How a model was learned. Later edits are not recorded."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, structs


class Data(Struct, frozen=True, forbid_unknown_fields=True):
    """A table that a model was learned from."""

    name: str
    rows: int
    columns: int
    #: It covers the cells, and the columns' names, roles and cuts.
    checksum: str


class Origin(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The command, tables, options, seed and version of the program that learned a model."""

    command: str
    data: tuple[Data, ...]
    #: Every option is recorded, because defaults may change.
    options: dict[str, Any]
    seed: int | None
    version: str
    #: The arcs of a network as they were learned, with which an edited graph is compared.
    arcs: tuple[tuple[str, str], ...] | None = None

    def renamed(self, new_names: Mapping[str, str]) -> "Origin":
        """Return the same under new names. A variable that is not a key loses its arcs."""
        if self.arcs is None:
            return self
        kept = (arc for arc in self.arcs if arc[0] in new_names and arc[1] in new_names)
        return structs.replace(self, arcs=tuple((new_names[a], new_names[b]) for a, b in kept))

    def __str__(self) -> str:
        tables = ", ".join(
            f"{table.name or 'a table'} ({table.rows:,} rows)" for table in self.data
        )
        seed = "" if self.seed is None else f", with seed {self.seed}"
        return f"Learned by {self.command} from {tables or 'its own tables'}{seed}."
