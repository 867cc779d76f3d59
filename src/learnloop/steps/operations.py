"""What fitted steps compute. Each gives new numbers, and its graph is its only implementation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from learnloop.arrays import LARGEST, Floats

if TYPE_CHECKING:
    from learnloop.models.lowering import Builder, Tensor


@dataclass(frozen=True)
class Operation:
    columns: list[int]

    def lower(self, builder: "Builder") -> "Tensor":
        return builder.input("numbers").columns(self.columns)


@dataclass(frozen=True)
class Filled(Operation):
    values: Floats

    def lower(self, builder: "Builder") -> "Tensor":
        return super().lower(builder).fill_missing(self.values)


@dataclass(frozen=True)
class Rescaled(Operation):
    """`start` becomes `low`, and `start + span` becomes `high`."""

    start: Floats
    span: Floats
    low: float = 0.0
    high: float = 1.0

    def lower(self, builder: "Builder") -> "Tensor":
        return _finite((super().lower(builder) - self.start) / self.span * (self.high - self.low) + self.low)


@dataclass(frozen=True)
class Binned(Operation):
    """How many of the edges one number reaches."""

    edges: Floats

    def lower(self, builder: "Builder") -> "Tensor":
        number = super().lower(builder)
        reached = number.op("GreaterOrEqual", self.edges).cast(np.float32).op("ReduceSum", [1])
        return reached + number * 0  # A missing number stays missing.


@dataclass(frozen=True)
class Placed(Operation):
    """The place of one number or code among `keys`. Any other value is missing."""

    keys: Floats
    of_code: bool

    def lower(self, builder: "Builder") -> "Tensor":
        source = builder.input("codes", np.int64).columns(self.columns) if self.of_code else super().lower(builder)
        return source.cast(np.float32).op(
            "LabelEncoder",
            keys_tensor=self.keys.astype(np.float32),
            values_tensor=np.arange(len(self.keys), dtype=np.float32),
            default_tensor=np.full(1, np.nan, dtype=np.float32),
        )


@dataclass(frozen=True)
class Indicated(Placed):
    """A column for each key: 1 where the value is that key."""

    def lower(self, builder: "Builder") -> "Tensor":
        return super().lower(builder).op("Equal", np.arange(len(self.keys), dtype=np.float32)).cast(np.float32)


@dataclass(frozen=True)
class Function(Operation):
    """An ONNX operator of each number plus its offset. Where it has no finite value, the result is missing."""

    operator: str
    offsets: Floats

    def lower(self, builder: "Builder") -> "Tensor":
        return _finite((super().lower(builder) + self.offsets).op(self.operator))


@dataclass(frozen=True)
class Quotient(Operation):
    origins: Floats

    def lower(self, builder: "Builder") -> "Tensor":
        both = super().lower(builder) + self.origins
        return _finite(both.columns([0]) / both.columns([1]))


@dataclass(frozen=True)
class Projected(Operation):
    """Weighted sums of centred numbers. A missing number counts as its mean."""

    means: Floats
    weights: Floats

    def lower(self, builder: "Builder") -> "Tensor":
        return _finite((super().lower(builder) - self.means).fill_missing(0) @ self.weights)


def _finite(numbers: "Tensor") -> "Tensor":
    return numbers.builder.op("Where", numbers.op("Abs").op("LessOrEqual", LARGEST), numbers, np.nan)
