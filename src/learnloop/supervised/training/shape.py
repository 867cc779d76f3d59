"""A table's size, and the seconds that work on it is predicted to take on one core.

The constants were fitted on one AMD EPYC core. They only size the plan: every fit also watches the clock.
"""

from dataclasses import dataclass

import numpy as np

from learnloop.models.objectives import LogLoss
from learnloop.supervised.training.problem import Problem


@dataclass(frozen=True)
class Shape:
    rows: int
    numbers: int
    codes: int
    tokens: float  # In the average row.
    outputs: int
    skewed: bool  # The target is never negative, and has a long tail.
    chronological: bool
    workers: int = 1  # Fits that run at once.

    @classmethod
    def of(cls, problem: Problem, workers: int = 1) -> "Shape":
        inputs, labels = problem.inputs, problem.labels
        positive = not isinstance(problem.objective, LogLoss) and labels.min() * problem.spread + problem.centre > -1e-9
        return cls(
            rows=len(inputs),
            numbers=inputs.numbers.shape[1],
            codes=inputs.codes.shape[1],
            tokens=0 if problem.tokens is None else problem.tokens.nnz / len(inputs),
            outputs=problem.objective.width,
            skewed=bool(positive and np.mean(labels * labels * labels) > 0.4),
            chronological=problem.layout.chronological,
            workers=workers,
        )

    @property
    def columns(self) -> int:
        """About how many columns a tree is shown."""
        return self.numbers + self.codes * (1 + min(self.outputs, 3)) // 2

    def setup_seconds(self, rows: int) -> float:
        """For encoding a fold, before the first step of a fit."""
        return rows * (self.numbers + self.codes * min(1 + self.outputs, 5) + self.tokens / 4) * 1.1e-7

    def round_seconds(self, rows: int, leaves: int = 31) -> float:
        """For one round of boosting, which grows a tree for each output."""
        scanning = rows * (35 + self.columns) * (leaves / 31) ** 0.3 * 1e-9
        return self.outputs * (scanning + leaves * (4 + 0.4 * self.columns) * 1e-6)

    def linear_step_seconds(self, rows: int) -> float:
        return rows * (2 * self.columns + 2.5 * self.tokens + 30) * self.outputs**0.7 * 1e-9

    def finishing_seconds(self, seconds: float, folds: int) -> float:
        """For blending, scoring and lowering, after fits that had `seconds`."""
        by_size = 1.2e-6 * min(self.rows * self.outputs, 300_000) + 4e-4 * self.numbers + 4e-3 * self.codes
        by_folds = max(folds - 6, 0) * (0.02 + by_size / 10)  # Each has its own blend, and adds to the graph.
        return 0.2 + 0.02 * seconds + by_size + by_folds + 8e-7 * max(self.rows - 1_000_000, 0)
