"""Learning several targets in one call: a model for each, on the same folds, sharing the time."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from learnloop.arguments import is_list
from learnloop.data.label_lists import LabelList, find_labels, holds_lists
from learnloop.data.splits import find_split
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.evaluation.joint import JOINT_METRICS, JOINT_SCORES, judge_together, merged
from learnloop.evaluation.metrics import SCORES
from learnloop.features.usable import named_columns
from learnloop.findings import Finding
from learnloop.supervised.model import Model
from learnloop.supervised.multi_model import MultiModel
from learnloop.supervised.preparation import Prepared, Request, prepare
from learnloop.wording import listing

MOST_TARGETS = 200
_LEAST_SHARE, _MOST_SLACK = 0.4, 0.25  # Seconds.
_MULTILABEL = ("multilabel", "multi-label")

Say = Callable[[str], None]
# Learns one prepared target with the given `models`, by a deadline.
Learner = Callable[[Prepared, Any, float, Say], Model]


def is_several(table: Table, request: Request) -> bool:
    """Say whether the target is a list of columns, or one column of lists."""
    if is_list(request.target) or request.task in _MULTILABEL:
        return True
    cells = table.values[table.find(request.target, "target column")]
    # Text such as "[0, 10]" may be the name of a class, and the task can say so.
    return holds_lists(cells) and not (request.task == "classification" and cells.dtype == pl.String)


def learn_several(
    table: Table, request: Request, models: Any, deadline: float, learner: Learner, say: Say
) -> MultiModel:
    table, names, lists, findings = _targets(table, request)
    if len(names) > MOST_TARGETS:
        raise DataError(f"There are {len(names):,} targets, and the limit is {MOST_TARGETS}. Merge or drop rare ones.")
    if request.baseline is not None:
        raise LearnloopError("A baseline column answers for one target. Leave it out, or learn that target alone.")
    if isinstance(models, Mapping) and (absent := [name for name in names if name not in models]):
        raise LearnloopError(f"`models` has no entry for {listing(absent)}. Give one for every target.")
    # No target is known when predicting, so none may be an input to another.
    hidden, ignore = {*names, *([lists.name] if lists else [])}, named_columns(table, request.ignore, "ignore")
    keep = named_columns(table, request.keep, "keep")
    if lists and lists.name in keep:
        raise LearnloopError(f"Target {lists.name!r} cannot also be a column to keep. Name another column.")
    weights = table.find(request.weights, "weights column") if isinstance(request.weights, str) else None
    if taken := sorted(hidden & {weights, getattr(find_split(table, request.split), "column", None)}):
        raise LearnloopError(f"Target {listing(taken)} cannot also set the weights or the split. Name another column.")
    task = "classification" if lists or request.task in _MULTILABEL else request.task
    each = replace(request, task=task, ignore=ignore - hidden, metric=_own_metric(request.metric))
    prepared = _without_leaks(
        [
            prepare(_without(table, hidden - {name}), replace(each, target=name, keep=keep - (hidden - {name})))
            for name in names
        ]
    )

    _load_libraries(models, deadline - time.monotonic())
    if (share := max(deadline - time.monotonic(), 0) / len(names)) < _LEAST_SHARE:
        message = (
            f"Each of the {len(names):,} targets had only {share:.2f} s, which may be too little to learn it. "
            "Allow a second or two for each."
        )
        findings.append(Finding("out_of_time", (), message))
    learned, slack = [], _MOST_SLACK
    for place, one in enumerate(_on_the_same_folds(prepared)):
        now = time.monotonic()
        own = models[one.target.name] if isinstance(models, Mapping) else models
        tell = partial(_tell, say, f"{one.target.name} ({place + 1} of {len(names)})")
        due = now + slack + (deadline - now - slack) / (len(names) - place)
        learned.append(learner(one, own, due, tell))
        # A search holds time back for scoring, and seldom needs it all. Of a short share, that would leave no time to
        # fit, so the next target is allowed as much more as this one handed back.
        slack = min(max(due - time.monotonic(), 0), _MOST_SLACK)
        if any(finding.kind == "interrupted" for finding in learned[-1].findings):
            deadline = now
    evaluation = judge_together([m.held_out for m in learned], {m.target.name: m.evaluation for m in learned})
    noticed = merged({model.target.name: _worth_telling(model, lists) for model in learned})
    return MultiModel(tuple(learned), evaluation, (*findings, *noticed), lists)


def _load_libraries(models: Any, seconds: float) -> None:
    """Import what the fits need before the time is shared out, or the first target's share would go on that."""
    from learnloop.supervised.training.search import load_libraries

    import_module("learnloop.supervised.training.fitting")
    for own in models.values() if isinstance(models, Mapping) else [models]:
        load_libraries(own, seconds)


def _tell(say: Say, subject: str, news: str) -> None:
    say(f"{subject}: {news}")


def _targets(table: Table, request: Request) -> tuple[Table, list[str], LabelList | None, list[Finding]]:
    asked = list(request.target) if is_list(request.target) else [request.target]
    names = [table.find(name, "target column") for name in asked]
    if not names or len(set(names)) < len(names):
        raise LearnloopError(f"The targets are {names!r}. Name at least one column, and each only once.")
    listed = [name for name in names if holds_lists(table.values[name])]
    if len(names) > 1 and listed:
        raise DataError(f"Target {listed[0]!r} holds lists of labels. Learn it in a call of its own.")
    if len(names) > 1 or not (listed or request.task in _MULTILABEL):
        return table, names, None, []
    if request.task not in (None, "classification", *_MULTILABEL):
        raise DataError(f"Target {names[0]!r} holds lists, which are read as labels. Give each number its own column.")
    # As typed, for a cell such as 1,2 is two labels here and not a decimal.
    cells = table.cells.get_column(names[0])
    lists, findings = find_labels(names[0], cells)
    if taken := [name for name in lists.indicators if name in table.columns]:
        raise DataError(f"The column {taken[0]!r} has the name that a label of {lists.name!r} needs. Rename it.")
    return lists.spread(table, cells), lists.indicators, lists, findings


def _own_metric(metric: str | None) -> str | None:
    """Return what each target must optimise, for the joint score that was asked for."""
    own = {joint: own for own, joint in JOINT_METRICS.items()}
    if metric in JOINT_SCORES and metric not in own and metric not in SCORES:
        raise LearnloopError(f"{metric} is reported but not optimised. Set metric to 'hamming_loss' or 'macro_f1'.")
    return own.get(metric, metric) if isinstance(metric, str) else metric


def _without(table: Table, names: set[str]) -> Table:
    columns = {name: column for name, column in table.columns.items() if name not in names}
    return replace(table, columns=columns, values={name: table.values[name] for name in columns})


def _without_leaks(prepared: Sequence[Prepared]) -> list[Prepared]:
    """All targets are predicted at once, so a column that comes after one outcome is unknown for the others too.

    A target that has no other input keeps its own.
    """
    leaks = {name for each in prepared for found in each.findings if found.kind == "leak" for name in found.columns}
    return [
        replace(each, columns=tuple(column for column in each.columns if column.name not in leaks) or each.columns)
        for each in prepared
    ]


def _on_the_same_folds(prepared: Sequence[Prepared]) -> Sequence[Prepared]:
    """Give the targets one set of strata, so that a row held out for one is held out for all and can be judged whole.

    The strata are the combinations of the targets' own, sorted by the rarest first, which deals that one most evenly.
    """
    if not all(np.array_equal(each.rows, prepared[0].rows) for each in prepared):
        return prepared
    own = sorted((each.layout.strata for each in prepared), key=lambda s: np.unique(s, return_counts=True)[1].min())
    strata = np.unique(np.column_stack(own), axis=0, return_inverse=True)[1].ravel()
    return [replace(each, layout=replace(each.layout, strata=strata)) for each in prepared]


def _worth_telling(model: Model, lists: LabelList | None) -> tuple[Finding, ...]:
    """Leave out the note that whole numbers were taken as classes, where there are only two: that is no surprise."""
    findings = lists.renamed(model.findings) if lists else model.findings
    return tuple(finding for finding in findings if finding.kind != "task" or len(model.target.classes) != 2)
