"""The content of a compressed file, up to the limit."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from typing import IO

from learnloop.data.content import Content
from learnloop.data.limits import check_unpacked
from learnloop.errors import DataError
from learnloop.wording import listing

_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}


def unpack(content: Content) -> Content:
    """Undo gzip, bzip2, xz, or a zip of one file. Anything else, a workbook included, is returned as it is."""
    magic = content[:8]
    try:
        if magic.startswith(b"\x1f\x8b"):
            stated = int.from_bytes(content[-4:], "little")
            # A file that was cut short ends in any four bytes. Deflate cannot pack more than 1,032 into one.
            check_unpacked(stated if 200 * len(content) < stated <= 1032 * len(content) else 0)
            return _drain(gzip.open(io.BytesIO(content)))  # type: ignore[arg-type]
        if re.match(rb"BZh[1-9]1AY", magic):
            return _drain(bz2.open(io.BytesIO(content)))
        if magic.startswith(b"\xfd7zXZ"):
            return _drain(lzma.open(io.BytesIO(content)))
        if magic.startswith(b"PK\x03\x04"):
            return _unzip(content[:])
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise DataError(f"It cannot be unpacked ({error}). Check that the whole file was copied.") from error
    return content


def _unzip(content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()))
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return content
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", name)]
        if len(names) != 1:
            raise DataError(f"It holds {len(names)} files: {listing(names)}. Unpack it, and name the one to read.")
        return _drain(archive.open(names[0]))


def _drain(stream: IO[bytes]) -> bytes:
    unpacked = io.BytesIO()
    with stream:
        while block := stream.read(1 << 22):
            unpacked.write(block)
            check_unpacked(unpacked.tell())
    return unpacked.getvalue()
