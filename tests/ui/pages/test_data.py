"""The tab of an open table."""

from tests.support.networks import sample_model
from tests.support.qt import fill_in


def test_the_preview_follows_the_options_and_resolves_an_ambiguous_file(studio, write):
    studio.open(write("t.csv", 'a,b\n"1,250",x\n"2,500",-\n"3,125",y\n'))
    page = studio.window.page
    assert "decimal comma or a thousands separator" in studio.message
    assert not page.learn.isEnabled()
    fill_in(page.form, decimal="comma")
    studio.settle()
    assert page.opened.table.column("a").numbers.tolist() == [1.25, 2.5, 3.125]
    assert page.learn.isEnabled()
    page.form.inputs["missing"].setFocus()
    studio.keys("Ctrl+A")
    studio.type("-\n")
    studio.settle()
    assert page.columns.list.cells.index(1, 2).data() == "1"


def test_no_label_is_clipped(studio, tmp_path):
    studio.open_sample_of(sample_model("alarm"), tmp_path)
    view = studio.window.page.view
    for position, column in enumerate(view.cells.table.columns):
        widest = max(map(view.fontMetrics().horizontalAdvance, column.states))
        assert view.columnWidth(position) > widest


def test_the_encoding_is_shown_and_can_be_set(studio, write):
    studio.open(write("t.csv", ("town,x\n" + "Genève,a\nZürich,b\n" * 3).encode("cp1252")))
    page = studio.window.page
    assert "cp1252 (Western European)" in studio.message
    page.side.setCurrentIndex(1)
    page.form.inputs["encoding"].setFocus()
    studio.type("cp1250\n")
    studio.settle()
    assert page.opened.table.column("town").states == ("Genčve", "Zürich")
