"""From the user's table to series on a timeline, with a finding for each thing that had to be decided."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from learnloop.arrays import Array, Ints
from learnloop.data.columns import Column
from learnloop.data.distinct import distinct
from learnloop.data.names import loose
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.findings import Finding
from learnloop.forecasting.frequency import find_timeline
from learnloop.forecasting.layout import Rows, SeriesLayout, series_of
from learnloop.forecasting.panel import SeriesPanel
from learnloop.forecasting.repeats import separator_of, slack_of, with_rules
from learnloop.forecasting.request import SeriesRequest, find_names
from learnloop.forecasting.timeline import DAY, MonthTimeline
from learnloop.forecasting.times import TimeSpelling, finer, spelling_of
from learnloop.wording import listing

MOST_COLUMNS = 40
_MOST_LEVELS = 250
_FEWEST_TIMES_TO_STRAY_FROM = 12
_STRAY_SPANS = 2  # How far out a stray time is, in lengths of the history.
_TIME_NAMES = ("date", "time", "timestamp", "ds", "period", "week", "month", "quarter", "year", "day", "index")


def prepare(table: Table, request: SeriesRequest) -> tuple[SeriesLayout, SeriesPanel, list[Finding]]:
    target, keys = _target(table, request.target), find_names(table, request.series, "series column")
    ignored, known = find_names(table, request.ignore, "column"), find_names(table, request.known, "known column")
    times = find_names(table, request.time, "time column") or [_time_column(table, [target.name, *keys, *ignored])]
    if twice := [name for name in table.columns if [target.name, *keys, *times, *ignored, *known].count(name) > 1]:
        raise LearnloopError(f"{twice[0]!r} is named as two of target, time, series, known and ignore. Choose one.")
    if nested := [name for name in (*keys, *times) if table.columns[name].kind == "other"]:
        raise DataError(f"{nested[0]!r} holds lists or objects. Choose a column of single values.")
    key_columns = tuple(replace(table.columns[name], sizes=()) for name in keys)
    table, strays = _without_strays(table, spelling_of(table, times))
    table, findings = _without_empty_series(table, target, key_columns)
    names, series = series_of(table, key_columns)
    seen = table.values[target.name].is_not_null().to_numpy()
    spare = [name for name in table.columns if name not in (target.name, *keys, *times, *ignored)]

    stamp = time = _whole_time(table, spelling_of(table, times), series, [name for name in spare if name not in known])
    ticks, timed = time.read(table)
    timeline, binned = find_timeline(series[timed & seen], ticks[timed & seen], time.numbered, request.frequency)
    if isinstance(timeline, MonthTimeline) or timeline.step >= DAY:
        time = stamp.without_clock() if binned else stamp
    if added := time.names[len(times) :]:
        message = f"Times in {listing(times)} repeat, so they were joined with {listing(added)}."
        message += " For totals instead, set a frequency." * (request.frequency is None)
        findings.append(Finding("joined_time", time.names, message))
    spare = [name for name in spare if name not in stamp.names]
    others, unused = _other_columns(table, spare, known)
    levels = tuple(_levels(table, column, ticks) for column in others)
    layout = SeriesLayout(target, time, stamp, timeline, key_columns, names, others, levels)

    used = timed & seen
    values = table.values[target.name].cast(float).to_numpy()[used, None]
    raw = Rows(series[used], timeline.positions(ticks[used]), values)
    layout, rules = with_rules(layout, raw, request, binned, separator_of(table.take(used), raw, spare))
    if binned and layout.repeats == "sum":
        layout = replace(layout, slack=slack_of(layout, raw.positions, ticks[used]))
    layout, rows, placing = layout.rows(table)
    layout, rows = layout.without_empty_series(rows)
    panel = layout.filled(rows).panel()
    # Numbers in the time's column were taken for dates if they might be.
    reading = [each for each in table.findings if (each.kind, each.columns) != ("day_numbers", time.names)]
    return layout, panel, [*reading, *strays, *findings, *unused, *placing, *rules, *_about_series(layout, panel, rows)]


def _target(table: Table, name: str) -> Column:
    column = table.columns[table.find(name, "target column")]
    values = table.values[column.name].drop_nulls()
    if not len(values):
        raise DataError(f"Target {column.name!r} has no values. Name the column to forecast.")
    if column.kind not in ("number", "boolean"):
        raise DataError(
            f"Target {column.name!r} holds values such as {values[0]!r}, and a forecast is of numbers. Mend the "
            "column, or choose another."
        )
    return column


def _time_column(table: Table, taken: Sequence[str]) -> str:
    spare = [column for column in table.columns.values() if column.name not in taken]
    found = [column.name for column in spare if column.kind == "datetime"] or [
        column.name for column in spare if loose(column.name) in _TIME_NAMES
    ]
    found = [name for name in found if loose(name) == "year"] or found
    if not spare:
        raise DataError("No column holds the time. Add one with each row's date, or with 1, 2, 3 and so on.")
    if len(found) != 1:
        choices = listing(found or [column.name for column in spare], 12)
        raise DataError(f"Say which column holds the time: set time to one of {choices}.")
    return found[0]


def _without_strays(table: Table, time: TimeSpelling) -> tuple[Table, list[Finding]]:
    """Set aside a mistyped year, or a stand-in such as 1900-01-01. The forecast would start or end there."""
    ticks, timed = time.read(table)
    times = np.unique(ticks[timed])
    if len(times) < _FEWEST_TIMES_TO_STRAY_FROM:
        return table, []
    few = 1 + len(times) // 50
    start, end = times[few], times[-1 - few]
    reach = max(_STRAY_SPANS * (end - start), 0 if time.numbered else 300 * DAY)
    if not (stray := timed & ((ticks < start - reach) | (ticks > end + reach))).any():
        return table, []
    message = (
        f"Set aside {stray.sum():,} of {len(table):,} rows, such as that of {time.say(ticks[stray][0])}, whose times "
        "lie far from all the others. If they are mistyped, mend them."
    )
    return table.take(~stray), [Finding("stray_times", time.names, message)]


def _without_empty_series(table: Table, target: Column, keys: tuple[Column, ...]) -> tuple[Table, list[Finding]]:
    names, series = series_of(table, keys)
    empty = np.bincount(series, table.values[target.name].is_not_null().to_numpy()) == 0
    if not empty.any():
        return table, []
    named = listing((" / ".join(map(str, names[index])) for index in np.flatnonzero(empty)), most=3)
    message = f"Left out {empty.sum():,} series with no value of {target.name!r}: {named}."
    return table.take(~empty[series]), [Finding("empty_series", (target.name,), message)]


def _whole_time(table: Table, time: TimeSpelling, series: Ints, spare: Sequence[str]) -> TimeSpelling:
    """Join a date with its hour, or a year with its month, for as long as that tells more rows apart."""

    def periods(spelling: TimeSpelling) -> int:
        ticks = np.unique(spelling.read(table)[0], return_inverse=True)[1]
        return len(Rows(series, ticks, np.empty(0)).periods()[0])

    while longer := finer(time, table, [name for name in spare if name not in time.names]):
        if periods(longer) <= 1.5 * periods(time):
            break
        time = longer
    return time


def _other_columns(
    table: Table, spare: Sequence[str], known: Sequence[str]
) -> tuple[tuple[Column, ...], list[Finding]]:
    def usable(name: str) -> bool:
        kind = table.columns[name].kind
        return kind in ("number", "boolean") or (kind == "category" and table.values[name].n_unique() <= _MOST_LEVELS)

    if bad := [name for name in known if not usable(name)]:
        raise DataError(
            f"A known column must hold numbers or up to {_MOST_LEVELS} categories, and {bad[0]!r} does not. Leave it "
            "out."
        )
    ranked = sorted(filter(usable, spare), key=lambda name: (name not in known, table.values[name].null_count()))
    kept = set(ranked[: max(MOST_COLUMNS, len(known))])
    unused = tuple(name for name in spare if name not in kept)
    message = (
        f"Did not use {listing(unused)}. A forecast reads up to {MOST_COLUMNS} other columns, of numbers or of up to "
        f"{_MOST_LEVELS} categories."
    )
    findings = [Finding("unused", unused, message)] if unused else []
    return tuple(table.columns[name] for name in spare if name in kept), findings


def _levels(table: Table, column: Column, ticks: Array) -> tuple[Any, ...]:
    """Codes follow first appearance, so that no later row can change an earlier one's."""
    if column.kind != "category":
        return ()
    levels, which = distinct(table.values[column.name])
    first = np.full(len(levels), ticks.max())
    np.minimum.at(first, which, ticks)
    found = sorted(zip(first.tolist(), map(column.canonical, levels), range(len(levels)), strict=True))
    return tuple({name: levels[index] for _, name, index in found if name}.values())


def _about_series(layout: SeriesLayout, panel: SeriesPanel, given: Rows) -> Iterator[Finding]:
    target, name = layout.target.name, layout.timeline.name
    series, positions = panel.rows()
    past = positions <= panel.last[series]
    if layout.gaps == "zero":
        count = np.count_nonzero(~np.isnan(panel.cells[:, 0])) - np.count_nonzero(~np.isnan(given.cells[:, 0]))
        if count:
            message = (
                f"{count:,} of {past.sum():,} periods have no row, and were taken as 0. If they are unknown, set gaps "
                "to 'unknown'."
            )
            yield Finding("gaps", (target,), message)
    elif (gap := past & np.isnan(panel.cells[:, 0]) & (positions > panel.first[series])).any():
        where = f" in {layout.listed(np.unique(series[gap]))}" if layout.keys else ""
        message = (
            f"{target!r} has no value for {gap.sum():,} of {past.sum():,} periods{where}, such as "
            f"{layout.when(positions[gap][0])}. They were taken as unknown. If no row means 0, set gaps to 'zero'."
        )
        yield Finding("gaps", (target,), message)
    if len(early := np.flatnonzero(panel.last < panel.last.max())):
        message = (
            f"{len(early):,} of {len(panel):,} series end before {layout.when(panel.last.max())}: "
            f"{layout.listed(early)}. "
            f"Each is forecast from its own last {name}."
        )
        yield Finding("ends_early", tuple(key.name for key in layout.keys), message)
