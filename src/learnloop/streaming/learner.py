"""What `online` returns: a model that changes with each labelled row."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from learnloop.archive.file import write_archive
from learnloop.arguments import check_whole
from learnloop.arrays import Floats, Ints
from learnloop.data.batches import read_batches
from learnloop.data.columns import Column
from learnloop.data.names import find_name
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.summaries import ColumnSummary
from learnloop.data.table import Table
from learnloop.data.target import Target, Task
from learnloop.decisions.assessment import Assessment
from learnloop.errors import DataError, LearnloopError
from learnloop.estimate import Estimate
from learnloop.evaluation.evaluate import Evaluation, Terms, judge
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.long_table import LongTable
from learnloop.evaluation.metrics import positive_class
from learnloop.findings import Finding, warn
from learnloop.predictor import Predictor
from learnloop.report.sections import Report
from learnloop.streaming import scores
from learnloop.streaming.checkpoint import Checkpoint
from learnloop.streaming.drift import DriftAlarm
from learnloop.streaming.engine import Engine
from learnloop.streaming.inputs import Header, Inputs
from learnloop.streaming.intake import take_in
from learnloop.streaming.labels import Labels
from learnloop.streaming.scores import RunningScores
from learnloop.streaming.state import (
    Rows,
    State,
)
from learnloop.streaming.summary import introduction, page, summarise
from learnloop.supervised.result import SupervisedResult
from learnloop.uncertainty.belief import Belief
from learnloop.uncertainty.distribution import Distribution
from learnloop.uncertainty.errors import Errors

_IN_THE_ROW: Any = object()
_NUMBER_NAMES = ("prediction", "lower", "upper")
_MOST_FINDINGS = 50
_FEWEST_ERRORS = 10


class OnlineLearner(SupervisedResult):
    """Only `learn_one`, `replay` and `flush` change it. Call those from one thread at a time."""

    summaries = ()  # It keeps none.

    def __init__(self, saved: Checkpoint) -> None:
        self.method, self.ignore, self.findings = saved.method, saved.ignore, saved.findings
        self.followed = saved.followed
        self._labels, self._inputs = saved.labels, Inputs(saved.labels.column.name, saved.ignore, saved.columns)
        self._engine = Engine(State(**saved.state), Rows(**saved.waiting), saved.rows, saved.labels)

    def predict_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Return `predict`'s columns for one row. Until it knows of a class or the task, the prediction is None."""
        cells, labels = self._inputs.hash_row(row, self._header(row)), self._labels
        answer = self._engine.answer(cells)[0].tolist()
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
        self._engine.learn(cells, encoded)

    def replay(self, data: Data, delay: int = 0, *, reading: ReadOptions = GUESS) -> pl.DataFrame:
        """Predict each row and then learn from it, in order. Return `predict`'s columns.

        A label is held back until `delay` more rows have been predicted. Those still held at the end wait for the next
        call, so a stream gives the same results in pieces as whole; `flush` learns from them at once.
        """
        delay, table = check_whole(delay, "delay"), as_table(data, (), reading)
        labels, truths, findings = take_in(
            table, self._inputs, self._labels, is_first=not self.rows, has_learned=self.learned > 0
        )
        self._adopt(labels)
        warn(self._noted(findings))
        answers = []
        for cells in self._inputs.hash_frame(table.cells):
            own, truths = np.split(truths, [len(cells[0]) - 1])
            answers.append(self._engine.replay(cells, own, delay))
        return self._frame(self._engine.joined(answers))

    def flush(self) -> None:
        """Learn from the labels that `replay` is still holding back."""
        self._engine.flush()

    def update(self, labelled: Data, *, reading: ReadOptions = GUESS) -> "OnlineLearner":
        """Return a copy that has learned these rows too, and any that it was holding back. This one is unchanged."""
        table = as_table(labelled, (), reading)
        find_name(self.target.name, table.cells.columns, "target column")
        updated = deepcopy(self.checkpoint()).resume()
        updated.replay(table)
        updated.flush()
        return updated

    def batches(self, data: Data, reading: ReadOptions) -> Iterator[Table]:
        return map(self._with_absent, read_batches(data, (), reading))

    def predictions(self, table: Table) -> pl.DataFrame:
        return self._frame(self._answers(table))  # A young learner has no record of errors to give a `belief`.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, atomically, from which `learnloop.load` carries on exactly where this stands."""
        write_archive(self.checkpoint(), path)

    def checkpoint(self) -> Checkpoint:
        """Return what `save` writes. It shares the learner's arrays, so copy it before learning more."""
        known = (self._labels, self.columns, self.findings, self.rows)
        state, waiting = self._engine.state._asdict(), self._engine.waiting._asdict()
        return Checkpoint(self.method, self.ignore, *known, state, waiting, self.followed)

    @property
    def scores(self) -> dict[str, Estimate]:
        """Those of `evaluation`, or none while too few rows have been scored."""
        return self.evaluation.scores if self._engine.scored >= _FEWEST_ERRORS else {}

    @property
    def beats_baseline(self) -> bool:
        return self._engine.scored >= _FEWEST_ERRORS and self.evaluation.beats_baseline

    @property
    def running_scores(self) -> RunningScores:
        """Over every labelled row that was answered after the first label was known."""
        return scores.running_scores(self._engine.state, self._labels.task == "regression", recent=False)

    @property
    def recent_scores(self) -> RunningScores:
        """Over the latest 2,000 of those."""
        return scores.running_scores(self._engine.state, self._labels.task == "regression", recent=True)

    @property
    def evaluation(self) -> Evaluation:
        """All the usual scores of those latest rows, with intervals."""
        return judge(self.held_out, self.target, self.judged_by[0], terms=self.judged_by[1])

    @property
    def judged_by(self) -> tuple[str, Terms]:
        return "log_loss" if self._labels.classes else "rmse", Terms(positive=positive_class(self.target, self.prior))

    @property
    def drifts(self) -> tuple[DriftAlarm, ...]:
        """The times when mistakes became clearly more frequent: the latest 1,000, in order."""
        return scores.drifts(self._engine.state)

    @property
    def rows(self) -> int:
        """How many have been given to `learn_one` or `replay`, with a label or without."""
        return self._engine.rows

    @property
    def learned(self) -> int:
        return int(self._engine.state.gauges["learned"][0])

    @property
    def waiting(self) -> int:
        """How many rows' labels `replay` is holding back."""
        return len(self._engine.waiting.labels)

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
            return self._engine.state.label["mean"].copy()
        counts = self._engine.state.counts[self._labels.order] + 1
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
        lower = np.maximum(belief.predicted - belief.scales, self._engine.state.gauges["floor"])
        return self._frame(np.column_stack([belief.predicted, lower, belief.predicted + belief.scales]))

    def summary(self) -> dict[str, Any]:
        names = ("rows", "learned", "waiting", "scores", "running_scores", "recent_scores", "drifts", "findings")
        return {"target": self.target.name} | {name: getattr(self, name) for name in names}

    def page(self) -> Report:
        return page(self)

    def assessed_page(self, assessment: Assessment) -> Report:
        from learnloop.supervised.reports.assessment import assessment_report

        title = f"An online learner of {self.target.name}: an evaluation"
        return assessment_report(assessment, self.target, title, " ".join(introduction(self)), self.findings)

    def __repr__(self) -> str:
        return f"<OnlineLearner of {self.target.name!r}: {self.method}, {self.learned:,} rows learned>"

    def __str__(self) -> str:
        return summarise(self)

    def _header(self, row: Mapping[str, Any]) -> Header:
        if type(row) is not dict and not isinstance(row, Mapping):
            raise DataError(f"The row is a {type(row).__name__}. Give a dict from names to cells, or call `replay`.")
        return self._inputs.header(row)

    def _noted(self, findings: Iterable[Finding]) -> list[Finding]:
        """Keep and return the findings that are news, since an endless stream would repeat them endlessly."""
        told = {(finding.kind, finding.columns) for finding in self.findings}
        news = [finding for finding in findings if (finding.kind, finding.columns) not in told]
        self.findings = (*self.findings, *news)[-_MOST_FINDINGS:]
        return news

    def _adopt(self, labels: Labels) -> None:
        self._labels = labels
        self._engine.expect(labels)

    def _answers(self, table: Table) -> Floats:
        self._labels.check_ready()
        return self._engine.joined(map(self._engine.answer, self._inputs.hash_frame(table.cells)))

    def _read(self, data: Data, reading: ReadOptions = GUESS) -> Table:
        return self._with_absent(as_table(data, (), reading))

    def _labelled(self, data: Data, reading: ReadOptions) -> LongTable:
        self._labels.check_ready()
        return LongTable.read(data, [self.target.column], reading, self.target.name, self._with_absent)

    def _with_absent(self, table: Table) -> Table:
        return replace(table, findings=(*table.findings, *self._inputs.absent(table)))

    def _explained(self, table: Table) -> tuple[Predictor, Sequence[ColumnSummary], Table]:
        from learnloop.streaming.blanking import against_blanks

        return against_blanks(self, table, self._inputs.given_names(table))

    def _frame(self, answers: Floats) -> pl.DataFrame:
        labels = self._labels
        if not labels.classes:
            return pl.DataFrame(dict(zip(_NUMBER_NAMES, answers.T, strict=True)))
        chances = answers[:, labels.order]
        prediction = pl.Series(labels.target.classes)[chances.argmax(axis=1)]
        return pl.DataFrame({"prediction": prediction, **dict(zip(labels.names.values(), chances.T, strict=True))})

    def _recent(self) -> tuple[HeldOut, Floats]:
        if (scored := self._engine.scored) < _FEWEST_ERRORS:
            raise LearnloopError(
                f"This needs a record of the learner's errors, and it has been scored on only {scored} rows. "
                f"Give it at least {_FEWEST_ERRORS - scored} more labelled ones."
            )
        return scores.recent_rows(self._engine.state, self._labels, self.prior)

    def _distribution(self, answers: Floats) -> Distribution:
        """A row's scale is the margin of its usual interval, and the latest errors in those units give the shape."""
        held_out, past = self._recent()
        margins = past[:, 2] - past[:, 0]
        margins = np.where(margins > 0, margins, margins.max() or 1)
        errors = Errors.fit(past[:, 0], margins, held_out.labels, held_out.weights)
        return Distribution(answers[:, 0], np.maximum(answers[:, 2] - answers[:, 0], 1e-300), errors)
