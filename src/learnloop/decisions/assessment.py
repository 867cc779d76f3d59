"""Judging a predictor and its decisions together, in one pass over labelled rows."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from learnloop.decisions.costs import Costs, Order
from learnloop.decisions.goal import Goal
from learnloop.decisions.ledgers import ActionLedger, OrderLedger
from learnloop.decisions.threshold import Delivery, FlagLedger
from learnloop.decisions.worth import Worth
from learnloop.evaluation.baseline import FittedRule
from learnloop.evaluation.evaluate import Evaluation, Terms
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.labelled import Judged, Labelled
from learnloop.evaluation.long_table import LongTable
from learnloop.evaluation.metrics import positive_class
from learnloop.findings import Finding
from learnloop.uncertainty.belief import Believer
from learnloop.uncertainty.distribution import Distribution


@dataclass(frozen=True)
class Assessment:
    """`sample` has the judged rows, or some of very many. `worth` is of the decisions, if there was a goal."""

    evaluation: Evaluation
    sample: Judged
    worth: Worth | Delivery | None = None

    @property
    def on_new_rows(self) -> bool:
        return self.sample.table is not None

    def summary(self) -> dict[str, Any]:
        return self.evaluation.summary() | ({"decisions": self.worth} if self.worth else {})

    def __str__(self) -> str:
        if not self.worth:
            return str(self.evaluation)
        news = tuple(finding for finding in self.worth.findings if finding not in self.evaluation.findings)
        return f"{self.evaluation}\n\n{replace(self.worth, findings=news)}"


def assess(believer: Believer, rows: LongTable, metric: str, terms: Terms, goal: Goal) -> Assessment:
    labelled = Labelled(believer, terms, rows)
    judge = labelled.judge(metric)
    audit = _Audit(believer, goal, labelled.sample, labelled.rule) if goal else None
    for piece in rows:
        if len((batch := labelled.batch(piece)).held_out):
            judge.add(batch.held_out)
            if audit:
                audit.add(batch)
    findings = (*rows.findings, *labelled.findings())
    return Assessment(judge.evaluation(findings), labelled.sample, audit.result(findings) if audit else None)


def held_out_worth(believer: Believer, goal: Goal) -> Worth | Delivery:
    """Judge a way of deciding on the rows that were held out in learning."""
    judged = Judged(believer.held_out.take(believer.held_out_belief()[0]))
    rule = None if judged.held_out.rule is None else FittedRule(judged.held_out, believer.target)
    audit = _Audit(believer, goal, judged, rule)
    audit.add(judged)
    return audit.result(())


class _Audit:
    """Keeps the ledger that suits a goal. Limits hold over all the rows, so then a few numbers of each are kept."""

    def __init__(self, believer: Believer, goal: Goal, sample: Judged, baseline: FittedRule | None) -> None:
        self._believer, self._rule = believer, goal.rule(believer)
        self._kept: list[tuple[HeldOut, dict[str, pl.Series]]] = []
        self._ledger: ActionLedger | OrderLedger | FlagLedger
        if isinstance(rule := self._rule, Costs):
            self._ledger = ActionLedger(rule, sample.held_out, positive_class(rule.target, believer.prior), baseline)
        elif isinstance(rule, Order):
            self._ledger = OrderLedger(rule, sample.held_out, rule.tariff.columns(sample.table))
        else:
            self._ledger = FlagLedger(rule, sample.held_out)

    def add(self, batch: Judged) -> None:
        believer, columns = self._believer, self._rule.tariff.columns(batch.table)
        if isinstance(self._ledger, OrderLedger):
            demand = believer.held_out_belief()[1] if batch.table is None else believer.belief(batch.table)
            assert isinstance(demand, Distribution)
            self._ledger.add(batch.held_out, columns, demand)
        elif self._rule.limited:
            self._kept.append((batch.held_out, columns))
        else:
            self._enter(batch.held_out, columns)

    def result(self, findings: tuple[Finding, ...]) -> Worth | Delivery:
        if self._kept:
            held_outs, columns = zip(*self._kept, strict=True)
            self._enter(HeldOut.joined(held_outs), {name: _joined(name, columns) for name in columns[0]})
        unmatched = self._rule.tariff.unmatched(self._believer.summaries)
        return replace(self._ledger.result(), findings=(*findings, *unmatched))

    def _enter(self, held_out: HeldOut, columns: dict[str, pl.Series]) -> None:
        if isinstance(self._ledger, ActionLedger):
            self._ledger.add(held_out, columns)
        elif isinstance(self._ledger, FlagLedger):
            self._ledger.add(held_out)


def _joined(name: str, batches: tuple[dict[str, pl.Series], ...]) -> pl.Series:
    return pl.concat([columns[name].to_frame("cell") for columns in batches], how="vertical_relaxed").to_series()
