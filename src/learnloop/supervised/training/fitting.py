"""From one prepared target to its finished model."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from learnloop.data.summaries import summarise_inputs
from learnloop.evaluation.segments import worst_segments
from learnloop.steps.step import Step
from learnloop.supervised.model import Model
from learnloop.supervised.outputs import ClassOutput
from learnloop.supervised.preparation import Prepared
from learnloop.supervised.readable.viewing import with_views
from learnloop.supervised.training.ensemble import assemble
from learnloop.supervised.training.learning_curve import learning_curve
from learnloop.supervised.training.problem import Problem
from learnloop.supervised.training.search import search


def fit_model(
    prepared: Prepared,
    models: Any,
    deadline: float,
    say: Callable[[str], None],
    *,
    steps: tuple[Step, ...],
    seed: int,
    executor: Executor | None,
    curve: bool = True,
) -> Model:
    """`curve` says whether to spend a few small fits on the learning curve."""
    problem = Problem.pose(prepared, steps)
    summaries = summarise_inputs(prepared.table, problem.featurizer.columns)
    found = search(problem, models, seed, deadline, executor, say)
    say("Blending and scoring")
    ensemble = assemble(prepared, problem, found.folds, found.bags)
    held_out, evaluation = prepared.judge(ensemble.held_out)
    output = ensemble.output
    if isinstance(output, ClassOutput):
        output = replace(output, thresholds=evaluation.terms.thresholds)
    positions, thresholds = prepared.rows.searchsorted(held_out.rows), evaluation.terms.thresholds
    tried = [member.candidate for member in ensemble.members]
    model = Model(
        target=prepared.target,
        rows=len(prepared.rows),
        split=prepared.split,
        evaluation=evaluation,
        findings=(*prepared.findings, *found.findings),
        members=ensemble.members,
        recipe=replace(found.training, runs=tuple(bag.run for bag in found.bags)),
        held_out=held_out,
        prior=ensemble.prior,
        featurizer=problem.featurizer,
        graph=ensemble.graph,
        doubt=ensemble.doubt,
        summaries=summaries,
        segments=worst_segments(prepared.table, problem.featurizer.columns, held_out, positions, thresholds),
        learning_curve=learning_curve(problem, found.folds[-1], tried, seed) if tried and curve else None,
        output=output,
        steps=steps,
    )
    return with_views(model, prepared, problem, found.bags)
