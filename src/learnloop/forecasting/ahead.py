"""The rows of a forecast: which periods they are, and what else is known of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Bools, Ints
from learnloop.data.names import match_names, unused_name
from learnloop.data.reading import as_table
from learnloop.data.table import Table
from learnloop.forecasting.calibration import Outlook
from learnloop.forecasting.continuing import Situation
from learnloop.forecasting.gappy import latest
from learnloop.forecasting.layout import Rows, SeriesLayout, series_of
from learnloop.forecasting.timeline import HOUR, ClockTimeline
from learnloop.forecasting.times import zoned


@dataclass(frozen=True)
class Ahead:
    """An entry for each series and period to come."""

    series: Ints
    positions: Ints
    places: dict[str, pl.Series]  # The series' and the time's columns.
    outlook: Outlook

    def cost_rows(self, situation: Situation, wanted: list[str]) -> Table:
        """Return a row for each forecast, with the columns that costs read."""
        names = [column.name for column in situation.layout.others]
        columns = {name: self._kept(situation, names.index(name)) for name in match_names(wanted, names).values()}
        if (future := situation.future) is None:
            return as_table(pl.DataFrame(self.places | columns))
        # The future's other columns were not learned from, so they go on as typed, for the costs to read.
        given = [name for name in match_names(wanted, future.cells.columns).values() if name not in future.values]
        rows = self._rows_in(future, situation.layout)
        cells = {own: future.cells.get_column(own).gather(rows) for own in given}
        replaced = match_names(cells, columns).values()
        table = as_table(
            pl.DataFrame(self.places | {name: each for name, each in columns.items() if name not in replaced})
        )
        return replace(table, cells=pl.DataFrame(table.cells.to_dict() | cells), origin=future.origin)

    def _kept(self, situation: Situation, index: int) -> pl.Series:
        """Return a column as it will stand, if that is known, or else as it last stood."""
        layout, panel = situation.layout, situation.panel
        width = int((panel.last - panel.first).max()) + 1
        stood = latest(panel.before(np.arange(len(panel)), panel.last, width, index + 1))[self.series]
        coming = panel.at(self.series, self.positions[:, None], index + 1)[:, 0]
        cells = pl.Series(np.where(np.isnan(coming), stood, coming)).fill_nan(None)
        if levels := layout.levels[index]:
            return pl.Series([*levels, None], strict=False).gather(cells.cast(pl.Int64))
        return cells.cast(pl.Boolean) if layout.others[index].kind == "boolean" else cells

    def _rows_in(self, table: Table, layout: SeriesLayout) -> pl.Series:
        """Return the table's row for each forecast, or null."""
        keys = tuple(key for key in layout.keys if key.name in table.values)
        ticks, timed = layout.time.read(table)
        series = np.append(series_of(table, keys, layout.names)[1][timed], self.series * bool(keys))
        positions = np.append(layout.timeline.positions(ticks[timed]), self.positions)
        first, which = Rows(series, positions, np.empty(0)).periods()
        rows = np.append(np.flatnonzero(timed), np.full(len(self.series), -1))[first[which[timed.sum() :]]]
        return pl.Series(rows).replace(-1, None)


def beside(theirs: dict[str, pl.Series], ours: dict[str, Any]) -> pl.DataFrame:
    """Put our columns after the user's, which keep their names."""
    return pl.DataFrame(theirs | {unused_name(name, theirs): values for name, values in ours.items()})


def periods_to_come(layout: SeriesLayout, origins: Ints, horizon: int) -> tuple[Ints, Ints, Bools | None]:
    """Return each period to come: its origin's index, its step, and whether it is the clock's second time there.

    Series run on the wall clock, as people do. So where clocks change, one step has no period and another has two.
    """
    timeline, zone = layout.timeline, layout.time.zone
    if not (zone and isinstance(timeline, ClockTimeline) and timeline.step <= HOUR):
        return np.repeat(np.arange(len(origins)), horizon), np.tile(np.arange(1, horizon + 1), len(origins)), None
    reach = horizon + min(HOUR // timeline.step, 3600) * 2
    steps, second = np.repeat(np.arange(1, reach + 1), 2), np.tile([False, True], reach)
    by_origin = {}
    for origin in np.unique(origins):
        moments = zoned(timeline.ticks(origin + steps), zone, second)
        real = np.flatnonzero(moments.is_not_null())
        by_origin[origin] = real[
            np.unique(moments.drop_nulls().dt.epoch("us").to_numpy(), return_index=True)[1][:horizon]
        ]
    chosen = np.concatenate([by_origin[origin] for origin in origins])
    return np.repeat(np.arange(len(origins)), horizon), steps[chosen], second[chosen]
