import pytest

import pgmstudio as pgm
from tests.support.networks import sample_model
from tests.support.qt import fill_in

ROWS = "size;kind;code\n" + "".join(f"{n},5;{'ab'[n % 2]};{n % 3}\n" for n in range(20))


@pytest.fixture
def table_file(studio, write):
    path = write("t.csv", ROWS)
    studio.open(path)
    return path


def message_after_check(studio):
    studio.window.workspace.watch.check()
    return studio.message


def reload(studio):
    studio.keys("F5")
    studio.settle()


def test_a_table_saved_by_renaming_is_reloaded_with_what_the_user_set(studio, table_file, write):
    page = studio.window.page
    item = page.item
    fill_in(page.form, decimal="comma")
    studio.settle()
    item.change(item.table.with_cuts("size", [3, 9]).matched("kind", "Kind", {"a": "first"}))
    assert "Another program" not in message_after_check(studio)

    write("t.csv~", ROWS + "50,5;a;1\n").replace(table_file)
    studio.wait_until(lambda: "Another program has changed t.csv" in studio.message)
    item.change(item.table.with_role("code", "ignored"))
    assert "Another program" in studio.message
    assert item.table.rows == 20

    reload(studio)
    assert message_after_check(studio).startswith("Reloaded t.csv.")
    assert item.table.column("size").numbers[-1] == 50.5
    assert item.table.column("size").cuts == (3, 9)
    assert item.table.column("code").kind == "ignored"
    assert item.table.column("kind").variable == "Kind"
    assert item.table.column("kind").meanings == {"a": "first"}
    assert item.options.decimal == "comma"


def test_a_table_that_vanishes_keeps_its_rows(studio, table_file, tmp_path):
    for _ in range(2):
        table_file.rename(tmp_path / "away.csv")
        assert "t.csv is no longer on the disk" in message_after_check(studio)
        (tmp_path / "away.csv").rename(table_file)
        assert "t.csv" not in message_after_check(studio)
    table_file.unlink()
    reload(studio)
    assert "cannot be read" in studio.message
    assert studio.window.page.item.table.rows == 20


def test_a_reload_that_fails_keeps_the_rows_and_offers_the_options(studio, write):
    studio.open(write("t.csv", "a;b\n1;x\n2;y\n"))
    page = studio.window.page
    write("t.csv", "a;b\n1,250;x\n2,500;y\n3,125;y\n")
    reload(studio)
    assert studio.message.startswith("Not reloaded.")
    assert page.item.table.rows == 2
    assert page.form.isVisible()
    fill_in(page.form, decimal="comma")
    studio.settle()
    assert page.item.table.column("a").numbers.tolist() == [1.25, 2.5, 3.125]
    assert "t.csv" not in message_after_check(studio)


def test_a_role_that_the_new_rows_do_not_allow_is_named(studio, table_file):
    item = studio.window.page.item
    item.change(item.table.with_role("code", "weight"))
    table_file.write_text(ROWS + "1,5;a;-1\n")
    reload(studio)
    assert "The role weight that you chose no longer applies" in studio.message


def test_a_model_that_is_gone_for_a_moment_is_only_said_to_have_changed(studio, burglary_file):
    studio.open(burglary_file)
    burglary_file.unlink()
    assert "no longer on the disk" in message_after_check(studio)
    pgm.save(sample_model("asia"), burglary_file)
    assert message_after_check(studio).splitlines() == [
        "Another program has changed mine.json. Reload it with F5, or keep your version."
    ]
