"""Fitting a family that cannot stop into the time that it has, by timing it on growing samples of the rows."""

import math

import numpy as np

from learnloop.data.splits import Fold
from learnloop.models.settings import innermost
from learnloop.models.single_stage import SingleStage
from learnloop.supervised.problem import Problem, Task, run_task
from learnloop.supervised.recipe import Candidate, Run, Training
from learnloop.supervised.scheduler import folds_of

FEWEST_ROWS = 500  # A sample smaller than this says little of the family, and a table so small is always fitted.
_SAFETY = 0.7


class TooSlow(Exception):
    """Not even a small sample can be fitted in time. The message is for the user."""


def size(candidate: Candidate, problem: Problem, training: Training, seconds: float) -> Run:
    """Return the candidate's run, limited to a sample if a fold of all of them would take over `seconds`."""
    family, rows = innermost(candidate.model), len(problem.labels)
    if not isinstance(family, SingleStage) or rows <= 2 * FEWEST_ROWS:
        return Run(candidate)
    fold = folds_of(problem, training)[-1]
    shuffled, tried = np.random.default_rng(training.seed).permutation(fold.train), FEWEST_ROWS
    while True:
        # All the held-out rows are scored, since for neighbours and kernels that is much of the work.
        task = Task(candidate, Fold(shuffled[:tried], fold.held_out), training.seed, math.inf)
        try:
            took = run_task(problem, task).seconds
        except Exception:  # The real fits will fail too, and be reported.
            return Run(candidate)
        affordable = int(tried * (_SAFETY * seconds / max(took, 1e-4)) ** (1 / family.growth))
        if affordable >= len(shuffled):
            return Run(candidate)
        # Fixed costs make a quick trial pessimistic, so go on while trials are cheap.
        if took > seconds / 5 or tried >= len(shuffled) // 2:
            break
        tried = min(max(2 * tried, affordable // 2), len(shuffled))
    if affordable < FEWEST_ROWS:
        raise TooSlow(
            f"The {candidate.name} model cannot stop at a deadline, and it took {took:.2g} s on {tried:,} of the "
            f"{rows:,} rows when each fit had {seconds:.2g} s. Allow more seconds, or choose a family that can stop: "
            "'linear', 'forest', 'boosting' or 'network'."
        )
    return Run(candidate, most_rows=affordable)
