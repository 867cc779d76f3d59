"""The main job: from a table to a judged model."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, overload

from threadpoolctl import threadpool_limits

from learnloop.arguments import check_seconds, check_seed, check_whole
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.data.splits import Split
from learnloop.errors import LearnloopError
from learnloop.features.pretrained.attaching import Pretrained, with_pretrained
from learnloop.features.usable import named_columns
from learnloop.findings import Finding
from learnloop.models.family import Recipe
from learnloop.progress import progress
from learnloop.steps.parsing import steps_of
from learnloop.steps.step import Step
from learnloop.supervised.capacity import read_affordable
from learnloop.supervised.model import Model
from learnloop.supervised.multi_model import MultiModel
from learnloop.supervised.preparation import Prepared, Request, prepare
from learnloop.supervised.recipe import Training
from learnloop.supervised.several import is_several, learn_several
from learnloop.supervised.training.options import FitOptions
from learnloop.supervised.unlabelled.rules import rules_of
from learnloop.workers import AnyExecutor, check_executor

MOST_FOLDS = 100

Models: TypeAlias = Training | Recipe | Sequence[Recipe | str] | Mapping[str, Any] | None
RulesOfThumb: TypeAlias = Mapping[Any, str | Sequence[str]] | Sequence[str] | None


class _Options(TypedDict, total=False):
    """The keywords of `learn` that do not bear on the type of its result."""

    seconds: float
    split: Split | str
    folds: int | None
    ignore: Iterable[str]
    keep: Iterable[str]
    weights: Any
    baseline: str | None
    metric: str | None
    models: Models
    steps: Iterable[Step | str]
    unlabelled: bool
    rules: RulesOfThumb
    pretrained: Pretrained
    seed: int
    executor: AnyExecutor
    reading: ReadOptions


_OneTask: TypeAlias = Literal["classification", "regression"] | None


# A type cannot tell that a column holds lists. For one that does, `task="multilabel"` says so.
@overload
def learn(data: Data, target: str, *, task: _OneTask = None, **options: Unpack[_Options]) -> Model: ...
@overload
def learn(data: Data, target: str, *, task: Literal["multilabel"], **options: Unpack[_Options]) -> MultiModel: ...
@overload
def learn(
    data: Data, target: list[str] | tuple[str, ...], *, task: str | None = None, **options: Unpack[_Options]
) -> MultiModel: ...
@overload
def learn(
    data: Data, target: str | Sequence[str], *, task: str | None = None, **options: Unpack[_Options]
) -> Model | MultiModel: ...
def learn(
    data: Data,
    target: str | Sequence[str],
    *,
    seconds: float = 30,
    task: str | None = None,
    split: Split | str = "auto",
    folds: int | None = None,
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    weights: Any = None,
    baseline: str | None = None,
    metric: str | None = None,
    models: Models = None,
    steps: Iterable[Step | str] = (),
    unlabelled: bool = True,
    rules: RulesOfThumb = None,
    pretrained: Pretrained = None,
    seed: int = 0,
    executor: AnyExecutor = None,
    reading: ReadOptions = GUESS,
) -> Model | MultiModel:
    """Learn to predict `target` from the other columns, and judge the result on held-out rows.

    Args:
        data: A path, a polars or pandas frame, an Arrow table, a NumPy array or a list of dicts.
        target: The column to predict. A list of columns, or one column of lists, gives a `MultiModel`.
        seconds: The most that the whole call may take. It ends sooner when more time would not help.
        task: "classification" or "regression". By default the target's values decide. "multilabel" reads
            cells such as "a|b" as lists.
        split: "auto", "random", `ByGroup(column)`, `ByTime(column)` or `Stratified(column)`. The last three
            may be written "group:column", "time:column" and "stratified:column".
        folds: The k of k-fold cross-validation, from 2 to 100. By default the rows and the seconds decide.
        ignore: Columns to leave out.
        keep: Columns to use even if they look like identifiers or leaks.
        weights: A column's name, or a number for each row.
        baseline: A column that holds the present rule's answer or score, to compare the model with.
        metric: The score to optimise. By default "log_loss" or "rmse". docs/honesty.md lists the others.
        models: Families or recipes to use in place of the default blend, or a model's `recipe` to repeat it.
        steps: Preparation steps from `ll.steps`, fitted inside each fold and kept in the model.
        unlabelled: Whether rows in which the target is blank may help the default blend, where they are most of the
            table. docs/few-labels.md describes how.
        rules: Noisy labels for those rows, as conditions by label: `{"spam": "text ILIKE '%prize%'"}`.
        pretrained: True, or a model's name, to embed text and pictures. That counts towards `seconds`, but cannot be
            cut short, and a finding says if the call ran over.
        seed: Seeds every random choice.
        executor: A `concurrent.futures` executor or a Dask client to run the fits, in place of a thread on each core.
        reading: How a file is written, where that cannot be guessed.
    """
    started = time.monotonic()
    check_seconds(seconds)
    check_executor(executor)
    if not isinstance(unlabelled, bool):
        raise LearnloopError(f"unlabelled is {unlabelled!r}. Make it True or False, and name a method in `models`.")
    seed = check_seed(seed)
    folds = None if folds is None else check_whole(folds, "folds", least=2, most=MOST_FOLDS)
    models = {name: _parsed(own) for name, own in models.items()} if isinstance(models, Mapping) else _parsed(models)
    # Weights by position would not fit a sample.
    most = None if weights is None or isinstance(weights, str) else sys.maxsize
    recorded: list[Any] = list(models.values()) if isinstance(models, Mapping) else [models]
    if recorded and all(isinstance(each, Training) for each in recorded):
        seconds, seed, most = math.inf, recorded[0].seed, recorded[0].sample or sys.maxsize

    with progress(seconds) as say:
        say("Reading and checking the data")
        table, sample = read_affordable(data, target, split, seconds, most, reading)
        ignore = named_columns(table, ignore, "ignore")
        deadline = started + seconds
        if pretrained:
            say("Embedding")
            before = time.monotonic()
            table = with_pretrained(table, pretrained, ignore, target)
            deadline, overrun = _after_embedding(time.monotonic() - before, seconds, deadline)
            table = replace(table, findings=(*table.findings, *overrun))
        keep = tuple(sorted(named_columns(table, keep, "keep")))
        request = Request(target, task, split, ignore, keep, weights, baseline, metric, rules_of(rules))
        several = is_several(table, request)
        options = FitOptions(steps_of(steps), unlabelled, folds, seed, executor, sample, curve=not several)
        # The split, task, metric and the like can be read off the model, and these cannot.
        asked = {
            "seconds": float(seconds),
            "folds": folds,
            "keep": keep,
            "unlabelled": unlabelled,
            "rules": request.rules,
        }
        fit = partial(_fit, options, asked)
        if several:
            if request.rules:
                raise LearnloopError("Rules suggest labels for one target. Leave them out, or learn that target alone.")
            return learn_several(table, request, models, deadline, fit, say)
        if isinstance(models, Mapping):
            raise LearnloopError("A dict of `models` is for several targets. Give this target's own entry.")
        return fit(prepare(table, request), models, deadline, say)


def _parsed(models: Any) -> Training | tuple[Recipe, ...] | None:
    """Turn names into recipes, so that a mistake in one is reported before the data is read."""
    from learnloop.supervised.training.named import recipes_of

    return models if models is None or isinstance(models, Training) else tuple(recipes_of(models))


def _after_embedding(took: float, seconds: float, deadline: float) -> tuple[float, list[Finding]]:
    """Return the deadline for learning. It moves only if so little time is left that the embedding would be wasted."""
    if (needed := time.monotonic() + min(took / 2, seconds)) <= deadline:
        return deadline, []
    message = (
        f"Fetching the pretrained model and embedding took {took:,.1f} s and cannot be cut short, so the call was "
        f"given {needed - deadline:,.1f} s more than it was allowed. Allow more seconds, or give fewer rows."
    )
    return needed, [Finding("over_time", (), message)]


def _fit(
    options: FitOptions,
    asked: dict[str, Any],
    prepared: Prepared,
    models: Any,
    deadline: float,
    say: Callable[[str], None],
) -> Model:
    # Imported here, so that the time to load it counts against the budget, and mistakes are reported sooner.
    from learnloop.supervised.training.fitting import fit_model

    # Fits run side by side, and the matrices elsewhere are so small that more threads would only spin.
    with threadpool_limits(1, "blas"):
        model = fit_model(prepared, models, options, deadline, say)
    return replace(model, settings=asked | {"models": models if isinstance(models, tuple) else ()})
