"""What a model, an online learner and a spam filter all do, given their beliefs about a table's rows."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.data.summaries import ColumnSummary
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.decisions.assessment import Assessment, assess, held_out_worth
from learnloop.decisions.costs_file import CostsSource
from learnloop.decisions.goal import NO_GOAL, Goal
from learnloop.decisions.threshold import Delivery
from learnloop.decisions.worth import Worth
from learnloop.errors import LearnloopError
from learnloop.evaluation.evaluate import Evaluation, Terms
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.labelled import Judged
from learnloop.evaluation.long_table import LongTable
from learnloop.findings import Finding, warn
from learnloop.predictor import Predictor
from learnloop.result import RowResult
from learnloop.uncertainty.belief import Belief, Wanted, belief_columns, beyond_evidence

if TYPE_CHECKING:
    from learnloop.report.sections import Report


class SupervisedResult(RowResult):
    usual_goal: ClassVar[Goal] = NO_GOAL  # How to decide if the user does not say.
    rereads: ClassVar[bool] = True  # Whether `batches` gives the same rows when it is called again.

    if TYPE_CHECKING:  # As real properties, they could not be a subclass's fields.

        @property
        def target(self) -> Target: ...
        @property
        def prior(self) -> Floats: ...
        @property
        def evaluation(self) -> Evaluation: ...
        @property
        def held_out(self) -> HeldOut: ...
        @property
        def summaries(self) -> tuple[ColumnSummary, ...]: ...

    @abstractmethod
    def expected(self, table: Table) -> Floats:
        """Return each class's probability, or the predicted number, for a table that was read like `columns`."""

    @abstractmethod
    def tabulate(self, belief: Belief) -> pl.DataFrame:
        """Return `predict`'s usual columns."""

    @abstractmethod
    def assessed_page(self, assessment: Assessment) -> "Report":
        """Return what the report shows of an assessment."""

    def belief(self, table: Table) -> Belief:
        """Return `expected` for classes, and the whole distribution for a number."""
        return self.expected(table)

    def held_out_belief(self) -> tuple[Ints, Belief]:
        return np.arange(len(self.held_out)), self.held_out.expected

    @property
    def judged_by(self) -> tuple[str, Terms]:
        """The metric and the terms of every evaluation."""
        return self.evaluation.metric, self.evaluation.terms

    def predictions(self, table: Table) -> pl.DataFrame:
        return self.tabulate(self.belief(table))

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
        reading: ReadOptions = GUESS,
    ) -> pl.DataFrame:
        """Return a row for each row: `prediction` and `p_<label>`s, or `prediction`, `lower` and `upper` (90%).

        Args:
            coverage: The share of rows whose interval should hold the truth. For classes, it adds `prediction_set`.
            quantiles: Levels, each of which adds a column such as `q_0.25`.
            density: Values, each of which adds a column such as `density_70`.
            samples: How many outcomes to draw for each row, from `seed`, as `sample_1` and so on.
            uncertainty: Adds `noise`, `ignorance`, `unfamiliar` and `unfamiliar_in`, for a model from `learn`.
        """
        wanted = Wanted(coverage, quantiles, density, samples, seed, uncertainty)
        warn((table := self._read(data, reading)).findings)
        if not wanted:
            return self.predictions(table)
        columns, findings = self.wanted_columns(table, self.belief(table), wanted)
        warn(findings)
        return columns

    def wanted_columns(self, table: Table, belief: Belief, wanted: Wanted) -> tuple[pl.DataFrame, list[Finding]]:
        columns = belief_columns(self, belief, wanted)
        if wanted.uncertainty:
            if not isinstance(self, Doubter):
                raise LearnloopError("Only a model from `learn` can tell noise from ignorance. Leave out uncertainty.")
            columns = columns.hstack(self.uncertainty_columns(table))
        return columns, beyond_evidence(belief, wanted)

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
        reading: ReadOptions = GUESS,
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
        goal = Goal(costs, threshold, precision, recall, top, positive) or self.usual_goal
        rule, table = goal.rule(self), self._read(data, reading)
        belief = self.belief(table)
        decided = rule.choose(rule.weigh(belief, table))
        warn([*table.findings, *rule.tariff.unmatched(self.summaries)])
        if precision is not None or recall is not None:  # The user has not seen the threshold that was chosen.
            warn(Finding("threshold", (self.target.name,), note) for note in decided.notes)
        return self.tabulate(belief).hstack(decided.columns)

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
        reading: ReadOptions = GUESS,
    ) -> Worth | Delivery:
        """Judge what `decide` would do with these arguments: on labelled `data`, or on the held-out rows."""
        goal = Goal(costs, threshold, precision, recall, top, positive) or self.usual_goal
        goal.check()
        worth = self.assess(data, goal, reading).worth
        assert worth is not None
        return worth

    def evaluate(self, data: Data, *, reading: ReadOptions = GUESS) -> Evaluation:
        """Judge it on labelled rows that it has not learned from. Rows with a blank label are set aside."""
        return assess(self, self._labelled(data, reading), *self.judged_by, NO_GOAL).evaluation

    def assess(self, data: Data = None, goal: Goal = NO_GOAL, reading: ReadOptions = GUESS) -> Assessment:
        """Do `evaluate` and, given a goal, `worth` in one pass: on labelled `data`, or on the held-out rows."""
        if data is None:
            return Assessment(self.evaluation, Judged(self.held_out), held_out_worth(self, goal) if goal else None)
        return assess(self, self._labelled(data, reading), *self.judged_by, goal)

    def explain(
        self, data: Data, reasons: int | None = None, *, label: Any = None, reading: ReadOptions = GUESS
    ) -> pl.DataFrame:
        """Return each row's Shapley values, which add up to the column of `predict` that `explains` names.

        That is the number, the positive class's probability, or else the predicted class's; `label` picks another.
        The sum is `base` plus an effect under each input's own name, and `reasons` puts the strongest in words. Given
        a count of `reasons`, the columns are instead `reason_1`, `effect_1` and so on, then `effect_rest`.
        """
        warn((table := self._read(data, reading)).findings)
        return self.explanations(table, reasons, label)

    def explanations(self, table: Table, reasons: int | None, label: Any = None) -> pl.DataFrame:
        from learnloop.evaluation.explain import explain

        if label is None and (positive := self.judged_by[1].positive) is not None:
            label = self.target.classes[positive]
        return explain(*self._explained(table), reasons, label)

    def report(
        self,
        path: str | os.PathLike[str],
        data: Data = None,
        *,
        worth: Worth | Delivery | None = None,
        reading: ReadOptions = GUESS,
    ) -> None:
        """Write one HTML page that needs no network: on the rows held out in learning, or on labelled `data`.

        Given a result of `worth`, the page also shows what those decisions are worth.
        """
        from learnloop.report.page import write_page

        if data is None and worth is None:
            page = self.page()
        else:
            found = self.assess(data, NO_GOAL if worth else self.usual_goal, reading)
            page = self.assessed_page(replace(found, worth=worth or found.worth))
        write_page(page, path)

    def page(self) -> "Report":
        return self.assessed_page(self.assess(goal=self.usual_goal))

    def _labelled(self, data: Data, reading: ReadOptions) -> LongTable:
        return LongTable.read(data, (*self.columns, self.target.column), reading, self.target.name)

    def _explained(self, table: Table) -> tuple[Predictor, Sequence[ColumnSummary], Table]:
        return self, self.summaries, table


@runtime_checkable
class Doubter(Protocol):
    def uncertainty_columns(self, table: Table) -> pl.DataFrame: ...
