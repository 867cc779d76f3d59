"""Text as hashed words, word pairs and runs of characters.

The hashes are part of the file format: a saved model's weights are indexed by them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from learnloop.arrays import Array, Floats, Ints

MOST_CHARACTERS = 10_000  # Of one cell. The rest is not read.
_GRAM = 4
MIX = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(32, 0x100000001B3, dtype=np.uint64))

# What each character is. Scripts written without spaces count every character as a word.
_GAP, _LETTER, _WORD = 0, 1, 2
_ROLES = np.full(0xA001, _LETTER, dtype=np.uint8)
_ROLES[:192] = [_LETTER * (chr(code).isalnum() or chr(code) == "'") for code in range(192)]
_ROLES[0x2000:0x2070] = _GAP
_ROLES[0x2600:0xA000] = _ROLES[[ord(mark) for mark in "!?$%"]] = _WORD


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
    rows, found = len(columns[0]), []
    for first in range(0, max(rows, 1), 512):  # Pieces that stay in the cache.
        keys = []
        for salt, cells in enumerate(columns):
            row, hashed = _hashes(cells[first : first + 512], characters)
            place = ((hashed + np.uint64(salt)) * MIX >> np.uint64(64 - bits)).view(np.int64)
            keys.append((row + first) << bits | place)
        ordered = np.sort(np.concatenate(keys))
        found += [ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]]
    cells_set = np.concatenate(found)
    starts = np.searchsorted(cells_set, np.arange(rows + 1) << bits)
    counts = starts[1:] - starts[:-1]
    values = (np.maximum(counts, 1) ** -0.5).astype(np.float32).repeat(counts)
    return Tokens(starts, cells_set & (1 << bits) - 1, values, 1 << bits)


def _hashes(cells: Sequence[str | None], characters: bool) -> tuple[Ints, Array]:
    texts = [f" {' '.join(cell[:MOST_CHARACTERS].casefold().split())} " if cell else "" for cell in cells]
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), dtype=np.uint32).astype(np.uint64)
    row = np.arange(len(texts)).repeat([len(text) for text in texts])

    role = _ROLES.take(codes.view(np.int64), mode="clip")
    inside = role.nonzero()[0]
    opens = (role[inside] == _WORD) | (role[inside - 1] != _LETTER)
    starts = opens.nonzero()[0]
    place = np.arange(len(inside)) - starts[opens.cumsum() - 1]
    words = np.add.reduceat(codes[inside] * _POWERS[place & 31], starts)
    word_row = row[inside[starts]]
    paired = word_row[1:] == word_row[:-1]
    rows, hashes = [word_row, word_row[1:][paired]], [words, (words[:-1] * MIX + words[1:])[paired]]

    if characters and (count := len(codes) - _GRAM + 1) > 0:
        grams = codes[:count]
        for shift in range(1, _GRAM):
            grams = grams * MIX + codes[shift : shift + count]
        whole = row[:count] == row[_GRAM - 1 :]
        rows.append(row[:count][whole])
        hashes.append(grams[whole])
    return np.concatenate(rows), np.concatenate(hashes)
