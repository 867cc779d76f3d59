"""The usual model families, made to score every action though each row shows the reward of only one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.models.boosting import Boosting
from learnloop.models.family import Examples, Fitted, Matrix, Recipe
from learnloop.models.lowering import Builder, Tensor, side_by_side
from learnloop.models.objectives import Objective
from learnloop.models.single_stage import Constant
from learnloop.models.watch import Watch

_PRIOR_ROWS = np.array([1e6, 3e4, 3e3, 1e3, 300, 100, 30, 10, 1])
_MOST_FLAGGED = 16


@dataclass(frozen=True)
class LoggedMatrix(Matrix):
    """Encoded rows, with the action that was taken in each."""

    actions: Ints = field(kw_only=True)

    def scores_of_taken(self, model: Fitted) -> Floats:
        builder = Builder()
        scores = builder.finish(model.lower(builder.input("dense"))).run({"dense": self.dense})
        return np.take_along_axis(scores, self.actions[:, None], axis=1)


def _actions(matrix: Matrix) -> Ints:
    return cast(LoggedMatrix, matrix).actions


@dataclass(frozen=True)
class Means:
    """Each action's mean reward, whatever the context. It is drawn towards the overall mean less at each stage."""

    actions: int
    family = "means"

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> Sequence[Fitted]:
        taken, objective = _actions(examples.matrix), examples.objective
        prior = objective.prior(examples.labels, examples.weights)
        counts, totals = (np.bincount(taken, values, self.actions) for values in (None, examples.labels))
        overall, path = (totals.sum() + 0.5) / (counts.sum() + 1), []
        for rows in _PRIOR_ROWS:
            means = (totals + rows * overall) / (counts + rows)
            scores = np.log(means / (1 - means)) if examples.labels.dtype.kind == "i" else means
            path.append(Constant(np.where(counts > 0, scores, prior)))
            watch.record(path[-1].row[_actions(held_out), None])
        return path


@dataclass(frozen=True)
class Heads:
    """A linear model or a network with an output for each action, and one that they share.

    The shared one takes up what the context does to every action alike. The smaller the `reach` of an action's own
    output, the more a penalty holds the actions together.
    """

    recipe: Recipe
    actions: int
    reach: float = 1.0

    @property
    def family(self) -> str:
        return self.recipe.family

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> Sequence[Fitted]:
        objective = _OfTaken(examples.objective, self.actions + 1, self.reach)
        labels = np.column_stack([_actions(examples.matrix), examples.labels])
        taken = _actions(held_out)
        picking = _Picking(watch.loss, watch.deadline, objective=objective, taken=taken, scores=watch.scores)
        models = self.recipe.fit(replace(examples, labels=labels, objective=objective), held_out, picking, seed)
        watch.losses, watch.out_of_time = picking.losses, picking.out_of_time
        return [_Summed(model, self.actions, self.reach) for model in models]


@dataclass(frozen=True)
class _OfTaken:
    """The loss of the action that was taken. A row's labels are that action and its reward."""

    inner: Objective
    width: int
    reach: float

    def pick(self, scores: Floats, actions: Array) -> Floats:
        return scores[:, :1] + self.reach * scores[_heads(actions)][:, None]

    def prior(self, labels: Array, weights: Floats) -> Floats:
        return np.append(self.inner.prior(labels[:, 1], weights), np.zeros(self.width - 1))

    def loss(self, scores: Floats, labels: Array) -> Floats:
        return self.inner.loss(self.pick(scores, labels[:, 0]), labels[:, 1])

    def gradient(self, scores: Floats, labels: Array) -> Floats:
        slopes, gradient = self.inner.gradient(self.pick(scores, labels[:, 0]), labels[:, 1]), np.zeros_like(scores)
        gradient[:, :1] = slopes
        gradient[_heads(labels[:, 0])] = self.reach * slopes[:, 0]
        return gradient


def _heads(actions: Array) -> tuple[Ints, Ints]:
    """Return where each row's score for its own action is."""
    return np.arange(len(actions)), actions.astype(np.int64) + 1


@dataclass(kw_only=True)
class _Picking(Watch):
    objective: _OfTaken
    taken: Ints

    def record(self, scores: Floats) -> None:
        super().record(self.objective.pick(scores, self.taken))


@dataclass(frozen=True)
class _Summed:
    model: Fitted
    actions: int
    reach: float

    def lower(self, dense: Tensor) -> Tensor:
        scores = self.model.lower(dense)
        return scores.columns([0]) + scores.columns(range(1, self.actions + 1)) * self.reach


@dataclass(frozen=True)
class WithAction:
    """Trees that see the action as further columns: its mean reward, and a flag for each of the commonest."""

    recipe: Boosting
    actions: int
    corrects: bool = False  # Whether they start from the scores of the candidate before them.

    @property
    def family(self) -> str:
        return self.recipe.family

    def fit(
        self, examples: Examples, held_out: Matrix, watch: Watch, seed: int, starts: Sequence[Floats] = ()
    ) -> Sequence[Fitted]:
        taken = _actions(examples.matrix)
        counts = np.bincount(taken, minlength=self.actions)
        means = np.bincount(taken, examples.labels - examples.labels.mean(), self.actions) / (counts + 10)
        flags = np.eye(self.actions)[:, np.argsort(-counts, kind="stable")[:_MOST_FLAGGED]]
        codes = np.column_stack([means, flags]).astype(np.float32)

        def widened(matrix: Matrix) -> Matrix:
            return Matrix(np.hstack([matrix.dense, codes[_actions(matrix)]]))

        taught = replace(examples, matrix=widened(examples.matrix))
        models = self.recipe.fit(taught, widened(held_out), watch, seed, starts)
        return [_Repeated(model, examples.matrix.dense.shape[1], codes) for model in models]


@dataclass(frozen=True)
class _Repeated:
    """Runs a model once for each action."""

    model: Fitted
    columns: int
    codes: Floats

    def lower(self, dense: Tensor) -> Tensor:
        actions, width = self.codes.shape
        rows = dense.op("Tile", [1, actions]).op("Reshape", [-1, self.columns])
        codes = dense.for_each_row(self.codes.ravel()).op("Reshape", [-1, width])
        return self.model.lower(side_by_side([rows, codes])).op("Reshape", [-1, actions])
