"""What each column is like, without its rows, and made-up rows that are like them."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.plain import MEASURED, WORD, blanks, from_numbers, plain, to_numbers
from learnloop.data.table import Table
from learnloop.frozen import frozen

FEWEST_ROWS_TO_NAME = 5  # A rarer category or word could point to a person, so it is counted but not kept.
MOST_LEVELS = 200
SHARES = (np.arange(101) + 0.5) / 101  # Where the quantiles lie. The median is one, and the extremes are not.

_RARE = "(a rare value)"
_MOST_TEXT_ROWS = 2000
_MOST_TEXT_CHARACTERS = 600


@frozen
class ColumnSummary:
    """Numbers, booleans, dates and times have `quantiles`, in the units of `to_numbers`. The rest have `levels`."""

    column: Column
    missing: float  # The share of rows.
    distinct: int
    quantiles: Floats  # At `SHARES` of the rows that have a value.
    levels: dict[str, float]  # The share of all rows with each category, or each word of a text. Commonest first.

    def draw(self, count: int, rng: np.random.Generator) -> pl.Series:
        """Return `plain` values that are spread evenly over the column's distribution, in a random order."""
        places = (rng.permutation(count) + 0.5) / count
        blank = places >= 1 - self.missing
        if self.column.kind in MEASURED:
            numbers = np.full(count, np.nan)
            if not blank.all():
                numbers[~blank] = self.quantiles[(places[~blank] / (1 - self.missing) * len(SHARES)).astype(int)]
            return from_numbers(numbers, self.column)
        names, shares = np.array([*self.levels, _RARE], dtype=object), np.array([*self.levels.values()])
        if self.column.kind == "text":
            chances = (rng.random((count, len(shares))).argsort(axis=0) + rng.random(len(shares))) / count
            cells = [" ".join(names[:-1][has]) for has in chances * (1 - self.missing) < shares]
        else:
            cells = list(names[np.searchsorted(shares.cumsum(), places)])
        return pl.Series([None if gap else cell for gap, cell in zip(blank, cells, strict=True)], dtype=pl.String)


def summarise_column(values: pl.Series, column: Column, fewest: int = FEWEST_ROWS_TO_NAME) -> ColumnSummary:
    """Summarise typed values, naming only the categories and words that `fewest` rows share."""
    rows = max(len(values), 1)
    if column.kind in MEASURED:
        numbers = to_numbers(values, column)
        known = np.sort(numbers[~np.isnan(numbers)])
        quantiles = known[(SHARES * len(known)).astype(int)] if len(known) else known
        distinct = np.count_nonzero(np.diff(known, prepend=np.nan))
        return ColumnSummary(column, 1 - len(known) / rows, int(distinct), quantiles, {})
    if column.kind == "other":
        return ColumnSummary(column, values.null_count() / rows, 0, np.empty(0), {})
    texts = plain(values, column)
    if column.kind == "text":
        filled = texts.filter(~blanks(texts, column))
        sample = texts[spread_rows(len(texts), _MOST_TEXT_ROWS)].str.head(_MOST_TEXT_CHARACTERS)
        words = sample.str.to_lowercase().str.extract_all(WORD.pattern).list.unique().explode().drop_nulls()
        counts = words.rename("word").value_counts().sort("count", "word", descending=[True, False]).head(MOST_LEVELS)
        levels = {word: count / len(sample) for word, count in counts.rows() if count >= fewest}
        return ColumnSummary(column, 1 - len(filled) / rows, filled.n_unique(), np.empty(0), levels)
    totals: Counter[str] = Counter()
    for spellings in merged_spellings(texts, column):
        totals[next(iter(spellings))] = sum(spellings.values())
    levels = {level: count / rows for level, count in totals.most_common(MOST_LEVELS) if count >= fewest}
    return ColumnSummary(column, 1 - totals.total() / rows, len(totals), np.empty(0), levels)


def merged_spellings(texts: pl.Series, column: Column) -> list[dict[str, int]]:
    """Return, for each category, how many rows spell it each way. The commonest categories and spellings are first."""
    counts = texts.rename("text").value_counts().sort("count", "text", descending=[True, False])
    merged: dict[str, dict[str, int]] = {}
    for text, count in counts.rows():
        merged.setdefault(column.canonical(text), {})[text] = count
    merged.pop("", None)
    return sorted(merged.values(), key=lambda spellings: -sum(spellings.values()))


def summarise_inputs(table: Table, columns: Sequence[Column]) -> tuple[ColumnSummary, ...]:
    """Summarise a model's inputs, from a sample of the rows that keeps this quick on any table."""
    rows = affordable_rows(len(table), len(columns))
    return tuple(summarise_column(table.values[column.name][rows], column) for column in columns)


def affordable_rows(rows: int, columns: int) -> Ints:
    return spread_rows(rows, min(20_000, max(1000, 300_000 // max(columns, 1))))


def spread_rows(rows: int, most: int) -> Ints:
    """Return every position, or else a fixed random sample of `most`, in order."""
    return np.arange(rows) if rows <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def reference_rows(summaries: Iterable[ColumnSummary], count: int, seed: int = 0) -> Table:
    """Make up rows in which each column follows its summary, independently of the others: a Latin hypercube."""
    rng = np.random.default_rng(seed)
    return made_up({summary.column: summary.draw(count, rng) for summary in summaries})


def made_up(columns: dict[Column, pl.Series]) -> Table:
    """Return a table of values that are already typed."""
    values = {column.name: cells for column, cells in columns.items()}
    return Table(values, {column.name: column for column in columns}, pl.DataFrame(values))


def replaced(table: Table, column: Column, values: pl.Series) -> Table:
    return made_up({own: table.values[name] for name, own in table.columns.items()} | {column: values})
