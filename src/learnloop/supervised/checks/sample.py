"""The rows that the checks look at, and the quick statistics that they share.

The checks run inside every budget, so they see a fixed sample and fit nothing slower than least squares.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from learnloop.arrays import Array, Bools, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.splits import dense_ranks
from learnloop.data.table import Table

FEWEST_ROWS = 20  # On fewer, anything can be chance.
_MOST_ROWS = 8000
_MOST_CELLS = 400_000
_MOST_SIGNALS = 30
_MOST_TERMS = 120


@dataclass(frozen=True)
class Feature:
    """A column on the sampled rows."""

    column: Column
    cells: pl.Series
    ranks: Ints  # From 1, and 0 where blank.
    numbers: Floats | None  # NaN where blank. None for a column whose values have no order.

    @classmethod
    def of(cls, cells: pl.Series, column: Column) -> "Feature":
        if column.kind in ("category", "text"):
            return cls(column, cells, dense_ranks(cells), None)
        numbers = numbers_of(cells)
        ranks = np.unique(numbers, return_inverse=True)[1] + 1  # NaN sorts last.
        return cls(column, cells, ranks * ~np.isnan(numbers), numbers)

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def levels(self) -> int:
        return int(self.ranks.max())

    @cached_property
    def known(self) -> Bools:
        return self.ranks > 0

    @cached_property
    def whole(self) -> bool:
        return self.numbers is not None and self.column.kind == "number" and not (self.numbers[self.known] % 1).any()

    @cached_property
    def quantiles(self) -> Floats:
        """Each value's place from 0 to 1, which ties share. A blank is in the middle."""
        sizes = np.bincount(self.ranks[self.known], minlength=1)
        return np.where(self.known, (sizes.cumsum() - sizes / 2)[self.ranks] / max(sizes.sum(), 1), 0.5)

    def bins(self, most: int) -> Ints:
        """Return up to `most` ranges of a number, or else the levels, with the rare ones as one. A blank is 0."""
        if self.numbers is not None and self.levels > most:
            return (1 + self.quantiles * most).astype(np.int64) * self.known
        common = np.bincount(self.ranks)[self.ranks] >= 4
        return np.where(common | ~self.known, self.ranks, self.levels + 1)

    def terms(self, most_levels: int = 30) -> list[Array]:
        """Return columns for a linear model, the most telling first."""
        if self.numbers is None:
            sizes = np.bincount(self.ranks)
            return [
                self.ranks == level for level in np.argsort(-sizes, kind="stable")[:most_levels] if sizes[level] > 4
            ]
        curved = [(self.quantiles - 0.5) ** 2] * (self.levels > 2)
        return [self.quantiles, *[~self.known] * (not self.known.all()), *curved][:most_levels]


@dataclass(frozen=True)
class Sample:
    """Rows in a random order, with rare classes given more than their share. `rows` are positions in the table."""

    rows: Ints
    target: Feature  # With no `numbers` if it holds classes.
    features: dict[str, Feature]

    @classmethod
    def of(cls, table: Table, columns: Sequence[Column], target: Column, labels: Array) -> "Sample":
        """`labels` are whole-number class indices, or floats."""
        classes = labels.dtype.kind == "i"
        turn = np.random.default_rng(0).random(len(labels))
        size = min(max(_MOST_CELLS // max(len(columns), 1), 600), _MOST_ROWS, len(labels))
        rows = np.argpartition(turn * np.sqrt(np.bincount(labels))[labels] if classes else turn, size - 1)[:size]
        rows = np.random.default_rng(1).permutation(np.sort(rows))
        index, chosen = pl.Series(rows, dtype=pl.get_index_type()), labels[rows]
        return cls(
            rows,
            Feature(
                target,
                table.values[target.name].gather(index),
                dense_ranks(pl.Series(chosen)),
                None if classes else chosen,
            ),
            {column.name: Feature.of(table.values[column.name].gather(index), column) for column in columns},
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def classes(self) -> int:
        return self.target.levels if self.target.numbers is None else 0

    @cached_property
    def signal(self) -> Floats:
        """The target as centred columns: its rank, or an indicator for each common class, scaled as in Pearson's χ²."""
        if self.classes <= 2:
            return standardised([self.target.quantiles])
        sizes = np.bincount(self.target.ranks)
        indicators = self.target.ranks[:, None] == np.argsort(-sizes, kind="stable")[: min(self.classes, _MOST_SIGNALS)]
        shares = indicators.mean(axis=0)
        return (indicators - shares) / np.sqrt(shares)

    @cached_property
    def strengths(self) -> dict[str, float]:
        """How far beyond chance each column's tie to the target is, in standard deviations."""
        signal, freedom, strengths = self.signal, max(self.signal.shape[1] - 1, 1), {}
        for name, feature in self.features.items():
            bins = feature.bins(max(2, min(8, len(self) // 40)))
            explained, contrasts = between(bins, signal)
            strengths[name] = deviations(explained, contrasts * freedom)
        return strengths

    def informative(self, names: Iterable[str]) -> bool:
        """Say whether any of these columns tells of the target. Text is presumed to, as no check reads it."""
        strengths = [self.strengths[name] for name in names]
        if not strengths:
            return False
        return (
            max(strengths) > beyond_chance(len(strengths), 0.005)
            or sum(strengths) > 3 * math.sqrt(len(strengths))
            or any(self.features[name].column.kind == "text" for name in names)
        )

    def design(self, names: Iterable[str]) -> Floats:
        """Return the standardised terms of as many of these columns as the rows can bear, the strongest first."""
        terms: list[Array] = []
        most = min(_MOST_TERMS, max(4, len(self) // 6))
        for name in sorted(names, key=lambda name: -self.strengths[name]):
            if len(terms) < most:
                terms += self.features[name].terms()
        return standardised(terms[:most]) if terms else np.zeros((len(self), 1))

    def fitted(self, names: Iterable[str]) -> Floats:
        """Return what a linear model on these columns makes of `signal`."""
        design = self.design(names)
        return design @ np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ self.signal)


def numbers_of(cells: pl.Series) -> Floats:
    """Return numbers, dates or flags as floats, with NaN for any that a model could not use."""
    numbers = (cells.to_physical() if cells.dtype.is_temporal() else cells).to_numpy().astype(np.float64)
    return np.where(np.abs(numbers) < 1e38, numbers, np.nan)


def standardised(columns: Sequence[Array]) -> Floats:
    values = np.array(columns, dtype=np.float64)
    values -= values.mean(axis=1, keepdims=True)
    return (values / np.maximum(values.std(axis=1, keepdims=True), 1e-12)).T


def correlation(first: Array, second: Array) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / max(math.sqrt(first @ first) * math.sqrt(second @ second), 1e-300))


def between(bins: Ints, signal: Floats) -> tuple[float, int]:
    """Return the sum of squares of a centred signal that lies between the bins, and one less than their number."""
    sizes = np.bincount(bins)
    squares = [np.bincount(bins, part) ** 2 / np.maximum(sizes, 1) for part in signal.T]
    return float(np.sum(squares)), int(np.count_nonzero(sizes)) - 1


def unlikeness(feature: Feature, first: Ints, second: Ints) -> Floats:
    """Return how much each pair of rows differs in a column: 0 for equal values, and 1 on average for random pairs."""
    if feature.numbers is None:
        shares = np.bincount(feature.ranks) / len(feature.ranks)
        return (feature.ranks[first] != feature.ranks[second]) / max(1 - shares @ shares, 1e-12)
    return (feature.quantiles[first] - feature.quantiles[second]) ** 2 / max(2 * feature.quantiles.var(), 1e-12)


def deviations(chi_square: float, freedom: float, error_freedom: float = math.inf) -> float:
    """Return the normal deviate that is as rare as this χ², by the approximation of Wilson and Hilferty (1931).

    Where its variance was estimated, it is `freedom` times an F, and `error_freedom` says from how much.

    >>> round(deviations(18.31, 10), 1)  # The 95th percentile.
    1.6
    >>> round(deviations(10 * 2.98, 10, 10), 1)
    1.6
    """
    if freedom <= 0:
        return 0.0
    root, variance, doubt = (chi_square / freedom) ** (1 / 3), 2 / (9 * freedom), 2 / (9 * error_freedom)
    return float((root * (1 - doubt) - 1 + variance) / math.sqrt(variance + doubt * root**2))


def beyond_chance(tests: int, risk: float) -> float:
    """Return a normal deviate that the largest of so many tests reaches with about this risk, or less."""
    return math.sqrt(2 * math.log(tests / (6 * risk)))
