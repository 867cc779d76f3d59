"""Forecasts from past origins, each made as it could have been at the time, and what they say of the forecaster."""

import math

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.forecasting.blend import blend_weights
from learnloop.forecasting.calibration import ForecastCalibration
from learnloop.forecasting.design import ForecastDesign
from learnloop.forecasting.gappy import ratio, zeroed
from learnloop.forecasting.methods import Forecasts
from learnloop.forecasting.panel import SeriesPanel
from learnloop.frozen import frozen

_MANY_SERIES = 20


@frozen
class ForecastBacktest:
    """An entry for each forecast whose outcome is known."""

    series: Ints
    origins: Ints
    steps: Ints
    actual: Floats
    predicted: Floats
    lower: Floats
    upper: Floats
    naive: Floats
    scale: Floats  # That of MASE, or NaN for a series that had not varied.

    def __len__(self) -> int:
        return len(self.actual)

    @property
    def covered(self) -> Floats:
        return ((self.lower <= self.actual) & (self.actual <= self.upper)) * 1.0

    def scaled_errors(self, forecasts: Floats) -> Floats:
        return np.abs(forecasts - self.actual) / self.scale

    def means(self, values: Floats, groups: Ints) -> Floats:
        """Return the mean in each group from 0 up, of the values that are not NaN."""
        return ratio(np.bincount(groups, zeroed(values)), np.bincount(groups, ~np.isnan(values)))


@frozen
class ForecastEvaluation:
    scores: dict[str, Estimate]
    baseline: dict[str, Estimate]  # Seasonal naive's.
    by_method: dict[str, float]  # The MASE of each alone.


def replay(
    design: ForecastDesign,
    panel: SeriesPanel,
    series: Ints,
    origins: Ints,
    forecasts: Forecasts,
    methods: tuple[str, ...],
) -> tuple[ForecastBacktest, Floats, Floats, ForecastCalibration]:
    """Return the backtest, each method's MASE, and the weights and calibration to ship.

    Weights and intervals at an origin come only from outcomes up to that origin. Choosing them on all the backtests
    would flatter the very scores that are meant to judge them.
    """
    outcomes = panel.at(series, origins[:, None] + np.arange(1, design.horizon + 1))
    row, column = np.nonzero(~np.isnan(outcomes))
    actual, by_method, spread = outcomes[row, column], forecasts.by_method[row, column], forecasts.spread[row, column]
    series, origins, steps, floors = series[row], origins[row], column + 1, forecasts.floor[row]
    scale = np.where(forecasts.scale > 0, forecasts.scale, np.nan)[row]
    errors, known_at = zeroed((by_method - actual[:, None]) / scale[:, None]), origins + steps
    # Errors along one forecast go together, and so do those of neighbouring origins.
    times = np.unique(origins)
    stride = np.diff(times).min(initial=design.horizon)
    evidence = np.full(len(actual), math.sqrt(min(stride, design.horizon)) / design.horizon)
    weights = blend_weights(errors, known_at, evidence, np.append(times, panel.last.max()), methods, design.sparse)
    predicted = (by_method * weights[times.searchsorted(origins)]).sum(axis=1)

    def calibration(time: int) -> ForecastCalibration:
        seen = known_at <= time
        return ForecastCalibration.fit(predicted[seen], spread[seen], steps[seen], actual[seen], evidence[seen])

    lower, upper = np.empty((2, len(actual)))
    for time in times:
        own = origins == time
        lower[own], upper[own] = (
            calibration(time).outlook(predicted[own], spread[own], steps[own], floors[own]).interval()
        )
    backtest = ForecastBacktest(series, origins, steps, actual, predicted, lower, upper, by_method[:, 0], scale)
    alone = ratio(np.abs(errors).sum(axis=0), np.array(np.count_nonzero(scale > 0)))
    return backtest, alone, weights[-1], calibration(panel.last.max())


def scores_of(backtest: ForecastBacktest, horizon: int) -> tuple[dict[str, Estimate], dict[str, Estimate]]:
    """Return the blend's scores and seasonal naive's.

    Neither series nor stretches of time are independent, so both are resampled, and the wider interval is given. A
    few series are no sample of any others, so then only time is.
    """
    if not len(backtest):
        return {}, {}
    times = backtest.origins + backtest.steps
    stretches = (times - times.min()) // max(min(horizon, (np.ptp(times) + 1) // 4), 1)
    units = [stretches, backtest.series] if len(np.unique(backtest.series)) >= _MANY_SERIES else [stretches]
    ways = [Bootstrap(own, np.ones(len(backtest))) for own in units]

    def widest(above: Floats, below: Floats, power: float = 1, bounds: tuple[float, float] = (0, math.inf)) -> Estimate:
        each = [estimate(ratio(way.total(above), way.total(below)) ** power, way.stretch, bounds) for way in ways]
        return Estimate(each[0].value, min(one.low for one in each), max(one.high for one in each))

    ones, scaled = np.ones(len(backtest)), (backtest.scale > 0) * 1.0
    ours, theirs = (
        {
            "mase": widest(zeroed(backtest.scaled_errors(forecasts)), scaled),
            "mae": widest(np.abs(forecasts - backtest.actual), ones),
            "rmse": widest((forecasts - backtest.actual) ** 2, ones, 0.5),
        }
        for forecasts in (backtest.predicted, backtest.naive)
    )
    errors, naive_errors = (zeroed(backtest.scaled_errors(each)) for each in (backtest.predicted, backtest.naive))
    ours["relative_error"] = widest(errors, naive_errors)
    ours["coverage"] = widest(backtest.covered, ones, bounds=(0, 1))
    return ours, theirs
