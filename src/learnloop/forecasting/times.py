"""The ways in which tables spell time, in one column or across several, and spelling future times the same way."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Array, Bools
from learnloop.data.amounts import may_be_dates
from learnloop.data.columns import Column
from learnloop.data.dates import parse_moment
from learnloop.data.distinct import distinct_rows
from learnloop.data.names import loose
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.forecasting.timeline import DAY, HOUR, MINUTE, SECOND
from learnloop.frozen import frozen
from learnloop.wording import listing

_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_1970 = 25_569
_NAMES = {
    "quarter": r"quarter|qtr|q",
    "month": r"month|mnth|mon|mo",
    "week": r"week|wk|week of year",
    "day": r"day|day of month",
    "hour": r"hour|hr|h|hour of day|hour ending",
    "minute": r"minute|min",
}
_FOLLOWERS = {
    "year": ("month", "quarter", "week"),
    "month": ("day",),
    **dict.fromkeys(("date", "yyyymmdd", "day"), ("clock", "hour")),
    **dict.fromkeys(("hour", "hour from 1"), ("minute",)),
}
# Parts that add to the tick: so many microseconds for each unit above the first.
_CLOCK_PARTS = {
    "hour": (HOUR, 0),
    "hour from 1": (HOUR, 1),
    "minute": (MINUTE, 0),
    "spreadsheet day": (DAY, _SPREADSHEET_1970),
    "unix": (SECOND, 0),
    "unix ms": (1000, 0),
}
_WRITERS: dict[str, Callable[[datetime], Any]] = {
    "date": datetime.date,
    "label": datetime.date,
    "clock": datetime.time,
    "year": lambda moment: moment.year,
    "quarter": lambda moment: (moment.month + 2) // 3,
    "month": lambda moment: moment.month,
    "week": lambda moment: moment.isocalendar().week,
    "week's year": lambda moment: moment.isocalendar().year,
    "day": lambda moment: moment.day,
    "hour": lambda moment: moment.hour,
    "hour from 1": lambda moment: moment.hour + 1,
    "minute": lambda moment: moment.minute,
    "yyyymm": lambda moment: int(f"{moment:%Y%m}"),
    "yyyyww": lambda moment: int(f"{moment:%G%V}"),
    "yyyymmdd": lambda moment: int(f"{moment:%Y%m%d}"),
    "spreadsheet day": lambda moment: (moment - _EPOCH).days + _SPREADSHEET_1970,
    "unix": lambda moment: (moment - _EPOCH) // timedelta(seconds=1),
    "unix ms": lambda moment: (moment - _EPOCH) // timedelta(milliseconds=1),
}


@frozen
class TimeSpelling:
    """The time's columns, and the part that each plays, such as "date" and then "hour"."""

    columns: tuple[Column, ...]
    parts: tuple[str, ...]
    unit: str = "us"  # Of a column of moments.

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def numbered(self) -> bool:
        """Whether ticks are the numbers themselves, which follow no calendar."""
        return self.parts[0] in ("count", "number")

    @property
    def zone(self) -> str | None:
        return self.columns[0].zone

    def without_clock(self) -> "TimeSpelling":
        kept = 1 + sum(part not in ("clock", *_CLOCK_PARTS) for part in self.parts[1:])
        return replace(self, columns=self.columns[:kept], parts=self.parts[:kept])

    def read(self, table: Table) -> tuple[Array, Bools]:
        """Return each row's tick, and whether it has one."""
        given = {part: table.values[name].alias(part) for part, name in zip(self.parts, self.names, strict=True)}
        if self.numbered:
            numbers = given[self.parts[0]].cast(pl.Float64).to_numpy()
            return numbers, ~np.isnan(numbers)
        ticks, rest = pl.zeros(len(table), pl.Int64, eager=True), []
        for part, values in given.items():
            if part in ("date", "moment"):
                ticks += (values if values.dtype == pl.Date else values.dt.replace_time_zone(None)).dt.epoch("us")
            elif part == "clock":
                ticks += values.cast(pl.Int64) // 1000
            elif part in _CLOCK_PARTS:
                size, first = _CLOCK_PARTS[part]
                ticks += ((values.cast(pl.Float64, strict=False) - first) * size).round().cast(pl.Int64, strict=False)
            else:
                rest.append(values)
        if rest:
            distinct, which = distinct_rows(rest)
            days = [_day(dict(zip((values.name for values in rest), row, strict=True))) for row in distinct]
            ticks += pl.Series(days, dtype=pl.Date).cast(pl.Int64)[which] * DAY
        return ticks.fill_null(0).to_numpy(), ticks.is_not_null().to_numpy()

    def write(self, ticks: Array, repeated: Bools | None = None) -> dict[str, pl.Series]:
        """Return the time's columns. `repeated` marks the second passing of an hour that the clocks repeat."""
        if self.numbered:
            return {self.names[0]: pl.Series(ticks.round().astype(np.int64) if self.parts[0] == "count" else ticks)}
        if self.parts[0] == "moment":
            moments = zoned(ticks, self.zone, repeated).fill_null(zoned(ticks + HOUR, self.zone))
            return {self.names[0]: moments.dt.cast_time_unit(self.unit)}  # type: ignore[arg-type]
        distinct, which = np.unique(ticks, return_inverse=True)
        clocks = distinct.astype("M8[us]").tolist()
        parts = ("week's year", "week") if "week" in self.parts else self.parts
        written = (pl.Series([_WRITERS[part](moment) for moment in clocks or [_EPOCH]]) for part in parts)
        return {name: values[which] for name, values in zip(self.names, written, strict=True)}

    def say(self, tick: Any) -> str:
        """Write a time for a message."""
        if len(self.parts) == 1 and self.parts[0] not in _CLOCK_PARTS:
            return str(self.write(np.array([tick]))[self.names[0]][0])
        return str(_EPOCH + timedelta(microseconds=int(tick))).removesuffix(" 00:00:00")


def zoned(ticks: Array, zone: str | None, repeated: Bools | None = None) -> pl.Series:
    """Return the moments at which the clocks of `zone` show these ticks, and null for one that they skip."""
    passing = pl.Series(np.where(False if repeated is None else repeated, ["latest"], ["earliest"]))
    return pl.Series(ticks).cast(pl.Datetime("us")).dt.replace_time_zone(zone, ambiguous=passing, non_existent="null")


def spelling_of(table: Table, names: Sequence[str]) -> TimeSpelling:
    """Work out the part that each of the named columns plays."""
    first = table.values[names[0]].drop_nulls()
    spelling = TimeSpelling(
        (_bare(table, names[0]),), (_first_part(first, names[0]),), getattr(first.dtype, "time_unit", "us")
    )
    if len(names) > 1 and spelling.parts == ("moment",) and (first.dt.time() == time()).all():
        spelling = replace(spelling, parts=("date",))
    for name in names[1:]:
        if (longer := _extended(spelling, table, name, named=False)) is None:
            raise DataError(
                f"Cannot join {listing(names)} into one time. List them from the largest part to the smallest: "
                "a date and then an hour or a time of day, or a year and then a quarter, week or month, and so on. "
                "A month and a day need a column for their year."
            )
        spelling = longer
    return spelling


def finer(spelling: TimeSpelling, table: Table, spare: Sequence[str]) -> TimeSpelling | None:
    """Return the spelling with a further column, if the name of one says that it is the next part of the time."""
    if spelling.parts == ("moment",) and (table.values[spelling.names[0]].dt.time() == time()).all():
        spelling = replace(spelling, parts=("date",))
    options = [longer for name in spare if (longer := _extended(spelling, table, name, named=True))]
    return max(options, key=lambda longer: table.values[longer.names[-1]].n_unique(), default=None)


def _extended(spelling: TimeSpelling, table: Table, name: str, named: bool) -> TimeSpelling | None:
    values, possible = table.values[name].drop_nulls(), _FOLLOWERS.get(spelling.parts[-1], ())
    by_name = [part for part in possible if re.fullmatch(_NAMES.get(part, ""), loose(name))]
    top = float(values.max() or 0) if values.dtype.is_numeric() else None  # type: ignore[arg-type]
    if values.dtype == pl.Time:
        parts = ["clock"] if "clock" in possible else []
    elif named or by_name:
        parts = by_name
    elif spelling.parts[-1] == "year":
        parts = ["month" if top is None or 4 < top <= 12 else "quarter" if top <= 4 else "week"]
    else:
        parts = list(possible[-1:])
    if not parts or (parts[0] in _CLOCK_PARTS and (top is None or top > (24 if parts[0] == "hour" else 59))):
        return None
    part = "hour from 1" if parts[0] == "hour" and top == 24 and values.min() == 1 else parts[0]
    longer = replace(spelling, columns=(*spelling.columns, _bare(table, name)), parts=(*spelling.parts, part))
    return longer if longer.read(table)[1].mean() > 0.5 else None


def _bare(table: Table, name: str) -> Column:
    return replace(table.columns[name], sizes=())  # Later times are meant to lie beyond the earlier ones.


def _first_part(values: pl.Series, name: str) -> str:
    if not len(values):
        raise DataError(f"The time column {name!r} is empty. Name the column that says when each row was.")
    if values.dtype in (pl.Date, pl.Datetime):
        return "date" if values.dtype == pl.Date else "moment"
    if values.dtype.is_numeric():
        part = _numbered_part(values.unique().to_numpy())
        return "spreadsheet day" if part == "count" and may_be_dates(values, name) else part
    labels = values.unique().to_list()
    if 2 * sum(_day({"label": label}) is not None for label in labels) > len(labels):
        return "label"
    raise DataError(
        f"The time column {name!r} holds values such as {values[0]!r}, which are not times. Give dates, years, "
        "periods such as 2020-01, 2020 Q1 or 2020-W05, or numbers that count the periods."
    )


def _numbered_part(numbers: Array) -> str:
    if (numbers % 1).any():
        return "number"
    least, most = numbers.min(), numbers.max()
    ranges = {
        "year": (1500, 2200),
        "yyyymm": (1500_01, 2200_12),
        "yyyyww": (1500_01, 2200_53),
        "yyyymmdd": (1500_01_01, 2200_12_31),
        "unix": (3e8, 5e9),
        "unix ms": (3e11, 5e12),
    }
    for part, (low, high) in ranges.items():
        if low <= least and most <= high and (part in _CLOCK_PARTS or all(_day({part: each}) for each in numbers)):
            return part
    return "count"


def _day(parts: dict[str, Any]) -> date | None:
    """Return the day on which a period starts.

    >>> [str(_day({"label": text})) for text in ("2020 Q2", "Q2/2020", "2020-W02", "2020M03", "Mar-20", "soon")]
    ['2020-04-01', '2020-04-01', '2020-01-06', '2020-03-01', '2020-03-01', 'None']
    >>> str(_day({"year": 2020, "month": "March"})), str(_day({"yyyymm": 202013}))
    ('2020-03-01', 'None')
    """
    try:
        match parts:
            case {"label": label}:
                return _labelled_day(str(label).strip().lower())
            case {"yyyymmdd": number}:
                return date(int(number) // 10_000, int(number) // 100 % 100, int(number) % 100)
            case {"yyyymm": number}:
                return date(*divmod(int(number), 100), 1)
            case {"yyyyww": number}:
                return date.fromisocalendar(*divmod(int(number), 100), 1)
            case {"year": year, "week": week}:
                return date.fromisocalendar(int(year), int(str(week).lstrip("Ww").removesuffix(".0")), 1)
            case {"year": year, "quarter": quarter}:
                return date(int(year), 3 * int(str(quarter).lstrip("Qq").removesuffix(".0")) - 2, 1)
            case {"month": str(month)} if month[:1].isalpha():
                return _labelled_day(
                    f"{parts['year']} {month.lower()}"
                    if month[1:2].isdigit()
                    else f"{parts.get('day', 1)} {month} {parts['year']}"
                )
        return date(int(parts["year"]), int(parts.get("month", 1)), int(parts.get("day", 1)))
    except (TypeError, ValueError):
        return None


def _labelled_day(text: str) -> date | None:
    kinds = {"q": "quarter", "m": "month", "w": "week"}
    if match := re.fullmatch(r"(\d{4})[-/_: ]*([qmw]) ?(\d\d?)", text):
        return _day({"year": match[1], kinds[match[2]]: match[3]})
    if match := re.fullmatch(r"([qmw]) ?(\d\d?)[-/_ ]+(\d{4})", text):
        return _day({"year": match[3], kinds[match[1]]: match[2]})
    if match := re.fullmatch(r"(\d{4})[-/](\d\d?)", text):
        return _day({"year": match[1], "month": match[2]})
    if match := re.fullmatch(r"(\d{4})[-/ ]*([^\W\d]+)\.?", text):
        text = f"{match[2]} {match[1]}"
    elif re.fullmatch(r"[^\W\d]+-\d\d", text):  # As spreadsheets show a month. With a space, it may be a day.
        text = f"1-{text}"
    day = parse_moment(text, "dmy")
    return None if isinstance(day, datetime) else day
