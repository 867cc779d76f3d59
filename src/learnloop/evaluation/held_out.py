"""Predictions for rows that the model had not learned from, with what really happened."""

from learnloop.arrays import Array, Floats, Ints
from learnloop.frozen import frozen


@frozen
class HeldOut:
    """An entry per judged row. None of the row's inputs is here."""

    expected: Floats  # As from `Predictor.expected`.
    baseline: Floats  # The same with no inputs: the class shares, or the typical value.
    labels: Array  # Class indices or numbers.
    weights: Floats
    units: Ints  # Rows that share a unit are not independent.
    rows: Ints  # Positions in the table as it was given.
    # The user's baseline column: floats (NaN if blank) for a score, else `Column.canonical` text ("" if blank).
    rule: Array | None = None
    folds: Ints | None = None  # In cross-validation, the fold that held each row out.
