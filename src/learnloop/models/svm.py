"""Support vector machines, fitted by scikit-learn's libsvm."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations, pairwise
from operator import add
from typing import Any, ClassVar

import numpy as np

from learnloop.arrays import Floats
from learnloop.frozen import frozen
from learnloop.models.family import Examples, Matrix
from learnloop.models.lowering import Tensor, side_by_side
from learnloop.models.multiclass import Coupling
from learnloop.models.objectives import LogLoss
from learnloop.models.settings import Setting
from learnloop.models.single_stage import BLOCK_ROWS, SingleStage

_LOG_ODDS_PER_MARGIN = 3.0  # A usual slope for Platt's sigmoid. Held-out rows then correct it.
_WIDEST_MARGIN = 1e6


@frozen
class SVM(SingleStage):
    """A support vector machine on standard scores.

    `cost` is the C of the textbooks. `gamma` is by default 1 over the columns' summed variance. `degree` is the
    polynomial kernel's, and `margin` is the error that regression ignores, in standard deviations of the target.
    """

    family: ClassVar[str] = "svm"
    growth: ClassVar[float] = 2.2

    cost: Setting[float] = (1.0, 10.0)
    kernel: Setting[str] = "rbf"
    gamma: Setting[float] | None = None
    degree: Setting[int] = 3
    margin: Setting[float] = 0.1

    def train(self, examples: Examples, seed: int) -> "SupportVectors":
        from sklearn.svm import SVC, SVR

        examples = examples.with_weight()
        dense, objective = examples.matrix.dense.astype(np.float64), examples.objective
        settings = {
            "C": self.cost,
            "kernel": "poly" if self.kernel == "polynomial" else self.kernel,
            "gamma": self.gamma or 1 / (float(dense.var(axis=0).sum()) or 1),
            "degree": self.degree,
            "coef0": 1.0,
        }
        if not isinstance(objective, LogLoss):
            return SupportVectors(SVR(epsilon=self.margin, **settings).fit(dense, examples.labels, examples.weights))
        estimator = SVC(decision_function_shape="ovo", random_state=seed, **settings)
        estimator.fit(dense, examples.labels, examples.weights)
        # libsvm's margin favours the first class of a pair, but scikit-learn turns it round if there is only one pair.
        pairs = [pair if len(estimator.classes_) == 2 else pair[::-1] for pair in combinations(estimator.classes_, 2)]
        return SupportVectors(estimator, Coupling(pairs, objective))


@dataclass(frozen=True)
class SupportVectors:
    estimator: Any
    coupling: Coupling | None = None

    def scores(self, matrix: Matrix) -> Floats:
        measure = self.estimator.decision_function if self.coupling else self.estimator.predict
        margins = measure(matrix.dense).reshape(len(matrix.dense), -1).clip(-_WIDEST_MARGIN, _WIDEST_MARGIN)
        return self.coupling.scores(margins * _LOG_ODDS_PER_MARGIN) if self.coupling else margins

    def lower(self, dense: Tensor) -> Tensor:
        # A margin is a small difference of large sums, so it is found in float64.
        margins = self._lower_sums(dense.cast(np.float64)) + dense.exact(self.estimator.intercept_)
        margins = margins.cast(np.float32).clip(-_WIDEST_MARGIN, _WIDEST_MARGIN)
        return self.coupling.lower(margins * _LOG_ODDS_PER_MARGIN) if self.coupling else margins

    def _lower_sums(self, x: Tensor) -> Tensor:
        estimator = self.estimator
        if not len(estimator.support_):
            return x @ x.exact(np.zeros((estimator.n_features_in_, 1)))
        if estimator.kernel == "linear":
            return x @ x.exact(estimator.coef_.T)
        lengths = x.op("ReduceSumSquare", [1]) * x.exact(estimator.gamma)

        def summed(start: int, end: int) -> Tensor:
            blocks = (slice(at, min(at + BLOCK_ROWS, end)) for at in range(start, end, BLOCK_ROWS))
            return reduce(add, (self._kernel(x, lengths, at) @ x.exact(estimator.dual_coef_.T[at]) for at in blocks))

        if len(estimator.intercept_) == 1:
            return summed(0, len(estimator.support_))
        # Each class's vectors have a coefficient against every other class, and a pair's margin adds both sides.
        classes = len(estimator.classes_)
        sides = side_by_side([summed(*ends) for ends in pairwise([0, *np.cumsum(estimator.n_support_)])])
        first, second = np.triu_indices(classes, 1)
        return sides.columns(first * (classes - 1) + second - 1) + sides.columns(second * (classes - 1) + first)

    def _kernel(self, x: Tensor, lengths: Tensor, block: slice) -> Tensor:
        vectors, gamma = self.estimator.support_vectors_[block], self.estimator.gamma
        if self.estimator.kernel == "poly":
            return x.op("Gemm", x.exact(gamma * vectors.T), x.exact([1])).op("Pow", x.exact(self.estimator.degree))
        closeness = x.op("Gemm", x.exact(2 * gamma * vectors.T), x.exact(-gamma * (vectors**2).sum(axis=1)))
        return (closeness - lengths).op("Exp")
