import time as clock
from typing import Annotated

from typer import Option

from learnloop.cli.finishing import check_outputs, finish, model_path
from learnloop.cli.options import Ignore, ModelFile, ReportFile, Seconds, Seed
from learnloop.cli.printing import AsJson
from learnloop.cli.reading_options import DataFiles, with_read_options
from learnloop.data.options import GUESS, ReadOptions

_OWN_SECONDS = 0.6  # For starting, printing and saving.


@with_read_options
def forecast(
    data: DataFiles,
    target: Annotated[str, Option(metavar="COL", help="The column to forecast.")],
    time: Annotated[
        list[str] | None, Option(metavar="COL", help="The time. Repeat it for a date and an hour. [default: the dates]")
    ] = None,
    horizon: Annotated[
        int | None, Option(metavar="N", help="The periods to forecast. [default: the blank rows, or a season]")
    ] = None,
    series: Annotated[list[str] | None, Option(metavar="COL", help="Tells the series apart. Repeatable.")] = None,
    known: Annotated[
        list[str] | None, Option(metavar="COL", help="Its future values will be given. Repeatable.")
    ] = None,
    ignore: Ignore = None,
    frequency: Annotated[str | None, Option(help="Gather the rows by hour, day, week, month and so on.")] = None,
    season: Annotated[
        list[int] | None, Option(metavar="N", help="A season's length, or 1 for none. Repeatable.")
    ] = None,
    repeats: Annotated[str | None, Option(help="sum or mean, for rows that share a period.")] = None,
    gaps: Annotated[str | None, Option(help="zero or unknown, for periods with no row.")] = None,
    method: Annotated[
        list[str] | None, Option(help="naive, smoothing, theta or boosting. Repeatable. [default: all]")
    ] = None,
    seconds: Seconds = 30,
    output: ModelFile = None,
    report: ReportFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Forecast a column over time, judge that by backtests, and save the forecaster."""
    started = clock.monotonic()
    from learnloop.forecasting.forecast import forecast

    output = output or model_path(data, "forecast")
    check_outputs(data, output, report)
    # The work is planned from this, so it is a fixed share unless starting took more than the rest.
    left = min(seconds - _OWN_SECONDS - (clock.monotonic() - started), 0.9 * seconds)
    forecaster = forecast(
        data,
        target,
        time=time,
        horizon=horizon,
        series=series,
        known=known,
        ignore=ignore,
        frequency=frequency,
        season=season,
        repeats=repeats,
        gaps=gaps,
        method=method or "auto",
        seconds=max(left, min(seconds, 0.01)),
        seed=seed,
        reading=reading,
    )
    future = ["FUTURE.csv"] if forecaster.unknown_cells(forecaster.history) else []
    finish(forecaster, output, report, as_json, ("predict", "{model}", *future, "-o", "forecast.csv"))
