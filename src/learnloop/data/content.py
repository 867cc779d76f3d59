"""The bytes of a file. A large one is mapped, since copying it into memory takes half as long as parsing it."""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO, TypeAlias

from learnloop.data.limits import MOST_CELL_BYTES

FEWEST_MAPPED_BYTES = 1 << 22

_BLOCK_BYTES = 1 << 16


class Mapped(mmap.mmap):
    """A file's bytes, with the open file for a library that would map it for itself."""

    file: BinaryIO


# Both can be sliced, searched and matched. `content[:]` is the whole as bytes, which copies only a mapped file.
Content: TypeAlias = bytes | Mapped


@contextmanager
def open_content(path: Path) -> Iterator[Content]:
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size < FEWEST_MAPPED_BYTES:  # A pipe has no size, and cannot be mapped.
            yield file.read()
        else:
            # The map is left to close itself, since a traceback may still hold a view of it.
            content = Mapped(file.fileno(), 0, access=mmap.ACCESS_READ)
            content.file = file
            yield content


def blocks(content: Content) -> Iterator[bytes]:
    """Yield the content in pieces that stay in the processor's cache, which is quicker than one whole copy."""
    return (content[start : start + _BLOCK_BYTES] for start in range(0, len(content), _BLOCK_BYTES))


def read_records(stream: IO[bytes] | Mapped, size: int) -> bytes:
    """Read whole records of delimited text, to the first end of one after `size` bytes."""
    parts = [stream.read(size)]
    parts.append(stream.readline())
    quotes, extra = sum(part.count(b'"') for part in parts if b'"' in part), 0
    # An open quote means that the line ended inside a cell. If none closes it soon, it was an inch mark.
    while quotes % 2 and extra < MOST_CELL_BYTES and (line := stream.readline()):
        parts.append(line)
        quotes, extra = quotes + line.count(b'"'), extra + len(line)
    return b"".join(parts)
