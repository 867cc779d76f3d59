"""A column of text as numbers, dates, times or booleans.

Polars casts the cells that are plainly spelled, and each distinct cell that it leaves goes to the parser for its kind.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from learnloop.data.columns import Column
from learnloop.data.dates import parse_day_number, parse_moment, parse_time, strptime_format
from learnloop.data.numbers import CURRENCY, TWO_WAY, decimal_shown, parse_number
from learnloop.data.options import DATE_ORDERS, ReadOptions
from learnloop.data.words import means_missing, parse_boolean
from learnloop.findings import Finding

_CURRENCY = re.compile(CURRENCY)
SAMPLE_CELLS = 200
_DOUBTFUL_YEARS = range(2040, 2069)  # Written with two digits, these are more often a century earlier.
_EVERY_DAY = 5000  # More than the distinct days of thirty years that could be read in either order.


@dataclass(frozen=True)
class Typed:
    """A column's values, and what came to light in reading them."""

    column: Column
    values: pl.Series
    misfits: Counter[str] = field(default_factory=Counter)  # Cells that are no value of the column's kind.
    blanked: Counter[str] = field(default_factory=Counter)  # Cells that are a word for missing.
    proved: bool = False  # Whether the cells themselves show the column's decimal mark or date order.
    doubt: str | None = None  # A cell that another mark or order would read differently, if none could be ruled out.
    findings: tuple[Finding, ...] = ()


def spread(cells: pl.Series, most: int = SAMPLE_CELLS) -> list[Any]:
    """Return up to `most` cells from all over a column, leaving out nulls."""
    if cells.count() <= most:
        return (cells.drop_nulls() if cells.has_nulls() else cells).to_list()
    if 10 * cells.null_count() > len(cells):
        cells = cells.drop_nulls()
    # Steps of the golden ratio fall in with no period that the rows may have.
    rows = np.sort(np.arange(most) * 0.6180339887 % 1 * len(cells)).astype(np.uint32)
    return cells.gather(rows).drop_nulls().to_list()


def parse_text(cells: pl.Series, column: Column, options: ReadOptions) -> Typed:
    """Read text as the column's kind. Its mark or order holds unless the options or the cells say otherwise."""
    if column.missing:
        cells = cells.set(cells.str.strip_chars().str.to_lowercase().is_in([w.lower() for w in column.missing]), None)
    match column.kind:
        case "number":
            return _numbers(cells, column, options.decimal)
        case "datetime":
            return _moments(cells, column, options.date_order)
        case "time":
            return _finish(cells, column, None, parse_time, lambda _: pl.Time)
    return _finish(cells, column, None, parse_boolean, lambda _: pl.Boolean)


def _finish(
    cells: pl.Series,
    column: Column,
    values: pl.Series | None,
    parse: Callable[[str], Any],
    dtype_of: Callable[[list[Any]], Any],
) -> Typed:
    """Parse the cells that have no value yet. `dtype_of` gives a dtype that holds `values` and the parsed ones."""
    if values is not None and values.null_count() == cells.null_count():
        return Typed(column, values)
    rest = cells if values is None else cells.set(values.is_not_null(), None)
    counts = dict(rest.drop_nulls().value_counts().sort("cell").iter_rows())
    parsed = {text: value for text in counts if (value := parse(text)) is not None}
    dtype = dtype_of(list(parsed.values()))
    if parsed:
        found = rest.replace_strict(list(parsed), pl.Series(list(parsed.values()), dtype=dtype), default=None)
    else:
        found = pl.Series(dtype=dtype).extend_constant(None, len(cells))
    typed = Typed(column, found if values is None else values.cast(dtype).fill_null(found))
    for text in counts.keys() - parsed.keys():
        (typed.blanked if means_missing(text) else typed.misfits)[text.strip()] += counts[text]
    return typed


def _numbers(cells: pl.Series, column: Column, given: str | None) -> Typed:
    sample = spread(cells)
    whole = not any("." in text or "," in text or isinstance(parse_number(text), float) for text in sample)
    if any(text != text.strip() for text in sample):
        cells = cells.str.strip_chars()
    values = cells.cast(pl.Int64, strict=False) if whole else None
    if values is not None and values.null_count() == cells.null_count():
        return Typed(replace(column, decimal=given or column.decimal), values)

    shown, doubt = _likeliest(votes := _decimals_shown(sample)), None
    if not shown:
        rest = cells if values is None else cells.filter(values.is_null())
        two_way = rest.str.contains(TWO_WAY)
        shown = _likeliest(votes := _decimals_shown(spread(rest.filter(~two_way & rest.str.contains("[.,]")))))
        doubt = next((text for text in spread(rest.filter(two_way)) if parse_number(text) is not None), None)
    decimal = given or shown or column.decimal
    if values is None and any(isinstance(parse_number(text, decimal), float) for text in sample):
        values = (cells if decimal == "." else _with_points(cells)).cast(pl.Float64, strict=False)
    elif values is None:
        values = cells.cast(pl.Int64, strict=False)

    currencies, percentages = set(), False
    is_float = values.dtype.is_float()

    def parse(text: str) -> float | None:
        nonlocal percentages
        if (number := parse_number(text, decimal)) is not None:
            currencies.update(_CURRENCY.findall(text)[:1])
            percentages = percentages or "%" in text
        return number

    def dtype_of(numbers: list[Any]) -> Any:
        return pl.Float64 if is_float or any(isinstance(number, float) for number in numbers) else pl.Int64

    typed = _finish(cells, replace(column, decimal=decimal), values, parse, dtype_of)
    findings = list(_bare_percentages(cells, typed)) if percentages else []
    if not given and len(votes) > 1:
        findings += _between_marks(cells, typed.column)
    if len(currencies) > 1:
        message = f"{column.name!r} mixes {' and '.join(sorted(currencies))}. The amounts were read as they stand."
        findings.append(Finding("currencies", (column.name,), message))
    return replace(typed, proved=shown is not None, doubt=None if shown or given else doubt, findings=tuple(findings))


def _bare_percentages(cells: pl.Series, typed: Typed) -> Iterator[Finding]:
    """Notice a 13 among cells such as 13%, which comes out a hundred times as large as they do."""
    if len(bare := cells.filter((typed.values.abs() > 1) & ~cells.str.contains("%", literal=True))):
        message = (
            f"{typed.column.name!r} mixes percentages, which were divided by 100, with bare numbers such as "
            f"{bare[0]!r} in {len(bare):,} of {len(cells):,} rows, which were not. Write them all in one way."
        )
        yield Finding("percentages", (typed.column.name,), message)


def _between_marks(cells: pl.Series, column: Column) -> Iterator[Finding]:
    """Notice a cell that either mark could read, in a column that uses both, as when exports were joined."""
    for text in cells.filter(cells.str.contains(TWO_WAY)).head(1):
        message = (
            f"{column.name!r} has both decimal points and decimal commas, and {text!r} was read as "
            f"{parse_number(text, column.decimal)}. Write them all in one way."
        )
        yield Finding("decimal_mark", (column.name,), message)


def _with_points(cells: pl.Series) -> pl.Series:
    """Turn decimal commas into points, and blank the cells in which a point may mean something else."""
    changed = cells.str.replace(",", ".", literal=True)
    same = changed == cells
    return changed.set(same, None) if cells.filter(same).str.contains(".", literal=True).any() else changed


def _decimals_shown(sample: list[str]) -> Counter[str]:
    return Counter(mark for text in sample if (mark := decimal_shown(text)) and parse_number(text) is not None)


def _likeliest(votes: Counter[str]) -> str | None:
    return max(sorted(votes, reverse=True), key=votes.__getitem__, default=None)


def _moments(cells: pl.Series, column: Column, given: str | None) -> Typed:
    sample = spread(cells)
    orders, doubt = _possible_orders(sample)
    if doubt and not given and cells.count() > len(sample):
        days = cells.str.extract(r"^\D*(\d\d?[-/.] ?\d\d?[-/.] ?\d+)").unique().sort()
        orders, doubt = _possible_orders(spread(days, _EVERY_DAY))
    monthly = next((order for order in orders if doubt and _start_months(sample, order)), None)
    habit = "dmy" if column.decimal == "," or "." in (doubt or "")[:3] else "mdy"
    order = given or next(order for order in (column.date_order, monthly, habit, *DATE_ORDERS) if order in orders)

    example = next((text for text in sample if parse_moment(text, order)), "")
    values = _regular_moments(cells, strptime_format(example, order), column.zone)
    zoned = bool(values is not None and getattr(parse_moment(example, order), "tzinfo", None))
    has_clock = values is not None and values.dtype != pl.Date
    unsettled: list[str] = []
    far_off: dict[str, int] = {}

    def parse(text: str) -> date | None:
        nonlocal zoned, has_clock
        moment = parse_moment(text, order) or parse_day_number(text)
        if moment and not (doubt or given or len(orders) < len(DATE_ORDERS)) and _possible_orders([text])[1]:
            unsettled.append(text)  # Too rare a spelling for the sample to have met.
        if moment and moment.year in _DOUBTFUL_YEARS and not re.search(r"\d{4}", text):
            far_off[text] = moment.year
        if isinstance(moment, datetime):
            zoned, has_clock = zoned or moment.tzinfo is not None, True
        return moment and on_clock(moment, column.zone)

    typed = _finish(cells, column, values, parse, lambda _: pl.Datetime("us"))
    doubt = doubt or next(iter(unsettled), None)
    matters = given or doubt or len(orders) < len(DATE_ORDERS)
    return replace(
        typed,
        column=replace(column, date_order=order if matters else column.date_order, zone=column.zone if zoned else None),
        values=typed.values if has_clock else typed.values.cast(pl.Date),
        proved=len(orders) < len(DATE_ORDERS) and not {"dmy", "mdy"} <= set(orders),
        doubt=None if given else doubt,
        findings=tuple(_century(column.name, text, year) for text, year in islice(far_off.items(), 1)),
    )


def _start_months(sample: list[str], order: str) -> bool:
    """Say whether an order gives the first of each month. The other would give the start of January, year on year."""
    days = [day for text in sample if (day := parse_moment(text, order))]
    years, months = {day.year for day in days}, {day.month for day in days}
    return len(years) > 1 and len(months) > 2 and all(day.day == 1 for day in days)


def _century(name: str, text: str, year: int) -> Finding:
    message = f"In {name!r}, {text!r} was read as in {year}. If it means {year - 100}, save the years with four digits."
    return Finding("century", (name,), message)


def _possible_orders(sample: list[str]) -> tuple[list[str], str | None]:
    """Return the orders that read the most cells, and a cell on which they disagree."""
    sample = [text for text in sample if not text[:4].isdigit()]
    readings = {order: [parse_moment(text, order) for text in sample] for order in DATE_ORDERS}
    fewest = min(moments.count(None) for moments in readings.values())
    orders = [order for order, moments in readings.items() if moments.count(None) == fewest]
    rows = zip(*(readings[order] for order in orders), strict=True)
    disputed = (text for text, moments in zip(sample, rows, strict=True) if len(set(moments)) > 1)
    return orders, next(disputed, None)


def _regular_moments(cells: pl.Series, spelling: str | None, zone: str | None) -> pl.Series | None:
    if spelling is None or (spelling.endswith(("Z", "z")) and zone != "UTC"):
        return None
    if ":" in spelling:
        moments = cells.str.to_datetime(spelling, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)
    else:
        moments = cells.str.to_date(spelling, strict=False, cache=False)
    # Polars takes the 23 of 28/01/23 for the year 23.
    physical = moments.to_physical()
    earliest = (date(1000, 1, 1) - date(1970, 1, 1)).days * (1 if moments.dtype == pl.Date else 86_400_000_000)
    return moments.set(physical < earliest, None) if (physical.min() or 0) < earliest else moments  # type: ignore[operator]


def on_clock(moment: date, zone: str | None) -> datetime:
    """Return what the clocks of `zone` show at a moment. One that names no zone is taken to be there already."""
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    if moment.tzinfo is not None and zone is not None and 1 < moment.year < 9999:
        moment = moment.astimezone(UTC if zone == "UTC" else ZoneInfo(zone))
    return moment.replace(tzinfo=None)
