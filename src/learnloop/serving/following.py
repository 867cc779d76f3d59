"""Teaching a learner, bandit or spam filter from the journal.

The journal is the learner's log, and its file is a checkpoint that says how much of the log it holds. So a crash loses
no label and repeats none, and workers that follow one journal agree without ever talking to each other.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Protocol

from learnloop.errors import LearnloopError
from learnloop.journal.journal import Entry, Journal


class Learner(Protocol):
    followed: tuple[str, int]  # A journal's identity, and the last label learned from it.

    def checkpoint(self) -> object: ...


class Follower:
    """Hold `lock` to use the learner in any other way. It can learn `few` labels in some 20 ms."""

    def __init__(self, learner: Learner, teach: Callable[[Entry], None], few: int = 100) -> None:
        self._learner, self._teach, self._few = learner, teach, few
        self._saved, self.lock = learner.followed, threading.Lock()

    @property
    def unsaved(self) -> bool:
        return self._learner.followed != self._saved

    def follow(self, journal: Journal) -> None:
        """Learn from the labels and corrections that the learner has not met, in order."""
        for entry in journal.labelled_since(self._last(journal)):
            assert entry.label_number is not None
            with self.lock:  # For one label at a time, so that predictions go on through a long run of them.
                if entry.label_number > self._last(journal):  # Or another thread was first.
                    with suppress(LearnloopError):  # One that it cannot take, such as a class too many, is passed over.
                        self._teach(entry)
                    self._learner.followed = (journal.identity, entry.label_number)

    def keep_up(self, journal: Journal) -> None:
        """Follow before an answer, unless that would hold it up. The server's upkeep sees to a long run of labels."""
        if 0 < journal.serials().labels - self._last(journal) <= self._few:
            self.follow(journal)

    def _last(self, journal: Journal) -> int:
        identity, last = self._learner.followed
        return last if identity == journal.identity else 0

    def snapshot(self) -> object:
        """Return a frozen value, which can be saved while the learner carries on."""
        with self.lock:
            return deepcopy(self._learner.checkpoint())
