"""Which rows teach a model, and which rows judge it."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from learnloop.arrays import Ints
from learnloop.frozen import frozen


@frozen
class ByGroup:
    """Keep rows that share a value of `column` on one side of every split."""

    column: str


@frozen
class ByTime:
    """Always judge on rows later in `column` than those learned from."""

    column: str


@frozen
class Stratified:
    """Split at random, giving each part its share of every value of `column`."""

    column: str


Split: TypeAlias = ByGroup | ByTime | Stratified | Literal["random"]


@dataclass(frozen=True)
class Fold:
    train: Ints
    held_out: Ints


@dataclass(frozen=True)
class Layout:
    """How the rows depend on each other.

    Rows of one unit are never parted, and intervals resample whole units. A unit is a row, a group or a block of
    time; where `chronological`, units are numbered from the earliest.
    """

    units: Ints
    strata: Ints
    chronological: bool = False

    def folds(self, count: int, parts: int, seed: int) -> list[Fold]:
        """Cut the units into `parts`, and hold out `count` of those parts in turn."""
        _, first, unit = np.unique(self.units, return_index=True, return_inverse=True)
        parts = min(parts, len(first))
        shuffled = np.random.default_rng(seed).permutation(len(first))
        dealt = shuffled[np.argsort(self.strata[first][shuffled], kind="stable")]
        part = np.empty(len(first), dtype=np.int64)
        part[dealt] = np.arange(len(first)) % parts
        part = part[unit]
        return [Fold(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in range(min(count, parts))]
