"""A representation learned from all rows, with an ordinary family fitted on top of it to the labelled ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from learnloop.arrays import Floats
from learnloop.frozen import frozen
from learnloop.models.autoencoder import Autoencoder, Coder
from learnloop.models.family import Examples, Fitted, Matrix, Recipe
from learnloop.models.geometry import ranges
from learnloop.models.layers import lower_layers
from learnloop.models.lowering import Tensor, side_by_side
from learnloop.models.settings import Setting
from learnloop.models.unlabelled.guessing import SemiSupervised
from learnloop.models.watch import Watch

_LAYERS = (64,)
_FARTHEST = 1e3  # In ranges. It only keeps a wild cell from overflowing.


class Pretraining(SemiSupervised):
    """The autoencoder takes a fixed number of `steps` and reads no clock, so a recipe repeats it exactly."""

    most_rows: ClassVar[int] = 20_000
    width: Setting[int]
    steps: Setting[int]

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> Sequence[Fitted]:
        assert isinstance(self.width, int)
        assert isinstance(self.steps, int)
        extra = [examples.unlabelled.matrix.dense] if examples.unlabelled else []
        dense = np.vstack([examples.matrix.dense, *extra])
        scale = ranges(dense).astype(np.float32)
        masked = getattr(self, "masked", 0.0)
        trainer = Autoencoder(self.width, _LAYERS, masked, epochs=self.steps, most_steps=self.steps, rate=0.008)
        representation = Representation(scale, trainer.fit(dense / scale, seed))
        coded = replace(examples, matrix=representation.apply(examples.matrix), unlabelled=None)
        heads = self.recipe.fit(coded, representation.apply(held_out), watch, seed)
        return [Headed(representation, head) for head in heads]


@frozen
class Autoencoded(Pretraining):
    """Each row as `width` numbers from which a denoising autoencoder can rebuild it."""

    method: ClassVar[str] = "autoencoder"

    recipe: Recipe | str | None = None
    width: Setting[int] = 16
    steps: Setting[int] = 300


@frozen
class MaskedCells(Pretraining):
    """Each row as `width` numbers, learned by hiding a share of the cells and predicting them from the rest."""

    method: ClassVar[str] = "masked-cells"

    recipe: Recipe | str | None = None
    width: Setting[int] = 24
    steps: Setting[int] = 300
    masked: Setting[float] = 0.3


@dataclass(frozen=True)
class Representation:
    scale: Floats
    coder: Coder

    def apply(self, matrix: Matrix) -> Matrix:
        return Matrix(self.coder.encode((matrix.dense / self.scale).clip(-_FARTHEST, _FARTHEST)), (), matrix.tokens)

    def lower(self, dense: Tensor) -> Tensor:
        coder, encoder = self.coder, self.coder.encoder
        inputs = ((dense / self.scale).clip(-_FARTHEST, _FARTHEST) - coder.centre) / coder.scale
        if flags := encoder.sizes[0] - len(coder.centre):  # No cell is hidden now.
            inputs = side_by_side([inputs, dense.for_each_row(np.zeros(flags))])
        return inputs @ encoder.linear + lower_layers(encoder.layers, inputs)


@dataclass(frozen=True)
class Headed:
    representation: Representation
    head: Fitted

    def lower(self, dense: Tensor) -> Tensor:
        return self.head.lower(self.representation.lower(dense))
