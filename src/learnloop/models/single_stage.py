"""What the families that fit in one go have in common. None of them can stop at a deadline."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol, TypeVar

import numpy as np

from learnloop.arrays import Floats
from learnloop.models.family import Examples, Fitted, Matrix
from learnloop.models.lowering import Tensor
from learnloop.models.watch import Watch

# Kernels and distances are taken against this many stored rows at a time, which bounds a batch's memory.
BLOCK_ROWS = 2048


class Scorer(Fitted, Protocol):
    def scores(self, matrix: Matrix) -> Floats: ...


S = TypeVar("S", bound=Scorer)


class SingleStage(ABC):
    """A family that need only say how to `train`. Its time grows as the number of rows to the power `growth`."""

    growth: ClassVar[float] = 1.0

    @abstractmethod
    def train(self, examples: Examples, seed: int) -> Scorer: ...

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> list[Scorer]:
        model = self.train(examples, seed) if examples.teach else Constant.fit(examples)
        return one_stage(model, examples, held_out, watch)


def one_stage(model: S, examples: Examples, held_out: Matrix, watch: Watch) -> list[S]:
    """Report a finished model to the watch as its only stage."""
    watch.steps = watch.steps or [1]
    watch.record(model.scores(held_out) if len(held_out.dense) else np.empty((0, examples.objective.width)))
    return [model]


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

    def lower(self, dense: Tensor) -> Tensor:
        return dense.for_each_row(self.row)
