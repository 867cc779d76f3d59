"""How the user asked for a model to be fitted. `Request` has what they asked of the data."""

from dataclasses import dataclass

from learnloop.steps.step import Step
from learnloop.workers import AnyExecutor


@dataclass(frozen=True)
class FitOptions:
    """The first five are the arguments of `learn` of the same names."""

    steps: tuple[Step, ...]
    unlabelled: bool
    folds: int | None
    seed: int
    executor: AnyExecutor
    sample: int | None  # How many rows were read, if not all.
    curve: bool  # Whether to spend a few small fits on the learning curve.
