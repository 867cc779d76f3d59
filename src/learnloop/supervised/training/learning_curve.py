"""Whether more rows would help, judged by small fits of one cheap model."""

import math
from collections.abc import Sequence

import numpy as np

from learnloop.data.splits import Fold
from learnloop.data.summaries import spread_rows
from learnloop.evaluation.curves import LearningCurve
from learnloop.features.encoding import Encoding
from learnloop.models import Boosting, Linear
from learnloop.supervised.recipe import Candidate
from learnloop.supervised.training.problem import Problem, Task, run_task

_TREES = Candidate(Boosting(rate=0.25, leaves=12, rounds=30, leaf_rows=8, bins=31, row_share=1.0), Encoding())
_LINE = Candidate(Linear(penalties=(10.0, 1.0)), Encoding(smooth=True, ramps=4, tokens=True))

_POINTS = 4  # Each with twice the rows of the last.
_FEWEST_ROWS = 10
_FEWEST_AFFORDED = 100  # On a table so wide, encoding costs much and so few rows show nothing.
_MOST_ROWS = 8000
_MOST_CELLS = 100_000
_MOST_OUTPUTS_FOR_TREES = 8  # Boosting grows a tree for each class.


def learning_curve(problem: Problem, fold: Fold, tried: Sequence[Candidate], seed: int) -> LearningCurve | None:
    """Fit ever more of the fold's training rows, and judge each fit on the same held-out rows. No clock is read.

    Returns None if there are too few rows, or if they are so wide that few could be afforded.
    """
    inputs, outputs = problem.inputs, problem.objective.width
    boosted = any(isinstance(candidate.model, Boosting) for candidate in tried)  # If not, LightGBM is slow to load.
    trees = boosted and problem.tokens is None and outputs <= _MOST_OUTPUTS_FOR_TREES
    tokens = 0 if problem.tokens is None else problem.tokens.nnz / len(inputs)
    width = (inputs.numbers.shape[1] + inputs.codes.shape[1] + tokens / 4) * (outputs if trees else outputs**0.5)
    affordable = int(_MOST_CELLS / max(width, 1))
    most = min(len(fold.train), _MOST_ROWS, affordable)
    sizes = [size for halvings in reversed(range(_POINTS)) if (size := most >> halvings) >= _FEWEST_ROWS]
    if len(sizes) < 3 or affordable < _FEWEST_AFFORDED:
        return None
    held_out = fold.held_out if problem.fair is None else fold.held_out[problem.fair[fold.held_out]]
    if len(held_out) < min(_FEWEST_ROWS, len(fold.held_out)):
        return None

    # More rows of the same customers teach less than more customers, so units are added whole.
    units = np.arange(len(inputs)) if problem.layout.chronological else problem.layout.units
    queue = fold.train[
        np.argsort(np.random.default_rng(seed).permutation(units.max() + 1)[units[fold.train]], stable=True)
    ]
    held_out = held_out[spread_rows(len(held_out), max(most // 3, 300))]
    weights = problem.weights[held_out] / problem.weights[held_out].sum()
    training, losses = [], []
    for size in sizes:
        fit = run_task(problem, Task(_TREES if trees else _LINE, Fold(queue[:size], held_out), seed, math.inf))
        stage = int(np.argmin(fit.losses))
        training.append(float(fit.training_losses[stage]))
        losses.append(problem.objective.loss(fit.scores[stage], problem.labels[held_out]))
    step = losses[-1] - losses[-2]
    by_unit = np.bincount(units[held_out], weights * (step - weights @ step))
    return LearningCurve(
        model="a small boosted-tree model" if trees else "a linear model",
        rows=tuple(sizes),
        training=tuple(training),
        held_out=tuple(float(weights @ loss) for loss in losses),
        noise=float(np.sqrt(by_unit @ by_unit)),
    )
