"""A restricted Boltzmann machine, with Gaussian visible units and binary hidden ones.

Hinton (2010), A Practical Guide to Training Restricted Boltzmann Machines. scikit-learn's has binary visible units,
which cannot reconstruct amounts.
"""

import numpy as np

from learnloop.arrays import Floats
from learnloop.frozen import frozen
from learnloop.models import layers as mlp

_NOISE = 0.6  # The visible units' deviation, as a share of the columns' typical one.
_STEPS, _BATCH, _RATE = 3_000, 64, 0.01


@frozen
class BoltzmannMachine:
    """The energy of visible `v` and hidden `h` is |v - visible|^2 / 2 - v.weights.h - hidden.h, with v in `unit`s."""

    centre: Floats
    unit: float
    weights: Floats
    visible: Floats
    hidden: Floats

    def encode(self, matrix: Floats) -> Floats:
        """Return the probability that each hidden unit is on."""
        return self.up((matrix - self.centre) / self.unit)

    def decode(self, codes: Floats) -> Floats:
        return self.down(codes) * self.unit + self.centre

    def up(self, visible: Floats) -> Floats:
        return 0.5 + 0.5 * np.tanh(0.5 * (visible @ self.weights + self.hidden))

    def down(self, hidden: Floats) -> Floats:
        return hidden @ self.weights.T + self.visible


def fit_boltzmann(matrix: Floats, width: int, seed: int) -> BoltzmannMachine:
    """Train by one step of contrastive divergence."""
    rng, columns = np.random.default_rng(seed), matrix.shape[1]
    centre, unit = matrix.mean(axis=0, dtype=np.float64), _NOISE * float(np.sqrt(matrix.var(axis=0).mean())) or 1.0
    rows = ((matrix - centre) / unit).astype(np.float32)
    # One more unit on each side, always on, makes the biases a row and a column of the weights.
    table = np.zeros((columns + 1, width + 1), dtype=np.float32)
    table[:-1, :-1] = 0.05 * rng.standard_normal((columns, width))
    machine = BoltzmannMachine(centre, unit, table[:-1, :-1], table[:-1, -1], table[-1, :-1])
    size = min(_BATCH, len(rows))
    optimiser, batches, on = mlp.AdamW(table), mlp.batches(len(rows), size, rng), np.ones((size, 1), np.float32)
    for step in range(_STEPS):
        seen = rows[next(batches)]
        hidden = machine.up(seen)
        dreamt = machine.down((rng.random(hidden.shape, np.float32) < hidden).astype(np.float32))
        dreamt += rng.standard_normal(dreamt.shape, np.float32)
        awake = np.hstack([seen, on]).T @ np.hstack([hidden, on])
        asleep = np.hstack([dreamt, on]).T @ np.hstack([machine.up(dreamt), on])
        optimiser.step((asleep - awake) / size, _RATE * min(1, 2 * (1 - step / _STEPS)))
    return machine
