import gzip

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.data import delimited
from pgmstudio.engine.data.binning import bin_codes, quantile_cuts

ROWS = [["size", "colour", "weight"]] + [
    [["small", "large"][i % 2], ["red", "dark green", "bleu pâle"][i % 3], f"{i * 1.25 + 0.5}"]
    for i in range(24)
]


def text(separator=",", cell=str, rows=ROWS):
    return "".join(separator.join(map(cell, row)) + "\n" for row in rows)


def content(table):
    return [
        (
            c.name,
            c.kind,
            c.numbers.tolist() if c.kind == "numeric" else (c.states, c.codes.tolist()),
        )
        for c in table.columns
    ]


VARIANTS = {
    "semicolons and decimal commas": text(";").replace(".", ","),
    "quoted decimal commas": text(cell=lambda c: f'"{c}"'.replace(".", ",")),
    "tabs": text("\t"),
    "pipes": text("|"),
    "spaces": text("  ", lambda c: f'"{c}"'),
    "spaces around cells": text(" ,  "),
    "spaces before quotes": text(", ", lambda c: f'"{c}"'),
    "windows": text().replace("\n", "\r\n").encode("cp1252"),
    "old mac": text().replace("\n", "\r"),
    "utf-16": text("\t").encode("utf-16"),
    "byte order mark": text().encode("utf-8-sig"),
    "gzip": gzip.compress(text().encode()),
    "title": "Fruit survey, 2024\n\n" + text(),
    "padded title": "Fruit survey,,\n,,\n" + text(),
    "separator line": "sep=;\n" + text(";"),
    "comments": "# made by hand, on paper, in May, twice\n" + text() + "# end\n",
    "footnote": text() + "\nSource: our own count\n",
    "empty rows": text().replace("\n", "\n\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in text().splitlines()),
    "letter case": text().replace("small", "Small", 2).replace("red", "RED", 1),
    "repeated header": text(rows=ROWS[:9] + ROWS[:1] + ROWS[9:]),
    "no final newline": text().rstrip(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_equals_the_clean_one(write, variant):
    clean = pgm.read_table(write("clean.csv", text()))
    assert content(pgm.read_table(write("saved.csv", VARIANTS[variant]))) == content(clean)
    assert [c.kind for c in clean.columns] == ["categorical", "categorical", "numeric"]


def test_batches_never_split_a_quoted_cell(write, monkeypatch):
    monkeypatch.setattr(delimited, "_BATCH_CHARACTERS", 40)
    table = pgm.read_table(
        write("t.csv", text().replace("dark green", '"dark\ngreen"')), separator="comma"
    )
    assert content(table) == content(pgm.read_table(write("clean.csv", text())))


def test_a_file_without_a_header_loses_no_row(write):
    table = pgm.read_table(write("t.csv", text(rows=ROWS[1:])))
    assert table.rows == 24 and table.columns[0].name == "column1"


def column_of(write, *cells, **options):
    rows = "".join(f"{cell},{'uv'[i % 2]}\n" for i, cell in enumerate(cells * 3))
    return pgm.read_table(write("t.csv", "x,y\n" + rows), **options).column("x")


@pytest.mark.parametrize(
    "cells",
    [
        ("None", "Mild", "Severe"),
        ("01", "1", "A1"),
        ("AA", "Aa", "aa"),
        ("01", "1", "02"),
        ("Ca", "K", "Na"),
    ],
)
def test_labels_that_must_stay_apart(write, cells):
    assert column_of(write, *cells).states == cells


def test_one_number_spelled_twice_is_one_state(write):
    assert column_of(write, "10", "1", "1.0", "2").states == ("1", "2", "10")


def test_missing_values_and_changing_their_list(write):
    assert column_of(write, "a", "b", "", "?", "NA", "n/a", "NaN").missing == 15
    assert column_of(write, "a", "NA", "-", missing="-").states == ("a", "NA")


def test_useless_columns_are_left_out_with_a_reason(write):
    rows = [["id", "same", "empty", *ROWS[0]]] + [
        [str(i), "x", "", *row] for i, row in enumerate(ROWS[1:])
    ]
    learned = pgm.learn_structure(pgm.read_table(write("t.csv", text(rows=rows))))
    assert (
        learned.model.nodes
        == pgm.learn_structure(pgm.read_table(write("u.csv", text()))).model.nodes
    )
    assert learned.notes[:3] == (
        "Left out id, which numbers the rows.",
        'Left out same, which has only one value, "x".',
        "Left out empty, which is empty.",
    )


def test_repeated_column_names_are_numbered(write):
    table = pgm.read_table(write("t.csv", text().replace("colour", "size")))
    assert [column.name for column in table.columns] == ["size", "size_2", "weight"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            text() + "small,red,1,extra\n",
            "line 26: this row has 4 cells but the table has 3 columns",
        ),
        (text().replace("red", '"red', 1), "line 2: a quotation mark"),
        (
            'a,b\n"1,250",x\n"2,500",y\n',
            '"1,250" could have a decimal comma or a thousands separator',
        ),
        ("", "there is no table"),
        ("a,b\n", "no rows under the header"),
        (b"PK\x03\x04\x00\x00\x00a", "not a text table"),
    ],
)
def test_what_cannot_be_read_names_its_cause(write, content, message):
    with pytest.raises(pgm.FileError, match=message):
        pgm.read_table(write("t.csv", content))


def test_exports_stay_text_and_read_back(tmp_path):
    states = [
        "=1+1",
        "@x",
        "-2+3",
        "+a",
        "-5",
        "NA",
        "?",
        "'=a",
        "'b",
        "a,b",
        'say "hi"',
        "低",
        "+",
    ]
    model = pgm.edits.add_variable(
        pgm.edits.add_variable(pgm.BayesianNetwork(), "=name", states), "b"
    )
    table = pgm.sample(model, 400)
    pgm.write_table(table, tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text(encoding="utf-8").splitlines()
    assert {line.split(",")[0] for line in lines if line[0] in "=+-@"} == {"-5", "+"}
    written, read = table.column("=name"), pgm.read_table(tmp_path / "t.csv").column("=name")
    assert [read.cell(row) for row in range(400)] == [written.cell(row) for row in range(400)]


def test_quantile_bins_are_distinct_and_never_empty():
    numbers = np.concatenate([np.zeros(80), np.arange(1.0, 21)])
    cuts = quantile_cuts(numbers, 4)
    assert cuts == sorted(set(cuts)) and 1 <= len(cuts) < 3
    assert np.bincount(bin_codes(numbers, (-np.inf, *cuts, np.inf))).min() > 0
    assert quantile_cuts(np.arange(100.0), 4) == [25, 50, 75]
