"""Findings as a section of any job's report."""

from collections.abc import Iterable

from learnloop.findings import Finding
from learnloop.report.sections import Note, Section


def findings_section(findings: Iterable[Finding]) -> Section:
    notes = [
        Note(finding.message, "warning", "To check.") if finding.is_caution else Note(finding.message)
        for finding in sorted(findings, key=lambda finding: not finding.is_caution)
    ]
    return Section("Findings", notes or ["The checks found nothing to report."])
