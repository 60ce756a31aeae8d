"""No command or function destroys its input, or writes one format under another's name."""

import gzip
import os
import shutil
from pathlib import Path

import pytest

import pgmstudio as pgm
from pgmstudio.methods.catalogue import METHODS
from pgmstudio.methods.method import Method

WRITERS = [name for name, method in METHODS.items() if method.output]
UPDATERS = {"refit", "fit", "learn-relational", "edges", "define", "interpolate"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(pgm.SAMPLES / "burglary.json", "m.json")
    shutil.copy(pgm.SAMPLES / "machine.json", "dynamic.json")
    pgm.write_table(pgm.sample(pgm.load("m.json"), 200, blanks=0.1), "t.csv")
    Path("e").write_text("1 0 0\n")


@pytest.fixture
def refusal(command, monkeypatch):
    """Return the message of a command that must refuse before its work, and change no file."""

    def contents():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    def run(*arguments):
        before = contents()
        with monkeypatch.context() as patch:
            patch.setattr(Method, "call", lambda *_: pytest.fail("the work was started"))
            message = command.error(*arguments)
        assert contents() == before
        return message

    return run


def with_inputs(name):
    """Return a command line in which every input is a file of its own, and those files."""
    method = METHODS[name]
    files = {need: f"{need}.json" if need == "model" else f"{need}.csv" for need in method.needs}
    arguments = [name, *files.values()]
    for other in method.others:
        files[other.name] = f"{other.name}.csv"
        arguments += (
            [files[other.name]] if other.required else [f"--{other.name}", files[other.name]]
        )
    for file in files.values():
        Path(file).write_text("precious")
    return arguments, files


@pytest.mark.parametrize("name", WRITERS)
def test_no_command_writes_over_an_input(refusal, name):
    arguments, files = with_inputs(name)
    if name in UPDATERS:
        del files["model"]
    for file in files.values():
        assert "would destroy the input" in refusal(*arguments, "-o", file)


@pytest.mark.parametrize("name", WRITERS)
def test_no_command_writes_under_another_formats_name(refusal, name):
    arguments, _ = with_inputs(name)
    method = METHODS[name]
    wrong = ["out.html", "out.xls", "out.png", "out.oobn"]
    if method.output == "table":
        wrong += ["m.json", "new.json.gz", "new.BIF"]
    elif ".csv" not in method.writes:
        wrong += ["t.csv", "new.xlsx", "new"]
    for output in wrong:
        assert "name ends in" in refusal(*arguments, "-o", output)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("query m.json --evidence-file e -o e", "destroy the input"),
        ("report m.json --evidence-file e -o e", "destroy the input"),
        ("query m.json --write-evidence m.json", "destroy the input"),
        ("query m.json --write-evidence t.csv", "name ends in .evid"),
        ("query m.json -o out --write-evidence ./out", "Two outputs"),
        ("query m.json -o out.json", "use --json"),
        ("report m.json -o out.json", "name ends in .html"),
        ("report m.json -o no/out.html", "no such folder"),
        ("cluster t.csv -o g.json --memberships g.json", "Two outputs"),
        ("cluster t.csv --memberships m.json", "name ends in .csv"),
        ("learn t.csv --start-from dynamic.json -o dynamic.json", "destroy the input"),
        ("sample m.json -o ..", "it is a folder"),
        ("sample m.json -n 2000000 -o big.xlsx", "1,048,575 rows"),
        ("fit dynamic.json t.csv -o d.bif", "Only a JSON or XDSL file"),
        (f"sample m.json -o {'x' * 300}.csv", "cannot be written"),
    ],
)
def test_refusals_come_before_the_work(refusal, arguments, message):
    assert message in refusal(*arguments.split())


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links")
def test_an_input_is_known_under_any_name(refusal):
    Path("soft.json").symlink_to("m.json")
    Path("hard.json").hardlink_to("m.json")
    Path("here").symlink_to(".")
    for output in ("soft.json", "hard.json", "here/m.json", Path("m.json").resolve()):
        assert "destroy the input" in refusal("moralise", "m.json", "-o", output)
    Path("m.json.gz").write_bytes(gzip.compress(Path("m.json").read_bytes()))
    assert "destroy the input" in refusal("moralise", "m.json.gz", "-o", "./m.json.gz")
    for link in ("link.csv", "link"):
        Path(link).symlink_to("dynamic.json")
        assert "is a link to dynamic.json" in refusal("sample", "m.json", "-o", link)
    Path("loop.csv").symlink_to("loop.csv")
    assert "cannot be written" in refusal("sample", "m.json", "-o", "loop.csv")


def test_another_programs_json_is_kept(refusal, command):
    for text in ('{"name": "app"}', "[1, 2]", '{"format": {"a": 1}}'):
        Path("package.json").write_text(text)
        assert "no PGM Studio model" in refusal("learn", "t.csv", "-o", "package.json")
    Path("damaged.json").write_text(Path("m.json").read_text()[:200])
    command("convert", "m.json", "damaged.json")
    assert pgm.load("damaged.json") == pgm.load("m.json")


def test_a_new_version_replaces_its_input(command):
    before = pgm.load("m.json")
    command("fit", "m.json", "t.csv", "-o", "m.json")
    assert pgm.load("m.json") != before and pgm.load("m.json").arcs == before.arcs
    command("convert", "m.json", "m.json")
    command("query", "m.json", "--evidence-file", "e", "-e", "Calls=no", "--write-evidence", "e")
    assert pgm.read_evidence("e", before).keys() == {"Burglary", "Calls"}
    command("moralise", "m.json", "-o", "m.json.gz")
    command("query", "m.json", "-o", os.devnull, "--write-evidence", os.devnull)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_commands_write_workbooks_and_parquet(command, suffix):
    signature = {".xlsx": b"PK", ".parquet": b"PAR1"}[suffix]
    output = Path(f"out{suffix}")
    for arguments, flag in (
        ("sample m.json -n 50", "-o"),
        ("impute m.json t.csv", "-o"),
        ("query m.json", "-o"),
        ("cluster t.csv --clusters 2", "--memberships"),
        (f"network {pgm.SAMPLES / 'recording.csv'} --method glasso", "-o"),
    ):
        command(*arguments.split(), flag, output)
        command(*arguments.split(), flag, "out.csv")
        assert output.read_bytes().startswith(signature)
        typed = command.json("data", output)
        text = command.json("data", "out.csv")
        assert (typed["rows"], typed["columns"]) == (text["rows"], text["columns"])


def test_python_keeps_its_inputs_too():
    dynamic = pgm.load("dynamic.json")
    model = pgm.load("m.json")
    with pytest.raises(pgm.StudioError, match="destroy the input"):
        pgm.save(pgm.unroll(dynamic, steps=2), "dynamic.json")
    fitted = pgm.fit(model, pgm.read_table("t.csv"))
    with pytest.raises(pgm.StudioError, match="destroy the input"):
        pgm.save(pgm.moralise(fitted).model, "./m.json")
    pgm.save(fitted, "m.json")
    assert pgm.load("m.json") == fitted and pgm.load("dynamic.json") == dynamic
    for write in (
        lambda: pgm.save(model, "t.csv"),
        lambda: pgm.write_evidence({"Calls": "yes"}, "m.json", model),
        lambda: pgm.analysis.report(model, "m.json"),
    ):
        with pytest.raises(pgm.FileError, match="name ends in"):
            write()


@pytest.mark.parametrize(
    "raw",
    [b'// settings\n{"a": 1}', b'{"a": 1}\n{"a": 2}\n', '{"a": 1}'.encode("utf-16")],
)
def test_json_in_a_looser_form_is_kept_too(refusal, raw):
    Path("other.json").write_bytes(raw)
    assert "no PGM Studio model" in refusal("learn", "t.csv", "-o", "other.json")


def test_python_remembers_an_input_through_edits():
    dynamic = pgm.edits.add_variable(pgm.load("dynamic.json"), "Extra", ["a", "b"])
    unrolled = pgm.edits.add_variable(pgm.unroll(dynamic, steps=2), "More", ["a", "b"])
    with pytest.raises(pgm.StudioError, match="destroy the input"):
        pgm.save(unrolled, "dynamic.json")
    pgm.save(dynamic, "dynamic.json")
    assert pgm.load("dynamic.json") == dynamic


def test_python_puts_no_result_over_a_table():
    model = pgm.load("m.json")
    table = pgm.read_table("t.csv").with_role("Calls", "categorical")
    before = Path("t.csv").read_bytes()
    ranked = pgm.rank_by_surprise(model, table)
    for made in (pgm.impute(model, table), ranked, ranked.with_role("row", "ignored")):
        with pytest.raises(pgm.StudioError, match="destroy the input"):
            pgm.write_table(made, "t.csv")
    assert Path("t.csv").read_bytes() == before
    shutil.copy(pgm.SAMPLES / "recording.csv", "signals.csv")
    with pytest.raises(pgm.StudioError, match="destroy the input"):
        pgm.save(pgm.network(pgm.read_table("signals.csv"), method="glasso"), "signals.csv")


def test_a_table_replaces_its_own_file_only_if_it_holds_all_of_it():
    rows = "a,b\n" + "x,1\ny,2\n" * 5
    Path("plain.csv").write_text(rows)
    pgm.write_table(pgm.read_table("plain.csv").with_role("b", "numeric"), "plain.csv")
    assert Path("plain.csv").read_text() == rows
    Path("titled.csv").write_text(f"Survey of 2020\n{rows}")
    Path("genes.txt").write_text(">one\nACGT\n>two\nGGCA\n")
    for name in ("titled.csv", "genes.txt"):
        with pytest.raises(pgm.StudioError, match="destroy the input"):
            pgm.write_table(pgm.read_table(name), name)
