"""Future times keep the calendar and the spelling of past ones. pandas' own calendars give the answers."""

import io
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sales import days, local_forecast, one_series, told

import learnloop as ll


def coming(table, horizon, **options):
    return local_forecast(table, horizon=horizon, **options).predict()


@pytest.mark.parametrize(
    ("code", "count", "name", "seasons"),
    [
        ("ME", 25, "month", (12,)),
        ("ME", 3, "month", (12,)),
        ("MS", 25, "month", (12,)),
        ("BME", 25, "month", (12,)),
        ("BMS", 25, "month", (12,)),
        ("QE-NOV", 13, "quarter", (4,)),
        ("YE", 9, "year", ()),
        ("W-WED", 30, "week", (52,)),
        ("4W", 20, "4 weeks", (13,)),
        ("D", 30, "day", (7, 365)),
        ("B", 43, "business day", (5, 261)),
        ("B", 9, "business day", (5, 261)),
        ("h", 100, "hour", (24, 168)),
        ("bh", 250, "open hour", (8, 40)),
        ("15min", 200, "15 minutes", (96, 672)),
        ("s", 200, "second", (60,)),
    ],
)
def test_future_times_keep_the_calendar(code, count, name, seasons):
    times = pd.date_range("2023-01-02", periods=count + 12, freq=code)
    forecaster = local_forecast(one_series(times[:count].to_numpy()).reverse(), horizon=12)
    assert forecaster.predict()["when"].to_list() == times[count:].to_list()
    assert (forecaster.frequency, forecaster.seasons) == (name, seasons)
    assert "gaps" not in [finding.kind for finding in forecaster.findings]


@pytest.mark.parametrize("end", ["2024-03-30 20:00", "2024-10-26 20:00", "2024-04-02 00:00", "2024-10-29 00:00"])
@pytest.mark.parametrize("code", ["h", "30min", "D"])
def test_a_change_of_clocks_in_the_past_or_the_future(end, code):
    past = pd.date_range(end=end, periods=200, freq=code, tz="Europe/Berlin")
    expected = pd.date_range(past[-1], periods=25, freq=code)[1:]
    ahead = coming(pd.DataFrame({"sold": 10.0 + past.hour}, index=past.rename("when")), 24)
    assert ahead["when"].dt.epoch("s").to_list() == [moment.timestamp() for moment in expected]
    assert ahead["when"].dtype.time_zone == "Europe/Berlin"
    assert ahead["prediction"].to_numpy() == pytest.approx(10 + expected.hour, abs=0.6)  # People keep the wall clock.


def test_the_hour_that_plain_clock_times_repeat_is_averaged():
    past = pd.date_range("2024-10-20", periods=240, freq="h", tz="Europe/Berlin").tz_localize(None)
    forecaster = local_forecast(one_series(past.to_numpy()), horizon=2)
    assert "2024-10-27 02:00:00. Their 'sold' was averaged" in told(forecaster, "repeats")


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (range(2001, 2021), 2021),
        (range(1952, 2012, 5), 2012),
        (range(1, 30), 30),
        ([round(1991 + month / 12, 3) for month in range(30)], 1993.5),
        ([f"2020-{month:02}" for month in range(1, 13)], date(2021, 1, 1)),
        ([f"{year} Q{quarter}" for year in (2019, 2020) for quarter in (1, 2, 3, 4)], date(2021, 1, 1)),
        ([f"Q{quarter}-{year}" for year in (2019, 2020) for quarter in (1, 2, 3, 4)], date(2021, 1, 1)),
        ([f"2020-W{week:02}" for week in range(40, 54)], date(2021, 1, 4)),
        ([f"{date(2020, month, 1):%b-%y}" for month in range(1, 13)], date(2021, 1, 1)),
        ([f"{date(2020, month, 1):%Y %b}" for month in range(1, 13)], date(2021, 1, 1)),
        (range(202001, 202013), 202101),
        (range(202030, 202054), 202101),
        (range(20200110, 20200132), 20200201),
        (range(1_700_000_000, 1_700_090_000, 3600), 1_700_090_000),
    ],
)
def test_times_as_people_write_them(times, following):
    text = "when,sold\n" + "".join(f"{time},{10 + index % 3}\n" for index, time in enumerate(times))
    [first] = coming(io.BytesIO(text.encode()), 1, time="when")["when"]
    assert first == (pytest.approx(following, abs=0.002) if isinstance(following, float) else following)
    assert type(first) is type(following)


@pytest.mark.parametrize("first_hour", [0, 1])
@pytest.mark.parametrize("time", ["date", ["date", "hr"], None])
def test_a_date_with_an_hour_column(time, first_hour):
    hours = np.tile(np.arange(24), 10)
    table = pl.DataFrame({"date": np.repeat(days(10), 24).tolist(), "hr": hours + first_hour, "sold": 5.0 + hours})
    ahead = coming(table, 24, time=time)
    assert ahead.select("date", "hr").rows() == [(days(11)[-1], hour + first_hour) for hour in range(24)]
    assert ahead["prediction"].to_numpy() == pytest.approx(5 + np.arange(24), abs=0.1)
    daily = coming(table, 1, time=time, frequency="day")
    assert daily.drop("lower", "upper").rows() == [(days(11)[-1], pytest.approx(5 * 24 + 276))]


@pytest.mark.parametrize("months", [list(range(1, 13)), [f"{date(2000, month, 1):%B}" for month in range(1, 13)]])
def test_a_year_with_a_month_column(months):
    table = pl.DataFrame({"year": np.repeat([2020, 2021], 12), "month": months * 2, "sold": np.arange(24.0)})
    assert coming(table, 2).select("year", "month").rows() == [(2022, 1), (2022, 2)]


def test_a_spreadsheets_day_numbers_get_the_calendar():
    forecaster = local_forecast(one_series(range(45_000, 45_030)).rename({"when": "date"}), horizon=1)
    assert (forecaster.frequency, forecaster.predict()["date"][0]) == ("day", 45_030)


def test_a_logger_whose_clock_wanders():
    rng, start = np.random.default_rng(0), datetime(2024, 5, 1)
    times = [start + timedelta(minutes=10 * step, seconds=rng.uniform(-9, 9)) for step in range(300)]
    forecaster = local_forecast(one_series(times), horizon=1)
    assert forecaster.frequency == "10 minutes"
    assert abs(forecaster.predict()["when"][0] - start - timedelta(minutes=3000)) < timedelta(seconds=5)


def test_holidays_are_gaps_and_a_stray_saturday_is_set_aside():
    weekdays = [day for day in days(140) if day.weekday() < 5]
    forecaster = local_forecast(one_series([*weekdays[:30], *weekdays[32:], date(2022, 1, 8)]), horizon=1)
    assert forecaster.predict()["when"][0] == days(141)[-1]
    assert "2 of 100 periods" in told(forecaster, "gaps")
    assert "2022-01-08" in told(forecaster, "closed_times")


def test_days_gather_into_whole_months():
    forecaster = local_forecast(one_series(days(400), np.ones(400)), horizon=1, frequency="monthly")
    assert "of 2022-01-01 and of 2023-02-01" in told(forecaster, "part_period")
    assert forecaster.predict().row(0)[:2] == (date(2023, 2, 1), pytest.approx(30, abs=2))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (one_series(days(30)), {"frequency": "hour"}, "every day, so they cannot be forecast by hour"),
        (one_series(days(30)), {"frequency": "fortnight"}, "no frequency 'fortnight'"),
        (one_series(range(30)), {"frequency": "day", "time": "when"}, "needs dates"),
        (one_series(["a", "b", "c"]), {"time": "when"}, "not times"),
        (one_series(days(1) * 3), {}, "two different times"),
        (one_series(days(9)).with_columns(again=pl.col("when")), {}, "set time to one of 'when', 'again'"),
        (one_series(days(9)).with_columns(x=pl.lit("a")), {"time": ["when", "x"]}, "Cannot join"),
        (one_series([0, 1, 2, 3, 10**12]), {"time": "when"}, "mistyped time"),
    ],
)
def test_times_that_cannot_be_used_are_refused(table, options, message):
    with pytest.raises(ll.DataError, match=message):
        local_forecast(table, **options)
