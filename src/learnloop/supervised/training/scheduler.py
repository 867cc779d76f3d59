"""Running candidates over the folds, on every core, until the portfolio or the time runs out."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np

from learnloop.data.splits import Fold
from learnloop.findings import Finding
from learnloop.supervised.recipe import Run, Training
from learnloop.supervised.training.bag import Bag, stopping_stages
from learnloop.supervised.training.problem import Fit, Problem, Task, run_task
from learnloop.workers import Workers

_REFIT_COST = 1.5  # In folds.


@dataclass(frozen=True)
class Entry:
    """A place in a portfolio. `plan` is told the seconds that each fold will have, and may decline them."""

    plan: Callable[[float], Run | None]
    share: float = 1.0  # Of the time that is left when its turn comes, against the shares of those after it.


def folds_of(problem: Problem, training: Training, repeat: int = 0) -> list[Fold]:
    # Where only some rows are held out, all candidates must be judged on the same ones.
    deal = repeat if training.folds == training.parts else 0
    return problem.layout.folds(training.folds, training.parts, training.seed + deal)


@dataclass
class _Job:
    run: Run
    folds: list[Fold]
    seconds: float
    fits: dict[int, Fit] = field(default_factory=dict)
    pending: int = 0
    followed_up: bool = False
    failed: bool = False


class Scheduler:
    def __init__(
        self, problem: Problem, training: Training, deadline: float, workers: Workers, on_bag: Callable[[Bag], None]
    ) -> None:
        self._problem, self._training, self._deadline, self._on_bag = problem, training, deadline, on_bag
        self._pool, self._workers, self._shared = workers, workers.count, workers.share(problem)
        self._waiting: deque[tuple[_Job, int, Sequence[int] | None]] = deque()
        self._running: dict[Future[Fit], tuple[_Job, int, float]] = {}
        self._cancelled = threading.Event()
        self._jobs: list[_Job] = []
        self._bags: dict[int, Bag] = {}
        self.findings: list[Finding] = []
        self.failures: dict[str, str] = {}  # The first error of each family that had one.

    def run(self, portfolio: Sequence[Entry]) -> list[Bag]:
        """Return the candidates that finished, in the portfolio's order."""
        entries = deque(portfolio)
        with ExitStack() as stack:
            stack.callback(lambda: [future.cancel() for future in self._running])
            stack.callback(self._cancelled.set)
            try:
                while entries or self._waiting or self._running:
                    if len(self._running) == self._workers or not (entries or self._waiting):
                        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                            self._collect(future)
                    elif self._waiting:
                        self._submit()
                    else:
                        self._plan(entries)
            except KeyboardInterrupt:
                message = "Learning was interrupted. This is the best model from the fits that had finished."
                self.findings.append(Finding("interrupted", (), message))
        return [self._bags[index] for index in sorted(self._bags)]

    def _plan(self, entries: deque[Entry]) -> None:
        now, folds = time.monotonic(), self._training.folds
        left = self._deadline - now
        promised = sum(max(end - now, 0) for *_, end in self._running.values()) if math.isfinite(left) else 0
        share = entries[0].share / sum(entry.share for entry in entries)
        seconds = (left * self._workers - promised) * share / (folds + _REFIT_COST * self._training.refit)
        seconds = min(seconds, left / (math.ceil(folds / self._workers) + _REFIT_COST * self._training.refit))
        entry = entries.popleft()
        if seconds > 0 and (run := entry.plan(seconds)):
            job = _Job(run, folds_of(self._problem, self._training, run.repeat), seconds)
            self._jobs.append(job)
            job.followed_up = bool(run.steps)
            scripts = run.steps or [None] * len(job.folds)
            self._waiting.extend((job, index, script) for index, script in enumerate(scripts))
            job.pending = len(scripts)

    def _submit(self) -> None:
        job, index, script = self._waiting.popleft()
        now = time.monotonic()
        if job.failed or (now > self._deadline and not job.fits):
            job.failed = True
            return
        # Folds still to start must fit in too, a turn of the workers at a time.
        turns = 1 + sum(other is job for other, *_ in self._waiting) // self._workers
        seconds = min(job.seconds if script is None else math.inf, (self._deadline - now) / turns)
        everything = np.arange(len(self._problem.labels))
        fold = job.folds[index] if index < len(job.folds) else Fold(everything, everything[:0])
        seed = (self._training.seed * 7919 + job.run.repeat * 101 + index) % 2**31
        if job.run.most_rows and job.run.most_rows < len(fold.train):
            sample = np.random.default_rng(seed).choice(fold.train, job.run.most_rows, replace=False)
            fold = Fold(np.sort(sample), fold.held_out)
        task = Task(job.run.candidate, fold, seed, seconds, script)
        future = self._pool.submit(
            run_task, self._shared, task, self._cancelled.is_set if self._pool.share_memory else bool
        )
        self._running[future] = (job, index, now + seconds)

    def _collect(self, future: Future[Fit]) -> None:
        job, index, _ = self._running.pop(future)
        job.pending -= 1
        try:
            fit = future.result()
        except Exception as error:  # One family's failure must not cost the user the others.
            if (name := job.run.candidate.name) not in self.failures:
                self.failures[name] = str(error)
                self.findings.append(Finding("model_failed", (), f"The {name} model failed and was left out: {error}"))
            job.failed = True
            return
        if index not in job.fits or len(fit.steps) > len(job.fits[index].steps):
            job.fits[index] = fit
        if job.failed or job.pending or (not job.followed_up and self._follow_up(job)):
            return
        fits = [job.fits[index] for index in sorted(job.fits)]
        bag = Bag.gather(job.run, job.folds, fits, len(self._problem.labels))
        self._bags[next(place for place, other in enumerate(self._jobs) if other is job)] = bag
        job.fits.clear()
        if bag.refit_cut:
            message = (
                f"There was no time to refit the {job.run.candidate.name} model on all rows, "
                "so it is the one from the last fold. Allow more seconds."
            )
            self.findings.append(Finding("out_of_time", (), message))
        self._on_bag(bag)

    def _follow_up(self, job: _Job) -> bool:
        """Queue the fits that depend on where the folds stopped, and say whether there are any."""
        job.followed_up = True
        fits = [job.fits[index] for index in range(len(job.folds))]
        best, by_others = stopping_stages([fit.losses for fit in fits])
        longest = max((fit.steps for fit in fits), key=len)
        # A fold that stopped on its own rows' results, short of the stage that the others chose, must go on to it.
        # It starts afresh, so in less time than it first took it would get no further.
        scripts = {
            index: longest[: stage + 1]
            for index, (fit, stage) in enumerate(zip(fits, by_others, strict=True))
            if fit.stopped_early and stage >= len(fit.steps) and time.monotonic() + fit.seconds < self._deadline
        }
        if self._training.refit:
            scripts[len(fits)] = longest[: best + 1]
        self._waiting.extendleft((job, index, script) for index, script in scripts.items())
        job.pending = len(scripts)
        return bool(scripts)
