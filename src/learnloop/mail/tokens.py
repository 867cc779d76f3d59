"""A message's texts as hashed tokens. What this file does is part of the file format."""

import hashlib
import string
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from learnloop.data.table import Table
from learnloop.features.text import Tokens, tokenize
from learnloop.mail.disguises import undisguised


class Aspect(NamedTuple):
    """One way of looking at a message. Each has a fixed say, so a long body cannot drown the headers."""

    bits: int
    characters: bool  # Whether runs of characters are tokens, beside words and pairs of words.
    length: float


# What the message says, its headers and markup, the relays that it came through, and the look of its opening.
ASPECTS = (Aspect(19, False, 1.0), Aspect(17, False, 0.5), Aspect(17, False, 0.7), Aspect(16, True, 0.5))
PLACES = sum(1 << aspect.bits for aspect in ASPECTS)

_PIECE_CHARACTERS = 100_000  # The arrays for this many stay in the cache.
_OPENING = 300
_DIGITS = bytes.maketrans(string.digits.encode(), b"0" * 10)
_KINDS = bytes.maketrans(
    (string.ascii_letters + string.digits).encode() + bytes(range(128, 256)),
    b"l" * 26 + b"u" * 26 + b"0" * 10 + b"x" * 128,
)


def mail_tokens(table: Table) -> Iterator[list[Tokens]]:
    """Yield, for a few messages at a time, the tokens of each of `ASPECTS`, each in its own range of `PLACES`."""
    for piece in _pieces(_texts(table)):
        authors, subjects, bodies, headers, markups, relays = zip(*piece, strict=True)
        views = (
            [_zeroed(undisguised(f"{subject} {body}")) for subject, body in zip(subjects, bodies, strict=True)],
            map(" ".join, zip(authors, headers, markups, strict=True)),
            map(_zeroed, relays),
            looks(map(_opening, authors, headers, subjects, bodies)),
        )
        found, offset = [], 0
        for aspect, texts in zip(ASPECTS, views, strict=True):
            tokens = tokenize([list(map(str.strip, texts))], aspect.bits, characters=aspect.characters)
            found.append(replace(tokens, ids=tokens.ids + offset, width=PLACES))
            offset += tokens.width
        yield found


def _pieces(rows: Iterable[tuple[str, ...]]) -> Iterator[list[tuple[str, ...]]]:
    piece, size = [], 0
    for row in rows:
        piece.append(row)
        if (size := size + sum(map(len, row))) >= _PIECE_CHARACTERS:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece


def _opening(author: str, headers: str, subject: str, body: str) -> str:
    return f"{author} {headers.partition(' ')[0]} {subject} {body[:_OPENING]}"


def looks(texts: Iterable[str]) -> list[str]:
    """Return each one's pattern of upper and lower case, digits and punctuation, which carries over to unseen words.

    >>> looks(["WIN $5,000 Now!!!", "OK"])
    ['uu $0,00 ull!!', 'uu']
    """
    joined = b"\xff".join(text.encode().translate(_KINDS) for text in texts)  # No kind is that byte.
    kinds = np.frombuffer(b"  " + joined, dtype=np.uint8)
    kept = kinds[2:][(kinds[2:] != kinds[1:-1]) | (kinds[2:] != kinds[:-2])]  # Runs are cut to two.
    return kept.tobytes().decode("latin-1").split("\xff")


def _zeroed(text: str) -> str:
    """The form of a price or a telephone number says more than its value."""
    return text.encode().translate(_DIGITS).decode()


def fingerprints(table: Table) -> Iterator[str]:
    """Yield a name for each message that delivering and filing it do not change."""
    for author, subject, body, headers, *_ in _texts(table):
        lasting = "\n".join([author, subject, body, headers.partition(" ")[0]])
        yield hashlib.blake2b(lasting.encode(), digest_size=12).hexdigest()


def _texts(table: Table) -> Iterator[tuple[str, ...]]:
    names = ("from", "subject", "body", "headers", "markup", "relays")
    return zip(*([cell or "" for cell in table.values[name].to_list()] for name in names), strict=True)
