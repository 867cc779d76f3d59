"""Scoring every item for someone, from the items that they liked. Known users and new ones take the same path."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen
from learnloop.recommending.sparse import SparseRows

_MOST_LIKES = 200  # Of one user: the latest. They bound the time that a list takes.
_HALF_LIVES = 7  # After so many, a like has under a hundredth of its weight.
_TIE_BREAK = 1e-6
_GROUPS = 64


@dataclass(frozen=True)
class Likes:
    items: Ints
    weights: Floats


@frozen
class ItemWeights:
    """What liking one item adds to the score of each other: item neighbours, or EASE."""

    weights: SparseRows

    def scores(self, users: Sequence[Likes]) -> list[Floats]:
        return [self.weights.combine(likes.items, likes.weights) for likes in users]

    def shares(self, likes: Likes, targets: Ints) -> Floats:
        """Return each like's part in each target's score."""
        return likes.weights[:, None] * self.weights.block(likes.items, targets)


@frozen
class ItemFactors:
    """The items' side of ALS, from which a user's side is solved for.

    Hu, Koren and Volinsky (2008), Collaborative Filtering for Implicit Feedback Datasets, which also gives the shares.
    """

    factors: Floats
    penalty: float
    confidence: float

    @cached_property
    def _gram(self) -> Floats:
        return self.factors.T @ self.factors + self.penalty * np.eye(self.factors.shape[1])

    def scores(self, users: Sequence[Likes]) -> list[Floats]:
        tastes = [np.linalg.solve(system, pulls.sum(axis=0)) for system, pulls in map(self._equations, users)]
        return list(np.array(tastes, np.float32) @ self.factors.T)

    def shares(self, likes: Likes, targets: Ints) -> Floats:
        system, pulls = self._equations(likes)
        return pulls @ np.linalg.solve(system, self.factors[targets].T)

    def _equations(self, likes: Likes) -> tuple[Floats, Floats]:
        liked = self.factors[likes.items]
        weighted = likes.weights[:, None] * liked
        return self._gram + self.confidence * weighted.T @ liked, (1 + self.confidence) * weighted


@frozen
class ItemContent:
    """The cosine between items' own features, which needs no history."""

    features: SparseRows

    def scores(self, users: Sequence[Likes]) -> list[Floats]:
        tastes = (self.features.combine(likes.items, likes.weights) for likes in users)
        return [self.features.transposed.combine(taste.nonzero()[0], taste[taste != 0]) for taste in tastes]

    def shares(self, likes: Likes, targets: Ints) -> Floats:
        used = self.features.combine(targets, np.ones(len(targets))).nonzero()[0]
        liked, offered = (self.features.block(items, used) for items in (likes.items, targets))
        return likes.weights[:, None] * liked @ offered.T


Scorer = ItemWeights | ItemFactors | ItemContent


@dataclass(frozen=True)
class Ranking:
    """Items, best first, and the parts that their scores are made of."""

    items: Ints
    scores: Floats
    likes: Likes
    parts: list[tuple[Scorer, float]]

    def causes(self) -> Ints:
        """Return the like that did most for each item, or -1 where the score is nearly all popularity."""
        if not (self.parts and len(self.items)):
            return np.full(len(self.items), -1)
        shares = np.sum([scale * scorer.shares(self.likes, self.items) for scorer, scale in self.parts], axis=0)
        personal = shares.sum(axis=0) > np.abs(self.scores) / 5
        return np.where(personal, self.likes.items[shares.argmax(axis=0)], -1)


@frozen
class ItemRanker:
    """A blend of scorers, each scaled so that its best item has its weight. Popularity settles ties."""

    popularity: Floats  # From 0 to 1.
    scorers: tuple[tuple[Scorer, float], ...] = ()
    popularity_weight: float = 0.0
    half_life: float | None = None  # How many later likes halve the weight of one.

    def likes(self, items: Ints, weights: Floats) -> Likes:
        """Return what counts of a history that runs from oldest to latest."""
        most = min(_MOST_LIKES, int(_HALF_LIVES * (self.half_life or _MOST_LIKES)))
        liked = (weights > 0).nonzero()[0][-most:]
        fading = 0.5 ** (np.arange(len(liked))[::-1] / self.half_life) if self.half_life else 1.0
        return Likes(items[liked], (weights[liked] * fading).astype(np.float64))

    def rank(self, likes: Likes, barred: Ints, top: int) -> Ranking:
        """Return the best items, or fewer than `top` if no more are left once the `barred` are taken out."""
        return self.blend([scorer.scores([likes])[0] for scorer, _ in self.scorers], likes, barred, top)

    def blend(self, each: Sequence[Floats], likes: Likes, barred: Ints, top: int) -> Ranking:
        """Do `rank`, given each scorer's scores. Those of the `barred` are set to 0."""
        total = self.popularity * ((self.popularity_weight + _TIE_BREAK) if self.scorers and len(likes.items) else 1.0)
        parts = []
        for (scorer, weight), scores in zip(self.scorers, each, strict=True):
            scores[barred] = 0
            if (best := scores.max()) > 0:
                parts.append((scorer, weight / best))
                total += scores * (weight / best)
        total[barred] = -np.inf
        items = best_of(total, top)
        items = items[total[items] > -np.inf]
        return Ranking(items, total[items], likes, parts)


def best_of(scores: Floats, count: int) -> Ints:
    """Return the places of the highest scores, in order. Of equal ones, the earlier comes first.

    >>> best_of(np.array([1.0, 3, 2, 3]), 3).tolist()
    [1, 3, 2]
    """
    # The best of a few hundred groups give a floor, far more quickly than partitioning a whole catalogue would.
    groups = _GROUPS * count
    tops = scores[: len(scores) // groups * groups].reshape(-1, groups).max(axis=0) if len(scores) > groups else scores
    least = np.partition(tops, -count)[-count] if count < len(tops) else -np.inf
    places = (scores >= least).nonzero()[0]
    return places[np.argsort(-scores[places], kind="stable")[:count]]
