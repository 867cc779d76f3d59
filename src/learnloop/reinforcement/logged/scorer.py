"""A model with a number for each action, as it is stored and run."""

from collections.abc import Iterator

import numpy as np

from learnloop.arrays import Floats
from learnloop.data.table import Table
from learnloop.features.featurizer import Featurizer
from learnloop.frozen import frozen
from learnloop.models.graph import Graph

_BATCH_CELLS = 1 << 22  # Trees see a copy of each row for every action.


@frozen
class ActionScorer:
    """The graph works in standard units: the user's value is `centre + spread * score`."""

    featurizer: Featurizer
    graph: Graph
    actions: int
    centre: float = 0.0
    spread: float = 1.0

    def scores(self, table: Table) -> Floats:
        parts = [self.graph.run(self.featurizer.transform(batch).feeds()) for batch in self._batches(table)]
        return self.centre + self.spread * np.concatenate([np.empty((0, self.actions)), *parts])

    def _batches(self, table: Table) -> Iterator[Table]:
        size = max(_BATCH_CELLS // (self.actions * (len(self.featurizer.columns) + 20)), 1)
        for start in range(0, len(table), size):
            yield table.take(slice(start, start + size)) if len(table) > size else table
