"""How far one column has moved from its summary, and its values moved back."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.bands import BLANK
from learnloop.data.distinct import distinct
from learnloop.data.plain import MEASURED, blanks, brief, from_numbers, plain, to_numbers
from learnloop.data.summaries import SHARES, ColumnSummary, summarise_column

_MOST_LEVELS = 20
_FEWEST_ROWS = 10  # A rarer level was named by luck, so its share in learning overstates it.
_DRAWS = 400
_OTHER = "(rare or new values)"


@dataclass(frozen=True)
class Shares:
    """The share of rows in each bin, in learning and now. For text, a bin is the rows that have a word."""

    bins: tuple[str, ...]
    before: Floats
    now: Floats

    @property
    def distance(self) -> float:
        """The share of rows that would have to change bins for the two to match: the total variation distance."""
        return float(_distance(self.before, self.now))

    def chance(self, rows: int) -> tuple[float, float]:
        """Return the mean and the standard deviation of `distance` for a sample of this size that has not moved."""
        drawn = np.random.default_rng(0).binomial(rows, self.before.clip(0, 1), (_DRAWS, len(self.bins))) / rows
        distances = _distance(self.before, drawn)
        return float(distances.mean()), float(distances.std())


def _distance(before: Floats, now: Floats) -> Floats:
    return np.abs(now - before).sum(axis=-1) / np.maximum((now + before).sum(axis=-1), 1e-12)


def shares(summary: ColumnSummary, values: pl.Series, learned_rows: int) -> Shares:
    column = summary.column
    if column.kind == "text":
        now, words = summarise_column(values, column, fewest=1), _common(summary, learned_rows)[: 2 * _MOST_LEVELS]
        pairs = [(summary.levels[word], now.levels.get(word, 0.0)) for word in words]
        return Shares((*words, BLANK), *np.array([*pairs, (summary.missing, now.missing)]).T)
    # Blanks get the bin after the last that is named.
    names, before, bins = (_ranges if column.kind in MEASURED else _levels)(summary, values, learned_rows)
    now_in = np.bincount(bins, minlength=len(names) + 1) / len(values)
    return Shares((*names, BLANK), np.append(before, summary.missing), now_in)


def _common(summary: ColumnSummary, learned_rows: int) -> list[str]:
    return [level for level, share in summary.levels.items() if share * learned_rows >= _FEWEST_ROWS]


def _ranges(summary: ColumnSummary, values: pl.Series, _: int) -> tuple[list[str], Floats, Ints]:
    """Bin by tenths. A value that many rows share has a bin to itself, so that a move either way from it shows."""
    column, quantiles = summary.column, summary.quantiles
    numbers = to_numbers(values, column)
    if not len(quantiles):
        return ["(any value)"], np.zeros(1), np.isnan(numbers).astype(np.int64)
    edges = np.unique(quantiles[10:-10:10])
    tied = np.append((quantiles[:, None] == edges).sum(axis=0) >= 5, False)

    def bin_of(numbers: Floats) -> Ints:
        above = np.searchsorted(edges, numbers)
        return above + np.append(0, tied.cumsum())[above] + (tied[above] & (numbers == np.append(edges, 0)[above]))

    names, spelled = [], [brief(edge, column) for edge in edges]
    for place, edge in enumerate(spelled):
        reach = f"{'under' if tied[place] else 'up to'} {edge}"
        names += [f"over {spelled[place - 1]}, {reach}" if place else reach, *[edge] * int(tied[place])]
    names.append(f"over {spelled[-1]}")
    before = np.bincount(bin_of(quantiles), minlength=len(names)) / len(quantiles) * (1 - summary.missing)
    return names, before, np.where(np.isnan(numbers), len(names), bin_of(numbers))


def _levels(summary: ColumnSummary, values: pl.Series, learned_rows: int) -> tuple[list[str], Floats, Ints]:
    """Bin by the commonest levels, then the other common ones together, then the rare and the new."""
    column, common = summary.column, _common(summary, learned_rows)
    names = [*common[:_MOST_LEVELS], *["(other common values)"] * (len(common) > _MOST_LEVELS), _OTHER]
    places = np.minimum(np.arange(len(common)), _MOST_LEVELS)
    before = np.bincount(places, [summary.levels[level] for level in common], len(names)).astype(np.float64)
    before[-1] = max(1 - summary.missing - before.sum(), 0)
    known = dict(zip(map(column.canonical, common), places.tolist(), strict=True)) | {"": len(names)}
    texts, codes = distinct(plain(values, column))
    return names, before, np.array([known.get(column.canonical(text), len(names) - 1) for text in texts])[codes]


def describe(summary: ColumnSummary, values: pl.Series, found: Shares) -> str:
    """Say in a few words how a column changed."""
    column, change = summary.column, found.now - found.before
    most = int(np.abs(change).argmax())
    if column.kind in MEASURED and len(summary.quantiles) and abs(change[-1]) < found.distance / 2:
        now = summarise_column(values, column).quantiles
        if len(now) and column.kind != "boolean" and summary.distinct > 10:
            middle = len(SHARES) // 2
            before, after = ([brief(own[at], column) for at in (10, middle, -11)] for own in (summary.quantiles, now))
            return "median {1} ({0} to {2}), now {4} ({3} to {5})".format(*before, *after)
    what = f"the word {found.bins[most]!r}" if column.kind == "text" and most < len(change) - 1 else found.bins[most]
    return f"{what}: {found.before[most]:.0%} of rows, now {found.now[most]:.0%}"


def moved_back(summary: ColumnSummary, values: pl.Series, rng: np.random.Generator) -> pl.Series:
    """Return the values as they would be had the column not moved, changing each as little as that allows."""
    column, blank = summary.column, blanks(values, summary.column)
    drawn = summary.draw(len(values), rng)
    if column.kind == "text":
        return drawn
    if column.kind not in MEASURED:
        own, wanted = (_keys(summary, cells) for cells in (plain(values, column), drawn))
        spare, lacking = _surplus(own, wanted, rng), _surplus(wanted, own, rng)
        return plain(values, column).clone().scatter(spare, drawn[lacking])
    numbers, wanted = to_numbers(values, column).copy(), to_numbers(drawn, column)
    spare, lacking = _surplus(blank, np.isnan(wanted), rng), _surplus(np.isnan(wanted), blank, rng)
    numbers[spare] = wanted[lacking]
    order = np.lexsort((rng.random(len(numbers)), numbers))  # Each keeps its rank, and blanks sort last in both.
    numbers[order] = np.sort(wanted)
    return from_numbers(numbers, column)


def _keys(summary: ColumnSummary, texts: pl.Series) -> Array:
    named = {"", *map(summary.column.canonical, summary.levels)}
    return np.array([key if (key := summary.column.canonical(text)) in named else _OTHER for text in texts])


def _surplus(own: Array, other: Array, rng: np.random.Generator) -> Ints:
    """Return, in order, random places in `own` that hold more copies of a value than `other` has.

    >>> len(_surplus(np.array([1, 1, 1, 2]), np.array([1, 2, 2, 2]), np.random.default_rng(0)))
    2
    """
    places = [
        rng.permutation(np.flatnonzero(own == value))[np.count_nonzero(other == value) :] for value in np.unique(own)
    ]
    return np.sort(np.concatenate(places))
