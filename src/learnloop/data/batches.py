"""Reading files that are too large for memory, a batch of rows at a time."""

import gzip
import io
import os
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, TypeAlias

import polars as pl

from learnloop.data.columns import Column
from learnloop.data.content import read_records
from learnloop.data.files import in_the_order_of, listed_files
from learnloop.data.limits import MOST_CELL_BYTES
from learnloop.data.memory import from_memory
from learnloop.data.names import match_names
from learnloop.data.options import GUESS, ReadOptions, check_reading
from learnloop.data.partitions import Partition
from learnloop.data.reading import Data, as_table, read_cells
from learnloop.data.table import Origin, Table
from learnloop.data.tabulating import type_like
from learnloop.errors import DataError
from learnloop.progress import progress

BATCH_BYTES = 16 << 20

_PACKING = 5  # About how many times smaller a table is when compressed.

Batch: TypeAlias = tuple[pl.DataFrame, Origin]
_File: TypeAlias = str | os.PathLike[str]


def read_batches(data: Data, like: Sequence[Column], options: ReadOptions = GUESS) -> Iterator[Table]:
    """Yield the rows in order, typed like `like`: in batches, or else as one table."""
    if not is_large(data):
        yield as_table(data, like, options)
        return
    for number, (cells, origin) in enumerate(cell_batches(data, [column.name for column in like], options), 1):
        try:
            yield type_like(cells, origin, like)
        except DataError as error:
            raise DataError(f"In batch {number:,} of {origin.paths[0]}: {error}") from error


def is_large(data: Data) -> bool:
    return stored_bytes(data) * _PACKING > 4 * BATCH_BYTES


def stored_bytes(data: Data) -> int:
    """Return the size of the files, or 0 if the data is anything but files that can be read twice."""
    return sum(os.path.getsize(os.path.expanduser(file)) for file in _files(data))


def _files(data: Data) -> list[_File]:
    given = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(file, str | os.PathLike) for file in given):
        return []
    files = listed_files(given)
    return files if all(os.path.isfile(os.path.expanduser(file)) for file in files) else []


def cell_batches(data: Data, expected: Collection[str], options: ReadOptions) -> Iterator[Batch]:
    """Yield the cells of one or more files, with progress.

    Parquet comes in batches, and so does delimited text, gzipped or not, whose first line is its header.
    """
    check_reading(options)
    files, names, rows = _files(data), None, 0
    paths = tuple(Path(file).expanduser() for file in files)
    with progress() as say:
        for file, path in zip(files, paths, strict=True):
            for cells, origin in _of_file(file, expected, options):
                names, rows = names or cells.columns, rows + cells.height
                others = (other for other in paths if other != path)
                yield in_the_order_of(names, cells, files[0], file), replace(origin, paths=(path, *others))
                say(f"{rows:,} rows so far, in {path.name}")


def _of_file(file: _File, expected: Collection[str], options: ReadOptions) -> Iterator[Batch]:
    path, batches = Path(file).expanduser(), 0
    try:
        with path.open("rb") as opened:
            signature = opened.read(5)
        if signature == b"PAR1\x15":
            parts = _of_parquet(file, options)
        else:
            parts = _of_text(path, signature.startswith(b"\x1f\x8b"), expected, options)
        for batch in parts:
            batches += 1
            yield batch
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        raise DataError(f"Cannot read {path}: {error}. Check that it is yours, and was copied whole.") from error
    except DataError as error:
        raise DataError(f"In batch {batches + 1:,} of {path}: {error}") from error
    if not batches:
        yield read_cells(file, options, expected)


def _of_parquet(file: _File, options: ReadOptions) -> Iterator[Batch]:
    scan = pl.scan_parquet(Path(file).expanduser(), glob=False, hive_partitioning=False)
    rows = scan.select(pl.len()).collect().item()
    step = max(1, BATCH_BYTES // (8 * len(scan.collect_schema())))
    for start in range(0, rows, step):
        cells, origin = from_memory(scan.slice(start, step).collect())
        yield file.completed(cells) if isinstance(file, Partition) else cells, replace(origin, options=options)


def _of_text(path: Path, packed: bool, expected: Collection[str], options: ReadOptions) -> Iterator[Batch]:
    with gzip.open(path) if packed else path.open("rb") as stream:
        header = stream.readline(MOST_CELL_BYTES)
        if not (names := _names(header, expected, options)):
            return
        for number, block in enumerate(_blocks(stream)):  # type: ignore[arg-type]
            cells, origin = read_cells(io.BytesIO(header + block), options, expected)
            if not number and not {*cells.columns} & {*names}:  # The line was a title.
                return
            yield cells, origin
            options = replace(options, separator=origin.separator, header=1)


def _names(line: bytes, expected: Collection[str], options: ReadOptions) -> list[str]:
    if not line.endswith(b"\n") or not (header := read_header(line, expected, options)):
        return []
    names = header[0].columns
    return names if len(match_names(expected, names)) == len(set(expected)) else []


def read_header(line: bytes, expected: Collection[str], options: ReadOptions) -> Batch | None:
    """Return a first line as a table with no rows, if it is the header of delimited text."""
    if options.header not in (None, 1) or b"\0" in line:
        return None
    try:
        cells, origin = read_cells(io.BytesIO(line), options, expected)
    except DataError:
        return None
    return (cells, origin) if origin.separator is not None and not cells.height else None


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield whole records. A short rest joins the block before it, since few rows may not show their formats."""
    block = read_records(stream, BATCH_BYTES)
    while len(following := read_records(stream, BATCH_BYTES)) >= BATCH_BYTES // 8:
        yield block
        block = following
    yield block + following
