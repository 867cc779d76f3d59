"""Deciding, and judging decisions, for any predictor that keeps its held-out predictions."""

from dataclasses import fields, replace

import polars as pl

from learnloop.arrays import Ints
from learnloop.data.reading import Data, as_table
from learnloop.decisions.costs import Costs
from learnloop.decisions.goal import Goal
from learnloop.decisions.threshold import Delivery, Flagging
from learnloop.decisions.worth import Worth, worth_of_actions, worth_of_orders
from learnloop.evaluation.evaluate import Terms, predict_labelled
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import positive_class
from learnloop.findings import Finding
from learnloop.uncertainty.belief import Believer
from learnloop.uncertainty.distribution import Distribution


def decide(believer: Believer, data: Data, goal: Goal) -> tuple[pl.DataFrame, list[Finding]]:
    """Return `predict`'s columns and then the decisions, with what the user should be told."""
    rule = goal.rule(believer.target, believer.held_out)
    table = as_table(data, like=believer.columns)
    belief, findings = believer.belief(table), list(table.findings)
    decided = rule.choose(rule.weigh(belief, table))
    findings += rule.tariff.unmatched(believer.summaries)
    if goal.precision is not None or goal.recall is not None:  # The user has not seen the threshold that was chosen.
        findings += [Finding("threshold", (believer.target.name,), note) for note in decided.notes]
    return believer.tabulate(belief).hstack(decided.columns), findings


def worth(believer: Believer, goal: Goal, data: Data | None, terms: Terms) -> Worth | Delivery:
    """Judge a way of deciding on labelled rows, or with none, on the rows that were held out in learning."""
    target, judged, table = believer.target, believer.held_out, None
    rule = goal.rule(target, judged)
    findings: tuple[Finding, ...] = ()
    if data is not None:
        table = as_table(data, like=(*believer.columns, target.column))
        judged, findings = predict_labelled(believer, table, terms)
    if isinstance(rule, Flagging):
        return rule.delivery(judged, findings)
    if isinstance(rule, Costs):
        positive = positive_class(target, believer.held_out.baseline.mean(axis=0))
        found = worth_of_actions(rule, judged, table, positive)
        return replace(found, findings=(*findings, *rule.tariff.unmatched(believer.summaries)))
    if table is None:
        rows, demand = believer.held_out_belief()
        judged = _take(judged, rows)
    else:
        demand = believer.belief(table.take(judged.rows))
    assert isinstance(demand, Distribution)
    return worth_of_orders(rule, judged, demand, table, findings)


def _take(held_out: HeldOut, rows: Ints) -> HeldOut:
    arrays = {field.name: getattr(held_out, field.name) for field in fields(held_out)}
    return replace(held_out, **{name: array[rows] for name, array in arrays.items() if array is not None})
