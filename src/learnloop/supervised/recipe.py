"""The record of the fits that ran, from which they can be repeated."""

from learnloop.features.encoding import Encoding
from learnloop.frozen import frozen
from learnloop.models.family import Recipe


@frozen
class Candidate:
    """A model family's recipe, with what it is shown."""

    model: Recipe
    encoding: Encoding
    log_target: bool = False

    @property
    def name(self) -> str:
        return self.model.family + (" on the log" if self.log_target else "")


@frozen
class Run:
    """A candidate fitted on every fold. Each `repeat` deals the rows into folds afresh, and has its own seed."""

    candidate: Candidate
    repeat: int = 0
    steps: tuple[tuple[int, ...], ...] = ()  # For each fold, then for any refit on all rows: each stage's steps.
    most_rows: int | None = None  # Each fit learns from a sample of this size, where there is no time for more.


@frozen
class Training:
    """Pass this to `learn` as `models`, with the same data and options, to get the same model with no clock."""

    seed: int
    folds: int
    parts: int  # Each fold holds out one part in this many.
    refit: bool  # Whether each candidate's one fit on all rows is shipped, rather than the mean of its folds.
    runs: tuple[Run, ...] = ()
    sample: int | None = None  # The rows that were read, of a table too large to read whole.
    pool: int | None = None  # The unlabelled rows that there was time to embed.
