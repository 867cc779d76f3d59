"""What a job noticed about the data, and what it did about it."""

import warnings
from collections.abc import Iterable

from learnloop.errors import LearnloopWarning
from learnloop.frozen import frozen

_CAUTIONS = {
    *("suspect", "suspect_groups", "suspect_split", "stray_labels"),
    *("unchecked", "unchecked_als", "unchecked_steps"),
    *("out_of_time", "interrupted", "model_failed"),
    *("few_units", "rare_classes", "unknown_classes"),
    *("cannot_tell", "estimated_propensities", "unsupported"),
    *("no_better_than_baseline", "not_solved", "unfinished_episodes", "no_actions", "lookalike_labels"),
}


@frozen
class Finding:
    """`kind` is a short stable name for programs; `message` is for people."""

    kind: str
    columns: tuple[str, ...]
    message: str

    @property
    def is_caution(self) -> bool:
        """Whether the reader must act on it, or it weakens the scores. The rest tell of something put right."""
        return self.kind in _CAUTIONS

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
