"""Decision trees as plain arrays, whichever library grew them, and their lowering."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from learnloop.arrays import Bools, Floats, Ints, row_blocks
from learnloop.models.lowering import Tensor

_TREES_AN_OPERATOR = 200  # onnxruntime's time to open one grows faster than its trees do.


@dataclass(frozen=True)
class Trees:
    """Trees whose leaves add up to scores, stored one after another.

    A row goes left when its value is at most the threshold. A child `c` is node `c`, or leaf `~c` if negative.
    Every tree has a node: one with a single leaf has a split whose two sides are that leaf.
    """

    roots: Ints
    feature: Ints
    threshold: Floats
    missing_goes_left: Bools
    left: Ints
    right: Ints
    leaf_value: Floats
    leaf_output: Ints  # The score column that each leaf adds to.
    bias: Floats

    def take(self, trees: slice) -> "Trees":
        """Return a run of the trees, which must not be empty."""
        start, stop, _ = trees.indices(len(self.roots))
        nodes = slice(self.roots[start], self.roots[stop] if stop < len(self.roots) else None)
        children = np.array([self.left[nodes], self.right[nodes]])
        leaves = slice(~children[children < 0].max(), ~children.min() + 1)
        left, right = np.where(children < 0, children + leaves.start, children - nodes.start)
        return Trees(
            roots=self.roots[trees] - nodes.start,
            feature=self.feature[nodes],
            threshold=self.threshold[nodes],
            missing_goes_left=self.missing_goes_left[nodes],
            left=left,
            right=right,
            leaf_value=self.leaf_value[leaves],
            leaf_output=self.leaf_output[leaves],
            bias=self.bias,
        )

    def lower(self, dense: Tensor) -> Tensor:
        parts = (self.take(trees)._lower_sum(dense) for trees in row_blocks(len(self.roots), _TREES_AN_OPERATOR))
        return reduce(add, parts) + self.bias

    def _lower_sum(self, dense: Tensor) -> Tensor:
        return dense.op(
            "TreeEnsemble",
            n_targets=len(self.bias),
            tree_roots=self.roots.tolist(),
            nodes_featureids=self.feature.tolist(),
            nodes_modes=np.zeros(len(self.feature), dtype=np.uint8),
            nodes_splits=round_down(self.threshold),
            nodes_missing_value_tracks_true=self.missing_goes_left.tolist(),
            nodes_trueleafs=(self.left < 0).tolist(),
            nodes_truenodeids=np.maximum(self.left, ~self.left).tolist(),
            nodes_falseleafs=(self.right < 0).tolist(),
            nodes_falsenodeids=np.maximum(self.right, ~self.right).tolist(),
            leaf_targetids=self.leaf_output.tolist(),
            leaf_weights=self.leaf_value.astype(np.float32),
        )


def round_down(thresholds: Floats) -> Floats:
    """Return the largest float32 at most each threshold, which sends every float32 value the same way.

    >>> float(round_down(np.array([0.1]))[0]) <= 0.1 < float(np.float32(0.1))
    True
    """
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
