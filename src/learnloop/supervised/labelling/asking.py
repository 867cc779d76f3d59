"""Which rows to ask about: some at random, so that a score can be honest, and the rest by the chooser."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.table import Table
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import mean_estimate, share_estimate
from learnloop.supervised.chosen import chosen_rows
from learnloop.supervised.labelling.chooser import MOST_TAUGHT, Beliefs, Chooser

MOST_ASKED = 1000
_MOST_CANDIDATES = 20_000
_MOST_CELLS = 4_000_000
_MOST_LETTERS = 2_000_000
_FEWEST_SCORED = 10


@dataclass(frozen=True, eq=False)
class State:
    labels: dict[int, Any]  # By row, the latest last.
    skipped: set[int]
    fair: set[int]  # The labelled rows that nothing chose.
    drawn: int  # How many answers were asked for at random.


class Asking:
    def __init__(
        self, table: Table, inputs: Sequence[Column], given: Collection[int], random_share: float, seed: int
    ) -> None:
        """`given` has the rows that came with a label, of which an earlier session may have chosen some."""
        self._table, self._inputs, self._given, self._share, self._seed = table, inputs, given, random_share, seed
        # Random rows are the first of one fixed queue of all the blank rows. Drawn from those that the chooser had
        # left, they would be the easy ones.
        order = np.random.default_rng(seed).random(len(table)).argsort()
        is_given = np.isin(order, list(given))
        self._queue: Ints = order[~is_given]
        self._teaching: list[int] = order[is_given][:MOST_TAUGHT].tolist()
        self._given_fairly = set(given) - set(np.flatnonzero(chosen_rows(table)).tolist())
        self._known: Ints = order[:0]  # The rows that the chooser has, in order.
        self._fit: tuple[State, list[int], Beliefs] | None = None

    def state(self, labels: dict[int, Any], skipped: set[int], drawn: set[int], chosen: set[int]) -> State:
        """The data may since have been given the labels of `chosen` rows, which makes them no fairer."""
        # A chosen row whose turn in the queue has come would have been drawn anyway.
        reached = set(map(int, takewhile(lambda row: row in labels or row in skipped, self._queue)))
        random = (drawn | reached) & labels.keys()
        return State(labels, skipped, self._given_fairly - chosen | random, len(random))

    def next(self, state: State, count: int, is_number: bool) -> tuple[list[int], set[int]]:
        """Return the rows, with the random ones spread evenly among the others, and which those are."""
        waiting = self._queue[~np.isin(self._queue, [*state.labels.keys() - self._given, *state.skipped])]
        count, answered = min(count, len(waiting)), len(state.labels) - len(self._given)
        if not count:
            return [], set()
        turns: list[bool] = []
        for asked in range(answered + 1, answered + count + 1):
            turns.append(state.drawn + sum(turns) < math.ceil(self._share * asked - 1e-9))
        drawn, rest = np.split(waiting, [sum(turns)])
        with _LIBRARIES.limit(limits=1):
            _, beliefs = self._beliefs(state, is_number, waiting)
            among = self._known.searchsorted(rest[np.isin(rest, self._known)])
            picks = beliefs.choose(among, count - len(drawn), self._known.searchsorted(drawn))
        sources = iter(self._known[picks].tolist()), iter(drawn.tolist())
        return [next(sources[turn]) for turn in turns], set(drawn.tolist())

    def scores(self, state: State, is_number: bool) -> dict[str, Estimate]:
        if len(state.fair) < _FEWEST_SCORED or len(set(state.labels.values())) < 2:
            return {}
        with _LIBRARIES.limit(limits=1):
            rows, beliefs = self._beliefs(state, is_number, self._queue[:0])
            fair = np.array([row in state.fair for row in rows])
            if fair.sum() < _FEWEST_SCORED:
                return {}
            (targets, unit), predicted = _targets(state, rows, is_number), beliefs.left_out(np.flatnonzero(fair))
        if is_number:
            errors = unit * np.abs(predicted - targets[fair])[:, 0]
            return {"mae": mean_estimate(errors, (0, math.inf))}
        return {"accuracy": share_estimate(predicted.argmax(axis=1) == targets[fair].argmax(axis=1))}

    def _beliefs(self, state: State, is_number: bool, waiting: Ints) -> tuple[list[int], Beliefs]:
        """Return the rows that teach the quick model, and its fit. It also knows the first of the `waiting` rows."""
        answered = (row for row in reversed(state.labels) if row not in self._given)
        rows = [*islice(answered, MOST_TAUGHT), *self._teaching][:MOST_TAUGHT]
        if not np.isin([*rows, *waiting[:MOST_ASKED]], self._known).all():
            first = self._queue[: len(state.labels) - len(self._given) + len(state.skipped) + self._most_candidates()]
            self._known, self._fit = np.union1d(first, np.array(rows, dtype=np.int64)), None
            self._chooser = Chooser(self._table.take(self._known), self._inputs, self._seed)
        if self._fit is None or self._fit[0] is not state:
            targets, _ = _targets(state, rows, is_number)
            self._fit = state, rows, self._chooser.fit(self._known.searchsorted(rows), targets)
        return self._fit[1:]

    def _most_candidates(self) -> int:
        texts = (self._table.values[column.name] for column in self._inputs if column.kind == "text")
        letters = sum(int(cells.str.len_chars().sum()) for cells in texts) / len(self._table)
        affordable = min(_MOST_CELLS / len(self._inputs), _MOST_LETTERS / max(letters, 1))
        return int(np.clip(affordable, 2 * MOST_ASKED, _MOST_CANDIDATES))


# The matrices are small, so further threads would only spin. Finding the libraries is slow, and is done once.
_LIBRARIES = ThreadpoolController()


def _targets(state: State, rows: list[int], is_number: bool) -> tuple[Floats, float]:
    """Return what the chooser fits, and what one of its units is in the user's."""
    labels = [state.labels[row] for row in rows]
    if is_number and labels:
        values = np.array(labels, dtype=np.float64)[:, None]
        return (values - values.mean()) / (unit := float(values.std()) or 1.0), unit
    index = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    return np.eye(max(len(index), 1))[[index[label] for label in labels]], 1.0
