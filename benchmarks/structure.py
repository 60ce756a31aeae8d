"""Structure learning beside pyAgrum and bnlearn, and Sparse Candidate beside hill climbing."""

import csv
import shutil
import statistics
import subprocess
import time
from functools import partial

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


def greedy_of_pyagrum(path):
    """The arcs, and the seconds of the search alone."""
    import pyagrum

    learner = pyagrum.BNLearner(str(path))
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useNoPrior()
    dag, elapsed = timed(learner.learnDAG)
    return [tuple(map(learner.nameFromId, arc)) for arc in dag.arcs()], elapsed


def search_of_bnlearn(path, search):
    script = (
        'rows <- read.csv(commandArgs(TRUE)[1], colClasses = "factor", check.names = FALSE);'
        "rows <- rows[sapply(rows, nlevels) > 1];"
        f"library(bnlearn); took <- system.time(found <- {search}(rows, maxp = 8));"
        "cat(took[[3]], t(found$arcs))"
    )
    elapsed, *ends = subprocess.check_output(["Rscript", "-e", script, path], text=True).split()
    return list(zip(ends[::2], ends[1::2], strict=True)), float(elapsed)


def has_bnlearn():
    probe = ["Rscript", "-e", "library(bnlearn)"]
    return shutil.which("Rscript") and not subprocess.run(probe, capture_output=True).returncode


def peers():
    def outcome(truth, rows, arcs, elapsed):
        model = pgm.BayesianNetwork()
        for name in truth.nodes:
            model = pgm.edits.add_variable(model, name, ("y", "n"))
        for arc in arcs:
            model = pgm.edits.add_arc(model, *arc)
        gap = pgm.score(model, rows) - pgm.score(truth, rows)
        return f"{elapsed:.3g} / {round(gap):+,} / {pgm.compare_networks(model, truth).distance}"

    def row(name, count):
        truth, rows = shuffled_sample(name, count, seed=101)
        pgm.write_table(rows, SCRATCH / "rows.csv")
        climb = median_seconds(lambda: pgm.learn_structure(rows, method="hill-climb"), 3)
        ours, elapsed = timed(pgm.learn_structure, rows)
        runs = [
            (ours.model.edges, elapsed),
            *(run(SCRATCH / "rows.csv") for run in rivals.values()),
        ]
        ratio = min(own for _, own in runs[1:]) / climb
        return f"{name}, {count:,}", climb, ratio, *(outcome(truth, rows, *run) for run in runs)

    rivals = {"pyAgrum greedy": greedy_of_pyagrum}
    if has_bnlearn():
        rivals |= {f"bnlearn {s}": partial(search_of_bnlearn, search=s) for s in ("hc", "tabu")}
    pgm.learn_structure(shuffled_sample("alarm", 100, 0)[1])
    header = ["Table", "Hill climbing, s", "Times the fastest peer", "Default", *rivals]
    measured = table("Searching with BIC", header, (row(*own) for own in TABLES))
    ratio = statistics.geometric_mean(own[2] for own in measured)
    print(f"\nGeometric mean of the ratios: {ratio:.1f}.")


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
