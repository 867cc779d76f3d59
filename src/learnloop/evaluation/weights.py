"""How much each row counts."""

from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.errors import DataError


def row_weights(given: Any, length: int, rows: Ints, name: str = "The weights") -> Floats:
    """Return the weights of `rows`, from a number for each of the table's `length` rows, matched by position."""
    try:
        weights = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError(f"{name} must be numbers. Name a numeric column, or give a number for each row.") from None
    if weights.shape != (length,):
        raise DataError(f"{name} have the shape {weights.shape}, and the table has {length:,} rows. Give one a row.")
    own = checked_weights(weights[rows], rows, name)
    if not own.any():
        raise DataError(f"{name} are 0 in every labelled row. Give some rows a positive weight.")
    return own / own.max()


def checked_weights(weights: Floats, positions: Ints, name: str) -> Floats:
    if len(wrong := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        more = f" and at least {len(wrong) - 1:,} more" * (len(wrong) > 1)  # These may be only some of the rows.
        raise DataError(
            f"{name} are blank, infinite or negative in row {positions[wrong[0]] + 1:,}{more}. "
            "Give every labelled row a weight of 0 or more."
        )
    return weights
