"""Characters as tokens, and back."""

import math
import sys
from collections.abc import Sequence

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.errors import DataError
from learnloop.frozen import frozen

EDGE, RARE = 0, 1  # The start or end of a text, and any character without a token of its own.
MOST_CHARACTERS = 3_000
_BITS_TO_NAME_A_CHARACTER = math.log2(sys.maxunicode + 1)


@frozen
class Alphabet:
    code_points: Ints  # Sorted. Their tokens follow EDGE and RARE.

    def __len__(self) -> int:
        return len(self.code_points) + 2

    def encode(self, texts: Sequence[str]) -> Ints:
        """Return the tokens of the texts end to end, with an EDGE after each.

        >>> alphabet_of(["abba"]).encode(["ab", "c"]).tolist()
        [2, 3, 0, 1, 0]
        """
        points = _code_points(texts)
        places = self.code_points.searchsorted(points)
        tokens = np.where(self.code_points.take(places, mode="clip") == points, places + 2, RARE).astype(np.int32)
        return np.insert(tokens, np.cumsum([len(text) for text in texts], dtype=np.int64), EDGE)

    def decode(self, tokens: Sequence[int]) -> str:
        return "".join(chr(self.code_points[token - 2]) for token in tokens)


def alphabet_of(texts: Sequence[str]) -> Alphabet:
    """Return the commonest characters. Those seen once are left out, which teaches how often a new one turns up."""
    counts = np.bincount(_code_points(texts))
    commonest = np.argsort(-counts, kind="stable")[:MOST_CHARACTERS]
    if counts[commonest[0]] < 2:
        raise DataError("No character of the text occurs twice, so there is nothing to learn. Give more text.")
    return Alphabet(np.sort(commonest[counts[commonest] > 1]))


def in_bits(log_probabilities: Floats, tokens: Ints) -> Floats:
    """Return each token's surprise. A rare character also pays for saying which it is, or gibberish would be cheap."""
    return -log_probabilities.astype(np.float64) / math.log(2) + _BITS_TO_NAME_A_CHARACTER * (tokens == RARE)


def _code_points(texts: Sequence[str]) -> Ints:
    return np.frombuffer("".join(texts).encode("utf-32-le", errors="replace"), dtype="<u4")
