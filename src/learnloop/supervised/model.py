"""What `learn` returns. Using it needs no training library."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from learnloop.archive.file import write_archive
from learnloop.arrays import Floats
from learnloop.data.columns import Column
from learnloop.data.reading import Data, as_table
from learnloop.data.splits import Split
from learnloop.data.summaries import ColumnSummary
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.evaluation.curves import LearningCurve
from learnloop.evaluation.evaluate import Evaluation, evaluate
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.segments import Segment
from learnloop.features.featurizer import Featurizer
from learnloop.findings import Finding, warn
from learnloop.frozen import frozen
from learnloop.models.graph import Graph
from learnloop.supervised.inner_workings import hidden_layer, nearest_rows
from learnloop.supervised.outputs import ClassOutput, NumberOutput
from learnloop.supervised.recipe import Candidate, Training
from learnloop.supervised.views import View

BATCH_ROWS = 4096


@frozen
class Member:
    """A candidate that was tried. With a weight of 0 it is not in the model."""

    candidate: Candidate
    weight: float
    fits: int
    loss: float  # Its mean training objective on held-out rows.
    training_loss: float  # The same on a sample of the rows that it learned from.


@frozen
class Model:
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
    output: ClassOutput | NumberOutput
    summaries: tuple[ColumnSummary, ...]  # Of `columns`.
    segments: tuple[Segment, ...]
    learning_curve: LearningCurve | None
    views: tuple[View, ...] = ()  # What a named family shows of itself.

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.featurizer.columns

    def expected(self, table: Table) -> Floats:
        """Return each class's probability, or the predicted number, for a table that was read like `columns`."""
        if len(table) > BATCH_ROWS:
            starts = range(0, len(table), BATCH_ROWS)
            return np.concatenate([self.expected(table.take(slice(start, start + BATCH_ROWS))) for start in starts])
        if not len(table):
            return np.empty((0, len(self.prior)))
        return self.output.expected(self.graph.run(self.featurizer.transform(table).feeds()))

    def predict(self, data: Data) -> pl.DataFrame:
        """Return a row for each row: `prediction` and `p_<label>`s, or `prediction`, `lower` and `upper` (90%)."""
        table = as_table(data, like=self.columns)
        warn(table.findings)
        return self.predictions(table)

    def predictions(self, table: Table) -> pl.DataFrame:
        """Do `predict`'s work on a table that was read like `columns`."""
        columns: dict[str, Any] = self.output.columns(self.expected(table))
        if classes := self.target.classes:
            columns["prediction"] = pl.Series(classes)[columns["prediction"]]
        return pl.DataFrame(columns)

    def predict_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Return `predict`'s columns for one row, as a dict."""
        table = as_table([row], like=self.columns)
        warn(table.findings)
        answer = {name: values.item() for name, values in self.output.columns(self.expected(table)).items()}
        if classes := self.target.classes:
            answer["prediction"] = classes[answer["prediction"]]
        return answer

    def evaluate(self, data: Data) -> Evaluation:
        """Judge the model on labelled rows that it has not learned from."""
        return evaluate(self, data, self.evaluation.metric, self.evaluation.terms)

    def neighbours(self, data: Data) -> pl.DataFrame:
        """Return each row's nearest training rows, for a model of the `neighbours` family."""
        table = as_table(data, like=self.columns)
        warn(table.findings)
        return nearest_rows(self, table)

    def transform(self, data: Data, layer: int | None = None) -> pl.DataFrame:
        """Return the units of a `network` model's hidden layer, counted from 1. By default it is the last."""
        table = as_table(data, like=self.columns)
        warn(table.findings)
        return hidden_layer(self, table, layer)

    def explain(self, data: Data, reasons: int | None = None, *, label: Any = None) -> pl.DataFrame:
        """Return each row's Shapley values, which add up to the column of `predict` that `explains` names.

        That is the number, the positive class's probability, or else the predicted class's; `label` picks another.
        The sum is `base` plus an effect under each input's own name, and `reasons` puts the strongest in words. Given
        a count of `reasons`, the columns are instead `reason_1`, `effect_1` and so on, then `effect_rest`.
        """
        from learnloop.evaluation.explain import explain

        table = as_table(data, like=self.columns)
        warn(table.findings)
        return explain(self, self.summaries, table, reasons, self.evaluation.positive if label is None else label)

    def report(self, path: str | os.PathLike[str], data: Data = None) -> None:
        """Write one HTML page that needs no network: on the rows held out in learning, or on labelled `data`."""
        from learnloop.report.page import write_page
        from learnloop.supervised.report import model_report

        write_page(model_report(self, data), path)

    def _repr_html_(self) -> str:
        from learnloop.report.page import notebook_view
        from learnloop.supervised.report import model_report

        return notebook_view(model_report(self))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file that `learnloop.load` opens. If saving fails, any earlier file is left whole."""
        write_archive(self, path)

    def __repr__(self) -> str:
        metric = self.evaluation.metric
        return f"<Model of {self.target.name!r}: {metric} {self.evaluation.scores[metric]}>"

    def __str__(self) -> str:
        from learnloop.supervised.summary import summarise

        return summarise(self)
