"""How surprising a row's categories and blanks are, which distances between 0/1 coordinates do not show."""

import numpy as np

from learnloop.arrays import Bools, Floats
from learnloop.data.columns import Column
from learnloop.data.table import Table
from learnloop.frozen import frozen
from learnloop.unsupervised.space import Space

_FREE = 1.5  # A value counts only as far as it is this many nats more surprising than its column's usual one.


@frozen
class Rarity:
    """The excess surprise of each level or flag being 1, and of each column being blank or having none of those."""

    when_set: Floats
    otherwise: Floats
    when_blank: Floats
    constants: tuple[Column, ...]  # Columns that never varied. They have no scale, and so no place in the space.
    usual: tuple[str, ...]  # The value of each.
    when_varied: float

    @classmethod
    def fit(cls, space: Space, table: Table, constants: tuple[Column, ...]) -> "Rarity":
        matrix = space.transform(table)
        is_set, other, blank = (states.sum(axis=0) for states in _states(space, matrix))
        shares = [(counts + 0.5) / (len(matrix) + 1) for counts in (is_set, other, blank)]
        terms = [-share * np.log(share) for share in shares]
        usual = space.by_column(terms[0] * (is_set > 0)) + terms[1] + terms[2] + _FREE
        above = zip(shares, (usual[space.owners], usual, usual), strict=True)
        when_set, otherwise, when_blank = (np.maximum(-np.log(share) - level, 0) for share, level in above)
        values = tuple(column.canonical(table.values[column.name][0]) for column in constants)
        return cls(when_set, otherwise, when_blank, constants, values, float(np.log(2 * len(table) + 2) - _FREE))

    def surprise(self, space: Space, table: Table, matrix: Floats) -> Floats:
        """Return the excess for each row, in nats: for each of the space's columns, and then for each constant."""
        is_set, other, blank = _states(space, matrix)
        varying = space.by_column(is_set * self.when_set) + other * self.otherwise + blank * self.when_blank
        varied = (_differs(table, *each) for each in zip(self.constants, self.usual, strict=True))
        return np.column_stack([varying, *(self.when_varied * own for own in varied)])


def _differs(table: Table, column: Column, usual: str) -> Bools:
    cells = table.values[column.name]
    same = [cell for cell in cells.unique() if column.canonical(cell) == usual]
    return ~cells.is_in(same).fill_null(False).to_numpy()


def _states(space: Space, matrix: Floats) -> tuple[Bools, Bools, Bools]:
    is_set, discrete = np.zeros(matrix.shape, dtype=bool), space.of_kind("level", "flag")
    is_set[:, discrete] = np.abs(matrix[:, discrete]) > 0.9  # A flag is 0 at its commoner value.
    blank = space.by_column(np.isnan(matrix)) > 0
    return is_set, ~blank & (space.by_column(is_set) == 0), blank
