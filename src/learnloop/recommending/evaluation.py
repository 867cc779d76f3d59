"""How good the lists were."""

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.estimate import Estimate
from learnloop.frozen import frozen

TOP = 10


@frozen
class HistoryBand:
    """The mean NDCG of the users who had at least `fewest` earlier items, and too few for the next band."""

    fewest: int
    users: int
    ndcg: float
    popularity: float


@frozen
class RecommenderEvaluation:
    """`ndcg`, `recall` and `coverage` of lists of ten from the whole catalogue. Intervals resample the users."""

    scores: dict[str, Estimate]
    methods: dict[str, dict[str, Estimate]]  # Each by itself, with no content added.
    gain: Estimate  # In NDCG over popularity, user by user.
    new_item_auc: Estimate | None  # Among the items with no history. Chance is 0.5.
    by_history: tuple[HistoryBand, ...]
    users: int
    held_out: int

    @property
    def baseline(self) -> dict[str, Estimate]:
        """The scores of recommending the most popular items to everyone."""
        return self.methods["popularity"]

    @property
    def beats_baseline(self) -> bool:
        return self.gain.low > 0


def ndcg(hits: Bools, wanted: Ints) -> Floats:
    """Return each list's discounted gain, as a share of the best possible with its number of `wanted` items.

    >>> ndcg(np.array([[True, False, False], [False, False, True]]), np.array([1, 1])).tolist()
    [1.0, 0.5]
    """
    discounts = 1 / np.log2(np.arange(hits.shape[1]) + 2)
    return hits @ discounts / discounts.cumsum()[np.minimum(wanted, hits.shape[1]) - 1]
