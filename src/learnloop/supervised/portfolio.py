"""The default candidates, in order of worth for a table of a given shape."""

from dataclasses import dataclass

import numpy as np

from learnloop.features.encoding import Encoding
from learnloop.models import Boosting, Linear, Network
from learnloop.models.objectives import LogLoss
from learnloop.supervised.problem import Problem
from learnloop.supervised.recipe import Candidate, Run, Training
from learnloop.supervised.scheduler import Entry


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    outputs: int
    tokens: int
    skewed: bool
    chronological: bool

    @classmethod
    def of(cls, problem: Problem) -> "Shape":
        inputs, labels = problem.inputs, problem.labels
        positive = not isinstance(problem.objective, LogLoss) and labels.min() * problem.spread + problem.centre > -1e-9
        return cls(
            rows=len(inputs),
            columns=inputs.numbers.shape[1] + inputs.codes.shape[1],
            outputs=problem.objective.width,
            tokens=0 if problem.tokens is None else problem.tokens.nnz,
            skewed=bool(positive and np.mean(labels**3) > 0.4),
            chronological=problem.layout.chronological,
        )

    def finishing_seconds(self, seconds: float) -> float:
        """Predict the time for blending, scoring and lowering, which follow the fits."""
        return 0.15 + 0.02 * seconds + 1e-6 * min(self.rows * self.outputs, 400_000)


def plan_folds(shape: Shape, seconds: float, seed: int) -> Training:
    return Training(seed, folds=6, parts=6, refit=shape.chronological)


def default_portfolio(shape: Shape, training: Training, seconds: float) -> list[Entry]:
    linear = Candidate(Linear(), Encoding(smooth=True, ramps=8, pairs=8, tokens=True))
    boosting = Candidate(Boosting(), Encoding(pairs=8))
    network = Candidate(Network(), Encoding(smooth=True, ramps=8, embeddings=True))
    return [Entry(lambda _: Run(linear)), Entry(lambda _: Run(boosting), 3), Entry(lambda _: Run(network), 2)]
