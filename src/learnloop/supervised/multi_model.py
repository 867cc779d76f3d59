"""What `learn` returns for several targets."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from learnloop.data.columns import Column
from learnloop.data.label_lists import LabelList
from learnloop.data.names import unused_name
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.evaluation.joint import JointEvaluation, JointJudge
from learnloop.evaluation.labelled import Labelled
from learnloop.evaluation.long_table import LongTable
from learnloop.findings import Finding, noticed, warn
from learnloop.frozen import frozen
from learnloop.result import Evaluated, RowResult
from learnloop.supervised.model import Model
from learnloop.supervised.recipe import Training
from learnloop.supervised.updates.record import Intake, Update
from learnloop.wording import counted, listing, suggestion

if TYPE_CHECKING:
    from learnloop.report.sections import Report
    from learnloop.supervised.drift import Drift


@frozen
class MultiModel(RowResult, Evaluated):
    """A model for each target. `model[name]` is that target's own, to decide with or save apart."""

    models: tuple[Model, ...]
    evaluation: JointEvaluation
    findings: tuple[Finding, ...]
    lists: LabelList | None = None  # If the targets are the labels in one column of lists.
    last_update: Update | None = None
    intake: Intake = field(default_factory=Intake)

    @property
    def targets(self) -> tuple[Any, ...]:
        """The target columns' names, or else the labels."""
        return self.lists.labels if self.lists else tuple(model.target.name for model in self.models)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple({column.name: column for model in self.models for column in model.columns}.values())

    @property
    def label_columns(self) -> tuple[Column, ...]:
        return (self.lists.column,) if self.lists else tuple(model.target.column for model in self.models)

    @property
    def recipe(self) -> dict[str, Training]:
        """Pass this to `learn` as `models`, with the same data and options, to get the same model with no clock."""
        return {model.target.name: model.recipe for model in self.models}

    def __iter__(self) -> Iterator[Any]:
        return iter(self.targets)

    def __getitem__(self, target: object) -> Model:
        names = list(map(str, self.targets))
        if str(target) not in names:
            raise LearnloopError(f"The model has no target {target!r}. {suggestion(str(target), names)}")
        return self.models[names.index(str(target))]

    def predictions(self, table: Table) -> pl.DataFrame:
        """Return each target's own columns under its name, such as `price_prediction` and `price_lower`.

        For a column of lists, return `prediction`, which is a list of labels, and `p_<label>`s.
        """
        each = dict(zip(self.targets, (model.predictions(table) for model in self.models), strict=True))
        if not self.lists:
            return self._side_by_side(each.values())
        answers = zip(*(frame["prediction"] for frame in each.values()), strict=True)
        labels = pl.Series(self.targets, strict=False)
        chosen = [[label for label, yes in zip(self.targets, row, strict=True) if yes] for row in answers]
        chances = [frame["p_True"].alias(f"p_{label}") for label, frame in each.items()]
        return pl.DataFrame([pl.Series("prediction", chosen, pl.List(labels.dtype), strict=False), *chances])

    def evaluate(self, data: Data, *, reading: ReadOptions = GUESS) -> JointEvaluation:
        """Judge the model on labelled rows that it has not learned from."""
        labels = [column.name for column in self.label_columns]
        rows = LongTable.read(data, (*self.columns, *self.label_columns), reading, labels, self._with_targets)
        models = [model for model in self.models if rows.sample.table.values[model.target.name].count()]
        if not models:
            raise DataError("Every target is blank in every row. Give rows whose outcome is known.")
        views = [Labelled(model, model.evaluation.terms, rows) for model in models]
        judges = [view.judge(model.evaluation.metric) for view, model in zip(views, models, strict=True)]
        together = JointJudge([view.sample.held_out for view in views], judges)
        for piece in rows:
            batches = [view.batch(piece).held_out for view in views]
            together.add(batches)
            for judge, batch in zip(judges, batches, strict=True):
                judge.add(batch)
        evaluations = {
            model.target.name: judge.evaluation(self.lists.renamed(view.findings()) if self.lists else view.findings())
            for model, view, judge in zip(models, views, judges, strict=True)
        }
        joint, seen = together.evaluation(evaluations), rows.findings
        if blank := tuple(model.target.name for model in self.models if model.target.name not in evaluations):
            why = "no row has a label" if rows.is_whole else "a large random sample has no label"
            seen += (Finding("blank_labels", blank, f"The scores leave out {listing(blank)}: {why}."),)
        return replace(joint, findings=(*seen, *joint.findings))

    def _with_targets(self, table: Table) -> Table:
        return self.lists.spread(table, table.values[self.lists.name]) if self.lists else table

    def drift(self, data: Data, *, reading: ReadOptions = GUESS) -> "Drift":
        """As `Model.drift`, for the first target that has an alarm, or else the last."""
        from learnloop.data.sampling import read_sample
        from learnloop.supervised.drift import MOST_ROWS, sampled

        table, rows = read_sample(data, MOST_ROWS, self.columns, reading)
        for target in self.targets:
            if (found := self[target].drift(table)).alarm:
                break
        notes = [Finding("one_target", (), f"The effects and predictions are those of {target!r}.")]
        notes += [sampled(len(table))] * (rows > len(table))
        return replace(found, rows=rows, findings=tuple(dict.fromkeys([*table.findings, *found.findings, *notes])))

    def update(
        self,
        labelled: Data,
        *,
        history: Data = None,
        forget: bool = False,
        seconds: float | None = None,
        reading: ReadOptions = GUESS,
    ) -> "MultiModel":
        """As `Model.update`. All the targets' models are replaced or none, by their joint score."""
        from learnloop.supervised.updates.update import update

        return cast(MultiModel, update(self, labelled, history, forget=forget, seconds=seconds, reading=reading))

    def explain(self, data: Data, reasons: int | None = None, *, reading: ReadOptions = GUESS) -> pl.DataFrame:
        """Return each target's columns of `Model.explain` under its name, such as `price_reason_1`."""
        warn((table := self._read(data, reading)).findings)
        return self.explanations(table, reasons)

    def explanations(self, table: Table, reasons: int | None) -> pl.DataFrame:
        return self._side_by_side(model.explanations(table, reasons) for model in self.models)

    def _side_by_side(self, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
        columns: dict[str, pl.Series] = {}
        for target, frame in zip(self.targets, frames, strict=True):
            for own in frame:
                columns[unused_name(f"{target}_{own.name}", columns)] = own
        return pl.DataFrame(columns)

    def report(self, path: str | os.PathLike[str], data: Data = None, *, reading: ReadOptions = GUESS) -> None:
        """Write one HTML page that needs no network: on the rows held out in learning, or on labelled `data`."""
        from learnloop.report.page import write_page

        write_page(self.page(None if data is None else self.evaluate(data, reading=reading)), path)

    def page(self, on_new_rows: JointEvaluation | None = None) -> "Report":
        from learnloop.supervised.reports.several import several_report

        return several_report(self, on_new_rows)

    def summary(self) -> dict[str, Any]:
        about = {"target": self.targets, "task": [model.target.task for model in self.models]}
        return about | {"scores": self.scores, "evaluation": self.evaluation, "findings": self.findings}

    @property
    def purpose(self) -> str:
        what = listing(self.targets) + (f", the labels of {self.lists.name!r}," if self.lists else "")
        return f"Predicts {what} from {counted(len(self.columns), 'column')}."

    def __repr__(self) -> str:
        metric = self.evaluation.metric
        return f"<MultiModel of {listing(self.targets, most=3)}: {metric} {self.evaluation.scores[metric]}>"

    def __str__(self) -> str:
        rows = max(model.rows for model in self.models)
        lines = [self.purpose, f"Learned a model for each from {rows:,} rows.", "", str(self.evaluation)]
        return "\n".join([*lines, *noticed(self.findings)])
