"""Linear and logistic regression with a ridge penalty, on dense columns and on words."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen
from learnloop.models.family import Examples, Matrix
from learnloop.models.lbfgs import descend
from learnloop.models.objectives import LogLoss
from learnloop.models.watch import Watch

if TYPE_CHECKING:
    from learnloop.models.lowering import Tensor

_STEPS_PER_PENALTY = 25


@frozen
class Linear:
    """Tries each penalty in turn, from the strongest, each starting where the last ended."""

    family: ClassVar[str] = "linear"

    penalties: tuple[float, ...] = (300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.02)
    token_scale: float = 3.0

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> list["Coefficients"]:
        problem = _Ridge(examples, self.token_scale)
        point, path = problem.start, []
        plan = [_STEPS_PER_PENALTY] * len(self.penalties)
        for stage, penalty in zip(
            watch.stages(plan, patience=_STEPS_PER_PENALTY, spread=True), self.penalties, strict=False
        ):
            points = descend(partial(problem.loss, penalty=penalty), point, problem.curvature(penalty))
            for _ in stage:
                point = next(points, point)
            path.append(problem.coefficients(point))
            watch.record(path[-1].scores(held_out))
        return path


@dataclass(frozen=True)
class Coefficients:
    bias: Floats
    dense: Floats
    tokens: Floats | None = None

    def scores(self, matrix: Matrix) -> Floats:
        scores = matrix.dense @ self.dense + self.bias
        return scores if self.tokens is None else scores + matrix.tokens @ self.tokens

    def lower(self, dense: "Tensor") -> "Tensor":
        from learnloop.models.lowering import token_sum

        scores = dense.affine(self.dense, self.bias)
        return scores if self.tokens is None else scores + token_sum(dense.builder, self.tokens)


def pool_tokens(models: list[Coefficients]) -> list[Coefficients]:
    """Move every model's token weights to the first. The sum of their scores is the same, and the file smaller."""
    tables = [model.tokens for model in models if model.tokens is not None]
    pooled = np.sum(tables, axis=0) if tables else None
    return [replace(model, tokens=None if index else pooled) for index, model in enumerate(models)]


class _Ridge:
    """The penalised loss over one flat vector: a row of biases, a row per dense column, then a row per token."""

    def __init__(self, examples: Examples, token_scale: float) -> None:
        self.examples, self.width = examples, examples.objective.width
        dense, tokens = examples.matrix.dense, examples.matrix.tokens
        self.weights = examples.weights.astype(np.float32)
        self.centre = self.weights @ dense / self.weights.sum()
        self.dense = dense - self.centre
        self.split = 1 + dense.shape[1]
        squares = [[self.weights.sum()], self.weights @ self.dense**2]
        softness = [np.array([np.inf]), np.ones(dense.shape[1])]
        self.tokens = None
        if tokens is not None:
            rows = np.bincount(tokens.indices, minlength=tokens.shape[1])
            self.shared = np.flatnonzero(rows > 1)  # A token in one row teaches nothing about another.
            self.tokens = tokens[:, self.shared]
            squares.append(self.tokens.power(2).T @ self.weights)
            softness.append((token_scale * _rarity(rows[self.shared], len(dense))) ** 2)
        bend = 0.15 / self.width**0.5 if isinstance(examples.objective, LogLoss) else 1.0
        self.squares = np.repeat(np.concatenate(squares) * bend, self.width).astype(np.float32)
        self.stiffness = np.repeat(1 / np.concatenate(softness), self.width).astype(np.float32)
        self.start = np.zeros_like(self.squares)
        self.start[: self.width] = examples.objective.prior(examples.labels, examples.weights)

    def curvature(self, penalty: float) -> Floats:
        return self.squares + penalty * self.stiffness + 1e-6

    def loss(self, point: Floats, penalty: float) -> tuple[float, Floats]:
        examples, tokens = self.examples, self.tokens
        rows = point.reshape(-1, self.width)
        scores = self.dense @ rows[1 : self.split] + rows[0]
        if tokens is not None:
            scores += tokens @ rows[self.split :]
        slopes = examples.objective.gradient(scores, examples.labels) * self.weights[:, None]
        parts = [slopes.sum(axis=0, keepdims=True), self.dense.T @ slopes]
        if tokens is not None:
            parts.append(tokens.T @ slopes)
        pull = penalty * self.stiffness * point
        value = examples.weights @ examples.objective.loss(scores, examples.labels) + 0.5 * float(pull @ point)
        return float(value), np.concatenate(parts).ravel() + pull

    def coefficients(self, point: Floats) -> Coefficients:
        rows = point.reshape(-1, self.width)
        dense = rows[1 : self.split]
        tokens = None
        if self.tokens is not None:
            tokens = np.zeros((self.examples.matrix.tokens.shape[1], self.width), dtype=np.float32)
            tokens[self.shared] = rows[self.split :]
        return Coefficients(rows[0] - self.centre @ dense, dense, tokens)


def _rarity(rows_with_token: Ints, rows: int) -> Floats:
    """Return inverse document frequencies that average 1. Scaling a token's freedom by them equals TF-IDF."""
    rarity = 1 + np.log((1 + rows) / (1 + rows_with_token))
    return rarity * rows_with_token.sum() / max(rarity @ rows_with_token, 1)
