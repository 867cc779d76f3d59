"""What a model keeps of its updates."""

from learnloop.estimate import score_table
from learnloop.evaluation.comparison import Comparison
from learnloop.findings import Finding, noticed
from learnloop.frozen import frozen
from learnloop.supervised.drift import DriftReference


@frozen
class Intake:
    """Which new rows a model has learned. No later update tests it on them, and their like raises no alarm."""

    rows: int = 0  # So many labelled rows were given last time, and a growing file starts with them.
    digest: str = ""  # Of those rows.
    journal_time: float = 0.0  # A journal's labels up to this moment.
    latest: DriftReference | None = None  # The last of those rows, if they had drifted from all that it learned.


@frozen
class Update:
    """What `update` did. There is no `comparison` if the new rows were too few for one."""

    replaced: bool
    new_rows: int
    earlier_rows: int
    comparison: Comparison | None = None
    findings: tuple[Finding, ...] = ()

    def verdict(self) -> str:
        if (found := self.comparison) is None:
            return f"Kept the current model: {self.new_rows:,} new labelled rows are too few to test another on."
        if self.replaced:
            return "Replaced the model: the challenger is clearly better."
        if found.gain.low > 0:
            return "Kept the current model: the challenger's predictions do not clearly follow the new labels."
        return f"Kept the current model: the challenger is {'worse' if found.gain.high < 0 else 'not clearly better'}."

    def __str__(self) -> str:
        lines = [self.verdict()]
        if found := self.comparison:
            scores = {"current": found.current, "challenger": found.challenger, "gain": found.gain}
            lines += [
                f"The challenger learned from {self.earlier_rows:,} earlier rows and {self.new_rows - found.rows:,} "
                f"new ones. Both were tested on the latest {found.rows:,}.",
                "",
                *score_table(scores, heading=found.metric),
            ]
            lines += ["", "The new model has now learned from those too."] * self.replaced
        return "\n".join([*lines, *noticed(self.findings)])
