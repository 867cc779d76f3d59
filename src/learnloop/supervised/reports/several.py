"""A model of several targets as a report."""

from typing import TYPE_CHECKING

import numpy as np

from learnloop.evaluation.importance import importance
from learnloop.evaluation.joint import MOST_LISTED, JointEvaluation
from learnloop.report.findings import findings_section
from learnloop.report.sections import Axis, Bar, Bars, Block, HeatMap, Listing, Report, Section, Stat, Stats

if TYPE_CHECKING:
    from learnloop.supervised.multi_model import MultiModel

_MOST_COLUMNS = 12
_MOST_MAPPED_TARGETS = 14
# Each score's title, and its meaning.
_MEANINGS = {
    "hamming_loss": ("Hamming loss", "The share of all answers that are wrong. Lower is better."),
    "exact_match": ("Exact match", "The share of rows in which every answer is right."),
    "micro_f1": ("Micro F1", "Balances labels found against false alarms. Common labels count most."),
    "macro_f1": ("Macro F1", "The same for each label, averaged. Rare labels count as much as common ones."),
    "log_loss": ("Log loss", "How surprising the truth was, averaged over the targets. Lower is better."),
    "r2": ("R²", "The share of each number's variance that is explained, averaged."),
    "rmse": ("RMSE", "Each number's root mean squared error, averaged. It suits targets that share a unit."),
    "mae": ("MAE", "Each number's mean absolute error, averaged. It suits targets that share a unit."),
}


def several_report(model: "MultiModel", on_new_rows: JointEvaluation | None) -> Report:
    """Report on the rows held out in learning, or else on an evaluation of new ones."""
    evaluation = on_new_rows or model.evaluation
    findings = dict.fromkeys([*(model.findings if on_new_rows is None else ()), *evaluation.findings])
    header, *rows = evaluation.score_rows()
    cells = {row[0]: row[1:] for row in rows}
    named = [(*_MEANINGS[name], cells[name]) for name in _MEANINGS if name in cells]
    source = "that it had not learned from" if on_new_rows is None else "given for evaluation"
    opening: list[Block] = [
        Stats([Stat(title, value, f"guessing: {guess}") for title, _, (value, _, guess) in named[:4]]),
        f"{model.purpose} It has a model for each. Every score here is from rows {source}.",
    ]
    scores = Listing(["score", *header[1:], "meaning"], [[title, *own, meaning] for title, meaning, own in named])
    sections = [
        findings_section(findings),
        Section("Scores over all targets", [scores]),
        Section("Each target", _each_target(evaluation)),
        Section("Columns that matter", [_importances(model)]),
    ]
    title = f"Predicting {model.lists.name if model.lists else f'{len(model.models)} targets'}"
    return Report(title, evaluation.verdict, "good" if evaluation.beats_baseline else "bad", opening, sections)


def _each_target(evaluation: JointEvaluation) -> list[Block]:
    header, *rows = evaluation.target_rows()
    gains = {}
    for name, each in evaluation.targets.items():
        loss = "log_loss" if each.classes else "rmse"
        gains[name] = 1 - each.scores[loss].value / (each.baseline[loss].value or 1)
    bars = [Bar(name, gains[name], f"{gains[name]:z.0%}") for name in sorted(gains, key=lambda name: -gains[name])]
    caption = "How much smaller the model's log loss or RMSE is than that of guessing."
    return [Listing(header, rows), Bars("Gain over guessing", bars[:MOST_LISTED], caption)]


def _importances(model: "MultiModel") -> HeatMap:
    shown, names = model.models[:_MOST_MAPPED_TARGETS], [column.name for column in model.columns]
    each = [importance(own, own.summaries) for own in shown]
    shares = np.array([[own.get(name, 0) / (sum(own.values()) or 1) for own in each] for name in names])
    best = np.argsort(-shares.max(axis=1), kind="stable")[:_MOST_COLUMNS]
    return HeatMap(
        "Each column's share of what moves a target's prediction",
        Axis(ticks=[names[place] for place in best]),
        Axis(ticks=[str(target) for target in model.targets[: len(shown)]]),
        shares[best],
        format=".0%",
        caption=f"The first {len(shown)} targets are shown." if len(shown) < len(model.models) else "",
    )
