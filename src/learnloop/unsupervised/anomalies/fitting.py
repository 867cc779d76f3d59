"""Fitting the detector, and finding what it makes of rows that it has not seen."""

import numpy as np

from learnloop.arrays import Floats
from learnloop.unsupervised.anomalies.detector import OutlierDetector, others_near
from learnloop.unsupervised.anomalies.isolation import isolation_forest
from learnloop.unsupervised.kmeans import fit_kmeans
from learnloop.unsupervised.mixture import Covariance, fit_mixture

MOST_REFERENCES = 2048

_NEIGHBOURS = 10
_FOLDS = 5
_TREE_ROWS = 256
_SUSPECT_SHARE = 0.1
_MOST_COMPONENTS = 4
_VARIANCE_FLOOR = 0.02


def fit_detector(points: Floats, normal: bool, rng: np.random.Generator) -> OutlierDetector:
    """Fit to points that are in random order."""
    return _fit(points[:MOST_REFERENCES], normal, rng, *_sizes(len(points)))


def cross_fitted_views(points: Floats, normal: bool, rng: np.random.Generator) -> Floats:
    """Return the views of each point by a detector like `fit_detector`'s that was fitted without it."""
    folds, (neighbours, tree_rows), views = np.array_split(points, _FOLDS), _sizes(len(points)), []
    for index, fold in enumerate(folds):
        rest = np.concatenate(folds[index + 1 :] + folds[:index])[:MOST_REFERENCES]
        # Among fewer rows, as many fewer neighbours reach as far.
        fewer = round(neighbours * len(rest) / min(len(points), MOST_REFERENCES))
        views.append(_fit(rest, normal, rng, fewer, tree_rows).views(fold))
    return np.concatenate(views)


def _sizes(rows: int) -> tuple[int, int]:
    """Return the number of neighbours, and of rows for each tree."""
    return int(np.clip(rows // 10, 2, _NEIGHBOURS)), min(_TREE_ROWS, rows // 2)


def _fit(points: Floats, normal: bool, rng: np.random.Generator, neighbours: int, tree_rows: int) -> OutlierDetector:
    ordinary = points if normal else _trimmed(points)
    rows, width = ordinary.shape
    shape: Covariance = "full" if width <= min(rows / 2, 150) else "diag"
    components = int(np.clip(rows // (10 * width), 1, _MOST_COMPONENTS))
    start = fit_kmeans(ordinary.astype(np.float64), components, rng, rounds=100).labels
    mixture = fit_mixture(ordinary, [start], covariance=shape, floor=_VARIANCE_FLOOR, rounds=20)
    return OutlierDetector(isolation_forest(points, tree_rows, rng), ordinary, neighbours, mixture)


def _trimmed(points: Floats) -> Floats:
    """Leave out the points with the widest neighbourhoods, or outliers that are alike would vouch for each other."""
    kept = points
    for _ in range(2):  # The second pass measures every point against the cleaner set that the first leaves.
        among = kept[:1024]
        reach = others_near(points, among, max(len(among) // 20, 2))[0].mean(axis=1)
        kept = points[reach <= np.quantile(reach, 1 - _SUSPECT_SHARE)]
    return kept
