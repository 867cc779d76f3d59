"""The main job: from a table to a judged model."""

import math
import numbers
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from learnloop.data.reading import Data, as_table
from learnloop.data.splits import Split
from learnloop.data.summaries import summarise_inputs
from learnloop.errors import LearnloopError
from learnloop.evaluation.segments import worst_segments
from learnloop.models.family import Recipe
from learnloop.supervised.model import Model
from learnloop.supervised.outputs import ClassOutput
from learnloop.supervised.preparation import Request, prepare
from learnloop.supervised.progress import progress
from learnloop.supervised.recipe import Training


def learn(
    data: Data,
    target: str,
    *,
    seconds: float = 30,
    task: str | None = None,
    split: Split | str = "auto",
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    weights: Any = None,
    baseline: str | None = None,
    metric: str | None = None,
    models: Training | Sequence[Recipe | str] | None = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> Model:
    """Learn to predict `target` from the other columns, and judge the result on held-out rows.

    Args:
        data: A path, a polars or pandas frame, an Arrow table, a NumPy array or a list of dicts.
        target: The column to predict. Rows in which it is blank are set aside.
        seconds: The most that the whole call may take. It ends sooner when more time would not help.
        task: "classification" or "regression". By default the target's values decide.
        split: "auto", "random", `ByGroup(column)`, `ByTime(column)` or `Stratified(column)`. The last three
            may be written "group:column", "time:column" and "stratified:column".
        ignore: Columns to leave out.
        keep: Columns to use even if they look like identifiers or leaks.
        weights: A column's name, or a number for each row.
        baseline: A column that holds the present rule's answer or score, to compare the model with.
        metric: The score to optimise. By default "log_loss" or "rmse". docs/honesty.md lists the others.
        models: Families or recipes to use in place of the default blend, or a model's `recipe` to repeat it.
        seed: Seeds every random choice.
        executor: Runs the fits, in place of a thread on each core.
    """
    started = time.monotonic()
    if not isinstance(seconds, numbers.Real) or not seconds > 0 or math.isinf(seconds):
        raise LearnloopError(f"The time allowed is {seconds!r}. Set seconds to a positive number, such as 30.")
    if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**32:
        raise LearnloopError(f"The seed is {seed!r}. Use a whole number from 0 to {2**32 - 1}.")
    if isinstance(models, Training):
        seconds, seed = math.inf, models.seed

    with progress(seconds) as say:
        say("Reading and checking the data")
        request = Request(target, task, split, ignore, keep, weights, baseline, metric, int(seed))
        prepared = prepare(as_table(data), request)

        # Imported here, so that their second of loading counts against the budget and mistakes are reported sooner.
        from learnloop.supervised.ensemble import assemble
        from learnloop.supervised.learning_curve import learning_curve
        from learnloop.supervised.problem import Problem
        from learnloop.supervised.search import search
        from learnloop.supervised.viewing import with_views

        problem = Problem.pose(prepared)
        found = search(problem, models, int(seed), started + seconds, executor, say)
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
            summaries=summarise_inputs(prepared.table, problem.featurizer.columns),
            segments=worst_segments(prepared.table, problem.featurizer.columns, held_out, positions, thresholds),
            learning_curve=learning_curve(problem, found.folds[-1], tried, int(seed)) if tried else None,
            output=output,
        )
        return with_views(model, prepared, problem, found.bags)
