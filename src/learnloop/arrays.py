"""Names for the kinds of NumPy array that pass between modules, and small operations that NumPy lacks."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

LARGEST = float(np.finfo(np.float32).max)  # Models compute in float32, so a larger number counts as missing.

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def row_blocks(rows: int, size: int) -> list[slice]:
    """Cut so many rows into runs of at most `size`.

    >>> row_blocks(5, 3)
    [slice(0, 3, None), slice(3, 6, None)]
    """
    return [slice(start, start + size) for start in range(0, rows, size)]


def directions(vectors: Floats) -> Floats:
    """Return each row at length 1, unless it is all zeros.

    >>> directions(np.array([[3.0, 4.0], [0.0, 0.0]])).tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    """
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def cross_table(
    first: Ints, second: Ints, shape: tuple[int, int] | None = None, weights: Floats | None = None
) -> Array:
    """Return how many rows, or how much weight, each pair of codes has. By default, `shape` just holds them all.

    >>> cross_table(np.array([0, 0, 1]), np.array([2, 2, 0])).tolist()
    [[0, 0, 2], [1, 0, 0]]
    """
    rows, columns = shape or (int(first.max()) + 1, int(second.max()) + 1)
    return np.bincount(first.astype(np.int64, copy=False) * columns + second, weights, rows * columns).reshape(
        rows, columns
    )
