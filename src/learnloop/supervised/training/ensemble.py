"""Joining the finished candidates into one graph, and scoring that whole procedure honestly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress
from operator import add

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.data.splits import Fold
from learnloop.evaluation.held_out import HeldOut
from learnloop.models.graph import Graph
from learnloop.models.lowering import Builder
from learnloop.models.objectives import LogLoss
from learnloop.supervised.calibration import fit_calibration
from learnloop.supervised.doubt import Doubt
from learnloop.supervised.model import Member
from learnloop.supervised.outputs import ClassOutput, NumberOutput
from learnloop.supervised.preparation import Prepared
from learnloop.supervised.recipe import Candidate
from learnloop.supervised.training.bag import Bag, lower_each
from learnloop.supervised.training.blend import Blend, fit_wary_blend
from learnloop.supervised.training.choice import are_named, choose_settings, stands_alone
from learnloop.supervised.training.finishing import Lowered, finish
from learnloop.supervised.training.problem import Problem
from learnloop.supervised.unlabelled.candidates import uses_pool


@dataclass(frozen=True)
class Ensemble:
    graph: Graph
    output: ClassOutput | NumberOutput
    doubt: Doubt
    prior: Floats
    members: tuple[Member, ...]
    held_out: HeldOut
    pool_losses: tuple[float, float] | None  # Without the candidates that use unlabelled rows, and with them.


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

    candidates = list(repeats)
    pooled = np.array([uses_pool(candidate) for candidate in candidates], dtype=bool)

    def choose(on: Bools, among: Bools) -> tuple[Blend, ClassOutput | NumberOutput]:
        offered, shown = list(compress(candidates, among)), scores[np.ix_(among, on)]
        if are_named(offered):
            blend = choose_settings(offered, shown, rows[on], problem)
        else:
            blend = fit_wary_blend(shown, pooled[among], labels[on], problem.say(rows[on]), objective)
        if problem.layout.chronological:
            # A correction fitted to a few periods follows their level: it tells each fold of its future, and does not
            # suit the refit, which has seen those periods.
            return blend.as_average().among(among), plain
        if not classes or stands_alone(offered, objective):
            return blend.among(among), plain
        calibration = fit_calibration(plain.expected(blend.scores(shown)), labels[on], problem.say(rows[on]))
        return blend.among(among), ClassOutput(classes, calibration)

    def cross_fitted(among: Bools) -> Floats:
        """Score each fold with the blend and calibration that the other folds choose. The shipped ones use all."""
        expected = np.empty((len(rows), len(classes) or 1))
        for index in range(len(folds)):
            blend, output = choose(fold_of != index, among)
            expected[fold_of == index] = output.expected(blend.scores(scores[:, fold_of == index]))
        return expected[scored]

    # Rows that were chosen for being hard help to set the weights, but say nothing of how new rows will fare.
    everyone, scored = np.ones(len(candidates), dtype=bool), problem.fair_among(rows)
    baselines = np.array([_prior(problem, fold.train) for fold in folds])
    held_out = HeldOut(
        cross_fitted(everyone),
        plain.expected(baselines)[fold_of[scored]],
        prepared.labels[rows[scored]],
        weights[scored],
        problem.layout.units[rows[scored]],
        prepared.rows[rows[scored]],
        folds=fold_of[scored],
    )
    blend, output = choose(np.ones(len(rows), dtype=bool), everyone)
    pool_losses = None
    if blend.weights[pooled].any() and not pooled.all():
        before, after = (_loss(problem, each, rows[scored]) for each in (cross_fitted(~pooled), held_out.expected))
        pool_losses = before, after

    builder = Builder()
    total = builder.input("numbers").for_each_row(blend.bias)
    members, lowered = [], []
    for (candidate, group), weight, own_scores in zip(repeats.items(), blend.weights, scores, strict=True):
        pipelines = group[0].pipelines  # Repeats steady the weights. Shipping them too would gain little for the time.
        if weight:
            each = lower_each(pipelines, builder)
            total += reduce(add, each) * (weight / len(each))
            lowered.append(Lowered(float(weight), group[0], each))
        loss = problem.loss(own_scores[scored], rows[scored]) / weights[scored].sum()
        members.append(Member(candidate, float(weight), len(pipelines), loss, group[0].training_loss))
    judging = [Fold(fold.train, rows[scored & (fold_of == index)]) for index, fold in enumerate(folds)]
    graph, output, doubt = finish(total, lowered, output, problem, judging, held_out)
    return Ensemble(
        graph=graph,
        output=output,
        doubt=doubt,
        prior=plain.expected(_prior(problem, np.arange(len(problem.labels)))[None])[0],
        members=tuple(members),
        held_out=held_out,
        pool_losses=pool_losses,
    )


def _prior(problem: Problem, rows: Ints) -> Floats:
    """Return the best constant scores for these rows, from those of them that are a fair sample."""
    rows = rows[problem.fair_among(rows)]
    return problem.objective.prior(problem.labels[rows], problem.weights[rows])


def _loss(problem: Problem, expected: Floats, rows: Ints) -> float:
    objective = problem.objective
    scores = (
        objective.scores(expected) if isinstance(objective, LogLoss) else (expected - problem.centre) / problem.spread
    )
    return problem.loss(scores, rows) / problem.weights[rows].sum()
