"""What `online` returns: a model that changes with each labelled row."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from learnloop.archive.file import write_archive
from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.names import find_name
from learnloop.data.options import GUESS
from learnloop.data.reading import Data, as_table
from learnloop.data.table import Table
from learnloop.data.tabulating import type_afresh
from learnloop.data.target import Target, Task
from learnloop.decisions.costs_file import CostsSource
from learnloop.decisions.decide import decide
from learnloop.decisions.goal import Goal
from learnloop.errors import DataError, LearnloopError, check_whole
from learnloop.evaluation.evaluate import Evaluation, evaluate, judge
from learnloop.evaluation.held_out import HeldOut
from learnloop.findings import Finding, warn
from learnloop.report.sections import Report
from learnloop.result import Result
from learnloop.streaming import kernel, scores
from learnloop.streaming.checkpoint import Checkpoint
from learnloop.streaming.drift import Drift
from learnloop.streaming.inputs import Header, Inputs
from learnloop.streaming.labels import Labels
from learnloop.streaming.scores import RunningScores
from learnloop.streaming.state import (
    NUMBER_WIDTH,
    Rows,
    State,
    joined,
    last_rows,
    new_rows,
    new_scratch,
    no_rows,
    widened,
)
from learnloop.streaming.summary import page, summarise
from learnloop.uncertainty.belief import Belief, Wanted, belief_columns
from learnloop.uncertainty.distribution import Distribution
from learnloop.uncertainty.errors import Errors

_IN_THE_ROW: Any = object()
_NO_LABEL = np.array([math.nan])
_NUMBER_NAMES = ("prediction", "lower", "upper")
_ABOUT_FORMATS = ("format", "decimal_mark", "date_order")  # The reader's other findings are about its own types.
_MOST_FINDINGS = 50
_FEWEST_ERRORS = 10


class OnlineLearner(Result):
    """Only `learn_one`, `replay` and `flush` change it. Call those from one thread at a time."""

    summaries = ()  # It keeps none.

    def __init__(self, saved: Checkpoint) -> None:
        self.method, self.ignore, self.findings = saved.method, saved.ignore, saved.findings
        self.rows = saved.rows  # Given to `learn_one` or `replay`, with a label or without.
        self.followed = saved.followed
        self._labels, self._inputs = saved.labels, Inputs(saved.labels.column.name, saved.ignore, saved.columns)
        self._state, self._waiting = State(**saved.state), Rows(**saved.waiting)
        self._scratch = new_scratch(self._state, 0)

    def predict_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Return `predict`'s columns for one row. Until it knows of a class or the task, the prediction is None."""
        cells, labels = self._inputs.hash_row(row, self._header(row)), self._labels
        answer = self._run(new_rows(self._state, *cells, _NO_LABEL))[0].tolist()
        if not labels.classes:
            return dict(zip(_NUMBER_NAMES, answer or [None], strict=False))
        said, highest = {"prediction": None}, -1.0
        for index, name in labels.names.items():
            said[name] = chance = answer[index]
            if chance > highest:
                said["prediction"], highest = labels.classes[index], chance
        return said

    def learn_one(self, row: Mapping[str, Any], label: Any = _IN_THE_ROW) -> None:
        """Score a row and then learn from it, however long ago it was predicted. By default the label is in the row."""
        header, labels = self._header(row), self._labels
        findings = [] if self.rows else self._inputs.absent_ignored(row)
        if label is _IN_THE_ROW:
            if header.target is None:
                raise DataError(f"The row has no {labels.column.name!r}. Add it, or pass the label after the row.")
            label = row[header.target]
        if labels.task is None and (first := labels.cleaned(label)) is not None:
            labels, guesses = labels.settled_by_label(first)
            findings += guesses
        labels, encoded = labels.encode(labels.cleaned(label))
        cells = self._inputs.hash_row(row, header)
        if findings:
            warn(self._noted(findings))
        if labels is not self._labels:
            self._adopt(labels)
        if header.new:
            self._inputs.meet_row(row, header)
        self._run(new_rows(self._state, *cells, np.array([encoded])))
        self.rows += 1

    def replay(self, data: Data, delay: int = 0) -> pl.DataFrame:
        """Predict each row and then learn from it, in order. Return `predict`'s columns.

        A label is held back until `delay` more rows have been predicted. Those still held at the end wait for the next
        call, so a stream gives the same results in pieces as whole; `flush` learns from them at once.
        """
        delay, table = check_whole(delay, "delay"), as_table(data, like=())
        truths, findings = self._meet(table)
        warn(self._noted(findings))
        answers = [no_rows(self._state).answers]
        for cells in self._inputs.hash_frame(table.cells):
            own, truths = np.split(truths, [len(cells[0]) - 1])
            answers.append(self._advance(new_rows(self._state, *cells, own), delay))
        return self._frame(np.concatenate(answers))

    def flush(self) -> None:
        """Learn from the labels that `replay` is still holding back."""
        self._advance(no_rows(self._state), 0)

    def update(self, labelled: Data) -> "OnlineLearner":
        """Return a copy that has learned these rows too, and any that it was holding back. This one is unchanged."""
        table = as_table(labelled, like=())
        find_name(self.target.name, table.cells.columns, "target column")
        updated = deepcopy(self.checkpoint()).resume()
        updated.replay(table)
        updated.flush()
        return updated

    def predict(
        self,
        data: Data,
        *,
        coverage: float | None = None,
        quantiles: Sequence[float] = (),
        samples: int = 0,
        seed: int = 0,
    ) -> pl.DataFrame:
        """Return `Model.predict`'s columns, from what has been learned so far. An absent column counts as blank."""
        table, wanted = as_table(data, like=()), Wanted(coverage, quantiles, (), samples, seed)
        warn([*table.findings, *self._inputs.absent(table)])
        if coverage is None and not np.size(quantiles) and not samples:
            return self._frame(self._answers(table))
        return belief_columns(self, self.belief(table), wanted)

    def decide(
        self,
        data: Data,
        costs: CostsSource | None = None,
        *,
        threshold: float | None = None,
        precision: float | None = None,
        recall: float | None = None,
        top: int | str | None = None,
        positive: Any = None,
    ) -> pl.DataFrame:
        """As `Model.decide`. The latest scored rows serve as the held-out ones."""
        decisions, findings = decide(self, data, Goal(costs, threshold, precision, recall, top, positive))
        warn(findings)
        return decisions

    def evaluate(self, data: Data) -> Evaluation:
        """Judge the learner as it stands on labelled rows, without learning from them."""
        return evaluate(self, data, self._metric)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, atomically, from which `learnloop.load` carries on exactly where this stands."""
        write_archive(self.checkpoint(), path)

    def checkpoint(self) -> Checkpoint:
        """Return what `save` writes. It shares the learner's arrays, so copy it before learning more."""
        known = (self._labels, self.columns, self.findings, self.rows)
        state, waiting = self._state._asdict(), self._waiting._asdict()
        return Checkpoint(self.method, self.ignore, *known, state, waiting, self.followed)

    @property
    def scores(self) -> RunningScores:
        """Over every labelled row that was answered after the first label was known."""
        return scores.running_scores(self._state, self._labels.task == "regression", recent=False)

    @property
    def recent_scores(self) -> RunningScores:
        """Over the latest 2,000 of those."""
        return scores.running_scores(self._state, self._labels.task == "regression", recent=True)

    @property
    def evaluation(self) -> Evaluation:
        """All the usual scores of those latest rows, with intervals."""
        return judge(self.held_out, self.target, self._metric)

    @property
    def drifts(self) -> tuple[Drift, ...]:
        """The times when mistakes became clearly more frequent: the latest 1,000, in order."""
        return scores.drifts(self._state)

    @property
    def learned(self) -> int:
        return int(self._state.gauges["learned"][0])

    @property
    def waiting(self) -> int:
        """How many rows' labels `replay` is holding back."""
        return len(self._waiting.labels)

    @property
    def target(self) -> Target:
        return self._labels.target

    @property
    def task(self) -> Task | None:
        """None until a label has settled it."""
        return self._labels.task

    @property
    def columns(self) -> tuple[Column, ...]:
        return self._inputs.columns

    @property
    def prior(self) -> Floats:
        if not self._labels.classes:
            return self._state.label["mean"].copy()
        counts = self._state.counts[self._labels.order] + 1
        return counts / counts.sum()

    @property
    def held_out(self) -> HeldOut:
        return self._recent()[0]

    def expected(self, table: Table) -> Floats:
        return self._answers(table)[:, self._labels.order or [0]]

    def belief(self, table: Table) -> Belief:
        return self.expected(table) if self._labels.classes else self._distribution(self._answers(table))

    def held_out_belief(self) -> tuple[Ints, Belief]:
        held_out, answers = self._recent()
        return np.arange(len(answers)), held_out.expected if self._labels.classes else self._distribution(answers)

    def tabulate(self, belief: Belief) -> pl.DataFrame:
        if not isinstance(belief, Distribution):
            return self._frame(belief[:, np.argsort(self._labels.order)])
        lower = np.maximum(belief.predicted - belief.scales, self._state.gauges["floor"])
        return self._frame(np.column_stack([belief.predicted, lower, belief.predicted + belief.scales]))

    def summary(self) -> dict[str, Any]:
        names = ("rows", "learned", "waiting", "scores", "recent_scores", "drifts", "findings")
        return {"target": self.target.name} | {name: getattr(self, name) for name in names}

    def page(self) -> Report:
        return page(self)

    def __repr__(self) -> str:
        return f"<OnlineLearner of {self.target.name!r}: {self.method}, {self.learned:,} rows learned>"

    def __str__(self) -> str:
        return summarise(self)

    @property
    def _metric(self) -> str:
        return "log_loss" if self._labels.classes else "rmse"

    def _header(self, row: Mapping[str, Any]) -> Header:
        if type(row) is not dict and not isinstance(row, Mapping):
            raise DataError(f"The row is a {type(row).__name__}. Give a dict from names to cells, or call `replay`.")
        return self._inputs.header(row)

    def _meet(self, table: Table) -> tuple[Floats, list[Finding]]:
        """Take in a table's new columns and classes, and return its labels. A refusal changes nothing."""
        header, labels, findings = self._inputs.header(table.cells.columns), self._labels, list(table.findings)
        name, unsettled = labels.column.name, not labels.classes and not self.learned
        if not self.rows and (len(table) or not labels.task):
            for wanted, role in ((name, "target column"), *((other, "column") for other in self.ignore)):
                find_name(wanted, table.cells.columns, role)
        if self._inputs.needs_formats(table, header) or (not self.rows and table.origin.options != GUESS):
            table = type_afresh(table.cells, table.origin)
        elif unsettled and header.target is not None:
            alone = replace(table.origin, options=GUESS)  # The options may name other columns.
            table = replace(type_afresh(table.cells.get_column(header.target).to_frame(), alone), cells=table.cells)
        findings += [finding for finding in table.findings if finding.kind in _ABOUT_FORMATS]
        if header.target is None:
            truths = np.full(len(table), math.nan)
            findings += [Finding("no_labels", (name,), f"Rows without {name!r} taught nothing.")] * bool(len(table))
        else:
            labels, guesses = labels.settled_by_table(table, header.target) if unsettled else (labels, [])
            if not self.rows and (found := table.columns.get(header.target)):
                labels = replace(labels, column=replace(labels.column, missing=found.missing))
            labels, truths, misfits = labels.encode_all(table.cells.get_column(header.target).alias("cell"))
            findings += [*guesses, *misfits]
        self._check_ready(labels)
        self._adopt(labels)
        self._inputs.meet_table(table, header)
        return truths, findings

    def _check_ready(self, labels: Labels) -> None:
        if not labels.classes and labels.task != "regression":
            raise DataError(
                f"No label of {labels.column.name!r} has come yet, so there is nothing to predict. "
                "Start with labelled rows, name the classes, or set task to 'regression'."
            )

    def _adopt(self, labels: Labels) -> None:
        self._labels, width = labels, NUMBER_WIDTH if labels.task == "regression" else len(labels.classes)
        if width != self._state.recent_answers.shape[1]:
            self._state = self._state._replace(recent_answers=widened(self._state.recent_answers, width))
            self._waiting = self._waiting._replace(answers=widened(self._waiting.answers, width))
            self._scratch = new_scratch(self._state, 0)

    def _noted(self, findings: Iterable[Finding]) -> list[Finding]:
        """Keep and return the findings that are news, since an endless stream would repeat them endlessly."""
        told = {(finding.kind, finding.columns) for finding in self.findings}
        news = [finding for finding in findings if (finding.kind, finding.columns) not in told]
        self.findings = (*self.findings, *news)[-_MOST_FINDINGS:]
        return news

    def _advance(self, new: Rows, delay: int) -> Floats:
        held, rows = self.waiting, joined(self._waiting, new)
        delay = min(delay, len(rows.labels) + 2**40)  # Within the kernel's integers.
        self._run(rows, held, delay)
        self._waiting, self.rows = last_rows(rows, delay), self.rows + len(new.labels)
        return rows.answers[held:]

    def _run(self, rows: Rows, held: int = 0, delay: int = 0) -> Floats:
        longest = len(rows.keys) if len(rows.labels) == 1 else np.diff(rows.starts).max(initial=0)
        if 2 * longest >= len((scratch := self._scratch).sizes):
            scratch = self._scratch = new_scratch(self._state, 2 * longest)
        kernel.run(self._state, rows, scratch, self._labels.task == "regression", held, delay, self.rows - held)
        return rows.answers

    def _answers(self, table: Table) -> Floats:
        self._check_ready(self._labels)
        answers = [no_rows(self._state).answers]
        for cells in self._inputs.hash_frame(table.cells):
            answers.append(self._run(new_rows(self._state, *cells, np.full(len(cells[0]) - 1, math.nan))))
        return np.concatenate(answers)

    def _frame(self, answers: Floats) -> pl.DataFrame:
        labels = self._labels
        if not labels.classes:
            return pl.DataFrame(dict(zip(_NUMBER_NAMES, answers.T, strict=True)))
        chances = answers[:, labels.order]
        prediction = pl.Series(labels.target.classes)[chances.argmax(axis=1)]
        return pl.DataFrame({"prediction": prediction, **dict(zip(labels.names.values(), chances.T, strict=True))})

    def _recent(self) -> tuple[HeldOut, Floats]:
        if (scored := int(self._state.gauges["scored"][0])) < _FEWEST_ERRORS:
            raise LearnloopError(
                f"This needs a record of the learner's errors, and it has been scored on only {scored} rows. "
                f"Give it at least {_FEWEST_ERRORS - scored} more labelled ones."
            )
        return scores.recent_rows(self._state, self._labels, self.prior)

    def _distribution(self, answers: Floats) -> Distribution:
        """A row's scale is the margin of its usual interval, and the latest errors in those units give the shape."""
        held_out, past = self._recent()
        margins = past[:, 2] - past[:, 0]
        margins = np.where(margins > 0, margins, margins.max() or 1)
        errors = Errors.fit(past[:, 0], margins, held_out.labels, held_out.weights)
        return Distribution(answers[:, 0], np.maximum(answers[:, 2] - answers[:, 0], 1e-300), errors)
