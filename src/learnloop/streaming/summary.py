"""A learner in a few lines of plain text."""

from typing import TYPE_CHECKING

from learnloop.errors import listing
from learnloop.evaluation.scorecard import written
from learnloop.streaming.scores import RunningScores, describe_drift

if TYPE_CHECKING:
    from learnloop.streaming.learner import OnlineLearner


def summarise(learner: "OnlineLearner") -> str:
    target, inputs, scores, recent = learner.target, len(learner.columns), learner.scores, learner.recent_scores
    if not learner.learned and not learner.waiting:
        return f"A {learner.model} online learner of {target.name!r}, which has learned from no rows yet."
    what = f"one of {listing(target.classes)}" if target.classes else "a number"
    if len(target.classes) == 2:
        what = " or ".join(map(repr, target.classes))
    lines = [
        f"Predicts {target.name!r}, {what}, from {inputs:,} column{'s' * (inputs != 1)}.",
        f"A {learner.model} online learner, which has learned from {learner.learned:,} of {learner.rows:,} rows.",
    ]
    if learner.waiting:
        lines += [f"It holds the last {learner.waiting:,}, in its file too, until their labels are due."]
    if scores.rows:
        lines += ["", f"Each row was predicted before its label was known. {_verdict(scores)}", str(scores)]
    if recent.rows < scores.rows:
        lines += ["Lately:", str(recent)]
    if drifts := learner.drifts:
        earlier = f" `drifts` or --json lists {len(drifts) - 1:,} before it." * (len(drifts) > 1)
        lines += ["", describe_drift(drifts[-1], target) + earlier]
    if learner.findings:
        lines += ["", "Noticed:", *(f"- {finding}" for finding in learner.findings)]
    return "\n".join(lines)


def progress(learner: "OnlineLearner") -> str:
    """Return one line on how the stream is going."""
    scores, line = learner.scores, f"{learner.rows:,} rows"
    if name := next(iter(scores.model), None):
        columns = (scores.model, learner.recent_scores.model, scores.guessing, scores.last_label)
        line += ": {} {}, lately {}; guessing {}, last label {}".format(
            name, *(written(name, c[name]) for c in columns)
        )
    return line


def _verdict(scores: RunningScores) -> str:
    name = next(iter(scores.model))
    sign = 1 if name == "accuracy" else -1
    baselines = {"guessing": scores.guessing, "repeating the last label": scores.last_label}
    unbeaten = [words for words, own in baselines.items() if sign * scores.model[name] <= sign * own[name]]
    return f"Its {name} is no better than {' or '.join(unbeaten)}." if unbeaten else f"Its {name} leads both baselines."
