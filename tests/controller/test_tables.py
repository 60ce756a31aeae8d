import json
from functools import partial

import pytest

from pgmstudio.controller import tables
from pgmstudio.controller.copy_as_command import repeat_method
from pgmstudio.controller.preferences import Preferences
from pgmstudio.methods.catalogue import METHODS
from tests.support.qt import fill_in

ROWS = "a;b\n1,250;x\n2,500;y\n3,125;y\n"


def remember(path, text):
    Preferences().set(tables._key(path), text)


@pytest.mark.parametrize(
    "stored",
    [
        '{"options": {"dec',
        "[1, 2]",
        "null",
        '{"options": 5, "columns": "b"}',
        '{"options": {"header": [], "missing": {}}, "columns": {"b": 5, "a": ["numeric", ["x"]]}}',
    ],
)
def test_damaged_memories_of_a_table_are_passed_over(studio, write, stored):
    path = write("t.csv", "a,b\n1.5,x\n2.5,y\n")
    remember(path, stored)
    studio.open(path)
    assert studio.window.page.item.table.column("a").numbers.tolist() == [1.5, 2.5]


def test_what_is_still_valid_is_kept_beside_what_is_not(studio, write):
    path = write("t.csv", ROWS)
    options = {"decimal": "comma", "header": "perhaps", "colour": "red"}
    columns = {"a": ["imaginary", []], "b": ["ignored", []], "gone": ["numeric", [1]]}
    remember(path, json.dumps({"options": options, "columns": columns}))
    studio.open(path)
    item = studio.window.page.item
    assert item.options.changed == {"decimal": "comma"}
    assert item.table.column("b").kind == "ignored"


def test_a_table_that_a_job_cannot_read_opens_with_its_options(studio, write):
    path = write("t.csv", ROWS)
    delivered = []
    read = partial(tables.table_at, path)
    studio.window.workspace.jobs.submit("Reading", read, delivered.append)
    studio.settle()
    assert "try again" in studio.message
    assert studio.window.page.form.isVisible()
    fill_in(studio.window.page.form, decimal="comma")
    studio.settle()
    studio.window.workspace.jobs.submit("Reading", read, delivered.append)
    studio.settle()
    assert delivered[0].column("a").numbers.tolist() == [1.25, 2.5, 3.125]


def test_a_linked_table_that_is_ambiguous_opens_with_its_options(studio, write):
    paths = [write("t.csv", ROWS), write("u.csv", "b,c\nx,p\ny,q\n")]
    studio.window.workspace.open_linked(paths)
    studio.settle()
    fill_in(studio.window.page.form, decimal="comma")
    studio.settle()
    studio.window.workspace.open_linked(paths)
    studio.settle()
    assert set(studio.window.editable.model.classes) == {"t", "u"}


def test_a_default_that_version_1_remembered_gives_way_to_the_present_one(studio, write):
    path = write("t.csv", "a,b\n1.5,x\nNULL,y\n2.5,y\n")
    missing = "?, NA, N/A, NaN, #N/A, #DIV/0!, #VALUE!, #REF!, #NUM!, #NAME?"
    remember(path, json.dumps({"options": {"missing": missing}, "columns": {"b": ["ignored", []]}}))
    studio.open(path)
    table = studio.window.page.item.table
    assert table.column("a").missing == 1
    assert table.column("b").kind == "ignored"


def test_a_wrong_encoding_is_mended_in_the_tab_and_then_remembered_and_copied(studio, write):
    path = write("t.csv", "płeć,ocena\nmężczyzna,zła\nkobieta,dobra\n".encode("cp1250"))
    studio.open(path)
    page = studio.window.page
    for encoding, rows in (("utf-8", 0), ("cp1250", 2)):
        page.form.inputs["encoding"].setText(encoding)
        page.form.inputs["encoding"].editingFinished.emit()
        studio.settle()
        assert page.item.table.rows == rows
        assert page.form.isVisible()
    page.item.change(page.item.table.with_role("ocena", "ordinal"))
    studio.keys("Ctrl+W")
    studio.open(path)
    method = METHODS["data"]
    command = repeat_method(method, method.options(), {"table": studio.window.page.item})
    assert command.words[3:] == ("--encoding", "cp1250", "--role", "ocena=ordinal")
