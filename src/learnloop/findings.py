"""What a job noticed about the data, and what it did about it."""

import warnings
from collections.abc import Iterable

from learnloop.errors import LearnloopWarning
from learnloop.frozen import frozen


@frozen
class Finding:
    """`kind` is a short stable name for programs; `message` is for people."""

    kind: str
    columns: tuple[str, ...]
    message: str

    def __str__(self) -> str:
        return self.message


def warn(findings: Iterable[Finding]) -> None:
    """Raise findings as warnings, attributed to the caller of the public function that calls this."""
    for finding in findings:
        warnings.warn(finding.message, LearnloopWarning, stacklevel=3)


def noticed(findings: Iterable[Finding], heading: str = "Noticed:") -> list[str]:
    """Return the lines that end a printed result: none, or a gap, a heading and each finding."""
    lines = [f"- {finding}" for finding in findings]
    return ["", heading, *lines] if lines else []
