"""Names for the kinds of NumPy array that pass between modules, and blocks of their rows."""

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
