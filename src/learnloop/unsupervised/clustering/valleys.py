"""Whether there are groups, and how many: groups are parted by valleys, where rows are scarcer than on either side.

k-means cuts the rows into pieces, and neighbouring pieces are joined unless a valley lies between them. Coarse cuts
have the power to find groups in few rows, and fine ones follow groups of any shape. Cutting one hill or plateau,
however skewed, leaves no valley.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from learnloop.arrays import Bools, Floats, Ints
from learnloop.unsupervised.metric import RowMetric, nearest

_CUTS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17, 20, 24, 30, 40, 50)
_FEWEST_ROWS = 5  # Of a piece that can be a group.
_MOST_DIRECTIONS = 24
_ROWS_PER_DIRECTION = 15
_SHALLOWEST = 0.7  # A valley's density, as a share of the lower peak's.
_SHRINKAGE = 0.2
_PULL = 2
_FAIR_EVIDENCE = 2.7
_MOST_STEPPED_VALUES = 60
_STARTS, _ENDS = np.array([(start, end) for start in range(1, 12) for end in range(start + 1, 12)]).T / 12


@dataclass(frozen=True)
class Partition:
    """The piece of each row, and the group of each piece."""

    pieces: Ints
    groups: Ints

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def labels(self) -> Ints:
        return self.groups[self.pieces]


def blurs(metric: RowMetric, points: Floats, gaps: Bools) -> Floats:
    """Return how much noise each cell needs before valleys are looked for.

    A rating or a category has a valley between any two of its values, which says nothing. Noise of half a step just
    fills those, and leaves the valleys on which several columns agree. A filled blank gets its uncertainty back.
    """
    sizes = np.zeros(points.shape)
    for place, coordinate in enumerate(metric.space.coordinates):
        distinct = np.unique(points[~gaps[:, place], place])
        if coordinate.kind in ("level", "flag"):
            sizes[:, place] = np.sqrt(2) / 2
        elif coordinate.kind == "number" and 1 < len(distinct) <= min(_MOST_STEPPED_VALUES, len(points) / 3):
            steps = np.diff(distinct)
            sizes[:, place] = np.quantile(steps, 0.75, method="lower") / 2
    sizes[:, metric.related] += gaps[:, metric.related] / np.sqrt(metric.precision.diagonal())
    return sizes


def survey(points: Floats, blur: Floats, seed: int) -> list[Partition]:
    """Return the partition that each fineness of cut gives, from the coarsest."""
    noisy = points + blur * np.random.default_rng(seed).standard_normal(points.shape)
    # Copies of a row are no further evidence, and would make it a peak of its own.
    _, first, copy_of = np.unique(noisy, axis=0, return_index=True, return_inverse=True)
    points, noisy, rows = points[first], noisy[first], len(first)
    partitions = [Partition(np.zeros(len(copy_of), dtype=np.int64), np.zeros(1, dtype=np.int64))]
    most = min(max(rows // 12, min(rows // _FEWEST_ROWS, 6)), len(np.unique(points, axis=0)))
    if most < 2:
        return partitions
    # With many directions for the rows, some direction would show a valley by chance.
    directions = int(np.clip(rows // _ROWS_PER_DIRECTION, 2, _MOST_DIRECTIONS))
    if directions < min(points.shape):
        noisy = PCA(directions, random_state=seed).fit(points).transform(noisy)
    # With this many neighbours, chance hardly ever leaves a part of one mass out of touch with the rest.
    neighbours = nearest(noisy, noisy, int(2 + 2 * np.log(rows)))[1]
    for pieces in (pieces for pieces in _CUTS if pieces <= most):
        cut = KMeans(pieces, n_init=3 if pieces <= 10 else 1, max_iter=30, tol=1e-3, random_state=seed).fit(noisy)
        # A few stray rows are too few to show a valley, and would join everything around them.
        centres = cut.cluster_centers_[np.bincount(cut.labels_, minlength=pieces) >= _FEWEST_ROWS]
        piece = np.unique(nearest(noisy, centres)[1][:, 0], return_inverse=True)[1]
        partitions.append(Partition(piece[copy_of], _joined(noisy, piece, neighbours)))
    return partitions


def _joined(points: Floats, piece: Ints, neighbours: Ints) -> Ints:
    """Return the group of each piece. Two pieces touch if a row of one has a neighbour in the other."""
    pieces = int(piece.max()) + 1
    members, contacts = [points[piece == index] for index in range(pieces)], np.zeros((pieces, pieces))
    np.add.at(contacts, (piece[:, None], piece[neighbours]), 1)
    contacts = np.triu(contacts + contacts.T, 1)
    pairs = np.argwhere(contacts)[np.argsort(-contacts[contacts > 0], kind="stable")]
    needed = np.sqrt(7 + 4 * np.log(pieces))  # More pieces give more chances of a fluke.
    groups, joins = np.arange(pieces), []
    for first, second in pairs:
        if groups[first] != groups[second] and (found := valley(*_projected(members[first], members[second]))) < needed:
            groups[groups == groups[second]] = groups[first]
            joins.append(found)
    if pieces > 2 and len(joins) == 1 and joins[0] >= _FAIR_EVIDENCE:
        groups = np.arange(pieces)  # Where every other piece is a group, one more is no great surprise.
    return np.unique(groups, return_inverse=True)[1]


def _projected(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Return both pieces along Fisher's discriminant, shrunk towards the line between their centres."""
    within = np.vstack([first - first.mean(axis=0), second - second.mean(axis=0)])
    scatter, width = within.T @ within, within.shape[1]
    ridge = (_SHRINKAGE + 10 * width / len(within)) * np.trace(scatter) / width + 1e-12
    inverse = np.linalg.inv(scatter + ridge * np.eye(width))
    direction = inverse @ (second.mean(axis=0) - first.mean(axis=0))
    # Each row draws its piece's centre, and the cut, its own way, which opens a gap even in noise. Take that pull back.
    pull = _PULL * np.einsum("ij,ij->i", within @ inverse, within)
    return first @ direction + pull[: len(first)] / len(first), second @ direction - pull[len(first) :] / len(second)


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
        ratio = xlogy(sparse, sparse / (rate * (ends - starts))) + xlogy(dense, dense / (rate * 2 * reach))
        evidence.append(np.where(apart & deep, ratio, 0).max(axis=0))
    return float(np.sqrt(2 * np.minimum(*evidence).max()))
