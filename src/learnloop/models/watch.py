"""The one place that decides when a fit stops: by the clock, by held-out loss, or as a recipe recorded."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from learnloop.arrays import Floats


@dataclass
class Watch:
    """Hands a fit its stages and their steps, and keeps what happened, so that it can be repeated with no clock.

    >>> watch = Watch(script=(2, 1))
    >>> [len(list(stage)) for stage in watch.stages([5, 5, 5])]
    [2, 1]
    """

    loss: Callable[[Floats], float] | None = None  # Of held-out scores. Without it, no fit stops early.
    deadline: float = math.inf  # On the clock of `time.monotonic`.
    cancelled: Callable[[], bool] = bool
    script: Sequence[int] | None = None  # The steps of each stage, in place of the fit's own plan.

    steps: list[int] = field(default_factory=list)
    scores: list[Floats] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    stopped_early: bool = False
    out_of_time: bool = False

    def stages(
        self, plan: Sequence[int], patience: float = math.inf, *, slack: float = 0.25, spread: bool = False
    ) -> Iterator[Iterator[int]]:
        """Yield an iterator over the steps of each stage. `plan` gives the most steps that each may take.

        The fit ends once it has gone past its best held-out loss by `patience` steps, and by `slack` times the steps
        that led there. With `spread`, stages share the time as they share the plan, so that a schedule over them
        completes however short the time is.
        """
        plan = plan if self.script is None else self.script
        for index, most in enumerate(plan):
            now = time.monotonic()
            if index and (now >= self.deadline or self.cancelled()):
                self.out_of_time = True
                return
            if self.script is None and self._past_best(patience, slack):
                self.stopped_early = True
                return
            self.steps.append(0)
            share = 0.9 * most / sum(plan[index:]) if spread else 1  # The rest is for scoring the stage.
            yield self._steps(most, now + share * (self.deadline - now))

    @contextmanager
    def inner(self, share: float = 1, through: Callable[[Floats], Floats] = np.asarray) -> Iterator["Watch"]:
        """Watch a fit within this one for a share of the time, and take its steps as this one's.

        It is judged by what `through` makes of its scores. The caller records this fit's own.
        """
        now, loss = time.monotonic(), self.loss
        deadline = now + share * max(self.deadline - now, 1e-9)
        yield (own := Watch(loss and (lambda scores: loss(through(scores))), deadline, self.cancelled, self.script))
        self.steps, self.stopped_early, self.out_of_time = own.steps, own.stopped_early, own.out_of_time

    def record(self, scores: Floats) -> None:
        """Note the held-out rows' scores at the end of a stage."""
        self.scores.append(scores.astype(np.float32))
        if self.loss is not None:
            self.losses.append(self.loss(self.scores[-1]))

    def _steps(self, most: int, until: float) -> Iterator[int]:
        for step in range(most):
            if step and (time.monotonic() >= until or self.cancelled()):
                self.out_of_time = True
                return
            self.steps[-1] += 1
            yield step

    def _past_best(self, patience: float, slack: float) -> bool:
        if not self.losses:
            return False
        to_best = sum(self.steps[: int(np.argmin(self.losses)) + 1])
        return sum(self.steps) - to_best >= max(patience, slack * to_best)
