"""Random tables of awkward columns get an answer or a clear refusal."""

import json

import numpy as np
import pytest

from pgmstudio import StudioError
from pgmstudio.engine.causal.estimation.design import Design
from pgmstudio.engine.causal.estimation.estimate import estimate_effect
from pgmstudio.engine.causal.estimation.options import EstimateOptions
from pgmstudio.engine.data.table import Column, Table
from pgmstudio.methods.effect_estimates import describe_estimate

NUMBERS = (
    lambda x: x,
    lambda x: np.exp(4 * x),
    lambda x: 1e12 + x,
    lambda x: 1e-30 * x,
    lambda x: 1e60 * x,
    lambda x: np.round(x),
    lambda x: np.maximum(x - 1, 0),
    lambda x: np.zeros(len(x)),
    lambda x: np.where(x > 1, np.nan, x),
)
CUTS = ([0], [0], [0], [1.8], [-1, 0, 2], [9])


def odd_column(rng, name, shared):
    x = shared if rng.random() < 0.1 else (shared + rng.normal(size=len(shared))) / 1.4
    if rng.random() < 0.5:
        return Column.of_numbers(name, rng.choice(NUMBERS)(x))
    cuts = CUTS[rng.integers(len(CUTS))]
    codes = np.where(rng.random(len(x)) < rng.choice([0, 0, 0.2]), -1, np.digitize(x, cuts))
    return Column.of_states(name, "abcd"[: len(cuts) + 1], codes.astype(np.int32))


def odd_question(rng):
    shared = rng.normal(size=rng.choice([3, 12, 40, 200]))
    table = Table(tuple(odd_column(rng, name, shared) for name in "tyuvwz"))
    if rng.random() < 0.2:
        weights = Column.of_numbers("n", rng.integers(1, 5, len(shared)) / rng.choice([1, 7]))
        table = table.with_columns(weights).with_role("n", "weight")
    parts = [{}, {}, {"mediators": ["z"]}, {"instruments": ["z"]}, {"instruments": ["w", "z"]}]
    design = Design("t", "y", list("uv")[: rng.integers(3)], **rng.choice(parts))
    choices = [{}, {}, {"by": "u"}, {"group": "w"}, {"time": "w"}, {"population": "treated"}]
    choices += [{"method": "regression"}, {"method": "weighting"}]
    return table, design, EstimateOptions(**rng.choice(choices))


@pytest.mark.filterwarnings("error")
def test_an_answer_is_finite_and_lies_in_its_interval():
    answers = 0
    for seed in range(300):
        try:
            found = estimate_effect(*odd_question(np.random.default_rng(seed)))
        except StudioError:
            continue
        answers += 1
        json.dumps(describe_estimate(found).summary, allow_nan=False)
        assert found.interval[0] <= found.estimate <= found.interval[1], seed
    assert answers > 50
