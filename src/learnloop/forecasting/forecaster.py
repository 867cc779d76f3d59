"""What `forecast` returns. Using it needs no training library."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from learnloop.arrays import Ints, row_blocks
from learnloop.cores import in_parallel
from learnloop.data.columns import Column
from learnloop.data.names import match_names
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.decisions.costs import Order
from learnloop.decisions.costs_file import CostsSource, read_costs
from learnloop.errors import DataError
from learnloop.estimate import Estimate
from learnloop.findings import Finding, warn
from learnloop.forecasting.ahead import Ahead, beside, periods_to_come
from learnloop.forecasting.backtest import ForecastBacktest, ForecastEvaluation
from learnloop.forecasting.calibration import ForecastCalibration
from learnloop.forecasting.continuing import Situation
from learnloop.forecasting.design import METHODS, ForecastDesign, ForecastRecipe
from learnloop.forecasting.layout import SeriesLayout
from learnloop.forecasting.methods import Forecasts, add_boosting, batch_size, local
from learnloop.forecasting.panel import SeriesPanel
from learnloop.frozen import frozen
from learnloop.models.graph import Graph
from learnloop.result import Result
from learnloop.uncertainty.belief import Belief, Believer, Wanted, belief_columns, beyond_evidence
from learnloop.uncertainty.distribution import Distribution
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.report.sections import Report


@frozen
class Forecaster(Result):
    layout: SeriesLayout
    design: ForecastDesign
    history: SeriesPanel  # Each series' latest rows, from which it is forecast.
    learned_to: int  # The last position that was learned from.
    weights: dict[str, float]
    graph: Graph | None  # Boosting.
    calibration: ForecastCalibration
    backtest: ForecastBacktest
    evaluation: ForecastEvaluation
    recipe: ForecastRecipe
    findings: tuple[Finding, ...]

    @property
    def target(self) -> Target:
        return Target(self.layout.target)

    @property
    def horizon(self) -> int:
        return self.design.horizon

    @property
    def frequency(self) -> str:
        return self.design.timeline.name

    @property
    def seasons(self) -> tuple[int, ...]:
        return self.design.seasons

    @property
    def known(self) -> tuple[str, ...]:
        """The columns whose future values a forecast needs."""
        return tuple(column.name for column in self._known_columns)

    @property
    def scores(self) -> dict[str, Estimate]:
        """From the backtests: `mase`, `mae`, `rmse`, `coverage`, and `relative_error` beside seasonal naive."""
        return self.evaluation.scores

    @property
    def beats_baseline(self) -> bool:
        """Whether the backtests' errors are clearly smaller than seasonal naive's."""
        return bool(self.scores) and self.scores["relative_error"].high < 1

    @property
    def backtests(self) -> pl.DataFrame:
        """Every backtest forecast, with its origin and its outcome."""
        own, layout = self.backtest, self.layout
        order = np.lexsort((own.steps, own.origins, own.series))
        starts, times = (
            layout.time.write(layout.timeline.ticks(each)) for each in (own.origins, own.origins + own.steps)
        )
        ours = {"origin" if len(starts) == 1 else f"origin_{name}": values for name, values in starts.items()}
        numbers = {
            "step": own.steps,
            "actual": own.actual,
            "prediction": own.predicted,
            "lower": own.lower,
            "upper": own.upper,
            "naive": own.naive,
        }
        return beside(layout.key_columns(own.series) | times, ours | numbers)[order]

    @property
    def by_horizon(self) -> pl.DataFrame:
        """The backtests' scores at each step ahead."""
        own = self.backtest
        measures = {
            "mase": own.scaled_errors(own.predicted),
            "naive_mase": own.scaled_errors(own.naive),
            "mae": np.abs(own.predicted - own.actual),
            "naive_mae": np.abs(own.naive - own.actual),
            "coverage": own.covered,
        }
        means = {name: own.means(values, own.steps - 1) for name, values in measures.items()}
        return pl.DataFrame({"step": np.arange(1, len(means["mae"]) + 1)} | means).fill_nan(None)

    def predict(
        self,
        history: Data = None,
        future: Data = None,
        *,
        coverage: float | None = None,
        quantiles: Sequence[float] = (),
        density: Sequence[float] = (),
        samples: int = 0,
        seed: int = 0,
        reading: ReadOptions = GUESS,
    ) -> pl.DataFrame:
        """Return the series, the time, `prediction`, `lower` and `upper` (90%) for each period of the horizon.

        Args:
            history: Newer rows, like those that were learned from. The forecast then starts after them.
            future: Rows with the time and the `known` columns, for the periods to come.
            coverage: The share of periods whose interval should hold the truth.
            quantiles: Levels, each of which adds a column such as `q_0.25`.
            density: Values, each of which adds a column such as `density_70`.
            samples: How many outcomes to draw for each period apart, from `seed`, as `sample_1` and so on.
            reading: How the files are written, in place of a guess.
        """
        wanted = Wanted(coverage, quantiles, density, samples, seed)
        frame, findings = self._answer(self._situation(history, future, reading), wanted)
        warn(findings)
        return frame

    def decide(
        self, costs: CostsSource, history: Data = None, future: Data = None, *, reading: ReadOptions = GUESS
    ) -> pl.DataFrame:
        """Return `predict`'s columns, then the quantity of least expected cost as `action`, and its `expected_cost`.

        Args:
            costs: A costs file, or a dict, with `too_many` and `too_few`. A column that they read has its value in
                `future`, or else the last that it had.
        """
        frame, findings = self._answer(self._situation(history, future, reading), Wanted(), costs)
        warn(findings)
        return frame

    def distribution(self, history: Data = None, future: Data = None, *, reading: ReadOptions = GUESS) -> Distribution:
        """Return the distribution of each row of `predict`, whose methods give quantiles and so on as arrays."""
        situation = self._situation(history, future, reading)
        warn(situation.findings)
        return self.ahead(situation).outlook

    def scored(
        self, data: Sequence[Data], reading: ReadOptions, wanted: Wanted, costs: CostsSource | None
    ) -> tuple[Table, pl.DataFrame]:
        """Return the periods to come, which carry the findings, and our columns for them.

        Files with the target are newer history, and files without it are the future.
        """

        def read(files: Sequence[Data]) -> Table:
            return as_table(list(files), like=self.layout.time.columns, options=reading)

        tables = {file: read([file]) for file in data}
        past = [
            file
            for file in data
            if match_names([self.target.name], tables[file].cells.columns) or not (self.known or costs)
        ]
        groups = past, [file for file in data if file not in past]
        history, future = (read(own) if len(own) > 1 else tables[own[0]] if own else None for own in groups)
        frame, findings = self._answer(self._situation(history, future, reading), wanted, costs)
        columns, places = frame.get_columns(), len(self.layout.keys) + len(self.layout.time.columns)
        return Table({}, {}, pl.DataFrame(columns[:places]), tuple(findings)), pl.DataFrame(columns[places:])

    def _answer(
        self, situation: Situation, wanted: Wanted, costs: CostsSource | None = None
    ) -> tuple[pl.DataFrame, list[Finding]]:
        """Do the work of `predict`, and given costs that of `decide`. Findings are returned, not raised."""
        order = None if costs is None else read_costs(costs, self.target)
        ahead = self.ahead(situation)
        ours = belief_columns(cast(Believer, self), ahead.outlook, wanted)
        findings = [*situation.findings, *beyond_evidence(ahead.outlook, wanted)]
        if isinstance(order, Order):
            rows = ahead.cost_rows(situation, list(order.tariff.readers))
            ours = ours.hstack(order.choose(order.weigh(ahead.outlook, rows)).columns)
            findings += order.tariff.unmatched(situation.layout.summaries())
        return beside(ahead.places, ours.to_dict()), findings

    def tabulate(self, belief: Belief) -> pl.DataFrame:
        """Return `predict`'s usual columns."""
        assert isinstance(belief, Distribution)
        lower, upper = belief.interval()
        return pl.DataFrame({"prediction": belief.predicted, "lower": lower, "upper": upper})

    def ahead(self, situation: Situation | None = None, series: Ints | None = None) -> Ahead:
        """Forecast some series, or all, from their last values. By default, those that were learned from."""
        situation = situation or Situation(self.layout, self.history)
        layout, panel = situation.layout, situation.panel
        series = np.arange(len(panel)) if series is None else series
        origins = panel.last[series]
        row, steps, repeated = periods_to_come(layout, origins, self.horizon)

        def forecast(batch: slice) -> Forecasts:
            own = self.design, panel, series[batch], origins[batch]
            made = local(*own, int(steps.max()))
            if self.graph:
                add_boosting(made, np.arange(len(made.floor)), self.graph, *own)
            return made

        made = Forecasts.joined(in_parallel(forecast, row_blocks(len(series), batch_size(self.design, panel))))
        predicted = made.by_method[row, steps - 1] @ [self.weights.get(name, 0.0) for name in METHODS]
        outlook = self.calibration.outlook(predicted, made.spread[row, steps - 1], steps, made.floor[row])
        positions = origins[row] + steps
        places = layout.key_columns(series[row]) | layout.time.write(layout.timeline.ticks(positions), repeated)
        return Ahead(series[row], positions, places, outlook)

    def unknown_cells(self, panel: SeriesPanel) -> dict[str, float]:
        """Return the share of the periods to come that lack each known column, where any do."""
        series, coming = np.arange(len(panel)), panel.last[:, None] + np.arange(1, self.horizon + 1)
        shares = {
            column.name: float(np.isnan(panel.at(series, coming, index)).mean())
            for index, column in zip(self.design.known, self._known_columns, strict=True)
            if column.blank_share <= 0.5  # In a column such as the name of a holiday, blank is a value.
        }
        return {name: share for name, share in shares.items() if share}

    @property
    def _known_columns(self) -> tuple[Column, ...]:
        return tuple(self.layout.others[column - 1] for column in self.design.known)

    def _situation(self, history: Data, future: Data, reading: ReadOptions) -> Situation:
        situation = Situation(self.layout, self.history)
        for data, is_future in ((history, False), (future, True)):
            if data is not None:
                situation = situation.with_rows(data, reading, self._known_columns, is_future)
        layout, end, findings = situation.layout, situation.panel.last.max(), situation.findings
        if end < self.learned_to:
            message = (
                f"The history ends at {layout.when(end)}, but the forecaster learned from rows up to "
                f"{layout.when(self.learned_to)}, so this forecast is no test of it. Its backtests are."
            )
            findings.append(Finding("seen_future", (), message))
        if future is not None and not self.known:
            message = (
                "No column was learned as known in advance, so the future rows do not change the forecast. Learn it "
                "with known set."
            )
            findings.append(Finding("unused", (), message))
        unknown = self.unknown_cells(situation.panel)
        if absent := [name for name, share in unknown.items() if share == 1]:
            raise DataError(
                f"The forecast needs {listing(absent)} from {layout.when(end + 1)} to "
                f"{layout.when(end + self.horizon)}. Give those rows as the future."
            )
        if unknown:
            message = (
                f"{listing(unknown)} should be known in advance, but up to {max(unknown.values()):.0%} of the "
                "periods to come have no value. They were forecast without one."
            )
            findings.append(Finding("blank_column", tuple(unknown), message))
        return situation

    def page(self) -> "Report":
        from learnloop.forecasting.page import forecast_page

        return forecast_page(self)

    def summary(self) -> dict[str, Any]:
        return {
            "target": self.target.name,
            "series": len(self.history),
            "frequency": self.frequency,
            "seasons": self.seasons,
            "horizon": self.horizon,
            "known": self.known,
            "origins": len(np.unique(self.backtest.origins)),
            "scores": self.scores,
            "baseline": self.evaluation.baseline,
            "beats_baseline": self.beats_baseline,
            "by_horizon": self.by_horizon.to_dicts(),
            "weights": self.weights,
            "findings": self.findings,
        }

    def __repr__(self) -> str:
        score = f": mase {self.scores['mase']}" if self.scores else ""
        return f"<Forecaster of {self.target.name!r}, {self.horizon:,} ahead by {self.frequency}{score}>"

    def __str__(self) -> str:
        from learnloop.forecasting.wording import summarise

        return summarise(self)
