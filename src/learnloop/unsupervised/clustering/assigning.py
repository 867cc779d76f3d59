"""What a clustering method leaves behind: a rule that puts any point in a group."""

from dataclasses import replace
from typing import Self, TypeAlias

import numpy as np

from learnloop.arrays import Bools, Floats, Ints, row_blocks
from learnloop.frozen import frozen
from learnloop.models.nearest import nearest
from learnloop.unsupervised.mixture import GaussianMixture

NOISE = -1  # The group of a row that is in none.

_BATCH_ROWS = 2048


@frozen
class Prototypes:
    """A point is in the group of the nearest prototype, unless it is beyond that one's `reach`."""

    points: Floats
    groups: Ints
    reach: Floats | None = None

    def assign(self, points: Floats) -> Ints:
        distances, places = nearest(points, self.points)
        groups = self.groups[places]
        return (groups if self.reach is None else np.where(distances > self.reach[places], NOISE, groups))[:, 0]

    def renumbered(self, order: Ints) -> Self:
        """Keep just the groups in `order`, numbered by their places in it."""
        numbers = np.full(self.groups.max() + 2, NOISE)
        numbers[order] = np.arange(len(order))
        kept = np.flatnonzero(np.isin(self.groups, [*order, NOISE]))
        kept = kept[np.argsort(numbers[self.groups[kept]], kind="stable")]
        reach = None if self.reach is None else self.reach[kept]
        return replace(self, points=self.points[kept], groups=numbers[self.groups[kept]], reach=reach)

    def moved(self, points: Floats, counts: Ints) -> Self:
        """Continue k-means on more points, given how many each centre has had. Sculley (2010), mini-batch k-means.

        Each centre stays the mean of all the points that it has been given.
        """
        centres, counts = self.points.astype(np.float64), counts.copy()
        for batch in (points[rows] for rows in row_blocks(len(points), _BATCH_ROWS)):
            places = nearest(batch, centres)[1][:, 0]
            counts += np.bincount(places, minlength=len(centres))
            centres += sums(batch - centres[places], places, len(centres)) / np.maximum(counts, 1)[:, None]
        return replace(self, points=centres)


@frozen
class MixtureGroups:
    """A point is in the component that most likely gave it."""

    mixture: GaussianMixture

    def assign(self, points: Floats) -> Ints:
        return self.probabilities(points).argmax(axis=1)

    def probabilities(self, points: Floats) -> Floats:
        batches = np.array_split(points, 1 + len(points) // _BATCH_ROWS)
        return np.concatenate([self.mixture.responsibilities(batch) for batch in batches])

    def renumbered(self, order: Ints) -> Self:
        return replace(self, mixture=self.mixture.take(order))


Assigner: TypeAlias = Prototypes | MixtureGroups


def sums(values: Floats | Bools, labels: Ints, count: int) -> Floats:
    """Return the sum of the rows with each label from 0 up to `count`.

    >>> sums(np.array([[1.0], [2.0], [4.0]]), np.array([1, NOISE, 1]), 2).tolist()
    [[0.0], [5.0]]
    """
    return np.array([values[labels == label].sum(axis=0, dtype=np.float64) for label in range(count)])


def means(values: Floats, labels: Ints, count: int) -> Floats:
    return sums(values, labels, count) / np.maximum(sizes(labels, count), 1)[:, None]


def sizes(labels: Ints, count: int = 0) -> Ints:
    return np.bincount(labels[labels != NOISE], minlength=count)
