"""What every model family is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from learnloop.arrays import Array, Floats
from learnloop.models.objectives import Objective

if TYPE_CHECKING:
    from learnloop.models.lowering import Tensor
    from learnloop.models.watch import Watch


@dataclass(frozen=True)
class Matrix:
    """Encoded rows. The last columns of `dense` are category codes, as many as `levels` has entries."""

    dense: Floats
    levels: tuple[int, ...] = ()
    tokens: Any = None  # A SciPy CSR array of the words in each row, if there is text.


@dataclass(frozen=True)
class Examples:
    """Rows to learn from. Labels are class indices or standardised numbers, and weights average 1."""

    matrix: Matrix
    labels: Array
    weights: Floats
    objective: Objective


class Fitted(Protocol):
    def lower(self, dense: "Tensor") -> "Tensor":
        """Add the operators that turn `Matrix.dense` into scores."""


class Recipe(Protocol):
    """A family with its settings."""

    @property
    def family(self) -> str: ...

    def fit(self, examples: Examples, held_out: Matrix, watch: "Watch", seed: int) -> Sequence[Fitted]:
        """Learn in stages, as `watch` allows, and return the model as it stood after each.

        After each stage, give `watch` the scores of the held-out rows, of which there may be none.
        """
