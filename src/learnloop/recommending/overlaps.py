"""Compiled loops over the pairs of items that users share. SciPy would store every pair, to keep a few of each row.

A matrix is its CSR arrays: where the rows start, the columns and the values.
"""

from typing import TypeAlias

from learnloop.arrays import Floats, Ints
from learnloop.models.compiled import compiled

Csr: TypeAlias = tuple[Ints, Ints, Floats]


@compiled
def _add_overlaps(item: int, by_item: Csr, by_user: Csr, sums: Floats, met: Ints) -> int:
    """Add an item's product with each other to `sums`. List in `met` those that had none, and return their count."""
    (item_starts, users, item_values), (user_starts, others, user_values) = by_item, by_user
    count = 0
    for entry in range(item_starts[item], item_starts[item + 1]):
        user, value = users[entry], item_values[entry]
        for place in range(user_starts[user], user_starts[user + 1]):
            other = others[place]
            met[count] = other  # Written either way, since a branch here could not be predicted.
            count = min(count + (sums[other] == 0), len(sums))
            sums[other] += value * user_values[place]
    return count


@compiled
def _offer(items: Ints, weights: Floats, item: int, weight: float) -> None:
    """Put an item in place of the top of a heap that has the weight of least size there."""
    place = 0
    while 2 * place + 1 < len(weights):
        child = 2 * place + 1
        if child + 1 < len(weights) and abs(weights[child + 1]) < abs(weights[child]):
            child += 1
        if abs(weights[child]) >= abs(weight):
            break
        items[place], weights[place], place = items[child], weights[child], child
    items[place], weights[place] = item, weight


@compiled
def fill_nearest(
    first: int,
    by_item: Csr,
    by_user: Csr,
    norms: Floats,
    shrinkage: float,
    sums: Floats,
    met: Ints,
    items: Ints,
    cosines: Floats,
) -> None:
    """Fill a row of `items` and `cosines`, which start as zeros, for each item from the `first` on."""
    for row in range(len(items)):
        item = first + row
        for other in met[: _add_overlaps(item, by_item, by_user, sums, met)]:
            cosine = sums[other] / (norms[item] * norms[other] + shrinkage)
            sums[other] = 0
            if cosine > cosines[row, 0] and other != item:
                _offer(items[row], cosines[row], other, cosine)


@compiled
def fill_gram(by_item: Csr, by_user: Csr, gram: Floats, met: Ints) -> None:
    for item in range(len(gram)):
        _add_overlaps(item, by_item, by_user, gram[item], met)


@compiled
def fill_largest(matrix: Floats, columns: Ints, weights: Floats) -> None:
    """Fill `columns` and `weights`, which start as zeros, with the entries of greatest size in each row."""
    for row in range(len(matrix)):
        for column, weight in enumerate(matrix[row]):
            if abs(weight) > abs(weights[row, 0]):
                _offer(columns[row], weights[row], column, weight)
