import json

import numpy as np
import pytest

from pgmstudio.engine.causal.estimation.design import Design
from pgmstudio.engine.causal.estimation.estimate import estimate_effect
from pgmstudio.methods.effect_estimates import describe_estimate
from pgmstudio.methods.results import NoteBlock, TableBlock
from tests.support.confounded import KIDNEY_STONES, confounded, estimated, expanded
from tests.support.dependent_rows import table_of


@pytest.fixture
def columns():
    return confounded(np.random.default_rng(0), rows=600)


def test_the_answer_leads_with_a_sentence_and_sets_the_crude_figure_beside_it():
    design = Design("treatment", "cured", ["size"], contrast=("A", "B"))
    result = describe_estimate(estimate_effect(table_of(expanded(*KIDNEY_STONES)), design))
    answer, how, hidden = (note.text for note in result.of_kind(NoteBlock))
    assert answer == (
        "For everyone, setting treatment to A rather than B raises the chance of cured = yes by "
        "an estimated 5.4 percentage points (95% interval of the change: -1.4 to 12.1). The data "
        "are also consistent with no effect."
    )
    assert "is -4.6 percentage points" in how
    assert "The strongest adjusted column, size," in hidden
    first = result.of_kind(TableBlock)[0].rows[0]
    assert first == ("Chance if treatment = A", pytest.approx(0.832546), None, None, None, 0.78)
    assert result.summary["adjusted"] == ["size"]
    assert result.summary["estimate"] == pytest.approx(0.832546 - 0.778875, abs=1e-6)


def test_a_dose_is_described_per_unit_with_its_curve(columns):
    result = describe_estimate(estimated(columns | {"t": columns.pop("x1")}))
    assert "each further unit of t lowers the mean of y" in result.blocks[0].text
    summary = json.loads(json.dumps(result.summary, allow_nan=False))
    assert summary["contrast"] is None
    assert summary["curve"]["means"][0] > summary["curve"]["means"][-1]


def test_an_unbounded_interval_is_null_in_json(columns):
    useless = np.random.default_rng(1).normal(size=600)
    result = describe_estimate(estimated(columns | {"z": useless}, instruments=["z"]))
    assert "unbounded" in result.blocks[0].text
    assert json.loads(json.dumps(result.summary, allow_nan=False))["interval"] == [None, None]


def test_levels_outcomes_and_subgroups_each_get_a_table(columns):
    labels = np.array(["low", "medium", "high"])
    columns["t"] = labels[np.arange(600) % 3]
    columns["y"] = labels[np.digitize(columns["y"], [0, 1])]
    result = describe_estimate(estimated(columns, by="x0"))
    sizes = {table.title: len(table.rows) for table in result.of_kind(TableBlock)}
    assert (sizes["Levels"], sizes["Outcomes"], sizes["Subgroups"]) == (2, 3, 4)
    assert len(json.loads(json.dumps(result.summary, allow_nan=False))["subgroups"]) == 4
