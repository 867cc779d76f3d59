"""What evaluating, explaining and deciding ask of a model."""

from typing import Protocol

from learnloop.arrays import Floats
from learnloop.data.columns import Column
from learnloop.data.table import Table
from learnloop.data.target import Target


class Predictor(Protocol):
    @property
    def target(self) -> Target: ...

    @property
    def columns(self) -> tuple[Column, ...]:
        """The inputs, with the types and formats that they had in training."""

    @property
    def prior(self) -> Floats:
        """What `expected` would be with no inputs: the class shares, or the typical value."""

    def expected(self, table: Table) -> Floats:
        """Return a row for each of the table's: the probability of each class, or one predicted number.

        The table has been read like `columns`.
        """
