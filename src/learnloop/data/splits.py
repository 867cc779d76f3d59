"""Which rows teach a model, and which rows judge it."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from learnloop.arrays import Ints
from learnloop.data.columns import Column
from learnloop.data.distinct import distinct
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.frozen import frozen

TIME_BLOCKS = 60
_LATEST_SHARE = 1 / 3  # Of the rows, judged by a chronological split.


@frozen
class ByGroup:
    """Keep rows that share a value of `column` on one side of every split; with no column, near-identical rows."""

    column: str | None = None


@frozen
class ByTime:
    """Always judge on rows later in `column` than those learned from; with no column, later in the table."""

    column: str | None = None


@frozen
class Stratified:
    """Split at random, giving each part its share of every value of `column`."""

    column: str


Split: TypeAlias = ByGroup | ByTime | Stratified | Literal["random"]


def parse_split(text: str) -> Split | str:
    """Read a split as the command line writes it. Any other text comes back as it is.

    >>> parse_split("group:customer"), parse_split("time")
    (ByGroup(column='customer'), ByTime(column=None))
    """
    match text.partition(":"):
        case "group", _, column:
            return ByGroup(column or None)
        case "time", _, column:
            return ByTime(column or None)
        case "stratified", _, column if column:
            return Stratified(column)
    return text


def find_split(table: Table, given: object) -> Split | None:
    """Return the split with the table's own spelling of its column, or None for "auto"."""
    if isinstance(given, str):
        given = parse_split(given)
    if isinstance(given, ByGroup | ByTime | Stratified):
        if given.column is None:
            return given
        column = table.columns[table.find(given.column, "column to split by")]
        if column.kind == "other":
            raise DataError(f"Cannot split by {column.name!r}, whose cells hold lists or objects. Name a plain column.")
        return replace(given, column=column.name)
    if isinstance(given, str) and given in ("auto", "random"):
        return None if given == "auto" else "random"
    name = given if isinstance(given, str) and given in table.columns else "COLUMN"
    raise LearnloopError(
        f"There is no split {given!r}. Use 'auto', 'random', 'group:{name}', 'time:{name}' or 'stratified:{name}'."
    )


def describe_split(split: Split) -> str:
    """Return words that can follow "held out".

    >>> describe_split(ByGroup("customer"))
    "in whole groups of 'customer'"
    """
    match split:
        case ByGroup(None):
            return "with near-identical rows kept together"
        case ByGroup(column):
            return f"in whole groups of {column!r}"
        case ByTime(None):
            return "from the end of the table"
        case ByTime(column):
            return f"as the latest by {column!r}"
        case Stratified(column):
            return f"at random within each {column!r}"
    return "at random"


@dataclass(frozen=True)
class Fold:
    train: Ints
    held_out: Ints


@dataclass(frozen=True)
class Layout:
    """How the rows depend on each other.

    Rows of one unit are never parted, and intervals resample whole units. A unit is a row, a group or a block of
    time; where `chronological`, units are numbered from the earliest.
    """

    units: Ints
    strata: Ints
    chronological: bool = False
    moments: Ints | None = None  # Each row's place in time, more finely than its block gives it.

    @classmethod
    def in_time(cls, moments: Ints, strata: Ints) -> "Layout":
        return cls(time_blocks(moments, TIME_BLOCKS), strata, chronological=True, moments=moments)

    def folds(self, count: int, parts: int, seed: int) -> list[Fold]:
        """Cut the units into `parts`, and hold out `count` of those parts in turn.

        In time order, the latest third of the rows is cut into `count` parts (at least two), and each is held out
        from a fold that learns from everything before it.
        """
        _, first, unit = np.unique(self.units, return_index=True, return_inverse=True)
        if self.chronological:
            return _forward_folds(unit, max(count, 2))
        parts = min(parts, len(first))
        part = np.empty(len(first), dtype=np.int64)
        part[self._shuffled_within_strata(first, seed)] = np.arange(len(first)) % parts
        part = part[unit]
        return [Fold(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in range(min(count, parts))]

    def holdout(self, share: float, seed: int) -> Fold:
        """Hold out as near to `share` of the rows as whole units allow, leaving neither side empty."""
        units = self.units if self.moments is None else self.moments
        _, first, unit, sizes = np.unique(units, return_index=True, return_inverse=True, return_counts=True)
        queue: Ints
        if self.chronological:
            queue = np.arange(len(first))[::-1]
        else:
            # Spreading each stratum evenly along the queue gives every prefix its share of each.
            dealt = self._shuffled_within_strata(first, seed)
            _, starts, counts = np.unique(self.strata[first][dealt], return_index=True, return_counts=True)
            place = (np.arange(len(first)) - np.repeat(starts, counts) + 0.5) / np.repeat(counts, counts)
            queue = dealt[np.lexsort((np.random.default_rng(seed).random(len(first)), place))]
        taken = 1 + np.abs(sizes[queue].cumsum()[:-1] - share * len(unit)).argmin()
        held_out = np.isin(unit, queue[:taken])
        return Fold(np.flatnonzero(~held_out), np.flatnonzero(held_out))

    def _shuffled_within_strata(self, first: Ints, seed: int) -> Ints:
        shuffled = np.random.default_rng(seed).permutation(len(first))
        return shuffled[np.argsort(self.strata[first][shuffled], kind="stable")]


def lay_out(table: Table, split: Split, units: Ints | None, strata: Ints, fewest_units: int) -> Layout:
    """`units` holds each row's group or moment, if the split has any."""
    if isinstance(split, Stratified):
        strata = levels_of(table.values[split.column], table.columns[split.column]) * (strata.max() + 1) + strata
    if units is None:
        return Layout(np.arange(len(table)), strata)
    if (count := len(np.unique(units))) < fewest_units:
        what = "times" if isinstance(split, ByTime) else "groups"
        raise DataError(f"The split finds only {count} different {what}, and needs {fewest_units}. Choose another.")
    return Layout.in_time(units, strata) if isinstance(split, ByTime) else Layout(units, strata)


def _forward_folds(block: Ints, count: int) -> list[Fold]:
    blocks = int(block.max()) + 1
    earlier = np.abs(np.bincount(block).cumsum() - (1 - _LATEST_SHARE) * len(block)).argmin() + 1
    latest = np.arange(max(min(int(earlier), blocks - 2), 1), blocks)
    return [
        Fold(np.flatnonzero(block < part[0]), np.flatnonzero((block >= part[0]) & (block <= part[-1])))
        for part in np.array_split(latest, min(count, len(latest)))
    ]


def time_blocks(moments: Ints, most: int) -> Ints:
    """Number consecutive blocks of about equally many rows. Rows of one moment share a block.

    >>> time_blocks(np.array([5, 0, 1, 1, 2, 3, 4, 6]), 4).tolist()
    [3, 0, 0, 0, 1, 2, 2, 3]
    """
    _, moment, sizes = np.unique(moments, return_inverse=True, return_counts=True)
    block = np.unique((sizes.cumsum() - sizes) * most // len(moments), return_inverse=True)[1]
    return block[moment] if len(sizes) > most and block[-1] >= min(most - 1, 2) else moment


def dense_ranks(cells: pl.Series) -> Ints:
    """Number the distinct values from 1 in rising order. A blank is 0."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    elif not (cells.dtype.is_numeric() or cells.dtype.is_temporal()):
        cells = cells.cast(pl.String).replace("", None)
    return cells.rank("dense").fill_null(0).to_numpy().astype(np.int64)


def crossed(first: Ints, second: Ints) -> Ints:
    """Number pairs of ranks as `dense_ranks` does, by the first and then the second. A blank in either is 0.

    >>> crossed(np.array([2, 1, 1, 0]), np.array([1, 5, 2, 1])).tolist()
    [3, 2, 1, 0]
    """
    pairs = (first.astype(np.int64) * (second.max() + 1) + second) * ((first > 0) & (second > 0))
    return np.unique(np.append(pairs, 0), return_inverse=True)[1][:-1]


def levels_of(cells: pl.Series, column: Column) -> Ints:
    """Number the values as `dense_ranks` does, taking all spellings of a category as one."""
    if column.kind != "category":
        return dense_ranks(cells)
    different, which = distinct(cells)
    return dense_ranks(pl.Series([column.canonical(cell) for cell in different], dtype=pl.String))[which]


def groups_of(cells: pl.Series, column: Column) -> Ints:
    """Number the groups from 0. A row with a blank is a group of its own."""
    levels = levels_of(cells, column)
    return np.unique(np.where(levels > 0, levels, -1 - np.arange(len(levels))), return_inverse=True)[1]


def moments_of(cells: pl.Series, column: Column) -> Ints:
    """Number the moments in order. A blank counts as the earliest, so that its row teaches and never judges."""
    if column.kind not in ("datetime", "time", "number") and not _sorts_as_time(cells):
        raise DataError(
            f"Cannot order rows by {column.name!r}, whose values are not dates, times or numbers. "
            "Write it as dates such as 2024-01-31, or sort the table and split by time with no column."
        )
    return dense_ranks(cells)


def _sorts_as_time(cells: pl.Series) -> bool:
    """Say whether text is like 2024-03 or 2024Q1: one width and the year first, so that its spelling orders it."""
    text = cells.cast(pl.String).drop_nulls()
    return text.str.len_chars().n_unique() == 1 and text.str.contains(r"^(19|20)\d\d\W?[QWHM]?[\d\W]+$").all()
