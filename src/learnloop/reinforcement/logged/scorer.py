"""A model with a number for each action, as it is stored and run."""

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
        size = max(_BATCH_CELLS // (self.actions * (len(self.featurizer.columns) + 20)), 1)
        parts = [self.graph.run(self.featurizer.transform(batch).feeds()) for batch in table.batches(size)]
        return self.centre + self.spread * np.concatenate([np.empty((0, self.actions)), *parts])
