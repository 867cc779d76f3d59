"""A learner as a frozen value, which is what its file holds."""

from typing import TYPE_CHECKING

import numpy as np

from learnloop.arguments import check_whole
from learnloop.arrays import Array
from learnloop.data.columns import Column
from learnloop.data.limits import MOST_CLASSES
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.models.online.hashed_linear import SLOT
from learnloop.streaming.labels import Labels
from learnloop.streaming.state import NUMBER_WIDTH, Rows, State, new_rows, new_state

if TYPE_CHECKING:
    from learnloop.streaming.learner import OnlineLearner

BITS = range(10, 27)


def checked_bits(bits: int) -> int:
    return check_whole(bits, "bits", least=BITS[0], most=BITS[-1])


@frozen
class Checkpoint:
    method: str
    ignore: tuple[str, ...]
    labels: Labels
    columns: tuple[Column, ...]
    findings: tuple[Finding, ...]
    rows: int
    state: dict[str, Array]
    waiting: dict[str, Array]  # Rows whose labels are not due yet.
    followed: tuple[str, int] = ("", 0)  # The journal that it was served with, and the last label learned from it.

    def __post_init__(self) -> None:
        """The kernel checks no bounds, so a file's arrays must fit each other before it sees them."""
        state, rows, classes = State(**self.state), Rows(**self.waiting), len(self.labels.classes)
        of_number, bits = self.labels.task == "regression", (len(state.weights) // SLOT).bit_length() - 1
        if bits not in BITS or classes > MOST_CLASSES:
            raise ValueError("The learner is too large or too small.")
        fresh = new_state(self.method == "nonlinear", bits, 0, NUMBER_WIDTH if of_number else classes)
        held, cells = len(rows.labels), len(rows.keys)
        blank = new_rows(
            fresh, np.zeros(held + 1, np.int64), np.zeros(cells, np.int64), np.zeros(cells), np.zeros(held)
        )
        pairs = zip((*state, *rows), (*fresh, *blank), strict=True)
        if not all(isinstance(own, np.ndarray) and (own.shape, own.dtype) == (to.shape, to.dtype) for own, to in pairs):
            raise ValueError("An array has the wrong shape.")
        known = rows.labels[~np.isnan(rows.labels)]
        ordered = (np.diff(rows.starts, prepend=0, append=cells) >= 0).all()
        indexed = of_number or ((known >= 0) & (known < classes)).all()
        if not (ordered and indexed and 0 <= state.gauges["classes"][0] <= classes):
            raise ValueError("An index is out of range.")

    def resume(self) -> "OnlineLearner":
        from learnloop.streaming.learner import OnlineLearner

        return OnlineLearner(self)
