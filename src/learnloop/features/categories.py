"""Steps that turn category codes into numbers. Each is fitted on one fold's training rows."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.models.lowering import Builder, Tensor

INNER_FOLDS = 8
_TAUGHT_BY = np.array([np.roll([0.0, 1, 1, 1, 1, 1, 0, 0], fold) for fold in range(INNER_FOLDS)])
_MOST_PAIRED_COLUMNS = 14
_MOST_SCREENED_ROWS = 60_000


@dataclass(frozen=True)
class _FromCodes:
    columns: list[int]  # The code that each output column reads.

    @property
    def width(self) -> int:
        return len(self.columns)


@dataclass(frozen=True)
class Lookup(_FromCodes):
    """An output column for each table, which is indexed by its code."""

    tables: list[Floats]

    def add(self, column: int, table: Floats) -> None:
        self.columns.append(column)
        self.tables.append(table)

    def lower(self, builder: Builder) -> Tensor:
        offsets = np.cumsum([0, *map(len, self.tables[:-1])])
        codes = builder.input("codes", np.int64).columns(self.columns)
        return codes.op("Add", offsets).look_up(np.concatenate(self.tables).astype(np.float32))


@dataclass(frozen=True)
class OneHot(_FromCodes):
    """An output column for each level: 1 where its code equals it."""

    levels: list[int]

    def add(self, column: int, levels: Ints) -> None:
        self.columns.extend([column] * len(levels))
        self.levels.extend(levels.tolist())

    def lower(self, builder: Builder) -> Tensor:
        # Writing each code's 1 into a row of zeros is several times quicker than comparing it with every level.
        columns, place = np.unique(self.columns, return_inverse=True)
        codes = builder.input("codes", np.int64).columns(columns)
        ones = codes.op("Add", np.arange(len(columns)) << 32).op(
            "LabelEncoder",
            keys_tensor=(place << 32) + self.levels,
            values_tensor=np.arange(self.width),
            default_tensor=np.array([-1]),
        )
        known = ones.op("GreaterOrEqual", 0).cast(np.float32)  # Any other level adds 0 to the last column.
        return codes.for_each_row(np.zeros(self.width)).op("ScatterElements", ones, known, axis=1, reduction="add")


@dataclass(frozen=True)
class PairLookup:
    """An output column for each pair of codes: the value kept for that combination, or 0."""

    pairs: list[tuple[int, int]]
    level_counts: Ints
    keys: list[Ints]
    values: list[Floats]

    @property
    def width(self) -> int:
        return len(self.pairs)

    def lower(self, builder: Builder) -> Tensor:
        first, second = np.array(self.pairs).T
        offsets = np.cumsum([0, *(self.level_counts[first] * self.level_counts[second])[:-1]])
        codes = builder.input("codes", np.int64)
        keys = codes.columns(first).op("Mul", self.level_counts[second]).op("Add", codes.columns(second))
        return keys.op("Add", offsets).op(
            "LabelEncoder",
            keys_tensor=np.concatenate([known + offset for known, offset in zip(self.keys, offsets, strict=True)]),
            values_tensor=np.concatenate(self.values).astype(np.float32),
            default_tensor=np.zeros(1, dtype=np.float32),
        )


def level_effects(codes: Ints, levels: int, signal: Floats, weights: Floats, inner: Ints) -> tuple[Floats, Floats]:
    """Return each level's mean of a centred `signal`, shrunk towards 0, and the same for each row out of fold.

    A model trained on means that include the row's own label learns to trust them far too much, so training rows get
    the means of other inner folds. Not of all the others: a model that knows the level could then work out the row's
    own fold by subtraction. The shrinkage is estimated by the method of moments.
    """
    cells = inner * levels + codes
    weighted = weights * signal
    sums = np.bincount(cells, weighted, INNER_FOLDS * levels).reshape(INNER_FOLDS, levels)
    counts = np.bincount(cells, weights, INNER_FOLDS * levels).reshape(INNER_FOLDS, levels)
    total, count = sums.sum(axis=0), counts.sum(axis=0)
    between = (total @ total - weighted @ weighted) / max(count @ count - weights @ weights, 1e-9)
    shrinkage = np.clip(weighted @ signal / weights.sum() / max(between, 1e-9) - 1, 1, 20)
    out_of_fold = ((_TAUGHT_BY @ sums) / (_TAUGHT_BY @ counts + shrinkage)).ravel()[cells]
    return total / (count + shrinkage), out_of_fold


def explained_share(codes: Ints, signal: Floats) -> float:
    """Return the share of the variance of `signal` that other rows of the same level explain."""
    others = (np.bincount(codes, signal)[codes] - signal) / (np.bincount(codes)[codes] + 4)
    agreement = max(float(others @ signal), 0)
    return agreement**2 / max(float(others @ others) * float(signal @ signal), 1e-30)


def acts_as_label(codes: Ints, numbers: Floats, signal: Floats) -> bool:
    """Say whether a number's exact value tells something about the signal that its size does not."""
    rows = slice(None, None, 1 + len(codes) // _MOST_SCREENED_ROWS)
    codes, numbers, signal = codes[rows], numbers[rows], signal[rows]
    edges = np.unique(np.sort(numbers)[np.linspace(0, len(numbers) - 1, 33).astype(int)])
    bins = np.searchsorted(edges, numbers)
    rest = signal - (np.bincount(bins, signal) / np.maximum(np.bincount(bins), 1))[bins]
    return explained_share(codes, rest) > max(0.002, 10 / len(codes))


def telling_pairs(
    codes: Ints, level_counts: Ints, columns: list[int], rest: Floats, most: int
) -> list[tuple[int, int]]:
    """Return the pairs of columns whose combinations best explain `rest`, the signal that single columns leave."""
    rows = slice(None, None, 1 + len(codes) // _MOST_SCREENED_ROWS)
    widest = sorted(columns, key=lambda column: -level_counts[column])[:_MOST_PAIRED_COLUMNS]
    by_column = {column: np.ascontiguousarray(codes[rows, column]) for column in widest}
    rest = np.ascontiguousarray(rest[rows])
    mask = (1 << len(rest).bit_length() + 1) - 1
    gains = {
        # Screening can afford a few collisions, and hashing is several times quicker than numbering the combinations.
        (a, b): explained_share((by_column[a] * 2_654_435_761 + by_column[b]) & mask, rest)
        for a, b in combinations(widest, 2)
        if level_counts[a] * level_counts[b] > 1000  # Trees find smaller interactions themselves.
    }
    best = sorted(gains, key=lambda pair: -gains[pair])[:most]
    return [pair for pair in best if gains[pair] > max(0.005, 20 / len(rest))]
