import io
import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sales import days, quick_forecast, shops
from support import run_cli
from typer.testing import CliRunner

import learnloop as ll
from learnloop.cli.app import app

TABLE = shops(2, 84)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, span in {"past": slice(70), "newer": slice(70, 77), "future": slice(77, None)}.items():
        rows = TABLE.filter(pl.col("day").is_in(days(84)[span]))
        rows.drop(["sold"] * (name == "future")).write_csv(tmp_path / f"{name}.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def test_from_a_file_to_a_forecast(folder):
    learned = run_cli("forecast", "past.csv", "--target", "sold", "--series", "shop", "--method", "smoothing,theta")
    assert "in 2 series, 7 days ahead" in learned.stdout
    assert "learnloop predict past-forecast.model -o forecast.csv" in learned.stdout
    run("predict", "past-forecast.model", "-o", "forecast.csv")
    assert_frame_equal(pl.read_csv("forecast.csv", try_parse_dates=True), ll.load("past-forecast.model").predict())


def test_the_summary_as_json(folder):
    options = ["--series", "shop", "--horizon", "3", "--known", "offer", "--method", "theta", "--json"]
    summary = json.loads(run("forecast", "past.csv", "--target", "sold", *options))
    assert (summary["frequency"], summary["known"], summary["weights"]) == ("day", ["offer"], {"theta": 1})
    assert [row["step"] for row in summary["by_horizon"]] == [1, 2, 3]
    assert summary["scores"]["mase"]["value"] < summary["baseline"]["mase"]["value"]


def test_evaluating_points_to_the_backtests(folder):
    quick_forecast("past.csv", series="shop").save("shops.model")
    with pytest.raises(ll.LearnloopError, match="judged as it was made"):
        run("evaluate", "shops.model", "newer.csv")


def test_files_of_newer_history_and_of_the_future_with_costs(folder):
    forecaster = quick_forecast("past.csv", series="shop", known="offer")
    forecaster.save("shops.model")
    (folder / "costs.toml").write_text('[costs]\ntoo_many = 1\ntoo_few = "price"\n')
    written = run("predict", "shops.model", "future.csv", "newer.csv", "--costs", "costs.toml")
    expected = forecaster.decide("costs.toml", "newer.csv", "future.csv")
    assert_frame_equal(pl.read_csv(io.StringIO(written), try_parse_dates=True), expected)
    with pytest.raises(ll.DataError, match="needs 'offer'"):
        run("predict", "shops.model")
    with pytest.raises(ll.LearnloopError, match="takes no --reasons"):
        run("predict", "shops.model", "future.csv", "--reasons", "2")
