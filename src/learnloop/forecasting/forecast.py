"""The job: from a table of past values to a backtested forecaster."""

import math
import time as clock
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from learnloop.arguments import check_method, check_seconds, check_seed, is_list
from learnloop.arrays import Ints, row_blocks
from learnloop.cores import in_parallel
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.findings import Finding
from learnloop.forecasting.backtest import ForecastEvaluation, replay, scores_of
from learnloop.forecasting.design import METHODS, ForecastDesign, ForecastRecipe
from learnloop.forecasting.forecaster import Forecaster
from learnloop.forecasting.gappy import latest
from learnloop.forecasting.layout import SeriesLayout
from learnloop.forecasting.methods import Forecasts, add_boosting, batch_size, local
from learnloop.forecasting.panel import SeriesPanel
from learnloop.forecasting.planning import design_for, origins_for
from learnloop.forecasting.preparation import prepare
from learnloop.forecasting.request import Named, SeriesRequest, find_names, with_index
from learnloop.models.graph import Graph
from learnloop.progress import progress

_REFITS = 3
_IMPORT_SECONDS = 2.0  # Loading LightGBM cannot be interrupted.


def forecast(
    data: Data,
    target: str,
    *,
    time: Named = None,
    horizon: int | None = None,
    series: Named = None,
    known: Named = None,
    ignore: Named = (),
    frequency: str | None = None,
    season: int | Iterable[int] | None = None,
    repeats: str | None = None,
    gaps: str | None = None,
    method: str | Iterable[str] | ForecastRecipe = "auto",
    seconds: float = 30,
    seed: int = 0,
    reading: ReadOptions = GUESS,
) -> Forecaster:
    """Learn to forecast `target`, and judge that by forecasting from past origins.

    Args:
        data: A table with a row for each period, or for each transaction, in any order.
        target: The column of numbers to forecast.
        time: Its column, or several such as `["date", "hour"]`. By default, the only column of dates.
        horizon: How many periods to forecast. By default, as far as the rows with a blank target go, or one season.
        series: The column or columns that tell several series apart.
        known: Columns whose future values will be given, such as prices or holidays. By default, those that are
            filled in on the rows after the last value. Any other column is used only as it stood at the time.
        ignore: Columns to leave out.
        frequency: Periods to gather the rows into, such as "day", "week" or "15 minutes". By default, the rows' own.
        season: Its length in periods, or several, or 1 for none. By default, the calendar's or what the values show.
        repeats: "sum" or "mean", for rows that share a period. By default, transactions are summed.
        gaps: "zero" or "unknown", for periods with no row. By default, zero between transactions.
        method: Any of "naive", "smoothing", "theta" and "boosting"; "auto" for all; or a forecaster's `recipe`.
        seconds: The most that the whole call may take. It ends sooner when more time would not help.
        seed: Seeds every random choice.
        reading: How the file is written, in place of a guess.
    """
    started = clock.monotonic()
    check_seconds(seconds)
    recipe = method if isinstance(method, ForecastRecipe) else ForecastRecipe(check_seed(seed), _methods(method))
    deadline = math.inf if recipe is method else started + seconds
    with progress(deadline - started) as say, threadpool_limits(1, "blas"):
        say("Reading the series")
        table = as_table(with_index(data), options=reading)
        named = None if known is None else find_names(table, known, "known column")
        layout, panel, findings = prepare(
            table, SeriesRequest(target, time, series, named, ignore, frequency, repeats, gaps)
        )
        design, planned = design_for(layout, panel, horizon, season, named)
        if recipe is not method:
            recipe = _sized(recipe, design, panel, seconds)
        return _fit(layout, design, panel, recipe, [*findings, *planned], deadline, say)


def _methods(given: Any) -> tuple[str, ...]:
    listed = ",".join(map(str, given if is_list(given) else [given]))
    names = {check_method(name.strip(), ("auto", *METHODS)) for name in listed.split(",")}
    return tuple(name for name in METHODS if names & {name, "auto"})


def _sized(recipe: ForecastRecipe, design: ForecastDesign, panel: SeriesPanel, seconds: float) -> ForecastRecipe:
    """Plan by the allowance and not by the clock, so that two runs agree unless one of them runs out of time."""
    periods = int((panel.last - panel.first + 1).sum())
    width = min(design.window, int(np.diff(panel.bounds).max()))
    forecasts = min(seconds * 150_000 / (width + 100 + 10 * design.horizon), 6000, 200_000 / design.horizon)
    origins = int(np.clip(min(forecasts, 3000) / len(panel), 8, 36))
    rows = int(np.clip(min(2 * periods, 4000 * seconds), min(20_000, 2000 * seconds), 400_000))
    rounds = int(np.clip(periods**0.5, 100, 250)) if "boosting" in recipe.methods else 0
    return replace(
        recipe, origins=origins, series=max(int(forecasts / origins), 1), rows=rows, rounds=(rounds,) * (1 + _REFITS)
    )


def _fit(
    layout: SeriesLayout,
    design: ForecastDesign,
    panel: SeriesPanel,
    recipe: ForecastRecipe,
    findings: list[Finding],
    deadline: float,
    say: Callable[[str], None],
) -> Forecaster:
    def share_of_time(share: float) -> float:
        return clock.monotonic() + share * (deadline - clock.monotonic())

    say("Backtesting smoothing and Theta")
    times = origins_for(design, panel, recipe.origins)
    series, origins, forecasts, done = _local_backtests(design, panel, times, recipe, share_of_time(0.35))
    graph, rounds = None, (0,) * len(recipe.rounds)
    if any(recipe.rounds) and (deadline - clock.monotonic() > _IMPORT_SECONDS or recipe.methods == ("boosting",)):
        say("Boosting on all series")
        graph, rounds = _boost(design, panel, times, recipe, (series, origins, forecasts), share_of_time(0.8))
    methods = tuple(name for name in recipe.methods if graph or name != "boosting") or ("smoothing",)
    findings += _about_boosting(recipe.rounds, rounds, hurried=deadline - clock.monotonic() <= _IMPORT_SECONDS)

    say("Weighing the methods")
    backtest, alone, weights, calibration = replay(design, panel, series, origins, forecasts, methods)
    values = panel.cells[~np.isnan(panel.cells[:, 0]), 0]
    if (reach := backtest.steps.max(initial=0)) < design.horizon:
        extent = f" beyond step {reach:,}" if reach else ""
        message = f"The history is too short to backtest{extent}, so those intervals rest on smoothing's assumptions."
        findings.append(Finding("short_backtest", (), message))
    return Forecaster(
        layout=layout,
        design=design,
        history=panel.latest(design.window),
        learned_to=int(panel.last.max()),
        weights={name: float(weight) for name, weight in zip(METHODS, weights, strict=True) if name in methods},
        graph=graph,
        calibration=replace(calibration, whole=not (values % 1).any()),
        backtest=backtest,
        evaluation=ForecastEvaluation(
            *scores_of(backtest, design.horizon), {name: float(alone[METHODS.index(name)]) for name in methods}
        ),
        recipe=replace(recipe, series=done, rounds=rounds),
        findings=tuple(findings),
    )


def _about_boosting(planned: tuple[int, ...], had: tuple[int, ...], hurried: bool) -> list[Finding]:
    if any(planned) and not had[0]:
        if hurried:
            return [Finding("out_of_time", (), "There was no time for boosting. Allow more seconds.")]
        return [Finding("fallback", (), "There are too few values for boosting, so the forecast does without it.")]
    if any(0 < rounds < most for rounds, most in zip(had, planned, strict=True)):
        return [Finding("out_of_time", (), "Boosting was cut short by the clock. More seconds may help.")]
    return []


def _local_backtests(
    design: ForecastDesign, panel: SeriesPanel, times: Ints, recipe: ForecastRecipe, deadline: float
) -> tuple[Ints, Ints, Forecasts, int]:
    """Return the series and origin of each backtest, its forecasts, and how many series there was time for."""
    spanning = np.flatnonzero(
        (panel.first < times.max(initial=panel.first.min())) & (panel.last > times.min(initial=panel.last.max()))
    )
    chosen = np.random.default_rng(recipe.seed).permutation(spanning)[: recipe.series]
    none = np.empty(0, dtype=np.int64)
    nothing = none, none, Forecasts.empty(design.horizon)
    size = max(batch_size(design, panel) // max(len(times), 1), 1)

    def backtest(batch: slice) -> tuple[Ints, Ints, Forecasts] | None:
        if batch.start and clock.monotonic() >= deadline:
            return None
        series, origins = np.repeat(chosen[batch], len(times)), np.tile(times, len(chosen[batch]))
        recent = ~np.isnan(latest(panel.before(series, origins, 2 * design.fewest_periods)))
        live = recent & (origins > panel.first[series]) & (origins < panel.last[series])
        series, origins = series[live], origins[live]
        return (series, origins, local(design, panel, series, origins, design.horizon)) if live.any() else nothing

    # Only an unbroken run of batches is kept, since the recipe records no more than how many series there were.
    done = list(filter(None, takewhile(bool, in_parallel(backtest, row_blocks(len(chosen), size)))))
    series, origins, parts = zip(*[nothing, *done], strict=True)
    count = min(size * len(done), len(chosen))
    return np.concatenate(series), np.concatenate(origins), Forecasts.joined(list(parts)), count


def _boost(
    design: ForecastDesign,
    panel: SeriesPanel,
    times: Ints,
    recipe: ForecastRecipe,
    backtests: tuple[Ints, Ints, Forecasts],
    deadline: float,
) -> tuple[Graph | None, tuple[int, ...]]:
    """Return the model to ship, having added its like to the backtests. A refit serves until the next."""
    # Imported here, so that the time to load it counts against the budget, and mistakes are reported sooner.
    from learnloop.forecasting.boosting import fit_boosting, lessons

    series, origins, forecasts = backtests
    count = min(len(recipe.rounds) - 1, len(times))
    refits = [int(times[index * len(times) // count]) for index in range(count)]
    (shipped, *graphs), rounds = fit_boosting(
        design, lessons(design, panel, recipe), [int(panel.last.max()), *refits], recipe, deadline
    )
    served_by = np.searchsorted(refits, origins, side="right") - 1
    for index, graph in enumerate(graphs):
        if graph:
            add_boosting(forecasts, np.flatnonzero(served_by == index), graph, design, panel, series, origins)
    return shipped, (*rounds, *[0] * (len(recipe.rounds) - len(rounds)))
