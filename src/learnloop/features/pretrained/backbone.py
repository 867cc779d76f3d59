"""What the pretrained models for texts and for pictures share: each distinct input is embedded once."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import ClassVar

import numpy as np

from learnloop.arrays import Floats
from learnloop.cores import cores
from learnloop.models.graph import Graph
from learnloop.progress import progress

_REMEMBERED = 20_000  # Inputs besides those of the last call.
_WORTH_SHOWING = 8  # Batches.


class Backbone(ABC):
    batch: ClassVar[int]
    name: str
    width: int
    graph: Graph

    @abstractmethod
    def _run(self, cells: Sequence[str]) -> Floats:
        """Return a vector for each of a batch of cells, NaN where there can be none."""

    def key(self, cell: str) -> Hashable:
        """Return what a cell's vector depends on."""
        return cell

    def remember(self, vectors: Mapping[str, Floats]) -> None:
        lock, known = self._memory
        with lock:
            known.update({self.key(cell): vector for cell, vector in vectors.items()})

    def embed(self, cells: Sequence[str | None]) -> Floats:
        """Return a row for each cell, NaN where it is blank."""
        keys = {cell: self.key(cell) for cell in set(cells) if cell and cell.strip()}
        lock, known = self._memory
        with lock:
            # Inputs of like length share a batch, so that little of it is padding.
            new = sorted((cell for cell, key in keys.items() if key not in known), key=lambda cell: (len(cell), cell))
            known.update(zip(map(keys.get, new), self._run_all(new), strict=True))
            known.update({key: known.pop(key) for key in keys.values()})  # The latest used come last.
            blank = np.full(self.width, np.nan, np.float32)
            vectors = np.array([known[keys[cell]] if cell in keys else blank for cell in cells], np.float32)
            if new and len(known) > len(keys) + 2 * _REMEMBERED:
                for key in list(known)[: -len(keys) - _REMEMBERED]:
                    del known[key]
        return vectors.reshape(len(cells), self.width)

    def _run_all(self, cells: Sequence[str]) -> list[Floats]:
        batches = [cells[start : start + self.batch] for start in range(0, len(cells), self.batch)]
        if len(batches) <= 1:
            return [vector for batch in batches for vector in self._run(batch)]
        vectors: list[Floats] = []
        pool = ThreadPoolExecutor(cores())
        try:
            with progress(shown=len(batches) >= _WORTH_SHOWING) as say:
                for done in pool.map(self._run, batches):
                    vectors.extend(done)
                    say(f"Embedding with {self.name}: {len(vectors):,} of {len(cells):,}")
        finally:
            pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not wait for the rest.
        return vectors

    @cached_property
    def _memory(self) -> tuple[threading.Lock, dict[Hashable, Floats]]:
        return threading.Lock(), {}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"
