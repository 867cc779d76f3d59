"""Any column cut into a few named bands, so that columns of every kind can be compared in one way."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.distinct import for_each_cell
from learnloop.data.plain import MEASURED, brief, plain, to_numbers
from learnloop.data.summaries import FEWEST_ROWS_TO_NAME, merged_spellings

BLANK, OTHER = "(blank)", "(other values)"


@dataclass(frozen=True)
class Bands:
    """`codes` gives each row's index into `names`. No band is empty."""

    codes: Ints
    names: tuple[str, ...]

    def totals(self, values: Floats | None = None) -> Array:
        return np.bincount(self.codes, values, len(self.names))


def cut(values: pl.Series, column: Column, ranges: int = 5, levels: int = 12) -> Bands:
    """Cut into `ranges` of about equal size, or into the commonest `levels`. Text is cut by its length.

    >>> cut(pl.Series([1, 2, 3, 4, 5, 6, None]), Column("age", "number"), ranges=3).names
    ('2 or less', '3 to 4', '5 or more', '(blank)')
    """
    if column.kind in MEASURED:
        codes, names = _ranges(to_numbers(values, column), column, ranges)
    elif column.kind == "text":
        lengths = plain(values, column).str.len_chars().cast(pl.Float64).to_numpy()
        codes, names = _ranges(lengths, Column(column.name, "number"), ranges)
        names = [f"{name} characters" for name in names]
    else:
        codes, names = _levels(plain(values, column), column, levels)
    used = np.bincount(codes, minlength=len(names) + 1) > 0
    return Bands(
        (used.cumsum() - 1)[codes], tuple(name for name, has in zip([*names, BLANK], used, strict=True) if has)
    )


def _ranges(numbers: Floats, column: Column, count: int) -> tuple[Ints, list[str]]:
    known = np.sort(numbers[~np.isnan(numbers)])
    tops = distinct = known[np.diff(known, prepend=np.nan) != 0]
    if len(distinct) > count:
        tops = np.unique(known[(np.arange(1, count + 1) * len(known) - 1) // count])
    bottoms = distinct[np.searchsorted(distinct, [-np.inf, *tops[:-1]], side="right")] if len(tops) else tops
    less, more = ("earlier", "later") if column.kind in ("datetime", "time") else ("less", "more")
    names = []
    for bottom, top in zip(bottoms, tops, strict=True):
        low, high = brief(bottom, column), brief(top, column)
        inner = f"{low} or {more}" if top == tops[-1] else f"{high} or {less}" if top == tops[0] else f"{low} to {high}"
        names.append(low if bottom == top else inner)
    return np.searchsorted(tops, numbers), names  # NaN sorts after every top.


def _levels(texts: pl.Series, column: Column, most: int) -> tuple[Ints, list[str]]:
    merged = merged_spellings(texts, column)
    named = [next(iter(spellings)) for spellings in merged[:most] if sum(spellings.values()) >= FEWEST_ROWS_TO_NAME]
    code = {text: min(index, len(named)) for index, spellings in enumerate(merged) for text in spellings}
    return for_each_cell(texts, lambda text: code.get(text, len(named) + 1), np.int64), [*named, OTHER]
