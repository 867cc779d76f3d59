"""A message's bytes as six texts. The standard library parses; no message, however broken, is an error."""

import re
from collections.abc import Iterator
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from typing import NamedTuple

from learnloop.mail.markup import read_html

MOST_BYTES = 1 << 20  # Of a message. The rest is not read.
MOST_BODY_CHARACTERS = 3000
_MOST_HEADER_CHARACTERS = 200
_MOST_CHARACTERS = 2000  # Of all the headers, of the relays, and of the markup.

# Only these are read. Any other may be a filter's verdict, or a mail program's note of where the message was filed,
# and a model that learned from those would fail on mail that lacks them. Dates would teach when the mail was gathered.
_READ = (
    *("reply-to", "return-path", "sender", "to", "cc", "content-type", "content-transfer-encoding"),
    *("x-mailer", "user-agent", "x-priority", "x-msmail-priority", "importance", "precedence", "organization"),
    "list-id",
)
_COUNTED = ("in-reply-to", "references", "list-unsubscribe", "mime-version")  # Only that they are there.
_SCANNERS = ("amavis", "with spamassassin", "mailscanner", "qmail-scanner", "simscan", "rspamd")  # They pose as relays.
_VERDICT = re.compile(r"(?i)(?:[\[{(]|\*{2,9}) ?(?:\w+ )?(?:spam|junk)\b[\d.:?/ ()=-]{0,16}(?:[\]})]|\*{2,9}):? *")
_ADDRESS = re.compile(r"[^\s<>\"(),;:@]+@[\w.-]+")
_HTML = re.compile(r"(?i)\s*<(?:!doctype html|html|body)")
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "ks_c_5601-1987": "cp949", "iso-8859-1": "cp1252", "us-ascii": "utf-8"}


class Mail(NamedTuple):
    date: str = ""
    message_id: str = ""
    sender: str = ""  # The mailing list, or else the author's address.
    author: str = ""
    subject: str = ""
    headers: str = ""  # Starting with the message's id.
    body: str = ""
    markup: str = ""  # Tags, links, and the types and names of parts.
    relays: str = ""


class _Verbatim(Compat32):
    """Gives headers as they were written, where the default wraps those that are not ASCII in an object."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value


_PARSER = BytesParser(policy=_Verbatim())


def parse(raw: bytes) -> Mail:
    r"""Read a message as its recipient would see it.

    >>> mail = parse(b"Subject: [SPAM] =?utf-8?q?Caf=C3=A9?=\nContent-Transfer-Encoding: base64\n\nSGVsbG8=")
    >>> mail.subject, mail.body
    ('Café', 'Hello')
    """
    raw = raw[:MOST_BYTES]
    try:
        return _read(_unwrapped(_PARSER.parsebytes(raw)))
    except (RecursionError, MessageError, ValueError, TypeError, LookupError):  # Such as parts nested 1,000 deep.
        return Mail(body=tidied(_decoded(raw, None)), markup="unreadable")


def tidied(text: str, most: int = MOST_BODY_CHARACTERS) -> str:
    """Return the start of a text, with single spaces, so that blank padding cannot push its words out of reach."""
    return " ".join(text.split(maxsplit=most // 2)[: most // 2])[:most]


def _unwrapped(message: Message) -> Message:
    """Return the original of a message that SpamAssassin has attached to its report."""
    for part in _children(message):
        if "x-spam-type=original" in part.get("content-type", "") and (inside := _children(part)):
            return inside[0]
    return message


def _read(message: Message) -> Mail:
    found: dict[str, str] = {}
    relays = []
    for name, value in message.raw_items():
        if (name := name.lower()) != "received":
            found.setdefault(name, value)
        elif not any(map(value.lower().__contains__, _SCANNERS)):
            relays.append(value.partition(";")[0][:_MOST_HEADER_CHARACTERS])  # The date follows the semicolon.
    message_id = _header(found.get("message-id", ""))
    headers = [message_id, *(name for name in _COUNTED if name in found)]
    headers += [f"{name}: {_header(found[name])}" for name in _READ if name in found]

    marks: list[str] = []
    body = " ".join(_texts(message, marks))
    author = _header(found.get("from", ""))
    address = _ADDRESS.findall(author)
    mailing_list = _header(found.get("list-id", "")).rpartition("<")[2].rstrip(">")
    return Mail(
        date=_header(found.get("date", "")),
        message_id=message_id,
        sender=(mailing_list or (address[-1] if address else author)).lower(),
        author=author,
        subject=_VERDICT.sub("", _header(found.get("subject", ""))).strip(),
        headers=" ".join(headers)[:_MOST_CHARACTERS],
        body=tidied(body),
        markup=" ".join(dict.fromkeys(marks))[:_MOST_CHARACTERS],
        relays=tidied(" ".join(relays).encode("ascii", "replace").decode(), _MOST_CHARACTERS),
    )


def _children(part: Message) -> list[Message]:
    return part.get_payload() if part.is_multipart() else []  # type: ignore[return-value]


def _texts(part: Message, marks: list[str]) -> Iterator[str]:
    kind = part.get_content_type()
    marks.append(_header(kind))
    if children := _children(part):
        texts = [" ".join(_texts(child, marks)) for child in children]
        # A reader sees only the last alternative. The others are a favourite place for innocent words.
        yield from [text for text in texts if text.strip()][-1:] if kind == "multipart/alternative" else texts
    elif kind.startswith(("text/", "multipart/")):  # The second has lost its boundary.
        if encoding := part.get("content-transfer-encoding"):  # The parser would not know "base64 ".
            part.replace_header("content-transfer-encoding", encoding.strip())
        text = _decoded(part.get_payload(decode=True) or b"", part.get_content_charset())  # type: ignore[arg-type]
        if kind == "text/html" or _HTML.match(text):
            text, tags = read_html(text)
            marks += tags
        yield text
    elif name := part.get_filename():
        marks.append(_header(name))


def _header(value: str) -> str:
    value = value[: 10 * _MOST_HEADER_CHARACTERS]
    if not value.isascii():
        value = _decoded(value.encode(errors="surrogateescape"), None)
    if "=?" in value:
        value = re.sub(r"(?:=\?[!->@-~]+\?[bqBQ]\?[ ->@-~]*\?=\s*)+(?<!\s)", _encoded_words, value)
    return " ".join(value.split())[:_MOST_HEADER_CHARACTERS]


def _encoded_words(match: re.Match[str]) -> str:
    try:
        return "".join(_decoded(piece, charset) for piece, charset in decode_header(match[0]))
    except MessageError:
        return match[0]


def _decoded(content: bytes, charset: str | None) -> str:
    """Decode as declared. With no charset or an unknown one, take UTF-8 if it fits, and otherwise Windows-1252."""
    declared = _WIDER.get(charset or "utf-8", charset or "utf-8")
    try:
        text = content.decode(declared, "strict" if declared == "utf-8" else "replace")
    except (LookupError, ValueError):
        text = content.decode(errors="replace")
        if 2 * text.count("\ufffd") > len(text) - len(text.encode("ascii", "ignore")):
            text = content.decode("cp1252", "replace")
    return text if text.isascii() else text.encode(errors="replace").decode()  # UTF-7 can give half a character.
