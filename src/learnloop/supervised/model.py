"""What `learn` returns. Using it needs no training library."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import field
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.cores import cores
from learnloop.data.columns import Column
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.splits import Split
from learnloop.data.summaries import ColumnSummary
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.decisions.assessment import Assessment
from learnloop.errors import LearnloopError
from learnloop.evaluation.curves import LearningCurve
from learnloop.evaluation.evaluate import Evaluation
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.segments import Segment
from learnloop.features.featurizer import Featurizer
from learnloop.findings import Finding, warn
from learnloop.frozen import frozen
from learnloop.models.graph import Graph
from learnloop.result import Evaluated
from learnloop.steps.step import Step
from learnloop.supervised.doubt import Doubt, uncertainty_columns
from learnloop.supervised.outputs import ClassOutput, NumberOutput
from learnloop.supervised.readable.inner_workings import hidden_layer, nearest_rows
from learnloop.supervised.readable.views import View
from learnloop.supervised.recipe import Candidate, Training
from learnloop.supervised.result import SupervisedResult
from learnloop.supervised.updates.record import Intake, Update
from learnloop.uncertainty.belief import Belief
from learnloop.uncertainty.distribution import Distribution

if TYPE_CHECKING:
    from learnloop.report.sections import Report
    from learnloop.supervised.drift import Drift

BATCH_ROWS = 1024
_FEWEST_SHARED_ROWS = 128  # Fewer do not repay a thread.


@frozen
class Member:
    """A candidate that was tried. With a weight of 0 it is not in the model."""

    candidate: Candidate
    weight: float
    fits: int
    loss: float  # Its mean training objective on held-out rows.
    training_loss: float  # The same on a sample of the rows that it learned from.


@frozen
class Model(SupervisedResult, Evaluated):
    target: Target
    rows: int
    split: Split
    evaluation: Evaluation
    findings: tuple[Finding, ...]
    members: tuple[Member, ...]
    recipe: Training
    held_out: HeldOut
    prior: Floats
    featurizer: Featurizer
    graph: Graph
    doubt: Doubt
    output: ClassOutput | NumberOutput
    summaries: tuple[ColumnSummary, ...]  # Of `columns`.
    segments: tuple[Segment, ...]
    learning_curve: LearningCurve | None
    views: tuple[View, ...] = ()  # What a named family shows of itself.
    steps: tuple[Step, ...] = ()  # The user's preparation steps. What they learned is in the graph.
    settings: dict[str, Any] = field(default_factory=dict)  # Keywords of `learn` that `update` must repeat.
    last_update: Update | None = None
    intake: Intake = field(default_factory=Intake)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.featurizer.columns

    def expected(self, table: Table) -> Floats:
        return self.output.expected(self._scores(table))

    def belief(self, table: Table) -> Belief:
        return self.output.belief(self._scores(table))

    def held_out_belief(self) -> tuple[Ints, Belief]:
        return self.output.held_out_belief(self.held_out)

    def _scores(self, table: Table) -> Floats:
        if len(table) < 2 * _FEWEST_SHARED_ROWS or self.featurizer.backbones:  # Those use every core themselves.
            return self._run(table)
        rows = min(max(-(-len(table) // cores()), _FEWEST_SHARED_ROWS), BATCH_ROWS)
        with ThreadPoolExecutor(cores()) as pool:
            return np.concatenate(list(pool.map(self._run, table.batches(rows))))

    def _run(self, table: Table) -> Floats:
        if not len(table):
            return np.empty((0, self.output.width))
        return self.graph.run(self.featurizer.transform(table).feeds())

    def tabulate(self, belief: Belief) -> pl.DataFrame:
        columns: dict[str, Any] = self.output.columns(belief)
        if classes := self.target.classes:
            columns["prediction"] = pl.Series(classes)[columns["prediction"]]
        return pl.DataFrame(columns)

    def uncertainty_columns(self, table: Table) -> pl.DataFrame:
        return uncertainty_columns(self, table)

    def predict_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Return `predict`'s columns for one row, as a dict."""
        table = as_table([row], like=self.columns)
        warn(table.findings)
        return self.answers(self.belief(table))[0]

    def answers(self, belief: Belief) -> list[dict[str, Any]]:
        """Return the rows of `tabulate` as dicts. For a few rows, making the frame costs as much as predicting."""
        columns = {name: values.tolist() for name, values in self.output.columns(belief).items()}
        if classes := self.target.classes:
            columns["prediction"] = [classes[index] for index in columns["prediction"]]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def distribution(self, data: Data, *, reading: ReadOptions = GUESS) -> Distribution:
        """Return each row's distribution of a number, whose methods give intervals, densities and so on as arrays."""
        warn((table := self._read(data, reading)).findings)
        if not isinstance(belief := self.belief(table), Distribution):
            raise LearnloopError(f"{self.target.name!r} holds classes. Call `predict` for their probabilities.")
        return belief

    def drift(self, data: Data, *, reading: ReadOptions = GUESS) -> "Drift":
        """Say which columns have moved since learning, how far, and whether it matters. No labels are needed."""
        from learnloop.supervised.drift import drift

        return drift(self, self.summaries, data, reading, self.intake.latest)

    def update(
        self,
        labelled: Data,
        *,
        history: Data = None,
        forget: bool = False,
        seconds: float | None = None,
        reading: ReadOptions = GUESS,
    ) -> "Model":
        """Return a model that has learned these rows too if it proves better on the latest of them, or else this one.

        The result's `last_update` says which, and why. This model is unchanged.

        Args:
            labelled: New rows with their labels, oldest first.
            history: The rows that this model learned from, since its file holds none.
            forget: Learn from `labelled` alone, with no `history`.
            seconds: For the challenger. By default, what this model had. One that wins is fitted again on all rows.
            reading: How the files are written, where that cannot be guessed.
        """
        from learnloop.supervised.updates.update import update

        return cast(Model, update(self, labelled, history, forget=forget, seconds=seconds, reading=reading))

    def neighbours(self, data: Data, *, reading: ReadOptions = GUESS) -> pl.DataFrame:
        """Return each row's nearest training rows, for a model of the `neighbours` family."""
        warn((table := self._read(data, reading)).findings)
        return nearest_rows(self, table)

    def transform(self, data: Data, layer: int | None = None, *, reading: ReadOptions = GUESS) -> pl.DataFrame:
        """Return the units of a `network` model's hidden layer, counted from 1. By default it is the last."""
        warn((table := self._read(data, reading)).findings)
        return hidden_layer(self, table, layer)

    def assessed_page(self, assessment: Assessment) -> "Report":
        from learnloop.supervised.reports.model import model_report

        return model_report(self, assessment)

    def summary(self) -> dict[str, Any]:
        about = {"target": self.target.name, "task": self.target.task}
        return about | {"scores": self.scores, "evaluation": self.evaluation, "findings": self.findings}

    def __repr__(self) -> str:
        metric = self.evaluation.metric
        return f"<Model of {self.target.name!r}: {metric} {self.evaluation.scores[metric]}>"

    def __str__(self) -> str:
        from learnloop.supervised.summary import summarise

        return summarise(self)
