"""The order in which rows are put: flagging from each score upwards, and the areas under the curves of that.

Counts have the weight of the negative rows and then of the positive ones, in each of some bins of rising score.
"""

from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Array, Bools, Floats
from learnloop.evaluation.bootstrap import Bootstrap
from learnloop.logits import sigmoid

# A sample has few of the surest rows, and average precision turns on just those.
_LADDER = sigmoid(np.linspace(-20, 20, 20_001))
_ENOUGH_SAMPLED = 100


@dataclass(frozen=True)
class Bins:
    """Each bin starts at its edge. Areas come from the `fine` ones, and their resamples from the `coarse`."""

    fine: Floats
    coarse: Floats

    @classmethod
    def fit(cls, scores: Floats, positive: Bools, coarse: int, most: int = 1 << 20, sampled: bool = False) -> "Bins":
        """Give each of these scores a bin, which makes their areas exact, unless there are over `most` of them."""
        # Each outcome has an equal say in the edges, or a rare one would fall into a single bin.
        sides = [np.sort(scores[side]) for side in (positive, ~positive)]

        def edges(count: int) -> Floats:
            spread = (side if len(side) <= count else side[np.arange(count) * len(side) // count] for side in sides)
            return np.concatenate([[-np.inf], *spread])

        fine, rough = edges(most), edges(coarse // 2)
        if sampled:
            fine = np.append(fine, _LADDER)
        if sampled and len(sides[0]) < _ENOUGH_SAMPLED:  # So few positive rows do not show where the rest will fall.
            rough = np.append(rough, _LADDER[np.median(scores) < _LADDER][::100])
        return cls(np.unique(fine), np.unique(rough))

    def counts(self, scores: Floats, positive: Bools, weights: Floats) -> Floats:
        return tally(self.fine, scores, positive, weights)

    def resampled_counts(self, scores: Floats, positive: Bools, among: Bools, bootstrap: Bootstrap) -> Floats:
        size = len(self.coarse)
        cells = self.coarse.searchsorted(scores, side="right") - 1 + size * positive
        return bootstrap.histogram(cells, 2 * size, among).reshape(-1, 2, size)


def tally(edges: Floats, scores: Floats, positive: Bools, weights: Floats) -> Array:
    order = scores.argsort()  # Many edges are searched several times as fast in order.
    cells = edges.searchsorted(scores[order], side="right") - 1 + len(edges) * positive[order]
    return np.bincount(cells, weights[order], 2 * len(edges)).reshape(2, -1)


def alarms_and_hits(counts: Floats) -> tuple[Floats, Floats]:
    """Return the false alarms and the hits of flagging from each bin upwards, the highest bin first."""
    return counts[..., 0, ::-1].cumsum(axis=-1), counts[..., 1, ::-1].cumsum(axis=-1)


def ranking_scores(scores: Floats, positive: Bools, weights: Floats) -> dict[str, float]:
    """Return `auc` and `average_precision`, which are NaN unless both outcomes occur.

    >>> ranking_scores(np.array([0.1, 0.4, 0.35, 0.8]), np.array([False, False, True, True]), np.ones(4))["auc"]
    0.75
    """
    return {name: float(area) for name, area in _areas(tally(np.unique(scores), scores, positive, weights)).items()}


def resampled_ranking_scores(
    scores: Floats, positive: Bools, weights: Floats, among: Bools, bootstrap: Bootstrap, bins: int
) -> dict[str, Floats]:
    """Return the scores `among` some rows, then resamples whose spread is measured on `bins` bands of score."""
    own = Bins.fit(scores[among], positive[among], bins)
    return resampled_areas(
        own.counts(scores, positive, weights * among), own.resampled_counts(scores, positive, among, bootstrap)
    )


def resampled_areas(fine: Floats, coarse: Floats) -> dict[str, Floats]:
    rough = _areas(coarse)
    return {name: rough[name] - rough[name][0] + exact for name, exact in _areas(fine).items()}


def _areas(counts: Floats) -> dict[str, Floats]:
    negatives, positives = counts[..., 0, ::-1], counts[..., 1, ::-1]
    false_alarms, hits = alarms_and_hits(counts)
    pairs = hits[..., -1] * false_alarms[..., -1]
    defined = np.where(pairs > 0, pairs, np.nan)
    precision = hits / np.maximum(hits + false_alarms, 1e-300)
    return {
        "auc": (negatives * (hits - positives / 2)).sum(axis=-1) / defined,
        "average_precision": (positives * precision).sum(axis=-1) * false_alarms[..., -1] / defined,
    }
