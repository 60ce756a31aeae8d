import gzip

import numpy as np
import polars as pl
import pytest
import xlsxwriter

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
    "total row": text() + "Total,,357\n",
    "units row": text(rows=[ROWS[0], ["", "name", "kg"], *ROWS[1:]]),
    "code fence": f"```csv\n{text()}```\n",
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
        (b"PK\x03\x04\x00\x00\x00a", "no Excel workbook"),
        (b"PAR1 nonsense PAR1", "Parquet file is damaged"),
        (b"a,b\n\x00,1\n2,3\n", "not a text table"),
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


def workbook(path, *sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, cells in sheets:
            sheet = book.add_worksheet(name)
            for (row, column), value in cells.items():
                sheet.write(row, column, value)
    return path


def test_excel_and_parquet_equal_the_text_file(write, tmp_path):
    clean = content(pgm.read_table(write("clean.csv", text())))
    typed = [ROWS[0], *([*row[:2], float(row[2])] for row in ROWS[1:])]
    cells = {(r + 2, c + 1): cell for r, row in enumerate(typed) for c, cell in enumerate(row)}
    path = workbook(
        tmp_path / "t.xlsx",
        ("Cover", {}),
        ("Data", {(0, 1): "Fruit survey", **cells}),
        ("More", {(0, 0): "x"}),
    )
    assert (
        content(pgm.read_table(path)) == clean
        and 'Read the sheet "Data"' in pgm.read_table(path).notes[0]
    )
    with pytest.raises(pgm.StudioError, match='Did you mean "Data"'):
        pgm.read_table(path, sheet="data")
    pl.DataFrame(typed[1:], schema=ROWS[0], orient="row").write_parquet(tmp_path / "t.parquet")
    assert content(pgm.read_table(tmp_path / "t.parquet")) == clean


def test_a_workbook_keeps_tiny_numbers_and_leading_zeros(tmp_path):
    columns = [["p", 1.5e-12, 0.1234567890123, 7], ["code", "01", "1", "A1"]]
    table = pgm.read_table(
        workbook(
            tmp_path / "t.xlsx",
            ("S", {(r, c): v for c, own in enumerate(columns) for r, v in enumerate(own)}),
        )
    )
    assert table.column("p").numbers.tolist() == columns[0][1:] and table.column("code").states == (
        "01",
        "1",
        "A1",
    )


def test_sizes_past_the_limits_are_refused(tmp_path, write):
    with pytest.raises(pgm.FileError, match="cells; the limit is 500,000,000"):
        pgm.read_table(workbook(tmp_path / "t.xlsx", ("S", {(0, 0): 1, (1_000_000, 16_000): 2})))
    with pytest.raises(pgm.FileError, match="60,000 columns; the limit is 50,000"):
        pgm.read_table(write("t.csv", ",".join(["a"] * 60_000) + "\n"))


def test_variables_in_rows(write):
    turned = [[name, *cells] for name, *cells in zip(*ROWS, strict=True)]
    table = pgm.read_table(
        write("t.csv", text(rows=[["gene", *(f"s{i}" for i in range(24))], *turned])),
        variables_in="rows",
    )
    assert content(table)[1:] == content(pgm.read_table(write("clean.csv", text())))
    assert table.columns[0].kind == "identifier"


def test_merged_labels_are_reported_and_can_be_kept_apart(write):
    path = write("t.csv", text().replace("red", "RED", 1))
    assert pgm.read_table(path).notes == ('In colour, read "RED" as "red".',)
    assert len(pgm.read_table(path, letter_case="keep").column("colour").states) == 4


def test_dates_in_any_spelling_are_times(write):
    for spell in (
        "2024-03-{:02}",
        "{}/3/2024",
        "{} March 2024",
        "Mar {}, 2024",
        "{:02}.03.24 10:30",
    ):
        assert column_of(write, *(f'"{spell.format(day)}"' for day in (1, 2, 13))).kind == "time"


@pytest.mark.parametrize(
    ("path", "shape", "column", "kind", "missing"),
    [
        ("titanic/train.csv", (891, 12), "Age", "numeric", 177),
        ("adult/adult.data.gz", (32561, 15), "column2", "categorical", 1836),
        ("adult/adult.test.gz", (16281, 15), "column1", "numeric", 0),
        ("house_votes/house-votes-84.data", (435, 17), "column17", "categorical", 104),
        ("google_trends/GTdata.csv", (619, 87), "Week", "time", 0),
    ],
)
def test_untidy_public_tables_as_found(corpus, path, shape, column, kind, missing):
    table = pgm.read_table(corpus / "data" / path)
    assert (table.rows, len(table.columns)) == shape
    assert (table.column(column).kind, table.column(column).missing) == (kind, missing)
