"""Linear and logistic regression with a ridge or lasso penalty, on dense columns and on words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from learnloop.arrays import Floats, row_blocks
from learnloop.errors import DataError, LearnloopError
from learnloop.frozen import frozen
from learnloop.models.family import Examples, Matrix
from learnloop.models.geometry import shared_tokens
from learnloop.models.lbfgs import Descent
from learnloop.models.lowering import Tensor, token_sum
from learnloop.models.objectives import LogLoss, SquaredLoss
from learnloop.models.polynomial import Products
from learnloop.models.settings import Setting
from learnloop.models.watch import Watch

SHORT_PATH = (100.0, 20.0, 5.0, 1.2, 0.3, 0.06)  # Penalties for fits whose steps are dear, as on words.
_RIDGE_PATH = (300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.02)
_LASSO_PATH = np.geomspace(5, 0.005, 16)  # Times the root of the rows, which is how hard a useless column pulls.
_STEPS_PER_PENALTY = 25
_STEPS_TO_CONVERGE = 400
_BLOCK_CELLS = 600_000  # Few enough that the gradient finds them in the cache, where the scores left them.


@frozen
class Linear:
    """Linear or logistic regression. It tries each of `penalties` in turn, each starting where the last ended.

    By default they fall to almost none. `l1_ratio` is the share of each that is the lasso's, which sets weights to
    exactly 0, and the rest is ridge.

    `degree` adds the columns' products up to that degree. Given `weights`, by column name or in the columns' order,
    nothing is learned: the score is `bias` plus the weighted sum.

    >>> Linear(weights={"phrases": 1.4, "links": 0.8}, bias=-2).score({"phrases": 2, "links": 1}).round(1)
    np.float64(1.6)
    """

    family: ClassVar[str] = "linear"

    penalties: Setting[float] | None = None
    l1_ratio: Setting[float] = 0.0
    token_scale: float = 3.0
    degree: Setting[int] = 1
    weights: Mapping[str, float] | Sequence[float] | None = None
    bias: float | None = None
    converge: bool = False  # A blend needs only a rough fit, but a formula that people will read needs the optimum.

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> list["Coefficients"]:
        assert isinstance(self.degree, int)
        assert isinstance(self.l1_ratio, int | float)
        products = Products.fit(examples.matrix.dense, self.degree) if self.degree > 1 else None
        if products:
            examples = replace(examples, matrix=replace(examples.matrix, dense=products.apply(examples.matrix.dense)))
            held_out = replace(held_out, dense=products.apply(held_out.dense))
        problem, l1_ratio = _Likelihood(examples, self.token_scale), self.l1_ratio
        penalties = self._path(len(examples.labels))
        steps, tolerance = (_STEPS_TO_CONVERGE, 1e-7) if self.converge else (_STEPS_PER_PENALTY, 1e-5)
        quadratic = isinstance(examples.objective, SquaredLoss) and not l1_ratio
        descent = Descent(problem.loss, problem.start, problem.curvature)
        # The lasso's first penalties may all leave every weight at 0, which is no sign that the best has passed.
        patience = math.inf if l1_ratio else steps * (1 + self.converge)
        point, path = problem.start, []
        for stage, penalty in zip(
            watch.stages([steps] * len(penalties), patience, spread=True), penalties, strict=False
        ):
            if self.converge and quadratic and problem.tokens is None:
                points = iter([problem.solve(penalty)])
            else:
                lasso = penalty * l1_ratio * np.sqrt(problem.stiffness) if l1_ratio else None
                points = descent.steps(penalty * (1 - l1_ratio) * problem.stiffness, lasso, tolerance)
            for _ in stage:
                point = next(points, point)
            model = problem.coefficients(point)
            watch.record(model.scores(held_out))
            path.append(replace(model, products=products))
        return path

    def _path(self, rows: int) -> list[float]:
        if self.penalties is not None:
            return sorted(np.ravel(self.penalties).tolist(), reverse=True)
        usual = (_LASSO_PATH * math.sqrt(rows)).tolist() if self.l1_ratio else _RIDGE_PATH
        # Where the rows follow a formula exactly, the path must end near enough to no penalty to find it.
        return [*usual, 1e-5] if self.converge else [*usual]

    def score(self, rows: Any) -> Any:
        """Return the hand-given formula's value for one row, or for each of several.

        Weights by name take a dict or any table. Weights in order take a row of numbers, or a list or array of rows.
        """
        names, weights = self.given()
        if names:
            from learnloop.data.reading import as_table

            table = as_table([rows] if isinstance(rows, Mapping) else rows)
            columns = np.transpose([table.values[table.find(name)].to_numpy() for name in names])
            rows = columns[0] if isinstance(rows, Mapping) else columns
        try:
            return np.asarray(rows, dtype=np.float64) @ weights + (self.bias or 0)
        except (TypeError, ValueError):
            raise DataError(f"The formula has {len(weights)} weights. Give it rows of as many numbers.") from None

    def given(self) -> tuple[list[str], Floats]:
        """Return the names, if any, and the values of the hand-given weights."""
        named = self.weights if isinstance(self.weights, Mapping) else {}
        weights = np.array(list(named.values()) or self.weights, dtype=object, ndmin=1)
        if not len(weights) or not all(isinstance(n, Real) and math.isfinite(n) for n in [*weights, self.bias or 0]):
            raise LearnloopError(
                f"Linear has weights={self.weights!r} and bias={self.bias!r}. To give a formula by hand, give a number "
                "for each column and one for the bias, as in weights={'links': 0.8}, bias=-2."
            )
        if self.degree != 1:
            raise LearnloopError("Hand-given weights take no degree. Add the products to the table as columns.")
        return [str(name) for name in named], weights.astype(np.float64)


@dataclass(frozen=True)
class Coefficients:
    bias: Floats
    dense: Floats
    tokens: Floats | None = None
    products: Products | None = None

    def scores(self, matrix: Matrix) -> Floats:
        scores = (self.products.apply(matrix.dense) if self.products else matrix.dense) @ self.dense + self.bias
        return scores if self.tokens is None else scores + matrix.tokens @ self.tokens

    def lower(self, dense: Tensor) -> Tensor:
        scores = (self.products.lower(dense) if self.products else dense).affine(self.dense, self.bias)
        return scores if self.tokens is None else scores + token_sum(dense.builder, self.tokens)


class _Likelihood:
    """The summed loss over one flat vector: a row of biases, a row per dense column, then a row per token.

    The biases are the scores at the columns' means, so that they need not move when the weights do. A class that the
    examples lack gets half a row there, as in the prior, or its bias would fall without end.
    """

    def __init__(self, examples: Examples, token_scale: float) -> None:
        self.examples, self.width = examples, examples.objective.width
        dense, tokens = examples.matrix.dense, examples.matrix.tokens
        self.weights = examples.weights.astype(np.float32)
        self.centre = self.weights @ dense / self.weights.sum()
        self.split = 1 + dense.shape[1]
        self.blocks = row_blocks(len(dense), max(_BLOCK_CELLS // (self.split + 8 * self.width), 256))
        spreads = sum(self.weights[block] @ (dense[block] - self.centre) ** 2 for block in self.blocks)
        squares = [[self.weights.sum()], spreads]
        softness = [np.array([np.inf]), np.ones(dense.shape[1])]
        self.tokens = None
        if tokens is not None:
            self.shared, rarity = shared_tokens(tokens)
            self.tokens = tokens[:, self.shared]
            squares.append(self.tokens.power(2).T @ self.weights)
            softness.append((token_scale * rarity) ** 2)  # Scaling a token's freedom so equals TF-IDF.
        bend, self.absent = 1.0, np.empty(0, np.int64)
        if isinstance(examples.objective, LogLoss):
            bend = 0.15 / self.width**0.5
            self.absent = np.flatnonzero(np.bincount(examples.labels, self.weights, examples.objective.classes) == 0)
        self.curvature = np.repeat(np.concatenate(squares) * bend + 1e-6, self.width).astype(np.float32)
        self.stiffness = np.repeat(1 / np.concatenate(softness), self.width).astype(np.float32)
        self.start = np.zeros_like(self.curvature)
        self.start[: self.width] = examples.objective.prior(examples.labels, examples.weights)

    def loss(self, point: Floats) -> tuple[float, Floats]:
        examples, tokens = self.examples, self.tokens
        rows = point.reshape(-1, self.width)
        by_column = rows[1 : self.split]
        bias = rows[0] - self.centre @ by_column
        by_words = None if tokens is None else tokens @ rows[self.split :]
        value, gradient = 0.0, np.zeros_like(rows)
        for block in self.blocks:
            dense, labels = examples.matrix.dense[block], examples.labels[block]
            # Column by column in memory, the softmax's sums over a few classes run several times faster.
            scores = (by_column.T @ dense.T).T + bias
            if by_words is not None:
                scores += by_words[block]
            value += float(examples.weights[block] @ examples.objective.loss(scores, labels))
            slopes = examples.objective.gradient(scores, labels) * self.weights[block, None]
            gradient[0] += slopes.sum(axis=0)
            gradient[1 : self.split] += dense.T @ slopes
            if by_words is not None:
                by_words[block] = slopes
        gradient[1 : self.split] -= np.outer(self.centre, gradient[0])
        if tokens is not None:
            gradient[self.split :] = tokens.T @ by_words
        if len(self.absent):
            scores = np.tile(rows[0], (len(self.absent), 1))
            value += float(examples.objective.loss(scores, self.absent).sum()) / 2
            gradient[0] += examples.objective.gradient(scores, self.absent).sum(axis=0) / 2
        return value, gradient.ravel()

    def solve(self, penalty: float) -> Floats:
        """Return the least point of the squared loss on dense columns; the shortest, if columns are redundant."""
        spreads, directions, pulls = self._normal_equations
        kept = spreads > 1e-12 * spreads[-1]
        return np.append(self.start[0], directions[:, kept] @ (pulls[kept] / (spreads[kept] + penalty)))

    @cached_property
    def _normal_equations(self) -> tuple[Floats, Floats, Floats]:
        examples, products, pulls = self.examples, np.zeros((self.split - 1,) * 2), np.zeros(self.split - 1)
        for block in self.blocks:
            roots = np.sqrt(examples.weights[block])
            scaled = (examples.matrix.dense[block] - self.centre) * roots[:, None]
            products += scaled.T @ scaled
            pulls += (roots * (examples.labels[block] - self.start[0])) @ scaled
        spreads, directions = np.linalg.eigh(products)
        return spreads, directions, pulls @ directions

    def coefficients(self, point: Floats) -> Coefficients:
        rows = point.reshape(-1, self.width)
        dense = rows[1 : self.split]
        tokens = None
        if self.tokens is not None:
            tokens = np.zeros((self.examples.matrix.tokens.shape[1], self.width), dtype=np.float32)
            tokens[self.shared] = rows[self.split :]
        return Coefficients(rows[0] - self.centre @ dense, dense, tokens)
