"""Finding columns that only name their rows."""

import re

import numpy as np
import polars as pl

from learnloop.data.columns import Column

_FEWEST_ROWS = 20
_NAMED_AS_ID = re.compile(r"(^|[\W_])(?i:id|key|uuid|index)$|[a-z]I[dD]$")


def is_identifier(cells: pl.Series, column: Column) -> bool:
    """Say whether nearly every row has a value of its own that measures nothing."""
    if column.kind not in ("category", "number"):
        return False
    known = cells.drop_nulls()
    if len(known) < _FEWEST_ROWS or known.n_unique() < 0.98 * len(known):
        return False
    if column.kind == "category":
        return True
    values = known.to_numpy()
    if not (np.isfinite(values) & (values == np.round(values))).all():
        return False
    # Row numbers stay dense after a sample or a split. Distinct amounts that dense would have repeated.
    dense = len(known) == known.n_unique() and np.ptp(values.astype(np.float64)) < min(4, len(known) / 20) * len(known)
    return bool(dense or _NAMED_AS_ID.search(column.name))
