"""Fitting a family that cannot stop into the time that it has, by timing it on growing samples of the rows."""

import math
from collections.abc import Sequence

import numpy as np

from learnloop.data.splits import Fold
from learnloop.models.settings import innermost
from learnloop.models.single_stage import SingleStage
from learnloop.supervised.recipe import Candidate, Run, Training
from learnloop.supervised.training.problem import Problem, Task, run_task
from learnloop.supervised.training.scheduler import folds_of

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
    trials: list[tuple[int, float]] = []
    while True:
        # All the held-out rows are scored, since for neighbours and kernels that is much of the work.
        task = Task(candidate, Fold(shuffled[:tried], fold.held_out), training.seed, math.inf)
        try:
            took = run_task(problem, task).seconds
        except Exception:  # The real fits will fail too, and be reported.
            return Run(candidate)
        trials.append((tried, took))
        affordable = rows_in_time(trials, _SAFETY * seconds, family.growth)
        if affordable >= len(shuffled):
            return Run(candidate)
        # A small trial says little of a large fit, so go on while trials are cheap.
        if took > seconds / (4 if len(trials) > 1 else 2) or tried >= len(shuffled) // 2:
            break
        tried = min(max(2 * tried, affordable // 2), len(shuffled))
    if affordable < FEWEST_ROWS:
        raise TooSlow(
            f"The {candidate.name} model cannot stop at a deadline, and it took {took:.2g} s on {tried:,} of the "
            f"{rows:,} rows when each fit had {seconds:.2g} s. Allow more seconds, or choose a family that can stop: "
            "'linear', 'forest', 'boosting' or 'network'."
        )
    return Run(candidate, most_rows=affordable)


def rows_in_time(trials: Sequence[tuple[int, float]], seconds: float, growth: float) -> int:
    """Return the rows that `seconds` will pay for, from trials of (rows, seconds) in order of size.

    The time is taken as a fixed cost plus a multiple of the rows to the power `growth`.

    >>> rows_in_time([(100, 3), (200, 6)], seconds=18, growth=2)
    400
    """
    (before, took_before), (rows, took) = [(0, 0.0), *trials][-2:]
    # Timings are noisy, so at least a fifth of the last is put down to its rows.
    growing = min(max((took - took_before) / (1 - (before / rows) ** growth), took / 5), took)
    return round(rows * (max(seconds - took + growing, 0) / max(growing, 1e-5)) ** (1 / growth))
