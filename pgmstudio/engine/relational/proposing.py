"""A first schema for some tables: which columns are keys, links and attributes."""

import re
from dataclasses import replace
from typing import Annotated

import numpy as np

from pgmstudio.engine.core.errors import StudioError, unknown_name
from pgmstudio.engine.core.options import Groups, Options, option
from pgmstudio.engine.core.wording import listing
from pgmstudio.engine.data.databases import Database
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.model.edits.structure import bare_node
from pgmstudio.engine.model.network import BayesianNetwork
from pgmstudio.engine.relational import edits
from pgmstudio.engine.relational.model import RelationalModel
from pgmstudio.engine.relational.schema import Cells, Class, Slot, cycle_problems

_KIN = re.compile(
    r"mother|father|mum|mom|dad|dam|sire|parent|manager|boss|supervisor|advis[eo]r|reports_?to|previous"
)
_MOST_STATES = 50


class SchemaOptions(Options, frozen=True, kw_only=True):
    key: Annotated[
        Groups, option("Keys", "TABLE=COLUMN; no column numbers the rows.", joiner="=")
    ] = ()
    link: Annotated[Groups, option("Links", "TABLE.COLUMN->TABLE.", joiner="->")] = ()
    acyclic: Annotated[
        Groups,
        option(
            "Acyclic links", "Links, as TABLE.COLUMN, that never lead round in a cycle.", joiner=","
        ),
    ] = ()
    ignore: Annotated[Groups, option("Ignored", "Columns, as TABLE.COLUMN.", joiner=",")] = ()
    bins: Annotated[
        int,
        option(
            "Bins",
            "Cut numbers into this many states, so that states may depend on them.",
            ge=0,
            le=100,
        ),
    ] = 0


def columns_of(table: Table) -> dict[str, Cells]:
    return {column.name: Cells.of_column(column) for column in table.columns}


def _stem(name: str) -> str:
    """``Students``, ``student_id`` and ``StudentID`` are all ``student``."""
    word = re.sub(
        r"(?i:[ _.-](id|key|no|nr|code))$|(?<=[a-z])I[dD]$|^(?i:id[ _])", "", name
    ).casefold()
    word = {"people": "person", "children": "child"}.get(word, word)
    return re.sub(r"[\W_]", "", re.sub(r"e?s?$", "", re.sub("ies$", "y", word)))


def _key(name: str, table: Table, columns: dict[str, Cells], others: set[str]) -> str:
    """A column that is called like a key is one even with a few repeats, to be reported."""

    def share(column: str) -> float:
        return len(columns[column].labels) / table.rows

    for column in columns:
        is_named = column.casefold() in ("id", "key") or _stem(column) == _stem(name)
        if is_named and share(column) > 0.5:
            return column
    for at, own in enumerate(table.columns):
        is_label = own.kind == "identifier" or (at == 0 and np.isnan(own.spelled_numbers).all())
        if (
            is_label
            and share(own.name) >= (0.9 if at == 0 else 1)
            and _stem(own.name) not in others
        ):
            return own.name
    return ""


def _target(owner: Class, column: str, classes: dict[str, Class]) -> str:
    """Small numbers are found among any table's keys, so they link only by their name."""
    cells, stem, best = owner.columns[column], _stem(column), (0.0, "")
    for other in (own for own in classes.values() if own.key and cells.labels):
        if other is owner and column == owner.key:
            continue
        found = float(np.mean([other.find(label) >= 0 for label in cells.labels[:2000]]))
        names = {_stem(other.name), _stem(other.key)} - {"id", "key", "nam", ""}
        named = stem in names or any(stem.endswith(own) for own in names if len(own) > 3)
        if column == owner.key and stem != _stem(other.name):
            continue
        hinted = (other is owner and bool(_KIN.search(column.casefold()))) or (
            found == 1
            and bool(re.search(r"(?i:[ _]id)$|[a-z]I[dD]$|^(?i:from|to|source|target)$", column))
        )
        is_text = bool(np.isnan(cells.numbers).any())
        if (named and found > 0) or (found >= 0.5 and (is_text or hinted)):
            best = max(
                best,
                (
                    found
                    + named
                    + 0.5 * (other is owner and hinted and bool(_KIN.search(column.casefold()))),
                    other.name,
                ),
            )
    return best[1]


def split_column(text: str, classes: dict[str, Class]) -> tuple[str, str]:
    known = {
        f"{c.name}.{column}": (c.name, column) for c in classes.values() for column in c.columns
    }
    if text not in known:
        raise unknown_name("There is no column", text, known)
    return known[text]


def propose(database: Database, options: SchemaOptions) -> tuple[RelationalModel, list[str]]:
    keys, notes = (
        database.keys | {pair[0]: "=".join(pair[1:]) for pair in options.key},
        list(database.notes),
    )
    for name in keys.keys() - database.tables.keys():
        raise unknown_name("There is no table", name, database.tables)
    classes = {}
    for name, table in database.tables.items():
        columns, others = columns_of(table), {_stem(own) for own in database.tables if own != name}
        classes[name] = Class(name, columns, keys.get(name, _key(name, table, columns, others)))
    declared = {(t, c.casefold()): target for (t, c), target in database.references.items()}
    declared |= {
        (t, c.casefold()): target
        for text, target in options.link
        for t, c in [split_column(text, classes)]
    }
    ignored, acyclic = (
        {split_column(t, classes) for own in given for t in own}
        for given in (options.ignore, options.acyclic)
    )
    nodes, left_out = [], []
    for name, owner in list(classes.items()):
        slots, attributes = [], []
        for column in (c for c in database.tables[name].columns if (name, c.name) not in ignored):
            cells, full = owner.columns[column.name], f"{name}.{column.name}"
            if target := declared.get((name, column.name.casefold())) or _target(
                owner, column.name, classes
            ):
                is_acyclic = (name, column.name) in acyclic or (
                    target == name and bool(_KIN.search(column.name.casefold()))
                )
                slots.append(Slot(column.name, target, is_acyclic, bool(column.missing)))
            elif column.name == owner.key:
                continue
            elif column.kind == "numeric" or (
                column.kind == "categorical"
                and len(column.states) <= min(_MOST_STATES, max(owner.size - 1, 4))
            ):
                attributes.append(column.name)
                nodes.append(bare_node(edits.variable_of(full, cells, options.bins)))
            else:
                left_out.append(full)
        classes[name] = replace(owner, slots=tuple(slots), attributes=tuple(attributes))
    for name, link in acyclic:
        classes[name].slot(link)
    model = RelationalModel(classes=classes, template=BayesianNetwork.of(nodes))
    if not cycle_problems(classes):
        model = _with_acyclic_self_links(model)
    notes += [f"Not used: {listing(left_out)}."] * bool(left_out)
    if len(classes) > 1 and not any(own.slots for own in classes.values()):
        notes.append("No link between the tables was found. Name the columns that refer to keys.")
    return model, notes


def _with_acyclic_self_links(model: RelationalModel) -> RelationalModel:
    for name, slot in [(c.name, s) for c in model.classes.values() for s in c.slots]:
        if slot.target == name and not slot.acyclic:
            tried = edits.set_link(model, name, slot.name, name, acyclic=True)
            model = model if cycle_problems(tried.classes) else tried
    return model


def require_tables(model: RelationalModel) -> None:
    if model.table_problems:
        raise StudioError(". ".join(model.table_problems[:5]) + ".")
