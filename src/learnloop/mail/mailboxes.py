"""The bytes of each message in an mbox, a Maildir, a folder of messages or a single file."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path

from learnloop.data.unpacking import unpack
from learnloop.errors import DataError
from learnloop.findings import Finding

# `mailbox.mbox` starts a message at any line that begins "From ", and so cuts in two those whose writer did not quote
# such lines. A real envelope has a sender and a date, or from Thunderbird, nothing.
_ENVELOPE = re.compile(
    rb"From (?:-|(?:\S.{0,300}?)? (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\w{3} +\d\d?|\d\d? +\w{3} +\d{4}) +\d\d?:\d\d"
    rb"(?::\d\d)?(?: +(?:[A-Z]{2,5}|[+-]\d{4}|\d{4}|remote from \S+))*)?\s*"
)
_HEADER = re.compile(rb"[!-9;-~]+[ \t]*:")
_USUAL_HEADER = re.compile(rb"(?im)^(?:from|to|subject|date|received|return-path|message-id|mime-version):")
_QUOTED_FROM = re.compile(rb">+From ")
_PACKED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
_SNIFFED_BYTES = 1 << 16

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


def split(lines: Iterable[bytes], name: str) -> Iterator[Source]:
    r"""Yield each message of an mbox, without its envelope. Anything else is one message.

    >>> box = b"From a Thu Jan  1 00:00:00 1970\nTo: b\n\nFrom here on\n>From there\n\n"
    >>> list(split(io.BytesIO(2 * box), "box"))[1]
    ('box:2', b'To: b\n\nFrom here on\nFrom there\n')
    """
    rest = iter(lines)
    first = next((line for line in rest if line.strip()), b"")
    if not first.startswith(b"From "):
        yield name, first + b"".join(rest)
        return
    message: list[bytes] = []
    number = 1
    for line, following in pairwise(chain(rest, [b""])):
        if line.startswith((b"From ", b">")):
            if _opens_message(line, following):
                yield f"{name}:{number}", _joined(message)
                message, number = [], number + 1
                continue
            line = line[1:] if _QUOTED_FROM.match(line) else line
        message.append(line)
    yield f"{name}:{number}", _joined(message)


def _opens_message(line: bytes, following: bytes) -> bool:
    if not _ENVELOPE.fullmatch(line):
        return False
    dated = b":" in line
    return bool(_HEADER.match(following)) or (dated and not following.strip())


def _joined(lines: list[bytes]) -> bytes:
    return b"".join(lines[:-1] if lines and not lines[-1].strip() else lines)  # The last blank line is the mbox's.


def _file(path: Path) -> Iterator[Source]:
    with path.open("rb", buffering=_SNIFFED_BYTES) as file:
        lines = io.BufferedReader(io.BytesIO(unpack(file.read()))) if file.peek().startswith(_PACKED) else file
        start = lines.peek().lstrip()
        if path.suffix.lower() == ".eml":  # One message, even if it quotes an envelope.
            yield str(path), lines.read()
        elif _is_mail(start):
            yield from split(lines, str(path))
        elif start:
            raise DataError(
                "It is not an mbox or a message. Name one of those, a Maildir, a folder of messages, or a table "
                "of texts whose name ends as in .csv, .xlsx or .parquet."
            )


def _is_mail(start: bytes) -> bool:
    first, _, rest = start.partition(b"\n")
    if first.startswith(b"From "):
        return bool(_ENVELOPE.fullmatch(first) or _HEADER.match(rest))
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
