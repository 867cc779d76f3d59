from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sales import days, local_forecast, one_series, quick_forecast, shops, told

import learnloop as ll


def values_of(forecaster, series=0):
    history = forecaster.history
    return history.cells[history.bounds[series] : history.bounds[series + 1], 0]


def test_the_order_of_the_rows_does_not_matter():
    table = shops()
    ordered, shuffled = (
        quick_forecast(each, series="shop") for each in (table, table.sample(fraction=1, shuffle=True, seed=0))
    )
    assert_frame_equal(ordered.predict(), shuffled.predict(), check_exact=True)


def test_a_gap_and_a_repeat_in_the_last_series_alone():
    table = shops().drop("offer", "weather", "price")
    forecaster = local_forecast(pl.concat([table[:-9], table[-6:], table[-1].with_columns(sold=0.0)]), series="shop")
    assert "3 of 560 periods in 'shop03'" in told(forecaster, "gaps")
    assert "in 'shop03'. Their 'sold' was averaged" in told(forecaster, "repeats")
    assert np.isnan(values_of(forecaster, 3)[-9:-6]).all()
    assert values_of(forecaster, 3)[-1] == table["sold"][-1] / 2


@pytest.mark.parametrize("clock", [False, True])
def test_transactions_are_summed_by_day_with_zeros_between(clock):
    rng = np.random.default_rng(0)
    counts = np.append(rng.poisson(2, 99), 1) if not clock else rng.poisson(30, 100) * (np.arange(100) != 50)
    when = np.repeat(days(100), counts).tolist()
    if clock:
        when = [datetime(*day.timetuple()[:3]) + timedelta(seconds=int(rng.integers(30_000, 60_000))) for day in when]
    forecaster = local_forecast(one_series(when, np.full(len(when), 2.5)), horizon=3)
    assert forecaster.frequency == "day"
    assert values_of(forecaster).tolist() == (2.5 * counts).tolist()
    assert "summed" in told(forecaster, "repeats")
    assert "taken as 0" in told(forecaster, "gaps")


def test_the_rules_can_be_set():
    table = one_series([*days(20), *days(20), days(22)[-1]], [1.0] * 20 + [3.0] * 21)
    assert values_of(local_forecast(table, repeats="mean", gaps="zero"))[-3:].tolist() == [2, 0, 3]
    assert values_of(local_forecast(table, repeats="sum", gaps="unknown"))[-3:] == pytest.approx(
        [4, np.nan, 3], nan_ok=True
    )


def test_a_file_joined_to_itself_is_not_doubled():
    table = one_series(days(30))
    assert values_of(local_forecast(pl.concat([table, table]))).tolist() == table["sold"].to_list()


def test_exports_that_overlap_are_not_summed():
    table = one_series(days(100))
    revised = table[-15:].with_columns(pl.col("sold") + 1)
    assert local_forecast(pl.concat([table, revised])).predict()["prediction"].mean() == pytest.approx(50, abs=2)


@pytest.mark.parametrize(
    ("draw", "rules"),
    [
        (lambda rng: rng.normal(80, 1, 150), ("mean", "unknown")),
        (lambda rng: 10 * np.sin(np.arange(150) / 20) + rng.normal(size=150), ("mean", "unknown")),
        (lambda rng: rng.normal(80, 10, 150), ("sum", "zero")),
        (lambda rng: rng.integers(1, 4, 150), ("sum", "zero")),
    ],
    ids=["weights", "temperatures", "amounts", "quantities"],
)
def test_readings_at_odd_times_are_told_from_transactions(draw, rules):
    rng = np.random.default_rng(0)
    when = np.datetime64("2020-01-01", "ms") + np.sort(rng.integers(200 * 86_400_000, size=150)).astype("m8[ms]")
    layout = local_forecast(one_series(when, draw(rng))).layout
    assert (layout.repeats, layout.gaps) == rules


@pytest.mark.parametrize("year", [1900, 2202])
def test_a_mistyped_year_is_set_aside(year):
    when = days(60)
    when[30] = when[30].replace(year=year)
    forecaster = local_forecast(one_series(when), horizon=1)
    assert forecaster.predict()["when"].to_list() == days(61)[-1:]
    assert f"{year}-02-02" in told(forecaster, "stray_times")


def test_a_last_count_off_the_step_merges_no_periods():
    forecaster = local_forecast(one_series([*range(0, 21, 2), 21], np.arange(12.0)), time="when")
    assert values_of(forecaster).tolist() == list(range(12))


def test_a_few_series_of_unlike_size_leave_the_error_above_zero():
    table = shops(3).with_columns(pl.col("sold") * pl.when(shop="shop00").then(50).otherwise(1))
    mae = local_forecast(table, series="shop").scores["mae"]
    assert 0.3 * mae.value < mae.low < mae.value


def test_pandas_names_for_months_are_frequencies():
    names = [local_forecast(one_series(days(800)), frequency=code).frequency for code in ("MS", "2ME", "QE")]
    assert names == ["month", "2 months", "quarter"]


def test_a_forgotten_series_column_is_pointed_out():
    assert "each 'shop' apart" in told(local_forecast(shops()), "repeats")


def test_series_that_start_late_end_early_or_are_very_short():
    index = pl.int_range(pl.len()).over("shop")
    spans = {"shop00": (0, 140), "shop01": (135, 140), "shop02": (0, 100), "shop03": (139, 140), "shop04": (0, 140)}
    table = shops(5).filter(
        pl.any_horizontal((pl.col("shop") == shop) & index.is_between(*span, "left") for shop, span in spans.items())
    )
    forecaster = quick_forecast(table, series="shop", horizon=7)
    ahead = forecaster.predict()
    assert ahead.group_by("shop", maintain_order=True).first()["day"].to_list() == [
        days(141)[end] for _, end in spans.values()
    ]
    assert (
        (ahead["lower"] >= 0) & (ahead["lower"] < ahead["prediction"]) & (ahead["prediction"] < ahead["upper"])
    ).all()
    assert (ahead["upper"] < 4 * table["sold"].max()).all()
    assert "'shop01', 'shop03'. So short a series falls back on smoothing" in told(forecaster, "short_series")
    assert "'shop02'" in told(forecaster, "ends_early")


@pytest.mark.parametrize(
    "values",
    [
        [3, 4],
        [3, 5, 4],
        [3, 5, 4, 6, 5],
        [7] * 40,
        [0] * 40,
        [-2, 0, -1, 5, -3] * 8,
        [1e15, 2e15] * 9,
        [1e-9, 3e-9] * 9,
    ],
)
def test_the_least_of_series_gets_a_forecast_a_summary_and_a_page(values):
    forecaster = quick_forecast(one_series(days(len(values)), values), horizon=10)
    ahead = forecaster.predict().drop("when").to_numpy()
    assert np.isfinite(ahead).all()
    assert (np.abs(ahead[:, 0]) <= 4 * np.abs(values).max()).all()
    assert "nan" not in str(forecaster)
    assert forecaster.page().sections


def test_nearly_all_zeros_aim_at_the_mean_and_never_go_below_zero():
    rates = np.geomspace(0.02, 0.6, 12)
    table = shops(12, 200).with_columns(sold=np.random.default_rng(0).poisson(np.repeat(rates, 200)))
    table = table.with_columns(sold=pl.when(pl.col("shop") == "shop11").then(pl.col("sold") - 5).otherwise("sold"))
    forecaster = quick_forecast(table, series="shop", horizon=14)
    ahead = forecaster.predict(quantiles=[0.01], samples=2)
    assert ahead.filter(shop="shop11")["upper"].max() < 0
    others = ahead.filter(pl.col("shop") != "shop11").drop("shop", "day")
    assert others.to_numpy().min() >= 0
    assert others["prediction"].mean() == pytest.approx(rates[:-1].mean(), rel=0.35)
    assert "mean" in told(forecaster, "many_zeros")


def test_series_come_back_as_given_under_awkward_names():
    table = shops(2).select(
        **{
            "^a$": pl.col("shop").replace_strict({"shop00": "007", "shop01": None}),
            "*": 3,
            "prediction": "day",
            "x[0]": "sold",
        }
    )
    forecaster = local_forecast(table, "x[0]", series=["^a$", "*"], horizon=1)
    assert forecaster.predict().columns == ["^a$", "*", "prediction", "prediction_learnloop", "lower", "upper"]
    assert [row[:2] for row in forecaster.predict(table).rows()] == [("007", 3), (None, 3)]
    assert len(forecaster.backtests)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "slod"}, "Did you mean 'sold'"),
        ({"target": "weather"}, "a forecast is of numbers"),
        ({"series": "day", "time": "day"}, "two of target, time"),
        ({"known": "sold"}, "two of target, time"),
        ({"horizon": 0}, "horizon is 0"),
        ({"horizon": "7"}, "horizon is '7'"),
        ({"season": 2.5}, "The season is 2.5"),
        ({"method": "tehta"}, "Did you mean 'theta'"),
        ({"repeats": "last"}, "no rule 'last' for repeats"),
        ({"seconds": 0}, "The time allowed is 0"),
        ({"data": {"sold": [1, 2, 3]}}, "No column holds the time"),
        ({"seed": -1}, "seed is -1"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        ll.forecast(**{"data": shops(), "target": "sold", **options})


def test_a_count_that_is_out_of_step_is_pointed_out():
    def messages(days):
        found = ll.forecast({"day": days, "weight": range(len(days))}, "weight", method="naive").findings
        return [each.message for each in found if each.kind == "odd_times"]

    assert not messages([*range(0, 24, 2)])
    assert "such as that of 23, do not keep to the step of 2" in messages([*range(0, 24, 2), 23])[0]
