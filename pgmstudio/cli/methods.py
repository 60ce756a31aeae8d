"""Running a method of the catalogue as a command."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from pgmstudio.cli import evidence, files, outputs
from pgmstudio.cli.arguments import chosen_options, typed_arguments
from pgmstudio.cli.terminal import progress
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.guard import check_output
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.data.options import ImportOptions
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.network import BayesianNetwork, as_network, is_network
from pgmstudio.methods.matched_input import matched_input
from pgmstudio.methods.method import Method, OtherTable, call_by_name
from pgmstudio.methods.outputs import model_file
from pgmstudio.methods.results import Result


def run_method(method: Method, parsed: Namespace) -> Result:
    """Check the flags, read the inputs, run the method and write its files.

    Returns what is left to print.
    """
    if getattr(parsed, "start_from", None):
        parsed.start = [*(parsed.start or ()), *_starting_arcs(parsed)]
    options = chosen_options(parsed, method.options)
    typed = typed_arguments(parsed, method)
    if method.command_line.check:
        call_by_name(method.command_line.check, [], typed)
    outputs.check_outputs(method, parsed)
    with progress() as monitor:
        inputs = _read_inputs(method, parsed, monitor)
    outputs.check_capacity(method, parsed, inputs, options)
    # An argument may be read from the terminal, so no spinner runs meanwhile.
    inputs |= _parse_arguments(method, typed, inputs)
    # A summary may take work that the blocks do not, so a method can ask whether it is wanted.
    inputs["as_json"] = parsed.json
    with progress() as monitor:
        result = method.call(inputs, options, monitor)
    return outputs.write_outputs(method, parsed, result)


def _starting_arcs(parsed: Namespace) -> list[tuple[str, str]]:
    path = parsed.start_from
    network = as_network(files.load_model(path, parsed), "This command")
    if network.potentials:
        raise StudioError(f"A search starts from arcs, and {path.name} has undirected edges.")
    if network.kind != BayesianNetwork.kind and parsed.output:
        # What is learned is a new version only of a Bayesian network.
        check_output(parsed.output, model_file(), [path])
    return network.arcs


def _read_inputs(method: Method, parsed: Namespace, monitor: Monitor) -> dict[str, Any]:
    inputs: dict[str, Any] = {"read": partial(files.read_other_table, parsed)}
    if getattr(parsed, "read_options", None):
        paths: list[Path] = []
        for other in method.others:
            if given := getattr(parsed, other.name):
                paths += given if other.many else [given]
        files.check_read_options(parsed, paths)
    if "model" in method.needs:
        inputs["model"] = _read_model(method, parsed)
    if method.main_table and parsed.table:
        inputs[method.main_table] = files.load_table(parsed, monitor)
        inputs["find_encoding"] = partial(files.table_encoding, parsed)
    for other in method.others:
        if not other.is_main and getattr(parsed, other.name):
            inputs[other.name] = _read_other(method, other, parsed, monitor)
    if (name := matched_input(method)) in inputs:
        inputs[name] = files.match_table(inputs[name], parsed)
    return inputs


def _read_model(method: Method, parsed: Namespace) -> Model:
    """Return the command's model, with the findings of its flags entered."""
    model = files.load_model(parsed.model, parsed)
    if method.command_line.to_network and not is_network(model):
        model = method.command_line.to_network(model)
    if method.command_line.redirects:
        model = as_network(model, "This command")
    if method.evidence and is_network(model):
        return evidence.with_findings(model, parsed)
    return model


def _read_other(method: Method, other: OtherTable, parsed: Namespace, monitor: Monitor) -> Any:
    given = getattr(parsed, other.name)
    if other.is_model:
        model = files.load_model(given, parsed)
        return as_network(model, "This command") if method.command_line.redirects else model
    if other.many:
        return given
    return files.read_other_table(parsed, given, ImportOptions(), monitor)


def _parse_arguments(
    method: Method, typed: dict[str, Any], inputs: dict[str, Any]
) -> dict[str, Any]:
    values = dict(typed)
    for argument in method.arguments:
        if argument.parse:
            text = typed[argument.name]
            values[argument.name] = call_by_name(argument.parse, [text], inputs | typed)
    return values
