"""Running the kernel on hashed rows, and holding back those whose labels are not due."""

from collections.abc import Iterable

import numpy as np

from learnloop.arrays import Floats
from learnloop.streaming import kernel
from learnloop.streaming.inputs import Cells
from learnloop.streaming.labels import Labels
from learnloop.streaming.state import (
    NUMBER_WIDTH,
    Rows,
    State,
    joined,
    last_rows,
    new_rows,
    new_scratch,
    no_rows,
    widened,
)

_NO_LABEL = np.array([np.nan])


class Engine:
    def __init__(self, state: State, waiting: Rows, rows: int, labels: Labels) -> None:
        self.state, self.waiting, self.rows = state, waiting, rows
        self._of_number, self._scratch = labels.task == "regression", new_scratch(state, 0)

    @property
    def scored(self) -> int:
        return int(self.state.gauges["scored"][0])

    def expect(self, labels: Labels) -> None:
        """Make room for the answers that these labels call for."""
        self._of_number = labels.task == "regression"
        width = NUMBER_WIDTH if self._of_number else len(labels.classes)
        if width != self.state.recent_answers.shape[1]:
            self.state = self.state._replace(recent_answers=widened(self.state.recent_answers, width))
            self.waiting = self.waiting._replace(answers=widened(self.waiting.answers, width))
            self._scratch = new_scratch(self.state, 0)

    def answer(self, cells: Cells) -> Floats:
        """This changes nothing."""
        labels = _NO_LABEL if len(cells[0]) == 2 else np.full(len(cells[0]) - 1, np.nan)
        return self._run(new_rows(self.state, *cells, labels))

    def learn(self, cells: Cells, label: float) -> None:
        """Learn from one row at once, ahead of any that are waiting."""
        self._run(new_rows(self.state, *cells, np.array([label])))
        self.rows += 1

    def replay(self, cells: Cells, labels: Floats, delay: int) -> Floats:
        return self._advance(new_rows(self.state, *cells, labels), delay)

    def flush(self) -> None:
        self._advance(no_rows(self.state), 0)

    def joined(self, answers: Iterable[Floats]) -> Floats:
        return np.concatenate([no_rows(self.state).answers, *answers])

    def _advance(self, new: Rows, delay: int) -> Floats:
        held, rows = len(self.waiting.labels), joined(self.waiting, new)
        delay = min(delay, len(rows.labels) + 2**40)  # Within the kernel's integers.
        self._run(rows, held, delay)
        self.waiting, self.rows = last_rows(rows, delay), self.rows + len(new.labels)
        return rows.answers[held:]

    def _run(self, rows: Rows, held: int = 0, delay: int = 0) -> Floats:
        longest = len(rows.keys) if len(rows.labels) == 1 else np.diff(rows.starts).max(initial=0)
        if 2 * longest >= len((scratch := self._scratch).sizes):
            scratch = self._scratch = new_scratch(self.state, 2 * longest)
        kernel.run(self.state, rows, scratch, self._of_number, held, delay, self.rows - held)
        return rows.answers
