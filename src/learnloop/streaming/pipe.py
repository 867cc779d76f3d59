"""Rows from files or pipes, as they arrive."""

import io
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from learnloop.data.batches import read_batches, read_header
from learnloop.data.limits import MOST_CELL_BYTES
from learnloop.data.options import ReadOptions
from learnloop.data.reading import as_table
from learnloop.data.table import Table
from learnloop.errors import DataError

_MOST_BYTES = 4 << 20


def read_stream(paths: Sequence[Path], options: ReadOptions) -> Iterator[Table]:
    """Yield untyped tables from each source in turn. "-" is standard input."""
    for path in paths:
        if str(path) == "-":
            yield from read_pipe(sys.stdin.buffer, options)  # type: ignore[arg-type]
        elif path.is_fifo():
            with path.open("rb") as pipe:
                yield from read_pipe(pipe, options)
        else:
            yield from read_batches(path, (), options)


def read_pipe(pipe: io.BufferedIOBase, options: ReadOptions) -> Iterator[Table]:
    """Yield whatever whole rows have come, if they are JSON Lines or lie under a header. Else read it whole."""
    held = b""
    while b"\n" not in held and (arrived := pipe.read1(_MOST_BYTES)):  # More rows at first show their formats better.
        held += arrived
    header = held[: held.find(b"\n") + 1] or held
    if _object(header) is not None:
        header = b""
    elif separator := _separator(header, options):
        held, options = held[len(header) :], replace(options, separator=separator, header=1)
    else:
        yield as_table(io.BytesIO(held + pipe.read()), (), options)
        return
    rows, ended = 0, False
    while True:
        end = len(held) if ended else _end_of_rows(held, quoted=bool(header))
        try:
            for table in _tables(header, held[:end], options):
                rows += len(table)
                yield table
        except DataError as error:
            raise DataError(f"After row {rows:,} of the pipe: {error}") from error
        if ended:
            return
        arrived = pipe.read1(_MOST_BYTES)
        held, ended = held[end:] + arrived, not arrived


def _tables(header: bytes, block: bytes, options: ReadOptions) -> Iterator[Table]:
    """Yield a block as a table. If a row is bad, halve the block until all the rows before it have been yielded."""
    if not block.strip():
        return
    try:
        table = as_table(io.BytesIO(header + block) if header else _objects(block), (), options)
    except DataError:
        ends = (_end_of_rows(block[:end], quoted=bool(header)) for end in (len(block) // 2, len(block) - 1))
        if not (middle := next(filter(None, ends), 0)):
            raise
        yield from _tables(header, block[:middle], options)
        yield from _tables(header, block[middle:], options)
    else:
        yield table


def _objects(block: bytes) -> list[dict[str, object]]:
    """Each line is a row. The reader of whole files would take a lone object of lists for a table of columns."""
    rows = []
    for line in filter(bytes.strip, block.splitlines()):
        if (row := _object(line)) is None:
            raise DataError(f"The line {line[:60].decode(errors='replace')!r} is not a JSON object. Mend that line.")
        rows.append(row)
    return rows


def _object(line: bytes) -> dict[str, object] | None:
    try:
        return row if isinstance(row := json.loads(line), dict) else None
    except (ValueError, RecursionError):
        return None


def _separator(line: bytes, options: ReadOptions) -> str | None:
    """Return the mark between the names, if the line is a header."""
    if line.lower().startswith((b"sep=", b"[", b"{")) or not (header := read_header(line, (), options)):
        return None
    cells, origin = header
    return origin.separator if cells.width > 1 and not origin.findings else None


def _end_of_rows(text: bytes, quoted: bool) -> int:
    """Return where the last whole row ends. A quote that is open for longer than any cell was an inch mark."""
    last = end = text.rfind(b"\n") + 1
    quotes = text.count(b'"', 0, end) * quoted
    while quotes % 2:
        start = text.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - text.count(b'"', start, end), start
    return last if last - end > MOST_CELL_BYTES else end
