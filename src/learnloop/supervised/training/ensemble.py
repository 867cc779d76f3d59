"""Joining the finished candidates into one graph, and scoring that whole procedure honestly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from learnloop.arrays import Bools, Floats
from learnloop.data.splits import Fold
from learnloop.evaluation.held_out import HeldOut
from learnloop.models.graph import Graph
from learnloop.models.lowering import Builder
from learnloop.supervised.calibration import fit_calibration
from learnloop.supervised.doubt import Doubt
from learnloop.supervised.model import Member
from learnloop.supervised.outputs import ClassOutput, NumberOutput
from learnloop.supervised.preparation import Prepared
from learnloop.supervised.recipe import Candidate
from learnloop.supervised.training.bag import Bag, lower_each
from learnloop.supervised.training.blend import Blend, fit_blend
from learnloop.supervised.training.choice import are_named, choose_settings, stands_alone
from learnloop.supervised.training.finishing import Lowered, finish
from learnloop.supervised.training.problem import Problem


@dataclass(frozen=True)
class Ensemble:
    graph: Graph
    output: ClassOutput | NumberOutput
    doubt: Doubt
    prior: Floats
    members: tuple[Member, ...]
    held_out: HeldOut


def assemble(prepared: Prepared, problem: Problem, folds: Sequence[Fold], bags: Sequence[Bag]) -> Ensemble:
    repeats: dict[Candidate, list[Bag]] = {}
    for bag in bags:
        repeats.setdefault(bag.run.candidate, []).append(bag)
    rows = np.concatenate([fold.held_out for fold in folds])
    fold_of = np.repeat(np.arange(len(folds)), [len(fold.held_out) for fold in folds])
    labels, weights, objective = problem.labels[rows], problem.weights[rows], problem.objective
    scores = np.empty((len(repeats), len(rows), objective.width), dtype=np.float32)
    for index, group in enumerate(repeats.values()):
        scores[index] = np.mean([bag.out_of_fold[rows] for bag in group], axis=0)
    classes = prepared.target.classes
    plain = ClassOutput(classes) if classes else NumberOutput(problem.centre, problem.spread)

    def choose(on: Bools) -> tuple[Blend, ClassOutput | NumberOutput]:
        if are_named(candidates := list(repeats)):
            blend = choose_settings(candidates, scores[:, on], rows[on], problem)
        else:
            blend = fit_blend(scores[:, on], labels[on], weights[on], objective)
        if problem.layout.chronological:
            # A correction fitted to a few periods follows their level: it tells each fold of its future, and does not
            # suit the refit, which has seen those periods.
            return blend.as_average(), plain
        if not classes or stands_alone(candidates, objective):
            return blend, plain
        probabilities = plain.expected(blend.scores(scores[:, on]))
        return blend, ClassOutput(classes, fit_calibration(probabilities, labels[on], weights[on]))

    # Each fold is scored with the blend and calibration that the other folds choose. The shipped ones use all folds.
    expected, baseline = (np.empty((len(rows), len(classes) or 1)) for _ in range(2))
    for index, fold in enumerate(folds):
        own = fold_of == index
        blend, output = choose(~own)
        expected[own] = output.expected(blend.scores(scores[:, own]))
        baseline[own] = plain.expected(objective.prior(problem.labels[fold.train], problem.weights[fold.train])[None])
    blend, output = choose(np.ones(len(rows), dtype=bool))
    held_out = HeldOut(
        expected,
        baseline,
        prepared.labels[rows],
        weights,
        problem.layout.units[rows],
        prepared.rows[rows],
        folds=fold_of,
    )

    builder = Builder()
    total = builder.input("numbers").for_each_row(blend.bias)
    members, lowered = [], []
    for (candidate, group), weight, own_scores in zip(repeats.items(), blend.weights, scores, strict=True):
        pipelines = group[0].pipelines  # Repeats steady the weights. Shipping them too would gain little for the time.
        if weight:
            each = lower_each(pipelines, builder)
            total += reduce(add, each) * (weight / len(each))
            lowered.append(Lowered(float(weight), group[0], each))
        loss = problem.loss(own_scores, rows) / weights.sum()
        members.append(Member(candidate, float(weight), len(pipelines), loss, group[0].training_loss))
    graph, output, doubt = finish(total, lowered, output, problem, folds, held_out)
    return Ensemble(
        graph=graph,
        output=output,
        doubt=doubt,
        prior=plain.expected(objective.prior(problem.labels, problem.weights)[None])[0],
        members=tuple(members),
        held_out=held_out,
    )
