"""Numbers that are well formed and yet suspect: codes for missing, and amounts in another unit."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from learnloop.arrays import LARGEST, Floats
from learnloop.data.columns import Column
from learnloop.findings import Finding

_MOST_SUMMARISED = 5000
_FEWEST_FOR_A_MEDIAN = 30
_FEWEST_LEVELS = 10
_RESCALED = 8  # Under ten, so that a tenfold change is seen through the noise of a sample.
_NAMED_AS_DATE = re.compile(r"(?i:(^|[ _])(date|datum|day|dob|fecha|time)($|[ _])|ed[ _](at|on)$)|[a-z]Date")
_RECENT_DAYS = (36_526, 49_674)  # From 2000 to 2035, a range that few amounts stay within.
_CODE = re.compile(r"-(1|9|[1-9]00+|1111+)|-?(99+(\.9+)?|9+98|888+|777+)")


def extremes(values: pl.Series) -> tuple[float, float]:
    """Return the least and greatest number, or 0 if there are none."""
    return float(values.min() or 0), float(values.max() or 0)  # type: ignore[arg-type]


def _some(values: pl.Series) -> Floats:
    """Return the known numbers, or evenly spaced ones if they are many."""
    if (known := values.count()) > _MOST_SUMMARISED:
        rows = np.linspace(0, len(values) - 1, _MOST_SUMMARISED * len(values) // known)
        values = values.gather(rows.astype(np.uint32))
    return (values.drop_nulls() if values.has_nulls() else values).to_numpy().astype(np.float64)


def _sizes(values: pl.Series) -> Floats:
    numbers = _some(values)
    return np.sort(np.abs(numbers[numbers != 0]))


def summarise_sizes(values: pl.Series) -> tuple[float, ...]:
    """Return `Column.sizes`, rounded so that it repeats no row's own value."""
    if not len(sizes := _sizes(values)):
        return ()
    low, high = extremes(values)
    middle = sizes[[len(sizes) // 10, len(sizes) // 2, len(sizes) * 9 // 10]]
    # Numbers that reach zero may come as close to it as they like.
    return tuple(float(f"{size:.2g}") for size in (max(low, 0), *middle, max(-low, high)))


def is_usual(number: float, column: Column) -> bool:
    """Say whether a number is of a size that the column could hold in its training unit."""
    if not (size := abs(number)) or not column.sizes:
        return size <= LARGEST
    least, _, median, _, greatest = column.sizes
    return min(least / 3, median / 30) <= size <= max(3 * greatest, 30 * median) and size <= LARGEST


def rescaled(values: pl.Series, column: Column) -> Iterator[Finding]:
    """Notice amounts that are plainly on another scale than in training."""
    if not column.sizes or not len(sizes := _sizes(values)):
        return
    _, low, median, high, _ = column.sizes
    now = float(sizes[len(sizes) // 2])
    central = min(low, median / _RESCALED) <= now <= max(high, median * _RESCALED)
    if (len(sizes) >= _FEWEST_FOR_A_MEDIAN and not central) or not is_usual(now, column):
        factor = float(f"{max(now / median, median / now):.1g}")
        message = (
            f"{column.name!r} is about {factor:,.0f} times {'larger' if now > median else 'smaller'} than in training: "
            f"typically {now:,.6g} against {median:,.6g}. Check its unit and decimal mark."
        )
        yield Finding("rescaled", (column.name,), message)


def may_be_dates(values: pl.Series, name: str) -> bool:
    """Say whether the name or the values suggest a spreadsheet's day numbers, or numbers such as 20240704.

    >>> [may_be_dates(pl.Series(range(start, start + 2000, 7)), "x") for start in (45_000, 30_000, 5000)]
    [True, True, False]
    """
    low, high = extremes(values)
    counted, packed = 10_000 <= low <= high < 70_000, 19_000_101 <= low <= high < 21_000_101
    if not (counted or packed) or _NAMED_AS_DATE.search(name):
        return counted or packed
    numbers = np.unique(_some(values).astype(np.int64))
    if len(numbers) < _FEWEST_LEVELS or np.gcd.reduce(numbers) > 1:  # Round numbers are amounts.
        return False
    if packed:
        months, days = numbers // 100 % 100, numbers % 100
        return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all() and np.ptp(numbers) > 31)
    weekdays = set(numbers % 7)  # Day 0 was a Saturday.
    working = len(weekdays) == 1 or (len(numbers) >= 3 * _FEWEST_LEVELS and not weekdays & {0, 1})
    monthly = len(np.unique(numbers // 30)) >= _FEWEST_LEVELS and set(np.diff(numbers)) <= {28, 29, 30, 31}
    # Ids that count up from 40001 are in that range too, but unlike days they never repeat or skip.
    counting = high - low + 1 == values.count() == values.n_unique()
    return working or monthly or (_RECENT_DAYS[0] <= low and high <= _RECENT_DAYS[1] and not counting)


def fake_missing(values: pl.Series) -> tuple[float, int] | None:
    """Return an extreme value that looks like a code for missing, and how many cells hold it.

    >>> fake_missing(pl.Series([-999, *range(20), -999])), fake_missing(pl.Series(range(-1, 20)))
    ((-999.0, 2), None)
    """
    if values.count() <= _FEWEST_LEVELS:
        return None
    for extreme in extremes(values):
        if extreme and not _CODE.fullmatch(f"{extreme:.10g}"):
            continue
        numbers = _some(values)
        rest = np.sort(numbers[numbers != extreme])
        levels = len(np.unique(rest))
        if levels < 2:
            continue
        nearest = rest[0] if extreme < rest[0] else rest[-1]
        gap, span, share = abs(nearest - extreme), rest[-1] - rest[0], 1 - len(rest) / len(numbers)
        if extreme == 0:
            # Mostly zeros are real, as for purchases or rainfall.
            quartiles = rest[len(rest) * 3 // 4] - rest[len(rest) // 4]
            suspect = levels >= 2 * _FEWEST_LEVELS and nearest > quartiles > 0 and share < 0.5
        elif extreme < 0 <= nearest and levels >= _FEWEST_LEVELS:
            suspect = extreme != -1 or gap > 2 or share > 3 * np.mean(numbers == nearest) + 0.01
        else:
            suspect = gap > span * (1 if levels >= _FEWEST_LEVELS else 10)
        if suspect and (count := int((values == extreme).sum())) >= (1 if gap > 5 * span else 2):
            return extreme, count
    return None
