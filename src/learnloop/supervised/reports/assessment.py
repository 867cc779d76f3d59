"""What a report shows of any predictor's scores and decisions."""

from collections.abc import Sequence

from learnloop.data.target import Target
from learnloop.decisions.assessment import Assessment
from learnloop.evaluation.scorecard import verdict
from learnloop.findings import Finding
from learnloop.report.decisions import decisions_section
from learnloop.report.findings import findings_section
from learnloop.report.sections import Report, Section, Tone
from learnloop.supervised.reports.errors import answers_section, doubted_section, sizes_section
from learnloop.supervised.reports.scores import scores_section


def assessment_report(
    assessment: Assessment, target: Target, title: str, opening: str, learned: Sequence[Finding]
) -> Report:
    """`learned` has the findings of learning, which say nothing of new rows."""
    evaluation = assessment.evaluation
    sections = [
        findings_section([*(() if assessment.on_new_rows else learned), *evaluation.findings]),
        *evidence_sections(assessment, target),
        doubted_section(assessment.sample.held_out, target),
    ]
    tone: Tone = "good" if evaluation.beats_baseline else "bad"
    return Report(title, verdict(evaluation), tone, [opening], sections)


def evidence_sections(assessment: Assessment, target: Target) -> list[Section]:
    evaluation, held_out = assessment.evaluation, assessment.sample.held_out
    scores = scores_section(evaluation)
    if len(held_out) < evaluation.rows:
        sampled = (
            f"Scores, costs and curves count all {evaluation.rows:,} rows. Residuals, the worst segments and the "
            f"doubted labels are from a random {len(held_out):,}."
        )
        scores = Section(scores.title, [*scores.blocks, sampled])
    decisions = [decisions_section(assessment.worth)] if assessment.worth else []
    return [scores, *decisions, answers_section(evaluation), sizes_section(target, evaluation, held_out)]
