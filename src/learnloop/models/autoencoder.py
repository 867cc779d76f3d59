"""An autoencoder on our network's layers: a matrix in, an encoder and a decoder out.

Each half is a fixed linear map, taken from the principal components, plus a network whose output starts at zero. So
training starts from PCA, and keeps only what does better on rows that it holds out.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.frozen import frozen
from learnloop.models import layers as mlp

_CHECKS = 20  # Of the held-out rows, over the whole schedule.
_MOST_HELD_OUT = 2_000
_SEEN_CELL_WEIGHT = 0.25  # Beside 1 for a masked cell. Without it, the code need not hold what it was shown.


@frozen
class CoderHalf:
    """The encoder or the decoder."""

    linear: Floats
    parameters: Floats
    sizes: tuple[int, ...]

    @cached_property
    def layers(self) -> list[mlp.Layer]:
        return mlp.as_layers(self.parameters, self.sizes)

    def __call__(self, x: Floats, tape: mlp.Tape | None = None) -> Floats:
        return x @ self.linear + mlp.forward(self.layers, x, tape)


@frozen
class Coder:
    """A trained autoencoder. In a matrix given to it, NaN is a cell whose value is unknown."""

    centre: Floats
    scale: float  # One for all columns, so that the caller's weighting of them holds.
    encoder: CoderHalf
    decoder: CoderHalf

    def encode(self, matrix: Floats) -> Floats:
        """Return each row's code, whose columns have a spread of about 1."""
        return np.concatenate([self.encoder(self.inputs(self.standardise(piece))) for piece in mlp.pieces(matrix)])

    def decode(self, codes: Floats) -> Floats:
        pieces = mlp.pieces(np.asarray(codes, dtype=np.float32))
        return np.concatenate([self.decoder(piece) for piece in pieces]) * self.scale + self.centre

    def fill(self, matrix: Floats) -> Floats:
        """Return the matrix with each NaN replaced by its reconstruction."""
        return np.where(np.isnan(matrix), self.decode(self.encode(matrix)), matrix)

    def standardise(self, matrix: Floats) -> Floats:
        return ((matrix - self.centre) / self.scale).astype(np.float32)

    def inputs(self, standard: Floats) -> Floats:
        """Put unknown cells at the mean. An encoder that learned to fill cells in is also told which they are."""
        unknown = np.isnan(standard)
        known = np.where(unknown, 0, standard)
        return known if self.encoder.sizes[0] == len(self.centre) else np.hstack([known, unknown])


@dataclass(frozen=True)
class Autoencoder:
    """Learns codes of `width` numbers, in `epochs` passes or `most_steps` batches, whichever is less.

    With `masked` above 0, that share of the cells is hidden from the encoder, and the loss is mostly on those cells:
    a pretext task that teaches how the columns depend on each other. Otherwise `noise`, in standard deviations, is
    added to the inputs, which keeps the network from learning a small table by heart.
    """

    width: int = 16
    layers: tuple[int, ...] = (128, 128)
    masked: float = 0.0
    noise: float = 0.2
    epochs: int = 150
    most_steps: int = 4_000
    rate: float = 0.004
    decay: float = 0.1
    batch: int = 128

    def fit(self, matrix: Floats, seed: int = 0, sources: Ints | None = None) -> Coder:
        """`sources` numbers the table's column behind each of the matrix's, so that a category is masked whole."""
        rng = np.random.default_rng(seed)
        sources = np.arange(matrix.shape[1]) if sources is None else np.asarray(sources)
        order = rng.permutation(len(matrix))[: _MOST_HELD_OUT + self.most_steps * self.batch]
        held_out, taught = np.split(matrix[order], [min(math.ceil(len(order) / 10), _MOST_HELD_OUT)])
        coder, parameters = self._start(taught, rng)
        held_out, taught = coder.standardise(held_out), coder.standardise(taught)
        held_out_mask = self._mask(len(held_out), sources, rng)

        size = min(self.batch, len(taught))
        steps = min(self.most_steps, self.epochs * math.ceil(len(taught) / size))
        optimiser, gradient = mlp.AdamW(parameters, self.decay), np.zeros_like(parameters)
        into, batches = with_parameters(coder, gradient), mlp.batches(len(taught), size, rng)
        # Drawing is slow, so each batch's noise is a choice among rows drawn once.
        noise = (0 if self.masked else self.noise) * rng.standard_normal((8 * size, len(sources)), np.float32)
        best, least = parameters.copy(), self.loss(coder, held_out, held_out_mask)
        for step in range(1, steps + 1):
            shake = noise[rng.integers(len(noise), size=size)]
            self.loss(coder, taught[next(batches)], self._mask(size, sources, rng), shake, into)
            optimiser.step(gradient, self.rate * min(step / 30, 1, 1.5 * (1 - (step - 1) / steps)))
            due = (steps - step) % math.ceil(steps / _CHECKS) == 0
            if due and (loss := self.loss(coder, held_out, held_out_mask)) < least:
                best, least = parameters.copy(), loss
        return with_parameters(coder, best)

    def loss(
        self, coder: Coder, rows: Floats, mask: Bools, shake: Floats | float = 0.0, into: Coder | None = None
    ) -> float:
        """Return half the weighted squared error per row, and write its gradient `into` a coder of the same shape."""
        first, second = mlp.Tape([], []), mlp.Tape([], [])
        codes = coder.encoder(coder.inputs(np.where(mask, np.nan, rows + shake)), first)
        errors = np.where(np.isnan(rows), 0, coder.decoder(codes, second) - rows)
        slopes = errors * np.where(mask, 1 / len(rows), _SEEN_CELL_WEIGHT / len(rows)).astype(errors.dtype)
        if into is not None:
            hidden = mlp.backward(coder.decoder.layers, second, slopes, into.decoder.layers)
            by_code = hidden @ coder.decoder.layers[0].weights.T + slopes @ coder.decoder.linear.T
            mlp.backward(coder.encoder.layers, first, by_code, into.encoder.layers)
        return 0.5 * float(np.vdot(errors, slopes))

    def _mask(self, rows: int, sources: Ints, rng: np.random.Generator) -> Bools:
        if not self.masked:
            return np.zeros((rows, len(sources)), dtype=bool)
        return (rng.random((rows, sources.max() + 1), np.float32) < self.masked)[:, sources]

    def _start(self, matrix: Floats, rng: np.random.Generator) -> tuple[Coder, Floats]:
        """Return the coder that equals PCA, and the one vector that holds both halves' parameters."""
        known, columns = ~np.isnan(matrix), matrix.shape[1]
        centre = np.nansum(matrix, axis=0, dtype=np.float64) / np.maximum(known.sum(axis=0), 1)
        centred = np.where(known, matrix - centre, 0)
        covariance = centred.T @ centred / len(matrix)
        scale = math.sqrt(np.trace(covariance) / columns) or 1.0
        variances, axes = np.linalg.eigh(covariance / scale**2)
        spreads, axes = np.sqrt(np.maximum(variances[::-1], 1e-2)), axes[:, ::-1]
        kept = min(self.width, columns)

        inward = (2 * columns if self.masked else columns, *self.layers, self.width)
        outward = (self.width, *reversed(self.layers), columns)
        down, up = np.zeros((inward[0], self.width), np.float32), np.zeros((self.width, columns), np.float32)
        down[:columns, :kept], up[:kept] = (axes / spreads)[:, :kept], (axes * spreads).T[:kept]
        parameters = np.zeros(mlp.parameter_count(inward) + mlp.parameter_count(outward), np.float32)
        halves = CoderHalf(down, parameters, inward), CoderHalf(up, parameters, outward)
        coder = with_parameters(Coder(centre, scale, *halves), parameters)
        mlp.initialise(coder.encoder.layers, rng)
        mlp.initialise(coder.decoder.layers, rng)
        return coder, parameters


def with_parameters(coder: Coder, parameters: Floats) -> Coder:
    """Return a coder of the same shape, whose halves are views on `parameters`."""
    first, second = np.split(parameters, [mlp.parameter_count(coder.encoder.sizes)])
    encoder, decoder = replace(coder.encoder, parameters=first), replace(coder.decoder, parameters=second)
    return replace(coder, encoder=encoder, decoder=decoder)
