"""How a learner has done on rows that it answered before it knew their labels."""

import math
from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Floats
from learnloop.data.target import Target
from learnloop.estimate import aligned, figure
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.scorecard import written
from learnloop.streaming.drift import DriftAlarm
from learnloop.streaming.labels import Labels
from learnloop.streaming.state import PREDICTORS, RECENT_ROWS, State

_STRETCH_ROWS = 50  # Neighbouring rows of a stream are alike, so intervals resample stretches of them.


@dataclass(frozen=True)
class RunningScores:
    """Scores by name, of the model and of two baselines that knew the same labels at the same times.

    Guessing gives the shares of the classes so far, or the mean. Repeating the last label has no log loss.
    """

    rows: int
    model: dict[str, float]
    guessing: dict[str, float]
    last_label: dict[str, float]

    def table(self) -> list[list[str]]:
        columns = (self.model, self.guessing, self.last_label)
        table = [[f"{self.rows:,} rows", "model", "guessing", "last label"]]
        table += [[name, *(written(name, own[name]) if name in own else "" for own in columns)] for name in self.model]
        return table

    def __str__(self) -> str:
        return "\n".join(aligned(self.table()))


def running_scores(state: State, of_number: bool, *, recent: bool) -> RunningScores:
    rows = int(state.gauges["scored"][0])
    totals = state.recent_losses.sum(axis=0) if recent else state.total_losses
    rows = min(rows, RECENT_ROWS) if recent else rows
    if not rows:
        return RunningScores(0, {}, {}, {})
    scores = []
    for first, second in (totals / rows).reshape(len(PREDICTORS), 2).tolist():
        named = {"rmse": math.sqrt(second), "mae": first} if of_number else {"accuracy": 1 - first, "log_loss": second}
        scores.append({name: value for name, value in named.items() if not math.isnan(value)})
    return RunningScores(rows, *scores)


def drifts(state: State) -> tuple[DriftAlarm, ...]:
    raised, kept = int(state.detector["alarms"][0]), len(state.alarms)
    return tuple(DriftAlarm(*alarm) for alarm in state.alarms[np.arange(max(raised - kept, 0), raised) % kept].tolist())


def describe_drift(drift: DriftAlarm, target: Target) -> str:
    before, after = (f"{error:.0%}" if target.classes else figure(error) for error in (drift.before, drift.after))
    what = "error rate" if target.classes else "mean error"
    return f"Drift at row {drift.row:,}: the {what} rose from {before} to {after}, starting near row {drift.since:,}."


def recent_rows(state: State, labels: Labels, prior: Floats) -> tuple[HeldOut, Floats]:
    """Return the latest scored rows, oldest first, and the whole answers that they were given."""
    scored = int(state.gauges["scored"][0])
    rows = np.arange(max(scored - RECENT_ROWS, 0), scored)
    answers, truths = state.recent_answers[rows % RECENT_ROWS], state.recent_labels[rows % RECENT_ROWS]
    held_out = HeldOut(
        expected=answers[:, labels.order or [0]],
        baseline=np.tile(prior, (len(rows), 1)),
        labels=np.argsort(labels.order)[truths.astype(np.int64)] if labels.classes else truths,
        weights=np.ones(len(rows)),
        units=np.arange(len(rows)) // max(len(rows) * _STRETCH_ROWS // RECENT_ROWS, 1),
        rows=rows,
    )
    return held_out, answers
