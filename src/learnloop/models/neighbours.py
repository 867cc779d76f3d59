"""Nearest neighbours: the model is its training rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen
from learnloop.models.classes import lower_logits
from learnloop.models.family import Examples, Matrix
from learnloop.models.lowering import Tensor, side_by_side
from learnloop.models.objectives import LogLoss, Objective
from learnloop.models.settings import Setting
from learnloop.models.single_stage import BLOCK_ROWS, SingleStage

# Coordinates are whole numbers, so float64 distances are exact. Rounding errors would differ from batch to batch, and
# choose differently among the equally near rows that most tables have.
_LARGEST_STORED = 2**16
_LARGEST_ASKED = 2**22


@frozen
class Neighbours(SingleStage):
    """The vote, or the mean, of the `count` nearest training rows, by Euclidean distance between standard scores."""

    family: ClassVar[str] = "neighbours"

    count: Setting[int] = (15, 5, 45, 1)

    def train(self, examples: Examples, seed: int) -> "StoredRows":
        assert isinstance(self.count, int)
        # Ties go to the earlier row, so the order must say nothing about the label.
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(examples.weights))
        dense, objective = examples.matrix.dense[rows], examples.objective
        scale = 2.0 ** np.floor(np.log2(_LARGEST_STORED / max(float(np.abs(dense).max()), 1e-20)))
        return StoredRows(
            rows=rows,
            points=np.round(dense.astype(np.float64) * scale),
            scale=scale,
            labels=examples.labels[rows],
            weights=examples.weights[rows],
            count=min(self.count, len(rows)),
            objective=objective,
            prior=examples.class_shares if isinstance(objective, LogLoss) else None,
        )


@dataclass(frozen=True)
class StoredRows:
    """For classes, one more vote, split as `prior`, keeps unanimous neighbours from claiming certainty."""

    rows: Ints  # The place of each point among the examples.
    points: Floats
    scale: float
    labels: Floats
    weights: Floats
    count: int
    objective: Objective
    prior: Floats | None

    def scores(self, matrix: Matrix) -> Floats:
        from sklearn.neighbors import NearestNeighbors

        # A last coordinate adds under 1 to each squared distance, which breaks ties as the graph does.
        points = np.column_stack([self.points, np.sqrt(np.arange(len(self.points)) / len(self.points))])
        asked = np.round(matrix.dense.astype(np.float64) * self.scale).clip(-_LARGEST_ASKED, _LARGEST_ASKED)
        index = NearestNeighbors(n_neighbors=self.count).fit(points)
        near = index.kneighbors(np.column_stack([asked, np.zeros(len(asked))]), return_distance=False)
        labels, weights = self.labels[near], self.weights[near]
        if self.prior is None or not isinstance(self.objective, LogLoss):
            return np.average(labels, axis=1, weights=weights, keepdims=True)
        votes = np.zeros((len(near), self.objective.classes)) + self.prior
        np.add.at(votes, (np.arange(len(near))[:, None], labels), weights)
        return self.objective.scores(votes / votes.sum(axis=1, keepdims=True))

    def lower(self, dense: Tensor) -> Tensor:
        near, _ = self.lower_nearest(dense)
        weights = near.look_up(self.weights)
        if self.prior is None:
            return near.look_up(self.weights * self.labels).op("ReduceSum", [1]) / weights.op("ReduceSum", [1])
        none = dense.for_each_row(self.prior)
        votes = none.op("ScatterElements", near.look_up(self.labels), weights, axis=1, reduction="add")
        return lower_logits(votes.op("Log"), self.objective)

    def lower_nearest(self, dense: Tensor) -> tuple[Tensor, Tensor]:
        """Return the places of each row's nearest points, nearest first, and their distances."""
        asked = (dense * self.scale).op("Round").clip(-_LARGEST_ASKED, _LARGEST_ASKED).cast(np.float64)
        gaps, places = [], []
        for start in range(0, len(self.points), 2 * BLOCK_ROWS):
            block = self.points[start : start + 2 * BLOCK_ROWS]
            squares = asked.op("Gemm", dense.exact(-2 * block.T), dense.exact((block**2).sum(axis=1)))
            gap, place = squares.smallest(min(self.count, len(block)))
            gaps.append(gap)
            places.append(place.op("Add", start))
        gap, place = side_by_side(gaps).smallest(self.count)
        distances = (gap + asked.op("ReduceSumSquare", [1])).op("Sqrt").cast(np.float32) / self.scale
        return side_by_side(places).op("GatherElements", place, axis=1), distances
