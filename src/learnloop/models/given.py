"""A linear model whose parameters were given by hand, so that nothing is learned but what stands in for a blank."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from learnloop.arrays import Floats
from learnloop.frozen import frozen
from learnloop.models.family import Examples, Matrix
from learnloop.models.lowering import Tensor
from learnloop.models.single_stage import one_stage
from learnloop.models.watch import Watch

_LARGEST = 1e30


@frozen
class GivenFormula:
    """`Linear(weights=...)` in the units of the matrix and the labels, with a weight for each of some `columns`."""

    family: ClassVar[str] = "hand-given linear"

    columns: tuple[int, ...]
    weights: tuple[float, ...]
    bias: float

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> list["GivenFit"]:
        known = (values[~np.isnan(values)] for values in examples.matrix.dense.T[list(self.columns)])
        medians = np.array([np.median(values) if len(values) else 0.0 for values in known])
        return one_stage(GivenFit(self, medians), examples, held_out, watch)


@dataclass(frozen=True)
class GivenFit:
    formula: GivenFormula
    medians: Floats

    def scores(self, matrix: Matrix) -> Floats:
        values = matrix.dense[:, self.formula.columns]
        scores = np.where(np.isnan(values), self.medians, values) @ np.array(self.formula.weights) + self.formula.bias
        return scores[:, None].clip(-_LARGEST, _LARGEST)

    def lower(self, dense: Tensor) -> Tensor:
        values = dense.columns(self.formula.columns).fill_missing(self.medians).cast(np.float64)
        scores = values.op("Gemm", dense.exact([self.formula.weights]), dense.exact([self.formula.bias]), transB=1)
        return scores.cast(np.float32).clip(-_LARGEST, _LARGEST)
