"""A model as a report: the verdict first, then the evidence."""

from typing import TYPE_CHECKING

import numpy as np

from learnloop.data.splits import describe_split
from learnloop.data.target import Target
from learnloop.decisions.assessment import Assessment
from learnloop.estimate import figure, percent
from learnloop.evaluation.evaluate import Evaluation
from learnloop.evaluation.metrics import SCORES
from learnloop.evaluation.scorecard import headline_scores, verdict
from learnloop.evaluation.segments import worst_segments
from learnloop.report.findings import findings_section
from learnloop.report.sections import Block, Note, Report, Section, Stat, Stats, Tone
from learnloop.supervised.inspection import what_it_is
from learnloop.supervised.reports.assessment import evidence_sections
from learnloop.supervised.reports.columns import columns_section
from learnloop.supervised.reports.errors import doubted_section, segments_section
from learnloop.supervised.reports.fits import learning_curve_section, members_section
from learnloop.supervised.reports.scores import displayed, score_title
from learnloop.supervised.reports.views import inside_section
from learnloop.wording import counted

if TYPE_CHECKING:
    from learnloop.supervised.model import Model


def model_report(model: "Model", assessment: Assessment) -> Report:
    evaluation, held_out, table = assessment.evaluation, assessment.sample.held_out, assessment.sample.table
    if table is None:
        segments, findings = model.segments, model.findings
        source = f"To score it, rows were held out {describe_split(model.split)}, and predicted as if new."
    else:
        segments = worst_segments(table, model.columns, held_out, np.arange(len(table)), evaluation.terms.thresholds)
        # A column that gives the answer away would flatter these scores too.
        findings = tuple(finding for finding in model.findings if finding.kind == "suspect")
        source = "The scores here are from the rows given for evaluation, and hold only if those are new to it."
    target, findings = model.target, tuple(dict.fromkeys([*findings, *evaluation.findings]))

    inputs = counted(len(model.columns), "column")
    opening: list[Block] = [
        Stats([_stat(evaluation, name) for name in _headlines(evaluation)]),
        f"The model predicts {target.name!r} ({what_it_is(target)}) from {inputs}. "
        f"It learned from {model.rows:,} rows. {source}",
        *([] if table is None else _against_learning(evaluation, model.evaluation)),
    ]
    sections = [
        findings_section(findings),
        *evidence_sections(assessment, target),
        *(_learning(model) if table is None else []),
        columns_section(model),
        segments_section(segments, target),
        doubted_section(held_out, target),
    ]
    sentences = [verdict(evaluation), _in_plain_words(evaluation, target)]
    tone: Tone = "good" if evaluation.beats_baseline else "bad"
    if not evaluation.beats_baseline:
        sentences.append("These rows give no reason to use it.")
    elif cautions := sum(finding.is_caution for finding in findings):
        tone = "warning"
        sentences.append(f"But check {'one finding' if cautions == 1 else f'{cautions} findings'} below.")
    title = f"Predicting {target.name}" if table is None else f"Predicting {target.name}: an evaluation"
    return Report(title, " ".join(sentences), tone, opening, sections)


def _learning(model: "Model") -> list[Section]:
    return [members_section(model), learning_curve_section(model), inside_section(model.views)]


def _headlines(evaluation: Evaluation) -> list[str]:
    """Put first the scores that need no training to read."""
    return sorted(headline_scores(evaluation), key=lambda name: name in ("log_loss", "brier", "rmse"))[:5]


def _stat(evaluation: Evaluation, name: str) -> Stat:
    against = "baseline" if evaluation.terms.baseline else "guessing"
    detail = f"{against}: {displayed(name, evaluation.baseline[name].value)}"
    return Stat(score_title(evaluation, name), displayed(name, evaluation.scores[name].value), detail)


def _in_plain_words(evaluation: Evaluation, target: Target) -> str:
    ours, rule = {name: score.value for name, score in evaluation.scores.items()}, evaluation.terms.baseline
    # A rule may do worse than guessing, and then a lead over it alone would flatter the model.
    others = ({"the baseline": evaluation.baseline} if rule else {}) | {"guessing": evaluation.guessing}

    def against(name: str) -> str:
        return " and ".join(f"{displayed(name, scores[name].value)} for {other}" for other, scores in others.items())

    if not target.classes:
        return f"Its predictions are off by {figure(ours['mae'])} on average, against {against('mae')}."
    text = f"It is right {percent(ours['accuracy'])} of the time, against {against('accuracy')}."
    if evaluation.positive is not None and np.isfinite(ours["recall"]):
        text += f" It finds {percent(ours['recall'])} of the rows where {target.name} is {evaluation.positive!r}"
        text += f", and is right in {percent(ours['precision'])} of those it flags." if ours["recall"] else "."
        text += f" The baseline finds {percent(evaluation.baseline['recall'].value)}." if rule else ""
    return text


def _against_learning(now: Evaluation, then: Evaluation) -> list[Block]:
    name = now.metric
    new, old = now.scores[name], then.scores[name]
    here, before = (displayed(name, own.value) for own in (new, old))
    scores = f"{score_title(now, name)} is {here} here, and was {before} in learning."
    if not np.isfinite(new.value - old.value):
        return []
    if not (new.low > old.high or new.high < old.low):
        return [Note(f"{scores} Their 95% intervals overlap.", "plain", "As expected.")]
    if (new.value > old.value) == SCORES[name].higher_is_better:
        return [
            Note(f"{scores} Check that the model did not learn from these rows.", "warning", "Better than expected.")
        ]
    return [Note(f"{scores} These rows may differ from those it learned from.", "bad", "Worse than expected.")]
