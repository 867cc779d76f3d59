"""Fitting the detector, and finding what it makes of rows that it has not seen."""

import math

import numpy as np
from scipy.special import digamma
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from learnloop.arrays import Floats
from learnloop.models.forest import lower_mean
from learnloop.models.graph import Graph
from learnloop.models.lowering import Builder
from learnloop.unsupervised.anomalies.detector import OutlierDetector, others_near
from learnloop.unsupervised.mixture import Covariance, fit_mixture

_MOST_REFERENCES = 2048
_MOST_HELD_OUT = 30_000
_NEIGHBOURS = 10
_FOLDS = 5
_TREES = 100
_TREE_ROWS = 256
_SUSPECT_SHARE = 0.1
_MOST_COMPONENTS = 4
_VARIANCE_FLOOR = 0.02


def fit_with_held_out(points: Floats, normal: bool, seed: int) -> tuple[OutlierDetector, Floats]:
    """Return a detector, and the views of many rows by detectors like it that were fitted without them."""
    order = np.random.default_rng(seed).permutation(len(points))
    if len(points) >= 3 * _MOST_REFERENCES:
        detector = _fit(points[order[:_MOST_REFERENCES]], normal, seed, _NEIGHBOURS, _TREE_ROWS)
        return detector, detector.views(points[order[_MOST_REFERENCES:][:_MOST_HELD_OUT]])
    taught, folds = min(len(points), _MOST_REFERENCES), np.array_split(order, _FOLDS)
    tree_rows, held_out = min(_TREE_ROWS, len(points) // 2), []
    neighbours = int(np.clip(len(points) // 10, 2, _NEIGHBOURS))
    for index, fold in enumerate(folds):
        rest = np.concatenate(folds[index + 1 :] + folds[:index])[:taught]
        # Among fewer rows, as many fewer neighbours reach as far.
        fewer = round(neighbours * len(rest) / taught)
        held_out.append(_fit(points[rest], normal, seed, fewer, tree_rows).views(points[fold]))
    return _fit(points[order[:taught]], normal, seed, neighbours, tree_rows), np.concatenate(held_out)


def _fit(points: Floats, normal: bool, seed: int, neighbours: int, tree_rows: int) -> OutlierDetector:
    ordinary = points if normal else _trimmed(points)
    rows, width = ordinary.shape
    shape: Covariance = "full" if width <= min(rows / 2, 150) else "diag"
    components = min(int(np.clip(rows // (10 * width), 1, _MOST_COMPONENTS)), len(np.unique(ordinary, axis=0)))
    mixture = fit_mixture(ordinary, components, seed, covariance=shape, floor=_VARIANCE_FLOOR, rounds=20)
    return OutlierDetector(isolation_forest(points, tree_rows, seed), ordinary, neighbours, mixture)


def _trimmed(points: Floats) -> Floats:
    """Leave out the points with the widest neighbourhoods, or outliers that are alike would vouch for each other."""
    kept = points
    for _ in range(2):  # The second pass measures every point against the cleaner set that the first leaves.
        among = kept[:1024]
        reach = others_near(points, among, max(len(among) // 20, 2))[0].mean(axis=1)
        kept = points[reach <= np.quantile(reach, 1 - _SUSPECT_SHARE)]
    return kept


def isolation_forest(points: Floats, tree_rows: int, seed: int) -> Graph:
    """Liu, Ting and Zhou (2008), Isolation Forest.

    These are the trees of scikit-learn's `IsolationForest`, which takes five times as long over checking each.
    """
    rng, state, trees = np.random.default_rng(seed), np.random.RandomState(seed), []
    points, depth = points.astype(np.float32), math.ceil(math.log2(tree_rows))
    with config_context(skip_parameter_validation=True):
        for _ in range(_TREES):
            rows = rng.choice(len(points), tree_rows, replace=False)
            tree = ExtraTreeRegressor(max_features=1, max_depth=depth, random_state=state)
            trees.append(tree.fit(points[rows], rng.random(tree_rows), check_input=False).tree_)
    depths = [
        (tree.compute_node_depths() - 1 + _usual_depth(tree.n_node_samples))[tree.children_left < 0] for tree in trees
    ]
    builder = Builder()
    leaves = np.concatenate(depths)[:, None] / _usual_depth(np.array(tree_rows))
    return builder.finish(lower_mean(trees, leaves, builder.input("points")))


def _usual_depth(rows: Floats) -> Floats:
    """Return how many random splits it takes, on average, to isolate one of so many rows.

    >>> _usual_depth(np.array([1, 2, 256])).round(2).tolist()
    [0.0, 1.0, 10.25]
    """
    return 2 * (digamma(rows + 1) - digamma(2))
