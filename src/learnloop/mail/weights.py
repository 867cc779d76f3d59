"""The filter's linear model: scoring messages, and changing its mind about one."""

import hashlib
from collections.abc import Iterable
from dataclasses import field, replace
from itertools import pairwise

import numpy as np

from learnloop.arrays import Array, Floats
from learnloop.features.text import Tokens
from learnloop.frozen import frozen

_SURE = 7.0  # The log odds, about 1,000 to 1, to which a correction brings its message.
MOST_COUNTED = 255


@frozen
class TokenWeights:
    weights: Floats  # Of each hashed token, in log odds of spam.
    bias: float
    counts: Array  # How many messages had each token, up to `MOST_COUNTED`.
    corrections: dict[str, bool] = field(default_factory=dict)  # Whether it is spam, by a message's fingerprint.

    def log_odds(self, tokens: Tokens) -> Floats:
        totals = np.zeros(len(tokens.starts) - 1)
        filled = np.diff(tokens.starts) > 0
        terms = self.weights[tokens.ids] * tokens.values
        totals[filled] = np.add.reduceat(terms, tokens.starts[:-1][filled], dtype=np.float64)
        return totals + self.bias

    def corrected(self, pieces: Iterable[Tokens], spam: bool) -> "TokenWeights":
        """Return the weights after these messages, passing over any that were given this label before.

        Each message gets the least change that makes the filter sure of it (Crammer and others, 2006, Online
        passive-aggressive algorithms). A token moves less the more messages have had it, so that the change falls on
        what is peculiar to this one.
        """
        weights, counts, corrections = self.weights.copy(), self.counts.copy(), dict(self.corrections)
        sign = 1 if spam else -1
        for tokens in pieces:
            for start, end in pairwise(tokens.starts):
                ids, values = tokens.ids[start:end], tokens.values[start:end]
                # Tokens ignore what delivery and filing change, so two copies of a message have one fingerprint.
                fingerprint = hashlib.blake2b(ids.astype("<i4").tobytes(), digest_size=12).hexdigest()
                if corrections.get(fingerprint) == spam:
                    continue
                shortfall = _SURE - sign * (self.bias + weights[ids] @ values)
                if shortfall > 0 and len(ids):
                    direction = values / (1.0 + counts[ids])
                    weights[ids] += sign * shortfall * direction / (direction @ values)
                if fingerprint not in corrections:
                    counts[ids] += counts[ids] < MOST_COUNTED
                corrections[fingerprint] = spam
        return replace(self, weights=weights, counts=counts, corrections=corrections)
