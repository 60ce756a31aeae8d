"""Effects from a table: the time and the error of the default, beside scikit-learn's learners."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold

from benchmarks.harness import print_table, timed
from pgmstudio.engine.causal.estimation.design import Design
from pgmstudio.engine.causal.estimation.estimate import estimate_effect
from tests.support.confounded import SHAPES, confounded
from tests.support.dependent_rows import table_of

ROWS = 100_000
CONFOUNDERS = [f"x{i}" for i in range(20)]
PEERS = {
    "scikit-learn, linear": (LogisticRegression, LinearRegression),
    "scikit-learn, boosted trees": (HistGradientBoostingClassifier, HistGradientBoostingRegressor),
}


def peer_estimate(x, t, y, classifier, regressor):
    """Return the doubly robust estimate, cross-fitted in five folds, and its 95% interval."""
    scores = np.empty(len(y))
    for train, test in KFold(5, shuffle=True, random_state=0).split(x):
        chances = classifier().fit(x[train], t[train]).predict_proba(x[test]).clip(0.01, 0.99)
        arms = []
        for level in (0, 1):
            rows = train[t[train] == level]
            means = regressor().fit(x[rows], y[rows]).predict(x[test])
            arms.append(means + (t[test] == level) * (y[test] - means) / chances[:, level])
        scores[test] = arms[1] - arms[0]
    reach = 1.96 * scores.std() / np.sqrt(len(y))
    return scores.mean(), (scores.mean() - reach, scores.mean() + reach)


def large_table():
    """Time an estimate with its interval. The true effect is 1."""

    def rows():
        for shape in SHAPES:
            columns = confounded(np.random.default_rng(0), shape, ROWS, confounders=20)
            design = Design("t", "y", CONFOUNDERS)
            took, found = timed(estimate_effect, table_of(columns), design)
            results = {"PGM Studio": (took, (found.estimate, found.interval))}
            x = np.column_stack([columns[name] for name in CONFOUNDERS])
            for name, learners in PEERS.items():
                results[name] = timed(peer_estimate, x, columns["t"], columns["y"], *learners)
            for name, (took, (estimate, (low, high))) in results.items():
                yield shape, name, took, f"{estimate:.3f}", f"{low:.3f} to {high:.3f}"

    print_table(
        f"An effect of 1, from {ROWS:,} rows with {len(CONFOUNDERS)} confounders",
        ("Confounding", "Program", "Seconds", "Estimate", "95% interval"),
        rows(),
    )


PARTS = (large_table,)
