"""The default candidates, in a fixed order of worth for a table of a given shape.

Cheap candidates go first, so that a short budget still gives a model and the time that they leave passes on.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from learnloop.features.encoding import Encoding
from learnloop.models import Boosting, Linear, Network
from learnloop.models.linear import SHORT_PATH
from learnloop.supervised.recipe import Candidate, Run, Training
from learnloop.supervised.training.bag import Bag
from learnloop.supervised.training.scheduler import Entry
from learnloop.supervised.training.shape import Shape
from learnloop.supervised.unlabelled.candidates import uses_pool

SMALL_ROWS = 2500
_ENOUGH_JUDGED_ROWS = 40_000
_MANY_CLASSES = 12
_PAIRS = 10
_MOST_NODES = 170_000  # For a candidate, at everyday budgets. Each adds a microsecond to opening the model.
_MOST_RAMPS = 600  # Over all columns.
_MOST_CELLS = 150_000_000  # Of one fit's matrix, as several are in memory at once.
_SEARCH_SECONDS = 45  # The least budget at which further settings are drawn at random.
_MOST_DRAWS = 200
_FRUITLESS_RUNS = 20
_LEFTOVER = 0.01  # The share of a candidate that runs only in the time that others leave.


def plan_folds(shape: Shape, seconds: float, seed: int) -> Training:
    """Cross-validate where the time allows. Otherwise make fewer fits, each on more of the rows."""
    work = seconds * shape.workers
    rounds, setups = work / shape.round_seconds(shape.rows), work / shape.setup_seconds(shape.rows)
    if shape.rows < SMALL_ROWS:
        folds = parts = 5 if rounds > 400 else 3
    elif rounds > 5000 and setups > 80:
        folds = parts = 6 if rounds > 20_000 else 4
    else:
        folds, parts = (4, 6) if rounds > 1600 and setups > 50 else (2, 8)
    if shape.chronological:  # The fit on all rows is shipped, so further folds add only to the score's precision.
        folds, parts = min(folds, 3), max(parts, 8)
    parts = max(parts, min(folds * shape.rows // _ENOUGH_JUDGED_ROWS, 50))
    return Training(seed, folds, parts, refit=shape.chronological)


def default_portfolio(
    shape: Shape,
    training: Training,
    seconds: float,
    finished: Sequence[Bag],
    *,
    trees: bool,
    further: Sequence[Entry] = (),
) -> list[Entry]:
    """`finished` grows as candidates finish, so that later entries can tell whether they are worth their time.

    `further` has the candidates that use unlabelled rows.
    """
    nodes = _MOST_NODES * max(seconds / 30, 1) ** 0.5 / (1 if training.refit else training.folds)
    planner = _Planner(shape, shape.rows * (training.parts - 1) // training.parts, nodes, trees)
    per_fold = max(seconds, 1e-3) * shape.workers / (training.folds + 1.5 * training.refit)
    patient = seconds >= _SEARCH_SECONDS
    if shape.rows < SMALL_ROWS:
        entries = list(planner.for_few_rows())
        entries += [*further, *(Entry(partial(_again, finished, index), _LEFTOVER) for index in range(len(entries)))]
    else:
        entries = planner.for_many_rows(per_fold / (1 + patient), patient=patient)
        entries[1:1] = further
    if patient:
        rng = np.random.default_rng(training.seed)
        affordable = per_fold / (3 * shape.setup_seconds(planner.rows) + 800 * shape.round_seconds(planner.rows) + 0.1)
        draws = min(int(0.7 * affordable) - 2, _MOST_DRAWS)
        # However many draws there are, the fixed candidates have first call on half of the time.
        share = min(2, sum(entry.share for entry in entries) / max(draws, 1))
        entries += [Entry(partial(_while_improving, planner.drawn(rng), finished), share) for _ in range(draws)]
    return entries


def _worth_their_time(options: list[tuple[Entry, float]], seconds: float) -> list[Entry]:
    """Each option has the least seconds in which it is of any use. Those that would get less wait for leftovers."""
    kept = list(options)
    waiting: list[Entry] = []
    while True:
        per_share = seconds / sum(entry.share for entry, _ in kept)
        entry, least = neediest = max(kept, key=lambda option: option[1] / option[0].share)
        if least <= per_share * entry.share:
            return [entry for entry, _ in kept] + waiting[::-1]
        kept.remove(neediest)
        # Of those that wait, each may take nearly all that is left: half a fit of two is worth less than one.
        waiting.append(Entry(partial(_given_at_least, least, entry), _LEFTOVER * 8.0 ** (len(waiting) - 3)))


def _given_at_least(least: float, entry: Entry, seconds: float) -> Run | None:
    return entry.plan(seconds) if seconds >= least else None


def _again(finished: Sequence[Bag], index: int, seconds: float) -> Run | None:
    """Repeat a candidate on a fresh deal of the folds, if there is time to do it in full."""
    finished = [bag for bag in finished if not uses_pool(bag.run.candidate)]
    if index >= len(finished) or (first := finished[index]).run.repeat or first.out_of_time:
        return None
    return replace(first.run, repeat=1, steps=()) if first.seconds / len(first.run.steps) < seconds else None


def _while_improving(entry: Entry, finished: Sequence[Bag], seconds: float) -> Run | None:
    losses = [bag.curves[1].min() for bag in finished]
    return None if losses and len(losses) - np.argmin(losses) > _FRUITLESS_RUNS else entry.plan(seconds)


@dataclass(frozen=True)
class _Planner:
    shape: Shape
    rows: int  # That each fit learns from.
    nodes: float  # The most that one fit may grow.
    trees: bool  # Whether boosting may be used.

    def for_few_rows(self) -> Iterator[Entry]:
        """Noise rules here, so the candidates are small and unlike each other."""
        skewed = self.shape.skewed
        yield self.linear(1, ramps=4, log=skewed)
        yield self.network(1.5, Network((128,), epochs=60, rate=0.004, decay=0.5, dropout=0.3, batch=64), ramps=12)
        yield self.boosting(2, Boosting(rate=0.1, leaves=4, leaf_rows=3, row_share=0.6, column_share=0.4), log=skewed)
        yield self.network(2, Network((96, 96), 60, rate=0.01, decay=0.3, dropout=0.1, batch=64), ramps=0, log=skewed)
        yield self.boosting(3, Boosting(rate=0.05, leaves=20, leaf_rows=10, row_share=0.7, column_share=0.5, l2=5))
        yield self.boosting(3, Boosting(rate=0.08, leaves=16, leaf_rows=3, column_share=0.4, random_splits=True))

    def for_many_rows(self, seconds: float, patient: bool) -> list[Entry]:
        """`seconds` is each fold's time for all the candidates together."""
        shape, rows = self.shape, self.rows
        setup, step = shape.setup_seconds(rows), shape.linear_step_seconds(rows)
        # Only the linear model reads words, so with text it gets what it needs, up to most of the time.
        claim = min((setup + 100 * step) / seconds, 0.75) if shape.tokens else 0.05
        linear = self.linear(8 * claim / (1 - claim), ramps=8, log=False)
        # A few rounds of trees are worth less than a linear model, which costs less still.
        if shape.outputs < _MANY_CLASSES and 40 * step < seconds < 20 * shape.round_seconds(rows) + 0.15:
            return [linear]
        options = [(linear, 0 if shape.tokens or not self.trees else 1.5 * setup + 30 * step)]
        if shape.outputs >= _MANY_CLASSES:  # Boosting's cost grows with the classes, and a network's hardly does.
            network = Network((256, 256, 256), epochs=250, rate=0.015, decay=0.15, dropout=0.1)
            boosting = Boosting(rate=0.1, leaves=24, leaf_rows=5, row_share=1, column_share=0.4)
            options += [
                (self.network(7, network, ramps=0), 0),
                (self.boosting(1, boosting), setup + 40 * shape.round_seconds(rows, 24)),
            ]
            return _worth_their_time(options, seconds)

        rate, bins = 0.035 if patient else 0.05, 255 if rows < 100_000 else 127
        # A tree for each class leaves few rows of a class in each leaf, so those trees are kept smaller.
        leaves, leaf_rows, l2 = (70, 6 + rows // 6000, 1) if shape.outputs == 1 else (20, 10, 5)
        deep = Boosting(rate, leaves, leaf_rows=leaf_rows, row_share=0.85, column_share=0.55, l2=l2, bins=bins)
        shallow = Boosting(0.08, leaves // 5 + 1, leaf_rows=5, row_share=1, column_share=0.4, l2=l2, bins=bins)
        network = Network(epochs=60, rate=0.012, decay=0.2, dropout=0.08)
        options += [
            (self.boosting(3.5, deep, log=shape.skewed), 0),
            (self.boosting(1.5, shallow), setup + 200 * shape.round_seconds(rows, shallow.leaves)),
            (self.network(3, network, ramps=24 if seconds > 20 * setup else 4), 1.3 * setup + 0.5),
        ]
        return _worth_their_time(options, seconds)

    def drawn(self, rng: np.random.Generator) -> Entry:
        def between(low: float, high: float) -> float:
            return float(f"{math.exp(rng.uniform(math.log(low), math.log(high))):.2g}")

        log, small = self.shape.skewed and rng.random() < 0.5, self.shape.rows < SMALL_ROWS
        if rng.random() < 0.5 and self.shape.outputs < _MANY_CLASSES:
            boosting = Boosting(
                rate=between(0.02, 0.05),
                leaves=int(between(4, min(200, max(self.rows / 30, 5)))),
                leaf_rows=int(between(2, 40)),
                row_share=between(0.6, 1),
                column_share=between(0.25, 0.8),
                l2=between(0.1, 10),
                random_splits=bool(rng.random() < 0.3),
            )
            return self.boosting(1, boosting, log=log)
        network = Network(
            layers=(int(rng.choice([64, 128] if small else [128, 256])),) * int(rng.integers(2, 4)),
            epochs=int(between(20, 150)),
            rate=between(0.004, 0.025),
            decay=between(0.05, 0.6),
            dropout=between(0.03, 0.35),
            batch=64 if small else 256,
        )
        return self.network(1, network, ramps=int(rng.choice([0, 4, 12, 32])), log=log)

    def linear(self, share: float, ramps: int, log: bool) -> Entry:
        encoding = Encoding(smooth=True, ramps=self._ramps(ramps), pairs=_PAIRS, tokens=True)
        recipe = Linear(SHORT_PATH) if self.shape.tokens > 20 else Linear()
        return Entry(lambda seconds: self._run(Candidate(recipe, encoding, log), seconds), share)

    def network(self, share: float, recipe: Network, ramps: int, log: bool = False) -> Entry:
        encoding = Encoding(smooth=True, ramps=self._ramps(ramps), ramp_height=0.7, embeddings=True, pairs=_PAIRS)
        return Entry(lambda seconds: self._run(Candidate(recipe, encoding, log), seconds), share)

    def boosting(self, share: float, recipe: Boosting, log: bool = False) -> Entry:
        if not self.trees:
            return Entry(lambda _: None, _LEFTOVER)
        leaves, slowest = recipe.leaves, recipe.rate
        most = int(np.clip(self.nodes / (leaves + 8) / self.shape.outputs, 40, recipe.rounds))

        def plan(seconds: float) -> Run | None:
            rows = self._affordable_rows(seconds) or self.rows
            rounds = (seconds - self.shape.setup_seconds(rows)) / self.shape.round_seconds(rows, leaves)
            if rounds < 8:
                return None
            # Fewer rounds must take longer strides to get as far.
            reach = min(rounds, most / 2.5 if self.shape.outputs == 1 else most)
            rate = next((rate for rate in (slowest, 0.08, 0.12, 0.18) if rate >= slowest and rate * reach >= 14), 0.25)
            sized = replace(recipe, rate=rate, rounds=most)
            return self._run(Candidate(sized, Encoding(pairs=_PAIRS), log), seconds)

        return Entry(plan, share)

    def _run(self, candidate: Candidate, seconds: float) -> Run | None:
        rows, encoding = self._affordable_rows(seconds), candidate.encoding
        width = self.shape.columns + encoding.smooth * (self.shape.numbers * encoding.ramps + 16 * self.shape.codes)
        if (rows or self.rows) * width > _MOST_CELLS:
            rows = _MOST_CELLS // width
        return None if rows is not None and rows < min(self.rows, 200) else Run(candidate, most_rows=rows)

    def _affordable_rows(self, seconds: float) -> int | None:
        """Return the most rows whose encoding leaves over half of the time for learning, unless that is all of them."""
        share = 0.4 * seconds / self.shape.setup_seconds(self.rows)
        return None if share >= 1 else max(int(share * self.rows), 1)

    def _ramps(self, wanted: int) -> int:
        ramps = min(wanted, _MOST_RAMPS // max(self.shape.numbers, 1))
        return ramps if ramps >= 3 else 0
