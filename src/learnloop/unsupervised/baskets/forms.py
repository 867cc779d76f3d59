"""Telling from the first rows how baskets were written down.

What sets lines of items apart from a table is that an item may stand anywhere in its line, but only once, and that the
lines differ in length. A table's columns keep to their own values, under names that are not among them.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, Literal

from learnloop.data.numbers import parse_number
from learnloop.data.words import MARKS, parse_boolean

Form = Literal["lines", "orders", "flags", "table"]

FORMS: dict[Form, str] = {
    "lines": "one basket a line",
    "orders": "a row for each item of each order",
    "flags": "a column for each item",
    "table": "a table whose cells are the items",
}
SAMPLE_ROWS = 300

_SAMPLE_CELLS = 2000
_ID = r"(id|no|nr|num|number|code|key)"
_ORDER = re.compile(rf"(order|invoice|transaction|trans|txn|basket|receipt|cart|session|ticket|bill){_ID}?|tid")
_BUYER = re.compile(rf"(customer|user|member|client|visitor){_ID}?|id")
_ITEM = re.compile(rf"(item|product|article|sku|stock|movie|page)s?({_ID}|name|title|description|list)?s?|description")
_SLOT = re.compile(r"((item|product|article|sku|column|col|unnamed|v|x)(id|name)?)?(\d{1,3})")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def order_names(names: Sequence[str]) -> list[str]:
    """Return the names that suggest an order's id, the likeliest first."""
    return [name for pattern in (_ORDER, _BUYER) for name in names if pattern.fullmatch(_plain(name))]


def item_names(names: Sequence[str]) -> list[str]:
    return [name for name in names if _ITEM.fullmatch(_plain(name))]


def are_slots(names: Sequence[str]) -> bool:
    """Say whether names only count the places in a line.

    >>> are_slots(["Item 1", "Item 2"]), are_slots(["0", "1", "2"]), are_slots(["q1", "q2"])
    (True, True, False)
    """
    found = [_SLOT.fullmatch(_plain(name)) for name in names]
    numbers = [int(match[4]) for match in found if match]
    return len(numbers) == len(names) > 1 and numbers[0] < 3 and all(b == a + 1 for a, b in pairwise(numbers))


def item_slots(names: Sequence[str]) -> list[str]:
    """Return the names that count a line's items, whatever stands beside them.

    >>> item_slots(["Item(s)", "Item 1", "Item 2", "till"]), item_slots(["x1", "x2", "y"])
    (['Item 1', 'Item 2'], [])
    """
    slots = [name for name in names if (match := _SLOT.fullmatch(_plain(name))) and item_names([match[1] or ""])]
    return slots if are_slots(slots) else []


def are_by_order(data: Mapping[Any, Any]) -> bool:
    """Say whether a dict of collections has a basket for each order, rather than a table's columns."""
    if len(set(map(len, data.values()))) > 1 or any(isinstance(each, set | frozenset) for each in data.values()):
        return True
    return all(_has_digit(str(key)) and len(set(map(str, each))) == len(each) for key, each in data.items())


def as_flag(cell: str) -> bool | None:
    """Return whether a cell ticks its item, or None if it is no such mark."""
    if not (cell := cell.strip()) or cell in MARKS or cell in ("-", "NA"):
        return False
    return True if cell in ("x", "X", "✓") else parse_boolean(cell)


@dataclass(frozen=True)
class Lines:
    """How to read lines as baskets. They are `doubtful` if they could be a table's rows."""

    header: bool = False
    labelled: bool = False  # Whether each starts with the basket's id.
    doubtful: bool = False


@dataclass(frozen=True)
class FirstRows:
    """The first rows that are not blank: stripped cells, without the blank ones at the end."""

    rows: Sequence[Sequence[str]]
    widths: Sequence[int]  # With those blanks.

    @staticmethod
    def of(rows: Sequence[Sequence[str | None]]) -> "FirstRows":
        kept: list[list[str]] = []
        widths: list[int] = []
        for row in rows[: max(60, _SAMPLE_CELLS // max(1, *map(len, rows[:10]), 1))]:
            cells = [(cell or "").strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                kept.append(cells)
                widths.append(len(row))
        return FirstRows(kept, widths)

    @cached_property
    def _columns_of(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for row in self.rows:
            for column, cell in enumerate(row):
                columns.setdefault(cell, []).append(column)
        return {cell: found for cell, found in columns.items() if cell}

    @cached_property
    def uneven(self) -> bool:
        return _agreement([len(row) for row in self.rows]) < 0.95

    @cached_property
    def wandering(self) -> bool:
        """Whether the values that recur do so in different columns."""
        recurring = [found for found in self._columns_of.values() if len(found) > 1]
        return sum(len(found) for found in recurring if len(set(found)) > 1) > 0.4 * sum(map(len, recurring))

    @cached_property
    def like_sets(self) -> bool:
        """Whether the rows seldom hold a value twice, or keep a place for one. Very ragged rows need show no more."""
        gaps = sum("" in row for row in self.rows) > 0.1 * len(self.rows) + 1
        repeats = sum(len({*row} - {""}) < len(row) - row.count("") for row in self.rows) > 0.5 * len(self.rows)
        return _agreement(self.widths) < 0.6 or not (repeats or (gaps and not self.wandering))

    @cached_property
    def padded_under_names(self) -> bool:
        """Whether all rows are as wide as a full first one, whose cells never come again."""
        fresh = all(len(self._columns_of.get(cell, ())) == 1 for cell in self.rows[0])
        return fresh and len(self.rows[0]) == self.widths[0] and _agreement(self.widths) == 1

    @cached_property
    def flags(self) -> bool:
        """Whether nothing but ticks and blanks follows the first row and column."""
        cells = {cell for row in self.rows[1:] for cell in row[1:]}
        return bool(cells) and all(as_flag(cell) is not None for cell in cells)

    @cached_property
    def named(self) -> bool:
        """Whether the first full row is unlike the rest, as a table's names are."""
        widest = Counter(map(len, self.rows)).most_common(1)[0][0]
        start = next(at for at, row in enumerate(self.rows) if len(row) >= widest)
        names, below = self.rows[start], self.rows[start + 1 :]
        if start > 5 or not below or max(map(len, below)) > len(names) + (not self.uneven):
            return False
        if any(len(self._columns_of[name]) > 1 for name in names if name):
            return False
        for column, name in enumerate(names):
            cells = [row[column] for row in below[:30] if column < len(row) and row[column]]
            if len(cells) > 2 * self.uneven and not _has_digit(name) and sum(map(_has_digit, cells)) > 0.9 * len(cells):
                return True
        if all(parse_number(name) is not None for name in names if name):
            return False
        recurring = sum(any(len(self._columns_of.get(cell, ())) > 1 for cell in row) for row in below)
        # Either sign of lines may be outweighed by many rows, but not both.
        return recurring >= 0.9 * len(below) and self.wandering + self.uneven <= (len(below) >= 20)

    @cached_property
    def labelled(self) -> bool:
        """Whether the first cells are ids, each of them new."""
        firsts = [row[0] for row in self.rows]
        if len(firsts) < 3 or len(set(firsts)) < len(firsts) or not all(map(_has_digit, firsts)):
            return False
        rest = [cell for row in self.rows for cell in row[1:]]
        if all(cell.isdecimal() for cell in firsts + rest):
            return len(firsts) >= 10 and all(int(b) == int(a) + 1 for a, b in pairwise(firsts))
        return bool(rest) and not {*map(_shape, firsts)} & {*map(_shape, rest)}

    @cached_property
    def paired(self) -> bool:
        """Whether each row is an order's id and one item."""
        if any(len(row) != 2 for row in self.rows):
            return False
        firsts = [row[0] for row in self.rows]
        if len(set(firsts)) == len(firsts) or not all(map(_has_digit, firsts)):
            return False
        return not self.wandering or len(list(groupby(firsts))) == len(set(firsts)) > 4

    def lines(self, *, forced: bool = False, header: bool | None = None) -> Lines | None:
        """Return how to read the rows as one basket each, or None if they are a table and that is not `forced`."""
        if not self.rows:
            return Lines()
        first = self.rows[0]
        has_id = not first[0] or bool(order_names(first[:1]))
        titles = first[has_id:]
        listed = len(titles) == 1 and bool(item_names(titles) or _ORDER.fullmatch(_plain(titles[0]).removesuffix("s")))
        counted = are_slots(titles) and (self.uneven or not titles[0].isdecimal())
        if counted and titles[0].isdecimal():  # Small numbers may well be items.
            counted = not any(cell.isdecimal() for row in self.rows[1:] for cell in row[has_id:])
        if header is None:
            header = listed or counted
        body = FirstRows(self.rows[1:], self.widths[1:]) if header else self
        ids = has_id and header and len({row[0] for row in body.rows}) == len(body.rows)
        plain = listed or (body.uneven and (header or not self.padded_under_names))
        lines = Lines(header, ids or body.labelled, doubtful=not (plain or forced))
        if forced:
            return lines
        if (self.flags and _agreement(self.widths) >= 0.6) or not body.like_sets or body.paired:
            return None
        if listed:
            return lines if body.uneven or not has_id else None
        if counted:
            return lines if body.uneven or (body.wandering and bool(item_names([titles[0].rstrip("01 ")]))) else None
        if header or self.named or (not self.uneven and item_names(first)):
            return None
        return None if not self.uneven and self.measured else lines

    @property
    def measured(self) -> bool:
        """Whether some cells are amounts with decimals, which no item is called."""
        return any(re.fullmatch(r"-?\d*[.,]\d+", cell) for row in self.rows[:20] for cell in row)


def _agreement(lengths: Sequence[int]) -> float:
    """Return the share that have the commonest length."""
    return max(Counter(lengths).values(), default=1) / max(len(lengths), 1)


def _has_digit(cell: str) -> bool:
    return any(map(str.isdecimal, cell))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)
