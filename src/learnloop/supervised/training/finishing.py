"""Fitting a blended model's uncertainty from its held-out errors, and closing its graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from learnloop.arrays import Ints
from learnloop.data.splits import Fold
from learnloop.evaluation.held_out import HeldOut
from learnloop.features.featurizer import Inputs
from learnloop.models.graph import Graph
from learnloop.models.lowering import Builder, Tensor, side_by_side
from learnloop.supervised.doubt import Doubt
from learnloop.supervised.outputs import ClassOutput, NumberOutput
from learnloop.supervised.training.bag import Bag, lower_each
from learnloop.supervised.training.problem import Problem
from learnloop.uncertainty.errors import Errors
from learnloop.uncertainty.familiarity import Familiarity
from learnloop.uncertainty.scale import fit_scale

_MOST_ROWS = 20_000  # Enough to fix a 90% interval's coverage to within half a point.
_MOST_CELLS = 600_000
_MOST_SPARE_FOLDS = 3  # Kept beside a refit, whose file they enlarge.
_MOST_VIEWED_SCORES = 1000


@dataclass(frozen=True)
class Lowered:
    """A member of the blend: its first bag, and the scores of its shipped fits, that bag's first."""

    weight: float
    bag: Bag
    scores: list[Tensor]


def finish(
    total: Tensor,
    members: Sequence[Lowered],
    output: ClassOutput | NumberOutput,
    problem: Problem,
    folds: Sequence[Fold],
    held_out: HeldOut,
) -> tuple[Graph, ClassOutput | NumberOutput, Doubt]:
    """Return the model's graph, whose first output is `total` and then, for a number, the logarithm of its scale."""
    if problem.plan:
        problem = replace(problem, inputs=problem.plan.without_dropped(problem.inputs, problem.labels, problem.weights))
    if isinstance(output, NumberOutput):
        rows = np.concatenate([fold.held_out for fold in folds])
        total, output = _with_scale(total, output, problem, rows, held_out)

    doubt = Doubt(Familiarity.fit(problem.featurizer, problem.inputs), np.array([m.weight for m in members]), 0, 0.0)
    if not members or len(folds) < 2:
        return total.builder.finish(total), output, doubt
    refit = len(members[0].bag.pipelines) < len(folds)
    most = _MOST_SPARE_FOLDS if refit else max(2, _MOST_VIEWED_SCORES // (len(members) * problem.objective.width))
    count = min(len(folds), most)
    doubt = replace(doubt, folds=count, inflation=_inflation(folds[-count:]))
    if not refit:
        views = side_by_side([scores for member in members for scores in member.scores[:count]])
        return total.builder.finish(total, views), output, doubt
    spare = Builder()
    views = side_by_side([scores for m in members for scores in lower_each(m.bag.fold_pipelines[-count:], spare)])
    return total.builder.finish(total), output, replace(doubt, graph=spare.finish(spare.input("numbers"), views))


def _with_scale(
    total: Tensor, output: NumberOutput, problem: Problem, rows: Ints, held_out: HeldOut
) -> tuple[Tensor, NumberOutput]:
    """`rows` has the position in `problem` of each held-out row."""
    inputs = problem.inputs
    most = np.clip(_MOST_CELLS // (1 + inputs.numbers.shape[1] + inputs.codes.shape[1]), 3000, _MOST_ROWS)
    used = np.sort(np.random.default_rng(0).permutation(len(rows))[:most])
    predicted, labels, weights = held_out.expected[used, 0], held_out.labels[used], held_out.weights[used]
    scale, logs = fit_scale(
        Inputs(inputs.numbers[rows[used]], inputs.codes[rows[used]]),
        problem.featurizer.level_counts,
        (predicted - output.centre) / output.spread,
        (labels - predicted) / output.spread,
        weights,
        held_out.units[used],
    )
    scales = output.spread * np.exp(logs)
    errors = Errors.fit(predicted, scales, labels, weights)
    if held_out.labels.min() < 0:  # The rows that were used may have missed it.
        errors = replace(errors, floor=-np.inf)
    output = replace(output, errors=errors, held_out_rows=used.astype(np.int32), held_out_scales=scales)
    return side_by_side([total, scale.lower(total)]), output


def _inflation(folds: Sequence[Fold]) -> float:
    """Return the jackknife's factor, from how many of their rows two folds' fits share."""
    first, second = folds[0].train, folds[-1].train
    shared = np.isin(first, second, kind="table").sum()
    apart = 1 / len(first) + 1 / len(second) - 2 * shared / (len(first) * len(second))  # For the mean of unit noise.
    return math.sqrt(2 / max(len(first), len(second)) / max(apart, 1e-9) * len(folds) / (len(folds) - 1))
