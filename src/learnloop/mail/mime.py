"""A message's bytes as a tree of decoded parts."""

import email
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from typing import Protocol

from fast_mail_parser import ParseError, parse_email_tree, walk

_ENCODED_WORDS = re.compile(r"(?:=\?[!->@-~]+\?[bqBQ]\?[ ->@-~]*\?=\s*)+(?<!\s)")
_LONGEST_HEADER = 2000
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "ks_c_5601-1987": "cp949", "iso-8859-1": "cp1252", "us-ascii": "utf-8"}


class Part(Protocol):
    @property
    def content_type(self) -> str: ...

    @property
    def headers(self) -> Mapping[str, Sequence[str]]: ...

    @property
    def filename(self) -> str: ...

    @property
    def content(self) -> bytes | None: ...

    @property
    def children(self) -> Sequence["Part"]: ...


def read_parts(raw: bytes) -> Part:
    """Parse a message. One that breaks the rules goes to the standard library, which is slow but forgives them.

    Mail programs forgive them too, so a filter that gave up would be blind to what the recipient sees.
    """
    if raw.startswith(b"From "):
        raw = raw.partition(b"\n")[2] or raw
    try:
        root = parse_email_tree(raw)
        if all(map(_is_whole, walk(root))):
            return root
    except ParseError:
        pass
    return _salvaged(email.message_from_bytes(raw))


def _is_whole(part: Part) -> bool:
    """Say whether a part was read: it may have lost its boundary, or have a space after "base64"."""
    encoding = header(part, "content-transfer-encoding")
    return (part.content is not None or bool(part.children)) and encoding == encoding.strip()


def header(part: Part, name: str) -> str:
    return next((values[0] for own, values in part.headers.items() if own.lower() == name), "")


@dataclass(frozen=True)
class _Salvaged:
    content_type: str
    headers: dict[str, list[str]]
    filename: str
    content: bytes | None
    children: list["_Salvaged"]


def _salvaged(message: Message) -> _Salvaged:
    headers: dict[str, list[str]] = {}
    for name, value in message.raw_items():
        headers.setdefault(name, []).append(_header_text(value))
    if encoding := message.get("content-transfer-encoding"):
        message.replace_header("content-transfer-encoding", str(encoding).strip())
    children = list(map(_salvaged, message.get_payload())) if message.is_multipart() else []  # type: ignore[arg-type]
    kind, filename = _header_text(message.get_content_type()), _header_text(message.get_filename(""))
    return _Salvaged(kind, headers, filename, message.get_payload(decode=True), children)  # type: ignore[arg-type]


def _header_text(value: str) -> str:
    return _ENCODED_WORDS.sub(_words, decoded(value[:_LONGEST_HEADER].encode(errors="surrogateescape"), None))


def _words(match: re.Match[str]) -> str:
    try:
        return "".join(decoded(piece, charset) for piece, charset in decode_header(match[0]))
    except MessageError:
        return match[0]


def decoded(content: bytes, charset: str | None) -> str:
    """Decode as declared. With no charset or an unknown one, take UTF-8 if it fits, and otherwise Windows-1252."""
    declared = _WIDER.get(charset or "utf-8", charset or "utf-8")
    try:
        text = content.decode(declared, "strict" if declared == "utf-8" else "replace")
    except (LookupError, ValueError):
        text = content.decode(errors="replace")
        if 2 * text.count("\ufffd") > len(text) - len(text.encode("ascii", "ignore")):
            text = content.decode("cp1252", "replace")
    return text if text.isascii() else text.encode(errors="replace").decode()  # UTF-7 can give half a character.
