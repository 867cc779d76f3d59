"""Views of a table's columns, one, two and many at a time. Nothing here is fitted to predict."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from learnloop.arrays import Array, Bools, Floats, cross_table
from learnloop.data.bands import Bands
from learnloop.data.columns import Column
from learnloop.frozen import frozen
from learnloop.models.pca import principal_components

_BARS = 24
_MOST_PATTERNS = 6


@frozen
class Histogram:
    """In the units of `to_numbers`. The outer bins take in any far values beyond the edges."""

    lowest: float
    highest: float
    mean: float
    deviation: float
    edges: Floats
    shares: Floats


@frozen
class Gap:
    """A set of columns that are blank together, and the share of rows in which just those are."""

    columns: tuple[str, ...]
    share: float


@frozen
class Crossing:
    """The share of rows in each band of one column (rows) and of another (columns)."""

    columns: tuple[str, str]
    bands: tuple[tuple[str, ...], tuple[str, ...]]
    shares: Floats


@frozen
class Scatter:
    """A sample of rows, placed by two numbers."""

    axes: tuple[Column, Column]
    points: dict[str, Floats]  # For each class or band of the target, or else all under "".


@frozen
class Outcome:
    """The target in each band of one column: a row of class shares, or of the mean alone."""

    column: str
    strength: float  # As from `association`.
    bands: tuple[str, ...]
    rows: tuple[int, ...]
    expected: Floats


def histogram(numbers: Floats) -> Histogram:
    """There must be at least one number that is not NaN."""
    known = numbers[~np.isnan(numbers)]
    lowest, low, high, highest = np.quantile(known, [0, 0.005, 0.995, 1], method="nearest")
    if highest - lowest < 2 * (high - low) or low == high:
        low, high = lowest, highest
    if (known == known.round()).all():  # Each bin spans equally many whole numbers, or the bars would form a comb.
        width = np.ceil((high - low + 1) / _BARS)
        edges = low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    else:
        edges = np.linspace(low, high, _BARS + 1) if high > low else low + np.array([-0.5, 0.5])
    shares = np.histogram(known.clip(low, high), edges)[0] / len(known)
    return Histogram(float(lowest), float(highest), float(known.mean()), float(known.std()), edges, shares)


def gaps(blank: dict[str, Bools]) -> tuple[Gap, ...]:
    """Return the commonest patterns of blank cells."""
    if not (names := [name for name, cells in blank.items() if cells.any()]):
        return ()
    rows = np.column_stack([blank[name] for name in names])
    patterns = Counter(row.tobytes() for row in rows[rows.any(axis=1)])
    return tuple(
        Gap(tuple(name for name, has in zip(names, pattern, strict=True) if has), count / len(rows))
        for pattern, count in patterns.most_common(_MOST_PATTERNS)
    )


def cross_counts(first: Bands, second: Bands) -> Array:
    return cross_table(first.codes, second.codes, (len(first.names), len(second.names)))


def association(first: Bands, second: Bands) -> float:
    """Return Cramér's V, less what chance gives (Bergsma, 2013): 0 if unrelated, and 1 if one fixes the other."""
    counts = cross_counts(first, second)
    rows, shape = counts.sum(), np.array(counts.shape)
    if shape.min() < 2 or rows <= shape.max():
        return 0.0
    dependence = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    excess = max(dependence - (shape - 1).prod() / (rows - 1), 0)
    return min(float(np.sqrt(excess / (shape - 1 - (shape - 1) ** 2 / (rows - 1)).min())), 1.0)


def associations(bands: Sequence[Bands]) -> Floats:
    strengths = np.eye(len(bands))
    for first, second in combinations(range(len(bands)), 2):
        strengths[first, second] = strengths[second, first] = association(bands[first], bands[second])
    return strengths


def first_components(numbers: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each row's place on the first two components, their shares of the variance, and their loadings.

    Columns are standardised, a blank takes its column's mean, and far values are pulled in so as not to set the axes.
    """
    known = ~np.isnan(numbers)
    centred = np.where(known, numbers - np.nansum(numbers, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    scaled = (centred / np.maximum(centred.std(axis=0), 1e-300)).clip(-5, 5)
    pca = principal_components(scaled, 2)
    return pca.encode(scaled), pca.shares, pca.axes
