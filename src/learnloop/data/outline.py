"""Finding the table in a grid: its header, its rows, and where it ends."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from learnloop.arrays import Bools, Ints
from learnloop.data.delimited import Grid
from learnloop.data.header import Head, Row, cell_like_data, filled, find_header
from learnloop.data.inference import kind_of_cell
from learnloop.data.names import distinct_names
from learnloop.data.numbers import parse_number
from learnloop.data.table import Origin
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.wording import counted, listing, shortened

_HEAD_ROWS = 120
_TAIL_ROWS = 30
_TOTAL = re.compile(
    r"(?i)((grand|overall) )?(totals?|totale|totaal|totaux|sum|summe|gesamt\w*|suma|average|mean)( général| general)?:?"
)
_SUBTOTALS = ("Subtotal", "Sub-total", "SUBTOTAL", "subtotal", "Zwischensumme", "Sous-total")
_NOTE = re.compile(
    r"(?i)[*#©`]|\(?\d[\d,]* (rows?|records?)\b|(source|quelle|notes?)\s?:|(generated|exported|printed|end of)\b"
)


@dataclass(frozen=True)
class Outline:
    """Where the table lies in a grid, and its names as they were typed."""

    rows: Ints
    columns: list[int]
    header: list[str]
    findings: list[Finding]

    def name(self, columns: list[pl.Series], origin: Origin) -> tuple[pl.DataFrame, Origin]:
        """Return the table's columns under its names."""
        names, renamed = distinct_names([" ".join(name.lstrip("\ufeff").split()) for name in self.header])
        typed = {name: given for name, given in zip(names, self.header, strict=True) if given and name != given}
        findings = (*origin.findings, *self.findings, *renamed)
        return pl.DataFrame(dict(zip(names, columns, strict=True))), replace(origin, header=typed, findings=findings)

    def cut(self, cells: pl.DataFrame) -> list[pl.Series]:
        rows = self.rows
        unbroken = len(rows) and rows[-1] - rows[0] == len(rows) - 1
        body = cells.slice(int(rows[0]), len(rows)) if unbroken else cells[rows]
        return [body.to_series(column) for column in self.columns]


def find_outline(grid: Grid, header_row: int | None, expected: Collection[str] = ()) -> Outline:
    """`header_row` counts from 1, and is 0 for none or None to find it."""
    cells = grid.cells
    blank = _blank_rows(cells)
    keep = np.ones(cells.height, dtype=bool)
    keep[blank] = False
    if not keep.any():
        raise DataError("It is empty. Give a file with a header and a row for each example.")
    if header_row and (header_row > cells.height or not keep[header_row - 1]):
        raise DataError(f"Row {header_row:,} is empty, so it cannot be the header. Count rows from 1.")
    rows = np.flatnonzero(keep[: len(blank) + (header_row or 0) + _HEAD_ROWS])  # Enough to hold the head.
    skipped = rows.searchsorted((header_row or 1) - 1)
    head = Head(_rows(cells, rows[skipped : skipped + _HEAD_ROWS]))
    if header_row is None:
        header, start = find_header(head, expected)
    else:
        header, start = (header_row - 1, header_row - 1) if header_row else (None, 0)

    findings = []
    if titles := _rows(cells, rows[rows < start]):
        message = (
            f"Set aside {counted(len(titles), 'row')} above the table: {_quote(titles)}. If wrong, set the header."
        )
        findings += [Finding("title", (), message)] if header_row is None else []
    if header is None and header_row is None and not expected:
        message = "Found no header, so the columns are named column_1, column_2 and so on. If wrong, set the header."
        findings.append(Finding("no_header", (), message))
    if header is not None and header_row is None and not expected and (name := cell_like_data(head, header)):
        message = (
            f"Took row {header + 1:,} for the names, although {name[:50]!r} is like the cells below it. "
            "If the table has no header, set the header to 0."
        )
        findings.append(Finding("doubtful_header", (), message))
    names = [cell or "" for cell in cells.row(header)] if header is not None else [""] * cells.width
    keep[: start + (header is not None)] = False

    for kind, what, aside in _not_data(cells, head, header, keep, blank):
        if aside := {index: row for index, row in aside.items() if keep[index]}:
            keep[list(aside)] = False
            findings.append(Finding(kind, (), f"Set aside {counted(len(aside), 'row')} {what}: {_quote(aside)}."))
    rows = np.flatnonzero(keep)
    inner = blank[(blank > start) & (blank < rows[-1])] if len(rows) else blank[:0]
    if len(inner) and cells.width == 1 and 2 * len(inner) < len(rows):
        rows = np.union1d(rows, inner)  # In a lone column, a blank line is a missing value.
    elif len(inner):
        findings.append(Finding("blank_rows", (), f"Set aside {counted(len(inner), 'row')} with no cell filled."))

    columns = [index for index, name in enumerate(names) if name.strip() or _is_used(cells.to_series(index), rows)]
    if grid.lengths is not None and len(rows):
        names = _check_lengths(grid, rows, header, names, columns, findings)
    return Outline(rows, columns, [names[index] for index in columns], findings)


def _rows(cells: pl.DataFrame, indices: Ints) -> dict[int, Row]:
    given = cells[indices].rows() if len(indices) else []
    return {int(at): [(cell or "").strip() for cell in row] for at, row in zip(indices, given, strict=True)}


def _is_blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() == "").fill_null(True)


def _blank_rows(cells: pl.DataFrame) -> Ints:
    rows = None
    for column in cells:
        if rows is None:
            # Blank text sorts before "!", which is quicker to see than stripping every cell.
            rows = (column < "!").fill_null(True).arg_true().to_numpy()
        if not len(rows := rows[_is_blank(column.gather(rows)).to_numpy()]):
            break
    return np.empty(0, np.int64) if rows is None else rows.astype(np.int64)


def _is_used(column: pl.Series, rows: Ints) -> bool:
    return not (_is_blank(column.gather(rows[:100])).all() and _is_blank(column.gather(rows)).all())


def _not_data(
    cells: pl.DataFrame, head: Head, header: int | None, keep: Bools, blank: Ints
) -> Iterator[tuple[str, str, dict[int, Row]]]:
    """Yield each sort of row that lies among the data but is none. The caller strikes them from `keep` as it goes."""
    names = head.rows[header] if header is not None else []
    column = next((index for index, name in enumerate(names) if name), 0)
    labels = [cells[header, column], *_SUBTOTALS] if header is not None and cells.width > 1 else []
    suspects = _rows(cells, _places_of(labels, cells.to_series(column))) if labels else {}
    yield "repeated_header", "repeating the header", {at: row for at, row in suspects.items() if row == names}
    subtotals = {at: row for at, row in suspects.items() if row[column] in _SUBTOTALS and _lacks_words(row, head)}
    yield "totals", "of subtotals", subtotals

    if header is not None and (under := head.rows.get(header + 1)) and len(head.rows) > 3:
        ruler = all(re.fullmatch(r"[-=:+$€£%]*", cell) for cell in under)
        units = head.is_units(under) and not any(head.is_units(row) for at, row in head.rows.items() if at > header + 1)
        yield "units", "under the header that holds no values", {header + 1: under} if ruler or units else {}

    after_gaps = blank[blank + 1 < len(keep)] + 1
    for index, row in _rows(cells, after_gaps[keep[after_gaps]][:_TAIL_ROWS]).items():
        if head.is_all_names(row) and keep[:index].any():
            rest = np.flatnonzero(keep[index:]) + index
            yield "second_table", "of another table below", dict.fromkeys(rest.tolist(), ()) | {index: row}
            break
    yield "footer", "of totals or notes below the table", _footer(cells, head, np.flatnonzero(keep))


def _places_of(labels: list[str], column: pl.Series) -> Ints:
    """Comparing rules out numbers and dates several times as fast as looking each cell up."""
    rows = (column >= min(labels)).arg_true()
    return rows.filter(column.gather(rows).is_in(labels)).to_numpy()


def _footer(cells: pl.DataFrame, head: Head, rows: Ints) -> dict[int, Row]:
    """Return the last rows, for as long as each is a total or a note."""
    if head.fullest < 2:
        return {}
    tail = _rows(cells, rows[1:][-_TAIL_ROWS:])
    gaps = rows[1:][np.diff(rows) > 1] if len(rows) and rows[-1] - rows[0] >= len(rows) else rows[:0]
    set_off = gaps[-1] if 0 < len(gaps) <= max(3, len(rows) / 20) else math.inf
    footer: dict[int, Row] = {}
    for index, row in reversed(tail.items()):
        column, label = next(((column, cell) for column, cell in enumerate(row) if cell), (0, ""))
        is_words = kind_of_cell(label) == "text"
        misplaced = is_words and column in head.valued
        if filled(row) == 1 and is_words and column <= min(head.kinds, default=0):
            wordy = sum(len(other[column].split()) > 3 for other in head.rows.values() if filled(other) > 1)
            prose = len(label.split()) > 3 and head.fullest > 2 and bool(head.valued) and not wordy
            aside = misplaced or prose or index >= set_off or bool(_NOTE.match(label))
        elif _TOTAL.fullmatch(label):
            recurs = (cells.to_series(column) == cells[index, column]).sum() > 1
            aside = not recurs and (misplaced or _lacks_words(row, head) or _sums_up(cells, rows, index, row, head))
        elif is_words and (_NOTE.match(label) or label.endswith(":")) and 2 * filled(row) <= max(head.fullest, 4):
            aside = misplaced or index >= set_off
        else:
            aside = not row[min(head.kinds, default=0)] and not is_words and _sums_up(cells, rows, index, row, head, 2)
        if label and not aside:  # With no label, the row holds only unusual spaces.
            break
        footer[index] = row
    return dict(reversed(footer.items()))


def _lacks_words(row: Row, head: Head) -> bool:
    """Say whether a labelled row leaves blank the other columns that could not be added up."""
    others = [column for column, kind in head.kinds.items() if kind != "number"]
    return len(others) > 1 and sum(bool(row[column]) for column in others) <= 1


def _sums_up(cells: pl.DataFrame, rows: Ints, index: int, row: Row, head: Head, fewest_rows: int = 1) -> bool:
    """Say whether a row's numbers are the sums of those above. With a label such as Total, half will do, or means."""
    above = rows[rows < index]
    numbered = [column for column in head.valued if parse_number(row[column]) is not None][:4]
    labelled = any(map(_TOTAL.fullmatch, row))
    if len(above) <= fewest_rows or not numbered or (not labelled and len(above) > 100_000):
        return False

    def matches(column: int, decimal: str) -> bool:
        texts = cells.to_series(column).gather(above).drop_nulls().value_counts().rows()
        numbers = [(n, count) for text, count in texts if (n := parse_number(text, decimal)) is not None]
        total, count = sum(n * count for n, count in numbers), sum(count for _, count in numbers)
        given = parse_number(row[column], decimal) or 0
        if labelled:
            return count > 0 and any(math.isclose(given, x, rel_tol=0.005) for x in (total, total / count))
        return len(numbers) > 2 and given != 0 and math.isclose(given, total, rel_tol=1e-6)

    matching = sum(matches(column, ".") or matches(column, ",") for column in numbered)
    return matching >= len(numbered) / (2 if labelled else 1)


def _check_lengths(
    grid: Grid, rows: Ints, header: int | None, names: list[str], columns: list[int], findings: list[Finding]
) -> list[str]:
    """Refuse rows whose cells may have slid sideways, count the short ones, and return the names in their places."""
    given = np.array(grid.lengths)
    lengths = given[rows]
    width = int(given[header] if header is not None else np.bincount(lengths).argmax())
    if spilled := [column for column in columns if column >= width]:
        if header is not None and (lengths == width + 1).all() and len(rows) > 1:
            first = grid.cells.to_series(0).gather(rows)
            if first.n_unique() == len(rows):  # As R writes a table.
                message = (
                    "The header is one name short, so the first column was taken to name the rows. "
                    "If some cells hold the separator instead, put quotes around them."
                )
                findings.append(Finding("row_names", (), message))
                return ["", *names[:-1]]
        index = min(int(rows[_is_blank(grid.cells.to_series(at).gather(rows)).arg_min()]) for at in spilled)
        raise DataError(
            f"Row {index + 1:,} has {given[index]:,} cells where {width:,} are expected: "
            f"{_quote(_rows(grid.cells, np.array([index])))}. Put quotes around any cell that holds the separator, "
            "or set the separator or the header."
        )
    if len(short := rows[(lengths <= max(columns)) & (lengths > 0)]):
        message = (
            f"Took the last cells as missing in {counted(len(short), 'row')} with too few, "
            f"the first being row {short[0] + 1:,}."
        )
        findings.append(Finding("short_rows", (), message))
    return names


def _quote(rows: dict[int, Row]) -> str:
    lines = [", ".join(filter(None, row)) for row in rows.values() if row]
    return listing((shortened(line, 50) for line in lines), most=2)
