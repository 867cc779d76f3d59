"""A message's texts as hashed tokens. What this file does is part of the file format."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from learnloop.data.table import Table
from learnloop.features.text import Tokens, tokenize
from learnloop.mail.disguises import undisguised

BITS = 19
_PIECE = 32  # Messages are long, and the arrays for this many stay in the cache.
_DIGITS = str.maketrans(
    "123456789", "000000000"
)  # The shape of a price or a telephone number says more than its value.


def mail_tokens(table: Table) -> Iterator[Tokens]:
    """Yield, for a few messages at a time, two rows each: what it says, and how it was sent.

    Each row has length 1, so that a long body cannot drown the headers, nor forged headers the body.
    """
    rows = zip(
        *(table.values[name].fill_null("").to_list() for name in ("subject", "body", "from", "headers", "markup")),
        strict=True,
    )
    while piece := list(islice(rows, _PIECE)):
        texts = []
        for subject, body, *sent in piece:
            texts += [undisguised(f"{subject} {body}").translate(_DIGITS), " ".join(sent).strip()]
        tokens = tokenize([texts], BITS, characters=True)
        # Joining each pair of rows, with the second in places of its own, gives a row for each message.
        second = (np.arange(len(texts)) % 2).repeat(np.diff(tokens.starts))
        yield Tokens(tokens.starts[::2], tokens.ids + (second << BITS), tokens.values, 2 << BITS)
