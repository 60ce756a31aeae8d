"""Learning a PAG from a table, as a network that has marks and no numbers."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import counted, listing
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.parallel import repeat
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.dataset.discretisation import find_cuts
from pgmstudio.engine.learning.structure.bootstrap import RESAMPLE_EFFORT, resample
from pgmstudio.engine.learning.structure.constraints import starting_graph
from pgmstudio.engine.learning.structure.fci.ancestral import PAG, settled
from pgmstudio.engine.learning.structure.fci.rules import links_of
from pgmstudio.engine.learning.structure.fci.search import MAX_CANDIDATES, Search, known_marks
from pgmstudio.engine.learning.structure.from_table import problem_from_table
from pgmstudio.engine.learning.structure.mixed.evidence import TableEvidence
from pgmstudio.engine.learning.structure.mixed.search import mixed_search
from pgmstudio.engine.learning.structure.options import LearnOptions
from pgmstudio.engine.learning.structure.problem import Arc, Parents, Problem
from pgmstudio.engine.learning.structure.result import Learned
from pgmstudio.engine.model.bare_graph import blank_nodes
from pgmstudio.engine.model.causality import Causality, Ends, Mark
from pgmstudio.engine.model.edits.causality import set_causality
from pgmstudio.engine.model.marks import link_symbol
from pgmstudio.engine.model.network import BayesianNetwork, Network
from pgmstudio.engine.model.variable import interval_variable

#: The score has spoken for each arc, so it goes only if its ends look clearly independent.
_USUAL_LEVEL = 0.05
#: Among numbers alone, a longer search over orders finds no better marks.
_NUMBERS_EFFORT = 0.02
_STRENGTH: dict[Mark, int] = {"tail": 0, "circle": 1, "arrow": 2}

#: For each link, lower end first: how many resamples have each pair of marks at those ends.
_Votes = Mapping[Arc, Counter[tuple[Mark, Mark]]]


@dataclass(frozen=True)
class _Found:
    """What one search ends with."""

    pag: PAG
    cut_short: Sequence[Arc]
    notes: Sequence[str] = ()


def learn_pag(table: Table, options: LearnOptions, monitor: Monitor) -> Learned:
    """Learn which columns are linked, and what the data say of causes if some may be hidden."""
    _check_options(options)
    problem, data = problem_from_table(table, options, monitor)
    start = starting_graph(problem, options)
    names = list(problem.index)
    votes: _Votes = {}
    if options.bootstrap:
        task = (problem, start, msgspec.structs.replace(options, scheduler=""))
        results = repeat(
            _search_resample, task, options.bootstrap, "Resample", options.scheduler, monitor
        )
        votes = _count_votes(results)
        pag = _averaged(problem, votes, options.threshold * len(results), monitor)
        outcome = _Found(pag, sorted({arc for result in results for arc in result.cut_short}))
        stopped = f"{len(results):,} resamples were learned"
    else:
        outcome = _search(problem, start, options, monitor)
        results = [outcome]
        stopped = "every doubtful link was tested"
        if monitor.stopping:
            stopped = "it was told to stop, so some links are untested"

    notes = [*data.notes, *outcome.notes]
    if outcome.cut_short:
        pairs = listing(f"{names[a]} – {names[b]}" for a, b in outcome.cut_short)
        notes.append(
            f"The tests of {counted(len(outcome.cut_short), 'link')} were cut short at the nearest "
            f"{MAX_CANDIDATES} variables, so these may be spurious: {pairs}."
        )
    shares = {link: kinds.total() / len(results) for link, kinds in votes.items()}
    rows_used = int(np.count_nonzero(data.known_cells))
    return Learned(
        model=_network(table, problem, outcome.pag, shares, options, rows_used, monitor),
        score=None,
        rows_used=rows_used,
        method="fci",
        stopped=stopped,
        options=options,
        notes=tuple(notes),
        link_shares=_link_shares(names, votes, len(results)),
    )


def _check_options(options: LearnOptions) -> None:
    unusable = {
        f"the score {options.score}": options.score != "auto",
        f"the test {options.test}": options.test != "auto",
        f"{options.binning} binning": options.binning != "auto",
        "an intervention column": bool(options.intervention),
    }
    for description, is_given in unusable.items():
        if is_given:
            raise StudioError(
                "fci takes observed rows, with the default score, test and binning. It cannot use "
                f"{description}."
            )


def _search(
    problem: Problem, start: Parents, options: LearnOptions, monitor: Monitor, effort: float = 1.0
) -> _Found:
    problem = problem.encoded()
    if problem.moments.graded.all():
        effort = _NUMBERS_EFFORT
    default = msgspec.structs.replace(options, method="auto")
    result = mixed_search(problem, start, default, monitor, effort, checks_directions=False)
    level = options.alpha if options.alpha >= 0 else _USUAL_LEVEL
    evidence = TableEvidence(problem, monitor)
    search = Search(result.graph, evidence, level, problem.allowed, problem.required, monitor)
    pag = search.run()
    return _Found(pag, sorted(search.cut_short), result.notes)


def _search_resample(
    task: tuple[Problem, Parents, LearnOptions], number: int, monitor: Monitor
) -> _Found:
    problem, start, options = task
    resampled = resample(problem, np.random.default_rng([options.seed, number]))
    return _search(resampled, start, options, monitor.unstoppable(), RESAMPLE_EFFORT)


def _count_votes(results: Sequence[_Found]) -> _Votes:
    votes: dict[Arc, Counter[tuple[Mark, Mark]]] = defaultdict(Counter)
    for result in results:
        marks = result.pag.marks
        for a, b in links_of(marks):
            votes[a, b][marks[b][a], marks[a][b]] += 1
    return votes


def _averaged(problem: Problem, votes: _Votes, needed: float, monitor: Monitor) -> PAG:
    """Return the links with so many votes. An end gets the mark that over half of those give it."""
    links = [link for link, kinds in votes.items() if kinds.total() >= round(needed, 6)]
    known = known_marks(links, problem.allowed, problem.required)
    marks = [dict(around) for around in known]
    for a, b in links:
        kinds = list(votes[a, b].elements())
        for end, (v, other) in enumerate([(a, b), (b, a)]):
            mark, count = Counter(kind[end] for kind in kinds).most_common(1)[0]
            marks[other][v] = mark if 2 * count > len(kinds) else "circle"

    def is_collider(a: int, middle: int, b: int) -> bool | None:
        at_middle = {marks[v][middle] for v in (a, b) if v in marks[middle]}
        if at_middle == {"arrow", "circle"}:
            return None
        return at_middle == {"arrow"}

    return settled(marks, known, is_collider, monitor)


def _link_shares(
    names: Sequence[str], votes: _Votes, samples: int
) -> list[tuple[str, str, str, float]]:
    """Return ``Learned.link_shares``."""
    rows = []
    for (a, b), kinds in sorted(votes.items(), key=lambda item: (-item[1].total(), item[0])):
        for (at_a, at_b), count in kinds.most_common():
            if _STRENGTH[at_a] <= _STRENGTH[at_b]:
                rows.append((names[a], link_symbol(Ends(at_a, at_b)), names[b], count / samples))
            else:
                rows.append((names[b], link_symbol(Ends(at_b, at_a)), names[a], count / samples))
    return rows


def _network(
    table: Table,
    problem: Problem,
    pag: PAG,
    shares: Mapping[Arc, float],
    options: LearnOptions,
    rows_used: int,
    monitor: Monitor,
) -> Network:
    """Return the MAG with the PAG's marks, in the table's order. Numbers get plain intervals."""
    names = list(problem.index)
    cuts = find_cuts(table, options, monitor)
    variables = [
        interval_variable(variable.name, cuts[variable.name] or [np.nanmax(problem.values[v])])
        if variable.continuous
        else variable
        for v, variable in enumerate(problem.variables)
    ]
    parents = {
        column.name: [names[v] for v in sorted(pag.arcs.parents[problem.index[column.name]])]
        for column in table.columns
        if column.name in problem.index
    }
    marks = {}
    for a, b in pag.links():
        share = shares.get((min(a, b), max(a, b)))
        marks[names[a], names[b]] = Ends(pag.marks[b][a], pag.marks[a][b], share)
    hidden_causes = tuple(pair for pair, ends in marks.items() if ends.from_mark == "arrow")
    description = (
        f"Learned from {rows_used:,} rows of {table.name or 'a table'} by fci, seed {options.seed}."
    )
    nodes = blank_nodes(parents, variables)
    network = BayesianNetwork.of(nodes, name=table.name, description=description)
    return set_causality(network, Causality(hidden_causes=hidden_causes, marks=marks))
