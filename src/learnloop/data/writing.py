"""Giving the user's rows back, with our columns after theirs."""

import codecs
import gzip
import json
import re
import sys
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import polars as pl

from learnloop.atomic import replacing
from learnloop.data.columns import Column
from learnloop.data.conforming import as_text, is_scalar
from learnloop.data.destination import check_output
from learnloop.data.names import unused_name
from learnloop.data.numbers import parse_number
from learnloop.data.table import Origin, Table
from learnloop.errors import LearnloopError

Columns: TypeAlias = dict[str, pl.Series]

_FORMULA = r"^\s*[=+\-@]\s*[^\s-]|^\s*--+[^-]|^[\t\r]"
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767


def write_beside(
    table: Table | pl.DataFrame, ours: pl.DataFrame, path: Path | None, label: Column | None = None
) -> None:
    """Write the table's cells and our columns to a file, or as CSV to standard output.

    `label` is the target's column, so that predictions of true and false are spelled as its cells were.
    """
    write_batches([(table if isinstance(table, Table) else Table({}, {}, table), ours)], path, label)


def write_frame(frame: pl.DataFrame, path: Path | None) -> None:
    """Write a frame that is wholly ours to a file, or as CSV to standard output."""
    write_beside(pl.DataFrame(), frame, path)


def write_batches(
    batches: Iterable[tuple[Table, pl.DataFrame]], path: Path | None, label: Column | None = None
) -> None:
    """Do `write_beside` for one or more batches of rows, holding no more than two of them at once."""
    rest = iter(batches)
    suffix = "" if path is None or str(path) == "-" else path.suffix.lower()
    ahead = deque(islice(rest, 2 if suffix else 1))  # Rows from a pipe must not wait for the next to arrive.
    origin, several = ahead[0][0].origin, len(ahead) > 1
    check_output(path, origin.paths, rows=True)
    delimited = suffix not in (".xlsx", ".parquet", ".jsonl", ".json")
    # Among several batches text stays text: one of them cannot show that a whole column is plain numbers.
    retype = origin.untyped and not delimited and not several
    every = chain((ahead.popleft() for _ in range(len(ahead))), rest)
    parts = (_beside(table, ours, label if delimited else None, retype) for table, ours in every)

    if path is None or not suffix:
        sys.stdout.flush()
        for index, columns in enumerate(parts):
            sys.stdout.buffer.write(_csv(columns, origin, suffix, headed=not index))
            sys.stdout.buffer.flush()
        return
    with replacing(path) as file:
        if delimited:
            for index, columns in enumerate(parts):
                text = _csv(columns, origin, suffix, headed=not index)
                if not index and (several or not text.isascii()):
                    text = codecs.BOM_UTF8 + text  # Without the mark, Excel garbles accents.
                file.write(gzip.compress(text, compresslevel=6, mtime=0) if suffix == ".gz" else text)
        elif suffix == ".xlsx":
            _write_workbook(_stacked(parts), origin, file)
        elif suffix == ".parquet":
            _write_parquet(parts, file, path.expanduser().resolve().parent if several else None)
        else:
            _write_json(parts, file, lines=suffix == ".jsonl")


def _beside(table: Table, ours: pl.DataFrame, label: Column | None, retype: bool) -> Columns:
    columns = {cells.name: cells.alias("cell") for cells in table.cells.get_columns()}
    if retype:
        columns = {name: _numbers_if_plain(cells, table.origin) for name, cells in columns.items()}
    alike = {name.strip().casefold() for name in columns}  # A spreadsheet's table would not tell these from ours.
    for cells in ours.get_columns():
        name = unused_name(cells.name, {*columns, *alike})
        if label and label.truths and cells.name in ("prediction", "action") and cells.dtype == pl.Boolean:
            cells = cells.replace_strict([False, True], label.truths)
        columns[name] = cells.alias("cell")
    return columns


def _stacked(parts: Iterator[Columns]) -> Columns:
    """Join batches until they are more than a sheet can hold."""
    columns = next(parts)
    for part in parts:
        columns = {name: pl.concat([cells, part[name]]) for name, cells in columns.items()}
        if len(next(iter(columns.values()))) > _SHEET_ROWS:
            break
    return columns


def _write_parquet(parts: Iterator[Columns], file: BinaryIO, spool: Path | None) -> None:
    """Polars cannot append to a file, so several batches wait as files of their own in the folder `spool`."""
    frames = (pl.DataFrame({n: _as_json(c) if c.dtype == pl.Object else c for n, c in part.items()}) for part in parts)
    if spool is None:
        next(frames).write_parquet(file)
        return
    with tempfile.TemporaryDirectory(prefix=".learnloop-", dir=spool) as folder:
        for index, frame in enumerate(frames):
            frame.write_parquet(Path(folder, f"{index:09}"))
        scans = [pl.scan_parquet(part, glob=False) for part in sorted(Path(folder).iterdir())]
        pl.concat(scans, how="vertical_relaxed", parallel=False).sink_parquet(file)


def _plain_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Return the number in each cell of text that would lose no zero, symbol or digit as one, and null elsewhere."""
    plain = cells.str.contains(rf"^-?(0|[1-9][0-9]{{0,14}})({re.escape(decimal)}[0-9]{{1,20}})?$")
    cells = cells.set(~plain, None).str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64 if cells.str.contains(".", literal=True).any() else pl.Int64)


def _numbers_if_plain(cells: pl.Series, origin: Origin) -> pl.Series:
    """Return a text file's column as numbers, for a format that has them, if all its cells are plainly such."""
    if cells.dtype != pl.String:
        return cells
    numbers = _plain_numbers(cells, origin.decimal or ".")
    return numbers if numbers.count() == cells.count() > 0 else cells


def _sheet_cells(cells: pl.Series, origin: Origin) -> list[Any]:
    """A sheet has a type for each cell, so a few words need not turn a column's numbers into text."""
    if cells.dtype != pl.String or cells.str.contains(r"^0[0-9]").any():
        return cells.to_list()
    numbers = _plain_numbers(cells, origin.decimal or ".")
    if 2 * numbers.count() < cells.count() or (numbers.count() == cells.count() and not origin.untyped):
        return cells.to_list()
    return [text if number is None else number for text, number in zip(cells, numbers, strict=True)]


def _dumps(cell: Any) -> str:
    return json.dumps(
        cell, ensure_ascii=False, default=lambda odd: odd.tolist() if hasattr(odd, "tolist") else str(odd)
    )


def _as_json(cells: pl.Series) -> pl.Series:
    texts = [cell if cell is None or isinstance(cell, str) else _dumps(cell) for cell in cells.to_list()]
    return pl.Series("cell", texts, pl.String)


def _flat(cells: pl.Series) -> pl.Series:
    """Return cells that a spreadsheet has no type for as text."""
    if not is_scalar(cells.dtype):
        return _as_json(cells)
    zoned = getattr(cells.dtype, "time_zone", None)
    return as_text(cells) if zoned or cells.dtype in (pl.Duration, pl.Categorical, pl.Enum, pl.Null) else cells


def _csv(columns: Columns, origin: Origin, suffix: str, headed: bool) -> bytes:
    separator = "\t" if suffix == ".tsv" else origin.separator
    if not separator or not separator.isascii() or separator in (" ", origin.decimal):
        separator = ";" if origin.decimal == "," else ","
    header = pl.Series("cell", [origin.header.get(name, name) for name in columns], pl.String)
    header, *cells = _defused([header, *map(_flat, columns.values())])
    body = pl.DataFrame({str(index): own for index, own in enumerate(cells)})
    style: dict[str, Any] = {"separator": separator, "include_header": False, "decimal_comma": origin.decimal == ","}
    names = pl.DataFrame([header.to_list()], orient="row").write_csv(**style) if headed else ""
    return (names + body.write_csv(datetime_format="%Y-%m-%d %H:%M:%S%.f", time_format="%H:%M:%S%.f", **style)).encode()


def _defused(columns: list[pl.Series]) -> list[pl.Series]:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Signed numbers are not such text."""
    texts = pl.concat([cells for cells in columns if cells.dtype == pl.String], rechunk=False)
    suspects = texts.filter(texts.str.contains(_FORMULA))
    suspects = suspects.filter(~suspects.str.contains(r"^[-+][0-9]*[.,]?[0-9]+$")).unique()
    formulas = pl.Series([text for text in suspects if parse_number(text) is None], dtype=pl.String)
    return [
        cells.replace(formulas, "'" + formulas) if len(formulas) and cells.dtype == pl.String else cells
        for cells in columns
    ]


def _write_json(parts: Iterator[Columns], file: BinaryIO, lines: bool) -> None:
    file.write(b"" if lines else b"[")
    for index, columns in enumerate(parts):
        values = ((c.set(~c.is_finite(), None) if c.dtype.is_float() else c).to_list() for c in columns.values())
        rows = (_dumps(dict(zip(columns, row, strict=True))) for row in zip(*values, strict=True))
        text = "".join(f"{row}\n" for row in rows) if lines else ",\n" * bool(index) + ",\n".join(rows)
        file.write(text.encode(errors="replace"))
    file.write(b"" if lines else b"]\n")


def _write_workbook(columns: Columns, origin: Origin, file: BinaryIO) -> None:
    import xlsxwriter

    flat = [_flat(cells) for cells in columns.values()]
    longest = max(
        (max(cells.str.len_chars().drop_nulls(), default=0) for cells in flat if cells.dtype == pl.String), default=0
    )
    if len(flat[0]) > _SHEET_ROWS or len(flat) > _SHEET_COLUMNS or longest > _SHEET_CELL:
        raise LearnloopError(
            f"A sheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and {_SHEET_CELL:,} characters a cell, "
            "and these rows exceed that. Write .csv or .parquet instead."
        )
    with xlsxwriter.Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        patterns = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        styles = {dtype: book.add_format({"num_format": pattern}) for dtype, pattern in patterns.items()}
        by_column = [styles.get(cells.dtype.base_type()) for cells in flat]
        sheet.freeze_panes(1, 0)
        for index, name in enumerate(columns):
            sheet.set_column(index, index, min(max(len(name) + 2, 19 if by_column[index] else 11), 40))
            sheet.write_string(0, index, origin.header.get(name, name), bold)
        for number, row in enumerate(zip(*(_sheet_cells(cells, origin) for cells in flat), strict=True), start=1):
            for index, cell in enumerate(row):
                if isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= 10**15):
                    sheet.write_string(number, index, str(cell))  # Never a formula, a link or a rounded number.
                elif cell is not None and cell == cell:
                    sheet.write(number, index, cell, by_column[index])
