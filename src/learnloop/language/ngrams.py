"""The baseline: n-gram models with interpolated, modified Kneser-Ney smoothing.

Chen and Goodman (1998), An Empirical Study of Smoothing Techniques for Language Modeling.
"""

from collections.abc import Iterator

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.language.alphabet import EDGE


def kneser_ney(taught: Ints, held_out: Ints, symbols: int) -> Iterator[Floats]:
    """Yield the probability of each held-out token under the 1-gram model, then the 2-gram model, and so on."""
    tokens, known = np.concatenate([taught, held_out]).astype(np.int64), len(taught)
    starts = np.roll(tokens, 1) == EDGE
    starts[[0, known]] = True
    lower = np.full(len(held_out), 1 / symbols)
    grams, histories = _number(np.zeros_like(tokens), tokens, symbols)
    while True:
        counts = np.bincount(grams[:known], minlength=len(histories))
        yield _interpolate(counts, histories, grams[known:], lower)

        # A token's history is the gram that ends just before it, and never reaches into an earlier text.
        longer, longer_histories = _number(np.where(starts, 0, np.roll(grams, 1) + 1), tokens, symbols)
        # Below the top order, a gram counts once for each distinct token that was seen before it.
        endings = np.full(len(longer_histories), -1)
        endings[longer[:known]] = grams[:known]
        lower = _interpolate(np.bincount(endings[endings >= 0], minlength=len(counts)), histories, grams[known:], lower)
        grams, histories = longer, longer_histories


def discounts(counts: Ints) -> Floats:
    """Return what is taken from counts of 0, 1, 2, and 3 or more, by how many grams have each count."""
    often = np.maximum(np.bincount(np.minimum(counts, 5), minlength=6)[1:5], 1)
    count = np.arange(1, 4)
    taken = count - (count + 1) * often[0] / (often[0] + 2 * often[1]) * often[1:] / often[:-1]
    return np.append(0, np.clip(taken, 0.1, count))  # With few grams, the estimate can fall below zero.


def _number(histories: Ints, tokens: Ints, symbols: int) -> tuple[Ints, Ints]:
    """Return the number of the gram that ends at each token, and the history of each distinct gram."""
    distinct, grams = np.unique(histories * symbols + tokens, return_inverse=True)
    return grams, distinct // symbols


def _interpolate(counts: Ints, histories: Ints, asked: Ints, lower: Floats) -> Floats:
    taken = discounts(counts)[np.minimum(counts, 3)]
    total, freed = (np.bincount(histories, amounts)[histories[asked]] for amounts in (counts, taken))
    return np.where(total > 0, (counts[asked] - taken[asked] + freed * lower) / np.maximum(total, 1), lower)
