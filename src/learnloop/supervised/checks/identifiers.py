"""Finding columns that only name their rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from learnloop.data.table import Table
from learnloop.supervised.checks.sample import FEWEST_ROWS, Sample, correlation, words_of

ID_WORDS = ("id", "key", "uuid", "guid")
_COUNTER_NAMES = (["index"], ["idx"], ["row"], ["row", "index"], ["row", "number"], ["rownames"], ["unnamed", "0"])
_DISTINCT = 0.98


def named_as_id(name: str) -> bool:
    """Say whether a name is one that people give to identifiers.

    >>> [named_as_id(name) for name in ("PassengerId", "order_key", "index", "paid", "price_index")]
    [True, True, True, False, False]
    """
    words = words_of(name)
    return words in _COUNTER_NAMES or words[-1] in ID_WORDS if words else name.strip() in ("", "#")


def find_identifiers(table: Table, sample: Sample, inputs: Sequence[str], tried: Sequence[str]) -> list[str]:
    """Return those of `tried` in which nearly every row has a value of its own that measures nothing."""
    found = [name for name in tried if _is_identifier(table.values[name], sample, name)]
    if sample.informative([name for name in inputs if name not in found]):
        return found
    # 1, 2, 3... may be a dose or a day, and if nothing else predicts the target, it is taken to be one.
    return [name for name in found if not _may_be_a_measure(sample, name)]


def _is_identifier(cells: pl.Series, sample: Sample, name: str) -> bool:
    feature = sample.features[name]
    if feature.levels < max(FEWEST_ROWS, _DISTINCT * feature.known.sum()):
        return False
    if not (feature.column.kind == "category" or feature.whole):
        return False
    known = cells.drop_nulls().drop_nans()
    if (distinct := known.n_unique()) < _DISTINCT * len(known):
        return False
    if feature.column.kind == "category" or named_as_id(name):
        return True
    if distinct < len(known):
        return False
    values = known.cast(pl.Float64).to_numpy()
    span, steps = np.ptp(values), np.diff(values)
    if (steps > 0).all() or (steps < 0).all():
        # A counter with gaps rises evenly. An amount by which the table was sorted is bunched.
        evenly = np.abs(np.abs(values - values[0]) / span - np.linspace(0, 1, len(values))).max() < 0.1
        if evenly and span < 100 * len(values):
            return True
    # Row numbers stay dense after a sample or a shuffle. Amounts that dense would have repeated.
    return bool(span < len(values) or (span < min(4, len(values) / 20) * len(values) and sample.strengths[name] < 3))


def _may_be_a_measure(sample: Sample, name: str) -> bool:
    feature = sample.features[name]
    counts_sorted_labels = sample.classes and abs(correlation(feature.quantiles, sample.rows)) > 0.99
    return feature.whole and not named_as_id(name) and not counts_sorted_labels and sample.informative([name])
