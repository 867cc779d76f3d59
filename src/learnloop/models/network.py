"""A neural network for tables, after Holzmüller et al. (2024), Better by Default."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen
from learnloop.models import layers as mlp
from learnloop.models.family import Examples, Matrix
from learnloop.models.lowering import Tensor, side_by_side
from learnloop.models.watch import Watch

# Early stages are short, because noisy tables are overfitted within a few passes.
_STAGE_SHARES = np.array([3, 3, 4, 6, 9, 13, 15, 14, 13, 11, 9]) / 100
_RATE_FACTORS = np.minimum(1, 1.3 * (1 - _STAGE_SHARES.cumsum() + _STAGE_SHARES / 2)).tolist()
_AVERAGING = 32  # The mean spans about the latest eighth of the steps.
_WARM_UP_STEPS = 30
_EMBEDDING_WIDTH = 6


@frozen
class Network:
    """The rate falls to zero over `epochs` passes, or over as many as the time allows."""

    family: ClassVar[str] = "network"

    layers: tuple[int, ...] = (128, 128, 128)
    epochs: int = 60
    rate: float = 0.004
    decay: float = 0.05
    dropout: float = 0.0
    batch: int = 256

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> list["Perceptron"]:
        rng = np.random.default_rng(seed)
        dense, objective = examples.matrix.dense, examples.objective
        network = Perceptron.new(examples.matrix, self.layers, objective.width, rng)
        network.layers[-1].bias[:] = objective.prior(examples.labels, examples.weights)
        gradient = replace(network, parameters=np.zeros_like(network.parameters))
        optimiser = mlp.AdamW(network.parameters, self.decay)
        size = min(self.batch, max(16, len(dense) // 8), len(dense))
        batches, weights = mlp.batches(len(dense), size, rng), (examples.weights / size).astype(np.float32)[:, None]
        dropout = mlp.Dropout(self.dropout, size * max(self.layers, default=0), rng) if self.dropout else None

        # A running mean of the weights is nearly as good as a lowered rate, so any stage is a fair place to stop.
        mean, path = network.parameters.copy(), []
        plan = np.ceil(self.epochs * len(dense) / size * _STAGE_SHARES).astype(int).tolist()
        for stage, factor in zip(watch.stages(plan, 200, slack=3, spread=True), _RATE_FACTORS, strict=False):
            rate = self.rate * factor
            for _ in stage:
                rows, tape = next(batches), mlp.Tape([], [])
                batch = dense[rows]
                scores = mlp.forward(network.layers, network.embed(batch), tape, dropout)
                network.backward(
                    batch, tape, objective.gradient(scores, examples.labels[rows]) * weights[rows], gradient
                )
                optimiser.step(gradient.parameters, rate * min(1, (optimiser.steps + 1) / _WARM_UP_STEPS))
                if optimiser.steps % 4 == 0 or optimiser.steps < _AVERAGING:
                    mean += (network.parameters - mean) * min(1, _AVERAGING / optimiser.steps)
            path.append(replace(network, parameters=mean.copy()))
            watch.record(path[-1].scores(held_out.dense))
        return path


@dataclass
class Perceptron:
    """Layers over the plain columns and a learned embedding of each category."""

    parameters: Floats
    sizes: tuple[int, ...]
    levels: tuple[int, ...]

    def __post_init__(self) -> None:
        self.layers = mlp.as_layers(self.parameters, self.sizes)
        self.embeddings = self.parameters[mlp.parameter_count(self.sizes) :].reshape(-1, _EMBEDDING_WIDTH)
        self._plain = self.sizes[0] - _EMBEDDING_WIDTH * len(self.levels)
        self._offsets = np.cumsum((0, *self.levels))[:-1]

    @classmethod
    def new(cls, matrix: Matrix, hidden: tuple[int, ...], outputs: int, rng: np.random.Generator) -> "Perceptron":
        sizes = (matrix.dense.shape[1] + (_EMBEDDING_WIDTH - 1) * len(matrix.levels), *hidden, outputs)
        count = mlp.parameter_count(sizes) + _EMBEDDING_WIDTH * sum(matrix.levels)
        network = cls(np.zeros(count, dtype=matrix.dense.dtype), sizes, matrix.levels)
        mlp.initialise(network.layers, rng)
        network.embeddings[:] = 0.1 * rng.standard_normal(network.embeddings.shape)
        return network

    def embed(self, dense: Floats) -> Floats:
        if not self.levels:
            return dense
        vectors = self.embeddings[self._codes(dense)].reshape(len(dense), self.sizes[0] - self._plain)
        return np.hstack([dense[:, : self._plain], vectors])

    def scores(self, dense: Floats) -> Floats:
        return np.concatenate([mlp.forward(self.layers, self.embed(piece)) for piece in mlp.pieces(dense)])

    def backward(self, dense: Floats, tape: mlp.Tape, slopes: Floats, into: "Perceptron") -> None:
        first = mlp.backward(self.layers, tape, slopes, into.layers)
        if self.levels:
            by_vector = first @ self.layers[0].weights[self._plain :].T
            mlp.gather_gradient(self._codes(dense), by_vector, into.embeddings)

    def lower(self, dense: Tensor) -> Tensor:
        if self.levels:
            codes = dense.columns(self._plain + np.arange(len(self.levels))).cast(np.int64).op("Add", self._offsets)
            vectors = codes.look_up(self.embeddings).op("Flatten")
            dense = side_by_side([dense.columns(range(self._plain)), vectors]) if self._plain else vectors
        return mlp.lower_layers(self.layers, dense)

    def _codes(self, dense: Floats) -> Ints:
        return dense[:, self._plain :].astype(np.int64) + self._offsets
