"""Finding the header among the first rows of a grid."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from learnloop.data.columns import Kind
from learnloop.data.inference import kind_of_cell
from learnloop.data.names import is_placeholder, loose

Row = Sequence[str]  # Stripped cells, "" where blank.

_MOST_JUDGED_COLUMNS = 60


def filled(row: Row) -> int:
    return sum(map(bool, row))


@dataclass(frozen=True)
class Head:
    """The first rows of a grid that are not blank, by their index."""

    rows: dict[int, Row]

    @cached_property
    def fullest(self) -> int:
        """How many cells a full row fills."""
        counts = [filled(row) for row in self.rows.values() if not _is_comment(row)]
        return max(counts or map(filled, self.rows.values()))

    @cached_property
    def kinds(self) -> dict[int, Kind]:
        """What each column mostly holds in the lower rows, which lie beneath any title."""
        rows = list(self.rows.values())
        rows = [row for row in rows if filled(row) > 1] or rows
        lower = rows[max(len(rows) // 2, 1) :][-25:]
        kinds = {}
        for column in range(min(len(rows[0]), _MOST_JUDGED_COLUMNS)):
            if votes := Counter(filter(None, (kind_of_cell(row[column]) for row in lower))):
                kinds[column] = votes.most_common(1)[0][0]
        return kinds

    @cached_property
    def valued(self) -> list[int]:
        """The columns of numbers, dates and the like, over which a name stands out."""
        return [column for column, kind in self.kinds.items() if kind != "text"]

    def tally(self, row: Row) -> tuple[int, int]:
        """Count a row's cells in the valued columns that are such values, and those that are something else."""
        fits = [kind == self.kinds[column] for column in self.valued if (kind := kind_of_cell(row[column]))]
        return sum(fits), len(fits) - sum(fits)

    def is_all_names(self, row: Row) -> bool:
        """Say whether a row has words where several columns hold values, and no values."""
        values, words = self.tally(row)
        return not values and words >= max(2, len(self.valued) / 2)

    def is_units(self, row: Row) -> bool:
        """Say whether a row has no values, but words over some, or words in brackets."""
        values, words = self.tally(row)
        bracketed = all(cell[0] + cell[-1] in ("()", "[]") for cell in row if cell.strip("-"))
        unlabelled = not any(row[column].strip("-") for column in self.kinds if column not in self.valued)
        return self.is_all_names(row) or (not values and words > 0 and (bracketed or (unlabelled and len(row) > 1)))


def find_header(head: Head, expected: Collection[str] = ()) -> tuple[int | None, int]:
    """Return the header's index, or None if there is none, and the index at which the table starts.

    `expected` has the names that a model needs, which settle the matter if a row holds most of them.
    """
    wanted = {loose(name) for name in expected if not is_placeholder(name)} or set(map(loose, expected))
    found = {index: len(wanted.intersection(map(loose, row))) for index, row in head.rows.items()} if wanted else {}
    if found and 2 * found[best := max(found, key=found.__getitem__)] > len(wanted):
        return best, best

    share = 0.75 if head.valued else 0.51
    start = next(index for index, row in head.rows.items() if filled(row) >= share * head.fullest)
    if expected and all(map(is_placeholder, expected)) and not head.tally(head.rows[start])[1]:
        return None, start
    header = _above_values(head, start) if head.valued else _above_words(head, start)
    if header is None and not head.valued:
        return None, start
    if header is None:
        # Sparse rows just above the first full one are data too.
        while start - 1 in head.rows and filled(head.rows[start - 1]) > 1 and head.tally(head.rows[start - 1])[0]:
            start -= 1
    return header, start if header is None else header


def _above_values(head: Head, start: int) -> int | None:
    def is_data(index: int) -> bool:
        values, words = head.tally(head.rows[index])
        return values >= max(words, 1)

    # The values start with three rows of them in a run: fewer may be a block such as "Year, 2024" above the table.
    indices = list(head.rows)
    runs = (at for at, index in enumerate(indices) if index >= start and all(map(is_data, indices[at : at + 3])))
    above = indices[: next(runs, len(indices))]
    named = [
        index
        for index in above
        if not is_data(index)
        and head.tally(row := head.rows[index])[1]
        and (2 * filled(row) > head.fullest or (2 * filled(row) == head.fullest and (filled(row) > 1 or not row[0])))
    ]
    if head.tally(first := head.rows[start])[0] and _is_series_of_names(first, head):
        return start
    if not named:
        return start if head.tally(first)[1] or not head.tally(first)[0] else None

    def merit(index: int) -> tuple[int, ...]:
        row = head.rows[index]
        distinct = min(len(set(row) - {""}), head.fullest)
        after_gap = index > 0 and index - 1 not in head.rows
        return not _is_comment(row), distinct, head.tally(row)[1], index + 1 in head.rows, after_gap

    # The first row of names is the header, unless a later one that is plainly names too has more to it.
    rivals = [index for index in named[1:] if len(head.valued) == 1 or head.is_all_names(head.rows[index])]
    return max([named[0], *rivals], key=merit)


def _is_series_of_names(row: Row, head: Head) -> bool:
    """Say whether a row's numbers are years in order, or count from 0 or 1, unlike those of the next rows."""

    def is_series(cells: Row) -> bool:
        numbers = [int(cell) for column in head.valued if (cell := cells[column]).isdecimal() and len(cell) < 5]
        steps = {after - before for before, after in pairwise(numbers)}
        years = all(1800 <= number <= 2100 for number in numbers) and steps in ({1}, {-1}, {5}, {10})
        words = head.tally(cells)[1]
        counting = steps == {1} and (numbers[0] == 0 or (numbers[0] == 1 and len(numbers) > 3))
        return len(numbers) + words >= len(head.valued) - 1 and (years or counting)

    return is_series(row) and sum(map(is_series, head.rows.values())) == 1


def _above_words(head: Head, start: int) -> int | None:
    """With no values to go by, a row is the header unless most of its cells come again further down."""
    full = [index for index, row in head.rows.items() if index >= start and not _is_comment(row)] or [start]
    first = head.rows[start := full[0]]
    if len(head.rows) == 1:
        return start
    below = [row for index, row in head.rows.items() if index > start and row != first]
    again = sum(any(row[column] == cell for row in below) for column, cell in enumerate(first) if cell)
    return None if 2 * again >= filled(first) > 1 else start


def cell_like_data(head: Head, header: int) -> str | None:
    """Return a name that is like the cells below it, from a header that no column of values vouches for."""
    names = head.rows[header]
    if head.tally(names)[1]:
        return None
    below = [row for index, row in head.rows.items() if index > header and row != names]
    for column, name in enumerate(names[:_MOST_JUDGED_COLUMNS]):
        cells = [row[column] for row in below if row[column]]
        alike = (pattern := _pattern(name)) and sum(_pattern(cell) == pattern for cell in cells) > len(cells) / 2
        if name and (alike or name in cells):
            return name
    return None


def _pattern(cell: str) -> str | None:
    """Return what sets a cell apart from the usual name, if anything does.

    >>> [_pattern(cell) for cell in ("AB-1234", "ann@mail.org", "came late and was cold", "home town")]
    ['a-0', '@', 'prose', None]
    """
    if len(cell.split()) > 4:
        return None if cell.endswith("?") else "prose"  # A survey's names are its questions.
    if mark := re.search(r"@|://", cell):
        return mark[0]
    if re.search(r"\d\d", cell):
        return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", cell))
    return None


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("# ", "##", "//"))
