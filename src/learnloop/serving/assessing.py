"""Keeping the live score and drift up to date. They are of the latest rows, however large the journal."""

import asyncio
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from learnloop.journal.journal import Tally
from learnloop.serving.deployment import Deployment, Release, log
from learnloop.serving.live import live_drift, live_score

SCORED_ROWS, RECENT_ROWS = 1000, 500
_LULL_SECONDS, _PATIENCE_SECONDS = 0.004, 0.075
_STALE_SHARE = 0.02


class Mark(NamedTuple):
    """How things stand: the model, what the journal has `ever` taken, and what it still `held` after pruning."""

    release: Release
    ever: Tally
    held: Tally


@dataclass(frozen=True)
class Part:
    """What was `found` at a `mark`. Before the first look there is neither."""

    mark: Mark | None = None
    found: dict[str, Any] | None = None
    actions: Counter[Any] = field(default_factory=Counter)


class Assessor:
    """Keeps `score` and `drift` in a thread of its own, so that no request need wait long for them."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._journal = deployment, deployment.journal
        self._lock, self._pool = threading.Lock(), ThreadPoolExecutor(1, "assessor")
        self._coming: Future[bool] | None = None
        self.score, self.drift, self.time = Part(), Part(), time.time()

    def start(self) -> Future[bool]:
        """Have whatever is out of date assessed. Callers share a turn that has not begun."""
        with self._lock:
            if self._coming is None or self._coming.running() or self._coming.done():
                self._coming = self._pool.submit(self._assess)
            return self._coming

    async def catch_up(self, *, fully: bool) -> bool:
        """Say whether both parts are up to date, after a short wait for that, or else as long as it takes."""
        deadline, mark = time.monotonic() + _PATIENCE_SECONDS, self._mark()
        if self._score_stands(mark) and self._drift_stands(mark):
            return True
        for pause in () if fully else (0, _LULL_SECONDS):
            await asyncio.sleep(pause)
            if self._journal.serials() != mark.ever:  # Rows are pouring in, and they have first claim on the core.
                return False
        patience = None if fully else deadline - time.monotonic()
        done, _ = await asyncio.wait([asyncio.wrap_future(self.start())], timeout=patience)
        return any(turn.result() for turn in done)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _mark(self) -> Mark:
        return Mark(self._deployment.current, self._journal.serials(), self._journal.tally())

    def _score_stands(self, now: Mark) -> bool:
        if (then := self.score.mark) is None or then.release is not now.release:
            return False
        return (then.ever.labels, then.held.labels) == (now.ever.labels, now.held.labels)

    def _drift_stands(self, now: Mark) -> bool:
        """Say whether no row has been pruned since, and too few have come to change the picture."""
        if (then := self.drift.mark) is None or then.release is not now.release:
            return False
        come = now.ever.predictions - then.ever.predictions
        return come == now.held.predictions - then.held.predictions <= _STALE_SHARE * self.drift.actions.total()

    def _assess(self) -> bool:
        journal = self._journal
        try:
            if not self._score_stands(mark := self._mark()):
                self.score = Part(mark, live_score(mark.release, journal.latest(SCORED_ROWS, labelled=True)))
            if not self._drift_stands(mark):
                recent = journal.latest(RECENT_ROWS)
                actions = Counter(entry.answer.get("action") for entry in recent)
                self.drift = Part(mark, live_drift(mark.release, recent, journal), actions)
        except Exception:  # The counts are still worth giving, and nobody may be waiting to be told.
            log.exception("The live score and drift could not be worked out.")
            return False
        self.time = time.time()
        return True
