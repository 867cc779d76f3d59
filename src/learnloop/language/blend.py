"""The network and an n-gram model as one. Counts remember rare words, and the network generalises from common ones."""

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.features.text import MIX
from learnloop.frozen import frozen
from learnloop.language.alphabet import EDGE
from learnloop.language.network import NextTokenNetwork, contexts, pieces_of
from learnloop.language.ngrams import GramCounts, kneser_ney

_SHARES = np.linspace(0.02, 0.98, 49)
_BATCH = 100_000


@frozen
class NextTokenBlend:
    """The network gives `network_share` of each probability, and the longest of the n-gram models the rest."""

    network: NextTokenNetwork
    ngrams: tuple[GramCounts, ...] = ()
    network_share: float = 1.0

    def log_probabilities(self, tokens: Ints) -> Floats:
        """Return that of each token, given those before it. Runs that recur, as in logs, are scored once."""
        places, run = _distinct_runs(tokens, max(self.network.context + 1, len(self.ngrams)))
        own = self.network.log_probabilities(tokens, places)
        if self.ngrams:
            own = blended(own, by_order(self.ngrams, tokens, places)[-1], self.network_share)
        return own[run]

    def following(self, tokens: Ints) -> Floats:
        """Return the log probability of each token that might come after these."""
        before = contexts(tokens, np.array([len(tokens)]), max(self.network.context, len(self.ngrams)))
        scores = self.network.scores(before[:, : self.network.context])[0].astype(float)
        own = scores - np.logaddexp.reduce(scores)
        if not self.ngrams:
            return own
        *_, counted = kneser_ney(self.ngrams, before, np.arange(len(own)))
        return blended(own, np.log(counted), self.network_share)


def _distinct_runs(tokens: Ints, length: int) -> tuple[Ints, Ints]:
    """Return where one of each different run of `length` tokens ends, and which of those ends at each token."""
    padded, keys = np.append(np.full(length - 1, EDGE), tokens).astype(np.uint64), np.zeros(len(tokens), np.uint64)
    for start in range(length):
        keys *= MIX  # Among ten million runs, the chance that any two share a key is one in 400,000.
        keys += padded[start : start + len(tokens)]
    distinct, run = np.unique(keys, return_inverse=True)
    places = np.empty(len(distinct), np.int64)
    places[run] = np.arange(len(tokens))
    return places, run


def by_order(ngrams: tuple[GramCounts, ...], tokens: Ints, places: Ints | None = None) -> Floats:
    """Return each token's log probability, with a row for each n-gram model."""
    pieces = pieces_of(tokens, places, _BATCH)
    return np.log(np.hstack([[*kneser_ney(ngrams, contexts(tokens, at, len(ngrams)), tokens[at])] for at in pieces]))


def best_blend(network: NextTokenNetwork, ngrams: tuple[GramCounts, ...], unseen: Ints) -> NextTokenBlend:
    """Choose the order and the share that give the most likelihood to tokens that neither part learned from."""
    own = network.log_probabilities(unseen)
    likelihoods = [[blended(own, row, share).sum() for share in _SHARES] for row in by_order(ngrams, unseen)]
    order, share = divmod(int(np.argmax(likelihoods)), len(_SHARES))
    return NextTokenBlend(network, ngrams[: order + 1], float(_SHARES[share]))


def blended(first: Floats, second: Floats, share: float) -> Floats:
    """Mix probabilities that are given, and returned, as logarithms.

    >>> np.exp(blended(np.log([0.2]), np.log([0.6]), 0.25)).round(2).tolist()
    [0.5]
    """
    return np.logaddexp(first + np.log(share), second + np.log1p(-share))
