"""The ways to cut a sample of points into a given number of groups, and the choice among them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.models.nearest import nearest
from learnloop.unsupervised.clustering.agreement import adjusted_rand
from learnloop.unsupervised.clustering.assigning import NOISE, Assigner, MixtureGroups, Prototypes, means, sizes
from learnloop.unsupervised.clustering.survey import Survey, survey
from learnloop.unsupervised.kmeans import fit_kmeans, merged_pieces
from learnloop.unsupervised.mixture import Covariance, fit_mixture

UNSTABLE = 0.6  # Groups whose stability is less than this should not be trusted.

_NEIGHBOURS = 10
_CLEAN = 0.003  # A cut that crosses next to nothing.
_REFIT_SHARE = 0.63  # As many distinct rows as a bootstrap resample has, without its repeats, which look like groups.
_MOST_REFIT_ROWS = 2000
_DENSE_SHARES = (0.02, 0.05, 0.01, 0.12, 0.004)  # Of the rows, for the smallest dense group.


@dataclass(frozen=True)
class Sample:
    """Few enough points for methods whose cost is quadratic."""

    points: Floats
    blur: Floats
    seed: int

    def take(self, rows: Ints, seed: int) -> "Sample":
        return Sample(self.points[rows], self.blur[rows], seed)

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.points, axis=0))

    @cached_property
    def survey(self) -> Survey:
        return survey(self.points, self.blur, self.seed)

    @cached_property
    def _neighbours(self) -> Ints:
        return nearest(self.points, self.points, min(_NEIGHBOURS, len(self.points) // 4 + 1) + 1)[1]

    def cut(self, assigner: Assigner) -> float:
        """Return the mean over groups of the share of their rows' neighbours that are in another: the normalised cut.

        It presumes no shape, so it can judge between methods. Shi and Malik (2000).
        """
        labels = assigner.assign(self.points)
        crossing = (labels[self._neighbours] != labels[:, None]).mean(axis=1, keepdims=True)
        return float(means(crossing, labels, labels.max() + 1).mean())


def kmeans(sample: Sample, count: int) -> Prototypes:
    fitted = fit_kmeans(sample.points, count, sample.rng(), starts=10 if count <= 30 else 1)
    return Prototypes(fitted.points, np.arange(count))


def mixture(sample: Sample, count: int) -> MixtureGroups:
    rows, width = sample.points.shape
    shape: Covariance = "diag" if rows < 4 * width or width > 100 else "tied" if rows < 4 * width * count else "full"
    # Without a floor of the size of their steps, components would collapse onto the values of discrete columns.
    floor = 1e-3 + 0.2 * float(np.mean(sample.blur**2))
    rng = sample.rng()
    starts = (merged_pieces(sample.points, count, rng) for _ in range(3))
    return MixtureGroups(fit_mixture(sample.points, starts, covariance=shape, floor=floor, rounds=40))


def hierarchical(sample: Sample, count: int) -> Prototypes:
    from scipy.cluster.hierarchy import fcluster, ward

    return Prototypes(sample.points, fcluster(ward(sample.points), count, "maxclust").astype(np.int64) - 1)


def hdbscan(sample: Sample, count: int) -> Prototypes:
    """Run HDBSCAN with the size of the smallest group that comes nearest to `count` groups."""
    from sklearn.cluster import HDBSCAN

    points, tried = sample.points, []
    for size in dict.fromkeys(min(max(round(share * len(points)), 4), len(points)) for share in _DENSE_SHARES):
        algorithm = "kd_tree" if points.shape[1] < 8 else "brute"
        finder = HDBSCAN(size, min(size, _NEIGHBOURS), algorithm=algorithm, copy=True)
        tried.append(finder.fit_predict(points).astype(np.int64))
        if tried[-1].max() + 1 == count:
            break
    labels = min(tried, key=lambda labels: (labels.max() < 0, abs(labels.max() + 1 - count)))
    if labels.max() < 0:
        return kmeans(sample, 1)
    # A new row joins a group if it is as near to it as the group's loneliest row is to its own neighbours.
    loneliness, reach = nearest(points, points, min(5, len(points)))[0][:, -1], np.zeros(labels.max() + 2)
    np.maximum.at(reach, labels, loneliness)
    return Prototypes(points, labels, np.where(labels == NOISE, 0, reach[labels]))


def valleys(sample: Sample, count: int) -> Prototypes:
    """Return the cleanest of the survey's partitions that come nearest to `count` groups."""
    miss = min(abs(partition.count - count) for partition in sample.survey.partitions)
    nearly = [partition for partition in sample.survey.partitions if abs(partition.count - count) == miss]
    return min(
        (Prototypes(means(sample.points, own.pieces, len(own.groups)), own.groups) for own in nearly), key=sample.cut
    )


METHODS: dict[str, Callable[[Sample, int], Assigner]] = {
    "kmeans": kmeans,
    "mixture": mixture,
    "valleys": valleys,
    "hierarchical": hierarchical,
    "density": hdbscan,
}


def best_method(sample: Sample, count: int) -> tuple[str, Assigner]:
    """Return the simplest method that parts `count` groups about as cleanly as any. None of these keeps any rows."""
    chosen: tuple[str, Assigner] = "kmeans", kmeans(sample, count)
    if sample.survey.count == 1 or count > 2 * sample.survey.count:
        return chosen
    least = sample.cut(chosen[1])
    for name, gain in (("mixture", 0.8), ("valleys", 0.5)):  # The freer the shapes, the less steady the groups.
        if gain * least <= _CLEAN:  # No rival could be cleaner by enough.
            continue
        rival = METHODS[name](sample, count)
        labels, cut = rival.assign(sample.points), sample.cut(rival)
        if np.count_nonzero(sizes(labels)) < count or cut >= gain * least - _CLEAN:
            continue
        if cut < _CLEAN or min(adjusted_rand(labels, own) for own in refits(sample, name, count, 2)) > UNSTABLE:
            chosen, least = (name, rival), cut
    return chosen


def refits(sample: Sample, method: str, count: int, times: int) -> list[Ints]:
    """Return the labels of the whole sample by each of several fits to a random part of it."""
    rng, rows = sample.rng(), len(sample.points)
    size = np.clip(round(_REFIT_SHARE * rows), 2, _MOST_REFIT_ROWS)
    parts = [sample.take(rng.permutation(rows)[:size], int(rng.integers(2**31))) for _ in range(times)]
    return [METHODS[method](part, min(count, part.distinct)).assign(sample.points) for part in parts]
