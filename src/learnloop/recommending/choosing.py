"""Choosing a method, and scoring that choice, on each user's latest items.

The users are dealt into folds. Each fold is scored with the method and settings that the other folds choose, so no
user's held-out items have a say in what is measured on them. What is shipped is the choice of all the users.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.data.runs import places
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import Bootstrap, estimate, mean_estimate
from learnloop.evaluation.ranking import ranking_scores
from learnloop.recommending.candidates import (
    CONTENT_WEIGHTS,
    HALF_LIVES,
    POPULARITY_WEIGHTS,
    Candidate,
    Fits,
    Method,
    settings,
)
from learnloop.recommending.evaluation import TOP, HistoryBand, RecommenderEvaluation, ndcg
from learnloop.recommending.methods import Neighbours
from learnloop.recommending.sparse import SparseRows

FEWEST_USERS = 5

_FOLDS = 5
_MOST_USERS = 2000
_MOST_SCORES = 100_000_000  # Users times items, for each candidate. It leaves no fewer than 500 users.
_MOST_NEW_ITEM_USERS = 300
_USERS_AT_ONCE = 16
_BANDS = (1, 5, 20, 100)


@dataclass(frozen=True)
class HeldOutItems:
    """`earlier` and `later` part every history. `users` are those who are scored."""

    earlier: SparseRows
    later: SparseRows
    users: Ints


def hold_out(histories: SparseRows, rng: np.random.Generator) -> HeldOutItems:
    """Hold out the latest fifth of each history, and at least one item of any that has two."""
    lengths = histories.lengths
    kept = lengths - np.where(lengths > 1, np.maximum(lengths // 5, 1), 0)
    early = places(histories.rows) < kept.repeat(lengths)
    later = histories.where(~early & (histories.values > 0))
    most = np.clip(_MOST_SCORES // histories.width, _MOST_USERS // 4, _MOST_USERS)
    return HeldOutItems(histories.where(early), later, rng.permutation(later.lengths.nonzero()[0])[:most])


class Trial:
    """Candidates that learn from the earlier items, and are judged on the later ones."""

    def __init__(self, split: HeldOutItems, fits: Fits, methods: Sequence[Method], *, timed: bool) -> None:
        self._split, self._fits, self._methods, self._timed = split, fits, methods, timed
        self._made: dict[Candidate, Ints] = {}
        self._wanted = split.later.lengths[split.users]
        self._keys = split.later.rows.astype(np.int64) * split.later.width + split.later.columns
        self._keys.sort()

    def choose(self, voters: Bools) -> Candidate:
        """Settle one matter at a time: the method, how fast likes fade, and the weights of popularity and content."""
        popular = replace(Candidate.alone("popularity"), content=CONTENT_WEIGHTS[0] if self._fits.content else 0.0)
        if not (personal := [method for method in self._methods if method != "popularity"]):
            return popular
        chosen = self._best((self._best_of(method, voters) for method in personal), voters)
        if self._timed:
            chosen = self._best((replace(chosen, half_life=each) for each in HALF_LIVES), voters)
        if "popularity" in self._methods:
            chosen = self._best((replace(chosen, popularity=weight) for weight in POPULARITY_WEIGHTS), voters)
        if self._fits.content and chosen.method != "content":
            chosen = self._best((replace(chosen, content=weight) for weight in CONTENT_WEIGHTS), voters)
        if "popularity" not in self._methods:
            return chosen
        # One list for everyone must win by more than its standard error, or among few users it often would by luck.
        lead = (self._ndcg(self._lists(popular)) - self._ndcg(self._lists(chosen)))[voters]
        return popular if lead.mean() > lead.std() / np.sqrt(len(lead)) else chosen

    def evaluate(self) -> RecommenderEvaluation:
        size = len(self._split.users)
        bootstrap = Bootstrap(np.arange(size), np.ones(size))
        chosen = self._out_of_fold(self.choose)
        methods: list[Method] = ["popularity", *(method for method in self._methods if method != "popularity")]
        tried = {method: self._out_of_fold(partial(self._best_of, method)) for method in methods}
        own, popular = self._ndcg(chosen), self._ndcg(tried["popularity"])
        band = np.searchsorted(_BANDS, self._split.earlier.lengths[self._split.users], side="right") - 1
        return RecommenderEvaluation(
            scores=self._scores(chosen, bootstrap),
            methods={method: self._scores(lists, bootstrap) for method, lists in tried.items()},
            gain=estimate(bootstrap.mean(own - popular), bootstrap.stretch),
            new_item_auc=self._new_item_auc(),
            by_history=tuple(
                HistoryBand(_BANDS[at], int(rows.sum()), float(own[rows].mean()), float(popular[rows].mean()))
                for at in range(len(_BANDS))
                if (rows := band == at).any()
            ),
            users=size,
            held_out=int(self._wanted.sum()),
        )

    def _best_of(self, method: Method, voters: Bools) -> Candidate:
        if method == "popularity":
            return Candidate.alone(method)
        # The cheapest method finds how fast likes fade, so that the others need not each be tried at every rate.
        rates = [Candidate("neighbours", Neighbours(), each) for each in (HALF_LIVES if self._timed else [None])]
        half_life = self._best(rates, voters).half_life
        tried = settings(method, self._split.earlier, timed=self._timed)
        return self._best((Candidate.alone(method, setting, half_life) for setting in tried), voters)

    def _best(self, candidates: Iterable[Candidate], voters: Bools) -> Candidate:
        if len(candidates := list(candidates)) == 1:
            return candidates[0]
        self._recommend(candidates)
        return max(candidates, key=lambda candidate: self._ndcg(self._lists(candidate))[voters].sum())

    def _out_of_fold(self, choose: Callable[[Bools], Candidate]) -> Ints:
        folds = np.arange(len(self._split.users)) % _FOLDS
        lists = np.empty((len(folds), TOP), dtype=np.int64)
        for fold in range(_FOLDS):
            lists[folds == fold] = self._lists(choose(folds != fold))[folds == fold]
        return lists

    def _lists(self, candidate: Candidate) -> Ints:
        self._recommend([candidate])
        return self._made[candidate]

    def _recommend(self, candidates: Sequence[Candidate]) -> None:
        """Make each user's list, padded with -1. Candidates that differ only in their blend share their scores."""
        rankers = {each: self._fits.ranker(each) for each in candidates if each not in self._made}
        users = self._split.users
        self._made |= {each: np.full((len(users), TOP), -1) for each in rankers}
        for first in range(0, len(users) if rankers else 0, _USERS_AT_ONCE):
            histories = [self._split.earlier.row(user) for user in users[first : first + _USERS_AT_ONCE]]
            scored: dict[tuple[int, float | None], list[Floats]] = {}
            for candidate, ranker in rankers.items():
                likes, parts = [ranker.likes(*history) for history in histories], []
                for scorer, _ in ranker.scorers:
                    if (key := (id(scorer), ranker.half_life)) not in scored:
                        scored[key] = scorer.scores(likes)
                    parts.append(scored[key])
                for row, (own, (seen, _), *each) in enumerate(zip(likes, histories, *parts, strict=True), first):
                    items = ranker.blend(each, own, seen, TOP).items
                    self._made[candidate][row, : len(items)] = items

    def _hits(self, lists: Ints) -> Bools:
        keys = self._split.users[:, None] * self._split.later.width + lists
        return (self._keys.take(self._keys.searchsorted(keys), mode="clip") == keys) & (lists >= 0)

    def _ndcg(self, lists: Ints) -> Floats:
        return ndcg(self._hits(lists), self._wanted)

    def _scores(self, lists: Ints, bootstrap: Bootstrap) -> dict[str, Estimate]:
        resampled = {
            "ndcg": bootstrap.mean(self._ndcg(lists)),
            "recall": bootstrap.mean(self._hits(lists).sum(axis=1) / self._wanted),
            "coverage": _distinct(lists) / self._split.later.width,
        }
        return {name: estimate(values, bootstrap.stretch, (0, 1)) for name, values in resampled.items()}

    def _new_item_auc(self) -> Estimate | None:
        """Measure how content ranks, among the items that nobody had chosen, those that a user then liked."""
        if not (content := self._fits.content):
            return None
        ranker = self._fits.ranker(Candidate("content"))
        new = np.bincount(self._split.earlier.columns, minlength=self._split.earlier.width) == 0
        areas: list[float] = []
        for user in self._split.users:
            if len(areas) < _MOST_NEW_ITEM_USERS and 0 < new[later := self._split.later.row(user)[0]].sum() < new.sum():
                scores = content.scores([ranker.likes(*self._split.earlier.row(user))])[0][new]
                areas.append(ranking_scores(scores, np.isin(new.nonzero()[0], later), np.ones(len(scores)))["auc"])
        if len(areas) < FEWEST_USERS:
            return None
        return mean_estimate(np.array(areas), (0, 1))


def _distinct(lists: Ints) -> Floats:
    """Return how many items the lists hold, and then that for 200 resamples of the users.

    A resample repeats users and so holds fewer items. Only its spread is used, about the actual count.
    """
    items, codes = np.unique(lists, return_inverse=True)
    codes, rng = codes.reshape(lists.shape), np.random.default_rng(0)
    counts = np.array([np.count_nonzero(np.bincount(rng.choice(codes, len(codes)).ravel())) for _ in range(200)])
    return np.count_nonzero(items >= 0) + np.append(0, counts - counts.mean())
