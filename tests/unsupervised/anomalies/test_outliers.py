import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import learnloop as ll
from learnloop.unsupervised.anomalies.isolation import isolation_forest


def people(rows=500, seed=0):
    rng = np.random.default_rng(seed)
    height = rng.normal(170, 10, rows)
    return pl.DataFrame(
        {
            "height": height.round(1),
            "weight": (height - 100 + rng.normal(0, 3, rows)).round(1),
            "income": rng.lognormal(10, 0.6, rows).round(),
            "town": rng.choice(["Oslo", "Bergen", "Bodø"], rows),
            "seen": np.datetime64("2024-01-01") + 1000 * seed + rng.integers(0, 300, rows),
        }
    )


@pytest.fixture(scope="module")
def found():
    return ll.outliers(people(), normal=True)


def test_the_isolation_score_is_scikit_learns():
    points = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32)
    theirs = -IsolationForest(n_estimators=300, max_samples=128, random_state=0).fit(points).score_samples(points)
    ours = [
        2.0 ** -isolation_forest(points, 128, np.random.default_rng(seed)).run({"points": points})[:, 0]
        for seed in range(5)
    ]
    assert np.abs(np.mean(ours, axis=0) - theirs).mean() < 0.01 < theirs.std() / 4


@pytest.mark.parametrize("rows", [2000, 8000], ids=["cross-fitted", "held out"])
def test_fresh_normal_rows_are_flagged_at_the_stated_rate(rows):
    found = ll.outliers(people(rows), normal=True, false_alarm_rate=0.05)
    fresh = found.predict(people(6000, seed=1))
    assert fresh["outlier"].mean() == pytest.approx(0.05, abs=0.014)
    assert (fresh["outlier"] == (fresh["p_value"] <= 0.05)).all()
    assert (fresh["outlier"] == fresh["reasons"].is_not_null()).all()
    assert (fresh["score"] > found.at(0.2).threshold).mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"income": 4e5}, "income = 400,000 (expected"),
        ({"height": 152, "weight": 88}, "eight = "),
        ({"town": "Atlantis"}, "town = Atlantis (rare"),
        ({"income": None}, "income is blank (rare"),
    ],
    ids=["far value", "odd combination", "new category", "new blank"],
)
def test_an_odd_row_is_flagged_for_the_right_reason(found, change, reason):
    ordinary = {"height": 170, "weight": 70, "income": 22_000, "town": "Oslo"}
    assert not found.predict_one(ordinary)["outlier"]
    verdict = found.predict_one(ordinary | change)
    assert verdict["outlier"]
    assert reason in verdict["reasons"].split("); ")[0]


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"errors": 3}, "errors = 3 (rare; expected 0)"), ({"state": "stalled"}, "state = stalled (rare; expected idle)")],
)
def test_a_change_in_a_column_that_never_varied_is_odd(change, reason):
    found = ll.outliers(people(200).with_columns(year=2020, errors=0, state=pl.lit("idle")), normal=True)
    ordinary = {"height": 170, "weight": 70, "income": 22_000, "town": "Oslo", "errors": 0.0, "state": "Idle"}
    assert not found.predict_one(ordinary | {"year": 2021})["outlier"]
    assert found.predict_one(ordinary | change)["reasons"] == reason


def test_explaining_gives_the_parts_of_any_rows_score(found):
    parts = found.explain(people(20), reasons=2)
    assert_allclose(parts[:, :3].mean_horizontal(), found.predict(people(20))["score"], atol=1e-5)
    assert parts["reason_1"].null_count() == 0
    assert (parts["share_1"] >= parts["share_2"].fill_null(0)).all()


def test_outliers_that_are_alike_do_not_hide_each_other():
    rng = np.random.default_rng(0)
    points = np.r_[rng.normal(size=(600, 4)), 5 + 0.1 * rng.normal(size=(20, 4))]
    assert ll.outliers(points, false_alarm_rate=0.05).flags[600:].all()


@pytest.mark.parametrize("far", [1, 6])
def test_among_identical_rows_the_far_ones_come_first(far):
    points = np.r_[np.ones((700, 2)), 1 + 3.0 * np.arange(1, far + 1)[:, None].repeat(2, axis=1)]
    found = ll.outliers(points)
    assert np.isfinite(found.row_scores).all()
    assert np.flatnonzero(found.flags).tolist() == list(range(700, 700 + far))
    assert found.oddest()[0][0] == 700 + far


def test_a_small_table_gets_a_rate_that_it_can_support():
    found = ll.outliers(np.array([3.1, 2.9, 3.4, 3.0, 2.7, 310, 3.3, 2.8, 3.2, 3.05, 2.95, 3.15]))
    assert (found.false_alarm_rate, np.flatnonzero(found.flags).tolist()) == (0.2, [5])


def test_a_few_labels_measure_it_and_change_nothing():
    rows = people(200).with_columns(pl.col("weight") + 12 * (pl.int_range(200) < 8))
    labelled = rows.with_columns(checked=pl.Series(["fraud"] * 8 + ["fine"] * 30 + [None] * 162))
    found = ll.outliers(labelled, target="checked", positive="Fraud", false_alarm_rate=0.05)
    assert_allclose(found.row_scores, ll.outliers(rows).row_scores)
    assert found.scores["auc"].value == pytest.approx(roc_auc_score(np.arange(38) < 8, found.row_scores[:38]))
    assert found.scores["recall"].value == pytest.approx(found.flags[:8].mean())
    assert found.evaluate(labelled, "checked", "fraud") == found.scores
    assert set(found.evaluate(rows.head(8).with_columns(bad=True), "bad")) == {"recall"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"false_alarm_rate": 5}, "0.01 for 1%"),
        ({"false_alarm_rate": 0.001}, "Ask for 0.0198 or more"),
        ({"target": "town"}, "Name it in positive"),
        ({"target": "town", "positive": "Olso"}, "Did you mean 'oslo'"),
        ({"target": "town", "positive": "Oslo", "normal": True}, "said to be normal"),
        ({"positive": "Oslo"}, "no column of labels"),
        ({"normal": "normal.csv"}, "normal is True or False"),
        ({"data": people(4)}, "at least 10 rows"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        ll.outliers(**{"data": people(50), **options})
