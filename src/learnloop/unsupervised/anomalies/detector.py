"""Three views of how odd a point is: quick to isolate, far from its neighbours, and where the density is low."""

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen
from learnloop.models.graph import Graph
from learnloop.models.nearest import nearest
from learnloop.unsupervised.mixture import GaussianMixture

VIEWS = ("isolation", "distance", "density")

_SAME = 1e-3  # A distance that rounding alone could give.
_NEAR = 0.05  # Distances much under this are all alike, so that repeated rows do not make their neighbours odd.


@frozen
class OutlierDetector:
    forest: Graph  # Gives the mean depth at which a point is isolated, as a share of the usual depth.
    references: Floats  # Ordinary points.
    neighbours: int
    mixture: GaussianMixture

    def views(self, points: Floats) -> Floats:
        """Return a column for each of `VIEWS`, higher for odder points. Each is on a scale with a short tail."""
        isolation = 2.0 ** -self.forest.run({"points": points.astype(np.float32)})[:, 0]
        distance = np.log(self.near(points)[0].mean(axis=1) + _NEAR)
        depth = self.mixture.log_density(self.mixture.means).max() - self.mixture.log_density(points)
        return np.column_stack([isolation, distance, np.log1p(np.maximum(depth, 0))])

    def near(self, points: Floats) -> tuple[Floats, Ints]:
        return others_near(points, self.references, self.neighbours)


def others_near(points: Floats, among: Floats, count: int) -> tuple[Floats, Ints]:
    """Do `nearest`, but pass over one exact match, so that a training row is not its own neighbour."""
    distances, places = nearest(points, among, count + 1)
    itself = distances[:, :1] < _SAME
    return np.where(itself, distances[:, 1:], distances[:, :-1]), np.where(itself, places[:, 1:], places[:, :-1])
