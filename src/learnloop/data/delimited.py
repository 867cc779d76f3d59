"""Delimited text as a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import polars as pl

from learnloop.data.limits import MOST_CELL_BYTES, check_width
from learnloop.data.numbers import parse_number
from learnloop.errors import DataError

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 60
_SAMPLE_BYTES = 12_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None


@dataclass(frozen=True)
class Grid:
    """Text cells, titles and all. `lengths` counts the cells that each row was given, if they differ."""

    cells: pl.DataFrame
    lengths: list[int] | None = None


def read_delimited(content: bytes, separator: str | None) -> tuple[Grid, str]:
    """Return the grid that UTF-8 text holds, and its separator."""
    if content.endswith(b"\x1a"):  # DOS marks the end of a file.
        content = content[:-1]
    if re.search(rb"\r(?!\n|$)", content[:_SAMPLE_BYTES]) and (b"\r\r\n" in content or b"\n" not in content[:-1]):
        content = re.sub(rb"\r+\n|\r", b"\n", content)
    if hint := re.match(rb'"?sep=(.)"?[,;\t]*(?=\r?\n)', content, re.IGNORECASE):
        content, separator = content[hint.end() :], separator or hint[1].decode(errors="replace")
    lines = _first_lines(content)
    dialect = _dialect(lines, separator)
    regular = dialect == Dialect(dialect.separator) and dialect.separator != " " and dialect.separator.isascii()
    grid = _read_regular(content, lines, dialect.separator) if regular else None
    return grid or _read_irregular(content.decode(), dialect), dialect.separator


def _first_lines(content: bytes) -> list[str]:
    lines, size = [], 0
    for line in io.BytesIO(content):
        if line.strip():
            lines.append(line.decode().rstrip("\r\n"))
            size += len(line)
        if len(lines) == _SAMPLE_LINES or (size > _SAMPLE_BYTES and len(lines) >= 4):
            break
    return lines


def _dialect(lines: list[str], separator: str | None) -> Dialect:
    sample = "\n".join(line[:_SAMPLE_BYTES] for line in lines)
    unquoted = re.sub(r'"[^"]*"', '""', sample)
    marks = separator or "".join(mark for mark in _SEPARATORS if mark in unquoted)
    if not separator and _is_one_column_of_numbers(lines):
        return Dialect(";")
    if not separator and _is_spaced(unquoted.split("\n"), marks):
        return Dialect(" ")
    edge = f"[{re.escape(marks)}\n]"
    single_quoted = re.search(rf"(^|{edge})'[^'\n]*'({edge}|$)", unquoted)
    if len(marks) <= 1 and not single_quoted and '\\"' not in sample:
        return Dialect(marks or ",")

    from clevercsv import Detector

    found = Detector().detect(sample, delimiters=list(marks))
    if found is None or not found.delimiter:
        return Dialect(max(marks or ",", key=lambda mark: sum(mark in line for line in lines)))
    quote = "'" if found.quotechar == "'" and single_quoted else '"'
    return Dialect(found.delimiter, quote, "\\" if found.escapechar == "\\" and f"\\{quote}" in sample else None)


def _is_one_column_of_numbers(lines: list[str]) -> bool:
    """Say whether the commas under a lone name are decimal marks."""
    if len(lines) < 2 or any(mark in lines[0] for mark in _SEPARATORS):
        return False
    return any("," in line for line in lines) and all(parse_number(line) is not None for line in lines[1:])


def _is_spaced(lines: list[str], marks: str) -> bool:
    """Say whether spaces part the cells: every line has as many, there are numbers, and no other mark will do."""
    rows = [line.split() for line in lines if not line.startswith("#")]
    if not rows or any(sum(mark in line for line in lines) >= 0.8 * len(lines) and mark in lines[0] for mark in marks):
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    numbers = sum(parse_number(cell) is not None for row in rows[1:] for cell in row[:50])
    headed = any(len(row) in (width, width - 1) and len(row) > 1 for row in rows[:2])
    ragged = any(mark in line for mark in marks.replace(",", "") for line in lines)
    return (
        width > 1
        and headed
        and not ragged
        and count >= max(len(rows) - 2, 0.6 * len(rows))
        and (numbers >= 0.3 * (len(rows) - 1) * min(width, 50) > 0 and (len(rows[0]) > 1 or width > 2))
    )


def _read_regular(content: bytes, lines: list[str], separator: str) -> Grid | None:
    """Return the grid if the text keeps to RFC 4180, which is all that polars promises to read."""
    width = len(next(csv.reader([lines[0][:100_000]], delimiter=separator), [])) if lines else 0
    sample = "\n".join(lines)
    if not width or f'{separator} "' in re.sub(rf'(^|[{re.escape(separator)}\n])"(?:[^"]|"")*"', "", sample):
        return None
    check_width(width)
    try:
        cells = pl.read_csv(content, has_header=False, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    check_width(cells.width)
    if cells.to_series(-1).has_nulls() and cells.width > 1:
        # Polars pads a short row without a word. The separators tell whether there was one.
        marks = content.count(separator.encode())
        if b'"' in content:
            marks -= sum(int(column.str.count_matches(separator, literal=True).sum()) for column in cells)
        if marks != (cells.height - _trailing_blank_lines(content)) * (cells.width - 1):
            return None
    return Grid(cells)


def _trailing_blank_lines(content: bytes) -> int:
    tail = content[-1000:]
    return max(tail[len(tail.rstrip(b"\r\n")) :].count(b"\n") - 1, 0)


def _read_irregular(text: str, dialect: Dialect) -> Grid:
    rows = list(split_rows(text, dialect))
    lengths = [len(row) for row in rows]
    check_width(max(lengths, default=0))
    columns = (pl.Series(f"column_{index}", cells, pl.String) for index, cells in enumerate(zip_longest(*rows)))
    return Grid(pl.DataFrame([cells.replace("", None) for cells in columns]), lengths)


def split_rows(text: str, dialect: Dialect) -> Iterator[list[str]]:
    """Yield the cells of each row, allowing spaces before a quote and quotes inside a cell."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL_BYTES))
    lines = io.StringIO(text + "\n\0", newline="")  # The last line is swallowed only if a quote is left open.
    reader = csv.reader(
        (line.strip(" \r\n") + "\n" for line in lines) if dialect.separator == " " else lines,
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        escapechar=dialect.escape,
        skipinitialspace=dialect.separator == " " or f"{dialect.separator} {dialect.quote}" in text[:_SAMPLE_BYTES],
    )
    start = 1
    try:
        for row in reader:
            if row == ["\0"]:
                return
            if row and row[-1].rstrip("\n").endswith("\n\0"):
                break
            yield row
            start = reader.line_num + 1
    except csv.Error:
        raise DataError(
            f"A cell on line {start:,} is longer than the limit of {MOST_CELL_BYTES:,} bytes. "
            "Shorten it, or look for a quote that is never closed."
        ) from None
    raise DataError(f"A quote on line {start:,} is never closed. Close it, or check that the file is whole.")
