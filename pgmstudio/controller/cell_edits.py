"""Spreadsheet operations on an array of shape (rows, states). Each returns a new array."""

import csv

import numpy as np

from pgmstudio.engine.core.arrays import Flags, Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.numbers import typed_number
from pgmstudio.engine.core.wording import counted, quoted
from pgmstudio.engine.model.cpds.rows import normalised


def cell_value(text: str) -> float:
    """A blank is NaN."""
    number = typed_number(text) if text.strip() else np.nan
    if number is None:
        raise StudioError(f"{quoted(text, 30)} is not a number. Try 0.25, 0,25, 25% or 1/4.")
    return number


def filled(values: Floats, chosen: Flags, value: float) -> Floats:
    return np.where(chosen, value, values)


def typed(values: Floats, row: int, column: int, value: float) -> Floats:
    """Set a probability. In a two-state row that holds nothing yet, the other cell follows."""
    result = values.copy()
    untouched = (values[row] == 0.5).all() or np.isnan(values[row]).all()
    if values.shape[1] == 2 and untouched and 0 <= value <= 1:
        result[row] = round(1 - value, 15)
    result[row, column] = value
    return result


def complemented(values: Floats, chosen: Flags) -> Floats:
    """The chosen cells of each row share what the others leave, in their present proportion."""
    rest = 1 - np.nansum(np.where(chosen, 0, values), axis=1, keepdims=True)
    if len(over := np.flatnonzero((rest[:, 0] < -1e-12) & chosen.any(axis=1))):
        raise StudioError(f"The other cells of row {over[0] + 1:,} already sum to more than 1.")
    shares = np.where(chosen, np.nan_to_num(values).clip(0), 0)
    shares = np.where(shares.any(axis=1, keepdims=True), shares, chosen)
    return np.where(chosen, np.round(normalised(shares) * rest.clip(0), 15), values)


def rows_normalised(values: Floats, chosen: Flags) -> Floats:
    """Blanks count as 0. A row with nothing in it stays as it is."""
    known = np.nan_to_num(values)
    rows = chosen.any(axis=1) & (known.sum(axis=1) > 0)
    return np.where(rows[:, None], normalised(known), values)


def rows_uniform(values: Floats, chosen: Flags) -> Floats:
    return np.where(chosen.any(axis=1, keepdims=True), 1 / values.shape[1], values)


def filled_down(values: Floats, chosen: Flags) -> Floats:
    """In each column, the first chosen cell is copied to the other chosen ones."""
    return np.where(chosen, values[chosen.argmax(axis=0), np.arange(values.shape[1])], values)


def pasted_block(
    text: str, titles: list[str], label_titles: list[str]
) -> tuple[Floats, list[tuple[str, ...]]]:
    """The numbers in text from a spreadsheet, and each row's labels if it has any.

    ``titles`` are those of the value columns. A header is matched to them, and sums are dropped.
    """
    lines = [line for line in text.splitlines() if line.strip() or "\t" in line]
    mark = next((mark for mark in "\t;" if mark in text), None)
    cells = csv.reader(lines, delimiter=mark) if mark else map(_loose_cells, lines)
    rows = [[cell.strip().removeprefix("'") for cell in row] for row in cells]
    if not rows:
        raise StudioError("The clipboard holds no numbers.")
    width, labels, label_columns = max(map(len, rows)), [], len(label_titles)
    if width - label_columns in range(len(titles), len(titles) + 3) and width > len(titles):
        labels = [tuple(row[:label_columns]) for row in rows if label_columns]
        rows = [row[label_columns : label_columns + len(titles)] for row in rows]
        width = len(titles)
    order = list(range(width))
    if len(rows) > 1 and sorted(rows[0]) == sorted(titles):
        # States called 0 and 1 look like a row of probabilities, unless labels tell otherwise.
        numbers = [typed_number(cell) for cell in rows[0]]
        is_data = None not in numbers and sum(filter(None, numbers)) == 1
        is_data &= not labels or list(labels[0]) != label_titles
        if not is_data:
            order, rows, labels = [rows[0].index(title) for title in titles], rows[1:], labels[1:]
    block = [[cell_value(cell) for cell in row] + [np.nan] * (width - len(row)) for row in rows]
    return np.array(block)[:, order], labels


def _loose_cells(line: str) -> list[str]:
    if typed_number(line) is not None:
        return [line]
    cells = [cell.rstrip(",") for cell in line.split()]
    return cells if len(cells) > 1 else line.split(",")


def pasted(values: Floats, chosen: Flags, block: Floats) -> Floats:
    """Put ``block`` at the first chosen cell, repeated where it divides the selection evenly."""
    rows, columns = np.flatnonzero(chosen.any(axis=1)), np.flatnonzero(chosen.any(axis=0))
    top, left = rows[0], columns[0]
    spans = (rows[-1] + 1 - top, columns[-1] + 1 - left)
    block = np.tile(
        block, [s // n if s % n == 0 else 1 for s, n in zip(spans, block.shape, strict=True)]
    )
    height, width = block.shape
    if top + height > len(values) or left + width > values.shape[1]:
        raise StudioError(
            f"{counted(height, 'row')} of {counted(width, 'number')} do not fit from that cell: "
            f"there is room for {len(values) - top:,} × {values.shape[1] - left}."
        )
    result = values.copy()
    result[top : top + height, left : left + width] = block
    return np.where(chosen, result, values) if (height, width) == spans else result
