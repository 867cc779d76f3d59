"""Every method's forecasts from given origins. Backtests and real forecasts both come from here."""

from dataclasses import dataclass, fields

import numpy as np

from learnloop.arrays import Array, Floats, Ints, row_blocks
from learnloop.forecasting.design import METHODS, ForecastDesign
from learnloop.forecasting.gappy import naive_error
from learnloop.forecasting.lags import lags
from learnloop.forecasting.local import local_forecasts
from learnloop.forecasting.panel import SeriesPanel
from learnloop.models.graph import Graph

_BATCH_CELLS = 400_000
_MOST_INDICATORS = 8


@dataclass(frozen=True)
class Forecasts:
    """An entry for each series and origin."""

    by_method: Floats  # By step, then by method. Until boosting is added, smoothing stands in for it.
    spread: Floats  # By step, the size of error that smoothing expects.
    scale: Floats  # That of MASE.
    floor: Floats  # 0 for a series that has not been negative.

    @classmethod
    def empty(cls, steps: int) -> "Forecasts":
        return cls(np.empty((0, steps, len(METHODS))), np.empty((0, steps)), np.empty(0), np.empty(0))

    @classmethod
    def joined(cls, parts: list["Forecasts"]) -> "Forecasts":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def batch_size(design: ForecastDesign, panel: SeriesPanel) -> int:
    """Return how many forecasts to make at once: enough to keep NumPy busy, in bounded memory."""
    width = min(design.window, int(np.diff(panel.bounds).max())) + design.horizon
    return int(np.clip(_BATCH_CELLS // (width * (1 + len(design.known) // 4)), 16, 400))


def local(design: ForecastDesign, panel: SeriesPanel, series: Ints, origins: Ints, steps: int) -> Forecasts:
    width = min(design.window, int((origins - panel.first[series]).max()) + 2)
    past, around = panel.before(series, origins, width), origins[:, None] + np.arange(1 - width, steps + 1)
    known: list[Array] = []
    for column in design.known:
        values = panel.at(series, around, column)
        known += [values == code for code in range(min(design.levels[column], _MOST_INDICATORS))] or [values]
    forecasts, spread = local_forecasts(
        past, np.reshape(known, (len(known), *around.shape)).astype(float), design.seasons, steps
    )
    floor = np.where((past < 0).any(axis=1), -np.inf, 0)
    by_method = np.maximum(forecasts[[0, 1, 2, 1]].transpose(1, 2, 0), floor[:, None, None])
    return Forecasts(by_method, spread, naive_error(past, design.season), floor)


def add_boosting(
    forecasts: Forecasts,
    rows: Ints,
    graph: Graph,
    design: ForecastDesign,
    panel: SeriesPanel,
    series: Ints,
    origins: Ints,
) -> None:
    """Put boosting's forecasts into `rows`, except those of series that are too short or have not varied."""
    rows = rows[origins[rows] - panel.first[series[rows]] + 1 >= design.fewest_periods]
    steps = np.arange(1, forecasts.spread.shape[1] + 1)
    for batch in row_blocks(len(rows), batch_size(design, panel)):
        own = rows[batch]
        given = lags(design, panel, series[own], origins[own], np.tile(steps, (len(own), 1)))
        output = graph.run({"lags": given.features.reshape(given.base.size, -1)}).reshape(given.base.shape)
        boosted = np.maximum(given.base + given.scale * output, forecasts.floor[own, None])
        forecasts.by_method[own, :, -1] = np.where(given.scale > 0, boosted, forecasts.by_method[own, :, -1])
