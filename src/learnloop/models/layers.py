"""A multilayer perceptron's forward and backward passes, and the optimiser that trains it.

Nothing here knows about tables or losses. Parameters are views into one flat vector, so that an optimiser step is a
few array operations whatever the depth.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.models.lowering import Tensor


class Layer(NamedTuple):
    weights: Floats
    bias: Floats


class Tape(NamedTuple):
    """What the backward pass needs: each layer's input, and the slope of each activation."""

    inputs: list[Floats]
    slopes: list[Floats]


def parameter_count(sizes: Sequence[int]) -> int:
    return sum((before + 1) * after for before, after in pairwise(sizes))


def as_layers(flat: Floats, sizes: Sequence[int]) -> list[Layer]:
    """View the start of a flat vector as layers between widths `sizes`."""
    layers, at = [], 0
    for before, after in pairwise(sizes):
        block = flat[at : at + (before + 1) * after].reshape(before + 1, after)
        layers.append(Layer(block[:-1], block[-1]))
        at += block.size
    return layers


def initialise(layers: Sequence[Layer], rng: np.random.Generator) -> None:
    """Draw the hidden layers at random. The last starts at zero, so that learning starts from a constant."""
    for weights, bias in layers[:-1]:
        weights[:] = rng.standard_normal(weights.shape) / np.sqrt(max(len(weights), 1))
        bias[:] = 0.3 * rng.standard_normal(bias.shape)


def batches(rows: int, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Yield the rows of one batch after another, shuffled afresh for each pass."""
    while True:
        yield from rng.permutation(rows)[: rows - rows % size].reshape(-1, size)


def pieces(matrix: Floats) -> list[Floats]:
    return np.array_split(matrix, 1 + len(matrix) // 512)  # Small enough to stay in the cache.


class Dropout:
    """Masks that silence a share of the units. Each is a window on one long draw, since drawing is slow."""

    def __init__(self, share: float, largest: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._draws = ((rng.random(largest + 50_000) >= share) / (1 - share)).astype(np.float32)

    def mask(self, like: Floats) -> Floats:
        start = self._rng.integers(len(self._draws) - like.size)
        return self._draws[start : start + like.size].reshape(like.shape)


def forward(layers: Sequence[Layer], x: Floats, tape: Tape | None = None, dropout: Dropout | None = None) -> Floats:
    """Apply the layers, with SiLU between them. Given a tape, note on it what `backward` needs."""
    for index, (weights, bias) in enumerate(layers):
        if tape is not None:
            tape.inputs.append(x)
        x = x @ weights
        x += bias
        if index == len(layers) - 1:
            break
        gate = np.tanh(0.5 * x)  # The sigmoid, by a route that cannot overflow.
        gate += 1
        gate *= 0.5
        kept = gate * dropout.mask(x) if dropout else gate
        x *= kept
        if tape is not None:
            slope = 1 - gate
            slope *= x
            slope += kept
            tape.slopes.append(slope)
    return x


def backward(layers: Sequence[Layer], tape: Tape, gradient: Floats, into: Sequence[Layer]) -> Floats:
    """Write the gradient of every parameter `into` layers of the same shape.

    Returns the gradient at the first layer's output. Times that layer's transposed weights, it is the gradient of
    the inputs, which callers need for few columns or none.
    """
    for index in reversed(range(len(layers))):
        np.matmul(tape.inputs[index].T, gradient, out=into[index].weights)
        gradient.sum(axis=0, out=into[index].bias)
        if index:
            gradient = np.dot(gradient, layers[index].weights.T)
            gradient *= tape.slopes[index - 1]
    return gradient


def gather_gradient(codes: Ints, by_vector: Floats, into: Floats) -> None:
    """Write the gradient of a table of embeddings `into` one of its shape, given that of the rows at `codes`."""
    cells = codes[:, :, None] * into.shape[1] + np.arange(into.shape[1])
    into.ravel()[:] = np.bincount(cells.ravel(), by_vector.ravel(), into.size)


def lower_hidden(layers: Sequence[Layer], x: Tensor) -> list[Tensor]:
    """Return the input of every layer: `x`, and then each hidden layer's units."""
    inputs = [x]
    for weights, bias in layers[:-1]:
        summed = inputs[-1].affine(weights, bias)
        inputs.append(summed * summed.op("Sigmoid"))
    return inputs


def lower_layers(layers: Sequence[Layer], x: Tensor) -> Tensor:
    return lower_hidden(layers, x)[-1].affine(*layers[-1])


@dataclass
class AdamW:
    """Adam with decoupled weight decay. Loshchilov and Hutter (2019), Decoupled Weight Decay Regularization."""

    parameters: Floats
    decay: float = 0.0
    beta1: float = 0.9
    beta2: float = 0.95

    def __post_init__(self) -> None:
        self.steps = 0
        self._mean, self._square, self._scratch = (np.zeros_like(self.parameters) for _ in range(3))

    def step(self, gradient: Floats, rate: float) -> None:
        """Move the parameters in place."""
        self.steps += 1
        # The moments are kept as plain decaying sums, and their scale is folded into the step: fewer passes.
        self._mean *= self.beta1
        self._mean += gradient
        self._square *= self.beta2
        self._square += np.square(gradient, out=self._scratch)
        self._square += 1e-16
        mean_scale = (1 - self.beta1) / (1 - self.beta1**self.steps)
        square_scale = (1 - self.beta2) / (1 - self.beta2**self.steps)
        move = np.divide(self._mean, np.sqrt(self._square, out=self._scratch), out=self._scratch)
        move *= rate * mean_scale / square_scale**0.5
        if self.decay:
            self.parameters *= 1 - rate * self.decay
        self.parameters -= move
