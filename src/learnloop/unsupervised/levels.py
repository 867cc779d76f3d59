"""A category as the codes of its commonest levels."""

from functools import cached_property

import numpy as np
import polars as pl

from learnloop.arrays import Ints
from learnloop.data.columns import Column
from learnloop.data.plain import plain
from learnloop.data.summaries import merged_spellings
from learnloop.frozen import frozen

BLANK = -1


@frozen
class Levels:
    column: Column
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {self.column.canonical(name): code for code, name in enumerate(self.names)} | {"": BLANK}

    def codes(self, values: pl.Series) -> Ints:
        """Return each cell's place in `names`, one past the last for any other level, or BLANK."""
        cells = plain(values, self.column).to_list()
        found = {cell: self._codes.get(self.column.canonical(cell), len(self)) for cell in set(cells)}
        return np.fromiter(map(found.__getitem__, cells), np.int32, len(cells))


def level_counts(values: pl.Series, column: Column) -> dict[str, int]:
    """Return the rows of each level, under its commonest spelling. The commonest level is first."""
    return {next(iter(own)): sum(own.values()) for own in merged_spellings(plain(values, column), column)}
