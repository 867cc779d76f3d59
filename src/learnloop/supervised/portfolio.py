"""The default candidates, in a fixed order of worth for a table of a given shape.

Cheap candidates go first, so that a short budget still gives a model and the time that they leave passes on.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from learnloop.features.encoding import Encoding
from learnloop.models import Boosting, Linear, Network
from learnloop.supervised.bag import Bag
from learnloop.supervised.recipe import Candidate, Run, Training
from learnloop.supervised.scheduler import Entry, cores
from learnloop.supervised.shape import Shape

SMALL_ROWS = 2500
_ENOUGH_JUDGED_ROWS = 40_000
_MANY_CLASSES = 12
_PAIRS = 10
_MOST_RAMPS = 600  # Over all columns.
_SEARCH_SECONDS = 45  # The least budget at which further settings are drawn at random.
_FRUITLESS_DRAWS = 20


def plan_folds(shape: Shape, seconds: float, seed: int) -> Training:
    """Cross-validate where the time allows. Otherwise make fewer fits, each on more of the rows."""
    rounds = seconds * cores() / shape.round_seconds(shape.rows)
    if shape.rows < SMALL_ROWS:
        folds = parts = 5 if rounds > 1000 else 3
    elif rounds > 5000:
        folds = parts = 6
    else:
        folds, parts = (4, 6) if rounds > 1600 else (2, 8)
    if shape.chronological:  # The fit on all rows is shipped, so further folds add only to the score's precision.
        folds, parts = min(folds, 3), max(parts, 8)
    parts = max(parts, min(folds * shape.rows // _ENOUGH_JUDGED_ROWS, 50))
    return Training(seed, folds, parts, refit=shape.chronological)


def default_portfolio(shape: Shape, training: Training, seconds: float, finished: Sequence[Bag]) -> list[Entry]:
    """`finished` grows as candidates finish, which lets a long search notice that it has stopped improving."""
    planner = _Planner(shape, shape.rows * (training.parts - 1) // training.parts)
    small = shape.rows < SMALL_ROWS
    entries = list(planner.for_few_rows() if small else planner.for_many_rows(seconds))
    if seconds >= _SEARCH_SECONDS:
        affordable = seconds * cores() / training.folds / (shape.round_seconds(planner.rows) * 1000 + 0.1)
        rng = np.random.default_rng(training.seed)
        share = sum(entry.share for entry in entries) / 5
        for _ in range(min(int(affordable) - 5, 200)):
            entries.append(Entry(_while_improving(planner.drawn(rng).plan, finished), share))
    return entries


def _while_improving(plan: Callable[[float], Run | None], finished: Sequence[Bag]) -> Callable[[float], Run | None]:
    def planned(seconds: float) -> Run | None:
        losses = [bag.curves[1].min() for bag in finished]
        since_best = len(losses) - 1 - np.argmin(losses) if losses else 0
        return None if since_best > _FRUITLESS_DRAWS else plan(seconds)

    return planned


@dataclass(frozen=True)
class _Planner:
    shape: Shape
    rows: int  # That each fit learns from.

    def for_few_rows(self) -> Iterator[Entry]:
        """Noise rules here, so models are small, and each is fitted on two deals of the folds."""
        skewed = self.shape.skewed
        network = Network(layers=(64, 64), epochs=40, rate=0.01, decay=0.3, dropout=0.15, batch=64)
        for repeat in range(2):
            entries = [
                self.linear(1, ramps=4, log=skewed),
                self.boosting(2, Boosting(rate=0.06, leaves=6, leaf_rows=5, column_share=0.3), log=skewed),
                self.network(2, network, ramps=4),
                self.boosting(2, Boosting(rate=0.07, leaves=16, leaf_rows=3, column_share=0.4, random_splits=True)),
            ]
            yield from (_again(entry, repeat) for entry in entries)

    def for_many_rows(self, seconds: float) -> Iterator[Entry]:
        shape, skewed = self.shape, self.shape.skewed
        slowest = 0.05 if seconds < _SEARCH_SECONDS else 0.03
        yield self.linear(0.4 + min(shape.tokens * shape.outputs / 100, 6), ramps=8, log=False)
        if shape.outputs >= _MANY_CLASSES:  # Boosting's cost grows with the classes, and a network's hardly does.
            yield self.network(8, Network((256, 256, 256), epochs=250, rate=0.015, decay=0.15, dropout=0.1), ramps=0)
            yield self.boosting(1, Boosting(rate=0.1, leaves=24, leaf_rows=5, row_share=1, column_share=0.4))
            return
        shallow = Boosting(rate=1.4 * slowest, leaves=14, leaf_rows=5, row_share=1, column_share=0.4)
        deep = Boosting(rate=slowest, leaves=70, leaf_rows=6, row_share=0.85, column_share=0.55)
        if self.rows > 100_000:
            deep = replace(deep, leaf_rows=40, row_share=1)
        yield self.boosting(3, deep, log=skewed)
        yield self.boosting(1.5, shallow)
        yield self.network(3, Network(epochs=60, rate=0.012, decay=0.2, dropout=0.08), ramps=24)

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
        return Entry(lambda seconds: self._run(Candidate(Linear(), encoding, log), seconds), share)

    def network(self, share: float, recipe: Network, ramps: int, log: bool = False) -> Entry:
        encoding = Encoding(smooth=True, ramps=self._ramps(ramps), ramp_height=0.7, embeddings=True, pairs=_PAIRS)
        return Entry(lambda seconds: self._run(Candidate(recipe, encoding, log), seconds), share)

    def boosting(self, share: float, recipe: Boosting, log: bool = False) -> Entry:
        assert isinstance(recipe.leaves, int)
        assert isinstance(recipe.rate, float)
        leaves, slowest = recipe.leaves, recipe.rate

        def plan(seconds: float) -> Run | None:
            rows = self._affordable_rows(seconds) or self.rows
            rounds = (seconds - self.shape.setup_seconds(rows)) / self.shape.round_seconds(rows, leaves)
            if rounds < 8:
                return None
            # Fewer rounds must take longer strides to get as far.
            rate = next((rate for rate in (slowest, 0.08, 0.12, 0.18) if rate >= slowest and rate * rounds >= 14), 0.25)
            return self._run(Candidate(replace(recipe, rate=rate), Encoding(pairs=_PAIRS), log), seconds)

        return Entry(plan, share)

    def _run(self, candidate: Candidate, seconds: float) -> Run | None:
        rows = self._affordable_rows(seconds)
        return None if rows is not None and rows < min(self.rows, 200) else Run(candidate, most_rows=rows)

    def _affordable_rows(self, seconds: float) -> int | None:
        """Return the most rows whose encoding leaves over half of the time for learning, unless that is all of them."""
        share = 0.45 * seconds / self.shape.setup_seconds(self.rows)
        return None if share >= 1 else max(int(share * self.rows), 1)

    def _ramps(self, wanted: int) -> int:
        ramps = min(wanted, _MOST_RAMPS // max(self.shape.numbers, 1))
        return ramps if ramps >= 3 else 0


def _again(entry: Entry, repeat: int) -> Entry:
    """Repeats come after every first fit, and take only the time that those leave."""
    return Entry(lambda seconds: (run := entry.plan(seconds)) and replace(run, repeat=repeat), entry.share / 4**repeat)
