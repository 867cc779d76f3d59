"""Gradient-boosted trees, grown by LightGBM."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from learnloop.arrays import Array, Floats
from learnloop.frozen import frozen
from learnloop.models.family import Examples, Matrix
from learnloop.models.lowering import Tensor
from learnloop.models.objectives import AbsoluteLoss, LogLoss, Objective
from learnloop.models.trees import Trees
from learnloop.models.watch import Watch

_FEWEST_BUNDLED_ROWS = 10_000


@frozen
class Boosting:
    """At most `rounds` rounds of trees. Held-out loss chooses how many are kept."""

    family: ClassVar[str] = "boosting"

    rate: float = 0.05
    leaves: int = 31
    rounds: int = 5000
    leaf_rows: int = 20
    row_share: float = 0.8
    column_share: float = 0.6
    l2: float = 1.0
    random_splits: bool = False
    bins: int = 255

    def fit(
        self, examples: Examples, held_out: Matrix, watch: Watch, seed: int, starts: Sequence[Floats] = ()
    ) -> list["Rounds"]:
        """`starts` are another model's scores of the examples and of the held-out rows, for the trees to add to."""
        import lightgbm

        objective = examples.objective
        prior = np.zeros(objective.width) if starts else objective.prior(examples.labels, examples.weights)
        starts = starts or [np.tile(prior, (len(rows.dense), 1)) for rows in (examples.matrix, held_out)]
        settings = self._settings(objective, seed) | {"enable_bundle": _mostly_zero(examples.matrix.dense)}

        def dataset(rows: Matrix, start: Floats, **given: Any) -> lightgbm.Dataset:
            return lightgbm.Dataset(rows.dense, init_score=start.ravel("F"), params=settings, **given)

        weights = examples.weights if np.ptp(examples.weights) else None
        train = dataset(examples.matrix, starts[0], label=examples.labels, weight=weights)
        booster = lightgbm.Booster(settings, train)
        if judged := len(held_out.dense):
            booster.add_valid(dataset(held_out, starts[1], label=np.zeros(judged), reference=train), "held out")

        def record(predicted: Floats, _: object) -> list[Any]:
            watch.record(_scores(predicted, objective))
            return []

        ends = []
        for stage in watch.stages(_stage_lengths(self.rounds), patience=2 / self.rate):
            for _ in stage:
                booster.update()
            booster.eval_valid(record)  # The only public way to LightGBM's running scores.
            ends.append(booster.num_trees())
        trees = read_trees(booster.model_to_string(), prior)
        return [Rounds(trees, end) for end in ends]

    def _settings(self, objective: Objective, seed: int) -> dict[str, Any]:
        if isinstance(objective, LogLoss):
            loss = "binary" if objective.classes == 2 else "multiclass"
        else:
            loss = "l1" if isinstance(objective, AbsoluteLoss) else "l2"
        return {
            "objective": loss,
            "num_class": objective.width,
            "learning_rate": self.rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.leaf_rows,
            "bagging_fraction": self.row_share,
            "bagging_freq": 1,
            "feature_fraction": self.column_share,
            "lambda_l2": self.l2,
            "extra_trees": self.random_splits,
            "max_bin": self.bins,
            "min_data_in_bin": 1,
            "bin_construct_sample_cnt": 20_000,
            "is_enable_sparse": False,
            "feature_pre_filter": False,
            "metric": "None",
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,  # Folds run side by side, which scales better than threads within a tree.
            "verbosity": -1,
        }


def _mostly_zero(dense: Floats) -> bool:
    """Say whether to scan columns that are never filled together, such as one-hot ones, as one.

    Among few rows, unrelated columns would seem so by chance.
    """
    return len(dense) >= _FEWEST_BUNDLED_ROWS and bool(np.mean(dense[:: len(dense) // 200] == 0) > 0.5)


def _stage_lengths(rounds: int) -> list[int]:
    """Stages grow by a twelfth, so that few held-out scores are kept however long the fit."""
    lengths: list[int] = []
    while (done := sum(lengths)) < rounds:
        lengths.append(min(max(3, done // 12), rounds - done))
    return lengths


def _scores(predicted: Floats, objective: Objective) -> Floats:
    if not isinstance(objective, LogLoss):
        return predicted[:, None]
    return objective.scores(np.column_stack([1 - predicted, predicted]) if predicted.ndim == 1 else predicted)


@dataclass(frozen=True)
class Rounds:
    """The first `count` of a booster's trees."""

    trees: Trees
    count: int

    def lower(self, dense: Tensor) -> Tensor:
        return self.trees.take(slice(self.count)).lower(dense) if self.count else dense.for_each_row(self.trees.bias)


def read_trees(text: str, bias: Floats) -> Trees:
    """Read LightGBM's text form of a model, a field at a time over all trees."""

    def field(name: str, dtype: type, single_leaf: str = "0") -> Array:
        lines = re.findall(rf"\n{name}=(.*)", text)
        return np.fromstring(" ".join(line or single_leaf for line in lines), dtype=dtype, sep=" ")

    leaves = field("num_leaves", np.int64)
    nodes = np.maximum(leaves - 1, 1)
    roots = np.cumsum(nodes) - nodes
    first_node, first_leaf = np.repeat(roots, nodes), np.repeat(np.cumsum(leaves) - leaves, nodes)

    def children(name: str) -> Array:
        child = field(name, np.int64, single_leaf="-1")
        return np.where(child < 0, child - first_leaf, child + first_node)

    threshold, decision = field("threshold", np.float64), field("decision_type", np.int64)
    # A split that saw no missing value sends one where zero goes, whatever its default direction says.
    saw_missing, default_left = (decision >> 2) == 2, (decision & 2) > 0
    return Trees(
        roots=roots,
        feature=field("split_feature", np.int64),
        # LightGBM reads values within 1e-35 of zero as zero, so one exactly on that negative threshold goes right.
        threshold=np.where(threshold == np.float32(-1e-35), np.nextafter(threshold, -1), threshold),
        missing_goes_left=np.where(saw_missing, default_left, threshold >= 0),
        left=children("left_child"),
        right=children("right_child"),
        leaf_value=field("leaf_value", np.float64),
        leaf_output=np.repeat(np.arange(len(leaves)) % len(bias), leaves),
        bias=bias,
    )
