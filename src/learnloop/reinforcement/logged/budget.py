"""Sharing the seconds that were allowed among the fits."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from learnloop.arrays import Floats
from learnloop.cores import cores
from learnloop.findings import Finding
from learnloop.models.watch import Watch

MOST_TRAINING_ROWS = 250_000  # For one fit. Every row of a larger log is still used in judging.
_FEWEST_TRAINING_ROWS = 4000
_ROWS_PER_SECOND = 2000
_FEWEST_ROUNDS = 20


@dataclass
class Budget:
    """With no limit, no fit depends on the clock, and a seed settles the result."""

    seconds: float = math.inf
    started: float = 0.0  # On the clock of `time.monotonic`.
    cut_short: bool = False

    @property
    def training_rows(self) -> int:
        """Encoding rows cannot be cut short, so little time means fewer of them."""
        return int(min(max(_ROWS_PER_SECOND * self.seconds, _FEWEST_TRAINING_ROWS), MOST_TRAINING_ROWS))

    def for_each(self, folds: int, share: float) -> float:
        """Return each fold's seconds, if they run side by side and together take a `share` of what is left."""
        return share * (self.started + self.seconds - time.monotonic()) / math.ceil(folds / cores())

    @property
    def findings(self) -> list[Finding]:
        message = "Fitting was cut short by the clock. More seconds may give a better policy, and a narrower interval."
        return [Finding("out_of_time", (), message)] * self.cut_short


def deadlines(seconds: float, fits: int) -> Iterator[float]:
    """Yield a deadline for each of some fits, as it starts. Time that one leaves passes to the rest."""
    end = time.monotonic() + seconds
    for left in range(fits, 0, -1):
        now = time.monotonic()
        yield now + (end - now) / left


def watch_for(family: str, loss: Callable[[Floats], float], deadline: float) -> Watch:
    """The clock waits for the first rounds of trees.

    With fewer, each fold's model holds a different scrap of the truth, and judging them says little of their mean.
    """
    if family != "boosting":
        return Watch(loss, deadline)
    watch: Watch = Watch(loss, cancelled=lambda: sum(watch.steps) >= _FEWEST_ROUNDS and time.monotonic() >= deadline)
    return watch
