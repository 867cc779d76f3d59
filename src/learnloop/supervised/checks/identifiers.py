"""Finding columns that only name their rows."""

from collections.abc import Sequence

import polars as pl

from learnloop.data.identifiers import DISTINCT, named_as_id, names_rows
from learnloop.data.table import Table
from learnloop.supervised.checks.sample import FEWEST_ROWS, Sample, correlation


def find_identifiers(table: Table, sample: Sample, inputs: Sequence[str], tried: Sequence[str]) -> list[str]:
    """Return those of `tried` in which nearly every row has a value of its own that measures nothing."""
    found = [name for name in tried if _is_identifier(table.values[name], sample, name)]
    if sample.informative([name for name in inputs if name not in found]):
        return found
    # 1, 2, 3... may be a dose or a day, and if nothing else predicts the target, it is taken to be one.
    return [name for name in found if not _may_be_a_measure(sample, name)]


def _is_identifier(cells: pl.Series, sample: Sample, name: str) -> bool:
    feature = sample.features[name]
    if feature.levels < max(FEWEST_ROWS, DISTINCT * feature.known.sum()):
        return False
    return names_rows(cells, feature.column, telling=feature.whole and sample.strengths[name] >= 3)


def _may_be_a_measure(sample: Sample, name: str) -> bool:
    feature = sample.features[name]
    counts_sorted_labels = sample.classes and abs(correlation(feature.quantiles, sample.rows)) > 0.99
    return feature.whole and not named_as_id(name) and not counts_sorted_labels and sample.informative([name])
