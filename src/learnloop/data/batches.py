"""Reading a file that is too large for memory, a batch of rows at a time."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import polars as pl

from learnloop.data.columns import Column
from learnloop.data.content import read_records
from learnloop.data.limits import MOST_CELL_BYTES
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.table import Table
from learnloop.errors import DataError

BATCH_BYTES = 32 << 20

_PACKING = 5  # About how many times smaller a table is when compressed.


def read_batches(data: Data, like: Sequence[Column], options: ReadOptions = GUESS) -> Iterator[Table]:
    """Yield the rows in order, typed like `like`: in batches, or else as one table.

    Batches come from a large Parquet file, or large delimited text, gzipped or not, whose first line is its header.
    """
    path = data[0] if isinstance(data, list) and len(data) == 1 else data
    batches = 0
    if isinstance(path, Path) and path.is_file() and path.stat().st_size * _PACKING > 2 * BATCH_BYTES:
        try:
            for table in _tables(path, like, options):
                batches += 1
                yield replace(table, origin=replace(table.origin, paths=(path,)))
        except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
            raise DataError(f"Cannot read {path}: {error}. Check that it is yours, and was copied whole.") from error
        except DataError as error:
            raise DataError(f"In batch {batches + 1:,} of {path}: {error}") from error
    if not batches:
        yield as_table(data, like, options)


def _tables(path: Path, like: Sequence[Column], options: ReadOptions) -> Iterator[Table]:
    with path.open("rb") as file:
        signature = file.read(5)
    if signature == b"PAR1\x15":
        scan = pl.scan_parquet(path, glob=False)
        rows = scan.select(pl.len()).collect().item()
        step = max(1, BATCH_BYTES // (8 * len(scan.collect_schema())))
        for start in range(0, rows, step):
            yield as_table(scan.slice(start, step).collect(), like, options)
        return
    with gzip.open(path) if signature.startswith(b"\x1f\x8b") else path.open("rb") as stream:
        header = stream.readline(MOST_CELL_BYTES)
        if _is_header(header, like, options):
            for block in _blocks(stream):  # type: ignore[arg-type]
                yield (table := as_table(io.BytesIO(header + block), like, options))
                options = replace(options, separator=table.origin.separator, header=1)


def _is_header(line: bytes, like: Sequence[Column], options: ReadOptions) -> bool:
    if options.header not in (None, 1) or b"\0" in line or not line.endswith(b"\n"):
        return False
    try:
        table = as_table(io.BytesIO(line), like, options)
    except DataError:
        return False
    return table.origin.separator is not None and not len(table)


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield whole records. A short rest joins the block before it, since few rows may not show their formats."""
    block = read_records(stream, BATCH_BYTES)
    while len(following := read_records(stream, BATCH_BYTES)) >= BATCH_BYTES:
        yield block
        block = following
    yield block + following
