"""How a table's rows become series: the same rules for the rows that were learned from and for any later ones."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.distinct import distinct_rows, for_each_cell
from learnloop.data.plain import spell
from learnloop.data.summaries import ColumnSummary
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.forecasting.gappy import ratio, zeroed
from learnloop.forecasting.panel import SeriesPanel, check_size
from learnloop.forecasting.timeline import Timeline, is_closed
from learnloop.forecasting.times import TimeSpelling
from learnloop.frozen import frozen
from learnloop.wording import listing

Repeats: TypeAlias = Literal["sum", "mean"]
Gaps: TypeAlias = Literal["zero", "unknown"]
Names: TypeAlias = tuple[tuple[Any, ...], ...]


@dataclass(frozen=True)
class Rows:
    """Rows with their places. `cells` is laid out as a panel's is."""

    series: Ints
    positions: Ints
    cells: Floats

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, which: Array) -> "Rows":
        return Rows(self.series[which], self.positions[which], self.cells[which])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(
            np.append(self.series, other.series),
            np.append(self.positions, other.positions),
            np.vstack([self.cells, other.cells]),
        )

    @classmethod
    def of(cls, panel: SeriesPanel) -> "Rows":
        return cls(*panel.rows(), panel.cells)

    def periods(self) -> tuple[Ints, Ints]:
        """Return the first row of each distinct series and position, in order, and which of those each row has."""
        offsets = self.positions - self.positions.min(initial=0)
        _, first, which = np.unique(
            self.series * (offsets.max(initial=0) + 1) + offsets, return_index=True, return_inverse=True
        )
        return first, which

    def panel(self) -> SeriesPanel:
        return SeriesPanel.of(self.series, self.positions, self.cells)


@frozen
class SeriesLayout:
    target: Column
    time: TimeSpelling
    stamp: TimeSpelling  # The history's time. Where hours are gathered into days, it has a column more.
    timeline: Timeline
    keys: tuple[Column, ...]
    names: Names  # Each series' values of `keys`.
    others: tuple[Column, ...]  # The panel's columns after the target.
    levels: tuple[tuple[Any, ...], ...]  # For each of those that holds categories, the level that each code means.
    repeats: Repeats = "mean"
    gaps: Gaps = "unknown"
    slack: tuple[int, ...] = ()  # Where periods are summed, how late a whole one's rows may start and how early end.

    def named(self, series: int) -> str:
        return " / ".join("(blank)" if part is None else str(part) for part in self.names[series]) or self.target.name

    def listed(self, series: Ints) -> str:
        return listing(map(self.named, series.tolist()), most=3)

    def when(self, position: Any) -> str:
        return self.time.say(self.timeline.ticks(np.array([position]))[0])

    def key_columns(self, series: Ints) -> dict[str, pl.Series]:
        parts = zip(self.keys, zip(*self.names, strict=True), strict=True)
        return {key.name: pl.Series(values, strict=False)[series] for key, values in parts}

    def summaries(self) -> list[ColumnSummary]:
        """Return the levels that each key or category has had, though not how often."""
        keys = zip(self.keys, zip(*self.names, strict=True), strict=True)
        had = {
            column: {*map(spell, levels)} - {""}
            for column, levels in (*keys, *zip(self.others, self.levels, strict=True))
        }
        return [
            ColumnSummary(column, 0, len(own), np.empty(0), dict.fromkeys(sorted(own), 0))
            for column, own in had.items()
        ]

    def rows(self, table: Table) -> tuple["SeriesLayout", Rows, list[Finding]]:
        """Return the layout with any new series, and a row for each period of the table. It may lack some columns."""
        names, series = series_of(
            table, self.keys if all(key.name in table.values for key in self.keys) else (), self.names
        )
        ticks, timed = (self.stamp if self.target.name in table.values else self.time).read(table)
        cells = np.column_stack(
            [_numbers(table, *each) for each in zip((self.target, *self.others), ((), *self.levels), strict=True)]
        )
        findings, closed = [], timed & is_closed(self.timeline, ticks)
        if not timed.all():
            message = (
                f"Set aside {(~timed).sum():,} of {len(timed):,} rows, in which {listing(self.time.names)} gives no "
                "time."
            )
            findings.append(Finding("no_time", self.time.names, message))
        if closed.any():
            message = (
                f"Set aside {closed.sum():,} of {len(timed):,} rows, such as that of "
                f"{self.time.say(ticks[closed][0])}, "
                "at times of the week that hardly ever have any."
            )
            findings.append(Finding("closed_times", self.time.names, message))
        kept = timed & ~closed
        rows = Rows(series[kept], self.timeline.positions(ticks[kept]), cells[kept])
        if self.time.parts == ("count",) and len(
            off := ticks[kept][self.timeline.ticks(rows.positions) != ticks[kept]]
        ):
            message = (
                f"{len(off):,} of {len(timed):,} rows, such as that of {self.time.say(off[0])}, do not keep to the "
                f"{self.timeline.name}. Each was moved to the nearest time that does."
            )
            findings.append(Finding("odd_times", self.time.names, message))
        rows, unfinished = self._whole_periods(rows, ticks[kept])
        return replace(self, names=names), self._merged(rows), findings + unfinished

    def _whole_periods(self, rows: Rows, ticks: Array) -> tuple[Rows, list[Finding]]:
        """Blank a sum that covers only part of its period, which would pass for a sudden fall."""
        seen = ~np.isnan(rows.cells[:, 0])
        if not self.slack or not seen.any():
            return rows, []
        first, last = rows.positions[seen].min(), rows.positions[seen].max()
        start, end = self.timeline.ticks(np.array([first, last + 1]))
        cut = {first} if ticks[seen].min() - start > self.slack[0] else set()
        cut |= {last} if end - ticks[seen].max() > self.slack[1] else set()
        rows.cells[np.isin(rows.positions, list(cut)), 0] = np.nan
        message = (
            f"Left out the {self.timeline.name} of {' and of '.join(map(self.when, sorted(cut)))}, which the rows "
            "cover only in part."
        )
        return rows, [Finding("part_period", self.time.names, message)] if cut else []

    def _merged(self, rows: Rows) -> Rows:
        first, which = rows.periods()
        merged = rows[first]
        if len(first) < len(rows):
            for index, (values, levels) in enumerate(zip(rows.cells.T, ((), *self.levels), strict=True)):
                if levels:
                    np.fmax.at(merged.cells[:, index], which, values)
                else:
                    count = np.bincount(which, ~np.isnan(values))
                    summed = not index and self.repeats == "sum"
                    merged.cells[:, index] = ratio(np.bincount(which, zeroed(values)), count > 0 if summed else count)
        return merged

    def without_empty_series(self, rows: Rows) -> tuple["SeriesLayout", Rows]:
        alive = np.bincount(rows.series, ~np.isnan(rows.cells[:, 0]), len(self.names)) > 0
        if not alive.any():
            raise DataError(f"The rows cover no whole {self.timeline.name}. Set a finer frequency.")
        rows = rows[alive[rows.series]]
        names = tuple(name for name, kept in zip(self.names, alive, strict=True) if kept)
        return replace(self, names=names), replace(rows, series=(alive.cumsum() - 1)[rows.series])

    def filled(self, rows: Rows, since: Ints | None = None) -> Rows:
        """Where a gap means zero, add its row, with the other columns as they last stood.

        Each series is filled from `since`, or else from its first value, up to the last value of any.
        """
        seen = rows[~np.isnan(rows.cells[:, 0])]
        if self.gaps != "zero" or not len(seen):
            return rows
        end = seen.positions.max()
        start = np.full(len(self.names), end + 1)
        np.minimum.at(start, seen.series, seen.positions)
        counts = np.maximum(end + 1 - (start if since is None else np.maximum(start, since)), 0)
        check_size(int(counts.sum()), rows.cells.shape[1])
        series = np.repeat(np.arange(len(counts)), counts)
        positions = end + 1 + np.arange(len(series)) - np.cumsum(counts)[series]
        every = rows + Rows(series, positions, np.zeros((len(series), rows.cells.shape[1])))
        first = every.periods()[0]
        whole, given = every[first], first < len(rows)
        # Left blank, the other columns would tell boosting which periods are zero.
        whole.cells[:, 1:] = whole.cells[np.maximum.accumulate(np.where(given, np.arange(len(given)), 0)), 1:]
        return whole


def series_of(table: Table, keys: tuple[Column, ...], known: Names = ()) -> tuple[Names, Ints]:
    """Return the known series followed by the table's others in order, and the one that each row belongs to."""
    if not keys:
        return known or ((),), np.zeros(len(table), dtype=np.int64)
    distinct, which = distinct_rows([table.values[key.name] for key in keys])

    def canonical(name: tuple[Any, ...]) -> tuple[str, ...]:
        return tuple(key.canonical(part) for key, part in zip(keys, name, strict=True))

    names = {canonical(name): name for name in known}
    for name in sorted(distinct, key=lambda name: [(part is None, part) for part in name]):
        names.setdefault(canonical(name), name)
    index = {name: number for number, name in enumerate(names)}
    return tuple(names.values()), np.array([index[canonical(name)] for name in distinct], dtype=np.int64)[which]


def _numbers(table: Table, column: Column, levels: tuple[Any, ...]) -> Floats:
    if column.name not in table.values:
        return np.full(len(table), np.nan)
    if column.kind != "category":
        return table.values[column.name].cast(pl.Float64).to_numpy()
    codes = {column.canonical(level): code for code, level in enumerate(levels)} | {"": np.nan}
    return for_each_cell(table.values[column.name], lambda level: codes.get(column.canonical(level), len(levels)))
