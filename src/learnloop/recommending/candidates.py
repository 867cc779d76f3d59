"""The methods and settings that are tried, and fitting each no more than once."""

from dataclasses import dataclass
from typing import Literal

from learnloop.recommending.methods import WHOLE, Als, Ease, Neighbours, popularity
from learnloop.recommending.scoring import ItemContent, ItemFactors, ItemRanker, ItemWeights, Scorer
from learnloop.recommending.sparse import SparseRows

Method = Literal["popularity", "neighbours", "ease", "als", "content"]
Setting = Neighbours | Ease | Als | None

METHODS: dict[Method, str] = {
    "popularity": "popularity",
    "neighbours": "item neighbours",
    "ease": "EASE",
    "als": "ALS",
    "content": "content",
}
HALF_LIVES = (None, 20.0, 5.0)
POPULARITY_WEIGHTS = (0.0, 0.5)
CONTENT_WEIGHTS = (0.05, 0.3, 1.0)  # Never 0, since nothing else can rank the items that have no history.

_NEAR = 20  # Items chosen within so many of each other tend to have more in common.
_MANY_INTERACTIONS = 2_000_000


@dataclass(frozen=True)
class Candidate:
    method: Method
    setting: Setting = None
    half_life: float | None = None
    content: float = 0.0
    popularity: float = 0.0

    @staticmethod
    def alone(method: Method, setting: Setting = None, half_life: float | None = None) -> "Candidate":
        return Candidate(method, setting, half_life, float(method == "content"), float(method == "popularity"))

    def __str__(self) -> str:
        details = []
        if isinstance(self.setting, Ease | Als):
            details.append(f"penalty {self.setting.penalty:g}")
        if isinstance(self.setting, Neighbours | Ease) and self.setting.window != WHOLE:
            details.append(f"on runs of {self.setting.window} items")
        if self.half_life and (self.setting or self.content):
            details.append(f"a like's weight halves after {self.half_life:g} more")
        weights = {"popularity": self.popularity, "content": self.content}
        added = [f", plus {name} at weight {size:g}" for name, size in weights.items() if size and name != self.method]
        return METHODS[self.method] + f" ({'; '.join(details)})" * bool(details) + "".join(added)


def settings(method: Method, histories: SparseRows, *, timed: bool) -> list[Setting]:
    """Return the settings to try, which depend only on the data's size and on whether it has an order."""
    many = len(histories.values) > _MANY_INTERACTIONS
    near = timed and int(histories.lengths.max()) > 2 * _NEAR
    match method:
        case "neighbours":
            return [Neighbours(), *[Neighbours(_NEAR)] * near]
        case "ease":
            return [*[Ease(15.0)] * (not many), Ease(200.0), *[Ease(100.0, _NEAR)] * near]
        case "als":
            return [*[Als(32, 3.0)] * (not many), Als(64, 40.0)]
    return [None]


class Fits:
    """Rankers that have learned from the same histories."""

    def __init__(
        self, histories: SparseRows, features: SparseRows | None, seed: int, start: ItemFactors | None = None
    ) -> None:
        self.popularity = popularity(histories)
        self.content = None if features is None else ItemContent(features)
        self._histories, self._seed, self._start = histories, seed, start
        self._fitted: dict[Setting, ItemWeights | ItemFactors] = {}

    def ranker(self, candidate: Candidate) -> ItemRanker:
        scorers: list[tuple[Scorer, float]] = []
        if candidate.setting:
            scorers.append((self._fit(candidate.setting), 1.0))
        if self.content and candidate.content:
            scorers.append((self.content, candidate.content))
        return ItemRanker(self.popularity, tuple(scorers), candidate.popularity, candidate.half_life)

    def refitted(self, histories: SparseRows, chosen: Candidate) -> "Fits":
        """Return the fits to longer histories. If ALS was chosen, it goes on from where it is."""
        fitted = self._fitted.get(chosen.setting)
        start = fitted if isinstance(fitted, ItemFactors) else None
        return Fits(histories, self.content.features if self.content else None, self._seed, start)

    def neighbours(self) -> ItemWeights:
        fitted = self._fit(Neighbours())
        assert isinstance(fitted, ItemWeights)
        return fitted

    def _fit(self, setting: Neighbours | Ease | Als) -> ItemWeights | ItemFactors:
        if setting not in self._fitted:
            match setting:
                case Neighbours():
                    self._fitted[setting] = setting.fit(self._histories)
                case Ease():
                    self._fitted[setting] = setting.fit(self._histories, self.neighbours())
                case Als():
                    self._fitted[setting] = setting.fit(self._histories, self._seed, self._start)
        return self._fitted[setting]
