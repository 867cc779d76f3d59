"""Bringing a forecaster's history up to date, with newer values and with what is known of the future."""

from dataclasses import dataclass, field, replace

import numpy as np

from learnloop.data.columns import Column
from learnloop.data.names import match_names
from learnloop.data.options import ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.forecasting.layout import Rows, SeriesLayout
from learnloop.forecasting.panel import SeriesPanel
from learnloop.forecasting.request import with_index


@dataclass(frozen=True)
class Situation:
    """All that is known when a forecast is made."""

    layout: SeriesLayout
    panel: SeriesPanel
    findings: list[Finding] = field(default_factory=list)
    future: Table | None = None

    def with_rows(self, data: Data, reading: ReadOptions, known: tuple[Column, ...], future: bool) -> "Situation":
        """Add newer history, or rows of the future. The latter need only the time and the known columns."""
        layout = self.layout
        table = as_table(with_index(data), like=layout.time.columns, options=reading)
        if not len(table):
            return self

        def has(column: Column) -> bool:
            return bool(match_names([column.name], table.cells.columns))

        if not future and has(layout.target):
            table = as_table(table, like=(*layout.stamp.columns, *layout.keys, layout.target, *layout.others))
            return self._with_history(table)
        if not future and not known:
            as_table(table, like=(layout.target,))  # Refuses, by name.
        keys = layout.keys if any(map(has, layout.keys)) else ()
        return self._with_future(as_table(table, like=(*layout.time.columns, *keys, *known)), shared=not keys)

    def _with_history(self, table: Table) -> "Situation":
        """In each series, the given values replace all that were kept from the first of them on."""
        layout, given, findings = self.layout.rows(table)
        kept, seen = Rows.of(self.panel), given[~np.isnan(given.cells[:, 0])]
        since = np.full(len(layout.names), np.iinfo(np.int64).max)
        np.minimum.at(since, seen.series, seen.positions)
        kept = replace(kept, cells=kept.cells.copy())
        kept.cells[kept.positions >= since[kept.series], 0] = np.nan
        if layout.gaps == "zero" and len(seen):  # No row means 0 only over the time that the new rows cover.
            since = np.full(len(since), seen.positions.min())
            valued = kept[~np.isnan(kept.cells[:, 0])]
            given = layout.filled(_overlaid(valued[valued.positions < since[0]], given), since)
        layout, rows = layout.without_empty_series(_overlaid(kept, given))
        if len(seen) and (lost := seen.positions.min() - self.panel.last.max() - 1) > 0:
            message = (
                f"The newer history leaves out {lost:,} periods after {layout.when(self.panel.last.max())}. Give them "
                "too, if you have them."
            )
            findings.append(Finding("gaps", (layout.target.name,), message))
        return Situation(layout, rows.panel(), [*self.findings, *table.findings, *findings])

    def _with_future(self, table: Table, shared: bool) -> "Situation":
        """Rows that name no series, such as a calendar of holidays, hold for all."""
        layout, given, findings = self.layout.rows(table)
        if shared:
            count = len(self.panel)
            given = replace(
                given[np.tile(np.arange(len(given)), count)], series=np.repeat(np.arange(count), len(given))
            )
        if len(new := np.arange(len(self.panel), len(layout.names))):
            message = f"There is no history of {layout.listed(new)}, and so no forecast. Give some as newer history."
            findings.append(Finding("empty_series", tuple(key.name for key in layout.keys), message))
        given = given[given.series < len(self.panel)]
        given = given[given.positions > self.panel.last[given.series]]
        if not len(given):
            raise DataError(
                f"No row of the future is later than {layout.when(self.panel.last.max())}, where the history ends. "
                "Give the periods after it."
            )
        panel = _overlaid(Rows.of(self.panel), given).panel()
        return Situation(self.layout, panel, [*self.findings, *table.findings, *findings], table)


def _overlaid(old: Rows, new: Rows) -> Rows:
    """Return a row for each period of either. A blank cell of the new rows keeps the old value."""
    every = old + new
    first, which = every.periods()
    rows, own = every[first], which[len(old) :]
    rows.cells[own] = np.where(np.isnan(new.cells), rows.cells[own], new.cells)
    return rows
