"""Whether there are groups, and how many: groups are parted by valleys, where rows are scarcer than on either side.

k-means cuts the rows into pieces, and neighbouring pieces are joined unless a valley lies between them. Coarse cuts
have the power to find groups in few rows, and fine ones follow groups of any shape. Cutting one hill or plateau,
however skewed, leaves no valley. Where there are groups, each then gets a closer look, for a valley within it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.models.nearest import nearest
from learnloop.models.pca import principal_components
from learnloop.unsupervised.clustering.agreement import adjusted_rand
from learnloop.unsupervised.clustering.valleys import FEWEST_ROWS, settled_valley, valley_along, valley_between
from learnloop.unsupervised.kmeans import fit_kmeans
from learnloop.unsupervised.metric import RowMetric

_CUTS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17, 20, 24, 30, 40, 50)
_MOST_DIRECTIONS = 24
_ROWS_PER_DIRECTION = 15
_FEW_DIRECTIONS = 3  # In more, the distance to a row's neighbours says little of the density there.
_FEWEST_ARCS = 6
_SPARSER = 1.1
_AGREEMENT = 0.6  # An adjusted Rand index.
_SOME_EVIDENCE, _FAIR_EVIDENCE = 2.0, 3.1
_MINGLED = 0.03  # Of the smaller piece's neighbours. With fewer in the other piece, the two are plainly apart.
_MOST_STEPPED_VALUES = 60


@dataclass(frozen=True)
class Partition:
    """The piece of each row, and the group of each piece."""

    pieces: Ints
    groups: Ints

    @classmethod
    def whole(cls, labels: Ints) -> "Partition":
        """Return the partition in which each group is one piece."""
        return cls(labels, np.arange(labels.max() + 1))

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def labels(self) -> Ints:
        return self.groups[self.pieces]


@dataclass(frozen=True)
class Survey:
    count: int  # Of the groups that are parted by valleys. 1 means none.
    partitions: list[Partition]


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
    related = len(metric.mean)
    sizes[:, :related] += gaps[:, :related] / np.sqrt(metric.precision.diagonal())
    return sizes


def survey(points: Floats, blur: Floats, seed: int) -> Survey:
    """Count the groups: the most that two cuts agree on, or that one shows with at most two of its pieces joined."""
    rng = np.random.default_rng(seed)
    noisy = points + blur * rng.standard_normal(points.shape)
    # Copies of a row are no further evidence, and would make it a peak of its own.
    _, first, copy_of = np.unique(noisy, axis=0, return_index=True, return_inverse=True)
    points, noisy = points[first], noisy[first]
    partitions = [Partition.whole(np.zeros(len(first), dtype=np.int64)), *_cuts(points, noisy, rng)]
    counts = sorted(own.count for own in partitions)
    count = max(counts[-2:][0], *(own.count for own in partitions if own.count >= len(own.groups) - 1))
    alike = [own for own in partitions if own.count == count]
    coarsest, finest = alike[0], alike[-1]
    # Groups that only fine cuts can follow are bent, and the two ends of one would pass for two groups.
    compact = len(coarsest.groups) <= count + 1 and adjusted_rand(coarsest.labels, finest.labels) > _AGREEMENT
    if count > 1 and compact:
        closer = Partition.whole(_looked_closer(points, noisy, coarsest.labels, rng))
        if closer.count > count:
            count, partitions = closer.count, [*partitions, closer]
    return Survey(count, [Partition(own.pieces[copy_of], own.groups) for own in partitions])


def _cuts(points: Floats, noisy: Floats, rng: np.random.Generator) -> Iterator[Partition]:
    """Yield the partition that each fineness of cut gives, from the coarsest."""
    rows = len(points)
    most = min(max(rows // 12, min(rows // FEWEST_ROWS, 6)), len(np.unique(points, axis=0)))
    if most < 2:
        return
    noisy = _in_few_directions(points, noisy)
    # With this many neighbours, chance hardly ever leaves a part of one mass out of touch with the rest.
    distances, neighbours = nearest(noisy, noisy, int(2 + 2 * np.log(rows)))
    for pieces in (pieces for pieces in _CUTS if pieces <= most):
        cut = fit_kmeans(noisy, pieces, rng, starts=3 if pieces <= 10 else 1, rounds=30, tolerance=1e-3)
        # A few stray rows are too few to show a valley, and would join everything around them.
        centres = cut.points[np.bincount(cut.labels, minlength=pieces) >= FEWEST_ROWS]
        piece = np.unique(nearest(noisy, centres)[1][:, 0], return_inverse=True)[1]
        yield Partition(piece, _joined(noisy, piece, neighbours, distances[:, -1]))


def _in_few_directions(points: Floats, noisy: Floats) -> Floats:
    """With many directions for the rows, some direction would show a valley by chance."""
    directions = int(np.clip(len(points) // _ROWS_PER_DIRECTION, 2, _MOST_DIRECTIONS))
    return principal_components(points, directions).encode(noisy) if directions < min(points.shape) else noisy


def _needed(chances: int) -> float:
    """Return the evidence that a valley needs. More pieces give more chances of a fluke."""
    return float(np.sqrt(7 + 4 * np.log(chances)))


def _looked_closer(points: Floats, noisy: Floats, labels: Ints, rng: np.random.Generator) -> Ints:
    """Split each group that has a valley of its own, and then look at its halves.

    A k-means cut runs square to the line between two centres, which misses a valley that lies aslant. Letting the cut
    settle finds those, but more flukes too, so rows that have shown no groups are not put to it.
    """
    labels, group = labels.copy(), 0
    while group < (count := labels.max() + 1):
        rows = np.flatnonzero(labels == group)
        if len(rows) >= 2 * _ROWS_PER_DIRECTION and np.ptp(points[rows], axis=0).any():
            own = _in_few_directions(points[rows], noisy[rows])
            upper, found = settled_valley(own, fit_kmeans(own, 2, rng, starts=3).labels == 1)
            if found >= _needed(count - 1):
                labels[rows[upper]] = count
                continue
        group += 1
    return labels


def _joined(points: Floats, piece: Ints, neighbours: Ints, radii: Floats) -> Ints:
    """Return the group of each piece. Two pieces touch if a row of one has a neighbour in the other."""
    pieces = int(piece.max()) + 1
    members, contacts = [points[piece == index] for index in range(pieces)], np.zeros((pieces, pieces))
    np.add.at(contacts, (piece[:, None], piece[neighbours]), 1)
    contacts = np.triu(contacts + contacts.T, 1)
    pairs = np.argwhere(contacts)[np.argsort(-contacts[contacts > 0], kind="stable")]
    groups, joins, needed = np.arange(pieces), [], _needed(pieces)
    may_be_arcs = points.shape[1] <= _FEW_DIRECTIONS and pieces >= _FEWEST_ARCS
    for first, second in pairs:
        if groups[first] == groups[second]:
            continue
        pair = members[first], members[second]
        found = valley_between(*pair)
        if found >= needed and may_be_arcs and _run_together((first, second), piece, neighbours, radii):
            found = 0.0
        mingled = pieces > 2 and contacts[first, second] > _MINGLED * neighbours.shape[1] * min(map(len, pair))
        if found >= needed and mingled and valley_along(*pair, points) < _SOME_EVIDENCE:
            found = 0.0
        if found < needed:
            groups[groups == groups[second]] = groups[first]
            joins.append(found)
    if pieces > 2 and len(joins) == 1 and joins[0] >= _FAIR_EVIDENCE:
        groups = np.arange(pieces)  # Where every other piece is a group, one more is no great surprise.
    return np.unique(groups, return_inverse=True)[1]


def _run_together(pair: tuple[int, int], piece: Ints, neighbours: Ints, radii: Floats) -> bool:
    """Say whether rows are about as crowded where two pieces meet as within them, going by their neighbours' reach.

    Two arcs of a ring are, although in projection their ends bunch, and leave a valley between them.
    """
    sides = [np.flatnonzero(piece == own) for own in pair]
    meeting = [rows[(piece[neighbours[rows]] == own).any(axis=1)] for rows, own in zip(sides, pair[::-1], strict=True)]
    usual = max(np.median(radii[rows]) for rows in sides)
    return all(map(len, meeting)) and bool(np.median(radii[np.concatenate(meeting)]) < _SPARSER * usual)
