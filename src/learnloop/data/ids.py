"""The ids of users, items and orders: numbered for computing, and given back as they came."""

import re
import unicodedata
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

_GROUPED = r"^[1-9][0-9]{0,2}([,' ][0-9]{3})+$"  # A point is left out, since 1.002 may number a section.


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
        exact = {_whole(_plainly(text)): code for text, code in typed.items()} | typed
        # A spreadsheet drops leading zeros. Ids of one length stay distinct without them.
        padded = {text: code for text, code in exact.items() if text.isdecimal()}
        if len(set(map(len, padded))) > 1:
            return exact
        return {text.lstrip("0") or "0": code for text, code in padded.items()} | exact

    def codes(self, given: Iterable[Any]) -> Ints:
        """Return each id's code, or -1 if it is unknown. 7, 7.0, "7" and "7.0" are one id, as are 1002 and "1,002"."""
        known, texts = self._codes, (spell(plain(label)).strip() for label in given)
        codes = [known[text] if text in known else known.get(_whole(_plainly(text)), -1) for text in texts]
        return np.array(codes, np.int64)


def _plainly(text: str) -> str:
    """Undo what a keyboard or a spreadsheet does to an id: full-width characters, and marks between thousands."""
    text = unicodedata.normalize("NFKC", text)
    return re.sub(r"\D", "", text) if re.match(_GROUPED, text) else text


def _whole(text: str) -> str:
    """pandas writes 7 as 7.0 in any column that has a blank."""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def number_ids(cells: pl.Series, *, untyped: bool = False, missing: Iterable[str] = ()) -> tuple[Identifiers, Ints]:
    """Return the distinct ids in order, and each cell's code, which is -1 for a blank.

    The text of an `untyped` file becomes whole numbers only if every id is plainly one, with no leading zero.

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
        distinct = _respelled(distinct, untyped)
    elif words := list(missing):
        distinct = distinct.set(pl.Series([spell(label) in words for label in distinct], dtype=pl.Boolean), None)
    labels = distinct.unique().drop_nulls().sort()
    return Identifiers(tuple(labels.to_list())), np.append(places_in(labels, distinct), -1).astype(np.int32)[codes]


def _respelled(ids: pl.Series, untyped: bool) -> pl.Series:
    """Return ids as whole numbers if they may be. Or else keep each spelling, unless a plainer one is there too."""
    odd = ids.filter(ids.str.contains(f"[^ -~]|{_GROUPED}")).unique()
    plainer = ids.replace(odd, pl.Series([_plainly(text) for text in odd], dtype=pl.String))
    whole = plainer.cast(pl.Int64, strict=False)
    if untyped and whole.cast(pl.String).equals(plainer):
        return whole
    return plainer.zip_with(plainer.is_in(ids.implode()), ids) if len(odd) else ids
