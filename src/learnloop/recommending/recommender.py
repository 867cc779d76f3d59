"""What `recommend` returns."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from learnloop.arguments import as_list, check_whole, is_list
from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.ids import Identifiers
from learnloop.data.memory import from_memory
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.estimate import Estimate
from learnloop.findings import Finding, warn
from learnloop.frozen import frozen
from learnloop.recommending.evaluation import TOP, RecommenderEvaluation
from learnloop.recommending.interactions import InteractionColumns
from learnloop.recommending.report import describe, recommender_page
from learnloop.recommending.scoring import ItemContent, ItemRanker, ItemWeights, Likes, best_of
from learnloop.recommending.sparse import SparseRows
from learnloop.result import RowResult
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.report.sections import Report

_NONE = np.empty(0, dtype=np.int64)
_CONTENT_SIMILARITY = 0.2  # Its share in how similar two items are. Shared users say more, where there are any.


@frozen
class Recommender(RowResult):
    """Lists of items for users. It holds every user's id and items, which it needs to leave out what they have seen."""

    users: Identifiers
    items: Identifiers
    titles: tuple[str | None, ...]
    histories: SparseRows
    ranker: ItemRanker
    neighbours: ItemWeights
    method: str
    description: str
    names: InteractionColumns
    content_columns: tuple[str, ...]
    evaluation: RecommenderEvaluation | None  # None if there were too few users to score.
    findings: tuple[Finding, ...]

    def recommend(
        self, user: Any = None, top: int = TOP, *, liked: Any = (), among: Any = None, new_items: bool = False
    ) -> pl.DataFrame:
        """Return the best items that someone has not seen: `item`, `score`, `reason`, `because` and `fallback`.

        Args:
            user: An id. For one that is unknown, or for none, the items are the most popular and `fallback` is true.
            top: How many items to give.
            liked: The items that a new user likes, or that a known one has liked since. The latest comes last.
            among: The only items that may be given, such as those in stock.
            new_items: Whether to give only the items that nobody has chosen yet.
        """
        if is_list(user):
            raise LearnloopError("Give one user. For several, call `recommend_all`; for a list of items, set `liked`.")
        code = -1 if user is None else int(self.users.codes([user])[0])
        liked, unknown = self._known(liked, "liked")
        barred, absent = self._barred(among, new_items=new_items)
        warn([*unknown, *absent])
        return self._frame(*self._list(code, liked, barred, check_whole(top, "top", least=1)))

    def recommend_all(
        self, users: Any = None, top: int = TOP, *, among: Any = None, new_items: bool = False
    ) -> pl.DataFrame:
        """Return the lists of some users, or of all, one after another: `user`, `rank` and `recommend`'s columns."""
        given = self.users.series if users is None else from_memory({"user": _several(users)})[0].to_series()
        barred, absent = self._barred(among, new_items=new_items)
        warn(absent)
        top = check_whole(top, "top", least=1)
        lists = [self._list(code, _NONE, barred, top) for code in self.users.codes(given.to_list())]
        lengths = [len(items) for items, _, _ in lists]
        whose = {
            "user": given.gather(np.arange(len(lists)).repeat(lengths)),
            "rank": np.concatenate([_NONE, *(np.arange(length) + 1 for length in lengths)]),
        }
        parts = zip((_NONE, np.empty(0), _NONE), *lists, strict=True)
        return pl.DataFrame(whose).hstack(self._frame(*map(np.concatenate, parts)))

    def similar(self, item: Any, top: int = TOP) -> pl.DataFrame:
        """Return the items most like this one, by their shared users and content: `item` and `similarity`."""
        if is_list(item) or (code := self.items.codes([item]))[0] < 0:
            raise DataError(f"There is no item {item!r}. Give one id, such as {listing(self.items.labels[:3])}.")
        likes = Likes(code, np.ones(1))
        scores = self.neighbours.scores([likes])[0]
        for content in (scorer for scorer, _ in self.ranker.scorers if isinstance(scorer, ItemContent)):
            share = _CONTENT_SIMILARITY if scores.any() else 1
            scores = (1 - share) * scores + share * content.scores([likes])[0]
        scores[code] = 0
        best = best_of(scores + 1e-9 * self.ranker.popularity * (scores > 0), check_whole(top, "top", least=1))
        best = best[scores[best] > 0]
        return pl.DataFrame(self._named(best) | {"similarity": scores[best]})

    @property
    def scores(self) -> dict[str, Estimate]:
        """`ndcg`, `recall` and `coverage`. Empty if there were too few users to score."""
        return self.evaluation.scores if self.evaluation else {}

    @property
    def beats_baseline(self) -> bool:
        """Whether it is clearly better than recommending the most popular items to everyone."""
        return self.evaluation is not None and self.evaluation.beats_baseline

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(self.names.user, "category", cased=True, verbatim=True),)

    def predictions(self, table: Table) -> pl.DataFrame:
        """Return for each row's user the best item as `prediction`, its `reason` and `fallback`, and the `top` ten."""
        users, rows = np.unique(self.users.codes(table.values[self.names.user].to_list()), return_inverse=True)
        lists = [self._list(user, _NONE, _NONE, TOP) for user in users]
        labels = self.items.labels
        frame = {
            "prediction": self._ids([items[0] if len(items) else -1 for items, _, _ in lists]),
            "reason": pl.Series(
                [next(iter(self._reasons(causes[:1])), None) for _, _, causes in lists], dtype=pl.String
            ),
            "fallback": pl.Series([bool((causes[:1] < 0).all()) for _, _, causes in lists], dtype=pl.Boolean),
            "top": pl.Series(
                [[labels[at] for at in each[0]] for each in lists], dtype=pl.List(self.items.series.dtype)
            ),
        }
        return pl.DataFrame(frame)[rows]

    def title(self, code: int) -> str:
        """Return what to call the item with this code."""
        return (self.titles and self.titles[code]) or str(self.items.labels[code])

    @cached_property
    def choosers(self) -> Ints:
        """How many users have chosen each item."""
        return np.bincount(self.histories.columns, minlength=len(self.items))

    def _list(self, user: int, liked: Ints, barred: Ints, top: int) -> tuple[Ints, Floats, Ints]:
        seen, weights = self.histories.row(user) if user >= 0 else (_NONE, np.empty(0))
        if len(liked):
            before = ~np.isin(seen, liked)
            seen, weights = np.append(seen[before], liked), np.append(weights[before], np.ones(len(liked)))
        ranking = self.ranker.rank(self.ranker.likes(seen, weights), np.append(seen, barred), top)
        return ranking.items, ranking.scores, ranking.causes()

    def _known(self, given: Any, role: str) -> tuple[Ints, list[Finding]]:
        codes = self.items.codes(given := _several(given))
        unknown = [label for label, code in zip(given, codes, strict=True) if code < 0]
        findings = [Finding("unknown_items", (), f"Left out of `{role}`, being unknown: {listing(unknown)}.")]
        return np.array(list(dict.fromkeys(codes[codes >= 0])), dtype=np.int64), findings if unknown else []

    def _barred(self, among: Any, *, new_items: bool) -> tuple[Ints, list[Finding]]:
        if among is None and not new_items:
            return _NONE, []
        if new_items and not self.content_columns:
            raise LearnloopError("New items are ranked by their own columns. Learn again with a table of `items`.")
        allowed, findings = (np.arange(len(self.items)), []) if among is None else self._known(among, "among")
        barred = np.ones(len(self.items), dtype=bool)
        barred[allowed] = new_items & (self.choosers[allowed] > 0)
        return barred.nonzero()[0], findings

    def _frame(self, items: Ints, scores: Floats, causes: Ints) -> pl.DataFrame:
        reasons = pl.Series(self._reasons(causes), dtype=pl.String)
        explained = {"reason": reasons, "because": self._ids(causes.tolist()), "fallback": causes < 0}
        return pl.DataFrame(self._named(items) | {"score": scores} | explained)

    def _named(self, items: Ints) -> dict[str, Any]:
        codes = items.tolist()
        titles = {"title": pl.Series([self.titles[at] for at in codes], dtype=pl.String)} if self.titles else {}
        return {"item": self._ids(codes), **titles}

    def _ids(self, codes: Sequence[int]) -> pl.Series:
        return pl.Series([self.items.labels[at] if at >= 0 else None for at in codes], dtype=self.items.series.dtype)

    def _reasons(self, causes: Ints) -> list[str]:
        return [f"because you liked {self.title(cause)}" if cause >= 0 else "popular" for cause in causes.tolist()]

    def page(self) -> "Report":
        return recommender_page(self)

    def summary(self) -> dict[str, Any]:
        return {
            "users": len(self.users),
            "items": len(self.items),
            "new_items": int((self.choosers == 0).sum()),
            "interactions": len(self.histories.values),
            "method": self.method,
            "description": self.description,
            "content_columns": self.content_columns,
            "scores": self.scores,
            "beats_baseline": self.beats_baseline,
            "evaluation": self.evaluation,
            "findings": self.findings,
        }

    def __str__(self) -> str:
        return describe(self)

    def __repr__(self) -> str:
        return f"<Recommender of {len(self.items):,} items for {len(self.users):,} users, by {self.method}>"


def _several(given: Any) -> list[Any]:
    if hasattr(given, "columns"):
        raise LearnloopError("Give a list of ids, or one column of the table.")
    return as_list(given)
