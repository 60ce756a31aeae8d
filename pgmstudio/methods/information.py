"""Information and distances, under a model's entered findings."""

import math
from dataclasses import asdict, astuple, replace
from operator import itemgetter
from typing import Annotated, Any

import numpy as np

from pgmstudio.engine.analysis import information as measures
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.options import Options, option
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.network import Network, as_network
from pgmstudio.methods.answer_formatting import unanswered_warnings, with_evidence_note
from pgmstudio.methods.method import MenuEntry, Method, OtherTable, PythonFunction
from pgmstudio.methods.name_parsing import parse_variables
from pgmstudio.methods.results import Block, NoteBlock, Result, TableBlock, approximate

#: The bits that each link carries, and whether they are exact.
Strengths = tuple[dict[tuple[str, str], float], bool]

_LIST = "One variable, or several joined by commas."


def _variables(title: str, text: str) -> Any:
    return option(title, text, main=True, names="model", optional=True)


class InformationOptions(Options, frozen=True, kw_only=True):
    """The variables of I(of; about | given)."""

    of: Annotated[str, _variables("Of", f"{_LIST} Without it, each is listed.")] = ""
    about: Annotated[str, _variables("About", f"{_LIST} Without it, each other is listed.")] = ""
    given: Annotated[str, _variables("Given", "Averaged over, besides the findings.")] = ""


def _information(model: Network, options: InformationOptions, monitor: Monitor) -> Result:
    x = parse_variables(model, options.of)
    y = parse_variables(model, options.about)
    given = parse_variables(model, options.given)
    if x or y or given:
        result = _mutual_information(model, x, y, given, monitor)
    else:
        result = _entropies_and_moments(model, monitor)
    return with_evidence_note(model, result)


def _entropies_and_moments(model: Network, monitor: Monitor) -> Result:
    """Return each variable's entropy, expectation and variance, as far as it has them."""
    answer = CompiledModel(model).query(model.evidence, monitor=monitor)
    rows = []
    by_variable = {}
    for variable in model.variables:
        posterior = answer.posteriors.get(variable.name)
        entropy = measures.entropy(np.array(list(posterior.values()))) if posterior else None
        mean, variance = measures.moments(variable, answer) or (None, None)
        rows.append((variable.name, entropy, mean, variance))
        by_variable[variable.name] = {"entropy": entropy, "expectation": mean, "variance": variance}
    header = ("Variable", "Entropy (bits)", "Expectation", "Variance")
    table = TableBlock("Variables", header, rows, caveat=approximate(answer.exact), bars=[1])
    summary = {"variables": by_variable, "exact": answer.exact}
    return Result([table, *unanswered_warnings(answer)], summary)


def _mutual_information(
    model: Network, x: list[str], y: list[str], given: list[str], monitor: Monitor
) -> Result:
    """Return H(x | given) and I(x; y | given). Without ``y``, each other variable takes a turn."""
    compiled = CompiledModel(model)
    groups = [y] if y else [[name] for name in _other_unobserved(model, {*x, *given})]
    by_group = {}
    # If no other variable is left, the empty group still gives the entropy.
    for done, group in enumerate(groups or [[]]):
        monitor.progress(done / max(len(groups), 1), "Measuring information")
        label = ", ".join(group)
        by_group[label] = measures.information(compiled, x, group, given, model.evidence, monitor)
    first = next(iter(by_group.values()))
    exact = all(information.exact for information in by_group.values())

    subject = ", ".join(x)
    if given:
        subject += f" | {', '.join(given)}"
    header = ("About", "Mutual information (bits)", "Entropy left (bits)")
    rows = [
        (label, information.mutual_information, information.conditional_entropy)
        for label, information in by_group.items()
    ]
    rows.sort(key=itemgetter(1), reverse=True)
    blocks: list[Block] = [
        NoteBlock(f"H({subject}) = {first.entropy:.6g} bits"),
        TableBlock("Information", header, rows, caveat=approximate(exact), bars=[1]),
    ]
    if y:
        summary = asdict(first)
    else:
        about = {label: asdict(information) for label, information in by_group.items()}
        summary = {"entropy": first.entropy, "about": about}
    return Result(blocks, summary | {"exact": exact})


def _other_unobserved(model: Network, excluded: set[str]) -> list[str]:
    """Return the discrete variables that are not excluded, and not observed in one state."""
    observed = {name for name, finding in model.evidence.items() if isinstance(finding, str)}
    skipped = excluded | observed
    return [
        variable.name
        for variable in model.variables
        if variable.states and variable.name not in skipped
    ]


def _strengths(model: Network, options: Options, monitor: Monitor) -> Strengths:
    return measures.link_strengths(model, monitor)


def _describe_strengths(strengths: Strengths) -> Result:
    bits_by_link, exact = strengths
    rows = [(source, target, bits) for (source, target), bits in bits_by_link.items()]
    rows.sort(key=itemgetter(2), reverse=True)
    text = (
        "The information between an arc's ends, given the child's other parents, without evidence."
    )
    header = ("From", "To", "Bits")
    table = TableBlock("Strengths", header, rows, caveat=approximate(exact), bars=[2])
    return Result([NoteBlock(text), table], {"strengths": rows, "exact": exact})


class DistanceOptions(Options, frozen=True, kw_only=True):
    """The variables to compare, and the findings of the second distribution."""

    over: Annotated[str, _variables("Over", f"{_LIST} By default all unobserved ones.")] = ""
    versus: Annotated[
        str,
        option(
            "Against the case",
            "A saved case. By default no findings; with another model, the same findings.",
            main=True,
            names="cases",
            optional=True,
        ),
    ] = ""


def _distance(
    model: Network, other: Model | None, options: DistanceOptions, monitor: Monitor
) -> Result:
    reference, title = _choose_reference(model, other, options.versus)
    comparison = measures.compare(model, reference, parse_variables(model, options.over), monitor)
    return with_evidence_note(model, _describe_distances(comparison, title))


def _choose_reference(model: Network, other: Model | None, case: str) -> tuple[Network, str]:
    """Return the distribution Q that the model is measured against, and its name in a sentence."""
    if other is None:
        if not (model.evidence or case):
            raise StudioError("Enter a finding, or choose a case or another model to compare with.")
        reference = model if case else replace(model, evidence={})
        title = f"the case {case}" if case else "this model without findings"
    else:
        reference = as_network(other, "A distance")
        title = f"the other model in the case {case}" if case else "the other model"
    if case or other is not None:
        findings = model.with_table_values(model.case(case) if case else model.evidence)
        reference = edits.set_evidence(reference, reference.with_table_values(findings))
    return reference, title


def _describe_distances(comparison: measures.Comparison, reference_title: str) -> Result:
    marginals = sorted(comparison.marginals.items(), key=lambda item: -item[1].relative_entropy)
    listed = marginals
    if comparison.joint and len(marginals) > 1:
        listed = [("(all together)", comparison.joint), *marginals]
    header = ("Variable", "D(P ‖ Q) in bits", "L1", "L2", "Maximum")
    rows = [(name, *astuple(distances)) for name, distances in listed]
    blocks: list[Block] = [
        NoteBlock(f"P is this model with these findings, and Q is {reference_title}."),
        TableBlock("Distances", header, rows, caveat=approximate(comparison.exact)),
    ]
    infinite = [name for name, distances in listed if distances.relative_entropy == math.inf]
    if infinite:
        blocks.append(NoteBlock(f"Q rules out what P allows in {listing(infinite)}."))
    summary = {
        "joint": _distances_summary(comparison.joint) if comparison.joint else None,
        "marginals": {name: _distances_summary(distances) for name, distances in marginals},
        "exact": comparison.exact,
    }
    return Result(blocks, summary)


def _distances_summary(distances: measures.Distances) -> dict[str, Any]:
    # JSON has no number for infinity.
    return {key: "inf" if value == math.inf else value for key, value in asdict(distances).items()}


INFORMATION = Method(
    command="information",
    title="Information",
    verb="Show",
    summary=(
        "Entropy and mutual information in bits, and expectations and variances, "
        "given the findings."
    ),
    needs=("model",),
    options=InformationOptions,
    compute=_information,
    evidence=True,
    menu=MenuEntry("Analyse › Explain", "information", position=1),
    python=None,
)
STRENGTHS = Method(
    command="strengths",
    title="Arc strengths",
    verb="Show",
    summary="Rank the arcs and edges by the information that they carry.",
    needs=("model",),
    options=Options,
    compute=_strengths,
    describe=_describe_strengths,
    menu=MenuEntry("Analyse › Explain", "information", position=3),
    python=PythonFunction(
        "analysis.arc_strengths",
        "the bits of each link, and whether they are exact",
        positional=("model", "monitor"),
    ),
)
DISTANCE = Method(
    command="distance",
    title="Distances",
    verb="Show",
    summary=(
        "Relative entropy and the L1, L2 and maximum distances between two "
        "posteriors or two models."
    ),
    needs=("model",),
    options=DistanceOptions,
    compute=_distance,
    others=(OtherTable("other", "", is_model=True),),
    evidence=True,
    menu=MenuEntry("Analyse › Explain", "information", position=2),
    python=None,
)
