"""FCI on tables."""

import numpy as np
import pytest

import pgmstudio as pgm
from pgmstudio.engine.core.errors import Cancelled, StudioError
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.structure.fci import search
from pgmstudio.engine.model.marks import link_symbol
from tests.support import dependent_rows
from tests.support.hidden_causes import confounded, linear_data, random_dag
from tests.support.mixed_tables import coins, independent_columns, learned_from, yes_or_no

CONFOUNDED = {"A o-> X", "B o-> Y", "X <-> Y"}


def links(learned):
    marks = learned.model.causality.marks
    return {f"{a} {link_symbol(ends)} {b}" for (a, b), ends in marks.items()}


def fci(columns, **options):
    return learned_from(columns, method="fci", **options)


def linear_columns(seed, seen, hidden, arcs, rows):
    rng = np.random.default_rng(seed)
    values = linear_data(rng, random_dag(rng, seen, hidden, arcs), seen, rows)
    return {f"v{v}": column for v, column in enumerate(values.T)}


KINDS = {
    "numbers": lambda rng, x: x,
    "skew": lambda rng, x: np.exp(x),
    "ties": lambda rng, x: x.clip(0),
    "ratings": lambda rng, x: np.digitize(x, [-2, -0.7, 0.7, 2]),
    "yes or no": lambda rng, x: yes_or_no(x > 0),
    "rare labels": lambda rng, x: np.array(list("cadb"))[np.digitize(x, [-0.5, 0.8, 3.2])],
    "blanks": lambda rng, x: np.where(rng.random(len(x)) < 0.15, np.nan, x),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_hidden_cause_is_found_in_any_kind_of_column(kind):
    rng = np.random.default_rng(0)
    learned = fci({name: KINDS[kind](rng, x) for name, x in confounded(rng).items()})
    assert links(learned) == CONFOUNDED
    assert learned.model.is_bare
    assert learned.model.causality.hidden_causes == (("X", "Y"),)


def test_shared_trends_make_no_links():
    rng = np.random.default_rng(0)
    walks = {name: x.cumsum() for name, x in confounded(rng, 1500).items()}
    assert links(fci({"date": dependent_rows.dates(np.arange(1500)), **walks})) == CONFOUNDED


@pytest.mark.parametrize(
    "draw",
    [
        coins,
        lambda rng: independent_columns(rng, 300, 27),
        dependent_rows.series(dependent_rows.walk),
        dependent_rows.panel(dependent_rows.mixed_subjects),
    ],
)
def test_independent_columns_get_no_link(draw):
    assert not links(fci(draw(np.random.default_rng(0))))


def test_few_hidden_causes_are_claimed_where_there_are_none():
    models = [fci(linear_columns(seed, 15, 0, 22, 1000)).model for seed in range(10)]
    found = sum(len(model.causality.marks) for model in models)
    assert found > 200
    # Random weights make some paths cancel, which no test can tell from a hidden cause.
    assert sum(len(model.causality.hidden_causes) for model in models) <= 2


def test_an_arrowhead_that_another_cause_contradicts_is_a_circle():
    a, b, c, x, y = np.random.default_rng(0).normal(size=(5, 4000))
    x = a + c + x
    # The paths from a to y cancel, as if x were no cause of y. But those from c do not.
    columns = {"a": a, "b": b, "c": c, "x": x, "y": x - a + b + y}
    assert "x o-> y" in links(fci(columns))


def test_one_independence_in_few_rows_shows_no_hidden_cause():
    assert "X <-> Y" not in links(fci(confounded(np.random.default_rng(0), 150)))


def fork(curve):
    return lambda z, w, e, f: ({"z": z, "x": curve(z) + e / 2, "y": curve(z) + f / 2}, "zx zy")


def products(z, w, e, f):
    return {"z": z, "w": w, "x": z * w + z + w + e, "y": z * w + z - w + f}, "zx zy wx wy"


def slopes_by_label(z, w, e, f):
    mean = np.where(w > 0, 2 * z + 1, -z / 2)
    return {"z": z, "w": yes_or_no(w > 0), "x": mean + e / 2, "y": mean + f / 2}, "zx zy wx wy"


def wave_in_a_triangle(z, w, e, f):
    return {"z": z, "x": z + e, "y": z + e + np.sin(5 * z) + f / 2}, "zx zy xy"


CURVES = {
    "square": fork(np.square),
    "sine": fork(lambda z: np.sin(2.5 * z)),
    "threshold": fork(lambda z: 2.0 * (z > 0.5)),
    "products": products,
    "slopes by label": slopes_by_label,
    "wave in a triangle": wave_in_a_triangle,
}


@pytest.mark.parametrize("method", ["fci", "pc"])
@pytest.mark.parametrize("curve", CURVES)
def test_curves_and_products_neither_make_nor_hide_links(curve, method):
    right = 0
    for seed in range(4):
        columns, truth = CURVES[curve](*np.random.default_rng(seed).normal(size=(4, 2000)))
        model = learned_from(columns, method=method).model
        assert not model.causality.hidden_causes
        right += set(map(frozenset, model.arcs)) == set(map(frozenset, truth.split()))
    assert right >= 3


def test_a_link_that_the_test_cannot_see_stays():
    a, noise, other = np.random.default_rng(0).normal(size=(3, 3000))
    b = noise * np.where(a > 0, 3, 1)
    assert len(links(fci({"a": a, "b": b, "c": a + b + other}))) == 3


def test_the_order_of_the_columns_does_not_matter():
    columns = linear_columns(1, 15, 4, 20, 500)
    assert links(fci(columns)) == links(fci(dict(reversed(columns.items()))))


def test_the_nodes_have_the_states_of_the_columns():
    columns = confounded(np.random.default_rng(0), 500)
    model = fci({**columns, "A": yes_or_no(columns["A"] > 0)}, bins=3).model
    assert set(model.variable("A").states) == {"yes", "no"}
    assert len(model.variable("X").states) == 3


def test_knowledge_settles_marks():
    a, b, c = np.random.default_rng(0).normal(size=(3, 1000)).cumsum(axis=0)
    chain = {"a": a, "b": b, "c": c}
    assert links(fci(chain)) == {"a o-o b", "b o-o c"}
    assert links(fci(chain, require=[("c", "b")])) == {"c -> b", "b -> a"}
    assert links(fci(chain, tier=[("a",), ("b", "c")])) == {"a o-> b", "b -> c"}
    assert links(fci(chain, forbid=[("c", "b")])) == {"a o-o b", "b o-> c"}
    assert not links(fci({"a": a, "b": b}, forbid=[("a", "b"), ("b", "a")]))


def test_a_hidden_cause_may_join_two_tiers():
    columns = confounded(np.random.default_rng(0))
    assert links(fci(columns, tier=[("A", "B"), ("X",), ("Y",)])) == CONFOUNDED


def test_the_bootstrap_gives_the_share_of_each_kind_of_link():
    learned = fci(confounded(np.random.default_rng(0)), bootstrap=20)
    assert links(learned) == CONFOUNDED
    assert learned.model.causality.marks["X", "Y"].confidence == 1
    shares = {row[:3]: row[3] for row in learned.link_shares if {row[0], row[2]} == {"X", "Y"}}
    assert sum(shares.values()) == pytest.approx(1)
    assert shares["X", "<->", "Y"] > 0.6


def test_college_plans(corpus):
    table = pgm.read_table(corpus / "causal" / "college-plans.tsv")
    tiers = [("sex", "ses", "iq"), ("pe",), ("cp",)]
    found = links(pgm.learn_structure(table, method="fci"))
    assert {"sex o-> pe", "ses o-> pe", "iq o-> pe", "iq o-o ses"} <= found
    marks = pgm.learn_structure(table, method="fci", tier=tiers).model.causality.marks
    assert marks["pe", "cp"].to_mark == "arrow"


def test_links_with_too_many_sets_to_try_are_named(monkeypatch):
    monkeypatch.setattr(search, "MAX_CANDIDATES", 1)
    assert "cut short" in fci(linear_columns(0, 8, 0, 20, 1000)).notes[-1]


def test_it_reports_and_can_be_stopped_or_cancelled(monkeypatch):
    monkeypatch.setattr("pgmstudio.engine.core.monitor._SECONDS_BETWEEN_REPORTS", 0)
    columns = confounded(np.random.default_rng(0))

    def during_the_tests(action):
        monitor = Monitor(lambda _, message: "hidden" in message and action(monitor))
        return fci(columns, monitor=monitor)

    assert "untested" in during_the_tests(Monitor.stop).stopped
    with pytest.raises(Cancelled):
        during_the_tests(Monitor.cancel)


@pytest.mark.parametrize(
    "option", [{"score": "bic"}, {"test": "g"}, {"binning": "width"}, {"intervention": "A"}]
)
def test_options_that_it_cannot_use_are_refused(option):
    with pytest.raises(StudioError, match="cannot use"):
        fci(confounded(np.random.default_rng(0), 50), **option)


def test_it_is_no_classifier():
    table = dependent_rows.table_of(confounded(np.random.default_rng(0), 50))
    with pytest.raises(StudioError, match="fci"):
        pgm.evaluate(table, "Y", method="fci")


def test_marks_are_compared():
    columns = confounded(np.random.default_rng(0))
    model = fci(columns).model
    assert pgm.compare_networks(model, model).distance == 0
    difference = pgm.compare_networks(fci(columns, require=[("A", "X")]).model, model)
    assert (difference.reversed, difference.distance) == ([("A", "X")], 1)
    drawn = pgm.BayesianNetwork([("X", "A"), ("Y", "X"), ("A", "B")])
    difference = pgm.compare_networks(model, drawn)
    assert (difference.missing, difference.extra) == ([("A", "B")], [("B", "Y")])


def test_pc_reports_colliders_that_conflict():
    columns = confounded(np.random.default_rng(0))
    learned = learned_from(columns, method="pc")
    assert learned.conflicts == [("X", "Y")]
    assert "fci" in learned.notes[-1]
    assert {"X", "Y"} in map(set, learned.undecided)
    del columns["B"]
    assert not learned_from(columns, method="pc").conflicts
