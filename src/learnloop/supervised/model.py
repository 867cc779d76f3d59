"""What `learn` returns. Using it needs no training library."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import field
from typing import TYPE_CHECKING, Any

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
from learnloop.decisions.costs_file import CostsSource
from learnloop.decisions.decide import decide, worth
from learnloop.decisions.goal import Goal
from learnloop.decisions.threshold import Delivery
from learnloop.decisions.worth import Worth
from learnloop.errors import LearnloopError
from learnloop.evaluation.curves import LearningCurve
from learnloop.evaluation.evaluate import Evaluation, evaluate
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.segments import Segment
from learnloop.features.featurizer import Featurizer
from learnloop.findings import Finding, warn
from learnloop.frozen import frozen
from learnloop.models.graph import Graph
from learnloop.result import Evaluated, Result
from learnloop.steps.step import Step
from learnloop.supervised.doubt import Doubt, uncertainty_columns
from learnloop.supervised.outputs import ClassOutput, NumberOutput
from learnloop.supervised.readable.inner_workings import hidden_layer, nearest_rows
from learnloop.supervised.readable.views import View
from learnloop.supervised.recipe import Candidate, Training
from learnloop.supervised.updates.record import Intake, Update
from learnloop.uncertainty.belief import Belief, Wanted, belief_columns, beyond_evidence
from learnloop.uncertainty.distribution import Distribution

if TYPE_CHECKING:
    from learnloop.evaluation.drift import Drift
    from learnloop.report.sections import Report

BATCH_ROWS = 1024


@frozen
class Member:
    """A candidate that was tried. With a weight of 0 it is not in the model."""

    candidate: Candidate
    weight: float
    fits: int
    loss: float  # Its mean training objective on held-out rows.
    training_loss: float  # The same on a sample of the rows that it learned from.


@frozen
class Model(Result, Evaluated):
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
        """Return each class's probability, or the predicted number, for a table that was read like `columns`."""
        return self.output.expected(self._scores(table))

    def belief(self, table: Table) -> Belief:
        """Return `expected` for classes, and the whole distribution for a number."""
        return self.output.belief(self._scores(table))

    def held_out_belief(self) -> tuple[Ints, Belief]:
        return self.output.held_out_belief(self.held_out)

    def _scores(self, table: Table) -> Floats:
        if len(table) > BATCH_ROWS and not self.featurizer.backbones:  # Those use every core themselves.
            with ThreadPoolExecutor(cores()) as pool:
                return np.concatenate(list(pool.map(self._scores, table.batches(BATCH_ROWS))))
        if not len(table):
            return np.empty((0, self.output.width))
        return self.graph.run(self.featurizer.transform(table).feeds())

    def tabulate(self, belief: Belief) -> pl.DataFrame:
        """Return `predict`'s usual columns."""
        columns: dict[str, Any] = self.output.columns(belief)
        if classes := self.target.classes:
            columns["prediction"] = pl.Series(classes)[columns["prediction"]]
        return pl.DataFrame(columns)

    def predict(
        self,
        data: Data,
        *,
        coverage: float | None = None,
        quantiles: Sequence[float] = (),
        density: Sequence[float] = (),
        samples: int = 0,
        seed: int = 0,
        uncertainty: bool = False,
    ) -> pl.DataFrame:
        """Return a row for each row: `prediction` and `p_<label>`s, or `prediction`, `lower` and `upper` (90%).

        Args:
            coverage: The share of rows whose interval should hold the truth. For classes, it adds `prediction_set`.
            quantiles: Levels, each of which adds a column such as `q_0.25`.
            density: Values, each of which adds a column such as `density_70`.
            samples: How many outcomes to draw for each row, from `seed`, as `sample_1` and so on.
            uncertainty: Adds `noise`, `ignorance`, `unfamiliar` and `unfamiliar_in`.
        """
        table, wanted = as_table(data, like=self.columns), Wanted(coverage, quantiles, density, samples, seed)
        belief = self.belief(table)
        columns = belief_columns(self, belief, wanted)
        warn([*table.findings, *beyond_evidence(belief, wanted)])
        return columns.hstack(uncertainty_columns(self, table)) if uncertainty else columns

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

    def distribution(self, data: Data) -> Distribution:
        """Return each row's distribution of a number, whose methods give intervals, densities and so on as arrays."""
        table = as_table(data, like=self.columns)
        warn(table.findings)
        if not isinstance(belief := self.belief(table), Distribution):
            raise LearnloopError(f"{self.target.name!r} holds classes. Call `predict` for their probabilities.")
        return belief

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
        """Return `predict`'s columns, then each row's `action` and, under costs, its `expected_cost`.

        Args:
            costs: A costs file, or a dict of the same shape, with any limits. docs/decisions.md describes it.
            threshold: In place of costs, choose the `positive` label from this probability upwards.
            precision: Or from the lowest threshold that had this precision on held-out rows.
            recall: Or from the highest that had this recall.
            top: Or for this many of the likeliest rows, or this share of them, such as "5%".
            positive: The label to look for. Of two, by default, the one that says yes, or else the rarer.
        """
        decisions, findings = decide(self, data, Goal(costs, threshold, precision, recall, top, positive))
        warn(findings)
        return decisions

    def worth(
        self,
        costs: CostsSource | None = None,
        data: Data = None,
        *,
        threshold: float | None = None,
        precision: float | None = None,
        recall: float | None = None,
        top: int | str | None = None,
        positive: Any = None,
    ) -> Worth | Delivery:
        """Judge what `decide` would do with these arguments: on labelled `data`, or on the held-out rows."""
        return worth(self, Goal(costs, threshold, precision, recall, top, positive), data, self.evaluation.terms)

    def evaluate(self, data: Data) -> Evaluation:
        """Judge the model on labelled rows that it has not learned from."""
        return evaluate(self, data, self.evaluation.metric, self.evaluation.terms)

    def drift(self, data: Data, *, reading: ReadOptions = GUESS) -> "Drift":
        """Say which columns have moved since learning, how far, and whether it matters. No labels are needed."""
        from learnloop.evaluation.drift import drift

        return drift(self, self.summaries, data, reading, self.intake.latest)

    def update(
        self, labelled: Data, *, history: Data = None, forget: bool = False, seconds: float | None = None
    ) -> "Model":
        """Return a model that has learned these rows too if it proves better on the latest of them, or else this one.

        The result's `last_update` says which, and why. This model is unchanged.

        Args:
            labelled: New rows with their labels, oldest first.
            history: The rows that this model learned from, since its file holds none.
            forget: Learn from `labelled` alone, with no `history`.
            seconds: For the challenger. By default, what this model had. One that wins is fitted again on all rows.
        """
        from learnloop.supervised.updates.update import update

        return update(self, labelled, history, forget, seconds)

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
        table = as_table(data, like=self.columns)
        warn(table.findings)
        return self.explanations(table, reasons, label)

    def explanations(self, table: Table, reasons: int | None, label: Any = None) -> pl.DataFrame:
        from learnloop.evaluation.explain import explain

        return explain(self, self.summaries, table, reasons, self.evaluation.positive if label is None else label)

    def report(self, path: str | os.PathLike[str], data: Data = None, *, worth: Worth | Delivery | None = None) -> None:
        """Write one HTML page that needs no network: on the rows held out in learning, or on labelled `data`.

        Given a result of `worth`, the page also shows what those decisions are worth.
        """
        from learnloop.report.decisions import decisions_section
        from learnloop.report.page import write_page
        from learnloop.supervised.reports.model import model_report

        write_page(model_report(self, data, [decisions_section(worth)] if worth else []), path)

    def page(self) -> "Report":
        from learnloop.supervised.reports.model import model_report

        return model_report(self)

    def summary(self) -> dict[str, Any]:
        about = {"target": self.target.name, "task": self.target.task}
        return about | {"scores": self.scores, "evaluation": self.evaluation, "findings": self.findings}

    def __repr__(self) -> str:
        metric = self.evaluation.metric
        return f"<Model of {self.target.name!r}: {metric} {self.evaluation.scores[metric]}>"

    def __str__(self) -> str:
        from learnloop.supervised.summary import summarise

        return summarise(self)
