"""A model under its entered findings, as one HTML file."""

from pathlib import Path

from pgmstudio import __version__
from pgmstudio.engine.analysis.decision_analysis import decide
from pgmstudio.engine.analysis.diagnosis import diagnose
from pgmstudio.engine.core.files import write_atomically
from pgmstudio.engine.core.guard import check_output
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.formats.html_report import html_report
from pgmstudio.engine.inference.answer import Answer
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.inference.options import QueryOptions
from pgmstudio.engine.layout.overlaps import without_overlaps
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.answer_formatting import describe_answer, finding_texts
from pgmstudio.methods.decisions import describe_advice
from pgmstudio.methods.diagnosis import describe_diagnosis
from pgmstudio.methods.method import Argument, CommandLine, Method, PythonFunction
from pgmstudio.methods.outputs import REPORT_FILE
from pgmstudio.methods.results import NoteBlock, Result, TableBlock
from pgmstudio.methods.summaries import kind_title, lacks_tables, model_size


def write_report(model: Network, path: Path, options: QueryOptions, monitor: Monitor) -> None:
    """Write the picture and the posteriors, with the decisions and diagnosis if there are any.

    A bare graph has neither posteriors nor tables, so its arcs are listed.
    """
    check_output(path, REPORT_FILE)
    notes = [f"{kind_title(model)}: {model_size(model)}."]
    if lacks_tables(model):
        answer = None
        tables = [TableBlock("Arcs", ["From", "To"], model.arcs)]
    else:
        answer = CompiledModel(model).query(model.evidence, monitor=monitor, **options.values)
        findings = finding_texts(model.evidence) or ["none"]
        tables = [TableBlock("Evidence", ["Finding"], [[finding] for finding in findings])]
        for result in _analyse(model, answer, monitor):
            tables += result.of_kind(TableBlock)
            notes += [note.text for note in result.of_kind(NoteBlock)]
    notes.append(f"Written by PGM Studio {__version__}.")
    # The query and the decision analysis both give a table of the options.
    distinct_tables = {table.title: table for table in tables}.values()
    sections = [(_heading(table), table.header, table.rows) for table in distinct_tables]
    page = html_report(without_overlaps(model, monitor), answer, notes, sections, monitor)
    write_atomically(path, [page])


def _analyse(model: Network, answer: Answer, monitor: Monitor) -> list[Result]:
    """Return the described answer, and each further analysis that suits the model."""
    results = [describe_answer(model, answer)]
    has_utility = any(node.kind == "utility" for node in model.nodes.values())
    if answer.option_values and has_utility:
        results.append(describe_advice(model, decide(model, model.evidence, monitor)))
    has_fault = any(variable.role and variable.role.kind == "fault" for variable in model.variables)
    if has_fault and not answer.unanswered:
        results.append(describe_diagnosis(diagnose(model, model.evidence, monitor)))
    return results


def _heading(table: TableBlock) -> str:
    title = table.title or "Posteriors"
    return f"{title} – {table.caveat}" if table.caveat else title


def _report(model: Network, options: QueryOptions, monitor: Monitor, path: Path) -> None:
    write_report(model, path, options, monitor)


def _describe_report(_: None, path: Path) -> Result:
    return Result([NoteBlock(f"Saved {path}.")], {"output": str(path)})


REPORT = Method(
    command="report",
    title="Report",
    verb="Export",
    summary="Write one HTML file with the picture, findings, posteriors and tables.",
    needs=("model",),
    arguments=(
        Argument(
            "path",
            ("-o", "--output"),
            "HTML",
            "",
            python_help="the file to write",
            kind=Path,
            required=True,
            writes=REPORT_FILE,
        ),
    ),
    options=QueryOptions,
    compute=_report,
    describe=_describe_report,
    evidence=True,
    command_line=CommandLine(redirects=True),
    menu=None,
    python=PythonFunction("analysis.report", positional=("model", "path", "evidence", "monitor")),
)
