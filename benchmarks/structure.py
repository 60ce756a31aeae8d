"""Structure learning beside pyAgrum, and Sparse Candidate beside hill climbing."""

import csv
import statistics
import time

import numpy as np

import pgmstudio as pgm
from benchmarks.harness import (
    SCRATCH,
    corpus,
    in_child,
    median_seconds,
    network_file,
    seconds,
    table,
)

TABLES = (
    ("alarm", 10_000),
    ("alarm", 100_000),
    ("hepar2", 10_000),
    ("andes", 5000),
    ("pigs", 5000),
)


def timed(function, *arguments, **options):
    started = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - started


def shuffled_sample(name, rows, seed):
    truth = pgm.load(network_file(name))
    columns = pgm.sample(truth, rows, seed=seed).columns
    order = np.random.default_rng(seed).permutation(len(columns))
    return truth, pgm.Table(tuple(columns[i] for i in order))


def greedy_of_pyagrum(rows):
    """The graph, and the seconds of the search alone."""
    import pyagrum

    pgm.write_table(rows, SCRATCH / "rows.csv")
    learner = pyagrum.BNLearner(str(SCRATCH / "rows.csv"))
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useNoPrior()
    dag, elapsed = timed(learner.learnDAG)
    model = pgm.BayesianNetwork()
    for name in learner.names():
        model = pgm.edits.add_variable(model, name, ("y", "n"))
    for arc in dag.arcs():
        model = pgm.edits.add_arc(model, *map(learner.nameFromId, arc))
    return model, elapsed


def peers():
    def row(name, count):
        truth, rows = shuffled_sample(name, count, seed=101)
        climb = median_seconds(lambda: pgm.learn_structure(rows, method="hill-climb"), 3)
        (theirs, their_time), (ours, own_time) = (
            greedy_of_pyagrum(rows),
            timed(pgm.learn_structure, rows),
        )
        gaps = [pgm.score(model, rows) - pgm.score(truth, rows) for model in (ours.model, theirs)]
        distances = [pgm.compare_networks(model, truth).distance for model in (ours.model, theirs)]
        return (
            f"{name}, {count:,}",
            climb,
            their_time,
            their_time / climb,
            own_time,
            *map(round, gaps),
            *distances,
        )

    pgm.learn_structure(shuffled_sample("alarm", 100, 0)[1])
    header = [
        "Table",
        "Hill climbing, s",
        "pyAgrum, s",
        "Ratio",
        "Default, s",
        "BIC over the truth",
        "pyAgrum",
        "Distance",
        "pyAgrum",
    ]
    measured = table("Searching with BIC", header, (row(*own) for own in TABLES))
    print(
        f"\nGeometric mean of the ratios: {statistics.geometric_mean(r[3] for r in measured):.1f}"
    )


def distance():
    samples = (shuffled_sample("alarm", 10_000, seed) for seed in range(201, 206))
    found = [
        pgm.compare_networks(pgm.learn_structure(rows).model, truth).distance
        for truth, rows in samples
    ]
    print(f"\nDistances on five alarm samples: {found}, mean {statistics.mean(found):.1f}")


def sparse_candidate():
    def row(name):
        rows = pgm.read_table(corpus() / "data" / name)
        race = pgm.learn_structure(rows, method="sparse-candidate", compare=True).histories
        _, elapsed = timed(pgm.learn_structure, rows, method="sparse-candidate")
        goal = race["hill-climb"][-1][2]
        ours, plain = (
            next((counted for _, counted, score in race[method] if score >= 1.01 * goal), None)
            for method in ("sparse-candidate", "hill-climb")
        )
        return name, elapsed, 100 * (race["sparse-candidate"][-1][2] / goal - 1), ours, plain

    header = [
        "Table",
        "Seconds",
        "Below hill climbing, %",
        "Statistics until within 1%",
        "Hill climbing",
    ]
    table(
        "Sparse Candidate",
        header,
        map(row, ("newsgroups100/documents.csv.gz", "yeast_cell_cycle/matrix.csv")),
    )


def learn_wide(variables, rows):
    """Each three-state variable follows two random earlier ones."""
    random = np.random.default_rng(0)
    codes = random.integers(3, size=(variables, rows))
    for v in range(2, variables):
        chances = random.dirichlet([0.5] * 3, size=(3, 3)).cumsum(axis=2)
        a, b = codes[random.choice(v, 2, replace=False)]
        codes[v] = (random.random((rows, 1)) > chances[a, b, :2]).sum(axis=1)
    with (SCRATCH / "wide.csv").open("w", newline="") as file:
        cells = np.array(["low", "mid", "high"])[codes.T]
        csv.writer(file).writerows([[f"V{v}" for v in random.permutation(variables)], *cells])
    return seconds(
        lambda: pgm.learn_structure(pgm.read_table(SCRATCH / "wide.csv"), method="sparse-candidate")
    )


def wide():
    measured = in_child("structure", "learn_wide", 5000, 1000)
    table(
        "Sparse Candidate on 5,000 variables by 1,000 rows",
        ["Seconds", "Peak memory, GB"],
        [measured],
    )


def sachs():
    folder = corpus() / "data" / "sachs"
    with (folder / "consensus_edges_17.csv").open() as file:
        consensus = {frozenset(row.values()) for row in csv.DictReader(file)}
    rows = pgm.read_table(folder / "interventional.csv")

    def row(score):
        learned, elapsed = timed(
            pgm.learn_structure, rows, intervention="INT", bootstrap=100, score=score
        )
        edges = set(map(frozenset, learned.model.edges))
        return score, len(edges & consensus), len(edges), elapsed

    header = ["Score", "Of 17 consensus edges", "Edges", "Seconds"]
    table("Sachs, 100 resamples, threshold 0.5", header, map(row, ("bic", "bdeu")))


PARTS = (peers, distance, sparse_candidate, wide, sachs)
