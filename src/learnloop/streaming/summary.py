"""A learner in a few lines of text, and as a page."""

import math
from typing import TYPE_CHECKING

from learnloop.evaluation.scorecard import written
from learnloop.findings import noticed
from learnloop.report.findings import findings_section
from learnloop.report.sections import Block, Listing, Report, Section, Tone
from learnloop.streaming.scores import RunningScores, describe_drift
from learnloop.supervised.inspection import what_it_is
from learnloop.wording import counted

if TYPE_CHECKING:
    from learnloop.streaming.learner import OnlineLearner


_MOST_DRIFTS_SHOWN = 20


def summarise(learner: "OnlineLearner") -> str:
    lines, scores, recent = introduction(learner), learner.running_scores, learner.recent_scores
    if scores.rows:
        lines += ["", f"Each row was predicted before its label was known. {_verdict(scores)[0]}", str(scores)]
    if recent.rows < scores.rows:
        lines += ["Lately:", str(recent)]
    if drifts := learner.drifts:
        earlier = f" `drifts` or --json lists {len(drifts) - 1:,} before it." * (len(drifts) > 1)
        lines += ["", describe_drift(drifts[-1], learner.target) + earlier]
    return "\n".join([*lines, *noticed(learner.findings)])


def page(learner: "OnlineLearner") -> Report:
    scores, recent, title = learner.running_scores, learner.recent_scores, f"An online learner of {learner.target.name}"
    if not scores.rows:
        return Report(title, " ".join(introduction(learner)))
    spans = {"All rows": scores} | ({"Lately": recent} if recent.rows < scores.rows else {})
    tables: list[Block] = [Listing(own.table()[0], own.table()[1:], name) for name, own in spans.items()]
    drifts = [describe_drift(drift, learner.target) for drift in reversed(learner.drifts[-_MOST_DRIFTS_SHOWN:])]
    sections = [
        Section("Scores", ["Each row was predicted before its label was known.", *tables]),
        Section("Drift, the latest first", drifts),
        findings_section(learner.findings),
    ]
    return Report(title, *_verdict(scores), [" ".join(introduction(learner))], sections)


def status_line(learner: "OnlineLearner") -> str:
    """Return one line on how the stream is going."""
    scores, line = learner.running_scores, f"{learner.rows:,} rows"
    if name := next(iter(scores.model), None):
        columns = (scores.model, learner.recent_scores.model, scores.guessing, scores.last_label)
        line += ": {} {}, lately {}; guessing {}, last label {}".format(
            name, *(written(name, c[name]) for c in columns)
        )
    return line


def introduction(learner: "OnlineLearner") -> list[str]:
    target, inputs = learner.target, len(learner.columns)
    if not learner.learned and not learner.waiting:
        return [f"A {learner.method} online learner of {target.name!r}, which has learned from no rows yet."]
    lines = [
        f"Predicts {target.name!r}, {what_it_is(target)}, from {counted(inputs, 'column')}.",
        f"A {learner.method} online learner, which has learned from {learner.learned:,} of {learner.rows:,} rows.",
    ]
    if learner.waiting:
        lines += [f"It holds the last {learner.waiting:,}, in its file too, until their labels are due."]
    return lines


def _verdict(scores: RunningScores) -> tuple[str, Tone]:
    name = next(iter(scores.model))
    sign = 1 if name == "accuracy" else -1
    baselines = {"guessing": scores.guessing, "repeating the last label": scores.last_label}
    leads = {words: sign * (scores.model[name] - own[name]) for words, own in baselines.items()}
    if unbeaten := [words for words, lead in leads.items() if lead <= 0]:
        return f"Its {name} is no better than {' or '.join(unbeaten)}.", "warning"
    score = scores.model[name]
    variance = score * (1 - score) if name == "accuracy" else score**2 / 2  # For RMSE, if errors are normal.
    if close := [words for words, lead in leads.items() if lead < 1.96 * math.sqrt(variance / scores.rows)]:
        return f"Its {name} is not clearly better than {' or '.join(close)}.", "warning"
    return f"Its {name} leads both baselines.", "good"
