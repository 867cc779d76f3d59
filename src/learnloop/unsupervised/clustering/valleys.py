"""The evidence for a valley between two sets of rows: a stretch in which rows are scarcer than on either side."""

import numpy as np

from learnloop.arrays import Bools, Floats, Ints

FEWEST_ROWS = 5  # Of a piece that can be a group.

_SHALLOWEST = 0.7  # A valley's density, as a share of the lower peak's.
_SHRINKAGE, _CLOSE_SHRINKAGE = 0.2, 0.04
_SETTLING_ROUNDS = 10
_LEAST_SEPARATION = 4.2  # In standard deviations. The halves of a plateau lie 3.5 apart, and those of a hill less.
_PULL = 2
_TUBE_SHARE = 1 / 3  # Of a set's rows. A wider tube would take in parts of other groups.
_TUBE_REACH = 1.2  # From its middle, as a share of the distance between the centres.
_STARTS, _ENDS = np.array([(start, end) for start in range(1, 12) for end in range(start + 1, 12)]).T / 12


def valley_between(first: Floats, second: Floats) -> float:
    return valley(*_projected(first, second, _SHRINKAGE))


def valley_along(first: Floats, second: Floats, points: Floats) -> float:
    """Return the evidence among all `points` that lie in a tube through the centres of two sets of them.

    In many directions, other pieces take much of the ground between any two, which with many rows passes for a valley.
    """
    start, line = first.mean(axis=0), second.mean(axis=0) - first.mean(axis=0)

    def placed(rows: Floats) -> tuple[Floats, Floats]:
        along = (rows - start) @ line / (line @ line)
        return along, ((rows - start) ** 2).sum(axis=1) - along**2 * (line @ line)

    along, aside = placed(points)
    width = max(np.quantile(placed(own)[1], _TUBE_SHARE) for own in (first, second))
    along = along[(aside <= width + 1e-9) & (np.abs(along - 0.5) < _TUBE_REACH)]
    lower, upper = along[along < 0.5], along[along >= 0.5]
    return valley(lower, upper) if len(lower) and len(upper) else 0.0


def settled_valley(points: Floats, upper: Bools) -> tuple[Bools, float]:
    """Move a cut again and again to where discriminant analysis of its sides puts it. Return it and its valley."""
    for _ in range(_SETTLING_ROUNDS):
        heights = points @ _discriminant(points[~upper], points[upper], _CLOSE_SHRINKAGE)[0]
        low, high = heights[~upper].mean(), heights[upper].mean()
        variance = np.var(heights - np.where(upper, high, low))
        upper = (heights - (low + high) / 2) * (high - low) > variance * np.log((~upper).sum() / upper.sum())
        if min(upper.sum(), (~upper).sum()) < FEWEST_ROWS:
            return upper, 0.0
    below, above = _projected(points[~upper], points[upper], _CLOSE_SHRINKAGE)
    apart = above.mean() - below.mean() > _LEAST_SEPARATION * np.sqrt((below.var() + above.var()) / 2)
    return upper, valley(below, above) if apart else 0.0


def _projected(first: Floats, second: Floats, shrinkage: float) -> tuple[Floats, Floats]:
    direction, leverage = _discriminant(first, second, shrinkage)
    # Each row draws its piece's centre, and the cut, its own way, which opens a gap even in noise. Take that pull back.
    pull = _PULL * leverage
    return first @ direction + pull[: len(first)] / len(first), second @ direction - pull[len(first) :] / len(second)


def _discriminant(first: Floats, second: Floats, shrinkage: float) -> tuple[Floats, Floats]:
    """Return Fisher's direction, shrunk towards the line between the centres, and each row's leverage on it."""
    within = np.vstack([first - first.mean(axis=0), second - second.mean(axis=0)])
    scatter, width = within.T @ within, within.shape[1]
    ridge = shrinkage * (1 + 50 * width / len(within)) * np.trace(scatter) / width + 1e-12
    inverse = np.linalg.inv(scatter + ridge * np.eye(width))
    return inverse @ (second.mean(axis=0) - first.mean(axis=0)), np.einsum("ij,ij->i", within @ inverse, within)


def valley(lower: Floats, upper: Floats) -> float:
    """Return the evidence, in standard deviations, that some stretch between two sets of values is sparser than both.

    >>> hill = np.random.default_rng(0).normal(size=400)
    >>> valley(hill[hill < 0], hill[hill > 0]), valley(hill[:200], hill[200:] + 6) > 10
    (0.0, True)
    """
    values, middles = np.sort(np.concatenate([lower, upper])), (np.median(lower), np.median(upper))
    if (span := middles[1] - middles[0]) <= 0:
        return 0.0
    starts, ends = middles[0] + span * _STARTS, middles[0] + span * _ENDS
    sparse, evidence = values.searchsorted(ends) - values.searchsorted(starts), []
    for side, middle in zip((lower, upper), middles, strict=True):
        reach = np.maximum(np.median(np.abs(side - middle)), span / 50) * np.array([[1.2], [1.8], [2.5]])
        dense = values.searchsorted(middle + reach) - values.searchsorted(middle - reach)
        apart = (starts >= middle + reach) | (ends <= middle - reach)
        deep = sparse / (ends - starts) < _SHALLOWEST * dense / (2 * reach)
        # The likelihood ratio of two Poisson rates against one.
        rate = np.maximum(sparse + dense, 1) / (ends - starts + 2 * reach)
        ratio = _surprise(sparse, rate * (ends - starts)) + _surprise(dense, rate * 2 * reach)
        evidence.append(np.where(apart & deep, ratio, 0).max(axis=0))
    return float(np.sqrt(2 * np.minimum(*evidence).max()))


def _surprise(counts: Ints, expected: Floats) -> Floats:
    return np.log(np.maximum(counts, 1) / expected) * counts.astype(np.float64)
