"""The bytes of each message in an mbox, a Maildir, a folder of messages or a single file."""

import io
import os
import re
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from learnloop.data.unpacking import unpack
from learnloop.errors import DataError
from learnloop.findings import Finding

# `mailbox.mbox` starts a message at any line that begins "From ", and so cuts in two those whose writer did not quote
# such lines. A real envelope has a sender and a date, or from Thunderbird, nothing.
_DATED = (
    rb"(?:\S.{0,300}?)? (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\w{3} +\d\d?|\d\d? +\w{3} +\d{4}) +\d\d?:\d\d(?::\d\d)?"
    rb"(?: +(?:[A-Z]{2,5}|[+-]\d{4}|\d{4}|remote from \S+))*+[ \t\r]*"
)
_HEADER = re.compile(rb"[!-9;-~]+[ \t]*:")
_ENVELOPES = re.compile(
    rb"\nFrom (?:%b(?=\n\r?$|\Z)|(?:%b|-?[ \r]*)(?=\n%b))" % (_DATED, _DATED, _HEADER.pattern), re.MULTILINE
)
_USUAL_HEADER = re.compile(rb"(?im)^(?:from|to|subject|date|received|return-path|message-id|mime-version):")
_PACKED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
_SNIFFED_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 20

Source = tuple[str, bytes]  # Where a message is, and its bytes.


def read_mailbox(path: str | os.PathLike[str], findings: list[Finding]) -> Iterator[Source]:
    """Yield the messages in order, adding to `findings` what was passed over. "-" is standard input."""
    if str(path) == "-":
        yield from split(sys.stdin.buffer, "-")
    elif (own := Path(os.path.expanduser(path))).is_dir():
        yield from _folder(own, findings)
    else:
        try:
            yield from _file(own)
        except OSError as error:
            raise DataError(f"Cannot read {str(path)[:300]}: {error.strerror}. Check the path.") from error
        except DataError as error:
            raise DataError(f"Cannot read {path}. {error}") from error


def split(stream: IO[bytes], name: str) -> Iterator[Source]:
    r"""Yield each message of an mbox, without its envelope. Anything else is one message.

    >>> box = b"From a Thu Jan  1 00:00:00 1970\nTo: b\n\nFrom here on\n>From there\n\n"
    >>> list(split(io.BytesIO(2 * box), "box"))[1]
    ('box:2', b'To: b\n\nFrom here on\nFrom there\n')
    """
    first = next((line for line in stream if line.strip()), b"")
    if not first.startswith(b"From "):
        yield name, first + stream.read()
        return
    pieces: list[bytes] = []
    number = 1
    while block := stream.read(_BLOCK_BYTES):
        ending = [stream.readline(), stream.readline()]
        while ending[-1].startswith(b"From "):  # An envelope is known by the line after it.
            ending.append(stream.readline())
        block = b"".join([block, *ending])
        start = 0
        for envelope in _ENVELOPES.finditer(b"\n" + block):
            yield f"{name}:{number}", _unquoted([*pieces, block[start : envelope.start()]])
            pieces, number, start = [], number + 1, envelope.end()
        pieces.append(block[start:])
    yield f"{name}:{number}", _unquoted(pieces)


def _unquoted(pieces: list[bytes]) -> bytes:
    message = b"".join(pieces)
    if b">From " in message:
        message = re.sub(rb"(?m)^>(>*From )", rb"\1", message)
    # The last blank line is the mbox's own.
    return message[: -2 if message.endswith(b"\n\r\n") else -1 if message.endswith(b"\n\n") else None]


def _file(path: Path) -> Iterator[Source]:
    with io.BufferedReader(io.FileIO(path), _SNIFFED_BYTES) as file:
        packed = file.peek().startswith(_PACKED)
        stream = io.BufferedReader(io.BytesIO(unpack(file.read())), _SNIFFED_BYTES) if packed else file
        start = stream.peek().lstrip()
        if path.suffix.lower() == ".eml":  # One message, even if it quotes an envelope.
            yield str(path), stream.read()
        elif _is_mail(start):
            yield from split(stream, str(path))
        elif start:
            raise DataError(
                "It is not an mbox or a message. Name one of those, a Maildir, a folder of messages, or a table "
                "of texts whose name ends as in .csv, .xlsx or .parquet."
            )


def _is_mail(start: bytes) -> bool:
    first, _, rest = start.partition(b"\n")
    if first.startswith(b"From "):
        return bool(_ENVELOPES.match(b"\n" + start) or _HEADER.match(rest))
    return bool(_HEADER.match(first) and _USUAL_HEADER.search(start))


def _folder(folder: Path, findings: list[Finding]) -> Iterator[Source]:
    """Hidden folders are left out: in a Maildir they are other mailboxes, such as .Junk. So is a Maildir's tmp."""
    delivered = [folder / name for name in ("cur", "new") if (folder / name).is_dir()]
    passed: list[Path] = []
    for path in chain.from_iterable(_files(own, passed) for own in delivered or [folder]):
        try:
            yield from [(str(path), path.read_bytes())] if delivered else _file(path)
        except (OSError, DataError):  # A mail program may move a message at any moment.
            passed.append(path)
    if passed:
        message = f"Passed over {len(passed):,} in {folder} that could not be read as mail, such as {passed[0]}."
        findings.append(Finding("not_mail", (), message))


def _files(folder: Path, passed: list[Path]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=lambda error: passed.append(Path(error.filename))):
        unfinished = "tmp" if "cur" in folders else None
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != unfinished)
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(Path.is_file, paths)
