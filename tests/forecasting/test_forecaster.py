import subprocess
import sys
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sales import days, local_forecast, one_series, quick_forecast, shops, told

import learnloop as ll

TABLE = shops(4, 161)
PAST, NEWER, FUTURE = (
    TABLE.filter(pl.col("day").is_in(days(161)[span])) for span in (slice(140), slice(140, 154), slice(154, None))
)
NEXT = TABLE.filter(pl.col("day").is_in(days(147)[140:]))


@pytest.fixture(scope="module")
def plain():
    return quick_forecast(PAST, series="shop", horizon=7)


@pytest.fixture(scope="module")
def informed():
    return quick_forecast(PAST, series="shop", horizon=7, known="offer")


def error(ahead):
    joined = ahead.join(TABLE, on=["shop", "day"])
    assert len(joined) == 28
    return (joined["prediction"] / joined["sold"] - 1).abs().mean()


def test_known_columns_improve_the_forecast(plain, informed):
    assert plain.predict().columns == ["shop", "day", "prediction", "lower", "upper"]
    assert error(informed.predict(future=NEXT)) < min(0.07, 0.7 * error(plain.predict()))
    assert informed.scores["mase"].value < 0.7 * plain.scores["mase"].value


def test_the_future_is_read_for_the_known_columns_alone(informed):
    expected = informed.predict(future=NEXT.select("shop", "day", "offer"))
    assert_frame_equal(informed.predict(future=NEXT.with_columns(sold=0, price=99).reverse()), expected)
    assert_frame_equal(informed.predict(NEXT.drop("sold")), expected)


def test_a_future_that_names_no_series_holds_for_all(informed):
    calendar = NEXT.filter(shop="shop00").select("day", "offer")
    each = NEXT.drop("offer").join(calendar, on="day")
    assert_frame_equal(informed.predict(future=calendar), informed.predict(future=each))


def test_missing_future_values_are_refused_or_pointed_out(informed):
    with pytest.raises(ll.DataError, match="needs 'offer' from 2022-05-23 to 2022-05-29"):
        informed.predict()
    with pytest.raises(ll.DataError, match="lacks 'offer'"):
        informed.predict(future=NEXT.drop("offer"))
    with pytest.raises(ll.DataError, match="No row of the future is later than 2022-05-22"):
        informed.predict(future=PAST)
    with pytest.warns(ll.LearnloopWarning, match="25% of the periods to come have no value"):
        informed.predict(future=NEXT[:-7])
    assert "Give the coming values of 'offer'" in str(informed)


def test_blank_rows_at_the_end_give_the_horizon_and_the_known_columns(informed):
    forecaster = quick_forecast(pl.concat([PAST, NEXT.select("shop", "day", "offer")], how="diagonal"), series="shop")
    assert (forecaster.horizon, forecaster.known) == (7, ("offer",))
    assert_frame_equal(forecaster.predict(), informed.predict(future=NEXT))


def test_parts_of_the_target_are_never_taken_as_known():
    table = PAST.with_columns(casual=(pl.col("sold") * pl.col("price") / 10).round()).with_columns(
        members=pl.col("sold") - pl.col("casual")
    )
    blank = NEXT.select("shop", "day", "offer", casual=0.0, members=0.0)
    forecaster = local_forecast(pl.concat([table, blank], how="diagonal"), series="shop")
    assert forecaster.known == ("offer",)
    assert "exactly from 'casual', 'members'" in told(forecaster, "leak")


def test_newer_history_moves_the_origin_whether_or_not_it_repeats_the_old(plain):
    ahead = plain.predict(NEWER)
    assert ahead["day"].unique().sort().to_list() == days(161)[154:]
    assert_frame_equal(plain.predict(pl.concat([PAST, NEWER])), ahead, rel_tol=1e-3)
    assert_frame_equal(plain.predict(PAST), plain.predict())
    assert (plain.predict(NEWER.with_columns(sold=2 * pl.col("sold")))["prediction"] > 1.2 * ahead["prediction"]).all()


def test_newer_history_with_its_future(informed):
    together = pl.concat([NEWER, FUTURE.drop("sold")], how="diagonal")
    assert_frame_equal(informed.predict(together), informed.predict(NEWER, FUTURE))
    assert error(informed.predict(NEWER, FUTURE)) < 0.08


def test_newer_history_may_bring_a_new_series_and_leave_out_an_old_one(plain):
    ahead = plain.predict(NEWER.filter(shop="shop00").with_columns(shop=pl.lit("new")))
    assert_frame_equal(ahead.filter(pl.col("shop") != "new"), plain.predict(), rel_tol=1e-3)
    assert ahead.filter(shop="new")["day"].to_list() == days(161)[154:]


def test_newer_transactions_leave_zeros_in_a_series_that_had_none():
    table = shops(2, 60).select("shop", "day", "sold")
    forecaster = local_forecast(table.filter(pl.col("day") < days(31)[-1]), series="shop", gaps="zero", horizon=1)
    ahead = forecaster.predict(table.filter(shop="shop00")[30:])
    assert ahead["day"].to_list() == [days(61)[-1]] * 2
    assert ahead["prediction"][1] < 0.15 * table.filter(shop="shop01")["sold"].mean()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"history": PAST.filter(pl.col("day") < days(100)[-1])}, "no test of it"),
        ({"history": FUTURE}, "leaves out 14 periods"),
        ({"future": NEXT}, "do not change"),
    ],
)
def test_doubtful_rows_are_pointed_out(plain, rows, message):
    with pytest.warns(ll.LearnloopWarning, match=message):
        plain.predict(**rows)


def test_the_order_quantity_is_the_newsvendors():
    table = shops(30).select("shop", "day", sold=np.random.default_rng(0).normal(200, 20, 30 * 140).round())
    orders = local_forecast(table, series="shop", horizon=7).decide({"too_many": 1, "too_few": 4})
    z = NormalDist().inv_cdf(0.8)
    assert orders["action"].mean() == pytest.approx(200 + 20 * z, abs=3)
    assert orders["expected_cost"].mean() == pytest.approx(5 * 20 * NormalDist().pdf(z), rel=0.15)
    assert (orders["action"] % 1 == 0).all()


def test_costs_read_the_future_or_else_the_last_value(informed):
    costs = {"too_many": 1, "too_few": "price"}
    last = PAST.group_by("shop", maintain_order=True).last()["price"].to_numpy().repeat(7)
    demand = informed.distribution(future=NEXT)
    for future, price in ((NEXT.reverse(), NEXT["price"].to_numpy()), (NEXT.drop("price"), last)):
        expected = demand.outcomes((price / (1 + price))[:, None])[:, 0].round()
        assert informed.decide(costs, future=future)["action"].to_list() == expected.tolist()
    with pytest.raises(ll.DataError, match="reads the column 'margin'"):
        informed.decide({"too_many": 1, "too_few": "margin"}, future=NEXT)


def test_a_misspelt_series_in_a_cost_is_pointed_out(plain):
    misspelt = PAST["shop"][0] + "s"
    with pytest.warns(ll.LearnloopWarning, match=misspelt):
        plain.decide({"too_many": 1, "too_few": f"CASE WHEN shop = '{misspelt}' THEN 4 ELSE 2 END"})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("horizon", [3, 40])
def test_a_level_in_a_cost_is_held_against_the_whole_history(horizon):
    days = {"day": range(60), "sold": np.random.default_rng(0).poisson(20, 60), "sky": ["sunny", "rain"] * 30}
    model = ll.forecast(days, "sold", time="day", horizon=horizon, method="naive")
    model.decide({"too_many": 1, "too_few": "CASE WHEN sky = 'sunny' THEN 4 ELSE 2 END"})
    with pytest.warns(ll.LearnloopWarning, match="Did you mean 'sunny'"):
        model.decide({"too_many": 1, "too_few": "CASE WHEN sky = 'suny' THEN 4 ELSE 2 END"})


def test_coverage_and_quantiles_agree(plain):
    ahead = plain.predict(coverage=0.5, quantiles=[0.25, 0.75])
    assert ahead["lower"].equals(ahead["q_0.25"], check_names=False)
    assert ahead["upper"].equals(ahead["q_0.75"], check_names=False)


def test_the_recipe_repeats_a_run_that_had_a_clock():
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    first = ll.forecast(one_series(days(80)), "sold", horizon=5, seconds=60, seed=3)
    again = ll.forecast(one_series(days(80)), "sold", horizon=5, seconds=0.001, method=first.recipe)
    assert_frame_equal(first.predict(), again.predict(), check_exact=True)
    assert first.scores == again.scores
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_with_no_time_there_is_still_a_forecast():
    hurried = ll.forecast(PAST, "sold", series="shop", seconds=0.001)
    assert "no time for boosting" in told(hurried, "out_of_time")
    assert error(hurried.predict()) < 0.2
    again = ll.forecast(PAST, "sold", series="shop", method=hurried.recipe)
    assert_frame_equal(hurried.predict(), again.predict(), check_exact=True)


def test_one_method_alone():
    ahead = ll.forecast(PAST, "sold", series="shop", method="naive").predict()
    assert ahead["prediction"].to_list() == PAST.filter(pl.col("day") >= days(134)[-1])["sold"].to_list()


def test_a_saved_forecaster_predicts_with_no_training_library(informed, tmp_path):
    informed.save(tmp_path / "shops.model")
    pl.concat([NEWER, FUTURE.drop("sold")], how="diagonal").write_csv(tmp_path / "newer.csv")
    script = (
        "import sys, learnloop as ll; ll.load('shops.model').predict('newer.csv').write_parquet('ahead.parquet');"
        "print(*{'lightgbm', 'sklearn', 'scipy', 'onnx', 'pandas', 'matplotlib', 'numba'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not run.stdout.strip()
    assert_frame_equal(pl.read_parquet(tmp_path / "ahead.parquet"), informed.predict(NEWER, FUTURE))


def test_the_report_shows_the_forecast_and_keeps_text_as_text(tmp_path):
    table = shops(2).with_columns(pl.col("shop").replace("shop00", "<script>"))
    local_forecast(table, series="shop").report(tmp_path / "shops.html")
    page = (tmp_path / "shops.html").read_text()
    assert page.count("<svg") == 6
    assert "&lt;script&gt;" in page
    assert "<script" not in page
