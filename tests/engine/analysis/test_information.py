import numpy as np
import pytest
from scipy.stats import entropy

import pgmstudio as pgm
from pgmstudio import SAMPLES, StudioError, analysis, edits, load
from tests.support.networks import (
    enumerated,
    marginal,
    network,
    network_n,
    sample_model,
)


def test_information_and_distances_match_their_definitions():
    model = sample_model("asia")
    evidence = {"Dyspnoea": "yes"}
    joint = marginal(model, enumerated(model, evidence), "LungCancer", "XRay", "Smoker")

    def bits(*summed):
        return entropy(joint.sum(axis=summed).ravel(), base=2)

    information = analysis.information(model, "LungCancer", "XRay", "Smoker", evidence)
    assert information.entropy == pytest.approx(bits(1) - bits(0, 1))
    assert information.conditional_entropy == pytest.approx(bits() - bits(0))
    p = marginal(model, enumerated(model, evidence), "Smoker", "XRay").ravel()
    q = marginal(model, enumerated(model), "Smoker", "XRay").ravel()
    apart = analysis.distances(model, model, ["Smoker", "XRay"], evidence, {}).joint
    assert apart.relative_entropy == pytest.approx(entropy(p, q, base=2))
    assert [apart.l1, apart.l2, apart.maximum] == pytest.approx(
        [np.linalg.norm(p - q, order) for order in (1, 2, np.inf)]
    )
    die = network(states=("1", "4"), D=[0.25, 0.75])
    assert analysis.moments(die, "D") == pytest.approx((3.25, 9 * 0.25 * 0.75))
    shared = analysis.information(network_n(), "A", "B").mutual_information
    assert analysis.arc_strengths(network_n())[0] == pytest.approx({("A", "B"): shared})


def test_large_models_are_compared_family_by_family():
    model = sample_model("alarm")
    old = model.nodes["FIO2"].cpd.table()
    comparison = analysis.distances(model, edits.set_table(model, "FIO2", [0.5, 0.5]))
    assert comparison.joint.relative_entropy == pytest.approx(
        entropy(old, [0.5, 0.5], base=2), abs=1e-6
    )


def test_a_distance_over_a_continuous_variable_is_refused():
    model = load(SAMPLES / "crop.json")
    name = next(variable.name for variable in model.variables if variable.continuous)
    with pytest.raises(StudioError, match=f"{name} is continuous"):
        analysis.distances(model, model, [name])


def test_cancel_ends_an_analysis_of_many_quick_queries():
    monitor = pgm.Monitor()
    monitor.cancel()
    model = pgm.load(pgm.SAMPLES / "asia.json")
    with pytest.raises(pgm.Cancelled):
        pgm.analysis.information(model, "Smoker", "XRay", monitor=monitor)
