"""N-gram models with interpolated, modified Kneser-Ney smoothing.

Chen and Goodman (1998), An Empirical Study of Smoothing Techniques for Language Modeling.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.frozen import frozen
from learnloop.language.alphabet import EDGE


@frozen
class GramCounts:
    """The grams of one length. A gram is a history and the token after it, and both are numbered by their places here.

    A history's key is `symbols` times the number of the history one shorter, plus its farthest token. A gram's key is
    `symbols` times the number of its history, plus its last token. Keys are sorted.
    """

    symbols: int
    histories: Ints
    grams: Ints
    counts: Ints
    preceders: Ints  # How many distinct tokens were seen before each gram. A longer model backs off to these.

    @cached_property
    def by_counts(self) -> tuple[Floats, Floats]:
        return self._discounted(self.counts)

    @cached_property
    def by_preceders(self) -> tuple[Floats, Floats]:
        return self._discounted(self.preceders)

    def _discounted(self, counts: Ints) -> tuple[Floats, Floats]:
        """Return each gram's own probability, and the share that each history leaves to the shorter model."""
        owners, taken = self.grams // self.symbols, discounts(counts)[np.minimum(counts, 3)]
        totals = np.bincount(owners, counts)
        return (counts - taken) / totals[owners], np.bincount(owners, taken) / totals


def count_grams(tokens: Ints, symbols: int, longest: int) -> tuple[GramCounts, ...]:
    """Return the counts of 1-grams, 2-grams and so on. Before the start of a text, a history is filled with EDGE."""
    tables: list[GramCounts] = []
    histories, history, farthest = np.zeros(1, np.int64), np.zeros(len(tokens), np.int64), tokens
    grams, counts = np.unique(tokens.astype(np.int64), return_counts=True)
    starts = np.append(True, tokens[:-1] == EDGE)
    for _ in range(longest):
        farthest = np.where(starts, EDGE, np.roll(farthest, 1))
        longer_histories, history = np.unique(history * symbols + farthest, return_inverse=True)
        longer, longer_counts = np.unique(history * symbols + tokens, return_counts=True)
        endings = longer_histories[longer // symbols] // symbols * symbols + longer % symbols
        preceders = np.unique(endings, return_counts=True)[1]
        tables.append(GramCounts(symbols, histories, grams, counts.astype(np.int32), preceders.astype(np.int16)))
        histories, grams, counts = longer_histories, longer, longer_counts
    return tuple(tables)


def kneser_ney(tables: tuple[GramCounts, ...], before: Ints, tokens: Ints) -> Iterator[Floats]:
    """Yield each token's probability under the 1-gram model, then the 2-gram model, and so on.

    `before` has the tokens before each, nearest first, or one such row for them all.
    """
    history: Ints = np.zeros(len(before), np.int64)
    familiar = np.ones(len(before), bool)
    lower = np.full(len(tokens), 1 / tables[0].symbols)
    for length, table in enumerate(tables):
        if length:
            history, found = _find(table.histories, history * table.symbols + before[:, length - 1])
            familiar &= found
        gram, seen = _find(table.grams, history * table.symbols + tokens)
        top, lower = (
            np.where(familiar, seen * own[gram] + left[history] * lower, lower)
            for own, left in (table.by_counts, table.by_preceders)
        )
        yield top


def discounts(counts: Ints) -> Floats:
    """Return what is taken from counts of 0, 1, 2, and 3 or more, by how many grams have each count."""
    often = np.maximum(np.bincount(np.minimum(counts, 5), minlength=6)[1:5], 1)
    count = np.arange(1, 4)
    taken = count - (count + 1) * often[0] / (often[0] + 2 * often[1]) * often[1:] / often[:-1]
    return np.append(0, np.clip(taken, 0.1, count))  # With few grams, the estimate can fall below zero.


def _find(keys: Ints, wanted: Ints) -> tuple[Ints, Bools]:
    places = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return places, keys[places] == wanted
