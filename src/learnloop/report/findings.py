"""Findings as a section of any job's report."""

from collections.abc import Iterable

from learnloop.findings import Finding
from learnloop.report.sections import Note, Section

# Findings that the reader must act on, or that weaken the scores. The rest tell of something already put right.
_CAUTIONS = (
    *("suspect", "unchecked", "stray_labels"),
    *("out_of_time", "interrupted", "failed"),
    *("few_units", "rare_classes", "unknown_classes"),
    *("cannot_tell", "estimated_propensities", "unsupported"),
)


def findings_section(findings: Iterable[Finding]) -> Section:
    notes = [
        Note(finding.message, "warning", "To check.") if is_caution(finding) else Note(finding.message)
        for finding in sorted(findings, key=is_caution, reverse=True)
    ]
    return Section("Findings", notes or ["The checks found nothing to report."])


def is_caution(finding: Finding) -> bool:
    return any(word in finding.kind for word in _CAUTIONS)
