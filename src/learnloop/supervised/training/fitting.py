"""From one prepared target to its finished model."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from learnloop.data.summaries import summarise_inputs
from learnloop.errors import LearnloopError
from learnloop.evaluation.segments import worst_segments
from learnloop.findings import Finding
from learnloop.models.unlabelled.guessing import RuleLabels, SemiSupervised
from learnloop.supervised.model import Model
from learnloop.supervised.outputs import ClassOutput
from learnloop.supervised.preparation import Prepared
from learnloop.supervised.readable.viewing import with_views
from learnloop.supervised.recipe import Training
from learnloop.supervised.training.bag import Bag
from learnloop.supervised.training.ensemble import assemble
from learnloop.supervised.training.learning_curve import learning_curve
from learnloop.supervised.training.options import FitOptions
from learnloop.supervised.training.problem import Problem
from learnloop.supervised.training.search import search
from learnloop.supervised.unlabelled.candidates import pool_entries, worth_trying
from learnloop.supervised.unlabelled.findings import pool_findings
from learnloop.supervised.unlabelled.pool import Pool
from learnloop.workers import workers_of

_FEW_STEPS = 30  # Rounds of boosting, or steps down a gradient.
_EMBEDDING_SHARE = 0.5  # Of the time that is left, for unlabelled rows.


def fit_model(
    prepared: Prepared, models: Any, options: FitOptions, deadline: float, say: Callable[[str], None]
) -> Model:
    problem, seed = Problem.pose(prepared, options.steps), options.seed
    unasked = models is None and options.unlabelled and worth_trying(prepared)
    if _asks_for_pool(prepared, models, options.unlabelled) or unasked:
        most = models.pool if isinstance(models, Training) else None
        embed_until = (now := time.monotonic()) + _EMBEDDING_SHARE * (deadline - now)
        problem = replace(problem, pool=Pool.draw(prepared, problem.featurizer, seed, most, embed_until))
    # A few labelled rows, perhaps chosen for being odd, are a poor picture of the usual inputs.
    usual = prepared.whole if problem.pool or prepared.scored is not None else prepared.table
    summaries = summarise_inputs(usual, problem.featurizer.columns)
    with workers_of(options.executor) as workers:
        found = search(problem, models, options, deadline, workers, say, pool_entries(problem, unasked=unasked))
    say("Blending and scoring")
    ensemble = assemble(prepared, problem, found.folds, found.bags)
    held_out, evaluation = prepared.judge(ensemble.held_out)
    output = ensemble.output
    if isinstance(output, ClassOutput):
        output = replace(output, thresholds=evaluation.terms.thresholds)
    positions, thresholds = prepared.rows.searchsorted(held_out.rows), evaluation.terms.thresholds
    tried = [member.candidate for member in ensemble.members]
    runs = tuple(bag.run for bag in found.bags)
    pool_rows = len(problem.pool) if problem.pool and problem.featurizer.backbones else None
    model = Model(
        target=prepared.target,
        rows=len(prepared.rows),
        split=prepared.split,
        evaluation=evaluation,
        findings=(
            *(each for each in prepared.findings if not (problem.pool and each.kind == "blank_labels")),
            *pool_findings(prepared, problem, ensemble.members, ensemble.pool_losses),
            *found.findings,
            *(starved(found.bags, len(prepared.rows)) if models is None else ()),
        ),
        members=ensemble.members,
        recipe=replace(found.training, runs=runs, sample=options.sample, pool=pool_rows),
        held_out=held_out,
        prior=ensemble.prior,
        featurizer=problem.featurizer,
        graph=ensemble.graph,
        doubt=ensemble.doubt,
        summaries=summaries,
        segments=worst_segments(prepared.table, problem.featurizer.columns, held_out, positions, thresholds),
        learning_curve=learning_curve(problem, found.folds[-1], tried, seed) if tried and options.curve else None,
        output=output,
        steps=options.steps,
    )
    return with_views(model, prepared, problem, found.bags)


def _asks_for_pool(prepared: Prepared, models: Any, unlabelled: bool) -> bool:
    """Say whether the rules or the models call for unlabelled rows, and refuse options that are at odds."""
    recipes = [run.candidate.model for run in models.runs] if isinstance(models, Training) else list(models or ())
    by_rules = any(isinstance(recipe, RuleLabels) for recipe in recipes)
    if by_rules and not prepared.rules:
        raise LearnloopError("The rule-labels model has no rules. Give some, such as 'bad: debt > 9000'.")
    if prepared.rules and recipes and not by_rules and not isinstance(models, Training):
        raise LearnloopError("None of the models uses the rules. Add 'rule-labels', or one such as 'rule-labels tree'.")
    asked = bool(prepared.rules) or any(isinstance(recipe, SemiSupervised) for recipe in recipes)
    if asked and not unlabelled:
        raise LearnloopError("Unlabelled rows are turned off, and the rules or models need them. Drop one of the two.")
    return asked


def starved(bags: Sequence[Bag], rows: int) -> list[Finding]:
    """Say so if no default candidate had a fair try. That the clock stops long fits is usual, and no news."""
    brief = [bag.out_of_time and max(map(sum, bag.run.steps)) < _FEW_STEPS for bag in bags]
    if not bags or not all(cut or bag.run.most_rows for cut, bag in zip(brief, bags, strict=True)):
        return []
    what = "a few steps of each fit"
    if not any(brief):
        what = f"fits on samples of up to {max(bag.run.most_rows or 0 for bag in bags):,} of the {rows:,} rows"
    return [Finding("out_of_time", (), f"There was time only for {what}. More seconds should give a better model.")]
