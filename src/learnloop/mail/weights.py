"""The filter's linear model: scoring messages, and changing its mind about one."""

from collections.abc import Iterator, Sequence
from dataclasses import field, replace

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.table import Table
from learnloop.features.text import Tokens
from learnloop.frozen import frozen
from learnloop.mail.tokens import ASPECTS, fingerprints, mail_tokens

_SURE = 7.0  # The log odds, about 1,000 to 1, to which a correction brings its message.


def weighed(aspects: Sequence[Tokens], counts: Ints, messages: int) -> Iterator[Tokens]:
    """Value each token by its inverse document frequency, and bring each row to its aspect's length."""
    for aspect, tokens in zip(ASPECTS, aspects, strict=True):
        rarity = 1 + np.log(np.float32(messages + 1) / (counts[tokens.ids].astype(np.float32) + 1))
        scales = aspect.length / np.sqrt(np.maximum(_row_sums(rarity**2, tokens.starts), 1))
        yield replace(tokens, values=rarity * scales.astype(np.float32).repeat(np.diff(tokens.starts)))


def _row_sums(terms: Floats, starts: Ints) -> Floats:
    totals, filled = np.zeros(len(starts) - 1), np.diff(starts) > 0
    totals[filled] = np.add.reduceat(terms, starts[:-1][filled], dtype=np.float64)
    return totals


@frozen
class TokenWeights:
    weights: Floats  # Of each hashed token, in log odds of spam.
    bias: float
    counts: Array  # How many of the `messages` that were learned from had each token.
    messages: int
    corrections: dict[str, bool] = field(default_factory=dict)  # Whether it is spam, by a message's fingerprint.

    def log_odds(self, table: Table) -> Floats:
        pieces = [
            sum(_row_sums(self.weights[tokens.ids] * tokens.values, tokens.starts) for tokens in aspects)
            for aspects in self._tokens(table)
        ]
        return self.bias + np.concatenate([np.empty(0), *pieces])

    def corrected(self, table: Table, spam: bool) -> "TokenWeights":
        """Return the weights after these messages, passing over any that were given this label before.

        Each message gets the least change that makes the filter sure of it (Crammer and others, 2006, Online
        passive-aggressive algorithms). A token moves less the more messages have had it, so that the change falls on
        what is peculiar to this one.
        """
        weights, corrections, sign = self.weights.copy(), dict(self.corrections), 1 if spam else -1
        for fingerprint, (ids, values) in zip(fingerprints(table), self._rows(table), strict=True):
            if corrections.get(fingerprint) == spam:
                continue
            corrections[fingerprint] = spam
            shortfall = _SURE - sign * (self.bias + weights[ids] @ values)
            if shortfall > 0 and len(ids):
                direction = values / (1.0 + self.counts[ids])
                weights[ids] += sign * shortfall * direction / (direction @ values)
        return replace(self, weights=weights, corrections=corrections)

    def _tokens(self, table: Table) -> Iterator[list[Tokens]]:
        return (list(weighed(aspects, self.counts, self.messages)) for aspects in mail_tokens(table))

    def _rows(self, table: Table) -> Iterator[tuple[Ints, Floats]]:
        for aspects in self._tokens(table):
            ids = zip(*(np.split(tokens.ids, tokens.starts[1:-1]) for tokens in aspects), strict=True)
            values = zip(*(np.split(tokens.values, tokens.starts[1:-1]) for tokens in aspects), strict=True)
            yield from zip(map(np.concatenate, ids), map(np.concatenate, values), strict=True)
