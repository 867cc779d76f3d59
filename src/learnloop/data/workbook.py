"""The table in an Excel or OpenDocument workbook."""

import logging
from collections.abc import Collection
from datetime import date
from typing import Any

import fastexcel
import polars as pl

from learnloop.arrays import Ints
from learnloop.data.conforming import as_text
from learnloop.data.delimited import Grid
from learnloop.data.limits import check_width
from learnloop.data.names import find_name, loose
from learnloop.data.options import ReadOptions
from learnloop.data.outline import find_outline
from learnloop.data.table import Origin
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.wording import listing

# It logs a warning for each empty column, which Python would print for want of a handler.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_workbook(content: bytes, options: ReadOptions, expected: Collection[str]) -> tuple[pl.DataFrame, Origin]:
    try:
        book = fastexcel.read_excel(content)
        name, text, findings = _choose_sheet(book, options.sheet, expected)
        check_width(text.width)
        outline = find_outline(Grid(text), options.header, expected)
        # Read again without the header and footer, so that each column of numbers or dates keeps its own type.
        body = _rows(book, name, outline.rows, schema_sample_rows=None) if len(outline.rows) else None
        columns = outline.cut(text)
        if body is not None:
            columns = [_merged(body.to_series(at), words) for at, words in zip(outline.columns, columns, strict=True)]
        if any(map(_mixes_marks, columns)):
            # Only a number can be read as a boolean, which tells the number 1.234 from the text that means 1234.
            truths = _rows(book, name, outline.rows, dtypes="boolean")
            columns = [
                _settled(cells, truths.to_series(at)) for at, cells in zip(outline.columns, columns, strict=True)
            ]
    except fastexcel.FastExcelError as error:
        raise DataError(
            f"It is damaged, locked by a password, or not a workbook ({str(error).splitlines()[0]}). "
            "Save it again as .xlsx or CSV."
        ) from error
    return outline.name(columns, Origin(decimal=".", findings=findings))


def _load(book: fastexcel.ExcelReader, name: str, **choices: Any) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, **choices).to_polars()


def _rows(book: fastexcel.ExcelReader, name: str, rows: Ints, **choices: Any) -> pl.DataFrame:
    first, last = int(rows[0]), int(rows[-1])
    return _load(book, name, skip_rows=first, n_rows=last - first + 1, **choices)[rows - first]


def _choose_sheet(
    book: fastexcel.ExcelReader, sheet: str | int | None, expected: Collection[str]
) -> tuple[str, pl.DataFrame, tuple[Finding, ...]]:
    """Return the name and text of the sheet that was asked for, or else of the one with the most data."""
    names = book.sheet_names
    if sheet is not None:
        numbered = str(sheet).isdecimal() and 1 <= int(sheet) <= len(names)
        by_number = numbered and (isinstance(sheet, int) or sheet not in names)
        name = names[int(sheet) - 1] if by_number else find_name(sheet, names, "sheet")
        return name, _load(book, name, skip_rows=0, dtypes="string"), ()

    sheets = {name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names}
    texts = {name: loaded.to_polars() for name, loaded in sheets.items()}
    sizes = {name: sum(column.count() for column in text) for name, text in texts.items()}
    wanted = set(map(loose, expected))

    def merit(name: str) -> tuple[bool, bool, int]:
        words = {loose(cell) for row in texts[name].head(50).rows() for cell in row if cell}
        return wanted <= words, sheets[name].visible == "visible" and sizes[name] > 0, sizes[name]

    name = max(names, key=merit)
    others = [other for other in names if other != name and sizes[other]]
    message = f"Read the sheet {name!r}, and not {listing(others)}. To read another, set the sheet."
    return name, texts[name], (Finding("sheet", (), message),) if others else ()


def _merged(cells: pl.Series, words: pl.Series) -> pl.Series:
    """Among numbers, fastexcel blanks words such as "n/a". They are cells to give back, so such a column is text."""
    cells = _narrowed(cells)
    return cells if cells.null_count() <= words.null_count() else as_text(cells).fill_null(words)


def _mixes_marks(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and cells.str.contains(r"^-?\d+\.\d{3}$").any() and cells.str.contains(",").any()


def _settled(cells: pl.Series, as_truths: pl.Series) -> pl.Series:
    if not _mixes_marks(cells):
        return cells
    return cells.str.replace(r"^(-?\d+\.\d{3})$", "${1}0").zip_with(as_truths.is_not_null(), cells)


def _narrowed(cells: pl.Series) -> pl.Series:
    """A workbook has only floats and datetimes. Return whole numbers, dates and times of day as such."""
    if cells.dtype == pl.Float64 and ((cells == cells.round()) & (cells.abs() < 2**53)).all():
        return cells.cast(pl.Int64)
    if cells.dtype != pl.Datetime:
        return cells
    if (cells.dt.date() < date(1900, 1, 1)).all():
        return cells.dt.time()
    return cells.dt.date() if (cells == cells.dt.truncate("1d")).all() else cells.dt.cast_time_unit("us")
