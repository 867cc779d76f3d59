"""Liu, Ting and Zhou (2008), Isolation Forest. All the trees grow together, a level at a time."""

import math

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.models.graph import Graph
from learnloop.models.lowering import Builder
from learnloop.models.trees import Trees

_TREES = 100


def isolation_forest(points: Floats, tree_rows: int, rng: np.random.Generator) -> Graph:
    """Return a graph that gives the mean depth at which a point is isolated, as a share of the usual depth."""
    points, usual = np.ascontiguousarray(points, dtype=np.float32) + np.float32(0), usual_depths(tree_rows)
    copy_of = np.unique(points.view(f"V{points[0].nbytes}")[:, 0], return_inverse=True)[1].astype(np.float32)
    rows = np.concatenate([rng.choice(len(points), tree_rows, replace=False) for _ in range(_TREES)])
    nodes, count = np.arange(_TREES).repeat(tree_rows), _TREES  # Each row's node, among the `count` of this level.
    deepest, levels = math.ceil(math.log2(tree_rows)), []
    for depth in range(deepest + 1):
        varied = np.less(*_ranges(copy_of[rows], nodes, count)) & (depth < deepest)
        features, thresholds = _random_splits(points, rows, nodes, varied, rng)
        split = varied | (depth == 0)  # Every tree needs a split, if only one that sends all rows left.
        depths = depth + usual[np.bincount(nodes, minlength=count)]
        levels.append((split, features[split], thresholds[split], depths[~split]))
        rows, nodes, count = rows[split[nodes]], nodes[split[nodes]], 2 * int(split.sum())
        nodes = 2 * (split.cumsum() - 1)[nodes] + (points[rows, features[nodes]] > thresholds[nodes])

    split, features, thresholds, depths = map(np.concatenate, zip(*levels, strict=True))
    places = np.where(split, split.cumsum() - 1, -(~split).cumsum())
    trees = Trees(
        roots=places[:_TREES],
        feature=features,
        threshold=thresholds,
        missing_goes_left=np.zeros(len(features), dtype=bool),
        left=places[_TREES::2],
        right=places[_TREES + 1 :: 2],
        leaf_value=depths / (_TREES * usual[tree_rows]),
        leaf_output=np.zeros(len(depths), dtype=np.int64),
        bias=np.zeros(1),
    )
    builder = Builder()
    return builder.finish(trees.lower(builder.input("points")))


def usual_depths(most: int) -> Floats:
    """Return how many random splits it takes, on average, to isolate one of 0, 1, ... `most` rows.

    >>> usual_depths(256)[[1, 2, 256]].round(2).tolist()
    [0.0, 1.0, 10.25]
    """
    return np.r_[0, 0, np.cumsum(2 / np.arange(2, most + 1))]


def _random_splits(
    points: Floats, rows: Ints, nodes: Ints, varied: Bools, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Draw for each `varied` node a feature in which its rows differ, and a threshold within their range."""
    features, thresholds = np.zeros(len(varied), dtype=np.int64), np.full(len(varied), np.inf)
    waiting, unsplit = np.arange(len(varied)), varied
    while unsplit.any():
        rows, nodes, waiting = rows[unsplit[nodes]], (unsplit.cumsum() - 1)[nodes[unsplit[nodes]]], waiting[unsplit]
        drawn = rng.integers(points.shape[1], size=len(waiting))
        low, high = _ranges(points[rows, drawn[nodes]], nodes, len(waiting))
        features[waiting], thresholds[waiting], unsplit = drawn, rng.uniform(low, high), low == high
    return features, thresholds


def _ranges(values: Floats, nodes: Ints, count: int) -> tuple[Floats, Floats]:
    low, high = np.full(count, np.inf, dtype=values.dtype), np.full(count, -np.inf, dtype=values.dtype)
    np.minimum.at(low, nodes, values)
    np.maximum.at(high, nodes, values)
    return low, high
