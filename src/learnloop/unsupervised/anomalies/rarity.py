"""How surprising a row's categories and blanks are, which distances between 0/1 coordinates do not show."""

import numpy as np

from learnloop.arrays import Bools, Floats
from learnloop.frozen import frozen
from learnloop.unsupervised.space import Space

_FREE = 1.5  # A value counts only as far as it is this many nats more surprising than its column's usual one.


@frozen
class Rarity:
    """The excess surprise of each level or flag being 1, and of each column being blank or having none of those."""

    when_set: Floats
    otherwise: Floats
    when_blank: Floats

    @classmethod
    def fit(cls, space: Space, matrix: Floats, gaps: Bools) -> "Rarity":
        is_set, other, blank = (states.sum(axis=0) for states in _states(space, matrix, gaps))
        shares = [(counts + 0.5) / (len(matrix) + 1) for counts in (is_set, other, blank)]
        terms = [-share * np.log(share) for share in shares]
        usual = space.by_column(terms[0] * (is_set > 0)) + terms[1] + terms[2] + _FREE
        above = zip(shares, (usual[space.owners], usual, usual), strict=True)
        return cls(*(np.maximum(-np.log(share) - level, 0) for share, level in above))

    def surprise(self, space: Space, matrix: Floats, gaps: Bools) -> Floats:
        """Return the excess for each row and column, in nats."""
        is_set, other, blank = _states(space, matrix, gaps)
        return space.by_column(is_set * self.when_set) + other * self.otherwise + blank * self.when_blank


def _states(space: Space, matrix: Floats, gaps: Bools) -> tuple[Bools, Bools, Bools]:
    is_set, discrete = np.zeros(matrix.shape, dtype=bool), space.of_kind("level", "flag")
    is_set[:, discrete] = np.abs(matrix[:, discrete]) > 0.9  # A flag is 0 at its commoner value.
    blank = space.by_column(gaps) > 0
    return is_set, ~blank & (space.by_column(is_set) == 0), blank
