"""What every model family is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from learnloop.arrays import Array, Bools, Floats, Ints
from learnloop.models.lowering import Tensor
from learnloop.models.objectives import LogLoss, Objective
from learnloop.models.watch import Watch


@dataclass(frozen=True)
class Matrix:
    """Encoded rows. The last columns of `dense` are category codes, as many as `levels` has entries."""

    dense: Floats
    levels: tuple[int, ...] = ()
    tokens: Any = None  # A SciPy CSR array of the words in each row, if there is text.

    @property
    def numbers(self) -> Floats:
        return self.dense[:, : self.dense.shape[1] - len(self.levels)]

    @property
    def codes(self) -> Floats:
        return self.dense[:, self.dense.shape[1] - len(self.levels) :]

    def take(self, rows: Ints | slice) -> "Matrix":
        return Matrix(self.dense[rows], self.levels, None if self.tokens is None else self.tokens[rows])


def stacked(first: Matrix, second: Matrix) -> Matrix:
    from scipy.sparse import vstack

    tokens = None if first.tokens is None else vstack([first.tokens, second.tokens], format="csr")
    return Matrix(np.vstack([first.dense, second.dense]), first.levels, tokens)


@dataclass(frozen=True)
class Votes:
    """Where the user's rules fire, with a column for each, and the class that each speaks for."""

    on_labelled: Bools
    on_unlabelled: Bools
    classes: Ints


@dataclass(frozen=True)
class Unlabelled:
    """Rows with no label, encoded as the examples are. None of them is a held-out row."""

    matrix: Matrix
    votes: Votes | None = None
    fair: Bools | None = None  # Which examples were drawn at random from rows like these, unless all were.

    def __len__(self) -> int:
        return len(self.matrix.dense)


@dataclass(frozen=True)
class Examples:
    """Rows to learn from. Labels are class indices or standardised numbers, and weights average 1."""

    matrix: Matrix
    labels: Array
    weights: Floats
    objective: Objective
    unlabelled: Unlabelled | None = None  # Given only to the families that use them.

    @property
    def teach(self) -> bool:
        """Whether the rows that count have two different labels. A fold of a rare class may not."""
        labels = self.labels[self.weights > 0]
        return bool(len(labels) and np.ptp(labels))

    @property
    def class_shares(self) -> Floats:
        assert isinstance(self.objective, LogLoss)
        return self.objective.probabilities(self.objective.prior(self.labels, self.weights)[None])[0]

    def take(self, rows: Ints) -> "Examples":
        """Return some of the examples, with weights that average 1 again."""
        weights = self.weights[rows]
        weights = weights / weights.mean() if weights.any() else weights
        return Examples(self.matrix.take(rows), self.labels[rows], weights, self.objective)

    def with_weight(self) -> "Examples":
        """Drop rows of weight 0, so that a class which has only such rows is absent rather than empty."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))


class Fitted(Protocol):
    def lower(self, dense: Tensor) -> Tensor:
        """Add the operators that turn `Matrix.dense` into scores."""


class Recipe(Protocol):
    """A family with its settings."""

    @property
    def family(self) -> str: ...

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> Sequence[Fitted]:
        """Learn in stages, as `watch` allows, and return the model as it stood after each.

        After each stage, give `watch` the scores of the held-out rows, of which there may be none.
        """
