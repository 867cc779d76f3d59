"""A forecaster's report: the forecast, the backtests, and how errors grow with the horizon."""

import math
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.estimate import Estimate, figure
from learnloop.forecasting import wording
from learnloop.forecasting.forecaster import Forecaster
from learnloop.forecasting.timeline import DAY
from learnloop.report.findings import findings_section
from learnloop.report.sections import Axis, Block, Curve, Listing, Note, Plot, Report, Section, Stat, Stats

_SHOWN_SERIES = 4
_SHOWN_ROWS = 14
_SHOWN_BACKTESTS = 4
_WORST_SERIES = 10


def forecast_page(forecaster: Forecaster) -> Report:
    shown, scores = wording.largest(forecaster, _SHOWN_SERIES), forecaster.scores
    header, *rows = wording.forecast_rows(forecaster, shown[:1], _SHOWN_ROWS)
    awaited, several = wording.awaited(forecaster), len(forecaster.history) > len(shown)
    coming: list[Block] = [Note(awaited, "warning")] if awaited else []
    coming += [f"These are the {len(shown)} largest series."] if several else []
    caption = f"{len(rows):,} of {len(forecaster.history) * forecaster.horizon:,} rows, with 90% intervals."
    coming += [*_forecasts(forecaster, shown), Listing(header, rows, caption=caption)]
    methods = [
        (wording.METHOD_NAMES[name], f"{weight:.0%}", figure(forecaster.evaluation.by_method[name]) if scores else "–")
        for name, weight in forecaster.weights.items()
    ]
    return Report(
        wording.heading(forecaster),
        wording.verdict(forecaster),
        "good" if forecaster.beats_baseline else "warning",
        [_headline_scores(forecaster)] if scores else [],
        [
            Section("The forecast", coming),
            findings_section(forecaster.findings),
            Section("Backtests", list(_backtests(forecaster)) if scores else []),
            Section(
                "How it is made", [*wording.basis(forecaster), Listing(("Method", "Weight", "MASE alone"), methods)]
            ),
        ],
    )


def _headline_scores(forecaster: Forecaster) -> Stats:
    scores, baseline = forecaster.scores, forecaster.evaluation.baseline
    errors = [
        Stat(title, figure(scores[name].value), f"seasonal naive {figure(baseline[name].value)}")
        for name, title in (("mase", "MASE"), ("mae", "Mean absolute error"))
    ]
    held = Stat("90% intervals held", f"{scores['coverage'].value:.0%}", f"of {len(forecaster.backtest):,} outcomes")
    return Stats([*errors, held])


def _score_rows(forecaster: Forecaster) -> list[tuple[str, str, str]]:
    def told(score: Estimate, write: Callable[[float], str] = figure) -> str:
        return "–" if math.isnan(score.value) else f"{write(score.value)} ({score.span(write)})"

    scores, baseline = forecaster.scores, forecaster.evaluation.baseline
    rows = [(name, told(scores[name]), told(theirs)) for name, theirs in baseline.items()]
    return [*rows, ("90% intervals held", told(scores["coverage"], "{:.0%}".format), "")] if scores else []


def _x(forecaster: Forecaster, positions: Ints) -> Floats:
    ticks = forecaster.layout.timeline.ticks(positions)
    return ticks if forecaster.layout.time.numbered else ticks / DAY


def _plot(forecaster: Forecaster, series: int, title: str, start: int, curves: list[Curve], caption: str = "") -> Plot:
    """Draw a series from `start` on, behind the curves."""
    layout, history = forecaster.layout, forecaster.history
    positions = np.arange(max(start, history.first[series]), history.last[series] + 1)
    values = history.at(np.array([series]), positions[None])[0]
    past = Curve(
        _x(forecaster, positions),
        values,
        "actual",
        "line" if np.isnan(values).mean() < 0.2 and len(values) > 1 else "dots",
    )
    x = Axis(layout.time.names[0], "linear" if layout.time.numbered else "date")
    return Plot(
        layout.named(series) if layout.keys else title, x, Axis(layout.target.name), [past, *curves], caption=caption
    )


def _forecast_curve(x: Floats, y: Floats, name: str, lower: Floats, upper: Floats) -> Curve:
    return Curve(x, y, name, "line" if len(x) > 1 else "marks", lower, upper)


def _forecasts(forecaster: Forecaster, shown: Ints) -> Iterator[Plot]:
    ahead, design = forecaster.ahead(series=shown), forecaster.design
    lower, upper = ahead.outlook.interval()
    near = max(3 * design.horizon, 3 * design.season, 30)
    for series in shown.tolist():
        own, last = ahead.series == series, forecaster.history.last[series]
        curves = [
            _forecast_curve(
                _x(forecaster, ahead.positions[own]), ahead.outlook.predicted[own], "forecast", lower[own], upper[own]
            )
        ]
        yield _plot(forecaster, series, "The forecast, with its 90% interval", last - near, curves)
        if len(forecaster.history) == 1 and last - forecaster.history.first[0] > 1.5 * near:
            yield _plot(forecaster, series, "With more of the history", last - design.window, curves)


def _backtests(forecaster: Forecaster) -> Iterator[Block]:
    backtest, layout, horizon = forecaster.backtest, forecaster.layout, forecaster.horizon
    yield Listing(
        ("Score", "Forecast (95% interval)", "Seasonal naive"),
        _score_rows(forecaster),
        caption=f"MASE is the mean error, in units of what {wording.baseline_name(forecaster)} had missed by before.",
    )
    ranked = wording.largest(forecaster, len(forecaster.history))
    for series in ranked[np.isin(ranked, backtest.series)][:_SHOWN_SERIES].tolist():
        origins: list[int] = []
        for origin in np.unique(backtest.origins[backtest.series == series])[::-1].tolist():
            if not origins or (origin <= origins[-1] - horizon and origin >= forecaster.history.first[series]):
                origins.append(origin)
        curves = []
        for origin in (origins := origins[: max(_SHOWN_BACKTESTS, 24 // horizon)]):
            own = (backtest.series == series) & (backtest.origins == origin)
            x = _x(forecaster, origin + backtest.steps[own])
            curves.append(
                _forecast_curve(x, backtest.predicted[own], "backtest", backtest.lower[own], backtest.upper[own])
            )
        yield _plot(forecaster, series, "The latest backtests", origins[-1] - horizon, curves)

    by_step, ahead = forecaster.by_horizon, Axis("periods ahead")
    steps = by_step["step"].to_numpy()
    style: Literal["marked line", "line"] = "marked line" if horizon <= 24 else "line"
    errors = [
        Curve(steps, by_step[column].to_numpy(), name, style)
        for column, name in (("mase", "forecast"), ("naive_mase", "seasonal naive"))
    ]
    yield Plot("Error by horizon", ahead, Axis("MASE"), errors)
    held = [
        Curve(steps, by_step["coverage"].to_numpy(), "held", style),
        Curve(steps[[0, -1]], [0.9, 0.9], "promised", "guide"),
    ]
    yield Plot("Intervals by horizon", ahead, Axis("outcomes inside", "percent", (0, 1.02)), held)
    if len(forecaster.history) > 1:
        ours, naive, covered = (
            backtest.means(values, backtest.series)
            for values in (
                backtest.scaled_errors(backtest.predicted),
                backtest.scaled_errors(backtest.naive),
                backtest.covered,
            )
        )
        worst = [index for index in np.argsort(-ours)[:_WORST_SERIES].tolist() if ours[index] >= 0]
        rows = [
            (layout.named(index), figure(ours[index]), figure(naive[index]), f"{covered[index]:.0%}") for index in worst
        ]
        if rows:
            yield Listing(("Series", "MASE", "Seasonal naive", "Intervals held"), rows, "The hardest series")
