"""Delimited text as a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any

import polars as pl

from learnloop.data.content import Content, Mapped, blocks, read_records
from learnloop.data.decoding import decode
from learnloop.data.limits import MOST_CELL_BYTES, check_width
from learnloop.data.numbers import parse_number
from learnloop.errors import DataError

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 60
_SAMPLE_BYTES = 12_000
_PIECE_BYTES = 1 << 22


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


def read_delimited(content: Content, encoding: str, separator: str | None) -> tuple[Grid, str]:
    """Return the grid that the text holds, and its separator. The encoding is one that `decode` takes."""
    if content[-1:] == b"\x1a":  # DOS marks the end of a file.
        content = content[:-1]
    if b"\r\r\n" in content[:_SAMPLE_BYTES]:  # Python's csv module on Windows, when its file is opened carelessly.
        content = content[:].replace(b"\r\r\n", b"\r\n")
    if hint := re.match(rb'"?sep=(.)"?[,;\t]*(?=[\r\n])', content, re.IGNORECASE):
        content, separator = content[hint.end() :], separator or hint[1].decode(errors="replace")
    lines = _first_lines(content, encoding)
    dialect = _dialect(lines, separator)
    regular = dialect == Dialect(dialect.separator) and dialect.separator != " " and dialect.separator.isascii()
    lone_returns = re.search(rb"\r[^\n]", content[:_SAMPLE_BYTES])
    grid = _read_regular(content, encoding, lines, dialect.separator) if regular and not lone_returns else None
    return grid or _read_irregular(decode(content, encoding), dialect), dialect.separator


def _first_lines(content: Content, encoding: str) -> list[str]:
    lines, size = [], 0
    for match in re.finditer(rb"[^\r\n]+", content):
        if (line := match[0]).strip():
            lines.append(decode(line, encoding))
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
    if not single_quoted and '\\"' not in sample:
        # Most files leave nothing to detect, and importing the detector takes longer than reading them.
        rows = unquoted.split("\n")
        heading = [mark for mark in marks if mark in rows[0]]
        if len(marks) <= 1 or (len(heading) == 1 and len({row.count(heading[0]) for row in rows}) == 1):
            return Dialect((heading or marks or ",")[0])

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
    """Say whether spaces part the cells: no other mark will do, the lines have equally many, and some are numbers."""
    rows = [line.split() for line in lines if not line.startswith("#")]
    if len(rows) < 2 or marks not in ("", ","):
        return False
    if "," in lines[0] and sum("," in line for line in lines) >= 0.8 * len(lines):
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if width < 2 or count < max(len(rows) - 2, 0.6 * len(rows)) or (width == 2 and len(rows[0]) == 1):
        return False
    cells = [cell for row in rows[1:] for cell in row[:50]]
    numbers = sum(parse_number(cell) is not None for cell in cells)
    # Under a lone name such as "street", "12 High Street" is one cell. A title is followed by names.
    titled = len(rows[0]) == 1 and any(parse_number(cell) is not None for cell in rows[1])
    return numbers >= 0.3 * len(cells) and not titled


def _read_regular(content: Content, encoding: str, lines: list[str], separator: str) -> Grid | None:
    """Return the grid if the text keeps to RFC 4180, which is all that polars promises to read."""
    width = len(next(csv.reader([lines[0][:100_000]], delimiter=separator), [])) if lines else 0
    sample = "\n".join(lines)
    if not width or f'{separator} "' in re.sub(rf'(^|[{re.escape(separator)}\n])"(?:[^"]|"")*"', "", sample):
        return None
    check_width(width)
    try:
        cells = _read_cells(content, encoding, separator, width)
    except pl.exceptions.PolarsError:
        return None
    check_width(cells.width)
    if cells.to_series(-1).has_nulls() and cells.width > 1:
        # Polars pads a short row without a word. The separators tell whether there was one.
        marks = sum(block.count(separator.encode()) for block in blocks(content))
        if content.find(b'"', 0) >= 0:
            marks -= sum(int(column.str.count_matches(separator, literal=True).sum()) for column in cells)
        if marks != (cells.height - _trailing_blank_lines(content)) * (cells.width - 1):
            return None
    return Grid(cells)


def _read_cells(content: Content, encoding: str, separator: str, width: int) -> pl.DataFrame:
    parse = partial(pl.read_csv, separator=separator, infer_schema=False)
    if encoding == "utf-8":
        return parse(content.file if isinstance(content, Mapped) else content, has_header=False)
    # Polars takes only UTF-8. It parses each piece while the next is converted, and the names fix their width.
    names = separator.join(f"column_{index}" for index in range(width)).encode() + b"\n"
    stream = content if isinstance(content, Mapped) else io.BytesIO(content)
    pieces = iter(partial(read_records, stream, _PIECE_BYTES), b"")
    converted = (b"".join([names, *(decode(block, encoding).encode() for block in blocks(piece))]) for piece in pieces)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return pl.concat(pool.map(parse, converted))


def _trailing_blank_lines(content: Content) -> int:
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
    lines = io.StringIO(text, newline="").readlines()
    if spaced := dialect.separator == " ":
        lines = [line.strip(" \r\n") + "\n" for line in lines]
    style: dict[str, Any] = {
        "delimiter": dialect.separator,
        "quotechar": dialect.quote,
        "escapechar": dialect.escape,
        "skipinitialspace": spaced or f"{dialect.separator} {dialect.quote}" in text[:_SAMPLE_BYTES],
    }
    reader, start = csv.reader([*lines, ""], **style), 0
    try:
        for row in reader:
            if reader.line_num > start + 1:
                # A stray quote would swallow whole rows, so one that spans lines must end where its cell does.
                list(csv.reader(lines[start : reader.line_num], strict=True, **style))
            if start < len(lines):
                yield row
            start = reader.line_num
    except csv.Error:
        raise DataError(
            f"A quote on line {start + 1:,} is never closed, or a cell there is over the limit of "
            f"{MOST_CELL_BYTES:,} bytes. Mend that line, and check that the file is whole."
        ) from None
