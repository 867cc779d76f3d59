"""Text as hashed words, word pairs and runs of characters.

The hashes are part of the file format: a saved model's weights are indexed by them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from learnloop.arrays import Array, Floats, Ints

MOST_CHARACTERS = 10_000  # Of one cell. The rest is not read.
_GRAM = 4
_PIECE_ROWS = 512  # Their arrays stay in the cache.
MIX = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(32, 0x100000001B3, dtype=np.uint64))

# What each character is. Scripts written without spaces count every character as a word.
_GAP, _LETTER, _WORD = 0, 1, 2
_ROLES = np.full(0xA001, _LETTER, dtype=np.uint8)
_ROLES[:192] = [_LETTER * (chr(code).isalnum() or chr(code) == "'") for code in range(192)]
_ROLES[0x2600:0xA000] = _ROLES[[ord(mark) for mark in "!?$%"]] = _WORD
_ROLES[0x2000:0x2070] = _ROLES[[0x1680, 0x3000]] = _GAP  # Punctuation, and the other spaces.


@dataclass(frozen=True)
class Tokens:
    """A sparse matrix in CSR form whose rows have length 1, or are empty."""

    starts: Ints
    ids: Ints
    values: Floats
    width: int

    def matrix(self) -> Any:
        from scipy.sparse import csr_array

        index = np.int32 if len(self.ids) < 2**31 else np.int64
        parts = (self.values, self.ids.astype(index), self.starts.astype(index))
        return csr_array(parts, shape=(len(self.starts) - 1, self.width))


def tokenize(columns: Sequence[Sequence[str | None]], bits: int, *, characters: bool) -> Tokens:
    """Hash each row's distinct tokens, from all its text columns, into `2**bits` places.

    >>> tokens = tokenize([["Good, good fun", None]], 16, characters=False)
    >>> np.diff(tokens.starts).tolist()  # good, fun, good good, good fun
    [4, 0]
    """
    rows, sizes, ids = len(columns[0]), [np.zeros(1, np.int64)], [np.empty(0, np.int64)]
    key = np.min_scalar_type((_PIECE_ROWS << bits) - 1)  # Keys of 32 bits sort twice as fast.
    for first in range(0, rows, _PIECE_ROWS):
        keys = []
        for salt, cells in enumerate(columns):
            for row, hashed in _hashes(cells[first : first + _PIECE_ROWS], characters):
                place = (hashed + np.uint64(salt)) * MIX >> np.uint64(64 - bits)
                keys.append(row.astype(key) << bits | place.astype(key))
        ordered = np.sort(np.concatenate(keys))
        distinct = np.append(ordered[:1], ordered[1:].compress(ordered[1:] != ordered[:-1]))
        starts = distinct.searchsorted(np.arange(min(rows - first, _PIECE_ROWS), dtype=key) << bits)
        sizes.append(np.diff(starts, append=len(distinct)))
        ids.append((distinct & (1 << bits) - 1).astype(np.int64))
    counts = np.concatenate(sizes)
    values = (np.maximum(counts, 1) ** -0.5).astype(np.float32).repeat(counts)
    return Tokens(counts.cumsum(), np.concatenate(ids), values, 1 << bits)


def _hashes(cells: Sequence[str | None], characters: bool) -> Iterator[tuple[Array, Array]]:
    """Yield the row and the hash of each word, then of each pair of words, then of each run of characters."""
    texts = [f" {cell[:MOST_CHARACTERS].casefold()} " if cell else "" for cell in cells]
    if characters:
        texts = [text and f" {' '.join(text.split())} " for text in texts]
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    row = np.arange(len(texts), dtype=np.uint16).repeat(list(map(len, texts)))

    role = _ROLES.take(codes, mode="clip")
    inside = (role != _GAP).nonzero()[0]
    opens = (role[1:] == _WORD) | (role[:-1] != _LETTER)
    starts = opens.take(inside - 1).nonzero()[0]
    place = np.arange(len(inside)) - starts.repeat(np.diff(starts, append=len(inside)))
    words, word_row = np.add.reduceat(codes.take(inside) * _POWERS.take(place & 31), starts), row[inside[starts]]
    yield word_row, words
    paired = word_row[1:] == word_row[:-1]
    yield word_row[1:][paired], (words[:-1] * MIX + words[1:])[paired]

    if characters and (count := len(codes) - _GRAM + 1) > 0:
        grams = codes[:count].astype(np.uint64)
        for shift in range(1, _GRAM):
            grams = grams * MIX + codes[shift : shift + count]
        whole = row[:count] == row[_GRAM - 1 :]
        yield row[:count][whole], grams[whole]
