import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sales import QUICK, days, local_forecast, one_series, quick_forecast, shops
from support import shared

from learnloop.forecasting.design import ForecastRecipe


@pytest.mark.parametrize("which", [0, 2, 4])
@pytest.mark.parametrize("time", ["day", "number"])
def test_changing_the_rows_after_an_origin_changes_no_forecast_from_it(which, time):
    table = shops().with_columns(number=pl.int_range(pl.len()).over("shop"))
    options = {"series": "shop", "time": time, "horizon": 7, "known": "offer"}
    before = quick_forecast(table, **options).backtests
    origin = before["origin"].unique().sort()[which]
    wild = {"sold": -1000 * pl.col("sold").reverse(), "price": pl.col("price") + 90, "weather": pl.lit("fog")}
    changed = table.with_columns(
        pl.when(pl.col(time) > origin).then(new).otherwise(name).alias(name) for name, new in wild.items()
    )
    after = quick_forecast(changed, **options).backtests
    early = pl.col("origin") <= origin
    assert_frame_equal(before.filter(early).drop("actual"), after.filter(early).drop("actual"), check_exact=True)
    assert (before.filter(~early)["prediction"] != after.filter(~early)["prediction"]).all()


def test_a_backtest_is_the_forecast_that_the_rows_up_to_its_origin_give():
    table, recipe = shops(), ForecastRecipe(methods=("smoothing",), origins=3, rounds=(0,))
    backtests = local_forecast(table, series="shop", method=recipe).backtests
    origin = backtests["origin"].min()
    then = local_forecast(table.filter(pl.col("day") <= origin), series="shop", method=recipe).predict()
    assert backtests.filter(origin=origin)["prediction"].to_numpy() == pytest.approx(
        then["prediction"].to_numpy(), rel=1e-4
    )


def test_scores_are_those_of_the_backtests():
    table = shops(1).drop("shop")
    forecaster, sold = local_forecast(table, horizon=10), table["sold"].to_numpy()
    errors, naive_errors = [], []
    for row in forecaster.backtests.iter_rows(named=True):
        past = sold[: days(140).index(row["origin"]) + 1]
        assert row["actual"] == sold[len(past) - 1 + row["step"]]
        assert row["naive"] == past[-7:][(row["step"] - 1) % 7]
        scale = np.abs(past[7:] - past[:-7]).mean()
        errors.append(abs(row["prediction"] - row["actual"]) / scale)
        naive_errors.append(abs(row["naive"] - row["actual"]) / scale)
    assert forecaster.scores["mase"].value == pytest.approx(np.mean(errors))
    assert forecaster.evaluation.baseline["mase"].value == pytest.approx(np.mean(naive_errors))
    assert forecaster.by_horizon["mase"].to_numpy() == pytest.approx(np.reshape(errors, (-1, 10)).mean(axis=0))


def test_the_score_and_the_intervals_hold_on_later_rows():
    table = shops(40, 154).drop("offer")
    later = pl.col("day") >= days(141)[-1]
    forecaster = quick_forecast(table.filter(~later), series="shop", horizon=14)
    fresh = forecaster.predict().join(table, on=["shop", "day"])
    assert len(fresh) == 40 * 14
    assert 0.85 < fresh["sold"].is_between(fresh["lower"], fresh["upper"]).mean() < 0.95
    assert (fresh["sold"] - fresh["prediction"]).abs().mean() == pytest.approx(forecaster.scores["mae"].value, rel=0.15)
    assert forecaster.beats_baseline


def test_a_random_walk_is_not_said_to_be_beaten_and_its_intervals_widen():
    walk = np.random.default_rng(1).normal(size=300).cumsum()
    forecaster = quick_forecast(one_series(days(300), walk), horizon=16, season=1)
    assert not forecaster.beats_baseline
    assert "not clearly better than repeating the last value" in str(forecaster)
    widths = forecaster.predict().select(pl.col("upper") - pl.col("lower")).to_series()
    assert 2.5 < widths[-1] / widths[0] < 6


def test_boosting_earns_its_weight_where_only_it_can_see_the_pattern():
    table = shops(8, 200).with_columns(sold=pl.col("sold") * (1 + (pl.col("day").dt.day() <= 3)))  # Pay days.
    recipe = ForecastRecipe(origins=8, rows=4000, rounds=(80, 80))
    forecaster = quick_forecast(table, series="shop", horizon=7, method=recipe)
    assert forecaster.weights["boosting"] > 0.6
    assert sum(forecaster.weights.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "target", "horizon"), [("air_passengers.csv", "passengers", 12), ("bike_daily.csv", "cnt", 14)]
)
def test_public_series_beat_seasonal_naive(name, target, horizon):
    recipe = ForecastRecipe(origins=20, rows=QUICK.rows, rounds=QUICK.rounds)
    forecaster = quick_forecast(shared(f"series/{name}"), target, horizon=horizon, method=recipe)
    assert forecaster.scores["relative_error"].value < 0.9
