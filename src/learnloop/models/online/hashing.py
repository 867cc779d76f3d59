"""From a row's hashed cells to features of about unit size, in a fixed amount of memory.

A cell is a key and a value. The key's upper half stands for the column. Its lower half is 0 for a number, or else
stands for a level, such as a category or a word, whose value is then its strength.
"""

import math
from typing import Any

import numpy as np

from learnloop.arrays import LARGEST, Array, Floats, Ints
from learnloop.models.compiled import compiled

# `place` numbers the columns from 1 as they arrive.
MOMENTS = np.dtype([("column", "i8"), ("place", "i8"), ("count", "f8"), ("mean", "f8"), ("variance", "f8")])
COLUMN_SLOTS = 1 << 15

_MEMORY = 5000  # Rows that a mean and a variance look back over.
_MOST_DEVIATIONS = 8.0
_PROBES = 16
_MIX = np.uint64(0x9E3779B97F4A7C15)


@compiled
def scramble(key: int) -> int:
    """Return 31 bits, each of which depends on all of the key's."""
    mixed = np.uint64(key) * _MIX
    return int(np.int64((mixed ^ mixed >> np.uint64(32)) * _MIX >> np.uint64(33)))


@compiled
def standardise(moments: Any, value: float) -> float:
    """Return a z-score, limited so that neither a wild value nor a variance from few rows can make it large."""
    if moments["variance"] == 0:
        return 0.0
    limit = min(moments["count"], _MOST_DEVIATIONS)
    return min(max((value - moments["mean"]) / math.sqrt(moments["variance"]), -limit), limit)


@compiled
def observe(moments: Any, value: float) -> None:
    """Welford's update, with forgetting. One wild value counts as a large one, and a lasting change is followed."""
    gap = value - moments["mean"]
    limit = 4 * _MOST_DEVIATIONS**2 * moments["variance"]
    if gap * gap > limit > 0 and moments["count"] > 3:
        gap = math.copysign(math.sqrt(limit), gap)
    moments["count"] = min(moments["count"] + 1, _MEMORY)
    share = 1 / moments["count"]
    moments["mean"] += share * gap
    moments["variance"] = (1 - share) * (moments["variance"] + share * gap * gap)


@compiled
def _slot(columns: Array, column: int) -> int:
    """Return where a column is or would go, or -1 if there is no room."""
    for probe in range(_PROBES):
        slot = (column + probe) & (COLUMN_SLOTS - 1)
        if columns[slot]["column"] == column or columns[slot]["place"] == 0:
            return slot
    return -1


@compiled
def featurize(
    columns: Array, keys: Ints, values: Floats, start: int, stop: int, hashes: Ints, places: Ints, sizes: Floats
) -> int:
    """Fill in each feature's hash, size and, for a number, its column's place. Return how many there are."""
    hashes[0], places[0], sizes[0] = 0, 0, 1.0  # The intercept.
    count = 1
    for cell in range(start, stop):
        key, value = keys[cell], values[cell]
        slot = _slot(columns, key >> 32)
        # A column that was never learned from could only add the noise of its collisions.
        if not abs(value) <= LARGEST or (slot >= 0 and columns[slot]["place"] == 0):
            continue
        hashes[count], places[count], sizes[count] = scramble(key), -1, value
        count += 1
        if key & 0xFFFFFFFF:
            continue
        if slot >= 0:
            places[count - 1], sizes[count - 1] = columns[slot]["place"], standardise(columns[slot], value)
        else:
            sizes[count - 1] = math.asinh(value)
        if abs(value) < 2.0**62 and value == int(value):  # A whole number may be a code, so it is a level too.
            hashes[count], places[count], sizes[count] = scramble(key ^ scramble(int(value)) ^ 1 << 31), -1, 1.0
            count += 1
    return count


@compiled
def observe_cells(columns: Array, known: int, keys: Ints, values: Floats, start: int, stop: int) -> int:
    """Take in a row's columns and numbers, and return how many columns are now known."""
    for cell in range(start, stop):
        slot = _slot(columns, keys[cell] >> 32)
        if slot < 0 or not abs(values[cell]) <= LARGEST:
            continue
        if columns[slot]["place"] == 0:
            known += 1
            columns[slot]["column"], columns[slot]["place"] = keys[cell] >> 32, known
        if not keys[cell] & 0xFFFFFFFF:
            observe(columns[slot], values[cell])
    return known
