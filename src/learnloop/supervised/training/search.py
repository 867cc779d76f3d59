"""Choosing what to fit in the time allowed, and fitting it."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module

from learnloop.data.splits import Fold
from learnloop.findings import Finding
from learnloop.models.family import Recipe
from learnloop.supervised.recipe import Run, Training
from learnloop.supervised.training.bag import Bag
from learnloop.supervised.training.named import libraries_of
from learnloop.supervised.training.named_search import FINISHING_SHARE, NamedSearch, named_folds
from learnloop.supervised.training.options import FitOptions
from learnloop.supervised.training.portfolio import default_portfolio, plan_folds
from learnloop.supervised.training.problem import Problem
from learnloop.supervised.training.scheduler import Entry, Scheduler, folds_of
from learnloop.supervised.training.shape import Shape
from learnloop.workers import Workers

_SECONDS_TO_LOAD_TREES = 2.2  # Importing LightGBM takes over one, and there must be time left to use it.


@dataclass(frozen=True)
class Found:
    training: Training
    folds: list[Fold]
    bags: list[Bag]
    findings: list[Finding]


def search(
    problem: Problem,
    models: Training | Sequence[Recipe] | None,
    options: FitOptions,
    deadline: float,
    workers: Workers,
    say: Callable[[str], None],
    further: Sequence[Entry] = (),
) -> Found:
    """`further` has candidates to add to the default ones."""
    shape, named = Shape.of(problem, workers.count), None
    finished: list[Bag] = []
    trees = load_libraries(models, deadline - time.monotonic())
    seconds = deadline - time.monotonic()
    if isinstance(models, Training):
        training = _with_folds(models, options.folds, problem)
        portfolio = [_exactly(run) for run in training.runs]
    elif models is None:
        training = _with_folds(plan_folds(shape, seconds, options.seed), options.folds, problem)
        portfolio = default_portfolio(shape, training, seconds, finished, trees=trees, further=further)
        deadline -= shape.finishing_seconds(seconds, training.folds)
    else:
        training = _with_folds(named_folds(shape.rows, options.seed), options.folds, problem)
        named = NamedSearch(problem, models, training)
        portfolio = named.portfolio
        deadline -= shape.finishing_seconds(seconds, training.folds) + FINISHING_SHARE * seconds
    folds = folds_of(problem, training)
    training = replace(
        training, folds=len(folds), parts=len(folds) if training.folds == training.parts else training.parts
    )

    def on_bag(bag: Bag) -> None:
        finished.append(bag)
        say(f"{len(finished)} fitted; the latest is {bag.run.candidate.name}")

    say("Fitting the first model")
    scheduler = Scheduler(problem, training, deadline, workers, on_bag)
    bags = scheduler.run(portfolio)
    findings = list(dict.fromkeys([*scheduler.findings, *(named.review(bags, scheduler.failures) if named else ())]))
    if not bags and not findings:
        message = "The time ran out before any model was fitted, so this one is only the baseline. Allow more seconds."
        findings.append(Finding("out_of_time", (), message))
    if options.folds and len(folds) < options.folds:
        message = f"Used {len(folds)} folds and not {options.folds}: the split has no more parts to hold out."
        findings.append(Finding("folds", (), message))
    return Found(training, folds, bags, findings)


def _with_folds(training: Training, count: int | None, problem: Problem) -> Training:
    """Put the user's k-fold in place of the plan's. Steps that were recorded on other folds no longer apply."""
    if count is not None:
        count = len(problem.layout.folds(count, count, training.seed))
        if (count, count) != (training.folds, training.parts):
            runs = tuple(replace(run, steps=()) for run in training.runs)
            return replace(training, folds=count, parts=count, runs=runs)
    return training


def load_libraries(models: Training | Sequence[Recipe] | None, seconds: float) -> bool:
    """Import what the fits need, or the first would spend its share of the time on it. Say whether there was time."""
    trees = models is not None or "lightgbm" in sys.modules or seconds > _SECONDS_TO_LOAD_TREES
    if models is None:
        libraries = ["scipy.optimize", "lightgbm"] if trees else ["scipy.optimize"]
    else:
        libraries = [] if isinstance(models, Training) else libraries_of(models)
    for library in libraries:
        with suppress(ImportError, OSError):  # The fit that needs it will say why it failed.
            import_module(library)
    return trees


def _exactly(run: Run) -> Entry:
    return Entry(lambda _: run)
