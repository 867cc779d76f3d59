"""A spam filter as a report."""

from learnloop.data.table import Table
from learnloop.decisions.threshold import Delivery
from learnloop.decisions.worth import Worth
from learnloop.evaluation.evaluate import judge, predict_labelled
from learnloop.evaluation.scorecard import verdict
from learnloop.mail.model import SpamFilter
from learnloop.mail.summary import origin
from learnloop.report.decisions import decisions_section
from learnloop.report.findings import findings_section
from learnloop.report.sections import Report
from learnloop.supervised.reports.errors import answers_section, doubted_section, sizes_section
from learnloop.supervised.reports.scores import scores_section


def filter_report(model: SpamFilter, table: Table | None, worth: Worth | Delivery | None) -> Report:
    """Report on the messages held out in learning, or else on those of `table`; by default, under the default costs."""
    evaluation, held_out, findings = model.evaluation, model.held_out, model.findings
    if table is not None:
        held_out, findings = predict_labelled(model, table, evaluation.terms)
        evaluation = judge(held_out, model.target, evaluation.metric, terms=evaluation.terms)
    sections = [
        findings_section([*findings, *evaluation.findings]),
        scores_section(evaluation),
        decisions_section(worth or model.worth(data=table)),
        answers_section(evaluation, held_out),
        sizes_section(model.target, evaluation, held_out),
        doubted_section(held_out, model.target),
    ]
    return Report(
        "Spam filter", verdict(evaluation), "good" if evaluation.beats_baseline else "bad", [origin(model)], sections
    )
