"""Running each kind of query on a model under its findings.

The ``query`` command and the window's Analyse menu both call these functions. Each compiles the
model, runs inference, and returns the blocks to show.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from pgmstudio.engine.analysis.grid_image import picture
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.inference.answer import Answer, Density, Explanations, ImpossibleEvidenceError
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.inference.elimination_trace import Scope
from pgmstudio.engine.inference.options import QueryOptions
from pgmstudio.engine.model.evidence import Evidence
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.undecided import find_doubts
from pgmstudio.methods.answer_formatting import (
    caveat_text,
    describe_answer,
    describe_explanations,
    describe_joint,
    diagnostics_text,
    exactness_text,
    finding_texts,
    marginal_values,
    unanswered_warnings,
    with_evidence_note,
)
from pgmstudio.methods.number_figures import (
    USUAL_READING,
    Reading,
    curve_table,
    densities_of,
    exceedance_block,
    is_numeric,
)
from pgmstudio.methods.results import (
    Block,
    Cell,
    GalleryBlock,
    NoteBlock,
    Result,
    TableBlock,
    TreeBlock,
    difference,
)


def query_posteriors(
    model: Network,
    targets: Sequence[str],
    options: QueryOptions,
    monitor: Monitor,
    reading: Reading = USUAL_READING,
) -> Result:
    """Return the posteriors of the targets, or of all variables if there are no targets.

    A variable without an answer is an error if it was asked for, or if no variable has one.
    """
    answer = CompiledModel(model).query(
        model.evidence, targets or None, monitor=monitor, **options.values
    )
    if marginal_values(answer).keys() <= model.evidence.keys():
        find_doubts(model, model.evidence).refuse(model.nodes)
    if answer.unanswered and (targets or not marginal_values(answer)):
        name, reason = next(iter(answer.unanswered.items()))
        raise StudioError(f"{name} has no answer: {reason}")
    return describe_answer(model, answer, reading)


def query_joint(
    model: Network, targets: Sequence[str], options: QueryOptions, monitor: Monitor
) -> Result:
    """Return the joint posterior of the targets."""
    posterior = CompiledModel(model).joint(
        targets, model.evidence, monitor=monitor, **options.values
    )
    return with_evidence_note(model, describe_joint(posterior))


def query_explanations(
    model: Network, targets: Sequence[str], top: int, options: QueryOptions, monitor: Monitor
) -> Result:
    """Return the ``top`` most probable assignments of the targets, or of all variables."""
    most_probable = CompiledModel(model).explain(
        model.evidence, targets or None, top=top, monitor=monitor, **options.values
    )
    return with_evidence_note(model, describe_explanations(most_probable))


def query_elimination_steps(model: Network, targets: Sequence[str], monitor: Monitor) -> Result:
    """Return the steps that variable elimination takes to the posterior of the targets."""
    trace = CompiledModel(model).elimination(targets, model.evidence, monitor=monitor)
    header = ("Step", "Sum out", "Multiply", "Product over", "Entries", "Leaves", "Entries left")
    rows = [
        (
            number,
            step.variable,
            _product_text(step.inputs),
            ", ".join(step.product.variables),
            step.product.size,
            _factor_text(step.result),
            step.result.size,
        )
        for number, step in enumerate(trace.steps, 1)
    ]
    if trace.steps:
        largest = max(step.product.size for step in trace.steps)
        text = f"{counted(len(rows), 'step')}; the largest product has {largest:,} entries."
    else:
        text = "No variable needs to be summed out for this question."
    blocks: list[Block] = [TableBlock("Steps", header, rows), NoteBlock(text)]
    if trace.remaining:
        product = _product_text(trace.remaining)
        blocks.append(NoteBlock(f"The posterior of {listing(targets)} is {product}, normalised."))
    if trace.skipped:
        blocks.append(NoteBlock(f"Irrelevant to this question: {listing(trace.skipped)}."))
    return with_evidence_note(model, Result(blocks, asdict(trace)))


def _factor_text(factor: Scope) -> str:
    # A name such as P(A | B) already shows the variables.
    if factor.name.endswith(")"):
        return factor.name
    return f"{factor.name}({', '.join(factor.variables)})"


def _product_text(factors: Sequence[Scope]) -> str:
    return " × ".join(_factor_text(factor) for factor in factors)


def query_junction_tree(model: Network, monitor: Monitor) -> Result:
    """Return the junction tree's cliques and separators, as a tree and as a table."""
    cliques = CompiledModel(model).cliques(model.evidence, monitor=monitor)
    labels = [", ".join(clique.variables) for clique in cliques]
    separators = [", ".join(clique.separator) for clique in cliques]
    tree = TreeBlock("Tree", labels, [clique.parent for clique in cliques], separators)

    header = ("Clique", "Variables", "Entries", "Joined to", "Separator")
    rows = []
    for i, clique in enumerate(cliques):
        joined_to = None if clique.parent is None else clique.parent + 1
        rows.append((i + 1, labels[i], clique.size, joined_to, separators[i]))

    entries = sum(clique.size for clique in cliques)
    widest = max((len(clique.variables) for clique in cliques), default=0)
    text = (
        f"{counted(len(cliques), 'clique')} with {entries:,} entries "
        f"in all; the widest has {counted(widest, 'variable')}."
    )
    blocks: list[Block] = [tree, TableBlock("Cliques", header, rows), NoteBlock(text)]
    summary = {"cliques": [asdict(clique) for clique in cliques]}
    return with_evidence_note(model, Result(blocks, summary))


def query_cases(
    model: Network,
    cases: Mapping[str, Evidence],
    targets: Sequence[str],
    options: QueryOptions,
    monitor: Monitor,
    reading: Reading = USUAL_READING,
) -> Result:
    """Return the posteriors under several cases, each with its difference from the first's."""
    compiled = CompiledModel(model)
    answers = {}
    notes: list[Block] = []
    for title, evidence in cases.items():
        try:
            answer = compiled.query(evidence, targets or None, monitor=monitor, **options.values)
        except ImpossibleEvidenceError as error:
            raise StudioError(f"In the case {title}: {error}") from None
        answers[title] = answer
        findings = listing(finding_texts(evidence)) or "no findings"
        quality = exactness_text(answer)
        if "error" in answer.diagnostics:
            quality += f": {diagnostics_text(answer)}"
        notes.append(NoteBlock(f"{title}: {findings}. {quality}."))
        notes += unanswered_warnings(answer)
    summary = {
        "cases": {
            title: describe_answer(model, answer, reading).summary
            for title, answer in answers.items()
        }
    }
    densities = {title: densities_of(model, answer) for title, answer in answers.items()}
    table = _case_table(model, answers, densities, targets, reading)
    by_variable: dict[str, dict[str, Density]] = {}
    for title, case in densities.items():
        for name, density in case.items():
            if density.deviation:
                by_variable.setdefault(name, {})[title] = density
    names = list(by_variable)
    blocks: list[Block] = [table]
    if names:
        blocks.append(
            GalleryBlock(
                "Exceedance", names, lambda i: [exceedance_block(names[i], by_variable[names[i]])]
            )
        )
    if reading.curves:
        blocks += [
            curve_table(exceedance_block(name, by_variable[name]), table.caveat) for name in names
        ]
    return Result([*blocks, *notes], summary)


def _case_table(
    model: Network,
    answers: Mapping[str, Answer],
    densities: Mapping[str, Mapping[str, Density]],
    targets: Sequence[str],
    reading: Reading,
) -> TableBlock:
    first_title, *other_titles = answers
    header = ["Variable", "State", first_title]
    for title in other_titles:
        header += [title, f"{title} − {first_title}"]

    cases = []
    for title, answer in answers.items():
        values = dict(answer.posteriors)
        for name, density in densities[title].items():
            values[name] = reading.figures(model.nodes[name], density) | values.get(name, {})
        cases.append(values)
    first_case, *other_cases = cases
    rows: list[list[Cell]] = []
    amounts = set()
    for name in targets or model.nodes:
        labels = reading.labels(name) if is_numeric(model.nodes[name]) else []
        for state in dict.fromkeys([*model.variable(name).states, *labels]):
            if state in labels and not state.startswith("P("):
                amounts.add(len(rows))
            baseline = first_case.get(name, {}).get(state)
            row: list[Cell] = [name, state, baseline]
            for case in other_cases:
                value = case.get(name, {}).get(state)
                row += [value, difference(value, baseline)]
            rows.append(row)

    # An exact answer's caveat is empty, so any approximation's wins.
    caveat = max(caveat_text(answer) for answer in answers.values())
    differences = range(4, len(header), 2)
    return TableBlock("Cases", header, rows, differences, caveat, amounts=amounts)


def query_picture(model: Network, jointly: bool, options: QueryOptions, monitor: Monitor) -> Result:
    """Return the most probable state of each pixel of a grid, alone or ``jointly`` with all."""
    compiled = CompiledModel(model)
    answer: Answer | Explanations
    if jointly:
        answer = compiled.explain(model.evidence, monitor=monitor, **options.values)
        result = describe_explanations(answer)
    else:
        answer = compiled.query(model.evidence, monitor=monitor, **options.values)
        result = describe_answer(model, answer)
    rows = picture(model, answer)
    header = [str(column + 1) for column in range(len(rows[0]))]
    table = TableBlock("Picture", header, rows, caveat=caveat_text(answer))
    return Result([table, *result.of_kind(NoteBlock)], {**result.summary, "picture": rows})
