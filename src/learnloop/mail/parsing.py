"""A message's bytes as six texts. No message, however broken, is an error."""

import re
from collections.abc import Iterator
from email.errors import MessageError
from typing import NamedTuple

from learnloop.mail.disguises import UNSEEN
from learnloop.mail.markup import read_html
from learnloop.mail.mime import Part, decoded, header, read_parts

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
_WANTED = {*_READ, "from", "subject", "date", "message-id"}
_VERDICT = re.compile(r"(?i)(?:[\[{(]|\*{2,9}) ?(?:\w+ )?(?:spam|junk)\b[\d.:?/ ()=-]{0,16}(?:[\]})]|\*{2,9}):? *")
_ADDRESS = re.compile(r"[^\s<>\"(),;:@]+@[\w.-]+")
_HTML = re.compile(r"(?i)\s*<(?:!doctype html|html|body)")
_CHARSET = re.compile(r"""(?i)charset\s*=\s*["']?([\w.:-]+)""")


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


def parse(raw: bytes) -> Mail:
    r"""Read a message as its recipient would see it.

    >>> mail = parse(b"Subject: [SPAM] =?utf-8?q?Caf=C3=A9?=\nContent-Transfer-Encoding: base64\n\nSGVsbG8=")
    >>> mail.subject, mail.body
    ('Café', 'Hello')
    """
    raw = raw[:MOST_BYTES]
    try:
        return _read(_unwrapped(read_parts(raw)))
    except (RecursionError, MessageError, ValueError, TypeError, LookupError):  # Such as parts nested 1,000 deep.
        return Mail(body=tidied(decoded(raw, None)), markup="unreadable")


def tidied(text: str, most: int = MOST_BODY_CHARACTERS) -> str:
    """Return the start of a text, with single spaces, so that unseen padding cannot push its words out of reach."""
    if not text.isascii():
        text = UNSEEN.sub("", text)
    return " ".join(text.split(maxsplit=most // 2)[: most // 2])[:most]


def _unwrapped(message: Part) -> Part:
    """Return the original of a message that SpamAssassin has attached to its report."""
    for part in message.children:
        if part.children and "x-spam-type=original" in header(part, "content-type"):
            return part.children[0]
    return message


def _read(message: Part) -> Mail:
    every = {name.lower(): values for name, values in reversed(list(message.headers.items()))}
    found = {name: " ".join(every[name][0].split())[:_MOST_HEADER_CHARACTERS] for name in _WANTED & every.keys()}
    author, message_id = found.get("from", ""), found.get("message-id", "")
    headers = [message_id, *(name for name in _COUNTED if name in every)]
    headers += [f"{name}: {found[name]}" for name in _READ if name in found]
    # A relay's date follows its semicolon.
    relays = [relay.partition(";")[0][:_MOST_HEADER_CHARACTERS] for relay in every.get("received", ())]
    mailing_list = found.get("list-id", "").rpartition("<")[2].rstrip(">")
    marks: list[str] = []
    body = " ".join(_texts(message, marks))
    return Mail(
        date=found.get("date", ""),
        message_id=message_id,
        sender=(mailing_list or (_ADDRESS.findall(author) or [author])[-1]).lower(),
        author=author,
        subject=_VERDICT.sub("", found.get("subject", "")).strip(),
        headers=" ".join(headers)[:_MOST_CHARACTERS],
        body=tidied(body),
        markup=" ".join(dict.fromkeys(marks))[:_MOST_CHARACTERS],
        relays=" ".join(relay for relay in relays if not _is_scanner(relay.lower()))[:_MOST_CHARACTERS],
    )


def _is_scanner(relay: str) -> bool:
    """Say whether a Received header is that of a filter, such as MailScanner or qmail-scanner."""
    return "amavis" in relay or "scanner" in relay or "with spamassassin" in relay or "rspamd" in relay


def _texts(part: Part, marks: list[str]) -> Iterator[str]:
    marks.append(kind := part.content_type)
    if children := part.children:
        texts = [" ".join(_texts(child, marks)) for child in children]
        # A reader sees only the last alternative. The others are a favourite place for innocent words.
        yield from [text for text in texts if text.strip()][-1:] if kind == "multipart/alternative" else texts
    elif kind.startswith(("text", "multipart/")) or "/" not in kind:  # A multipart here has lost its boundary.
        charset = _CHARSET.search(header(part, "content-type"))
        text = decoded(part.content or b"", charset[1].lower() if charset else None)
        if kind == "text/html" or _HTML.match(text):
            text, tags = read_html(text)
            marks += tags
        yield text
    elif part.filename:
        marks.append(part.filename)
