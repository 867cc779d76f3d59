"""What every density promises, by either method."""

import datetime as dt
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from support import customers, shared

import learnloop as ll

pytestmark = pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning", "error::RuntimeWarning")
each_method = pytest.mark.parametrize("method", ["kernel", "mixture"])

RNG = np.random.default_rng(0)
COLUMNS = {
    "normal": RNG.normal(5e6, 300, 400),
    "skewed": RNG.lognormal(3, 1, 400),
    "heavy tails": RNG.standard_t(2, 400),
    "shares": RNG.beta(3, 1, 400),
    "counts": RNG.poisson(12, 400),
    "few values": RNG.choice([10, 20, 50], 400),
    "mostly zero": RNG.poisson(30, 400) * (RNG.random(400) < 0.4),
    "a pile inside": np.where(RNG.random(400) < 0.3, 4.0, RNG.normal(4, 1, 400).round(1)),
}
COVARIANCE = np.array([[1, 0.8, 0.3], [0.8, 1, 0.1], [0.3, 0.1, 1]])


@cache
def of_column(name, method):
    return ll.density({"x": COLUMNS[name]}, method=method)


@cache
def of_customers(method):
    return ll.density(customers(300).drop("town", "tier"), method=method)


@cache
def of_normal():
    return ll.density(
        dict(zip("abc", np.random.default_rng(1).multivariate_normal([0, 0, 0], COVARIANCE, 4000).T, strict=True)),
        components=1,
    )


@each_method
@pytest.mark.parametrize("name", COLUMNS)
def test_the_density_integrates_to_1_and_agrees_with_probabilities_and_samples(name, method):
    fitted, values = of_column(name, method), COLUMNS[name]
    reach = np.ptp(values)
    grid = np.linspace(values.min() - reach, values.max() + reach, 12_001) + 1e-6
    masses = fitted.predict({"x": grid})["density"].to_numpy() * (grid[1] - grid[0])
    assert masses.sum() == pytest.approx(1, abs=0.015)

    low, high = np.quantile(values, [0.2, 0.7], method="nearest").tolist()
    chance, half = fitted.probability({"x": (low, high)}), fitted.variables[0].step / 2
    assert masses[(low - half <= grid) & (grid <= high + half)].sum() == pytest.approx(chance, abs=0.015)
    assert fitted.sample(8000)["x"].is_between(low, high).mean() == pytest.approx(chance, abs=0.02)
    assert np.mean((low <= values) & (values <= high)) == pytest.approx(chance, abs=0.06)


@each_method
@pytest.mark.parametrize(
    ("name", "truth"), [("normal", stats.norm(5e6, 300)), ("skewed", stats.lognorm(1, scale=np.e**3))]
)
def test_fresh_rows_score_nearly_as_under_the_true_density_and_as_reported(name, truth, method):
    fitted, fresh = of_column(name, method), truth.rvs(3000, random_state=1)
    score = fitted.predict({"x": fresh})["log_density"].mean()
    assert score == pytest.approx(truth.logpdf(fresh).mean(), abs=0.04)
    assert fitted.scores["log_density"].low < score < fitted.scores["log_density"].high


@each_method
def test_new_rows_keep_to_the_bounds_and_the_rounding(method):
    assert of_column("shares", method).sample(3000)["x"].is_between(0, 1).all()
    assert set(of_column("few values", method).sample(300)["x"]) == {10, 20, 50}
    amounts = of_column("mostly zero", method).sample(3000)["x"]
    assert (amounts.dtype, amounts.min()) == (pl.Int64, 0)
    assert (amounts == 0).mean() == pytest.approx(np.mean(COLUMNS["mostly zero"] == 0), abs=0.03)
    tenths = of_column("a pile inside", method).sample(300)["x"].to_list()
    assert tenths == [round(value, 1) for value in tenths]
    assert of_column("skewed", method).predict_one({"x": -1})["density"] == 0


def test_probabilities_and_conditioning_equal_the_normal_formulas():
    fitted, truth = of_normal(), stats.multivariate_normal(cov=COVARIANCE, seed=0)
    box = {"a": (0, None), "b": (-1, 0.5), "c": (None, 1)}
    assert fitted.probability(box) == pytest.approx(truth.cdf([9, 0.5, 1], lower_limit=[0, -1, -9]), abs=0.01)
    assert fitted.interval("b", 0.9, {"a": 1}) == pytest.approx(stats.norm(0.8, 0.6).interval(0.9), abs=0.05)
    assert fitted.mean("b", {"a": (0, None)}) == pytest.approx(0.8 * np.sqrt(2 / np.pi), abs=0.03)
    conditional = fitted.predict([{"a": 1, "b": 0.5, "c": None}], given=["a"])["density"][0]
    assert conditional == pytest.approx(stats.norm(0.8, 0.6).pdf(0.5), rel=0.05)


def test_rows_drawn_within_several_ranges_are_those_that_rejection_would_give():
    drawn = of_normal().sample(4000, {"a": (0, None), "b": (None, 0.3)})
    kept = of_normal().sample(40_000, seed=1).filter(pl.col("a") >= 0, pl.col("b") <= 0.3)
    assert drawn["a"].min() >= 0
    for name in "abc":
        assert stats.ks_2samp(drawn[name], kept[name]).statistic < 0.035


@each_method
def test_new_rows_have_the_users_columns_and_types_and_meet_the_conditions(method):
    fitted = of_customers(method)
    rows = fitted.sample(
        200, {"plan": ["PLUS", "basic"], "tenure": 12, "paperless": True, "joined": ("2021-01-01", None)}
    )
    assert rows.schema == customers().drop("town", "tier", "note").schema
    assert not any(rows.null_count().row(0))
    assert (set(rows["plan"]), set(rows["tenure"]), set(rows["paperless"])) == ({"plus", "basic"}, {12}, {True})
    assert rows["joined"].min() >= dt.date(2021, 1, 1)
    assert fitted.sample(0).schema == rows.schema


@each_method
def test_a_class_steers_the_rows_that_are_generated(method):
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 3, 300)
    fitted = ll.density(
        {"kind": np.array(list("abc"))[kind], "x": rng.normal(10 * kind), "y": rng.normal(-kind)}, method=method
    )
    assert fitted.sample(300, {"kind": "c"})["x"].median() == pytest.approx(20, abs=0.5)
    assert fitted.probability({"kind": "b"}, {"x": 10}) > 0.97
    assert sum(fitted.probability({"kind": level}) for level in "abc") == pytest.approx(1)


@each_method
def test_blanks_are_integrated_out_and_do_not_weaken_a_relation(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    y = np.where(x + rng.normal(size=600) > 0.5, np.nan, x + rng.normal(0, 0.3, 600))
    fitted = ll.density({"x": x, "y": y}, method=method)
    assert fitted.mean("y", {"x": 1}) == pytest.approx(1, abs=0.2)
    grid = np.linspace(-8, 8, 801)
    joint = fitted.predict({"x": np.full(801, 0.5), "y": grid})["density"]
    assert fitted.predict_one({"x": 0.5, "y": None})["density"] == pytest.approx(np.trapezoid(joint, grid), rel=1e-3)
    assert fitted.predict_one({"x": None, "y": None})["density"] is None


@each_method
def test_a_row_scores_the_same_alone_in_a_batch_and_after_saving(method, tmp_path):
    fitted, new = (
        of_customers(method),
        customers(12, seed=1).with_columns(plan=pl.Series(["new", None, *["plus"] * 10])),
    )
    batch = fitted.predict(new)
    assert batch["log_density"].is_finite().all()
    assert_frame_equal(pl.DataFrame([fitted.predict_one(row) for row in new.to_dicts()]), batch)
    assert fitted.predict(new[:0]).shape == (0, 2)
    fitted.save(tmp_path / "a.model")
    loaded = ll.load(tmp_path / "a.model")
    assert_frame_equal(loaded.predict(new), batch)
    assert_frame_equal(loaded.sample(5), of_customers.__wrapped__(method).sample(5))
    assert ("holds_rows" in {finding.kind for finding in loaded.findings}) == (method == "kernel")


@each_method
def test_the_geyser(method):
    geyser = pl.read_csv(shared("classics/faithful.csv"))
    waits, joint = ll.density(geyser, ["waiting"], method=method), ll.density(geyser, method=method)
    assert round(waits.mean("waiting")) == 71
    assert waits.peaks("waiting") == pytest.approx([54, 80], abs=1)
    assert waits.probability({"waiting": (66, 76)}) == pytest.approx(0.17, abs=0.03)
    assert waits.probability({"waiting": (75, 85)}) == pytest.approx(0.43, abs=0.03)
    assert joint.interval("waiting", 0.9, {"eruptions": (None, 3)}) == pytest.approx((46, 64), abs=2)
    assert joint.interval("waiting", 0.9, {"eruptions": (3, None)}) == pytest.approx((70, 90), abs=2)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fitted: fitted.probability({"tenur": (1, 2)}), "Did you mean 'tenure'"),
        (lambda fitted: fitted.probability({"tenure": (9, 2)}), "low end first"),
        (lambda fitted: fitted.probability({"tenure": (1, 2, 3)}), "one value, or a range"),
        (lambda fitted: fitted.probability({"tenure": "soon"}), "no value of 'tenure'"),
        (lambda fitted: fitted.probability({"tenure": 3}, {"tenure": 3}), "is given"),
        (lambda fitted: fitted.probability("tenure"), "Give a dict"),
        (lambda fitted: fitted.sample(1, {"plan": "pluss"}), "Did you mean 'plus'"),
        (lambda fitted: fitted.sample(1, {"spend": -5}), "No row can meet"),
        (lambda fitted: fitted.sample(10**9), "whole number from 0"),
        (lambda fitted: fitted.interval("plan"), "no order"),
        (lambda fitted: fitted.interval("fee", 90), "between 0 and 1"),
    ],
)
def test_a_bad_question_is_refused_with_its_cure(ask, message):
    with pytest.raises(ll.LearnloopError, match=message):
        ask(of_customers("mixture"))
