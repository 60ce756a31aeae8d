"""Estimating a relational model's shared CPDs."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import pgmstudio as pgm
from pgmstudio import relations
from tests.support.relational import reopened, school, write_tables

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudio.StudioWarning")


def test_em_finds_hidden_types_on_both_sides(tmp_path):
    rng = np.random.default_rng(0)
    tastes = rng.integers(2, size=60)
    genres = rng.integers(2, size=40)
    person, film = np.nonzero(rng.random((60, 40)) < 0.6)
    mean_scores = np.array([[0, 2], [3, -1]])
    score = mean_scores[tastes[person], genres[film]] + rng.normal(size=len(film))
    folder = write_tables(
        tmp_path,
        Person={"id": range(60)},
        Film={"id": range(40)},
        Vote={"person": person, "film": film, "score": score},
    )
    fitted = pgm.learn_relational(
        pgm.schema(folder), hidden=["Person.taste=2", "Film.genre=2"], search=False
    )
    assert adjusted_rand_score(tastes, fitted.posteriors["Person.taste"].argmax(axis=1)) == 1
    assert adjusted_rand_score(genres, fitted.posteriors["Film.genre"].argmax(axis=1)) == 1
    assert not fitted.exact
    assert "belief propagation" in fitted.notes[0]


def test_a_tree_shares_its_leaves(tmp_path):
    tables = school(np.random.default_rng(0))
    model = pgm.schema(write_tables(tmp_path, **tables))
    model = relations.add_parent(model, "Registration.satisfied", "grade")
    tree = pgm.TreeCPD(pgm.Split(0, (((0, 1), (0.5, 0.5)), ((2,), (0.5, 0.5)))), (3, 2))
    model = relations.set_cpd(model, "Registration.satisfied", tree)
    fitted = pgm.learn_relational(model, search=False, prior=0.001)
    leaves = fitted.model.template.nodes["Registration.satisfied"].cpd.rows
    registrations = tables["Registration"]
    in_first_leaf = registrations["satisfied"][registrations["grade"] != "C"]
    assert leaves[0, 1] == pytest.approx((in_first_leaf == "yes").mean(), abs=1e-5)


def test_a_binned_attribute_knows_its_present_numbers(tmp_path):
    pay = np.random.default_rng(0).lognormal(size=200)
    model = pgm.schema(write_tables(tmp_path, Person={"id": range(200), "pay": pay}), bins=4)
    assert model.template.variable("Person.pay").summaries[-1].high == pytest.approx(pay.max())
    model = relations.set_value(model, "Person", "3", "pay", "900")
    fitted = pgm.learn_relational(model, search=False).model
    assert fitted.template.variable("Person.pay").summaries[-1].high == 900


def with_blanks(values, is_blank):
    return ["" if blank else value for value, blank in zip(values, is_blank, strict=True)]


def test_a_blank_continuous_parent_is_drawn_and_not_dropped(tmp_path):
    rng = np.random.default_rng(0)
    shop = np.repeat(np.arange(600), 5)
    kind = rng.choice(["a", "b"], 3000)
    cost = rng.normal(10, 2, 3000)
    price = 1.5 * cost + 4 * (kind == "b") + rng.normal(0, 2, 3000)
    rent = 3 * cost.reshape(600, 5).mean(axis=1) + rng.normal(0, 1, 600)
    # The dear sales lack their cost, so the complete ones have too flat a slope.
    sales = {"shop": shop, "price": price, "kind": with_blanks(kind, rng.random(3000) < 0.1)}
    sales["cost"] = with_blanks(cost, (price > 17) & (rng.random(3000) < 0.9))
    model = pgm.schema(write_tables(tmp_path, Shop={"id": range(600), "rent": rent}, Sale=sales))
    parents = ["cost->Sale.price", "kind->Sale.price", "mean(Sale[shop].cost)->Shop.rent"]
    nodes = pgm.learn_relational(model, parent=parents, search=False).model.template.nodes
    assert nodes["Sale.cost"].cpd.rows[0] == pytest.approx([10, 2], abs=0.12)
    assert nodes["Sale.price"].cpd.rows[:, 1:].ravel() == pytest.approx([1.5, 2] * 2, abs=0.12)
    assert nodes["Shop.rent"].cpd.rows[0, 1:] == pytest.approx([3, 1], abs=0.2)


def test_a_skewed_number_is_cut_with_its_parents_after_the_search(tmp_path):
    rng = np.random.default_rng(0)
    size = rng.normal(size=150)
    shop = rng.integers(150, size=2000)
    price = np.exp(size[shop] / 2 + rng.normal(size=2000))
    folder = write_tables(
        tmp_path,
        Shop={"id": range(150), "size": size, "age": rng.uniform(0, 9, 150)},
        Sale={"shop": shop, "price": price},
    )
    model = relations.add_parent(pgm.schema(folder), "Sale.price", "shop.size")
    fitted = pgm.learn_relational(model)
    assert fitted.model.edges == model.edges and not fitted.model.problems
    assert "Cut Sale.price and Shop.size into intervals" in fitted.notes[-1]
    node = fitted.model.template.nodes["Sale.price"]
    assert node.variable.summaries[0].low > 0
    table = node.cpd.table()
    assert table[-1, -1] > 3 * table[0, -1]
    shares = np.histogram(price, node.variable.bounds)[0] / 2000
    assert table.mean(axis=0) == pytest.approx(shares, abs=0.02)
    assert reopened(fitted.model, tmp_path).edges == model.edges
    assert all(v.continuous for v in pgm.learn_relational(model, normal=True).model.variables)
