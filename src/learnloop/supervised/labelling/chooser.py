"""The quick model that decides which rows to ask about: a Gaussian process, refitted after every answer.

It needs no tuning and no iterations, says how unsure it is of each row, and says how much an answer would settle
about other rows before that answer is known. Classes are fitted as 0/1 targets.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.table import Table
from learnloop.features.encoder import Teaching, fit_encoder
from learnloop.features.encoding import Encoding
from learnloop.features.featurizer import featurize
from learnloop.models.family import Matrix
from learnloop.models.geometry import coordinates, text_share, weighted_words

MOST_TAUGHT = 1000  # Labelled rows. It bounds the wait for the next row.
_NOISE = 0.15
_TREND = 0.25  # The weight of a linear part beside the local one. It carries a slope to rows far from any label.
_FLAG = 0.35  # The gap between two levels, in ranges of a number: about the gap between two of its values.
_SHARPNESS = 0.7
_SHORTLIST = 150
_SHORTLISTED_PER_PICK = 2
_CLOSE_CALL = 0.05  # The margin between two classes' scores that makes a row a third as interesting as a tie.
_EXPLORING_ROWS = 10  # Until there are this many labels, margins mean nothing.


class Chooser:
    """Rows are numbered by their places in the table given here."""

    def __init__(self, table: Table, columns: Sequence[Column], seed: int) -> None:
        featurizer, inputs = featurize(table, tuple(columns))
        untaught = Teaching(np.zeros(len(table)), np.ones(len(table)), np.arange(len(table)))
        rows, none = inputs.dense_rows(slice(None)), inputs.dense_rows(slice(0))
        _, dense, _ = fit_encoder(Encoding(smooth=True), featurizer, rows, untaught, none, seed)
        matrix = Matrix(dense, tokens=None if inputs.tokens is None else inputs.tokens.matrix())
        self._points, self._word_share = _points(matrix, seed), text_share(matrix) / 2
        self._lengths = np.square(self._points).sum(axis=1)
        self._words = None if matrix.tokens is None else weighted_words(matrix.tokens)
        self._rows_by_word = None if self._words is None else self._words.T.tocsr()
        # Each taught row's likeness to every row is worked out once. Memory is only touched as the slots fill.
        self._likeness = np.zeros((MOST_TAUGHT, len(table)), dtype=np.float32)
        self._slots: list[int] = []

    def likeness(self, rows: Ints, others: Ints | slice = slice(None)) -> Floats:
        """Return the kernel: nearness of the rows' points, a linear trend, and for text, the words that they share."""
        products = self._points[rows] @ self._points[others].T
        squares = self._lengths[rows, None] + self._lengths[others] - 2 * products
        near = np.exp(-_SHARPNESS * np.maximum(squares, 0))
        if self._words is not None:
            by_word = self._rows_by_word if isinstance(others, slice) else self._words[others].T
            near = (1 - self._word_share) * near + self._word_share * (self._words[rows] @ by_word).toarray()
        return near + _TREND * (1 + products)

    def fit(self, rows: Ints, targets: Floats) -> "Beliefs":
        """`targets` has a 0/1 column for each class, or one of standardised numbers."""
        place = {row: index for index, row in enumerate(rows.tolist())}
        slots = self._slots[: len(rows)]
        kept = {*slots} & place.keys()
        new = [row for row in place if row not in kept]
        slots += [-1] * (len(rows) - len(slots))
        free = [slot for slot, row in enumerate(slots) if row not in kept]
        for start in range(0, len(new), 64):
            self._likeness[free[start : start + 64]] = self.likeness(np.array(new[start : start + 64]))
        for slot, row in zip(free, new, strict=True):
            slots[slot] = row
        self._slots = slots
        order, likeness = np.array([place[row] for row in slots], dtype=np.int64), self._likeness[: len(rows)]
        factor = cho_factor(likeness[:, slots] + _NOISE * np.eye(len(rows)), check_finite=False)
        return Beliefs(self, likeness, factor, targets[order], order)


def _points(matrix: Matrix, seed: int) -> Floats:
    """Return centred coordinates. With levels a whole range apart, a few categories would drown every number."""
    points = coordinates(matrix, seed)
    plain = points[:, : matrix.dense.shape[1]]
    if variance := plain.var(axis=0).sum():
        plain[:, ((plain == plain.min(axis=0)) | (plain == plain.max(axis=0))).all(axis=0)] *= _FLAG
        plain *= np.sqrt(variance / plain.var(axis=0).sum())
    return points - points.mean(axis=0)


@dataclass(frozen=True)
class Beliefs:
    """One fit, which holds until the chooser's next. `order` gives each of its rows' places among those given."""

    chooser: Chooser
    likeness: Floats
    factor: tuple[Floats, bool]
    targets: Floats
    order: Ints

    def left_out(self, places: Ints) -> Floats:
        """Score each of these taught rows by a fit to all the others. Rasmussen and Williams (2006), 5.12."""
        own = self.order.argsort()[places]
        inverse = cho_solve(self.factor, np.eye(len(self.targets))[:, own], check_finite=False)
        return self.targets[own] - inverse.T @ self.targets / inverse[own].diagonal()[:, None]

    def choose(self, among: Ints, count: int, promised: Ints) -> list[int]:
        """Return the rows whose answers would settle most about the doubtful ones, given that `promised` will be known.

        `among` is in random order. Each pick lowers the variance of the rows like it, so the next is a different kind.
        """
        if not count:
            return []
        size = _SHORTLIST + _SHORTLISTED_PER_PICK * count
        doubt = np.ones(len(among))
        if self.targets.shape[1] > 1 and len(self.targets) >= _EXPLORING_ROWS:
            scores = cho_solve(self.factor, self.targets, check_finite=False).T.astype(np.float32) @ self.likeness
            second, first = np.partition(scores[:, among], -2, axis=0)[-2:]
            doubt = np.exp((second - first) / _CLOSE_CALL)
        places = np.argsort(-doubt, kind="stable")[:size]
        rows, doubt = np.concatenate([among[places], promised]), np.pad(doubt[places], (0, len(promised)))
        known = self.likeness[:, rows]
        covariance = self.chooser.likeness(rows, rows) - known.T @ cho_solve(self.factor, known, check_finite=False)

        def learn_of(place: int) -> None:
            spread = covariance[place] / np.sqrt(max(covariance[place, place], 0) + _NOISE)
            covariance[:] -= np.outer(spread, spread)

        for place in range(len(places), len(rows)):
            learn_of(place)
        picks: list[int] = []
        for _ in range(min(count, len(places))):
            settled = (doubt @ np.square(covariance) / (covariance.diagonal().clip(0) + _NOISE) * doubt)[: len(places)]
            settled[picks] = -1
            picks.append(int(settled.argmax()))
            learn_of(picks[-1])
        return rows[picks].tolist()
