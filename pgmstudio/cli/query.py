"""``query``."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from pgmstudio.cli import arguments
from pgmstudio.cli.findings import parse_findings
from pgmstudio.cli.terminal import progress, tell
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.formats import is_model_file
from pgmstudio.engine.inference.options import QueryOptions
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.evidence import Evidence
from pgmstudio.engine.model.network import BayesianNetwork
from pgmstudio.methods import queries
from pgmstudio.methods.results import Result, TableBlock


def register(add: Callable[[str, str], arguments.Parser]) -> None:
    parser = add("query", "Compute posteriors and other answers, given evidence.")
    arguments.add_model(parser)

    def repeatable(*flags: str, metavar: str, text: str) -> None:
        parser.add_argument(*flags, action="append", default=[], metavar=metavar, help=text)

    repeatable(
        "-e",
        "--evidence",
        metavar="VAR=STATE",
        text="a finding; also VAR!=STATE, or a likelihood VAR~W1:W2:... in the states' order",
    )
    repeatable("--do", metavar="VAR=STATE", text="an intervention")
    repeatable("-t", "--target", metavar="VAR", text="answer for this variable only")
    saved = parser.add_mutually_exclusive_group()
    saved.add_argument("--case", metavar="NAME", help="start from a case saved in the model")
    saved.add_argument(
        "--entered", action="store_true", help="start from the findings entered when it was saved"
    )
    kind = parser.add_mutually_exclusive_group()
    for flags, text in (
        (["--joint"], "the targets' joint posterior"),
        (["--mpe", "--map"], "the most probable assignment of all variables, or of the targets"),
        (["--steps"], "the steps of variable elimination for the targets"),
        (["--tree"], "the junction tree's cliques and separators"),
    ):
        kind.add_argument(*flags, action="store_true", help=text)
    kind.add_argument("--compare", nargs="+", metavar="CASE", help="saved cases side by side")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="CSV", help="also write the table here"
    )
    parser.add_argument("--top", type=int, metavar="K", help="with --mpe: the K most probable")
    arguments.add_options(parser, QueryOptions, "method")
    parser.set_defaults(run=_query)


def _evidence(model: BayesianNetwork, parsed: Namespace) -> Evidence:
    typed = parse_findings(model, parsed.evidence, parsed.do)
    if parsed.case is not None:
        return {**model.case(parsed.case), **typed}
    if parsed.entered:
        return {**model.evidence, **typed}
    if model.evidence:
        tell("note", "The findings saved with the model are not used; --entered uses them.")
    return typed


def _query(parsed: Namespace) -> Result:
    if parsed.output and is_model_file(parsed.output):
        raise StudioError("-o writes a CSV table. For JSON, use --json and redirect the output.")
    if parsed.output:
        arguments.refuse_to_overwrite(parsed.output, parsed.model)
    result = _answer(parsed)
    if parsed.output:
        result.of_kind(TableBlock)[0].write(parsed.output)
    return result


def _answer(parsed: Namespace) -> Result:
    options = arguments.chosen(parsed, QueryOptions)
    if parsed.top is not None and not parsed.mpe:
        raise StudioError("--top goes with --mpe.")
    model = arguments.load_model(parsed.model)
    model = edits.set_evidence(model, _evidence(model, parsed))
    with progress() as monitor:
        if parsed.compare:
            cases = {name: {**model.case(name), **model.evidence} for name in parsed.compare}
            return queries.comparison(model, cases, parsed.target, options, monitor)
        if parsed.joint:
            return queries.joint(model, parsed.target, options, monitor)
        if parsed.steps:
            return queries.elimination_steps(model, parsed.target, monitor)
        if parsed.tree:
            return queries.junction_tree(model, monitor)
        if not parsed.mpe:
            return queries.posteriors(model, parsed.target, options, monitor)
        top = 1 if parsed.top is None else parsed.top
        explained = queries.explanations(model, parsed.target, top, options, monitor)
        if not parsed.json:
            return explained
        marginal = queries.posteriors(model, parsed.target, options, monitor).summary
        exact = marginal["exact"] and explained.summary["exact"]
        return Result(explained.blocks, {**marginal, **explained.summary, "exact": exact})
