"""Effects from a model and from a table, through the graph that says how to get them."""

import itertools
import json
import re
from dataclasses import replace

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.model import edits
from tests.support.tables import table_of
from tests.support.undecided import TRUE_ARCS, as_learned, learn_treatment, with_undecided

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudio.StudioWarning")
effect = pgm.causal.effect
TRIANGLE = [("Z", "T"), ("Z", "Y"), ("T", "Y")]


def sample(name):
    return pgm.load(pgm.SAMPLES / f"{name}.json"), pgm.read_table(pgm.SAMPLES / f"{name}.csv")


def with_random_tables(arcs, seed=0):
    random = np.random.default_rng(seed)
    model = pgm.BayesianNetwork(arcs)
    for name in model.nodes:
        chances = random.uniform(0.1, 0.9, 2 ** len(model.parents[name]))
        model = edits.set_table(model, name, np.c_[chances, 1 - chances])
    return model


def observed_rows(model, hidden, rows, seed=0):
    table = pgm.sample(model, rows=rows, seed=seed)
    return replace(table, columns=tuple(c for c in table.columns if c.name not in hidden))


def enumerated_effect(joint, names, parents, treatment, outcome):
    """Return the truncated product's effect, with each table read off the joint."""
    forced = np.ones(joint.shape)
    for axis, name in enumerate(names):
        if name != treatment:
            others = [i for i, other in enumerate(names) if other not in (name, *parents[name])]
            family = joint.sum(tuple(others), keepdims=True)
            forced = forced * family / family.sum(axis, keepdims=True)
    pair = np.einsum(forced, range(len(names)), [names.index(treatment), names.index(outcome)])
    return pair[0, 0] - pair[1, 0]


def test_kidney_stones_give_the_same_from_the_model_and_the_table():
    model, table = sample("kidney_stones")
    from_model = effect(model)
    responses = from_model.details.responses
    assert responses["open"].forced == pytest.approx(0.832546, abs=1e-6)
    assert responses["keyhole"].forced == pytest.approx(0.778875, abs=1e-6)
    assert responses["open"].observed == pytest.approx(0.78)
    assert from_model.details.crude == pytest.approx(0.78 - 289 / 350)
    assert from_model.details.ratio == pytest.approx(0.832546 / 0.778875, abs=1e-5)
    from_table = effect(model, data=table)
    assert from_table.estimate == pytest.approx(from_model.estimate)
    assert from_table.interval == pytest.approx((-0.012, 0.120), abs=0.003)
    assert from_table.adjusted == ["Stone"]
    turned = effect(model, data=table, contrast=("keyhole", "open"))
    assert turned.estimate == pytest.approx(-from_table.estimate)


def test_the_front_door_is_taken_where_no_adjustment_will_do():
    model, table = sample("front_door")
    assert effect(model, data=table).details.means == pytest.approx((0.5475, 0.5025))
    with pytest.raises(pgm.StudioError, match="no tables"):
        effect(model)
    with pytest.raises(pgm.StudioError, match="Cancer ↔ Smoking"):
        effect(pgm.fit(model, table))


def test_the_effects_of_the_cladder_models(corpus):
    for entry in json.loads((corpus / "causal" / "cladder_models.json").read_text()):
        model = pgm.BayesianNetwork()
        families = {key: re.findall(r"\w+", key)[1:] for key in entry["params"]}
        for name, *_ in families.values():
            model = edits.add_variable(model, name, ["0", "1"])
        for key, (name, *parents) in families.items():
            chances = np.array(entry["params"][key])
            model = edits.set_parents(model, name, parents)
            model = edits.set_table(model, name, np.stack([1 - chances, chances], axis=-1))
        truth = entry["groundtruth"]
        found = effect(model, "X", "Y")
        assert found.estimate == pytest.approx(truth["ATE(Y | X)"], abs=1e-9)
        assert found.details.crude == pytest.approx(truth["P(Y=1 | X=1)"] - truth["P(Y=1 | X=0)"])


def test_a_linear_model_gives_its_slopes():
    model = pgm.BayesianNetwork()
    equations = {"Z": "Normal(50, 1)", "T": "Z + Normal(0, 1)", "Y": "2 * T + 3 * Z + Normal(0, 1)"}
    for name, text in equations.items():
        model = edits.add_variable(model, pgm.continuous_variable(name))
        model = edits.set_equation(model, name, text)
    found = effect(model, "T", "Y")
    assert (found.estimate, found.details.crude) == pytest.approx((2, 3.5))
    assert effect(model, "T", "Y", contrast=(53, 50)).estimate == pytest.approx(6)


def test_findings_choose_the_cases_but_must_not_follow_the_treatment():
    model, _ = sample("kidney_stones")
    assert effect(model, evidence={"Stone": "small"}).estimate == pytest.approx(81 / 87 - 234 / 270)
    chain = with_random_tables([("T", "M"), ("M", "Y")])
    with pytest.raises(pgm.StudioError, match="T affects M"):
        effect(chain, "T", "Y", evidence={"M": "yes"})


def test_an_effect_that_is_not_identified_gets_no_number_and_names_the_path():
    truth = with_random_tables(TRIANGLE)
    table = pgm.sample(truth, rows=500)
    without = observed_rows(truth, {"Z"}, 500)
    for arguments in ({"data": table, "unobserved": ["Z"]}, {"data": without}):
        with pytest.raises(pgm.causal.NotIdentifiedError, match="T ← Z → Y"):
            effect(truth, "T", "Y", **arguments)
    with pytest.warns(pgm.StudioWarning, match="no data could confirm"):
        assert effect(truth, "T", "Y", unobserved="Z").estimate == effect(truth, "T", "Y").estimate
    # EM gives the hidden variable tables, but other tables would fit as well.
    with pytest.raises(pgm.causal.NotIdentifiedError, match="T ← Z → Y"):
        effect(pgm.fit(truth, without), "T", "Y")


def test_an_instrument_is_offered_but_must_be_chosen():
    random = np.random.default_rng(0)
    z, u, noise = random.normal(size=(3, 4000))
    t = z + u
    table = table_of(Z=z, T=t, Y=2 * t - 3 * u + noise)
    model = edits.add_hidden_cause(pgm.BayesianNetwork([("Z", "T"), ("T", "Y")]), "T", "Y")
    with pytest.raises(pgm.causal.NotIdentifiedError, match="instrument can use Z"):
        effect(model, "T", "Y", table)
    low, high = effect(model, "T", "Y", table, method="instrument").interval
    assert 1.7 < low < 2 < high < 2.3


def test_the_general_formula_is_estimated_where_nothing_simpler_applies():
    napkin = [("W", "Z"), ("Z", "T"), ("T", "Y"), ("U", "W"), ("U", "T"), ("V", "W"), ("V", "Y")]
    covered = 0
    for seed in range(20):
        truth = with_random_tables(napkin, seed)
        found = effect(truth, "T", "Y", observed_rows(truth, {"U", "V"}, 5000, seed))
        low, high = found.interval
        assert found.details.method == "formula" and high - low < 0.2
        covered += low < effect(truth, "T", "Y").estimate < high
    assert covered >= 17


def test_the_users_own_set_is_used_only_if_it_is_valid():
    arcs = [("A", "T"), ("A", "C"), ("B", "C"), ("B", "Y"), ("T", "Y"), ("T", "D")]
    model = with_random_tables(arcs)
    table = pgm.sample(model, rows=2000)
    assert effect(model, "T", "Y", table).adjusted == ["B"]
    assert effect(model, "T", "Y", table, adjust=["A", "C"]).adjusted == ["A", "C"]
    with pytest.raises(pgm.StudioError, match="collider C"):
        effect(model, "T", "Y", table, adjust="C")
    with pytest.raises(pgm.StudioError, match="collider C"):
        effect(model, "T", "Y", table, by="C", unobserved=["A", "B"])
    with pytest.raises(pgm.StudioError, match="T affects D"):
        effect(model, "T", "Y", table, by="D")


def test_a_table_that_contradicts_the_graph_says_so():
    truth = edits.set_table(with_random_tables(TRIANGLE), "T", [[0.3, 0.7], [0.6, 0.4]])
    wrong = pgm.BayesianNetwork([("Z", "Y"), ("T", "Y")])
    with pytest.warns(pgm.StudioWarning, match="contradicts"):
        effect(wrong, "T", "Y", pgm.sample(truth, rows=5000))


def test_columns_are_matched_as_elsewhere():
    model, table = sample("kidney_stones")
    columns = {c.name: [c.cell(row) for row in range(table.rows)] for c in table.columns}
    cured = ["fine" if cell == "yes" else "ill" for cell in columns["Cured"]]
    other = table_of(stone=columns["Stone"], op=columns["Surgery"], CURED=cured)
    other = other.matched("op", "Surgery").matched("CURED", labels={"fine": "yes", "ill": "no"})
    found = effect(model, data=other, by="stone")
    assert found.estimate == pytest.approx(effect(model).estimate)
    assert len(found.details.subgroups) == 2


def test_undecided_arcs_give_a_range_until_they_are_settled():
    learned = learn_treatment()
    found = effect(learned, "Treat", "Well")
    assert found.estimate is None
    assert found.bounds == pytest.approx((-0.14, 0.1), abs=0.02)
    settled = pgm.settle_arcs(learned, TRUE_ARCS)
    assert effect(settled, "Treat", "Well").estimate == pytest.approx(0.1, abs=0.02)
    from_table = effect(learned, "Treat", "Well", pgm.sample(learned, rows=20_000))
    assert from_table.estimate is None
    assert from_table.bounds == pytest.approx(found.bounds, abs=0.03)


def all_orientations(model):
    """Yield the arcs in every acyclic way in which the undecided ones can point."""
    undecided = model.diagram.undecided
    for turns in itertools.product([1, -1], repeat=len(undecided)):
        arcs = [arc for arc in model.arcs if arc not in undecided]
        arcs += [arc[::turn] for arc, turn in zip(undecided, turns, strict=True)]
        try:
            pgm.BayesianNetwork(arcs)
        except pgm.CycleError:
            continue
        yield arcs


def colliders(arcs):
    pairs = {frozenset(arc) for arc in arcs}
    meeting = ((a, b, c) for (a, c), (b, d) in itertools.permutations(arcs, 2) if c == d)
    return {(a, b, c) for a, b, c in meeting if frozenset((a, b)) not in pairs}


@pytest.mark.parametrize("seed", range(40))
def test_the_range_has_the_effect_of_every_equivalent_graph_and_no_other(seed):
    random = np.random.default_rng(seed)
    names = list("ABCDE")
    arcs = [pair for pair in itertools.combinations(names, 2) if random.random() < 0.55]
    model = as_learned(names, arcs, seed)
    treatment, outcome = (names[i] for i in random.choice(5, 2, replace=False))
    joint = pgm.compile(model).joint(names).probabilities
    expected = set()
    for oriented in all_orientations(model):
        if colliders(oriented) == colliders(arcs):
            parents = {name: [a for a, b in oriented if b == name] for name in names}
            expected.add(round(enumerated_effect(joint, names, parents, treatment, outcome), 9))
    found = effect(model, treatment, outcome)
    assert {round(other.estimate, 9) for other in found.alternatives} == expected


def test_a_doubtful_collider_is_tried_both_ways():
    arcs = [("T", "Y"), ("Z", "Y")]
    model = with_undecided(with_random_tables(arcs), arcs)
    drawn = effect(pgm.accept_arcs(model), "T", "Y").estimate
    assert effect(model, "T", "Y").bounds == pytest.approx(sorted([0, drawn]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"treatment": "Surgry"}, "Did you mean"),
        ({"outcome": "Surgery"}, "only one of"),
        ({"contrast": ("open", "open")}, "two different"),
        ({"contrast": "open"}, "two settings"),
        ({"setting": "open"}, "Give both"),
        ({"contrast": ("open", "laser")}, "laser"),
        ({"by": "Stone"}, "Give a table"),
    ],
)
def test_a_wrong_question_names_its_fault(arguments, message):
    with pytest.raises(pgm.StudioError, match=message):
        effect(sample("kidney_stones")[0], **arguments)
