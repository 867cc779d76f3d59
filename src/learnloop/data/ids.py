"""The ids of users, items and orders: numbered for computing, and given back as they came."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Ints
from learnloop.data.conforming import is_scalar
from learnloop.data.distinct import places_in
from learnloop.data.memory import plain
from learnloop.data.plain import spell
from learnloop.data.words import MARKS
from learnloop.errors import DataError
from learnloop.frozen import frozen


@frozen
class Identifiers:
    """Distinct ids, whose positions are their codes.

    >>> Identifiers(("007", "010")).codes(["010", 7, " 007", "11"]).tolist()
    [1, 0, 0, -1]
    >>> Identifiers(("7.0", "12.0")).codes([12, "7", "7.0"]).tolist()
    [1, 0, 0]
    """

    labels: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def series(self) -> pl.Series:
        unsigned = bool(self.labels) and isinstance(self.labels[0], int) and max(self.labels) >= 2**63
        return pl.Series("id", self.labels, dtype=pl.UInt64 if unsigned else None if self.labels else pl.String)

    @cached_property
    def _codes(self) -> dict[str, int]:
        typed = {spell(label).strip(): code for code, label in enumerate(self.labels)}
        exact = {_whole(text): code for text, code in typed.items()} | typed
        # A spreadsheet drops leading zeros. Ids of one length stay distinct without them.
        padded = {text: code for text, code in exact.items() if text.isdecimal()}
        if len(set(map(len, padded))) > 1:
            return exact
        return {text.lstrip("0") or "0": code for text, code in padded.items()} | exact

    def codes(self, given: Iterable[Any]) -> Ints:
        """Return each id's code, or -1 if it is unknown. 7, 7.0, "7" and "7.0" are one id."""
        known, texts = self._codes, (spell(plain(label)).strip() for label in given)
        return np.array([known[text] if text in known else known.get(_whole(text), -1) for text in texts], np.int64)


def _whole(text: str) -> str:
    """pandas writes 7 as 7.0 in any column that has a blank."""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def number_ids(cells: pl.Series, *, untyped: bool = False, missing: Iterable[str] = ()) -> tuple[Identifiers, Ints]:
    """Return the distinct ids in order, and each cell's code, which is -1 for a blank.

    The text of an `untyped` file becomes whole numbers only if every id would be written back just as it was.

    >>> [number_ids(pl.Series(cells), untyped=True)[0].labels for cells in (["10", " 9", ""], ["10", "09"])]
    [(9, 10), ('09', '10')]
    """
    if not is_scalar(cells.dtype):
        raise DataError(f"The cells of {cells.name!r} are not single values. Give one id in each.")
    cells = cells.alias("id")
    if cells.dtype in (pl.Categorical, pl.Enum, pl.Null, pl.Decimal, pl.Duration):
        cells = cells.cast(pl.String)
    cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
    codes = places_in(distinct := cells.unique().drop_nulls(), cells)
    if distinct.dtype == pl.String:
        distinct = distinct.str.strip_chars()
        distinct = distinct.set(distinct.is_in([*MARKS, *missing]), None)
        whole = distinct.cast(pl.Int64, strict=False)
        if untyped and whole.cast(pl.String).equals(distinct):
            distinct = whole
    elif words := list(missing):
        distinct = distinct.set(pl.Series([spell(label) in words for label in distinct], dtype=pl.Boolean), None)
    labels = distinct.unique().drop_nulls().sort()
    return Identifiers(tuple(labels.to_list())), np.append(places_in(labels, distinct), -1).astype(np.int32)[codes]
