"""What the families that fit in one go have in common. None of them can stop at a deadline."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.logits import softmax
from learnloop.models.family import Examples, Fitted, Matrix
from learnloop.models.objectives import LogLoss, Objective
from learnloop.models.watch import Watch

if TYPE_CHECKING:
    from learnloop.models.lowering import Tensor

# Kernels and distances are taken against this many stored rows at a time, which bounds a batch's memory.
BLOCK_ROWS = 2048
_LEAST_PROBABILITY = 1e-15  # As in `LogLoss.scores`.


class Scorer(Fitted, Protocol):
    def scores(self, matrix: Matrix) -> Floats: ...


S = TypeVar("S", bound=Scorer)


class SingleStage(ABC):
    """A family that need only say how to `train`. Its time grows as the number of rows to the power `growth`."""

    growth: ClassVar[float] = 1.0

    @abstractmethod
    def train(self, examples: Examples, seed: int) -> Scorer: ...

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> list[Scorer]:
        model = self.train(examples, seed) if teaches(examples) else Constant.fit(examples)
        return one_stage(model, examples, held_out, watch)


def one_stage(model: S, examples: Examples, held_out: Matrix, watch: Watch) -> list[S]:
    """Report a finished model to the watch as its only stage."""
    watch.steps = watch.steps or [1]
    watch.record(model.scores(held_out) if len(held_out.dense) else np.empty((0, examples.objective.width)))
    return [model]


def teaches(examples: Examples) -> bool:
    """Say whether the rows that count have two different labels. A fold of a rare class may not."""
    labels = examples.labels[examples.weights > 0]
    return bool(len(labels) and np.ptp(labels))


@dataclass(frozen=True)
class Constant:
    """The same scores for every row."""

    row: Floats

    @classmethod
    def fit(cls, examples: Examples) -> "Constant":
        objective, weights = examples.objective, examples.weights
        return cls(objective.prior(examples.labels, weights) if weights.any() else np.zeros(objective.width))

    def scores(self, matrix: Matrix) -> Floats:
        return np.tile(self.row, (len(matrix.dense), 1))

    def lower(self, dense: "Tensor") -> "Tensor":
        return dense.for_each_row(self.row)


def take(examples: Examples, rows: Ints) -> Examples:
    """Return some of the examples, with weights that average 1 again."""
    matrix, weights = examples.matrix, examples.weights[rows]
    tokens = None if matrix.tokens is None else matrix.tokens[rows]
    weights = weights / weights.mean() if weights.any() else weights
    return Examples(
        Matrix(matrix.dense[rows], matrix.levels, tokens), examples.labels[rows], weights, examples.objective
    )


def counted(examples: Examples) -> Examples:
    """Drop rows of weight 0, so that a class which has only such rows is absent rather than empty."""
    return examples if examples.weights.all() else take(examples, np.flatnonzero(examples.weights))


def class_shares(examples: Examples) -> Floats:
    objective = examples.objective
    assert isinstance(objective, LogLoss)
    return objective.probabilities(objective.prior(examples.labels, examples.weights)[None])[0]


def widen(values: Floats, present: Ints, classes: int, fill: float = 0.0) -> Floats:
    """Give every class a column, where scikit-learn has one only for each class `present` in training."""
    wide = np.full((*values.shape[:-1], classes), fill)
    wide[..., present] = values
    return wide


def from_logits(logits: Floats, objective: Objective) -> Floats:
    """Return scores from a column per class of log-probabilities, which may lack their normalising constant."""
    assert isinstance(objective, LogLoss)
    return objective.scores(softmax(logits))


def lower_logits(logits: "Tensor", objective: Objective) -> "Tensor":
    """Do `from_logits` in a graph."""
    logs = logits.op("LogSoftmax", axis=1).cast(np.float32).op("Max", float(np.log(_LEAST_PROBABILITY)))
    return logs @ [[-1], [1]] if objective.width == 1 else logs


def exact(dense: "Tensor", values: Any) -> "Tensor":
    """Add a float64 constant to the graph of `dense`."""
    return dense.builder.constant(values, np.float64)
