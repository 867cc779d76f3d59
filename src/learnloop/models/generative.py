"""Classifiers that model how each class's rows are spread, and turn that round by Bayes' rule."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from learnloop.arrays import Floats
from learnloop.frozen import frozen
from learnloop.models.classes import from_logits, lower_logits, widen
from learnloop.models.family import Examples, Matrix
from learnloop.models.linear import Coefficients
from learnloop.models.lowering import Tensor, token_sum
from learnloop.models.objectives import LogLoss, Objective
from learnloop.models.settings import Setting
from learnloop.models.single_stage import SingleStage

_ABSENT = -30.0  # The logit of a class with no training rows.


@frozen
class LDA(SingleStage):
    """Linear discriminant analysis: a Gaussian for each class, all with one covariance.

    `shrinkage` moves that covariance towards a multiple of the identity.
    """

    family: ClassVar[str] = "lda"

    shrinkage: Setting[float] = (0.001, 0.1, 0.5)

    def train(self, examples: Examples, seed: int) -> Coefficients:
        # scikit-learn's estimator takes no row weights, so only the shrinkage is its own.
        from sklearn.covariance import shrunk_covariance

        examples = examples.with_weight()
        objective, dense, weights = examples.objective, examples.matrix.dense.astype(np.float64), examples.weights
        assert isinstance(objective, LogLoss)
        present, labels = np.unique(examples.labels, return_inverse=True)
        totals = np.bincount(labels, weights)
        means = np.column_stack([np.bincount(labels, weights * column) for column in dense.T]) / totals[:, None]
        dense -= means[labels]
        dense *= np.sqrt(weights / weights.sum())[:, None]
        # The floor lets a column that is constant within each class separate them, rather than be ignored.
        covariance = shrunk_covariance(dense.T @ dense, self.shrinkage) + 1e-8 * np.eye(dense.shape[1])
        slopes = np.linalg.solve(covariance, means.T)
        bias = np.log(totals / totals.sum()) - 0.5 * (means.T * slopes).sum(axis=0)
        slopes, bias = widen(slopes, present, objective.classes), widen(bias, present, objective.classes, _ABSENT)
        return Coefficients(np.diff(bias), np.diff(slopes)) if objective.classes == 2 else Coefficients(bias, slopes)


@frozen
class NaiveBayes(SingleStage):
    """Takes columns as independent within a class: numbers as Gaussian, categories and words by their counts.

    `smoothing` is added to every count, and `variance_floor`, a share of a column's variance, to every class's.
    """

    family: ClassVar[str] = "naive-bayes"

    smoothing: Setting[float] = 1.0
    variance_floor: Setting[float] = (0.001, 0.1)

    def train(self, examples: Examples, seed: int) -> "Likelihoods":
        from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB

        examples = examples.with_weight()
        matrix, labels, weights, objective = examples.matrix, examples.labels, examples.weights, examples.objective
        assert isinstance(objective, LogLoss)
        numbers, codes = _parted(matrix)
        gaussian = categorical = words = None
        if numbers.size:
            gaussian = GaussianNB(var_smoothing=0).fit(numbers, labels, weights)
            gaussian.var_ += self.variance_floor  # The columns are standard scores.
        if codes.size:
            categorical = CategoricalNB(alpha=self.smoothing, min_categories=matrix.levels).fit(codes, labels, weights)
        totals = np.bincount(labels, weights)
        if matrix.tokens is not None and matrix.tokens.nnz:
            # Most hashed places hold no word, and smoothing them too would drown the counts.
            seen = np.flatnonzero(np.bincount(matrix.tokens.indices))
            alpha = self.smoothing * matrix.tokens.data.mean()
            words = np.zeros((matrix.tokens.shape[1], np.count_nonzero(totals)), dtype=np.float32)
            logs = MultinomialNB(alpha=alpha).fit(matrix.tokens[:, seen], labels, weights).feature_log_prob_
            words[seen] = (logs - logs.mean(axis=0)).T
        return Likelihoods(totals / totals.sum(), gaussian, categorical, words, matrix.levels, objective)


def _parted(matrix: Matrix) -> tuple[Floats, Floats]:
    return matrix.numbers.astype(np.float64), matrix.codes


@dataclass(frozen=True)
class Likelihoods:
    shares: Floats
    gaussian: Any
    categorical: Any
    words: Floats | None
    levels: tuple[int, ...]
    objective: Objective

    def scores(self, matrix: Matrix) -> Floats:
        prior = np.log(self.shares[self.shares > 0])
        logits = np.zeros((len(matrix.dense), 1)) + prior
        for estimator, columns in zip((self.gaussian, self.categorical), _parted(matrix), strict=True):
            if estimator is not None:
                logits += estimator.predict_joint_log_proba(columns) - prior
        if self.words is not None:
            logits += matrix.tokens @ self.words
        return from_logits(self._all_classes(logits, -np.inf), self.objective)

    def lower(self, dense: Tensor) -> Tensor:
        bias, parts, numbers = np.log(self.shares[self.shares > 0]), [], 0
        if self.gaussian is not None:
            mean, variance = self.gaussian.theta_, self.gaussian.var_
            numbers = mean.shape[1]
            x = dense.columns(range(numbers)).cast(np.float64)
            powers = x.op("Concat", x * x, axis=1)
            parts.append(powers @ x.exact(self._all_classes(np.hstack([mean / variance, -0.5 / variance]).T)))
            bias = bias - 0.5 * (mean**2 / variance + np.log(variance)).sum(axis=1)
        if self.categorical is not None:
            table = dense.exact(self._all_classes(np.hstack(self.categorical.feature_log_prob_).T))
            codes = dense.columns(numbers + np.arange(len(self.levels))).cast(np.int64)
            logs = table.op("Gather", codes.op("Add", np.cumsum([0, *self.levels[:-1]])))
            parts.append(logs.op("ReduceSum", [1], keepdims=0))
        if self.words is not None:
            parts.append(token_sum(dense.builder, self._all_classes(self.words)).cast(np.float64))
        return lower_logits(sum(parts, dense.exact(self._all_classes(bias, -np.inf))), self.objective)

    def _all_classes(self, values: Floats, fill: float = 0.0) -> Floats:
        return widen(values, np.flatnonzero(self.shares), max(self.objective.width, 2), fill)
