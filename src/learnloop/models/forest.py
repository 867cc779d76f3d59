"""One decision tree, and a random forest of them, grown by scikit-learn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from learnloop.arrays import Floats
from learnloop.frozen import frozen
from learnloop.models.classes import lower_logits, widen
from learnloop.models.family import Examples, Matrix
from learnloop.models.lowering import Tensor
from learnloop.models.objectives import LogLoss, Objective
from learnloop.models.settings import Setting
from learnloop.models.single_stage import SingleStage, one_stage
from learnloop.models.trees import Trees
from learnloop.models.watch import Watch

_TREES_PER_STEP = 5


@frozen
class Tree(SingleStage):
    """A decision tree of at most `leaves` leaves, grown best split first. `criterion` applies to classes."""

    family: ClassVar[str] = "tree"
    growth: ClassVar[float] = 1.25

    leaves: Setting[int] = (32, 4, 8, 16, 128, 512)  # Where time is short, only the first is tried.
    depth: Setting[int] | None = None
    leaf_rows: Setting[int] = 1
    criterion: Setting[str] = "gini"

    def train(self, examples: Examples, seed: int) -> "GrownTree":
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        objective = examples.objective
        settings = _limits(self) | {"random_state": seed}
        data = examples.matrix.dense, examples.labels, examples.weights
        if not isinstance(objective, LogLoss):
            estimator = DecisionTreeRegressor(**settings).fit(*data)
            return GrownTree(estimator, estimator.tree_.value[:, 0])
        estimator = DecisionTreeClassifier(criterion=self.criterion, **settings).fit(*data)
        rows = estimator.tree_.weighted_n_node_samples[:, None]
        shares = widen(estimator.tree_.value[:, 0], estimator.classes_, objective.classes)
        # One imagined row, split as the classes are overall, keeps a pure leaf from claiming certainty.
        return GrownTree(estimator, objective.scores((shares * rows + examples.class_shares) / (rows + 1)))


@dataclass(frozen=True)
class GrownTree:
    estimator: Any
    node_scores: Floats

    def scores(self, matrix: Matrix) -> Floats:
        return self.node_scores[self.estimator.apply(matrix.dense, check_input=False)]

    def lower(self, dense: Tensor) -> Tensor:
        nodes = self.estimator.tree_
        return lower_mean([nodes], self.node_scores[nodes.children_left < 0], dense)


@frozen
class Forest:
    """The mean of `trees` trees, each grown on a resample. Fewer are grown if the time runs out.

    Each split chooses among a `column_share` of the columns: by default the square root of their number for classes,
    and a half for a number. `leaves` bounds the size of the file.
    """

    family: ClassVar[str] = "forest"

    trees: Setting[int] = 100
    leaves: Setting[int] = 4096
    depth: Setting[int] | None = None
    leaf_rows: Setting[int] = 1
    column_share: Setting[float] | None = None

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> list["GrownForest"]:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        assert isinstance(self.trees, int)
        classify, share = isinstance(examples.objective, LogLoss), self.column_share
        estimator = (RandomForestClassifier if classify else RandomForestRegressor)(
            max_features=float(share) if isinstance(share, int | float) else "sqrt" if classify else 0.5,
            warm_start=True,
            random_state=seed,
            **_limits(self),
        )
        weights = examples.weights if np.ptp(examples.weights) else None
        # Scoring the trees takes time too. A refit must have all the trees that were judged, so it is never cut short.
        with watch.inner(math.inf if watch.script else 0.7) as growing:
            for stage in growing.stages([-(-self.trees // _TREES_PER_STEP)]):
                for step in stage:
                    estimator.n_estimators = min((step + 1) * _TREES_PER_STEP, self.trees)
                    estimator.fit(examples.matrix.dense, examples.labels, weights)
        model = GrownForest(estimator, examples.objective, examples.class_shares if classify else None)
        return one_stage(model, examples, held_out, watch)


@dataclass(frozen=True)
class GrownForest:
    """For classes, one more tree that always answers `prior` keeps a unanimous forest from claiming certainty."""

    estimator: Any
    objective: Objective
    prior: Floats | None

    def scores(self, matrix: Matrix) -> Floats:
        if self.prior is None or not isinstance(self.objective, LogLoss):
            return self.estimator.predict(matrix.dense)[:, None]
        trees = len(self.estimator)
        votes = widen(self.estimator.predict_proba(matrix.dense), self.estimator.classes_, self.objective.classes)
        return self.objective.scores((votes * trees + self.prior) / (trees + 1))

    def lower(self, dense: Tensor) -> Tensor:
        trees = [tree.tree_ for tree in self.estimator]
        leaves = np.concatenate([tree.value[tree.children_left < 0, 0].astype(np.float32) for tree in trees])
        if self.prior is None:
            return lower_mean(trees, leaves, dense)
        votes = lower_mean(trees, widen(leaves, self.estimator.classes_, len(self.prior)), dense)
        return lower_logits((votes + self.prior / len(trees)).op("Log"), self.objective)


def _limits(recipe: Tree | Forest) -> dict[str, Any]:
    return {"max_leaf_nodes": recipe.leaves, "max_depth": recipe.depth, "min_samples_leaf": recipe.leaf_rows}


def lower_mean(trees: Sequence[Any], leaves: Floats, dense: Tensor) -> Tensor:
    """Add the mean over the trees of the row of `leaves` that each reaches."""
    if leaves.shape[1] == 1:
        return _read(trees, leaves[:, 0] / len(trees), apart=False).lower(dense)
    # An ONNX leaf holds one number, so each tree gives the index of a row in a table. Pure leaves share their rows.
    classes, mixed = leaves.shape[1], np.count_nonzero(leaves, axis=1) + (leaves.max(axis=1) != 1) > 1
    table = np.vstack([np.eye(classes), leaves[mixed]])
    places = np.where(mixed, classes + mixed.cumsum() - 1, leaves.argmax(axis=1))
    reached = _read(trees, places.astype(np.float32), apart=True).lower(dense)
    return reached.cast(np.int64).look_up(table).op("ReduceMean", [1], keepdims=0)


def _read(trees: Sequence[Any], leaf_value: Floats, *, apart: bool) -> Trees:
    """Read scikit-learn's trees. They add to one score column, or else each has its own."""

    def field(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in trees])

    sizes = np.array([tree.node_count for tree in trees])
    starts = np.cumsum(sizes) - sizes
    first, left, right = np.repeat(starts, sizes), field("children_left"), field("children_right")
    is_leaf = left < 0
    is_split = ~is_leaf
    is_split[starts] = True  # The root of a one-leaf tree is both: a split whose two sides are the leaf.
    place = np.where(is_leaf, ~(is_leaf.cumsum() - 1), is_split.cumsum() - 1)
    return Trees(
        roots=(is_split.cumsum() - 1)[starts],
        feature=np.maximum(field("feature")[is_split], 0),
        threshold=field("threshold")[is_split],
        missing_goes_left=field("missing_go_to_left")[is_split] > 0,
        left=place[(first + np.maximum(left, 0))[is_split]],
        right=place[(first + np.maximum(right, 0))[is_split]],
        leaf_value=leaf_value,
        leaf_output=np.repeat(np.arange(len(trees)) * apart, sizes)[is_leaf],
        bias=np.zeros(len(trees) if apart else 1),
    )
