"""Telling the columns that only name their rows."""

import re

import numpy as np
import polars as pl

from learnloop.data.columns import Column

ID_WORDS = ("id", "key", "uuid", "guid")
DISTINCT = 0.98  # The share of an identifier's cells that hold a value of their own.
_FEWEST_ROWS_OF_A_COUNTER = 20
_COUNTER_NAMES = (["index"], ["idx"], ["row"], ["row", "index"], ["row", "number"], ["rownames"], ["unnamed", "0"])


def words_of(name: str) -> list[str]:
    """Split a column's name.

    >>> words_of("customerID"), words_of("Signed_up2")
    (['customer', 'id'], ['signed', 'up', '2'])
    """
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def named_as_id(name: str) -> bool:
    """Say whether a name is one that people give to identifiers.

    >>> [named_as_id(name) for name in ("PassengerId", "order_key", "index", "paid", "price_index")]
    [True, True, True, False, False]
    """
    words = words_of(name)
    return words in _COUNTER_NAMES or words[-1] in ID_WORDS if words else name.strip() in ("", "#")


def surely_names_rows(cells: pl.Series, column: Column) -> bool:
    """Do `names_rows` where no target can bear it out. In a few rows, any column's values may all differ."""
    return cells.count() >= _FEWEST_ROWS_OF_A_COUNTER and names_rows(cells, column)


def names_rows(cells: pl.Series, column: Column, *, telling: bool = False) -> bool:
    """Say whether nearly every row has a value of its own that measures nothing.

    It takes more to condemn a column that is `telling`, which is to say tied to a target.
    """
    if column.kind not in ("category", "number") or column.pictures:
        return False
    known = cells.drop_nulls().drop_nans()
    if (distinct := known.n_unique()) < max(DISTINCT * len(known), 2):
        return False
    if column.kind == "category":
        return True
    values = known.cast(pl.Float64).to_numpy()
    if (values % 1).any():
        return False
    if named_as_id(column.name):
        return True
    if distinct < len(known):
        return False
    span, steps = np.ptp(values), np.diff(values)
    if (steps > 0).all() or (steps < 0).all():
        # A counter with gaps rises evenly. An amount by which the table was sorted is bunched.
        evenly = np.abs(np.abs(values - values[0]) / span - np.linspace(0, 1, len(values))).max() < 0.1
        if evenly and span < 100 * len(values):
            return True
    # Row numbers stay dense after a sample or a shuffle. Amounts that dense would have repeated.
    return bool(span < len(values) or (span < min(4, len(values) / 20) * len(values) and not telling))
