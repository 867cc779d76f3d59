"""Files of any format as a frame of cells. The content tells the format, since names often mislead."""

import codecs
import io
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, TypeAlias

import polars as pl

from learnloop.data.arff import is_arff, read_arff
from learnloop.data.conforming import as_text, is_scalar
from learnloop.data.content import Content, open_content
from learnloop.data.decoding import decode, read_encoded
from learnloop.data.delimited import read_delimited
from learnloop.data.memory import from_memory
from learnloop.data.names import match_names
from learnloop.data.options import ReadOptions
from learnloop.data.outline import find_outline
from learnloop.data.partitions import Partition, partitions
from learnloop.data.pictures import LABEL, pictures_at
from learnloop.data.records import is_json, read_json
from learnloop.data.table import Origin
from learnloop.data.unpacking import unpack
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.wording import did_you_mean, listing

File: TypeAlias = str | os.PathLike[str] | IO[Any]
# Takes text, its encoding, the options and the names expected.
TextReader: TypeAlias = Callable[[Content, str, ReadOptions, Collection[str]], tuple[pl.DataFrame, Origin]]

_NOT_TABLES = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP": "a picture",
    rb"%PDF-": "a PDF document",
    rb"SQLite format 3\0": "an SQLite database",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table))": "a web page or XML",
}
_NOT_TEXT = rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|%PDF-|PK\x03\x04|\xd0\xcf\x11\xe0|PAR1\x15"
_TABLE_NAME = re.compile(r"(?i)\.(csv|tsv|tab|xls[xmb]?|ods|parquet|pq|arrow|jsonl?|ndjson|arff)(\.(gz|bz2|xz|zip))?$")


def named_as_table(data: object) -> bool:
    """For jobs that also take other files. To them a line of prose or mail would look like a row.

    >>> [named_as_table(name) for name in ("Notes.CSV.gz", "notes.ndjson", "notes.txt", "notes.csv.txt")]
    [True, True, False, False]
    """
    return isinstance(data, str | os.PathLike) and bool(_TABLE_NAME.search(str(data)))


def is_file(data: object) -> bool:
    return isinstance(data, str | os.PathLike | io.IOBase)


def listed_files(files: Sequence[File]) -> list[Any]:
    """Return the files, with those of a folder of Parquet in its place."""
    return [own for file in files for own in list[File](partitions(file)) or [file]]


def from_files(
    files: Sequence[File], options: ReadOptions, expected: Collection[str], read_text: TextReader | None = None
) -> tuple[pl.DataFrame, Origin]:
    """Return the rows of one file, or of several with the same columns. "-" is standard input.

    `read_text` stands in for `text_table`, where text need not be a table.
    """
    parts, files = [], listed_files(files)
    for file in files:
        if isinstance(file, str | os.PathLike) and file and len(pictures := pictures_at(Path(file), expected)):
            # Folders called 1 to 43 are classes all the same.
            parts.append((pictures, Origin(untyped=True, types={LABEL: "category"})))
            continue
        with _opened(file) as content:
            cells, origin = _parse(content, options, expected, read_text or text_table)
        parts.append((file.completed(cells) if isinstance(file, Partition) else cells, origin))
    paths = tuple(Path(file).expanduser() for file in files if isinstance(file, str | os.PathLike) and str(file) != "-")
    cells, origin = parts[0]
    if len(parts) > 1:
        cells = stacked_cells(
            [in_the_order_of(cells.columns, own, files[0], file) for (own, _), file in zip(parts, files, strict=True)]
        )
        findings = tuple(
            replace(finding, message=f"{_title(file)}: {finding}")
            for file, (_, part) in zip(files, parts, strict=True)
            for finding in part.findings
        )
        origin = replace(origin, findings=findings)
    return cells, replace(origin, paths=paths)


def text_of_file(file: File, encoding: str | None = None) -> tuple[str, list[Finding]]:
    """Return a file of running text, in any encoding and perhaps compressed, with no byte order mark."""
    with _opened(file) as content:
        if not encoding and re.match(_NOT_TEXT, content):
            raise DataError("It is not plain text, whatever its name. Save its text as a .txt file.")
        text, findings = read_encoded(content, encoding, decode)
    return text.removeprefix("\ufeff"), findings


@contextmanager
def _opened(file: File) -> Iterator[Content]:
    """Give a file's unpacked content, and name the file in any refusal."""
    try:
        with ExitStack() as opened:
            yield unpack(_content(file, opened))
    except DataError as error:
        raise DataError(f"Cannot read {_title(file)}. {error}") from error.__cause__


def _title(file: File) -> str:
    if isinstance(file, str | os.PathLike):
        return "standard input" if str(file) == "-" else str(file)[:300]
    return str(getattr(file, "name", "the stream"))


def _content(file: File, opened: ExitStack) -> Content:
    if not isinstance(file, str | os.PathLike):
        content = file.read()
        return content.encode(errors="replace") if isinstance(content, str) else content
    if str(file) == "-":
        return sys.stdin.buffer.read()
    if re.match(r"[a-z0-9]{2,}:/", str(file)):
        raise DataError("It is an address, and learnloop reads only local files. Download it first.")
    path = Path(os.path.expanduser(file))
    try:
        if path.is_dir():
            raise DataError("It is a folder, with no Parquet files or pictures. Name the file or files in it.")
        return opened.enter_context(open_content(path))
    except FileNotFoundError:
        hint = did_you_mean(path.name, os.listdir(path.parent) if os.access(path.parent, os.R_OK) else [])
        raise DataError(f"There is no such file. {hint or 'Check the path.'}") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "It is not a path"
        raise DataError(f"{reason}. Name a file that you may read, and close any program that holds it.") from error


def _parse(
    content: Content, options: ReadOptions, expected: Collection[str], read_text: TextReader
) -> tuple[pl.DataFrame, Origin]:
    magic = content[:8]
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from learnloop.data.workbook import read_workbook

        return read_workbook(content[:], options, expected)
    if options.sheet is not None:
        raise DataError("It is not a workbook, so it has no sheets. Leave the sheet unset.")
    if magic.startswith((b"PAR1\x15", b"ARROW1\0")) or magic[:4] == content[-4:] == b"PAR1":
        try:
            return from_memory((pl.read_parquet if magic[:4] == b"PAR1" else pl.read_ipc)(io.BytesIO(content[:])))
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise DataError("It is damaged or cut short. Check that the whole file was copied.") from error
    for signature, what in _NOT_TABLES.items():
        if re.match(signature, content, re.DOTALL):
            raise DataError(f"It is {what}, whatever its name. Save the table as CSV, Excel, Parquet or JSON.")

    (cells, origin), findings = read_encoded(
        content, options.encoding, lambda text, encoding: read_text(text, encoding, options, expected)
    )
    return cells, replace(origin, findings=(*findings, *origin.findings))


def text_table(
    content: Content, encoding: str, options: ReadOptions, expected: Collection[str]
) -> tuple[pl.DataFrame, Origin]:
    if content[:3] == codecs.BOM_UTF8:
        content = content[3:]
    if is_arff(content):
        return read_arff(decode(content, encoding))
    if is_json(content) and not options.separator:
        return read_json(decode(content, encoding))
    grid, separator = read_delimited(content, encoding, options.separator_mark)
    outline = find_outline(grid, options.header, expected)
    return outline.name(outline.cut(grid.cells), Origin(untyped=True, separator=separator))


def in_the_order_of(names: list[str], frame: pl.DataFrame, first: File, file: File) -> pl.DataFrame:
    """Return a further file's cells under the `first` one's names, or refuse it if it has others."""
    if frame.columns == names:
        return frame
    own = match_names(names, frame.columns)
    if odd := [*(name for name in names if name not in own), *sorted(set(frame.columns) - set(own.values()))]:
        raise DataError(
            f"{_title(first)} and {_title(file)} do not both have {listing(odd)}. Give files with the same columns."
        )
    return pl.DataFrame({name: frame.get_column(own[name]) for name in names})


def stacked_cells(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Join frames that have the same columns, whatever their types."""
    if len(frames) == 1:
        return frames[0]
    names = frames[0].columns
    return pl.DataFrame({name: _joined([frame.get_column(name).alias("cell") for frame in frames]) for name in names})


def _joined(parts: list[pl.Series]) -> pl.Series:
    dtypes = {part.dtype for part in parts}
    if not all(map(is_scalar, dtypes)):
        return pl.Series([cell for part in parts for cell in part.to_list()], dtype=pl.Object)
    if len(dtypes) > 1:
        numeric = all(dtype.is_numeric() for dtype in dtypes)
        parts = [part.cast(pl.Float64) if numeric else as_text(part) for part in parts]
    return pl.concat(parts)
