"""An ordinary table's cells as items, such as "origin=JFK" and "distance=502 or less"."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.bands import cut
from learnloop.data.columns import Column
from learnloop.data.ids import number_ids
from learnloop.data.plain import MEASURED, plain, to_numbers
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.wording import listing

_RANGES = 4
_MOST_SINGLE_VALUES = 12  # A number with no more values than this, such as a month or a grade, keeps each of them.


@frozen
class ColumnItems:
    """The items that one column gives: its `values`, which for a measured column are ranges that end at `tops`."""

    column: Column
    values: tuple[str, ...]
    tops: Floats | None = None
    exact: bool = False  # Whether each range is one value, so that any other is no item.

    @property
    def names(self) -> list[str]:
        return [f"{self.column.name}={value}" for value in self.values]

    @cached_property
    def _levels(self) -> dict[str, int]:
        return {self.column.canonical(value): code for code, value in enumerate(self.values)}

    def codes(self, cells: pl.Series) -> Ints:
        """Return each cell's place among the values, or -1 if it is blank or unknown."""
        if self.tops is None:
            distinct, codes = number_ids(plain(cells, self.column))
            known = [self._levels.get(self.column.canonical(value), -1) for value in distinct.labels]
            return np.array([*known, -1])[codes]
        numbers = to_numbers(cells, self.column)
        codes = np.minimum(self.tops.searchsorted(numbers), len(self.tops) - 1)
        return np.where(self.tops[codes] != numbers if self.exact else np.isnan(numbers), -1, codes)


def itemize(table: Table) -> tuple[tuple[ColumnItems, ...], list[Finding]]:
    """Return the items of each column that can be in a rule."""
    columns, useless = [], []
    for name, column in table.columns.items():
        cells = table.values[name]
        items = _items(cells, column) if column.kind != "other" and cells.count() else None
        if items and (len(items.values) > 1 or cells.has_nulls()):
            columns.append(items)
        else:
            useless.append(name)
    if not columns:
        raise DataError(
            "No column has values that both recur and vary, so there are no items. "
            "If these are baskets, set the form to 'lines', or name the order and item columns."
        )
    message = f"Left out {listing(useless)}, where either no value recurs or all rows have the same."
    return tuple(columns), [Finding("no_items", tuple(useless), message)] * bool(useless)


def cell_codes(table: Table, columns: Sequence[ColumnItems]) -> tuple[Ints, Ints]:
    """Return a row's number and an item's for each cell that is one. Items are numbered column after column."""
    codes = np.column_stack([each.codes(table.values[each.column.name]) for each in columns])
    firsts = np.cumsum([0, *(len(each.values) for each in columns[:-1])])
    rows, places = (codes >= 0).nonzero()
    return rows, codes[rows, places] + firsts[places]


def _items(cells: pl.Series, column: Column) -> ColumnItems | None:
    if column.kind not in MEASURED:
        distinct, codes = number_ids(plain(cells, column))
        # A value that only one row has can teach nothing, and would put that row's text in the saved file.
        recurring = np.bincount(codes[codes >= 0], minlength=len(distinct)) > 1
        values = tuple(value for value, recurs in zip(distinct.labels, recurring, strict=True) if recurs)
        return ColumnItems(column, values) if values else None
    numbers = to_numbers(cells, column)
    known = ~np.isnan(numbers)
    exact = cells.drop_nulls().n_unique() <= _MOST_SINGLE_VALUES
    bands = cut(cells.filter(known), column, _MOST_SINGLE_VALUES if exact else _RANGES)
    tops = np.full(len(bands.names), -np.inf)
    np.maximum.at(tops, bands.codes, numbers[known])
    names = [f"{name} ({at + 1})" if bands.names.count(name) > 1 else name for at, name in enumerate(bands.names)]
    return ColumnItems(column, tuple(names), tops, exact)
