"""Serving a model that `learn` made."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from learnloop.data.options import ReadOptions
from learnloop.data.reading import as_table
from learnloop.data.summaries import ColumnSummary
from learnloop.data.table import Table
from learnloop.decisions.goal import Goal
from learnloop.decisions.standing import StandingRule, standing_rule
from learnloop.evaluation.evaluate import Evaluation
from learnloop.evaluation.explain import explain
from learnloop.journal.journal import Entry, Journal
from learnloop.serving.judging import answered, judge_answers
from learnloop.serving.rows import checked_label, read_recorded, read_rows
from learnloop.serving.served import Answers, Interface, Row
from learnloop.supervised.drift import Drift
from learnloop.uncertainty.belief import Believer


class Judged(Believer, Protocol):
    @property
    def evaluation(self) -> Evaluation: ...

    @property
    def summaries(self) -> tuple[ColumnSummary, ...]: ...

    def drift(self, data: Any, /) -> Drift: ...


class ServedModel:
    def __init__(self, model: Judged, goal: Goal, reference: Path | None, reading: ReadOptions) -> None:
        self.model, self.promised = model, model.evaluation
        table = self.read_file(reference, reading) if reference else None
        self.rule = standing_rule(model, goal, table) if goal else None
        self.interface = interface_of(model, self.rule, model.summaries)

    def read_file(self, path: Path, reading: ReadOptions) -> Table:
        return as_table(path, like=self.model.columns, options=reading)

    def read(self, rows: Sequence[Row]) -> Table:
        return read_rows(rows, self.model.columns, self.interface.further)

    def read_recorded(self, rows: Sequence[Row]) -> Table:
        return read_recorded(rows, self.model.columns)

    def answer(self, rows: Sequence[Row]) -> Answers:
        return decided(self.model, self.rule, self.read(rows))

    def label(self, given: Any, new_classes: bool) -> Any:
        return checked_label(given, self.model.target, new_classes)

    def explain(self, rows: Sequence[Row], reasons: int) -> list[Row]:
        frame = explain(self.model, self.model.summaries, self.read(rows), reasons, self.promised.positive)
        return [
            {
                "explains": row["explains"],
                "base": row["base"],
                "reasons": [
                    {"reason": row[f"reason_{place}"], "effect": row[f"effect_{place}"]}
                    for place in range(1, reasons + 1)
                    if row[f"reason_{place}"]
                ],
                "effect_rest": row["effect_rest"],
            }
            for row in frame.to_dicts()
        ]

    def score(self, labelled: Sequence[Entry]) -> Evaluation | None:
        held_out = answered(self.model, [entry.answer for entry in labelled], [entry.label for entry in labelled])
        return judge_answers(self.model, held_out, self.promised) if held_out else None

    def drift(self, recent: Sequence[Row], journal: Journal) -> Drift:
        return self.model.drift(self.read_recorded(recent))


def interface_of(model: Believer, rule: StandingRule | None, summaries: tuple[ColumnSummary, ...] = ()) -> Interface:
    inputs = {column.name for column in model.columns}
    return Interface(
        model.target.name,
        model.columns,
        classes=model.target.classes,
        summaries=summaries,
        further=tuple(name for name in rule.reads if name not in inputs) if rule else (),
        limits=rule.shares if rule else {},
    )


def decided(model: Believer, rule: StandingRule | None, table: Table) -> Answers:
    belief = model.belief(table)
    rows = model.answers(belief) if hasattr(model, "answers") else model.tabulate(belief).to_dicts()
    if rule:
        rows = [row | decision for row, decision in zip(rows, rule.decide(belief, table), strict=True)]
    return Answers(rows, table.findings)
