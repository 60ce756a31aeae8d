"""``query``."""

from argparse import Namespace
from collections.abc import Callable

from pgmstudio.cli import arguments
from pgmstudio.cli.findings import parse_findings
from pgmstudio.cli.terminal import progress, tell
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.model.evidence import Evidence
from pgmstudio.engine.model.network import BayesianNetwork
from pgmstudio.methods.answers import describe_answer
from pgmstudio.methods.results import Result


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
    model = arguments.load_model(parsed.model)
    evidence = _evidence(model, parsed)
    with progress() as monitor:
        answer = CompiledModel(model).query(evidence, parsed.target or None, monitor=monitor)
    if parsed.target or not answer.posteriors:
        for name, reason in answer.unanswered.items():
            raise StudioError(f"{name} has no answer: {reason}")
    return describe_answer(answer)
